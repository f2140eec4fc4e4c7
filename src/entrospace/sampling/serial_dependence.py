"""Decide whether a row order is time or sorting. docs/sampling.md states the models."""

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander
from scipy.fft import dct
from scipy.ndimage import median_filter
from scipy.special import chdtrc, logsumexp, ndtri

from entrospace.arrays import Floats, Ints, Mask
from entrospace.runtime.jit import jit
from entrospace.standardization import standardize_columns

MIN_ROWS, SCREEN_LEVEL = 30, 0.003  # at that level, independent rows reach the model comparison
WINDOW_ROWS, MAX_KEYS, MAX_COLUMNS, MAX_DEGREE = 512, 64, 8, 24  # these bound the time
# Prior costs in nats: of sorting, a change point, a smooth mean, and per row and bit of a sort key.
SORTING_COST, CHANGE_COST, SMOOTH_COST, KEY_COST = 4, 3.5, 6, 0.1


def compute_rank_scores(values: Floats, groups: Ints | None = None) -> Floats:
    """Compute standardized midranks, centred within `groups`. A missing value scores 0."""
    frame = pd.DataFrame(values)
    source = frame if groups is None else frame.groupby(groups)
    counts = frame.count() if groups is None else source.transform("count")
    return standardize_columns(((source.rank() - 0.5) / counts - 0.5).fillna(0).to_numpy())


def is_serial_within(values: Floats, subjects: Ints, *, dated: bool = False) -> bool:
    """Test the lag-1 autocorrelation within `subjects`, unless a column sorts their rows."""
    values, tied = values[:, :MAX_KEYS], np.diff(subjects) == 0
    scores = compute_rank_scores(values, subjects)
    variances = pd.DataFrame(scores**2).groupby(subjects).mean().to_numpy()
    excess = (scores[1:] * scores[:-1])[tied].sum(axis=0) + variances.sum(axis=0)
    error = np.sqrt((np.bincount(subjects) - 1.5).clip(0) @ variances**2)
    critical = -ndtri(SCREEN_LEVEL / max(len(excess), 1)) * error
    return bool((excess > critical).any() and (dated or not _find_sort_keys(values, tied)[0].any()))


def is_serial(values: Floats, *, dated: bool = False, regular: bool = False) -> bool:
    """Decide whether the rows are a series, not sorted.

    `dated` rows are in the order of a time. Unless it is `regular`, it may be a mere attribute.
    """
    start, step = max(len(values) - WINDOW_ROWS, 0) // 2, -(-len(values) // WINDOW_ROWS)
    windows = [slice(start, start + WINDOW_ROWS), slice(None, None, step)][: min(step, 2)]
    if len(values) < MIN_ROWS / (1 + dated) or not values.size:
        return False
    roughness = np.min([_compute_roughness(values[window]) for window in windows], axis=0)
    columns, test_count = np.argsort(roughness, kind="stable")[:MAX_KEYS], len(roughness)
    tests = [_test_autocorrelation(values[window][:, columns], dated) for window in windows]
    p_values = test_count * np.min(tests, axis=0)
    if p_values.min() > SCREEN_LEVEL:
        return False
    values = values[:, columns].clip(-1e100, 1e100)
    keys, cells = _find_sort_keys(values, ~_find_restarts(values))
    has_clock, is_cumulative = _classify_monotone_columns(values[:, keys])
    if is_cumulative or (regular and np.count_nonzero(p_values[~keys] < 0.05) > 1):
        return True
    cost = 0 if regular or has_clock else KEY_COST * np.log2(cells[-1] + 1 + keys.any())
    is_modelled = ~keys & (p_values < min(0.06 * test_count, 0.3))
    if cost and 2 * cells[-1] > len(cells):  # only a running total fixes the order of a series
        steps = compute_rank_scores(np.abs(np.diff(values[windows[0]], axis=0)))
        is_modelled &= steps.T @ steps[:, keys.argmax()] < 0.2 * len(steps)  # no function of it
        is_modelled &= keys.sum() == 1 and is_modelled.sum() > 1
        cost = 4 * KEY_COST
    if not len(modelled := np.flatnonzero(is_modelled)[:MAX_COLUMNS]):
        return False
    samples = (values[window][:, modelled] for window in windows)
    samples = (x[np.isnan(x).mean(axis=1) < 0.5] for x in samples)
    return bool(sum(_compare_models(x, dated, has_clock) - cost * len(x) for x in samples) > 0)


