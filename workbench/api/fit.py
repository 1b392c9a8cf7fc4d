"""A fitted survey: how it is changed, applied, saved and shared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.diagnostics import refits
from surveytopics.analysis.estimation.groups import Columns
from surveytopics.analysis.human.columns import SheetSource
from surveytopics.analysis.human.tone_cells import with_tone_column
from surveytopics.analysis.pipeline.joining import as_reported
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.pipeline.steps import Framed, Pipeline
from surveytopics.analysis.pipeline.teaching import teaching_sample
from surveytopics.analysis.tables import prediction
from surveytopics.api.bayesian import BayesianChecks
from surveytopics.api.checking import Checking
from surveytopics.api.estimates import Estimates
from surveytopics.api.keywords import Model, model_of
from surveytopics.api.lda import LdaTables
from surveytopics.api.listings import Listings
from surveytopics.api.plots import Plots
from surveytopics.api.regression import Regressions
from surveytopics.api.tones import Tones
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.table import Table
from surveytopics.preprocess.files.writing import checksum, write_file
from surveytopics.preprocess.survey import Survey
from surveytopics.store.folders import refuse_inputs

if TYPE_CHECKING:
    import xarray as xr


class Fit(Estimates, Regressions, Listings, Tones, Checking, BayesianChecks, Plots, LdaTables):
    """What `MoU.fit` and `load` give. Each table is a DataFrame, whose `attrs` name the population and answer rate.

    Examples
    --------
    >>> table = st.MoU(topics=8).fit(survey).shares(by="party")
    """

    def __init__(self, result: Result) -> None:
        self._fitted, self._result = result, as_reported(result)

    @property
    def codebook(self) -> Codebook:
        """The code frame of topics 1 to J, to edit and to pass to another fit. Joint codes are apart in it."""
        return self._fitted.coder.frame

    @property
    def coder(self) -> Coder:
        """The fitted method."""
        return self._fitted.coder

    @property
    def coding(self) -> Coding:
        """The respondents, their cleaned answers and their codes, as arrays."""
        return self._result.coding

    @property
    def settings(self) -> Model:
        """The model that was fitted."""
        return model_of(self._result.run.settings)

    @property
    def draws(self) -> "xr.DataTree | None":
        """The posterior draws for ArviZ, or None without NUTS."""
        return self._fitted.draws

    @property
    def diagnostics(self) -> dict[str, Any]:
        """The facts about the fitting, such as `converged`, with a `verdict` in words."""
        return self._result.coder.diagnostics

    def rename(self, labels: Mapping[str | int, str]) -> "Fit":
        """The same fit with other labels.

        Parameters
        ----------
        labels
            For each topic, by its number or label, the new label.

        Examples
        --------
        >>> renamed = fit.rename({1: "Streets"})
        """
        frame = self.codebook.rename(labels)
        if len(frame.entries) < len(self.codebook.entries):
            raise InputError(
                "Two topics would share a label. To merge them, fit again with codebook=fit.codebook.merge(...)."
            )
        fitted = {new: old for old, new in self._result.run.renamed.items()}
        pairs = [(fitted.get(old, old), new) for old, new in zip(self.codebook.labels, frame.labels, strict=True)]
        result = replace(self._fitted, coder=replace(self.coder, frame=frame))
        return _changed(result, renamed={old: new for old, new in pairs if old != new})

    def with_intervals(self, kind: str) -> "Fit":
        """The same fit with another kind of interval. Nothing is fitted again.

        Parameters
        ----------
        kind
            "design" or "posterior".

        Examples
        --------
        >>> table = fit.with_intervals("posterior").shares()
        """
        return _changed(self._fitted, settings=replace(self._result.run.settings, intervals=kind))

    def with_base(self, base: str) -> "Fit":
        """The same fit with shares of other people. Nothing is fitted again.

        Parameters
        ----------
        base
            "answered" for those who answered, or "all" for everyone who was asked.

        Examples
        --------
        >>> table = fit.with_base("all").mentions(by="question")
        """
        return _changed(self._fitted, settings=replace(self._result.run.settings, base=base))

    def with_wording(self, question: str | None = None, population: str | None = None) -> "Fit":
        """The same fit with other words for its titles and notes. Nothing is fitted again.

        Parameters
        ----------
        question, population
            As in `Survey`. Either stays as it is if it is not given.

        Examples
        --------
        >>> page = fit.with_wording("What most needs fixing in your town?").plot_shares()
        """
        return _changed(self._fitted.reworded(question, population))

    def teaching_sample(self, size: int = 100) -> pd.DataFrame:
        """A sheet of the answers whose codes would teach the coder most, in that order. It is no random sample.

        Parameters
        ----------
        size
            How many answers. None is identical to another, or to one that a person has coded.

        Examples
        --------
        >>> sheet = fit.teaching_sample(20)
        """
        result = self._fitted
        sheet = teaching_sample(result, size, lambda: Pipeline.after(result).teacher(Framed.of(result)))
        return with_tone_column(sheet, self.coding.has_tones)

    def taught(self, *sheets: SheetSource) -> "Fit":
        """This fit's codes, applied by a coder that has learnt from a person's. Their own codes stand.

        Parameters
        ----------
        sheets
            Tables or files with `id` and `code`. They add to any earlier ones. One from `check_sample` also corrects
            the shares.

        Examples
        --------
        >>> table = fit.taught(fit.teaching_sample(20).assign(code="1")).mentions()
        """
        return Fit(Pipeline.after(self._fitted).teach_more(self._fitted, sheets))

    def with_check(self, *sheets: SheetSource) -> "Fit":
        """The same fit with its shares corrected by a person's codes of a random sample. Nothing is fitted again.

        Parameters
        ----------
        sheets
            Filled sheets from `check_sample`, or their files. One with only `id` and `code` is taken for a simple
            random sample of your own. They add to any earlier ones.

        Examples
        --------
        >>> table = fit.with_check(fit.check_sample(100).assign(code="water")).mentions()
        """
        return _changed(Pipeline.after(self._fitted).check(self._fitted, sheets))

    def predict(
        self,
        answers: Survey | pd.DataFrame | Sequence[str] | str,
        *,
        probabilities: bool = False,
        encoder: str | PathLike[str] | None = None,
    ) -> pd.DataFrame:
        """Code new answers by the rule that coded the fitted ones.

        The table is like `answers`. `code_1` and so on say whether each topic is mentioned, and `tone_1` in what tone.

        Parameters
        ----------
        answers
            Texts, a DataFrame with the fit's text column, or a Survey. A hierarchical fit uses a Survey's or a
            DataFrame's covariates, and without them the overall shares. A coder that was taught several questions
            knows an answer's by the fit's question column, or by the text column's name. It codes any others by what
            its questions share, and the table's `attrs["unknown_questions"]` names them.
        probabilities
            As in `answers`.
        encoder
            A folder with a copy of the fit's encoder, for a machine that cannot download it.

        Examples
        --------
        >>> table = fit.predict(["too many potholes", "don't know"])
        """
        if isinstance(answers, pd.DataFrame):
            answers = prediction.new_survey(self._result.respondents.source, Table.from_frame(answers))
        elif not isinstance(answers, Survey):
            answers = Survey(pd.DataFrame({"text": [answers] if isinstance(answers, str) else list(answers)}), "text")
        result = self._fitted if encoder is None else prediction.with_encoder_in(self._fitted, str(encoder))
        return prediction.predict(result, answers, probabilities=probabilities)

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> Path:
        """Write the results folder, whole or not at all.

        Parameters
        ----------
        folder, report
            Where, and whether with its figures and report.html.

        Examples
        --------
        >>> folder = fit.save("results", report=False)
        """
        from surveytopics.store.results import save_result

        return save_result(self._fitted, Path(folder), report=report)

    def report(self, path: str | PathLike[str], public: bool = False) -> Path:
        """Write the report as one HTML file that works offline.

        Parameters
        ----------
        path, public
            Where, and whether without ids, answers, and any word or cell that rests on few people.

        Examples
        --------
        >>> path = fit.report("shared.html", public=True)
        """
        from surveytopics.analysis.report.page import write_report

        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"A report is a web page, so its name {str(path)!r} should end in .html.")
        return self._write(Path(path), partial(write_report, self._fitted, public=public), "report")

    def tables(
        self, path: str | PathLike[str], by: Columns | None = None, *, of: str = "mentions", adjust: str | None = None
    ) -> Path:
        """Write the table of `banner` as an Excel workbook, with its intervals and notes on further sheets.

        Parameters
        ----------
        path
            A name that ends in .xlsx.
        by, of, adjust
            As in `banner`.

        Examples
        --------
        >>> path = fit.tables("banner.xlsx", by=["party", "gender"])
        """
        from surveytopics.analysis.export.banner_book import write_banner

        if Path(path).suffix.lower() != ".xlsx":
            raise InputError(f"The tables are an Excel workbook, so the name {str(path)!r} should end in .xlsx.")
        write_file(Path(path), partial(write_banner, self._result, by, of, adjust), "tables")
        return Path(path)

    def export(self, path: str | PathLike[str], *, text: bool = False) -> Path:
        """Write the coded answers with their labels, ready to merge by id.

        Parameters
        ----------
        path
            A name that ends in .xlsx, .dta, .sav or .csv, or in .tex for the tables of shares.
        text
            Whether to include the answers themselves.

        Examples
        --------
        >>> path = fit.export("coded.xlsx")
        """
        from surveytopics.analysis.export.coded_answers import writer_for

        path = Path(path)
        refuse_inputs(path, [path.parent])
        return self._write(path, writer_for(self.coding, path, text=text), "export")

    def _write(self, path: Path, write: Callable[[Path], object], kind: str) -> Path:
        sources = self._result.respondents.source.checksums
        if path.is_file() and (path.name in sources or checksum(path) in sources.values()):
            raise InputError(f"{str(path)!r} is the survey file that this fit read. Choose another name.")
        write_file(path, write, kind)
        return path

    def _repr_html_(self) -> str:
        from surveytopics.analysis.report.page import notebook_html

        return notebook_html(self._result)

    def __repr__(self) -> str:
        table = self.shares()
        shown = table[["topic", "label", "share", "lower", "upper"]]
        return f"{shown.to_string(index=False, float_format='{:.3f}'.format)}\n{table.attrs['note']}"


def _changed(result: Result, **run: Any) -> Fit:
    """The command that made a fit does not make one that was changed afterwards, so the report gives Python."""
    return Fit(replace(result, run=replace(result.run, command="", **run)))


def load(folder: str | PathLike[str]) -> Fit:
    """Restore a saved fit. Nothing in the folder is run as code.

    Parameters
    ----------
    folder
        A results folder of this or any earlier version.

    Examples
    --------
    >>> again = st.load(fit.save("results", report=False))
    """
    from surveytopics.store.results import load_result

    return Fit(load_result(Path(folder)))


def side_by_side(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """The shares of several fits in one table. Its note is the first fit's.

    Parameters
    ----------
    fits
        Each under the name that it is to have in the column `fit`.

    Examples
    --------
    >>> table = st.side_by_side({"design": fit, "posterior": fit.with_intervals("posterior")})
    """
    return refits.side_by_side({name: fit.coding for name, fit in fits.items()})
