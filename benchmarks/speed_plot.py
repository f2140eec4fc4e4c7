"""The plot of time against size."""

from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from entrospace.plotting.style import MARKERS, PALETTE, RC


def plot_times(points: pd.DataFrame, path: Path) -> None:
    """Plot `seconds` with one panel per `axis` and one line per `tool`."""
    with mpl.rc_context(RC):
        figure = Figure(figsize=(9, 4), layout="constrained")
        panels = figure.subplots(1, 2, sharey=True)
        for ax, (axis, panel) in zip(panels, points.groupby("axis", sort=False), strict=True):
            for i, (tool, line) in enumerate(panel.groupby("tool", sort=False)):
                ax.loglog(line[axis], line.seconds, marker=MARKERS[i], color=PALETTE[i], label=tool)
            fixed = "rows" if axis == "variables" else "variables"
            ax.set(xlabel=str(axis).capitalize(), title=f"{panel[fixed].iloc[0]:,} {fixed}")
            ax.grid(color="0.92")
        panels[0].set_ylabel("CPU seconds, one thread")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
        figure.suptitle("Time for the entropies of all pairs, on given classes")
        figure.savefig(path, dpi=130)
