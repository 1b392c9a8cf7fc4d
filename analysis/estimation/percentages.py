"""Shares as they are printed."""


def percent(share: float, digits: int = 1) -> str:
    """A share that somebody has is never written as 0."""
    smallest = 10 ** -(digits + 2)
    return f"<{smallest:.{digits}%}" if 1e-9 < share < smallest / 2 else f"{share:z.{digits}%}"
