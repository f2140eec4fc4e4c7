"""Cluster labels of any kind as integer codes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from entrospace.arrays import Ints
from entrospace.errors import InputError
from entrospace.tables.frames import convert_to_pandas, fill_masked_values
from entrospace.tables.table import Table

Codes = Ints

# Integers count as measurements only if more than this many are distinct, and if their range
# exceeds this multiple of the row count. Cluster and row numbers meet neither condition.
MAX_UNCHECKED_LABELS, MAX_ID_SPAN = 32, 4
# Rows counted per chunk, which fit in the processor's cache.
CHUNK_ROWS = 2**13


def encode_labels(labels: Any, name: str = "labels", *, strict: bool = False) -> Codes:
    """Encode labels from 0 in order of first appearance, with -1 for None and NaN.

    Non-integers that rarely repeat are rejected as measurements. If `strict`, so are integers
    and times of which most are distinct.

    >>> encode_labels(["b", "a", None, "b"]).tolist(), encode_labels([-1, 10**30, -1]).tolist()
    ([0, 1, -1, 0], [0, 1, 0])
    """
    labels = fill_masked_values(convert_to_pandas(labels))
    if getattr(labels, "ndim", 1) == 2 and labels.shape[1] == 1:
        labels = np.asarray(labels)[:, 0]
    is_sequence = pd.api.types.is_list_like(labels, allow_sets=False) and hasattr(labels, "__len__")
    if getattr(labels, "ndim", 1) != 1 or not is_sequence or isinstance(labels, dict):
        raise InputError(f"{name} must hold one label for each row; for tables, use table_gigr")
    if not hasattr(labels, "dtype"):
        # As objects, huge integers beside a None are not rounded to floats.
        labels = pd.Series(list(labels), dtype=object)
    try:
        codes, distinct = pd.factorize(labels)
    except TypeError as error:
        raise InputError(f"{name} must be hashable; for tables, use table_gigr") from error
    if _is_continuous(distinct, int(np.count_nonzero(codes >= 0)), strict):
        raise InputError(
            f"{name} holds continuous values, not labels; table_gigr clusters such values first. "
            "If they are labels, pass them as pandas.Categorical"
        )
    return np.asarray(codes, dtype=np.intp)


def _is_continuous(distinct: Any, rows: int, strict: bool) -> bool:
    if len(distinct) ** 2 <= max(rows, 4):
        return False
    kind = pd.api.types.infer_dtype(distinct)
    unrepeated = strict and len(distinct) > max(rows / 2, MAX_UNCHECKED_LABELS)
    if kind not in ("floating", "mixed-integer-float", "integer", "decimal"):
        return unrepeated and kind.startswith(("date", "time"))
    values = np.asarray(distinct, dtype=float)
    fractions = (values != np.round(values)).any()
    return bool(fractions or (unrepeated and np.ptp(values) > MAX_ID_SPAN * rows))


def count_rows(data: Any) -> int:
    """Count the rows of a table or sparse matrix, or the items of a sequence."""
    if isinstance(data, Table):
        return len(data.values)
    if getattr(data, "shape", ()):
        return int(data.shape[0])
    if isinstance(data, dict):
        return len(next(iter(data.values()), ()))
    if isinstance(data, str) or not hasattr(data, "__len__") or hasattr(data, "shape"):
        raise InputError(f"data must be a table or a sequence, not a {type(data).__name__}")
    return len(data)


def check_aligned(x: Any, y: Any, names: str) -> None:
    """Raise an InputError unless `x` and `y` describe the same rows in the same order."""
    if count_rows(x) != count_rows(y):
        raise InputError(f"{names} differ in length: {count_rows(x)} and {count_rows(y)} rows")
    indexed = all(isinstance(side, pd.Series | pd.DataFrame) for side in (x, y))
    if indexed and not x.index.equals(y.index):
        raise InputError(
            f"the indexes of {names} disagree; align them, or pass .to_numpy() to pair by position"
        )


def select_labelled_rows(x: Codes, y: Codes) -> tuple[Codes, Codes]:
    """Restrict both labellings to the rows that have a label in each."""
    both = (x >= 0) & (y >= 0)
    if not both.any():
        raise InputError("no row has a label on both sides")
    return (x, y) if both.all() else (x[both], y[both])


class ContingencyTable(NamedTuple):
    """Sparse contingency table: the codes and count of each non-empty cell, and both margins."""

    x: Codes
    y: Codes
    counts: Codes
    x_sizes: Codes
    y_sizes: Codes


def build_contingency_table(x: Codes, y: Codes) -> ContingencyTable:
    """Build the contingency table of codes from 0."""
    width = np.intp(y.max()) + 1  # typed, so that narrow codes do not overflow
    if (size := (int(x.max()) + 1) * int(width)) <= 4 * len(x):
        counts, step = np.zeros(size, np.intp), max(CHUNK_ROWS, size)
        for i in range(0, len(x), step):
            counts += np.bincount(x[i : i + step] * width + y[i : i + step], minlength=size)
        cells = np.flatnonzero(counts)
        counts = counts[cells]
    else:
        cells, counts = np.unique(x * width + y, return_counts=True)
    x_cells, y_cells = np.divmod(cells, width)
    x_sizes, y_sizes = (np.bincount(codes, counts).astype(np.intp) for codes in (x_cells, y_cells))
    return ContingencyTable(x_cells, y_cells, counts, x_sizes, y_sizes)


def combine_columns(columns: Any) -> Codes:
    """Assign one code to each distinct combination of values in `columns`. NaN is a value."""
    codes: Any = 0
    for column in columns:
        column_codes, distinct = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + column_codes)[0]
    return np.asarray(codes, dtype=np.intp)
