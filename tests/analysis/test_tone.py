"""Praise and complaint. Every answer here is synthetic."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import surveytopics as st
from surveytopics.analysis.codebook import Entry
from surveytopics.analysis.codings.tones import TONES
from surveytopics.analysis.human.cells import read_cells
from surveytopics.analysis.human.tone_cells import read_tones, without_marks
from surveytopics.analysis.inputs.answers import distinct_form, quote_print
from surveytopics.analysis.report.content import Content
from surveytopics.analysis.tables.tones import are_opinions
from surveytopics.models.tone import words

SUBJECTS = ["staff", "food", "rooms", "parking"]
FRAME = st.Codebook(
    tuple(Entry(name, (name,), net="house" * (name in ("food", "rooms"))) for name in SUBJECTS), complete=True
)
# No list has the last word of either side, so only a person knows its tone.
VERDICTS = {"positive": ["great", "lovely", "not bad", "bonzer"], "negative": ["awful", "not good", "poor", "naff"]}
MODEL = st.MoU(codebook=FRAME, tone=True, embeddings=False, language="en")


def guests(count=400, seed=0):
    """With the true `code` and `tone` of each answer."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(count):
        subjects = rng.choice(SUBJECTS, rng.integers(1, 3), replace=False)
        tones = [rng.choice(list(VERDICTS), p=[0.8, 0.2] if name == "staff" else [0.4, 0.6]) for name in subjects]
        parts = [f"the {name} was {rng.choice(VERDICTS[tone])}" for name, tone in zip(subjects, tones, strict=True)]
        joint = " and " if len(set(tones)) == 1 else rng.choice([" but ", ". "])
        rows.append((joint.join(parts), "|".join(subjects), "|".join(tones)))
    table = pd.DataFrame(rows, columns=["text", "code", "tone"])
    return table.assign(
        id=np.arange(count).astype(str), weight=rng.uniform(1, 3, count), group=rng.choice([*"abc"], count)
    )


def survey_of(rows, text="text", **more):
    return st.Survey(rows.drop(columns=["tone"], errors="ignore"), text, "id", weight="weight", **more)


def filled(sheet, rows):
    return sheet.assign(**rows.set_index("id").loc[sheet["id"], ["code", "tone"]].to_dict("list"))


def true_tones(rows):
    pairs = (zip(codes.split("|"), tones.split("|"), strict=True) for codes, tones in rows[["code", "tone"]].to_numpy())
    return pd.DataFrame(map(dict, pairs))[SUBJECTS].fillna("")


def found_tones(fit, **which):
    return fit.tones(**which)[SUBJECTS].astype(object).fillna("")


@cache
def plain():
    rows = guests()
    return rows, MODEL.fit(survey_of(rows), by="group")


@pytest.mark.parametrize(
    ("clause", "sign"),
    [
        ("not very helpful", -1),
        ("no problem at all", 1),
        ("it would be nice if it were clean", -1),
        ("could not have been better", 1),
        ("i do not think it could be improved", 1),
        ("answer quicker", -1),
        ("quicker than i thought", 0),
        ("nothing excellent service", 1),
        ("nothing was explained", -1),
        ("nothing wrong", 1),
        ("nothing good", -1),
        ("nothing for me", 0),
    ],
)
def test_words_are_read_with_their_denials_and_wishes(clause, sign):
    assert np.sign(words.judged(clause)[0]) == sign


def test_a_question_leans_by_its_words():
    leans = {
        "What went well?": 1,
        "What didn't you enjoy?": -1,
        "What did you like least?": -1,
        "How well did we do?": 0,
    }
    leans |= {"what_could_be_improved": -1, "Your likes and dislikes": 0, "Q7": None}
    assert {question: words.asked_for(question) for question in leans} == leans


def test_an_answer_that_praises_one_subject_and_faults_another_gets_both():
    rows, fit = plain()
    known = ~rows["text"].str.contains("bonzer|naff")
    assert (rows["tone"][known] == "positive|negative").sum() > 10
    assert found_tones(fit)[known].equals(true_tones(rows)[known].astype(object))


def test_found_themes_get_the_tones_of_words_that_only_the_encoder_knows():
    texts = ["heavenly staff", "the food was inexcusable", "the rooms were divine", "parking is an ordeal"]
    fit = st.MoU(4, tone=True, language="en").fit(st.Survey(pd.DataFrame({"text": texts * 15}), "text"))
    assert not any(words.judged(text)[0] for text in texts)
    assert fit.predict(texts)["tone"].tolist() == ["positive", "negative"] * 2


