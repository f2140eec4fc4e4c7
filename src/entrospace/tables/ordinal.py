"""Ordered levels, which every method treats as the integers 0, 1, ..."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from entrospace.errors import InputError
from entrospace.tables.column_types import encode_new_values


def encode_ordinal_columns(
    data: Any,
    names: tuple[Hashable, ...],
    ordinal: Mapping[Hashable, Sequence[Any]],
    categorical: Collection[Hashable],
) -> tuple[Any, dict[Hashable, tuple[str, ...]]]:
    """Replace the columns in `ordinal`, and ordered categoricals, by the ranks of their levels."""
    if conflicts := [name for name in ordinal if name in categorical]:
        raise InputError(f"column {conflicts[0]!r} is in both ordinal and categorical")
    orders = {
        name: dtype.categories
        for name, dtype in zip(names, getattr(data, "dtypes", ()), strict=False)
        if getattr(dtype, "ordered", False) and name not in categorical
    }
    orders |= {name: order for name, order in ordinal.items() if name in names}
    levels = {name: tuple(map(str, order)) for name, order in orders.items()}
    data = pd.DataFrame(data).copy(deep=False) if levels else data
    for name, order in levels.items():
        if isinstance(orders[name], str) or len(set(order)) < len(order):
            got = orders[name]
            raise InputError(f"ordinal[{name!r}]: expected a list of distinct levels, got {got!r}")
        column = data.iloc[:, names.index(name)]
        codes = encode_new_values(column, order, None)
        if len(unknown := column[np.isnan(codes) & column.notna() & (column != "")]):
            got = str(unknown.iloc[0])
            raise InputError(f"ordinal[{name!r}]: expected one of {list(order)}, got {got!r}")
        data.isetitem(names.index(name), codes)
    return data, levels
