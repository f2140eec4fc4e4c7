"""`find_clusters` and `choose_k` against a k-means loop over k, and on two threads."""

import os
import random
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import igraph
import numba
import numpy as np
import pandas as pd
from scipy.sparse import triu
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale
from speed_timing import (
    Measurement,
    compare_timings,
    format_seconds,
    format_shape,
    generate_planted_table,
    measure_thread_scaling,
    measure_time,
)

from entrospace import choose_k, find_clusters

BUNDLED = ("iris", "wine", "breast_cancer", "digits")
NEIGHBOURS = 15


def load_real_tables() -> Iterator[tuple[str, list[pd.DataFrame]]]:
    """Load scikit-learn's tables, and the CSV files in the directory `DATA`."""
    loaders = (getattr(datasets, f"load_{name}") for name in BUNDLED)
    yield "bundled", [load(as_frame=True).data for load in loaders]
    if directory := os.environ.get("DATA"):
        if not (files := sorted(Path(directory).glob("*.csv"))):
            raise SystemExit(f"DATA={directory}: expected a directory with CSV files")
        yield "DATA", [pd.read_csv(file) for file in files]


def standardize_table(table: pd.DataFrame) -> Any:
    """One-hot encode categories, impute the mean, and standardize."""
    numbers = pd.get_dummies(table, dtype=float)
    return scale(numbers.fillna(numbers.mean()).to_numpy(float))


def select_k_by_silhouette(values: Any) -> int:
    """Select the k from 2 to 16 that maximizes the silhouette, with `n_init=3`."""
    with warnings.catch_warnings(action="ignore"):
        fits = {k: KMeans(k, n_init=3, random_state=0).fit_predict(values) for k in range(2, 17)}
    return max(fits, key=lambda k: silhouette_score(values, fits[k]))


def run_leiden(values: Any) -> Any:
    """Find communities in the nearest-neighbour graph (Traag and others 2019)."""
    edges = np.column_stack(kneighbors_graph(values, NEIGHBOURS).nonzero())
    random.seed(0)
    return igraph.Graph(len(values), edges).community_leiden("modularity").membership


def run_shared_leiden(values: Any) -> Any:
    """Find communities in the graph of shared neighbours, weighted by their Jaccard index."""
    adjacency = kneighbors_graph(values, NEIGHBOURS, include_self=True)
    shared = triu(adjacency @ adjacency.T, 1)
    graph = igraph.Graph(len(values), np.column_stack([shared.row, shared.col]))
    weights = shared.data / (2 * NEIGHBOURS - shared.data)
    random.seed(0)
    return graph.community_leiden("modularity", weights, n_iterations=-1).membership


def measure_clusters() -> Iterator[Measurement]:
    """Total time on real tables, against k-means for k = 2 to 16 with a silhouette each"""
    for name, tables in load_real_tables():
        arrays = [standardize_table(table) for table in tables]
        k_means, shared, leiden = (
            sum_times(f, arrays) for f in (select_k_by_silhouette, run_shared_leiden, run_leiden)
        )
        clusters, choice = (sum_times(f, tables) for f in (find_clusters, choose_k))
        for function, actual, peer, baseline, target in (
            ("find_clusters", clusters, "k-means loop", k_means, 2),
            ("choose_k", choice, "k-means loop", k_means, 2),
            ("choose_k", choice, "Leiden, shared", shared, 1),
            ("choose_k", choice, "Leiden, nearest", leiden, 1),
        ):
            label, detail = (
                f"{function}, {len(tables)} {name} tables",
                format_seconds(actual, baseline),
            )
            yield Measurement(label, detail, baseline / actual, f"x {peer}", target)


def sum_times(function: Callable[[Any], Any], tables: list[Any]) -> float:
    """Sum over `tables` the faster of two calls of `function`."""
    return sum(measure_time(partial(function, table), min_seconds=0)[0] for table in tables)


def measure_cluster_threads() -> Iterator[Measurement]:
    """find_clusters and choose_k on two threads, against one"""
    if numba.config.NUMBA_NUM_THREADS < 2:
        print("  skipped: NUMBA_NUM_THREADS must be at least 2")
        return
    blobs = partial(datasets.make_blobs, centers=8, random_state=0)
    tables = (
        generate_planted_table(200_000, 100),
        blobs(200_000, 50, cluster_std=4)[0],
        blobs(2_000_000, 30, cluster_std=4)[0],
        blobs(3000, 4000, cluster_std=30)[0],
    )
    for function in find_clusters, choose_k:
        for values in tables:
            two, one = (
                (elapsed, result.labels)
                for elapsed, result in measure_thread_scaling(partial(function, values))
            )
            label = f"{function.__name__}, {format_shape(*values.shape)}"
            yield compare_timings(label, two, "one thread", one, 1.7)
