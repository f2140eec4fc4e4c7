"""The rows and continuous columns that the search sees, in standard units."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import entr, ndtri

from entrospace.arrays import Floats, Ints, Mask
from entrospace.cluster import constants
from entrospace.cluster.sampling import draw_rows, find_redundant_columns
from entrospace.runtime.threads import map_chunks
from entrospace.tables.table import Table

# Limits of cost.
MAX_CELLS, ROW_LIMITS, MAX_VARIABLES = 5_000_000, (10_000, 200_000), 1000
# Standard values are clipped here, so that their squares can be summed.
MAX_VALUE = 1e50
# The standard deviation of a normal column in standard units.
NORMAL_SD = -0.5 / ndtri(constants.TAIL_FRACTION)
# The interquartile range of a standard normal distribution.
NORMAL_IQR = 2 * float(ndtri(0.75))


@dataclass(frozen=True, eq=False)
class Units:
    """The median and the trimmed range of some `columns` of a table."""

    columns: Ints
    medians: Floats
    ranges: Floats

    def __getitem__(self, variables: Ints | slice) -> Units:
        return Units(self.columns[variables], self.medians[variables], self.ranges[variables])

    def standardize_cells(self, cells: Floats) -> Floats:
        """Convert values of these columns, variables by rows, to standard units, in place."""
        with np.errstate(over="ignore"):
            cells -= self.medians[:, None]
            cells /= np.where(self.ranges > 0, self.ranges, np.nan)[:, None]
        return cells.clip(-MAX_VALUE, MAX_VALUE, out=cells)


class Sample(NamedTuple):
    """Some `rows` of a table in random order, and their standard `values`, variables by rows."""

    units: Units
    rows: Ints
    values: Floats


def draw_sample(table: Table, rows: Ints, seed: int) -> Sample:
    """Draw some of `rows` in the continuous variables, those with the roughest margins first.

    Rounded values are dequantized. Point masses and infinities become NaN, and shape no cluster.
    """
    columns = np.flatnonzero(~table.categorical)
    limit = int(np.clip(MAX_CELLS // max(1, len(columns)), *ROW_LIMITS))
    rows = draw_rows(table, rows, limit, seed)
    columns = columns[~find_redundant_columns(table, table.values[rows[:500]])[columns]]
    cells = np.empty((len(columns), len(rows)))
    units = Units(columns, np.zeros(len(columns)), np.zeros(len(columns)))
    steps, roughness = np.zeros((2, len(columns)))

    def copy_rows(part: slice) -> None:
        chunk = table.values[rows[part]].T
        cells[:, part] = chunk if len(columns) == len(chunk) else chunk[columns]

    def fit_units(part: slice) -> None:
        summary = _summarize_margins(cells[part])
        units.medians[part], units.ranges[part], steps[part], roughness[part] = summary
        units[part].standardize_cells(cells[part])

    map_chunks(copy_rows, (len(rows), len(table.names)), 256)
    map_chunks(fit_units, cells.shape, 1)
    kept = np.flatnonzero(units.ranges > 0)
    checksums = np.nansum(np.abs(cells[kept, :32]), axis=1).round(6)
    kept = kept[np.lexsort([checksums, -roughness[kept].round(6)])[:MAX_VARIABLES]]
    values, rng = cells[kept], np.random.default_rng(seed)
    for i in np.flatnonzero(steps[kept]):
        values[i] += steps[kept[i]] / units.ranges[kept[i]] * (rng.random(len(rows)) - 0.5)
    return Sample(units[kept], rows, values)


def _summarize_margins(raw: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Compute each variable's median, range, rounding step and roughness.

    The range of a discrete variable is 0. Point masses in `raw` are set to NaN.
    """
    raw[np.isinf(raw)] = np.nan
    ordered = np.sort(raw, axis=1)
    steps, value_counts = np.zeros(len(raw)), (~np.isnan(ordered)).sum(axis=1).astype(float)
    if (tied := np.flatnonzero((ordered[:, 1:] == ordered[:, :-1]).any(axis=1))).size:
        steps[tied], value_counts[tied], masses = _summarize_ties(ordered[tied])
        for j, is_mass in zip(tied[masses.any(axis=1)], masses[masses.any(axis=1)], strict=True):
            raw[j, np.isin(raw[j], ordered[j, is_mass])] = np.nan
            ordered[j] = np.sort(raw[j])
    last = np.maximum((~np.isnan(ordered)).sum(axis=1, keepdims=True) - 1, 0)
    tail = np.minimum(np.ceil(constants.TAIL_FRACTION * last).astype(np.intp), last)
    low, median, high = np.take_along_axis(ordered, np.hstack([tail, last // 2, last - tail]), 1).T
    with np.errstate(all="ignore"):
        continuous = (value_counts >= constants.MIN_CONTINUOUS_VALUES) & (high - low < np.inf)
        roughness = _compute_roughness(ordered, last, steps)
        return median, np.where(continuous, high - low, 0), steps, roughness


def _summarize_ties(ordered: Floats) -> tuple[Floats, Floats, Mask]:
    """Compute the rounding step and the perplexity of sorted variables, and their point masses.

    A point mass is marked at its first row, and counts towards neither of the others.
    """
    starts = ~np.isnan(ordered)
    present = starts.sum(axis=1)
    starts[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    variable, first = np.nonzero(starts)
    has_next = np.append(variable[1:] == variable[:-1], False)
    counts = np.where(has_next, np.roll(first, -1), present[variable]) - first
    neighbours = np.maximum(np.roll(counts, -1) * has_next, np.roll(counts * has_next, 1))
    is_mass = counts > constants.POINT_MASS_RATIO * (1 + neighbours)
    starts[variable, first] = is_mass
    counts[is_mass] = 0

    def sum_terms(terms: Floats | Ints | Mask) -> Floats:
        return np.bincount(variable, terms, len(ordered)).astype(float)

    perplexity = np.exp(sum_terms(entr(counts / np.maximum(sum_terms(counts), 1)[variable])))
    # The step is the geometric mean, over the rows, of the distance to the next value.
    distinct, weights = ordered[variable, first], counts * has_next
    with np.errstate(over="ignore"):
        spacings = np.where(weights > 0, np.roll(distinct, -1) - distinct, 1)
    logs = sum_terms(weights * np.log(spacings).clip(max=700)) / np.maximum(sum_terms(weights), 1)
    return np.where(sum_terms(counts > 1) > 0, np.exp(logs), 0), perplexity, starts


def _compute_roughness(ordered: Floats, last: Ints, steps: Floats) -> Floats:
    """Compute the largest second difference of each variable's log density, in standard errors."""
    roughness = np.zeros(len(ordered))
    for bins in (24, 60, 150):
        quantiles = np.take_along_axis(ordered, last * np.arange(1, bins) // bins, axis=1)
        widths = np.log(quantiles[:, 2:] - quantiles[:, :-2] + steps[:, None])
        curvature = np.abs(widths[:, :-4] - 2 * widths[:, 2:-2] + widths[:, 4:])
        curvature = np.where(np.isfinite(curvature), curvature, 0).max(axis=1)
        roughness = np.maximum(roughness, curvature * np.sqrt(last[:, 0] // bins))
    return roughness
