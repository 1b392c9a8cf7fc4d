import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.survey import Survey


def frame(**changes):
    columns = {"id": [1.0, 2, 3, 4], "q": ["tax", None, "NA", "jobs"], "w": [1, 2, 3, 4], "s": [1, 1, 2, 2]}
    return pd.DataFrame(columns | {"p": [1, 2, 1, 2]} | changes, index=[9, 9, 0, 4])


def survey(data, **settings):
    return Survey(data, **{"text": "q", "id": "id", "weight": "w", "strata": "s", "psu": "p"} | settings)


def covariate(values):
    return Survey(pd.DataFrame({"q": "tax", "x": values}), "q").covariate("x")


def test_rows_keep_their_order_and_the_frames_stay_apart():
    data = frame(g=["a", "b", "a", "b"])
    found = survey(data)
    pd.testing.assert_frame_equal(data, frame(g=["a", "b", "a", "b"]))
    data.iloc[0, -1] = "changed"
    assert found.ids.tolist() == ["1", "2", "3", "4"]
    assert found.texts["q"].tolist() == ["tax", "", "NA", "jobs"]
    assert found.design.psus.tolist() == [0, 1, 2, 3]
    assert found.covariate("G").tolist() == ["a", "b", "a", "b"]
    assert json.loads(json.dumps(found.columns))["weight"] == "w"
    assert repr(found) == "<Survey: 4 rows, 3 with text in 'q', weighted by 'w', 2 strata, 4 PSUs>"


def test_the_checksum_follows_the_columns_used():
    assert survey(frame()).sources == survey(frame(unused=1)).sources != survey(frame(w=[1, 2, 3, 5])).sources


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({"weights": 1}, {"weight": "wieghts"}, "no weight column 'wieghts'. The nearest names are 'weights'"),
        ({"w": [1, -2, 3, -4]}, {}, "negative in rows 2, 4"),
        ({"w": [1, 2, None, 4]}, {}, "missing in row 3"),
        ({"w": [1, "heavy", 3, 4]}, {}, r"not a number in row 2 \('heavy'\)"),
        ({"w": [1, np.inf, 3, 4]}, {}, "not a number in row 2"),
        ({"w": 0}, {}, "0 in every row"),
        ({"id": [1, 2, 1, 4]}, {}, r"duplicate ids \('1'\) in rows 1, 3"),
        ({"id": [1, 2, None, 4]}, {}, "missing in row 3"),
        ({"s": [1, 1, None, 2]}, {}, "stratum 's' is missing .* in row 3"),
        ({"p": ["1", "NA", "-9", "2"]}, {}, "PSU 'p' is missing .* in rows 2, 3"),
        ({"p": [1, 1, 1, 2]}, {"lonely_psu": "fail"}, r"one PSU was sampled in 1 of 2 strata \('1'\)"),
        ({"p": 1}, {"strata": None}, "only 1 PSU"),
        ({"n": [9, 8, 5, 5]}, {"fpc": "n"}, "varies within a stratum, in row 2"),
        ({"n": [9, 9, 0.5, 0.5]}, {"fpc": "n"}, "below the number of PSUs sampled in rows 3, 4"),
        ({"n": 1}, {"fpc": "n"}, "1 in every row"),
        ({"g": ["en", "es"] * 2}, {"where": {"g": "fr"}}, "No row has 'fr'.*'en', 'es'"),
        ({}, {"replicate_method": "brr"}, "--replicates"),
    ],
)
def test_mistakes_name_their_cause_and_rows(changes, settings, message):
    with pytest.raises(InputError, match=message):
        survey(frame(**changes), **settings)


@pytest.mark.parametrize("values", [[10, 10, 2, 2], [0.2, 0.2, 1, 1]])
def test_the_correction_is_a_population_size_or_a_fraction(values):
    assert survey(frame(n=values), fpc="n").design.sampling_fractions.tolist() == [0.2, 1]


def test_excluded_rows_stay_in_the_design():
    data = frame(w=[0, 1, 1, 1], language=["English", "english ", "Spanish", "English"], form=[1, 1, 1, 2])
    found = survey(data, where={"language": "English"}, asked={"form": 1})
    assert found.exclusions.tolist() == ["zero_weight", "", "outside_domain", "not_asked"]
    assert found.design.weights.tolist() == [0, 1, 1, 1]
    assert found.design.psus.tolist() == [0, 1, 2, 3]
    assert "language is English" in found.population


