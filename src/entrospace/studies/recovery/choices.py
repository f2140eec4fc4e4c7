"""Claims about the choices in the notes' method: classes, pairs and orders."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.claims import Finding, above, below, claim, positive
from entrospace.evaluation.conditions import (
    compute_baseline_differences,
    compute_paired_differences,
    format_range,
    judge,
    select_best_rows,
)
from entrospace.evaluation.results import Results, select_rows, split_rows
from entrospace.formatting import format_list
from entrospace.information.discretization import compute_bin_count
from entrospace.paper.charts import along
from entrospace.studies.recovery.cluster_size import plot_along_size
from entrospace.studies.recovery.memberships import NEGLIGIBLE
from entrospace.studies.recovery.visibility import FOUND_LABEL, JACCARD_CRITERION, select_mce_rows
from entrospace.synthetic.subspaces import ClusterRecipe

_ORDERS = {"svd": "SVD", "mst": "MST", "leaf": "optimal leaf"}


@claim(
    "class_count",
    "entrospace",
    "Nothing is gained by classes finer than the note's 35 rows per cell.",
)
def _evaluate_class_count(results: Results) -> Finding | None:
    """The note asks for 35 rows per cell "or more", so any count up to its rule's is allowed."""
    rows = results.select_scored_rows("mce", "found")
    if rows.empty or not results.get_varied_axis("n_classes") or results.get_varied_axis("rows"):
        return None
    rows = _describe_cells(results, rows, _describe_sizes)
    rule = rows["classing"].map(
        lambda classing: compute_bin_count(int(rows["rows"].iloc[0]), classing)
    )
    if not (rows["classes_used"] == rule).any() or not (rows["classes_used"] > rule).any():
        return None
    finer, allowed = (
        select_best_rows(results, part, "found", "n_classes", over=["position"])
        for part in (rows[rows["classes_used"] > rule], rows[rows["classes_used"] <= rule])
    )
    gain = compute_paired_differences(results, finer, allowed, "found", "n_classes").drop(
        columns="n_classes"
    )
    judged = judge(results, gain, "gain", below(NEGLIGIBLE), over=["position"])
    changes = [
        f"{format_range(part.groupby(judged.by or 'sweep')['gain'].mean() * 100, '+.0f')} "
        f"points with {format_label(classing)}"
        for classing, part in split_rows(gain, "classing").items()
    ]
    return judged.to_finding(
        "Cutting the variables into more classes than the rule allows changes the percentage of "
        f"subspaces that a G-test block matches ({JACCARD_CRITERION}) by "
        f"{format_list(changes).replace(' and ', ', and by ')}.",
        along(
            results,
            "classes_used",
            {"found": FOUND_LABEL},
            title="Clusters found, by the number of classes",
            caption=f"The note's rule allows at most {format_range(rule, '.0f')} classes here.",
            name="class_count",
            series=["classing"],
            panel=results.get_varied_axis("clusters"),
            table=rows.drop(columns="n_classes"),
        ),
        f"The best count with fewer than 35 rows per cell must not gain {NEGLIGIBLE:.0%} or more "
        "over the best count with 35 or more.",
        "Gain from more classes",
        "+.0%",
    )


@claim("class_order", "Carr", "Ignoring the order of the classes drops information.")
def _evaluate_class_order(results: Results) -> Finding | None:
    scan, plain = (
        results.select_scored_rows("window_scan", "pair_power"),
        results.select_scored_rows("mce", "pair_power"),
    )
    if scan.empty or plain.empty:
        return None
    gain = compute_baseline_differences(results, scan, plain, "pair_power", "method", "classing")
    rates = [
        f"{part['pair_power'].mean():.0%} with {format_label(classing)}"
        for classing, part in split_rows(plain, "classing").items()
    ]
    judged = judge(results, gain, "gain", positive, over=["density"])
    return judged.to_finding(
        f"A test that uses the order of the values detects {scan['pair_power'].mean():.0%} of the "
        f"related pairs, where MCE, which ignores it, detects {format_list(rates)}.",
        plot_along_size(
            results,
            results.labels("pair_power", "false_alarms"),
            title="Pairs detected with and without the order of the classes",
            caption="A pair is detected when it beats every pair of the same data with each column "
            "shuffled, which gives all methods the same chance of a false alarm.",
            name="class_order",
            table=pd.concat([plain, scan]),
        ),
        "At the same false-alarm rate, a scan of windows of ranks must detect more pairs. "
        "Its windows also vary in width, so the gain is not due to order alone.",
        "Gain in pairs detected",
        "+.0%",
    )


