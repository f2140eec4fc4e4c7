import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

from entrospace.cluster.families import FAMILIES
from entrospace.cluster.points import build_clustering_table, embed_objects, embed_table
from entrospace.dependence.clusterers import Family, by_distance, by_label, cluster_rows
from entrospace.synthetic.shapes import SHAPES


def generate_blobs(rows=200):
    return SHAPES["blobs"](np.random.default_rng(0), rows)


def embed_data(data):
    return embed_table(build_clustering_table(data))[0]


@pytest.mark.parametrize("family", [*FAMILIES, "kmeans", "K-Means", "gmm", "ward", "spectral"])
def test_family_recovers_blobs_at_any_scale(family):
    values, truth = generate_blobs()
    assert adjusted_rand_score(truth, cluster_rows(values * [1e-9, 1e300], family, k=4)) > 0.95


@pytest.mark.parametrize("family", FAMILIES)
def test_family_labels_rows_outside_fit_sample(family):
    values, truth = generate_blobs(24_000)
    assert adjusted_rand_score(truth, cluster_rows(values, family, k=4)) > 0.95


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("rows", "k"), [(3, 2), (12, 11), (12, 40)])
def test_family_accepts_tiny_table(family, rows, k):
    assert len(cluster_rows(generate_blobs(rows)[0], family, k=k)) == rows


@pytest.mark.parametrize(
    "clusterer",
    [
        KMeans(4),
        GaussianMixture(4),
        AgglomerativeClustering(4),
        Family("ward", k=4),
        lambda values: (values > 4) @ [1, 2],
        by_label(lambda row: tuple(row > 4)),
        by_distance(lambda a, b: np.abs(a - b).sum(), k=4),
    ],
)
def test_cluster_accepts_estimators_and_functions(clusterer):
    values, truth = generate_blobs()
    assert adjusted_rand_score(truth, cluster_rows(values, clusterer)) > 0.95


def test_pipeline_receives_raw_objects():
    texts = ["red fox", "fox red red", "blue sea", "sea blue"]
    assert cluster_rows(texts, make_pipeline(CountVectorizer(), KMeans(2))).tolist() == [0, 0, 1, 1]


def test_noise_label_counts_as_one_cluster():
    assert cluster_rows([0, 0.1, 0.2, 50, 90], DBSCAN(1, min_samples=2)).tolist() == [0, 0, 0, 1, 1]


def test_embedding_has_unit_variance_per_column():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "time": 1e18 + 1024.0 * rng.permutation(300),
            "open": np.r_[np.inf, -np.inf, rng.normal(size=298)],
            "kind": rng.choice(list("abcde"), 300),
            "flag": rng.random(300) < 0.3,
        }
    )
    assert embed_data(frame).var(axis=0).sum() == pytest.approx(4)


def test_embedding_caps_indicator_count():
    levels = pd.Categorical(np.random.default_rng(0).integers(400, size=5000))
    assert embed_data(pd.DataFrame({"level": levels})).shape == (5000, 32)


def test_cluster_labels_incomplete_rows_but_not_empty_rows():
    truth = np.arange(300) % 2
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 3)) + 12 * truth[:, None]
    values[rng.random(values.shape) < 0.3] = np.nan
    labels, empty = cluster_rows(values, k=2), np.isnan(values).all(axis=1)
    assert empty.any()
    assert ((labels == -1) == empty).all()
    assert adjusted_rand_score(truth[~empty], labels[~empty]) > 0.97


def test_landmarks_reproduce_euclidean_distances():
    values = np.random.default_rng(0).normal(size=(150, 3))
    distances = squareform(pdist(values))
    embedded = pdist(embed_objects(range(150), lambda i, j: distances[i, j]))
    np.testing.assert_allclose(embedded / embedded.mean(), pdist(values) / pdist(values).mean())


@pytest.mark.parametrize(
    ("data", "clusterer", "k", "message"),
    [
        ([1.5, 2, 4], "means", None, "unknown clusterer 'means'; the families are centroid"),
        ([1.5, 2, 4], "kmeans", 0, "k must be an integer"),
        ([1.5, 2, 4], KMeans, None, "pass an instance"),
        ([1.5, 2, 4], 3, None, "a clusterer is"),
        ([1.5, 2, 4], lambda values: [0], None, "1 labels for 3 rows"),
        ([1.5, 2, 4], by_distance(lambda a, b: a - b), None, "0 or more"),
        ([1.5], "kmeans", None, "at least 2 rows"),
        ("table.csv", "kmeans", None, "not a str"),
        ([f"read {i} of many" for i in range(200)], "kmeans", None, "by_distance or by_label"),
    ],
)
def test_cluster_rejects_invalid_input(data, clusterer, k, message):
    with pytest.raises(ValueError, match=message):
        cluster_rows(data, clusterer, k=k)


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
@pytest.mark.parametrize(("apart", "k"), [(0, 7), (30, 3), (30, 5)])
def test_graph_family_restarts_match_sklearn(apart, k):
    values = np.random.default_rng(0).normal(size=(300, 4)) + apart * (np.arange(300) % 5)[:, None]
    for seed in range(5):
        model = SpectralClustering(k, affinity="nearest_neighbors", random_state=seed)
        ours = FAMILIES["graph"](values, k, seed)
        assert adjusted_rand_score(model.fit_predict(values), ours) == 1