def _compute_roughness(values: Floats) -> Floats:
    """Divide each column's absolute steps by its absolute deviations: about 1.4 for noise."""
    x = standardize_columns(np.nan_to_num(values, posinf=0, neginf=0).clip(-1e100, 1e100))
    return np.asarray((np.abs(np.diff(x, axis=0)).sum(axis=0) + 1) / (np.abs(x).sum(axis=0) + 0.5))


def _test_autocorrelation(values: Floats, dated: bool) -> Floats:
    """Test each column for excess power below dyadic frequencies; if `dated`, also at 12 lags."""
    x, degrees = compute_rank_scores(values), len(values) >> np.arange(2, len(values).bit_length())
    power = np.square(dct(x, axis=0, norm="ortho")).cumsum(axis=0)[degrees]
    p_values = chdtrc(degrees[:, None], power).min(axis=0) * len(degrees)
    lags = range(1, 13 if dated else 1)  # Ljung and Box's statistic also detects cycles
    statistic = sum((x[h:] * x[:-h]).sum(axis=0) ** 2 / (len(x) - h) for h in lags)
    return np.asarray(np.minimum(p_values, chdtrc(12, statistic)))


def _find_restarts(values: Floats) -> Mask:
    """Mark the few, large reversals of a column that was sorted within unnamed groups."""
    steps = np.nan_to_num(np.diff(values, axis=0))
    for column in (*steps.T, *-steps.T):
        falls, rises = -column[column < 0], column[column > 0]
        if 0 < 10 * len(falls) < len(rises) and np.median(falls) > 3 * np.median(rises):
            return np.asarray(column < 0)
    return np.zeros(len(steps), bool)


