"""Sizes beyond which input is refused, well above real use and below what exhausts memory."""

from numbers import Integral

from surveytopics.preprocess.errors import InputError

# Every file or data frame.
MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000
MAX_FILE_BYTES = 1_000_000_000  # After unpacking.

# A survey.
MAX_ANSWER_CHARACTERS = 1_000_000
MAX_VOCABULARY = 500_000  # Also the words of a codebook, and of a spelling table.
MAX_REPLICATES = 2_000  # Their rank takes time as the cube of their number.
MAX_NAMED_COLUMNS = 100  # Of answers, and of groups and covariates.

# Codes.
MAX_TOPICS = 200
MAX_ANSWER_TOPICS = 200_000_000
MAX_CODE_COLUMNS = 1_000
MAX_SHEETS = 1_000
MAX_CHECKS = 100

# Tables.
MAX_LEVELS = 1_000
MAX_SUMS = 1_000
MAX_WAVES = 100
MAX_PAIRED_GROUPS = 200  # As in a banner.
MAX_COMPARED_DEVIATIONS = 500_000_000  # Groups times topics times sampling units.

# Regressions.
MAX_TERMS = 1_000
MAX_COEFFICIENTS = 10_000
MAX_CELL_ENTRIES = 100_000_000
MAX_REGRESSOR_VALUES = 200_000_000

# Sampling and simulation.
MAX_SAMPLED_PARAMETERS = 2_000_000
MAX_ITERATIONS = 10_000_000
MAX_REPETITIONS = 10_000
MAX_FOLDS = 100


def refuse_beyond(limit: int, found: int, what: str, advice: str) -> None:
    """Raise an InputError if `found` is over `limit`."""
    if found > limit:
        raise InputError(f"{found:,} {what} is over the limit of {limit:,}. {advice}")


def require_count(what: str, value: object, least: int, most: int | None = None) -> None:
    """Raise an InputError unless `value` is a whole number in this range."""
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        span = f"from {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{what} is {value!r}, but must be a whole number {span}.")


def refuse_too_many_waves(count: int) -> None:
    refuse_beyond(MAX_WAVES, count, "waves", "Compare fewer at once.")
