import csv
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.formats import read_table
from surveytopics.preprocess.survey import read_survey

HEADER = ["id", "answer", "weight", "home region"]
IDS = ["001", "002", "003", "004", "005", "006"]
TEXTS = ["prices, rents; wages", "NA", 'café "culture"', "two\nlines", "", "null"]
WEIGHTS = [0.75, 1250.5, 1.125, 2.0, 0.5, 3.25]
REGIONS = ["North", "South", "North", "South", "North", "None"]
ROWS = [list(row) for row in zip(IDS, TEXTS, WEIGHTS, REGIONS, strict=True)]
FRAME = pd.DataFrame(ROWS, columns=["id", "answer", "weight", "home_region"])


def as_csv(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def save(folder, content, name="survey.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def save_workbook(path, sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def assert_reads_clean(path, **options):
    survey = read_survey(path, text="answer", id="id", weight="weight", **options)
    assert survey.ids.tolist() == IDS
    assert next(iter(survey.texts.values())).tolist() == TEXTS
    assert survey.design.weights.tolist() == WEIGHTS
    assert survey.covariate("home region").tolist() == REGIONS
    return survey


CLEAN = as_csv([HEADER, *ROWS])
DECIMAL_COMMAS = [[id, text, str(weight).replace(".", ","), region] for id, text, weight, region in ROWS]
LAYOUTS = {
    "clean": [HEADER, *ROWS],
    "title rows": [["Wave 3"], ["Exported", "2 May"], [], HEADER, *ROWS],
    "a title that names a column": [["Weight"], [], HEADER, *ROWS],
    "empty rows": [HEADER, [""] * 4, *ROWS[:2], [], *ROWS[2:], [""] * 4],
    "empty columns": [["", *row[:2], "", *row[2:], ""] for row in [HEADER, *ROWS]],
    "other headers": [[" ID", "Answer ", "WEIGHT", "Home  Region"], *ROWS],
    "qualtrics": [HEADER, ["Response ID", "What?", "Weight", "Where?"], ['{"ImportId":"x"}'] * 4, *ROWS],
    "qualtrics without import ids": [HEADER, ["Response ID", "What?", "Survey weight", "Where?"], *ROWS],
    "surveymonkey": [HEADER, ["", "Open-Ended Response", "", "Response"], *ROWS],
    "totals": [HEADER, *ROWS, ["Total", "", sum(WEIGHTS), ""]],
}
SPELLINGS = {
    "decimal commas": as_csv([HEADER, *DECIMAL_COMMAS], delimiter=";"),
    "quoted decimal commas": as_csv([HEADER, *DECIMAL_COMMAS]),
    "thousands": CLEAN.replace("1250.5", '"1,250.5"'),
    "tabs": as_csv([HEADER, *ROWS], delimiter="\t"),
    "pipes": as_csv([HEADER, *ROWS], delimiter="|"),
    "excel's hint": "sep=;\r\n" + as_csv([HEADER, *ROWS], delimiter=";"),
    "carriage returns": CLEAN.replace("\r\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    **{encoding: CLEAN.encode(encoding) for encoding in ["cp1252", "utf-8-sig", "utf-16", "utf-32"]},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_read_as_the_clean_file(tmp_path, name):
    assert_reads_clean(save(tmp_path, as_csv(LAYOUTS[name])))
    assert_reads_clean(save_workbook(tmp_path / "survey.xlsx", {"data": LAYOUTS[name]}))
    assert read_table(tmp_path / "survey.csv").iloc[:, 0].tolist() == IDS


def test_a_comma_in_the_title_is_not_taken_for_the_delimiter(tmp_path):
    rows = [["Wave 3, autumn", "", ""], ["id", "weight", "answer"], *([id, "0,5", "rents"] for id in IDS)]
    assert read_table(save(tmp_path, as_csv(rows, delimiter=";")))["id"].tolist() == IDS


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings_read_as_the_clean_file(tmp_path, name):
    assert_reads_clean(save(tmp_path, SPELLINGS[name]))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("survey.dta", pyreadstat.write_dta),
        ("survey.sav", pyreadstat.write_sav),
        ("survey.xpt", pyreadstat.write_xport),
        ("survey.parquet", pd.DataFrame.to_parquet),
        ("survey.csv", pd.DataFrame.to_csv),
    ],
)
def test_formats_read_alike_and_packed(tmp_path, name, write):
    write(FRAME, tmp_path / name)
    assert_reads_clean(tmp_path / name)
    with zipfile.ZipFile(tmp_path / "survey.zip", "w") as archive:
        archive.write(tmp_path / name, f"data/{name}")
        archive.writestr("readme.txt", "About the data")
        archive.writestr(f"__MACOSX/._{name}", "")
    assert_reads_clean(tmp_path / "survey.zip")
    assert_reads_clean(save(tmp_path, gzip.compress((tmp_path / name).read_bytes()), f"{name}.gz"))


def test_surveymonkey_names_the_parts_of_a_question(tmp_path):
    rows = [["Respondent ID", "Rate", "", "", "", "Why?"], ["", "Bus", "Rail", "Air", "Sea", "Open-Ended Response"]]
    table = read_table(save(tmp_path, as_csv([*rows, [1, 5, 4, 3, 2, "fares"], [2, 1, 2, 3, 4, "delays"]])))
    assert table.columns.tolist() == ["Respondent ID", "Rate", "Rate - Rail", "Rate - Air", "Rate - Sea", "Why?"]
    assert table["Why?"].tolist() == ["fares", "delays"]


def test_what_was_skipped_is_noted(tmp_path):
    notes = assert_reads_clean(save(tmp_path, as_csv([["Wave 3"], *LAYOUTS["empty rows"]]))).notes
    assert notes == ("Skipped 1 title row above the header.", "Skipped 2 empty rows.")


def test_spss_labels_and_declared_missing_values_carry_over(tmp_path):
    frame = pd.DataFrame({"id": [140001.0, 2, 3, 4], "q": ["jobs", "99", "tax", ""], "view": [2.0, 1, 9, -8]})
    labels = {"view": {1: "Low", 2: "High", 9: "Refused", -8: "-8. Unsure"}}
    path = tmp_path / "survey.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"view": [9], "q": ["99"]})
    survey = read_survey(path, "q", id="id", where={"view": [1, "high"]})
    assert survey.ids.tolist() == ["140001", "2", "3", "4"]
    assert survey.texts["q"].tolist() == ["jobs", "", "tax", ""]
    assert survey.exclusions.tolist() == ["", "", "outside_domain", "outside_domain"]
    for view in (survey.covariate("view"), read_table(path)["view"]):
        assert view.cat.categories.tolist() == ["Low", "High"]
        assert view.cat.codes.tolist() == [1, 0, -1, -1]


def test_answers_that_stata_encoded_are_text(tmp_path):
    pd.DataFrame({"q": pd.Categorical(["tax", None, "jobs"])}).to_stata(tmp_path / "survey.dta")
    assert read_survey(tmp_path / "survey.dta", "q").texts["q"].tolist() == ["tax", "", "jobs"]


def test_a_sheet_is_chosen_by_name_number_or_columns(tmp_path):
    path = save_workbook(tmp_path / "book.xlsx", {"About": [["Read me"]], "Wave 1": [HEADER, *ROWS], "Empty": []})
    for sheet in (None, "wave 1", 2, "2"):
        assert_reads_clean(path, sheet=sheet)
    save_workbook(path, {"Wave 1": [HEADER, *ROWS], "Wave 2": [HEADER, *ROWS]})
    with pytest.raises(InputError, match=r"'Wave 1', 'Wave 2'.*--sheet"):
        assert_reads_clean(path)


@pytest.mark.parametrize(
    ("content", "answers"),
    [
        ("q\njobs\n\ntax\n\n", ["jobs", "", "tax", ""]),
        ("q\n\njobs, tax\nrent, food\nwar, peace\n", ["", "jobs, tax", "rent, food", "war, peace"]),
        ('q\r\n"a, b"\r\n""\r\nq\r\n', ["a, b", "", "q"]),
        ("q,r\njobs,\n,\n,tax\n", ["jobs", "", ""]),
        ('n\tq\n1\t"woke" talk\n2\ta 5" nail\n', ['"woke" talk', 'a 5" nail']),
        ("q,r\nResponse,x\njobs,y\nTotal,z\n", ["Response", "jobs", "Total"]),
    ],
)
def test_no_respondent_is_lost(tmp_path, content, answers):
    assert read_survey(save(tmp_path, content), "q").texts["q"].tolist() == answers


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,q,w\n1,jobs,1\n2,tax, rent,1\n3,war,1\n", "Line 3 has 4 cells"),
        ("Title\nid,q,w\n1,jobs,1\n2,tax\nrent,1\n3,war,1\n", "Line 4 has 2 cells"),
        ('id,q,w\n1,"jobs,1\n2,tax,1\n3,"war",1\n', "quotation mark on line 2"),
        ('id,q\n1,jobs\n2,"tax\n3,war\n', "quotation mark on line 3"),
        ('q\njobs\n"tax\nwar\n', "quotation mark on line 3"),
        ('id,q,w\n1,"jobs,1\n2,tax,1\n3,war",1\n4,rent,1\n', "row 1, column 'q' seems to hold other respondents"),
        ("id,q,q\n1,a,b\n", "could be any of"),
        ("id,q\n", "no rows"),
        ("\n\n", "empty"),
    ],
)
def test_broken_rows_are_refused_by_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_survey(save(tmp_path, content), "q")


