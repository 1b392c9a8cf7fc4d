import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from surveytopics.models.mixture.kernel import expect
from surveytopics.models.mixture.lanes import weighted_log_sum
from surveytopics.models.mixture.patterns import merge_identical, scale_weights

seeds = st.integers(0, 10_000)


@given(
    seeds,
    st.integers(1, 20),
    st.sampled_from([0.02, 0.3, 1, 200]),
    st.booleans(),
    st.sampled_from([1e-9, 0.05, 1, 1e9]),
)
def test_kernel_matches_the_formula(seed, topics, rate, with_offsets, scale):
    rng = np.random.default_rng(seed)
    counts, weights, cells = rng.poisson(rate, (150, 50)), rng.gamma(2, size=150), rng.integers(3, size=150)
    table, log_shares = scale * rng.gamma(0.3, size=(topics, 50)), rng.normal(size=(3, topics))
    log_shares[0, 1:] = -np.inf
    offsets = rng.normal(0, 400, (150, topics)) if with_offsets else None

    found = expect(csr_array(counts), weights, table, np.exp(log_shares), cells, offsets)

    joint = log_shares[cells] + counts @ np.log(table).T + (offsets if with_offsets else 0)
    weighted = weights[:, None] * softmax(joint, axis=1)
    assert found.log_likelihood == pytest.approx(weights @ logsumexp(joint, axis=1), rel=1e-11)
    np.testing.assert_allclose(found.responsibilities, softmax(joint, axis=1), atol=1e-9)
    np.testing.assert_allclose(found.word_counts, weighted.T @ counts, rtol=1e-8, atol=1e-8)
    np.testing.assert_allclose(found.cell_counts, np.eye(3)[cells].T @ weighted, atol=1e-8)


def test_an_impossible_answer_counts_only_if_it_has_weight():
    counts, table, shares = csr_array([[1, 0], [0, 1]]), np.array([[1.0, 0], [0.5, 0]]), np.array([[0.5, 0.5]])
    assert expect(counts, np.ones(2), table, shares).log_likelihood == -np.inf
    found = expect(counts, np.array([1.0, 0]), table, shares)
    assert found.log_likelihood == pytest.approx(np.log(0.75))
    np.testing.assert_allclose(found.responsibilities, [[2 / 3, 1 / 3], [0, 0]])


@given(st.floats(1e-300, 1e300), st.floats(1e-6, 1e6))
def test_the_vectorised_logarithm_is_as_exact_as_numpy(value, weight):
    values = value * np.linspace(1, 2, 11)
    for each in values:
        found = weighted_log_sum(np.array([weight]), np.array([each]))
        assert found == pytest.approx(weight * np.log(each), rel=2e-15, abs=0)
    assert weighted_log_sum(np.ones(11), values) == pytest.approx(np.log(values).sum(), rel=1e-13, abs=1e-13)


def test_a_parameter_that_is_not_a_number_gives_no_likelihood():
    for table, shares in (([[np.nan, 0.5]], [[1.0]]), ([[0.5, 0.5]], [[np.nan]])):
        assert np.isnan(expect(csr_array([[1, 1]]), np.ones(1), np.array(table), np.array(shares)).log_likelihood)


def test_a_cell_without_shares_is_refused():
    with pytest.raises(ValueError, match="shapes"):
        expect(csr_array([[1, 0]]), np.ones(1), np.ones((2, 2)), np.ones((1, 2)), np.array([1]))


@given(seeds, st.integers(1, 200))
def test_merging_is_exact_complete_and_ignores_row_order(seed, answers):
    rng = np.random.default_rng(seed)
    counts, weights = rng.poisson(0.4, (answers, 4)), rng.gamma(2, size=answers)
    cells, order = rng.integers(2, size=answers), rng.permutation(answers)

    merged = merge_identical(csr_array(counts), weights, cells)
    shuffled = merge_identical(csr_array(counts[order]), weights[order], cells[order])

    assert len(merged.weights) == len(np.unique(np.column_stack([counts, cells]), axis=0))
    np.testing.assert_array_equal(merged.counts.toarray()[merged.of_answer], counts)
    np.testing.assert_array_equal(merged.cells[merged.of_answer], cells)
    np.testing.assert_allclose(merged.weights, np.bincount(merged.of_answer, weights))
    np.testing.assert_array_equal(shuffled.of_answer, merged.of_answer[order])
    np.testing.assert_array_equal(shuffled.weights, merged.weights)


@given(seeds, st.floats(1e-9, 1e9))
def test_the_unit_of_the_weights_changes_no_bit(seed, unit):
    weights = np.random.default_rng(seed).lognormal(size=5000)
    scaled = scale_weights(weights)
    np.testing.assert_array_equal(scale_weights(weights * unit), scaled)
    np.testing.assert_allclose(scaled, weights / weights.mean(), rtol=2e-7)
