from itertools import compress, product

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import xlogy
from scipy.stats import hypergeom

from entrospace import discretize
from entrospace.subspaces.window_kernel import find_densest_windows, list_spans
from entrospace.subspaces.windows import choose_grid_size, window_evidence
from entrospace.synthetic.backgrounds import INDEPENDENT, SMOOTH


def compute_g_statistic(first, second):
    table = np.bincount(2 * first + second, minlength=4).reshape(2, 2)
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    return 2 * (xlogy(table, table) - xlogy(table, expected)).sum()


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    st.integers(0, 1000), st.integers(20, 200), st.sampled_from([0, 0.3]), st.sampled_from([0, 9])
)
def test_scan_matches_exhaustive_search(seed, rows, missing, digits):
    rng = np.random.default_rng(seed)
    values = (2 * SMOOTH["correlated"](rng, (rows, 2))).round(digits)
    values[rng.random(values.shape) < missing] = np.nan
    size = choose_grid_size(rows)
    bins = np.int8([discretize(column, n_classes=size) for column in values.T])
    complete = bins[:, bins.min(axis=0) >= 0]
    masks = [[(low <= x) & (x < high) for low, high in list_spans(size)] for x in complete]
    windows = [(a, b) for a, b in product(*masks) if (a & b).mean() > a.mean() * b.mean()]
    scores = np.array([compute_g_statistic(a, b) for a, b in windows])
    expected = [
        -hypergeom.logsf((a & b).sum() - 1, len(a), a.sum(), b.sum())
        for a, b in compress(windows, np.isclose(scores, scores.max()))
    ]
    assert np.isclose(find_densest_windows(bins, size, np.array([[0, 1]])), expected).any()


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_evidence_keeps_its_level_on_independent_columns(kind):
    evidence = window_evidence(INDEPENDENT[kind](np.random.default_rng(1), (1000, 40)))
    assert (evidence == evidence.T).all()
    assert not evidence.diagonal().any()
    assert (evidence[np.triu_indices(40, 1)] > -np.log(0.05)).mean() < 0.05


def test_evidence_sees_forty_rows_among_ten_thousand_whatever_the_scale():
    values = np.random.default_rng(0).normal(size=(10_000, 4))
    values[:40, 1:3] *= 0.01
    evidence = window_evidence(values)
    assert np.argwhere(evidence > 7).tolist() == [[1, 2], [2, 1]]
    np.testing.assert_array_equal(window_evidence(np.exp(values)), evidence)


def test_evidence_is_finite_for_copies_and_zero_for_columns_never_present_together():
    x = np.random.default_rng(0).normal(size=5000)
    evidence = window_evidence(np.c_[x, x, np.where(x > 0, x, np.nan), np.where(x < 0, x, np.nan)])
    assert 3000 < evidence[0, 1] < 5000 * np.log(2)
    assert evidence[2, 3] == 0


def test_evidence_is_the_same_on_any_number_of_threads(monkeypatch):
    values = SMOOTH["correlated"](np.random.default_rng(0), (300, 50))
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(numba, "get_num_threads", lambda threads=threads: threads)
        results.append(window_evidence(values).tobytes())
    assert results[0] == results[1]


def test_evidence_needs_a_table():
    with pytest.raises(ValueError, match="rows by variables"):
        window_evidence(np.arange(5))
