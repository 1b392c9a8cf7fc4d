import numpy as np
import pytest
from scipy.sparse import csr_array

from surveytopics.analysis.corpus_diagnostics import document_frequencies, lsa, word_entropy, zipf
from surveytopics.models.simulate import simulate_lda
from surveytopics.preprocess.errors import InputError


def names(size):
    return [f"w{number}" for number in range(size)]


def test_counts_in_proportion_to_one_over_rank_have_a_slope_of_minus_one():
    law = zipf(csr_array([[20, 0, 60, 1, 15, 30]]), list("abcdef"), fitted_ranks=4)
    assert law.slope == pytest.approx(-1)
    assert law.table["word"].tolist() == list("cfaed")
    np.testing.assert_allclose(law.table["fitted"], [60, 30, 20, 15, 12])


def test_document_frequencies_count_a_word_once_per_document_with_words():
    table = document_frequencies(csr_array([[5, 1], [0, 1], [0, 0]]), ["a", "b"])
    assert table.to_numpy().tolist() == [["b", 2, 2, 1.0], ["a", 5, 1, 0.5]]


def test_a_word_of_one_topic_has_no_entropy_and_a_word_shared_by_two_has_one_bit():
    table = word_entropy(np.array([[0.5, 0.5, 0, 0], [0, 0.5, 0.5, 0]]), names(4))
    np.testing.assert_allclose(table["entropy"], [0, 1, 0, np.nan])
    assert table.query("not mixed")["topic"].tolist() == [1, 2]


@pytest.mark.parametrize("shape", [(12, 7), (7, 12)])
def test_lsa_is_the_svd_with_rows_and_columns_both_scaled(shape):
    counts = np.random.default_rng(0).poisson(2, shape)
    scaled = counts / np.sqrt(np.outer(counts.sum(axis=1), counts.sum(axis=0)))
    found = lsa(csr_array(np.pad(counts, (0, 1))), names(shape[1] + 1))
    values = found.spectrum["singular_value"].to_numpy()
    np.testing.assert_allclose(values, np.linalg.svd(scaled, compute_uv=False))
    left, right = (
        table.filter(like="component").to_numpy() for table in (found.document_loadings, found.word_loadings)
    )
    np.testing.assert_allclose(left * values @ right.T, np.pad(scaled, (0, 1)), atol=1e-10)


def test_the_spectrum_drops_after_the_true_number_of_topics():
    values = lsa(simulate_lda(seed=0).counts, names(1000), components=15).spectrum["singular_value"]
    assert values.diff().idxmin() == 10


@pytest.mark.parametrize("counts", [[[1, 1], [1, 1]], [[1, 0, 0], [0, 1, 0], [0, 0, 1]]])
def test_lsa_of_identical_or_unrelated_documents(counts):
    scaled = counts / np.sqrt(np.outer(np.sum(counts, axis=1), np.sum(counts, axis=0)))
    found = lsa(csr_array(counts), names(len(counts))).spectrum["singular_value"]
    np.testing.assert_allclose(found, np.linalg.svd(scaled, compute_uv=False), atol=1e-7)


@pytest.mark.parametrize("diagnostic", [zipf, lsa])
def test_one_word_is_too_few(diagnostic):
    with pytest.raises(InputError, match="two distinct words"):
        diagnostic(csr_array([[1, 0], [2, 0]]), names(2))
