"""Line and dot plots of a summary with the columns mean, low and high."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from entrospace.display_names import format_axis_label, format_label, format_series_name
from entrospace.plotting import panels, style
from entrospace.plotting.heat import draw_means
from entrospace.plotting.panels import (
    MAX_HEIGHT,
    Scales,
    choose_column_count,
    encode_levels,
    is_numeric,
)
from entrospace.plotting.style import MARKERS, PALETTE, escape_label

_LINE_STYLES = ("-", "--", ":", "-.")
MAX_PANEL_COLUMNS = 6

_MAX_NARROW_SERIES = 3
_MAX_LABEL_CHARS = 26

_MAX_POINT_SERIES = 7
# Points between neighbouring series, and between the first and the last.
_DODGE, _MAX_DODGE = 3.0, 14.0
# Row indices and matplotlib properties of each series.
Styles = list[tuple[pd.Index, dict[str, Any]]]


def draw_lines(
    figure: Figure,
    summary: pd.DataFrame,
    *,
    x: str | None,
    series: Sequence[str],
    labels: Mapping[str, str],
    panel: str | None = None,
    order: Sequence[Any] = (),
    scales: Scales = panels.DEFAULT_SCALES,
    mark: float | None = None,
) -> None:
    """Draw means with intervals by `series`, in a panel per score and level of `panel`.

    A numeric `x` gives a line plot, and a categorical one a horizontal dot plot. The first of
    `series` sets colour and marker, in `order`; the others set the line style.
    """
    summary = summary.reset_index(drop=True)
    if scales.score == "log":
        summary = summary.assign(mean=summary["mean"].where(summary["mean"] > 0))
    if x and has_too_many_markers(summary, x, series, panel):
        members = [(props["label"], rows) for rows, props in _assign_styles(summary, series, order)]
        draw_means(figure, summary, x, members, labels, scales.score in ("log", "auto"))
        return
    scores = list(summary["score"].unique())
    panel_codes, titles = (
        encode_levels(summary[panel]) if panel else (pd.Series(0, summary.index), [""])
    )
    if panel and is_numeric(summary[panel]):
        titles = [f"{escape_label(format_axis_label(panel))} = {title}" for title in titles]
    styles = _assign_styles(summary, series, order)
    values = summary[x] if x else pd.Series("", summary.index)
    codes, names = encode_levels(values)
    is_continuous = is_numeric(values) and len(names) > 1
    summary = summary.assign(at=values if is_continuous else codes)
    layout: dict[str, Any] = {"ems": 9 if panel else panels.PANEL_WIDTH}
    if not is_continuous:
        names = [textwrap.fill(name, _MAX_LABEL_CHARS) for name in names]
        lines = [name.split("\n") for name in names]
        row_height = max(0.55 * len(styles) + 0.7, 1.25 * max(map(len, lines)) + 0.4)
        margin = 2 + 0.55 * max(len(line) for name in lines for line in name)
        height = 5 + min(row_height * len(names), MAX_HEIGHT)
        layout = {"ems": 10, "height": height, "margin": margin}
    count, sets = (len(titles), len(scores)) if panel else (len(scores), 1)
    columns = choose_column_count(count) if panel or is_continuous else 4
    if panel and len(styles) <= _MAX_NARROW_SERIES:
        columns = MAX_PANEL_COLUMNS
    axes = panels.create_panels(figure, count, columns, sets=sets, **layout)
    for i, ax in enumerate(axes):
        score, level = scores[i // len(titles)], i % len(titles)
        part = summary[(summary["score"] == score) & (panel_codes == level)]
        first = ax.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        score_label = escape_label(format_label(score, labels[score]))
        if is_continuous or not panel:
            score_label = textwrap.fill(score_label, _count_label_chars(ax, is_continuous))
        x_label = escape_label(format_axis_label(x, labels.get(x))) if x else ""
        if is_continuous:
            margin = 5 * (1 if panel else panels.get_grid_shape(ax)[1])
            _format_numeric_axis(ax, values, names, margin, scales)
            _draw_series(ax, part, styles)
            ax.set_ylabel(score_label if first or not panel else "")
        else:
            _format_category_axis(ax, names if first else [""] * len(names))
            _draw_points(ax, part, styles)
            ax.set_ylabel(x_label if first and _needs_axis_label(values) else "")
        text = x_label if is_continuous else score_label
        # A label that all panels of a row share, and that overflows them, is drawn once.
        overflows = (is_continuous or panel) and len(text) > _count_label_chars(ax, False)
        if not overflows or _is_middle_column(ax, count):
            ax.set_xlabel(text)
        if level:
            (ax.sharey if is_continuous else ax.sharex)(axes[i - level])
            ax.tick_params(labelleft=first)
        ax.set_title(textwrap.fill(titles[level], _count_label_chars(ax, False) + 2))
        score_axis = ax.yaxis if is_continuous else ax.xaxis
        _format_score_axis(ax, score_axis, summary[summary["score"] == score], scales, mark)
    panels.add_legend(figure)


def has_too_many_markers(
    summary: pd.DataFrame, x: str | None, series: Sequence[str], panel: str | None
) -> bool:
    """Check whether `draw_lines` falls back to a heat map of the means."""
    if panel or not (x and series) or is_numeric(summary[x]) or summary[x].nunique() < 2:
        return False
    return len(summary[list(series)].drop_duplicates()) > _MAX_POINT_SERIES


def _assign_styles(summary: pd.DataFrame, series: Sequence[str], order: Sequence[Any]) -> Styles:
    if not series:
        return [(summary.index, {"color": PALETTE[0], "marker": "o", "linestyle": "-"})]
    keys = summary[list(series)].astype(object).where(summary[list(series)].notna(), None)
    lines: dict[tuple[Any, ...], list[int]] = {}
    for row, key in enumerate(keys.itertuples(index=False, name=None)):
        lines.setdefault(key, []).append(row)
    firsts = list(dict.fromkeys([*order, *(key[0] for key in lines)]))
    # Only methods have reserved colours.
    named = {first: first if series[0] == "method" else index for index, first in enumerate(firsts)}
    colour = style.assign_colours([*named.values()])
    marker = style.assign_markers([*named.values()])
    styles: Styles = []
    for first in firsts:
        for kind, key in enumerate(key for key in lines if key[0] == first):
            name = f"{first:g}" if isinstance(first, float) else str(first)
            line_colour = style.CUSTOM_COLOURS.get().get(name, colour[named[first]])
            symbol = marker[named[first]] if kind < 2 else MARKERS[-kind % len(MARKERS)]
            properties = {
                "color": line_colour,
                "marker": symbol,
                "markersize": 6.5 if symbol == "*" else 4,
                "markerfacecolor": "white" if kind % 2 else line_colour,
                "linestyle": _LINE_STYLES[kind % len(_LINE_STYLES)],
                "label": escape_label(format_series_name(key, series), 48),
            }
            styles.append((pd.Index(lines[key]), properties))
    return styles


def _split_series(part: pd.DataFrame, styles: Styles) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    lines = [(part[part.index.isin(rows)].sort_values("at"), props) for rows, props in styles]
    return [(line, props) for line, props in lines if len(line)]


def _compute_error_bars(line: pd.DataFrame) -> Any:
    return np.clip([line["mean"] - line["low"], line["high"] - line["mean"]], 0, None)


def _draw_series(ax: Axes, part: pd.DataFrame, styles: Styles) -> None:
    """Draw dodged series. A line that later ones would cover is drawn wider."""
    lines = _split_series(part, styles)
    means = [line.groupby("at")["mean"].mean() for line, _ in lines]
    close = 0.01 * (part["mean"].max() - part["mean"].min())
    step = min(_DODGE, _MAX_DODGE / max(len(lines), 1)) / 72
    for j, (line, props) in enumerate(lines):
        together = ((means[j] - later).abs().to_numpy() <= close for later in means[j + 1 :])
        covers = sum((near[1:] & near[:-1]).any() for near in together)
        width = 1.2 + min(0.7 * covers, 1.4)
        errors = _compute_error_bars(line)
        bars = ax.errorbar(line["at"], line["mean"], errors, lw=width, elinewidth=0.8, **props)
        shift = ScaledTranslation((j - (len(lines) - 1) / 2) * step, 0, ax.figure.dpi_scale_trans)
        for artist in bars.get_children():
            artist.set_transform(ax.transData + shift)
    # The margin holds the dodge and a marker, as a fraction of the panel's approximate width.
    ems = panels.get_width_in_ems(ax.figure) / panels.get_grid_shape(ax)[1] - 4
    points = 36 * step * len(lines) + 4
    ax.margins(x=max(0.08, points / max(ems * rcParams["font.size"] - 2 * points, 2 * points)))


def _draw_points(ax: Axes, part: pd.DataFrame, styles: Styles) -> None:
    lines = _split_series(part, styles)
    for j, (line, props) in enumerate(lines):
        at = line["at"] + 0.8 * ((j + 0.5) / len(lines) - 0.5)
        dots: dict[str, Any] = props | {"linestyle": "none"}
        ax.errorbar(line["mean"], at, xerr=_compute_error_bars(line), elinewidth=0.8, **dots)


def _format_score_axis(
    ax: Axes, axis: Axis, summary: pd.DataFrame, scales: Scales, mark: float | None
) -> None:
    """Format the score axis. Proportions that span over half of [0, 1] get its whole range."""
    side = "y" if axis is ax.yaxis else "x"
    if mark is not None:
        line = ax.axhline if side == "y" else ax.axvline
        line(mark, color="#555555", linewidth=0.8, linestyle=(0, (4, 2)), zorder=1.8)
    ends = summary[["low", "mean", "high"]].to_numpy(dtype=float)
    low, high = np.nanmin(ends), np.nanmax(ends)
    # Over a narrow range, a logarithmic axis would have one tick or none.
    if log := scales.score == "log" or (scales.score == "auto" and high > 5 * low):
        low = ends[ends > 0].min()
        ax.set(**{f"{side}scale": "log"})
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(NullLocator())
        if scales.score == "log":
            ax.set(**{f"{side}lim": (low / 1.5, 1.5 * high)})
    elif low >= 0 and high <= 1 and (high - low > 0.5 or summary["mean"].isin([0, 1]).all()):
        ax.set(**{f"{side}lim": (-0.04, 1.04)})
    if not log:
        axis.set_major_formatter(lambda value, _: f"{round(value, 10):zg}")
    axis.grid(True)
    if scales.limits:
        ax.set(**{f"{side}lim": scales.limits})
    # A marker whose centre is within the limits is drawn whole.
    lower, upper = scales.limits or (-np.inf, np.inf)
    for bars in ax.containers:
        points = bars[0]
        values = np.asarray(points.get_ydata() if side == "y" else points.get_xdata(), float)
        if not ((values < lower) | (values > upper)).any():
            points.set(clip_on=False, in_layout=False)


def _needs_axis_label(values: pd.Series) -> bool:
    return not all(isinstance(value, str) for value in values.unique())


def _is_middle_column(ax: Any, count: int) -> bool:
    return bool(
        ax.get_subplotspec().colspan.start == (min(count, panels.get_grid_shape(ax)[1]) - 1) // 2
    )


def _count_label_chars(ax: Axes, is_vertical: bool) -> int:
    width = panels.get_width_in_ems(ax.figure) / panels.get_grid_shape(ax)[1]
    return 24 if is_vertical else int(0.75 * width / 0.55)


def _format_category_axis(ax: Axes, labels: Sequence[str]) -> None:
    panels.set_category_ticks(ax.yaxis, labels, MAX_HEIGHT / 1.25)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    for stripe in range(1, len(labels), 2):
        ax.axhspan(stripe - 0.5, stripe + 0.5, color="#EFEFEF", linewidth=0, zorder=0)


def _format_numeric_axis(
    ax: Axes, values: pd.Series, labels: Sequence[str], margin: float, scales: Scales
) -> None:
    positions = np.unique(values)
    low, high = positions[[0, -1]]
    is_geometric = low > 0 and high >= 8 * low and np.ptp(np.diff(positions)) > low
    if scales.x == "log" or (is_geometric and scales.x != "linear" and scales.has_level_ticks):
        ax.set_xscale("log")
        ax.minorticks_off()
    # Every panel spans all values, also one that has scores for only some.
    ax.update_datalim([(low, 0), (high, 0)], updatey=False)
    if scales.has_level_ticks:
        panels.label_ticks(ax, positions, labels, margin)
