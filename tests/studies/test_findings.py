"""Sweeps computed in this process, and what their sections say."""

from dataclasses import replace

import pandas as pd
import pytest

from entrospace.config.model import Figures
from entrospace.config.sweeps import Sweep
from entrospace.evaluation.results import Results
from entrospace.paper.sweep import build_sweep_report
from entrospace.plotting.drawing import FigureOptions, render_drawing
from entrospace.studies.calibration.present import select_null_tables

SMALL = {"rows": 600, "variables": 6, "clusters": [{"variables": [1, 2, 3], "rows": 120}]}
BOTH = ["nested_means", "equal_count"]
XOR = [{"variables": [1, 2, 3], "rows": 600, "sd": 1, "shape": "xor"}]
MINE = """
def with_rows(data, seed):
    return [{"variables": [0, 1, 2], "rows": range(600)}] * (len(data) == 600)

def without_rows(data, seed):
    return [[0, 1, 2]] * (len(data) == 600)

def fails(data, seed):
    return data["V0"]
"""


def list_figures(section):
    return list(section.figures.values())


@pytest.mark.parametrize(
    ("densities", "replicates", "expected"),
    [
        ([1], 20, "holds"),
        ([0.02], 20, "fails"),
        ([1, 0.02], 20, "depends"),
        ([1], 3, "not settled"),
    ],
)
def test_mce_verdict_depends_on_density_and_replicates(
    sweep, verdicts, densities, replicates, expected
):
    results = sweep(
        vary={"density": densities}, fixed=SMALL, replicates=replicates, methods=["mce"]
    )
    assert verdicts(results)["subspaces"] == expected


def test_triples_claim_holds_only_for_pairwise_independent_cluster(sweep, verdicts):
    methods = ["mce", "triples"]
    blind = sweep(fixed=SMALL | {"clusters": XOR}, replicates=6, methods=methods)
    assert verdicts(blind)["triples"] == "holds"
    assert verdicts(sweep(fixed=SMALL, replicates=6, methods=methods))["triples"] != "holds"


def test_skew_lowers_mce_only_if_both_variables_are_skewed(sweep, verdicts):
    results = sweep(study="skew", fixed={"skew": 2}, replicates=6)
    means = (
        results.select_rows(classing="nested_means")
        .groupby("skewed")[["mce", "own_entropy"]]
        .mean()
    )
    assert means.loc["both", "mce"] < 0.9 < 0.98 < means.loc["one", "mce"]
    assert means.loc["one", "own_entropy"] == pytest.approx(means.loc["both", "mce"], abs=0.01)
    assert verdicts(results)["drag"] == "fails"
    lowered = results.table.assign(mce=results.table["own_entropy"])
    assert verdicts(replace(results, table=lowered))["drag"] == "holds"


@pytest.mark.parametrize(("width", "expected"), [(0.05, "holds"), (1, "fails")])
def test_rotation_claim_requires_narrow_bands(sweep, verdicts, width, expected):
    results = sweep(
        study="staggered", vary={"angle": [0, 45]}, fixed={"width": width}, replicates=5
    )
    assert verdicts(results)["reveals"] == expected


def test_type_i_error_is_judged_per_background(sweep, verdicts):
    backgrounds = ["normal", "uniform", "skewed", "counts", "two_mode"]
    results = sweep(study="calibration", vary={"background": backgrounds}, replicates=1)
    table = results.table.drop(columns="replicate").merge(
        pd.Series(range(200), name="replicate"), how="cross"
    )
    # Of 200 tables, 18 put the interval just above alpha.
    for false, expected in ((10, "holds"), (14, "not settled"), (18, "depends")):
        result = (table["background"] == "counts") & (table["replicate"] < false)
        changed = replace(results, table=table.assign(any_found=result.astype(float)))
        assert verdicts(changed)["false_discoveries"] == expected
    slightly = table.assign(any_found=(table["replicate"] < 15).astype(float))
    assert verdicts(replace(results, table=slightly))["false_discoveries"] == "fails"


def test_dependent_rows_have_their_own_verdict(sweep, verdicts):
    vary = {"background": ["normal", "panel", "noisy_walk"]}
    results = sweep(study="calibration", vary=vary, fixed={"rows": 100}, replicates=1)
    table = results.table.drop(columns="replicate").merge(
        pd.Series(range(200), name="replicate"), how="cross"
    )
    changed = table.assign(any_found=(table["background"] != "normal").astype(float))
    outcome = verdicts(replace(results, table=changed))
    assert (outcome["false_discoveries"], outcome["dependent_rows"]) == ("holds", "fails")


