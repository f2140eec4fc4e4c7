"""Any data as a table in which duplicate rows and serial dependence can be detected."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from entrospace.cluster.points import build_clustering_table
from entrospace.dependence.clusterers import check_rows, resolve_family
from entrospace.information.labels import combine_columns
from entrospace.sampling.design import SampleDesign, build_sample_design
from entrospace.sampling.duplicates import MAX_CATEGORY_PATTERNS
from entrospace.tables.frames import convert_to_pandas, fill_masked_values
from entrospace.tables.table import Table

# With this many cells for each row, even independent sides repeat a tenth of the rows by chance.
MAX_CELLS_PER_ROW = 4


def build_design_table(data: Any, clusterer: Any) -> tuple[Any, Table]:
    """Return the input for `clusterer`, and the same rows as a table for the sample design.

    A family receives that table itself, so that column types are inferred once.
    """
    check_rows(data)
    family = resolve_family(clusterer)
    if isinstance(data, Table) or (family and family.distance is None):
        table = build_clustering_table(data)
        return table, table
    values = _convert_to_numbers(data)
    return data, Table(tuple(range(values.shape[1])), values)


def build_joint_design(x: Table, y: Table, subjects: Any, times: Any) -> SampleDesign:
    """Build the sample design of both tables, unless their repeats are contingency counts.

    There a dependence makes some value pairs frequent, which would pass for duplicate rows. Only a
    table that was repeated as a whole can then be detected.
    """
    both = x.concat_columns(y)
    if "group" in both.roles:  # its own effect on the other side is a dependence
        both = replace(both, subjects=None)
    design = build_sample_design(both, subjects=subjects, times=times)
    rows = len(both.values)
    if len(design.rows) == rows or design.kind != "independent" or subjects is not None:
        return design
    sides = [combine_columns(side.values.T) for side in (x, y)]
    distinct = [int(codes.max()) + 1 for codes in sides]
    cell = combine_columns(sides)
    counts = np.bincount(cell)
    # Two categories whose levels have under two partners each nearly fix each other.
    matched = both.categorical.tolist() == [True, True] and len(counts) < 2 * max(distinct)
    if math.prod(distinct) > MAX_CELLS_PER_ROW * rows and not matched:
        return design
    # A balanced design in which one side fixes the other has equal counts too.
    multiplicity = (
        np.gcd.reduce(counts) if len(counts) > max(MAX_CATEGORY_PATTERNS, *distinct) else 1
    )
    order = np.argsort(cell, kind="stable")
    origin = np.empty(rows, np.intp)
    origin[order] = np.repeat(order[::multiplicity], multiplicity)
    kept, representative = np.unique(origin, return_inverse=True)
    return SampleDesign(kept, representative, np.ones((len(both.names), 1)))


def _convert_to_numbers(data: Any) -> Any:
    """Keep numbers, and replace other values by hashes, which preserve equality but no order."""
    if issparse(data):
        return (data @ np.random.default_rng(0).random((data.shape[1], 1))).astype(float)
    data = fill_masked_values(convert_to_pandas(data))
    if isinstance(data, np.ndarray) and data.dtype.kind in "biuf":
        return data.reshape(len(data), -1).astype(float, copy=False)
    tabular = isinstance(data, dict | pd.DataFrame)
    frame = pd.DataFrame(data if tabular else pd.Series(list(data)))
    return np.column_stack(
        [
            column.to_numpy(float, na_value=np.nan)
            if column.dtype.kind in "biuf"
            else pd.util.hash_array(column.map(repr).to_numpy(object)).astype(float)
            for _, column in frame.items()
        ]
    )
