from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from entrospace.information.mce import mce_matrix, table_mce
from entrospace.synthetic.subspaces import subspace_clusters

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.fixture
def data():
    values = np.random.default_rng(0).normal(size=(1000, 3))
    return pd.DataFrame(values.cumsum(axis=1), columns=list("abc"))


def test_paper_table_has_the_published_mce():
    counts = pd.read_csv(REFERENCE / "paper_table.csv").to_numpy()
    for table in counts, counts.T, np.pad(counts, 1):
        assert table_mce(table) == pytest.approx(0.812081982052864, abs=1e-14)


def test_table_mce_is_nan_for_single_bin():
    assert np.isnan(table_mce([[3, 4], [0, 0]]))


@pytest.mark.parametrize(
    ("counts", "message"),
    [([[1, -1], [1, 1]], "negative"), ([1, 2], "two-way"), ([[0, 0], [0, 0]], "empty")],
)
def test_table_mce_rejects_invalid_counts(counts, message):
    with pytest.raises(ValueError, match=message):
        table_mce(counts)


@pytest.mark.parametrize("classing", ["equal_count", "nested_means"])
@pytest.mark.parametrize("name", ["clusters", "skewed", "tied", "half_ranks"])
def test_mce_matrix_matches_r_reference(name, classing):
    data, codes, expected = (
        pd.read_csv(REFERENCE / name / f"{file}.csv")
        for file in ("input", f"{classing}_codes", f"{classing}_mce")
    )
    for matrix in mce_matrix(data, classing=classing), mce_matrix(codes, classing=None):
        np.testing.assert_allclose(matrix, expected, rtol=0, atol=1e-12)
        assert list(matrix.index) == list(matrix.columns) == list(data.columns)


@pytest.mark.parametrize(
    ("position", "classing", "expected"),
    [
        (0, "nested_means", [0.9455, 0.8780, 0.9838, 0.9874, 0.9877]),
        (2, "nested_means", [0.8999, 0.8450, 0.9744, 0.9874, 0.9876]),
        (2, "equal_count", [0.9193, 0.9018, 0.9931, 0.9959, 0.9959]),
    ],
)
def test_mean_mce_of_experiments_matches_r(position, classing, expected):
    tables = (subspace_clusters(position=position, random_state=s).values for s in range(20))
    mean = np.mean([mce_matrix(values, classing=classing) for values in tables], axis=0)
    np.fill_diagonal(mean, np.nan)
    a, b, noise = [2, 3, 4], [7, 8, 9, 10, 11], [0, 1, 5, 6, 12, 13, 14]
    parts = (a, a), (b, b), (a, b), (a + b, noise), (noise, noise)
    # Three standard errors of the difference between two means of 20, at a deviation of 0.0023.
    np.testing.assert_allclose([np.nanmean(mean[np.ix_(*p)]) for p in parts], expected, atol=0.0022)


def test_skipped_columns_are_nan_and_leave_other_pairs_unchanged(data):
    wider = data.assign(flat=1.0, empty=np.nan)[["a", "flat", "b", "empty", "c"]]
    matrix = mce_matrix(wider)
    assert list(matrix.columns) == list(wider.columns)
    assert matrix.loc[["flat", "empty"], list("abc")].isna().all(axis=None)
    pd.testing.assert_frame_equal(matrix.loc[list("abc"), list("abc")], mce_matrix(data))


def test_missing_values_in_third_column_leave_pair_unchanged(data):
    incomplete = data.assign(c=data.c.where(data.a > 0))
    assert mce_matrix(incomplete).loc["a", "b"] == mce_matrix(data[["a", "b"]]).loc["a", "b"]


def test_duplicate_column_has_zero_mce(data):
    matrix = mce_matrix(data[["a", "b", "a"]])
    assert matrix.columns.is_unique
    assert matrix.iloc[0, 2] == 0


def test_categorical_dtypes_become_bins():
    x, y = np.random.default_rng(0).integers(0, [[9], [2]], (2, 100))
    expected = table_mce(pd.crosstab(x, y))
    for column in pd.Categorical(x), np.array(list("abcdefghi"))[x]:
        for flag in y == 1, pd.array(y == 1, dtype="boolean"), pd.array(y, dtype="Int8"):
            for classing in "equal_count", None:
                matrix = mce_matrix(pd.DataFrame({"x": column, "y": flag}), classing=classing)
                assert matrix.loc["x", "y"] == pytest.approx(expected)


def test_prebinned_input_accepts_nan_as_missing():
    codes = np.random.default_rng(0).integers(-1, 4, (300, 3))
    with_nan = np.where(codes < 0, np.nan, codes)
    pd.testing.assert_frame_equal(
        mce_matrix(with_nan, classing=None), mce_matrix(codes, classing=None)
    )


def test_prebinned_input_rejects_non_integers(data):
    with pytest.raises(ValueError, match="'a' holds other numbers"):
        mce_matrix(data, classing=None)
