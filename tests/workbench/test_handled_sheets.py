"""Whatever happens to a sheet, it gives the untouched sheet's shares or a refusal. The town is synthetic."""

import itertools
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import surveytopics as st
from surveytopics.analysis.human import alignment, randomness
from surveytopics.analysis.human.cells import CellReader, labels_in_cells

KEYWORDS = {"Crime": "crime", "Housing": "rents", "Roads": "potholes", "Schools": "teachers"}
MISSED = {"Crime": "thefts", "Housing": "landlords", "Roads": "tarmac", "Schools": "classrooms"}
LABELS = list(KEYWORDS)
FRAME = st.Codebook.from_keywords(KEYWORDS, complete=True)


@pytest.fixture(scope="module")
def town():
    rng, rows = np.random.default_rng(0), []
    for number in range(600):
        labels = rng.choice(LABELS, rng.choice([1, 2], p=[0.7, 0.3]), replace=False)
        words = " and ".join((KEYWORDS if rng.random() < 0.8 else MISSED)[label] for label in labels)
        text = words + rng.choice(["", " lately", " round our way"])
        rows.append((str(number + 1), text, 6 if "Crime" in labels else 1, rng.choice(["N", "S"]), "|".join(labels)))
    return pd.DataFrame(rows, columns=["id", "text", "w", "area", "truth"])


def fitted(town, weight="w", **codes):
    return st.MoU(codebook=FRAME, embeddings=False).fit(st.Survey(town, "text", "id", weight), **codes)


@pytest.fixture(scope="module")
def fit(town):
    return fitted(town)


def filled(sheet, town):
    return sheet.assign(code=sheet["id"].map(town.set_index("id")["truth"]))


@pytest.fixture(scope="module")
def check(fit, town):
    return filled(fit.check_sample(120), town)


def shares(fit):
    return fit.mentions().set_index("label")["share"][LABELS].to_numpy()


def alone(sheet, column):
    return sheet.assign(**{column: np.sort(sheet[column])})


def ticks(codes, yes=1, no=0):
    return codes.str.get_dummies().map(lambda has: yes if has else no)


def second_as(sheet, header):
    parts = sheet["code"].str.split("|", expand=True).fillna("")
    return pd.concat([sheet.assign(code=parts[0]), parts[1].rename(header)], axis=1)


def beside(sheet, cells, header="Unnamed: 5"):
    return sheet.assign(**{header: pd.Series(cells)})


def slipped(sheet, by, start=0):
    return sheet.assign(code=[*sheet["code"][:start], *np.roll(sheet["code"][start:], by)])


def sorted_apart(sheet, columns):
    return sheet.assign(**sheet.sort_values("id")[columns].reset_index(drop=True))


def numbered(codes, mark="|", first=1):
    return codes.map(lambda cell: mark.join(str(LABELS.index(label) + first) for label in cell.split("|")))


def unstamped_chances(sheet):
    """As version 0.4.0 wrote it."""
    return sheet.assign(draw=sheet["draw"].str.replace(r"-\d+$", "", regex=True))


HARMLESS = {
    "three columns": lambda s: s[["id", "text", "code"]],
    "two columns, sorted": lambda s: s[["id", "code"]].sort_values("code"),
    "no draw": lambda s: s.drop(columns="draw"),
    "no chance": lambda s: s.drop(columns="chance"),
    "chance sorted alone": lambda s: alone(s, "chance"),
    "chance sorted alone, no draw": lambda s: alone(s, "chance").drop(columns="draw"),
    "chance sorted alone, no tally": lambda s: unstamped_chances(alone(s, "chance")),
    "no tally": unstamped_chances,
    "rounded": lambda s: s.round(2),
    "percentages": lambda s: s.assign(chance=s["chance"].map("{:.0%}".format)),
    **{f"column {h!r}": lambda s, h=h: second_as(s, h) for h in ("code2", "Code 2", "code_3", "code", "Unnamed: 5")},
    **{f"mark {m!r}": lambda s, m=m: s.assign(code=s["code"].str.replace("|", m)) for m in (";", ", ", "\n", " + ")},
    "a column for each code": lambda s: s.drop(columns="code").join(ticks(s["code"])),
    "crosses beside an empty code": lambda s: s.assign(code="").join(ticks(s["code"], "x", "")),
    "an unnamed flag": lambda s: beside(s, np.where(s.index % 9, np.nan, 1)),
    "an unnamed rating": lambda s: beside(s, s.index % 3 + 1),
    "a count headed codes": lambda s: beside(s, s["code"].str.count(r"\|") + 1, "codes"),
    "R's blanks": lambda s: second_as(s, "code2").replace("", "NA"),
    "spaces": lambda s: s.assign(code=s["code"].str.replace("|", " ")),
    "all but the chances sorted": lambda s: sorted_apart(s, ["id", "text", "code"]),
    "full stops": lambda s: s.assign(code=s["code"] + "."),
    "remarks": lambda s: s.assign(notes=np.where(s.index % 7, "", "hard to say"), minutes=2, housing="owner"),
}


