"""Have the model code some answers: a pilot, the rest, and smaller requests for whatever failed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.inputs.stages import Progress
from surveytopics.analysis.language_model.doubts import Doubts, commonest
from surveytopics.analysis.language_model.exchange import MORE_CAPABLE, REFUSED, Exchange, Route, digest, tell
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
from surveytopics.preprocess.files.columns import counted

_CHARACTERS_PER_REQUEST = 16_000
_SHRINKING = 4
_PILOT_CODES, _PILOT_ANSWERS = 12, 20
_MOST_UNANSWERED = 0.05
_FEWEST_TO_JUDGE = 8  # requests
_MOST_DOUBTED = 4  # replies from a server, before their answers are asked again


@dataclass(eq=False)
class Interview:
    """The codes that one model has given under one frame."""

    model: str
    frame: Codebook  # as the model saw it
    route: Route
    progress: Progress
    tone: bool = False  # whether each code's tone is asked for too
    tones: dict[str, list[int]] = field(default_factory=dict)  # by an item's key, in the order of its codes
    exchanges: list[Exchange] = field(default_factory=list)
    _codes: dict[str, list[int]] = field(default_factory=dict)
    _failed_among: dict[str, int] = field(default_factory=dict)  # the size of the smallest request that failed it
    _failure: Exchange | None = None  # the last one
    _controls: dict[str, Item] = field(default_factory=dict)  # the pilot's made-up answers
    _doubts: Doubts = field(default_factory=Doubts)
    _size: int = ANSWERS_PER_REQUEST

    @classmethod
    def under(cls, frame: Codebook, model: str, route: Route, progress: Progress, *, tone: bool = False) -> "Interview":
        """It goes on under an earlier frame, if this one only renames or merges that one's codes."""
        earlier = [each for each in route.earlier if each.about["task"] == "code" and each.body["model"] == model]
        records = {digest(each.about["frame"]): each.about["frame"] for each in earlier}
        frames = (asked for asked in map(recorded_frame, records.values()) if parts_of(frame, asked) is not None)
        return cls(model, next(frames, frame), route, progress, tone)

    def codes_of(self, items: Sequence[Item]) -> list[list[int] | None]:
        """None for the few that the model would not code."""
        controls = _made_up(self.frame, items[0].question)
        self._controls, pilot = {item.key: item for item in controls}, [*controls, *items[:_PILOT_ANSWERS]]
        self._recall([*controls, *items])
        if requests := [*self._requests(pilot), *self._requests(items[_PILOT_ANSWERS:])]:
            self.route.announce(requests, len(self._open(items)), "To be coded")
        if self.route.is_live or not requests:
            self._run_pilot(pilot)
            self._judge()
        failed = self._run(requests, [*controls, *items])
        self._judge()
        codes = [self._codes.get(item.key) for item in items]
        if unanswered := codes.count(None):
            what = f"gave no usable codes for {unanswered:,} of {len(items):,} answers"
            if unanswered > _MOST_UNANSWERED * len(items):
                raise self._error(what)
            tell(f"The language model {what}, so the local coder stands in.{self._trouble()[0]}")
        if len(items) >= _PILOT_ANSWERS and (usual := commonest([own for own in codes if own is not None])):
            tell(
                f"The language model gave {usual[1]:,} of {len(items):,} distinct answers "
                f"{'the same codes' if usual[0] else 'no code'}. Read some, to see whether the frame fits them."
            )
        self.route.keep(failed)  # only now, so that a run which failed tries them again
        return codes

    def _recall(self, items: Sequence[Item]) -> None:
        wanted, frame, stale = {item.key for item in items}, frame_record(self.frame), []
        for each in self.route.earlier:
            if each.about["task"] != "code":
                continue
            is_alike = each.body["model"] == self.model and each.about["frame"] == frame
            if is_alike and each.about.get("tone", False) >= self.tone and wanted.intersection(each.about["items"]):
                self._take(each)
            else:
                stale.append(each)
        if self._open(items):
            self.route.refuse_stale(stale)

    def _run_pilot(self, pilot: Sequence[Item]) -> None:
        """It also finds a size of request that the model's context holds."""
        before = len(self.exchanges)
        try:
            while requests := self._requests(pilot):
                if not sum(map(self._take, self.route.ask(requests[:1]))):
                    if (size := len(requests[0].about["items"])) == 1 and not self._codes:
                        return
                    self._size = self._size if self._codes else max(size // _SHRINKING, 1)
        finally:  # also after Ctrl+C
            if 2 * len(self._right(self._codes)) > len(self._controls):
                self.route.keep(self.exchanges[before:])

    def _run(self, planned: list[Exchange], items: Sequence[Item]) -> list[Exchange]:
        """Gives the exchanges that failed."""
        failed, is_retry, doubts = list[Exchange](), False, self._doubts
        requests = self._requests(items) if self.route.is_live or self.exchanges else planned
        while requests:
            if not self.route.is_live and self.exchanges:
                self._judge(is_final=False)
            if rechecks := [each for each in requests if "controls" in each.about]:
                self._before_asking_again(rechecks)
                requests = rechecks if self.route.is_live else requests
            before, doubts.replies = len(failed), 0
            until_doubted = takewhile(lambda _: doubts.replies < _MOST_DOUBTED, requests)
            for done, each in enumerate(self.route.ask(until_doubted), 1):
                if self._take(each):
                    self.route.keep([each])
                else:
                    failed.append(each)
                self.progress("language model", done, len(requests))
                if is_retry and not rechecks and done >= _FEWEST_TO_JUDGE and len(failed) - before > 0.75 * done:
                    raise self._error("fails most requests, even small ones")
            requests, is_retry = self._requests(items), True
        return failed

    def _before_asking_again(self, rechecks: Sequence[Exchange]) -> None:
        if self._doubts.failed > self._doubts.passed:
            again = "run the same command again" if self.route.is_live else "give --llm-batch a new folder"
            raise InputError(
                f"The language model {self.model} passed the pilot, but then gave nearly all answers no code or the "
                f"same codes, and failed the pilot's made-up answers when they were repeated. No results were written. "
                f"Check the model and its context, and {again}."
            )
        answers = sum(len(each.about["items"]) - each.about["controls"] for each in rechecks)
        tell(
            f"Unlike in the pilot, the language model gave nearly all of {counted(answers, 'answer')} no code or the "
            "same codes. They are asked again, beside the pilot's made-up answers."
        )

    def _judge(self, *, is_final: bool = True) -> None:
        right, controls = len(self._right(self._codes)), len(self._controls)
        undecided = 0 if is_final else len(self._controls.keys() - self._codes.keys())
        if not is_final and not self._codes and len({len(each.about["items"]) for each in self.exchanges}) > 1:
            # Shorter requests mend only a short context, or a filter that objects to a few answers.
            refused = sum(each.failure == REFUSED for each in self.exchanges)
            undecided *= not any(each.reply for each in self.exchanges) and refused < _FEWEST_TO_JUDGE
        if 2 * (right + undecided) <= controls:
            what = f"of {controls} made-up answers that merely name a code, it got {right} right"
            raise self._error(f"failed the pilot: {what if self._codes else 'it gave no usable reply'}")

    def _right(self, codes: Mapping[str, list[int]]) -> list[Item]:
        """The made-up answers that got their code, and at most one other."""
        given = ((item, codes.get(key, [])) for key, item in self._controls.items())
        return [item for item, own in given if item.expected in own and len(own) <= 2]

    def _take(self, exchange: Exchange) -> int:
        """Gives the number of answers that it coded, whether or not the codes are doubted."""
        keys, controls, doubts = exchange.about["items"], exchange.about.get("controls", 0), self._doubts
        toned = {keys[place]: codes for place, codes in codes_in(exchange).items()}
        found = {key: list(codes) for key, codes in toned.items()}
        self.exchanges.append(exchange)
        if controls and found:
            if 2 * len(self._right(found)) > controls:
                doubts.passed += 1
            else:
                doubts.failed, found = doubts.failed + 1, {}
        for key in set(keys) - found.keys():
            size = len(keys) - controls
            self._failed_among[key], self._failure = min(size, self._failed_among.get(key, size)), exchange
        if self._controls.keys() & found.keys():
            doubts.trust(codes for key, codes in found.items() if key not in self._controls)
        elif doubts.are_raised_by(found.values()):
            doubts.keys.update(found)
            doubts.replies += 1
            return len(found)
        for key, codes in found.items():
            self._codes.setdefault(key, codes)
            self.tones.setdefault(key, list(toned[key].values()))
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
        controls = (self._right(self._codes) or list(self._controls.values()))[: max(self._size // _SHRINKING, 2)]
        room, doubted = max(self._size - len(controls), 1), self._doubts.keys
        rechecks = _portions([(min(size, room), item) for size, item in ordered if item.key in doubted])
        parts = _portions([pair for pair in ordered if pair[1].key not in doubted])
        return [*(self._recheck(part, controls) for part in rechecks), *map(self._request, parts)]

    def _request(self, part: Sequence[Item]) -> Exchange:
        # A weak model writes rows until the schema stops it, and at a server somebody is waiting.
        most = len(part) if self.route.is_live else ANSWERS_PER_REQUEST
        return coding_request(self.model, self.frame, part, most, tone=self.tone)

    def _recheck(self, part: Sequence[Item], controls: Sequence[Item]) -> Exchange:
        request = self._request(sorted([*part, *controls], key=lambda item: (item.question, item.key)))
        return replace(request, about={**request.about, "controls": len(controls)})

    def _trouble(self) -> tuple[str, str]:
        if self._failure is None:
            return "", MORE_CAPABLE
        cause, advice = self._failure.trouble("the reply was malformed, or its ids or codes were wrong")
        return f" The last failure: {cause}.", advice

    def _error(self, what: str) -> InputError:
        cause, advice = self._trouble()
        return InputError(f"The language model {self.model} {what}.{cause} No results were written. {advice}")


def _made_up(frame: Codebook, question: str) -> list[Item]:
    """Answers that merely name a code."""
    texts = (", ".join([entry.label, *entry.keywords[:3]]) for entry in frame.entries)
    named = [Item(question, text, digest(text)[:16], number) for number, text in enumerate(texts, 1)]
    return sorted(named, key=lambda item: item.key)[:_PILOT_CODES]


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
