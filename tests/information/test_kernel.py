from collections import Counter
from math import log
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom

from entrospace import discretize
from entrospace.information import kernel
from entrospace.information.kernel import cells, compute_mutual_information_matrix, count_pairs
from entrospace.information.kernel.statistics import allocate_counts
from entrospace.runtime import threads

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def compute_naive_statistics(x, y):
    """Compute mutual information, MCE, degrees of freedom and rows from a dictionary of cells."""
    counts = Counter((a, b) for a, b in zip(x.tolist(), y.tolist(), strict=True) if min(a, b) >= 0)
    rows, xs, ys = counts.total(), Counter(), Counter()
    for (a, b), count in counts.items():
        xs[a] += count
        ys[b] += count
    if not rows:
        return np.nan, np.nan, 0, 0
    joint, of_x, of_y = (
        -sum(c / rows * log(c / rows) for c in t.values()) for t in (counts, xs, ys)
    )
    degrees = (len(xs) - 1) * (len(ys) - 1)
    mce = max((joint - of_y) / log(len(xs)), (joint - of_x) / log(len(ys))) if degrees else np.nan
    return of_x + of_y - joint, mce, degrees, rows


def assert_equals_naive(bins, max_pairs=80):
    x, y = np.triu_indices(len(bins), 1)
    indices = np.random.default_rng(0).permutation(len(x))[:max_pairs]
    x, y = x[indices], y[indices]
    information, mce, degrees, rows = np.array(
        [compute_naive_statistics(bins[i], bins[j]) for i, j in zip(x, y, strict=True)]
    ).T
    counts, matrix = count_pairs(bins, tests=True), compute_mutual_information_matrix(bins)
    np.testing.assert_allclose(counts.matrix[x, y], mce, atol=1e-11)
    np.testing.assert_array_equal(counts.matrix, counts.matrix.T)
    np.testing.assert_array_equal(counts.matrix.diagonal(), 0)
    np.testing.assert_allclose(counts.g[indices], np.nan_to_num(2 * rows * information), 1e-6, 1e-8)
    np.testing.assert_array_equal([counts.degrees[indices], counts.rows[indices]], [degrees, rows])
    np.testing.assert_allclose(matrix[y, x], information, atol=1e-11)
    entropies = [compute_naive_statistics(bins[i], bins[i])[0] for i in x[:5]]
    np.testing.assert_allclose(matrix[x[:5], x[:5]], entropies, atol=1e-11)


def draw_bins(seed, variables, rows, sizes, missing=0.0):
    """Draw skewed, dependent bins with missing values in every second variable."""
    rng = np.random.default_rng(seed)
    quantiles = np.where(rng.random((variables, rows)) < 0.3, rng.random(rows), 0)
    quantiles = np.where(quantiles > 0, quantiles, rng.random((variables, rows)))
    bins = quantiles ** rng.choice([1, 4], (variables, 1)) * rng.choice(sizes, (variables, 1))
    bins[::2][rng.random(bins[::2].shape) < missing] = -1
    return bins.astype(np.int16)


@seeded
@given(
    st.integers(0, 1000),
    st.sampled_from([2, 7, 60, 150]),
    st.integers(1, 1500),
    st.sampled_from([(1, 2, 3), (16,), (2, 5, 40), (3, 4, 5, 6, 100, 900)]),
    st.sampled_from([0, 0.3, 1]),
    st.sampled_from([0, kernel.MIN_BITSET_WORK]),
)
def test_count_pairs_matches_naive_count(seed, variables, rows, sizes, missing, min_bitset_work):
    with patch.object(kernel, "MIN_BITSET_WORK", min_bitset_work):
        assert_equals_naive(draw_bins(seed, variables, rows, sizes, missing))


@pytest.mark.parametrize(
    ("variables", "rows", "sizes"),
    [
        (40, 70_000, (2, 9)),
        (6, 5001, (1, 3, 16, 24)),
        (19, 4100, (5, 16)),
        (3, 65_520, (2,)),
        (4, 70_000, (120,)),
        (3, 100_000, (300,)),
        (3, 70_000, (3, 20_000)),
    ],
)
def test_count_pairs_matches_naive_count_on_long_tables(variables, rows, sizes):
    assert_equals_naive(
        draw_bins(0, variables, rows, sizes, 0.1), max_pairs=3 if rows > 10_000 else 171
    )


def test_a_million_rows_in_one_cell_do_not_overflow():
    x = np.repeat(np.int16([0, 1]), [1_000_000, 1000])
    entropy = -sum(c / len(x) * log(c / len(x)) for c in (1_000_000, 1000))
    for variables in 2, 30:
        np.testing.assert_allclose(
            compute_mutual_information_matrix(np.tile(x, (variables, 1))), entropy, 1e-9
        )