@pytest.mark.long
@pytest.mark.parametrize("change", HARMLESS)
def test_a_handled_sheet_gives_the_same_shares(fit, check, change):
    np.testing.assert_allclose(shares(fit.with_check(HARMLESS[change](check))), shares(fit.with_check(check)))


def test_a_trimmed_sheet_is_restored_on_every_route(fit, check, town):
    trimmed, true = check[["id", "code"]], np.average(ticks(town["truth"]), axis=0, weights=town["w"])
    np.testing.assert_allclose(shares(fit.with_check(trimmed)), true, atol=0.06)
    pd.testing.assert_frame_equal(fit.validate(trimmed).table, fit.validate(check).table)
    np.testing.assert_allclose(shares(fit.taught(check.drop(columns="chance"))), shares(fit.taught(check)))
    assert "worked out again" in fit.validate(trimmed).notes[0]
    assert len(fit.with_check(check, trimmed.iloc[:50]).coding.placed_codes.draws) == 1


def test_a_taught_coders_check_is_restored(fit, town):
    first = filled(fit.teaching_sample(20), town)
    taught = fitted(town, coded=[first])
    check = filled(taught.check_sample(100), town)
    np.testing.assert_allclose(shares(taught.with_check(check[["id", "code"]])), shares(taught.with_check(check)))
    whole, trimmed = (fitted(town, coded=[first, sheet]) for sheet in (check, check.drop(columns="chance")))
    np.testing.assert_allclose(shares(trimmed), shares(whole))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: alone(s, "code"), "sorted on its own"),
        (lambda s: alone(s.sort_values("text"), "code"), "sorted on its own"),
        (lambda s: alone(s, "id"), "sorted on its own"),
        (lambda s: alone(s, "text"), "sorted on its own"),
        (lambda s: sorted_apart(s, ["id", "text"]), "out of step with their ids"),
        (lambda s: sorted_apart(s, ["id"]).drop(columns=["text", "draw"]), "out of step with their ids"),
        (lambda s: slipped(s, 1), "1 row above"),
        (lambda s: slipped(s, -2), "2 rows below"),
        (lambda s: slipped(s, 1, 50), "1 row above"),
        (lambda s: beside(s, [*LABELS, "other"]), "list of the labels"),
        (lambda s: beside(s, LABELS, "codes").sort_values("id"), "list of the labels"),
        (lambda s: s.join(pd.DataFrame([LABELS]).add_prefix("Unnamed: ")), "list of the labels"),
        (lambda s: beside(s.assign(code=numbered(s["code"])), [1, 1]), "has no name, and holds numbers"),
        (lambda s: pd.concat([s, pd.DataFrame({"code": ["Crime"]})]), "id is blank beside the code in row 121"),
        (lambda s: s[["id", "code"]].iloc[7:], "113 of the 120"),
        (lambda s: s.drop(columns="draw").iloc[7:], "113 of the 120"),
        (lambda s: second_as(s, "notes"), "'notes' of sheet 1 names further codes"),
        (lambda s: s.assign(code2=s["code"]), "second person"),
        (lambda s: s.assign(**{"final code": s["code"].mask(s.index % 9 == 0, "Roads")}), "'final code'"),
        (lambda s: s.assign(code=s["code"].mask(s.index >= 90, "other")), "last 30 answers .* unfinished"),
        (lambda s: s.drop(columns="code").join(ticks(s["code"])).drop(columns="Roads"), "none for 'Roads'"),
    ],
)
def test_harm_is_named(fit, check, change, message):
    with pytest.raises(st.InputError, match=message):
        fit.with_check(change(check))


def test_a_slip_shows_in_a_sheet_that_teaches(town, check):
    for sheet in (check, check[["id", "code"]]):
        with pytest.raises(st.InputError, match="1 row above"):
            fitted(town, coded=[slipped(sheet, 1)])


