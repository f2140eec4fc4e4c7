import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy, hypergeom
from sklearn.metrics import adjusted_mutual_info_score, homogeneity_score

from entrospace.information.expected_information import compute_expected_information
from entrospace.information.gigr import adjusted_gigr, gigr, gigr_matrix

seeded = settings(derandomize=True, deadline=None, max_examples=60)


@st.composite
def labellings(draw, count=2):
    rows = draw(st.integers(1, 60))
    labels = [st.integers(0, draw(st.integers(0, 70))) for _ in range(count)]
    return [np.array(draw(st.lists(own, min_size=rows, max_size=rows))) for own in labels]


def compute_expected_gigr(x, y):
    return homogeneity_score(y, x) if len(set(y)) > 1 else 0.0


pytestmark = pytest.mark.filterwarnings("ignore:The number of unique classes")


@seeded
@given(labellings())
def test_gigr_matches_homogeneity_except_for_one_class(pair):
    assert gigr(*pair) == pytest.approx(compute_expected_gigr(*pair), abs=1e-12)


@seeded
@given(labellings(count=4))
def test_gigr_matrix_matches_pairwise_gigr(runs):
    expected = [[compute_expected_gigr(x, y) for y in runs] for x in runs]
    np.testing.assert_allclose(gigr_matrix(runs), expected, atol=1e-9)


def test_gigr_matrix_uses_rows_labelled_in_both_runs():
    runs = [[0, 0, 1, 1, None, 2], [0, 1, 1, 1, 0, None]]
    assert gigr_matrix(runs)[0, 1] == pytest.approx(
        compute_expected_gigr([0, 0, 1, 1], [0, 1, 1, 1])
    )


@pytest.mark.parametrize(
    "names",
    [["b", "a", "c"], [-1, -7, 0], [10**30, 10**30 + 1, 5], [2**62, 2**62 + 1, 0], [0.5, 1.5, 2]],
)
def test_gigr_is_invariant_to_relabelling(names):
    x, y = np.random.default_rng(0).integers(3, size=(2, 50))
    renamed = [names[i] for i in x]
    assert gigr(renamed, y) == pytest.approx(compute_expected_gigr(x, y))
    assert gigr(y, pd.Series(renamed, dtype="category")) == pytest.approx(
        compute_expected_gigr(y, x)
    )


def test_gigr_drops_unlabelled_rows():
    assert gigr([0, 0, 1, 1, np.nan, 0], ["a", "a", "b", "b", "a", None]) == 1


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.linspace(0, 1, 50), np.arange(50) % 2, "continuous values.*table_gigr"),
        ([0, 1], [0, 1, 1], "differ in length: 2 and 3"),
        (pd.Series([0, 1], [0, 1]), pd.Series([0, 1], [1, 0]), "indexes .* disagree"),
        (np.zeros((4, 2)), [0, 1, 0, 1], "one label for each row"),
        ([[0, 1], [1, 0]], [0, 1], "hashable"),
        ([], [], "no row has a label"),
    ],
)
def test_gigr_rejects_invalid_labels(x, y, message):
    with pytest.raises(ValueError, match=message):
        gigr(x, y)


def test_gigr_stays_in_bounds_for_singleton_in_million_rows():
    x, y = np.zeros((2, 10**6), int)
    x[0] = y[1] = 1
    assert gigr(x, x) == 1
    assert 0 <= gigr(x, y) < 1e-6
    np.testing.assert_allclose(gigr_matrix([x, y]), np.eye(2), atol=1e-6)


def test_gigr_of_unique_labels_uses_sparse_table():
    x = np.arange(200_000)
    assert gigr(x // 2, x) == pytest.approx(np.log(100_000) / np.log(200_000))
    assert gigr_matrix([x // 2, x])[0, 1] == pytest.approx(gigr(x // 2, x))
    assert adjusted_gigr(x, x // 2) == 0


def test_adjusted_gigr_has_zero_permutation_mean():
    x, y = [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 1]
    values = [adjusted_gigr(x, shuffled) for shuffled in itertools.permutations(y)]
    assert np.mean(values) == pytest.approx(0, abs=1e-12)
    assert np.ptp(values) > 1


@pytest.mark.parametrize(("rows", "k"), [(40, 3), (500, 30), (3000, 4)])
def test_adjusted_gigr_matches_rescaled_ami(rows, k):
    rng = np.random.default_rng(rows)
    y = rng.integers(k, size=rows)
    x = 2 * np.where(rng.random(rows) < 0.5, y, rng.integers(k, size=rows)) + np.arange(rows) % 2
    assert entropy(np.bincount(y)) < entropy(np.bincount(x))
    expected = adjusted_mutual_info_score(x, y, average_method="min")
    assert adjusted_gigr(x, y) == pytest.approx(expected)


@pytest.mark.parametrize("sizes", [(5 * 10**6, 5 * 10**6), (10**7 - 30, 30)])
def test_expected_information_matches_hypergeometric_mean(sizes):
    rows, expected = sum(sizes), 0.0
    for a, b in itertools.product(sizes, sizes):
        counts = np.arange(-20_000, 20_000) + a * b // rows
        counts = counts[counts > 0]
        chances = np.exp(hypergeom.logpmf(counts, rows, a, b))
        expected += (chances * counts / rows * np.log(counts / (a * b / rows))).sum()
    assert compute_expected_information(np.array(sizes), np.array(sizes)) == pytest.approx(
        expected, 1e-3
    )


SALARIES = np.random.default_rng(0).choice(np.arange(20_000, 90_000), 200, replace=False)


@pytest.mark.parametrize(
    "values",
    [
        SALARIES,
        SALARIES.tolist(),
        SALARIES * 1.0,
        SALARIES.round(-2),
        SALARIES.astype("M8[h]").astype("M8[s]"),
    ],
)
def test_gigr_rejects_integer_measurements_unless_categorical(values):
    halves = np.arange(200) % 2
    for refused in (gigr, lambda x, y: gigr(y, x), lambda x, y: gigr_matrix([x, y])):
        with pytest.raises(ValueError, match=r"continuous values.*Categorical"):
            refused(values, halves)
    assert gigr(pd.Categorical(values), halves) == pytest.approx(
        compute_expected_gigr(pd.factorize(pd.Series(values))[0], halves)
    )
    assert abs(adjusted_gigr(values, halves)) < 0.5


def test_gigr_accepts_repeated_sparse_labels():
    assert gigr(np.repeat(SALARIES, 3), np.arange(600) // 300) == 1


def test_gigr_drops_masked_labels():
    labels = np.ma.masked_array([0, 0, 1, 1, 0, 1], mask=[0, 0, 0, 0, 1, 1])
    assert gigr(labels, [0, 0, 1, 1, 1, 0]) == 1


def test_gigr_rejects_dict():
    with pytest.raises(ValueError, match="one label for each row"):
        gigr({"a": 0, "b": 1}, [0, 1])


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64, bool])
def test_gigr_matches_homogeneity_for_any_integer_dtype(dtype):
    x, noise = np.random.default_rng(0).integers(100, size=(2, 30_000))
    x, y = x.astype(dtype), ((x + noise // 30) % 100).astype(dtype)
    assert gigr(x, y) == pytest.approx(homogeneity_score(y, x))
