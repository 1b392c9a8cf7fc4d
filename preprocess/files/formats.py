"""Reading a table from a file of any supported format."""

import gzip
import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path, PurePosixPath

import pandas as pd

from surveytopics.preprocess import limits
from surveytopics.preprocess.covariates import read_covariate
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import listed
from surveytopics.preprocess.files.table import Table, refuse_size

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_STATISTICAL = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_PARQUET = (".parquet", ".pq")
_UNSUPPORTED = (".rds", ".rda", ".rdata", ".json", ".jsonl", ".pdf", ".doc", ".docx", ".pkl", ".feather", ".7z", ".xz")
_DATA_SUFFIXES = (*_STATISTICAL, *_PARQUET, ".csv", ".tsv", *WORKBOOK_SUFFIXES)
_SMALLER = "Save a file with only the columns needed."


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    expected: Sequence[str] = (),
) -> pd.DataFrame:
    """A file's table, with value labels in place of codes.

    Cells of text files and workbooks are strings, "" if empty. `expected` names columns that the file should have,
    which helps to find its header and sheet.
    """
    table = read_file(path, sheet=sheet, encoding=encoding, expected=expected)
    labelled = {name: read_covariate(table.frame[name], labels).values for name, labels in table.labels.items()}
    return pd.DataFrame(dict(table.frame.items()) | labelled)


def read_file(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    expected: Sequence[str] = (),
) -> Table:
    """Like `read_table`, but with codes and labels apart, the file's checksum, and notes on what reading did."""
    path = Path(path).expanduser()
    with _naming_faults(path):
        packed = _load(path)
        name, data = _unpack(path.name, packed)
        table = _parse(Path(name).suffix.lower(), data, sheet, encoding, expected)
    notes = (f"Read {name} from {path.name}.",) if name != path.name else ()
    return replace(table, sources={path.name: hashlib.sha256(packed).hexdigest()}, notes=notes + table.notes)


def sheet_headers(path: Path) -> dict[str, list[str]]:
    """The header of each sheet of a workbook, empty sheets aside."""
    from surveytopics.preprocess.files.workbooks import open_workbook, read_headers

    with _naming_faults(path), open_workbook(_unpack(path.name, _load(path))[1]) as book:
        return read_headers(book, ())


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"There is no file {str(path)!r}.") from error
    except (InputError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path.name}. {getattr(error, 'strerror', None) or error}") from error


def _load(path: Path) -> bytes:
    limits.refuse_beyond(limits.MAX_FILE_BYTES, path.stat().st_size, "bytes", _SMALLER)
    return path.read_bytes()


def _unpack(name: str, data: bytes) -> tuple[str, bytes]:
    """The name and contents of the data file in an archive. Anything else comes back as it is."""
    suffix = Path(name).suffix.lower()
    if suffix == ".gz":
        with gzip.open(io.BytesIO(data)) as stream:
            size = 0
            while block := stream.read(2**24):  # Measure it before holding it.
                size += len(block)
                limits.refuse_beyond(limits.MAX_FILE_BYTES, size, "unpacked bytes", _SMALLER)
        name, data = Path(name).stem, gzip.decompress(data)
    elif suffix == ".zip":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            member = _data_member(archive)
            limits.refuse_beyond(limits.MAX_FILE_BYTES, member.file_size, "unpacked bytes", _SMALLER)
            try:
                with archive.open(member) as part:
                    name, data = member.filename, part.read(member.file_size)
            except RuntimeError as error:
                raise InputError("It has a password or an unusual compression. Unzip it first.") from error
    if data.startswith(b"PK\x03\x04"):  # A workbook is an archive too.
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.refuse_beyond(limits.MAX_FILE_BYTES, size, "unpacked bytes", _SMALLER)
    return name, data


def _data_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """The one data file among an archive's codebooks and read-me files."""
    names = [name for name in archive.namelist() if not PurePosixPath(name).name.startswith((".", "~$"))]
    for suffixes in (_DATA_SUFFIXES, (".txt", ".tab", ".dat")):
        found = [name for name in names if name.lower().endswith(suffixes)]
        if len(found) > 1:
            raise InputError(f"It holds several data files ({listed(found)}). Unzip it and name one of them.")
        if found:
            return archive.getinfo(found[0])
    raise InputError(f"It holds no data file, only {listed(names) or 'nothing'}.")


def _parse(suffix: str, data: bytes, sheet: str | int | None, encoding: str | None, expected: Sequence[str]) -> Table:
    if not data:
        raise InputError("It is empty.")
    if suffix in _UNSUPPORTED:
        raise InputError("Its format is not supported. Save it as CSV, Excel, Stata, SPSS, SAS or Parquet.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from surveytopics.preprocess.files.workbooks import read_workbook

        return read_workbook(data, sheet, expected)
    if sheet is not None:
        raise InputError("It is not a workbook, so it has no sheets. Leave out --sheet.")
    if suffix in _STATISTICAL:
        return _read_statistical(_STATISTICAL[suffix], data, encoding)
    if suffix in _PARQUET:
        return _read_parquet(data)
    from surveytopics.preprocess.files.delimited import read_delimited

    return read_delimited(data, encoding, expected)


def _read_statistical(kind: str, data: bytes, encoding: str | None) -> Table:
    """Stata, SPSS and SAS. Declared missing values arrive as NaN."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    notes: tuple[str, ...] = ()
    options: dict[str, object] = {"encoding": encoding} if encoding and kind != "por" else {}
    try:
        _, about = read(io.BytesIO(data), metadataonly=True, **options)
        refuse_size(about.number_rows or 0, about.number_columns)
        try:
            frame, about = read(io.BytesIO(data), row_limit=limits.MAX_ROWS + 1, **options)
        except (OverflowError, ValueError):
            options |= {"disable_datetime_conversion": True}
            frame, about = read(io.BytesIO(data), row_limit=limits.MAX_ROWS + 1, **options)
            notes = ("A date is out of range, so the file's dates were left as numbers.",)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"It is damaged, of another format, or needs --encoding ({error}).") from error
    descriptions = {name: label for name, label in about.column_names_to_labels.items() if label}
    return Table.from_frame(frame, labels=about.variable_value_labels, descriptions=descriptions, notes=notes)


def _read_parquet(data: bytes) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        refuse_size(file.metadata.num_rows, file.metadata.num_columns)
        batches, size = [], 0
        for batch in file.iter_batches(batch_size=1024):  # Repeated values take no room until they are read.
            batches.append(batch)
            size += batch.get_total_buffer_size()
            limits.refuse_beyond(limits.MAX_FILE_BYTES, size, "unpacked bytes", _SMALLER)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        # As text, dates look the same and have no range to exceed.
        fields = [field.with_type(pa.string()) if pa.types.is_date(field.type) else field for field in table.schema]
        return Table.from_frame(
            table.cast(pa.schema(fields, table.schema.metadata)).to_pandas(integer_object_nulls=True)
        )
    except pa.ArrowException as error:
        raise InputError(f"It is damaged or not a Parquet file ({error}).") from error
