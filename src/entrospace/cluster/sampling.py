"""The rows and columns that are fitted, chosen by their values and never by their order."""

import numpy as np
import pandas as pd

from entrospace.arrays import Floats, Ints, Mask
from entrospace.cluster import constants
from entrospace.errors import InputError
from entrospace.runtime.threads import map_chunks
from entrospace.tables.table import Table

# Limits of cost: the rows that screen for redundant columns, and the pairs that are screened.
SCREENED_ROWS, MAX_SCREENED_PAIRS = 500, 4000


def check_not_distances(table: Table) -> None:
    """Raise an InputError for distances or similarities, whose rows lie on a curved surface."""
    values = table.values
    is_square = constants.MIN_CLUSTER_SIZE <= len(values) == values.shape[1]
    if is_square and np.ptp(values.diagonal()) == 0 and np.allclose(values[:100], values.T[:100]):
        raise InputError(
            f"data is a symmetric {len(values)} x {len(values)} matrix with a constant diagonal, "
            "such as one of distances; expected rows by variables. Embed it first, as with "
            "sklearn.manifold.MDS"
        )


def draw_rows(table: Table, rows: Ints, limit: int, seed: int) -> Ints:
    """Draw at most `limit` of `rows`, in a pseudo-random order that only their values determine.

    Any prefix is a random sample. Rows are sorted by their distance from the centre before the
    draw, so units and the order of the rows and columns do not change it.
    """
    values = table.values

    def compute_range(part: slice) -> Floats:
        cells = values[part]
        if np.isfinite(ends := np.array([cells.min(axis=0), cells.max(axis=0)])).all():
            return ends
        finite = np.isfinite(cells)
        ends[0] = cells.min(axis=0, where=finite, initial=1e308)
        ends[1] = cells.max(axis=0, where=finite, initial=-1e308)
        return ends

    ranges = np.array(map_chunks(compute_range, values.shape, 256))
    low, high = ranges[:, 0].min(axis=0) / 2, ranges[:, 1].max(axis=0) / 2
    with np.errstate(over="ignore"):
        scale = 0.5 / np.where(high > low, high - low, np.inf)
    # A level's code is arbitrary, so its frequency stands for it.
    frequencies = {j: _compute_frequencies(values[:, j]) for j in np.flatnonzero(table.categorical)}

    def compute_offsets(part: slice) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):
            offsets = values[part] - (low + high)
            offsets *= scale
        for j, frequency in frequencies.items():
            offsets[:, j] = frequency[part]
        return np.asarray(np.fmin(np.fmax(offsets, -2, out=offsets), 2, out=offsets))

    def compute_distances(part: slice) -> Floats:
        offsets = compute_offsets(part)
        return np.asarray(np.einsum("ij,ij->i", offsets, offsets))

    distances = np.concatenate(map_chunks(compute_distances, values.shape))[rows].round(11)
    order, rng = np.argsort(distances), np.random.default_rng(seed)
    if (np.diff(distances[order]) == 0).any():
        # Rows at one distance, as in a table of flags, are ordered by a projection that the column
        # means determine, and where those tie too by one that the column order does.
        sums = map_chunks(lambda part: compute_offsets(part).sum(axis=0), values.shape)
        means = (np.sum(sums, axis=0) / len(values)).round(9)
        weights = np.array([np.sqrt(np.arange(2, len(means) + 2)), np.sin(1000 * means)])
        codes = np.where(table.categorical, np.nan_to_num(values[rows]), 0) if frequencies else 0
        keys = np.vstack(map_chunks(lambda part: compute_offsets(part) @ weights.T, values.shape))[
            rows
        ]
        order = np.lexsort(
            [
                np.sum(codes * weights[0], axis=-1) + keys[:, 0].round(9),
                keys[:, 1].round(9),
                distances,
            ]
        )
    return np.asarray(rows[order[rng.choice(len(rows), min(limit, len(rows)), replace=False)]])


def find_redundant_columns(table: Table, sample: Floats) -> Mask:
    """Find the columns that only record how the table was made, given some of its rows.

    They are dates in a few bursts, such as field seasons, the times of a series whose design is
    attached, and banded copies of a numeric column.
    """
    redundant = np.zeros(len(table.names), dtype=bool)
    redundant[list(table.design.clocks if table.design else ())] = True
    for name, origin in table.origins.items():
        if isinstance(origin, pd.Timestamp) and name in table.names:
            dates = sample[:, j := table.names.index(name)]
            spacings = np.sort(np.diff(np.unique(dates[np.isfinite(dates)])))[::-1]
            longest = spacings[: min(10, len(spacings) // 5 + 1)]
            redundant[j] |= longest.sum() > constants.BURST_FRACTION * spacings.sum()
    sample = sample[:SCREENED_ROWS]
    ordered = np.sort(sample, axis=0)
    value_counts = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
    # With at most one band for five values, chance does not give contiguous bands.
    banded = np.flatnonzero((value_counts > 1) & (5 * value_counts <= value_counts.max(initial=0)))
    sources = np.flatnonzero(~table.categorical & (value_counts > constants.MIN_CONTINUOUS_VALUES))
    for j in sources.tolist() if 0 < len(banded) * len(sources) <= MAX_SCREENED_PAIRS else ():
        rows = np.argsort(sample[:, j])[: np.count_nonzero(~np.isnan(sample[:, j]))]
        bands = sample[np.ix_(rows, banded)]
        changes = bands[1:] != bands[:-1]
        is_function = ~changes[ordered[1 : len(rows), j] == ordered[: len(rows) - 1, j]].any(axis=0)
        is_contiguous = changes.sum(axis=0) + 1 == value_counts[banded]
        redundant[banded] |= (
            is_function & is_contiguous & (5 * value_counts[banded] <= value_counts[j])
        )
    return redundant & ~redundant.all()


def _compute_frequencies(codes: Floats) -> Floats:
    levels = np.nan_to_num(codes, nan=-1).astype(np.intp) + 1
    return np.asarray(np.bincount(levels)[levels] / len(levels))
