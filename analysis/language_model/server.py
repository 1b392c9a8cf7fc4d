"""The route to a server with OpenAI's chat API."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from surveytopics.analysis.language_model.exchange import Exchange, Route, digest, exchanges_in, one_line, tell
from surveytopics.analysis.language_model.options import KEY_VARIABLE
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted
from surveytopics.preprocess.text.vector_cache import cache_folder

if TYPE_CHECKING:
    import openai

TRANSCRIPT = "language_model.jsonl"  # in a results folder
_SIDE_BY_SIDE = 4
_RETRIES = 5
_TOO_LONG = re.compile(r"context|too (long|large)|max\w*[ _](tokens|length)|content.(filter|policy|management)", re.I)
_UNSUPPORTED = {"temperature": "temperature", "response_format": "response.format|schema|grammar|structured"}


class Server(Route):
    """Replies are kept as they arrive, without the answers: in the user's cache or, if that is off, in `results`."""

    is_live = True

    def __init__(self, url: str, model: str, results: Path | None) -> None:
        self._url, self._key, self._left_out = url, os.environ.get(KEY_VARIABLE, "").strip(), set[str]()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
        folder, earlier = cache_folder() or results, dict[str, Exchange]()
        self._file = folder and folder / "replies" / f"{digest([url.rstrip('/'), model])[:20]}.jsonl"
        for path in (results and results / TRANSCRIPT, self._file):
            if path and path.is_file():
                with path.open(encoding="utf-8", errors="replace") as lines:
                    for each in exchanges_in(lines):
                        earlier.setdefault(digest([each.about, each.reply]), each)
        self.earlier = list(earlier.values())

    def ask(self, requests: Iterable[Exchange]) -> Iterator[Exchange]:
        """After an error or Ctrl+C nothing more is sent, but the replies that are under way are still handed over."""
        client, waiting, running = self._client, iter(requests), 0
        arrived, is_interrupted = SimpleQueue[Exchange | Exception](), False
        error: Exception | None = None

        def send(request: Exchange) -> None:
            try:
                arrived.put(self._send(client, request))
            except Exception as failure:
                arrived.put(failure)

        while True:
            try:
                for request in islice(waiting, 0 if error or is_interrupted else _SIDE_BY_SIDE - running):
                    Thread(target=send, args=[request], daemon=True).start()  # a pool's threads would hold up the exit
                    running += 1
                if not running:
                    break
                reply = arrived.get(timeout=0.5)  # on Windows, Ctrl+C does not end a wait
            except Empty:
                continue
            except KeyboardInterrupt:
                under_way = counted(running, "request")
                if is_interrupted:
                    tell(f"Gave up {under_way}. The other replies are kept, so the same command goes on.")
                    raise
                tell(f"Stopping. Waiting for {under_way} under way, to keep the replies. Ctrl+C again gives those up.")
                is_interrupted = True
                continue
            running -= 1
            if isinstance(reply, Exception):
                error = error or reply
            else:
                yield reply
        if is_interrupted:
            raise KeyboardInterrupt
        if error:
            raise error

    def keep(self, exchanges: Iterable[Exchange]) -> None:
        if self._file and (text := "".join(each.without_answers().line() for each in exchanges)):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a", encoding="utf-8") as file:
                file.write("\n" + text)  # the last line may have been cut short

    def refuse_stale(self, stale: Sequence[Exchange]) -> None:
        """The cache serves many fits."""

    def __str__(self) -> str:
        return self._url

    @cached_property
    def _client(self) -> "openai.OpenAI":
        import openai

        # A redirect, or a proxy before a local server, would take the answers to a place that the user did not name.
        is_local = urlsplit(self._url).hostname in ("localhost", "127.0.0.1", "::1")
        http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=not is_local)
        # The package would otherwise send what it finds in OpenAI's own variables.
        custom = (line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
        headers: dict[str, Any] = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.omit)
        key = self._key or "none"
        headers["Authorization"] = f"Bearer {key}"
        return openai.OpenAI(
            base_url=self._url, api_key=key, max_retries=_RETRIES, default_headers=headers, http_client=http
        )

    def _send(self, client: "openai.OpenAI", request: Exchange) -> Exchange:
        import openai

        body = {name: value for name, value in {**request.body, "temperature": 0}.items() if name not in self._left_out}
        try:
            response = client.chat.completions.with_raw_response.create(**body).http_response
        except openai.APIStatusError as error:
            message, status = self._without_key(error.message), error.status_code
            if error.response.is_redirect or (_is_page(error.response.text) and status not in (413, 429)):
                raise self._not_the_api(status) from None
            if status in (400, 413, 422, 500, 501):
                if status == 413 or _TOO_LONG.search(message):
                    return request.failed(message)
                for name, pattern in _UNSUPPORTED.items():
                    if name in body and re.search(pattern, message, re.I):
                        self._left_out.add(name)
                        return self._send(client, request)
            advice = {401: f"Check {KEY_VARIABLE}.", 404: "Check --llm, and that --llm-url ends as in /v1."}
            raise self._error(f"answered {status} ({message[:300]}). {advice.get(status, '')}") from None
        except openai.APITimeoutError:
            raise self._error(
                "did not answer in time. Check that the server can be reached, and is not busy."
            ) from None
        except openai.APIConnectionError as error:
            cause = self._without_key(str(error.__cause__ or error.message)).rstrip(".")
            raise self._error(f"cannot be reached ({cause}). Check that the server runs, and --llm-url.") from None
        try:
            return request.completed(response.json())
        except ValueError:
            if _is_page(response.text):
                raise self._not_the_api(response.status_code) from None
            return request.completed(None)

    def _without_key(self, message: str) -> str:
        return one_line(message.replace(self._key, "…") if self._key else message)

    def _not_the_api(self, status: int) -> InputError:
        if status >= 500:
            return self._error(
                f"answered {status} with a web page, as a gateway does when the server behind it is off."
            )
        return self._error(
            f"answered {status} with a web page or a redirect, and not as OpenAI's chat API. It may want a login. "
            f"Check --llm-url, which usually ends in /v1, and {KEY_VARIABLE}."
        )

    def _error(self, what: str) -> InputError:
        has_replies = self._file is not None and self._file.is_file()
        kept = " The replies so far are kept, so the same command goes on." * has_replies
        return InputError(f"{self._url} {what.strip()}{kept}")


def _is_page(text: str) -> bool:
    return text.lstrip("\ufeff \t\r\n").startswith("<")
