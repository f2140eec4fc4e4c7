"""Means with 95% confidence intervals over replicates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from entrospace.arrays import Floats, Ints
from entrospace.config.study import UNIT_INTERVAL, Score
from entrospace.evaluation.ranks import DECIMALS

STATISTICS = ["mean", "low", "high", "count"]
_Z = float(ndtri(0.975))
_MAX_EXTRA_DECIMALS = 2
# Up to this many replicates off a bound say too little about a group's own variance.
_MAX_SPARSE_EVENTS = 2
# Added to both sums of a pooled correlation: one replicate in which two conditions fail together.
_PRIOR_COVARIANCE = 2


@dataclass(frozen=True)
class Estimate:
    """Mean with its confidence limits, replicate count and, for a difference, significance.

    >>> f"{Estimate(0.5, 0.25, 0.75, 20):.0%}", f"{Estimate(0.999, 0.997, 1, 20):.0%}"
    ('50% (25% to 75%)', '99.9% (99.7% to 100.0%)')
    """

    mean: float
    low: float
    high: float
    count: int
    significant: bool = False

    def __format__(self, spec: str) -> str:
        """Add decimals until the interval's ends differ. An interval of no width is omitted."""
        prefix, decimals, kind = re.split(r"\.(\d+)", spec or ".2f")
        for extra in range(_MAX_EXTRA_DECIMALS + 1 if self.low < self.high else 0):
            precise = f"{prefix}z.{int(decimals) + extra}{kind}"
            mean, low, high = (format(x, precise) for x in (self.mean, self.low, self.high))
            if low != high:
                return f"{mean} ({low} to {high})"
        return format(self.mean, f"{prefix}z.{decimals}{kind}")


def summarize(table: pd.DataFrame, by: Sequence[str], scores: Mapping[str, Score]) -> pd.DataFrame:
    """Compute `mean`, `low`, `high` and `count` by group and score, ignoring missing values.

    Rows of one replicate share their random numbers, so they are averaged first. A score in [0, 1]
    gets the Wilson (1927) score interval at its effective sample size. Any other gets Student's t
    interval, clipped to the range of the score.
    """
    parts, keys = [], [*by, "score"]
    group_ids: Any = np.zeros(len(table), np.intp)
    if by:
        group_ids = table.groupby(list(by), sort=False, dropna=False).ngroup().to_numpy()
    replicates, labels = pd.factorize(table["replicate"])[0], table[list(by)]
    for name, score in scores.items():
        if score.estimator:
            rows_by_key = table.assign(score=name).groupby(keys, sort=False, dropna=False)
            estimates = [
                (*key, *score.estimator(rows), rows["replicate"].nunique())
                for key, rows in rows_by_key
            ]
            parts.append(pd.DataFrame(estimates, columns=[*keys, *STATISTICS]))
            continue
        values = table[name].to_numpy(float, na_value=np.nan)
        kept = np.flatnonzero(~np.isnan(values))
        groups = pd.factorize(group_ids[kept])[0]
        statistics = _estimate_means(values[kept], groups, replicates[kept], score)
        part = labels.take(kept[np.unique(groups, return_index=True)[1]]).reset_index(drop=True)
        parts.append(part.join(pd.DataFrame({"score": name} | statistics)))
    return pd.concat(parts, ignore_index=True)


@np.errstate(divide="ignore", invalid="ignore")
def _estimate_means(values: Floats, groups: Ints, replicates: Ints, score: Score) -> dict[str, Any]:
    """Compute `STATISTICS` for the `groups`, which are numbered in order of first occurrence."""
    units = pd.factorize(groups * (replicates.max(initial=0) + 1) + replicates)[0]
    unit_groups = groups[np.unique(units, return_index=True)[1]]
    unit_means = pd.Series(values).groupby(units).mean().groupby(unit_groups)
    mean, std = np.array([unit_means.mean(), unit_means.std()], np.float64)
    count = np.bincount(unit_groups)
    if score.limits == UNIT_INTERVAL:
        discreteness = _measure_discreteness(values, groups, units, unit_groups)
        low, high = _compute_fraction_interval(mean, std, count, discreteness)
        if not score.yes_or_no:
            low, high = np.where(count > 1, [low, high], np.nan)
    else:
        half_width = stdtrit(count - 1, 0.975) * std / np.sqrt(count)
        low, high = mean - half_width, mean + half_width
    lower, upper = score.limits
    low, high = np.minimum(low.clip(min=lower), mean), np.maximum(high.clip(max=upper), mean)
    return dict(zip(STATISTICS, (mean, low, high, count), strict=True))


def summarize_quartiles(table: pd.DataFrame, by: Sequence[str], name: str) -> pd.DataFrame:
    """Summarize a cost like `summarize`, with its median as `mean` and its quartiles as limits.

    A first call may compile or import, which would dominate a mean.
    """
    keys, rows = [*by, "score"], table.dropna(subset=name).assign(score=name)
    means = rows.groupby([*keys, "replicate"], sort=False, dropna=False, as_index=False)[
        [name]
    ].mean()
    values = means.groupby(keys, sort=False, dropna=False)[name]
    statistics = [*map(values.quantile, (0.5, 0.25, 0.75)), values.count()]
    return pd.concat(statistics, axis=1, keys=STATISTICS).reset_index()


