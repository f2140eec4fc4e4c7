"""The report's statements agree with each other, with their sources and with the data."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from entrospace.config.study import OUTLINE, list_studies
from entrospace.config.sweeps import Sweep
from entrospace.display_names import format_label
from entrospace.evaluation.claims import above
from entrospace.evaluation.comparison import compare_methods
from entrospace.evaluation.conditions import judge
from entrospace.evaluation.results import Results
from entrospace.paper.guide import build_guide
from entrospace.paper.rankings import build_ranking_blocks

SMALL = {"rows": 600, "variables": 6, "clusters": [{"variables": [1, 2, 3], "rows": 120}]}


def build_guide_row(claim_key, results):
    return build_guide(OUTLINE.load().tasks, {claim_key: results}).frame.iloc[0]


def test_claim_on_low_mce_is_judged_on_mce_and_not_on_the_g_test(sweep, findings):
    results = sweep(fixed=SMALL | {"background": "mostly_zero"}, replicates=8, methods=["mce"])
    table = results.table.assign(found=1.0, exact=0.0, pair_auroc=0.43)
    finding = findings(replace(results, table=table))["subspaces"]
    assert finding.verdict == "fails"
    assert "AUROC" in finding.evidence
    assert "0.43" in finding.evidence
    assert finding.table.iloc[0][["Subspaces found (Jaccard > 0.5)", "Exact"]].tolist() == [
        "100%",
        "0%",
    ]
    assert "G test" in format_label("mce")


@pytest.mark.parametrize(("background", "expected"), [("normal", "holds"), ("rare_flags", "fails")])
def test_claim_on_low_mce_is_judged_on_threshold_where_it_runs(
    sweep, findings, background, expected
):
    # Flags have so little entropy that their pairs have the lowest MCE, related or not.
    fixed = SMALL | {"variables": 8, "background": background}
    results = sweep(fixed=fixed, methods=["mce_threshold", "mce"], replicates=40)
    assert results.select_rows(method="mce")["found"].mean() > 0.9
    assert findings(results)["subspaces"].verdict == expected


def test_verdict_guide_and_appendix_agree_on_which_method_is_better():
    methods = ["table_gigr", "mgc", "hsic", "distance_correlation"]
    plan = {"name": "s", "study": "dependence", "vary": {"noise": [1, 2, 3]}, "methods": methods}
    index = pd.MultiIndex.from_product(
        [[1, 2, 3], range(14), methods], names=["noise", "replicate", "method"]
    )
    table = index.to_frame(index=False).assign(
        sweep="s", relation="ring", rows=100, k=np.nan, rotation=0
    )
    table = table.assign(cell=table["noise"].astype(str), seconds=1.0)
    verdicts, corrected_away = set(), 0
    for seed in range(10):
        power = table["method"].map(dict(zip(methods, [0.9, 0.65, 0.2, 0.2], strict=True)))
        rows = table.assign(detected=(np.random.default_rng(seed).random(len(table)) < power) * 1.0)
        results = Results(Sweep.parse(plan), rows, rows, [])
        (claim,) = [claim for claim in results.study.claims.load() if claim.key == "rivals"]
        comparison, verdict = compare_methods(results), claim.test(results).verdict
        pair = comparison.differences.query("first == 'table_gigr' and second == 'mgc'").iloc[0]
        is_better = pair["corrected_p"] <= 0.05
        assert (verdict == "holds") == is_better
        assert ("MGC" in build_guide_row("dependence.rivals", results)["Does worse"]) == is_better
        assert (
            "significantly better" in build_ranking_blocks(results, comparison)[0].items[1]
        ) == is_better
        verdicts.add(verdict)
        corrected_away += pair["p_value"] <= 0.05 < pair["corrected_p"]
    assert verdicts == {"holds", "not settled"}
    assert corrected_away


@pytest.mark.parametrize(("table_count", "expected"), [(2, "not settled"), (6, "holds")])
def test_real_tables_verdict_counts_tables_and_not_permutations(findings, table_count, expected):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"sweep": "s", "cell": f"t{i}", "table": f"t{i}", "replicate": replicate, "method": method}
        | {"classing": None, "adjusted_rand": mean + 0.01 * rng.normal(), "seconds": 1.0}
        for i in range(table_count)
        for replicate in range(20)
        for method, mean in {"find_clusters": 0.8, "silhouette": 0.5}.items()
    )
    plan = Sweep.parse({"name": "s", "data": {"sklearn": ["iris", "wine"]}})
    results = Results(plan, table, table, [])
    assert findings(results)["real_tables"].verdict == expected
    worse = build_guide_row("recovery.real_tables", results)["Does worse"]
    assert ("silhouette" in worse) == (expected == "holds")


def test_only_statements_made_in_the_notes_are_attributed_to_them():
    sources = {}
    for study in list_studies().values():
        for claim in study.claims.load():
            sources.setdefault(claim.source, set()).add(claim.key)
    assert sources["Carr"] == {
        *("paper_table", "sorting", "subspaces", "centre", "density", "splitting"),
        *("class_order", "low_entropy", "reveals"),
    }
    assert {"drag", "meaning", "any_clusterer"} <= sources["entrospace"]


def test_carrs_remark_on_low_entropy_holds_as_made(sweep, verdicts):
    results = sweep(study="skew", fixed={"skew": 2}, replicates=6)
    assert verdicts(results) == {"low_entropy": "holds", "drag": "fails"}


@pytest.mark.parametrize(
    ("separations", "verdict", "pattern"),
    [
        ([3.5], "holds", r"1 dimension, separation 3\.5 and equal sizes"),
        ([3.5, 2], "depends", r"holds at separation 3\.5 and fails at separation 2;"),
    ],
)
def test_overlap_verdict_names_its_separations(sweep, findings, separations, verdict, pattern):
    results = sweep(
        study="kmeans",
        vary={"separation": separations},
        fixed={"natural_clusters": 2, "k": 2, "rows": 3000, "runs": 2},
        methods=["kmeans++"],
        replicates=40,
    )
    finding = findings(results)["overlap_equal"]
    assert finding.verdict == verdict
    assert re.search(pattern, finding.evidence)


def test_evidence_gives_true_table_and_cluster_rows(sweep, findings):
    fixed = {"variables": 6, "clusters": [{"variables": [1, 2, 3], "rows": 25}]}
    results = sweep(vary={"rows": [500, 2000]}, fixed=fixed, replicates=1, methods=["mce"])
    evidence = findings(results)["subspaces"].evidence
    assert re.search("tables of 500 to 2000 rows.* clusters of 25 rows", evidence)


def test_design_states_the_density_that_scales_the_cluster_sizes(sweep):
    results = sweep(fixed=SMALL | {"density": 0.5}, replicates=1, methods=["mce"])
    assert "multiplied by a density of 0.5" in results.study.presentation.load().method(results)


def test_figures_show_the_class_count_that_nested_means_used(sweep):
    results = sweep(
        vary={"n_classes": [6, 12]}, fixed=SMALL, replicates=1, methods=["mce", "block_kmeans"]
    )
    presentation = results.study.presentation.load()
    drawings = {drawing.name: drawing for drawing in presentation.drawings(results)}
    drawn = drawings["s_n_classes"].data.groupby("classing")["n_classes"].agg(set)
    used = results.select_rows(method="mce").groupby("classing")["classes_used"].agg(set)
    assert drawn.to_dict() == used.to_dict() == {"nested_means": {4, 8}, "equal_count": {6, 12}}
    assert "power of two" in presentation.method(results)


def test_boundary_sweep_is_summarized_per_condition(sweep):
    design = {"vary": {"rows": [500, 1000]}, "fixed": {"variables": 5}, "methods": ["mce"]}
    (summary,) = build_ranking_blocks(sweep(study="boundary", replicates=8, **design), None)
    assert re.search(r"estimate \(95% CI\): from \d+ \(.*, to \d+ \(.*rows", summary.items[0])


def test_finding_names_conditions_by_the_class_count_used(sweep):
    results = sweep(vary={"n_classes": [6, 12]}, fixed=SMALL, replicates=1, methods=["mce"])
    finding = judge(results, results.table, "pair_auroc", above(0.5)).to_finding("", "", "")
    counts = finding.table.groupby("Classing")["Number of classes"].agg(set).to_dict()
    assert counts == {"nested means": {"4", "8"}, "equal count": {"6", "12"}}