def test_a_bare_subject_takes_the_tone_of_its_question_and_nothing_is_no_complaint():
    questions = ["What did you enjoy?", "What should we change?", "Anything else?"]
    texts = ["Parking", "Nothing", "Nothing, the parking was great", "The parking and the staff were dreadful"]
    rows = pd.DataFrame([(q, t, "all") for q in questions for t in texts], columns=["asked", "text", "code"])
    survey = st.Survey(rows, "text", question_column="asked")
    tones = st.MoU(tone=True, embeddings=False, language="en").fit(survey, codes="code").tones()["all"]
    assert tones.to_numpy().reshape(3, 4).T.tolist() == [
        ["positive", "negative", "neutral"],
        ["neutral"] * 3,
        ["positive"] * 3,
        ["negative"] * 3,
    ]


def test_other_languages_need_the_encoder():
    survey = st.Survey(pd.DataFrame({"text": ["Das Essen war gut"] * 5, "code": "Essen"}), "text")
    with pytest.raises(st.InputError, match="English alone"):
        st.MoU(tone=True, embeddings=False, language="de").fit(survey, codes="code")


def test_counted_shares_are_weighted_means_and_the_order_of_rows_changes_none():
    rows, fit = plain()
    table, tones = fit.praise_and_complaint().set_index(["side", "label"])["share"], found_tones(fit)
    for side, tone in (("praise", "positive"), ("complaint", "negative")):
        flags = tones.isin([tone, "mixed"]).assign(house=lambda own: own["food"] | own["rooms"])
        assert table[side][flags.columns].to_numpy() == pytest.approx(np.average(flags, 0, rows["weight"]))
    shuffled = MODEL.fit(survey_of(rows.sample(frac=1, random_state=1)))
    assert shuffled.praise_and_complaint()["share"].to_numpy() == pytest.approx(table.to_numpy())


def test_a_person_teaches_words_that_no_list_has_and_is_not_tested_on_their_own_lesson():
    rows = guests(300)
    rows = rows[~rows["code"].str.contains("|", regex=False)].reset_index(drop=True)
    rows["text"] += [f" on day {n}" for n in range(len(rows))]
    model, sheet = st.MoU(codebook=FRAME, tone=True, language="en"), rows[["id", "code", "tone"]][:100]
    slang = rows["text"].str.contains("bonzer|naff") & (rows.index >= 100)
    untaught, taught = model.fit(survey_of(rows)), model.fit(survey_of(rows), coded=sheet)
    right = [(found_tones(fit) == true_tones(rows)).all(axis=1) for fit in (untaught, taught)]
    assert right[1][:100].all() and right[1][slang].mean() > right[0][slang].mean() + 0.15
    contrary = sheet.assign(tone=np.where(sheet.index == 0, "mixed", sheet["tone"]))
    fit = model.fit(survey_of(rows), coded=contrary)
    assert fit.tone_accuracy().set_index("person")["agree"]["mixed"] == 0
    assert fit.predict(rows["text"][0])["tone"][0] == "mixed"


def test_a_check_corrects_the_tones_as_the_difference_estimator_does():
    rows = guests(1500).assign(weight=1.0)
    fit = MODEL.fit(survey_of(rows))
    drawn = rows.sample(400, random_state=0)
    table = fit.with_check(drawn[["id", "code", "tone"]]).shares(of="complaint").set_index("label")
    machine, truth = found_tones(fit) == "negative", true_tones(rows) == "negative"
    for name in SUBJECTS:  # with 0/1 predictions it is the check, poststratified by the machine's code
        expected = truth[name][drawn.index].groupby(machine[name]).mean() @ machine[name].value_counts(normalize=True)
        assert table["share"][name] == pytest.approx(expected, abs=1e-6)
    assert (machine.mean() < table["lower"][SUBJECTS]).any() and set(table["toned_by"]) == {"corrected"}
    untoned = fit.with_check(drawn[["id", "code"]]).shares(of="complaint")
    assert set(untoned["toned_by"]) == {"machine"} and "not checked" in untoned.attrs["note"]
    with pytest.raises(st.InputError, match="A code has no tone in row"):
        fit.with_check(drawn[["id", "code", "tone"]].assign(tone=["", *drawn["tone"][1:]]))


