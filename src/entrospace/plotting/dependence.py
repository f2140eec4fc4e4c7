"""Figures of the dependence between two tables."""

from collections.abc import Hashable, Sequence
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from entrospace.dependence.single_index import Direction
from entrospace.dependence.table_gigr import Dependence
from entrospace.information.labels import Codes
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.pairs import build_pairs_drawing, shorten_labels
from entrospace.plotting.style import escape_label
from entrospace.standardization import standardize_columns
from entrospace.tables.frames import make_unique_names
from entrospace.tables.table import Table

_MAX_TICKS = 30


def build_dependence_drawings(
    dependence: Dependence, x: Table, y: Table, names: tuple[str, str], is_significant: bool
) -> list[Drawing]:
    """Plot the contingency table of the clusters, and the most dependent columns."""
    drawings = [_build_contingency_drawing(dependence, x, y, names)]
    x = _select_support(x, dependence.x_columns, dependence.x_direction, "direction of x")
    y = _select_support(y, dependence.y_columns, dependence.y_direction, "direction of y")
    if is_significant and max(len(x.names), len(y.names)) <= 2:
        both, x_count = x.concat_columns(y), len(x.names)
        panels = [("", (a, b)) for a in both.names[:x_count] for b in both.names[x_count:]]
        title = "Where the dependence is strongest"
        drawings.append(build_pairs_drawing(both, panels, "clearest", title))
    return drawings


def _select_support(
    side: Table, columns: Sequence[Hashable], direction: Direction | None, name: str
) -> Table:
    """Select `columns`, or if they are several the projection of the rows on their `direction`."""
    if direction is None or len(columns) == 1:
        return side.select(columns)
    values = np.ma.masked_invalid(side.select(list(direction)).values).filled(np.nan)
    projection = standardize_columns(values) @ list(direction.values())
    return Table((name,), projection[:, None])


def _name_clusters(side: Table, labels: Codes) -> pd.Series:
    """Name the clusters in plot order: by their levels or range if `side` has one column."""
    column = side.names[0]
    groups = pd.Series(side.values[labels >= 0, 0]).groupby(labels[labels >= 0])
    ends = groups.agg(["min", "max", "median"]).sort_values("median")
    if len(side.names) > 1 or (side.levels and (ends["min"] != ends["max"]).any()):
        return pd.Series((ends.index + 1).astype(str), ends.index).sort_index()
    ranges = (side.format_range(column, low, high) for low, high, _ in ends.to_numpy())
    return pd.Series([" to ".join(dict.fromkeys(limits)) for limits in ranges], ends.index)


def _build_contingency_drawing(
    dependence: Dependence, x: Table, y: Table, names: tuple[str, str]
) -> Drawing:
    sides = [_name_clusters(x, dependence.x_labels), _name_clusters(y, dependence.y_labels)]
    pairs = pd.DataFrame({"x": dependence.x_labels, "y": dependence.y_labels})
    counts = pairs[(pairs >= 0).all(axis=1)].value_counts(sort=False).reset_index(name="rows")

    def draw_counts(figure: Figure, data: pd.DataFrame) -> None:
        ax = figure.subplots()
        x_codes = sides[0].index.get_indexer(pd.Index(counts["x"]))
        y_codes = sides[1].index.get_indexer(pd.Index(counts["y"]))
        largest = np.clip((200 / max(map(len, sides))) ** 2, 30, 600)
        scale = counts["rows"].max() / largest
        dots = ax.scatter(x_codes, y_codes, s=counts["rows"] / scale, linewidths=0)
        sizes = dots.legend_elements("sizes", num=4, func=lambda area: area * scale, color="C0")
        figure.legend(*sizes, title="Rows", loc="outside right center", labelspacing=1.8)
        ax.set(xlim=(-0.6, len(sides[0]) - 0.4), ylim=(-0.6, len(sides[1]) - 0.4))
        for axis, side, table, name in zip((ax.xaxis, ax.yaxis), sides, (x, y), names, strict=True):
            step = ceil(len(side) / _MAX_TICKS)
            labels = shorten_labels(side.iloc[::step].tolist(), 24)
            rotation = 90 * (axis is ax.xaxis and sum(map(len, labels)) > 45)
            axis.set_ticks(range(0, len(side), step), labels, rotation=rotation)
            axis.set_label_text(escape_label("Cluster of " * (len(table.names) > 1) + name, 60))

    data = counts.assign(x=counts["x"].map(sides[0]), y=counts["y"].map(sides[1]))
    data = data.set_axis([*make_unique_names(["rows", *names])[1:], "rows"], axis=1)
    caption = "If the two were unrelated, every column of dots would have the same pattern."
    return Drawing("gigr", "Rows that the clusters share", caption, data, draw_counts, (6.4, 4.8))
