from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from entrospace.information import discretization
from entrospace.information.discretization import compute_bin_count, discretize, discretize_table
from entrospace.tables.columns import as_table
from entrospace.tables.table import Table

REFERENCE = Path(__file__).parents[1] / "reference"
both_methods = pytest.mark.parametrize("method", ["equal_count", "nested_means"])
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@both_methods
@pytest.mark.parametrize("name", ["clusters", "skewed", "tied", "half_ranks"])
def test_discretize_matches_r_reference(name, method):
    data = pd.read_csv(REFERENCE / name / "input.csv")
    expected = pd.read_csv(REFERENCE / name / f"{method}_codes.csv")
    np.testing.assert_array_equal(discretize_table(as_table(data), method).T, expected)


def test_bin_count_matches_notes_with_minimum_two():
    rows = [0, 139, 314, 315, 559, 560, 2000, 10_000, 10**7]
    assert [compute_bin_count(n, "equal_count") for n in rows] == [2, 2, 2, 3, 3, 4, 7, 16, 534]
    assert [compute_bin_count(n, "nested_means") for n in rows] == [2, 2, 2, 2, 2, 4, 4, 16, 512]


@both_methods
@seeded
@given(
    st.lists(st.floats() | st.sampled_from([0.0, 1.0, 1 + 2**-52, 5.0]), max_size=60),
    st.sampled_from([2, 4, 8, 16]),
)
def test_discretize_returns_ordered_consecutive_bins(method, values, count):
    x = np.array(values, dtype=float)
    codes = discretize(x, method=method, n_classes=count)
    np.testing.assert_array_equal(codes < 0, np.isnan(x))
    x, codes = x[codes >= 0], codes[codes >= 0]
    distinct, used = len(np.unique(x)), np.unique(codes).tolist()
    assert used == list(range(len(used)))
    assert min(distinct, 2) <= len(used) <= count
    assert distinct > count or len(used) == distinct
    assert (np.diff(codes[x.argsort()]) >= 0).all()
    assert len(set(zip(x, codes, strict=True))) == distinct


@seeded
@given(st.lists(st.integers(-30, 30), min_size=3, max_size=200), st.sampled_from([0, 2**45]))
def test_tie_with_exact_mean_goes_to_lower_bin(values, offset):
    values = [*values, -1, 0, 1, -sum(values)]  # the mean is 0, which is among them
    codes = discretize(np.add(values, offset) / 8, method="nested_means", n_classes=2)
    assert codes.tolist() == [int(value > 0) for value in values]


def test_decimal_tie_with_mean_goes_to_lower_bin():
    assert discretize([0.1, 0.2, 0.3] * 1001, method="nested_means", n_classes=2)[:3].tolist() == [
        0,
        0,
        1,
    ]


@both_methods
@pytest.mark.parametrize("signs", [[1], [-1], [1, -1]])
def test_point_mass_gets_separate_bin(method, signs):
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=10_000) * rng.choice(signs, 10_000) * (rng.random(10_000) < 0.05)
    codes = discretize(x, method=method)
    np.testing.assert_array_equal(codes == codes[x == 0][0], x == 0)
    assert codes.max() == 15


def test_zero_inflated_tail_has_equal_counts():
    x = np.r_[np.zeros(9700), np.arange(1, 301)]
    assert np.bincount(discretize(x)).tolist() == [9700, *[20] * 15]


@both_methods
@pytest.mark.parametrize("ones", [1, 999])
def test_binary_column_gets_two_bins(method, ones):
    x = np.arange(1000) < ones
    np.testing.assert_array_equal(discretize(x * 7.5, method=method), x)


