"""A command's table as a file."""

from functools import partial
from pathlib import Path

import pandas as pd

from surveytopics.preprocess.files.spreadsheet import write_csv
from surveytopics.preprocess.files.writing import write_file
from surveytopics.store.folders import refuse_inputs


def write_table(command: str, table: pd.DataFrame, out: Path | None, *inputs: Path) -> None:
    """As CSV, if there is an `out`. It never replaces one of the command's `inputs`."""
    if out is not None:
        refuse_inputs(out, inputs)
        write_file(out, partial(write_csv, table), command)
