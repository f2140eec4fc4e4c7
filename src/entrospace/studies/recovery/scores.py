"""Agreement between an answer and the truth. A score that either cannot support is None."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from entrospace.cluster.profiles import compute_auc
from entrospace.config.settings import Row
from entrospace.config.study import UNIT_INTERVAL, Score
from entrospace.execution.methods.structure import UNKNOWN, Indices, Matrix, Structure, Subspace
from entrospace.information.adjusted_indices import compute_adjusted_indices
from entrospace.subspaces.match import cell_match, compute_cell_overlap

SCORES = {
    "pair_auroc": Score("AUROC of true pairs", within=UNIT_INTERVAL, main=True),
    "variable_f1": Score("F1 of variables kept", within=UNIT_INTERVAL, main=True),
    "exact": Score("Exact recovery", yes_or_no=True, main=True),
    "found": Score("Subspaces found", within=UNIT_INTERVAL),
    "block_f1": Score("F1 of exact blocks", within=UNIT_INTERVAL),
    "false_variables": Score("Noise variables kept", lower_is_better=True),
    "cell_match": Score("Cell match", within=UNIT_INTERVAL, main=True),
    "one_minus_rnia": Score("1 - RNIA", within=UNIT_INTERVAL),
    "cluster_f1": Score("Cluster F1", within=UNIT_INTERVAL),
    "adjusted_rand": Score("Adjusted Rand index", within=(-1, 1)),
    "adjusted_mutual_info": Score("Adjusted mutual information", within=(-1, 1)),
    "right_k": Score("Right number of clusters", yes_or_no=True),
    "clusters_found": Score("Clusters found"),
    "pair_power": Score("True pairs detected", within=UNIT_INTERVAL),
    "false_alarms": Score("Noise pairs detected", lower_is_better=True, within=UNIT_INTERVAL),
    "cluster_rows": Score("Rows in a cluster"),
}


def score_structure(answer: Structure, truth: Structure, names: list[str], rows: int) -> Row:
    """Compute each of `SCORES`, for a table with the variables `names` and `rows` rows."""
    answer = convert_to_subspaces(answer, names)
    subspaces = drop_rotation_partners(answer, truth)
    answer = replace(answer, subspaces=subspaces)
    row: Row = dict.fromkeys(SCORES)
    if truth.subspaces is not None:
        row |= score_variables(subspaces, truth.subspaces)
        if answer.matrix is not None:
            row |= _score_pairs(answer.matrix, answer.threshold, truth, names)
        if truth.has_rows and truth.subspaces:
            row["cluster_rows"] = np.mean([len(item.rows) for item in truth.subspaces])
        if truth.has_rows and answer.has_rows:
            row["cell_match"] = cell_match(subspaces, truth.subspaces)
            row["one_minus_rnia"] = compute_cell_overlap(subspaces, truth.subspaces)
    if all(side.has_rows or side.labels is not None for side in (answer, truth)):
        row |= _score_rows(answer, truth, rows)
    return row


def convert_to_subspaces(answer: Structure, names: list[str]) -> Structure:
    """Convert an answer of labels alone to clusters in all the variables."""
    if answer.subspaces is not None or answer.labels is None:
        return answer
    clusters = _group_by_label(answer.labels)
    count = _count_clusters(clusters, len(answer.labels))
    whole = [Subspace(names, rows) for rows in clusters[:count]]
    return replace(answer, subspaces=whole, has_rows=True)


def get_rotation_partners(truth: Structure) -> set[str]:
    """Return the noise variables in the planes of rotation, which every score ignores."""
    return {item.partner for item in truth.subspaces or [] if item.partner}


def drop_rotation_partners(answer: Structure, truth: Structure) -> list[Subspace]:
    """Return the answer's subspaces without the variables that no score counts."""
    ignored = get_rotation_partners(truth)
    return [
        replace(subspace, variables=variables)
        for subspace in answer.subspaces or []
        if (variables := [name for name in subspace.variables if name not in ignored])
    ]


