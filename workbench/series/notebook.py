"""What a notebook of the series works with."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import HTML, Image, display

from surveytopics.analysis.diagnostics.refits import numbered_like
from surveytopics.analysis.figures.style import Page, save_figure
from surveytopics.analysis.language_model.options import LanguageModel
from surveytopics.analysis.pipeline.steps import Pipeline
from surveytopics.analysis.report.folder_figures import file_names
from surveytopics.analysis.studies.paper_simulation import paper_simulation
from surveytopics.api.fit import Fit, load
from surveytopics.api.keywords import settings_of
from surveytopics.api.models import MoU
from surveytopics.configuration import sampling_from
from surveytopics.models.nuts.convergence import STEADY
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.spreadsheet import write_csv
from surveytopics.preprocess.files.writing import write_file
from surveytopics.preprocess.survey import Survey
from surveytopics.series import cache, output
from surveytopics.series.cells import readable
from surveytopics.series.parameters import read_parameters, undeclared_in_notebook
from surveytopics.series.study import Study
from surveytopics.store.results import save_result
from surveytopics.workers import using_workers

_QUICK = "A quick trial run, not for publication."
_PAPER = (
    "These notebooks repeat the analysis of Pais, Holan and Parker (2025), “Topic Modeling for Free-Response Text Data "
    "from a Complex Survey”, arXiv:2501.13777. A numbered figure or table is our version of theirs."
)
_FIGURES_A_YEAR = 8
_MOST_INDEXED_ROWS = 40


class Series(Study):
    """The survey and the models that the parameters describe, a cache of fits, and the folder for what is drawn.

    Parameters
    ----------
    params
        A YAML or JSON file, or a mapping. docs/reference/notebooks.md lists the parameters.
    out
        The folder for fits, figures and tables.
    changes
        Any parameter by name, which overrules `params` unless its value is None.

    Examples
    --------
    >>> series = st.Series(out="out", dataset="demo", quick=True)
    """

    def __init__(
        self,
        params: str | PathLike[str] | Mapping[str, Any] | None = None,
        out: str | PathLike[str] = "out",
        **changes: Any,
    ) -> None:
        super().__init__(read_parameters(params, changes | undeclared_in_notebook()))
        self.out, self._fits = Path(out).resolve(), dict[str, Fit]()
        # Making the models and the fingerprint finds any mistake before the earlier figures are removed.
        models = MoU(self.parameters.get("topics", "auto"), **self.paper), self.own_model
        self._key = cache.key(self.parameters, models, cache.fingerprint(self.survey, self.columns))
        described = f"The figures and tables describe {self.survey.population}."
        about = [_PAPER, f"Synthetic data. {described}" if self.survey.synthetic else described]
        title = "Topic models for the open-ended answers of a complex survey"
        output.begin(
            self.out, self._key, {"title": title, "about": about, "trial": self.quick, "parameters": self.parameters}
        )

    @cached_property
    def topics(self) -> int:
        """J for the paper's models: the parameter `topics`, or else the 1% rule's, but at least 2."""
        asked = MoU(self.parameters.get("topics", "auto")).topics
        if isinstance(asked, int):
            return asked
        return max(len(self.fit(MoU("auto", inference="mode", **self.paper), "mode").coding.numbers), 2)

    def fit(
        self,
        model: MoU,
        name: str,
        *,
        survey: Survey | None = None,
        by: Sequence[str] = (),
        like: Fit | None = None,
        llm: LanguageModel | None = None,
    ) -> Fit:
        """`model.fit`, unless it is stored. With `like`, topics take the numbers of their matches there."""
        survey, by = survey or self.survey, [by] if isinstance(by, str) else list(by)
        named = [name for name in survey.column_names if any(name in term for term in (*model.fixed, *model.random))]
        reference = like and (like.coding.labels, like.coding.main.tolist())
        key = cache.key(model, self.seed, by, reference, llm, cache.fingerprint(survey, [*named, *by]))
        folder = self.out / output.FITS / f"{_safe(name)}-{key}"
        with suppress(InputError):  # It is not stored, or it is damaged.
            if "without_encoder" not in (stored := load(folder)).coder.facts:  # The network may be back.
                self._fits[folder.name] = stored
        if folder.name not in self._fits:
            result = Pipeline.of(model, survey, self.seed, by).run(settings_of(model), llm=llm)
            result = numbered_like(result, like.coding) if like else result
            self._fits[folder.name] = load(save_result(result, folder, report=False))
        fitted = self._fits[folder.name]
        if verdict := fitted.diagnostics["verdict"]:
            judged = {"name": name, "verdict": verdict, "doubt": _doubt(fitted), "failed": bool(fitted.coding.caution)}
            self.add(lambda _: {"verdicts": {folder.name: judged}})
        return fitted

    def choose_topics(self, model: MoU, candidates: Sequence[int], folds: int) -> pd.DataFrame:
        """The table of `model.choose_topics`, unless it is stored."""
        key = cache.key(model, list(candidates), folds, self.seed, cache.fingerprint(self.survey))
        return self._stored(
            f"choice-{key}", lambda: model.choose_topics(self.survey, candidates, folds=folds, seed=self.seed).table
        )

    def simulation(self) -> pd.DataFrame:
        """The table of `paper_simulation`, unless it is stored."""
        samples = self.parameters.get("samples", 4 if self.quick else 100)
        sampling = sampling_from(self._options)
        length = {"draws": sampling.kept_draws, "tune": sampling.tune}
        with using_workers(1 if self.quick else None):  # A few short fits take less time than starting a process.
            name = f"simulation-{cache.key(samples, self.seed, length)}"
            table = self._stored(name, lambda: paper_simulation(samples, self.seed, **length))
        note = f"Synthetic data: {samples} informative samples of one population, and {length['draws']:,} draws a fit."
        table.attrs = {"synthetic": True, "note": note}
        return table

    def figure(self, page: Page, name: str, title: str, *, paper: int | None = None) -> None:
        """Show a figure under this title, and save it. `paper` is the number, 1 to 8, of the paper's 2020 figure."""
        name = self._name(name, paper)
        cautions = page.table.attrs.get("caution"), _QUICK if self.quick else ""
        attrs = {"title": title, "caution": " ".join(filter(None, cautions))}
        recipe, page = self._recipe(page), output.retitled(page, attrs)

        def write(staging: Path) -> output.Entries:
            save_figure(page, staging / "figures", name, quick=self.quick)
            if "fit" not in recipe:
                output.table_path(staging, name).parent.mkdir(parents=True)
                page.table.to_parquet(output.table_path(staging, name))
            return {"figures": {name: recipe | {"attrs": attrs}}}

        self.add(write)
        # A trial's PNG is small enough to show, which spares drawing the figure once more.
        display(_anchor(name), Image(self.out / "figures" / f"{name}.png") if self.quick else page)

    def table(
        self, table: pd.DataFrame, name: str, title: str, *, verbatim: bool = False, shares: Sequence[str] = ()
    ) -> None:
        """Show a table, and save it. One with `verbatim` answers is kept off the index page."""
        name, cells = _safe(name), readable(table, shares)
        rows = [] if verbatim or len(table) > _MOST_INDEXED_ROWS else [list(cells.columns), *cells.to_numpy().tolist()]
        note = "This table holds respondents' own words." if verbatim else table.attrs.get("note", "")

        def write(staging: Path) -> output.Entries:
            (staging / "tables").mkdir()
            write_csv(table, staging / "tables" / f"{name}.csv")
            return {"tables": {name: {"title": title, "rows": rows, "note": note}}}

        self.add(write)
        display(_anchor(name))
        self.show(table, shares)

    def show(self, table: pd.DataFrame, shares: Sequence[str] = ()) -> None:
        """Show a table in full, with its note, and any further columns of `shares` as percentages.

        Its text is never read as markup or mathematics.
        """
        display(HTML(readable(table, shares).to_html(index=False, border=0, classes="tex2jax_ignore mathjax_ignore")))
        if "note" in table.attrs:
            print(table.attrs["note"])

    def skip(self, name: str, reason: str, *, paper: int | None = None) -> None:
        """Say here and on the index page why a figure is missing."""
        self.add(lambda _: {"skipped": {self._name(name, paper): {"reason": reason}}})
        print(f"Skipped {self._name(name, paper)}: {reason}")

    def add(self, write: Callable[[Path], output.Entries]) -> None:
        output.add(self.out, self._key, write)

    def _name(self, name: str, paper: int | None) -> str:
        """The paper's Figures 9 to 16 repeat Figures 1 to 8 for 2016."""
        number = paper and paper + _FIGURES_A_YEAR * (self.year == 2016)
        return f"figure_{number:02}_{_safe(name)}" if number else _safe(name)

    def _recipe(self, page: Page) -> dict[str, Any]:
        """How to ask a stored fit for the figure again. Any other figure is drawn from its stored table."""
        fit, method, arguments, options = page.asked_of or (None, "", (), {})
        for name, stored in self._fits.items():
            if fit is not None and _has_same_shares(fit, stored):
                with suppress(TypeError):  # An argument, such as a population table, is not JSON.
                    asked = json.loads(json.dumps({"method": method, "arguments": arguments, "options": options}))
                    return {"fit": name, "intervals": fit.settings.intervals} | asked
        return {"drawing": page.drawn_by.removeprefix("draw_"), "options": page.drawn_with}

    def _stored(self, name: str, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        path = self.out / output.FITS / f"{name}.parquet"
        with suppress(FileNotFoundError, ValueError):  # It is not stored, or it is damaged.
            return pd.read_parquet(path)
        path.unlink(missing_ok=True)
        write_file(path, make().to_parquet, "reproduce")
        return pd.read_parquet(path)


def _has_same_shares(fit: Fit, stored: Fit) -> bool:
    has_same_codes = fit.coder is stored.coder and fit.coding.human_codes is stored.coding.human_codes
    return has_same_codes and fit.settings.base == stored.settings.base


def _anchor(name: str) -> HTML:
    """The place that the index page links to. `name` is a safe one."""
    return HTML(f'<a id="{name}"></a>')


def _safe(name: str) -> str:
    return file_names([name])[name]


def _doubt(fit: Fit) -> float:
    """For ranking verdicts: the share of the answers in topics that do not return, or 2 + R-hat if a check failed."""
    if fit.coding.caution:
        return 2 + float(np.nan_to_num(fit.diagnostics.get("max_r_hat", 0)))
    model, returns = fit._result.topic_model, fit.diagnostics.get("returns")
    return float(model.shares @ np.less(returns, STEADY)) if model and returns else 0.0
