"""The route through files in OpenAI's Batch format. The folder alone holds its state."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from surveytopics.analysis.language_model.exchange import Exchange, Route, exchanges_in
from surveytopics.analysis.language_model.options import AwaitingReplies
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.writing import require_writable


class BatchFolder(Route):
    """Round N has requests-N.jsonl and replies-N.jsonl, and asked-N.jsonl says what each request was about."""

    is_live = False

    def __init__(self, folder: Path) -> None:
        self._folder, self._round, self.earlier = folder, 1, []
        while self._file("asked").is_file() and self._file("replies").is_file():
            with self._file("asked").open(encoding="utf-8") as lines:
                self.earlier += self._answered(list(exchanges_in(lines)))
            self._round += 1

    def ask(self, requests: Iterable[Exchange]) -> Iterator[Exchange]:
        requests = list(requests)
        if self._file("replies").is_file():  # without its asked-N.jsonl, which the same command makes again
            answered = self._answered(requests)
            self._write(requests)
            self._round += 1
            return iter(answered)
        self._write(requests)
        raise AwaitingReplies(
            f"Wrote {self._file('requests')}. Have the model answer it, save the output as {self._file('replies')}, "
            "and run the same command again."
        )

    def keep(self, exchanges: Iterable[Exchange]) -> None:
        """The files hold them already."""

    def refuse_stale(self, stale: Sequence[Exchange]) -> None:
        if stale:
            raise InputError(
                f"The replies in {str(self._folder)!r} are stale: they are of another model, frame, question or "
                "survey, or lack the tones that --tone asks for. Undo the change, or give --llm-batch a new folder."
            )

    def __str__(self) -> str:
        return str(self._file("requests"))

    def _file(self, kind: str) -> Path:
        return self._folder / f"{kind}-{self._round}.jsonl"

    def _write(self, requests: Sequence[Exchange]) -> None:
        require_writable(self._folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        lines = ({"custom_id": r.id, "method": "POST", "url": "/v1/chat/completions", "body": r.body} for r in requests)
        text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        self._file("requests").write_text(text, encoding="utf-8", newline="\n")
        self._file("asked").write_text("".join(map(Exchange.line, requests)), encoding="utf-8")

    def _answered(self, requests: Sequence[Exchange]) -> list[Exchange]:
        path, replies = self._file("replies"), dict[str, Any]()
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            if not line.strip():
                continue
            try:
                reply = json.loads(line)
                id = str(reply["custom_id"])
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"Line {number} of {str(path)!r} is not in the Batch output format. Save the whole output again."
                ) from None
            if _completion(replies.get(id)) is None:
                replies[id] = reply
            elif _completion(reply) not in (None, _completion(replies[id])):
                raise InputError(f"{str(path)!r} has two different replies to the request {id}. Keep one.")
        if not replies:
            raise InputError(f"{str(path)!r} is empty. Save the batch's output there.")
        if replies.keys() - {request.id for request in requests}:
            raise InputError(
                f"{str(path)!r} is stale: it answers other requests than those in {self._file('requests').name}. "
                "Put the replies to that file in its place."
            )
        return [_with_reply(request, replies.get(request.id)) for request in requests]


def _completion(reply: Any) -> Any:
    match reply:
        case {"response": {"body": {"choices": choices}}}:
            return {"choices": choices}
    return None


def _with_reply(request: Exchange, reply: Any) -> Exchange:
    match reply:
        case None:
            return request.failed("the batch's output has no line for the request")
        case {"error": {"message": message}} | {"response": {"body": {"error": {"message": message}}}}:
            return request.failed(str(message))
    return request.completed(_completion(reply))
