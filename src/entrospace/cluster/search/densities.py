"""The densities of the subspace mixture: a Gaussian component, and the background.

Data are variables by rows, in standard units. NaN is missing.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import uint64
from scipy.special import ndtri

from entrospace.arrays import Floats, Ints
from entrospace.runtime.jit import jit

LOG_2PI = math.log(2 * math.pi)
# The background's histogram has at most MAX_BINS bins, of at least MIN_BIN_ROWS rows.
MAX_BINS, MIN_BIN_ROWS = 16, 10
# Lighter rows are left out of a fit.
MIN_WEIGHT = 1e-4
# Sums may be reordered, so that they vectorize. NaN keeps its meaning.
compile_loops = jit(error_model="numpy", fastmath={"reassoc", "contract"}, _nrt=False)


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A normal distribution, with its log density at the mean.

    `root` is the inverse Cholesky factor of the correlation matrix, or empty for the identity.
    """

    mean: Floats
    sd: Floats
    root: Floats
    log_peak: float

    @classmethod
    def fit(
        cls, columns: Floats, weights: Floats | None = None, *, diagonal: bool = False
    ) -> Gaussian:
        """Fit weighted rows. Each moment comes from the rows that have its values.

        Correlations are shrunk towards 0, and are 0 under two rows for each variable.
        """
        if weights is None:
            columns, weights = np.ascontiguousarray(columns), np.ones(columns.shape[1])
        else:
            rows = (weights > MIN_WEIGHT).nonzero()[0]
            columns, weights = columns.take(rows, axis=1), weights[rows]
        count = len(columns)
        mean, sd, scaled = np.empty(count), np.empty(count), np.empty(columns.shape)
        size, is_complete, log_peak = _standardize_rows(columns, weights, mean, sd, scaled)
        if (shrinkage := (2 * count / size) ** 4) >= 1 or diagonal:
            return cls(mean, sd, np.empty((0, 0)), log_peak)
        products = scaled @ scaled.T
        if not is_complete:
            present = ~np.isnan(columns) * np.sqrt(weights)
            products *= size / np.maximum(present @ present.T, MIN_WEIGHT)
        root, ridge = np.zeros((count, count)), 1e-6
        # Moments of incomplete rows need not be positive definite. They are shrunk until they are,
        # and then as much again.
        while not _invert_cholesky(products, (1 - shrinkage) / size / (1 + ridge), root):
            ridge *= 2
        if ridge > 1e-6:
            _invert_cholesky(products, (1 - shrinkage) / size / (1 + 2 * ridge), root)
        return cls(mean, sd, root, log_peak + float(np.log(root.diagonal()).sum()))

    @property
    def whitener(self) -> Floats:
        """The matrix that maps offsets from the mean to independent standard normal variables."""
        return self.root / self.sd if self.root.size else np.diag(1 / self.sd)

    def whiten_rows(self, columns: Floats) -> tuple[Floats, Floats]:
        """Whiten rows, with their missing values at the conditional mode.

        Also returns each row's log density at the mode of the values that it has.
        """
        standard, log_peaks = np.empty(columns.shape), np.empty(columns.shape[1])
        precision = self.root.T @ self.root
        columns = np.ascontiguousarray(columns)
        _impute_rows(columns, self.mean, self.sd, precision, self.log_peak, standard, log_peaks)
        return self.root @ standard if self.root.size else standard, log_peaks

    def compute_distances(self, columns: Floats) -> Floats:
        """Compute each row's squared Mahalanobis distance."""
        whitened = self.whiten_rows(columns)[0]
        return np.asarray(np.einsum("ji,ji->i", whitened, whitened))

    def compute_log_density(self, columns: Floats) -> Floats:
        """Compute the log density of the values that each row has."""
        whitened, logs = self.whiten_rows(columns)
        logs -= np.einsum("ji,ji->i", whitened, whitened) / 2
        return logs

    def find_nearby_rows(self, columns: Floats, reach: float = 6) -> Ints:
        """Find the rows with some value and at most `reach` beyond the typical distance."""
        distances = np.full(columns.shape[1], np.inf)
        _sum_squares(np.ascontiguousarray(columns), self.mean, self.sd, distances)
        return (distances < (math.sqrt(len(columns)) + reach) ** 2).nonzero()[0]


