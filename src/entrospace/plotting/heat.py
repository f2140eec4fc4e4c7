"""Annotated heat maps of mean scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from entrospace.display_names import format_axis_label, format_label, format_series_name
from entrospace.plotting import panels
from entrospace.plotting.panels import (
    MAX_HEIGHT,
    TITLE_HEIGHT,
    Scales,
    encode_levels,
    set_category_ticks,
)
from entrospace.plotting.style import escape_label

_MAX_TICKS = 12


def draw_maps(
    figure: Figure,
    summary: pd.DataFrame,
    *,
    x: str,
    y: str,
    series: Sequence[str],
    labels: Mapping[str, str],
    scales: Scales = panels.DEFAULT_SCALES,
) -> None:
    """Draw a heat map of one score for each level of `series`, on a shared colour scale."""
    parts = list(summary.groupby(list(series) or ["score"], sort=False, dropna=False))
    low, high = min(0, summary["mean"].min()), summary["mean"].max()
    high = 1 if 0.2 < high <= 1 else max(high, low + 1e-9)
    norm = Normalize(*scales.limits or (low, high))
    if scales.score == "log":
        positive = summary["mean"][summary["mean"] > 0]
        norm = LogNorm(*scales.limits or (positive.min(), max(positive.max(), 2 * positive.min())))
    (column, x_labels), (row, y_labels) = encode_levels(summary[x]), encode_levels(summary[y])
    margin = 5 + 0.6 * max(map(len, y_labels))
    ems = min(max(10, 2 * len(x_labels)), 24)
    height = 3 + max(6, 1.6 * min(len(y_labels), _MAX_TICKS))
    ncols = panels.choose_column_count(count := len(parts))
    axes = panels.create_panels(figure, count, ncols, ems=ems, height=height, margin=margin + 6)
    nrows, ncols = panels.get_grid_shape(axes[0])
    panels.ensure_height(figure, TITLE_HEIGHT + nrows * height + 0.5 * max(map(len, x_labels)))
    width = (panels.get_width_in_ems(figure) - 6 - margin) / ncols - 1
    cell_width = width / len(x_labels)
    for ax, (name, part) in zip(axes, parts, strict=True):
        grid = np.full((len(y_labels), len(x_labels)), np.nan)
        grid[row[part.index], column[part.index]] = part["mean"]
        image = ax.imshow(grid, "Blues", norm, origin="lower", aspect="auto")
        if cell_width >= 1.7 and len(y_labels) <= _MAX_TICKS:
            write_cells(ax, grid, norm(grid).filled(0), cell_width, scales.score == "log")
        panels.label_ticks(ax, np.arange(len(x_labels)), x_labels, margin + 5)
        set_category_ticks(ax.yaxis, y_labels, _MAX_TICKS)
        ax.set(xlabel=escape_label(format_axis_label(x)), ylabel=escape_label(format_axis_label(y)))
        if not ax.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            ax.set(ylabel="", yticklabels=[])
        if ax not in axes[-ncols:]:
            ax.set(xlabel="", xticklabels=[])
        title = escape_label(format_series_name(name, series), 40) if series else ""
        ax.set_title(title.replace(", ", ",\n") if 0.5 * len(title) > width else title)
    score = summary["score"].iloc[0]
    label = escape_label(format_label(score, labels[score]))
    figure.colorbar(image, ax=axes, label=label, shrink=0.9 / nrows)


def draw_means(
    figure: Figure,
    summary: pd.DataFrame,
    x: str,
    columns: Sequence[tuple[str, pd.Index]],
    labels: Mapping[str, str],
    log: bool,
) -> None:
    """Draw a heat map per score, of `x` (rows) by `columns`, each a header with row indices."""
    codes, names = encode_levels(summary[x])
    headers = [header for header, _ in columns]
    scores = summary.groupby("score", sort=False)
    rows = min(1.5 * len(names), MAX_HEIGHT / len(scores))
    axes = panels.create_panels(figure, len(scores), 1, height=rows + 2)
    header_height = 0.4 * max(map(len, headers))
    panels.ensure_height(figure, TITLE_HEIGHT + len(scores) * (rows + 2) + header_height)
    cell_width = (panels.get_width_in_ems(figure) - 2 - 0.55 * max(map(len, names))) / len(headers)
    for ax, (score, part) in zip(axes, scores, strict=True):
        grid = np.full((len(names), len(headers)), np.nan)
        for column, (_, members) in enumerate(columns):
            indices = part.index.intersection(members)
            grid[codes[indices], column] = part["mean"][indices]
        shades = np.log(grid) if log else grid
        low = np.nanmin(shades) if log else min(0, np.nanmin(shades))
        intensity = (shades - low) / (np.nanmax(shades) - low or 1)
        ax.imshow(intensity, "Oranges" if log else "Blues", vmin=0, vmax=1, aspect="auto")
        if cell_width >= 1.7 and rows >= 1.1 * len(names):
            write_cells(ax, grid, intensity, cell_width, log)
        set_category_ticks(ax.yaxis, names, rows / 1.1)
        ax.set(xticks=[], title=escape_label(format_label(score, labels[str(score)])))
    axes[-1].set_xticks(range(len(headers)), headers, rotation=45, rotation_mode="xtick")


def write_cells(ax: Axes, grid: Any, intensity: Any, cell_width: float, log: bool = False) -> None:
    """Annotate cells that are `cell_width` ems wide, in white where `intensity` is high."""
    size = "medium" if cell_width >= 2.8 else "small"
    for i, j in np.argwhere(np.isfinite(grid)):
        value = grid[i, j]
        text = f"{float(f'{value:.2g}'):g}" if log or abs(value) >= 10 else f"{value:z.2f}"
        text = {"1.00": "1", "0.00": "0"}.get(text, text.removeprefix("0"))
        panels.write_cell(ax, i, j, text, size, intensity[i, j] > 0.6)
