"""Figures of a table's clusters: overview, profiles, and one per cluster."""

from collections.abc import Hashable, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from entrospace.arrays import Floats, Ints
from entrospace.cluster.description import Description
from entrospace.cluster.profiles import compute_variable_aucs
from entrospace.cluster.projection import Projection
from entrospace.plotting.cluster import (
    draw_cluster,
    draw_projection,
    subsample_by_membership,
    subsample_projection,
)
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.pairs import draw_points, map_to_axis, subsample_rows
from entrospace.plotting.style import GREY, MARKERS, PALETTE, escape_label
from entrospace.tables.table import Table

_MAX_CLUSTERS = 12
_MAX_AXES = 8
_MAX_PROFILE_VARIABLES = 24
_MAX_PCA_INPUTS = 200
_MAX_POINTS = 6000
# Black would not show a cluster's number, nor grey tell it from the other rows.
_COLOURS = [colour for colour in PALETTE if colour not in ("#000000", "#777777")]


def build_cluster_drawings(
    table: Table, clusters: Sequence[Description], labels: Ints
) -> list[Drawing]:
    if not clusters:
        return []
    # Each cluster's most discriminative variable comes before any cluster's second.
    ranks = zip_longest(*(cluster.variables for cluster in clusters))
    names = list(dict.fromkeys(name for rank in ranks for name in rank if name is not None))
    drawings = [
        _plot_overview(table, sorted(names[:_MAX_PCA_INPUTS], key=table.names.index), labels)
    ]
    ordered = [name for name in names if name not in table.levels][:_MAX_PROFILE_VARIABLES]
    if len(clusters) > 1 and len(ordered) > 2:
        drawings.append(
            _plot_profiles(table, clusters[:30], sorted(ordered, key=table.names.index))
        )
    return drawings + [
        _plot_cluster(table, i, item) for i, item in enumerate(clusters[:_MAX_CLUSTERS])
    ]


def _get_colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)] if index >= 0 else GREY