@dataclass(frozen=True, eq=False)
class Margins:
    """Frequency polygons: each variable's `log_heights` and normal `scores` at its `knots`."""

    knots: Floats
    log_heights: Floats
    scores: Floats

    @classmethod
    def fit(cls, cells: Floats) -> Margins:
        """Fit equal-count bins with thin tails, or a uniform density where cells are too few."""
        knots, log_heights, levels = np.zeros((3, len(cells), MAX_BINS + 2))
        _fit_polygons(np.ascontiguousarray(np.sort(cells, axis=1)), knots, log_heights, levels)
        return cls(knots, log_heights, ndtri(levels))

    def evaluate_cells(self, columns: Floats) -> tuple[Floats, Floats]:
        """Compute the log density and the normal score of each cell."""
        logs, scores = np.empty((2, *columns.shape))
        columns = np.ascontiguousarray(columns)
        _interpolate_cells(columns, self.knots, self.log_heights, self.scores, logs, scores)
        return logs, scores


@dataclass(frozen=True, eq=False)
class Background:
    """The density of the rows of no cluster: `margins`, joined by a Gaussian copula if related.

    `copula` is the Gaussian of their normal scores.
    """

    margins: Margins
    copula: Gaussian | None

    @classmethod
    def fit(cls, cells: Floats) -> Background:
        """Fit the margins, and the copula where the Bayesian information criterion prefers it."""
        margins = Margins.fit(cells)
        copula = Gaussian.fit(margins.evaluate_cells(cells)[1])
        count, size = len(cells), max(cells.shape[1] - int(np.isnan(cells).sum(axis=1).max()), 1)
        gain = size * np.log(copula.root.diagonal()).sum()
        is_related = copula.sd.min() > 0.5 and 4 * gain > count * (count - 1) * math.log(size + 1)
        return cls(margins, copula if is_related else None)

    def compute_log_density(self, columns: Floats) -> Floats:
        """Compute the log density of the values that each row has."""
        logs, scores = self.margins.evaluate_cells(columns)
        densities: Floats = logs.sum(axis=0)
        if (copula := self.copula) is not None:
            log_peak = copula.log_peak - np.log(copula.root.diagonal()).sum()
            independent = Gaussian(copula.mean, copula.sd, np.empty((0, 0)), log_peak)
            densities += copula.compute_log_density(scores)
            densities -= independent.compute_log_density(scores)
        return densities


def compute_z_scores(columns: Floats) -> Floats:
    """Standardize each variable, with outliers winsorized and missing values at 0.

    Without winsorizing, one outlier would make any two variables correlate.
    """
    clipped, weights = np.ascontiguousarray(columns.clip(-1, 1)), np.ones(columns.shape[1])
    scores = np.empty(columns.shape)
    _standardize_rows(clipped, weights, np.empty(len(columns)), np.empty(len(columns)), scores)
    return scores


@compile_loops
def _standardize_rows(
    columns: Floats, weights: Floats, mean: Floats, sd: Floats, scaled: Floats
) -> tuple[float, bool, float]:
    """Fill `mean`, `sd`, and `scaled` with the z-scores times the roots of the weights.

    Returns the sum of the weights, whether no value is missing, and the diagonal log peak.
    """
    size, missing_count, log_peak = 0.0, 0, 0.0
    for i in range(len(weights)):
        size += weights[i]
    for j in range(len(columns)):
        count = total = squares = 0.0
        for i in range(len(weights)):
            is_missing = math.isnan(columns[j, i])
            missing_count += is_missing
            count += 0.0 if is_missing else weights[i]
            total += 0.0 if is_missing else weights[i] * columns[j, i]
        count = max(count, MIN_WEIGHT)
        mean[j] = centre = total / count
        for i in range(len(weights)):
            offset = (columns[j, i] - centre) * math.sqrt(weights[i])
            scaled[j, i] = offset = 0.0 if math.isnan(offset) else offset
            squares += offset * offset
        sd[j] = max(math.sqrt(squares / count), 1e-12)
        factor = 1 / sd[j]
        for i in range(len(weights)):
            scaled[j, i] *= factor
        log_peak += math.log(factor) - LOG_2PI / 2
    return max(size, MIN_WEIGHT), missing_count == 0, log_peak


@compile_loops
def _invert_cholesky(products: Floats, scale: float, root: Floats) -> bool:
    """Fill `root` with the inverse Cholesky factor of `scale * products` with a unit diagonal.

    Returns False if that is not positive definite. The upper triangle of `root` is scratch.
    """
    for j in range(len(root)):
        pivot = 1.0
        for k in range(j):
            entry = 0.0
            for m in range(k + 1):
                entry += root[k, m] * products[j, m] * scale
            root[k, j] = entry
            pivot -= entry * entry
        if pivot <= 1e-7:
            return False
        root[j, j] = 1 / math.sqrt(pivot)
        for m in range(j):
            entry = 0.0
            for k in range(m, j):
                entry -= root[k, j] * root[k, m]
            root[j, m], root[m, j] = entry * root[j, j], 0
    return True


