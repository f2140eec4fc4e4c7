"""Ranking diagram: mean scores, joined where no difference is significant."""

import itertools
import textwrap
from collections.abc import Collection, Sequence
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from entrospace.display_names import format_label, format_series_name
from entrospace.plotting.panels import ensure_height
from entrospace.plotting.style import assign_colours, escape_label

# Means that span less than this are drawn as equal.
_MIN_RANGE = 1e-6


def find_clique_cover(
    entries: Sequence[str], pairs: Collection[tuple[str, str]]
) -> list[list[int]]:
    """Cover `pairs`, each in the order of `entries`, with maximal cliques of entry indices.

    >>> find_clique_cover("abcd", {("a", "b"), ("a", "c"), ("b", "c"), ("a", "d")})
    [[0, 1, 2], [0, 3]]
    """
    cover: list[list[int]] = []

    def is_joined(i: int, j: int) -> bool:
        return (entries[min(i, j)], entries[max(i, j)]) in pairs

    for i, j in itertools.combinations(range(len(entries)), 2):
        if is_joined(i, j) and not any(i in clique and j in clique for clique in cover):
            members = [i, j]
            for candidate in range(len(entries)):
                if all(is_joined(candidate, member) for member in members):
                    members.append(candidate)
            cover.append(sorted(members))
    return cover


def draw_ranks(
    figure: Figure,
    ranking: pd.DataFrame,
    *,
    series: Sequence[str],
    score: str,
    score_label: str,
    undecided_pairs: Collection[tuple[str, str]],
    order: Sequence[str] = (),
) -> None:
    """Draw mean scores, the best at the left, with a bar for each clique of `undecided_pairs`."""
    means = ranking["mean"].to_numpy()
    names = [
        textwrap.fill(f"{escape_label(format_series_name(key, series), 56)} ({mean:z.2f})", 28)
        + f"\n{failed:,} failed" * bool(failed)
        for *key, mean, failed in ranking[[*series, "mean", "failures"]].itertuples(index=False)
    ]
    colour = assign_colours([*order, *ranking[series[0]]])
    bars = find_clique_cover(list(ranking["entry"]), undecided_pairs)
    # Heights are in lines of text.
    left, step = ceil(len(means) / 2), 1.2 * max(name.count("\n") + 1 for name in names) + 0.5
    top = 1.4 + 0.6 * len(bars)
    bottom = top + step * (left - 0.5)
    ensure_height(figure, 9 + 1.1 * bottom)
    ax = figure.subplots()
    margin = 0.05 * (means[-1] - means[0] if np.ptp(means) > _MIN_RANGE else -1)
    limits = (means[0] - margin, means[-1] + margin)
    for i, (mean, name, first) in enumerate(zip(means, names, ranking[series[0]], strict=True)):
        side, end, level = (-1, limits[0], i) if i < left else (1, limits[1], len(means) - 1 - i)
        depth = top + step * level
        ax.plot([mean, mean, end], [0, depth, depth], color=colour[first], lw=1.2, clip_on=False)
        ax.annotate(
            name,
            (end, depth),
            (3 * side, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            annotation_clip=False,
        )
    for level, members in enumerate(bars):
        heights = [0.7 + 0.6 * level] * len(members)
        ax.plot(means[members], heights, "o-", color="#444444", lw=2, markersize=4, clip_on=False)
    axis_label = escape_label(f"{format_label(score, score_label)}, mean (best at the left)")
    ax.set(xlim=limits, ylim=(bottom, 0), yticks=[], xlabel=axis_label)
    ax.xaxis.set_ticks_position("top")
    ax.xaxis.set_label_position("top")
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
