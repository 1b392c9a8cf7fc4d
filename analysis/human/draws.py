"""Which answers each check was drawn from, and whether it belongs to this survey at all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, islice

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import HumanCodes, Sheet, rows_of
from surveytopics.analysis.codings.stamp import Stamp, code_print, code_prints, fingerprint, tally_of
from surveytopics.analysis.human.vetting import DrawnSample
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, counted, listed
from surveytopics.preprocess.respondents import Respondents

# Other cleaning can admit a few answers that had no chance of being checked. Their codes go uncorrected.
MOST_NEW_ANSWERS = 0.01
_MOST_TRIES = 5000


def blank_sheet(
    respondents: Respondents,
    codebook: Codebook,
    people: HumanCodes,
    rows: np.ndarray,
    chances: np.ndarray | None = None,
) -> pd.DataFrame:
    """A sheet of the `rows`, which were drawn from those not yet settled. Without chances it is for teaching.

    Each text column has a stamp of its own, so that its answers can be checked by themselves.
    """
    stamps = [Stamp.read(sheet.draw) for sheet in people.sheets]
    number, draws = max((stamp.number for stamp in stamps if stamp), default=0) + 1, np.empty(len(rows), object)
    columns, input_rows = np.divmod(rows, respondents.input_rows)
    for place in np.unique(columns):
        column, own = respondents.column(place), columns == place
        settled, drawn = people.column(place, respondents.input_rows).settled(codebook), input_rows[own]
        stamp = Stamp(
            "teach" if chances is None else "check",
            number,
            len(drawn),
            len(column.modelled),
            len(settled),
            fingerprint(column.keys[settled]),
            sample_print(column, drawn),
            code_prints(codebook),
            None if chances is None else tally_of(dict(zip(column.keys[drawn], chances[own], strict=True))),
        )
        draws[own] = str(stamp)
    return answers_on_sheet(respondents, rows).assign(
        code="", draw=draws, chance=np.nan if chances is None else chances
    )


def answers_on_sheet(respondents: Respondents, rows: np.ndarray) -> pd.DataFrame:
    question = {} if respondents.questions is None else {"question": respondents.questions.iloc[rows].to_numpy(object)}
    return pd.DataFrame({"id": respondents.ids[rows], **question, "text": respondents.main_text.iloc[rows].to_numpy()})


def signed(sheet: pd.DataFrame, coder: str) -> pd.DataFrame:
    """With the name of the person who is to code it, if there is one."""
    return sheet.assign(coder=coder.strip()) if coder.strip() else sheet


def place_draws(
    sheets: Sequence[Sheet],
    placed: int,
    respondents: Respondents,
    said_left_out: Mapping[str, np.ndarray],
    coding_with: Callable[[HumanCodes], Coding] | None,
    *,
    by_topic: bool = False,
) -> tuple[tuple[Sheet, ...], list[str]]:
    """Give each check after the first `placed` sheets its chances and the rows that it left out. Also gives notes.

    `said_left_out` has the rows that the sheets say a check left out, by its number.
    """
    sheets, notes = [_named(sheet, respondents) for sheet in sheets], list[str]()
    sheets[placed:] = [_with_its_check(sheet, sheets) for sheet in sheets[placed:]]
    for draw in dict.fromkeys(sheet.draw for sheet in sheets[placed:] if sheet.chances is not None):
        own = [sheet for sheet in sheets if sheet.draw == draw and sheet.chances is not None]
        others = [sheet for sheet in sheets if sheet.draw != draw]
        if (stamp := Stamp.read(draw)) is not None:
            notes += _confirm(stamp, own, respondents)
            left_out = _left_out(stamp, others, respondents, said_left_out.get(str(stamp.number)))
            if left_out is None:
                raise InputError(
                    f"The check in {own[-1].name} left out {counted(stamp.left_out, 'answer')} that had been coded "
                    "already. Give the sheets with those codes too."
                )
        else:
            _refuse_teaching(own[-1], others)
            left_out = rows_of([other for other in others if _precedes(other, own, sheets, respondents)])
        check = DrawnSample(own, others, left_out, respondents, coding_with)
        chances, left_out = check.vetted(by_topic=by_topic)
        if stamp is not None:
            _refuse_other_domain(own[0].name, check.rows, chances, left_out, respondents)
        if check.was_changed(chances):
            notes.append(f"The chances in {check.name} were missing or changed, and have been worked out again.")
        for place, sheet in enumerate(sheets):
            if sheet in own:
                in_order = chances[np.searchsorted(check.rows, sheet.rows)]
                sheets[place] = replace(sheet, chances=in_order, left_out=left_out)
    return tuple(sheets), notes


def _with_its_check(sheet: Sheet, sheets: Sequence[Sheet]) -> Sheet:
    """A sample without a stamp whose answers are all in another check is a second person's copy of that check."""
    if sheet.chances is None or not sheet.draw.startswith("own-"):
        return sheet
    holding = [other for other in sheets if other.chances is not None and np.isin(sheet.rows, other.rows).all()]
    whole = max(holding, key=lambda other: (len(other.rows), not other.draw.startswith("own-")))
    if whole.draw == sheet.draw:
        return sheet
    return replace(sheet, draw=whole.draw, chances=np.full(len(sheet.rows), np.nan))


