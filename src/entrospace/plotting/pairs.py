"""Scatter plots of pairs of variables of any kind."""

from collections.abc import Hashable, Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from entrospace.arrays import Floats
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.panels import choose_column_count
from entrospace.plotting.style import PALETTE, escape_label
from entrospace.tables.table import Table

MAX_POINTS = 3000
# A variable with at most this many distinct values is drawn as categorical.
_MAX_DISCRETE_VALUES = 10
Panel = tuple[str, Sequence[Hashable]]  # a title, and the variables of x and y


def subsample_rows(rows: NDArray[Any], max_count: int = MAX_POINTS) -> NDArray[Any]:
    return rows[:: ceil(len(rows) / max_count) or 1]


def draw_points(ax: Axes, x: Floats, y: Floats, mask: Any, scale: float = 1, **style: Any) -> None:
    """Scatter the rows in `mask`, with a marker area that decreases with `len(x)`."""
    area = scale * np.clip(5000 / max(len(x), 1), 3, 16)
    style = {"alpha": 0.7, "lw": 0, "rasterized": True, **style}
    ax.scatter(x[mask], y[mask], area, **style)


def map_to_plane(ax: Axes, table: Table) -> list[Floats]:
    x, y = table.names
    return [map_to_axis(ax.xaxis, table, x), map_to_axis(ax.yaxis, table, y)]


def shorten_labels(labels: Sequence[str], width: int) -> list[str]:
    """Truncate labels to `width`, first dropping parenthesized suffixes if they stay distinct."""
    short = [label.split(" (")[0] for label in labels]
    is_distinct = len(set(short)) == len(short)
    return [escape_label(label, width) for label in (short if is_distinct else labels)]


def map_to_axis(axis: Axis, table: Table, name: Hashable) -> Floats:
    """Label `axis` for the variable `name`, and return each row's coordinate (NaN if missing)."""
    values = table.values[:, table.names.index(name)]
    finite = np.isfinite(values)
    positions = np.where(finite, values, np.nan)
    axis.set_label_text(escape_label(name, 32))
    distinct, codes = np.unique(values[finite], return_inverse=True)
    if name in table.levels or len(distinct) <= _MAX_DISCRETE_VALUES:
        step = ceil(len(distinct) / 30) or 1
        font = "small" if len(distinct) <= 14 else "x-small" if len(distinct) <= 20 else "xx-small"
        labels = shorten_labels([table.format_value(name, value) for value in distinct[::step]], 18)
        rotation = 90 * (axis.axis_name == "x" and sum(map(len, labels)) > 24)  # type: ignore[attr-defined]
        axis.set_ticks(range(0, len(distinct), step), labels, fontsize=font, rotation=rotation)
        jitter = np.random.default_rng(table.names.index(name)).uniform(-0.3, 0.3, len(codes))
        positions[finite] = codes + jitter
    elif name in table.origins or np.abs(distinct).max() > 1e150:
        axis.set_ticks([0, len(codes)], table.format_range(name, *distinct[[0, -1]]))
        axis.set_label_text(f"{escape_label(name, 24)}, by rank")
        positions[finite] = pd.Series(codes).rank()
    else:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    return positions


def build_pairs_drawing(table: Table, panels: Sequence[Panel], name: str, title: str) -> Drawing:
    """Build a scatter plot per pair. Its data has the values as they were read."""
    parts, points = [], []
    for _, pair in panels:
        # The variable with more levels takes the y axis, which has more space for labels.
        part = table.select(sorted(pair, key=lambda variable: len(table.levels.get(variable, ()))))
        complete_rows = np.flatnonzero(np.isfinite(part.values).all(axis=1))
        parts.append(part.take(subsample_rows(complete_rows)))
        values = parts[-1].to_frame().set_axis(["x", "y"], axis=1).astype(object)
        points.append(values.assign(x_variable=str(part.names[0]), y_variable=str(part.names[1])))
    ncols = choose_column_count(len(panels))
    nrows = ceil(len(panels) / ncols)

    def draw_pairs(figure: Figure, data: pd.DataFrame) -> None:
        for i, ((heading, _), part) in enumerate(zip(panels, parts, strict=True), 1):
            ax = figure.add_subplot(nrows, ncols, i, title=heading)
            x, y = map_to_plane(ax, part)
            draw_points(ax, x, y, slice(None), 0.7, c=PALETTE[0], alpha=0.5)

    caption = "Each dot is a row. Categories and other tied values are spread out to show how many."
    size = (max(1.0 + 2.4 * ncols, 5.5), max(0.8 + 2.5 * nrows, 4.4 - 0.4 * ncols))
    data = pd.concat(points)[["x_variable", "y_variable", "x", "y"]].infer_objects()
    return Drawing(name, title, caption, data, draw_pairs, size)
