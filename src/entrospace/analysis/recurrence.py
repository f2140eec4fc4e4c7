"""The stability of each cluster under subsampling (Hennig, 2007)."""

import math
from dataclasses import replace

import numpy as np

from entrospace.cluster.clusters import Cluster, Clusters, find_clusters
from entrospace.cluster.search.significance import count_log_subsets
from entrospace.sampling.design import attach_design, build_sample_design
from entrospace.tables.table import Table

# There are this many subsamples, of this fraction of the rows. Of a long table they take at most
# the larger of SUBSAMPLE_ROWS and what leaves the smallest cluster SUBSAMPLE_MEMBERS rows.
SUBSAMPLE_COUNT, SUBSAMPLE_FRACTION = 3, 0.8
SUBSAMPLE_ROWS, SUBSAMPLE_MEMBERS = 5000, 300
# A limit of cost: the variables of no cluster that a search for subspace clusters is repeated with.
MAX_OTHER_VARIABLES = 64


def estimate_recurrence(
    table: Table, clusters: Clusters, *, alpha: float = 0.05, random_state: int = 0
) -> tuple[float, ...]:
    """Estimate each cluster's mean Jaccard index with its best match in subsamples of the rows.

    Subspace clusters of a wide table are sought again in their own variables and a random sample
    of the others. A match must still be significant among all the table's variables.
    """
    if not clusters:
        return ()
    rng, variable_count = np.random.default_rng(random_state), len(table.names)
    table = attach_design(table)
    if (clusters.labels < 0).any():
        table = _sample_variables(table, clusters, rng)
    design = build_sample_design(table)

    def is_significant(match: Cluster) -> bool:
        size = len(match.variables)
        omitted = count_log_subsets(variable_count, size) - count_log_subsets(
            len(table.names), size
        )
        return match.p_value <= alpha * math.exp(-omitted)

    sufficient = max(SUBSAMPLE_ROWS / len(table.values), SUBSAMPLE_MEMBERS / len(clusters[-1].rows))
    scores = np.zeros((SUBSAMPLE_COUNT, len(clusters)))
    for score in scores:
        kept = design.draw_subsample(min(SUBSAMPLE_FRACTION, sufficient), rng)
        members = np.array([np.isin(kept, cluster.rows, kind="table") for cluster in clusters])
        matches = find_clusters(table.take(kept), alpha=alpha, random_state=random_state)
        for match in filter(is_significant, matches):
            shared = members[:, match.rows].sum(axis=1)
            np.maximum(score, shared / (members.sum(axis=1) + len(match.rows) - shared), out=score)
    return tuple(scores.mean(axis=0).tolist())


def _sample_variables(table: Table, clusters: Clusters, rng: np.random.Generator) -> Table:
    """Keep the variables of `clusters` and MAX_OTHER_VARIABLES others, in the same design."""
    clustered = {name for cluster in clusters for name in cluster.variables}
    others = [j for j, name in enumerate(table.names) if name not in clustered]
    if len(others) <= MAX_OTHER_VARIABLES:
        return table
    columns = np.setdiff1d(range(len(table.names)), rng.permutation(others)[MAX_OTHER_VARIABLES:])
    design = build_sample_design(table)
    return replace(
        table.select([table.names[j] for j in columns]),
        design=replace(design, profiles=design.profiles[columns]),
    )