def _named(sheet: Sheet, respondents: Respondents) -> Sheet:
    """A sample without a name is known by its answers, so two people's sheets of it are one draw."""
    if sheet.chances is None or Stamp.read(sheet.draw) or (sheet.draw and not np.isnan(sheet.chances).all()):
        return sheet
    return replace(sheet, draw=f"own-{fingerprint(respondents.keys[sheet.rows])}")


def _confirm(stamp: Stamp, sheets: Sequence[Sheet], respondents: Respondents) -> list[str]:
    rows, names = rows_of(sheets), listed(dict.fromkeys(sheet.name for sheet in sheets))
    if len(rows) != stamp.size:
        raise InputError(
            f"The check in {names} was drawn with {stamp.size:,} answers, but has {len(rows):,} coded. Code all of "
            "them and no others: leaving out the hard ones would bias the shares."
        )
    if sample_print(respondents, rows) != stamp.sample_print:
        raise InputError(
            f"The check in {names} was drawn from other answers than these. It does not carry over to another wave or "
            "question, or to edited texts. Draw a new one with `sample`."
        )
    new = len(respondents.modelled) - stamp.answers
    fact = f"The check in {names} was drawn from {stamp.answers:,} answers, and this fit has {new:,} more"
    if new > MOST_NEW_ANSWERS * stamp.answers:
        raise InputError(f"{fact}. Fit the same rows as then, or draw a new check with `sample`.")
    return [f"{fact}, whose codes are not corrected."] if new > 0 else []


def _refuse_other_domain(
    name: str, rows: np.ndarray, chances: np.ndarray, left_out: np.ndarray, respondents: Respondents
) -> None:
    """A check holds for any part of the answers that it was drawn from, but not if others have taken their place."""
    kept = np.isin(rows, respondents.modelled)
    if kept.all():
        return
    weights, stands_for = respondents.design.weights, respondents.design.weights[rows] / chances
    error = np.sqrt(len(rows)) * np.std(stands_for * kept) + stands_for.mean()
    if weights[np.setdiff1d(respondents.modelled, left_out)].sum() > stands_for[kept].sum() + 4 * error:
        raise InputError(
            f"The check in {name} was drawn from other rows than this fit counts. "
            "Fit the same rows as then or a part of them, or draw a new check with `sample`."
        )


def _left_out(
    stamp: Stamp, sheets: Sequence[Sheet], respondents: Respondents, said: np.ndarray | None = None
) -> np.ndarray | None:
    """The rows that had been coded at the time of a draw, if the sheets have them."""
    earlier = [sheet for sheet in sheets if (other := Stamp.read(sheet.draw)) is None or other.number < stamp.number]
    settled = rows_of([sheet for sheet in earlier if set(map(code_print, sheet.code_ids)) >= set(stamp.code_prints)])
    for rows in chain([settled if said is None else said], islice(_candidates(earlier, stamp.left_out), _MOST_TRIES)):
        if len(rows) == stamp.left_out and fingerprint(respondents.keys[rows]) == stamp.left_out_print:
            return rows
    return None


def _candidates(sheets: Sequence[Sheet], size: int) -> Iterator[np.ndarray]:
    """The rows of all the sheets, then of all but one, and so on. One sheet may have grown since."""
    if size == 0:
        yield rows_of([])
    for number in range(len(sheets) + 1):
        for omitted in combinations(sheets, number):
            rows = rows_of([sheet for sheet in sheets if sheet not in omitted])
            yield rows
            for sheet in omitted if len(rows) < size else ():
                yield np.union1d(rows, sheet.rows[~np.isin(sheet.rows, rows)][: size - len(rows)])


def _precedes(other: Sheet, own: Sequence[Sheet], sheets: Sequence[Sheet], respondents: Respondents) -> bool:
    """Whether a check of the user's own is taken to have left out the answers of another sheet."""
    rows = rows_of(own)
    if np.isin(other.rows, rows).any():
        return False
    if (stamp := Stamp.read(other.draw)) is not None:
        before_it = _left_out(stamp, sheets, respondents)
        return before_it is None or not np.isin(rows, before_it).all()
    if other.draw.isdigit() and own[0].draw.isdigit():
        return int(other.draw) < int(own[0].draw)
    return other.chances is None or sheets.index(other) < sheets.index(own[0])


def _refuse_teaching(sheet: Sheet, others: Sequence[Sheet]) -> None:
    """A sheet from `sample --teach` is no random sample, even with its last columns deleted."""
    taught = [other for other in others if (stamp := Stamp.read(other.draw)) and stamp.purpose == "teach"]
    if np.isin(sheet.rows, rows_of(taught)).mean() > 0.9:
        raise InputError(
            f"The answers in {sheet.name} were chosen for teaching, so they are no random sample. "
            "Draw a check with `sample`."
        )


def sample_print(respondents: Respondents, rows: np.ndarray) -> str:
    texts = as_text(respondents.main_text.iloc[rows])
    return fingerprint(f"{id} {' '.join(text.split())}" for id, text in zip(respondents.keys[rows], texts, strict=True))