def _find_sort_keys(values: Floats, tied: Mask) -> tuple[Mask, Ints]:
    """Find the columns that order the `tied` neighbours, and number the runs of equal keys.

    A key is periodic; or monotone, or one run for each value, within the ties of earlier keys.
    """
    values = pd.DataFrame(values).ffill().bfill().to_numpy()
    steps, head = np.sign(np.diff(values, axis=0)), values[: WINDOW_ROWS // 2]
    matches = [(head[lag:] == head[:-lag]).all(axis=0) for lag in range(1, len(head) // 2 + 1)]
    keys = np.any(matches, axis=0) & ~matches[0]
    min_ties = tied.sum() / 4
    while True:
        cells, changes = np.append(0, np.cumsum(~tied)), np.count_nonzero(steps[tied], axis=0)
        new = np.abs(steps[tied].sum(axis=0)) == changes
        for j in np.flatnonzero(~keys & (2 * changes < tied.sum())):
            new[j] |= len(np.unique(cells + 1j * values[:, j])) > cells[-1] + changes[j]
        if tied.sum() < min_ties or not (new := new & ~keys & (changes > 0)).any():
            return keys, cells
        keys, tied = keys | new, tied & ~steps[:, new].any(axis=1)


def _classify_monotone_columns(keys: Floats) -> tuple[bool, bool]:
    """Check whether some key is a clock, and whether two keys are cumulative sums.

    The contrast of adjacent spacings in a sorted sample is uniform on (-1, 1), and is shared by
    any function of it. A clock has smaller contrasts, and cumulative sums have unrelated ones.
    """
    steps = np.nan_to_num(np.diff(keys, axis=0))
    is_monotone = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    spacings = np.abs(steps[:, is_monotone & (np.count_nonzero(steps, axis=0) >= MIN_ROWS / 3)])
    totals, error = spacings[1:] + spacings[:-1], len(steps) ** -0.5
    contrasts = np.diff(spacings, axis=0) / np.where(totals > 0, totals, 1)
    has_clock = (np.where(totals > 0, np.abs(contrasts), 1).mean(axis=0) < 0.5 - error).any()
    rough = standardize_columns(contrasts[:, np.abs(contrasts).mean(axis=0) > 0.01])
    return bool(has_clock), bool((rough.T @ rough / len(rough) < 3 * error).any())


def _compare_models(values: Floats, dated: bool, has_clock: bool) -> float:
    """Compute the log odds of the serial model against the best sorted one, on one window."""
    if len(values) < MIN_ROWS / 2:
        return 0.0
    jitter = np.maximum(1 / pd.DataFrame(values).nunique().to_numpy().clip(1), 0.02)
    x = compute_rank_scores(values) + np.random.default_rng(0).normal(0, jitter, values.shape)
    median = median_filter(x, (5, 1), mode="mirror")
    limit = 2 * np.quantile(np.abs(np.diff(x, axis=0)), 0.8, axis=0)
    x = standardize_columns(x.clip(median - limit, median + limit))  # winsorizes isolated outliers
    # Groups in time are serial dependence, unless the dates nearly copy another column.
    trends = standardize_columns(np.arange(len(x), dtype=float)) @ x / len(x)
    if dated and np.abs(trends).max() < 0.99:
        return _fit_serial(x) - _fit_polynomial(x)
    has_pairs = len(x.T) > 1  # otherwise no false pair is at stake
    smooth = max(_fit_segments(x, slopes=True), _fit_polynomial(x))
    smooth += has_pairs * (2 * SORTING_COST if has_clock else -SMOOTH_COST)
    return _fit_serial(x) - max(_fit_segments(x, slopes=False), smooth) + SORTING_COST * has_pairs


def _fit_serial(x: Floats) -> float:
    """Compute Whittle's marginal likelihood over a grid of spectra, with and without a drift."""
    n, trend = len(x), standardize_columns(np.arange(len(x), dtype=float))
    ratios = 2 * np.sin(np.pi * np.arange(1, n) / (2 * n)) / np.geomspace(1 / n, 1, 8)[:, None]
    shapes = np.vstack([(1 + ratios**2) ** -order for order in (1, 2)])
    shapes /= shapes.mean(axis=1, keepdims=True)
    spectra = np.vstack([1 + signal * shapes for signal in np.geomspace(0.1, 1e4, 11)])
    precisions = np.exp(np.log(spectra).mean(axis=1, keepdims=True)) / spectra / (n - 1)
    deviances = [
        n * np.log(precisions @ dct(y, axis=0, norm="ortho")[1:] ** 2) + n + drift * np.log(n)
        for drift, y in enumerate([x, x - np.outer(trend, trend @ x / n)])
    ]
    return float(logsumexp(np.divide(deviances, -2), axis=(0, 1), b=0.5 / len(spectra)).sum())


def _fit_polynomial(x: Floats) -> float:
    """Compute the marginal likelihood of a polynomial mean, with a geometric prior on degree."""
    n, degrees = len(x), np.arange(min(MAX_DEGREE, len(x) // 4) + 1)[:, None]
    basis = np.linalg.qr(legvander(np.linspace(-1, 1, n), len(degrees) - 1)).Q
    variance = 1 - np.square(basis.T @ x).cumsum(axis=0) / n
    deviances = n * np.log(variance) + n + degrees * np.log1p(n / variance / (degrees + 1))
    return float(logsumexp(-deviances / 2, axis=0, b=0.5 ** (degrees + 1)).sum())


def _fit_segments(x: Floats, *, slopes: bool) -> float:
    """Compute the likelihood of the best common change points, by optimal partitioning.

    The noise variance comes from differences; segment means and `slopes` have the remainder.
    """
    noise = np.square(np.diff(x, 1 + slopes, axis=0)).mean(axis=0) / (6 if slopes else 2)
    noise, sizes = np.minimum(noise, 0.97), np.arange(len(x) + 1)[:, None]
    totals = noise + sizes * (1 - noise)
    costs = (1 + slopes) * np.log(totals / noise).sum(axis=1) / 2 + CHANGE_COST
    gain = _partition_rows(np.ascontiguousarray(x), (1 / noise - 1) / totals / 2, costs, slopes)
    return float(gain + 2 * CHANGE_COST - len(x) * (1 / noise + np.log(noise)).sum() / 2)


@jit()
def _partition_rows(x: Floats, weights: Floats, costs: Floats, slopes: bool) -> float:
    """Maximize the segments' weighted squared sums less `costs`, both indexed by segment size."""
    best = np.append(0, np.full(len(x), -np.inf))
    for start in range(len(x)):
        sums, moments = np.zeros(x.shape[1]), np.zeros(x.shape[1])
        for m in range(1, len(x) - start + 1):
            score, scale = best[start] - costs[m], 12 * slopes / max(m * m - 1, 1)
            for j in range(x.shape[1]):
                sums[j] += x[start + m - 1, j]
                moments[j] += sums[j]
                slope = moments[j] - sums[j] * (m + 1) / 2
                score += (sums[j] ** 2 + scale * slope**2) * weights[m, j]
            best[start + m] = max(best[start + m], score)
    return float(best[-1])
