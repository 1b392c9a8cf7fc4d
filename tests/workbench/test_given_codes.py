"""Codes made elsewhere, against weighted means worked out by hand."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.cli import app

CELLS = ["Rent", "Buses", "Rent|Buses", "buses | Parks", "other", ""]
LABELS = ["Buses", "Parks", "Rent"]


@pytest.fixture(scope="module")
def table():
    rng, size = np.random.default_rng(0), 400
    texts = rng.choice(["the rent is high", "late buses", "", "don't know", "?"], size)
    columns = {"text": texts, "code": rng.choice(CELLS, size), "weight": rng.lognormal(0, 0.5, size)}
    return pd.DataFrame({"id": np.arange(size), **columns, "group": rng.choice(["a", "b"], size)})


def counted(table, codes="code", **settings):
    return st.MoU(**settings).fit(st.Survey(table, "text", "id", "weight"), codes=codes)


def flags(table):
    has = {label: table["code"].str.contains(label, case=False).astype(float) for label in LABELS}
    return pd.DataFrame(has).where(table["code"] != "")


def mentions(fit):
    return fit.mentions().set_index("label")["share"]


def test_every_coded_row_counts_whatever_its_text(table):
    fit, has = counted(table), flags(table).dropna()
    weights = table["weight"][has.index] / table["weight"][has.index].sum()
    assert np.allclose(mentions(fit)[LABELS], weights @ has)
    parts = has.div(has.sum(axis=1), axis=0).fillna(0)
    assert np.allclose(fit.shares()["share"], [weights @ (has.sum(axis=1) == 0), *(weights @ parts)])
    residuals = weights * (has["Rent"] - weights @ has["Rent"])
    assert fit.mentions()["se"].iloc[2] == pytest.approx(np.sqrt((residuals**2).sum() * 400 / 399))
    assert set(fit.mentions()["coded_by"]) == {"elsewhere"}
    assert np.array_equal(fit.codes()[LABELS].astype(float), flags(table), equal_nan=True)


def test_answers_without_a_code_are_reported(table):
    fit, uncoded = counted(table), ((table["code"] == "") & table["text"].str.contains("rent|buses")).sum()
    assert fit.statuses().set_index("status")["n"]["uncoded"] == uncoded
    assert f"leave out {uncoded} answers without a code" in fit.coding.respondents.source.notes[-1]


def test_every_layout_gives_the_same_shares(table, tmp_path):
    expected = counted(table).shares()
    wide = table.drop(columns="code").join(flags(table))
    several = table.join(table["code"].str.split("|", expand=True).add_prefix("code_").fillna(""))
    for fit in (counted(wide, LABELS), counted(several, "code_*"), counted(table[::-1])):
        assert fit.shares()["label"].equals(expected["label"])
        assert np.allclose(fit.shares()[["share", "se"]], expected[["share", "se"]])
    labels = {label: {0: "Not mentioned", 1: "Mentioned"} for label in LABELS}
    pyreadstat.write_sav(wide, tmp_path / "wide.sav", variable_value_labels=labels)
    survey = st.read_survey(tmp_path / "wide.sav", "text", "id", weight="weight")
    assert np.allclose(st.MoU().fit(survey, codes=LABELS).shares()["share"], expected["share"])


def test_numbers_take_their_labels_and_a_missing_code_is_no_code(tmp_path):
    numbers = pd.DataFrame({"text": ["some words"] * 8, "code": [1, 1, 1, 2, 2, 2, 2, -9]})
    pyreadstat.write_sav(numbers, tmp_path / "a.sav", variable_value_labels={"code": {1: "Rent", 2: "Buses"}})
    fit = st.MoU().fit(st.read_survey(tmp_path / "a.sav", "text"), codes="code")
    assert mentions(fit).to_dict() == pytest.approx({"Buses": 4 / 7, "Rent": 3 / 7})


def test_a_codebook_merges_and_nets_them(table):
    frame = st.Codebook.from_keywords(dict.fromkeys(LABELS, "")).merge(["Rent", "Parks"], "Places")
    has = flags(table).dropna()
    expected = np.average(has["Rent"] + has["Parks"] > 0, weights=table["weight"][has.index])
    assert mentions(counted(table, codebook=frame, embeddings=False))["Places"] == pytest.approx(expected)


def test_a_check_corrects_them(table):
    fit = counted(table)
    checked = fit.with_check(fit.check_sample(150).assign(code="Rent")).mentions().set_index("label")
    assert checked["coded_by"]["Rent"] == "corrected" and checked["share"]["Rent"] > 0.85


def test_doubtful_columns_are_refused_and_nothing_is_predicted(table):
    wide = table.join(flags(table))
    for changed, codes, message in (
        (wide.assign(Rent=wide["Rent"].mask(wide.index < 9)), LABELS, "are blank"),
        (wide.assign(Rent=wide["Rent"] * 2), LABELS, "hold other values"),
        (table.assign(code=""), "code", "No row has a code"),
        (table, "cod", "cod"),
    ):
        with pytest.raises(st.InputError, match=message):
            counted(changed, codes)
    with pytest.raises(st.InputError, match="cannot code other answers"):
        counted(table).predict(["late buses"])


def test_the_command_writes_everything_without_any_usable_text(table, tmp_path):
    table.assign(text="").to_csv(tmp_path / "survey.csv", index=False)
    command = f"fit {tmp_path}/survey.csv --text text --weight weight --codes code --fixed group --out {tmp_path}/out"
    done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    assert np.allclose(mentions(st.load(tmp_path / "out")), mentions(counted(table)))
    assert "counted as given" in (tmp_path / "out/report.html").read_text()


@pytest.fixture(scope="module")
def tidy(table):
    """Just those with a code have a text."""
    return table.assign(text=np.where(table["code"] == "", "", "some words"))


def assert_same(fit, tidy):
    pd.testing.assert_series_equal(mentions(fit), mentions(counted(tidy)))


@pytest.mark.parametrize("empty", ["NA", "#NULL!", "-", "n/a", ".", "other"])
def test_what_a_tool_writes_for_no_answer_is_no_code(tidy, empty):
    assert_same(counted(tidy.assign(code=tidy["code"].replace("", empty))), tidy)


@pytest.mark.parametrize("label", ["NA", "No reply", "99"])
def test_a_codebook_makes_a_code_of_it(tidy, label):
    given = tidy.assign(code=tidy["code"].replace("", label))
    frame = st.Codebook.from_keywords(dict.fromkeys([*LABELS, label], ""))
    share = np.average(tidy["code"] == "", weights=tidy["weight"])
    assert mentions(counted(given, codebook=frame, embeddings=False))[label] == pytest.approx(share)
    with pytest.raises(st.InputError, match=f"'{label}' may be a code or stand for no answer"):
        counted(given.assign(code=given["code"].replace("Rent", "Rent|NA") if label == "NA" else given["code"]))


@pytest.mark.parametrize(("missing", "told"), [(9, ""), (99, "=1")])
def test_a_row_of_nines_is_uncoded(tidy, missing, told):
    assert_same(counted(tidy.join(flags(tidy).fillna(missing)), [label + told for label in LABELS]), tidy)


def test_deciphers_denials_say_no(tidy):
    wide = flags(tidy).apply(lambda has: has.map({1: has.name, 0: f"NO TO: {has.name}"}))
    assert_same(counted(tidy.join(wide.add_prefix("q_")), "q_*"), tidy)


@pytest.mark.parametrize(("yes", "no", "mark"), [("1", "", "1"), ("1", "-99", "1"), (None, "", "*")])
def test_the_advice_on_unmarked_answers_can_be_followed(tidy, yes, no, mark):
    wide = tidy.join(flags(tidy).apply(lambda has: has.map({1: yes or has.name, 0: no})).add_prefix("q_"))
    with pytest.raises(st.InputError) as refusal:
        counted(wide, "q_*")
    assert f"--codes 'q_*={mark}'" in str(refusal.value)
    assert np.allclose(mentions(counted(wide, f"q_*={mark}")), mentions(counted(tidy)))


def from_spss(table, path, codebook=None, **labels):
    pyreadstat.write_sav(table, path / "a.sav", **labels)
    survey = st.read_survey(path / "a.sav", "text", "id", weight="weight")
    return st.MoU(codebook=codebook, embeddings=False).fit(survey, codes="q_*")


def test_value_labels_on_the_first_column_serve_for_all(tidy, tmp_path):
    numbers = {"buses": 1, "parks": 2, "rent": 3, "other": 4}
    slots = tidy["code"].str.lower().str.split(r" ?\| ?", expand=True).apply(lambda slot: slot.map(numbers))
    labels = {"q_0": {number: label.title() for label, number in numbers.items()}}
    assert_same(from_spss(tidy.join(slots.add_prefix("q_")), tmp_path, variable_value_labels=labels), tidy)


def test_numbered_columns_take_their_variable_labels(tidy, tmp_path):
    names = ["q_1", "q_2", "q_3"]
    wide, labels = tidy.join(flags(tidy).set_axis(names, axis=1)), dict(zip(names, LABELS, strict=True))
    fit = from_spss(wide, tmp_path, column_labels=labels)
    assert_same(fit, tidy)
    for frame in (fit.codebook, *(st.Codebook.from_keywords(dict.fromkeys(own, "")) for own in (names, LABELS))):
        again = mentions(from_spss(wide, tmp_path, frame, column_labels=labels))
        assert list(again.index) == frame.labels and np.allclose(again, mentions(fit))