@settings(max_examples=5)
@given(some.integers(0, 1000), some.integers(15, 80), some.sampled_from(["answered", "all"]))
def test_corrected_sides_never_exceed_the_mentions_and_tables_agree(seed, size, base):
    fit, rng = plain()[1].with_base(base), np.random.default_rng(seed)
    sheet = fit.check_sample(size, seed)
    sheet = filled(sheet, plain()[0])
    wrong = rng.random(size) < 0.3
    sheet.loc[wrong, "code"], sheet.loc[wrong, "tone"] = rng.choice([*SUBJECTS, "other"], wrong.sum()), "mixed"
    fit = fit.with_check(sheet.assign(tone=sheet["tone"].mask(rng.random(size) < 0.5, "positive")))

    def table(of):
        tables = fit.shares(of=of).assign(level="all"), fit.shares("group", of=of)
        return pd.concat(tables).pivot(index="level", columns="label", values="share")

    for side in ("praise", "complaint"):
        own = table(side)
        parts, groups = own[["food", "rooms"]], own.drop("all")
        assert (own <= table("mentions") + 1e-9).all(axis=None)
        assert own["house"].between(parts.max(axis=1) - 1e-9, parts.sum(axis=1) + 1e-9).all()
        assert own.loc["all"].between(groups.min() - 1e-9, groups.max() + 1e-9).all()
        assert fit.shares(of=side, sums={"sum": ["food", "rooms"]})["share"][0] == pytest.approx(own["house"]["all"])


def test_several_text_columns_are_counted_apart_and_together():
    rows = plain()[0].assign(likes="the food", dislikes=["food", "parking"] * 200)
    fit = MODEL.fit(survey_of(rows, ["likes", "dislikes"]))
    assert found_tones(fit)["food"][:2].tolist() == ["mixed", "positive"]
    assert found_tones(fit, question="dislikes")["food"][:2].tolist() == ["negative", ""]
    sheet = fit.check_sample(60)
    sheet = sheet.assign(code=sheet["text"].str.removeprefix("the "), tone="negative")
    for own, praised in ((fit, 1), (fit.with_check(sheet), 0)):
        table = own.praise_and_complaint("question").set_index(["question", "side", "label"])["share"]
        assert (table["likes", "praise", "food"], table["dislikes", "praise", "food"]) == pytest.approx((praised, 0))
        assert own.shares(of="praise").set_index("label")["share"]["food"] == pytest.approx(praised)


@pytest.mark.parametrize(
    ("code", "tone", "expected"),
    [
        ("Staff|Food", "negative", "negative negative -"),
        ("Food | Staff", "pos, NEG", "negative positive -"),
        ("2|1", "+|-", "negative positive -"),
        ("Staff; Food", "Staff +; Food −", "positive negative -"),
        ("Staff+ Food-", "", "positive negative -"),
        ("+Staff | -Food", "", "positive negative -"),
        ("Staff (positive), Food: mixed", "", "positive mixed -"),
        ("Staff +/- | Food", "neutral", "mixed neutral -"),
        ("Staff + | Staff -", "", "mixed - -"),
        ("Disney+", "-1.0", "- - negative"),
        ("Disney+ - | Food", "", "- - negative"),
        ("other", "positive", "- - -"),
    ],
)
def test_tones_are_read_as_people_type_them(code, tone, expected):
    frame = st.Codebook.from_keywords({"Staff": [], "Food": [], "Disney+": []})
    read = read_tones(pd.DataFrame({"id": ["1"], "code": [code], "Tone": [tone]}), frame, None, "the sheet")
    tones = read.of(read_cells(read.table["code"], frame, "the sheet")[0])[0]
    assert " ".join([*TONES, "-"][tone] for tone in tones) == expected


@pytest.mark.parametrize("tone", ["n", "5", "+|-|+", "drinks +"])
def test_an_unclear_tone_is_refused(tone):
    with pytest.raises(st.InputError, match="row 1 of the sheet are unclear"):
        read_tones(pd.DataFrame({"id": ["1"], "code": ["staff|food"], "tone": [tone]}), FRAME, None, "the sheet")


def test_marks_are_no_part_of_the_labels_that_a_sheet_defines():
    assert without_marks(pd.Series(["Staff+", "Food -|Staff (neg)"])).tolist() == ["Staff", "Food|Staff"]
    assert without_marks(pd.Series(["Disney+", "Netflix", "Hulu"]))[0] == "Disney+"


