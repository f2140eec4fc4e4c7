import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.results import Results
from entrospace.formatting import format_list
from entrospace.paper.charts import along, over
from entrospace.paper.glossary import ADJUSTED_RAND
from entrospace.paper.sweep import Presentation
from entrospace.plotting.drawing import Drawing
from entrospace.studies.recovery.pictures import draw_axes_examples
from entrospace.synthetic.subspaces import ClusterRecipe

_TERMS = (
    "A *subspace* is the set of variables in which a cluster shows.",
    "*Position* moves the clusters from the centre of the data (0) into its thin outskirts (2).",
    "*Density* multiplies the number of rows in each cluster; 1 is the size as planted.",
    "*Spread* multiplies the width of each cluster.",
    "*Rotation* turns a cluster's first variable towards a noise variable, by so many degrees.",
    "The *MCE threshold* (`mce_threshold`) links the pairs whose MCE lies below the 5% quantile of "
    "the matrix's minimum under column-wise permutations, and divides the links into blocks.",
    "The *G test* (`mce`) links the pairs that fail a likelihood-ratio test of independence on the "
    "same tables of counts, whatever their MCE. Its AUROC and detected pairs are those of the MCE.",
    "*find_blocks* runs the G test at several numbers of classes, beside a test for a trend.",
    "*Nested means* and *equal count* cut each variable into classes: at means, or at quantiles.",
    "*find_clusters* searches for the rows and the variables of clusters together.",
    "*choose_k* divides the whole table into groups, and decides how many.",
    "*K-means per block* takes the tighter of two k-means clusters in each G-test block.",
    "*Mixture per block* takes the tighter part of a mixture of two Gaussians in each such block.",
    "*Correlation* groups the variables that are significantly correlated.",
    "The *Gaussian mixture* is fitted to all variables, with the number of groups chosen by BIC.",
    "*K-means by silhouette* uses all variables, and the k whose clusters stand apart best.",
    "*HDBSCAN* finds dense regions in all variables.",
    "The *window scan* looks in each pair for an overdense window of neighbouring ranks.",
    "*Triples* (`find_triples`) are three variables more closely related than their pairs explain.",
    "*SVD* order is Carr's: by the first singular vector of the matrix.",
    "*MST* order walks a minimal spanning tree, and *optimal leaf* order a tree of the variables, "
    "with the most related ones side by side.",
    "*AUROC* is the probability that a pair of variables in a true subspace ranks above a random "
    "other pair; it is 0.5 for a random ranking.",
    "*F1* is the harmonic mean of precision and recall.",
    "*Subspaces found* is the fraction of the true sets of variables that have a Jaccard index "
    "above 0.5 with a set that the method reports.",
    "*Exact recovery* means that the reported subspaces are the true ones, and no others.",
    "*Cell match* is the Jaccard index of the reported and the true (row, variable) cells, with "
    "clusters matched one to one.",
    "*RNIA*, the relative non-intersecting area, is the fraction of the reported or true (row, "
    "variable) cells that are not both.",
    ADJUSTED_RAND,
    "*Adjusted mutual information* is that of two partitions, rescaled to be 1 if they are "
    "identical, and 0 in expectation if their labels are permuted.",
)
_AXES = {
    "position": "position (0 is the centre)",
    "cluster_rows": "cluster rows (mean of the clusters)",
    "density": "density (1 is the full size)",
    "rotation": "rotation, in degrees",
    "classes_used": "number of classes",
}
_IN_BLOCKS = ("block_kmeans", "block_mixture")
_MANY_METHODS = 4
_TITLES = {
    "variable_f1": "Variables recovered",
    "adjusted_rand": "Classes recovered",
    "cell_match": "Clusters recovered",
}


