import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.linalg import null_space

from surveytopics.analysis.report.suppression import adding_up, withheld_cells, withheld_parts

TABLES = arrays(int, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=7), elements=st.integers(0, 14))


def margins(counts):
    cells = np.arange(counts.size).reshape(counts.shape)
    return [adding_up(line) for line in (*cells, *cells.T)]


def protected(counts, relations=None, harmless=None):
    flat = counts.ravel()
    return withheld_cells(flat, relations or margins(counts), flat < 5, harmless).reshape(counts.shape)


def solvable(withheld, relations):
    """The withheld cells that linear algebra recovers."""
    equations = np.zeros((len(relations), withheld.size))
    for equation, (cells, signs) in zip(equations, relations, strict=True):
        equation[cells] = signs
    found = np.zeros(withheld.shape, bool)
    if withheld.any():
        found[withheld] = np.linalg.norm(null_space(equations[:, withheld.ravel()]), axis=1) < 1e-9
    return found


def test_a_small_part_takes_the_next_smallest_with_it():
    assert withheld_parts(np.array([50, 3, 20, 9])).tolist() == [False, True, False, True]
    assert withheld_parts(np.array([50, 1, 2, 9])).tolist() == [False, True, True, True]
    assert withheld_parts(np.array([50, 3, 4, 9])).tolist() == [False, True, True, False]
    assert not withheld_parts(np.array([5, 5, 90])).any()


def test_a_cell_that_links_two_blocks_is_covered():
    # Every row and column has two small cells or more, and still the totals give away the cell at (1, 2).
    counts = np.array([[3, 3, 9, 9], [3, 3, 3, 9], [9, 7, 3, 3], [9, 9, 3, 3]])
    assert solvable(counts < 5, margins(counts)).sum() == 1
    assert np.argwhere(protected(counts) & (counts >= 5)).tolist() == [[2, 1]]


@settings(max_examples=100)
@given(TABLES)
def test_totals_give_back_no_withheld_cell_and_no_small_sum(counts):
    withheld = protected(counts)
    assert withheld[counts < 5].all()
    assert withheld.any() == (counts < 5).any()
    assert not solvable(withheld, margins(counts)).any()
    for axis in (0, 1):
        partly = withheld.any(axis=axis) & ~withheld.all(axis=axis)
        assert ((counts * withheld).sum(axis=axis)[partly] >= 5).all()


@settings(max_examples=60)
@given(TABLES.filter(lambda codes: codes.shape[1] > 2), st.booleans())
def test_nor_does_a_net_or_a_row_that_needs_no_cover(codes, has_harmless_row):
    counts = np.column_stack([codes, codes[:, :2].sum(axis=1)])
    cells = np.arange(counts.size).reshape(counts.shape)
    relations = [*map(adding_up, (*cells[:, :-1], *cells.T)), *(adding_up(row[:2], row[-1]) for row in cells)]
    harmless = np.isin(cells, cells[-1]) & has_harmless_row
    withheld = protected(counts, relations, harmless.ravel())
    assert (withheld & ~harmless).any() == ((counts < 5) & ~harmless).any()
    assert not (solvable(withheld, relations) & ~harmless).any()
