"""Checking as a user does it: a sample, a person's codes, and the corrected tables."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.cli import app

FRAME = st.Codebook.from_keywords({"fruit": "apple", "tools": "hammer", "music": "violin"}, complete=True)
# The machine knows only the keywords. A person also knows that a pear is a fruit, and that this hammer is no tool.
SEVERAL = {
    "apple": "fruit",
    "pear": "fruit",
    "hammer": "tools",
    "piano hammer": "music",
    "violin": "music",
    "apple hammer": "fruit|tools",
    "weather": "other",
}
SINGLE = SEVERAL | {"apple hammer": "fruit"}


@pytest.fixture(scope="module")
def table():
    rng, size = np.random.default_rng(0), 1500
    group = rng.choice(["a", "b"], size)
    texts = np.where((group == "a") & (rng.random(size) < 0.3), "pear", rng.choice(list(SEVERAL), size))
    texts[:40] = ""
    columns = {"text": texts, "group": group, "weight": rng.lognormal(0, 0.4, size), "psu": np.arange(size) % 50}
    return pd.DataFrame({"id": np.arange(size) + 100, **columns})


def fitted(table, frame=FRAME):
    return st.MoU(codebook=frame, embeddings=False).fit(st.Survey(table, "text", "id", weight="weight", psu="psu"))


@pytest.fixture(scope="module")
def fit(table):
    return fitted(table)


def filled(sheet, person=SEVERAL):
    return sheet.assign(code=sheet["text"].map(person))


def persons_share(table, labels, person=SEVERAL):
    answered = table[table["text"] != ""]
    return np.average(answered["text"].map(person).str.contains(labels), weights=answered["weight"])


def by_hand(fit, table, sheet, labels):
    """The check's share of a union of codes, poststratified by whether the machine gave any of them."""
    answered = table[table["text"] != ""].set_index("id")
    machine = pd.Series(
        fit.coding.mentions[:, [fit.codebook.position(label) for label in labels]].any(axis=1), answered.index
    )
    drawn, weights = sheet.set_index(sheet["id"].astype(int)), answered["weight"]
    stands_for, person = weights[drawn.index] / drawn["chance"], drawn["code"].str.contains("|".join(labels))
    rates = (stands_for * person).groupby(machine).sum() / stands_for.groupby(machine).sum()
    return np.average(machine.map(rates), weights=weights)


def test_mentions_and_their_unions_are_corrected_in_every_table(fit, table):
    sheet = filled(fit.check_sample(300))
    checked = fit.with_check(sheet)
    row = checked.mentions().set_index("label").loc["fruit"]
    assert list(sheet) == ["id", "text", "code", "draw", "chance"]
    assert row["share"] == pytest.approx(by_hand(fit, table, sheet, ["fruit"]))
    assert fit.mentions().set_index("label")["upper"]["fruit"] < row["lower"] < persons_share(table, "fruit")
    union = checked.shares(of="mentions", sums={"things": ["fruit", "tools"]})
    assert union["share"].iloc[0] == pytest.approx(by_hand(fit, table, sheet, ["fruit", "tools"]))

    gap = checked.compare({"group": "a"}, {"group": "b"}, of="mentions").set_index("label").loc["fruit"]
    true = persons_share(table.query("group == 'a'"), "fruit") - persons_share(table.query("group == 'b'"), "fruit")
    assert 0 < gap["lower"] < true < gap["upper"] and gap["p_value"] < 0.05
    for corrected in (union, checked.mentions("group"), checked.test("group", of="mentions")):
        assert set(corrected["coded_by"]) == {"corrected"} and "Corrected" in corrected.attrs["note"]
    assert set(checked.shares()["coded_by"]) == set(fit.mentions()["coded_by"]) == {"machine"}


def test_main_topics_are_corrected_where_each_checked_answer_has_one_code(fit, table):
    sheet = filled(fit.check_sample(300), SINGLE)
    checked = fit.with_check(sheet)
    shares = checked.shares().set_index("label")
    assert shares["share"].sum() == pytest.approx(1) and set(shares["estimator"]) == {"corrected"}
    truth = np.array([persons_share(table, label, SINGLE) for label in shares.index])
    others = [fit.with_check(filled(fit.check_sample(300, seed), SINGLE)).shares() for seed in range(25)]
    assert np.mean([(each["lower"] < truth) & (truth < each["upper"]) for each in others]) >= 0.95
    np.testing.assert_allclose(np.mean([each["share"] for each in others], axis=0), truth, atol=0.01)
    assert checked.answers().set_index("id").loc[sheet["id"], "label"].tolist() == sheet["code"].tolist()
    pd.testing.assert_series_equal(fit.validate(sheet).table["share"], checked.shares()["share"])


