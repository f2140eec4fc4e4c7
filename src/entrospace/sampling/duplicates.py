"""Distinguish duplicate rows from rows that coincide under the null model.

Coincidences come with partial matches. Let a and b rows differ from a given row in only one of two
sets of columns, and c rows in both. If the sets are independent, its expected count is a b / c.
"""

import math
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.special import gammainc

from entrospace.arrays import Floats, Ints
from entrospace.tables.table import Table

Hashes = NDArray[np.uint64]

LATENT_CLASS_FACTOR = 4  # by which a class of a quarter of the rows raises an expected count
TAIL_PROBABILITY = 0.2  # a count with a smaller Poisson tail is attributed to duplicates
MAX_EXPECTED_COUNT = 2  # where most rows expect more, duplicates cannot be identified
MIN_Z_SCORE = 2.5  # by which repeats must exceed their null expectation
MAX_CATEGORY_PATTERNS = 12  # so few unique rows are the levels of one categorical variable
MIN_CELLS_PER_ROW = 4  # with fewer possible rows for each observed one, the table is saturated
MIN_EXPECTED_OVERLAP = 2.5  # rows that two independent flags would share, to infer mutual exclusion
MAX_GROUPED_CELLS, CHUNK_CELLS = 2**20, 2**16  # these bound time and memory


def find_first_occurrences(table: Table) -> Ints:
    """Find, for each row, its own index or that of the row that it duplicates."""
    values, origin = table.values, np.arange(len(table.values))
    if values.shape[1] < 2 or any(pd.Index(hash_rows(values[:, :k])).is_unique for k in (2, 32)):
        return origin
    pattern = pd.factorize(hash_rows(values))[0]
    counts, order = np.bincount(pattern), pattern.argsort(kind="stable")
    if len(counts) <= MAX_CATEGORY_PATTERNS:
        return origin
    starts = counts.cumsum() - counts
    first, kept = order[starts], counts // np.gcd.reduce(counts)  # the whole table was repeated
    if kept.max() > 1:
        kept = _count_coincidences(values[first], kept, table.categorical.all())
    duplicates = order[origin >= np.repeat(starts + kept, counts)]
    origin[duplicates] = first[pattern[duplicates]]
    return origin


def hash_rows(values: Floats, columns: Ints | None = None) -> Hashes:
    """Hash each row's cells in `columns`, or in all. Hashes of disjoint columns add up."""
    columns = np.arange(values.shape[1]) if columns is None else columns
    salts = pd.util.hash_array(columns + 1)
    keys, step = np.empty(len(values), np.uint64), 1 + CHUNK_CELLS // max(len(columns), 1)
    for row in range(0, len(values), step):
        cells = values[row : row + step, columns] + 0.0  # turns -0.0 into 0.0
        cells[np.isnan(cells)] = np.nan
        bits = cells.view(np.uint64) ^ salts
        for _ in range(2):
            bits ^= bits >> np.uint64(32)
            bits *= np.uint64(0x9E3779B97F4A7C15)
        keys[row : row + step] = bits.sum(axis=1)
    return keys


