"""A mention's tone is two flags, for praise and for complaint. So a net has the union of its codes' tones."""

import numpy as np

NEUTRAL, POSITIVE, NEGATIVE, MIXED = range(4)
NO_TONE = -1
TONES = ("neutral", "positive", "negative", "mixed")  # by those numbers
SIDES = {"praise": POSITIVE, "complaint": NEGATIVE}  # a mixed mention is on both


def on_side(tones: np.ndarray, side: str) -> np.ndarray:
    return (tones > 0) & (tones & SIDES[side] > 0)


def joined(tones: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """(answers, unions), from (answers, codes) and boolean (codes, unions). A union has a tone if any part has."""
    united = np.full((len(tones), parts.shape[1]), NO_TONE, np.int8)
    for column, part in enumerate(parts.T):
        own = tones[:, part]
        united[:, column] = np.where((own >= 0).any(axis=1), np.bitwise_or.reduce(own.clip(0), axis=1), NO_TONE)
    return united


def standing_over(tones: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.where(tones == NO_TONE, others, tones)
