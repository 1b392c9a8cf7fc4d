"""Whether two waves asked the same people, and the pairing of their variances if so."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import bdtr

from surveytopics.analysis.estimation import variance
from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.pipeline.result import Result
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_list, fold, listed, match_ids
from surveytopics.preprocess.questions import QUESTION
from surveytopics.preprocess.respondents import Respondents

_FALSE_PANELS = 0.001  # the level of the test, over all the columns that it tries


@dataclass(frozen=True, eq=False)
class Link:
    """Two waves, ready to be estimated from."""

    results: tuple[Result, Result]
    reason: str  # which kind of samples they are taken for, and why
    people: int = 0  # who are paired
    pairs: np.ndarray | None = None  # (pairs, 2): the rows of the two waves' deviations that belong together

    def aligned(self, one: Estimate, two: Estimate) -> tuple[Estimate, Estimate]:
        """Both estimates with their deviations in one set of rows, if they are paired."""
        if self.pairs is None:
            return one, two
        first, second = len(one.deviations), len(two.deviations)
        deviations = np.zeros((2, first + second, len(one.shares)))
        deviations[0, :first], deviations[1, _places(first, second, self.pairs)] = one.deviations, two.deviations
        return replace(one, deviations=deviations[0]), replace(two, deviations=deviations[1])


def link(earlier: Result, later: Result, panel: bool | None) -> Link:
    """If `panel` is None, the evidence decides."""
    results, people = (earlier, later), (earlier.coding.respondents, later.coding.respondents)
    has_ids = all(each.source.columns["id"] for each in people)
    if panel and not has_ids:
        raise InputError("A panel's respondents are matched by their ids. Fit every wave with --id.")
    if panel is False or not has_ids:
        return Link(results, f"independent samples, {'as stated' if has_ids else 'since not both have ids'}")
    if not len(shared := _shared_rows(*people)):
        return Link(results, "independent samples, since no id is in both")
    count = f"{len(shared):,} ids are in both"
    if not panel and not (agreeing := _evidence(results, shared)):
        doubt = "nothing shows that they are the same people (if they are, add --panel)"
        return Link(results, f"independent samples. {count}, but {doubt}")
    reason = f"a panel, as stated. {count}" if panel else f"a panel. {count}, and they agree in {agreeing}"
    replicates = {(own := each.design.replicates) and (own.method, len(own.factors)) for each in people}
    if len(replicates) > 1 or earlier.run.settings.intervals != "design":
        cause = "their replicate weights differ" if len(replicates) > 1 else "posterior intervals ignore the design"
        return Link(results, f"{reason}. They are not paired, since {cause}, so the intervals are too wide")
    results, pairs = _paired(results, shared)
    return Link(results, f"{reason}, so they are paired", len(shared), pairs)


def _shared_rows(earlier: Respondents, later: Respondents) -> np.ndarray:
    """(respondents, 2): a row in each wave for those who are in both, in the order of their ids."""
    one, two = _ids_by_row(earlier), _ids_by_row(later)
    places = match_ids(one, two)
    return np.column_stack([one.index[places >= 0], two.index[places[places >= 0]]])


def _ids_by_row(people: Respondents) -> pd.Series:
    """Someone with a row for each of several questions is represented by the first."""
    ids = pd.Series(people.ids, dtype="str")
    questions = "" if people.questions is None else people.questions.astype(str).to_numpy()
    rows = pd.DataFrame({"digits": ids.str.len(), "id": ids, QUESTION: questions})[people.eligible]
    return rows.sort_values(list(rows))["id"].drop_duplicates()


def _evidence(results: tuple[Result, Result], shared: np.ndarray) -> str:
    """What agrees between the rows with one id, in words."""
    people = [result.coding.respondents for result in results]
    ours, theirs = map(_traits, people)
    names = [name for name in ours if name in theirs]
    traits = [(ours[name], theirs[name]) for name in names]
    has_psus = all(each.source.columns["psu"] for each in people)

    def agrees(one: pd.Series, two: pd.Series) -> bool:
        return _agrees(one.iloc[shared[:, 0]], two.iloc[shared[:, 1]], _FALSE_PANELS / (len(traits) + 2))

    agreeing = [pair[0].name for pair in traits if agrees(*pair)]
    found = ["their answers"] if agrees(*map(_main_codes, results)) else []
    # Fresh samples may repeat one layout of PSUs, so those do not outweigh covariates that disagree.
    can_tell = any(one.nunique() > 1 and one.isin(two.dropna()).any() for one, two in traits)
    if has_psus and (agreeing or not can_tell) and agrees(*(pd.Series(each.design.psus) for each in people)):
        found.append("their PSUs")
    return ", ".join(filter(None, [*found, listed(agreeing, 3)]))


def _traits(people: Respondents) -> dict[str, pd.Series]:
    """The covariates that are no part of the design, by their folded names."""
    design = {QUESTION, *(fold(name) for name in as_list(people.source.columns["strata"]) if name)}
    return {
        fold(name): column.astype("category").map(fold, na_action="ignore").astype(object).rename(name)
        for name, column in people.covariates.items()
        if fold(name) not in design
    }


def _main_codes(result: Result) -> pd.Series:
    """The id of each row's main topic, which unlike its number is the same in every wave."""
    coding = result.coding
    ids = np.array(["", *(entry.id for entry in coding.frame.entries)], object)
    return pd.Series(ids[coding.numbers[coding.main]], coding.answers.rows).reindex(range(len(coding.respondents.ids)))


def _agrees(one: pd.Series, two: pd.Series, level: float) -> bool:
    """Whether a person's value matches that of the same id more often than that of the next id, by McNemar's test.

    Two fresh samples that are sorted alike and then numbered agree by id too, but as much with the next id.
    """
    known = one.notna().to_numpy() & two.notna().to_numpy()
    if not known.any():
        return False
    first, second = np.split(pd.factorize(np.concatenate([one[known], two[known]]))[0], 2)
    same, next_id = first == second, first == np.roll(second, 1)
    chance = np.bincount(first, minlength=second.max() + 1)[second].mean() / len(first)
    gained, lost = int((same & ~next_id).sum()), int((next_id & ~same).sum())
    # Equal blocks of ids gain only at their edges, so the id must explain more than the order does.
    return bool(bdtr(lost, gained + lost, 0.5) < level and same.mean() - next_id.mean() > next_id.mean() - chance)


def _paired(results: tuple[Result, Result], shared: np.ndarray) -> tuple[tuple[Result, Result], np.ndarray]:
    """A PSU or replicate that both waves have is a pair of deviations, and so counts in their covariance."""
    designs = [result.respondents.design for result in results]
    if designs[0].replicates:
        return results, np.tile(np.arange(len(designs[0].replicates.factors))[:, None], 2)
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
