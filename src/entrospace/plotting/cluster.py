"""Plot of a cluster against the background, in the cluster's variables."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from entrospace.arrays import Floats, Ints, Mask
from entrospace.cluster.clusters import Cluster
from entrospace.cluster.projection import Projection, project_cluster
from entrospace.errors import InputError
from entrospace.formatting import format_count
from entrospace.plotting import pairs
from entrospace.plotting.fonts import add_fallbacks
from entrospace.plotting.pairs import draw_points, map_to_plane, subsample_rows
from entrospace.plotting.panels import set_category_ticks
from entrospace.plotting.style import GREY, PALETTE, escape_label, resolve_axes
from entrospace.tables.columns import as_table
from entrospace.tables.table import Table

_MAX_LINES = 150
_MAX_TICKS = 30
_MAX_LABEL_TERMS, _MAX_LABEL_NAME = 2, 14


def plot_cluster(data: Any, cluster: Cluster, *, ax: Axes | None = None) -> Axes:
    """Draw a cluster over the other rows of the table that it was found in.

    One variable gives a histogram and two a scatter plot. More give parallel coordinates, each
    variable on its own scale. A cluster with `directions` gives a scatter plot of the complete
    rows along the first two. Of a large table, an even sample of each side is drawn.

    Parameters
    ----------
    data : DataFrame or 2-D array
        What `find_clusters` or `scan` was given.
    cluster : Cluster
        One of the clusters that it found.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from entrospace import find_clusters
    >>> data = np.random.default_rng(0).normal(size=(600, 2))
    >>> data[:150] = 6 + data[:150] / 10
    >>> plot_cluster(data, find_clusters(data)[0], ax=Figure().subplots()).get_xlabel()
    'V1'
    """
    table = as_table(data)
    if absent := [name for name in cluster.variables if name not in table.names]:
        raise InputError(f"cluster.variables: data has no usable column {absent[0]!r}")
    row_count = len(table.values)
    if (last_row := np.max(cluster.rows)) >= row_count:
        raise InputError(f"cluster.rows: got row {last_row}, but data has {row_count} rows")
    ax = resolve_axes(ax)
    projection = project_cluster(table, cluster.rows, cluster.variables, cluster.directions)
    if projection is None:
        drawn, is_member = subsample_by_membership(row_count, cluster.rows)
        draw_cluster(ax, table.take(drawn).select(cluster.variables), is_member, PALETTE[0])
        subspace = format_count(len(cluster.variables), "variable")
    else:
        draw_projection(ax, projection, *subsample_projection(projection, cluster.rows), PALETTE[0])
        subspace = format_count(len(projection.loadings), "direction")
    ax.set_title(f"{len(cluster.rows):,} of {row_count:,} rows cluster in {subspace}", pad=20)
    add_fallbacks(ax)
    return ax


def subsample_by_membership(row_count: int, members: NDArray[Any]) -> tuple[Ints, Mask]:
    """Subsample members and non-members separately. Return the rows and their membership."""
    is_member = np.zeros(row_count, dtype=bool)
    is_member[members] = True
    samples = [subsample_rows(np.flatnonzero(mask)) for mask in (is_member, ~is_member)]
    drawn = np.sort(np.concatenate(samples))
    return drawn, is_member[drawn]


def subsample_projection(projection: Projection, members: Ints) -> tuple[Ints, Mask]:
    """Subsample as `subsample_by_membership` does, among the rows that have scores."""
    complete = np.flatnonzero(~np.isnan(projection.scores[:, 0]))
    drawn, is_member = subsample_by_membership(len(complete), np.isin(complete, members))
    return complete[drawn], is_member


def draw_projection(
    ax: Axes, projection: Projection, rows: Ints, is_member: Mask, colour: str
) -> None:
    """Draw `rows` along the first two directions."""
    x, y = projection.scores[rows, :2].T
    _draw_scatter(ax, x, y, is_member, colour)
    for index, axis in enumerate((ax.xaxis, ax.yaxis)):
        terms = projection.format_direction(
            index, _MAX_LABEL_TERMS, lambda name: escape_label(name, _MAX_LABEL_NAME)
        )
        axis.set_label_text(f"Direction {index + 1}\n{terms}", fontsize="small")
    _add_legend(ax, colour)


def draw_cluster(ax: Axes, table: Table, is_member: Mask, colour: str) -> None:
    if len(table.names) > 2:
        _draw_parallel_coordinates(ax, table, is_member, colour)
    elif len(table.names) == 2:
        x, y = map_to_plane(ax, table)
        _draw_scatter(ax, x, y, is_member, colour)
    else:
        x = pairs.map_to_axis(ax.xaxis, table, table.names[0])
        span = tuple(_compute_axis_limits(x[:, None], is_member)[:, 0])
        ax.hist([x[is_member], x[~is_member]], 50, range=span, stacked=True, color=[colour, GREY])
        ax.set(ylabel="Rows drawn", ylim=(0, 1.05 * ax.get_ylim()[1]))
    _add_legend(ax, colour)


def _draw_scatter(ax: Axes, x: Floats, y: Floats, is_member: Mask, colour: str) -> None:
    draw_points(ax, x, y, ~is_member, c=GREY)
    draw_points(ax, x, y, is_member, c=colour)
    low, high = _compute_axis_limits(np.column_stack([x, y]), is_member)
    margin = 0.05 * (high - low)
    low, high = low - margin, high + margin
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))


def _add_legend(ax: Axes, colour: str) -> None:
    for shade, label in ((colour, "cluster"), (GREY, "other rows")):
        ax.plot([], [], "o", color=shade, label=label)
    anchor: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0}
    ax.legend(ncols=2, fontsize="small", frameon=False, **anchor)


def _compute_axis_limits(values: Floats, is_member: Mask) -> Floats:
    """Compute limits that cover all members and the central 99% of all rows."""
    low, high = np.nanquantile(values, [0.005, 0.995], axis=0, method="nearest")
    low = np.fmin.reduce([low, *values[is_member]])
    high = np.fmax.reduce([high, *values[is_member]])
    return np.array([low, np.where(high > low, high, low + np.maximum(1, np.abs(low)))])


def _draw_parallel_coordinates(ax: Axes, table: Table, is_member: Mask, colour: str) -> None:
    values = np.where(np.isfinite(table.values), table.values, np.nan)
    low, high = _compute_axis_limits(values, is_member)
    ranges = [
        " | ".join(pairs.shorten_labels(table.levels[name], 11))
        if len(table.levels.get(name, "many")) <= 3
        else f"{len(table.levels[name])} levels"
        if name in table.levels
        else escape_label(" to ".join(table.format_range(name, *ends)))
        for name, *ends in zip(table.names, low, high, strict=True)
    ]
    jitter = np.random.default_rng(0).uniform(-0.02, 0.02, values.shape) * table.categorical
    scaled, positions = (values - low) / (high - low) + jitter, np.arange(len(table.names))
    for mask, shade, alpha in ((~is_member, GREY, 0.45), (is_member, colour, 0.3)):
        sample = subsample_rows(scaled[mask], _MAX_LINES)
        lines = np.stack([sample, np.broadcast_to(positions, sample.shape)], axis=-1)
        paths = LineCollection(list(lines), colors=shade, alpha=alpha, lw=0.6, rasterized=True)
        ax.add_collection(paths)
    ax.hlines(positions, 0, 1, colors="black", linewidths=0.4, alpha=0.5)
    size = "medium" if len(positions) <= 8 else "small" if len(positions) <= 18 else "x-small"
    names = [escape_label(name, 28) for name in table.names]
    set_category_ticks(ax.yaxis, names, _MAX_TICKS, fontsize=size)
    right = ax.secondary_yaxis("right")
    set_category_ticks(right.yaxis, ranges, _MAX_TICKS, fontsize=size, color="dimgrey")
    ax.set_xticks([0, 1], ["low", "high"])
    ax.set(xlim=(-0.025, 1.025), ylim=(len(positions) - 0.8, -0.2))
    ax.set_xlabel("Value, within the range on the right")
