"""VisuMap's spectrum: a rug plot coloured by cluster, under the density estimate."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from entrospace.cluster.density_curve import estimate_density_curve
from entrospace.errors import InputError
from entrospace.information.labels import check_aligned, encode_labels
from entrospace.plotting.fonts import add_fallbacks
from entrospace.plotting.pairs import subsample_rows
from entrospace.plotting.style import GREY, PALETTE, escape_label, resolve_axes
from entrospace.tables.column_types import convert_column
from entrospace.tables.frames import convert_to_pandas

MAX_BARS = 20_000


def plot_spectrum(values: Any, labels: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw a bar for each value of one column, coloured by its cluster, under the density.

    Parameters
    ----------
    values : 1-D array or Series
        Numbers or dates. Past 20,000, an even selection gets the bars.
    labels : 1-D array, optional
        Each value's cluster. Colours run from left to right; a missing label is grey.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> depth = pd.Series([1.0, 1.2, 1.3, 7.0, 7.5], name="depth")
    >>> plot_spectrum(depth, [0, 0, 0, 1, 1], ax=Figure().subplots()).get_xlabel()
    'depth'
    """
    values = convert_to_pandas(values)
    if (shape := np.shape(values))[1:] not in ((), (1,)) or not shape:
        raise InputError(f"values: expected one column, got shape {shape}")
    name, series = next(pd.DataFrame(values).items())
    column = convert_column(series)
    if column.levels or column.parse_error:
        raise InputError(
            f"values: expected numbers or dates, got {column.parse_error or 'categories'}"
        )
    numbers = column.values
    codes = np.zeros(len(numbers), np.intp) if labels is None else encode_labels(labels)
    check_aligned(values, codes if labels is None else labels, "values and labels")
    order = np.argsort(numbers, kind="stable")
    order = order[np.isfinite(numbers[order])]
    grid, density = estimate_density_curve(numbers[order])
    sample = subsample_rows(order, MAX_BARS)
    numbers, codes = numbers[sample], codes[sample]
    ax = resolve_axes(ax)
    clusters = sorted(np.unique(codes[codes >= 0]), key=lambda c: np.median(numbers[codes == c]))
    colours = {code: PALETTE[i % len(PALETTE)] for i, code in enumerate(clusters)} | {-1: GREY}
    for code, colour in colours.items():
        # One path for all of a cluster's bars draws many times faster than a line for each.
        x = np.repeat(numbers[codes == code], 3)
        y = np.resize([-0.6, -0.05, np.nan], len(x))
        ax.plot(x, y, color=colour, linewidth=0.3, solid_capstyle="butt", rasterized=True)
    ax.plot(grid, density / density.max(), color="black", linewidth=1)
    label = escape_label(name or "Value")
    if isinstance(column.origin, pd.Timedelta):
        label += ", seconds"
    elif column.origin is not None:
        label += f", {'days ' * isinstance(column.origin, pd.Timestamp)}from {column.origin}"
    ax.set(yticks=[], ylim=(-0.65, 1.1), xlabel=label)
    ax.spines[["left", "top", "right"]].set_visible(False)
    add_fallbacks(ax)
    return ax
