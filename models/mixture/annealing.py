"""Annealing of the answers' topics, which leaves the poor modes that EM cannot.

EM holds an answer in its topic because the topic has learnt that answer's words. Here each topic is judged as if it had
learnt them equally, and the answer is dealt out again by those chances: as they are at first, and then squared.
"""

import numba
import numpy as np

from surveytopics.models.mixture.lanes import LANES, add_up, internal, load, store
from surveytopics.models.mixture.patterns import Patterns

# A word that brings a count of w to a topic that lacks it adds w log w - w to the log posterior, which is w log(w / e).
_LEARNT = 1 / np.e
# A pattern that weighs more stands for many answers, and the rest of them stay in its topic while it is judged.
_HEAVIEST = 6.0
_LONGEST_PRODUCT = 12  # of word probabilities, so that its square cannot underflow

type Tokens = tuple[np.ndarray, np.ndarray, np.ndarray]  # each pattern's start; each use's word, and that word's count

_at = np.uint64  # numba checks a signed index for being negative


def tokens_of(patterns: Patterns) -> Tokens:
    counts = patterns.counts
    uses = counts.data.astype(np.int64)
    starts = np.append(0, np.cumsum(uses))[counts.indptr]
    return starts, np.repeat(counts.indices, uses).astype(np.int64), np.repeat(uses, uses).astype(np.float64)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def anneal(
    tokens: Tokens,
    weights: np.ndarray,
    assigned: np.ndarray,
    answer_prior: np.ndarray,
    word_prior: np.ndarray,
    sweeps: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """From the `assigned` topics, which change in place. Gives the counts of each topic's answers and words.

    The priors are counts too, (topics,) and (words,), and are included. `sweeps` are so many warm and so many cool.
    """
    topics = len(answer_prior)
    # A word's topics lie side by side, padded to whole vectors with topics that have no chance.
    width = -(-topics // LANES) * LANES
    answers, words, sizes = np.zeros(width), np.zeros((len(word_prior), width)), np.ones(width)
    changes, chances = np.zeros((topics, width)), np.empty(width)
    for j in range(topics):
        answers[j], sizes[j] = answer_prior[j], 0.0
        for v in range(len(word_prior)):
            words[v, j] = word_prior[v]
            sizes[j] += word_prior[v]
        for old in range(topics):
            changes[old, j] = _LEARNT - (j == old)
    for d in range(len(weights)):
        _add(tokens, d, weights[d], assigned[d], answers, words, sizes)

    for sweep in range(sweeps[0] + sweeps[1]):
        is_cool = sweep >= sweeps[0]
        for d in range(len(weights)):
            old = assigned[d]
            total = _judge(tokens, d, min(weights[d], _HEAVIEST), old, changes, answers, words, sizes, is_cool, chances)
            left = rng.random() * total - chances[_at(old)]
            if left > 0:
                new = old
                for j in range(topics):
                    if j != old and left > 0:
                        new, left = j, left - chances[j]
                assigned[d] = new
                _add(tokens, d, -weights[d], old, answers, words, sizes)
                _add(tokens, d, weights[d], new, answers, words, sizes)
    return answers[:topics], words[:, :topics].T


@internal
def _add(
    tokens: Tokens, d: int, weight: float, topic: int, answers: np.ndarray, words: np.ndarray, sizes: np.ndarray
) -> None:
    starts, word_of, _ = tokens
    answers[_at(topic)] += weight
    sizes[_at(topic)] += weight * (starts[d + 1] - starts[d])
    for k in range(_at(starts[d]), _at(starts[d + 1])):
        words[_at(word_of[k]), _at(topic)] += weight


@internal
def _judge(
    tokens: Tokens,
    d: int,
    weight: float,
    old: int,
    changes: np.ndarray,
    answers: np.ndarray,
    words: np.ndarray,
    sizes: np.ndarray,
    squared: bool,
    chances: np.ndarray,
) -> float:
    """Fill `chances` for one pattern, up to a factor, and give their total."""
    (starts, word_of, count_of), width = tokens, len(answers)
    begin, end, total = starts[_at(d)], starts[_at(d + 1)], 0.0
    for first in range(begin, max(end, begin + 1), _LONGEST_PRODUCT):
        last, earlier, total = min(first + _LONGEST_PRODUCT, end), total, 0.0
        for block in range(0, width, LANES):
            change = load(changes, old * width + block) * weight
            inverse = 1.0 / (load(sizes, block) + change * float(end - begin))
            product = load(answers, block) + change if first == begin else load(chances, block) / earlier
            for k in range(_at(first), _at(last)):
                product *= (load(words, word_of[k] * width + block) + change * count_of[k]) * inverse
            if squared and last == end:
                product *= product
            store(chances, block, product)
            total += add_up(product)
    return total
