"""The sheets of a team: a blind copy of the check for a second person, and the disagreements to settle."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.codings.stamp import Stamp, code_prints, settling_stamp
from surveytopics.analysis.human.columns import GIVEN_BY
from surveytopics.analysis.human.draws import answers_on_sheet, signed
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import fold


def blind_copy(coding: Coding, human_codes: HumanCodes, coder: str, size: int | None, seed: int) -> pd.DataFrame:
    """The checked answers that `coder` has not coded, in random order, so that any first part is a random one too."""
    limits.require_count("The seed", seed, 0)
    if size is not None:
        limits.require_count("The size", size, 1)
    if not coder.strip():
        raise InputError("Name the second person, as with --coder Bo, so that their codes can be told apart.")
    checks = sorted((sheet for sheet in human_codes.sheets if sheet.chances is not None), key=lambda sheet: sheet.draw)
    if not checks:
        raise InputError(
            "These results hold no check to copy. Fit with the first person's sheet, and copy from that fit. If they "
            "have not finished, draw the same sheet again with the same size and seed, and another name."
        )
    people, prints = coding.in_every_column, code_prints(coding.frame)
    draws = pd.concat(
        pd.DataFrame({"draw": _offering(sheet.draw, prints), "chance": sheet.chances}, sheet.rows) for sheet in checks
    )
    own = [row for sheet in checks if fold(sheet.person) == fold(coder) for row in sheet.rows]
    draws = draws[~draws.index.duplicated(keep="last")].drop(own)
    if draws.empty:
        raise InputError(f"{coder} has coded every answer of the check already. Name another person.")
    draws = draws.iloc[np.argsort(people.design.ranks_of(draws.index.to_numpy()), kind="stable")]
    draws = draws.iloc[np.random.default_rng(seed).permutation(len(draws))[:size]]
    return signed(
        answers_on_sheet(people, draws.index.to_numpy()).assign(code="", **draws.reset_index(drop=True)), coder
    )


def _offering(draw: str, prints: tuple[str, ...]) -> str:
    """The second person chooses among today's codes, under today's numbers."""
    stamp = Stamp.read(draw)
    return draw if stamp is None else str(replace(stamp, code_prints=prints))


def disagreements(coding: Coding, human_codes: HumanCodes) -> pd.DataFrame:
    """A sheet of the answers in dispute, with each person's codes. Its `code` is for the ones that they settle on."""
    frame = coding.frame
    opinions = replace(human_codes, first_stands=False).opinions(frame)
    rows = np.unique(np.concatenate([np.zeros(0, int), *(coded.rows for coded in opinions.values())]))
    names = np.array([entry.id if "|" in entry.label else entry.label for entry in frame.entries], object)
    table = answers_on_sheet(coding.in_every_column, rows)
    for person, coded in opinions.items():
        cells = pd.Series(["|".join(names[codes]) or OTHER for codes in coded.mentions], coded.rows, "str")
        table[GIVEN_BY + person] = cells.reindex(rows, fill_value="").to_numpy()
    return table.assign(code="", draw=settling_stamp(code_prints(frame)), coder="")
