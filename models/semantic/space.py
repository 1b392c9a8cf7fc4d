"""The vectors that themes are made of, and the scale on which any encoder's cosines are judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

_WORDS_WEIGHT = 0.6  # of a clause's words, beside 1 for the clause as a whole
_COSINE_WITHIN_ANSWER = 0.2  # typical of two clauses of one answer

# Words with nothing in common. Saved vectors are relative to their mean, so this list must never change.
UNRELATED_WORDS = (  # noqa: SIM905
    "absorb accordion adjacent afternoon alphabet amber anchor annual antler apron arithmetic arrange autumn balloon "
    "bamboo banjo beneath biography blink borrow bracelet brittle bubble button cactus candle canyon carve chapter "
    "chess circular clarify comet compare copper crawl cushion dance decimal describe diagonal dolphin drawer eagle "
    "echo elbow envelope equator eventually example feather fiction flour fold fossil fragrant frequent galaxy "
    "gather geometry giraffe glacier glossy grammar guess hammer harvest hinge hollow horizon imagine index ink "
    "ivory jigsaw juggle kettle knit ladder lantern latitude lemon lizard magnet marble meadow melody method mirror "
    "molecule mosaic multiply narrow nephew notion oasis oblong occur octopus orbit origami paragraph parallel "
    "pebble pendulum penguin percent pillow plural portrait pretend purple puzzle pyramid random rectangle remainder "
    "resemble rhyme ribbon rotate saddle salty sculpture sequence shadow shallow sketch sneeze spiral sponge sprinkle "
    "summary symbol telescope texture thimble translate triangle trumpet tulip twelve umbrella usual velvet version "
    "violin volcano walnut wander whisper wizard yawn yesterday zebra zipper"
).split()
GIBBERISH = (  # noqa: SIM905
    "asdfgh,qwrtp zxcv,jkljkl,hjgk fdsa,xcvbnm,dfgdfg dfg,kjhkjh,wqeqwe rty,lkjh gfds mnb,sdkfj,bvcx,ghfjd ksl,"
    "pqowie uryt,zzxxz,nbmv hgj,fjfjfj,yuio hjkl,trewq,mxnzb vv,gdhsj akd,rrtty,ksjdhf lskdj,vbn,ojihu gyft"
).split(",")


@dataclass(frozen=True, eq=False)
class Space:
    """What an encoder makes of texts that have nothing in common. It does not depend on any survey."""

    centre: np.ndarray
    unrelated: np.ndarray  # (words, dimensions), centred
    gibberish: np.ndarray

    @classmethod
    def of(cls, encode: Callable[[Sequence[str]], np.ndarray]) -> Self:
        words, gibberish = np.split(encode([*UNRELATED_WORDS, *GIBBERISH]), [len(UNRELATED_WORDS)])
        centre = words.mean(axis=0)
        return cls(centre, unit(words - centre), unit(gibberish - centre))

    def cosine(self, deviations: float) -> float:
        """The cosine that lies so many standard deviations above those of unrelated words, on Fisher's scale."""
        pairs = (self.unrelated @ self.unrelated.T)[np.triu_indices(len(self.unrelated), 1)]
        return float(np.tanh(deviations * pairs.std()))

    def like_gibberish(self, vectors: np.ndarray) -> np.ndarray:
        direction = self.gibberish.mean(axis=0)
        return vectors @ direction > np.median(self.gibberish @ direction) / 2

    def clause_vectors(self, encoded: np.ndarray, terms: csr_array, encoded_terms: np.ndarray) -> np.ndarray:
        """A clause's own vector, drawn towards its words', which say more of its subject and less of its phrasing."""
        words = unit(terms @ unit(encoded_terms - self.centre))
        return unit(unit(encoded - self.centre) + _WORDS_WEIGHT * words)


def in_context(values: np.ndarray, lengths: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each clause's row plus its answer's mean direction, scaled so that unit vectors stay about as long.

    Answer `d` has the rows `starts[d]:starts[d + 1]`. The map is linear, so it suits vectors and their scores alike.
    """
    owner, parts = owners(starts), np.sqrt(lengths).astype(np.float32)
    total, squares = np.bincount(owner, parts), np.bincount(owner, parts**2)
    size = np.sqrt((1 - _COSINE_WITHIN_ANSWER) * squares + _COSINE_WITHIN_ANSWER * total**2)[owner]
    cosine = ((1 - _COSINE_WITHIN_ANSWER) * parts + _COSINE_WITHIN_ANSWER * total[owner]) / size
    summing = csr_array(((parts / size).astype(np.float32), np.arange(len(owner)), starts))
    return (values + (summing @ values)[owner]) / np.sqrt(2 + 2 * cosine).astype(np.float32)[:, None]


def owners(starts: np.ndarray) -> np.ndarray:
    """The answer that each clause belongs to."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-9)[:, None]