def _compute_pca_scores(table: Table) -> Floats:
    """Project the winsorized, standardized rows on their first two principal components."""
    values = np.where(np.isfinite(table.values), table.values, np.nan)
    numbers = pd.DataFrame(values[:, ~table.categorical])
    numbers = numbers.clip(numbers.quantile(0.005), numbers.quantile(0.995), axis=1)
    numbers /= numbers.abs().max()
    parts = [((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy()]
    for codes in values[:, table.categorical].T:
        commonest = pd.Series(codes).value_counts().index[:20].to_numpy()
        flags = codes[:, None] == commonest
        jitter = np.random.default_rng(0).normal(0, 0.03, flags.shape)
        parts.append(flags - flags.mean(axis=0) + jitter)
    points = np.hstack([*parts, np.zeros((len(values), 2))])
    _, directions = np.linalg.eigh(points.T @ points)
    plane = directions[:, :-3:-1]
    return np.asarray(points @ (plane * np.sign(plane[np.abs(plane).argmax(axis=0), [0, 1]])))


def _plot_overview(table: Table, names: Sequence[Hashable], labels: Ints) -> Drawing:
    present = np.unique(labels)
    groups = [np.flatnonzero(labels == item) for item in present]
    fraction = _MAX_POINTS / len(labels)
    rows = np.concatenate([subsample_rows(g, max(int(fraction * len(g)), 100)) for g in groups])
    part, labels = table.take(rows).select(names), labels[rows]
    data = part.to_frame().rename(columns=str)
    caption = "Each dot is a row, coloured by its cluster."
    if len(names) > 2:
        data = pd.DataFrame(_compute_pca_scores(part), columns=["component_1", "component_2"])
        caption += (
            f" The {len(names)} variables of the clusters are flattened to two, so clusters that "
            "overlap here may lie apart in the rest."
        )

    def draw_overview(figure: Figure, _: pd.DataFrame) -> None:
        ax = figure.subplots()
        if len(names) > 2:
            x, y = data["component_1"].to_numpy(), data["component_2"].to_numpy()
            ax.set(xlabel="First principal component", ylabel="Second component")
            ax.set(xticks=[], yticks=[])
        else:
            x, y = map_to_axis(ax.xaxis, part, names[0]), np.random.default_rng(0).random(len(rows))
            y = map_to_axis(ax.yaxis, part, names[1]) if len(names) == 2 else y
            ax.yaxis.set_visible(len(names) == 2)
        centres = {}
        for label in present:
            members = (labels == label) & np.isfinite(x + y)
            draw_points(ax, x, y, members, c=_get_colour(label), marker=MARKERS[max(label, 0) % 7])
            if label >= 0 and members.any():
                centres[label] = np.array([np.median(x[members]), np.median(y[members])])
        _annotate_centres(ax, centres)

    data.insert(0, "cluster", pd.Series(labels + 1, dtype="Int64").mask(labels < 0), True)
    data.insert(0, "row", rows, True)
    caption += " Grey rows are in none." * bool(present[0] < 0)
    caption += f" A sample of {len(rows):,} is drawn." * (len(rows) < len(table.values))
    size = (6.5, 4.6 if len(names) > 1 else 2.6)
    return Drawing("overview", "All clusters together", caption, data, draw_overview, size)


def _annotate_centres(ax: Axes, centres: dict[int, Floats]) -> None:
    """Annotate each cluster's centre with its number, shifted to avoid overlaps."""
    spans = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    taken: list[Floats] = []
    for label, centre in centres.items():
        while any((np.abs(centre - other) < spans * (0.04, 0.06)).all() for other in taken):
            centre[0] += 0.01 * spans[0]
        taken.append(centre)
        box = {"boxstyle": "circle", "fc": "white", "ec": _get_colour(label), "lw": 1.5}
        beside = (centre[0] + 0.025 * spans[0], centre[1] + 0.035 * spans[1])
        ax.text(*beside, str(label + 1), ha="center", va="center", bbox=box)


def _plot_profiles(table: Table, clusters: Sequence[Description], names: list[Hashable]) -> Drawing:
    aucs = np.array([compute_variable_aucs(table, cluster.rows, names) for cluster in clusters]).T
    numbers = [str(i) for i in range(1, len(clusters) + 1)]

    def draw_profiles(figure: Figure, data: pd.DataFrame) -> None:
        ax = figure.subplots()
        image = ax.imshow(aucs, "RdBu_r", vmin=0, vmax=1, aspect="auto")
        scale = figure.colorbar(image, ax=ax, aspect=30)
        scale.set_ticks([0, 0.5, 1], labels=["below all\nother rows", "like them", "above all"])
        ax.set_xticks(range(len(numbers)), numbers)
        ax.set_yticks(range(len(names)), [escape_label(name, 28) for name in names])
        ax.set_xlabel("Cluster")
        is_used = [[name in cluster.variables for name in names] for cluster in clusters]
        ax.scatter(*np.nonzero(is_used), 14, "white", edgecolors="black", linewidths=0.6)

    data = pd.DataFrame(aucs, columns=[f"cluster_{number}" for number in numbers])
    data.insert(0, "variable", list(map(str, names)))
    caption = (
        "The colour is the share of the other rows that lie below a row of the cluster. A dot "
        "marks the variables that the cluster was found in."
    )
    size = (min(4.2 + 0.35 * len(numbers), 9), 1.4 + 0.25 * max(len(names), 5))
    return Drawing(
        "profiles", "Where each cluster is high or low", caption, data, draw_profiles, size
    )


def _plot_cluster(table: Table, index: int, cluster: Description) -> Drawing:
    total = len(table.values)
    title = f"Cluster {index + 1}: {len(cluster.rows):,} of {total:,} rows"
    if cluster.projection is not None:
        return _plot_projection(index, title, cluster.projection, cluster.rows)
    # Lines through the levels of categories say little, so those are drawn only where needed.
    ordered = [name for name in cluster.variables if name not in table.levels]
    names = (ordered if ordered[1:] else cluster.variables)[:_MAX_AXES]
    names = sorted(names, key=table.names.index) if len(names) == 2 else names
    rows, member = subsample_by_membership(total, cluster.rows)
    part = table.select(names).take(rows)
    data = part.to_frame().rename(columns=str)
    data.insert(0, "in_cluster", member.astype(int), True)
    data.insert(0, "row", rows, True)

    def draw_members(figure: Figure, data: pd.DataFrame) -> None:
        draw_cluster(figure.subplots(), part, member, _get_colour(index))

    caption = {1: "", 2: "Each dot is a row."}.get(len(names), "Each line is a row, from a sample.")
    if len(names) < len(cluster.variables):
        caption += f" These are {len(names)} of its {len(cluster.variables):,} variables."
    height = 3.8 if len(names) == 2 else 2.0 + 0.25 * len(names)
    return Drawing(
        f"cluster_{index + 1}", title, caption.strip(), data, draw_members, (6.5, height)
    )


def _plot_projection(index: int, title: str, projection: Projection, members: Ints) -> Drawing:
    rows, is_member = subsample_projection(projection, members)
    scores = {f"direction_{i}": column for i, column in enumerate(projection.scores[rows].T, 1)}
    data = pd.DataFrame({"row": rows, "in_cluster": is_member.astype(int), **scores})

    def draw_members(figure: Figure, _: pd.DataFrame) -> None:
        draw_projection(figure.subplots(), projection, rows, is_member, _get_colour(index))

    subset = f"the first 2 of the {len(scores)}" if len(scores) > 2 else "the 2"
    caption = f"Each dot is a row, projected on {subset} directions in which the cluster is narrow."
    return Drawing(f"cluster_{index + 1}", title, caption, data, draw_members, (6.5, 4.6))
