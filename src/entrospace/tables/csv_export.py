"""Write CSV that is safe from formula injection in a spreadsheet."""

from typing import Any

import pandas as pd

from entrospace.tables.frames import make_unique_names

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _escape_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def encode_csv(frame: pd.DataFrame, *, index: bool = False) -> bytes:
    """Encode `frame` as CSV, with an apostrophe before text that a spreadsheet would evaluate.

    A column whose header repeats an earlier one gets a number, as in "row (2)".
    """
    safe = frame.rename(columns=_escape_formula, index=_escape_formula if index else None)
    if not safe.columns.is_unique:
        safe.columns = pd.Index(make_unique_names(safe.columns))
    for j, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(j, safe.iloc[:, j].astype(object).map(_escape_formula).to_numpy())
    return safe.to_csv(index=index, float_format="%.10g", lineterminator="\n").encode()


def encode_labels_csv(labels: dict[str, Any], keys: pd.DataFrame) -> bytes:
    """Encode each row's index, its clusters (from 1, blank for none) and its identifiers."""
    numbered = {name: pd.arrays.IntegerArray(c + 1, c < 0) for name, c in labels.items()}
    rows = pd.DataFrame(numbered).rename_axis("row").reset_index()
    return encode_csv(pd.concat([rows, keys], axis=1))
