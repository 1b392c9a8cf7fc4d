"""The error that a user can put right."""

from collections.abc import Sequence


class InputError(ValueError):
    """A mistake in the input. The command line prints the message alone and exits with status 2."""


def require_choice(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"The {what} is {value!r}, but must be one of: {', '.join(choices)}.")
