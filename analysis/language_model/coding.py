"""Have the model code some answers: a pilot, the rest, and smaller requests for whatever failed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.inputs.stages import Progress
from surveytopics.analysis.language_model.exchange import Exchange, Route, digest
from surveytopics.analysis.language_model.frames import parts_of
from surveytopics.analysis.language_model.items import Item
from surveytopics.analysis.language_model.prompts import (
    ANSWERS_PER_REQUEST,
    coding_request,
    frame_record,
    recorded_frame,
)
from surveytopics.analysis.language_model.replies import codes_in
from surveytopics.preprocess.errors import InputError

_CHARACTERS_PER_REQUEST = 16_000
_SHRINKING = 4
_PILOT_CODES, _PILOT_ANSWERS = 12, 20
_MOST_UNANSWERED = 0.05
_FEWEST_TO_JUDGE = 8  # requests


@dataclass(eq=False)
class Interview:
    """The codes that one model has given under one frame."""

    model: str
    frame: Codebook  # as the model saw it
    route: Route
    progress: Progress
    exchanges: list[Exchange] = field(default_factory=list)
    _codes: dict[str, list[int]] = field(default_factory=dict)
    _failed_among: dict[str, int] = field(default_factory=dict)  # the size of the smallest request that failed it
    _failure: str = ""
    _size: int = ANSWERS_PER_REQUEST

    @classmethod
    def under(cls, frame: Codebook, model: str, route: Route, progress: Progress) -> "Interview":
        """It goes on under an earlier frame, if this one only renames or merges that one's codes."""
        earlier = [each for each in route.earlier if each.about["task"] == "code" and each.body["model"] == model]
        records = {digest(each.about["frame"]): each.about["frame"] for each in earlier}
        frames = (asked for asked in map(recorded_frame, records.values()) if parts_of(frame, asked) is not None)
        return cls(model, next(frames, frame), route, progress)

    def codes_of(self, items: Sequence[Item]) -> list[list[int] | None]:
        """None for the few that the model would not code."""
        controls = self._controls(items[0].question)
        pilot = [*controls, *items[:_PILOT_ANSWERS]]
        self._recall([*controls, *items])
        if requests := [*self._requests(pilot), *self._requests(items[_PILOT_ANSWERS:])]:
            self.route.announce(requests, len(self._open(items)), "To be coded")
        if self.route.is_live or not requests:
            piloted = self._run_pilot(pilot)
            self._judge(controls)
            self.route.keep(piloted)
        failed = [each for each in self._run(requests, [*controls, *items], controls) if not codes_in(each)]
        self._judge(controls)
        codes = [self._codes.get(item.key) for item in items]
        if codes.count(None) > _MOST_UNANSWERED * len(items):
            raise self._error(f"gave no usable codes for {codes.count(None):,} of {len(items):,} answers")
        self.route.keep(failed)  # only now, so that a run which failed tries them again
        return codes

    def _controls(self, question: str) -> list[Item]:
        """Made-up answers that merely name a code."""
        texts = (", ".join([entry.label, *entry.keywords[:3]]) for entry in self.frame.entries)
        named = [Item(question, text, digest(text)[:16], number) for number, text in enumerate(texts, 1)]
        return sorted(named, key=lambda item: item.key)[:_PILOT_CODES]

    def _recall(self, items: Sequence[Item]) -> None:
        wanted, frame, stale = {item.key for item in items}, frame_record(self.frame), []
        for each in self.route.earlier:
            if each.about["task"] != "code":
                continue
            is_alike = each.body["model"] == self.model and each.about["frame"] == frame
            if is_alike and wanted.intersection(each.about["items"]):
                self._take(each)
            else:
                stale.append(each)
        if self._open(items):
            self.route.refuse_stale(stale)

    def _run_pilot(self, pilot: Sequence[Item]) -> list[Exchange]:
        """It also finds a size of request that the model's context holds."""
        before = len(self.exchanges)
        while requests := self._requests(pilot):
            if not sum(map(self._take, self.route.ask(requests[:1]))):
                if (size := len(requests[0].about["items"])) == 1 and not self._codes:
                    raise self._error("failed the pilot: it gave no usable reply")
                self._size = self._size if self._codes else max(size // _SHRINKING, 1)
        return self.exchanges[before:]

    def _run(self, planned: list[Exchange], items: Sequence[Item], controls: Sequence[Item]) -> list[Exchange]:
        before, is_retry = len(self.exchanges), False
        requests = self._requests(items) if self.route.is_live or self.exchanges else planned
        while requests:
            if not self.route.is_live and self.exchanges:
                self._judge(controls, is_final=False)
            failures = 0
            for done, each in enumerate(self.route.ask(requests), 1):
                if self._take(each):
                    self.route.keep([each])
                else:
                    failures += 1
                self.progress("language model", done, len(requests))
                if is_retry and done >= _FEWEST_TO_JUDGE and failures > 0.75 * done:
                    raise self._error("fails most requests, even small ones")
            requests, is_retry = self._requests(items), True
        return self.exchanges[before:]

    def _judge(self, controls: Sequence[Item], *, is_final: bool = True) -> None:
        given = [(item.expected, self._codes.get(item.key)) for item in controls]
        right = sum(codes is not None and expected in codes and len(codes) <= 2 for expected, codes in given)
        undecided = 0 if is_final else sum(codes is None for _, codes in given)
        if not is_final and not self._codes and len({len(each.about["items"]) for each in self.exchanges}) > 1:
            undecided *= not any(each.reply for each in self.exchanges)  # shorter requests mend only a short context
        if 2 * (right + undecided) <= len(controls):
            raise self._error(
                f"failed the pilot: of {len(controls)} made-up answers that merely name a code, it got {right} right"
            )

    def _take(self, exchange: Exchange) -> int:
        """Gives the number of answers that it coded."""
        keys, found = exchange.about["items"], codes_in(exchange)
        self.exchanges.append(exchange)
        for place, key in enumerate(keys):
            if place in found:
                self._codes.setdefault(key, found[place])
            else:
                self._failed_among[key] = min(len(keys), self._failed_among.get(key, len(keys)))
                self._failure = exchange.failure or "the reply was malformed, or its ids or codes were wrong"
        return len(found)

    def _open(self, items: Sequence[Item]) -> list[tuple[int, Item]]:
        """Those still to ask, each with the size of request to ask it in."""
        sizes = (
            (self._failed_among.get(item.key, _SHRINKING * self._size), item)
            for item in items
            if item.key not in self._codes
        )
        return [(min(max(failed // _SHRINKING, 1), self._size), item) for failed, item in sizes if failed > 1]

    def _requests(self, items: Sequence[Item]) -> list[Exchange]:
        ordered = sorted(self._open(items), key=lambda pair: (pair[0], pair[1].question, pair[1].key))
        # A weak model writes rows until the schema stops it, and at a server somebody is waiting.
        return [
            coding_request(self.model, self.frame, part, len(part) if self.route.is_live else ANSWERS_PER_REQUEST)
            for part in _portions(ordered)
        ]

    def _error(self, what: str) -> InputError:
        cause = f" The last failure: {self._failure}." if self._failure else ""
        return InputError(
            f"The language model {self.model} {what}.{cause} No results were written. Use a more capable model, or "
            "one with a longer context."
        )


def _portions(sized: Sequence[tuple[int, Item]]) -> Iterator[list[Item]]:
    portion, room, characters = list[Item](), 0, 0
    for size, item in sized:
        if portion and (len(portion) == room or characters + len(item.text) > _CHARACTERS_PER_REQUEST):
            yield portion
            portion, characters = [], 0
        room = room if portion else size
        portion.append(item)
        characters += len(item.text)
    if portion:
        yield portion
