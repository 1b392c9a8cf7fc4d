import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.analysis.codebook import Entry
from surveytopics.analysis.coders.semantic import nets
from surveytopics.analysis.inputs import clause_vectors
from surveytopics.cli import app
from surveytopics.preprocess.text import encoder
from surveytopics.preprocess.text.encoder_files import EncoderUnavailableError

THEMES = {
    "rent": ["rent is too high", "rent keeps rising", "cheaper rent"],
    "buses": ["late buses", "more buses at night", "buses are crowded"],
    "potholes": ["potholes on my street", "fix the potholes", "potholes everywhere"],
}
STREETS = {text: 20 for texts in THEMES.values() for text in texts} | {"cheaper rent, and fix the potholes": 20}


def survey_of(counts):
    return st.Survey(pd.DataFrame({"text": np.repeat(list(counts), list(counts.values()))}), "text")


def by_label(table):
    return table.set_index("label")["share"].round(3).drop("other", errors="ignore").to_dict()


@pytest.fixture(scope="module")
def fit(demo):
    return st.MoU(8).fit(demo, seed=1)


@pytest.fixture(scope="module")
def streets():
    return st.MoU().fit(survey_of(STREETS))


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_):
        raise EncoderUnavailableError("There is no network.")

    monkeypatch.setattr(clause_vectors, "load_encoder", refuse)
    monkeypatch.setattr(clause_vectors.Pin, "find", refuse)


def test_the_demos_true_themes_are_found(fit):
    truth = st.synthetic_survey().frame["true_theme"]
    table = pd.crosstab(truth, fit.answers()["topic"]).drop(index="other", columns=0)
    assert table.idxmax(axis=1).is_unique and (table.max(axis=1) / table.sum(axis=1)).min() > 0.9
    assert {"traffic", "buses", "water"} <= {label.split(", ")[0] for label in fit.codebook.labels}


def test_an_answer_mentions_each_clauses_theme_and_the_first_is_its_main_one(streets):
    assert by_label(streets.shares()) == pytest.approx({"rent": 0.4, "buses": 0.3, "potholes": 0.3}, abs=0.01)
    assert by_label(streets.mentions()) == {"rent": 0.4, "buses": 0.3, "potholes": 0.4}


@pytest.mark.parametrize(
    ("counts", "shares"),
    [
        ({"safe": 70, "parking": 20, "not safe": 10}, {"safe": 0.7, "parking": 0.2, "not safe": 0.1}),
        ({"parking": 30, "none": 25, "no": 25, "nothing": 20}, {"nothing": 0.7, "parking": 0.3}),
        ({"nothing": 700, "everything": 8, "parking": 292}, {"nothing": 0.7, "parking": 0.292}),
        ({"parking": 94, **dict.fromkeys(["1", "2", "3", "4", "5", "6"], 1)}, {"parking": 0.94}),
        ({"safe": 700, "not safe": 15, "parking": 285}, {"safe": 0.7, "parking": 0.285, "not safe": 0.015}),
        ({"hospitals": 50, "schools": 30, "pensions": 20}, {"hospitals": 0.5, "schools": 0.3, "pensions": 0.2}),
        ({"IT": 50, "9/11": 30, "👍": 20}, {"IT": 0.5, "9/11": 0.3, "👍": 0.2}),
        ({"late buses": 19, "buses are crowded": 20, "rent is too high": 1}, {"buses": 0.975}),
        ({"rent": 30, "crime": 30, "honestly, rent": 25, "honestly, crime": 15}, {"rent": 0.55, "crime": 0.45}),
        ({"rent": 30, "crime": 30, "rent and that is not good": 40}, {"rent": 0.7, "crime": 0.3}),
    ],
)
def test_plain_answers_give_plain_topics(counts, shares):
    assert by_label(st.MoU().fit(survey_of(counts)).shares()) == pytest.approx(shares, abs=0.002)


def test_like_words_are_two_topics_in_one_net():
    counts = {"illness": 30, "disease": 20, "traffic": 30, "noise": 20}
    assert by_label(st.MoU().fit(survey_of(counts)).mentions())["illness + disease"] == 0.5
    listed = st.MoU().fit(survey_of(counts | {"illness, disease": 25}))
    assert by_label(listed.mentions()).items() >= {"illness": 0.44, "disease": 0.36, "illness + disease": 0.6}.items()


def test_a_word_that_most_write_alone_is_mentioned_wherever_it_stands():
    within = {f"{place} rent greed": 2 for place in ("apartment", "housing", "flat", "monthly", "tenant", "high")}
    fit = st.MoU(4).fit(survey_of(STREETS | {"greed": 40} | within))
    assert by_label(fit.mentions())["greed"] == round(52 / 252, 3)


