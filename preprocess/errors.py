"""The error that a user can put right."""


class InputError(ValueError):
    """A mistake in the input. The command line prints the message alone and exits with status 2."""
