"""Cluster size in one unit, the rows of a cluster, for the sentences and figures of claims."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from entrospace.evaluation.conditions import format_range
from entrospace.evaluation.results import Results
from entrospace.paper.charts import along
from entrospace.plotting.drawing import Drawing


def format_cluster_rows(results: Results, rows: pd.DataFrame) -> str:
    """Format the range of the planted clusters' sizes in the cells of `rows`."""
    names = set(rows["cell"])
    cells = [dict(cell.settings) for cell in results.sweep.expand_cells() if cell.name in names]
    sizes = [
        c.count_rows(cell["rows"], cell["density"]) for cell in cells for c in cell["clusters"]
    ]
    return format_range(sizes or [0], ".0f")


def plot_along_size(
    results: Results, scores: Mapping[str, str], *, table: pd.DataFrame, **options: Any
) -> Drawing:
    """Plot `scores` against the mean rows of a cluster, which replaces the axis `density`."""
    # Other axes can change the size too, and the points would then not be comparable.
    if (table.groupby("density")["cluster_rows"].nunique() != 1).any():
        return along(results, "density", scores, table=table, **options)
    return along(results, "cluster_rows", scores, table=table.drop(columns="density"), **options)
