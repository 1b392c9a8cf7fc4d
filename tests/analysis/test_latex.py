import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import surveytopics
from surveytopics.analysis.export.latex import to_latex


def test_shares_are_percentages_with_their_interval_flag_and_note():
    table = pd.DataFrame(
        {"topic": [1, 2], "label": ["R&D", "$x^$"], "share": [0.254, 0.01], "se": [0.02, 0.005]}
        | {"lower": [0.2, 0.0], "upper": [0.3, 0.04], "flag": ["", "few answers"], "interval": "model"}
    )
    table.attrs["note"] = "Shares of those who answered (90%) among adults_18."
    latex = to_latex(table)
    assert r"1 & R\&D & 25.4 & 2.0 & 20.0 to 30.0 \\" in latex
    assert r"2 & \$x\textasciicircum{}\$ & 1.0 & 0.5 & 0.0 to 4.0\rlap{$^\dagger$} \\" in latex
    assert r"(90\%) among adults\_18. Intervals come from the model" in latex
    assert "few answers" in latex


def test_the_bounds_of_word_probabilities_keep_their_unit():
    latex = to_latex(pd.DataFrame({"word": ["tax"], "probability": [0.25], "lower": [0.2], "upper": [0.3]}))
    assert r"tax & 0.250 & 0.200 to 0.300 \\" in latex


def test_a_long_table_breaks_across_pages():
    assert "longtable" in to_latex(pd.DataFrame({"n": range(41)}))
    assert "longtable" not in to_latex(pd.DataFrame({"n": range(40)}))


@given(st.text("\\{}$&#^_~%<>[]*\n\r input", min_size=1, max_size=25))
def test_no_cell_holds_a_command(text):
    lines = to_latex(pd.DataFrame({"label": [text]})).splitlines()
    assert lines[7] == r"\bottomrule"
    escapes = r"\\[&%$#_{}]|\\text(backslash|asciitilde|asciicircum|less|greater)\{\}|\{[][*]\}"
    assert set(re.sub(escapes, "", lines[6].removesuffix(r" \\"))) <= set(" input")


def coded(labels, towns):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"text": "an answer", "code": np.resize(labels, 900), "town": rng.choice(towns, 900)})
    people["sex"] = rng.choice(["f", "m"], 900)
    return surveytopics.MoU().fit(surveytopics.Survey(people, "text"), codes=["code"])


def test_codes_go_down_and_crossed_groups_across():
    table = coded(["Rent", "Food"], ["east", "west"]).mentions(["town", "sex"])
    lines = to_latex(table).splitlines()
    (row,) = [line for line in lines if line.startswith("Rent")]
    rent = table.query("label == 'Rent'")[["share", "lower", "upper"]]
    assert re.findall(r"\d+\.\d", row) == [f"{100 * value:.1f}" for value in rent.to_numpy().ravel()]
    assert re.findall(r"strut (\w+)", "".join(lines)) == ["east", "west", "Mentions", "f", "m", "f", "m"]


def test_a_share_above_zero_is_not_printed_as_zero():
    latex = to_latex(pd.DataFrame({"label": ["rare", "none"], "share": [0.0002, 0.0]}))
    assert r"rare & $<$0.1 \\" in latex and r"none & 0.0 \\" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
@pytest.mark.parametrize("size", [10, 12])
def test_tables_fit_the_page_however_many_and_long_their_labels(tmp_path, size):
    long = ["W" * 90, "cost of living & rent " * 12, "MMM WWW " * 20]
    fit = coded([*long, *(f"code {n}x" for n in range(42))], [*long, "a", "b", "≥ 65"])
    of = {"of": "mentions"}
    tables = [fit.shares(), fit.mentions("town"), fit.mentions(["town", "sex"]), fit.mentions(["sex", "town"])]
    tables += [fit.pairwise("town", **of), fit.test("town", **of), fit.compare(*({"town": t} for t in long[:2]), **of)]
    tables += [table[table["topic"].isin([1, 2, 3])] for table in tables]
    tables.append(pd.DataFrame({"label": ["word " * 3000], "text": ["x" * 3000]} | dict.fromkeys("abcdefghij", 0.5)))
    body = "\\clearpage\n".join(map(to_latex, tables))
    start = rf"\documentclass[{size}pt]{{article}}\usepackage{{booktabs,longtable}}\begin{{document}}"
    (tmp_path / "tables.tex").write_text(start + body + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "tables.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=True).stdout
    assert not re.findall("Overfull.*|Float too large.*", log)
