"""Topics as directions among sentence vectors: a von Mises-Fisher term beside the words in the anchored mixture."""

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.anchored.anchors import Keywords, Searched

CONCENTRATION = 30.0
OTHER_COSINE = 0.33  # an answer that is this close to no topic is more like "other"
SEARCHED_ANSWERS = 5_000  # every pair of them is compared
_UNRELATED_COSINE = 0.15
_ROUNDS = 20


def answer_vectors(
    sentences: np.ndarray, counts: csr_array, word_vectors: np.ndarray, centre: np.ndarray
) -> np.ndarray:
    """The mean direction of each answer's sentence vector and of its words' vectors, as `weigh_words` gives them."""
    return _unit(_unit(sentences - centre) + _unit(counts.sign().astype(np.float32) @ word_vectors))


def weigh_words(encoded: np.ndarray, answers_with_word: np.ndarray, answers: int) -> tuple[np.ndarray, np.ndarray]:
    """Word vectors scaled by rarity, and the centre that is taken off all vectors because any two texts are alike."""
    centre = encoded.mean(axis=0) / 2
    rarity = np.log(answers / np.maximum(answers_with_word, 1)) + 1
    return (_unit(encoded - centre) * rarity[:, None]).astype(np.float32), centre


def find_directions(vectors: np.ndarray, answers: Searched, keywords: Keywords, given: int) -> np.ndarray:
    """(topics, dimensions). The first `given` point to the answers with their anchors, and k-means moves the rest.

    It starts both from the anchors and from the answers that are closest to the most others, and the better fit wins.
    """
    has_anchor = (answers.counts @ keywords.anchors.T > 0) * answers.repeats[:, None]
    anchored = _unit(has_anchor.T @ vectors)
    if given == len(anchored):
        return anchored
    starts = anchored, _central_answers(vectors, answers.repeats, anchored[:given], len(anchored))
    return max(
        (_k_means(vectors, answers.repeats, start, given) for start in starts),
        key=lambda directions: answers.repeats @ (vectors @ directions.T).max(axis=1, initial=OTHER_COSINE),
    )


def _central_answers(vectors: np.ndarray, repeats: np.ndarray, given: np.ndarray, topics: int) -> np.ndarray:
    closeness, directions = np.maximum(vectors @ vectors.T - _UNRELATED_COSINE, 0), list(given)
    served = (vectors @ given.T - _UNRELATED_COSINE).max(axis=1, initial=0).astype(np.float32)
    while len(directions) < topics:
        best = int((np.maximum(closeness - served, 0) @ repeats.astype(np.float32)).argmax())
        directions.append(vectors[best])
        served = np.maximum(served, closeness[best])
    return np.array(directions)


def _k_means(vectors: np.ndarray, repeats: np.ndarray, start: np.ndarray, fixed: int) -> np.ndarray:
    directions = start.astype(float)
    for _ in range(_ROUNDS):
        members = _members(vectors, directions) * repeats[:, None]
        moves = members.any(axis=0) & (np.arange(len(directions)) >= fixed)
        directions[moves] = _unit(members.T @ vectors)[moves]
    return directions


def direction_keywords(vectors: np.ndarray, answers: Searched, directions: np.ndarray, given: Keywords) -> Keywords:
    """For the topics beyond the given ones, the words whose answers mostly lie nearest to the topic."""
    present = answers.counts.sign()
    uses = answers.repeats @ present
    within = (present.T @ (_members(vectors, directions) * answers.repeats[:, None])).T[len(given.anchors) :]
    within *= ~given.support.any(axis=0)
    share = within / np.maximum(uses, 1)
    anchors = (within >= 2) & (share >= 0.75)
    anchors[np.arange(len(within)), (within * share).argmax(axis=1)] = True
    related = (within >= 2) & (share >= 0.5) & ~anchors
    return Keywords(np.vstack([given.anchors, anchors]), np.vstack([given.related, related]))


def log_offsets(vectors: np.ndarray, directions: np.ndarray, wordless: np.ndarray) -> np.ndarray:
    """(answers, 1 + topics): the log density of each vector under "other" and each topic, up to a constant."""
    offsets = CONCENTRATION * (vectors.astype(float) @ directions.T - OTHER_COSINE)
    offsets[wordless] = -np.inf
    return np.column_stack([np.zeros(len(vectors)), offsets])


def _members(vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    cosines = vectors @ directions.T
    return (cosines.argmax(axis=1)[:, None] == np.arange(len(directions))) & (cosines > OTHER_COSINE)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