def test_a_stored_fit_has_every_table_of_tones(tmp_path):
    rows, fit = plain()
    fit = fit.with_check(filled(fit.check_sample(60), rows))
    again = st.load(fit.save(tmp_path / "results"))
    pd.testing.assert_frame_equal(again.praise_and_complaint("group"), fit.praise_and_complaint("group"))
    codes, tones = (pd.read_csv(tmp_path / "results" / name) for name in ("codes.csv", "tones.csv"))
    assert list(tones) == list(codes) and tones[SUBJECTS].notna().equals(codes[SUBJECTS] == 1)
    predicted = again.predict("Rude staff, but the food was delicious")
    staff, food = (f"tone_{again.codebook.position(name) + 1}" for name in ("staff", "food"))
    assert predicted.loc[0, [staff, food]].tolist() == ["negative", "positive"]
    exported = pyreadstat.read_sav(again.export(tmp_path / "coded.sav"), apply_value_formats=True)[0]
    assert exported[f"{food}_food"].astype(object).fillna("").tolist() == tones["food"].fillna("").tolist()
    book = pd.read_excel(again.tables(tmp_path / "banner.xlsx"), None, header=None, engine="openpyxl")
    complaints = again.shares(of="complaint").set_index("label")["share"]
    assert book["Complaint"].set_index(0)[1]["parking"] == pytest.approx(complaints["parking"])
    page = (tmp_path / "results" / "report.html").read_text(encoding="utf-8")
    assert re.search(r"Most praised</h3>\s*<ol>\s*<li><strong><bdi>staff", page)
    quoted = again.quotes(1).set_index(["label", "side"])["text"]
    assert quoted["food", "complaint"].removeprefix("the food was ") in VERDICTS["negative"]


def test_a_public_report_has_no_quote_and_no_side_that_rests_on_few(tmp_path):
    counts = {
        "lovely staff": 40,
        "rude staff": 2,
        "great food": 30,
        "awful food": 20,
        "great parking": 9,
        "poor parking": 8,
    }
    counts |= {"great rooms": 30, "dirty rooms": 3, "rooms": 10}
    fit = MODEL.fit(st.Survey(pd.DataFrame({"text": np.repeat(list(counts), list(counts.values()))}), "text"))
    sides = Content(fit._result, public=True).tones.sides
    withheld = {(side, row["label"]) for side, rows in sides.items() for row in rows if row["withheld"]}
    # The mentions less the praise would give the complaints of staff back, and the net less food those of rooms.
    assert withheld >= {("complaint", "staff"), ("praise", "staff"), ("complaint", "rooms")}
    assert withheld & {("complaint", "food"), ("complaint", "house")} and not withheld & {("praise", "parking")}
    page = fit.report(tmp_path / "public.html", public=True).read_text(encoding="utf-8")
    assert "Most faulted that can be shown" in page and "<q " not in page and ">1.3%" not in page
    assert "<bdi>staff</bdi> (27.6%)" in page.partition("may be incomplete")[2].partition("</p>")[0]


def test_tones_are_suggested_for_opinions_alone(demo_fit):
    assert are_opinions(plain()[1].coding) and not are_opinions(demo_fit.coding)
    with pytest.raises(st.InputError, match="Fit again with --tone"):
        demo_fit.praise_and_complaint()


def test_waves_compare_a_side_and_never_a_persons_tones_with_the_machines():
    rows, fit = plain()
    table = fit.compare_waves(survey_of(rows.assign(text=rows["text"].str.replace("great", "awful"))), of="praise")
    assert (table["difference"] < 0).all()
    sheet = filled(fit.check_sample(60), rows)
    table = fit.with_check(sheet).compare_waves(fit.with_check(sheet.drop(columns="tone")), of="praise", panel=False)
    assert table["difference"].tolist() == pytest.approx([0] * 5)


def test_a_quote_that_a_person_chose_comes_first_on_its_side():
    rows = guests(100)
    text = rows.query("code == 'staff|food' and tone == 'positive|negative'")["text"].iloc[0]
    code = replace(FRAME.entries[0], quotes=(quote_print(distinct_form(pd.Series([text]))[0]),))
    model = st.MoU(codebook=replace(FRAME, entries=(code, *FRAME.entries[1:])), tone=True, embeddings=False)
    first = (own.fit(survey_of(rows)).quotes(1).set_index(["label", "side"])["text"] for own in (MODEL, model))
    assert [own["staff", "praise"] == text for own in first] == [False, True]
