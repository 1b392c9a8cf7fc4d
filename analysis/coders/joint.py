"""A coder whose confusable codes count as one. It serves tables alone, and is never stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.inheriting import evidence_under, mentions_by_id
from surveytopics.analysis.coders.prose import Prose, Wording, series
from surveytopics.analysis.estimation.evidence import Evidence
from surveytopics.analysis.inputs.answers import Answers

type Groups = Sequence[Sequence[str]]  # the ids of each group's codes


@dataclass(frozen=True, eq=False)
class JointCoder(Coder):
    base: Coder
    groups: Groups

    name = "joint"

    @classmethod
    def of(cls, base: Coder, groups: Groups) -> Self:
        """A net that holds only part of a group would rest on how the group divides, so it is left out."""
        codes, cut = {entry.id: entry for entry in base.frame.entries}, set[str]()
        for group in groups:
            parts = [codes[id] for id in group]
            former = tuple(name for part in parts for name in (part.id, *part.former))
            quotes = tuple(dict.fromkeys(quote for part in parts for quote in part.quotes))
            label, nets = " or ".join(part.label for part in parts), {part.net for part in parts}
            codes[group[0]] = Entry(label, net=parts[0].net, id="+".join(group), former=former, quotes=quotes)
            codes = {id: entry for id, entry in codes.items() if id not in group[1:]}
            cut |= nets if len(nets) > 1 else set()
        entries = tuple(replace(entry, net="") if entry.net in cut else entry for entry in codes.values())
        return cls(replace(base.frame, entries=entries), base, groups, facts=base.facts)

    @cached_property
    def parts(self) -> np.ndarray:
        """Boolean (the base's codes, these codes)."""
        joint = {id: "+".join(group) for group in self.groups for id in group}
        ids = np.array([joint.get(entry.id, entry.id) for entry in self.base.frame.entries])
        return ids[:, None] == np.array([entry.id for entry in self.frame.entries])

    def score(self, answers: Answers) -> Evidence:
        return self.over(self.base.score(answers))

    def over(self, evidence: Evidence) -> Evidence:
        """From what the base says of the answers."""
        apart = Codebook(tuple(Entry(entry.label, id=entry.id) for entry in self.base.frame.entries))
        ids, has = np.array([entry.id for entry in apart.entries], object), dict(mentions_by_id(apart, [evidence]))
        entries = [Entry(entry.label, id=entry.id) for entry in self.frame.entries]
        for place in np.flatnonzero(self.parts.sum(axis=0) > 1):
            entries[place] = union = replace(entries[place], within=tuple(ids[self.parts[:, place]]))
            has[union.id] = np.any([has[id] for id in union.within], axis=0)
        wholes = tuple(entry for entry in apart.entries if any(entry.id in group for group in self.groups))
        return evidence_under(Codebook(tuple(entries), uncounted=wholes), apart, evidence, has)

    @property
    def underlying(self) -> Coder:
        return self.base.underlying

    @property
    def finds_topics(self) -> bool:  # type: ignore[override]
        return self.base.finds_topics

    @property
    def wording(self) -> Wording:  # type: ignore[override]
        note = "Machine-coded, with the codes that the untaught coder cannot tell apart joined by “or”."
        return replace(self.base.wording, coder_note=note)

    @property
    def request(self) -> str:
        """What is joined, and how to part it."""
        labels = {entry.id: f"“{entry.label}”" for entry in self.base.frame.entries}
        groups = "; ".join(series([labels[id] for id in group]) for group in self.groups)
        nets = [f"“{net}”" for net in self.base.frame.nets if net not in self.frame.nets]
        return (
            f"The coder cannot tell these codes apart, so the tables give their joint share: {groups}. "
            + (f"That also leaves no share for the nets {series(nets)}. " if nets else "")
            + "Until it is taught, their columns in codes.csv are guesses. To teach it, draw a sheet with "
            "`surveytopics sample --teach`, code it, and fit again with --coded, or use `surveytopics review`."
        )

    @property
    def diagnostics(self) -> dict[str, Any]:
        facts = self.base.diagnostics
        return facts | {"verdict": f"{self.request} {facts['verdict']}".strip()}

    def describe(self, writing: Prose) -> str:
        joint = "Codes whose descriptions the encoder could not tell apart are reported together, joined by “or”."
        return f"{self.base.describe(writing)} {joint}"