def test_alpha_levels_share_replicates(sweep):
    vary = {"alpha": [0.01, 0.05], "background": ["line"], "rows": [50, 60]}
    rows = select_null_tables(sweep(study="calibration", vary=vary, replicates=3), smooth=True)
    assert rows["replicate"].nunique() == 6


def replace_scores(results, score, values, replicates=20):
    """The results as if each of many replicates had given `values(table)`."""
    table = pd.concat(results.table.assign(replicate=r) for r in range(replicates))
    table = table.reset_index(drop=True)
    sweep = results.sweep.model_copy(update={"replicates": replicates})
    return replace(results, sweep=sweep, table=table.assign(**{score: values(table) * 1.0}))


@pytest.mark.parametrize(
    ("finer_wins", "expected"),
    [([], "holds"), (["equal_count"], "depends"), (["nested_means"], "depends"), (BOTH, "fails")],
)
def test_the_class_count_is_judged_under_both_classings(sweep, verdicts, finer_wins, expected):
    results = sweep(vary={"n_classes": [2, 4, 8]}, fixed=SMALL, replicates=1, methods=["mce"])
    # Fewer classes than the rule's four are allowed: the note asks for 35 rows "or more".
    results = replace_scores(
        results, "found", lambda t: t["n_classes"] == t["classing"].isin(finer_wins) * 6 + 2
    )
    assert verdicts(results)["class_count"] == expected


@pytest.mark.parametrize(("level", "expected"), [(0.2, "holds"), (0.9, "depends")])
def test_the_class_order_is_judged_under_both_classings(sweep, verdicts, level, expected):
    results = sweep(fixed=SMALL, replicates=1, methods=["mce", "window_scan"])
    powers = {"nested_means": level, "equal_count": 0.2}
    results = replace_scores(results, "pair_power", lambda t: t["classing"].map(powers).fillna(0.5))
    assert verdicts(results)["class_order"] == expected


def test_finding_reports_exact_recovery_by_rotation(sweep, findings):
    results = sweep(vary={"rotation": [0, 15, 30]}, fixed=SMALL, replicates=1, methods=["mce"])
    result = findings(replace_scores(results, "exact", lambda t: t["rotation"] < 30))
    assert result["turned_whole"].verdict == "depends"
    assert result["subspaces"].table[["Exact", "Exact, least turned"]].iloc[0].tolist() == [
        "67%",
        "100%",
    ]


@pytest.mark.parametrize(
    ("methods", "expected"),
    [(["block_kmeans"], "not settled"), (["block_kmeans", "block_mixture"], "holds")],
)
def test_clustering_each_block_is_judged_by_its_best_clusterer(sweep, verdicts, methods, expected):
    results = sweep(fixed=SMALL | {"rows": 1000}, replicates=8, methods=methods)
    assert results.select_rows(method="block_kmeans")["adjusted_rand"].max() < 0.5
    assert verdicts(results)["block_clusters"] == expected
    poor = replace_scores(results, "adjusted_rand", lambda t: 0.3)
    assert verdicts(poor)["block_clusters"] == ("fails" if expected == "holds" else "not settled")


@pytest.mark.parametrize(("mixture", "expected"), [(0.9, "holds"), (1, "fails")])
def test_find_clusters_is_compared_with_best_block_method(sweep, verdicts, mixture, expected):
    scores = {"find_clusters": 0.9, "block_kmeans": 0.1, "block_mixture": mixture}
    results = sweep(fixed=SMALL, replicates=1, methods=list(scores))
    results = replace_scores(results, "cell_match", lambda t: t["method"].map(scores))
    assert verdicts(results)["fitted"] == expected


@pytest.mark.parametrize(("baseline", "expected"), [(0.6, "not settled"), (0.9, "depends")])
def test_real_tables_claim_is_judged_per_table(verdicts, baseline, expected):
    scores = {"find_clusters": [0.6, 0.9], "mixture": [baseline, 0.1], "hdbscan": [0.2, 0.2]}
    table = pd.DataFrame(
        {"sweep": "s", "cell": name, "table": name, "replicate": replicate, "method": method}
        | {"classing": None, "adjusted_rand": means[i]}
        for method, means in scores.items()
        for i, name in enumerate(["iris", "wine"])
        for replicate in range(5)
    )
    plan = Sweep.parse({"name": "s", "data": {"sklearn": ["iris", "wine"]}, "replicates": 5})
    assert verdicts(Results(plan, table, pd.DataFrame(), [])) == {"real_tables": expected}


