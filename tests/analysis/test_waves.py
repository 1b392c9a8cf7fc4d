"""Two waves under one frame."""

import numpy as np
import pandas as pd
import pytest

import surveytopics as st

FRAME = st.Codebook.from_keywords({"Rent": "rent", "Crime": "crime"}, complete=True)


@pytest.mark.parametrize("of", ["main", "mentions"])
def test_one_frame_gives_one_number_for_a_wave(demo_fit, of):
    survey = st.demo_survey(seed=2, respondents=600)
    own = st.MoU(codebook=demo_fit.codebook).fit(survey)
    for later in (own, survey):
        table = demo_fit.compare_waves(later, of=of).set_index("label")
        for column, fit in (("share_1", own), ("share_2", demo_fit)):
            np.testing.assert_allclose(
                table[column], fit.shares(of=of).set_index("label")["share"][table.index], atol=1e-6
            )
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
