"""Benchmarks of `gigr`, `table_gigr` and `stability`."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import multiscale_graphcorr
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.metrics import homogeneity_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from entrospace import gigr, stability, table_gigr

Workload = Callable[[], Any]
RUNS, K = 20, 6
ESTIMATORS: dict[str, Callable[[int], Any]] = {
    "centroid": lambda seed: KMeans(K, n_init=1, random_state=seed),
    "mixture": lambda seed: GaussianMixture(K, random_state=seed),
    "hierarchical": lambda _: AgglomerativeClustering(K),
    "density": lambda _: HDBSCAN(40, min_samples=10, copy=True),
    "graph": lambda seed: SpectralClustering(K, affinity="nearest_neighbors", random_state=seed),
}


def generate_dependent_pair(rows: int, columns: int) -> tuple[Any, Any]:
    x, noise = np.random.default_rng(0).normal(size=(2, rows, columns))
    return x, x**2 + 3 * noise


def generate_blobs(rows: int, columns: int) -> Any:
    return make_blobs(rows, columns, centers=K + 2, cluster_std=5, random_state=0)[0]


def call_without_warnings(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return function(*arguments, **options)


def compute_stability_with_sklearn(values: Any, family: str) -> float:
    values = scale(values)
    runs = [ESTIMATORS[family](seed).fit_predict(values) for seed in range(RUNS)]
    return float(np.mean([homogeneity_score(*pair) for pair in itertools.permutations(runs, 2)]))


def list_comparisons() -> Iterator[tuple[str, Workload, str, Workload, float]]:
    """Yield the label, workload, baseline name, baseline workload and target speed-up."""
    for columns in (1, 5):
        x, y = generate_dependent_pair(500, columns)
        baseline = partial(call_without_warnings, multiscale_graphcorr, x, y, reps=99)
        actual = partial(table_gigr, x, y, shuffles=99)
        yield f"table_gigr, 500 x {columns}, 99 permutations", actual, "SciPy's MGC", baseline, 20
    for rows in (1000, 1_000_000):
        a, b = np.random.default_rng(0).integers(10, size=(2, rows))
        baseline = partial(homogeneity_score, b, a)
        yield f"gigr, {rows:,} rows", partial(gigr, a, b), "scikit-learn", baseline, 2
    shapes = [("centroid", 5000, 100), ("centroid", 200, 4000)]
    for family, rows, columns in [*((name, 1000, 10) for name in ESTIMATORS), *shapes]:
        values = generate_blobs(rows, columns)
        actual = partial(stability, values, family, k=K, runs=RUNS)
        baseline = partial(call_without_warnings, compute_stability_with_sklearn, values, family)
        yield f"stability, {family}, {rows} x {columns}", actual, "scikit-learn", baseline, 2
