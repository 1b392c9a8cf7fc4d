"""Vectors kept on disk, so that a text is encoded once. A key is a hash: the cache holds no text."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

MOST_VECTORS = 200_000  # about 400 MB; the oldest make room
_OFF = {"off", "0", "false", "f", "no", "n", "none", "null", "nil", "never", "disable", "disabled"}
_ON = {"", "on", "1", "true", "yes"}
_SEAL_BYTES = 16


def cached_vectors(texts: Sequence[str], checksum: str, encode: Callable[[list[str]], np.ndarray]) -> np.ndarray:
    """The vectors of at least one text. `encode` gets those that the encoder with this `checksum` has not seen.

    A cache that is damaged, or cannot be read or written, only costs time.
    """
    keys = {text: hashlib.sha256(f"{checksum}:{text}".encode()).digest()[:16] for text in texts}
    found: dict[str, np.ndarray] = {}
    file = (folder := cache_folder()) and folder / "vectors.sqlite"
    with _optional(file), closing(_opened(file)) as kept:
        for text, key in keys.items():
            row = kept.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone()
            if row and isinstance(row[0], bytes) and row[0] == _sealed(key, row[0][_SEAL_BYTES:]):
                found[text] = np.frombuffer(row[0], np.float32, offset=_SEAL_BYTES)
    if new := [text for text in keys if text not in found]:
        found |= zip(new, encode(new), strict=True)
        with _optional(file), closing(_opened(file)) as kept, kept:
            rows = ((keys[text], _sealed(keys[text], found[text].tobytes())) for text in new)
            kept.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)
            kept.execute("DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?", (MOST_VECTORS,))
    return np.array([found[text] for text in texts])


def _sealed(key: bytes, vector: bytes) -> bytes:
    """SQLite notices no change within a value. The seal covers the key, so another text's vector fails it too."""
    return hashlib.sha256(key + vector).digest()[:_SEAL_BYTES] + vector


@contextmanager
def _optional(file: Path | None) -> Iterator[None]:
    """A file that SQLite finds broken is deleted, or it would never hold a vector again."""
    try:
        yield
    except (OSError, sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message can quote damaged bytes.
        if file and getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            with suppress(OSError):
                file.unlink()


def cache_folder() -> Path | None:
    """SURVEYTOPICS_VECTORS names another folder, or switches the cache off."""
    chosen = os.environ.get("SURVEYTOPICS_VECTORS", "").strip().strip("\"'")
    if chosen.lower() in _OFF:
        return None
    if chosen.lower() in _ON:
        return user_cache_path("surveytopics", appauthor=False)
    folder = Path(chosen).expanduser()
    if folder.name == chosen and not folder.is_dir():  # may be another way to say "off"
        _warn_once(chosen)
        return None
    return folder


@cache
def _warn_once(chosen: str) -> None:
    logging.getLogger("surveytopics").warning(
        f"No vectors are kept: SURVEYTOPICS_VECTORS is {chosen!r}, which is no folder. For a new one, write ./{chosen}"
    )


def _opened(file: Path | None) -> sqlite3.Connection:
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)  # A vector gives away much of what its text means.
    kept = sqlite3.connect(file or ":memory:")
    kept.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    return kept
