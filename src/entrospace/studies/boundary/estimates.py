"""The boundaries of a sweep, with one row per cell, method and classing."""

import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.results import Results
from entrospace.studies.boundary import Settings

_CONSTANTS = ["predicted_rows", "ideal_rows", "classes_used", "alpha_used", "false_alarm_rate"]


def summarize_boundaries(results: Results) -> pd.DataFrame:
    """Estimate each boundary, and add its cell's `settings`, its `condition` and its formulas."""
    keys = ["cell", *results.groups, *_CONSTANTS]
    summary = results.summarize_scores(results.table, keys, ["boundary_rows"])
    cells = {cell.name: cell.settings for cell in results.sweep.expand_cells()}
    summary["settings"] = summary["cell"].map(cells.get)
    summary["condition"] = [describe_condition(results, item) for item in summary["settings"]]
    return summary


def describe_condition(results: Results, settings: Settings) -> str:
    """Name a cell by the settings that the sweep varies."""
    names = [n for n in (*results.axes, *settings.change) if n not in ("change", "classings")]
    values = (f"{format_label(name)} {format_label(getattr(settings, name))}" for name in names)
    return ", ".join(values) or "the reference table"


def format_boundary(row: pd.Series) -> str:
    """Format a boundary and its interval in rows.

    >>> format_boundary(pd.Series({"mean": 1204.2, "low": 980.0, "high": float("nan")}))
    '1,204 (at least 980)'
    """
    if pd.isna(row["mean"]):
        return "more than half of the table"
    if pd.isna(row["high"]):
        return f"{row['mean']:,.0f} (at least {row['low']:,.0f})"
    return f"{row['mean']:,.0f} ({row['low']:,.0f} to {row['high']:,.0f})"