@compile_loops
def _impute_rows(
    columns: Floats,
    mean: Floats,
    sd: Floats,
    precision: Floats,
    log_peak: float,
    standard: Floats,
    log_peaks: Floats,
) -> None:
    """Fill `standard` with z-scores, and `log_peaks` with the peak of each row's present values.

    Missing values take one Gauss-Seidel sweep, which is exact for a row that has only one.
    """
    missing_count = 0
    for i in range(len(log_peaks)):
        log_peaks[i] = log_peak
    for j in range(len(columns)):
        centre, factor = mean[j], 1 / sd[j]
        for i in range(len(log_peaks)):
            is_missing = math.isnan(columns[j, i])
            missing_count += is_missing
            standard[j, i] = 0.0 if is_missing else (columns[j, i] - centre) * factor
    for j in range(len(columns) if missing_count else 0):
        diagonal = precision[j, j] if len(precision) else 1.0
        log_width = (LOG_2PI - math.log(diagonal)) / 2 + math.log(sd[j])
        for i in range(len(log_peaks)):
            if math.isnan(columns[j, i]):
                slope = 0.0
                for k in range(len(precision)):
                    slope += precision[j, k] * standard[k, i]
                standard[j, i] = -slope / diagonal
                log_peaks[i] += log_width


@compile_loops
def _sum_squares(columns: Floats, mean: Floats, sd: Floats, sums: Floats) -> None:
    """Sum the squared z-scores that each row has. `sums` starts at inf, which stands for none."""
    for j in range(len(columns)):
        centre, factor = mean[j], 1 / sd[j]
        for i in range(len(sums)):
            score, before = (columns[j, i] - centre) * factor, sums[i]
            after = score * score + (before if before < np.inf else 0.0)
            sums[i] = before if math.isnan(score) else after


@compile_loops
def _fit_polygons(ordered: Floats, knots: Floats, log_heights: Floats, levels: Floats) -> None:
    """Fill in the polygon of each sorted variable, and its distribution function as `levels`."""
    for j in range(len(ordered)):
        count = ordered.shape[1]
        while count and math.isnan(ordered[j, count - 1]):
            count -= 1
        bins = min(count // MIN_BIN_ROWS, MAX_BINS)
        if bins < 2:
            for k in range(MAX_BINS + 2):
                levels[j, k] = 0.5
            continue
        # Fewer bins are repeated, so that all variables have as many knots.
        for k in range(1, MAX_BINS + 1):
            index = (k - 1) * bins // MAX_BINS
            low = ordered[j, index * (count - 1) // bins]
            width = max(ordered[j, (index + 1) * (count - 1) // bins] - low, 1e-12)
            knots[j, k], levels[j, k] = low + width / 2, (index + 0.5) / bins
            log_heights[j, k] = -math.log(bins * width)
        low, high = ordered[j, 0], ordered[j, count - 1]
        knots[j, 0], knots[j, -1] = 2 * low - knots[j, 1], 2 * high - knots[j, -2]
        log_heights[j, 0] = log_heights[j, -1] = -math.log(count * max(high - low, 1.0))
        levels[j, 0], levels[j, -1] = 0.5 / (count + 1), 1 - 0.5 / (count + 1)


@compile_loops
def _interpolate_cells(
    columns: Floats, knots: Floats, heights: Floats, levels: Floats, logs: Floats, scores: Floats
) -> None:
    """Interpolate `heights` into `logs` and `levels` into `scores`: 0 and NaN for a missing cell.

    Each segment adds its rise up to the cell, which vectorizes where a search would not.
    """
    for j in range(len(columns)):
        for i in range(uint64(columns.shape[1])):
            is_missing = math.isnan(columns[j, i])
            logs[j, i] = 0.0 if is_missing else heights[j, 0]
            scores[j, i] = np.nan if is_missing else levels[j, 0]
        for k in range(MAX_BINS + 1):
            low, width = knots[j, k], knots[j, k + 1] - knots[j, k]
            rise, climb = heights[j, k + 1] - heights[j, k], levels[j, k + 1] - levels[j, k]
            factor = 1 / max(width, 1e-100)
            for i in range(uint64(columns.shape[1] if rise or climb else 0)):
                fraction = (columns[j, i] - low) * factor
                fraction = fraction if fraction > 0 else 0.0
                fraction = fraction if fraction < 1 else 1.0
                logs[j, i] += fraction * rise
                scores[j, i] += fraction * climb
