"""A result as one netCDF file: arrays as variables, and the rest as a JSON outline.

Loading builds only registered records from plain values, so a file can run no code.
"""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import cutzoo
from cutzoo.errors import DataError
from cutzoo.files import PathLike, replacing
from cutzoo.records import RECORDS

FORMAT_VERSION = 1


def save_record(result: Any, path: PathLike) -> None:
    writer = _Writer()
    attrs = {
        "cutzoo_format": FORMAT_VERSION,
        "cutzoo_version": cutzoo.__version__,
        "outline": json.dumps(writer.encode(result)),
    }
    tree = xr.DataTree.from_dict(
        {"/": xr.Dataset(attrs=attrs), "arrays": xr.Dataset(writer.arrays), **writer.groups}
    )
    # Built in memory, because HDF5 does not recover from a write that fails.
    content = tree.to_netcdf(engine="h5netcdf")
    with replacing(path) as draft:
        draft.write_bytes(content)


def load_fit(path: PathLike) -> Any:
    """Open a result that `save` wrote.

    Raises
    ------
    DataError
        If the file is missing, damaged, not a saved fit, or from a later version of cutzoo.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise DataError(f"There is no file {path}.")
    try:
        with xr.open_datatree(file, engine="h5netcdf", phony_dims="sort") as tree:
            if tree.attrs["cutzoo_format"] > FORMAT_VERSION:
                raise DataError(
                    f"{path} was saved by cutzoo {tree.attrs['cutzoo_version']}, in a newer "
                    "format. Upgrade cutzoo to open it."
                )
            return _decode(json.loads(tree.attrs["outline"]), tree.load())
    except DataError:
        raise
    except Exception as error:  # HDF5, JSON and the records each fail in their own ways
        raise DataError(
            f"{path} is not a fit saved by cutzoo, or it is damaged or cut short."
        ) from error


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self.groups: dict[str, xr.Dataset] = {}
        self.seen: dict[int, tuple[Any, Any]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        # Nested fits share a cohort, whose arrays are written once.
        if id(value) not in self.seen:
            self.seen[id(value)] = value, self._encode_new(value)
        return self.seen[id(value)][1]

    def _encode_new(self, value: Any) -> dict[str, Any]:
        if RECORDS.get(type(value).__name__) is type(value):
            parts = {field.name: self.encode(getattr(value, field.name)) for field in fields(value)}
            return {"record": type(value).__name__, "fields": parts}
        if isinstance(value, tuple | list):
            return {"tuple" if isinstance(value, tuple) else "list": list(map(self.encode, value))}
        if isinstance(value, dict):
            return {"dict": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, pd.Categorical):
            parts = {"codes": value.codes, "categories": value.categories, "ordered": value.ordered}
            return {"categorical": self.encode(parts)}
        if isinstance(value, pd.Index):
            levels = [value.get_level_values(i).to_numpy() for i in range(value.nlevels)]
            return {"index": self.encode(levels), "names": self.encode(list(value.names))}
        if isinstance(value, pd.DataFrame):
            columns = [
                column.array if column.dtype == "category" else column.to_numpy()
                for _, column in value.items()
            ]
            return {"frame": self.encode([columns, value.index, value.columns, value.attrs])}
        if isinstance(value, xr.DataTree):
            # The first tree's groups sit at the top, where ArviZ looks for them.
            prefix = f"tree_{len(self.groups)}/" if self.groups else ""
            paths = {name: f"{prefix}{name}" for name in value.children}
            self.groups |= {path: value[name].to_dataset() for name, path in paths.items()}
            return {"tree": paths}
        raise TypeError(f"A {type(value).__name__} cannot be saved; make it a @record.")

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        if array.dtype.kind not in "biuf" or not array.size:
            items = [self.encode(item) for item in array.ravel()]
            return {"items": items, "dtype": array.dtype.str, "shape": array.shape}
        name = f"array_{len(self.arrays)}"
        self.arrays[name] = [f"{name}_axis_{axis}" for axis in range(array.ndim)], array
        return {"array": name}


def _decode(outline: Any, tree: xr.DataTree) -> Any:
    def decode(part: Any) -> Any:
        return _decode(part, tree)

    match outline:
        case {"record": name, "fields": parts}:
            # Looking up a public result imports its module, which registers its records.
            if name in cutzoo.__all__:
                getattr(cutzoo, name)
            return RECORDS[name](**{field: decode(part) for field, part in parts.items()})
        case {"tuple": items}:
            return tuple(map(decode, items))
        case {"list": items}:
            return list(map(decode, items))
        case {"dict": pairs}:
            return {decode(key): decode(item) for key, item in pairs}
        case {"array": name}:
            return tree["arrays"][name].to_numpy()
        case {"items": items, "dtype": dtype, "shape": shape}:
            return np.fromiter(map(decode, items), dtype, len(items)).reshape(shape)
        case {"categorical": parts}:
            return pd.Categorical.from_codes(**decode(parts))
        case {"index": levels, "names": names}:
            index = pd.MultiIndex.from_arrays(decode(levels), names=decode(names))
            return index if index.nlevels > 1 else index.get_level_values(0)
        case {"frame": parts}:
            columns, index, labels, attrs = decode(parts)
            frame = pd.DataFrame(dict(enumerate(columns)), index=index).set_axis(labels, axis=1)
            frame.attrs = attrs
            return frame
        case {"tree": paths}:
            return xr.DataTree.from_dict({name: tree[p].to_dataset() for name, p in paths.items()})
        case dict() | list():
            raise ValueError("unknown entry in the outline")
    return outline
