"""Several waves under one frame."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.analysis.estimation import variance
from surveytopics.analysis.estimation.estimate import Estimate, difference_table
from surveytopics.analysis.waves import panel
from surveytopics.cli import app
from surveytopics.preprocess.respondents import respondents_of

FRAME = st.Codebook.from_keywords({"Rent": "rent", "Crime": "crime"}, complete=True)


def town(seed, size=400, rent=0.4, other=0.1):
    """Invented answers, in which "dogs" has no code."""
    rng = np.random.default_rng(seed)
    chances = np.array([rent, 0.85 - rent - other, other, 0.1, 0.05])
    texts = {
        name: rng.choice(["rent", "crime", "dogs", "", "pass it on"], size, p=chances) for name in ("text", "more")
    }
    groups = {name: rng.choice(["yes", "no"], size) for name in ("owner", "voter")}
    return pd.DataFrame({"id": np.arange(size), "w": rng.uniform(0.5, 3, size), **texts, **groups})


def fitted(table, text="text", model=None, **design):
    survey = st.Survey(table, text, "id", **{"weight": "w", **design})
    return st.MoU(**{"codebook": FRAME, "embeddings": False, **(model or {})}).fit(survey)


def stacked(table):
    return table.melt(["id", "w", "owner"], ["text", "more"], "asked", "answer")


@pytest.mark.parametrize("of", ["main", "mentions"])
def test_one_frame_gives_one_number_for_a_wave(demo_fit, of):
    survey = st.demo_survey(seed=2, respondents=600)
    own = st.MoU(codebook=demo_fit.codebook).fit(survey)
    for later in (own, survey):
        table = demo_fit.compare_waves(later, of=of).set_index("label")
        for columns, fit in ((["share_1", "later_share"], own), (["share_2", "earlier_share"], demo_fit)):
            shares = fit.shares(of=of).set_index("label")["share"]
            np.testing.assert_allclose(table.loc[shares.index, columns].T, [shares] * 2, atol=1e-6)
    assert table["later_answer_rate"].iloc[0] == own.shares(of=of).attrs["answer_rate"] != table["answer_rate"].iloc[0]


@pytest.mark.parametrize("psu", [None, "psu"])
def test_a_panel_has_the_error_of_the_change_within_people(psu):
    rng = np.random.default_rng(0)
    before = rng.random(600) < 0.4
    after = before ^ (rng.random(600) < 0.1)
    people = pd.DataFrame({"id": np.arange(600), "psu": np.arange(600) % 40})
    waves = [people.assign(text=np.where(rent, "rent", "crime")) for rent in (before, after)]
    waves[1] = waves[1].assign(psu=100 - waves[1]["psu"]).sample(frac=1, random_state=0)
    paired, apart = (
        st.MoU(codebook=FRAME)
        .fit(st.Survey(waves[0], "text", id, psu=psu))
        .compare_waves(st.Survey(waves[1], "text", id, psu=psu), of="mentions")
        for id in ("id", None)
    )
    change = pd.Series(after.astype(int) - before).groupby(people[psu or "id"]).mean()
    assert paired["se"][0] == pytest.approx(change.sem()) and paired["paired"][0] == 600
    assert apart["se"][0] > 1.5 * change.sem() and apart["paired"][0] == 0


def test_a_persons_codes_are_not_compared_with_the_machines():
    survey = st.Survey(pd.DataFrame({"text": ["rent", "crime"] * 50}), "text")
    fit = st.MoU(codebook=FRAME, embeddings=False).fit(survey)
    # The person finds rent in every answer, in both waves alike.
    whole, part = (fit.with_check(fit.check_sample(size).assign(code="Rent")) for size in (100, 60))
    for earlier, later, coded_by in (
        (whole, survey, "machine"),
        (fit, whole, "machine"),
        (whole, whole, "people"),
        (whole, part, "corrected"),
        (part, whole, "corrected"),
    ):
        table = earlier.compare_waves(later, of="mentions").set_index("label")
        assert table["difference"].abs().max() < 0.1 and set(table["coded_by"]) == {coded_by}
        assert table["share_1"]["Rent"] == pytest.approx(0.5 if coded_by == "machine" else 1, abs=0.1)


def test_a_code_that_one_check_did_not_offer_is_corrected_in_neither_wave():
    survey = st.Survey(pd.DataFrame({"text": ["rent", "crime", "dogs", "dogs"] * 50}), "text")
    wider = st.Codebook.from_keywords({"Rent": "rent", "Crime": "crime", "Dogs": "dogs"}, complete=True)
    narrow, fit = (st.MoU(codebook=frame, embeddings=False).fit(survey) for frame in (FRAME, wider))
    earlier, later = (fit.with_check(each.check_sample(100).assign(code="Rent")) for each in (narrow, fit))
    table = earlier.compare_waves(later, of="mentions").set_index("label")
    assert table["coded_by"].to_dict() == {
        "Dogs": "machine",
        "Rent": "corrected",
        "Crime": "corrected",
        "other": "machine",
    }
    assert table["difference"]["Dogs"] == 0 and table["share_1"]["Rent"] > 0.9
    assert table["se"]["Dogs"] == pytest.approx(np.sqrt(2 * 0.25 / 199))


@pytest.mark.parametrize("earlier_size", [1500, 6000])
def test_a_panel_whose_deviations_are_pooled_stays_paired(earlier_size, monkeypatch):
    rng = np.random.default_rng(0)
    before = rng.random(7000) < 0.4
    texts = [np.where(rent, "rent", "crime") for rent in (before, before ^ (rng.random(7000) < 0.05))]
    first, later = (pd.DataFrame({"id": np.arange(7000), "text": text}) for text in texts)
    fit = st.MoU(codebook=FRAME, embeddings=False).fit(st.Survey(first[:earlier_size], "text", "id"))
    exact = fit.compare_waves(st.Survey(later[500:], "text", "id"), of="mentions")
    monkeypatch.setattr(variance, "MOST_DEVIATIONS", 2000)
    pooled = fit.compare_waves(st.Survey(later[500:], "text", "id"), of="mentions")
    assert pooled["paired"][0] == earlier_size - 500 and pooled["se"][0] != exact["se"][0]
    np.testing.assert_allclose(pooled["se"], exact["se"], rtol=0.04)


@pytest.mark.parametrize("of", ["main", "mentions"])
def test_teaching_one_wave_is_no_change(of):
    texts = [f"{word} {number}x" for number in "abcdefghij" for word in ("rent", "crime", "landlords")] * 5
    survey = st.Survey(pd.DataFrame({"text": texts}), "text")
    untaught = st.MoU(codebook=FRAME, embeddings=False).fit(survey)
    taught = untaught.taught(pd.DataFrame({"id": range(1, 16), "code": ["Rent", "Crime", "Rent"] * 5}))
    for earlier, later in ((taught, untaught), (untaught, taught)):
        assert earlier.compare_waves(later, of=of)["difference"].abs().max() < 0.02


@pytest.mark.long
def test_halves_of_one_survey_do_not_differ_because_the_topics_were_found_in_one(real_data):
    rows = pd.read_csv(real_data / "anes2024_problem.csv")
    changes = []
    for seed in range(3):
        early = np.random.default_rng(seed).random(len(rows)) < 0.5
        home, away = (st.Survey(rows[half], "text") for half in (early, ~early))
        found = st.MoU().fit(home)
        changes.append(found.compare_waves(away).set_index("label"))
    other = pd.DataFrame([table.loc["other"] for table in changes])
    assert (other["difference"] > 2 * other["se"]).any()  # so sampling error alone would mislead
    assert (other["lower"] < 0).all() and (other["p_value"] > 0.05).all()
    backwards = st.MoU(codebook=found.codebook).fit(away).compare_waves(found).set_index("label")
    np.testing.assert_allclose(backwards.loc[changes[-1].index, "upper"], -changes[-1]["lower"], atol=1e-6)


def test_a_frame_from_elsewhere_favours_neither_wave(demo_fit):
    earlier = st.MoU(codebook=demo_fit.codebook).fit(st.demo_survey(seed=3, respondents=600))
    assert not earlier.compare_waves(st.demo_survey(seed=2, respondents=600))["allowance"].any()


def test_an_allowance_moves_one_end_of_the_interval_and_the_test_agrees():
    first, second = (
        Estimate(np.array([share] * 3), np.full((1, 3), 0.01 / 2**0.5), 5000, 5000, 1, np.inf) for share in (0.53, 0.5)
    )
    table = difference_table(first, second, independent=True, bias=np.array([0.02, -0.02, 0.05]))
    np.testing.assert_allclose(table["lower"], np.array([0.01, 0.03, -0.02]) - 0.0196, atol=1e-6)
    np.testing.assert_allclose(table["upper"], np.array([0.03, 0.05, 0.03]) + 0.0196, atol=1e-6)
    np.testing.assert_allclose(table["p_value"], [0.3173, 0.0027, 1], atol=1e-4)


@pytest.mark.parametrize("base", ["answered", "all"])
@pytest.mark.parametrize("since", ["first", "previous"])
def test_every_wave_has_its_counted_shares_and_other(base, since):
    tables = {f"w{seed}": town(seed, other=0.1 * (seed + 1)) for seed in range(3)}
    waves = st.Waves({name: fitted(table, model={"base": base}) for name, table in tables.items()})
    changes = waves.changes(of="mentions", since=since).set_index(["label", "wave"])
    shares = waves.shares(of="mentions").set_index(["label", "wave"])["share"]
    for label, texts in {"Rent": ["rent"], "other": ["dogs", "pass it on"]}.items():
        among = {name: table[(table["text"] != "") | (base == "all")] for name, table in tables.items()}
        counted = np.array([np.average(each["text"].isin(texts), weights=each["w"]) for each in among.values()])
        np.testing.assert_allclose(shares[label], counted)
        np.testing.assert_allclose(changes["later_share"][label], counted[1:])
        np.testing.assert_allclose(changes["earlier_share"][label], counted[0] if since == "first" else counted[:2])
    assert "coded by the local keyword coder" in changes.attrs["note"] and not changes["paired"].any()


def test_adjusted_tests_count_every_wave_and_row():
    waves = st.Waves([fitted(town(seed, rent=0.4 + seed / 20)) for seed in range(3)])
    plain, adjusted = (waves.changes(of="mentions", adjust=adjust) for adjust in (None, "bonferroni"))
    np.testing.assert_allclose(adjusted["p_value"], np.minimum(6 * plain["p_value"], 1))
    assert (adjusted["lower"] < plain["lower"]).all()


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "named", "first", "later"),
    [
        ("weights", "is unweighted", {}, {"weight": None}),
        ("weights", "is unweighted", {}, {"model": {"weighted": False}}),
        ("where", "owner=yes", {}, {"where": {"owner": "yes"}}),
        ("where", "owner=no", {"where": {"owner": "yes"}}, {"where": {"owner": "no"}}),
        ("where", "voter=yes", {"where": {"owner": "yes"}}, {"where": {"voter": "yes"}}),
        ("where", "voter=yes", {}, {"asked": {"voter": "yes"}}),
        ("questions", "2 text columns", {}, {"text": ["text", "more"]}),
        ("questions", "'more', 'text'", {"text": ["text", "more"]}, {"text": ["more", "text"]}),
        ("questions", "asks 'Best?'", {"question": "Worst?"}, {"question": "Best?"}),
        ("base", "--base all", {}, {"model": {"base": "all"}}),
        ("language", "'de'", {}, {"model": {"language": "de"}}),
        ("nonanswers", "'dogs'", {}, {"model": {"cleaning": st.Cleaning(extra_nonanswers=["dogs"])}}),
    ],
)
def test_unlike_fits_are_refused_unless_the_difference_is_meant(kind, named, first, later):
    first = fitted(town(0), **first)
    frames = FRAME, st.Codebook.from_keywords({"Rent": "rent"}, complete=True)
    own, recoded = (fitted(town(1), **later | {"model": {"codebook": f, **later.get("model", {})}}) for f in frames)
    for wave in (own, recoded):
        with pytest.raises(st.InputError, match=f"add --allow {kind}") as refusal:
            st.Waves([first, first, wave])
        table = first.compare_waves(wave, of="mentions", allow=kind).set_index("label")
        assert named in str(refusal.value) and named in table.attrs["note"]
        assert table["later_share"]["Rent"] == pytest.approx(own.mentions().set_index("label")["share"]["Rent"])


def test_other_designs_names_and_idle_rules_are_no_difference():
    first = fitted(town(0), ["text", "more"], where={"owner": "yes"})
    plain = first.compare_waves(fitted(town(1), ["text", "more"], where={"owner": "yes"}), of="mentions")
    table = town(1).rename(columns={"text": "q1", "more": "q2", "w": "wt", "owner": "owns"})
    table = table.assign(stratum=table["id"] % 2, psu=table["id"] % 20)
    idle = {"cleaning": st.Cleaning(extra_nonanswers=["zzz"])}
    later = fitted(table, ["q1", "q2"], idle, weight="wt", strata="stratum", psu="psu", where={"owns": "Yes"})
    np.testing.assert_allclose(first.compare_waves(later, of="mentions")["difference"], plain["difference"])
    assert len(fitted(town(0).assign(w=2)).compare_waves(fitted(town(1), weight=None))) == 3


@pytest.mark.parametrize("base", ["answered", "all"])
@pytest.mark.parametrize("of", ["main", "mentions"])
def test_a_question_has_the_same_change_in_a_wide_file_a_long_file_and_alone(base, of):
    tables, model = (town(0), town(0).assign(more=town(1)["more"])), {"base": base}
    renamed = tables[1].rename(columns={"more": "q2"})
    wide = st.Waves([fitted(tables[0], ["text", "more"], model), fitted(renamed, ["text", "q2"], model)])
    long = st.Waves([fitted(stacked(table), "answer", model, question_column="asked") for table in tables])
    alone = st.Waves([fitted(table, "more", model) for table in tables]).changes(of=of).set_index("label")
    for waves in (wide, long):
        table, columns = waves.changes(of=of, question="more").set_index("label"), ["difference", "se", "answer_rate"]
        np.testing.assert_allclose(table.loc[alone.index, columns], alone[columns], atol=2e-3)
        assert set(waves.changes(of=of)["paired"]) == {400} and "'more' alone" in table.attrs["note"]


def test_long_files_with_other_questions_are_refused():
    table = stacked(town(0))
    first, later = (fitted(t, "answer", question_column="asked") for t in (table, table.replace({"more": "why"})))
    with pytest.raises(st.InputError, match=r"'why'.*--allow questions"):
        first.compare_waves(later)


def test_codes_made_elsewhere_are_compared_as_given():
    tables = [town(seed).query("text in ['rent', 'crime']").assign(code=lambda t: t["text"]) for seed in range(2)]
    first, later = (st.MoU().fit(st.Survey(table, "text"), codes=["code"]) for table in tables)
    table = first.compare_waves(later, of="mentions").set_index("label")
    assert table["later_share"]["rent"] == pytest.approx((tables[1]["code"] == "rent").mean())
    assert set(table["coded_by"]) == {"elsewhere"}
    with pytest.raises(st.InputError, match="one --codebook"):
        first.compare_waves(st.Survey(tables[1], "text"))


def test_a_panel_needs_evidence_or_the_users_word():
    first, fresh = town(0), town(1)
    same_people = fresh.assign(owner=first["owner"].str.upper()).sample(frac=1, random_state=0)
    for later, stated, paired, reason in (
        (fresh, None, 0, "400 ids are in both, but nothing shows"),
        (fresh, True, 400, "a panel, as stated"),
        (same_people, None, 400, "agree in 'owner'"),
        (same_people, False, 0, "independent samples, as stated"),
        (fresh.assign(text=first["text"]), None, 400, "agree in their answers"),
    ):
        table = fitted(first).compare_waves(fitted(later), panel=stated)
        assert set(table["paired"]) == {paired} and reason in table.attrs["note"]
    with pytest.raises(st.InputError, match="--id"):
        fitted(first).compare_waves(st.Survey(fresh, "text", weight="w"), panel=True)


def test_psus_show_a_panel_unless_they_are_only_a_layout():
    drawn, ids = np.random.default_rng(5).integers(20, size=400), np.arange(400)
    for psus, covariates, paired in ((drawn, [], 400), (ids // 20, [], 0), (ids % 20, ["owner"], 0)):
        fits = [fitted(town(seed)[["id", "w", "text", *covariates]].assign(psu=psus), psu="psu") for seed in (0, 1)]
        assert set(st.Waves(fits).changes()["paired"]) == {paired}


@given(some.integers(0, 10**6), some.integers(2, 50), some.integers(200, 3000), some.booleans())
def test_fresh_samples_do_not_agree_however_they_are_sorted(seed, levels, size, are_sorted):
    rng = np.random.default_rng(seed)
    one, two = (pd.Series(np.sort(each) if are_sorted else each) for each in rng.integers(levels, size=(2, size)))
    assert not panel._agrees(one, two, 0.001)
    assert are_sorted or panel._agrees(one, one.mask(rng.random(size) < 0.1, two), 0.001)


@pytest.mark.long
@pytest.mark.parametrize("base", ["answered", "all"])
def test_a_panels_change_matches_r(base, run_r, tmp_path):
    first, rng = town(0, 600), np.random.default_rng(1)
    first = first.assign(stratum=first["id"] % 5, psu=rng.integers(6, size=600))
    later = first.assign(
        text=first["text"].mask(rng.random(600) < 0.3, town(1, 600)["text"]), w=first["w"] * rng.uniform(1, 2, 600)
    )
    first.merge(later[["id", "text", "w"]], on="id").to_csv(tmp_path / "panel.csv", index=False)
    program = f"""
    d <- read.csv("panel.csv"); everyone <- {str(base == "all").upper()}
    d <- transform(d, a = w_x * (text_x == "rent"), m = w_x * (everyone | text_x != ""), one = 1,
                      b = w_y * (text_y == "rent"), n = w_y * (everyone | text_y != ""))
    totals <- svytotal(~a + m + b + n, svydesign(~psu, strata = ~stratum, weights = ~one, data = d, nest = TRUE))
    change <- svycontrast(totals, quote(b / n - a / m))
    write(c(coef(change), SE(change)), "change.txt")
    """
    run_r(program, tmp_path)
    fits = [fitted(t, model={"base": base}, strata="stratum", psu="psu") for t in (first, later[::-1])]
    row = st.Waves(fits).changes(of="mentions").set_index("label").loc["Rent"]
    assert [row["difference"], row["se"]] == pytest.approx(np.loadtxt(tmp_path / "change.txt"), rel=1e-5)


def tracker(seed, **shares):
    """Invented answers, of which the frame knows rent and crime."""
    rng, rest = np.random.default_rng(seed), (1 - sum(shares.values())) / 2
    texts = rng.choice(["rent", "crime", *shares], 500, p=[rest, rest, *shares.values()])
    return pd.DataFrame({"id": np.arange(500), "w": 1.0, "text": texts})


@pytest.mark.parametrize("embeddings", [False, True])
def test_themes_that_emerge_are_named_and_join_the_trend(embeddings):
    tables = [tracker(0, dogs=0.1), tracker(1, dogs=0.1, floods=0.2), tracker(2, dogs=0.1, vaccines=0.3)]
    fits = [fitted(table, model={"embeddings": embeddings}) for table in tables]
    waves = st.Waves(fits)
    assert waves.emerged()[["label", "wave"]].to_numpy().tolist() == [["vaccines", "3"], ["floods", "2"]]
    wider = st.Waves([fitted(tables[0], model={"codebook": waves.new_codebook(), "embeddings": embeddings}), *fits[1:]])
    shares = wider.shares(of="mentions").set_index("label")["share"]
    for label, text in {"floods": "floods", "vaccines": "vaccines", "other": "dogs"}.items():
        np.testing.assert_allclose(shares[label], [(table["text"] == text).mean() for table in tables], atol=1e-9)
    assert wider.emerged().empty


@pytest.mark.long
def test_immigration_and_inflation_emerge_in_anes_and_its_ids_are_no_panel(real_data):
    first, *later = (
        st.read_survey(real_data / f"anes{y}_problem.csv", "text", "id", weight="weight") for y in (2008, 2012, 2024)
    )
    fit = st.MoU().fit(first)
    labels = " ".join(st.Waves([fit, later[1]]).emerged()["label"][:4])
    assert "immigration" in labels and "inflation" in labels
    assert not panel.link(fit._result, fit._result.applied_to(respondents_of(later[0])), None).people


def test_the_trends_words_do_not_overlap_with_35_codes_and_ten_waves():
    words = [
        f"{a}{b}ton" for a in ("ba", "ke", "mi", "so", "du") for b in ("lar", "nex", "pid", "rov", "tum", "gaz", "fel")
    ]
    frame = st.Codebook.from_keywords({f"A rather long label on {word}": word for word in words}, complete=True)
    fit = fitted(town(0).assign(text=np.resize(words, 400)), model={"codebook": frame})
    waves = st.Waves({f"spring {year}": fit for year in range(2010, 2020)}, panel=False)
    page, few = waves.plot_shares(of="mentions"), waves.plot_shares(of="mentions", top=3)
    assert sum("→" in text.get_text() for text in few.texts) == 3 + 1  # and "other"
    page.draw_without_rendering()
    boxes = [text.get_window_extent() for text in page.texts if text.get_text()]
    assert len(page.table) == 360 and any("10=spring 2019" in text.get_text().replace("\n", " ") for text in page.texts)
    assert not any(one.overlaps(two) for one, two in combinations(boxes, 2))


def test_the_command_writes_changes_a_figure_and_a_codebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"a": tracker(0), "label": tracker(1), "c": tracker(2, floods=0.2)}.items():
        fitted(table).save(name, report=False)
    files = ["--out", "change.csv", "--figure", "trend.pdf", "--new-codebook", "wider.csv"]
    done = CliRunner().invoke(app, ["waves", "a", "label", "c", "--of", "mentions", *files])
    assert done.exit_code == 0 and "floods" in done.output and "independent samples" in done.output
    other = pd.read_csv("change.csv").set_index(["label", "wave"]).loc["other"]
    assert other["later_share"].to_dict() == pytest.approx({"label": 0, "c": 0.2}, abs=0.04)
    assert st.Codebook.read("wider.csv").labels[2:] == ["floods"]
    assert (tmp_path / "trend.pdf").read_bytes().startswith(b"%PDF")
    for mistake in (
        ["a"],
        ["a", "c", "--figure", "x.csv"],
        ["a", "c", "--allow", "all"],
        ["a", "c", "--only-question", "q"],
    ):
        assert isinstance(CliRunner().invoke(app, ["waves", *mistake]).exception, st.InputError)


@pytest.mark.parametrize("folder", sorted((Path(__file__).parents[1] / "stored").glob("*hierarchical-draws")))
def test_a_stored_hierarchical_fit_does_not_differ_from_itself(folder):
    assert st.load(folder).compare_waves(st.load(folder), of="mentions")["difference"].abs().max() < 1e-9


def test_the_allowance_is_the_gain_of_seen_over_unseen_answers_and_moves_one_end():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"text": rng.choice(["rent", "buses", "rent, buses", "zzz"], 400), "w": rng.uniform(1, 3, 400)})
    frame = st.Codebook.from_keywords({"rent": "rent", "buses": "buses"}, complete=True)
    given = st.MoU(codebook=frame).fit(st.Survey(rows, "text", weight="w"))
    gains = ((rows["text"] == "rent") & (rng.random(400) < 0.3)).to_numpy(np.int8)
    found, gained = st.Fit(replace(given._result, home_gains=gains)), np.average(gains, weights=rows["w"])
    for table in (st.Fit.shares, st.Fit.mentions):
        moved = _ends(table(found)) - _ends(table(given))
        np.testing.assert_allclose(moved.loc["rent"], [0, -gained, 0], atol=2e-3)
        np.testing.assert_allclose(moved.loc["buses"], 0, atol=2e-3)
    np.testing.assert_allclose((_ends(found.shares()) - _ends(given.shares())).loc["other"], [0, 0, gained], atol=2e-3)


def _ends(table):
    return table.set_index("label")[["share", "lower", "upper"]]


def test_a_fits_own_codebook_and_its_folder_repeat_the_allowance(demo, demo_fit, tmp_path):
    assert demo_fit._result.home_gains.any()
    again = st.MoU(codebook=demo_fit.codebook.rename({1: "First"})).fit(demo, seed=1)
    for same in (again, st.load(demo_fit.save(tmp_path, report=False))):
        np.testing.assert_allclose(_ends(same.shares()), _ends(demo_fit.shares()), atol=1e-9)