def test_a_useless_machine_is_corrected_and_identical_texts_show_a_slip(town):
    fit = counted(town.assign(c=np.random.default_rng(1).permutation(town["truth"])), "c")
    check = filled(fit.check_sample(250), town)
    for sheet in (check, check.round(2), check.sort_values("text"), check.sort_values("code"), alone(check, "chance")):
        np.testing.assert_allclose(shares(fit.with_check(sheet)), true_shares(town), atol=0.08)
    with pytest.raises(st.InputError, match="1 row above"):
        fit.with_check(slipped(check, 1))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(some.integers(0, 10**6), some.integers(1, 300), some.sampled_from([0, 0.3, 0.9]), some.booleans())
def test_right_codes_never_seem_to_have_slipped(seed, size, skill, in_order):
    rng = np.random.default_rng(seed)
    texts = rng.integers(0, size, size)
    person = (rng.random((size, 5)) < 0.25)[np.sort(texts) if in_order else texts]
    machine = np.where(rng.random((size, 1)) < skill, person, rng.permutation(person))
    assert alignment.find_shift(person, machine, np.sort(texts) if in_order else texts) is None


def test_a_workbook_with_two_sheets_of_codes_gets_advice_that_can_be_followed(fit, check, tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for name in ("first", "final"):
            check.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(st.InputError, match=r"'final'\. Save the one with the codes as a file of its own\.$"):
        fit.validate(tmp_path / "two.xlsx")


def test_a_check_that_lost_its_last_columns_can_teach_too(town, check):
    bare = check[["id", "code"]]
    np.testing.assert_allclose(shares(fitted(town, coded=[bare]).with_check(bare)), shares(fitted(town, coded=[check])))


def test_reading_sheets_does_not_import_scipys_slow_parts():
    code = "import sys, surveytopics.analysis.human.sheets; print({'scipy.stats', 'scipy.signal'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_draw_that_cannot_be_made_again_is_still_guarded(fit, town):
    check = filled(fit.check_sample(120, seed=987), town)
    reweighted = fitted(town.assign(w=town["w"] + town.index % 3))
    np.testing.assert_allclose(*(shares(reweighted.with_check(s)) for s in (check, check.round(4))), atol=1e-3)
    for sheet in (alone(check, "chance"), check.assign(chance=check["chance"].round(1).clip(0.1))):
        with pytest.raises(st.InputError, match="rounded or edited, or sorted"):
            reweighted.with_check(sheet)
    for read in (fit.with_check, fit.validate):
        with pytest.raises(st.InputError, match="no random sample"):
            read(check[["id", "code"]])


def test_chosen_answers_are_no_random_sample(town):
    fit, own = fitted(town, None), town.rename(columns={"truth": "code"})
    for sheet, cause in (
        (filled(fit.teaching_sample(60), town), "no text occurs twice"),
        (filled(fit.teaching_sample(20), town), "chosen for teaching"),
        (own.iloc[200:300], "part of the list"),
        (own.query("area == 'N'").sample(100, random_state=0), "each 'area'"),
        (own.loc[own["text"].str.len().nlargest(100).index], "longer or shorter"),
    ):
        with pytest.raises(st.InputError, match=cause):
            fit.with_check(sheet[["id", "code"]])


def test_random_samples_of_ones_own_are_taken(fit, town):
    for seed in range(10):
        own = town.sample(20 + 15 * seed, random_state=seed).rename(columns={"truth": "code"}).sort_values("code")
        (sheet,) = fit.with_check(own[["id", "code"]]).coding.human_codes.sheets
        assert sheet.chances == pytest.approx(len(own) / len(town))


def test_the_chance_of_no_repeat_is_that_of_all_samples():
    forms = np.array([0, 0, 0, 1, 1, 2, 2, 3, 4, 5])
    exact = np.mean([len(set(sample)) == 4 for sample in itertools.combinations(forms, 4)])
    assert randomness._chance_of_no_repeat(forms, 4) == pytest.approx(exact)


def counted(table, codes):
    return st.MoU().fit(st.Survey(table, "text", "id", "w"), codes=codes)


def true_shares(town):
    return np.average(town["truth"].str.get_dummies()[LABELS], axis=0, weights=town["w"])


@pytest.mark.parametrize("mark", [";", ", ", "#", " + ", "/", "\n", " ", ";#"])
def test_any_mark_joins_codes_made_elsewhere(town, mark):
    fit = counted(town.assign(c=town["truth"].str.replace("|", mark)), "c")
    assert fit.codebook.labels == LABELS and np.allclose(shares(fit), true_shares(town))


def test_numbers_and_a_sheet_without_a_codebook_are_split_too(town):
    for numbers in (numbered(town["truth"], *form) for form in ((";", 1), (" ", 1), (" ", 101))):
        assert np.allclose(counted(town.assign(c=numbers), "c").mentions()["share"], true_shares(town))
    sheet = town[["id"]].assign(code=town["truth"].str.replace("|", ", ")).iloc[:150]
    assert st.MoU(embeddings=False).fit(st.Survey(town, "text"), coded=[sheet]).codebook.labels == LABELS


@pytest.mark.parametrize(
    "pair", [("Y", "N"), ("x", ""), ("Checked", "Unchecked"), (True, False), (1.0, 0.0), ("ja", "nein"), ("１", "０")]
)
def test_any_yes_and_no_is_read(town, pair):
    assert np.allclose(shares(counted(town.join(ticks(town["truth"], *pair)), LABELS)), true_shares(town))


@pytest.mark.parametrize("no", ["", "0"])
def test_a_column_may_hold_its_own_label(town, no):
    wide = ticks(town["truth"]).apply(lambda column: column.map({1: column.name, 0: no})).add_prefix("q_")
    assert np.allclose(shares(counted(town.join(wide), "q_*")), true_shares(town))


@pytest.mark.parametrize("pair", [(1, 2), (2, 1), ("ano", "ne")])
def test_the_user_says_which_value_means_yes(town, pair):
    wide = town.join(ticks(town["truth"], *pair))
    with pytest.raises(st.InputError, match="value that means yes"):
        counted(wide, LABELS)
    assert np.allclose(shares(counted(wide, [f"{label}={pair[0]}" for label in LABELS])), true_shares(town))


def test_an_answer_without_a_cross_is_asked_about(town):
    town = town.assign(truth=town["truth"].mask(town.index < 50, "other"))
    wide = town.join(ticks(town["truth"], "x", "")[LABELS])
    with pytest.raises(st.InputError, match="have no mark"):
        counted(wide, LABELS)
    assert np.allclose(shares(counted(wide, [f"{label}=x" for label in LABELS])), true_shares(town))


def test_zeros_without_a_text_are_no_answer(town):
    silent = town.assign(id="s" + town["id"], text="", **dict.fromkeys(LABELS, 0))
    fit = counted(pd.concat([town.join(ticks(town["truth"])), silent]), LABELS)
    assert np.allclose(shares(fit), true_shares(town)) and fit.statuses().set_index("status")["n"]["blank"] == 600


MARKED = ["potholes, roads", "crime", "rent/housing", "health; care", "C#", "law & order"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(some.lists(some.sampled_from(MARKED), min_size=1, unique=True), some.sampled_from("|;,#+/\n"))
def test_labels_that_hold_marks_stay_whole(labels, mark):
    reader = CellReader(st.Codebook.from_keywords(dict.fromkeys(MARKED, "")))
    assert reader.places(f"{mark} ".join(labels)) == [MARKED.index(label) for label in labels]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["potholes, roads", "crime", "rent", "crime, potholes, roads"], ["crime", "potholes, roads", "rent"]),
        (["crime", "crime, drugs", "rent", "rent;crime", "rent;zoo;"], ["crime", "crime, drugs", "rent", "zoo"]),
        (["3;#a;#7;#b", ";#a;#c;#", "NA"], ["a", "b", "c"]),
        (["#a;#b", "#a", "#b"], ["#a", "#b"]),
        (
            ["care", "health", "health care", "bus fares", "no jobs"],
            ["bus fares", "care", "health", "health care", "no jobs"],
        ),
        (["a", "a.", "etc."], ["a", "etc."]),
        (["a", "b", "a/b", "a|b"], ["a", "a/b", "b"]),
        (["a", "b", "a, b", "b, a", "a, c", "b, c"], ["a", "b", "c"]),
        (["['a', 'b']", '["c"]', "[]"], ["a", "b", "c"]),
    ],
)
def test_labels_are_told_from_marks_without_a_codebook(cells, labels):
    assert labels_in_cells(pd.Series(cells)) == labels


def test_a_cell_that_may_be_one_label_or_two_is_asked_about():
    with pytest.raises(st.InputError, match=re.escape("'a, c' may hold one code or several")):
        labels_in_cells(pd.Series(["a", "b", "a, b", "a, c"]))


@pytest.mark.parametrize("joint", [" and ", " - ", "~"])
def test_an_unknown_joint_is_asked_about(town, joint):
    with pytest.raises(st.InputError, match="may hold one code or several"):
        counted(town.assign(c=town["truth"].str.replace("|", joint)), "c")
