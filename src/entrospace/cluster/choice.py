"""The number of clusters of a table, which may be one, and the hierarchy around it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from entrospace.arrays import Ints, Seed
from entrospace.cluster.borders import Border
from entrospace.cluster.candidate import Classifier, embed_sample, fit_candidate
from entrospace.cluster.dip import compute_dip_p_value
from entrospace.cluster.embedding import EmbeddedSample
from entrospace.cluster.partition import Separation
from entrospace.cluster.points import build_clustering_table
from entrospace.cluster.sampling import check_not_distances
from entrospace.cluster.unimodality import run_unimodality_test
from entrospace.errors import InputError, check_count, resolve_seed
from entrospace.information.gigr import compute_off_diagonal_mean, gigr_matrix
from entrospace.information.labels import Codes
from entrospace.runtime.blas import limit_blas_threads
from entrospace.sampling.design import build_sample_design
from entrospace.tables.results import Savable, are_equal, record_call
from entrospace.tables.table import Table

ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class _Tree:
    """Nested partitions: `levels[k - 1][leaf]` is a label among k, and its last entry is -1.

    `leaves` are those of the table's rows, and `sample_leaves` those of the rows of `sample`.
    """

    levels: Ints
    leaves: Ints
    sample_leaves: Ints
    sample: EmbeddedSample
    information: float

    def compute_dip(self, k: int) -> tuple[float, float]:
        """Compute the z-score and the p-value of the dip at the split that gives `k` clusters."""
        coarse, fine = self.levels[k - 2 : k, self.sample_leaves]
        children = np.unique(np.c_[coarse, fine], axis=0)
        siblings = children[children[:, 0] == np.bincount(children[:, 0]).argmax(), 1]
        z_score = Border.from_labels(
            self.sample, fine, siblings[0], siblings[-1]
        ).z_score * math.sqrt(self.information)
        return z_score, compute_dip_p_value(z_score)


@dataclass(frozen=True, eq=False)
class Choice(Savable):
    """The number of clusters, each row's cluster, and the evidence for each k.

    Attributes
    ----------
    k : int
        The number of clusters; 1 unless the candidate is significant at the 5% level.
    labels : numpy.ndarray
        Each row's cluster, from 0 for the largest, with -1 for a row without values.
    candidate_k : int
        The number of clusters of the best candidate, significant or not.
    p_values : tuple of float
        For each cluster, the p-value of the null hypothesis of one unimodal population.
    separations : tuple of {"separated", "overlapping"}
        For each of two or more clusters, whether density dips bound it.
    variables : tuple of tuple
        For each cluster, the columns in which it clearly differs from another.
    series : bool
        Whether the rows are serially dependent. The p-values allow for that.
    notes : tuple of str
        Cautions, such as dependent or duplicate rows.
    skipped : dict
        The reason for each k that was left out.
    skipped_columns : dict
        The reason for each column that was left out.
    """

    k: int
    labels: Codes
    candidate_k: int
    p_values: tuple[float, ...]
    separations: tuple[Separation, ...]
    variables: tuple[tuple[Hashable, ...], ...]
    series: bool
    notes: tuple[str, ...]
    skipped: dict[int, str]
    skipped_columns: dict[Hashable, str]
    _tree: _Tree = field(repr=False)
    _classifier: Classifier = field(repr=False)
    _coding: Table = field(repr=False)
    _seeds: tuple[int, ...] = field(repr=False)

    def __repr__(self) -> str:
        sizes = np.bincount(self.labels[self.labels >= 0]).tolist()
        return "\n".join([*self.notes, f"Choice(k={self.k}, rows={sizes})"])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Choice):
            return NotImplemented
        names = ("labels", "variables", "p_values", "skipped_columns", "_seeds")
        return are_equal(self._tree.levels, other._tree.levels) and all(
            are_equal(getattr(self, name), getattr(other, name)) for name in names
        )

    __hash__ = None  # type: ignore[assignment]

    def get_labels(self, k: int | None = None) -> Codes:
        """Get one level of the hierarchy. Each level splits one cluster of the one before.

        Parameters
        ----------
        k : int, optional
            The number of clusters, up to `k_max`. By default it is `candidate_k`: the best
            partition into two or more clusters, also where the attribute `k` is 1.

        Returns
        -------
        numpy.ndarray
            Each row's cluster, from 0 for the largest, with -1 for a row without values.

        Examples
        --------
        >>> choice = choose_k(np.random.default_rng(0).normal(size=(300, 2)))
        >>> choice.k, choice.get_labels().max() > 0, choice.get_labels(5).max()
        (1, np.True_, np.int64(4))
        """
        k = self.candidate_k if k is None else k
        check_count("k", k, 1)
        if k > (largest := len(self._tree.levels)):
            reason = self.skipped.get(k, f"k_max is {max(self.skipped, default=largest)}")
            raise InputError(f"k must be at most {largest}, got {k}: {reason}")
        return np.asarray(self._tree.levels[k - 1][self._tree.leaves])

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """One row for each `k`, computed on first use.

        `dip` is the z-score of the density dip at the split that gives k clusters. `p_value` is the
        candidate's up to `candidate_k`, and beyond it the larger of that and the dip's.
        `stability` is the notes' criterion, which plays no part in the choice: the mean GIGR
        between runs of k-means.
        """
        # Importing scikit-learn takes longer than the choice itself.
        from entrospace.cluster.families import fit_kmeans

        records = [(1, np.nan, np.nan, np.nan)]
        with limit_blas_threads():
            for k in range(2, len(self._tree.levels) + 1):
                runs = [fit_kmeans(self._tree.sample.points, k, seed) for seed in self._seeds]
                z_score, p_value = self._tree.compute_dip(k)
                p_value = max(self.p_values[0], p_value * (k > self.candidate_k))
                records.append((k, compute_off_diagonal_mean(gigr_matrix(runs)), z_score, p_value))
        return pd.DataFrame(records, columns=["k", "stability", "dip", "p_value"])

    def predict(self, new: Any) -> Codes:
        """Predict the cluster of other rows.

        Parameters
        ----------
        new : DataFrame or array
            Rows with the columns of the data. They may have missing values and new levels.

        Returns
        -------
        numpy.ndarray
            Labels like `labels`, which they equal for the data itself.
        """
        with limit_blas_threads():
            leaves = self._classifier.predict(self._coding.encode_rows(new).values)
        return np.asarray(self._tree.levels[self.k - 1][leaves])

    def to_frame(self) -> pd.DataFrame:
        """Copy `evidence`."""
        return self.evidence.copy()


@record_call
def choose_k(data: Any, *, k_max: int = 16, runs: int = 8, random_state: Seed = 0) -> Choice:
    """Choose the number of clusters, which is 1 unless the best partition beats a unimodal null.

    A fine mixture is merged wherever no density dip separates its components. Where groups fill a
    table, `find_clusters` gives the same ones.

    Parameters
    ----------
    data : DataFrame, array or Table
        Rows by columns: numbers, ratings, dates or categories, with or without missing values.
    k_max : int
        The most clusters. If there are more, the closest are merged.
    runs : int
        Runs of k-means for the `stability` of each k in the result's `evidence`.
    random_state : int, RandomState or Generator
        Seeds those runs, the sample of a table with more than 4000 rows, and the bootstrap.

    Returns
    -------
    Choice
        `k`, `labels`, the clusters' p-value and variables, `get_labels` and `predict`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(300, 2))
    >>> choose_k(noise), choose_k(np.vstack([noise, noise[:100] + 6]))
    (Choice(k=1, rows=[300]), Choice(k=2, rows=[300, 100]))
    """
    check_count("k_max", k_max, 1)
    check_count("runs", runs, 2)
    seed, table = resolve_seed(random_state), build_clustering_table(data)
    check_not_distances(table)
    design = build_sample_design(table)
    with limit_blas_threads():
        sample = embed_sample(replace(table, design=design), design.rows, seed)
        candidate = fit_candidate(sample, seed)
        significance = run_unimodality_test(candidate, design.effective_size, ALPHA, marginal=True)
        classifier = candidate.build_classifier(k_max)
        leaves, groups = classifier.predict(table.values), classifier.leaves.groups
        sizes = np.bincount(leaves + 1, minlength=len(groups) + 1)[1:]
        levels = _number_by_size(classifier.leaves.build_levels(sizes)[:k_max], sizes)
        sample_leaves = classifier.leaves.assign_rows(sample.points, candidate.partition.labels)
        candidate_k = min(len(np.unique(groups[sizes > 0])), k_max)
        k = candidate_k if significance.p_value <= ALPHA else 1
        columns = (
            candidate.select_variables(levels[k - 1][sample_leaves]) if k > 1 else [leaves[:0]]
        )
    is_overlapping = np.array(significance.separations)[groups] == "overlapping"
    overlapping = levels[k - 1, :-1][is_overlapping & (sizes > 0)]
    information = candidate.compute_information(design.effective_size)
    reason = f"only {len(levels)} leaves of the tree have rows"
    if len(levels) == len(candidate.partition.graph.rows):
        reason = f"the data has only {len(levels)} distinct points"
    return Choice(
        k=k,
        labels=levels[k - 1][leaves],
        candidate_k=candidate_k,
        p_values=(significance.p_value,) * k,
        separations=tuple(
            "overlapping" if i in overlapping else "separated" for i in range(k * (k > 1))
        ),
        variables=tuple(tuple(table.names[j] for j in indices) for indices in columns),
        series=design.series,
        notes=design.list_notes(),
        skipped=dict.fromkeys(range(len(levels) + 1, k_max + 1), reason),
        skipped_columns=table.skipped,
        _tree=_Tree(levels, leaves, sample_leaves, sample, information),
        _classifier=classifier,
        _coding=table.take([]),
        _seeds=tuple(np.random.default_rng(seed).integers(2**31, size=runs).tolist()),
    )


def _number_by_size(levels: Ints, sizes: Ints) -> Ints:
    """Number each level's nodes by decreasing size, and append the label -1."""
    numbered = np.full((len(levels), len(sizes) + 1), -1)
    for k, nodes in enumerate(levels):
        order = np.argsort(-np.bincount(nodes, sizes, len(sizes)), kind="stable")
        numbered[k, :-1] = np.minimum(order.argsort()[nodes], k)
    return numbered
