import shutil
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from surveytopics.preprocess.anes import load_anes
from surveytopics.preprocess.anes.answers import complete_answers
from surveytopics.preprocess.errors import InputError

# Synthetic respondents: weight, stratum, PSU, gender, age, race, state and language.
PEOPLE = [
    [1.5, 1, 1, 1, 34, 1, "GA", 1],
    [0.5, 1, 2, 2, 35, 3, "CA", 1],
    [1.0, 2, 1, -9, -9, 5, "DC", -1],
    [2.0, 2, 2, 2, 65, -8, "GA", 2],
    [0.0, 2, 2, 1, 64, 2, "TX", -6],
]
IDS = [300001, 300002, 300003, 300004, 300005]
ANSWERS = [
    ["rents", "-1", "the second one", "empleo"],
    ["wages", "floods", "roads", "empleo"],
    ["rents", "-9", "schools", "salud"],
    ["-1", "-1", "-1", "-1"],
]
VARIABLES = {
    2016: "V160001_orig V160102 V160201 V160202 V161342 V161267 V161310x V163001b V165007",
    2020: "V200001 V200010b V200010d V200010c V201600 V201507x V201549x V203001 V202001",
    2024: "V240001 V240107b V240107d V240107c V241550 V241458x V241501x V243001 V242002",
}
SHEETS = {  # Each sheet's name and second header.
    2016: {"V162122": "Which is most important", "V162116a": "One", "V162118a": "Two", "V162120a": "Three"},
    2020: {"V202011": "V202211 - POST: Which", **{f"V20220{n}": f"V20220{n} - POST: Mention" for n in (5, 7, 9)}},
}


def write_workbook(path, id_name, sheets):
    with pd.ExcelWriter(path) as book:
        for sheet, (header, ids, texts) in sheets.items():
            pd.DataFrame({id_name: ids, header: texts}).to_excel(book, sheet_name=sheet, index=False)


def write_study(folder, year):
    main = pd.DataFrame([[id, *row] for id, row in zip(IDS, PEOPLE, strict=True)], columns=VARIABLES[year].split())
    main = main.assign(version=f"Synthetic{year}", V160001=range(1, 6), extra=[1, 2, 1, 2, -9])
    if year == 2016:
        labels = {"V161342": {1: "1. Male", 2: "2. Female", -9: "-9. Refused"}, "extra": {1: "1. Yes", 2: "2. No"}}
        pyreadstat.write_dta(main, folder / "anes_timeseries_2016.dta", variable_value_labels=labels)
    else:
        with zipfile.ZipFile(folder / "anes_timeseries_2020_csv_20220210.zip", "w") as archive:
            archive.writestr("main.csv", main.astype({"V200010b": str}).replace("0.0", " ").to_csv(index=False))
            archive.writestr("codebook.pdf", "")
    sheets = {
        sheet: (header, [302252, *IDS[3::-1]], ["stray", *texts[::-1]])
        for (sheet, header), texts in zip(SHEETS[year].items(), ANSWERS, strict=True)
    }
    write_workbook(folder / f"anes_timeseries_{year}_redacted_openends.xlsx", VARIABLES[year][:7], sheets)


@pytest.mark.parametrize(
    ("year", "races"), [(2016, ["Asian", "Hispanic"]), (2020, ["Hispanic", "Native American or other"])]
)
def test_synthetic_files_in_each_layout(tmp_path, year, races):
    write_study(tmp_path, year)
    loaded = load_anes(year, tmp_path)
    survey = loaded.survey
    assert survey.texts["text"].tolist() == ["rents", "floods", "schools", "empleo", ""]
    assert survey.covariate("text_source")[:3].tolist() == ["own answer", "only mention", "named mention"]
    assert survey.exclusions.tolist() == ["", "", "", "outside_domain", "zero_weight"]
    assert survey.design.psus.tolist() == [0, 1, 2, 3, 3]
    assert survey.covariate("gender").dropna().tolist() == ["Man", "Woman", "Woman", "Man"]
    assert survey.covariate("age_group").dropna().tolist() == ["18-34", "35-50", "65+", "51-64"]
    assert survey.covariate("race").dropna().tolist() == ["White", *races, "Black"]
    assert survey.covariate("state").tolist() == ["GA", "CA", "DC", "GA", "TX"]
    assert loaded.steps["respondents"].tolist() == [5, 4, 3, 2, 3]
    assert loaded.release == f"Synthetic{year}"
    assert "'302252'" in survey.notes[1]
    raw = load_anes(year, tmp_path, raw=True).survey
    assert {name: texts.tolist() for name, texts in raw.texts.items()} == {
        "text": ["rents", "", "the second one", "empleo", ""]
    }


