from typing import get_args

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import binomtest, multiscale_graphcorr, pearsonr
from sklearn.cross_decomposition import CCA
from sklearn.metrics.pairwise import rbf_kernel
from statsmodels.stats.dist_dependence_measures import distance_correlation

from entrospace.cluster.families import FAMILIES
from entrospace.studies.dependence import STUDY, Clusterer, Relation, Settings, baselines
from entrospace.studies.dependence.baselines import (
    bind_aggregated_hsic,
    bind_distance_correlation,
    bind_hsic,
    bind_mgc,
    is_significant,
)
from entrospace.studies.dependence.methods import (
    METHODS,
    Sample,
    compute_canonical_correlation,
    compute_distances,
    compute_kmer_distance,
)
from entrospace.synthetic.relations import RELATIONS, rotate_columns


def test_settings_list_every_family_and_relation():
    assert (get_args(Clusterer), get_args(Relation)) == (tuple(FAMILIES), tuple(RELATIONS))
    assert STUDY.methods == tuple(METHODS)


@pytest.mark.parametrize("decimals", [0, 8])
@pytest.mark.parametrize("relation", ["bowl", "checkerboard", "independent"])
def test_baseline_statistics_match_libraries(relation, decimals):
    rng = np.random.default_rng(0)
    x, y = (side.round(decimals) for side in RELATIONS[relation](rng, 40, 0.1))
    a, b = cdist(x, x), cdist(y, y)
    for order in (np.arange(40), rng.permutation(40)):
        centring = np.eye(40) - 1 / 40
        k, m = (
            centring @ rbf_kernel(v, gamma=0.5 / np.median(d[d > 0]) ** 2) @ centring
            for v, d in ((x, a), (y[order], b))
        )
        with pytest.warns(RuntimeWarning):
            mgc = multiscale_graphcorr(x, y[order], reps=1).statistic
        expected = {
            bind_distance_correlation: distance_correlation(x, y[order]) ** 2,
            bind_hsic: np.vdot(k, m) / np.linalg.norm(k) / np.linalg.norm(m),
            bind_mgc: mgc,
        }
        for bind_statistic, value in expected.items():
            assert bind_statistic(a, b)(order[None]) == pytest.approx([value])


def test_aggregated_hsic_permutes_y():
    rng = np.random.default_rng(0)
    (x, y), order = rng.normal(size=(2, 30, 3)), rng.permutation(30)
    a, b, permuted = (
        compute_distances(Sample(v), by_column=True) for v in (x, y + x, (y + x)[order])
    )
    expected = bind_aggregated_hsic(a, permuted)(np.arange(30)[None])
    assert bind_aggregated_hsic(a, b)(order[None]) == pytest.approx(expected, rel=1e-4)


def test_aggregated_hsic_beats_hsic_with_irrelevant_columns(sweep):
    fixed = {"relation": "wave", "rows": 80, "noise": 0.3, "irrelevant": 16, "shuffles": 19}
    methods = ["hsic", "hsic_aggregated"]
    table = sweep(study="dependence", replicates=12, fixed=fixed, methods=methods).table
    power = table.groupby("method")["detected"].mean()
    assert power["hsic"] < 0.5 < power["hsic_aggregated"]


def test_early_stopping_keeps_level(monkeypatch):
    monkeypatch.setattr(baselines, "BATCH_ENTRIES", 1)
    rng = np.random.default_rng(0)
    pairs = ([cdist(v, v) for v in rng.normal(size=(2, 12, 1))] for _ in range(600))
    count = sum(is_significant(bind_hsic(a, b), 12, 19, 0.2, rng) for a, b in pairs)
    assert binomtest(count, 600, 0.2).pvalue > 0.01


@pytest.mark.parametrize("degrees", [30, 90])
def test_rotation_turns_every_row_by_its_angle(degrees):
    rotation = rotate_columns(np.eye(6), degrees, np.random.default_rng(0))
    assert rotation @ rotation.T == pytest.approx(np.eye(6))
    assert rotation + rotation.T == pytest.approx(2 * np.cos(np.radians(degrees)) * np.eye(6))


def test_rotation_claim_uses_rotated_tables(sweep, findings):
    results = sweep(
        study="dependence",
        replicates=8,
        vary={"irrelevant": [2, 3], "rotation": [0, 90]},
        fixed={"relation": "bowl", "rows": 80, "noise": 0.2, "shuffles": 19},
        methods=["table_gigr", "distance_correlation"],
    )
    rotated = results.table.query("rotation == 90").groupby("method")["detected"].mean()
    claims = findings(results)
    assert (
        f"distance correlation, {rotated['distance_correlation']:.0%}" in claims["rotated"].evidence
    )
    assert claims["rotated"].figure_name == claims["irrelevant"].figure_name


