"""The series' pages for a browser: the index, and each executed notebook. They request nothing from elsewhere."""

import re
from copy import deepcopy
from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from surveytopics.preprocess.files.writing import Record

if TYPE_CHECKING:
    import nbformat

_FORMULA = re.compile(r"(\$\$?)([^$]+)\1")


def index_html(record: Record) -> str:
    """A section for each notebook, and a last one for what was drawn outside a run of them."""
    notebooks, sections = record.get("notebooks", {}), []
    for notebook in [*sorted(notebooks), None]:
        own = {
            kind: {name: entry for name, entry in record.get(kind, {}).items() if entry.get("notebook") == notebook}
            for kind in ("figures", "tables", "skipped")
        }
        if notebook or any(own.values()):
            title = notebooks[notebook]["title"] if notebook else "Figures and tables"
            sections.append({"notebook": notebook, "title": title} | own)
    finished = {name for name, notebook in notebooks.items() if notebook["finished"]}
    unfinished = [name for name in record.get("planned", ()) if name not in finished]
    template = _templates().get_template("index.html")
    return template.render(record, sections=sections, unfinished=unfinished, verdicts=_verdicts(record))


def _verdicts(record: Record) -> list[Record]:
    """Of the fits that failed or that a figure shows, worst first, with the numbers of the paper's figures."""
    verdicts = []
    for folder, verdict in record.get("verdicts", {}).items():
        names = [name for name, figure in record["figures"].items() if figure.get("fit") == folder]
        numbers = sorted(int(found[1]) for name in names if (found := re.match(r"figure_(\d+)_", name)))
        if names or verdict["failed"]:
            verdicts.append(verdict | {"figures": _figure_numbers(numbers), "first": next(iter(names), "")})
    return sorted(verdicts, key=lambda verdict: (-verdict["doubt"], not verdict["figures"]))


def _figure_numbers(numbers: list[int]) -> str:
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"Figures {numbers[0]} to {numbers[-1]}"
    return f"Figure{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}" if numbers else ""


def notebook_html(notebook: "nbformat.NotebookNode") -> str:
    """Formulas become MathML, which browsers draw without a script."""
    from latex2mathml.converter import convert
    from nbconvert import HTMLExporter
    from pygments.formatters import HtmlFormatter

    def mathml(formula: re.Match[str]) -> str:
        return convert(formula[2].replace("\n", " "), display="block" if formula[1] == "$$" else "inline")

    notebook = deepcopy(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _FORMULA.sub(mathml, cell.source)
    exporter = HTMLExporter(template_name="basic", exclude_input_prompt=True, exclude_output_prompt=True)
    body = exporter.from_notebook_node(notebook)[0]
    colours = HtmlFormatter().get_style_defs(".highlight")
    return (
        _templates()
        .get_template("notebook.html")
        .render(title=title_of(notebook), body=Markup(body), colours=Markup(colours))
    )


def title_of(notebook: "nbformat.NotebookNode") -> str:
    headings = (cell.source for cell in notebook.cells if cell.cell_type == "markdown" and cell.source.startswith("# "))
    return next(headings, "# Notebook").splitlines()[0].removeprefix("# ")


@cache
def _templates() -> Environment:
    return Environment(loader=PackageLoader("surveytopics.series"), autoescape=True)
