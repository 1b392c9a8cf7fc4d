"""Write a set of files into a folder, whole or not at all, and leave the user's own files alone.

Files are made in a hidden staging folder. One rename marks them complete, and only then do they replace the earlier
ones. If the process dies among those last renames, whoever opens the folder next finishes them.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import listed
from surveytopics.preprocess.files.writing import (
    RECORD,
    WRITTEN,
    Record,
    checksum,
    locked,
    read_record,
    require_writable,
)

_COMPLETE = ".surveytopics-complete"
_OPEN_FILES_ARE_LOCKED = os.name == "nt"


@contextmanager
def opened(folder: Path, record: str = RECORD) -> Iterator[None]:
    """Keep other runs out of the folder, and finish any replacement that was cut short."""
    with locked(folder):
        _finish(folder, record)
        yield


def publish(folder: Path, write: Callable[[Path], Record], *, add: bool = False, record: str = RECORD) -> None:
    """`write` fills an empty folder and returns the record. The files replace the earlier results, or `add` to them."""
    require_writable(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with opened(folder, record):
        staging = (folder if folder.exists() else folder.parent) / f".{folder.name}.surveytopics-staging"
        shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
        try:
            staging.mkdir()
            content, earlier = write(staging), read_record(folder, record) or {"files": {}}
            for path in list(staging.rglob(WRITTEN)):  # The record lists these files instead.
                path.unlink()
            files = {path.relative_to(staging).as_posix(): checksum(path) for path in _files(staging)}
            content = earlier | content | {"files": earlier["files"] | files} if add else content | {"files": files}
            (staging / record).write_text(
                json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False), encoding="utf-8"
            )
            _refuse_to_overwrite(folder, [*files, *([] if "format_version" in earlier else [record])], earlier)
            _refuse_if_in_use(folder, {record, *(files if add else earlier["files"])})
            for path in _files(staging):
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            staging.rename(folder / _COMPLETE if folder.exists() else folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            _finish(folder, record)


def refuse_inputs(out: Path, inputs: Iterable[Path]) -> None:
    """Raise if `out` is one of the input files, or one of the recorded files of an input results folder."""
    for source in inputs:
        record = read_record(source)
        taken = [source] if record is None else [source / name for name in (RECORD, *record["files"])]
        if out.exists() and any(path.exists() and out.samefile(path) for path in taken):
            raise InputError(f"Writing {str(out)!r} would replace this command's own input. Choose another name.")


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _refuse_to_overwrite(folder: Path, names: list[str], earlier: Record) -> None:
    foreign = [name for name in names if (folder / name).exists() and name not in earlier["files"]]
    foreign += [str(Path(name).parent) for name in names if (folder / name).parent.is_file()]
    if foreign:
        raise InputError(
            f"{str(folder)!r} holds {listed(foreign)}, which no earlier run recorded as its own. "
            "Move them, or choose another folder."
        )


def _refuse_if_in_use(folder: Path, names: set[str]) -> None:
    """Windows cannot replace a file that Excel has open, and would stop with some of the earlier results removed."""
    if not _OPEN_FILES_ARE_LOCKED:
        return
    for path in _files(folder):
        if path.relative_to(folder).as_posix() in names:
            try:
                path.rename(path)
            except PermissionError:
                raise InputError(
                    f"{str(path)!r} is open in another program, so the earlier results were left as they are. "
                    "Close it, and try again."
                ) from None


def _finish(folder: Path, record: str) -> None:
    complete = folder / _COMPLETE
    if (incoming := read_record(complete, record)) is not None:
        earlier = (read_record(folder, record) or {"files": {}})["files"]
        # Only files that are really in the folder are touched, whatever a damaged record says.
        for name in {path.relative_to(folder).as_posix() for path in _files(folder)} & earlier.keys():
            if (complete / name).exists() or name not in incoming["files"]:
                _retire(folder / name, earlier[name])
        for path in sorted(_files(complete), key=lambda path: path == complete / record):
            target = folder / path.relative_to(complete)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    shutil.rmtree(complete, ignore_errors=True)


def _retire(path: Path, recorded: str) -> None:
    """Remove an earlier result. If the user has edited it, it is their work, and is kept under another name."""
    if checksum(path) == recorded:
        path.unlink()
    else:
        names = (path.with_stem(f"{path.stem}-edited{f'-{number}' if number > 1 else ''}") for number in count(1))
        path.rename(next(name for name in names if not name.exists()))
