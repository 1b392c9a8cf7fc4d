"""Sizes beyond which input is refused, well above real use and below what exhausts memory."""

from surveytopics.preprocess.errors import InputError

MAX_ROWS = 5_000_000
MAX_CELLS = 250_000_000
MAX_FILE_BYTES = 1_000_000_000  # After unpacking.
MAX_ANSWER_CHARACTERS = 1_000_000
MAX_VOCABULARY = 500_000
MAX_TOPICS = 200
MAX_LEVELS = 1_000
MAX_BANNER_COLUMNS = 200
MAX_COEFFICIENTS = 10_000
MAX_CELL_ENTRIES = 100_000_000
MAX_ANSWER_TOPICS = 200_000_000
MAX_SAMPLED_PARAMETERS = 2_000_000


def refuse_beyond(limit: int, found: int, what: str, advice: str) -> None:
    """Raise an InputError if `found` is over `limit`."""
    if found > limit:
        raise InputError(f"{found:,} {what} is over the limit of {limit:,}. {advice}")
