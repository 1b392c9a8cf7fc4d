"""A result's state as an ArviZ-style NetCDF file of arrays and JSON text, and back. Nothing in it is code."""

import json
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5netcdf
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa

from surveytopics.analysis.coders.coder import Stored
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.preprocess.text.tokens import as_arrow

if TYPE_CHECKING:
    import xarray as xr

type Arrays = dict[str, np.ndarray]


def write_netcdf(state: Stored, answers: Answers, draws: "xr.DataTree | None", path: Path) -> None:
    """`constant_data` and the draws are for anyone to read. `state` holds what `read_netcdf` needs.

    xarray would write the same file, but importing it and what it probes for takes longer than a default fit.
    """
    arrays: Arrays = {}
    layout = {name: _pack(value, name, arrays) for name, value in state.items()}
    arrays["layout"] = np.frombuffer(json.dumps(layout, ensure_ascii=False).encode(), np.uint8)
    counts = answers.corpus.counts
    groups: dict[str, dict[str, tuple[Sequence[Any], np.ndarray]]] = {
        "constant_data": {
            "counts": (["entry"], counts.data.astype(np.int32)),
            "indices": (["entry"], counts.indices),
            "indptr": (["answer_edge"], counts.indptr),
            "weights": (["answer"], answers.weights),
            "word": (["word"], np.array(answers.corpus.vocabulary, dtype=object)),
        },
        # Dimensions are named by their length, because each one costs the writer more than an array does.
        "state": {name: (_dimensions(array), array) for name, array in arrays.items()},
    }
    for name, drawn in () if draws is None else draws.children.items():
        groups[name] = {str(key): (value.dims, value.values) for key, value in drawn.variables.items()}
    image = BytesIO()  # HDF5 can crash the process if the disk fills while it writes
    with h5netcdf.File(image, "w") as file:
        for group_name, variables in groups.items():
            group = file.create_group(group_name)
            group.dimensions = {
                d: n for dims, values in variables.values() for d, n in zip(dims, values.shape, strict=True)
            }
            for name, (dims, values) in variables.items():
                _write_variable(group, name, dims, values)
    path.write_bytes(image.getbuffer())


def _write_variable(group: h5netcdf.Group, name: str, dims: Sequence[Any], values: np.ndarray) -> None:
    if values.dtype.kind in "OU":
        group.create_variable(name, dims, h5py.string_dtype(), data=values.astype(object))
    elif values.dtype == bool:
        group.create_variable(name, dims, data=values.astype(np.int8)).attrs["dtype"] = "bool"  # xarray's convention
    else:
        group.create_variable(name, dims, data=values)


def read_netcdf(path: Path) -> tuple[Stored, "xr.DataTree | None"]:
    """The state, and the draws."""
    with h5netcdf.File(path) as file:
        variables = file["state"].variables
        drawn = [name for name in file.groups if name not in ("state", "constant_data")]
        arrays = {name: value[...].astype(value.attrs.get("dtype", value.dtype)) for name, value in variables.items()}
    state = {name: _unpack(value, arrays) for name, value in json.loads(arrays["layout"].tobytes()).items()}
    if not drawn:
        return state, None
    import xarray as xr

    return state, xr.DataTree.from_dict({name: xr.load_dataset(path, group=name, engine="h5netcdf") for name in drawn})


def _dimensions(array: np.ndarray) -> list[str]:
    return [f"length_{length}" + "_" * array.shape[:axis].count(length) for axis, length in enumerate(array.shape)]


def _pack(value: Any, name: str, arrays: Arrays) -> Any:
    """JSON for `value`, with a key that names its kind. Arrays go to `arrays`. A list must hold plain JSON."""
    if isinstance(value, str | float):  # by the thousand in a lexicon
        return value
    if isinstance(value, pd.DataFrame):
        return {"table": {str(column): values.tolist() for column, values in value.items()}}
    if isinstance(value, pd.Series):
        if isinstance(value.dtype, pd.CategoricalDtype):
            return {"levels": [list(value.cat.categories), _pack(value.cat.codes.to_numpy(), name, arrays)]}
        if value.dtype.kind == "f":
            return {"numbers": _pack(value.to_numpy(), name, arrays)}
        return {"texts": _pack_strings(value, name, arrays)}
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OU":
            return {"strings": _pack_strings(value, name, arrays)}
        arrays[name] = value
        return {"array": name}
    if isinstance(value, Mapping):
        # Users' column names are kept out of the arrays' names.
        return {
            "mapping": {key: _pack(item, f"{name}.{place}", arrays) for place, (key, item) in enumerate(value.items())}
        }
    if isinstance(value, tuple):
        return {"tuple": [_pack(item, name, arrays) for item in value]}
    return value.item() if isinstance(value, np.generic) else value


def _pack_strings(strings: Any, name: str, arrays: Arrays) -> str:
    """Each distinct string once, as UTF-8 laid end to end."""
    encoded = as_arrow(strings).dictionary_encode()
    _, ends, data = encoded.dictionary.buffers()
    arrays[f"{name}.ends"] = np.frombuffer(ends, np.int64, len(encoded.dictionary) + 1)
    arrays[f"{name}.utf8"] = np.frombuffer(data, np.uint8)
    arrays[f"{name}.codes"] = encoded.indices.to_numpy()
    return name


def _unpack(packed: Any, arrays: Arrays) -> Any:
    if not isinstance(packed, dict):
        return packed
    ((kind, content),) = packed.items()
    match kind:
        case "array":
            return arrays[content]
        case "table":
            return pd.DataFrame(content)
        case "levels":
            return pd.Series(pd.Categorical.from_codes(_unpack(content[1], arrays), pd.Index(content[0], dtype="str")))
        case "numbers":
            return pd.Series(_unpack(content, arrays))
        case "texts" | "strings":
            ends, data, codes = (arrays[f"{content}.{part}"] for part in ("ends", "utf8", "codes"))
            distinct = pa.LargeStringArray.from_buffers(len(ends) - 1, pa.py_buffer(ends), pa.py_buffer(data))
            distinct.validate(full=True)
            if kind == "strings":
                return distinct.to_numpy(zero_copy_only=False)[codes]
            return pd.Series(distinct.take(codes), dtype="str")
        case "tuple":
            return tuple(_unpack(item, arrays) for item in content)
    return {key: _unpack(item, arrays) for key, item in content.items()}
