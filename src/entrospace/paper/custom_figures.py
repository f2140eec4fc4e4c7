"""Figures that `figures.custom` of the config describes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from entrospace.config.model import CustomFigure
from entrospace.config.study import COST_LABELS
from entrospace.config.validation_errors import describe_unknown_name
from entrospace.display_names import format_axis_label, format_label
from entrospace.errors import InputError
from entrospace.evaluation.results import Results
from entrospace.formatting import format_list
from entrospace.paper.charts import Chart, build_chart
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.panels import Scales, is_numeric


def build_custom_drawing(results: Results, figure: CustomFigure, methods: Sequence[str]) -> Drawing:
    """Build a custom figure, restricted to `methods` if the sweep has any of them."""
    known = {name: score.label for name, score in results.scores.items()} | COST_LABELS
    if results.groups and not results.has_method_costs:
        known |= {name: f"{label}, all methods" for name, label in COST_LABELS.items()}
    scores = {name: known[name] for name in figure.score_names}
    rows = results.join_costs() if COST_LABELS.keys() & scores else results.table
    rows = _filter_rows(results, rows, figure)
    if "method" in rows and rows["method"].isin(methods).any():
        rows = rows[rows["method"].isin(methods)]
    rows = _select_scored_rows(results, rows, list(scores))
    x, y = figure.x, str(figure.y) if figure.kind == "heatmap" else None
    if is_score := x in results.scores:
        rows = _select_scored_rows(results, rows, [x])
        conditions = rows.groupby(["cell", *results.groups], dropna=False)
        rows = rows.assign(**{x: conditions[x].transform("mean")})
    for column in {x, y, figure.col}.intersection(results.groups[1:]):
        rows = _broadcast_rows(rows, results.groups[0], column)
    if figure.x_scale == "log" and not y and not (is_numeric(rows[x]) and rows[x].min() > 0):
        values = format_list([format_label(value) for value in rows[x].unique()[:8]])
        raise InputError(f"x_scale: log requires positive numbers, but {x} has {values}")

    groups = [name for name in results.groups if name not in (x, y, figure.col)]
    series = [name for name in groups if rows[name].nunique(dropna=False) > 1]
    if y:
        series = [figure.col] if figure.col else series or groups[:1]
    else:
        # The first group, which is usually the method, sets the colours.
        series = figure.hue_names or list(dict.fromkeys([*groups[:1], *series]))
    axes = format_list([format_axis_label(axis, known.get(axis)) for axis in (x, y) if axis])
    chart = Chart(
        name=figure.name,
        title=f"{format_list(list(scores.values()))} by {axes}",
        scores=scores,
        x=x,
        y=y,
        series=series,
        panel=None if y else figure.col,
        caption=figure.caption or _describe_filter(figure),
        scales=Scales(figure.x_scale, figure.y_scale, figure.limits, has_level_ticks=not is_score),
    )
    drawing = build_chart(results, rows, chart)
    if figure.y_scale == "log" and not (drawing.data["mean"] > 0).any():
        raise InputError("y_scale: log requires a positive mean, but all are 0 or less")
    return replace(drawing, with_scores=None)


def _filter_rows(results: Results, rows: pd.DataFrame, figure: CustomFigure) -> pd.DataFrame:
    """Apply `where`. A condition on a group keeps the methods to which that group is undefined."""
    rows = rows[rows["cell"].isin([cell.name for cell in figure.select_cells(results.sweep)])]
    for column in figure.where.keys() & results.groups:
        values, levels = figure.list_values(column), list(rows[column].dropna().unique())
        if unknown := [value for value in values if value is not None and value not in levels]:
            cause = describe_unknown_name("value", unknown[0], map(str, levels))
            raise InputError(f"where.{column}: {cause}")
        is_selected = rows[column].isin(values) | (rows[column].isna() & (None in values))
        rows = rows[is_selected | _mark_undefined(rows, results.groups[0], column)]
    return rows


def _select_scored_rows(results: Results, rows: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Drop the rows that have none of the scores `names`, each of which must occur."""
    if any(name in results.scores and results.scores[name].estimator for name in names):
        return rows
    is_scored = rows.reindex(columns=names).notna()
    if absent := [name for name in names if not is_scored[name].any()]:
        raise InputError(f"the score {absent[0]!r} applies to none of the selected rows")
    return rows[is_scored.any(axis=1)]


def _mark_undefined(rows: pd.DataFrame, method: str, column: str) -> pd.Series:
    """Mark the rows of the methods for which `column` is always missing."""
    return rows[column].isna().groupby(rows[method]).transform("all")


def _broadcast_rows(rows: pd.DataFrame, method: str, column: Any) -> pd.DataFrame:
    """Repeat the methods for which `column` is undefined at each of its levels."""
    is_undefined = _mark_undefined(rows, method, column)
    levels = rows.loc[~is_undefined, column].unique()
    copies = [rows[is_undefined].assign(**{column: level}) for level in levels]
    return pd.concat([rows[~is_undefined], *copies]) if copies else rows


def _describe_filter(figure: CustomFigure) -> str:
    clauses = []
    for key in figure.where:
        values = [
            format_label(v if pd.api.types.is_scalar(v) else str(v))
            for v in figure.list_values(key)
        ]
        clauses.append(f"{format_axis_label(key)} {' or '.join(values)}")
    return f"At {format_list(clauses)}." if clauses else ""
