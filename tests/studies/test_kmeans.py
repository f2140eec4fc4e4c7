from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.cluster import contingency_matrix

from entrospace.studies.kmeans import SELECTORS
from entrospace.studies.kmeans.compute import has_regrouping, score_runs
from entrospace.synthetic.spectra import generate_mixture

TRUTH = np.repeat([0, 1, 2], 20)


@pytest.mark.parametrize(
    ("sizes", "split", "merged", "respected"),
    [
        ([20, 20, 20], 0, 0, True),
        ([21, 19, 20], 0, 0, True),
        ([10, 10, 20, 20], 1, 0, True),
        ([40, 20], 0, 2, True),
        ([10, 10, 40], 1, 2, True),
        ([22, 18, 20], 1, 0, False),
        ([32, 28], 1, 2, False),
    ],
)
def test_score_runs_counts_splits_and_merges(sizes, split, merged, respected):
    counts = contingency_matrix(TRUTH, np.repeat(range(len(sizes)), sizes))
    actual = {name: values[0] for name, values in score_runs(counts[None]).items()}
    assert (actual["split"], actual["merged"], actual["respected"]) == (split, merged, respected)
    assert actual["found"] == (split == merged == 0)


def test_generate_mixture_matches_range_and_separation():
    rng = np.random.default_rng(0)
    points, truth = generate_mixture(5, 8, rng).sample_points(5000, rng)
    values = points[:, 0]
    assert -5 <= values.min() < values.max() <= 20
    distances = (
        np.diff(sorted(values[truth == i].mean() for i in range(5))) / values[truth == 0].std()
    )
    assert ((distances > 7.5) & (distances < 10.5)).all()


@pytest.mark.parametrize(
    ("methods", "expected"),
    [
        (["kmeans++"], "holds"),
        (["random_start"], "fails"),
        (["kmeans++", "random_start"], "depends"),
    ],
)
def test_equal_verdict_depends_on_initialization(sweep, verdicts, methods, expected):
    fixed = {"natural_clusters": 6, "k": 6, "separation": 20, "rows": 120, "runs": 2}
    results = sweep(study="kmeans", replicates=40, methods=methods, fixed=fixed)
    assert verdicts(results)["equal"] == expected


def test_dips_verdict_holds_only_for_multimodal_density(sweep, verdicts):
    def compute_verdict(separation):
        fixed = {"natural_clusters": 4, "separation": separation, "rows": 1500, "runs": 2}
        return verdicts(sweep(study="kmeans", replicates=6, fixed=fixed))["dips"]

    assert (compute_verdict(4), compute_verdict(1)) == ("holds", "not settled")


def test_has_regrouping_ignores_label_permutation():
    left, swapped, right = (
        [[9, 0], [8, 1], [0, 9]],
        [[0, 9], [0, 9], [9, 0]],
        [[9, 0], [0, 9], [0, 9]],
    )
    assert not has_regrouping(np.array([left, swapped]))
    assert has_regrouping(np.array([left, swapped, right]))


@pytest.mark.parametrize(
    ("counts", "expected"), [([3], "holds"), ([4], "fails"), ([3, 4], "depends")]
)
def test_regrouping_verdict_depends_on_cluster_count(sweep, verdicts, counts, expected):
    values = {"vary": {"natural_clusters": counts}, "fixed": {"k": 2, "rows": 1000, "runs": 4}}
    results = sweep(study="kmeans", replicates=40, methods=["kmeans++"], **values)
    assert verdicts(results)["regrouping"] == expected


def test_dips_claim_skips_cells_where_kmeans_only_merges(sweep, verdicts):
    fixed = {"natural_clusters": 4, "k": 2, "separation": 5, "rows": 1500, "runs": 2}
    results = sweep(study="kmeans", replicates=6, fixed=fixed)
    assert results.select_rows(method="kmeans++")["found"].max() == 0
    assert "dips" not in verdicts(results)


def test_choice_claim_excludes_single_cluster(sweep, verdicts):
    results = sweep(
        study="kmeans",
        replicates=1,
        methods=["choose_k", "silhouette"],
        vary={"natural_clusters": [1, 2]},
        fixed={"rows": 200, "runs": 2, "k_max": 3},
    )
    table = pd.concat(results.table.assign(replicate=r) for r in range(20)).reset_index(drop=True)
    actual = verdicts(replace(results, table=table))
    assert (actual["choice"], actual["no_clusters"]) == ("not settled", "holds")


