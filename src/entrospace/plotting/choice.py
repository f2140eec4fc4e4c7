"""Plot of the selection statistics of `choose_k`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from entrospace.cluster.choice import Choice
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.style import GREY, PALETTE, resolve_axes


def plot_choice(choice: Choice, *, ax: Axes | None = None, legend: bool = True) -> Axes:
    """Plot the selection statistics for each number of clusters k.

    A bar is log(p) / log(0.05 p) for the p-value of k clusters, and exceeds 1/2 where
    p < 0.05. The line is the GIGR stability of k-means, which does not affect the choice.

    Parameters
    ----------
    choice : Choice
        The result of `choose_k`.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    legend : bool
        Whether to add a legend.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import entrospace
    >>> plot_choice(entrospace.choose_k(np.arange(30.0) ** 0.5, k_max=3)).get_xlabel()
    'Clusters, k'
    """
    return plot_evidence(choice.evidence, choice.k, ax=ax, legend=legend)


def plot_evidence(
    evidence: pd.DataFrame, chosen: int, *, ax: Axes | None = None, legend: bool = True
) -> Axes:
    """Draw `plot_choice` from the table `Choice.evidence`."""
    ax = resolve_axes(ax)
    k, log_p = evidence["k"], np.log(evidence["p_value"].clip(lower=1e-300))
    ax.axvspan(chosen - 0.5, chosen + 0.5, color="#FBEFC8", linewidth=0, label="Chosen k")
    ax.bar(k, log_p / (log_p + np.log(0.05)), 0.6, color=GREY, label="Significance of k")
    ax.axhline(0.5, color="black", linewidth=0.8, linestyle=":", label="p = 0.05")
    ax.plot(k, evidence["stability"], "o-", color=PALETTE[0], label="GIGR stability")
    ax.xaxis.set_major_locator(MaxNLocator(16, integer=True, min_n_ticks=1))
    ax.set(xlabel="Clusters, k", ylabel="Evidence", xlim=(0.5, k.max() + 0.5), ylim=(-0.03, 1.05))
    if legend:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def build_choice_drawing(choice: Choice) -> Drawing:
    return Drawing(
        "stability",
        "The evidence for each number of clusters",
        "A bar above the dotted line is significant at the 5% level.",
        choice.to_frame(),
        lambda figure, data: plot_evidence(data, choice.k, ax=figure.subplots()),
        (7.0, 3.2),
    )


def tabulate_tree(choice: Choice) -> pd.DataFrame:
    """Tabulate each cluster of each level, with its `start` in an order that keeps nodes whole."""
    levels = np.array([choice.get_labels(k) for k in choice.evidence["k"]])
    paths, sizes = np.unique(levels[:, levels[0] >= 0].T, axis=0, return_counts=True)
    leaves = pd.DataFrame(paths + 1, columns=choice.evidence["k"])
    leaves = leaves.assign(start=sizes.cumsum() - sizes, rows=sizes)
    nodes = leaves.melt(["start", "rows"], var_name="k", value_name="cluster").astype(int)
    return nodes.groupby(["k", "cluster"], as_index=False).agg({"start": "min", "rows": "sum"})


def plot_tree(nodes: pd.DataFrame, candidate: int, ax: Axes) -> Axes:
    """Draw the result of `tabulate_tree` as an icicle plot, with level `candidate` in colour."""
    colours = np.where(nodes["k"] == candidate, PALETTE[0], GREY).tolist()
    ax.barh(nodes["k"], nodes["rows"], 0.8, nodes["start"], color=colours, edgecolor="white")
    ax.yaxis.set_major_locator(MaxNLocator(16, integer=True, min_n_ticks=1))
    ax.set(xlabel="Rows", ylabel="Clusters, k", ylim=(nodes["k"].max() + 0.6, 0.4))
    ax.margins(x=0)
    ax.grid(visible=False)
    return ax


def build_tree_drawing(choice: Choice) -> Drawing:
    return Drawing(
        "stability_tree",
        "The hierarchy of partitions",
        "Each level splits one cluster of the level above. The best candidate is in colour.",
        tabulate_tree(choice),
        lambda figure, data: plot_tree(data, choice.candidate_k, figure.subplots()),
        (7.0, 3.2),
    )
