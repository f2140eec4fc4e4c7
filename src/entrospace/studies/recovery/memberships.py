"""Claims about finding the rows of a cluster."""

from dataclasses import replace

import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.claims import MIN_REPLICATES, Finding, above, claim
from entrospace.evaluation.comparison import compare_methods, judge_superiority
from entrospace.evaluation.conditions import compute_paired_differences, judge, select_best_rows
from entrospace.evaluation.results import Results, select_rows
from entrospace.formatting import format_count, format_list
from entrospace.paper.charts import along
from entrospace.paper.rankings import describe_superiority
from entrospace.studies.recovery.cluster_size import plot_along_size

_IN_BLOCKS = {"block_mixture": "a mixture of two Gaussians", "block_kmeans": "k-means"}
_PROJECT_METHODS = ["find_clusters", "choose_k", *_IN_BLOCKS]
_MIN_RAND = 0.8
# Two methods whose scores differ by less than this are as good as each other.
NEGLIGIBLE = 0.05


def _select_block_clusterers(results: Results) -> pd.DataFrame:
    rows = results.table
    return rows[rows["method"].isin(_IN_BLOCKS) & rows["found"].notna()]


@claim("block_clusters", "entrospace", "Clustering each block on its own finds the clusters.")
def _evaluate_block_clusters(results: Results) -> Finding | None:
    """The note names no clusterer, so the best one counts, where the blocks are right."""
    rows = select_rows(_select_block_clusterers(results), "exact", 1)
    counts = rows.groupby(["cell", *results.groups], dropna=False)["exact"].transform("size")
    if (rows := rows[counts >= min(MIN_REPLICATES, results.sweep.replicates)]).empty:
        return None
    chosen = select_best_rows(results, rows, "adjusted_rand", "method").drop(columns="method")
    means = rows.groupby("method")["adjusted_rand"].mean()
    scores = [
        f"{means[name]:.2f} with {text}" for name, text in _IN_BLOCKS.items() if name in means
    ]
    heading = "Adjusted Rand index of the rows"
    finding = judge(results, chosen, "adjusted_rand", above(_MIN_RAND)).to_finding(
        "Once the blocks are right, clustering each one agrees with the planted rows at "
        f"{' and '.join(scores)} (adjusted Rand index: 1 is perfect, 0 is chance).",
        plot_along_size(
            results,
            {"adjusted_rand": heading},
            title="Clustering each block on its own",
            caption="Only datasets whose blocks are exactly right count.",
            name="block_clusters",
            panel=results.get_varied_axis("position"),
            table=rows,
            mark=_MIN_RAND,
        ),
        f"The note names no clusterer, so the best one tried must exceed an adjusted Rand index "
        f"of {_MIN_RAND}, wherever "
        f"{MIN_REPLICATES} or more datasets have exactly the right blocks.",
        heading,
        ".2f",
    )
    if "block_mixture" in means or finding.verdict == "holds":
        return finding
    conditions = f"{finding.conditions} K-means alone cannot refute it; add block_mixture."
    return replace(finding, verdict="not settled", conditions=conditions)


@claim(
    "fitted",
    "entrospace",
    "Searching against the background finds rows at least as well as clustering each block.",
)
def _evaluate_fitted(results: Results) -> Finding | None:
    ours, others = (
        results.select_scored_rows("find_clusters", "found"),
        _select_block_clusterers(results),
    )
    if ours.empty or others.empty:
        return None
    best = select_best_rows(results, others, "cell_match", "method", "classing")
    gain = compute_paired_differences(results, ours, best, "cell_match", "method", "classing")
    judged = judge(results, gain, "gain", above(-NEGLIGIBLE))
    return judged.to_finding(
        "By cell match, the overlap of the rows and variables found with the true ones, "
        f"find_clusters scores {ours['cell_match'].mean():.2f}, and the best way of clustering "
        f"each block {best['cell_match'].mean():.2f}.",
        plot_along_size(
            results,
            results.labels("cell_match"),
            title="Searching for clusters directly, beside clustering each block",
            name="fitted",
            panel=results.get_varied_axis("position"),
            table=pd.concat([ours, others]),
        ),
        f"The cell match of find_clusters must not lie more than {NEGLIGIBLE} below that of the "
        "clusterer and "
        "classing that do best in the same condition.",
        "Gain in cell match",
        "+.2f",
    )


@claim(
    "real_tables",
    "entrospace",
    "On real tables, find_clusters finds the known classes as well as the best standard method.",
)
def evaluate_real_tables(results: Results) -> Finding | None:
    rows = results.table
    if (
        "table" not in rows
        or (ours := results.select_scored_rows("find_clusters", "adjusted_rand")).empty
    ):
        return None
    rows = rows[rows["adjusted_rand"].notna()]
    if (others := rows[~rows["method"].isin(_PROJECT_METHODS)]).empty:
        return None
    means = others.groupby("method")["adjusted_rand"].mean()
    bundled = bool(results.sweep.data and results.sweep.data.sklearn)
    best = select_best_rows(results, others, "adjusted_rand", "method", "classing")
    gain = compute_paired_differences(results, ours, best, "adjusted_rand", "method", "classing")
    if (comparison := compare_methods(results, "adjusted_rand")) is None:
        return None
    superiority = judge_superiority(comparison, "find_clusters", [str(means.idxmax())])
    table_gains = gain.groupby("table", sort=False)["gain"].mean()
    loss_count = int((table_gains < -NEGLIGIBLE).sum())
    # Each table is one observation, however often it is permuted.
    units = gain[["sweep", "gain", "gain_in"]].assign(replicate=gain["table"])
    finding = judge(results, units, "gain", above(-NEGLIGIBLE)).to_finding(
        f"On {format_count(ours['table'].nunique(), 'real table')} with known classes, "
        f"find_clusters has a mean adjusted Rand index of {ours['adjusted_rand'].mean():.2f} and "
        f"the best standard method {means.max():.2f}; it {describe_superiority(superiority)}"
        + f"; on {loss_count} of them another method is over {NEGLIGIBLE} ahead" * bool(loss_count)
        + "; the bundled tables other than diabetes shaped the design of find_clusters" * bundled
        + ".",
        along(
            results,
            "table",
            results.labels("adjusted_rand"),
            title="Finding the known classes of real tables",
            name="real_tables",
            table=rows,
        ),
        f"Its adjusted Rand index must not lie more than {NEGLIGIBLE} below that of each table's "
        f"best of {format_list(list(map(format_label, means.index)))}. The interval is over "
        f"tables, of which a verdict needs {MIN_REPLICATES}; permutations are not replicates. The "
        "verdict is 'depends' if it misses that margin on some tables only.",
    )
    table = pd.DataFrame(
        {
            "Table": table_gains.index.map(format_label),
            "Gain over the best other method": table_gains.map("{:+z.2f}".format).to_numpy(),
        }
    )
    is_mixed = 0 < loss_count < len(table_gains)
    return replace(finding, verdict="depends" if is_mixed else finding.verdict, table=table)
