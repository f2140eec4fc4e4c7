"""Timers, input tables and output formatting for the benchmarks."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba.core.event import install_recorder

import entrospace

LONG_CALL_SECONDS = 2  # imports and loading compiled code are then a small part of a call


@dataclass(frozen=True)
class Measurement:
    """A measured `value` with its optional target, `minimum` or `maximum`."""

    label: str
    detail: str
    value: float
    unit: str
    minimum: float | None = None
    maximum: float | None = None

    def __str__(self) -> str:
        status = ""
        if self.minimum:
            status = f"{'meets' if self.value >= self.minimum else 'MISSES'} >= {self.minimum}"
        elif self.maximum:
            status = f"{'meets' if self.value <= self.maximum else 'MISSES'} <= {self.maximum}"
        value = f"{self.value:.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"  {self.label:<42}{self.detail:<24}{value:>6} {self.unit:<19}{status}".rstrip()


def measure_time(
    function: Callable[[], Any],
    clock: Callable[[], float] = time.process_time,
    min_seconds: float = 0.5,
) -> Any:
    """Return the minimum time of `function` over `min_seconds` of calls, and its result.

    A call that compiles does not count. One call suffices if it takes `LONG_CALL_SECONDS`.
    """
    times: list[float] = []
    while sum(times) < (min_seconds if len(times) > 1 else LONG_CALL_SECONDS):
        with install_recorder("numba:compile") as compilations:
            start = clock()
            result = function()
            elapsed = clock() - start
        times += [] if compilations.buffer else [elapsed]
    return min(times), result


def measure_thread_scaling(function: Callable[[], Any]) -> tuple[Any, Any]:
    """Measure wall time on two threads and on one."""
    one = measure_time(function, time.perf_counter)
    numba.set_num_threads(2)
    two = measure_time(function, time.perf_counter)
    numba.set_num_threads(1)
    return two, one


def generate_normal_table(rows: int, variables: int) -> Any:
    return np.random.default_rng(0).standard_normal((rows, variables))


def generate_planted_table(rows: int, variables: int) -> Any:
    """Generate the notes' experiment 6.2, with cluster sizes proportional to `rows`."""
    return entrospace.subspace_clusters(
        rows=rows, variables=variables, position=2, density=rows / 10_000
    ).values


def compare_times(
    label: str, actual: float, baseline: float, unit: str, maximum: float | None = None
) -> Measurement:
    """Express the time `actual` as a multiple of the time `baseline`."""
    detail = format_seconds(actual, baseline)
    return Measurement(label, detail, actual / baseline, f"x {unit}", maximum=maximum)


def format_shape(rows: int, variables: int) -> str:
    return f"{rows:,} x {variables:,}"


def format_seconds(*times: float) -> str:
    return " vs ".join(f"{t * 1000:.3g} ms" if t < 0.9995 else f"{t:.3g} s" for t in times)


def compare_timings(
    label: str,
    actual: tuple[float, Any],
    peer: str,
    baseline: tuple[float, Any],
    target: float | None,
) -> Measurement:
    np.testing.assert_allclose(
        actual[1], baseline[1], atol=1e-9, err_msg=f"{label}: {peer} differs"
    )
    return Measurement(
        label, format_seconds(actual[0], baseline[0]), baseline[0] / actual[0], f"x {peer}", target
    )
