"""One frame for several questions, in a wide file and a long one. The town is synthetic."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import surveytopics as st

KEYWORDS = {"Crime": "crime", "Housing": "rents", "Roads": "potholes"}
MISSED = {"Crime": "thefts", "Housing": "landlords", "Roads": "tarmac"}
LABELS, QUESTIONS = list(KEYWORDS), ["likes", "dislikes"]
MODEL = st.MoU(codebook=st.Codebook.from_keywords(KEYWORDS, complete=True), embeddings=False)
DESIGN = {"id": "id", "weight": "w", "strata": "stratum", "psu": "psu"}


def town(size=900, found=1.0, seed=0):
    """People tend to raise the same things in both questions. The keywords find a mention with the chance `found`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"id": np.arange(size).astype(str), "stratum": np.arange(size) % 10})
    frame = frame.assign(psu=rng.integers(0, 4, size), w=rng.uniform(1, 4, size), sex=rng.choice(["f", "m"], size))
    concern = rng.beta(0.5, 1, (size, 3))
    for question, scale, answering in (("likes", 0.6, 0.6), ("dislikes", 1.0, 0.85)):
        raised, answered = rng.random((size, 3)) < scale * concern, rng.random(size) < answering
        labels = [np.array(LABELS)[row] for row in raised]
        words = [[(KEYWORDS if rng.random() < found else MISSED)[label] for label in own] for own in labels]
        frame[question] = np.where(answered, [" and ".join(own) or "weather" for own in words], "")
        frame[f"true_{question}"] = np.where(answered, ["|".join(own) or "other" for own in labels], "")
    return frame


def long_form(frame):
    return frame.melt([*DESIGN.values(), "sex"], QUESTIONS, "asked", "text")


def wide_fit(frame):
    return MODEL.fit(st.Survey(frame, QUESTIONS, **DESIGN))


def long_fit(frame):
    return MODEL.fit(st.Survey(long_form(frame), "text", **DESIGN, question_column="asked"))


def filled(sheet, frame):
    people = frame.set_index("id")
    return sheet.assign(code=[people.at[id, f"true_{q}"] for id, q in zip(sheet["id"], sheet["question"], strict=True)])


def by_label(table):
    """Each fit numbers its codes by their size."""
    return table.sort_values([key for key in ("question", "label") if key in table], ignore_index=True)


@pytest.fixture(scope="module")
def frame():
    return town()


@pytest.fixture(scope="module", params=[wide_fit, long_fit])
def fit(request, frame):
    return request.param(frame)


@pytest.fixture(scope="module")
def in_r(frame, run_r, tmp_path_factory):
    """On the wide file, as a user of R would work."""
    folder = tmp_path_factory.mktemp("r")
    frame.to_csv(folder / "town.csv", index=False)
    run_r(
        """
        d <- transform(read.csv("town.csv"), a = grepl("crime", likes) + 0, b = grepl("crime", dislikes) + 0,
          in_a = (likes != "") + 0, in_b = (dislikes != "") + 0)
        x <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
        totals <- function(x) svytotal(~a + b + in_a + in_b, x)
        paired <- svyttest(I(b - a) ~ 0, x)
        found <- list(
          all = svymean(~I(b - a), x), answered = svycontrast(totals(x), quote(b / in_b - a / in_a)),
          women = svymean(~I(b - a), subset(x, sex == "f")), likes = svymean(~a, x),
          any = svymean(~pmax(a, b), subset(x, in_a | in_b)))
        table <- data.frame(value = sapply(found, coef), se = sapply(found, SE), p = paired$p.value[1])
        write.csv(data.frame(table, row.names = names(found)), "r.csv")
        """,
        folder,
    )
    return pd.read_csv(folder / "r.csv", index_col=0)


@pytest.mark.parametrize(
    ("name", "base", "group"), [("all", "all", {}), ("answered", "answered", {}), ("women", "all", {"sex": "f"})]
)
def test_two_questions_are_compared_as_r_compares_them(fit, in_r, name, base, group):
    first, second = ({"question": question, **group} for question in reversed(QUESTIONS))
    row = fit.with_base(base).compare(first, second, of="mentions").set_index("label").loc["Crime"]
    assert [row["difference"], row["se"]] == pytest.approx(in_r.loc[name, ["value", "se"]].tolist(), rel=1e-8)
    if name == "all":
        assert np.log(row["p_value"]) == pytest.approx(np.log(in_r.at[name, "p"]), rel=0.02)


def test_shares_of_everyone_and_of_any_column_are_those_of_r(fit, frame, in_r):
    likes = fit.with_base("all").group_shares({"question": "likes"}, of="mentions")
    for name, table in (("likes", likes), ("any", wide_fit(frame).mentions())):
        row = table.set_index("label").loc["Crime"]
        assert [row["share"], row["se"]] == pytest.approx(in_r.loc[name, ["value", "se"]].tolist(), rel=1e-8)


@pytest.mark.parametrize("base", ["answered", "all"])
@pytest.mark.parametrize("of", ["main", "mentions"])
def test_a_wide_file_and_a_long_one_give_the_same_tables(frame, base, of):
    tables = [make(frame).with_base(base).shares(["question", "sex"], of=of) for make in (wide_fit, long_fit)]
    wide, long = (table.astype({"question": str}).sort_values(["question", "sex", "topic"]) for table in tables)
    assert len(wide) >= 2 * 2 * 3
    np.testing.assert_allclose(*(table[["share", "se", "lower", "upper", "n"]] for table in (wide, long)), atol=1e-10)


