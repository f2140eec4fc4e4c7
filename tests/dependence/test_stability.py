import itertools
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import homogeneity_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from entrospace import adjusted_gigr
from entrospace.dependence.stability import stability

NOISE = np.random.default_rng(0).normal(size=(150, 2))
BLOBS = NOISE + 20 * (np.arange(150) % 3)[:, None]


def test_stability_mean_matches_pairwise_homogeneity():
    runs = []

    def label_rows(values, random_state):
        runs.append(KMeans(5, n_init=1, random_state=random_state).fit_predict(values))
        return runs[-1]

    result = stability(NOISE, label_rows, runs=6)
    pairs = [homogeneity_score(b, a) for a, b in itertools.permutations(runs, 2)]
    assert result.mean == pytest.approx(np.mean(pairs))
    assert result.interval[0] < result.mean < result.interval[1] < 1


def test_stability_interval_covers_population_mean():
    pool = [KMeans(4, n_init=1, random_state=seed).fit_predict(NOISE) for seed in range(12)]
    truth = np.mean([homogeneity_score(a, b) for a in pool for b in pool])
    result = [
        stability(NOISE, lambda _, seed: pool[seed % 12], random_state=i).interval
        for i in range(80)
    ]
    assert np.mean([low <= truth <= high for low, high in result]) >= 0.88
    assert np.median(np.diff(result)) < 0.2


@pytest.mark.parametrize(
    "wrap", [lambda model: model, lambda m: make_pipeline(StandardScaler(), m)]
)
def test_stability_reseeds_estimator(wrap):
    model = KMeans(6, n_init=1, random_state=0)
    assert stability(NOISE, wrap(model), runs=5).mean < 0.95
    assert model.random_state == 0
    assert not hasattr(model, "labels_")


@pytest.mark.parametrize("under", ["restart", "resample", "noise"])
def test_stability_is_one_for_separated_clusters_with_default_k(under):
    result = stability(BLOBS, "kmeans", runs=4, under=under, noise=0.02)
    assert (result.mean, result.adjusted) == pytest.approx((1, 1))
    assert result.to_frame()[["rows", "stability"]].to_numpy().tolist() == [[50, 1]] * 3


@pytest.mark.parametrize("under", ["resample", "noise"])
def test_deterministic_clusterer_varies_only_under_perturbation(under):
    assert stability(NOISE, "ward", k=4, runs=4).mean == pytest.approx(1)
    assert stability(NOISE, "ward", k=4, runs=4, under=under).mean < 0.85


def test_cluster_stability_is_lower_for_split_cluster():
    result = stability(np.vstack([NOISE, 0.1 * NOISE[:60] + 12]), k=4)
    real = result.clusters["cluster"] == result.labels[-1]
    assert result.clusters["stability"][real].tolist() == [1]
    assert result.clusters["stability"][~real].max() < 0.95


def test_resampling_subsets_both_axes_of_distance_matrix():
    model = AgglomerativeClustering(3, metric="precomputed", linkage="average")
    assert stability(squareform(pdist(BLOBS)), model, runs=3, under="resample").mean == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": 1}, "runs must be"),
        ({"under": "bootstrap"}, "under must be"),
        ({"fraction": 0.2}, "fraction must"),
        ({"noise": 0}, "noise must"),
        ({"k": 4}, "only 3 distinct points"),
        ({"clusterer": lambda words: words, "under": "noise"}, "noise needs columns of numbers"),
    ],
)
def test_stability_rejects_invalid_options(options, message):
    with pytest.raises(ValueError, match=message):
        stability(list("abcabc"), **options)


def test_stability_ignores_column_order_with_missing_values():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((150, 4)) < 0.2, np.nan, rng.normal(size=(150, 4)))
    assert stability(values, k=4, runs=3) == stability(values[:, [2, 0, 3, 1]], k=4, runs=3)


def test_duplicate_rows_are_resampled_and_perturbed_together():
    seen = []

    def label_rows(values):
        seen.append(np.unique(values, axis=0, return_counts=True)[1].tolist())
        return values[:, 0] > 0

    for under in ("resample", "noise"):
        result = stability(np.tile(NOISE, (3, 1)), label_rows, runs=2, under=under)
    assert seen[:2] == [[3] * 120] * 2
    assert seen[3:5] == [[3] * 150] * 2
    assert "300 rows repeat" in result.notes[0]


def test_duplicate_rows_do_not_inflate_adjusted_stability():
    def label_rows(values, seed):
        return np.tile(np.random.default_rng(seed).integers(30, size=150), 4)

    assert stability(np.tile(NOISE, (4, 1)), label_rows).adjusted == pytest.approx(0, abs=0.02)


def test_time_series_is_reported_and_resampled_in_blocks():
    walk, sizes = np.random.default_rng(0).normal(size=(1000, 2)).cumsum(axis=0), []

    def label_rows(values):
        sizes.append(np.count_nonzero(np.diff(np.isin(walk[:, 0], values[:, 0]))))
        return values[:, 0] > 0

    result = stability(walk, label_rows, runs=3, under="resample")
    assert repr(result).startswith("Design: a time series")
    assert 0 < max(sizes) <= 8


def test_concurrent_calls_agree_and_restore_blas_limit():
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        result = list(pool.map(lambda _: stability(NOISE, k=5, runs=4), range(8)))
        assert {library["num_threads"] for library in threadpool_info()} == {2}
    assert all(item == result[0] for item in result)


def test_stability_rejects_k_for_estimator():
    with pytest.raises(ValueError, match="k applies to a family"):
        stability(BLOBS, KMeans(2), k=3)


def test_stability_accepts_square_table_without_warning():
    assert (
        len(stability(np.random.default_rng(0).random((12, 12)), "graph", k=2, runs=2).labels) == 12
    )


def test_cluster_stability_is_zero_for_single_cluster_run():
    def split_full_table(rows):
        return (np.arange(len(rows)) < 10) & (len(rows) == len(NOISE))

    result = stability(NOISE, split_full_table, runs=3, under="resample")
    assert sorted(result.clusters["rows"]) == [10, 140]
    assert result.clusters["stability"].tolist() == [0, 0]


@pytest.mark.parametrize("under", ["restart", "resample", "noise"])
def test_adjusted_averages_same_pairs_of_runs_as_mean(under):
    runs = []

    def cluster_randomly(values, seed):
        labels = np.random.default_rng(seed).integers(2 + len(runs), size=len(values))
        # The first column is spaced widely enough to identify a row under noise.
        runs.append(pd.Series(labels, index=values[:, 0].round()))
        return labels

    data = np.random.default_rng(0).permutation(60)[:, None].astype(float)
    result = stability(data, cluster_randomly, runs=4, under=under, noise=1e-4)
    pairs = [x.align(y, join="inner") for x, y in permutations(runs[:4], 2)]
    assert result.adjusted == pytest.approx(np.mean([adjusted_gigr(*pair) for pair in pairs]))
    assert result.adjusted <= result.mean
