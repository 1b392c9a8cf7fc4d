"""From a result to HTML. Every value passes through Jinja's escaping, and nothing is loaded from outside the page."""

import base64
import hashlib
import math
import re
from functools import cache
from importlib.resources import files
from math import comb
from pathlib import Path

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup, escape

from surveytopics.analysis.diagnostics.stability import with_stability
from surveytopics.analysis.estimation import estimate
from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.figures.palette import topic_colour
from surveytopics.analysis.pipeline.joining import as_reported
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.report.comparisons import MOST_PAIRED_LEVELS
from surveytopics.analysis.report.content import Content
from surveytopics.analysis.report.explorer import explorer_data
from surveytopics.analysis.report.methods import anes_study, methods
from surveytopics.analysis.report.reproduction import python_for
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS
from surveytopics.analysis.report.tables import Row, has_figure
from surveytopics.analysis.report.withheld import what_was_withheld
from surveytopics.preprocess.files.shell import for_users_shell

FLAGS = {
    "few answers": f"the share, or what it leaves, amounts to fewer than {estimate.FEWEST_ANSWERS} effective answers",
    "few checks": f"a person checked fewer than {estimate.FEWEST_CHECKS} of the group's answers",
    "few people": f"the group has an effective size under {estimate.FEWEST_PEOPLE}",
    "few PSUs": f"the variance has fewer than {estimate.FEWEST_DEGREES} degrees of freedom",
    "no sample": "nobody in the group answered",
}


def report_html(result: Result, *, public: bool = False) -> str:
    return _html(Content(as_reported(with_stability(result)), public=public))


def _html(content: Content) -> str:
    result, public, script = content.result, content.public, _source("report.js")
    paragraph, references = methods(content, content.groups)
    views = [len(content.mentions.keys), *(len(group.levels) for group in content.groups), comb(MOST_PAIRED_LEVELS, 2)]
    return (
        _environment()
        .get_template("report.html")
        .render(
            content=content,
            coder=result.coder,
            coding=result.coding,
            settings=result.run.settings,
            public=public,
            paragraph=paragraph,
            references=references,
            anes=anes_study(result.respondents.source),
            reproduction="" if public else for_users_shell(result.run.command) or python_for(result),
            explorer=None if public else explorer_data(content),
            most_views=max(views),
            style=Markup(_source("report.css")),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def write_report(result: Result, path: Path, *, public: bool) -> list[str]:
    """Gives lines that say what a public report withheld."""
    content = Content(as_reported(with_stability(result)), public=public)
    # As bytes, so that no system changes the line ends of the script, whose hash the page's policy names.
    path.write_bytes(_html(content).encode())
    return list(what_was_withheld(content)) if public else []


def notebook_html(result: Result) -> str:
    """The overall shares alone, with no script and no respondent's answer."""
    return (
        _environment()
        .get_template("notebook.html")
        .render(content=Content(result), coder=result.coder, coding=result.coding)
    )


@cache
def _environment() -> Environment:
    environment = Environment(loader=FunctionLoader(_source), autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "percent": percent,
        "points": lambda difference, digits=1: f"{100 * difference:+z.{digits}f}".replace("-", "−"),
        "thousands": "{:,.0f}".format,
        "p_value": _p_value,
        "along": lambda share, end: f"{100 * min(max(round(share, 3), 0) / end, 1):.1f}%",
        "option": _option,
        "axis_end": _axis_end,
        "flags": lambda rows: {flag: why for flag, why in FLAGS.items() if any(r.get("flag") == flag for r in rows)},
        "colour": topic_colour,
        "no_maths": _no_maths,
    }
    environment.tests["estimated"] = has_figure
    environment.globals |= {"fewest": FEWEST_RESPONDENTS, "most_paired": MOST_PAIRED_LEVELS}
    return environment


def _source(name: str) -> str:
    return (files("surveytopics.analysis.report") / "templates" / name).read_text(encoding="utf-8")


def _p_value(p: float) -> str:
    return "no test" if math.isnan(p) else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _option(row: Row) -> str:
    """A topic's name in a menu, which can indent only with spaces."""
    if row["kind"] == "net":
        return f"{row['label']} (net)"
    return f"\N{EM SPACE}{row['label']}" if row["in_net"] else row["label"]


def _axis_end(rows: list[Row]) -> float:
    """A round share beyond the intervals. Those of very small groups may run off the axis, or they would set it."""
    shown = list(filter(has_figure, rows))
    precise = [row for row in shown if row["flag"] != "few people"]
    ends = [max(row["upper"], -row["lower"]) for row in precise or shown]
    ends += [1.1 * abs(row["difference"] if "difference" in row else row["share"]) for row in shown]
    steps = 100 if 0 < max(ends, default=1) < 0.1 else 20
    return min(max(math.ceil(max(ends, default=1) * steps), 1) / steps, 1)


def _no_maths(text: str) -> Markup:
    """MathJax finds no formula whose delimiters stand in elements of their own."""
    return Markup(re.sub(r"[$\\]", r"<span>\g<0></span>", str(escape(text))))
