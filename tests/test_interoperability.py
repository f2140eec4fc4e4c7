"""Polars inputs, NumPy random states and pickling, across the public functions."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.cluster import KMeans

import entrospace as es


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=150)
    numbers = rng.normal(size=(150, 2)) + 8 * group[:, None]
    return pd.DataFrame(numbers, columns=["a", "b"]).assign(
        kind=np.array(["x", "y"])[group], code=rng.integers(3, size=150)
    )


CALLS = {
    "gigr": lambda data: es.gigr(data["kind"], data[["code"]]),
    "adjusted_gigr": lambda data: es.adjusted_gigr(data["code"], data["kind"]),
    "gigr_matrix": lambda data: es.gigr_matrix(data[["kind", "code"]]).tolist(),
    "discretize": lambda data: [es.discretize(data[name]).tolist() for name in ("a", "kind")],
    "mce_matrix": lambda data: es.mce_matrix(data[["kind", "code"]], classing=None).to_dict(),
    "scan": es.scan,
    "find_blocks": es.find_blocks,
    "find_clusters": es.find_clusters,
    "find_triples": es.find_triples,
    "choose_k": lambda data: es.choose_k(data["a"]),
    "choose_k_one": lambda data: es.choose_k(data, k_max=1),
    "table_gigr": lambda data: es.table_gigr(data["a"], data["kind"], shuffles=19),
    "by_label": lambda data: es.stability(
        data[["kind"]], es.by_label(str), runs=2, under="resample"
    ),
    "estimator": lambda data: es.stability(data[["a", "b"]], KMeans(2), runs=2, under="resample"),
    "selector": lambda data: es.SubspaceSelector().fit(data, data["kind"]).transform(data).tolist(),
    "clusterer": lambda data: es.SubspaceClusterer().fit(data).predict(data).tolist(),
    "plot_spectrum": lambda data: es.plot_spectrum(
        data["a"], data["kind"], ax=Figure().subplots()
    ).get_xlabel(),
}


@pytest.mark.parametrize("name", CALLS)
def test_result_is_equal_for_polars_input_and_after_pickling(frame, name):
    expected = CALLS[name](frame)
    assert CALLS[name](pl.from_pandas(frame)) == expected
    assert pickle.loads(pickle.dumps(expected)) == expected


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["a", "b"])])
def test_gigr_skips_polars_nulls(dtype):
    labels = pl.Series(["a", "a", None, "b"], dtype=dtype)
    assert es.gigr(labels, pd.Series([0, 0, 0, 1], index=[9, 8, 7, 6])) == 1


def test_order_variables_keeps_polars_column_names(frame):
    matrix = es.mce_matrix(frame)
    assert es.order_variables(pl.from_pandas(matrix)) == es.order_variables(matrix)


def test_pickled_results_with_nan_fields_equal_originals(frame):
    # A category that copies a column is dropped as redundant, so every tenth row differs.
    kind = frame["kind"].mask(frame.index % 10 == 0, frame["kind"].map({"x": "y", "y": "x"}))
    result = es.scan(frame.assign(kind=kind), target="a", triples=True)
    assert np.isnan(result.clusters[0].spread).any()
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result
    assert {*copy.clusters} == {*result.clusters}
    assert copy.clusters[0] != result.clusters[1]
    dataset = es.subspace_clusters()
    assert pickle.loads(pickle.dumps(dataset)) == dataset != es.subspace_clusters(random_state=1)


SEEDED_CALLS = {
    "scan": es.scan,
    "find_clusters": es.find_clusters,
    "choose_k": es.choose_k,
    "stability": lambda data, **seed: es.stability(data, runs=2, **seed),
    "table_gigr": lambda data, **seed: es.table_gigr(data["a"], data["code"], shuffles=99, **seed),
    "selector": lambda data, **seed: es.SubspaceSelector(**seed).fit(data).scan_,
    "clusterer": lambda data, **seed: es.SubspaceClusterer(**seed).fit(data).clusters_,
    "subspace_clusters": lambda _, **seed: es.subspace_clusters(**seed),
}


@pytest.mark.parametrize("create_state", [np.random.RandomState, np.random.default_rng])
@pytest.mark.parametrize("name", SEEDED_CALLS)
def test_equal_random_states_give_equal_results(frame, name, create_state):
    first, second = (SEEDED_CALLS[name](frame, random_state=create_state(1)) for _ in range(2))
    assert first == second
