"""Which topics and groups a figure draws."""

import numpy as np
import pandas as pd
import pytest

import surveytopics as st
from surveytopics.analysis.figures.marks import with_interval


@pytest.fixture(scope="module")
def fit():
    codes = np.repeat(["Arts", "Bins", "Crime", "Drains"], [30, 300, 90, 180])
    people = pd.DataFrame({"text": "an answer", "code": codes, "town": np.resize(["east", "west", None], 600)})
    people["sex"] = np.resize(["f", "m"], 600)
    return st.MoU().fit(st.Survey(people, "text"), codes=["code"])


def texts(page):
    return [" ".join(text.get_text().split()) for text in page.texts]


@pytest.mark.parametrize(
    ("plot", "arguments"),
    [
        ("shares", ()),
        ("mentions", ("town",)),
        ("group_shares", ({"sex": "f"},)),
        ("compare", ({"sex": "f"}, {"sex": "m"})),
        ("pairwise", ("town",)),
    ],
)
def test_top_keeps_the_largest_topics_and_says_so(fit, plot, arguments):
    page = getattr(fit, f"plot_{plot}")(*arguments, top=2)
    assert [text.split()[1] for text in texts(page) if text[:2] in ("1 ", "2 ", "3 ", "4 ")] == ["Bins", "Drains"]
    assert any("The largest 2 of 4 topics are drawn. The largest left out has 15.0%" in text for text in texts(page))
    assert "Arts" in set(page.table["label"])


@pytest.mark.parametrize("by", ["town", ["town", "sex"], ["sex", "town"]])
def test_panels_have_one_scale_and_no_unknown_group(fit, by):
    shown = texts(fit.plot_mentions(by))
    assert len({text for text in shown if text.endswith("%")}) == 1
    (note,) = [text for text in shown if "(missing)" in text]
    assert "are not drawn" in note


@pytest.mark.parametrize("top", [0, 2.5, "3"])
def test_top_must_count_topics(fit, top):
    with pytest.raises(st.InputError, match="whole number"):
        fit.plot_shares(top=top)


def test_a_tiny_share_is_not_printed_as_zero():
    assert with_interval(pd.DataFrame({"share": [0.0002], "lower": 0.0, "upper": 0.004})) == ["<0.1 (0.0, 0.4)"]
