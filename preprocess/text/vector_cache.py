"""Vectors kept on disk, so that a text is encoded once. A key is a hash: the cache holds no text."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

MOST_VECTORS = 200_000  # about 400 MB; the oldest make room


def cached_vectors(texts: Sequence[str], checksum: str, encode: Callable[[list[str]], np.ndarray]) -> np.ndarray:
    """The vectors of at least one text. `encode` gets those that the encoder with this `checksum` has not seen.

    A cache that cannot be read or written only costs time.
    """
    keys = {text: hashlib.sha256(f"{checksum}{text}".encode()).digest()[:16] for text in texts}
    found: dict[str, np.ndarray] = {}
    with suppress(OSError, sqlite3.Error), closing(_opened()) as cache:
        for text, key in keys.items():
            if row := cache.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone():
                found[text] = np.frombuffer(row[0], np.float32)
    if new := [text for text in keys if text not in found]:
        found |= zip(new, encode(new), strict=True)
        with suppress(OSError, sqlite3.Error), closing(_opened()) as cache, cache:
            cache.executemany("REPLACE INTO vectors VALUES (?, ?)", ((keys[t], found[t].tobytes()) for t in new))
            cache.execute("DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?", (MOST_VECTORS,))
    return np.array([found[text] for text in texts])


def _opened() -> sqlite3.Connection:
    """SURVEYTOPICS_VECTORS names another folder, or is "off"."""
    chosen = os.environ.get("SURVEYTOPICS_VECTORS")
    if chosen == "off":
        file: Path | str = ":memory:"
    else:
        file = Path(chosen or user_cache_path("surveytopics", appauthor=False)) / "vectors.sqlite"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)  # A vector gives away much of what its text means.
    cache = sqlite3.connect(file)
    cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    return cache