def _compute_fraction_interval(
    mean: Floats, std: Floats, count: Ints, discreteness: Floats
) -> tuple[Floats, Floats]:
    """Compute Wilson's interval at the sample size that the variance between replicates implies.

    The effective size is at least the replicate count, as no variable in [0, 1] has a larger
    variance than a Bernoulli variable of the same mean. A group with few events takes its design
    effect from all groups, if that gives a narrower interval.
    """
    steps, event_counts, condition_counts, covariances, max_covariances = discreteness.T
    # If only k replicates leave a bound, their variance has about 2k degrees of freedom
    # (Satterthwaite's approximation at a kurtosis of count / k).
    quantile = stdtrit(np.minimum(count - 1, 2 * event_counts), 0.975)
    t_half_width = quantile * std / np.sqrt(count)
    variance = (mean * (1 - mean)).clip(min=0)
    # The inverse of the effective size is finite where the replicates do not vary.
    inverse_size = np.where(variance > 0, (t_half_width / _Z) ** 2 / variance, np.inf)
    is_bernoulli = ~(inverse_size < 1 / count)
    low, high = _compute_wilson_interval(mean, np.where(is_bernoulli, 1 / count, inverse_size))
    # The sample variance of a discrete score misses rare steps. Wilson's bound for an event that
    # no replicate shows, times the size of one step, is the minimum distance to either end.
    margin = np.where(is_bernoulli, 0, steps * _Z**2 / (count + _Z**2))
    low, high = np.minimum(low, mean - margin), np.maximum(high, mean + margin)

    # Loevinger's H: the covariance between conditions, over its maximum for the same margins.
    pooled = (covariances.sum() + _PRIOR_COVARIANCE) / (max_covariances.sum() + _PRIOR_COVARIANCE)
    correlation = np.maximum(covariances / max_covariances.clip(min=1e-9), max(pooled, 0)).clip(
        max=1
    )
    design_effect = 1 + (condition_counts - 1) * correlation
    lower, upper = _compute_wilson_interval(mean, design_effect / (count * condition_counts))
    is_narrower = (event_counts <= _MAX_SPARSE_EVENTS) & (upper - lower < high - low)
    return np.where(is_narrower, lower, low), np.where(is_narrower, upper, high)


def _compute_wilson_interval(mean: Floats, inverse_size: Floats) -> tuple[Floats, Floats]:
    shrinkage, variance = _Z**2 * inverse_size, (mean * (1 - mean)).clip(min=0)
    centre = (mean + shrinkage / 2) / (1 + shrinkage)
    half_width = np.sqrt(shrinkage * variance + shrinkage**2 / 4) / (1 + shrinkage)
    return centre - half_width, centre + half_width


def _measure_discreteness(
    values: Floats, group_ids: Ints, units: Ints, unit_groups: Ints
) -> Floats:
    """Return a row per group: its step, its event count, and `_measure_covariance`.

    The step is the change in a replicate's mean when one row moves to the next value. The event
    count is the number of replicates above 0 or below 1, whichever is smaller. A unit is one
    replicate of one group.
    """
    values, sizes, counts = values.round(DECIMALS), np.bincount(group_ids), np.bincount(unit_groups)
    above, below = (
        np.bincount(unit_groups, np.bincount(units, event) > 0)
        for event in (values > 0, values < 1)
    )
    # The smallest positive difference among a group's values and both bounds.
    owners = np.concatenate([group_ids, np.arange(len(sizes)).repeat(2)])
    points = np.concatenate([values, np.tile(UNIT_INTERVAL, len(sizes))])
    order = np.lexsort([points, owners])
    differences, spacing = np.diff(points[order]), np.full(len(sizes), np.inf)
    np.minimum.at(spacing, owners[order[1:]][differences > 0], differences[differences > 0])
    covariances = np.tile([1.0, 0, 0], (len(sizes), 1))
    by_group, ends = group_ids.argsort(kind="stable"), sizes.cumsum()
    for group in np.flatnonzero(sizes > counts):
        indices = by_group[ends[group] - sizes[group] : ends[group]]
        covariances[group] = _measure_covariance(values[indices], units[indices])
    return np.column_stack([spacing * counts / sizes, np.minimum(above, below), covariances])


def _measure_covariance(values: Floats, replicates: Any) -> tuple[int, float, float]:
    """Count the conditions, and sum their cross-products: observed, and if they were comonotone.

    The j-th row of each replicate is one condition. An unbalanced group counts as one condition.
    """
    codes = pd.factorize(replicates)[0]
    sizes = np.bincount(codes)
    if sizes[0] == 1 or np.ptp(sizes):
        return 1, 0, 0
    matrix = values[codes.argsort(kind="stable")].reshape(len(sizes), -1)
    matrix = matrix - matrix.mean(axis=0)
    observed, maximum = (
        (m.sum(axis=1) ** 2).sum() - (m**2).sum() for m in (matrix, np.sort(matrix, axis=0))
    )
    return matrix.shape[1], observed, maximum


def list_estimates(summary: pd.DataFrame) -> list[Estimate]:
    columns = STATISTICS + ["significant"] * ("significant" in summary)
    return [Estimate(*row) for row in summary[columns].itertuples(index=False)]
