"""What an encoder makes of praise and complaint. It learns that from the synthetic sentences in `sentences.toml`."""

from collections.abc import Callable, Sequence

import numpy as np

from surveytopics.models.tone.words import tone_file

type Encode = Callable[[Sequence[str]], np.ndarray]  # gives centred unit vectors

_FILLINGS = 8  # of each pattern
_PENALTY = 10.0
_SURE_OF_QUESTION = 0.5


def tone_direction(encode: Encode) -> np.ndarray:
    """A slope for each dimension, and last an intercept. The synthetic opinions score about 1 and -1."""
    written = tone_file("sentences")
    subjects, bare = ([name.strip() for name in written[kind].split(",")] for kind in ("subjects", "bare"))
    rows = [(subject, 0, np.sqrt(_FILLINGS)) for subject in (*subjects, *bare)]
    for kind, tone in (("praise", 1), ("complaint", -1), ("neutral", 0)):
        for place, pattern in enumerate(written[kind]):
            texts = {pattern.format(subjects[(place * _FILLINGS + n) % len(subjects)]) for n in range(_FILLINGS)}
            rows += [(text, tone, np.sqrt(_FILLINGS / len(texts))) for text in sorted(texts)]
    texts, tones, weights = zip(*rows, strict=True)
    vectors = encode(texts)
    line = _ridge(vectors, np.array(tones), np.array(weights), _PENALTY)
    return line / np.abs(along(vectors, line)[np.array(tones) != 0]).mean()


def side_directions(encode: Encode) -> np.ndarray:
    """(contrasts, dimensions): how two sides of any subject differ, such as for and against it, or more and less."""
    written = tone_file("sentences")
    subjects = [name.strip() for name in written["subjects"].split(",")][-_FILLINGS:]
    texts = [pattern.format(subject) for pair in written["sides"] for pattern in pair for subject in subjects]
    means = encode(texts).reshape(len(written["sides"]), 2, len(subjects), -1).mean(axis=2)
    return means[:, 0] - means[:, 1]


def question_leans(questions: Sequence[str], encode: Encode) -> np.ndarray:
    """1 for each question that plainly asks for praise, -1 for complaints, and otherwise 0."""
    written = tone_file("sentences")["questions"]
    kinds = np.repeat(np.arange(3), [len(written[kind]) for kind in ("praise", "complaint", "either")])
    known = encode([*written["praise"], *written["complaint"], *written["either"]])
    lines = (_ridge(known, kinds == kind, np.ones(len(known)), 0.3) for kind in range(2))
    praise, complaint = (along(encode(questions), line) > _SURE_OF_QUESTION for line in lines)
    return praise.astype(int) - complaint


def along(vectors: np.ndarray, line: np.ndarray) -> np.ndarray:
    return vectors @ line[:-1] + line[-1]


def _ridge(vectors: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
    mean = np.average(vectors, axis=0, weights=weights)
    weighted = (vectors - mean).T * weights
    slopes = np.linalg.solve(weighted @ (vectors - mean) + penalty * np.eye(len(mean)), weighted @ targets)
    return np.append(slopes, np.average(targets, weights=weights) - mean @ slopes).astype(np.float32)
