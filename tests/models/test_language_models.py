import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import multinomial

from surveytopics.models.language_models import attribute, document_probability, fit_authors, log_probabilities
from surveytopics.preprocess.errors import InputError

# Counts of "by", "man" and "upon" in the Federalist essays.
AUTHORS = ["Hamilton", "Jay", "Madison"]
KNOWN = [[859, 102, 374], [82, 0, 1], [474, 17, 7]]
DISPUTED = [15, 2, 0]


def test_the_probability_of_a_four_word_document():
    assert document_probability([1, 1, 2], [0.5, 0.25, 0.25]) == pytest.approx(0.09375)


def test_the_disputed_essay_is_madisons():
    table = attribute(fit_authors(KNOWN, AUTHORS), DISPUTED)
    assert table["probability"].tolist() == pytest.approx([0.0011, 0, 0.0756], abs=1e-4)
    assert table["probability"][2] == pytest.approx(136 * (474 / 498) ** 15 * (17 / 498) ** 2)
    assert table.query("most_likely")["author"].tolist() == ["Madison"]
    np.testing.assert_allclose(table["posterior"], table["probability"] / table["probability"].sum())


def test_smoothing_stops_one_unseen_word_from_ruling_an_author_out():
    models = fit_authors(KNOWN, AUTHORS, smoothing=1)
    np.testing.assert_allclose(models.word_probabilities[1], np.array([83, 1, 2]) / 86)
    assert (attribute(models, DISPUTED)["probability"] > 0).all()


def test_an_authors_documents_are_pooled():
    models = fit_authors(csr_array([[3, 0], [1, 1], [0, 1]]), ["b", "a", "b"])
    assert models.authors == ("b", "a")
    np.testing.assert_allclose(models.word_probabilities, [[0.75, 0.25], [0.5, 0.5]])


def test_a_text_that_rules_everyone_out_goes_to_nobody_and_a_long_one_does_not_underflow():
    table = attribute(fit_authors([[9, 1, 0], [1, 9, 0]], ["a", "b"]), [[1, 1, 1], [5000, 5001, 0]])
    assert table["most_likely"].tolist() == [False, False, False, True]
    np.testing.assert_allclose(table["posterior"], [np.nan, np.nan, 0.1, 0.9])


@given(st.lists(st.integers(0, 200), min_size=3, max_size=3).filter(any))
def test_log_probabilities_agree_with_scipy(counts):
    mu = [0.5, 0.375, 0.125]
    assert log_probabilities(counts, mu).item() == pytest.approx(multinomial.logpmf(counts, sum(counts), mu))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: document_probability([1, 1], [0.5, 0.4]), "summing to 1"),
        (lambda: document_probability([1, -1], [0.5, 0.5]), "negative"),
        (lambda: fit_authors(KNOWN, ["a", None, "b"]), "needs an author"),
        (lambda: fit_authors([[1, 0], [0, 0]], ["a", "b"]), "no words by b"),
        (lambda: fit_authors(KNOWN, AUTHORS, smoothing=-1), "Smoothing"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