def test_count_pairs_handles_more_than_65536_bins():
    labels = np.arange(70_000)
    expected = np.log([[70_000, 35_000], [35_000, 35_000]])
    np.testing.assert_allclose(
        compute_mutual_information_matrix(np.array([labels, labels // 2])), expected
    )


def test_sparse_and_huge_labels_count_as_when_renumbered():
    bins = draw_bins(1, 4, 500, (6,), 0.2)
    huge = np.where(bins < 0, -1, bins.astype(np.int64) * 10**17)
    np.testing.assert_array_equal(
        compute_mutual_information_matrix(huge), compute_mutual_information_matrix(bins)
    )


def test_count_pairs_is_invariant_to_memory_order():
    bins = draw_bins(5, 9, 700, (2, 6, 300), 0.2).astype(np.int64)
    bins[3] *= np.where(bins[3] > 0, 2**16, 1)
    np.testing.assert_array_equal(
        compute_mutual_information_matrix(np.asfortranarray(bins)),
        compute_mutual_information_matrix(bins),
    )


@pytest.mark.parametrize("kind", [np.int8, np.int64])
def test_count_pairs_rejects_bins_below_minus_one(kind):
    with pytest.raises(ValueError, match="got -2"):
        compute_mutual_information_matrix(np.array([[0, 1, -2], [0, 1, 1]], kind))


def test_bitset_and_direct_counting_are_identical(monkeypatch):
    bins = draw_bins(2, 90, 3000, (2, 7, 30), 0.2)
    results = []
    monkeypatch.setattr(kernel, "MIN_BITSET_WORK", 0)
    for cost in 0, 10**9:
        monkeypatch.setattr(kernel, "MIN_BITSET_SAVING", cost)
        results.append(count_pairs(bins, tests=True))
    for by_bits, by_cells in zip(*results, strict=True):
        np.testing.assert_array_equal(by_bits, by_cells)


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    bins = draw_bins(3, 300, 4500, (2, 7, 7, 7, 100), 0.2)
    results = []
    for count in 1, 3:
        monkeypatch.setattr(threads, "get_thread_count", lambda count=count: count)
        results.append(count_pairs(bins, tests=True))
    for one, three in zip(*results, strict=True):
        np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize(
    ("rows", "sizes"), [(12, (2,)), (200, (2, 3)), (300, (40,)), (900, (6,)), (5000, (3, 12))]
)
def test_null_mean_matches_hypergeometric_expectation(rows, sizes):
    bins = draw_bins(4, 4, rows, sizes, 0.1)
    assert_null_mean_is_hypergeometric(bins)


@pytest.mark.parametrize("classing", ["equal_count", "nested_means"])
@pytest.mark.parametrize(
    ("rows", "count", "missing"), [(2000, 16, 0), (500, 8, 0.3), (900, 16, 0.3)]
)
def test_null_mean_of_grouped_margins_matches_expectation(classing, rows, count, missing):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((3, rows)) < missing, np.nan, rng.normal(size=(3, rows)))
    bins = np.int16([discretize(x, method=classing, n_classes=count) for x in values])
    assert_null_mean_is_hypergeometric(bins)


def assert_null_mean_is_hypergeometric(bins):
    counts = count_pairs(bins, tests=True)
    for null_mean, i, j in zip(counts.null_mean, *np.triu_indices(len(bins), 1), strict=True):
        complete = bins[[i, j]][:, bins[[i, j]].min(axis=0) >= 0]
        xs, ys = (np.unique(codes, return_counts=True)[1] for codes in complete)
        r, s, n = xs[:, None, None], ys[:, None], complete.shape[1]
        c = np.arange(1, min(xs.max(), ys.max()) + 1)
        exact = 2 * (np.exp(hypergeom.logpmf(c, n, r, s)) * c * np.log(c * n / (r * s))).sum()
        assert null_mean == pytest.approx(exact, rel=3e-3)


@pytest.mark.parametrize(("variables", "first"), [(2, 0), (7, 0), (12, 5), (20, 19)])
def test_cubes_and_tables_count_the_same_pairs(variables, first, monkeypatch):
    bins, results = draw_bins(6, variables, 600, (1, 3, 9), 0.2), []
    for max_rows in 0, 2**16 - 1:
        monkeypatch.setattr(cells, "MAX_CUBE_ROWS", max_rows)
        out = allocate_counts(
            600, np.zeros(variables, int), side=variables, pairs=0, information=True
        )
        results.append(kernel.PairCounter(bins, out, first).count(first, variables, out).matrix)
    np.testing.assert_array_equal(*results)
    assert not results[1][:first, :first].any()
