"""The permutation test of independence for rows that repeat subjects or form a time series."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.random import Generator
from scipy.sparse import csr_array

from entrospace.arrays import Floats, Ints, Singles
from entrospace.dependence.permutation_test import PermutationResult, run_permutation_test
from entrospace.dependence.permutations import (
    PermutationScheme,
    RowPermutations,
    choose_scheme,
    choose_stratum_size,
    permute_within_strata,
    pool_rare_counts,
)
from entrospace.dependence.scales import MIN_CLUSTER_SIZE, ContrastBasis, Predictors
from entrospace.sampling.design import MIN_EFFECTIVE_SIZE, SampleDesign

type Transform = Callable[[Singles], Floats]

# Fewest subjects that are permuted among each other. Four have only 24 permutations.
MIN_SUBJECTS = 5
# Degree of the polynomial in time that is removed from a series. A trend does not wrap around, so
# shifts understate its variance: with degree 1, 13% of noisy walks were rejected at the 5% level.
TREND_DEGREE = 3
# Each permutation costs a pass over the rows, so rows x cross products are limited to WORK_BUDGET.
WORK_BUDGET, MIN_ROW_LIMIT, MAX_ROW_LIMIT = 2**26, 2**11, 2**14
# Contrasts have unit variance, so a smaller standard deviation is rounding error.
RANK_TOLERANCE = 1e-4


def run_dependent_rows_test(
    x: ContrastBasis,
    y: ContrastBasis,
    design: SampleDesign,
    permutation_count: int,
    rng: Generator,
    *,
    has_time_column: bool,
) -> PermutationResult:
    """Test within and between subjects, with Bonferroni's correction, or test a single series.

    Row i of both bases is `design.rows[i]`. `has_time_column` says that time is itself a variable.
    """
    limit = min(max(WORK_BUDGET // (x.width * y.width), MIN_ROW_LIMIT), MAX_ROW_LIMIT)
    rows = _thin_rows(design, limit)
    design = design.take(design.rows[rows])
    subjects = np.zeros(len(rows), np.intp) if design.subjects is None else design.subjects
    sizes = np.bincount(subjects)
    averaging = csr_array((1 / sizes[subjects], (subjects, np.arange(len(rows)))))
    scheme = RowPermutations(subjects, design.draw_permutations, np.arange(len(rows)))
    tests: list[tuple[Transform, PermutationScheme]]
    if (order := design.time_order) is not None and has_few_series(design):
        tests = [(lambda values: _remove_trends(values, subjects, order), scheme)]
    else:
        if order is not None and not has_time_column:
            scheme = _build_subject_swaps(subjects, order)
        tests = [(lambda values: values - (averaging @ values)[subjects], scheme)]
    if len(sizes) >= MIN_SUBJECTS:
        # The means of small subjects are extreme on both sides, so sizes are strata.
        strata = pool_rare_counts(sizes, choose_stratum_size(len(sizes)))
        scheme_between = choose_scheme(strata, x.width * y.width, rng)
        tests.append((lambda values: averaging @ values, scheme_between))
    results = []
    for transform, permutations in tests:
        first, second = (_transform_basis(side, rows, transform) for side in (x, y))
        if first.scales and second.scales:
            result = run_permutation_test(first, second, permutations, permutation_count, rng)
            if permutations is scheme and not design.series and len(sizes) >= MIN_EFFECTIVE_SIZE:
                flips = _build_sign_flips(subjects)
                robust = run_permutation_test(first, second, flips, permutation_count, rng)
                result = replace(result, p_value=max(result.p_value, robust.p_value))
            results.append(result)
    best = min(results, key=lambda result: result.p_value, default=PermutationResult())
    return replace(best, p_value=min(best.p_value * max(len(results), 1), 1.0))


def has_few_series(design: SampleDesign) -> bool:
    """Check whether the rows are serial, in too few subjects to exchange their trajectories."""
    return design.series and (
        design.subjects is None or int(design.subjects.max()) < MIN_SUBJECTS - 1
    )


def _thin_rows(design: SampleDesign, limit: int) -> Ints:
    """Select about `limit` indices of `design.rows`: whole subjects, or evenly spaced rows."""
    step = -(-len(design.rows) // limit)
    if design.subjects is not None and design.subjects.max() >= np.bincount(design.subjects).max():
        return np.flatnonzero(design.subjects % step == 0)
    order = np.arange(len(design.rows)) if design.time_order is None else design.time_order
    return np.sort(order[::step])


def _remove_trends(values: Singles, subjects: Ints, time_order: Ints) -> Floats:
    """Subtract each subject's least-squares polynomial in time from each column."""
    residuals = values.astype(float)
    for rows in np.split(time_order, np.bincount(subjects).cumsum()[:-1]):
        trends = np.linalg.qr(legvander(np.linspace(-1, 1, len(rows)), TREND_DEGREE)).Q
        residuals[rows] -= trends @ (trends.T @ residuals[rows])
    return residuals


