"""Benchmarks of `mce_matrix`, `find_blocks` and `scan`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
import speed_peers as peers
from speed_plot import plot_times
from speed_timing import (
    Measurement,
    compare_times,
    compare_timings,
    format_shape,
    generate_normal_table,
    generate_planted_table,
    measure_thread_scaling,
    measure_time,
)

import entrospace
from entrospace.information.discretization import compute_bin_count

PLOT = Path(__file__).parents[1] / "docs" / "performance.png"


def generate_codes(rows: int, variables: int) -> pd.DataFrame:
    """Generate independent discrete columns with the notes' number of bins."""
    codes = np.random.default_rng(0).integers(compute_bin_count(rows), size=(rows, variables))
    return pd.DataFrame(codes.astype(np.int32))


def measure_matrix_time(data: Any) -> tuple[float, Any]:
    return measure_time(lambda: entrospace.mce_matrix(data, classing=None))


def compare_with_praznik(shapes: list[tuple[int, int]], target: float) -> Iterator[Measurement]:
    if not peers.has_praznik():
        print("  praznik is not installed; using the bincount loop as baseline, without a target")
    for size in shapes:
        data = generate_codes(*size)
        if peers.has_praznik():
            yield compare_timings(
                format_shape(*size),
                measure_matrix_time(data),
                "praznik",
                peers.run_praznik(data.values),
                target,
            )
        else:
            baseline = measure_time(partial(peers.compute_mce_with_bincount, data.values))
            yield compare_timings(
                format_shape(*size), measure_matrix_time(data), "bincount", baseline, None
            )


def measure_wide() -> Iterator[Measurement]:
    """mce_matrix on discrete data, 1000 variables or more"""
    return compare_with_praznik([(200, 2000), (1000, 3000), (2000, 2000), (10_000, 1024)], 20)


def measure_narrow() -> Iterator[Measurement]:
    """mce_matrix on discrete data, fewer variables"""
    shapes = [(rows, variables) for rows in (10**4, 10**5, 10**6) for variables in (15, 50)]
    return compare_with_praznik([*shapes, (10_000, 200), (100_000, 200)], 5)


def measure_layouts() -> Iterator[Measurement]:
    """mce_matrix on discrete data, as a C-ordered array and as a DataFrame"""
    if not peers.has_praznik():
        print("  praznik is not installed")
        return
    for size in (9000, 18), (250_000, 60):
        array = np.ascontiguousarray(generate_codes(*size), np.int64)
        baseline = peers.run_praznik(array)
        for name, data in ("array", array), ("DataFrame", pd.DataFrame(array).copy()):
            yield compare_timings(
                f"{format_shape(*size)}, {name}", measure_matrix_time(data), "praznik", baseline, 5
            )


def measure_loops() -> Iterator[Measurement]:
    """mce_matrix on discrete data, against Python loops"""
    for size in (10_000, 15), (10_000, 200), (100_000, 50):
        data = generate_codes(*size)
        baseline = measure_time(partial(peers.compute_mce_with_bincount, data.values))
        yield compare_timings(
            format_shape(*size), measure_matrix_time(data), "bincount", baseline, 3
        )
    data = generate_codes(10_000, 15)
    baseline = measure_time(partial(peers.compute_mce_with_sklearn, data.values))
    yield compare_timings(
        format_shape(10_000, 15), measure_matrix_time(data), "scikit-learn", baseline, None
    )


def measure_missing() -> Iterator[Measurement]:
    """mce_matrix with 30% missing, against complete data"""
    for size in (2000, 2000), (100_000, 50):
        data = generate_codes(*size)
        incomplete = data.mask(generate_normal_table(*size) > 0.524, -1)
        times = (measure_matrix_time(table)[0] for table in (incomplete, data))
        yield compare_times(format_shape(*size), *times, "the time")