def test_without_clusters_a_respondents_answers_still_go_together(frame):
    wide = MODEL.fit(st.Survey(frame, QUESTIONS, "id"))
    long = MODEL.fit(st.Survey(long_form(frame), "text", "id", question_column="asked"))
    gaps = frame["dislikes"].str.contains("crime").astype(int) - frame["likes"].str.contains("crime")
    for fit in (wide, long):
        table = fit.with_base("all").compare({"question": "dislikes"}, {"question": "likes"}, of="mentions")
        assert table.set_index("label").at["Crime", "se"] == pytest.approx(gaps.sem())


def test_each_input_row_keeps_one_row(frame):
    codes = wide_fit(frame).codes()
    assert codes["id"].tolist() == frame["id"].tolist()
    assert (codes["Crime"].fillna(0) == (frame["likes"] + frame["dislikes"]).str.contains("crime")).all()
    assert len(long_fit(frame).codes()) == 2 * len(frame)


def test_an_id_repeats_only_across_questions(frame):
    long = long_form(frame)
    with pytest.raises(st.InputError, match="answer one question twice"):
        st.Survey(pd.concat([long, long.iloc[:1]]), "text", "id", question_column="asked")


def test_a_theme_of_the_second_question_alone_is_found(frame):
    flooded = frame.assign(dislikes=frame["dislikes"].mask(frame.index % 4 == 0, "flooding"))
    labels = st.MoU(5, embeddings=False).fit(st.Survey(flooded, QUESTIONS, **DESIGN)).codebook.labels
    assert any("flooding" in label for label in labels)


def test_a_regression_of_everyone_counts_silence_as_no_mention(fit, frame):
    raised = frame[QUESTIONS].map(lambda text: "crime" in text)
    odds = raised.mul(frame["w"], axis=0).sum() / (~raised).mul(frame["w"], axis=0).sum()
    table = fit.with_base("all").regress("Crime", on=["question"])
    assert abs(table["estimate"][1]) == pytest.approx(np.log(odds["dislikes"] / odds["likes"]), rel=1e-6)


def test_every_mention_names_its_question_and_source(fit, frame):
    sheet = filled(fit.check_sample(40), frame).assign(coder="Ana")
    listed = fit.with_check(sheet).coded_mentions()
    for question in QUESTIONS:
        own = listed[(listed["question"] == question) & (listed["label"] == "Crime")]
        assert set(own["id"]) == set(frame["id"][frame[question].str.contains("crime")])
    by_person = listed.merge(sheet[["id", "question"]], how="left", indicator=True)["_merge"] == "both"
    assert by_person.any()
    assert ((listed["source"] == "Ana") == by_person).all()


def test_a_sheet_that_lost_its_questions_gives_the_same_shares_or_a_refusal(frame):
    fit = wide_fit(frame)
    sheet = filled(fit.check_sample(120), frame)
    whole = fit.with_check(sheet).mentions("question")
    pd.testing.assert_frame_equal(fit.with_check(sheet.drop(columns="question")).mentions("question"), whole)
    with pytest.raises(st.InputError, match="Add the column `question`"):
        fit.with_check(sheet[["id", "code"]])
    fit = long_fit(frame)  # where some gave one text to both questions, and only one was drawn
    with pytest.raises(st.InputError, match="Add the column `question`"):
        fit.with_check(filled(fit.check_sample(120), frame).drop(columns="question"))


@pytest.mark.parametrize("make", [wide_fit, long_fit])
def test_a_check_corrects_every_question_and_their_difference(make):
    frame = town(1500, found=0.6, seed=1)
    asked = {
        "questions": lambda fit: fit.mentions("question"),
        "everyone": lambda fit: fit.with_base("all").mentions("question"),
        "pooled": lambda fit: fit.mentions(),
        "gap": lambda fit: fit.compare({"question": "likes"}, {"question": "dislikes"}, of="mentions").rename(
            columns={"difference": "share"}
        ),
    }
    said_plainly = frame.replace({MISSED[label]: KEYWORDS[label] for label in LABELS}, regex=True)
    fit, perfect = make(frame), make(said_plainly)
    checked = [fit.with_check(filled(fit.check_sample(300, seed), frame)) for seed in range(30)]
    for ask in asked.values():
        uncorrected, true, *tables = (by_label(ask(each)) for each in (fit, perfect, *checked))
        errors = np.array([table["share"] - true["share"] for table in tables])
        assert np.abs(uncorrected["share"] - true["share"]).mean() > 0.035
        assert np.abs(errors.mean(axis=0)).max() < 0.02
        # The truth is this sample's, so the reported variance should be the check's plus the survey's.
        added = np.mean([table["se"] ** 2 - true["se"] ** 2 for table in tables])
        assert 0.6 < added / np.mean(errors**2) < 1.8


def test_shares_of_everyone_need_the_rows_of_those_who_gave_no_answer(frame):
    fit = MODEL.fit(st.Survey(long_form(frame).query("text != ''"), "text", **DESIGN, question_column="asked"))
    with pytest.raises(st.InputError, match="with a blank text"):
        fit.with_base("all").mentions("question")


def test_waves_refuse_renamed_columns_whose_labels_show_another_order(frame, tmp_path):
    def wave(names):
        path = tmp_path / f"{names[0]}.sav"
        renamed = frame.rename(columns=dict(zip(QUESTIONS, names, strict=True)))
        pyreadstat.write_sav(renamed, path, column_labels={names[0]: "What is good?", names[1]: "What is bad?"})
        return MODEL.fit(st.read_survey(path, sorted(names), **DESIGN))

    with pytest.raises(st.InputError, match="another order"):
        st.Waves({"first": wave(["q1", "q2"]), "second": wave(["q6", "q5"])})
