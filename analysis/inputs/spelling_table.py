"""The table of spelling changes, which a user can edit and feed back."""

from os import PathLike

import pandas as pd

from surveytopics.preprocess import limits
from surveytopics.preprocess.corpus import Lexicon
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, find_column, name_rows
from surveytopics.preprocess.files.formats import read_table


def spelling(lexicon: Lexicon) -> pd.DataFrame:
    """Each word that was changed, its correction, and how often it was typed."""
    rows = [(word, target, int(lexicon.frequencies.get(word, 0))) for word, target in lexicon.corrections.items()]
    table = pd.DataFrame(rows, columns=["word", "correction", "n"])
    return table.sort_values(["n", "word"], ascending=[False, True]).reset_index(drop=True)


def read_corrections(path: str | PathLike[str]) -> dict[str, str]:
    """Read an edited spelling table, for `Cleaning(corrections=...)`.

    Parameters
    ----------
    path
        A table with `word` and `correction`. A word whose correction is blank, or itself, is left alone.

    Examples
    --------
    >>> cleaning = st.Cleaning(corrections=st.read_corrections(fit.save("results", report=False) / "spelling.csv"))
    """
    table = read_table(path, expected=["word", "correction"])
    limits.refuse_beyond(limits.MAX_VOCABULARY, len(table), "rows in the spelling table", "Keep the commoner words.")
    words, targets = (
        as_text(table[find_column(table.columns, name)]).str.strip().str.lower() for name in ("word", "correction")
    )
    if (several := (words.str.split().str.len() != 1).to_numpy()).any():
        raise InputError(f"The spelling table needs exactly one word in its column `word`. See {name_rows(several)}.")
    return dict(zip(words, targets.mask(targets == "", words), strict=True))
