"""The series' parameters, from a file, a mapping or a notebook's parameters cell."""

import json
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import yaml
from IPython import get_ipython

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import find_column, listed
from surveytopics.preprocess.limits import MAX_REPETITIONS, refuse_beyond

type Parameters = dict[str, Any]  # plain JSON, with only those that were set

DATASETS = ("demo", "anes2016", "anes2020", "anes2024")
_MOST_BYTES = 1_000_000
_UNSET = (None, "", "null", "~")
_DEFAULTS = (("dataset", "demo"), ("quick", False), ("tone", False), ("seed", 0), ("topics", "auto"))
_INJECTED = "# Parameters\n"  # how the cell that papermill adds begins


def _text(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple):
        raise ValueError
    return str(value)


def _texts(value: Any) -> list[str]:
    return [_text(item) for item in (value if isinstance(value, list | tuple) else [value])]


def _whole(value: Any) -> int:
    if not str(value).isdecimal():
        raise ValueError
    return int(value)


def _number(value: Any) -> float:
    return json.loads(json.dumps(float(_text(value)), allow_nan=False))


def _numbers(value: Any) -> float | list[float]:
    return [_number(item) for item in value] if isinstance(value, list | tuple) else _number(value)


def _switch(value: Any) -> bool:
    return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}[_text(value).lower()]


def _conditions(value: Any) -> dict[str, list[str]]:
    return {str(name): _texts(levels) for name, levels in value.items()}


def _path(value: Any) -> str:
    return str(Path(_text(value)).expanduser())


_EXPECTED: dict[Callable[[Any], Any], str] = {
    _text: "one name or value",
    _texts: "a name or a list of names",
    _whole: "a whole number from 0",
    _number: "a number",
    _numbers: "a number or a list of numbers",
    _switch: "true or false",
    _conditions: "columns with their values, such as {gender: Woman}",
    _path: "a path",
}
# What `read_survey` takes, beside the file.
READING: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("id", "weight", "lonely_psu", "replicates", "replicate_method"), _text),
    **{"strata": _texts, "psu": _texts, "fpc": _texts, "replicate_scale": _number},
    **dict.fromkeys(("population", "sheet", "encoding", "decimal", "join_id", "question_column"), _text),
    **{"text": _texts, "join": _path, "fay": _number, "replicate_scales": _numbers, "where": _conditions},
    **dict.fromkeys(("mse", "synthetic"), _switch),
}
_KINDS: dict[str, Callable[[Any], Any]] = {
    **READING,
    **dict.fromkeys(("dataset", "question", "topics", "method", "intervals", "inference", "language"), _text),
    **dict.fromkeys(("max_words", "base"), _text),
    **{"llm": _text, "llm_url": _text, "llm_batch": _path, "llm_most": _whole},
    **{"encoder": _text, "first_group": _conditions, "second_group": _conditions},
    **dict.fromkeys(("data", "file", "codebook", "spelling"), _path),
    **dict.fromkeys(("by", "fixed", "random", "stop_word", "keep_word", "nonanswer"), _texts),
    **dict.fromkeys(("seed", "chains", "draws", "tune", "min_answers", "samples"), _whole),
    **dict.fromkeys(("eta", "fixed_variance", "target_accept"), _number),
    **dict.fromkeys(("alpha", "random_variance_prior"), _numbers),
    **dict.fromkeys(("quick", "embeddings", "unrestricted", "tone"), _switch),
}


def read_parameters(source: str | PathLike[str] | Mapping[str, Any] | None, changes: Mapping[str, Any]) -> Parameters:
    """`changes` that are not None overrule `source`. A relative path in a file starts from that file's folder."""
    if source is None or isinstance(source, Mapping):
        given = _checked(source or {}, Path())
    else:
        given = _checked(_read_file(Path(source)), Path(source).parent)
    parameters = given | _checked(changes, Path())
    _refuse_conflicts(parameters)
    refuse_beyond(MAX_REPETITIONS, parameters.get("samples", 0), "simulated samples", "Ask for fewer.")
    folder = parameters.pop("data", str(Path("data/raw").resolve()))
    parameters |= {} if parameters.get("dataset", "demo") == "demo" else {"data": folder}
    # A default that is spelled out describes the same run.
    return {name: value for name, value in sorted(parameters.items()) if (name, value) not in _DEFAULTS}


def undeclared_in_notebook() -> dict[str, Any]:
    """What papermill injected that the notebook's parameters cell does not name. papermill itself only warns."""
    shell = get_ipython()
    cells = shell.user_ns["In"] if shell else []
    for declared, injected in reversed(list(pairwise(cells))):
        if injected.startswith(_INJECTED) and "out" in _assigned(declared):
            names = _assigned(injected) - _assigned(declared)
            return {name: shell.user_ns[name] for name in sorted(names)}
    return {}


def _assigned(cell: str) -> set[str]:
    return set(re.findall(r"^(\w+) *[=:]", cell, re.MULTILINE))


def _read_file(path: Path) -> Mapping[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no parameters file {str(path)!r}.")
    advice = "Name a survey in it with `file`."
    refuse_beyond(_MOST_BYTES, path.stat().st_size, "bytes in a parameters file", advice)
    try:
        text = path.read_text(encoding="utf-8-sig")
        # This loader leaves every value as text. The others read `language: no` as false, and the code 010 as 8.
        content = json.loads(text) if path.suffix.lower() == ".json" else yaml.load(text, yaml.BaseLoader)
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"The parameters file {str(path)!r} is not valid YAML or JSON: {error}") from None
    if not isinstance(content, Mapping):
        raise InputError(f"The parameters file {str(path)!r} must hold names with values, such as `weight: w`.")
    return content


def _checked(given: Mapping[str, Any], folder: Path) -> Parameters:
    parameters = {}
    for written, value in given.items():
        name = find_column(_KINDS, str(written).replace("-", "_"), "parameter")
        if value in _UNSET:
            continue
        try:
            parameters[name] = _KINDS[name](value)
        except (ValueError, KeyError, AttributeError):
            raise InputError(f"The parameter {name!r} is {value!r}, but must be {_EXPECTED[_KINDS[name]]}.") from None
        if _KINDS[name] is _path:
            parameters[name] = str((folder / parameters[name]).resolve())
    return parameters


def _refuse_conflicts(parameters: Parameters) -> None:
    dataset, described = parameters.get("dataset"), [name for name in READING if name in parameters]
    if dataset not in (None, *DATASETS):
        raise InputError(f"The dataset is {dataset!r}, but must be one of: {', '.join(DATASETS)}.")
    has_file = "file" in parameters
    conflicts = {
        "Give either a `dataset` or a `file`, not both.": has_file and dataset,
        "A `file` needs `text`, its column of answers.": has_file and not parameters.get("text"),
        f"Name the survey `file` that {listed(described)} describe.": described and not has_file,
        "A `question` needs a `file` or an ANES dataset.": "question" in parameters
        and dataset in (None, "demo")
        and not has_file,
        "A `data` folder needs a `dataset`, such as anes2020.": "data" in parameters and not dataset,
        "Give both `first_group` and `second_group`, or neither.": ("first_group" in parameters)
        != ("second_group" in parameters),
        "The simulation needs at least 1 of `samples`.": parameters.get("samples") == 0,
    }
    for message, applies in conflicts.items():
        if applies:
            raise InputError(message)
