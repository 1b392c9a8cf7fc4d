"""Each input's limit, and that tables of many groups stay small."""

import numpy as np
import pandas as pd
import pytest

import surveytopics as st
from surveytopics.analysis.coders import teacher
from surveytopics.analysis.estimation import groups
from surveytopics.analysis.pipeline import steps
from surveytopics.preprocess import limits

FRAME = st.Codebook.from_keywords({"Rent": "rent", "Crime": "crime"}, complete=True)
MODEL = st.MoU(codebook=FRAME, embeddings=False)
ROWS = np.arange(630)
PEOPLE = pd.DataFrame(
    {
        "id": ROWS,
        "text": np.random.default_rng(0).choice(["rent", "crime", "rent again"], len(ROWS)),
        "remark": [f"remark {row}" for row in ROWS],
        "town": [f"town {row % 210}" for row in ROWS],
        "sex": np.resize(["f", "m"], len(ROWS)),
    }
)
SURVEY = st.Survey(PEOPLE, "text", "id")
SHEET = PEOPLE[["id"]].assign(code="Rent")


@pytest.fixture(scope="module")
def fit():
    return MODEL.fit(SURVEY)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.pairwise("town"), "210 groups to compare in pairs"),
        (lambda fit: fit.banner("town"), "210 groups in a banner"),
        (lambda fit: fit.regress("Rent", "*".join(["sex"] * 40)), "effects and interactions"),
        (lambda fit: fit.shares(sums={str(n): [1] for n in range(1001)}), "1,001 sums"),
        (lambda fit: fit.with_check(*[SHEET] * 1001), "1,001 sheets"),
        (lambda fit: fit.with_check(SHEET.assign(draw=ROWS, chance=0.5)), "630 random samples"),
        (lambda fit: fit.teaching_sample(2001), "2,001 answers to choose"),
        (lambda fit: st.Waves([fit] * 101), "101 waves"),
        (lambda fit: fit.top_words(-1), "number of words is -1"),
        (lambda fit: fit.validation_sample(seed=-1), "seed is -1"),
        (lambda _: MODEL.fit(SURVEY, by=[f"q{n}" for n in range(101)]), "101 columns of groups"),
        (lambda _: MODEL.choose_topics(SURVEY, folds=1), "folds is 1"),
        (lambda _: st.MoU().fit(SURVEY, codes=["remark"]), "630 different codes"),
        (lambda _: st.Survey(PEOPLE, ["text"] * 101), "101 text columns"),
        (lambda _: st.Survey(pd.DataFrame(np.ones((1, 100_001))), "0"), "100,001 columns"),
        (
            lambda _: st.Survey(pd.DataFrame(np.ones((2, 2003))).add_prefix("r"), "r0", weight="r1", replicates="r"),
            "2,001 replicate weights",
        ),
        (lambda _: st.Sampling(draws=10**7), "iterations in all chains"),
        (lambda _: st.Sampling(max_depth=99), "max_depth is 99"),
        (lambda _: st.paper_simulation(0), "samples is 0"),
    ],
)
def test_input_beyond_a_limit_is_refused(fit, call, message):
    with pytest.raises(st.InputError, match=message):
        call(fit)


@pytest.mark.parametrize(
    ("limit", "call", "message"),
    [
        ("MAX_VOCABULARY", lambda _: st.Codebook.from_keywords({"a": "b, c"}), "words in the codebook"),
        ("MAX_ANSWER_TOPICS", lambda _: MODEL.fit(SURVEY), "answers times topics"),
        ("MAX_ANSWER_TOPICS", lambda _: st.MoU().fit(SURVEY, codes=["sex"]), "answers times topics"),
        ("MAX_CODE_COLUMNS", lambda _: st.MoU().fit(SURVEY, codes=["t*"]), "2 columns of codes"),
        ("MAX_REGRESSOR_VALUES", lambda fit: fit.regress("Rent", "sex"), "times fixed effects"),
        ("MAX_COMPARED_DEVIATIONS", lambda fit: fit.test("sex"), "times sampling units"),
    ],
)
def test_the_limits_that_are_costly_to_reach(fit, limit, call, message, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(st.InputError, match=message):
        call(fit)


def test_a_sheet_is_refused_before_the_fit(monkeypatch):
    monkeypatch.setattr(steps, "prepare", None)
    monkeypatch.setattr(teacher, "MOST_TAUGHT", 2)
    with pytest.raises(st.InputError, match="3 distinct coded answers"):
        MODEL.fit(SURVEY, coded=[SHEET])
    with pytest.raises(st.InputError, match="no file"):
        steps.Pipeline.of(MODEL, SURVEY, 0).run(MODEL, checked=["absent.csv"])


def test_many_groups_have_the_same_shares_and_report_without_their_covariances(monkeypatch, tmp_path):
    whole = MODEL.fit(SURVEY, by="town").shares("town")
    monkeypatch.setattr(groups, "_KEPT_DEVIATIONS", 1)
    monkeypatch.setattr(limits, "MAX_COMPARED_DEVIATIONS", 10 * 3 * len(ROWS))
    fit = MODEL.fit(SURVEY, by="town")
    pd.testing.assert_frame_equal(fit.shares("town"), whole)
    assert "Difference between two" in fit.report(tmp_path / "report.html").read_text()


def test_many_columns_can_be_crossed_if_few_combinations_occur():
    wide = PEOPLE.assign(**{f"copy{n}": PEOPLE["town"] for n in range(9)})
    table = MODEL.fit(st.Survey(wide, "text")).shares([f"copy{n}" for n in range(9)])
    assert table["level"].nunique() == 210


def test_a_codebook_may_have_a_row_for_each_keyword(tmp_path):
    words = [f"word{n}" for n in range(30_000)]
    pd.DataFrame({"label": "All", "keywords": words, "description": "Every word"}).to_csv(
        tmp_path / "a.csv", index=False
    )
    (entry,) = st.Codebook.read(tmp_path / "a.csv").entries
    assert list(entry.keywords) == words and entry.description == "Every word"
