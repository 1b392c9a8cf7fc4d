"""What a public report may show: no word or cell that rests on few respondents, or that subtraction would give back."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import block_array, csr_array

from surveytopics.analysis.coding import Coding
from surveytopics.analysis.estimation.measures import Base
from surveytopics.preprocess.corpus import count_terms
from surveytopics.preprocess.files.columns import fold, matching_columns
from surveytopics.preprocess.survey import describe_population
from surveytopics.preprocess.text.tokens import BREAK, Tokens, as_arrow, normalise, split

FEWEST_RESPONDENTS = 5


def withheld_parts(counts: np.ndarray, withheld: np.ndarray | None = None) -> np.ndarray:
    """Which parts of a known total to withhold: the small ones, and the next smallest until their sum is safe."""
    withheld = (counts < FEWEST_RESPONDENTS) | (False if withheld is None else withheld)
    for part in np.argsort(counts, kind="stable"):
        if not withheld.any() or (withheld.sum() > 1 and counts[withheld].sum() >= FEWEST_RESPONDENTS):
            break
        withheld[part] = True
    return withheld


def withheld_cells(counts: np.ndarray, withheld: np.ndarray) -> np.ndarray:
    """The same for a table whose row and column totals are known. `withheld` are the cells already decided on."""
    while True:
        before = withheld
        withheld = np.array([withheld_parts(*row) for row in zip(counts, withheld, strict=True)])
        withheld = np.array([withheld_parts(*column) for column in zip(counts.T, withheld.T, strict=True)]).T
        if (withheld == before).all():
            if (cover := _cover_for_a_solvable_cell(counts, withheld)) is None:
                return withheld
            withheld[cover] = True


def _cover_for_a_solvable_cell(counts: np.ndarray, withheld: np.ndarray) -> tuple[int, int] | None:
    """Withheld cells link rows with columns. The totals give a cell away exactly if it lies on no cycle of links."""
    from scipy.sparse.csgraph import connected_components

    degrees = np.diag(np.concatenate([withheld.sum(axis=1), withheld.sum(axis=0)]))
    inverse, rows = np.linalg.pinv(degrees - _links(withheld).toarray(), 1e-9, hermitian=True), len(counts)
    # With a unit resistor for each link, the resistance across a link on no cycle is 1.
    resistance = inverse.diagonal()[:rows, None] + inverse.diagonal()[rows:] - 2 * inverse[:rows, rows:]
    for row, column in np.argwhere(withheld & (resistance > 1 - 1e-6)):
        others = withheld.copy()
        others[row, column] = False
        part = connected_components(_links(others))[1]
        near, far = part == part[row], part == part[rows + column]
        joining = (np.outer(near[:rows], far[rows:]) | np.outer(far[:rows], near[rows:])) & ~withheld
        if joining.any():
            return divmod(int(np.where(joining, counts, np.inf).argmin()), counts.shape[1])
    return None


def _links(cells: np.ndarray) -> csr_array:
    block = csr_array(cells.astype(float))
    return block_array([[None, block], [block.T, None]], format="csr")


class Words:
    """Judges each word as it was typed, because a common word family can go by a form that few people used."""

    def __init__(self, coding: Coding) -> None:
        self._coding = coding

    def are_common(self, texts: Sequence[str]) -> np.ndarray:
        return np.array([words <= self._common for words in self._words(texts)], bool)

    def masked(self, labels: Sequence[str]) -> list[str]:
        """Labels without their rare words. A word in no answer and no keyword is the researcher's, and stays."""
        keywords = [word for entry in self._coding.frame.entries for word in entry.keywords + entry.related]
        rare = set(self._users).union(*self._words([*self._coding.answers.corpus.vocabulary, *keywords])) - self._common
        pieces = " ".join(labels).split()
        shown = {
            piece: "…" if words & rare else piece for piece, words in zip(pieces, self._words(pieces), strict=True)
        }
        return [" ".join(shown[piece] for piece in label.split()) for label in labels]

    @cached_property
    def _common(self) -> set[str]:
        return {word for word, users in self._users.items() if users >= FEWEST_RESPONDENTS}

    @cached_property
    def _users(self) -> dict[str, int]:
        distinct = as_arrow(self._coding.answers.texts).dictionary_encode()
        tokens = self._tokens(distinct.dictionary)
        present = count_terms(tokens.ids, tokens.starts, len(tokens.words)).sign()
        return dict(zip(tokens.words, np.bincount(distinct.indices.to_numpy()) @ present, strict=True))

    def _tokens(self, texts: Sequence[str]) -> Tokens:
        return split(normalise(as_arrow(texts), self._coding.answers.corpus.lexicon.cleaning))

    def _words(self, texts: Sequence[str]) -> list[set[str]]:
        tokens = self._tokens(texts)
        return [
            {tokens.words[i] for i in tokens.ids[start:end]} - {BREAK, ""} for start, end in pairwise(tokens.starts)
        ]


def public_population(base: Base) -> str:
    """A domain's conditions are spelled out only if each value in them is a level with enough respondents."""
    source = base.respondents.source
    where = source.options.get("where", {})
    if not base.weighted or "population" in source.options:
        return base.population
    if where is not None and all(_are_large_levels(base, name, values) for name, values in where.items()):
        return base.population
    return f"a chosen part of {describe_population(bool(source.columns['weight']), {})}"


def _are_large_levels(base: Base, column: str, values: Sequence[str]) -> bool:
    stored = matching_columns(base.respondents.covariates, column)
    sizes = base.covariate(stored[0]).value_counts() if stored else {}
    return {fold(level) for level, size in sizes.items() if size >= FEWEST_RESPONDENTS}.issuperset(map(fold, values))
