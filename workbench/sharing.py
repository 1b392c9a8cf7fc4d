"""The ways in which a fit is handed to other people and programs."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path

from surveytopics.analysis.result import Result
from surveytopics.preprocess.errors import InputError


class Sharing(Result):
    def report(self, path: str | PathLike[str], public: bool = False) -> Path:
        """Write one self-contained HTML file. A `public` one has no ids, no answers, and no rare word or cell."""
        from surveytopics.presentation import write_report

        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"A report is a web page, so its name {str(path)!r} should end in .html.")
        return self._write(Path(path), partial(write_report, self, public=public))

    def export(self, path: str | PathLike[str]) -> Path:
        """Write the coded answers and topic probabilities as .xlsx, .dta, .sav or .csv, or the shares as .tex."""
        from surveytopics.analysis.export.coded_answers import writer_for
        from surveytopics.store.folders import refuse_inputs

        path = Path(path)
        refuse_inputs(path, [path.parent])
        return self._write(path, writer_for(self, path))

    def _repr_html_(self) -> str:
        from surveytopics.analysis.report.page import notebook_html

        return notebook_html(self)

    def _write(self, path: Path, write: Callable[[Path], None]) -> Path:
        from surveytopics.store.folders import checksum, write_file

        sources = self.respondents.about["sources"]
        if path.is_file() and (path.name in sources or checksum(path) in sources.values()):
            raise InputError(f"{str(path)!r} is the survey file that this fit read. Choose another name.")
        write_file(path, write)
        return path
