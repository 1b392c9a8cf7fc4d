import re

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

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


@given(st.text("\\{}$&#^_~%<>[]*\n\r input", min_size=1))
def test_no_cell_holds_a_command(text):
    lines = to_latex(pd.DataFrame({"label": [text]})).splitlines()
    assert lines[7] == r"\bottomrule"
    escapes = r"\\[&%$#_{}]|\\text(backslash|asciitilde|asciicircum|less|greater)\{\}|\{[][*]\}"
    assert set(re.sub(escapes, "", lines[6].removesuffix(r" \\"))) <= set(" input")
