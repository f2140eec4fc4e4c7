"""Scaling a table's columns, so that Euclidean distance between rows is meaningful."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrospace.arrays import Floats, Ints, Mask
from entrospace.cluster import constants
from entrospace.runtime.threads import map_chunks

# Limits of cost: levels with an indicator, donor rows, and donors tried for one missing value.
MAX_LEVELS, MAX_DONORS, MAX_DONOR_TRIES = 32, 256, 8


@dataclass(frozen=True, eq=False)
class Scaler:
    """Maps rows to coordinates in which each column of the table has a variance of about 1.

    Attributes
    ----------
    numeric : ndarray of int
        The columns that give one coordinate: numbers, and categories of two levels.
    low, high, origin, curvature : ndarray
        Those are clipped to [`low`, `high`], mapped to u in [0, 1], and where `curvature` is
        positive to log(1 + `curvature` * abs(u - `origin`)).
    columns : ndarray of int
        The table's column behind each coordinate. Indicators follow the numeric coordinates.
    codes : ndarray
        The level of each indicator.
    mean, sd : ndarray
        The standardization of each coordinate.
    tie_variances : ndarray
        The variance that dequantizes the ties of each coordinate.
    donors : ndarray
        Scaled rows from which missing values are imputed.
    """

    numeric: Ints
    low: Floats
    high: Floats
    origin: Floats
    curvature: Floats
    columns: Ints
    codes: Floats
    mean: Floats
    sd: Floats
    tie_variances: Floats
    donors: Floats

    @classmethod
    def fit(cls, values: Floats, categorical: Mask, *, robust: bool) -> Scaler:
        """Fit to rows by variables. `robust` winsorizes outliers and reduces skewness."""
        counts = {j: _count_levels(values[:, j]) for j in np.flatnonzero(categorical)}
        levels = {
            j: np.argsort(-n, kind="stable")[:MAX_LEVELS] for j, n in counts.items() if len(n) > 2
        }
        numeric = np.array([j for j in range(values.shape[1]) if j not in levels], dtype=np.intp)
        shape = len(numeric), len(values)
        fits = map_chunks(lambda part: _fit_columns(values.T[numeric[part]], robust), shape, 1)
        low, high, origin, curvature, discrete, steps = np.hstack(fits)
        columns = np.concatenate([numeric, *([j] * len(kept) for j, kept in levels.items())])
        codes = np.concatenate([[], *levels.values()]).astype(np.float64)
        unset = np.zeros(len(columns))
        scaler = cls(numeric, low, high, origin, curvature, columns, codes, *[unset] * 4)
        points = np.empty((len(values), len(columns)))
        map_chunks(
            lambda part: np.copyto(points[part], scaler._encode_rows(values[part])), points.shape
        )
        moments = map_chunks(lambda part: _compute_moments(points[:, part]), points.T.shape)
        mean, variances = np.hstack(moments)
        # A change of level changes two indicators.
        steps = np.r_[steps, np.full(len(codes), 2.0)]
        # The floor keeps a rare flag or level from dominating the distances.
        floor = np.r_[discrete, np.ones(len(codes))] * steps / 8
        variances = np.maximum(np.bincount(columns, variances)[columns], floor)
        sd = np.sqrt(np.where(variances > 0, variances, 1))
        missing = np.isnan(points)
        missing_counts = missing.sum(axis=1) if missing.any() else np.zeros(len(points))
        pool = max(MAX_DONORS, int((missing_counts == 0).sum()))
        donors = np.argsort(missing_counts, kind="stable")[: pool : -(-pool // MAX_DONORS)]
        # Imputed values are ties too: add the probability that two rows both lack a value.
        imputed = (missing[missing_counts > 0].sum(axis=0) / len(missing)) ** 2
        ties = constants.TIE_VARIANCE * steps / sd**2 + imputed
        return replace(
            scaler, mean=mean, sd=sd, tie_variances=ties, donors=(points[donors] - mean) / sd
        )

    def transform(self, values: Floats) -> Floats:
        """Scale rows, with nearest-neighbour hot-deck imputation of their missing values.

        Mean imputation would put incomplete rows on one point, which then passes for a cluster.
        """
        points = np.empty((len(values), len(self.columns)))
        map_chunks(lambda part: self._transform_into(values[part], points[part]), points.shape)
        return points

    @cached_property
    def _donor_terms(self) -> tuple[Floats, Mask, Floats]:
        """The donors' values, missing cells and expected squares."""
        donors, missing = np.nan_to_num(self.donors), np.isnan(self.donors)
        return donors, missing, donors**2 + missing

    def _transform_into(self, values: Floats, points: Floats) -> None:
        np.subtract(self._encode_rows(values), self.mean, out=points)
        points /= self.sd
        if (missing := np.isnan(points)).any():
            rows = np.flatnonzero(missing.any(axis=1))
            missing, known = missing[rows], np.nan_to_num(points[rows])
            donors, donor_missing, squares = self._donor_terms
            distances = (~missing @ squares.T - 2 * known @ donors.T).round(7)
            # The nearest donor would make near-duplicates, which look like clusters. The later
            # digits of the distances draw among the near donors, identically in any unit.
            distances += (distances * 1e4 + 0.0005) % 1 * missing.sum(axis=1)[:, None] / 5
            for _ in range(MAX_DONOR_TRIES):
                nearest = distances.argmin(axis=1)
                known += missing * donors[nearest]
                missing &= donor_missing[nearest]
                if not missing.any():
                    break
                distances[np.arange(len(rows)), nearest] = np.inf
            points[rows] = known

    def _encode_rows(self, values: Floats) -> Floats:
        numbers = values[:, self.numeric] if len(self.codes) else values
        points = _scale_to_unit_interval(numbers, self.low, self.high)
        points = _apply_log(points, self.origin, self.curvature)
        if not len(self.codes):
            return points
        levels = values[:, self.columns[len(self.numeric) :]]
        return np.hstack([points, np.where(np.isnan(levels), np.nan, levels == self.codes)])


