"""From probabilities to the codes that an answer is given. Column 0 is "other"."""

import numpy as np

THRESHOLD = 0.3
_MOST_TILT = 0.6  # in log odds. More would bring the counts nearer still, but with more wrong codes.
_HALF_TILT_AT = 100
_ROUNDS = 12


def mentions(probabilities: np.ndarray) -> np.ndarray:
    """(answers, codes): those that reach the threshold, or else the likeliest, unless "other" is likelier still."""
    main = probabilities.argmax(axis=1)[:, None]
    return ((probabilities >= THRESHOLD) | (main == np.arange(probabilities.shape[1])))[:, 1:]


def tilted(probabilities: np.ndarray, tilts: np.ndarray) -> np.ndarray:
    """With `tilts` added to each code's log odds."""
    raised = probabilities * np.exp(tilts)
    return raised / (raised + 1 - probabilities)


def balancing_tilts(probabilities: np.ndarray, respondents: np.ndarray, taught: int) -> np.ndarray:
    """Tilts that bring each code's count towards the sum of its probabilities.

    One threshold for all gives common codes too many answers and rare ones too few. `respondents` counts those who
    gave each answer. While few answers are `taught`, the probabilities are rough, and the tilts stay small.
    """
    most = _MOST_TILT * taught / (taught + _HALF_TILT_AT)
    expected, tilts = respondents @ probabilities, np.zeros(probabilities.shape[1], np.float32)
    for _ in range(_ROUNDS):
        given = mentions(tilted(probabilities, tilts))
        counts = np.r_[respondents @ ~given.any(axis=1), respondents @ given]
        tilts = (tilts + 0.7 * np.log((expected + 3) / (counts + 3))).clip(-most, most).astype(np.float32)
    return tilts
