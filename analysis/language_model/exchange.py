"""A request with its reply, and the routes by which one becomes the other."""

import hashlib
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from surveytopics.preprocess.files.columns import counted, printable

_BYTES_PER_TOKEN = 4
MORE_CAPABLE = "Use a more capable model, or one with a longer context."
REFUSED, _NO_COMPLETION = "the model refused", "the reply is no chat completion"


@dataclass(frozen=True, eq=False)
class Exchange:
    body: Mapping[str, Any]  # all that is sent
    about: Mapping[str, Any]  # what is needed to read the reply
    reply: str = ""
    failure: str = ""  # why there is no reply

    @property
    def id(self) -> str:
        """It follows from the request, so a reply to any other request shows."""
        return f"{self.about['task']}-{digest(self.body)[:20]}"

    @property
    def tokens(self) -> int:
        """Roughly, with the reply's."""
        sent = sum(len(message["content"].encode()) for message in self.body["messages"])
        return sent // _BYTES_PER_TOKEN + self.about["reply_tokens"]

    def failed(self, failure: str) -> Self:
        return replace(self, failure=one_line(failure)[:300])

    def completed(self, completion: Any) -> Self:
        """With a chat completion, as JSON values."""
        match completion:
            case {"choices": [{"finish_reason": "length"}, *_]}:
                return self.failed("the reply was cut off")
            case {"choices": [{"finish_reason": "content_filter"} | {"message": {"content": None | ""}}, *_]}:
                return self.failed(REFUSED)
            case {"choices": [{"message": {"content": str(content)}}, *_]}:
                return replace(self, reply=content)
        return self.failed(_NO_COMPLETION)

    def content(self) -> Any:
        """The reply's JSON object, or None. Without a schema, a model may put thoughts or a code fence around it."""
        text = self.reply.rpartition("</think>")[2]
        try:
            return json.loads(text[text.index("{") : text.rindex("}") + 1])
        except (ValueError, RecursionError):
            return None

    def trouble(self, otherwise: str) -> tuple[str, str]:
        """Why the reply is of no use, and what to do about it. `otherwise` says what is wrong with a JSON reply."""
        if self.failure == _NO_COMPLETION:
            return self.failure, "Check that the replies come from OpenAI's chat API."
        if self.failure == REFUSED:
            return self.failure, "Use a model or a content filter that accepts these answers."
        if self.failure:
            return self.failure, "If that is a matter of length, give the model a longer context."
        if "{" not in self.reply:
            return f"the model only said {one_line(self.reply)[:100]!r}", "Use a model that accepts the task."
        return otherwise, MORE_CAPABLE

    def without_answers(self) -> Self:
        return replace(self, body={**self.body, "messages": self.body["messages"][:1]})

    def line(self) -> str:
        return json.dumps(vars(self)) + "\n"


class Route(ABC):
    """`earlier` holds the exchanges of earlier runs."""

    earlier: list[Exchange]
    is_live: bool  # if not, each further round costs the user a wait

    @abstractmethod
    def ask(self, requests: Iterable[Exchange]) -> Iterator[Exchange]:
        """Each with its reply or its failure, as they arrive."""

    @abstractmethod
    def keep(self, exchanges: Iterable[Exchange]) -> None:
        """For later runs."""

    @abstractmethod
    def refuse_stale(self, stale: Sequence[Exchange]) -> None:
        """Before any request, with the `earlier` ones for the same task that this run cannot use."""

    @abstractmethod
    def __str__(self) -> str:
        """Where the answers go."""

    def announce(self, requests: Sequence[Exchange], answers: int, purpose: str) -> None:
        tell(
            f"{purpose}, {counted(answers, 'distinct answer')} will go to {self}: "
            f"{counted(len(requests), 'request')}, and about {round(sum(r.tokens for r in requests), -2):,} tokens "
            "with the replies."
        )


def tell(message: str) -> None:
    logging.getLogger("surveytopics").warning(message)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def exchanges_in(lines: Iterable[str]) -> Iterator[Exchange]:
    """A line that an interruption cut short is passed over."""
    for line in lines:
        try:
            yield Exchange(**json.loads(line))
        except (ValueError, TypeError):
            continue


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
