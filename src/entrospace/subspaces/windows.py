"""The order-aware scan: windows of adjacent classes that hold more rows than chance allows."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from entrospace.arrays import Floats
from entrospace.errors import InputError
from entrospace.information.discretization import discretize_table
from entrospace.runtime.threads import map_in_threads
from entrospace.subspaces.window_kernel import find_densest_windows, list_spans
from entrospace.tables.table import Table

# Rows plus windows, over the pairs that a thread scans at a time: a few milliseconds of work.
BATCH_COST = 8_000_000


def choose_grid_size(row_count: int) -> int:
    """Choose the finest grid, up to 128 bins a side, that leaves a row in an average cell."""
    return 1 << min(7, max(2, math.isqrt(row_count).bit_length() - 1))


def window_evidence(values: ArrayLike) -> Floats:
    """Compute the evidence against independence of each pair of columns, from rank windows.

    Each entry is -log of the exact p-value of the pair's fullest window, with Šidák's correction
    for the windows tried in that pair. The diagonal is zero.

    >>> x = np.random.default_rng(0).random((1000, 3))
    >>> x[:40, :2] = 0.5 + x[:40, :2] / 50
    >>> (window_evidence(x) > 10).sum(axis=0).tolist()
    [1, 1, 0]
    """
    values = np.asarray(values, dtype=float)
    if values.ndim != 2:
        raise InputError(f"values must be rows by variables, but have {values.ndim} dimensions")
    size, pairs = choose_grid_size(len(values)), np.transpose(np.triu_indices(values.shape[1], 1))
    table = Table(tuple(range(values.shape[1])), values)
    classes = discretize_table(table, n_classes=size).astype(np.int8, copy=False)
    window_count = len(list_spans(size)) ** 2
    step = max(16, BATCH_COST // (len(values) + window_count))
    batches = np.split(np.ascontiguousarray(pairs), range(step, len(pairs), step))
    scan = partial(find_densest_windows, classes, size)
    single = np.concatenate(map_in_threads(scan, batches, worthwhile=len(batches) > 2))
    # Beyond this the correction equals Bonferroni's, which needs no tiny numbers.
    moderate = np.minimum(single, 50)
    with np.errstate(divide="ignore"):
        corrected = -np.log(-np.expm1(window_count * np.log1p(-np.exp(-moderate))))
    matrix = np.zeros((values.shape[1],) * 2)
    matrix[pairs[:, 0], pairs[:, 1]] = corrected + (single - moderate)
    return matrix + matrix.T
