"""Importing spaCy and NLTK without the large libraries that they import only if they can."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType


@contextmanager
def hidden(*names: str) -> Iterator[None]:
    """Within it, these modules seem not to be installed, unless they are already imported."""
    absent = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            sys.modules.pop(name, None)


@cache
def lean_nltk() -> ModuleType:
    """NLTK without its classifiers and exact tests. It is then forgotten, so that a user's own import is whole."""
    if "nltk" in sys.modules:
        return sys.modules["nltk"]
    with hidden("scipy.stats", "sklearn"):
        import nltk
    for name in [name for name in list(sys.modules) if name.partition(".")[0] == "nltk"]:
        del sys.modules[name]
    return nltk
