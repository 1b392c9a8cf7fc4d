"""The figures and the report of a results folder."""

from pathlib import Path

from surveytopics.analysis.result import Result
from surveytopics.analysis.stages import Stages


def write_presentation(result: Result, folder: Path, stages: Stages) -> None:
    """Add figures/ and report.html to a folder that is being written."""
