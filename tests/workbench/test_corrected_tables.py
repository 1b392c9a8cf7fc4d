"""Corrected tables agree with themselves, however small the check and however poor the machine."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.cli import app

WORDS = ["apple", "pear", "plum", "hammer", "saw", "violin"]
NETS = {"apple": "fruit", "pear": "fruit", "plum": "fruit", "hammer": "tools", "saw": "tools"}
PLAIN = st.Codebook.from_keywords({word: word for word in WORDS}, complete=True)
FRAME = replace(PLAIN, entries=tuple(replace(e, net=NETS.get(e.label, "")) for e in PLAIN.entries))
TINY = 1e-7


def survey_table(seed, right, single, size=400):
    """The machine reads `given`, and a person codes `truth`."""
    rng = np.random.default_rng(seed)
    group = rng.choice(["a", "b", "c", None], size, p=[0.55, 0.3, 0.1, 0.05])
    rates = rng.dirichlet(np.full(len(WORDS), 0.5), 4)[pd.factorize(group)[0]] * rng.uniform(0.3, 1.5)
    truth = rng.random(rates.shape) < rates
    if single:
        truth &= truth.cumsum(axis=1) == 1
    given = np.where(rng.random(truth.shape) < right, truth, rng.random(truth.shape) < 0.15)
    columns = {
        "id": np.arange(size),
        "group": group,
        "area": rng.integers(0, 15, size),
        "w": rng.lognormal(0, 0.7, size),
    }
    texts = {"text": [" ".join(["weather", *np.compress(row, WORDS)]) for row in given]}
    return pd.DataFrame(columns | texts), np.array(["|".join(np.compress(row, WORDS)) or "other" for row in truth])


def checked_fit(table, truth, size, frame=FRAME):
    fit = st.MoU(codebook=frame, embeddings=False, language="en").fit(st.Survey(table, "text", "id", weight="w"))
    sheet = fit.check_sample(size)
    sheet["code"] = truth[sheet["id"].astype(int)]
    return fit.with_check(sheet), sheet


def by_level(fit, column, **options):
    """Labels across, and each level and then everyone down."""
    table = pd.concat([fit.shares(column, **options), fit.shares(**options).assign(level="everyone")])
    assert (table["lower"] <= table["share"] + TINY).all() and (table["share"] <= table["upper"] + TINY).all()
    return table.pivot(index="level", columns="label", values="share")


def assert_everyone_is_the_mean(shares, table, column):
    sizes = table.groupby(table[column].fillna("(missing)").astype(str))["w"].sum()
    np.testing.assert_allclose(sizes @ shares.loc[sizes.index] / sizes.sum(), shares.loc["everyone"], atol=1e-6)


@pytest.mark.long
@given(some.integers(0, 10_000), some.floats(0, 1), some.sampled_from([10, 25, 80]), some.booleans())
def test_nets_groups_and_peoples_codes_fit_together(seed, right, size, single):
    table, truth = survey_table(seed, right, single)
    fit, sheet = checked_fit(table, truth, size)
    for column in ("group", "area"):
        shares = by_level(fit, column, of="mentions")
        shares["any"] = by_level(fit, column, of="mentions", sums={"any": WORDS})["any"]
        assert_everyone_is_the_mean(shares, table, column)
        shares["mixed"] = by_level(fit, column, of="mentions", sums={"mixed": ["pear", "saw"]})["mixed"]
        unions = {
            "fruit": WORDS[:3],
            "tools": WORDS[3:5],
            "any": ["fruit", "tools", "violin"],
            "mixed": ["pear", "saw"],
        }
        for union, parts in unions.items():
            assert shares[union].between(shares[parts].max(axis=1) - TINY, shares[parts].sum(axis=1) + TINY).all()
        levels = table[column].fillna("(missing)").astype(str)[sheet["id"].astype(int)]
        for level, cell in zip(levels, sheet["code"], strict=True):
            assert (shares.loc[[level, "everyone"], [c for c in cell.split("|") if c != "other"]] > 0).all(axis=None)
        if single:
            main = by_level(fit, column)
            assert_everyone_is_the_mean(main, table, column)
            np.testing.assert_allclose(main[WORDS], shares[WORDS], atol=TINY)
            np.testing.assert_allclose(main["other"], 1 - shares["any"], atol=TINY)


def test_one_group_has_one_share_in_every_table():
    fit = checked_fit(*survey_table(3, 0.5, single=False), 30)[0]
    shares = by_level(fit, "group", of="mentions")
    alone = fit.group_shares({"group": "c"}, of="mentions").set_index("label")["share"]
    pair = fit.compare({"group": "a"}, {"group": "c"}, of="mentions").set_index("label")
    banner = fit.banner("group").xs("share", axis=1, level="statistic")["group"].filter(regex="^c").iloc[:, 0]
    for found in (alone, pair["share_2"], banner.rename(lambda label: label.removeprefix("Net: "))):
        np.testing.assert_allclose(found[shares.columns], shares.loc["c"], atol=TINY)


def test_making_a_net_changes_no_code():
    table, truth = survey_table(5, 0.4, single=False)
    plain, netted = (checked_fit(table, truth, 30, frame)[0].mentions().set_index("label") for frame in (PLAIN, FRAME))
    pd.testing.assert_series_equal(plain["share"][WORDS], netted["share"][WORDS])


def test_a_net_that_gained_a_code_after_the_check_still_holds_its_corrected_codes():
    table, truth = survey_table(1, 0.3, single=False)
    truth = np.array(["|".join(sorted({"apple", *cell.split("|")} - {"other", "plum"})) for cell in truth])
    earlier = replace(FRAME, entries=tuple(entry for entry in FRAME.entries if entry.label != "plum"))
    sheet = checked_fit(table, truth, 60, earlier)[1]
    plain = st.MoU(codebook=FRAME, embeddings=False, language="en").fit(st.Survey(table, "text", "id", weight="w"))
    shares, counted = (by_level(each, "group", of="mentions") for each in (plain.with_check(sheet), plain))
    assert (shares["fruit"] >= shares["apple"] - TINY).all() and (shares["apple"] > 0.9).all()
    np.testing.assert_allclose(shares["plum"], counted["plum"])


def test_accuracy_counts_the_random_sample_alone():
    table, truth = survey_table(2, 0.8, single=False)
    fit = st.MoU(codebook=FRAME, embeddings=False, language="en").fit(st.Survey(table, "text", "id", weight="w"))
    lesson = fit.teaching_sample(20)
    fit = fit.taught(lesson.assign(code=truth[lesson["id"].astype(int)]))
    sheet = fit.check_sample(50)
    sheet["code"] = truth[sheet["id"].astype(int)]
    total = fit.with_check(sheet).accuracy().iloc[-1]
    assert total["coded"] == 50 and total["mentions"] == sheet["code"].str.count("|".join(WORDS)).sum()
    assert 0 < total["by_both"] <= min(total["by_machine"], total["mentions"])


@pytest.mark.parametrize("single", [False, True])
def test_the_terminal_and_the_report_give_one_share_of_no_code_and_the_checks_size(single, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, truth = survey_table(4, 0.5, single)
    table.to_csv("survey.csv", index=False)
    FRAME.save("frame.csv")
    checked_fit(table, truth, 60)[1].to_csv("check.csv", index=False)
    line = (
        "fit survey.csv --text text --id id --weight w --codebook frame.csv --checked check.csv --language en --out o"
    )
    said = CliRunner().invoke(app, line.split(), catch_exceptions=False).output
    lead = re.search(r'(?s)<p class="lead">.*?</p>', (tmp_path / "o/report.html").read_text(encoding="utf-8"))[0]
    assert (
        re.search(r"other +([\d.]+%)" if single else r"([\d.]+%) fit no topic", said)[1]
        == re.search(r"make up ([\d.]+%)", lead)[1]
    )
    assert "random sample of 60 answers" in said and "<strong>60</strong>" in lead