def compute_cluster_f1(answer: Sequence[Indices], truth: Sequence[Indices], rows: int) -> float:
    """Compute the F1 of Müller, Günnemann, Assent and Seidl (2009) on the clusters' rows.

    Each reported cluster is assigned to the true one of which it covers the largest fraction. The
    rows assigned to a true cluster are scored against its members, and the scores are averaged.
    """
    if not truth:
        return float(not answer)
    true, assigned = np.zeros((2, len(truth), rows), dtype=bool)
    for mask, members in zip(true, truth, strict=True):
        mask[members] = True
    sizes = np.maximum(true.sum(axis=1), 1)
    for members in answer:
        if (fractions := true[:, members].sum(axis=1) / sizes).any():
            assigned[fractions.argmax(), members] = True
    return float(np.mean(2 * (true & assigned).sum(axis=1) / (sizes + assigned.sum(axis=1))))


def score_variables(answer: Sequence[Subspace], truth: Sequence[Subspace]) -> Row:
    sets, truths = ([frozenset(item.variables) for item in side] for side in (answer, truth))
    kept, expected = set().union(*sets), set().union(*truths)
    hits = [any(2 * len(t & s) > len(t | s) for s in sets) for t in truths]
    return {
        "variable_f1": _compute_f1(kept, expected),
        "exact": float(set(sets) == set(truths)),
        "block_f1": _compute_f1(set(sets), set(truths)),
        "false_variables": len(kept - expected),
        "found": np.mean(hits) if hits else None,
    }


def _compute_f1(answer: set[object], true: set[object]) -> float:
    return 2 * len(answer & true) / (len(answer) + len(true)) if answer | true else 1.0


def _score_rows(answer: Structure, truth: Structure, rows: int) -> Row:
    """Score labels against true labels, and subspaces against true subspaces, where given."""
    by_labels = truth.labels is not None
    true_labels, true = _get_partition(truth, rows, by_labels)
    labels, clusters = _get_partition(answer, rows, by_labels)
    known = true_labels != UNKNOWN
    rand, information = compute_adjusted_indices(true_labels[known], labels[known])
    return {
        "cluster_f1": compute_cluster_f1([part[known[part]] for part in clusters], true, rows),
        "adjusted_rand": rand,
        "adjusted_mutual_info": information,
        "right_k": float(_count_clusters(clusters, rows) == _count_clusters(true, rows)),
        "clusters_found": _count_clusters(clusters, rows),
    }


def _count_clusters(clusters: Sequence[Indices], rows: int) -> int:
    """Count the clusters. A single cluster of all the rows counts as none."""
    return len(clusters) * (len(clusters) != 1 or len(clusters[0]) < rows)


def _get_partition(side: Structure, rows: int, by_labels: bool) -> tuple[Indices, list[Indices]]:
    """Return a label for each row, and the rows of each cluster.

    From subspaces, there is one label for each combination of clusters that a row belongs to.
    """
    if side.labels is not None and (by_labels or not side.has_rows):
        return side.labels, _group_by_label(side.labels)
    labels, clusters = np.zeros(rows, np.intp), [item.rows for item in side.subspaces or []]
    for members in clusters:
        labels[members] = labels.max() + 1 + np.unique_inverse(labels[members])[1]
    return labels, clusters


def _group_by_label(labels: Indices) -> list[Indices]:
    order = np.argsort(labels, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return [members for members in groups if labels[members[0]] >= 0]


def _score_pairs(
    matrix: Matrix, threshold: float | None, truth: Structure, names: list[str]
) -> Row:
    sets = [set(item.variables) for item in truth.subspaces or []]
    ignored = get_rotation_partners(truth)
    member = np.array([[name in variables for name in names] for variables in sets], dtype=int)
    member = member.reshape(-1, len(names))
    scored = np.array([name not in ignored for name in names])
    pairs = np.triu(np.outer(scored, scored), 1)
    values, inside = np.nan_to_num(matrix[pairs], nan=-np.inf), (member.T @ member > 0)[pairs]
    with_noise = ~np.outer(member.any(axis=0), member.any(axis=0))[pairs]
    row: Row = {}
    if inside.any() and not inside.all():
        row["pair_auroc"] = compute_auc(values[inside], np.sort(values[~inside]))
    for score, mask in (("pair_power", inside), ("false_alarms", with_noise)):
        if threshold is not None and mask.any():
            row[score] = np.mean(values[mask] > threshold)
    return row
