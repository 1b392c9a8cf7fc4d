"""Results of every released format keep opening. They are fits of the synthetic survey, and are never rewritten."""

from pathlib import Path

import pandas as pd
import pytest

import surveytopics as st
from surveytopics.store.results import FORMAT_VERSION

STORED = sorted((Path(__file__).parents[1] / "stored").glob("format*"))


def test_the_current_format_has_examples():
    assert any(folder.name.startswith(f"format{FORMAT_VERSION}-") for folder in STORED)


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_fit_gives_the_numbers_that_it_printed(folder):
    fit, printed = st.load(folder), pd.read_csv(folder / "topics.csv")
    columns = ["topic", "label", "share", "se", "lower", "upper"]
    pd.testing.assert_frame_equal(fit.shares()[columns], printed[columns], atol=1e-4, check_dtype=False)
    groups = pd.read_csv(folder / "groups.csv").query("variable == 'gender'").reset_index()
    pd.testing.assert_frame_equal(fit.shares(by="gender")[["share", "se"]], groups[["share", "se"]], atol=1e-4)
    answers = pd.read_csv(folder / "answers.csv", dtype={"topic": "Int64"})
    assert fit.answers()["topic"].equals(answers["topic"])
    assert fit.predict("potholes")["status"][0] == "coded"