def measure_floats() -> Iterator[Measurement]:
    """mce_matrix from raw floats, against numpy's quantiles and a bincount loop"""
    for size in (10_000, 5), (10_000, 15), (10_000, 200), (10**6, 5), (10**6, 15):
        values = generate_normal_table(*size)
        baseline = measure_time(
            partial(peers.compute_mce_with_quantiles, values, compute_bin_count(size[0]))
        )
        actual = measure_time(partial(entrospace.mce_matrix, values))
        yield compare_timings(format_shape(*size), actual, "numpy", baseline, 3)


def measure_threads() -> Iterator[Measurement]:
    """mce_matrix on two threads, against one"""
    if numba.config.NUMBA_NUM_THREADS < 2:
        print("  skipped: NUMBA_NUM_THREADS must be at least 2")
        return
    for size in (2000, 5000), (10_000, 1000), (10**6, 50):
        work = partial(entrospace.mce_matrix, generate_codes(*size), classing=None)
        two, one = measure_thread_scaling(work)
        yield compare_timings(format_shape(*size), two, "one thread", one, 1.8)


def compare_with_matrix(
    label: str, function: Callable[[Any], Any], values: Any, maximum: float
) -> Measurement:
    actual, baseline = (
        measure_time(partial(f, values))[0] for f in (function, entrospace.mce_matrix)
    )
    return compare_times(label, actual, baseline, "mce_matrix", maximum)


def measure_blocks() -> Iterator[Measurement]:
    """find_blocks against mce_matrix. At 2,000 rows the tests count twice the bins."""
    noise = generate_normal_table(2000, 2000)
    factors = np.random.default_rng(1).standard_normal((2000, 100))
    for name, values in (
        ("two blocks", generate_planted_table(6000, 2000)),
        ("two blocks", generate_planted_table(2000, 2000)),
        ("100 blocks", noise + factors.repeat(20, axis=1)),
        ("one block of all", noise + factors[:, :1]),
    ):
        label = f"{format_shape(*values.shape)}, {name}"
        yield compare_with_matrix(label, entrospace.find_blocks, values, 2)


def measure_wide_scan() -> Iterator[Measurement]:
    """scan of a wide table with one cluster, against mce_matrix"""
    for rows, variables in (8000, 1500), (10_000, 2000):
        values = generate_normal_table(rows, variables)
        values[: rows // 20, :5] = 1 + values[: rows // 20, :5] / 10
        values = np.random.default_rng(1).permutation(values)
        yield compare_with_matrix(format_shape(rows, variables), scan_one_cluster, values, 8)


def scan_one_cluster(values: Any) -> None:
    if len(clusters := entrospace.scan(values).clusters) != 1:
        raise AssertionError(f"expected one cluster, got {clusters}")


def plot_scaling() -> Iterator[Measurement]:
    """Time against size, drawn to docs/performance.png"""
    tools: dict[str, Callable[[pd.DataFrame], tuple[float, Any]]] = {
        "entrospace": measure_matrix_time,
        "praznik": lambda data: peers.run_praznik(data.values),
        "np.bincount loop": lambda data: measure_time(
            partial(peers.compute_mce_with_bincount, data.values)
        ),
        "scikit-learn loop": lambda data: measure_time(
            partial(peers.compute_mce_with_sklearn, data.values)
        ),
    }
    if not peers.has_praznik():
        del tools["praznik"]
    panels = {
        "variables": [(2000, variables) for variables in (10, 30, 100, 300, 1000, 3000)],
        "rows": [(rows, 50) for rows in (1000, 10**4, 10**5, 10**6)],
    }
    points = []
    for axis, shapes in panels.items():
        slow_tools = set()
        for rows, variables in shapes:
            data = generate_codes(rows, variables)
            for tool in (tool for tool in tools if tool not in slow_tools):
                elapsed = tools[tool](data)[0]
                points.append((axis, rows, variables, tool, elapsed))
                if elapsed > 4:
                    slow_tools.add(tool)
    plot_times(pd.DataFrame(points, columns=["axis", "rows", "variables", "tool", "seconds"]), PLOT)
    return iter(())
