import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, ndtr, ndtri
from scipy.stats import poisson

from entrospace.config.model import Figures
from entrospace.execution.batches import Batch, run_experiment
from entrospace.paper.sweep import build_sweep_report
from entrospace.studies.boundary import Settings
from entrospace.studies.boundary.adaptive import BoundaryPosterior
from entrospace.studies.boundary.calibration import calibrate_alpha
from entrospace.studies.boundary.estimates import summarize_boundaries
from entrospace.studies.boundary.theory import compute_majority_probability, compute_scan_boundary

SMALL = {"rows": 1000, "variables": 8, "classings": ["equal_count"]}
# Each is the probability of success at the log of the size over the boundary.
CURVES = {
    "steep probit": lambda z: ndtr(ndtri(0.8) + z / 0.12),
    "shallow probit": lambda z: ndtr(ndtri(0.8) + z / 0.4),
    "logit": lambda z: expit(np.log(4) + z / 0.15),
}


def run_trials(curve, boundary, rng, count=30):
    posterior, sizes = BoundaryPosterior(5000), []
    while len(sizes) < count and (size := posterior.choose_size()):
        posterior.add_trials(size, rng.random() < curve(np.log(size / boundary)))
        sizes.append(size)
    return posterior.estimate_boundary(), sizes


@pytest.mark.parametrize("curve", CURVES)
def test_adaptive_interval_covers_true_boundary(curve):
    rng = np.random.default_rng(0)
    boundaries = np.geomspace(20, 1500, 60)
    ratios = np.array([np.divide(run_trials(CURVES[curve], b, rng)[0], b) for b in boundaries])
    assert np.mean((ratios[:, 1] < 1) & (ratios[:, 2] > 1)) >= 0.88
    assert abs(np.log(ratios[:, 0]).mean()) < 0.05


def test_adaptive_trials_concentrate_near_boundary():
    _, sizes = run_trials(CURVES["steep probit"], 40, np.random.default_rng(0))
    assert np.mean(np.abs(np.log(np.divide(sizes, 40))) < 0.4) > 0.7


def test_adaptive_run_stops_when_boundary_is_out_of_range():
    boundary, sizes = run_trials(lambda _: 0, 1, np.random.default_rng(0))
    assert np.isnan(boundary.rows)
    assert len(sizes) < 15


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_majority_probability_matches_enumeration_of_graphs(size):
    p, pairs, expected = np.array([0.1, 0.6]), np.triu_indices(size, 1), 0
    for edges in itertools.product([0, 1], repeat=len(pairs[0])):
        graph = np.zeros((size, size))
        graph[pairs] = edges
        if np.bincount(connected_components(graph, directed=False)[1]).max() > size / 2:
            expected += p ** sum(edges) * (1 - p) ** (len(edges) - sum(edges))
    assert compute_majority_probability(p, size) == pytest.approx(expected)


def test_scan_boundary_matches_simulated_box_counts():
    settings = Settings(rows=3000, variables=20, sd=0.15, centre=0.5, centre_range=0.0)
    rng, size = np.random.default_rng(0), int(compute_scan_boundary(settings))

    def simulate_power(cluster_rows, half_width):
        side = np.diff(ndtr(0.5 + 0.15 * half_width * np.array([-1, 1])))[0]
        critical = poisson.isf(0.05 * side**3 / 1140, 3000 * side**3)
        inside = (np.abs(rng.normal(size=(2000, cluster_rows, 3))) < half_width).all(axis=2)
        return np.mean(inside.sum(axis=1) + rng.binomial(3000, side**3, 2000) > critical)

    below, above = (
        max(simulate_power(m, half_width) for half_width in np.arange(1, 2.7, 0.2))
        for m in (size - 3, size + 2)
    )
    assert below < 0.8 < above


@pytest.mark.parametrize("inflation", [0.2, 1, 4])
def test_calibrate_alpha_finds_level_with_target_rate(inflation):
    p_values = np.random.default_rng(0).random(3999) / inflation
    alpha, nominal_rate = calibrate_alpha(lambda i, level: p_values[i] <= level, 3999, 0.05)
    assert alpha * inflation == pytest.approx(0.05, rel=0.25)
    assert nominal_rate == np.mean(p_values <= 0.05)