@pytest.mark.parametrize(("relation", "expected"), [("checkerboard", "holds"), ("sum", "fails")])
def test_baseline_verdict_depends_on_relation(sweep, verdicts, drawn, relation, expected):
    noise, irrelevant = (0.3, [4, 5]) if relation == "checkerboard" else (1.2, [0, 1])
    results = sweep(
        study="dependence",
        replicates=10 if relation == "checkerboard" else 40,
        vary={"irrelevant": irrelevant},
        fixed={"relation": relation, "rows": 80, "noise": noise, "shuffles": 19},
        methods=["table_gigr", "distance_correlation", "canonical_correlation"],
    )
    assert verdicts(results) == {"irrelevant": expected}
    assert drawn(results)


@pytest.mark.parametrize("relation", ["categorical", "dna"])
def test_every_method_detects_non_numeric_relation(sweep, relation):
    fixed = {"relation": relation, "rows": 100, "noise": 0.1, "shuffles": 19}
    result = sweep(study="dependence", replicates=1, fixed=fixed, methods=list(METHODS)).table
    assert result["detected"].tolist() == [True] * (7 - (relation == "dna"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rows": 5000}, "mgc compares all pairs"),
        ({"shuffles": 9}, "no p-value as low"),
        ({"relation": "dna", "irrelevant": 1}, "no columns"),
        ({"relation": "categorical", "rotation": 10}, "not numeric"),
    ],
)
def test_settings_reject_invalid_combinations(values, message):
    with pytest.raises(ValueError, match=message):
        Settings(**values).check(["mgc"])


def test_canonical_correlation_matches_sklearn_and_pearson():
    x, y = RELATIONS["linear"](np.random.default_rng(0), 300, 3)
    a, b = CCA(1, tol=1e-12).fit_transform(x, y)
    assert compute_canonical_correlation(Sample(x), Sample(y))[0] == pytest.approx(
        pearsonr(a[:, 0], b[:, 0]).statistic
    )
    r, p_value = pearsonr(x[:, 0], y[:, 1])
    assert compute_canonical_correlation(Sample(x[:, 0]), Sample(y[:, 1])) == pytest.approx(
        (abs(r), p_value), rel=1e-3
    )


def test_kmer_distance_counts_symmetric_difference():
    assert compute_kmer_distance("ACGTA", "CGTAA") ** 2 == pytest.approx(len({"ACGT", "GTAA"}))


@pytest.mark.parametrize(
    ("noise", "replicates", "expected"),
    [(0.1, 12, "holds"), (5, 12, "fails"), (0.1, 3, "not settled")],
)
def test_non_linear_verdict_depends_on_noise(sweep, verdicts, noise, replicates, expected):
    results = sweep(study="dependence", replicates=replicates, fixed={"noise": noise})
    assert verdicts(results)["non_linear"] == expected


def test_large_k_inflates_gigr_of_independent_tables(sweep, verdicts):
    fixed = {"relation": "independent", "rows": 100}
    results = sweep(study="dependence", replicates=12, vary={"k": [1, 2, 30, 100]}, fixed=fixed)
    result = verdicts(results)
    assert (result["extremes"], result["meaning"]) == ("holds", "depends")


@pytest.mark.parametrize(
    "vary",
    [
        {"relation": list(RELATIONS)},
        {"relation": ["dna", "independent"], "clusterer": ["grid", "density"], "k": [None, 3]},
    ],
)
def test_report_plots_any_axes(sweep, verdicts, drawn, vary):
    results = sweep(study="dependence", replicates=1, vary=vary, fixed={"rows": 40})
    names = drawn(results)
    assert len(set(names)) == len(names) >= 2
    assert set(verdicts(results).values()) == {"not settled"}


def test_power_claims_plot_their_axis(sweep, findings):
    results = sweep(
        study="dependence",
        replicates=2,
        vary={"noise": [0.5, 1], "rows": [20, 30]},
        fixed={"relation": "slope", "shuffles": 19},
        methods=["table_gigr", "distance_correlation"],
    )
    figures = {result.figure_name: result.figure.title for result in findings(results).values()}
    assert figures["s_power_noise"].endswith("as noise grows")
    assert figures["s_power_rows"].endswith("as rows grow")


def test_study_takes_generated_pairs(sweep, drawn, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\n"
        "def generate_pair(seed, slope):\n"
        "    x, noise = np.random.default_rng(seed).normal(size=(2, 60, 2))\n"
        "    x[0] = np.nan\n"
        "    return x, slope * x + noise\n"
    )
    results = sweep(
        study="dependence",
        replicates=4,
        data={"call": f"{tmp_path / 'mine.py'}:generate_pair"},
        vary={"slope": [0, 3]},
        fixed={"shuffles": 19},
        methods=list(METHODS),
    )
    power = results.table.groupby("slope")["detected"].mean()
    assert power[0] < 0.4 < 0.9 < power[3]
    assert drawn(results)


def test_study_tests_table_against_its_labels(sweep, drawn):
    data = {"sklearn": ["iris", "wine"]}
    results = sweep(study="dependence", replicates=2, data=data, methods=list(METHODS))
    assert results.table["detected"].tolist() == [True] * 4 * len(METHODS)
    assert drawn(results)