@given(
    st.lists(st.text(',;\t|"\n\r aé1-', max_size=8), min_size=1, max_size=12),
    st.sampled_from(",;\t|"),
    st.booleans(),
)
def test_any_answers_survive_a_round_trip(tmp_path_factory, answers, delimiter, with_ids):
    rows = [[number, answer][not with_ids :] for number, answer in enumerate(["q", *answers])]
    path = save(tmp_path_factory.mktemp("trip"), as_csv(rows, delimiter=delimiter))
    assert read_survey(path, "q").texts["q"].tolist() == answers


@pytest.mark.parametrize("answer", ["työttömyys", "l’économie – “ça”", "señor", "5 €", "Größe", "todo estÃ¡ é", "é"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("plain_rows", [0, 3001])
def test_one_accent_settles_the_encoding(tmp_path, answer, encoding, plain_rows):
    content = "id,q\n" + "1,jobs\n" * plain_rows + f"2,{answer}\n"
    assert read_table(save(tmp_path, content.encode(encoding)))["q"].iloc[-1] == answer


def test_another_encoding_can_be_named(tmp_path):
    path = save(tmp_path, "q\nцены\n".encode("cp1251"))
    assert read_table(path, encoding="cp1251")["q"].tolist() == ["цены"]
    with pytest.raises(InputError, match="cannot be read as utf-8"):
        read_table(path, encoding="utf-8")


def test_an_unclear_comma_is_not_guessed(tmp_path):
    path = save(tmp_path, 'q,w\na,"1,250"\nb,980\n')
    with pytest.raises(InputError, match="decimals or thousands"):
        read_survey(path, "q", weight="w")
    assert read_survey(path, "q", weight="w", decimal=".").design.weights.tolist() == [1250, 980]
    assert read_survey(path, "q", weight="w", decimal=",").design.weights.tolist() == [1.25, 980]


@pytest.mark.parametrize("suffix", ["dta", "sav", "sas7bdat", "xpt", "parquet", "xlsx", "zip", "csv.gz", "rds", "csv"])
def test_damaged_files_get_a_message(tmp_path, suffix):
    with pytest.raises(InputError, match="Cannot read"):
        read_table(save(tmp_path, np.random.default_rng(0).bytes(3000), f"survey.{suffix}"))


def test_archives_are_measured_before_they_are_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 50_000)
    content = b"q\n" + b"a\n" * 50_000
    with zipfile.ZipFile(tmp_path / "survey.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("survey.csv", content)
    save(tmp_path, gzip.compress(content), "survey.csv.gz")
    save_workbook(tmp_path / "survey.xlsx", {"data": [["a"]] * 3000})
    pd.DataFrame({"q": ["a" * 100] * 3000}).to_parquet(tmp_path / "survey.parquet")
    for name in ("survey.zip", "survey.csv.gz", "survey.xlsx", "survey.parquet"):
        with pytest.raises(InputError, match="unpacked bytes is over the limit"):
            read_table(tmp_path / name)


def test_a_vast_sheet_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "survey.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "q")
        sheet.write(1_000_000, 16_000, "stray")
    with pytest.raises(InputError, match="cells is over the limit"):
        read_table(tmp_path / "survey.xlsx")


def test_limits_on_rows_and_answers(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"characters in one answer.*row 2"):
        read_survey(save(tmp_path, "id,q\n1,a\n2," + "a" * (limits.MAX_ANSWER_CHARACTERS + 1)), "q")
    monkeypatch.setattr(limits, "MAX_ROWS", 5)
    with pytest.raises(InputError, match="rows is over the limit"):
        read_table(save(tmp_path, CLEAN))


def test_a_join_keeps_both_files_respondents(tmp_path):
    answers = save(tmp_path, "id,q\n003,tax\n009,war\n001,jobs\n", "answers.csv")
    design = save(tmp_path, "case,w,psu\n1,1.5,1\n2,2.5,2\n3,3.5,3\n", "design.csv")
    survey = read_survey(answers, "q", id="id", join=design, join_id="case", weight="w", psu="psu")
    assert survey.ids.tolist() == ["003", "009", "001", "2"]
    assert survey.texts["q"].tolist() == ["tax", "war", "jobs", ""]
    assert survey.design.weights.tolist() == [3.5, 0, 1.5, 2.5]
    assert survey.exclusions.tolist() == ["", "unmatched", "", ""]
    assert len(set(survey.design.psus)) == 3
    assert "1 row of answers.csv had no match in design.csv: ids '009'." in survey.notes
    assert list(survey.sources) == ["answers.csv", "design.csv"]


def test_the_workbook_may_be_the_second_file(tmp_path):
    book = save_workbook(tmp_path / "book.xlsx", {"A": [["id", "q"], [1, "war"]], "B": [["id", "q"], [2, "tax"]]})
    survey = read_survey(save(tmp_path, "id,w\n1,1\n2,3\n"), "q", id="id", weight="w", join=book, sheet="B")
    assert survey.texts["q"].tolist() == ["", "tax"]


def test_a_join_for_covariates_adds_and_excludes_nobody(tmp_path):
    answers = save(tmp_path, "id,q,w\n1,tax,1\n2,war,2\n", "answers.csv")
    survey = read_survey(answers, "q", id="id", weight="w", join=save(tmp_path, "id,age\n2,40\n3,50\n"))
    assert survey.exclusions.tolist() == ["", ""]
    np.testing.assert_array_equal(survey.covariate("age"), [np.nan, 40])
    for content, message in [("id,age\n7,40\n", "No id of answers.csv"), ("id,age\n1,40\n1,50\n", "duplicate ids")]:
        with pytest.raises(InputError, match=message):
            read_survey(answers, "q", id="id", join=save(tmp_path, content))


def test_the_real_workbook_joins_to_the_real_extract(real_data):
    extract = real_data / "anes2024_problem.csv"
    design = {"id": "V240001", "join": extract, "join_id": "id", "weight": "weight", "strata": "stratum", "psu": "psu"}
    survey = read_survey(real_data / "anes2024_openends.xlsx", "V242171", sheet="V242171", **design)
    expected = pd.read_csv(extract, dtype={"id": str}, keep_default_na=False).set_index("id")
    texts = next(iter(survey.texts.values())).set_axis(survey.ids)
    assert (survey.exclusions == "unmatched").sum() == 807
    assert (texts[expected.index].str.strip() == expected["text"].str.strip()).all()
    np.testing.assert_allclose(pd.Series(survey.design.weights, survey.ids)[expected.index], expected["weight"])


def test_people_get_their_households_weight(tmp_path):
    people = save(tmp_path, "id,home,q\n1,7,tax\n2,7,war\n3,8,jobs\n", "people.csv")
    homes = save(tmp_path, "home,id,w\n8,8,3\n7,7,2\n9,9,5\n", "homes.csv")
    for keys in ({"id": "id", "join_id": "home"}, {"join_id": "home"}, {"id": "id", "join_id": "home=id"}):
        survey = read_survey(people, "q", join=homes, weight="w", psu="home", **keys)
        assert survey.design.weights.tolist() == [2, 2, 3] and survey.ids.tolist() == ["1", "2", "3"]
    with pytest.raises(InputError, match="give it as --join-id home"):
        read_survey(people, "q", id="home", join=homes, weight="w")


def test_digits_of_any_script_are_numbers(tmp_path):
    survey = read_survey(save(tmp_path, "q,w\ntax,１\nwar,２．５\njobs,٣\nrent,4\n"), "q", weight="w")
    assert survey.design.weights.tolist() == [1, 2.5, 3, 4]
