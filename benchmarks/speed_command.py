"""Time and memory of whole processes."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from speed_timing import Measurement, format_shape, generate_planted_table

COMMAND = str(Path(sys.executable).with_name("entrospace"))

# A child inherits its parent's peak RSS, so a small launcher starts the measured process.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""
CALL = """
import numpy as np, entrospace
values = np.random.default_rng(0).standard_normal(({rows}, {variables}))
values += {shared} * np.random.default_rng(1).standard_normal(({rows}, 1))
entrospace.{function}(values)
"""


class ProcessResult(NamedTuple):
    wall_time: float
    cpu: float
    peak: float
    output: bytes


def run_command(*command: Any, **environment: str) -> ProcessResult:
    """Run `command`, and return its times, peak RSS in bytes and output."""
    *output, last = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *map(str, command)],
        stdout=subprocess.PIPE,
        env=os.environ | environment,
        check=True,
    ).stdout.splitlines()
    wall_time, cpu, peak = map(float, last.split())
    return ProcessResult(
        wall_time, cpu, peak * (1 if sys.platform == "darwin" else 1024), b"\n".join(output)
    )


def format_peak_memory(
    label: str, result: ProcessResult, rows: int, variables: int, maximum: float
) -> Measurement:
    size = 8 * variables * (rows + variables)
    detail = f"{result.peak / 1e6:,.0f} MB, {result.cpu:.3g} s"
    return Measurement(label, detail, result.peak / size, "x table + matrix", maximum=maximum)


def write_table(values: Any, path: Path) -> Path:
    import pyarrow
    import pyarrow.csv

    columns = {f"V{j + 1}": column.round(6) for j, column in enumerate(values.T)}
    pyarrow.csv.write_csv(pyarrow.table(columns), path)
    return path


def measure_scan() -> Iterator[Measurement]:
    """Peak memory and CPU time of entrospace scan on a large CSV file"""
    for rows, variables in (10**6, 50), (2000, 5000):
        with tempfile.TemporaryDirectory() as directory:
            run_command(
                COMMAND,
                "scan",
                write_table(generate_planted_table(1000, 300), Path(directory, "warm.csv")),
            )
            file = write_table(
                generate_planted_table(rows, variables), Path(directory, "table.csv")
            )
            result = run_command(COMMAND, "scan", file, "--json")
        blocks = [block["variables"] for block in json.loads(result.output)["blocks"]]
        if not any({"V8", "V9", "V10", "V11", "V12"} <= set(block) for block in blocks):
            raise AssertionError(f"expected a block with V8 to V12, got {blocks}")
        yield format_peak_memory(format_shape(rows, variables), result, rows, variables, 3)


def measure_memory() -> Iterator[Measurement]:
    """Peak memory of the whole process, on wide tables"""
    for function, rows, variables, shared in (
        ("scan", 60, 20_000, 0),
        ("find_blocks", 2000, 5000, 1),
    ):
        for columns in 500, variables:  # the first compiles
            code = CALL.format(function=function, rows=rows, variables=columns, shared=shared)
            result = run_command(sys.executable, "-c", code)
        label = f"{function}, {format_shape(rows, variables)}{' related' * shared}"
        yield format_peak_memory(label, result, rows, variables, 1.5)


def measure_command() -> Iterator[Measurement]:
    """Startup time of the command"""
    with tempfile.TemporaryDirectory() as directory:
        file = write_table(generate_planted_table(1000, 15), Path(directory, "small.csv"))
        for name, arguments, maximum in (
            ("--help", ["--help"], 0.3),
            ("scan, 1,000 x 15", ["scan", file], 2),
        ):
            elapsed = min(run_command(COMMAND, *arguments).wall_time for _ in range(3))
            yield Measurement(name, "", elapsed, "s", maximum=maximum)
        cpu = run_command(
            COMMAND, "scan", file, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=directory)
        ).cpu
        yield Measurement("the first scan, which compiles", "", cpu, "s")