def _count_coincidences(values: Floats, counts: Ints, is_categorical: np.bool) -> Ints:
    """Count each unique row's occurrences that the null model explains: at least one."""
    parts, level_counts = _hash_column_parts(values, counts)
    cells_per_row = math.prod(level_counts) / counts.sum()
    is_confounded = len(parts) == 2 and (is_categorical or cells_per_row <= MIN_CELLS_PER_ROW**2)
    if len(parts) == 1 or is_confounded or (is_categorical and len(counts) == max(level_counts)):
        return counts  # a dependence of two variables cannot be told from duplicates
    estimates, dependence = _estimate_expected_counts(parts, counts)
    means, saturated = estimates.max(axis=0), cells_per_row <= MIN_CELLS_PER_ROW
    upper = max(LATENT_CLASS_FACTOR, dependence) * means + 1e-9
    tail = gammainc(counts, upper) / gammainc(1, upper)  # Poisson, given that the row occurs
    kept = np.where(tail < TAIL_PROBABILITY, np.minimum(counts, 1 + means.astype(np.intp)), counts)
    if saturated or not _is_excess(counts - kept, upper[upper < 2 * TAIL_PROBABILITY]):
        kept = counts.copy()
    # Where no single count is significant, the rare rows together may still repeat too often.
    rare = (means <= 2 * MAX_EXPECTED_COUNT) & ((means > 0) | (not saturated))
    null = max(dependence * estimates[:, rare] + 1e-9, key=_compute_expected_repeats)
    if np.median(estimates) <= MAX_EXPECTED_COUNT and _is_excess(counts[rare] - 1, null):
        genuine = 1.0
        for _ in range(5):  # duplicates raised the estimates by one over the genuine fraction
            expected = _compute_expected_repeats(null * genuine)
            genuine = (len(null) + expected) / counts[rare].sum()
        fraction = min(1, expected / max((kept[rare] - 1).sum(), 1))
        rare |= means * genuine <= LATENT_CLASS_FACTOR * MAX_EXPECTED_COUNT
        rounding = estimates[:, rare].sum(axis=0) * 1e5 % 1  # pseudorandom, and order-invariant
        kept[rare] = 1 + ((kept[rare] - 1) * fraction + rounding).astype(np.intp)
    present = np.count_nonzero(~np.isnan(values), axis=1)  # nearly empty rows coincide freely
    return np.where(present <= min(2, (values.shape[1] - 1) // 2), counts, kept)


def _hash_column_parts(values: Floats, counts: Ints) -> tuple[Hashes, list[float]]:
    """Hash the rows in a few parts of the columns, and count the levels of each column.

    Mutually exclusive flags are one variable. Columns are sorted by how often their values recur,
    which no order, unit or label changes. A large table keeps its own order, in fewer parts.
    """
    if values.size * max(values.shape[1] / 512, 1) > MAX_GROUPED_CELLS:
        order, part_count = (variables := np.arange(values.shape[1])), 4
        level_counts = [float(len(pd.unique(column))) for column in values.T[:64]]
    else:
        codes = [pd.factorize(column, use_na_sentinel=False)[0] for column in values.T]
        shared = np.array([np.bincount(code, counts)[code] for code in codes])
        recurrence = [np.square(np.bincount(code)).sum() for code in codes]
        order = np.lexsort([shared.sum(axis=1), shared**2 @ counts, shared @ counts, recurrence])
        level_counts = [code.max() + 1.0 for code in codes]
        flags = 1.0 * ((2 * shared < counts.sum()) & np.equal(level_counts, 2)[:, None])[order]
        overlaps = np.outer(sizes := flags @ counts, sizes) / counts.sum()
        is_exclusive = (flags @ flags.T == 0) & (overlaps >= MIN_EXPECTED_OVERLAP)
        variables, part_count = connected_components(is_exclusive)[1], 6
    parts = variables * part_count // (variables.max() + 1)
    hashes = np.array([hash_rows(values, order[parts == part]) for part in np.unique(parts)])
    return hashes, list(map(float, level_counts))


def _estimate_expected_counts(parts: Hashes, counts: Ints) -> tuple[Floats, float]:
    """Estimate each unique row's count from each bipartition, and each pair, of the `parts`.

    Also estimates the factor by which dependence among the parts raises the rate of collisions.
    """
    bits, whole = 1 << np.arange(len(parts)), (1 << len(parts)) - 1
    matches = np.empty((whole + 1, len(counts)), np.float32)  # other rows, equal outside a subset
    for subset in range(whole + 1):
        codes = pd.factorize(parts[subset & bits == 0].sum(axis=0))[0]
        matches[subset] = np.bincount(codes, counts)[codes] - counts
    pairs = [*((a, whole - a) for a in range(1, whole // 2 + 1)), *combinations(bits, 2)]
    a, b = np.transpose(pairs)
    estimates = matches[a] * matches[b] / (matches[a + b] - matches[a] - matches[b] + 1)
    rates, size = matches @ counts / float(counts.sum()) ** 2, (len(parts) + 1) // 2
    halves = bits[:size], bits[-size:]
    ratio = min(rates[whole - half.sum()] / (rates[whole - half].prod() or 1) for half in halves)
    return estimates.astype(float), max(ratio, 1) ** 2


def _compute_expected_repeats(means: Floats) -> float:
    """Compute the expected repeats of rows with zero-truncated Poisson counts."""
    return float((means / -np.expm1(-means) - 1).sum())


def _is_excess(repeats: Ints, means: Floats) -> bool:
    expected = _compute_expected_repeats(means)
    return bool(repeats.sum() > expected + MIN_Z_SCORE * math.sqrt(expected))