@claim(
    "triples", "entrospace", "Three variables at a time, by H(X,Y|Z), can show what pairs cannot."
)
def _evaluate_triples(results: Results) -> Finding | None:
    three, two = (
        results.select_scored_rows("triples", "found"),
        results.select_scored_rows("mce", "found"),
    )
    if three.empty or two.empty:
        return None
    gain = compute_baseline_differences(results, three, two, "found", "method", "classing")
    kinds = format_list(list(_describe_cells(results, two, _describe_shapes)["clusters"].unique()))
    judged = judge(results, gain, "gain", positive, over=["density"])
    finding = judged.to_finding(
        f"Looking at three variables at a time matches {three['found'].mean():.0%} of the planted "
        f"subspaces ({JACCARD_CRITERION}), and the G test of pairs {two['found'].mean():.0%}.",
        plot_along_size(
            results,
            {"found": FOUND_LABEL},
            title="Subspaces found from triples and from pairs",
            name="triples",
            table=pd.concat([two, three]),
        ),
        "Triples must find more than pairs. The note only asks whether they can, so one kind of "
        f"cluster is enough; these are {kinds}. The classings are those of the pairs.",
        "Gain in subspaces found",
        "+.0%",
    )
    seconds = results.timings.groupby("method")["seconds"].median()
    return replace(
        finding,
        aside=f"A dataset takes {seconds['triples']:.2g} s with triples and {seconds['mce']:.2g} s "
        "with pairs.",
    )


@claim("orders", "entrospace", "Sorting by SVD brings each block together.")
def _evaluate_orders(results: Results) -> Finding | None:
    rows = select_mce_rows(results)
    if (rows := rows[rows["pair_auroc"] == 1]).empty:
        return None
    rows = _describe_cells(results, rows, _describe_blocks)
    rates = [
        f"{part['contiguous_svd'].mean():.0%} of datasets with {kind}"
        for kind, part in split_rows(rows, "clusters").items()
    ]
    heading = "Datasets with every block in one piece"
    return judge(results, rows, "contiguous_svd", above(0.5)).to_finding(
        f"The note's way of sorting puts the variables of each block side by side in "
        f"{format_list(rates)}.",
        along(
            results,
            "order",
            {"contiguous_svd": heading},
            title="Which order keeps the blocks together",
            caption="Only datasets whose matrix ranks all true pairs first count. Blocks are equal "
            "when they have the same numbers of rows and variables.",
            name="orders",
            series=["classing"],
            panel="clusters",
            table=pd.concat(
                rows.assign(order=name, contiguous_svd=rows[f"contiguous_{order}"])
                for order, name in _ORDERS.items()
            ),
            mark=0.5,
        ),
        "All blocks must be contiguous in over 50% of the datasets whose AUROC is 1.",
        heading,
    )


@claim("classing", "entrospace", "Nested means, which the note recommends, beats equal count.")
def _evaluate_classing(results: Results) -> Finding | None:
    if (rows := select_mce_rows(results)).empty:
        return None
    nested, equal = (
        select_rows(rows, "classing", "nested_means"),
        select_rows(rows, "classing", "equal_count"),
    )
    gain = compute_paired_differences(results, nested, equal, "variable_f1", "classing")
    others = [axis for axis in results.axes if axis != "position"]
    judged = judge(results, gain, "gain", positive, over=others)
    counts = [format_range(part["classes_used"], ".0f") for part in (nested, equal)]
    heading = "Gain in F1 of the variables kept"
    return judged.to_finding(
        f"By the F1 of the variables that the {format_label(rows['method'].iloc[0])} keeps, nested "
        f"means scores {nested['variable_f1'].mean():.2f} and equal count "
        f"{equal['variable_f1'].mean():.2f}"
        + f"; by condition, the gap is {judged.format_range('+.2f')}" * bool(judged.by)
        + ".",
        along(
            results,
            "position",
            {"gain": heading},
            title="Nested means minus equal count, on the same datasets",
            caption="Above zero, nested means recovers more.",
            name="classing",
            series=[],
            table=gain,
            mark=0,
        ),
        f"Nested means, with {counts[0]} classes, must have a higher F1 than equal count, with "
        f"{counts[1]}.",
        heading,
        "+.3f",
    )


def _describe_cells(
    results: Results, rows: pd.DataFrame, describe: Callable[[Sequence[ClusterRecipe]], str]
) -> pd.DataFrame:
    """Replace the column `clusters` by a short description of each cell's planted clusters."""
    cells = {cell.name: dict(cell.settings)["clusters"] for cell in results.sweep.expand_cells()}
    return rows.assign(clusters=rows["cell"].map(lambda cell: describe(cells[cell])))


def _describe_sizes(clusters: Sequence[ClusterRecipe]) -> str:
    widths = [np.mean(cluster.sd) for cluster in clusters]
    sizes = [f"{c.rows}" if c.rows else f"{c.fraction:.2%} of the" for c in clusters]
    return f"{format_list(list(dict.fromkeys(sizes)))} rows with sd {format_range(widths, '.2g')}"


def _describe_shapes(clusters: Sequence[ClusterRecipe]) -> str:
    hidden = all(cluster.shape == "xor" for cluster in clusters)
    return "made so that no pair shows them" if hidden else "ordinary clusters"


def _describe_blocks(clusters: Sequence[ClusterRecipe]) -> str:
    if len(clusters) == 1:
        return "one block"
    sizes = {(len(cluster.variables), cluster.rows, cluster.fraction) for cluster in clusters}
    return "blocks of equal size" if len(sizes) == 1 else "blocks of unequal size"
