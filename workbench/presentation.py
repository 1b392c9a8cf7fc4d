"""The report of a results folder."""

from pathlib import Path

from surveytopics.analysis.report.page import report_html
from surveytopics.analysis.result import Result
from surveytopics.store.folders import Record, publish


def write_report(result: Result, path: Path, *, public: bool) -> None:
    # As bytes, so that no system changes the line ends of the script, whose hash the page's policy names.
    path.write_bytes(report_html(result, public=public).encode())


def add_report(result: Result, folder: Path, *, public: bool) -> Path:
    """Add a report to finished results. It is recorded, so the next fit there leaves no stale one behind."""
    name = "report-public.html" if public else "report.html"

    def write(staging: Path) -> Record:
        write_report(result, staging / name, public=public)
        return {}

    publish(folder, write, add=True)
    return folder / name
