"""Codes that are applied after the coder: parts of a whole, unions, and added codes. The survey is synthetic."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import surveytopics as st

TEXTS = {
    "waiting": ["waiting weeks for an appointment", "waiting months for a referral", "waiting hours in the corridor"],
    "food": ["lovely food", "the food was cold and awful", "food", "lovely food, but waiting for hours"],
    "parking": ["parking costs", "parking is full, and waiting weeks"],
    "other": ["rude porter", "draughty windows"],
}
PARTS = [st.Entry("before", ("weeks", "months")), st.Entry("on the day", ("hours",))]
FIGURES = ["share", "se", "lower", "upper"]


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"text": rng.choice(np.concatenate(list(TEXTS.values())), 240), "group": rng.choice(["a", "b"], 240)}
    )
    rows = rows.assign(id=np.arange(240), weight=rng.lognormal(0, 0.5, 240), psu=np.arange(240) % 24)
    return st.Survey(rows, "text", "id", weight="weight", psu="psu", synthetic=True)


@pytest.fixture(scope="module")
def plain(survey):
    frame = st.Codebook.from_keywords({word: word for word in ("waiting", "food", "parking")}, complete=True)
    return st.MoU(codebook=frame, embeddings=True, language="en").fit(survey)


@pytest.fixture(scope="module")
def frame(plain):
    return plain.codebook.derive(["waiting"], PARTS).derive([], [st.Entry("rudeness", ("rude",))])


@pytest.fixture(scope="module")
def fit(survey, frame):
    return under(frame, survey)


def under(frame, survey, **sheets):
    return st.MoU(codebook=frame, embeddings=True, language="en").fit(survey, **sheets)


def test_parts_divide_their_whole_and_no_other_number_moves(survey, plain, fit):
    codes, texts = fit.codes().astype({"id": str}), survey.texts["text"]
    assert (codes["before"] + codes["on the day"]).tolist() == plain.codes()["waiting"].tolist()
    assert codes["on the day"].tolist() == texts.str.contains("hours").tolist()
    assert codes["rudeness"].tolist() == texts.str.contains("rude").tolist()
    for by in (None, "group"):
        for of in ("main", "mentions"):
            sums = {"waiting": ["before", "on the day"], "food": ["food"], "parking": ["parking"]}
            after, before = fit.shares(by, of=of, sums=sums), plain.shares(by, of=of, sums={n: [n] for n in sums})
            np.testing.assert_allclose(after[FIGURES], before[FIGURES], atol=1e-9)


def test_a_parts_main_share_and_error_are_those_of_a_count_where_answers_are_certain(survey, fit):
    """Keywords leave a mixture little doubt, so its share is nearly the weighted mean, whose error is known."""
    is_main = fit.answers()["label"].to_numpy()[:, None] == np.array(["before", "on the day", "rudeness"])
    counted = fit.coding.base.sample.mean(is_main, fit.coding.base.sample.weights)
    table = fit.shares().set_index("label").loc[["before", "on the day", "rudeness"]]
    np.testing.assert_allclose(table["share"], counted.shares, atol=0.005)
    np.testing.assert_allclose(table["se"], np.linalg.norm(counted.deviations, axis=0), rtol=0.05)


def test_a_saved_fit_and_its_codebook_code_new_answers(survey, fit, tmp_path):
    folder = fit.save(tmp_path / "results", report=False)
    loaded, read = st.load(folder), st.Codebook.read(folder / "codebook.csv")
    assert read == fit.codebook
    pd.testing.assert_frame_equal(loaded.shares("group"), fit.shares("group"))
    new = loaded.predict(["a long waiting list for my operation", "waiting all night on a trolley", "so rude"])
    assert new["label"].tolist() == ["before", "on the day", "rudeness"]


def test_teaching_a_part_teaches_its_whole(survey, frame):
    texts = survey.texts["text"]
    labels = {"draughty windows": "on the day", "lovely food": "food", "parking costs": "parking"}
    sheet = pd.DataFrame({"id": survey.ids, "code": texts.map(labels).to_numpy()}).dropna()[:20]
    taught = under(frame, survey, coded=sheet)
    assert taught.codes()["on the day"][(texts == "draughty windows").to_numpy()].all()
    assert taught.coder.underlying.score(taught.coding.answers).mentions[texts == "draughty windows"].any(axis=1).all()


def test_a_sheet_from_before_the_split_still_gives_its_whole(survey, frame):
    texts = survey.texts["text"]
    labels = {"draughty windows": "waiting", "lovely food": "food", "parking costs": "parking"}
    sheet = pd.DataFrame({"id": survey.ids, "code": texts.map(labels).to_numpy()}).dropna()[:20]
    parts = under(frame, survey, coded=sheet).codes()[["before", "on the day"]]
    assert (parts[(texts == "draughty windows").to_numpy()].sum(axis=1) == 1).all()


@settings(max_examples=20, deadline=None)
@given(
    some.lists(some.tuples(some.sampled_from(["divide", "merge", "add", "rename"]), some.integers(0, 9)), max_size=5)
)
def test_any_edits_keep_the_coders_frame_and_read_back(tmp_path_factory, plain, edits):
    frame, path = plain.codebook.derive([], [st.Entry("made")]), tmp_path_factory.mktemp("frames") / "codebook.csv"
    for turn, (edit, number) in enumerate(edits):
        label = frame.labels[number % len(frame.labels)]
        if edit == "divide":
            frame = frame.derive([label], [st.Entry(label), st.Entry(f"part {turn}", tones=("negative", "mixed"))])
        elif edit == "merge":
            frame = frame.merge([label, next(e.label for e in frame.entries if e.within)], f"union {turn}")
        elif edit == "add":
            frame = frame.derive([], [st.Entry(f"added {turn}", likeness=0.5)])
        else:
            frame = frame.rename({label: f"name {turn}"})
    meanings = (
        {(e.id, e.read_as or e.label, e.vectors) for e in own.entries} for own in (frame.underlying, plain.codebook)
    )
    assert next(meanings) == next(meanings)
    frame.save(path)
    assert st.Codebook.read(path) == replace(frame, complete=True)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,,,,\nb,c,,,", "within 'c', which the codebook lacks"),
        ("a,b,,,\nb,a,,,", "within itself"),
        ("a,,,,\nb,a,glad,,", "must be among"),
        ("a,,,,\nb,*,,70%,", "from -1 to 1"),
        ("a,,negative,,", "needs a `within`"),
        ("a,,,,maybe", "yes, no or empty"),
    ],
)
def test_a_wrong_cell_is_named(tmp_path, rows, message):
    (tmp_path / "frame.csv").write_text(f"label,within,tone,likeness,counted\n{rows}\n")
    with pytest.raises(st.InputError, match=message):
        st.Codebook.read(tmp_path / "frame.csv")


def test_parts_by_tone_follow_the_clause_on_their_subject_in_a_later_wave_too(survey, plain, tmp_path):
    parts = [st.Entry("praise", tones=("positive", "mixed")), st.Entry("rest"), st.Entry("blame", tones=("negative",))]
    fit, texts = under(plain.codebook.derive(["food"], parts), survey), survey.texts["text"]
    assert fit.codes()["praise"].tolist() == texts.str.contains("lovely").tolist()
    assert fit.codes()["blame"].tolist() == texts.str.contains("awful").tolist()
    loaded = st.load(fit.save(tmp_path / "results", report=False))
    assert loaded.predict(["disgusting food", "the food was excellent"])["label"].tolist() == ["blame", "praise"]
    assert (loaded.compare_waves(survey)["difference"].abs() < 1e-9).all()
