"""Example data along each axis of a sweep."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from entrospace.display_names import format_label
from entrospace.evaluation.results import Results
from entrospace.formatting import format_list
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.panels import ensure_height
from entrospace.plotting.style import GREY, PALETTE
from entrospace.studies.recovery.settings import Settings

_AXES = ("position", "density", "spread", "rotation")
_STEPS = 3
_MAX_POINTS = 2000
_MAX_ROWS = 10_000
_BINS = 40


def draw_axes_examples(results: Results) -> Drawing | None:
    """Draw the first planted cluster as each axis changes alone, from the sweep's first cell."""
    first = results.sweep.expand_cells()[0].settings
    axes = [axis for axis in _AXES if axis in results.axes]
    if not axes or not isinstance(first, Settings) or not first.clusters:
        return None
    if first.rows * first.variables > 100 * _MAX_ROWS:
        return None
    views = []
    for axis in axes:
        values = results.sweep.vary[axis]
        for step in np.unique(np.linspace(0, len(values) - 1, _STEPS).round().astype(int)):
            view = _sample_view(first.model_copy(update={axis: values[step]}), axis == "rotation")
            setting, value = axis, values[step]
            if axis == "density":
                setting, value = "cluster rows", first.clusters[0].count_rows(first.rows, value)
            views.append(view.assign(setting=setting, value=value))
    verb = "does" if len(axes) == 1 else "do"
    return Drawing(
        f"{results.name}_axes",
        f"What {format_list(axes)} {verb} to the data",
        f"Up to {_MAX_POINTS:,} rows of an example, with the first planted cluster in orange. "
        "Each panel shows two variables, above the histogram of the first. Along a row of panels "
        "one setting changes, and the others keep their first value."
        + " For rotation, the second variable is the noise variable that the cluster turns into."
        * ("rotation" in axes),
        pd.concat(views, ignore_index=True),
        _draw_views,
        (5.8, 0.4 + 1.65 * len(axes)),
    )


def _sample_view(settings: Settings, rotated: bool) -> pd.DataFrame:
    # The truth names the noise variable only if the rotation is not 0.
    rotation = settings.rotation or 1e-9 * rotated
    dataset = settings.model_copy(update={"rotation": rotation}).generate_dataset((0, 0))
    cluster = dataset.truth[0]
    x, y = cluster.variables[0], cluster.partner if rotated else cluster.variables[1]
    values = pd.DataFrame(dataset.values, columns=dataset.names).head(_MAX_POINTS).round(2)
    inside = values.index.isin(cluster.rows)
    return pd.DataFrame({"x": values[x], "y": values[y], "cluster": inside, "shown": f"{x} {y}"})


def _draw_views(figure: Figure, points: pd.DataFrame) -> None:
    points = points.dropna()
    settings = points.groupby("setting", sort=False)
    ensure_height(figure, 3 + 13 * len(settings))
    columns = settings["value"].nunique().max()
    grid: Any = figure.subplots(len(settings), columns, squeeze=False)
    low, high = np.quantile(points[["x", "y"]], [0.0005, 0.9995])
    edges = np.linspace(low, high, _BINS + 1)
    views = points.groupby(["setting", "value"], sort=False)["x"]
    peak = max(np.histogram(x, edges)[0].max() for _, x in views)
    floor = low - 0.45 * (high - low)
    for row, (setting, subset) in zip(grid, settings, strict=True):
        for ax in row[subset["value"].nunique() :]:
            ax.remove()
        for ax, (value, view) in zip(row, subset.groupby("value", sort=False), strict=False):
            inside = view[view["cluster"]]
            for part, colour, size in ((view, GREY, 1.5), (inside, PALETTE[1], 2.5)):
                ax.plot(part["x"], part["y"], ".", color=colour, markersize=size, rasterized=True)
            for part, colour in ((view, PALETTE[1]), (view[~view["cluster"]], "#999999")):
                heights = np.histogram(part["x"], edges)[0] / peak * (low - floor)
                ax.stairs(floor + heights, edges, baseline=floor, fill=True, color=colour)
            x, y = view["shown"].iloc[0].split()
            ax.set(
                xlim=(low, high),
                ylim=(floor, high),
                yticks=[],
                title=f"{setting} {format_label(value)}",
            )
            ax.set(xlabel=x if ax in grid[-1] else "", ylabel=y if ax is row[0] else "")
