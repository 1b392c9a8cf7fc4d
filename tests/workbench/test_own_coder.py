"""A coder from outside the package gets everything that the built-in ones do."""

from dataclasses import dataclass

import numpy as np
import pytest

import surveytopics as st


@dataclass(frozen=True, eq=False)
class ByLength(st.Coder):
    median: float

    name = "by length"

    @classmethod
    def fit(cls, settings, answers, seed):
        return cls(st.Codebook.from_keywords({"long": [], "shouted": []}), float(answers.texts.str.len().median()))

    def score(self, answers):
        long, shouted = answers.texts.str.len() > self.median, answers.texts.str.isupper()
        return st.Scores(np.column_stack([np.full(len(long), 0.1), long, shouted / 2]), mentions=np.c_[long, shouted])

    def describe(self, writing):
        return "Answers were coded by their length."

    def stored(self):
        return {"median": self.median}


def test_it_gets_tables_figures_and_a_report(demo, tmp_path):
    fit = st.HierarchicalMoU(method="by length", random="state").fit(demo, by="party")
    answers = fit.coding.answers
    long, shouted = answers.texts.str.len() > fit.coder.median, answers.texts.str.isupper()
    assert fit.shares()["share"][1] == pytest.approx(np.average(long, weights=answers.weights))
    mentions = fit.mentions(columns=["text"])["share"]
    assert mentions[1] == pytest.approx(np.average(shouted, weights=answers.weights)) != fit.shares()["share"][2]
    assert fit.small_areas("state")["share"].between(0, 1).all()

    folder = fit.save(tmp_path / "results")
    assert (folder / "figures" / "shares_by_party.png").is_file()
    assert "coded by their length" in (folder / "report.html").read_text(encoding="utf-8")
    assert st.load(folder).predict(["a", "a very long answer indeed, and on and on"])["label"].tolist() == [
        "other",
        "long",
    ]


class Longer(st.Coder):
    name, options = "longer", {"letters": 10}

    @classmethod
    def fit(cls, settings, answers, seed):
        return cls(st.Codebook.from_keywords({"long": []}), facts=dict(settings.options))

    def score(self, answers):
        long = answers.texts.str.len().to_numpy() > self.facts["letters"]
        return st.Scores(np.column_stack([~long, long]))

    def describe(self, writing):
        return "Answers were coded by their length."


def test_it_has_options_of_its_own(demo, tmp_path):
    assert st.MoU(method="longer").fit(demo).coder.facts["letters"] == 10
    fit = st.MoU(method="longer", options={"letters": 30}).fit(demo)
    answers = fit.coding.answers
    assert fit.mentions()["share"][0] == pytest.approx(
        np.average(answers.texts.str.len() > 30, weights=answers.weights)
    )
    assert st.load(fit.save(tmp_path / "results", report=False)).settings.options == {"letters": 30}
    with pytest.raises(st.InputError, match="no setting `words`"):
        st.MoU(method="longer", options={"words": 3}).fit(demo)
