"""Every action, in SQLite. An action is on disk before the page is told of it, and none is ever deleted."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from surveytopics.preprocess.errors import InputError
from surveytopics.review.work import Step

_VERSION = 3  # from 2, an answer in a step names its question; from 3, steps hold names, tones and derived codes
_SECONDS_TO_WAIT = 5  # for another program's lock
_TABLES = f"""
CREATE TABLE IF NOT EXISTS actions (
    number INTEGER PRIMARY KEY,
    made TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    label TEXT NOT NULL,  -- empty if it is no person's, and cannot be undone
    steps TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'done'  -- or 'undone', or 'abandoned' once another action has followed
);
-- The results that the folder has held, each with the revision of the work that it shows, or 0 for none.
CREATE TABLE IF NOT EXISTS fits (digest TEXT PRIMARY KEY, revision INTEGER NOT NULL);
PRAGMA user_version = {_VERSION};
"""


@dataclass(frozen=True)
class Action:
    number: int
    label: str
    steps: Sequence[Step]

    @property
    def can_be_undone(self) -> bool:
        """A draw cannot, or a person could draw again until they liked the sample. Nor can the end of a blind turn."""
        return bool(self.label) and self.steps[0]["kind"] not in ("round", "turn")


def _fault(error: Exception) -> str:
    """Only damage is a reason to move the work away."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # without the extended code
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL):
        return "is locked by another program, such as a database viewer or a backup. Close that, and try again."
    if code in (
        sqlite3.SQLITE_READONLY,
        sqlite3.SQLITE_PERM,
        sqlite3.SQLITE_CANTOPEN,
        sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR,
    ):
        return f"cannot be opened for writing ({error}). Check its permissions and the disk's space, and try again."
    return f"cannot be read ({error}). Put back a copy of it, or move it away to go on from the published results."


class Journal:
    """Its caller lets one thread in at a time."""

    def __init__(self, path: Path) -> None:
        try:
            with ExitStack() as on_failure:
                self._database = sqlite3.connect(path, _SECONDS_TO_WAIT, check_same_thread=False)
                on_failure.callback(self.close)
                if self._database.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
                    raise InputError(f"{str(path)!r} was written by a newer version. Upgrade surveytopics.")
                self._database.executescript(_TABLES)
                self.done, self.undone = self._actions("done"), self._actions("undone")[::-1]
                on_failure.pop_all()
        except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
            raise InputError(f"The saved work in {str(path)!r} {_fault(error)}") from error

    def add(self, label: str, steps: Sequence[Step]) -> Action:
        text = json.dumps(steps)
        with self._database as database:
            database.execute("UPDATE actions SET state = 'abandoned' WHERE state = 'undone'")
            number = database.execute("INSERT INTO actions (label, steps) VALUES (?, ?)", (label, text)).lastrowid
        assert number is not None
        self.undone.clear()
        self.done.append(Action(number, label, json.loads(text)))
        return self.done[-1]

    def undo(self) -> None:
        self._move(self.done, self.undone, "undone")

    def redo(self) -> None:
        self._move(self.undone, self.done, "done")

    def revision_of(self, digest: str) -> int | None:
        found = self._database.execute("SELECT revision FROM fits WHERE digest = ?", (digest,)).fetchone()
        return found and found[0]

    def remember(self, digest: str, revision: int) -> None:
        with self._database as database:
            database.execute("INSERT OR REPLACE INTO fits VALUES (?, ?)", (digest, revision))

    def close(self) -> None:
        self._database.close()

    def _actions(self, state: str) -> list[Action]:
        query = "SELECT number, label, steps FROM actions WHERE state = ? ORDER BY number"
        return [Action(n, label, json.loads(steps)) for n, label, steps in self._database.execute(query, (state,))]

    def _move(self, source: list[Action], target: list[Action], state: str) -> None:
        with self._database as database:
            database.execute("UPDATE actions SET state = ? WHERE number = ?", (state, source[-1].number))
        target.append(source.pop())
