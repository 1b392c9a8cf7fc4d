"""A person's work: the frame, the codes that they gave, and the rounds of their check.

It follows from a list of steps, which are plain JSON. An answer is known by its id, its text and its question together,
so no code passes to another answer when the survey changes.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, reduce
from itertools import repeat
from operator import or_
from typing import Any, NamedTuple, Self

from surveytopics.analysis.codebook import Codebook, Entry

type Answer = tuple[str, str, str]
type Step = dict[str, Any]

OWN_FILE = "coded.csv"
SOLE = ""  # in the place of a question's or a text column's name, where the page showed just one


class Mark(NamedTuple):
    """Codes by id. The person decided those that are `known`, and left the rest to the machine."""

    codes: frozenset[str]
    known: frozenset[str]
    coder: str = ""  # their name, if they gave one
    tones: frozenset[tuple[str, int]] = frozenset()  # of some of the codes, numbered as in `tones.py`

    def over(self, other: "Mark") -> "Mark":
        codes = self.codes | (other.codes - self.known)
        tones = frozenset((id, tone) for id, tone in (dict(other.tones) | dict(self.tones)).items() if id in codes)
        return Mark(codes, self.known | other.known, self.coder or other.coder, tones)

    def of(self, known: frozenset[str]) -> "Mark":
        """Deciding just these codes."""
        return Mark(self.codes & known, known, self.coder, frozenset(pair for pair in self.tones if pair[0] in known))


UNMARKED = Mark(frozenset(), frozenset())


class Place(NamedTuple):
    """Where marks go: a file, and the round of the check, or 0 for those that are no random sample."""

    file: str = OWN_FILE
    teaches: bool = True
    round: int = 0


@dataclass(frozen=True)
class Round:
    """One random sample. It counts once every answer of it is marked."""

    chances: Mapping[Answer, float]
    left_out: Sequence[Answer]
    offered: frozenset[str]
    population: Mapping[str, int]  # the answers in each text column at the time


@dataclass
class Work:
    frame: Codebook
    marks: dict[Place, dict[Answer, Mark]] = field(default_factory=lambda: {Place(): {}})
    rounds: dict[int, Round] = field(default_factory=dict)
    skipped: list[Answer] = field(default_factory=list)  # in the teaching queue
    seen: dict[Answer, None] = field(default_factory=dict)  # those that were coded in full or skipped, in that order
    turns: dict[str, list[Answer]] = field(default_factory=dict)  # by name, what further people are coding blind
    frame_revision: int = 0  # the number of the last action that changed the frame
    revision: int = 0  # and of the last that changed any estimate

    @classmethod
    def of(cls, actions: Iterable[tuple[int, Sequence[Step]]]) -> Self:
        work = cls(Codebook((Entry("none yet"),)))
        for number, steps in actions:
            work.take(number, steps)
        return work

    def copy(self) -> Self:
        marks = {place: dict(own) for place, own in self.marks.items()}
        return replace(self, marks=marks, rounds=dict(self.rounds), skipped=list(self.skipped), seen=dict(self.seen))

    @property
    def unsigned(self) -> list[tuple[Place, Answer]]:
        """The marks that were made on the page without a name."""
        own = ((place, marks) for place, marks in self.marks.items() if place.file == OWN_FILE)
        return [(place, answer) for place, marks in own for answer, mark in marks.items() if not mark.coder]

    def unmarked(self, round: int) -> list[Answer]:
        own = [marks for place, marks in self.marks.items() if place.round == round]
        return [answer for answer in self.rounds[round].chances if not any(answer in marks for marks in own)]

    def counts(self, place: Place) -> bool:
        return not place.round or not self.unmarked(place.round)

    def take(self, number: int, steps: Sequence[Step]) -> None:
        for step in steps:
            match step["kind"]:
                case "reset":
                    self.marks, self.rounds, self.skipped, self.seen = {Place(): {}}, {}, [], {}
                    self.turns = {}
                case "turn":
                    turns = self.turns | {step["of"]: [answer_of(*parts) for parts in step["answers"]]}
                    self.turns = {name: answers for name, answers in turns.items() if answers}
                case "sign":
                    for place, answer in self.unsigned:
                        self.marks[place][answer] = self.marks[place][answer]._replace(coder=step["coder"])
                    self.revision = number
                case "frame":
                    self._reframe(step)
                    self.revision = self.frame_revision = number
                case "marks":
                    place = self._mark(step)
                    self.revision = number if self.counts(place) else self.revision
                case "round":
                    self.rounds[step["round"]] = _round(step)
                case "skip":
                    self.skipped.append(answer_of(*step["answer"]))
                    self.seen[self.skipped[-1]] = None

    def _mark(self, step: Step) -> Place:
        place, offers = Place(*step["place"]), [frozenset(known) for known in step["known"]]
        own = self.marks.setdefault(place, {})
        for (*parts, codes, offer), tones in zip(step["marks"], step.get("tones") or repeat(()), strict=False):
            own.pop(answer := answer_of(*parts), None)  # the latest comes last
            own[answer] = Mark(frozenset(codes), offers[offer], step.get("coder", ""), frozenset(map(tuple, tones)))
            if place == Place() and len(offers[offer]) >= len(self.frame.entries):
                self.seen[answer] = None
        return place

    def _reframe(self, step: Step) -> None:
        entries, uncounted = (tuple(map(Entry.from_record, step.get(name, ()))) for name in ("entries", "uncounted"))
        before, self.frame = ids_of(self.frame.flat), Codebook(entries, True, uncounted)
        if (after := ids_of(self.frame.flat)) == before:
            return
        sources = {id: {id} for id in after & before} | {id: set(of) for id, of in step["merged"].items()}

        @cache
        def carried(mark: Mark) -> Mark:
            codes = frozenset(id for id, old in sources.items() if old & mark.codes)
            # An answer that did not have a code has none of its parts either.
            lacked = (part for part, old in step["split"].items() if old in mark.known - mark.codes)
            known = codes.union(lacked, (id for id, old in sources.items() if old <= mark.known))
            of_sources = ((id, [tone for own, tone in mark.tones if own in sources[id]]) for id in codes)
            return Mark(codes, known, mark.coder, frozenset((id, reduce(or_, own)) for id, own in of_sources if own))

        self.marks = {place: {a: carried(mark) for a, mark in own.items()} for place, own in self.marks.items()}
        self.rounds = {
            number: replace(round, offered=frozenset(id for id, old in sources.items() if old <= round.offered))
            for number, round in self.rounds.items()
        }


def answer_of(id: str, text: str, question: str = SOLE) -> Answer:
    """From a step. Those of a journal of version 1 name no question."""
    return id, text, question


def _round(step: Step) -> Round:
    chances = {answer_of(*parts): chance for *parts, chance in step["drawn"]}
    population = {SOLE: step["population"]} if isinstance(step["population"], int) else step["population"]
    return Round(chances, [answer_of(*parts) for parts in step["left_out"]], frozenset(step["offered"]), population)


def ids_of(frame: Codebook) -> frozenset[str]:
    return frozenset(entry.id for entry in frame.entries)


def frame_step(
    frame: Codebook, merged: Mapping[str, Sequence[str]] | None = None, split: Mapping[str, str] | None = None
) -> Step:
    """`merged` has the old ids of a merged code, and `split` the old id of each part."""
    entries, uncounted = ([asdict(entry) for entry in own] for own in (frame.entries, frame.uncounted))
    return {"kind": "frame", "entries": entries, "uncounted": uncounted, "merged": merged or {}, "split": split or {}}


def marks_step(place: Place, marks: Mapping[Answer, Mark]) -> Step:
    offers = {known: number for number, known in enumerate(dict.fromkeys(mark.known for mark in marks.values()))}
    rows = [[*answer, sorted(mark.codes), offers[mark.known]] for answer, mark in marks.items()]
    step = {"kind": "marks", "place": list(place), "known": [sorted(known) for known in offers], "marks": rows}
    tones = [sorted(mark.tones) for mark in marks.values()]
    return step | {"tones": tones} if any(tones) else step


def signed_steps(place: Place, marks: Mapping[Answer, Mark]) -> list[Step]:
    """For marks that keep their own names, whoever acts."""
    by_coder: dict[str, dict[Answer, Mark]] = {}
    for answer, mark in marks.items():
        by_coder.setdefault(mark.coder, {})[answer] = mark
    return [marks_step(place, own) | {"coder": coder} for coder, own in by_coder.items()]


def round_step(number: int, round: Round) -> Step:
    return {
        "kind": "round",
        "round": number,
        "drawn": [[*answer, chance] for answer, chance in round.chances.items()],
        "left_out": list(round.left_out),
        "offered": sorted(round.offered),
        "population": round.population,
    }