def test_sorting_works_on_the_first_experiment(sweep, verdicts):
    results = sweep(study="notes", vary={"experiment": [6.1]})
    assert verdicts(results)["sorting"] == "fails"
    broken = replace_scores(results, "contiguous_svd", lambda t: t["replicate"] < 5)
    assert verdicts(broken)["sorting"] == "holds"


def test_splitting_claim_requires_crossing_bin_edge(sweep, verdicts):
    results = sweep(vary={"position": [2, 2.1]}, fixed=SMALL, replicates=1, methods=["mce"])
    assert "splitting" not in verdicts(results)


def test_empty_answer_scores_zero_for_row_method(sweep, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    scores = {}
    for name in ("with_rows", "without_rows"):
        method = {"name": name, "call": f"{tmp_path}/mine.py:{name}"}
        table = sweep(vary={"rows": [600, 700]}, fixed=SMALL, replicates=1, methods=[method]).table
        scores[name] = list(table["cell_match"].fillna(-1))
    assert scores == {"with_rows": [pytest.approx(120 / 600), 0], "without_rows": [-1, -1]}


def test_report_lists_method_that_always_fails(sweep, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    method = {"name": "mine", "call": f"{tmp_path}/mine.py:fails"}
    results = sweep(vary={"density": [1, 0.5]}, fixed=SMALL, replicates=1, methods=[method])
    failures = build_sweep_report(Figures(), results).comparison[-1].frame
    assert failures.to_numpy().tolist() == [["mine", "KeyError: 'V0'", 2]]


def test_mean_mce_matches_r_reference(sweep):
    # Means over 20 seeds in R, whose standard deviations are at most 0.0023.
    in_r = {
        "6.1": [0.9455, 0.8780, 0.9838, 0.9874, 0.9877],
        "6.2": [0.8999, 0.8450, 0.9744, 0.9874, 0.9876],
        "6.3": [0.9193, 0.9018, 0.9931, 0.9959, 0.9959],
    }
    results = sweep(study="notes", vary={"experiment": list(in_r)})
    for name, means in in_r.items():
        rows = results.select_rows(experiment=name)
        result = rows.loc[:, "within_first":"noise_with_noise"].mean()
        assert list(result) == pytest.approx(means, abs=3 * 0.0023 * (2 / 20) ** 0.5)
        assert rows["exact"].sum() >= 18


@pytest.mark.parametrize(
    ("vary", "fixed", "methods", "claims"),
    [
        ({}, SMALL | {"clusters": []}, None, 0),
        # Without a pair outside the subspace, low MCE has nothing to be compared with.
        ({}, SMALL | {"variables": 3}, ["mce"], 1),
        ({"clusters": [SMALL["clusters"], XOR]}, {"rows": 600, "variables": 6}, ["correlation"], 0),
        (
            {
                "density": [1, 0.3],
                "n_classes": [None, 8],
                "background": ["normal", "missing"],
                "position": [0, 0.2],
            },
            SMALL,
            ["mce", "window_scan"],
            7,
        ),
    ],
)
def test_report_has_figure_for_each_axis(sweep, vary, fixed, methods, claims):
    results = sweep(vary=vary, fixed=fixed, methods=methods, replicates=1)
    section = build_sweep_report(Figures(formats=("png",), dpi=50), results)
    names = {figure.name for figure in list_figures(section)}
    assert names >= {f"s_{axis}" for axis in vary or ["scores"]}
    assert (
        sum("over" in figure.title for figure in list_figures(section))
        >= len(vary) * (len(vary) - 1) / 2
    )
    assert [result.verdict for result in section.findings.values()] == ["not settled"] * claims
    assert {result.figure for result in section.findings.values()} <= names


def test_methods_option_filters_figure_data(sweep):
    results = sweep(fixed=SMALL, replicates=2, questions=[])
    figure = build_sweep_report(Figures(methods=["kmeans"], dpi=50), results).figures["s_scores"]
    assert {line.split(",")[0] for line in figure.files["s_scores.csv"].decode().split()[1:]} == {
        "kmeans"
    }


def test_render_drawing_is_deterministic(sweep):
    results = sweep(study="calibration", vary={"background": ["normal", "line"]}, replicates=2)
    drawing = results.study.presentation.load().drawings(results)[0]
    assert render_drawing(drawing, FigureOptions(dpi=50)) == render_drawing(
        drawing, FigureOptions(dpi=50)
    )