def test_a_row_without_weight_needs_no_psu_and_adds_none():
    found = survey(frame(w=[1, 1, 1, 0], s=[1, 1, 2, None], p=[1, 2, 1, None]))
    assert len(set(found.design.psus)) == 3
    assert "Only one PSU was sampled in 1 of 2 strata ('2')" in found.notes[0]


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=2, max_size=30))
def test_psus_nest_in_strata_whatever_the_cells_type(pairs):
    data = pd.DataFrame(pairs, columns=["s", "p"]).assign(q="tax")
    designs = [Survey(cells, "q", strata="s", psu="p").design for cells in (data, data.astype(str)[::-1])]
    assert designs[0].psus.tolist() == [sorted(set(pairs)).index(pair) for pair in pairs]
    assert designs[1].psus.tolist() == designs[0].psus.tolist()[::-1]


@pytest.mark.parametrize(
    ("values", "missing"),
    [
        ([18, 44, 80, -9, -8], [-9, -8]),
        ([1, 2, -1], [-1]),
        ([1, 2, -1, -2, -9], [-1, -2, -9]),
        ([0, 1, -1, -8, -9], [-1, -8, -9]),
        ([0, 1, 2, 3, 4, 5, -1], [-1]),
        ([*range(1, 8), -1, -2, -5, -6, -7, -9], [-1, -2, -5, -6, -7, -9]),
        ([*range(11), -9, -8, -7, -6, -5, -1], [-9, -8, -7, -6, -5, -1]),
        ([*range(-3, 4)], []),
        ([*range(-3, 4), -9], [-9]),
        ([-3, -1, 0, 1, 2, 3], []),
        ([-3, -1, 1, 3], []),
        ([-1, 0, 1], []),
        ([*range(0, 101), -9, -10, -11], [-9, -10, -11]),
        ([*range(-40, 41)], []),
        ([-2, -1, 1, 2], []),
        ([*range(-10, 11), -99], [-99]),
        ([-1.5, -1, 0.3, 2.2, -999], [-999]),
    ],
)
def test_negative_codes_are_missing_but_signed_values_are_not(values, missing):
    expected = [np.nan if value in missing else value for value in values]
    np.testing.assert_array_equal(covariate(values), expected)
    np.testing.assert_array_equal(covariate([str(value) for value in values]), expected)


@pytest.mark.parametrize(
    ("values", "levels", "codes"),
    [
        (["Man", " man", "Man ", "WOMAN", "", None, "-9"], ["Man", "WOMAN"], [0, 0, 0, 1, -1, -1, -1]),
        (["wave 10", "wave 2", "None", "-8. Unsure"], ["None", "wave 2", "wave 10"], [2, 1, 0, -1]),
        (pd.Categorical(["low", "high"], ["low", "unused", "high"]), ["low", "high"], [0, 1]),
        (pd.Categorical([3, 1], [3, 1]), ["3", "1"], [0, 1]),
        (["06", "01", "13"], ["01", "06", "13"], [1, 0, 2]),
        ([True, False], ["False", "True"], [1, 0]),
        (["-1 Disagree", "0", "1 Agree"], ["-1 Disagree", "0", "1 Agree"], [0, 1, 2]),
        (["-2 Never", "-1", "0", "1", "2 Always"], ["-2 Never", "-1", "0", "1", "2 Always"], [0, 1, 2, 3, 4]),
    ],
)
def test_levels_are_merged_and_ordered(values, levels, codes):
    found = covariate(values)
    assert (found.cat.categories.tolist(), found.cat.codes.tolist()) == (levels, codes)


def test_groupings_leave_out_what_identifies():
    rows = np.arange(60)
    data = pd.DataFrame({"q": "tax", "w": rows % 3 + 1, "sex": ["f", "F", "m"] * 20, "vote": [1, 2, -9] * 20})
    data = data.assign(email=[f"{row}@example.org" for row in rows], income=rows * 1.5, wave=1, tags=[[1]] * 60)
    found = Survey(data.assign(other=[f"remark {row}" if row < 9 else "" for row in rows]), "q", weight="w")
    assert list(found.groupings()) == ["sex", "vote"]
    assert found.groupings()["vote"].cat.categories.tolist() == ["1", "2"]
    assert "vote (-9)" in found.notes[0]
    assert "sex (F)" in found.notes[1]


def test_a_word_among_numbers_is_named():
    found = Survey(pd.DataFrame({"q": "tax", "age": [*range(18, 80), "80+"]}), "q")
    assert len(found.covariate("age").cat.categories) == 63
    assert "age (80+)" in found.notes[0]


def test_too_many_levels_are_refused():
    with pytest.raises(InputError, match="1,500 levels of 'x'"):
        covariate([f"town {number}" for number in range(1500)])