def test_a_top_up_narrows_the_interval_by_as_much_as_was_promised(fit):
    first = fit.with_check(filled(fit.check_sample(100)))
    needed = first.checks_needed(0.11).set_index("label").loc["fruit"]
    assert needed["narrowest"] < 0.11 < needed["width"]
    more = first.check_sample(int(needed["more_checks"]))
    assert not set(more["id"]) & set(fit.check_sample(100)["id"])
    row = first.with_check(filled(more)).mentions().set_index("label").loc["fruit"]
    assert row["upper"] - row["lower"] == pytest.approx(0.11, rel=0.2)
    assert first.checks_needed(0.001)["more_checks"].isna().all()


def test_when_people_coded_everything_their_codes_are_counted(fit, table):
    everything = fit.with_check(filled(fit.check_sample(5000))).mentions().set_index("label")
    assert set(everything["coded_by"]) == {"people"}
    assert everything["share"]["music"] == pytest.approx(persons_share(table, "music"))


def test_a_check_outlasts_a_merge_but_reaches_no_new_code_or_wave(fit, table):
    sheet = filled(fit.check_sample(200))
    merged, added = FRAME.merge(["fruit", "tools"], "things"), st.Codebook.from_keywords({"sky": "weather"})
    refit = fitted(table, st.Codebook(merged.entries + added.entries, complete=True))
    mentions = refit.with_check(sheet).mentions().set_index("label")
    assert mentions["coded_by"].to_dict() == {"things": "corrected", "music": "corrected", "sky": "machine"}
    assert mentions["share"]["sky"] == pytest.approx(refit.mentions().set_index("label")["share"]["sky"])
    own = refit.with_check(sheet[["id", "code"]]).mentions().set_index("label")
    assert own["coded_by"]["sky"] == "machine"

    next_wave = table.assign(text=np.roll(table["text"], 1))
    with pytest.raises(st.InputError, match="another wave"):
        fitted(next_wave).with_check(sheet)
    waves = [each.compare_waves(fitted(next_wave), of="mentions") for each in (fit, fit.with_check(sheet))]
    pd.testing.assert_frame_equal(*waves)


def test_a_hierarchical_fit_takes_a_check(table):
    fit = st.HierarchicalMoU(codebook=FRAME, fixed="group").fit(st.Survey(table, "text", "id", weight="weight"))
    assert set(fit.with_check(filled(fit.check_sample(100))).mentions("group")["coded_by"]) == {"corrected"}


def test_the_order_of_the_rows_does_not_change_the_sample(fit, table):
    shuffled = fitted(table.sample(frac=1, random_state=1))
    pd.testing.assert_frame_equal(shuffled.check_sample(50), fit.check_sample(50))


def test_precision_and_recall_are_scikit_learns(fit, table):
    from sklearn.metrics import f1_score, precision_recall_fscore_support

    sheet = filled(fit.check_sample(200))
    rows = table.set_index("id").index.get_indexer(sheet["id"].astype(int))
    person = sheet["code"].str.get_dummies().reindex(columns=fit.codebook.labels)
    machine = fit.coding.mentions[np.searchsorted(fit.coding.answers.rows, rows)]
    weights = table["weight"].to_numpy()[rows] / sheet["chance"]
    theirs = precision_recall_fscore_support(person, machine, sample_weight=weights, average=None)[:3]
    ours = fit.with_check(sheet).accuracy()
    np.testing.assert_allclose(ours[["precision", "recall", "f1"]].iloc[:-1].T, theirs)
    assert ours["f1"].iloc[-1] == pytest.approx(f1_score(person, machine, sample_weight=weights, average="micro"))


def test_the_commands_draw_a_check_and_store_it(fit, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("surveytopics.store.results._sketches", lambda *_: {})  # slow, and not looked at here
    table.to_csv("survey.csv", index=False)
    fit.save("plain", report=False)

    def run(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).output

    run("sample plain --size 150 --out check.csv")
    filled(pd.read_csv("check.csv")).to_excel("check.xlsx", index=False)
    assert "more checks" in run("validate plain check.xlsx --width 0.1 --out validated.csv")
    design = "survey.csv --text text --id id --weight weight --psu psu --by group"
    assert "Corrected" in run(f"fit {design} --codebook plain/codebook.csv --checked check.xlsx --out checked")
    saved = pd.read_csv("checked/mentions.csv").query("label in @FRAME.labels")
    assert set(saved["estimator"]) == {"corrected"} and len(pd.read_csv("checked/accuracy.csv")) == 4
    np.testing.assert_allclose(st.load("checked").mentions()["upper"], saved["upper"], rtol=1e-6)
    np.testing.assert_allclose(pd.read_csv("validated.csv")["share"], saved["share"], rtol=1e-6)
    assert "two-phase" in (tmp_path / "checked/report.html").read_text()


def test_a_check_that_is_added_to_a_commands_fit_is_in_the_reports_code(fit, tmp_path):
    by_command = st.Fit(fit._result.with_run(command="surveytopics fit survey.csv"))
    filled(fit.check_sample(50)).to_csv(tmp_path / "check.csv", index=False)
    page = by_command.with_check(tmp_path / "check.csv").report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "fit.with_check(" in page and "surveytopics fit survey.csv" not in page
