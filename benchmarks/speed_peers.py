"""Baseline implementations of the MCE and GIGR matrices."""

import shutil
import subprocess
import tempfile
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import homogeneity_score, mutual_info_score

# Factors are praznik's fastest input. Their construction and R's startup are not timed.
PRAZNIK = """
a <- commandArgs(TRUE); rows <- as.integer(a[2]); variables <- as.integer(a[3])
codes <- matrix(readBin(a[1], "integer", rows * variables), rows)
data <- as.data.frame(lapply(seq_len(variables), function(j) factor(codes[, j])),
                      col.names = paste0("V", seq_len(variables)))
run <- function() praznik::miMatrix(data, zeroDiag = FALSE, threads = 1)
cpu <- function(times) sum(system.time(for (i in seq_len(times)) result <<- run())[1:2]) / times
invisible(loadNamespace("praznik")); best <- cpu(1)
if (best < 1) best <- min(replicate(3, cpu(ceiling(0.1 / max(best, 0.001)))))
writeBin(c(best, result), a[1])
"""


@cache
def has_praznik() -> bool:
    command = ["Rscript", "-e", "library(praznik)"]
    return bool(shutil.which("Rscript")) and not (
        subprocess.run(command, capture_output=True).returncode
    )


def run_praznik(bins: NDArray[np.integer]) -> tuple[float, NDArray[np.float64]]:
    """Return the CPU seconds of `miMatrix` on `bins` (rows x variables), and its result as MCE."""
    with tempfile.TemporaryDirectory() as directory:
        script, file = Path(directory, "peer.R"), Path(directory, "numbers")
        script.write_text(PRAZNIK)
        bins.T.astype(np.int32).tofile(file)
        subprocess.run(["Rscript", script, file, *map(str, bins.shape)], check=True)
        numbers = np.fromfile(file)
    return numbers[0], _convert_to_mce(numbers[1:].reshape(bins.shape[1], -1), bins)


def compute_mce_with_bincount(bins: NDArray[np.integer]) -> NDArray[np.float64]:
    columns = np.ascontiguousarray(bins.T, dtype=np.intp)
    size = columns.max() + 1
    joint = np.diag([_compute_entropy(column) for column in columns])
    for x, column in enumerate(columns):
        scaled = column * size
        for y in range(x):
            joint[x, y] = joint[y, x] = _compute_entropy(scaled + columns[y])
    return _convert_to_mce(joint.diagonal() + joint.diagonal()[:, None] - joint, bins)


def compute_mce_with_quantiles(values: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """Discretize with `np.quantile` at the notes' ranks, then count with `np.bincount`."""
    fractions = (np.rint(np.arange(1, count) * len(values) / count) - 1) / (len(values) - 1)
    columns = np.ascontiguousarray(values.T)
    bins = [np.quantile(x, fractions, method="nearest").searchsorted(x) for x in columns]
    return compute_mce_with_bincount(np.array(bins).T)


def compute_mce_with_sklearn(bins: NDArray[np.integer]) -> NDArray[np.float64]:
    information = np.diag([_compute_entropy(column) for column in bins.T])
    for x, y in combinations(range(bins.shape[1]), 2):
        information[x, y] = information[y, x] = mutual_info_score(bins[:, x], bins[:, y])
    return _convert_to_mce(information, bins)


def compute_homogeneity_matrix(runs: NDArray[np.integer]) -> NDArray[np.float64]:
    return np.array([[homogeneity_score(y, x) for y in runs] for x in runs])


def _compute_entropy(codes: NDArray[np.integer]) -> float:
    counts = np.bincount(codes)
    fractions = counts[counts > 0] / len(codes)
    return -fractions @ np.log(fractions)


def _convert_to_mce(
    information: NDArray[np.float64], bins: NDArray[np.integer]
) -> NDArray[np.float64]:
    scaled = (information.diagonal() - information) / np.log(bins.max(axis=0) + 1.0)
    return np.maximum(scaled, scaled.T)
