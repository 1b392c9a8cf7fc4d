import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.linalg import null_space

from surveytopics.analysis.report.disclosure import withheld_cells, withheld_parts


def solvable(withheld):
    """The withheld cells that linear algebra recovers from the row and column totals."""
    rows, columns = np.nonzero(withheld)
    equations = np.vstack([rows == np.arange(len(withheld))[:, None], columns == np.arange(len(withheld.T))[:, None]])
    return np.linalg.norm(null_space(equations.astype(float)), axis=1) < 1e-9


def test_a_small_part_takes_the_next_smallest_with_it():
    assert withheld_parts(np.array([50, 3, 20, 9])).tolist() == [False, True, False, True]
    assert withheld_parts(np.array([50, 1, 2, 9])).tolist() == [False, True, True, True]
    assert withheld_parts(np.array([50, 3, 4, 9])).tolist() == [False, True, True, False]
    assert not withheld_parts(np.array([5, 5, 90])).any()


def test_a_cell_that_links_two_blocks_is_covered():
    # Every row and column has two small cells or more, and still the totals give away the cell at (1, 2).
    counts = np.array([[3, 3, 9, 9], [3, 3, 3, 9], [9, 7, 3, 3], [9, 9, 3, 3]])
    assert solvable(counts < 5).sum() == 1
    assert np.argwhere(withheld_cells(counts, np.zeros((4, 4), bool)) & (counts >= 5)).tolist() == [[2, 1]]


@settings(max_examples=150)
@given(arrays(int, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=7), elements=st.integers(0, 14)))
def test_totals_give_back_no_withheld_cell_and_no_small_sum(counts):
    withheld = withheld_cells(counts, np.zeros(counts.shape, bool))
    assert withheld[counts < 5].all()
    assert withheld.any() == (counts < 5).any()
    assert not withheld.any() or not solvable(withheld).any()
    for axis in (0, 1):
        partly = withheld.any(axis=axis) & ~withheld.all(axis=axis)
        assert ((counts * withheld).sum(axis=axis)[partly] >= 5).all()
