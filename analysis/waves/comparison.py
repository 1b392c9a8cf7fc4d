"""Tables of several waves under the first wave's frame."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.estimate import adjust_p_values, difference_table, share_table
from surveytopics.analysis.estimation.measures import Sums, beside
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.pipeline.steps import Pipeline
from surveytopics.analysis.tables.prediction import unseen_word_rate
from surveytopics.analysis.waves.likeness import allowed_differences
from surveytopics.analysis.waves.panel import link
from surveytopics.analysis.waves.recoding import coded_like, coder_name, frame_repeats_fit, same_codes, under_one_coder
from surveytopics.analysis.waves.shares import Rows, are_checked, checked_in_all, rows_of
from surveytopics.preprocess.errors import InputError, require_choice
from surveytopics.preprocess.files.columns import counted, listed
from surveytopics.preprocess.respondents import NO_WORDS, Respondents, read_answers


class Comparison:
    """The waves in their order. The first is a fit, and `Waves` explains the arguments."""

    def __init__(self, waves: Mapping[str, Result | Respondents], panel: bool | None, allow: Collection[str]) -> None:
        first = next(iter(waves.values()), None)
        if len(waves) < 2 or not isinstance(first, Result):
            raise InputError("Name at least two waves, of which the first is a fit.")
        fits = {name: wave if isinstance(wave, Result) else coded_like(first, wave) for name, wave in waves.items()}
        self._unlike = allowed_differences(fits, allow)
        self._fits = [_with_intervals(fit, first.run.settings.intervals) for fit in fits.values()]
        self._panel, self.names = panel, list(waves)

    @cached_property
    def by_one_coder(self) -> list[Result]:
        return under_one_coder(self._fits)

    def shares(self, of: str, sums: Sums | None, question: str | None) -> pd.DataFrame:
        """Each wave's shares, one below the other."""
        waves, tables = self._waves(of), []
        blocks = rows_of(waves[0], of, sums, question)
        corrected = [checked_in_all(rows, waves) for rows in blocks]
        for name, wave in zip(self.names, waves, strict=True):
            about = {"wave": name, "variable": "wave", "level": name}  # as in any table by groups
            for rows, kept in zip(blocks, corrected, strict=True):
                table = beside(rows.keys, share_table(rows.estimate(wave, kept)))
                tables.append(_with_coder(table, kept, wave).assign(**about, answer_rate=_answer_rate(rows, wave)))
        return self._described(tables, waves, blocks[0])

    def changes(self, of: str, sums: Sums | None, question: str | None, adjust: str | None, since: str) -> pd.DataFrame:
        """Each later wave's shares less those of the first wave, or of the previous one."""
        require_choice("wave to measure change from", since, ("first", "previous"))
        waves, tables, reasons = self._waves(of), [], dict[str, list[str]]()
        blocks = rows_of(waves[0], of, sums, question)
        corrected = [checked_in_all(rows, waves) for rows in blocks]
        comparisons = (len(waves) - 1) * sum(map(len, corrected)) if adjust else 1
        # Folders of formats 1 to 3 lack what the allowance is made from. A check makes it needless.
        allowing = waves if waves is self._fits else [Pipeline.after(wave).with_home_gains(wave) for wave in waves]
        for place, later in enumerate(allowing[1:], 1):
            start = 0 if since == "first" else place - 1
            earlier, linked = allowing[start], link(allowing[start], later, self._panel)
            reasons.setdefault(linked.reason, []).append(f"{self.names[start]!r} and {self.names[place]!r}")
            sides = ("later wave", "this wave") if len(waves) == 2 else (self.names[place], self.names[start])
            about = {
                "unseen_word_rate": _unseen_word_rate(earlier, later),
                "answer_rate": _answer_rate(blocks[0], earlier),
                "later_answer_rate": _answer_rate(blocks[0], later),
                "paired": linked.people,
                "wave": self.names[place],
                "earlier_wave": self.names[start],
            }
            for rows, kept in zip(blocks, corrected, strict=True):
                one, two = linked.aligned(*(rows.estimate(wave, kept) for wave in linked.results))
                bias = np.broadcast_to(two.allowance - one.allowance, len(kept))
                table = difference_table(two, one, independent=not linked.people, comparisons=comparisons, bias=bias)
                table = beside(rows.keys, table).assign(group_1=sides[0], group_2=sides[1])
                table = _with_coder(table, kept, later).assign(adjustment=adjust or "none", **about, allowance=bias)
                tables.append(table.assign(earlier_share=table["share_2"], later_share=table["share_1"]))
        table = self._described(tables, waves, blocks[0])
        if adjust:
            table["p_value"] = adjust_p_values(table["p_value"].to_numpy(), adjust)
        notes = [f"Waves {'; '.join(pairs)} count as {reason}." for reason, pairs in reasons.items()]
        if table["allowance"].any():
            notes.append("Topics fit best in the wave where they were found, which the changes' intervals allow for.")
        table.attrs["note"] = " ".join([table.attrs["note"], *notes])
        return table

    def _waves(self, of: str) -> list[Result]:
        """Where people's codes correct every share of every wave, it does not matter which coders they correct."""
        frame = self._fits[0].coder.frame
        if all(same_codes(frame, fit.coder.frame) and are_checked(fit.coding.measure(of)).all() for fit in self._fits):
            return self._fits
        return self.by_one_coder

    def _described(self, tables: Iterable[pd.DataFrame], waves: Sequence[Result], rows: Rows) -> pd.DataFrame:
        base = rows.measure(waves[0]).base
        table = base.described(pd.concat(tables))
        table.insert(0, "wave", table.pop("wave"))
        if rows.question is not None:
            name, *renamed = dict.fromkeys(name for wave in waves for name in rows.group(wave).values())
            later = f", for which {listed(renamed)} stands in its place later" if renamed else ""
            base = replace(base, pooled=f"They are of the question {name!r} alone{later}.")
            table.attrs["question"] = ""
        rates = ", ".join(f"{_answer_rate(rows, wave):.0%}" for wave in waves)
        notes = [base.note(base.population, rates), *self._coding_notes(waves, rows, set(table["coded_by"]))]
        table.attrs |= {"measure": rows.of, "note": " ".join([*notes, *self._unlike])}
        table.attrs["synthetic"] = any(wave.respondents.source.synthetic for wave in waves)
        return table

    def _coding_notes(self, waves: Sequence[Result], rows: Rows, coded_by: set[str]) -> list[str]:
        first, coders = repr(self.names[0]), " and ".join(dict.fromkeys(map(coder_name, waves)))
        if coded_by == {"people"}:
            return ["People coded every answer of every wave."]
        notes = [f"Every wave was coded by {coders}, with the frame of {first}."]
        if coded_by == {"elsewhere"}:
            notes = ["Every wave was coded elsewhere, and is counted as given."]
        elif waves is not self._fits and not frame_repeats_fit(waves[0]):
            notes = [f"Every wave was coded by {coders} that was fitted to {first}."]
        if recoded := [name for name, wave, fit in zip(self.names, waves, self._fits, strict=True) if wave is not fit]:
            notes.append(f"So the shares of {listed(recoded, 10)} may differ from those of their own fits.")
        if coded_by - {"machine", "elsewhere"}:
            notes.append("A share is corrected by people's codes where every wave's check covers it.")
        elif any(are_checked(fit.coding.measure(rows.of)).any() for fit in self._fits):
            notes.append("No check covers every wave, so none is corrected here.")
        if not waves[0].coder.has_other:
            notes.append('This method has no "other", so a new subject adds to the old topics\' shares.')
        for name, wave in zip(self.names[1:], waves[1:], strict=True):
            if lost := int((wave.respondents.status == NO_WORDS).sum()):
                notes.append(f"Left out of {name!r}: {counted(lost, 'answer')} with no word that the fit knows.")
        return notes


def _with_intervals(result: Result, intervals: str) -> Result:
    settings = replace(result.run.settings, intervals=intervals)
    is_alike = result.run.settings.intervals == intervals
    return result if is_alike else replace(result, run=replace(result.run, settings=settings))


def _with_coder(table: pd.DataFrame, corrected: np.ndarray, wave: Result) -> pd.DataFrame:
    uncorrected = np.where(corrected, "people", wave.coder.wording.coded_by)
    coded_by = np.where(table["estimator"] == "corrected", "corrected", uncorrected)
    table.insert(list(table).index("estimator") + 1, "coded_by", coded_by)
    return table.assign(coder=coder_name(wave))


def _answer_rate(rows: Rows, wave: Result) -> float:
    base, group = rows.measure(wave).base, rows.group(wave)
    if not group:
        return base.answer_rate()
    ((column, name),) = group.items()
    return base.answer_rate((base.respondents.covariate(column) == name).to_numpy())


def _unseen_word_rate(earlier: Result, later: Result) -> float:
    people, corpus = read_answers(later.respondents, earlier.answers.corpus.lexicon, need_words=False)
    return unseen_word_rate(Answers.of(people, corpus, later.run.settings.weighted))
