"""People's sheets: what they are read as, and what is refused."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import surveytopics as st
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.codings.stamp import Stamp, code_print
from surveytopics.analysis.human.draws import blank_sheet
from surveytopics.analysis.human.sheets import labels_in, read_sheets
from surveytopics.preprocess.files.spreadsheet import write_csv
from surveytopics.preprocess.respondents import respondents_of


def frame(*labels):
    return st.Codebook.from_keywords(dict.fromkeys(labels, "a, b"))


def people_of(texts):
    table = pd.DataFrame({"id": [f"{number:03}" for number in range(len(texts))], "text": texts})
    return respondents_of(st.Survey(table, "text", "id"))


FRAME = frame("Rent", "Buses", "Parks")
PEOPLE = people_of([f"=answer é {number}" for number in range(100)])


def read(*coded, checked=(), people=PEOPLE, codebook=FRAME):
    return read_sheets(coded, checked, people, codebook)


def sheet(codes, **columns):
    return pd.DataFrame({"id": list(codes), "code": list(codes.values()), **columns})


def drawn(rows, *earlier, chance=0.1):
    chances = None if chance is None else np.full(len(rows), chance)
    return blank_sheet(PEOPLE, FRAME, read(*earlier), np.array(rows), chances).assign(code="Rent")


def test_labels_numbers_and_other_are_read_and_stored():
    people = read(sheet({7: " rent | PARKS", 2: "Other", 5: "2.0"}))
    coded = HumanCodes.from_record(json.loads(json.dumps(people.record()))).resolve(FRAME)
    assert coded.rows.tolist() == [2, 5, 7] and coded.known.all()
    assert coded.mentions.astype(int).tolist() == [[0, 0, 0], [0, 1, 0], [1, 0, 1]]
    assert labels_in([sheet({1: "b|a", 2: "other", 3: "B", 4: "b"})]) == ["a", "b"]


def test_plain_and_typographic_marks_are_alike():
    coded = read(sheet({1: "Cars - old", 2: "Children’s"}), codebook=frame("Children's", "Cars – old")).sheets[0]
    assert coded.mentions.argmax(axis=1).tolist() == [1, 0]


def test_a_label_that_is_a_number_is_not_taken_for_a_topics_number():
    assert read(sheet({1: "1"}), codebook=frame("27", "1")).sheets[0].mentions.tolist() == [[False, True]]
    with pytest.raises(st.InputError, match="'2'"):
        read(sheet({1: "2"}), codebook=frame("27", "1"))


def test_codes_outlast_a_merge_and_are_unknown_for_a_new_code():
    later = frame("Buses", "Parks", "Rent", "Noise").merge(["Buses", "Parks"], "Town")
    filled = drawn([1, 2]).assign(code=["Parks", "Rent"])
    for people in (read(filled), read(filled, codebook=later)):
        coded = people.resolve(later)
        assert coded.mentions.astype(int).tolist() == [[1, 0, 0], [0, 1, 0]]
        assert coded.known.all(axis=0).tolist() == [True, True, False]
        assert len(people.settled(later)) == 0


def test_a_sheet_says_nothing_of_the_parts_of_a_code_that_was_split():
    later, filled = FRAME.split("Rent", {"Deposits": ["b"]}), drawn([1, 2])
    assert later.labels == ["Rent", "Deposits", "Buses", "Parks"]
    for people in (read(filled), read(filled, codebook=later)):
        assert people.resolve(later).known.all(axis=0).tolist() == [False, False, True, True]
    assert "says nothing of 'Rent', 'Deposits'" in people.notes[0]


def test_a_number_means_the_topic_that_had_it_at_the_draw():
    later = frame("Parks", "Rent", "Buses")
    coded = read(drawn([1, 2]).assign(code=["1", "3"]), codebook=later).resolve(later)
    assert coded.mentions.argmax(axis=1).tolist() == [1, 0]


def test_a_row_that_decides_only_a_later_code_conflicts_with_no_check():
    later = frame("Rent", "Buses", "Parks", "Noise")
    added = blank_sheet(PEOPLE, later, HumanCodes(), np.array([1]))
    added["draw"] = str(replace(Stamp.read(added["draw"][0]), code_prints=(code_print("noise"),)))
    people = read(pd.concat([drawn([1, 2]), added.assign(code="Noise")]), codebook=later)
    assert people.resolve(later).mentions[0].tolist() == [True, False, False, True]
    assert not people.pairs(later) and not any("conflict" in note for note in people.notes)


def test_an_answer_that_is_drawn_again_shows_a_second_person_only_under_two_names():
    later, first = frame("Rent", "Buses", "Parks", "Noise"), drawn([1, 2])
    again = blank_sheet(PEOPLE, later, read(first), np.array([2, 3]), np.full(2, 0.1)).assign(code="Rent")
    for names, pairs in ((("", ""), 0), (("Ann", ""), 0), (("Ann", "Bo"), 1)):
        people = read(first.assign(coder=names[0]), again.assign(coder=names[1]), codebook=later)
        assert len(people.pairs(later)) == pairs


def test_a_second_person_is_kept_and_a_check_stands():
    people = read(sheet({1: "Parks", 3: "Parks"}), drawn([1, 2]))
    assert people.resolve(FRAME).mentions.argmax(axis=1).tolist() == [0, 0, 2]
    assert len(people.sheets) == 2 and "row 1 of sheet 1 conflict with a check" in people.notes[0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (sheet({1: "Rent", 2: "Rent|Trams"}), "'Trams', in row 2"),
        (sheet({1: "Rent", 200: "Rent"}), "'200' in row 2"),
        (pd.DataFrame({"id": [1, 2, 1], "code": ["Rent", "Rent", "Parks"]}), "conflicting codes in rows 1, 3"),
        (drawn([1, 2, 3]).assign(code=["Rent", "", " "]), "blank in rows 2, 3"),
        (drawn([1, 2, 3]).iloc[:2], "drawn with 3 answers, but has 2"),
        (drawn([1, 2, 3]).drop(columns="chance"), "chances are missing"),
        (drawn([1, 2, 3]).assign(chance=[0.1, None, 0.1]), "chance is missing in row 2"),
        (drawn([1, 2]).assign(chance=[0.1, 5]), "chance in row 2"),
        (drawn([1, 2], chance=None).assign(chance=0.1), "chosen for teaching"),
        (drawn([1, 2], sheet({3: "Rent"})), "left out 1 answer"),
    ],
)
def test_faults_are_named(table, message):
    with pytest.raises(st.InputError, match=message):
        read(table)


def test_a_half_filled_sheet_for_teaching_teaches_with_a_note():
    people = read(drawn([1, 2, 3], chance=None).assign(code=["Rent", "", ""]))
    assert people.resolve(FRAME).rows.tolist() == [1] and "rows 2, 3" in people.notes[0] and not people.checks()


def test_answers_chosen_for_teaching_never_pass_for_a_check():
    taught = drawn([1, 2, 3], chance=None)
    for disguised in (taught, taught.drop(columns="draw"), taught[["id", "code"]]):
        with pytest.raises(st.InputError, match="chosen for teaching"):
            read(taught, checked=[disguised])


def test_a_check_does_not_carry_over_to_another_wave():
    check = drawn([1, 2, 3])
    for table in (check, check.drop(columns="text")):
        with pytest.raises(st.InputError, match="another wave"):
            read(table, people=people_of([f"later {number}" for number in range(100)]))
    with pytest.raises(st.InputError, match="has 50 more"):
        read(check, people=people_of([*PEOPLE.main_text, *["later"] * 50]))


def test_a_check_holds_for_a_part_of_its_answers_but_not_for_others():
    table = pd.DataFrame({"id": range(900), "text": "words", "region": np.arange(900) % 3})

    def among(*regions):
        return respondents_of(st.Survey(table, "text", "id", where={"region": list(regions)}))

    rows = among(0, 1).modelled[::3]
    check = blank_sheet(among(0, 1), FRAME, HumanCodes(), rows, np.full(200, 1 / 3)).assign(code="Rent")
    assert read(check, people=among(1)).checks()
    with pytest.raises(st.InputError, match="other rows"):
        read(check, people=among(1, 2))


def test_a_check_knows_which_codes_came_before_it_in_any_order_of_files():
    before, after = sheet({9: "Rent", 8: "Parks"}), sheet({20: "Rent"})
    check = drawn([1, 2], before)
    top_up = drawn([3, 4], before, check)
    for files in ([top_up, after, check, before], [pd.concat([before, after]), pd.concat([top_up, check])]):
        assert [draw[0].left_out.tolist() for draw in read(*files).checks()] == [[1, 2, 8, 9], [8, 9]]


def test_two_people_can_share_a_check():
    check = drawn([1, 2, 3])
    (draw,) = read(check.assign(code=["Rent", "", ""]), check.iloc[1:]).checks()
    assert [part.rows.tolist() for part in draw] == [[1], [2, 3]]


def test_a_sample_of_ones_own_has_equal_chances_among_the_answers_not_coded_before():
    own, taught = sheet(dict.fromkeys(range(10), "Rent")), sheet(dict.fromkeys(range(50, 100), "Rent"))
    assert read(checked=[own]).checks()[0][0].chances == pytest.approx(0.1)
    people = read(taught, checked=[own])
    assert people.checks()[0][0].chances == pytest.approx(0.2) and len(people.teaching(FRAME).rows) == 50
    later = blank_sheet(PEOPLE, FRAME, read(checked=[own]), np.arange(50, 100)).assign(code="Rent")
    assert read(later, checked=[own]).checks()[0][0].chances == pytest.approx(0.1)


def test_a_sheet_reads_back_however_a_spreadsheet_saves_it(tmp_path):
    check = drawn([1, 20, 3], chance=0.125).assign(code=["Rent|Parks", "other", "Buses"])
    write_csv(check, tmp_path / "clean.csv")
    resaved = pd.read_csv(tmp_path / "clean.csv")
    resaved.to_csv(tmp_path / "german.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    resaved.to_excel(tmp_path / "book.xlsx", index=False)
    resaved.assign(text=resaved["text"].str.normalize("NFD")).to_csv(tmp_path / "decomposed.csv", index=False)
    for name in ("clean.csv", "german.csv", "book.xlsx", "decomposed.csv"):
        assert replace(read(tmp_path / name).sheets[0], name="sheet 1").record() == read(check).sheets[0].record()


def test_a_label_that_passes_through_another_code_does_not_take_its_answers():
    later = FRAME.rename({"Rent": "Housing"}).rename({"Buses": "Rent"}).rename({2: "Transport"})
    assert read(sheet({1: "Rent"})).resolve(later).mentions.tolist() == [[True, False, False]]


def test_a_number_is_not_given_to_another_code_with_the_same_fingerprint():
    labels = {}
    twins = next(
        (labels[mark], label)
        for label in map("code{}".format, range(10_000))
        if labels.setdefault(mark := code_print(label), label) != label
    )
    alike = frame(*twins, "Rent")
    filled = blank_sheet(PEOPLE, alike, HumanCodes(), np.arange(3)).assign(code=["1", "2", "3"])
    assert read(filled, codebook=alike).resolve(alike).mentions.argmax(axis=1).tolist() == [0, 1, 2]
    with pytest.raises(st.InputError, match="No code is called '1', '2'"):
        read(filled, codebook=frame("Rent", *twins))