def _fit_columns(columns: Floats, robust: bool) -> Floats:
    """Fit each column's `low`, `high`, `origin`, `curvature`, discreteness and squared step."""
    columns.sort(axis=1)
    low, high = _compute_bounds(columns, robust)
    columns = _scale_to_unit_interval(columns.T, low, high).T
    distinct_counts = 1 + np.count_nonzero(columns[:, 1:] > columns[:, :-1], axis=1)
    discrete = distinct_counts <= constants.MIN_CONTINUOUS_VALUES
    origin, curvature = np.zeros((2, len(columns)))
    if robust:
        origin[~discrete], curvature[~discrete] = _fit_log_transform(columns[~discrete])
    steps = _compute_squared_steps(_apply_log(columns.T, origin, curvature).T)
    return np.array([low, high, origin, curvature, discrete, steps])


def _count_levels(codes: Floats) -> Ints:
    return np.bincount(codes[~np.isnan(codes)].astype(np.intp))


def _compute_bounds(columns: Floats, robust: bool) -> tuple[Floats, Floats]:
    """Compute the range of each sorted column's finite values; if `robust`, without outliers."""
    usable = np.isfinite(columns)
    if robust:
        count, first = usable.sum(axis=1), usable.argmax(axis=1)
        trim = np.clip(constants.TAIL_FRACTION / 2 * count, 2, count / 4).astype(np.intp)
        ends = np.c_[first + trim, first + count - 1 - trim]
        low, high = np.take_along_axis(columns, ends, axis=1).T[:, :, None]
        with np.errstate(over="ignore", invalid="ignore"):
            # The tolerance keeps a value that lies exactly on the fence, whatever its unit.
            reach = np.where(high > low, (high - low) * (1 + 1e-6), np.inf)
            usable &= ~((columns < low - reach) | (columns > high + reach))
    low = columns.min(axis=1, where=usable, initial=np.inf)
    high = columns.max(axis=1, where=usable, initial=-np.inf)
    # A column with one finite value still distinguishes its infinities from that value.
    low = np.where(np.isfinite(low), low, 0)
    margin = (high <= low) * np.maximum(np.abs(low) / 2, 1)
    return low - margin, np.maximum(high, low + margin)


