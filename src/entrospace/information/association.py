"""Tests of independence for every pair of variables, and the strength of each dependence.

These tests share a pair's level (weighted Bonferroni): the G test at several resolutions, the trend
test, and the same tests of each variable's missingness indicator against the other's values.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, ndtr, ndtri

from entrospace.arrays import Floats, Ints, Mask, Singles
from entrospace.information.discretization import (
    ROWS_PER_CELL,
    Bins,
    compute_bin_count,
    discretize_table,
)
from entrospace.information.g_test import (
    compute_g_critical_values,
    compute_g_p_values,
    correct_g_statistic,
)
from entrospace.information.kernel import PairCounter
from entrospace.information.kernel.bits import MAX_PRODUCT_ROWS
from entrospace.information.kernel.intrinsics import WIDTH
from entrospace.information.kernel.statistics import allocate_counts
from entrospace.information.pairs import PairStatistics
from entrospace.information.resolutions import Shifts, choose_bin_counts, compute_shifts
from entrospace.information.trend import TrendScores, compute_bin_fractions
from entrospace.sampling.design import SampleDesign, compute_design_effects
from entrospace.sampling.subject_tests import SubjectTest, build_subject_tests
from entrospace.tables.table import Table

Codes = NDArray[np.uint16]

# A pair takes two bytes: the top bit says that it is significant, and the rest hold its strength.
LINK = 2**15
FULL = LINK - 1

TREND_WEIGHT = 0.6  # of a pair's level; monotone dependence is the most common kind
MISSING_WEIGHT = 0.1  # of a pair's level, for each variable's missingness indicator
SUBJECT_WEIGHT = 0.25  # of a pair's level, for each of the within and between-subject tests
MIN_MISSING_VALUES = 3  # fewer cannot reach any usual level
TREND_BINS = 16  # they keep 99.6% of the variance of the ranks,
MIN_TREND_BINS = 7  # and so many of the G test's keep 98%
STRIP_PAIRS = 2**18  # pairs that are tested at a time
FORMS = ("other", "rising", "falling", "gaps")


@dataclass(frozen=True, eq=False)
class BinnedVariables:
    """Each variable's bins, followed by its missingness indicator if it has missing values.

    Each array has an entry for every such line, except `starts`, which gives the first line of
    each variable and then their number. Without `scores` there is no test for a trend.

    `fine_bins` are counted, and `shifts` gives each resolution of the G test from them. Strengths
    are estimated from the resolution `reference` and coarser ones. `profiles` give the design
    effects. `subject_tests` are those of the variables, not of the lines.
    """

    fine_bins: Bins
    shifts: Shifts
    reference: int
    starts: Ints
    profiles: Floats
    scores: TrendScores | None = None
    subject_tests: tuple[SubjectTest, ...] = ()

    @classmethod
    def from_bins(cls, classes: Bins) -> Self:
        """Wrap the bins of independent rows, for the G test alone, at one resolution."""
        shifts, profiles = np.zeros((1, len(classes)), np.int8), np.ones((len(classes), 1))
        return cls(classes, shifts, 0, np.arange(len(classes) + 1), profiles)

    @classmethod
    def from_table(cls, table: Table, design: SampleDesign, classing: str) -> Self:
        """Discretize a table's unique rows for the tests."""
        rows, profiles = design.rows, design.profiles
        count, reference_count = choose_bin_counts(len(rows), classing)
        # Under the notes' rule, a variable with missing values gets the count of those present.
        requested = None if count == compute_bin_count(len(rows), classing) else count
        classes = ranks = discretize_table(table, classing, requested, rows=rows)
        if classing != "equal_count" or count < MIN_TREND_BINS:
            ranks = discretize_table(table, "equal_count", TREND_BINS, rows=rows)
        ordered = ~table.categorical | (classes.max(axis=1) < 2)
        has_missing = classes.min(axis=1) < 0
        has_missing[has_missing] = (classes[has_missing] < 0).sum(axis=1) >= MIN_MISSING_VALUES
        starts = np.append(0, (1 + has_missing).cumsum())
        after = np.flatnonzero(has_missing) + 1
        if len(after):
            flags = classes[has_missing] < 0
            classes, ranks = (np.insert(array, after, flags, axis=0) for array in (classes, ranks))
            flag_profiles = design.estimate_profiles(flags.T)
            profiles = np.insert(profiles, after, flag_profiles, axis=0)
        ordered = np.insert(ordered, after, True)
        shifts, reference = compute_shifts(classes, ordered, count), int(count > reference_count)
        tests = () if design.subjects is None else build_subject_tests(table, design)
        return cls(classes, shifts, reference, starts, profiles, TrendScores(ranks, ordered), tests)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, variables: Ints) -> Self:
        """Select `variables`, in the given order."""
        sizes = np.diff(self.starts)[variables]
        starts = np.append(0, sizes.cumsum())
        lines = np.arange(starts[-1]) + np.repeat(self.starts[variables] - starts[:-1], sizes)
        scores = self.scores and self.scores.take(lines)
        bins, shifts = self.fine_bins[lines], self.shifts.take(lines, axis=1)
        tests = tuple(test.take(variables) for test in self.subject_tests)
        return type(self)(bins, shifts, self.reference, starts, self.profiles[lines], scores, tests)

    @cached_property
    def classes(self) -> Bins:
        """The bins at the reference resolution."""
        shifts = self.shifts[self.reference]
        return self.fine_bins >> shifts[:, None] if shifts.any() else self.fine_bins

    @cached_property
    def indicator(self) -> Mask:
        """Whether each line is a missingness indicator."""
        indicator = np.ones(len(self.classes), bool)
        indicator[self.starts[:-1]] = False
        return indicator

    @cached_property
    def entropy(self) -> Singles:
        """The entropy of each line, in nats."""
        entropy = np.zeros(len(self.classes), np.float32)
        pending = np.ones(len(entropy), bool)
        if self.scores and self.scores.classes is self.classes:
            entropy[:], pending = entr(self.scores.fractions).sum(axis=1), ~self.scores.ordered
        narrow = pending & (self.classes.max(axis=1, initial=0) < WIDTH)
        entropy += entr(compute_bin_fractions(self.classes, narrow)).sum(axis=1)
        for j in np.flatnonzero(pending & ~narrow):
            entropy[j] = entr(compute_bin_fractions(self.classes[j, None], pending[j, None])).sum()
        return entropy