def test_a_small_theme_does_not_draw_a_large_one_out_of_its_net():
    # Theme 2 is closest to theme 1, and unlike theme 0. The other 37 are unrelated.
    cosines = np.eye(40)
    cosines[0, 1] = cosines[1, 0] = 0.55
    cosines[1, 2] = cosines[2, 1] = 0.6
    sizes = np.array([0.2, 0.2, *[0.01] * 38])
    centres, apart = np.linalg.cholesky(cosines), np.zeros((40, 40), bool)
    assert [list(net) for net in nets.linked(centres, sizes, apart, 0.28)] == [[0, 1, 2]]
    apart[0, 1] = apart[1, 0] = True
    assert [list(net) for net in nets.linked(centres, sizes, apart, 0.28)] == [[1, 2]]


def test_a_word_that_mostly_narrows_another_is_no_part_of_the_label():
    drinks = {"wine": 30, "wine is sour": 25, "the wine was sour": 20, "sour grapes": 12, "sour merlot": 6}
    drinks |= dict.fromkeys(["merlot", "shiraz", "claret", "rioja", "champagne"], 12)
    labels = st.MoU(2).fit(survey_of(drinks | {"late buses": 100})).codebook.labels
    assert any(label.startswith("wine") and "sour" not in label.split(", ") for label in labels), labels


def test_meaning_is_coded_without_a_keyword_and_gibberish_is_not(fit):
    coded = fit.predict(["automobiles stuck on the freeway", "skdjf qpwoeiru", "zzqx vbnmk"])
    assert list(coded["label"]) == ["traffic", "other", "other"]


def test_neither_row_order_nor_batch_matters(fit):
    frame = st.synthetic_survey().frame
    first, second = (
        st.MoU(8).fit(st.Survey(rows, "text", weight="weight"))
        for rows in (frame, frame.sample(frac=1, random_state=1))
    )
    assert first.codebook == second.codebook
    texts = frame["text"].dropna().head(5).tolist()
    alone = pd.concat([fit.predict([text]) for text in texts])
    np.testing.assert_allclose(alone["probability"], fit.predict(texts)["probability"], atol=1e-9)


def test_a_renamed_codebook_file_changes_no_number(demo, fit, tmp_path):
    fit.codebook.rename({"water": "Anything else"}).save(tmp_path / "codebook.csv")
    again = st.MoU(codebook=tmp_path / "codebook.csv").fit(demo, seed=5)
    np.testing.assert_allclose(again.shares()[["share", "se"]], fit.shares()[["share", "se"]], atol=1e-9)
    np.testing.assert_array_equal(again.coding.mentions, fit.coding.mentions)


def test_a_codebook_of_an_earlier_version_codes_and_says_that_numbers_may_differ(streets):
    earlier = tuple(replace(e, vectors=("v" + e.vectors[0][1:],)) for e in streets.codebook.entries)
    for entries, is_noted in ((earlier, True), (streets.codebook.entries, False)):
        again = st.MoU(codebook=st.Codebook(entries, complete=True)).fit(survey_of(STREETS))
        assert by_label(again.mentions()) == by_label(streets.mentions())
        assert any("may differ" in note for note in again.coding.respondents.source.notes) == is_noted


def test_typical_answers_say_more_than_the_label_and_differ():
    buses = {"Buses.": 60, "buses": 30, "the buses run late at night": 3, "buses run late at night": 2}
    buses |= {"buses are dirty and crowded": 2, "my aunt once painted zebras on buses": 1}
    fit = st.MoU(2).fit(survey_of(buses | {"rent": 50}))
    typical = fit.examples(2).query("kind == 'typical'").groupby("topic")["text"].agg(list)
    assert typical[1] == ["the buses run late at night", "buses are dirty and crowded"] and typical[2] == ["rent"]


def test_merged_topics_are_a_union_and_deleted_ones_become_other():
    survey = survey_of(STREETS)
    codebook = st.MoU().fit(survey).codebook
    merged = st.MoU(codebook=codebook.merge(["rent", "potholes"], "both")).fit(survey)
    assert by_label(merged.mentions()) == {"both": 0.7, "buses": 0.3}
    only = replace(codebook, entries=(codebook.entries[codebook.position("buses")],))
    assert by_label(st.MoU(codebook=only).fit(survey).shares()) == {"buses": 0.3}
    assert by_label(st.MoU(codebook=replace(only, complete=False)).fit(survey).mentions())["rent"] == 0.4


def test_descriptions_alone_code_the_answers(tmp_path):
    frame = {"label": ["Housing", "Transit", "Pets"], "description": ["The cost of renting", "Bus service", "Dogs"]}
    pd.DataFrame(frame).to_csv(tmp_path / "frame.csv", index=False)
    fit = st.MoU(codebook=tmp_path / "frame.csv").fit(survey_of(dict.fromkeys(THEMES["rent"] + THEMES["buses"], 10)))
    assert by_label(fit.shares()) == {"Housing": 0.5, "Transit": 0.5, "Pets": 0.0}
    assert fit.predict(["my dog"])["label"][0] == "Pets"