def test_replicates_do_not_depend_on_batch_boundaries():
    shared = {"study": "boundary", "settings": SMALL, "methods": [{"name": "mce"}], "seed": 3}
    whole, tail = (run_experiment(Batch.parse(shared | {"start": s, "stop": 8})) for s in (0, 5))
    for name in "cluster_rows", "found", "boundary_rows":
        assert [rows[0][name] for rows in tail.rows.values()] == [
            whole.rows[replicate][0][name] for replicate in (5, 6, 7)
        ]


def test_formula_claim_holds_and_fails_for_wrong_prediction(sweep, verdicts):
    results = sweep(
        study="boundary", vary={"sd": [0.05, 0.2]}, fixed=SMALL, replicates=50, methods=["mce"]
    )
    assert verdicts(results)["formula"] == "holds"
    results.table["predicted_rows"] *= 2
    assert verdicts(results)["formula"] == "fails"


def test_change_varies_one_setting_at_a_time_and_reports_where_formula_fails(sweep):
    changes = [{}, {"rows_per_cell": 10}, {"background": "mostly_zero"}]
    methods = ["mce", "mce_threshold"]
    results = sweep(study="boundary", vary={"change": changes}, fixed=SMALL, methods=methods)
    summary = summarize_boundaries(results).set_index(["condition", "method"])
    assert summary["classes_used"].tolist() == [5, 5, 10, 10, 5, 5]
    assert pd.isna(summary.loc[("background mostly zero", "mce_threshold"), "mean"])
    report = build_sweep_report(Figures(formats=("png",), dpi=50), results)
    assert "disagrees for background mostly zero" in report.findings["boundary.factors"].evidence
    assert "rows per cell" in report.figures["s_boundary"].text


def test_external_method_gets_its_boundary_and_false_alarm_rate(sweep, tmp_path):
    # The cluster's rows are the only ones near its centre.
    (tmp_path / "mine.py").write_text(
        "def find(data, seed):\n    return [[0, 1, 2]] * int((data['V1'] > 50).sum() >= 37)\n"
    )
    method = {"name": "mine", "call": f"{tmp_path}/mine.py:find"}
    fixed = SMALL | {"centre": 100, "null_tables": 3}
    results = sweep(study="boundary", fixed=fixed, replicates=25, methods=[method])
    (row,) = summarize_boundaries(results).itertuples()
    assert row.mean == pytest.approx(37, rel=0.15)
    assert row.false_alarm_rate == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"change": {"row": 5}}, "row"),
        ({"cluster_variables": 16}, "variables"),
        ({"rows": 5}, "rows"),
        ({"n_classes": 4, "rows_per_cell": 10}, "n_classes or rows_per_cell"),
        ({"classings": ["equal_count"] * 2}, "classings"),
    ],
)
def test_settings_reject_invalid_values(settings, message):
    with pytest.raises(ValueError, match=message):
        Settings.parse(settings)


@pytest.mark.parametrize(
    "design",
    [
        {"methods": ["kmeans"]},
        {"methods": ["mce"], "fixed": {"rows": 20, "variables": 8}},
        {"methods": ["mce", "correlation"], "vary": {"mce.n_classes": [4, 8], "rows": [300, 600]}},
        {"methods": ["mce"], "vary": {"rotated_variables": [None, 4]}},
        {"methods": ["mce_threshold", "find_clusters"], "fixed": SMALL | {"null_tables": 2}},
    ],
)
def test_report_draws_boundary_for_any_design(sweep, design):
    fixed = {key: value for key, value in SMALL.items() if key not in design.get("vary", ())}
    results = sweep(**{"study": "boundary", "replicates": 2, "fixed": fixed} | design)
    report = build_sweep_report(Figures(formats=("png",), dpi=50), results)
    rows = report.figures["s_boundary"].files["s_boundary.csv"].decode().splitlines()
    assert len(rows) > 1
    assert not any("nan" in finding.evidence for finding in report.findings.values())