@dataclass(frozen=True, eq=False)
class Strip:
    """The tests of the variables from `first` up to `last` with all variables before them.

    The arrays are lines before `last` by lines from `first` on, and are 0 from the diagonal down.
    They hold the same as `PairStatistics`, and the correlation `r`. `g`, `null_mean` and `df`
    have a first axis for the resolutions.
    """

    variables: BinnedVariables
    first: int
    last: int
    g: Singles
    null_mean: Singles
    df: Singles
    rows: Singles
    r: Singles | None

    @classmethod
    def from_statistics(cls, variables: BinnedVariables, pairs: PairStatistics) -> Self:
        """Wrap the counted statistics of all pairs of variables without indicators."""
        upper = ~np.tri(len(variables), dtype=bool)
        squares = np.zeros((4, *upper.shape), np.float32)
        squares[:, upper] = pairs.g, pairs.null_mean, pairs.degrees, pairs.rows
        g, null_mean, df = squares[:3, None]
        return cls(variables, 0, len(variables), g, null_mean, df, squares[3], None)

    @property
    def degrees(self) -> Singles:
        """The degrees of freedom at the finest resolution; 0 for a pair that cannot be tested."""
        return np.asarray(self.df[0])

    @cached_property
    def excess(self) -> Singles:
        """The largest excess of G over its null mean, from the reference resolution on."""
        reference = self.variables.reference
        return np.asarray((self.g[reference:] - self.null_mean[reference:]).max(axis=0))

    @property
    def offset(self) -> int:
        """The line of the first column."""
        return int(self.variables.starts[self.first])

    def drop_indicators(self, array: NDArray[Any]) -> NDArray[Any]:
        """Drop the lines of missingness indicators from an array of the strip."""
        kept = ~self.variables.indicator[: len(array)]
        return array if kept.all() else array[np.ix_(kept, kept[self.offset :])]

    def encode_pairs(self, level: float) -> Codes:
        """Encode each pair's strength, and whether its p-value is at most `level`."""
        variables = self.variables
        significant = self._test_significance(level * self._pooled_weight)
        squares = self._compute_squared_strengths()
        indicator = variables.indicator[: len(significant)]
        if indicator.any():
            # Shrink the noisy strengths of pairs with few complete rows, and of indicators.
            total = variables.classes.shape[1]
            shrinkage = self.rows / (self.rows + ROWS_PER_CELL) * (1 + ROWS_PER_CELL / total)
            shrinkage *= ~(indicator[:, None] | indicator[self.offset :])
            squares *= np.maximum(significant, shrinkage)
        codes: Codes = (np.sqrt(squares, out=squares) * FULL + 0.5).astype(np.uint16)
        codes += significant * np.uint16(LINK)
        if indicator.any():
            starts = variables.starts[: self.last]
            codes = np.maximum.reduceat(codes, starts[self.first :] - self.offset, axis=1)
            codes = np.maximum.reduceat(codes, starts, axis=0)
        if variables.subject_tests:
            p, r = self._subject_results
            upper = np.triu(p <= level, 1 - self.first) & (codes < LINK)
            codes[upper] = np.maximum(codes, np.abs(r) * FULL + 0.5)[upper].astype(np.uint16) + LINK
        return codes

    def test_pairs(self, x: Ints, y: Ints) -> tuple[Floats, Ints]:
        """Return the p-value of each pair of variables `x` < `y`, and its index in `FORMS`."""
        starts, pairs = self.variables.starts, (x, y - self.first)
        x_last, y_last, x, y = starts[x + 1] - 1, starts[y + 1] - 1, starts[x], starts[y]
        p, forms = self._compute_p_values(x, y), np.zeros(len(x), np.intp)
        if self.r is not None:
            r = self.r[at := (x, y - self.offset)]
            information = self.excess[at] / self.rows[at].clip(1)
            forms = np.where(r * r >= -np.expm1(-information) / 2, 1 + (r < 0), 0) * (r != 0)
        for a, b, present in (x_last, y, x_last > x), (x, y_last, y_last > y):
            if present.any():
                p_missing = np.ones(len(p))
                p_missing[present] = self._compute_p_values(a[present], b[present])
                forms = np.where(p_missing < p, FORMS.index("gaps"), forms)
                p = np.minimum(p, p_missing)
        if self.variables.subject_tests:
            p_subjects, sign = (array[pairs] for array in self._subject_results)
            p = p / self._pooled_weight
            forms = np.where(p_subjects < p, 1 + (sign < 0), forms)
            p = np.minimum(p, p_subjects).clip(max=1)
        return p, forms

    @property
    def _pooled_weight(self) -> float:
        return 1 - SUBJECT_WEIGHT * len(self.variables.subject_tests)

    @cached_property
    def _subject_results(self) -> tuple[Floats, Floats]:
        """The smaller weighted p-value of the two subject tests, and its correlation."""
        tests = self.variables.subject_tests
        p, r = np.stack([test.compute_p_values(self.first, self.last) for test in tests], axis=1)
        return p.min(axis=0) / SUBJECT_WEIGHT, np.where(p[0] <= p[1], r[0], r[1])

    def _compute_squared_strengths(self) -> Singles:
        """Compute Linfoot's debiased 1 - exp(-2 I) over its maximum, or r squared if larger."""
        entropy, scale = self.variables.entropy[: len(self.rows)], 1 / np.maximum(self.rows, 2)
        ceiling = self.null_mean[self.variables.reference] * scale
        ceiling -= 2 * np.maximum(entropy[:, None], entropy[self.offset :])
        squares: Singles = 1 - np.exp(-self.excess * scale)
        squares /= np.maximum(1 - np.exp(ceiling), 1e-6)
        if self.r is not None:
            np.maximum(squares, (self.r * self.r - scale) / (1 - scale), out=squares)
        return squares.clip(0, 1, out=squares)

    def _test_significance(self, level: float) -> Mask:
        """Test p <= `level` for each pair of lines. Bounds on the statistic decide most pairs."""
        variables = self.variables
        min_weight = (1 - TREND_WEIGHT) * (MISSING_WEIGHT if variables.indicator.any() else 1)
        significant, undecided = np.zeros(self.rows.shape, bool), np.zeros(self.rows.shape, bool)
        for g, null_mean, df in zip(self.g, self.null_mean, self.df, strict=True):
            low, high = compute_g_critical_values(df, level, level * min_weight / len(self.df))
            statistic = correct_g_statistic(g, null_mean, df)
            significant |= statistic > high
            undecided |= statistic > low
        significant &= variables.profiles.shape[1] == 1  # the bound assumes independent rows
        if self.r is not None:
            min_r_squared = -math.expm1(-(ndtri(level / 2) ** 2) / variables.classes.shape[1])
            undecided |= np.abs(self.r) > math.sqrt(min_r_squared)
        x, y = np.divmod(np.flatnonzero(undecided & ~significant), significant.shape[1])
        if len(x):
            significant[x, y] = self._compute_p_values(x, y + self.offset, threshold=level) <= level
        return significant

    def _compute_p_values(self, x: Ints, y: Ints, threshold: float = -1) -> Floats:
        """Compute the weighted p-values of pairs of lines; below `threshold`, upper bounds."""
        variables, at = self.variables, (x, y - self.offset)
        design_effect = compute_design_effects(variables.profiles, x, y, len(variables.classes.T))
        indicator, has_missing = variables.indicator, np.append(variables.indicator[1:], False)
        weight = 1 - MISSING_WEIGHT * has_missing[x] - MISSING_WEIGHT * has_missing[y]
        weight[indicator[x] | indicator[y]] = MISSING_WEIGHT
        p = np.ones(len(x))
        if self.r is not None and (scores := variables.scores):
            # A table of two by two holds nothing but its trend.
            trend = scores.ordered[x] & scores.ordered[y] & ~(scores.binary[x] & scores.binary[y])
            z = scores.compute_z_scores(
                self.r[at].astype(float), self.rows[at] / design_effect, x, y
            )
            p = np.where(trend, 2 * ndtr(-z) / (weight * TREND_WEIGHT), 1)
            weight = weight * (1 - TREND_WEIGHT * trend)
        # A resolution that merges no bins of the pair repeats the previous table.
        df = self.df[:, *at]
        distinct = (np.diff(df, axis=0, prepend=np.inf) < 0) & (df > 0)
        weight = weight / np.maximum(distinct.sum(axis=0), 1)
        for resolution, shifts in enumerate(variables.shifts):
            rest = np.flatnonzero((p > threshold) & distinct[resolution])
            index = resolution, x[rest], y[rest] - self.offset
            null_mean, degrees = self.null_mean[index], self.df[index]
            statistic = correct_g_statistic(self.g[index], null_mean, degrees) / design_effect[rest]
            tables = variables.fine_bins, shifts, x[rest], y[rest]
            p_g = compute_g_p_values(statistic, null_mean, degrees, *tables)
            p[rest] = np.minimum(p[rest], p_g / weight[rest])
        return np.minimum(p, 1)


