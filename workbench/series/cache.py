"""Keys for stored fits. A fit is made again if its data, its settings or the code that estimates it has changed."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import joblib
import pandas as pd

from surveytopics.preprocess.respondents import respondents_of
from surveytopics.preprocess.survey import Survey
from surveytopics.store.results import LIBRARIES


def key(*parts: object) -> str:
    """Of values whose `repr` says all about them, and of the code."""
    return hashlib.sha256(repr((code_version(), parts)).encode()).hexdigest()[:12]


def fingerprint(survey: Survey, columns: Sequence[str] = ()) -> str:
    """Of all that a fit keeps of a survey. The file's checksum would miss how the file was read."""
    people = respondents_of(survey, columns)
    rows = [pd.Series(people.ids), pd.Series(people.status), people.main_text, *people.covariates.values()]
    levels = {name: list(column.astype("category").cat.categories) for name, column in people.covariates.items()}
    hashes = [pd.util.hash_pandas_object(column, index=False).to_numpy() for column in rows]
    about = replace(people.source, notes=())
    return str(joblib.hash([hashes, people.design, repr((levels, about))]))


@cache
def code_version() -> str:
    digest = hashlib.sha256(repr([version(name) for name in LIBRARIES]).encode())
    patterns = {
        "surveytopics": ("api/models.py", "store/*.py"),
        "surveytopics.analysis": (
            "*.py",
            "cod*/**/*.py",
            "inputs/*.py",
            "pipeline/*.py",
            "estimation/*.py",
            "studies/*.py",
        ),
        "surveytopics.models": ("**/*.py",),
        "surveytopics.preprocess": ("**/*.py",),
        "surveytopics.data": ("words/*.txt",),
    }
    for package, globs in patterns.items():
        for path in sorted(path for glob in globs for path in Path(str(files(package))).glob(glob)):
            digest.update(path.read_bytes())
    return digest.hexdigest()
