"""The rule for every file that is written: replace only what the same kind of output left there, and nobody changed.

A results folder lists its files' checksums in its record. Any other folder gets a hidden list of the same kind.
"""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from surveytopics.preprocess.errors import InputError

RECORD = "run.json"
WRITTEN = ".surveytopics-written.json"

type Record = dict[str, Any]
type Writer = Callable[[Path], object]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_record(folder: Path, name: str = RECORD) -> Record | None:
    """The folder's record, or None if it has none of ours."""
    try:
        record = json.loads((folder / name).read_text(encoding="utf-8"))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(record, dict) or "format_version" not in record:
        return None
    return record if isinstance(record.get("files"), dict) else record | {"files": {}}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder."""
    key = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:24]
    with FileLock(Path(tempfile.gettempdir()) / f"surveytopics-{key}.lock", mode=0o666, is_singleton=True):
        yield


def require_writable(folder: Path) -> None:
    """Fail before a long fit, not after it."""
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{str(existing)!r} is a file, so it cannot hold results. Name a folder.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"The folder {str(existing)!r} cannot be written to.")


def write_file(path: Path, write: Writer, kind: str) -> None:
    """Make one file, whole or not at all. `kind` names the output, such as "sample" or "export"."""
    write_files(path.parent, {path.name: write}, kind)


def write_files(folder: Path, writers: Mapping[str, Writer], kind: str) -> None:
    """Make files by name. If any would replace a file that is not an unchanged one of this `kind`, none is written."""
    require_writable(folder)
    for name in writers:
        if (folder / name).is_dir():
            raise InputError(f"{str(folder / name)!r} is a folder. Name a file.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".surveytopics-", ignore_cleanup_errors=True) as temporary:
        staging = Path(temporary)
        for name, write in writers.items():
            with _naming_faults(folder / name):
                write(staging / name)
        with locked(folder):
            _move_in(staging, folder, {name: checksum(staging / name) for name in writers}, kind)


def _move_in(staging: Path, folder: Path, incoming: dict[str, str], kind: str) -> None:
    earlier = (read_record(folder, WRITTEN) or {"files": {}})["files"]
    written = {name: entry for name, entry in earlier.items() if isinstance(entry, dict) and (folder / name).exists()}
    present = {name: checksum(folder / name) for name in incoming if (folder / name).exists()}
    changed = [name for name in incoming if present.get(name) != incoming[name]]
    for name in changed:
        if name in present:
            _refuse_unless_own(folder / name, present[name], written.get(name), kind)
        # Both versions are listed, so that a run that is killed before the last rename can be repeated.
        written[name] = {"kind": kind, "sha256": [incoming[name], *([present[name]] if name in present else [])]}
    if changed:
        (staging / WRITTEN).write_text(json.dumps({"format_version": 1, "files": written}, indent=1), encoding="utf-8")
        for name in (WRITTEN, *changed):
            (staging / name).replace(folder / name)


def _refuse_unless_own(path: Path, found: str, entry: Record | None, kind: str) -> None:
    in_results = (read_record(path.parent) or {"files": {}})["files"].get(path.name)
    if found == in_results and path.stem.startswith(kind):  # such as a fit's own report.html or codebook.csv
        return
    if entry is None:
        reason = "exists, and was not written by this command"
    elif found not in entry.get("sha256", ()):
        reason = "has been changed since it was written"
    elif entry.get("kind") != kind:
        reason = f"holds the output of `{entry.get('kind')}`"
    else:
        return
    raise InputError(f"{str(path)!r} {reason}, so it was left as it is. Choose another name, or delete it first.")


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    """A full disk is an OSError that names the user's file, whichever library met it."""
    try:
        yield
    except Exception as error:
        from pyreadstat import ReadstatError
        from xlsxwriter.exceptions import FileCreateError

        if not isinstance(error, OSError | ReadstatError | FileCreateError):
            raise
        raise OSError(f"Cannot write {str(path)!r}: {getattr(error, 'strerror', None) or error}") from error
