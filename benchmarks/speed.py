"""Time entrospace against baselines, check that the results agree, and print the ratios.

Single-threaded code is measured in CPU time; threads and commands in wall time, which needs an idle
machine. R's praznik is used if installed. DATA names a directory of further real tables.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numba
import numpy as np
import pandas as pd
import speed_clusters
import speed_command
import speed_gigr
import speed_matrix
import speed_peers as peers
import speed_workflow
from llvmlite.binding import get_host_cpu_name
from speed_timing import (
    Measurement,
    compare_times,
    compare_timings,
    format_seconds,
    generate_planted_table,
    measure_time,
)
from threadpoolctl import threadpool_limits

import entrospace
from entrospace.information.gigr import gigr_matrix


def measure_gigr() -> Iterator[Measurement]:
    """GIGR between all pairs of 100 runs"""
    runs = np.random.default_rng(0).integers(3, size=(100, 5000))
    actual, baseline = (
        measure_time(partial(gigr_matrix, runs)),
        measure_time(partial(peers.compute_homogeneity_matrix, runs)),
    )
    yield compare_timings("5,000 rows, 3 clusters", actual, "scikit-learn", baseline, 100)


def measure_dependence() -> Iterator[Measurement]:
    """table_gigr, gigr and stability"""
    for label, actual, peer, baseline, target in speed_gigr.list_comparisons():
        times = measure_time(actual)[0], measure_time(baseline)[0]
        yield Measurement(label, format_seconds(*times), times[1] / times[0], f"x {peer}", target)


def measure_scaling() -> Iterator[Measurement]:
    """15 variables, against a tenth of the rows"""
    e = entrospace
    table_functions = (e.mce_matrix, e.find_blocks, e.find_triples, e.find_clusters, e.scan)
    # Each factory prepares its input outside the timer and returns the workload.
    calls: dict[str, Callable[[Any], Callable[[], Any]]] = {
        **{function.__name__: partial(partial, function) for function in table_functions},
        "discretize": lambda x: partial(e.discretize, x[:, 0].copy()),
        "SubspaceSelector": lambda x: partial(e.SubspaceSelector().fit, x, x[:, 0] > 0),
        "as_table": lambda x: partial(e.as_table, pd.DataFrame(x).assign(flag=x[:, 0] > 0)),
        "adjusted_gigr": lambda x: partial(e.adjusted_gigr, x[:, 2] > 0, x[:, 3] > 0),
        "gigr": lambda x: partial(e.gigr, x[:, 2] > 0, x[:, 3] > 0),
        "table_gigr": lambda x: partial(e.table_gigr, x[:, 2:4], x[:, 4:6]),
        "stability": lambda x: partial(e.stability, x[:, 7:9], k=2),
        "choose_k": lambda x: partial(e.choose_k, x[:, 7:9]),
    }
    tables = {rows: generate_planted_table(rows, 15) for rows in (10**4, 10**5, 10**6)}
    for name, call in calls.items():
        times = {rows: measure_time(call(x), min_seconds=0.2)[0] for rows, x in tables.items()}
        for rows in 10**5, 10**6:
            pair = times[rows], times[rows // 10]
            yield compare_times(f"{name}, {rows:,}", *pair, "a tenth the rows", 12)


BENCHMARKS = {
    "wide": speed_matrix.measure_wide,
    "narrow": speed_matrix.measure_narrow,
    "layouts": speed_matrix.measure_layouts,
    "loops": speed_matrix.measure_loops,
    "awkward": speed_matrix.measure_missing,
    "floats": speed_matrix.measure_floats,
    "threads": speed_matrix.measure_threads,
    "blocks": speed_matrix.measure_blocks,
    "wide_scan": speed_matrix.measure_wide_scan,
    "clusters": speed_clusters.measure_clusters,
    "cluster_threads": speed_clusters.measure_cluster_threads,
    "gigr": measure_gigr,
    "dependence": measure_dependence,
    "scaling": measure_scaling,
    "scan": speed_command.measure_scan,
    "memory": speed_command.measure_memory,
    "command": speed_command.measure_command,
    "starter": speed_workflow.measure_starter,
    "sweep": speed_workflow.measure_sweep,
    "cells": speed_workflow.measure_cells,
    "plot": speed_matrix.plot_scaling,
}
DEFAULT_ROWS = ["layouts", "wide", "blocks", "wide_scan", "clusters", "starter", "sweep", "cells"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"all, or any of {', '.join(BENCHMARKS)}"
    )
    names = parser.parse_args().rows or DEFAULT_ROWS
    names = list(BENCHMARKS) if names == ["all"] else names
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"ROW: expected one of {', '.join(BENCHMARKS)}, got {unknown[0]!r}")
    numba.set_num_threads(1)
    host = get_host_cpu_name()
    print(f"{os.cpu_count()} cores, {host}, compiled for {numba.config.CPU_NAME or host}")
    with threadpool_limits(1):
        for name in names:
            print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
            start = time.perf_counter()
            for measurement in BENCHMARKS[name]():
                print(measurement, flush=True)
            print(f"  ({time.perf_counter() - start:.0f} s)")


if __name__ == "__main__":
    main()