def _scale_to_unit_interval(values: Floats, low: Floats, high: Floats) -> Floats:
    fractions: Floats = np.maximum(values, low)
    np.minimum(fractions, high, out=fractions)
    fractions *= 0.5  # Halves, so that the range does not overflow.
    fractions -= low / 2
    fractions /= high / 2 - low / 2
    return fractions


def _apply_log(fractions: Floats, origin: Floats, curvature: Floats) -> Floats:
    if len(skewed := np.flatnonzero(curvature)):
        offsets = np.abs(fractions[:, skewed] - origin[skewed])
        fractions[:, skewed] = np.log1p(curvature[skewed] * offsets)
    return fractions


def _fit_log_transform(columns: Floats) -> tuple[Floats, Floats]:
    """Find each sorted column's short tail, and the least curvature that limits its skewness."""
    skewness = _compute_skewness(columns)
    origin, curvature = (skewness < 0).astype(float), np.zeros(len(columns))
    if not len(skewed := np.flatnonzero(np.abs(skewness) > constants.MAX_SKEWNESS)):
        return origin, curvature
    offsets = np.abs(columns[skewed] - origin[skewed, None]).astype(np.float32)
    exponent = np.full((len(skewed), 1), 2, dtype=np.float32)
    for step in (2.5, 1.25, 0.625, 0.3125):  # Bisection, for curvatures from 1/8 to 128.
        excessive = _compute_skewness(np.log1p(2**exponent * offsets)) > constants.MAX_SKEWNESS
        exponent += np.where(excessive, step, -step)[:, None]
    curvature[skewed] = 2.0 ** exponent[:, 0]
    return origin, curvature


def _compute_skewness(columns: NDArray[np.floating[Any]]) -> Floats:
    mean, variances = _compute_moments(columns.T)
    offsets, missing = columns - mean[:, None], np.isnan(columns)
    offsets[missing] = 0
    third = np.einsum("ji,ji,ji->j", offsets, offsets, offsets)
    scale = (columns.shape[1] - np.count_nonzero(missing, axis=1)) * variances**1.5
    return np.asarray(third / np.maximum(scale, 1e-30))


def _compute_moments(points: NDArray[np.floating[Any]]) -> tuple[Floats, Floats]:
    """Compute the mean and variance of each column's observed values; 0 if it has none."""
    missing = np.isnan(points)
    if not missing.any():
        return points.mean(axis=0), points.var(axis=0)
    count = np.maximum(len(points) - missing.sum(axis=0), 1)
    mean = np.nansum(points, axis=0) / count
    return mean, np.nansum((points - mean) ** 2, axis=0) / count


def _compute_squared_steps(columns: Floats) -> Floats:
    """Compute the mean squared width over which each monotonic column's ties are dequantized.

    A tie extends to the value half as many rows beyond it as it holds, on its nearer side. That is
    the step of a lattice, and for a point mass at zero the median of the other values.
    """
    variable_count, row_count = columns.shape
    flat = columns.ravel()
    is_first = np.ones(columns.shape, dtype=bool)
    is_first[:, 1:] = columns[:, 1:] != columns[:, :-1]
    if is_first.all():
        return np.zeros(variable_count)
    starts = np.flatnonzero(is_first)
    sizes = np.diff(starts, append=flat.size)
    starts, sizes = starts[sizes > 1], sizes[sizes > 1]
    column, below = np.divmod(starts, row_count)
    present = (~np.isnan(columns)).sum(axis=1)
    above = present[column] - below - sizes
    up = flat.take(starts + sizes + np.minimum(sizes, above) // 2, mode="clip")
    down = flat.take(starts - 1 - np.minimum(sizes, below) // 2, mode="clip")
    reach = np.minimum(
        np.where(above > 0, np.abs(up - flat[starts]), np.inf),
        np.where(below > 0, np.abs(down - flat[starts]), np.inf),
    )
    tied = np.bincount(column, sizes - 1, variable_count)
    squares = np.bincount(column, (sizes - 1) * np.nan_to_num(reach, posinf=0) ** 2, variable_count)
    return np.asarray(squares / np.maximum(tied, np.maximum(present / 2, 1)))