def iter_strips(
    variables: BinnedVariables, first: int = 0, *, at_once: bool = False, mce: Floats | None = None
) -> Iterator[Strip]:
    """Yield the tests of all pairs x < y with y >= `first`, one strip of columns at a time.

    `mce`, a zeroed matrix of all lines, receives the MCE of those pairs at the finest resolution.
    """
    starts, (lines, rows) = variables.starts, variables.fine_bins.shape
    counter = PairCounter(
        variables.fine_bins, allocate_counts(rows, starts, side=0, pairs=1), starts[first]
    )
    tile = max(1, WIDTH // max(1, int(np.median(counter.sizes))))
    scores = variables.scores
    # The tables of the G test then hold the trend too, which spares a product of matrices.
    same_bins = scores and scores.classes is variables.fine_bins and not scores.has_missing
    in_tables = bool(same_bins and counter.by_bits.all() and rows <= MAX_PRODUCT_ROWS)
    while first < len(variables):
        low = int(starts[first])
        width = (math.isqrt(low * low + 4 * STRIP_PAIRS) - low) // 2
        width = lines if at_once or low + width >= lines else max(1, width // tile) * tile
        last = max(first + 1, int(starts.searchsorted(low + width, "right")) - 1)
        high = int(starts[last])
        shape = high, high - low
        offsets, size = np.arange(high) * shape[1] - low, math.prod(shape)
        out = allocate_counts(rows, offsets, side=0, pairs=size, shifts=variables.shifts)
        out = out if mce is None else out._replace(matrix=mce)
        counter.count(low, high, out, products := np.zeros(size * in_tables))
        g, null_mean, df, (complete_rows,) = (
            array.reshape(-1, *shape).astype(np.float32, copy=False)
            for array in (out.g, out.null_mean, out.degrees, out.rows)
        )
        if (indicator := variables.indicator[:high]).any():  # joint missingness is not tested
            for array in g, null_mean, df:
                array[:, *np.ix_(indicator, indicator[low:])] = 0
        r = None
        if scores and in_tables:
            r = scores.from_products(low, products.reshape(shape)) * (df[0] > 0)
        elif scores:
            r = scores.compute_correlations(low, high, complete_rows) * (df[0] > 0)
        yield Strip(variables, first, last, g, null_mean, df, complete_rows, r)
        del out, products, g, null_mean, df, complete_rows, r  # before the next strip is made
        first = last
