"""A result, with the tables of it that the page shows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.joint import JointCoder
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import Coded
from surveytopics.analysis.codings.tones import SIDES
from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.estimation.shares import shares
from surveytopics.analysis.human.accuracy import accuracy, checks_needed
from surveytopics.analysis.pipeline.joining import as_reported
from surveytopics.analysis.pipeline.result import Result
from surveytopics.review.catalogue import Catalogue, Roster
from surveytopics.review.replies import Accuracy, CheckedShare, CheckedShares, ChecksNeeded, Share, Shares, Tables


@dataclass(frozen=True, eq=False)
class View:
    result: Result
    revision: int  # of the work that it is the result of
    catalogue: Catalogue
    mentions: np.ndarray  # (answers, codes), of every text column
    strengths: np.ndarray  # (answers, codes): how likely the coder finds each code
    tones: np.ndarray | None  # (answers, codes), in a fit with tones
    tables: Tables
    queue: list[int] = field(default_factory=list)  # the input rows that would teach most

    @classmethod
    def of(cls, result: Result, revision: int, roster: Roster, earlier: "View | None") -> Self:
        if earlier and np.array_equal(earlier.catalogue.rows, result.answers.rows):
            catalogue = earlier.catalogue
        else:
            catalogue = Catalogue(result.answers, len(roster.respondents.ids))
        mentions = np.concatenate([coding.mentions for coding in result.codings])
        strengths = np.concatenate(list(map(_strengths, result.codings)))
        tones = [coding.placed_tones.if_mentioned for coding in result.codings if coding.has_tones]
        return cls(
            result,
            revision,
            catalogue,
            mentions,
            strengths,
            np.concatenate(tones) if tones else None,
            _tables(as_reported(result), mentions),
        )

    @cached_property
    def is_compared(self) -> bool:
        """Whether two people coded some of the same answers."""
        return bool(self.result.human_codes.pairs(self.result.coder.frame))

    @cached_property
    def opinions(self) -> dict[str, Coded]:
        """Each person's codes of the answers on which they differ, settled or not."""
        return replace(self.result.human_codes, settlements=(), first_stands=False).opinions(self.result.coder.frame)

    @cached_property
    def disputed(self) -> set[int]:
        """The input rows of those that are not settled."""
        votes = replace(self.result.human_codes, first_stands=False).votes(self.result.coder.frame)
        return set(votes.rows[votes.disputed.any(axis=1)].tolist())

    def columns(self, frame: Codebook) -> dict[str, list[int]]:
        """For each code of a frame that may be newer than the result, the result's codes that are part of it."""
        places = {entry.id: place for place, entry in enumerate(self.result.coder.frame.entries)}
        return {e.id: [places[id] for id in (e.id, *e.former) if id in places] for e in frame.entries}

    def checks_needed(self, width: float) -> ChecksNeeded:
        """For the corrected codes and nets, the checks that would bring every interval to a width, if any would."""
        coding = self.result.coding
        measure = coding.measure("mentions", None, coding.checked_columns)
        table = checks_needed(measure, width)[shares(measure)["coded_by"] == "corrected"]
        more, is_reached = table["more_checks"], table["more_checks"].notna().any()
        return {
            "more": int(more.max()) if is_reached else None,
            "neediest": str(table["label"][more.idxmax()]) if is_reached else "",
            "widest": float(np.max(table["width"].to_numpy(), initial=0)),
            "out_of_reach": int(more.isna().sum()),
        }


def _strengths(coding: Coding) -> np.ndarray:
    return coding.probabilities[:, 1:] if coding.predictions is None else coding.predictions.probabilities


def _tables(result: Result, given: np.ndarray) -> Tables:
    coding = result.coding
    mentions = shares(coding.measure("mentions"))
    uncoded = np.count_nonzero(~given.any(axis=1))
    codes, nets = _by_code(result, records(mentions, Share))
    tables = Tables(shares=Shares(codes=codes, nets=nets), note=mentions.attrs["note"], uncoded=int(uncoded))
    if isinstance(result.coder, JointCoder):
        tables["joint"] = joint = _joint_shares(result.coder, mentions)
        tables["note"] = " ".join([*dict.fromkeys(joint.values()), tables["note"]])
    if coding.has_tones:
        praise, complaint = (_by_code(result, records(shares(coding.measure(side)), Share)) for side in SIDES)
        tables["sides"] = {
            "praise": Shares(codes=praise[0], nets=praise[1]),
            "complaint": Shares(codes=complaint[0], nets=complaint[1]),
            "note": coding.measure("praise").base.tone_note,
        }
    if any(column.human_codes and column.placed_codes.draws for column in result.codings):
        measure = coding.measure("mentions", None, coding.checked_columns)
        mentions, rates = shares(measure) if len(coding.text_columns) > 1 else mentions, accuracy(coding)
        checked = records(mentions[_columns(Share)].join(rates[_columns(Accuracy)]), CheckedShare)
        checked_codes, checked_nets = _by_code(result, checked)
        tables["checked"] = CheckedShares(codes=checked_codes, nets=checked_nets, pooled=measure.base.pooled)
        tables["accuracy"] = records(rates, Accuracy)[-1]
        tables["main_corrected"] = bool(coding.measure().are_corrected.any())
    return tables


def _joint_shares(coder: JointCoder, mentions: pd.DataFrame) -> dict[str, str]:
    sentences: dict[str, str] = {}
    for group in coder.groups:
        label, share = mentions[["label", "share"]].iloc[coder.frame.position(group[0])]
        sentence = f"{percent(share)} mention “{label}”. Teach some answers of each to get their own shares."
        sentences |= dict.fromkeys(group, sentence)
    return sentences


def _by_code[Row](result: Result, rows: list[Row]) -> tuple[dict[str, Row], dict[str, Row]]:
    """The codes' rows by id, and the nets' by label."""
    frame = result.coder.frame
    codes = {entry.id: row for entry, row in zip(frame.entries, rows, strict=False)}
    return codes, dict(zip(frame.nets, rows[len(codes) :], strict=True))


def records[Row](table: pd.DataFrame, kind: type[Row]) -> list[Row]:
    table = table[_columns(kind)]
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _columns(kind: type) -> list[str]:
    return list(kind.__annotations__)
