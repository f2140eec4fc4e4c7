"""The grid of position, cluster size and rotation, as heat maps under both classings."""

import textwrap
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from entrospace.display_names import format_label
from entrospace.evaluation.results import Results, split_rows
from entrospace.formatting import format_list
from entrospace.paper.charts import describe_replicates
from entrospace.plotting import panels
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.heat import write_cells
from entrospace.plotting.style import escape_label
from entrospace.studies.recovery.cluster_size import format_cluster_rows

_AXES = ["classing", "rotation", "position", "density"]
_COLOUR_MAPS = {"nested_means": "Greens", "equal_count": "Purples"}
_MAX_COLUMNS, _MAX_ANNOTATED_ROWS = 4, 12


def make_grid_drawing(results: Results, rows: pd.DataFrame, score: str, label: str) -> Drawing:
    """Map the mean of `score`, with a row of panels per classing and a column per rotation."""
    summary = results.summarize_scores(rows, _AXES, [score])
    sizes = {
        key: format_cluster_rows(results, part) for key, part in split_rows(rows, "density").items()
    }
    summary.insert(len(_AXES), "cluster_rows", summary["density"].map(sizes))
    others = [format_label(axis) for axis in results.axes if axis not in _AXES]
    methods = format_list([format_label(name) for name in rows["method"].unique()])
    return Drawing(
        f"{results.name}_subspaces",
        "Which clusters the MCE matrix reveals, under each classing",
        f"{label} by the {methods}, from 0 (white) to 1, in {describe_replicates(results)} per cell"
        + f", averaged over {format_list(others)}" * bool(others)
        + ". Green panels use nested means, and purple ones equal count. The rotation turns one of "
        "a cluster's variables, so the others can still reveal it.",
        summary,
        partial(_draw_grid, label=label),
        (7.5, 4.2),
    )


def _draw_grid(figure: Figure, summary: pd.DataFrame, label: str) -> None:
    column, x_labels = panels.encode_levels(summary["position"])
    row, _ = panels.encode_levels(summary["density"])
    y_labels = summary.groupby(row)["cluster_rows"].first().tolist()
    parts = list(summary.groupby(["classing", "rotation"], sort=False))
    parts.sort(key=lambda item: list(_COLOUR_MAPS).index(str(item[0][0])))
    count, margin = summary["rotation"].nunique(), 10 + 0.6 * max(map(len, y_labels))
    axes = panels.create_panels(
        figure, count, _MAX_COLUMNS, sets=len(parts) // count, ems=9, height=12, margin=margin
    )
    columns = panels.get_grid_shape(axes[0])[1]
    cell_width = ((panels.get_width_in_ems(figure) - margin) / columns - 0.5) / len(x_labels)
    for index, (ax, ((classing, rotation), part)) in enumerate(zip(axes, parts, strict=True)):
        grid = np.full((len(y_labels), len(x_labels)), np.nan)
        grid[row[part.index], column[part.index]] = part["mean"]
        colour_map = _COLOUR_MAPS[str(classing)]
        image = ax.imshow(grid, colour_map, vmin=0, vmax=1, origin="lower", aspect="auto")
        if cell_width >= 1.6 and len(y_labels) <= _MAX_ANNOTATED_ROWS:
            write_cells(ax, grid, grid, cell_width)
        panels.label_ticks(ax, np.arange(len(x_labels)), x_labels, margin)
        panels.set_category_ticks(ax.yaxis, y_labels, _MAX_ANNOTATED_ROWS)
        ax.set(xlabel="position", ylabel="cluster rows")
        ax.set_title(escape_label(format_label(classing)) + f"\nrotation {rotation:g}°")
        if index % count % columns:
            ax.set(ylabel="", yticklabels=[])
        if index % count == count - 1:
            figure.colorbar(image, ax=axes[index + 1 - count : index + 1], pad=0.02).set_label(
                textwrap.fill(label, 18)
            )
