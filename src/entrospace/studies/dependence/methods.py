"""Tests of independence that the study compares. Each scores one pair of tables."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.linalg import orth
from scipy.spatial.distance import pdist, squareform
from scipy.special import chdtrc

from entrospace.cluster.points import Points, build_clustering_table, embed_table
from entrospace.config.settings import Row
from entrospace.dependence.clusterers import by_distance, cluster_rows
from entrospace.dependence.table_gigr import table_gigr
from entrospace.errors import InputError
from entrospace.studies.dependence import Options, baselines
from entrospace.synthetic.relations import Reads

# Entries of the single columns' distance matrices. Their kernels then take about 1 GB.
MAX_DISTANCES = 2 * 10**7


class Sample:
    """One side of a replicate. It is typed and embedded once, for all methods."""

    def __init__(self, data: Any) -> None:
        self.is_dna = isinstance(data, Reads)
        self.data: Any = data if self.is_dna else build_clustering_table(data)

    @cached_property
    def points(self) -> Points:
        """Standardized columns, with indicators for categories."""
        return embed_table(self.data)[0]


def score_table_gigr(
    settings: Options, x: Any, y: Any, x_clusterer: Any, y_clusterer: Any, rng: Generator
) -> Row:
    """Score `table_gigr` under two clusterers."""
    result = table_gigr(
        x,
        y,
        x_clusterer=x_clusterer,
        y_clusterer=y_clusterer,
        shuffles=settings.permutations,
        random_state=int(rng.integers(2**31)),
    )
    values = {name: getattr(result, name) for name in ("value", "adjusted", "reverse")}
    return {"detected": result.p_value <= settings.alpha, **values}


def _score_single_clustering(settings: Options, x: Sample, y: Sample, rng: Generator) -> Row:
    """Score the notes' GIGR: one clustering per table, and a permutation test of the labels."""
    family, seeds = settings.clusterer, rng.integers(2**31, size=2).tolist()
    x_clusterer = by_distance(compute_kmer_distance, family=family) if x.is_dna else family
    x_labels = cluster_rows(x.data, x_clusterer, k=settings.k, random_state=seeds[0])
    y_labels = cluster_rows(y.data, family, k=settings.k, random_state=seeds[1])
    return score_table_gigr(settings, x.data, y.data, lambda _: x_labels, lambda _: y_labels, rng)


def _score_multiscale(settings: Options, x: Sample, y: Sample, rng: Generator) -> Row:
    """Score `table_gigr` with its defaults."""
    x_clusterer = by_distance(compute_kmer_distance) if x.is_dna else "centroid"
    return score_table_gigr(settings, x.data, y.data, x_clusterer, "centroid", rng)


def _score_canonical(settings: Options, x: Sample, y: Sample, rng: Generator) -> Row:
    if x.is_dna:
        return {}
    value, p_value = compute_canonical_correlation(x, y)
    return {"detected": p_value <= settings.alpha, "value": value}


def _score_distance_test(
    bind_statistic: Callable[[Any, Any], baselines.Statistic],
    settings: Options,
    x: Sample,
    y: Sample,
    rng: Generator,
    by_column: bool = False,
) -> Row:
    """Score a baseline on each table's distance matrix, or on its list of them if `by_column`."""
    a, b = (compute_distances(side, by_column=by_column) for side in (x, y))
    statistic = bind_statistic(a, b) if by_column else bind_statistic(a[-1], b[-1])
    options = (len(a[0]), settings.permutations, settings.alpha, rng)
    return {"detected": baselines.is_significant(statistic, *options)}


def compute_distances(sample: Sample, *, by_column: bool) -> list[Points]:
    """Compute the distance matrix of each standardized column if `by_column`, and then of all."""
    if sample.is_dna:
        return [np.array([[compute_kmer_distance(a, b) for b in sample.data] for a in sample.data])]
    points = sample.points
    columns = list(points.T) if by_column and points.shape[1] > 1 else []
    if len(columns) * len(points) ** 2 > MAX_DISTANCES:
        raise InputError(
            f"hsic_aggregated needs columns x rows**2 <= {MAX_DISTANCES:,}, "
            f"got {len(columns)} columns and {len(points)} rows"
        )
    return [*(np.abs(column[:, None] - column) for column in columns), squareform(pdist(points))]


def compute_canonical_correlation(x: Sample, y: Sample) -> tuple[float, float]:
    """Compute the first canonical correlation and Bartlett's p-value, with indicator coding."""
    a, b = (orth(side.points, 1e-9) for side in (x, y))
    correlations = np.minimum(np.linalg.svd(a.T @ b, compute_uv=False), 1 - 1e-12)
    (rows, p), q = a.shape, b.shape[1]
    statistic = -(rows - 1 - (p + q + 1) / 2) * np.log1p(-(correlations**2)).sum()
    return float(correlations.max(initial=0)), float(chdtrc(p * q, statistic))


def compute_kmer_distance(first: str, second: str) -> float:
    """Compute the Euclidean distance between the 4-mer indicator vectors of two sequences."""
    return math.sqrt((_encode_kmers(first) ^ _encode_kmers(second)).bit_count())


@lru_cache(maxsize=1024)
def _encode_kmers(sequence: str) -> int:
    digits = sequence.translate(str.maketrans("ACGT", "0123"))
    return sum({1 << int(digits[i : i + 4], 4) for i in range(len(digits) - 3)})


METHODS: dict[str, Callable[[Options, Sample, Sample, Generator], Row]] = {
    "gigr": _score_single_clustering,
    "table_gigr": _score_multiscale,
    "canonical_correlation": _score_canonical,
    "distance_correlation": partial(_score_distance_test, baselines.bind_distance_correlation),
    "hsic": partial(_score_distance_test, baselines.bind_hsic),
    "hsic_aggregated": partial(
        _score_distance_test, baselines.bind_aggregated_hsic, by_column=True
    ),
    "mgc": partial(_score_distance_test, baselines.bind_mgc),
}