def test_a_code_that_is_added_with_a_description_takes_its_answers_from_a_found_theme():
    survey = survey_of({"late buses": 40, "late trains": 20, "crowded trains": 20, "rent is too high": 20})
    found = st.MoU(2).fit(survey).codebook.rename({1: "Transit"})
    added = Entry("Trains", description="Railway services"), Entry("Pets", description="Cats and dogs")
    shares = by_label(st.MoU(codebook=replace(found, entries=(*found.entries, *added))).fit(survey).mentions())
    assert (shares["Trains"], shares["Pets"]) == (0.4, 0)


def test_keywords_alone_are_coded_from_words_and_with_an_encoder_they_still_win():
    survey = survey_of({"parks": 40, "parking": 10, "law and order": 20, "rent is too high": 30})
    keywords = {"Parks": "parks", "Parking": "parking", "Crime": "law and order"}
    codebook = st.Codebook.from_keywords(keywords, complete=True)
    assert st.MoU(codebook=codebook).fit(survey).coder.name == "anchored"
    fit = st.MoU(codebook=codebook, embeddings=True).fit(survey)
    assert by_label(fit.shares()) == by_label(fit.mentions()) == {"Parks": 0.4, "Crime": 0.2, "Parking": 0.1}


@pytest.mark.parametrize(
    ("change", "message"), [(lambda v: "v0" + v[1:], "another encoder"), (lambda v: v[:99], "damaged")]
)
def test_a_foreign_or_damaged_vector_is_refused(streets, change, message):
    entries = tuple(replace(entry, vectors=(change(entry.vectors[0]),)) for entry in streets.codebook.entries)
    with pytest.raises(st.InputError, match=message):
        st.MoU(codebook=st.Codebook(entries, complete=True)).fit(survey_of(STREETS))


def test_a_refit_encodes_nothing_and_saved_results_open_without_the_encoder(streets, tmp_path, monkeypatch):
    monkeypatch.delattr(encoder.Encoder, "encode")
    assert len(st.MoU(2).fit(survey_of(STREETS)).codebook.entries) == 2
    folder = streets.save(tmp_path, report=False)
    monkeypatch.delattr(clause_vectors.PinnedEncoder, "encode")
    pd.testing.assert_frame_equal(st.load(folder).mentions(), streets.mentions())


def test_without_the_encoder_the_default_goes_on_from_words_and_records_it(offline, tmp_path):
    pd.DataFrame({"text": np.repeat(list(STREETS), 20)}).to_csv(tmp_path / "survey.csv", index=False)
    run = CliRunner().invoke(app, ["fit", str(tmp_path / "survey.csv"), "--text", "text", "--out", str(tmp_path / "r")])
    record = json.loads((tmp_path / "r" / "run.json").read_text(encoding="utf-8"))
    assert "from their words alone" in run.output and record["command"].endswith("--no-embeddings")
    assert record["encoder"] is None and record["settings"]["embeddings"] is False


def test_without_the_encoder_what_needs_it_is_an_error(streets, offline):
    closed = st.Codebook.from_keywords({"Housing": []}, complete=True)
    for model in (st.MoU(embeddings=True), st.MoU(codebook=closed), st.MoU(codebook=streets.codebook)):
        with pytest.raises(st.InputError, match="no network"):
            model.fit(survey_of(STREETS))
    with pytest.raises(st.InputError, match="no network"):
        streets.predict(["a text that was never encoded"])


def test_predict_notices_a_changed_encoder(tmp_path):
    folder = shutil.copytree(encoder.load_encoder(encoder.ENGLISH_ENCODER).folder, tmp_path / "encoder")
    saved = st.MoU(embeddings=str(folder)).fit(survey_of(STREETS)).save(tmp_path / "results", report=False)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    with pytest.raises(st.InputError, match="checksum differs"):
        st.load(saved).predict(["another text that was never encoded"])


def test_the_shortcut_for_large_files_is_stored_and_agrees_with_the_encoder(demo, fit, tmp_path, monkeypatch):
    monkeypatch.setattr(clause_vectors, "MOST_ENCODED", 100)
    monkeypatch.setattr(clause_vectors, "SHORTCUT_CLAUSES", 300)
    quick = st.MoU(codebook=fit.codebook).fit(demo)
    assert (quick.answers()["label"] == fit.answers()["label"])[fit.answers()["label"].notna()].mean() > 0.95
    monkeypatch.undo()
    predicted = st.load(quick.save(tmp_path, report=False)).predict(demo)
    pd.testing.assert_frame_equal(predicted.iloc[:, :5], quick.answers())


def test_the_pymc_model_has_the_weighted_likelihood(demo, fit):
    model, evidence = st.MoU(8).to_pymc(demo, seed=1), fit.coding.evidence
    shares = np.random.default_rng(0).dirichlet(np.ones(9))
    expected = fit.coding.answers.weights @ np.log(evidence.likelihoods[evidence.of_answer] @ shares)
    found = model["pseudo_likelihood"].eval({model["topic_shares"]: shares}, mode="FAST_COMPILE")
    assert found == pytest.approx(expected)