def _build_sign_flips(subjects: Ints) -> RowPermutations:
    """Reverse the signs of random subjects, which allows any dependence among a subject's rows.

    Permutations within subjects do not: they fail for trajectories whose order is unknown.
    """
    rows, subject_count = np.arange(len(subjects)), subjects.max() + 1

    def draw_orders(count: int, rng: Generator) -> Ints:
        return rows + len(rows) * rng.integers(2, size=(count, subject_count))[:, subjects]

    return RowPermutations(subjects, draw_orders, rows)


def _build_subject_swaps(subjects: Ints, time_order: Ints) -> RowPermutations:
    """Exchange whole trajectories between subjects of similar length, visit by visit.

    This is exact for any process within a subject, whereas shifts assume that it is stationary.
    Visits beyond the shortest trajectory of a stratum are not used.
    """
    sizes = np.bincount(subjects)
    starts, groups = sizes.cumsum() - sizes, pool_rare_counts(sizes, MIN_SUBJECTS)
    visits = np.argsort(time_order) - starts[subjects]
    lengths = np.full(groups.max() + 1, sizes.max())
    np.minimum.at(lengths, groups, sizes)
    used = np.flatnonzero(visits < lengths[groups[subjects]])

    def draw_orders(count: int, rng: Generator) -> Ints:
        orders = np.tile(np.arange(len(subjects)), (count, 1))
        partners = permute_within_strata(groups, count, rng)[:, subjects[used]]
        orders[:, used] = time_order[starts[partners] + visits[used]]
        return orders

    strata = np.unique(groups[subjects] * sizes.max() + visits, return_inverse=True)[1]
    return RowPermutations(strata, draw_orders, used)


def _transform_basis(basis: ContrastBasis, rows: Ints, transform: Transform) -> ContrastBasis:
    """Apply a linear `transform` to the contrasts of `rows`, and orthonormalize each clustering."""
    contrasts = transform(basis.evaluate(rows))
    ends = {scale.start: scale.start + scale.size for scale in basis.scales}
    blocks = {
        start: _orthonormalize_columns(contrasts[:, start:end]) for start, end in ends.items()
    }
    widths = {start: block.shape[1] for start, block in blocks.items()}
    offsets = dict(zip(widths, np.cumsum([0, *widths.values()]).tolist(), strict=False))
    scales = [
        replace(scale, start=offsets[scale.start], size=min(scale.size, widths[scale.start]))
        for scale in basis.scales
        if widths[scale.start]
    ]
    predictors = None
    if basis.predictors:
        values = transform(basis.predictors.get_values(rows)).astype(np.float32)
        z = _orthonormalize_columns(transform(basis.predictors.whiten(rows)))
        if z.shape[1] > 1:
            predictors = Predictors(
                basis.predictors.names, values.__getitem__, z.__getitem__, z.shape[1]
            )
    return ContrastBasis(scales, np.hstack(list(blocks.values())).__getitem__, predictors)


def _orthonormalize_columns(values: Floats) -> Singles:
    """Orthonormalize columns in order to mean 0 and variance 1, dropping the dependent ones."""
    values = values[:, values.std(axis=0) > RANK_TOLERANCE]
    scale = np.sqrt(len(values))
    q, r = np.linalg.qr((values - values.mean(axis=0)) / scale)
    kept = np.flatnonzero(np.abs(r.diagonal()) > RANK_TOLERANCE)
    return np.asarray(q[:, kept[: len(values) // MIN_CLUSTER_SIZE or 1]] * scale, np.float32)
