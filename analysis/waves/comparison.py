"""Two waves of a survey under one frame."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.diagnostics.stability import home_advantage
from surveytopics.analysis.estimation import variance
from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.measures import Measure, Sums
from surveytopics.analysis.estimation.shares import differences
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.pipeline.steps import Pipeline
from surveytopics.analysis.tables.prediction import later_wave, unseen_word_rate
from surveytopics.preprocess.files.columns import as_list, match_ids
from surveytopics.preprocess.respondents import Respondents


def compare_waves(
    earlier: Result, later: Result | Respondents, of: str = "main", sums: Sums | None = None, adjust: str | None = None
) -> pd.DataFrame:
    """The later wave's shares less the earlier one's."""
    people = later.respondents if isinstance(later, Result) else later
    applied = later_wave(earlier, people)
    results, how = _results(earlier, later, applied, of)
    own_fit = later if isinstance(later, Result) and results[1] is later else None
    shared = _shared_rows(earlier.respondents.column(0), people.column(0))
    results, pairs = _paired(results, shared)
    first, second = _measures(results[0].coding, results[1].coding, of, sums)
    one, two = first.overall, second.overall
    # A person's share beside a machine's would pass their disagreement off as a change.
    in_both = _checked(first) & _checked(second)
    if (_checked(first) != _checked(second)).any():
        one_alone, two_alone = (replace(each, human_codes=HumanCodes()).coding for each in results)
        by_machine = _measures(one_alone, two_alone, of, sums)
        one, two = (
            _corrected_in(in_both, own, other.overall) for own, other in zip((one, two), by_machine, strict=True)
        )
        if in_both.any():
            how += " A code that only one wave's check covers is corrected in neither."
        else:
            first, second = by_machine
            how += " Only one wave has a check, so neither is corrected here."
    # If people coded all of one wave, the other's check says who coded the change.
    measure = first
    if one.errors is None and two.errors is not None:
        measure = replace(second, keys=first.keys, base=replace(first.base, coded_by=second.base.coded_by))

    if len(pairs):
        one, two = _aligned(one, two, pairs)
    # A check removes this bias, so where it covers every share the refits are spared.
    bias = np.where(in_both, 0, 0.0 if in_both.all() else _bias(earlier, own_fit, of, sums))
    if bias.any():
        how += " Topics fit the wave that they were found in a little better, which intervals and tests allow for."
    table = differences(measure, [("later wave", two, "this wave", one)], adjust, independent=not len(pairs), bias=bias)
    rates, paired = (first.base.answer_rate(), second.base.answer_rate()), len(shared) if len(pairs) else 0
    pairing = (
        f"{paired:,} respondents are in both waves, and are paired." if paired else "The samples count as independent."
    )
    table.attrs["note"] += f" In the later wave {rates[1]:.0%} answered. {how} {pairing}"
    table.attrs["synthetic"] |= people.source.synthetic
    return table.assign(
        unseen_word_rate=unseen_word_rate(applied.coding),
        answer_rate=rates[0],
        later_answer_rate=rates[1],
        paired=paired,
        allowance=bias,
    )


def _results(
    earlier: Result, later: Result | Respondents, applied: Result, of: str
) -> tuple[tuple[Result, Result], str]:
    """Each wave gets the shares of its own fit under the frame, so that one frame gives one number for a wave."""
    own_fits = "Each wave has the shares of its own fit under the one frame."
    settings, frame = earlier.run.settings, earlier.coder.frame
    if isinstance(later, Result) and _codes(later.coder.frame) == _codes(frame):
        own = later.coding
        # A taught coder is more than its frame. Unchecked, two coders' disagreement would pass for a change.
        one_rule = _frame_repeats_fit(earlier) and _frame_repeats_fit(later)
        comparable = one_rule or all(_checked(each.measure(of)).all() for each in (earlier.coding, own))
        if comparable and (own.weighted, own.intervals) == (settings.weighted, settings.intervals):
            return (earlier, later), own_fits
    if not _frame_repeats_fit(earlier):
        return (earlier.held_fixed(), applied), "Both waves were coded by the earlier fit."
    pooled: dict[str, Any] = {"topics": "auto", "codebook": frame, "fixed": (), "random": (), "inference": "mode"}
    settings = replace(settings, **pooled)
    people = later.respondents if isinstance(later, Result) else later
    return (earlier, Pipeline(people, earlier.run.seed).run(settings)), own_fits


def _frame_repeats_fit(result: Result) -> bool:
    return bool(result.topic_model and result.topic_model.frame_repeats_fit)


def _codes(frame: Codebook) -> set[tuple[str, frozenset[str]]]:
    return {(entry.id, frozenset(entry.keywords + entry.vectors)) for entry in frame.entries}


def _bias(earlier: Result, later: Result | None, of: str, sums: Sums | None) -> np.ndarray:
    """The change that each share can show merely because the topics were learnt from one of the waves."""
    by_id = dict.fromkeys((entry.id for entry in earlier.coder.frame.entries), 0.0)
    for sign, wave in ((-1, earlier), (1, later)):
        if wave is not None and (wave.search.frame is None or _codes(wave.search.frame) != _codes(wave.coder.frame)):
            for entry, advantage in zip(wave.coder.frame.entries, home_advantage(wave, of), strict=True):
                by_id[entry.id] += sign * advantage
    by_number = np.array([-sum(by_id.values()), *by_id.values()])  # what the topics lose, "other" gains
    return np.array([by_number[part].sum() for part in _parts(earlier.coding, of, sums)])


def _parts(coding: Coding, of: str, sums: Sums | None) -> list[list[int]]:
    """The numbers of the topics in each row of the table."""
    if sums is not None:
        return [[coding.numbers[coding.position(topic)] for topic in as_list(topics)] for topics in sums.values()]
    if of == "mentions":
        return [list(np.flatnonzero(part) + 1) for part in coding.codes_and_nets[1].T]
    return [[number] for number in coding.numbers]


def _measures(earlier: Coding, later: Coding, of: str, sums: Sums | None) -> tuple[Measure, Measure]:
    """The same shares of both, which can number their topics differently."""
    first, parts = earlier.measure(of, sums), _parts(earlier, of, sums)
    number_of = {entry.id: number for number, entry in enumerate(later.frame.entries, 1)}
    theirs = [0, *(number_of[entry.id] for entry in earlier.frame.entries)]
    return first, later.measure(of).summed({str(row): [theirs[n] for n in part] for row, part in enumerate(parts)})


def _checked(measure: Measure) -> np.ndarray:
    """Which of the shares are those that a person would have got."""
    errors = measure.overall.errors
    return np.full(len(measure.keys), measure.base.coded_by == "people") if errors is None else errors.corrected


def _corrected_in(kept: np.ndarray, corrected: Estimate, by_machine: Estimate) -> Estimate:
    """The machine's shares, but for the `kept` ones. A check's deviations come after those of the design."""
    if not kept.any():
        return by_machine
    deviations = np.zeros((max(len(corrected.deviations), len(by_machine.deviations)), len(kept)))
    for source, columns in ((corrected, kept), (by_machine, ~kept)):
        deviations[: len(source.deviations), columns] = source.deviations[:, columns]
    return replace(
        corrected,
        shares=np.where(kept, corrected.shares, by_machine.shares),
        deviations=deviations,
        errors=corrected.errors and replace(corrected.errors, corrected=kept),
    )


def _shared_rows(earlier: Respondents, later: Respondents) -> np.ndarray:
    """(respondents, 2): the rows of those who are in both. Row numbers identify nobody."""
    if not (earlier.source.columns["id"] and later.source.columns["id"]):
        return np.empty((0, 2), int)
    rows = match_ids(pd.Series(later.ids, dtype="str"), pd.Series(earlier.ids, dtype="str"))
    pairs = np.column_stack([rows, np.arange(len(rows))])[rows >= 0]
    return pairs[earlier.eligible[pairs[:, 0]] & later.eligible[pairs[:, 1]]]


def _paired(results: tuple[Result, Result], shared: np.ndarray) -> tuple[tuple[Result, Result], np.ndarray]:
    """The results to estimate from, and (pairs, 2): the rows of their deviations that belong together.

    A PSU or replicate that both waves have is such a pair, and so counts in their covariance. Ids that are equal only
    by chance do no harm, because their covariance is then 0 on average.
    """
    designs = [result.respondents.design for result in results]
    replicates = [each.replicates and (each.replicates.method, len(each.replicates.factors)) for each in designs]
    if not len(shared) or results[0].run.settings.intervals != "design" or replicates[0] != replicates[1]:
        return results, shared[:0]
    if replicates[0]:
        return results, np.tile(np.arange(replicates[0][1])[:, None], 2)
    units = pd.DataFrame({"one": designs[0].psus[shared[:, 0]], "two": designs[1].psus[shared[:, 1]]})
    by_people = units.value_counts().reset_index().sort_values(["count", "one", "two"], ascending=False)
    pairs = by_people.drop_duplicates("one").drop_duplicates("two")[["one", "two"]].to_numpy()
    sizes = [sum(stage.units.max() + 1 for stage in design.stages) for design in designs]
    if max(sizes) <= variance.MOST_DEVIATIONS:
        return results, pairs
    # So many units are pooled, and a pair must then fall into the same pool with the same sign.
    both = np.arange(sizes[0]), _places(sizes[0], sizes[1], pairs)
    one, two = (
        replace(result, respondents=replace(result.respondents, design=replace(design, panel_places=places)))
        for result, design, places in zip(results, designs, both, strict=True)
    )
    return (one, two), np.tile(np.arange(variance.MOST_DEVIATIONS)[:, None], 2)


def _places(first: int, second: int, pairs: np.ndarray) -> np.ndarray:
    """Where each of `second` rows goes: to its pair among the `first`, or else after them."""
    places = first + np.arange(second)
    places[pairs[:, 1]] = pairs[:, 0]
    return places


def _aligned(one: Estimate, two: Estimate, pairs: np.ndarray) -> tuple[Estimate, Estimate]:
    """Both estimates with their deviations in one set of rows."""
    first, second = len(one.deviations), len(two.deviations)
    deviations = np.zeros((2, first + second, len(one.shares)))
    deviations[0, :first], deviations[1, _places(first, second, pairs)] = one.deviations, two.deviations
    return replace(one, deviations=deviations[0]), replace(two, deviations=deviations[1])
