import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from scipy.spatial.distance import cdist
from scipy.stats import skew
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler

from entrospace import as_table, choose_k, find_clusters
from entrospace.cluster.embedding import Embedding, has_correlation
from entrospace.cluster.graph import NeighbourGraph
from entrospace.cluster.sampling import draw_rows
from entrospace.cluster.scaling import Scaler


def fit_scaler(values, *, robust=True):
    return Scaler.fit(values, np.zeros(values.shape[1], bool), robust=robust)


def test_plain_scaler_matches_standard_scaler():
    values = default_rng(0).lognormal(size=(200, 3)) * [1e-200, 1, 1e300]
    expected = StandardScaler().fit_transform(values / [1e-200, 1, 1e300])
    scaled = fit_scaler(values, robust=False).transform(values)
    np.testing.assert_allclose(scaled, expected, atol=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
def test_scaler_reduces_skewness_on_either_side(sign):
    values = sign * default_rng(0).lognormal(size=(2000, 1))
    assert abs(skew(values)) > 3
    assert abs(skew(fit_scaler(values).transform(values))) == pytest.approx(1, abs=0.15)


def test_outlier_barely_moves_other_rows():
    values = default_rng(0).normal(5, size=(300, 2))
    corrupted = values.copy()
    corrupted[0, 0] *= 100
    first, second = (fit_scaler(each).transform(each)[1:] for each in (corrupted, values))
    np.testing.assert_allclose(first, second, atol=0.1)


def test_tie_variance_follows_step():
    ratings = np.tile(np.arange(5.0), 100)[:, None]
    assert fit_scaler(ratings).tie_variances == pytest.approx(1 / 8 / ratings.var())
    assert fit_scaler(default_rng(0).normal(size=(500, 1))).tie_variances == 0


@pytest.mark.parametrize("shape", [(300, 8), (60, 500), (400, 350)])
def test_embedding_axes_match_singular_vectors(shape):
    rng = default_rng(0)
    values = rng.normal(size=(shape[0], 2)) * [4, 2] @ rng.normal(size=(2, shape[1]))
    values += rng.normal(size=shape)
    embedding, scaled = Embedding.fit(values, np.zeros(shape[1], bool))
    singular_vectors = np.linalg.svd(scaled, full_matrices=False)[0]
    for actual, expected in zip(embedding.project(scaled).T[:2], singular_vectors.T, strict=False):
        assert abs(np.corrcoef(actual, expected)[0, 1]) > 0.999


def test_has_correlation_passes_few_independent_tables():
    tables = default_rng(0).normal(size=(100, 200, 10))
    assert sum(has_correlation(StandardScaler().fit_transform(x)) for x in tables) <= 8
    assert has_correlation(StandardScaler().fit_transform(tables[0] + 0.5 * tables[1, :, :1]))


def test_edge_weights_match_jaccard_index_of_neighbourhoods():
    points = default_rng(0).normal(size=(400, 3))
    near = [set(row[:13]) for row in cdist(points, points).argsort(axis=1)]
    expected = {
        frozenset((i, j)): len(near[i] & near[j]) / len(near[i] | near[j])
        for i in range(400)
        for j in near[i] - {i}
    }
    graph = NeighbourGraph.build(points)
    edges = map(frozenset, zip(graph.rows[graph.tails], graph.rows[graph.heads], strict=True))
    assert dict(zip(edges, graph.weights, strict=True)) == pytest.approx(expected)


def test_draw_rows_is_invariant_to_order_and_units():
    values, order = default_rng(0).normal(size=(5000, 4)), default_rng(1).permutation(5000)
    moved = values[order, ::-1] * [1e3, -2, 1, 1e-3] + 7
    first, second = (draw_rows(as_table(x), np.arange(5000), 300, 2) for x in (values, moved))
    assert (first == order[second]).all()


def test_draw_rows_is_invariant_to_order_of_tied_flags():
    flags = (default_rng(0).random((500, 6)) < 0.5).astype(float)
    tables = flags, default_rng(1).permutation(flags)
    first, second = (x[draw_rows(as_table(x), np.arange(500), 100, 2)] for x in tables)
    assert (first == second).all()


def test_dates_in_bursts_make_no_groups():
    rng, season, truth = default_rng(0), np.arange(300) % 3, np.arange(300) % 2
    frame = pd.DataFrame(rng.normal(size=(300, 3)) + 5 * truth[:, None], columns=list("abc"))
    days = pd.to_timedelta(365 * season + rng.integers(30, size=300), unit="D")
    frame = frame.assign(
        seen=pd.Timestamp("2020-05-01") + days, study=np.array(list("xyz"))[season]
    )
    choice = choose_k(frame)
    assert adjusted_rand_score(truth, choice.labels) == 1
    assert choice.variables[0] == ("a", "b", "c")


def test_imputation_neither_makes_nor_hides_groups():
    rng, truth = default_rng(0), np.arange(900) % 3
    noise = rng.normal(size=(900, 12)) + np.where(rng.random((900, 12)) < 0.45, np.nan, 0)
    assert choose_k(noise + 1.5 * rng.normal(size=(900, 1))).k == 1
    blobs = noise + 3 * rng.normal(size=(3, 12))[truth]
    assert adjusted_rand_score(truth, choose_k(blobs).labels) > 0.9


@pytest.mark.parametrize("function", [choose_k, find_clusters])
def test_distance_matrix_is_rejected(function):
    points = default_rng(0).normal(size=(40, 3))
    with pytest.raises(ValueError, match="symmetric 40 x 40 matrix with a constant diagonal"):
        function(cdist(points, points))
