"""Writing the results, with the plain files and the command that give them again."""

import hashlib
import json
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.result import Result
from surveytopics.preprocess.files.shell import recorded_commands
from surveytopics.preprocess.files.spreadsheet import write_csv
from surveytopics.preprocess.files.writing import write_files
from surveytopics.review.sheets import FRAME_FILE, Sheets

FOLDER = "review"
# The options that the frame and the sheets take the place of, or that steer a search for topics or a sampler.
_REPLACED = (
    *("--codebook", "--coded", "--checked", "--out", "--method", "--topics"),
    *("--inference", "--chains", "--draws", "--tune", "--target-accept"),
)
_REPLACED_FLAGS = ("--compare-topics", "--unrestricted", "--no-embeddings")


def digest(result: Result) -> str:
    """The same for two fits that hold the same frame and codes of the same answers."""
    people = result.respondents
    answers = pd.util.hash_pandas_object(pd.DataFrame({"id": people.ids, "text": people.main_text.to_numpy()}))
    sheets = [sheet.record() for sheet in (*result.human_codes.sheets, *result.human_codes.settlements)]
    found = hashlib.sha256(json.dumps([result.coder.frame.table().to_csv(), sheets]).encode())
    for array in (answers.to_numpy(), *(coding.mentions for coding in result.codings)):
        found.update(array.tobytes())
    return found.hexdigest()


def write_inputs(folder: Path, frame: Codebook, sheets: Sheets) -> Path:
    """Into a new numbered folder, so that no file is replaced, and every earlier command still runs."""
    earlier = [int(path.name) for path in (folder / FOLDER).iterdir() if path.name.isdecimal()]
    inputs = Path(FOLDER, str(max(earlier, default=0) + 1))
    tables = {FRAME_FILE: frame.table()} | {table.attrs["name"]: table for table in (*sheets.coded, *sheets.checked)}
    write_files(folder / inputs, {name: partial(write_csv, table) for name, table in tables.items()}, "review")
    return inputs


def command_for(recorded: str, settings: Settings, folder: Path, inputs: Path, sheets: Sheets) -> str:
    """The `recorded` command with these inputs. It is empty if no `fit` command made the results."""
    lines = recorded_commands(recorded)
    if not lines or lines[0][1:2] != ["fit"]:
        return ""
    # Later lines are of `report DIR`, whose options for the wording `fit` has too.
    words, out = _without_replaced([*lines[0], *(word for line in lines[1:] for word in line[3:])])
    if out is None or out.resolve() != folder.resolve():
        out = folder.resolve()
    if settings.method != Settings.method:
        words += ["--method", settings.method]
    if settings.embeddings is False:
        words.append("--no-embeddings")
    files = [("--codebook", FRAME_FILE)]
    files += [("--coded", table.attrs["name"]) for table in sheets.coded]
    files += [("--checked", table.attrs["name"]) for table in sheets.checked]
    # Windows takes forward slashes too, and no shell needs them quoted.
    options = (word for option, name in files for word in (option, (out / inputs / name).as_posix()))
    return shlex.join([*words, *options, "--out", out.as_posix()])


def _without_replaced(words: Sequence[str]) -> tuple[list[str], Path | None]:
    """And the folder that they wrote."""
    kept, out, rest = [], None, iter(words)
    for word in rest:
        option, equals, value = word.partition("=")
        if option in _REPLACED:
            value = value if equals else next(rest, "")
            out = Path(value) if option == "--out" else out
        elif word not in _REPLACED_FLAGS:
            kept.append(word)
    return kept, out