@both_methods
@pytest.mark.parametrize(
    "make",
    [
        lambda i: 1 + i * 2.0**-52,
        lambda i: 1_700_000_000_000_000_000 + i,
        lambda i: (i - 400) * 4e305,
        lambda i: pd.to_datetime(i, unit="D"),
        lambda i: pd.array(i, dtype="Int64"),
    ],
    ids=["last bits", "timestamps", "huge", "dates", "nullable"],
)
def test_uniform_grid_fills_bins_at_any_magnitude(method, make):
    steps = np.random.default_rng(0).permutation(800)
    codes = discretize(make(steps), method=method)
    assert (np.diff(codes[steps.argsort()]) >= 0).all()
    np.testing.assert_allclose(np.bincount(codes), [200] * 4, atol=2)


def test_infinities_get_outer_bins_without_changing_means():
    x = np.random.default_rng(0).normal(size=1000)
    codes = discretize(np.r_[-np.inf, x, np.inf], method="nested_means")
    assert codes.tolist() == [0, *discretize(x, method="nested_means"), 3]


@both_methods
def test_missing_values_do_not_change_edges(method):
    x = np.random.default_rng(0).normal(size=600)
    codes = discretize(np.r_[x, np.full(5000, np.nan)], method=method)
    assert codes.tolist() == [*discretize(x, method=method), *[-1] * 5000]


def test_categorical_levels_become_bins():
    assert discretize(["b", "a", None, "c", "a"]).tolist() == [1, 0, -1, 2, 0]


@pytest.mark.parametrize(("count", "kind"), [(128, np.int8), (129, np.int16), (534, np.int16)])
def test_bins_use_smallest_integer_dtype(count, kind):
    classes = discretize_table(as_table(np.linspace(0, 1, 5000)), "equal_count", count)
    assert (classes.dtype, classes.min(), classes.max()) == (kind, 0, count - 1)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, 2], {"method": "quantile"}, "got 'quantile'"),
        ([1, 2], {"n_classes": 1}, "at least 2"),
        ([1, 2], {"n_classes": 2.5}, "an integer"),
        ([1, 2], {"method": "nested_means", "n_classes": 6}, "power of two"),
        ([[1, 2]], {}, "one column"),
        ([1j, 2j], {}, "no order"),
        ([1, 2, "three", 4], {}, "row 3"),
    ],
)
def test_discretize_rejects_invalid_input(x, options, message):
    with pytest.raises(ValueError, match=message):
        discretize(x, **options)


@both_methods
@pytest.mark.parametrize("n_classes", [None, 2, 128, 1024])
@pytest.mark.parametrize("rows", [5, 150, 2241, 40_007])
def test_bucket_discretization_matches_sorting(method, n_classes, rows, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    columns = [
        *(x, np.sort(x), x * 1e307, x * 1e-310, x + 1e13, np.exp(9 * x), x.round(3), x.round()),
        *(np.where(x > 2, outlier, x) for outlier in (np.nan, np.inf, -np.inf, 1e308)),
        *(np.where(abs(x) < 0.3, value, x) for value in (0, np.nan)),
        rng.standard_cauchy(rows),
        rng.permutation(rows) / 10,
        np.tile([0.1, 0.2, 0.3], rows)[:rows],
    ]
    table = Table(tuple(range(len(columns))), np.column_stack(columns), {}, {})
    actual = discretize_table(table, method, n_classes)
    monkeypatch.setattr(discretization, "discretize_by_buckets", lambda *_: None)
    np.testing.assert_array_equal(actual, discretize_table(table, method, n_classes))


@both_methods
def test_continuous_columns_need_no_sort(method, monkeypatch):
    x = np.random.default_rng(0).normal(size=5000)
    monkeypatch.delattr(discretization, "_find_edges")
    table = as_table(np.column_stack([x, np.exp(x), np.where(x > 0.5, np.nan, x)]))
    assert discretize_table(table, method, 8).max(axis=1).tolist() == [7, 7, 7]


@pytest.mark.parametrize("count", [201, 255, 299, 300])
def test_edges_follow_ranks_with_under_two_values_per_bin(count):
    x = np.random.default_rng(0).permutation(300)
    edges = np.rint(np.arange(1, count) * 300 / count) - 1
    np.testing.assert_array_equal(discretize(x, n_classes=count), edges.searchsorted(x))
