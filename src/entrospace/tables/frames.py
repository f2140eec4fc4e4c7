"""Normalize tabular input to a DataFrame or a 2-D array with unique column names."""

from collections.abc import Hashable, Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from entrospace.arrays import Floats
from entrospace.errors import InputError
from entrospace.formatting import format_list
from entrospace.tables.column_types import MAX_EXACT_INTEGER


def make_unique_names(names: Iterable[Hashable]) -> tuple[Hashable, ...]:
    """Append a number to each repeated name.

    >>> make_unique_names(["x", "y", "x"])
    ('x', 'y', 'x (2)')
    """
    originals = tuple(names)
    used = set(originals)
    if len(used) == len(originals):
        return originals
    result: list[Hashable] = []
    counts: dict[Hashable, int] = {}
    for name in originals:
        unique = name
        counts[name] = counts.get(name, 0) + 1
        while counts[name] > 1 and (unique := f"{name} ({counts[name]})") in used:
            counts[name] += 1
        used.add(unique)
        result.append(unique)
    return tuple(result)


def choose_unused_name(name: Hashable, used: Iterable[Hashable]) -> Hashable:
    """Return `name`, with a number after it if it is among the `used` names."""
    return make_unique_names([*used, name])[-1]


def fill_masked_values(data: Any) -> Any:
    """Replace the masked values of a masked array by NaN. Return other data unchanged."""
    if not isinstance(data, np.ma.MaskedArray):
        return data
    return pd.DataFrame(data).to_numpy().reshape(data.shape)


def convert_to_pandas(data: Any) -> Any:
    """Convert a Polars or Arrow table or column to pandas, and return other data unchanged."""
    if isinstance(data, pd.DataFrame | pd.Series) or not hasattr(data, "to_pandas"):
        return data
    converted = data.to_pandas()
    if isinstance(converted, pd.Series) and converted.name == "":  # an unnamed Polars series
        converted.name = None
    return converted


def resolve_column_names(data: Any) -> tuple[pd.DataFrame | NDArray[Any], tuple[Hashable, ...]]:
    data = convert_to_pandas(data)
    if isinstance(data, pd.Series):
        data = data.to_frame("V1" if data.name is None else data.name)
    elif not isinstance(data, pd.DataFrame) and (
        isinstance(data, dict) or getattr(getattr(data, "dtype", None), "names", None)
    ):
        data = pd.DataFrame(data)
    if isinstance(data, pd.DataFrame):
        return data, make_unique_names(data.columns.tolist())
    array = np.asarray(fill_masked_values(data))
    if array.ndim not in (1, 2):
        actual = f"{array.ndim} dimensions" if array.ndim else f"a {type(data).__name__}"
        raise InputError(f"data must be a DataFrame or 2-D array, got {actual}; see read_table")
    array = array[:, None] if array.ndim == 1 else array
    return array, make_positional_names(array.shape[1])


def make_positional_names(count: int) -> tuple[str, ...]:
    return tuple([f"V{j}" for j in range(1, count + 1)])


def require_known_columns(
    requested: Sequence[Hashable], names: Sequence[Hashable]
) -> list[Hashable]:
    requested_names: list[Hashable] = [requested] if isinstance(requested, str) else list(requested)
    known = set(names) if requested_names else set()
    for name in requested_names:
        if name not in known:
            matches = get_close_matches(str(name), [str(other) for other in names], n=1)
            preview = format_list(list(map(repr, names)), 8)
            hint = f"did you mean {matches[0]!r}?" if matches else f"the columns are {preview}"
            raise InputError(f"there is no column {name!r}; {hint}")
    return requested_names


def extract_float_array(data: pd.DataFrame | NDArray[Any]) -> Floats | None:
    """Return `data` as one float array, or None unless that represents every column exactly."""
    dtypes = set(data.dtypes.tolist()) if isinstance(data, pd.DataFrame) else {data.dtype}
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
        return None
    wide_integers = any(dtype.kind != "f" and dtype.itemsize == 8 for dtype in dtypes)
    if wide_integers and len(dtypes) > 1 and len(data) > 100_000:
        return None  # Dropping a probable row number from the result would copy twice.
    if isinstance(data, pd.DataFrame):
        values = data.to_numpy(dtype=np.float64)
    else:
        values = data.astype(np.float64, copy=False)
    if wide_integers and values.size:
        largest = max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None))
        if largest >= MAX_EXACT_INTEGER:
            return None
    return values


def normalize_estimator_input(X: Any) -> Any:
    """Remove what scikit-learn rejects (repeated or mixed-type names) or ignores (a mask)."""
    X = convert_to_pandas(X)
    if not isinstance(X, pd.DataFrame):
        return fill_masked_values(X)
    names = X.columns.tolist()
    if any(isinstance(name, str) for name in names):
        names = [str(name) for name in names]
    return X.set_axis(list(make_unique_names(names)), axis=1)