def describe_design(results: Results) -> str:
    def join_values(setting: str) -> str:
        return " or ".join(map(format_label, results.table[setting].unique()))

    if data := results.sweep.data:
        tables = "are tables with a known truth, their rows and columns shuffled in each replicate"
        source = f"come from {data.call}" if data.call else tables
    else:
        planted = dict.fromkeys(
            _describe_clusters(dict(cell.settings)["clusters"])
            for cell in results.sweep.expand_cells()
        )
        source = (
            f"have {join_values('rows')} rows and {join_values('variables')} variables of "
            f"{join_values('background')} background, which hold {'; or '.join(planted)}"
        )
        if (results.table["density"] != 1).any():
            source += f", before their rows are multiplied by a density of {join_values('density')}"
    methods = format_list([format_label(method.name) for method in results.sweep.get_methods()])
    text = f"The data {source}. Each method sees the same datasets, and never the truth: {methods}."
    if not resolve_class_counts(results.table).equals(results.table):
        text += (
            " Nested means rounds a number of classes down to a power of two. Its results show "
            "the number used; lists of all conditions give the number requested."
        )
    return text


def resolve_class_counts(rows: pd.DataFrame) -> pd.DataFrame:
    """Replace each requested `n_classes` in the rows of nested means by the number that it used."""
    rows = rows.copy()
    if "classing" in rows:
        for column in [name for name in rows.columns if name.rpartition(".")[2] == "n_classes"]:
            is_rounded = (rows["classing"] == "nested_means") & rows[column].notna()
            if is_rounded.any():
                requested = rows.loc[is_rounded, column].to_numpy(float)
                rows.loc[is_rounded, column] = 2 ** np.log2(requested).astype(int)
    return rows


def _describe_clusters(clusters: Sequence[ClusterRecipe]) -> str:
    descriptions = [
        f"{'an' if c.shape == 'xor' else 'a'} {c.shape.replace('g', 'G')} cluster of "
        + (f"{c.rows:,}" if c.rows else f"{100 * (c.fraction or 0):g}% of the")
        + f" rows in {len(c.variables)} variables"
        for c in clusters
    ]
    return format_list(descriptions) or "no cluster"


def build_drawings(results: Results) -> list[Drawing]:
    """Make the figures. A sweep that asks questions needs only those of its claims."""
    questions = results.sweep.questions
    full = not questions or results.has_external_methods
    # The evidence of a claim leaves out most methods of a large comparison.
    many = results.table["method"].nunique() >= _MANY_METHODS
    rows = _drop_inherited_scores(results)
    lines = _make_line_plots(results, rows)
    figures = [replace(drawing, optional=not (full or many)) for drawing in lines]
    figures += [replace(drawing, optional=not full) for drawing in _make_heat_maps(results, rows)]
    if results.sweep.data:
        return figures
    picture = draw_axes_examples(results) if "subspaces" in (questions or ["subspaces"]) else None
    return list(filter(None, [picture, *figures]))


def _drop_inherited_scores(results: Results) -> pd.DataFrame:
    """Drop the scores of variables that per-block clusterers inherit from `mce`."""
    rows = results.table.copy()
    if len(results.select_rows(method="mce")):
        rows.loc[rows["method"].isin(_IN_BLOCKS), ["variable_f1", "exact"]] = np.nan
    return rows


def _make_line_plots(results: Results, rows: pd.DataFrame) -> list[Drawing]:
    axes: list[str | None] = [*results.axes] or [None]
    by_labels = results.table["variable_f1"].isna().all()
    scores = ("adjusted_rand", "adjusted_mutual_info") if by_labels else ()
    return [
        along(
            results,
            axis,
            results.labels(*scores),
            title=f"Recovery by {format_label(axis)}" if axis else "Recovery by each method",
            caption="A method appears where a score applies to it.",
            table=rows,
        )
        for axis in axes
    ]


def _make_heat_maps(results: Results, rows: pd.DataFrame) -> list[Drawing]:
    score = next((name for name in _TITLES if name in rows and rows[name].notna().any()), None)
    if score is None:
        return []
    return [
        over(
            results,
            x,
            y,
            score,
            results.scores[score].label,
            title=f"{_TITLES[score]}, over {format_label(x)} and {format_label(y)}",
            caption="Darker is better.",
            table=rows,
        )
        for x, y in itertools.combinations(results.axes, 2)
    ]


PRESENTATION = Presentation(
    "How well does each method recover the clusters?",
    describe_design,
    build_drawings,
    terms=_TERMS,
    axes=_AXES,
    compares=True,
    resolve_settings=resolve_class_counts,
)
