"""Wall time, CPU time and disk writes of whole runs of the workflow, on two cores.

BASELINE names the `entrospace` command of another installation, to compare with.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from speed_timing import Measurement, compare_times, format_seconds, measure_time

import entrospace

COMMAND = str(Path(sys.executable).with_name("entrospace"))
BASELINE = os.environ.get("BASELINE")


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    written_mb: float


def run_study(command: str, config: str, *options: str, repeats: int = 1) -> list[Usage]:
    """Run the YAML `config` in a new directory `repeats` times, and return the usage of each."""
    usages = []
    arguments = [command, "study", "--configfile", "study.yaml", "--cores", "2", "--", *options]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "study.yaml").write_text(config)
        for _ in range(repeats):
            before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            subprocess.run(arguments, cwd=directory, capture_output=True, check=True)
            after, end = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            written_bytes = 512 * (after.ru_oublock - before.ru_oublock)
            usages.append(Usage(end - start, sum(after[:2]) - sum(before[:2]), written_bytes / 1e6))
    return usages


def compare_runs(
    label: str, actual: Usage, baseline: Usage, target: float
) -> Iterator[Measurement]:
    for clock, ours, theirs in zip(("wall", "CPU"), actual, baseline, strict=False):
        details = format_seconds(ours, theirs)
        yield Measurement(f"{label}, {clock}", details, theirs / ours, "x baseline", target)


def format_config(**sweep: Any) -> str:
    return yaml.safe_dump({"sweeps": [{"name": "timed", **sweep}]}, sort_keys=False)


def compute_matrices() -> None:
    values = entrospace.subspace_clusters().values
    for classing in ("nested_means", "equal_count"):
        entrospace.mce_matrix(values, classing=classing)


def measure_starter() -> Iterator[Measurement]:
    """the starter config with compiled code cached, and its repetition with nothing to do"""
    config = (Path(__file__).parents[1] / "config/examples/starter.yaml").read_text()
    run_study(COMMAND, config)
    actual = run_study(COMMAND, config, repeats=2)
    baseline = run_study(BASELINE, config, repeats=2) if BASELINE else [None, None]
    for label, usage, other in zip(("first run", "nothing to do"), actual, baseline, strict=True):
        yield Measurement(label, "", usage.seconds, "s")
        if other:
            yield from compare_runs(label, usage, other, 2)


def measure_sweep() -> Iterator[Measurement]:
    """a recovery sweep of mce: 40 cells of 100 replicates, 10,000 x 15"""
    vary = {"position": [0, 0.5, 1, 1.5, 2], "density": [1, 0.2, 0.1, 0.05], "rotation": [0, 30]}
    config = format_config(replicates=100, vary=vary, methods=["mce"])
    (actual,) = run_study(COMMAND, config)
    times = actual.cpu_seconds / 4000, measure_time(compute_matrices)[0]
    label = "per dataset, against data and matrices"
    yield compare_times(label, *times, "the library")
    yield Measurement("written", "", actual.written_mb, "MB")
    if BASELINE:
        (baseline,) = run_study(BASELINE, config)
        yield from compare_runs("time", actual, baseline, 3)
        yield Measurement("writes", "", baseline.written_mb / actual.written_mb, "x fewer", 10)


def measure_cells() -> Iterator[Measurement]:
    """a skew sweep of 20,000 cells, each one replicate of 20 to 29 rows, against 2,000"""
    times = []
    for count in (2000, 200):
        vary = {"skew": [i / 1000 for i in range(count)], "rows": list(range(20, 30))}
        config = format_config(study="skew", replicates=1, vary=vary)
        times.append(run_study(COMMAND, config)[0].seconds)
    yield compare_times("time", *times, "a tenth", maximum=12)