def test_only_choose_k_selects_one_for_single_gaussian(sweep, verdicts):
    fixed = {"natural_clusters": 1, "rows": 200, "runs": 2, "k_max": 3}
    methods = ["choose_k", "most_stable", "silhouette"]
    results = sweep(study="kmeans", replicates=5, methods=methods, fixed=fixed)
    right = results.table.groupby("method", sort=False)["right_k"].mean()
    assert right.tolist() == [1, 0, 0]
    assert results.table["adjusted_rand"].equals(results.table["right_k"])
    assert "choice" not in verdicts(results)


@pytest.mark.parametrize(
    "values",
    [
        {"vary": {"natural_clusters": [1, 2], "k": [1, 3]}},
        {"vary": {"separation": [3, 8]}, "methods": ["dips", "choose_k", "silhouette"]},
    ],
)
def test_figures_render_for_any_axes_and_methods(sweep, verdicts, drawn, values):
    results = sweep(study="kmeans", replicates=1, fixed={"rows": 100, "runs": 2}, **values)
    assert "s_spectra" in drawn(results)
    assert set(verdicts(results).values()) == {"not settled"}


@pytest.mark.parametrize("dimensions", [1, 20])
def test_all_selectors_recover_separated_clusters(sweep, dimensions):
    fixed = {"separation": 12, "rows": 150, "dimensions": dimensions, "k_max": 5}
    results = sweep(study="kmeans", replicates=2, methods=list(SELECTORS), fixed=fixed)
    assert (results.table["adjusted_rand"] == 1).all()


def test_scores_do_not_depend_on_other_methods(sweep):
    values = {"study": "kmeans", "replicates": 2, "fixed": {"separation": 2, "rows": 100}}
    alone = sweep(methods=["rand_resampling"], **values).table
    together = sweep(methods=["gap", "gigr_resampling", "rand_resampling"], **values)
    actual = together.select_rows(method="rand_resampling").reset_index(drop=True)
    pd.testing.assert_frame_equal(actual, alone)


def test_gaussian_exceeds_its_matched_gaussian_in_half_of_datasets(sweep):
    fixed = {"natural_clusters": 1, "dimensions": 10, "elongation": 2, "rows": 100, "k_max": 3}
    results = sweep(study="kmeans", replicates=150, methods=["most_stable"], fixed=fixed)
    assert results.table["exceeds_gaussian"].mean() == pytest.approx(0.5, abs=0.11)


def test_stability_verdicts_state_their_separations(sweep, findings):
    results = sweep(
        study="kmeans",
        replicates=40,
        methods=["gigr_resampling"],
        vary={"separation": [0.5, 8, 12]},
        fixed={"dimensions": 5, "rows": 100, "runs": 5, "k_max": 4},
    )
    by_key = findings(results)
    for key in ("stable_k", "stable_real"):
        assert by_key[key].verdict == "depends"
        assert "holds at separation 8 to 12 and fails at separation 0.5" in by_key[key].evidence


@pytest.mark.parametrize(("size_ratio", "expected"), [(1, "holds"), (30, "fails")])
def test_unequal_verdict_depends_on_size_ratio(sweep, verdicts, size_ratio, expected):
    fixed = {"separation": 3, "rows": 500, "size_ratio": size_ratio}
    results = sweep(study="kmeans", replicates=15, methods=["best_start", "bayes"], fixed=fixed)
    assert verdicts(results) == {"unequal": expected}


@pytest.mark.parametrize(("elongations", "expected"), [([1], "fails"), ([1, 10], "holds")])
def test_single_gaussian_is_stable_only_if_elongated(sweep, verdicts, elongations, expected):
    fixed = {"natural_clusters": 1, "k": 2, "dimensions": 10, "rows": 200}
    vary = {"elongation": elongations}
    results = sweep(study="kmeans", replicates=8, methods=["kmeans++"], vary=vary, fixed=fixed)
    assert verdicts(results)["stable_noise"] == expected
