"""The steps of the method on one dataset, and the paper's contingency table."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from entrospace.display_names import format_label
from entrospace.formatting import format_list
from entrospace.information.mce import table_mce
from entrospace.plotting.drawing import Drawing
from entrospace.plotting.panels import create_panels
from entrospace.plotting.style import PALETTE
from entrospace.studies.notes.compute import MEMBER_COLUMN, PAIR, PAPER_TABLE, Example
from entrospace.subspaces.ordering import order_variables


def draw_method_steps(name: str, example: Example, classing: str) -> Drawing:
    x, y = PAIR
    blocks = "; ".join(format_list(block) for block in example.blocks) or "none"
    return Drawing(
        name,
        "From a table to its clusters, in four steps",
        f"A dataset of {len(example.rows):,} rows and {len(example.matrix)} variables, with two "
        f"planted clusters. (1) {x} and {y} are cut into classes by {format_label(classing)}. (2) "
        "A cluster concentrates rows in a few cells, which lowers the MCE. (3) Pairs of low MCE "
        f"form blocks, outlined: {blocks}. The other variables are noise. (4) The "
        f"{example.rows[MEMBER_COLUMN].sum():,} rows of find_clusters' cluster in {x} and {y}.",
        example.rows,
        partial(_draw_steps, example=example),
        (7.5, 2.45),
    )


def _draw_steps(figure: Figure, rows: pd.DataFrame, example: Example) -> None:
    x, y = PAIR
    bins_ax, table, matrix, rows_ax = create_panels(figure, 4, 4, ems=12, height=14)
    for ax in (bins_ax, rows_ax):
        ax.plot(
            rows[x], rows[y], ".", color="black", alpha=0.12, markersize=1.5, mew=0, rasterized=True
        )
        ax.set(xlabel=x, ylabel=y, xlim=(-3.5, 3.5), ylim=(-3.5, 3.5), aspect=1)
    for name, line in ((x, bins_ax.axvline), (y, bins_ax.axhline)):
        for bound in rows.groupby(f"class of {name}")[name].max().iloc[:-1]:
            line(bound, color=PALETTE[0], linewidth=0.35)
    figure.get_layout_engine().set(wspace=0.08)  # type: ignore[union-attr, call-arg]
    bins_ax.set_title("1. Cut into classes")

    counts = pd.crosstab(rows[f"class of {y}"], rows[f"class of {x}"])
    table.imshow(np.sqrt(counts), "Blues", origin="lower", vmin=0)
    table.set(xticks=[], yticks=[], xlabel=f"Class of {x}", ylabel=f"Class of {y}")
    table.set_title(f"2. Count: MCE {table_mce(counts):.2f}")

    order = list(order_variables(example.matrix, method="leaf"))
    values = example.matrix.loc[order, order].to_numpy()
    matrix.imshow(np.ma.masked_where(np.eye(len(order), dtype=bool), 1 - values), "Purples", vmin=0)
    for block in example.blocks:
        first, size = min(map(order.index, block)) - 0.5, len(block)
        outline = Rectangle((first, first), size, size, fill=False, color=PALETTE[4], lw=1.5)
        matrix.add_patch(outline).set_clip_on(False)
    matrix.set(
        xticks=[], yticks=[], xlabel="MCE of all pairs;\ndark is low", title="3. Find blocks"
    )
    for ax in (table, matrix):
        ax.spines[:].set_visible(True)

    members = rows[rows[MEMBER_COLUMN]]
    rows_ax.plot(members[x], members[y], ".", color=PALETTE[1], markersize=2, rasterized=True)
    if len(members):
        centre = members[x].median(), members[y].median()
        arrow = {"arrowstyle": "->", "color": PALETTE[1], "shrinkB": 3, "relpos": (0.3, 0)}
        rows_ax.annotate(f"{len(members):,} rows", centre, (-3.3, 2.8), arrowprops=arrow)
    rows_ax.set_title("4. Find the rows")


def draw_paper_table(name: str) -> Drawing:
    return Drawing(
        name,
        f"The paper's table has an MCE of {table_mce(PAPER_TABLE):.6f}",
        "The counts of the worked example by Guo, Gahegan, Peuquet and MacEachren.",
        pd.DataFrame(PAPER_TABLE).rename(columns=lambda j: f"class {j + 1} of X"),
        _draw_counts,
        (3.4, 2.5),
    )


def _draw_counts(figure: Figure, counts: pd.DataFrame) -> None:
    ax: Any = figure.subplots()
    values, classes = counts.to_numpy(), range(1, len(counts) + 1)
    ax.imshow(values, "Blues", extent=(0.5, len(counts) + 0.5, len(counts) + 0.5, 0.5))
    for (i, j), count in np.ndenumerate(values):
        colour = "white" if count > 0.6 * values.max() else "black"
        ax.text(j + 1, i + 1, count, color=colour, ha="center", va="center")
    ax.set(xticks=classes, yticks=classes, xlabel="Class of X", ylabel="Class of Y")
