"""Line plots and heat maps of a sweep's scores, for built-in and custom figures alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from entrospace.config.study import COST_LABELS
from entrospace.display_names import format_axis_label, format_label, format_record_names
from entrospace.evaluation.results import Results
from entrospace.formatting import format_count, format_list
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.heat import draw_maps
from entrospace.plotting.panels import Scales, choose_column_count, is_numeric
from entrospace.plotting.sweep import MAX_PANEL_COLUMNS, draw_lines, has_too_many_markers

_MAX_PANELS = 24


@dataclass(frozen=True, kw_only=True)
class Chart:
    """Specification of a figure of `scores` (column: label), averaged over unplotted columns.

    Without `y`, it has a line along `x` per level of `series`, and a panel per score and level of
    `panel`. With `y`, it has a heat map of the first score per level of `series`. `mark` is the
    value of a reference line.
    """

    name: str
    title: str
    scores: Mapping[str, str]
    x: str | None
    y: str | None = None
    series: Sequence[str] = ()
    panel: str | None = None
    caption: str = ""
    mark: float | None = None
    scales: Scales = field(default_factory=Scales)
    optional: bool = False

    @property
    def keys(self) -> list[str]:
        return [column for column in (self.x, self.y, self.panel, *self.series) if column]


def along(
    results: Results,
    axis: str | None,
    scores: Mapping[str, str],
    *,
    name: str | None = None,
    series: Sequence[str] | None = None,
    table: pd.DataFrame | None = None,
    **options: Any,
) -> Drawing:
    """Plot `scores` (column: label) against `axis`, with a line per level of `series`.

    `series` defaults to the study's groups, and `table` to the sweep's rows. `options` are fields
    of `Chart`, of which `title` is required.
    """
    rows, plotted = results.table if table is None else table, (axis, options.get("panel"))
    series = [s for s in (results.groups if series is None else series) if s not in plotted]
    if "method" in set(rows) - {*plotted, *series} and series and series[0] in results.groups[1:]:
        # The variants of a method share its colour.
        series = ["method"] * (rows["method"].nunique() == 1) + series
    name = f"{results.name}_{name or axis or 'scores'}"
    chart = Chart(name=name, scores=scores, x=axis, series=series, **options)
    return build_chart(results, rows, chart)


def over(
    results: Results,
    x: str,
    y: str,
    score: str,
    label: str,
    *,
    name: str | None = None,
    series: Sequence[str] | None = None,
    table: pd.DataFrame | None = None,
    **options: Any,
) -> Drawing:
    """Plot a heat map of `score` by `x` and `y` per level of `series`. See `along` for the rest."""
    series = [s for s in (results.groups if series is None else series) if s not in (x, y)]
    name = f"{results.name}_{name or f'{x}_{y}'}"
    chart = Chart(name=name, scores={score: label}, x=x, y=y, series=series, **options)
    return build_chart(results, results.table if table is None else table, chart)


def build_chart(results: Results, rows: pd.DataFrame, chart: Chart) -> Drawing:
    """Summarize `rows` as `chart` specifies, and build the drawing with its caption."""
    presentation = results.study.presentation.load()
    if chart.panel and (count := rows[chart.panel].nunique()) > _MAX_PANELS:
        levels = rows[chart.panel].dropna().unique()
        shown = levels[np.linspace(0, count - 1, _MAX_PANELS).round().astype(int)]
        note = f"The panels show {_MAX_PANELS} of {count:,} values of {format_label(chart.panel)}."
        rows = rows[rows[chart.panel].isin(shown)]
        chart = replace(chart, caption=f"{chart.caption} {note}".strip())
    summary = results.summarize_scores(
        presentation.resolve_settings(rows), chart.keys, chart.scores
    )
    summary = summary.assign(**{key: format_record_names(summary[key]) for key in chart.keys})
    labels = {name: score.label for name, score in results.scores.items() if name == chart.x}
    labels |= {**presentation.axes, **chart.scores}
    shared: dict[str, Any] = {
        "x": chart.x,
        "series": chart.series,
        "labels": labels,
        "scales": chart.scales,
    }
    is_map = bool(chart.y) or has_too_many_markers(summary, chart.x, chart.series, chart.panel)
    statistic = "Means" if is_map else "Means with 95% intervals"
    notes = [chart.caption, f"{statistic} {_describe_averaging(results, rows, chart.keys)}."]
    if costs := COST_LABELS.keys() & chart.scores:
        statistic = "medians" if is_map else "medians and quartiles"
        notes.append(f"Costs are {statistic}, and depend on the machine and its load.")
        if costs == chart.scores.keys():
            notes[1] = f"Measured {_describe_averaging(results, rows, chart.keys)}."
    if chart.mark is not None and not is_map and " line " not in chart.caption:
        notes.append(f"The dashed line is the threshold, {chart.mark:.3g}.")
    if chart.scales.score == "log" and (count := int((summary["mean"] <= 0).sum())):
        notes.append(f"The logarithmic scale omits {format_count(count, 'mean')} of 0 or less.")
    if chart.y:
        draw = partial(draw_maps, y=chart.y, **shared)
    else:
        order = get_method_order(results) if chart.series[:1] == ["method"] else ()
        draw = partial(draw_lines, panel=chart.panel, mark=chart.mark, order=order, **shared)
    caption, size = " ".join(filter(None, notes)), _choose_size(summary, chart, is_map)
    rebuild = None if costs else partial(_replace_scores, results, rows, chart)
    return Drawing(chart.name, chart.title, caption, summary, draw, size, chart.optional, rebuild)


def get_method_order(results: Results) -> list[str]:
    """Return the method names in config order, which sets their colours and legend order."""
    return [method.name for method in results.sweep.get_methods()]


def describe_replicates(results: Results) -> str:
    unit = "permutation" if results.has_fixed_tables else "replicate"
    return format_count(results.sweep.replicates, unit)


def _choose_size(summary: pd.DataFrame, chart: Chart, is_map: bool) -> tuple[float, float]:
    if chart.y:
        count = len(summary[list(chart.series)].drop_duplicates()) if chart.series else 1
        return 7.5 if count > 1 else 5.0, 0.7 + 1.7 * ceil(count / choose_column_count(count))
    count = summary["score"].nunique()
    ncols, nrows = choose_column_count(count), ceil(count / choose_column_count(count))
    if chart.panel:
        ncols = summary[chart.panel].nunique(dropna=False)
        nrows = count * ceil(ncols / MAX_PANEL_COLUMNS)
    # A dot plot grows to the height that its categories need.
    is_continuous = chart.x and is_numeric(summary[chart.x]) and summary[chart.x].nunique() > 1
    return 7.5 if ncols > 1 or is_map else 5.5, 0.5 + 2.0 * nrows if is_continuous else 1.5


def _replace_scores(
    results: Results, rows: pd.DataFrame, chart: Chart, requested: Sequence[str]
) -> Drawing | None:
    names = [n for n in requested if n in results.scores and n in rows and rows[n].notna().any()]
    if not names:
        return None
    scores, title = results.labels(*(names[:1] if chart.y else names)), chart.title
    if chart.y:
        title = f"{scores[names[0]]}, over {format_label(chart.x)} and {format_label(chart.y)}"
    chart = replace(chart, scores=scores, title=title, caption="", mark=None)
    return build_chart(results, rows, chart)


def _describe_averaging(results: Results, rows: pd.DataFrame, keys: Sequence[str]) -> str:
    """Name the sampling units, and each setting or group that varies within a plotted point."""
    candidates = [name for name in (*results.axes, *results.groups) if name in rows]
    points = rows.groupby(list(keys) or (lambda _: 0), dropna=False)
    pooled = [name for name in candidates if points[name].nunique(dropna=False).max() > 1]
    # Some studies count each table that they draw as a replicate.
    has_more = rows["replicate"].nunique() > results.sweep.replicates
    text = "those tables" if has_more else describe_replicates(results)
    if results.pools_tables(rows, keys):
        text = format_count(rows["table"].nunique(), "table")
    if pooled:
        text += f", averaged over {format_list([format_axis_label(name) for name in pooled])}"
    if {"method", "error"} <= set(rows) and rows["error"].notna().any():
        attempts = rows[~rows.index.duplicated()]
        counts = attempts.groupby("method", sort=False)["error"].agg(["count", "size"])
        clauses = [
            f"{format_label(m)} {n:,} of {total:,}" for m, n, total in counts.itertuples() if n
        ]
        text += f". Failures score as an empty answer: {format_list(clauses)}"
    return f"over {text}"