def test_another_question_and_further_variables(tmp_path):
    write_study(tmp_path, 2016)
    survey = load_anes(2016, tmp_path, question="v162116a", keep=["extra"]).survey
    assert survey.texts["text"].tolist() == [*ANSWERS[1], ""]
    assert survey.covariate("extra").dropna().tolist() == ["Yes", "No", "Yes", "No"]
    with pytest.raises(InputError, match=r"no answers to V162999.*'V162116a'"):
        load_anes(2016, tmp_path, question="V162999")


def test_a_missing_file_says_what_to_download(tmp_path):
    write_study(tmp_path, 2016)
    with pytest.raises(InputError, match=r"main data file.*anes_timeseries_2020_redactedopenends.*electionstudies"):
        load_anes(2020, tmp_path)


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("The First One.", "roads"),
        ("2nd", "rents"),
        ("probably the last thing I said", "rents"),
        ("my first answer, potholes", "roads. potholes"),
        ("the third one", "the third one"),
        ("the second amendment", "the second amendment"),
        ("first, lower taxes", "first, lower taxes"),
        ("third world debt", "third world debt"),
        ("same as above", "same as above"),
        ("SK", "SK"),
    ],
)
def test_only_a_clear_pointer_is_resolved(reply, text):
    assert complete_answers([reply], [["roads"], ["rents"], ["No, not at this time."]])[0] == [text]


def test_the_real_2024_workbook(real_data, tmp_path):
    extract = pd.read_csv(real_data / "anes2024_problem.csv", keep_default_na=False)
    races = ["White", "Black", "Hispanic", "Asian", "Native American or other", "Multiple"]
    main = extract[["id", "weight", "stratum", "psu"]].assign(
        gender=extract["gender"].map({"Man": 1, "Woman": 2}).fillna(-9),
        age=extract["age_group"].str[:2].replace("", "-2"),
        race=extract["race"].map({race: code for code, race in enumerate(races, 1)}).fillna(-9),
        state="GA",
        language=1,
    )
    main.to_csv(tmp_path / "anes_timeseries_2024_csv.csv", header=VARIABLES[2024].split(), index=False)
    shutil.copy(real_data / "anes2024_openends.xlsx", tmp_path)
    raw, survey = load_anes(2024, tmp_path, raw=True).survey, load_anes(2024, tmp_path).survey
    assert (raw.texts["text"].str.strip() == extract["text"].str.strip()).all()
    assert "807 ids" in raw.notes[1]
    for name in ("race", "age_group"):
        assert (survey.covariate(name).astype("str").fillna("") == extract[name]).all()
    source, texts = survey.covariate("text_source"), survey.texts["text"].str.strip()
    second = extract["mention2"].str.strip().isin(["", "SK"]) & extract["mention3"].str.strip().isin(["", "SK"])
    unasked = (extract["text"].str.strip() == "") & second & (extract["mention1"].str.len() > 20)
    assert unasked.any()
    assert (texts == extract["mention1"].str.strip())[unasked].all()
    assert (texts == extract["text"].str.strip())[source == "own answer"].all()
    assert (source == "named mention").sum() >= 20


def test_the_real_2016_columns(real_data, tmp_path):
    main = pd.read_csv(real_data / "anes2016_candidates.csv")
    main.assign(V164007=1).to_csv(tmp_path / "anes_timeseries_2016_rawdata.txt", sep="|", index=False)
    answers = ("Likes", main["V160001_orig"], main["V161069"])
    write_workbook(tmp_path / "anes_2016_openends.xlsx", "V160001", {"V161069": answers, "V162122": answers})
    loaded = load_anes(2016, tmp_path, raw=True)
    # The counts of the 2016 codebook.
    assert loaded.steps["respondents"].tolist()[:3] == [4270, 3648, 3601]
    assert loaded.survey.covariate("race").value_counts(sort=False).tolist() == [3038, 397, 450, 148, 27, 177]
    assert loaded.survey.covariate("gender").value_counts(sort=False).tolist() == [1987, 2231, 11]
    assert len(loaded.survey.covariate("state").cat.categories) == 51
    np.testing.assert_allclose(load_anes(2016, tmp_path, question="V161069").survey.design.weights, main["V160101"])
