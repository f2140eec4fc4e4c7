"""Comparisons of made-up scores, whose ranks and differences are known."""

import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from entrospace.config.sweeps import Sweep
from entrospace.evaluation.comparison import compare_methods
from entrospace.evaluation.results import Results
from entrospace.paper.comparison import build_comparison_drawings, build_comparison_files
from entrospace.paper.rankings import build_ranking_blocks
from entrospace.paper.summary import build_sweep_files

MEANS = {"a": [0.9, 0.8, 0.1, 0.7], "b": [0.5, 0.6, 0.6, 0.5], "c": [0.1, 0.2, 0.4, 0.3]}


def make_results(means, *, values=None, replicates=6, noise=0.01, settings=None, **sweep):
    """`means` has the cell match of each method, or (method, depth), at each density."""
    rng = np.random.default_rng(0)
    values = values or [i + 1.0 for i in range(len(next(iter(means.values()))))]
    entries = {key: key if isinstance(key, tuple) else (key, None) for key in means}
    table = pd.DataFrame(
        {"sweep": "s", "cell": f"c{i}", "density": value, "replicate": r, "method": method}
        | {"classing": None, "a.depth": depth, "error": None, "variable_f1": 0.5}
        | {"cell_match": means[key][i] + noise * rng.normal()}
        for i, value in enumerate(values)
        for r in range(replicates)
        for key, (method, depth) in entries.items()
    )
    depths = [key[1] for key in means if isinstance(key, tuple)]
    vary = {"density": values} | ({"a.depth": depths} if depths else {})
    methods = [
        {"name": name, "call": "m.py:f", "settings": settings or {}}
        for name in table["method"].unique()
    ]
    plan = {"name": "s", "vary": vary, "replicates": replicates, "methods": methods}
    timings = table.loc[:, "cell":"a.depth"].drop(columns="density")
    timings = timings.assign(seconds=table["cell"].str[1:].astype(int) + 1.0, peak_mb=50.0)
    return Results(Sweep.parse(plan | sweep), table, timings, [])


def test_methods_are_ranked_in_each_condition():
    comparison = compare_methods(make_results(MEANS))
    ranking = comparison.ranking.set_index("method")
    assert ranking["mean_rank"].to_dict() == {"a": 1.5, "b": 1.75, "c": 2.75}
    assert list(ranking["wins"]) == [3, 1, 0]
    assert list(ranking["mean"]) == pytest.approx([0.625, 0.55, 0.25], abs=0.01)
    assert list(ranking["seconds"]) == [2.5] * 3
    assert list(comparison.winners["best"]) == ["a", "a", "b", "a"]
    assert comparison.p_value == pytest.approx(stats.friedmanchisquare(*MEANS.values()).pvalue)


def test_one_condition_is_ranked_in_each_replicate():
    comparison = compare_methods(make_results({"a": [0.2], "b": [0.8]}, replicates=7))
    assert (comparison.problems, list(comparison.ranking["method"])) == (7, ["b", "a"])


def test_differences_are_paired_by_replicate_across_cells():
    results = make_results(MEANS, noise=0.2)
    means = results.table.pivot_table("cell_match", "replicate", "method")
    comparison = compare_methods(results).differences
    tests = [
        stats.ttest_rel(means[row.first], means[row.second]) for row in comparison.itertuples()
    ]
    assert list(comparison["p_value"]) == pytest.approx([test.pvalue for test in tests])
    assert list(comparison["low"]) == pytest.approx(
        [test.confidence_interval().low for test in tests]
    )
    assert comparison["corrected_p"].min() == pytest.approx(3 * comparison["p_value"].min())


def test_sampling_unit_is_table_for_fixed_tables():
    synthetic = make_results(MEANS, noise=0)
    names = ["iris", "wine", "digits", "breast_cancer"]
    sweep = Sweep.parse({"name": "s", "data": {"sklearn": names}})
    table = synthetic.table.assign(table=synthetic.table["density"].map(dict(enumerate(names, 1))))
    comparison = compare_methods(Results(sweep, table, synthetic.timings, []))
    first = comparison.differences.iloc[0]
    assert (comparison.unit, first["count"]) == ("table", 4)
    assert first["p_value"] == pytest.approx(stats.ttest_rel(MEANS["a"], MEANS["b"]).pvalue)


def test_default_score_is_shared_by_all_methods():
    means = MEANS | {"c": [np.nan] * 4}
    assert compare_methods(make_results(means)).score == "variable_f1"
    ranking = compare_methods(make_results(means, score="cell_match")).ranking
    assert list(ranking["mean_rank"].fillna(0)) == [1.25, 1.75, 0]


def test_ranking_skips_score_that_is_zero_for_all_external_methods():
    results = make_results(MEANS, methods=[{"name": n, "call": "m.py:f"} for n in "ab"] + ["c"])
    blocks_only = results.table["method"] == "c"
    results.table["block_f1"] = blocks_only.astype(float)
    results.table.loc[blocks_only, "cell_match"] = None
    assert compare_methods(results).score == "cell_match"
    results.table.loc[0, "block_f1"] = 0.5
    assert compare_methods(results).score == "block_f1"


def test_lower_is_better_reverses_ranking():
    results = make_results(MEANS, score="false_variables")
    results.table["false_variables"] = results.table["cell_match"]
    comparison = compare_methods(results)
    assert (comparison.ranking["method"].iloc[0], comparison.winners["best"].iloc[0]) == ("c", "c")


def test_compare_methods_returns_none_for_one_method():
    assert compare_methods(make_results({"a": MEANS["a"]})) is None


def test_settings_table_has_default_and_best_settings():
    means = {("a", 2): [0.1, 0.3], ("a", 4): [0.9, 0.2], ("a", 8): [0.5, 0.8], "b": [0.4, 0.4]}
    results = make_results(means, noise=0, settings={"depth": 2})
    comparison = compare_methods(results)
    assert list(comparison.settings["entry"]) == ["a, depth=2", "a, depth=8", ""]
    assert list(comparison.settings["mean"]) == pytest.approx([0.2, 0.65, 0.85])
    figures = {drawing.name: drawing for drawing in build_comparison_drawings(comparison)}
    assert list(figures["s_sensitivity_a_depth"].data["mean"]) == pytest.approx([0.2, 0.55, 0.65])
    cost = figures["s_cost_density"].data.query("score == 'seconds' and method == 'b'")
    assert list(cost["mean"]) == pytest.approx([1, 2])


def test_method_repeated_along_another_methods_axis_is_one_entry():
    results = make_results({("a", 2): [0.1], ("a", 4): [0.9], ("b", 2): [0.4], ("b", 4): [0.4]})
    comparison = compare_methods(results)
    assert list(map(comparison.format_entry, comparison.ranking["entry"])) == [
        "a (depth 4)",
        "b",
        "a (depth 2)",
    ]
    assert list(comparison.ranking["datasets"]) == [6] * 3


def test_failures_are_counted_in_every_table_and_figure():
    results = make_results(MEANS, noise=0)
    failed = results.table.eval("method == 'a' and density == 3 and replicate < 5")
    results.table.loc[failed, ["error", "cell_match"]] = ["KeyError", 0]
    comparison = compare_methods(results)
    tables = build_comparison_files(comparison)
    assert list(pd.read_csv(io.BytesIO(tables["tables/s_ranking.csv"]))["failures"]) == [5, 0, 0]
    finished = results.table[(results.table["method"] == "a") & ~failed]["cell_match"].mean()
    assert comparison.ranking["mean_if_finished"].iloc[0] == pytest.approx(finished)
    assert f"{finished:.3f}".encode() in tables["tables/s_ranking.tex"]
    assert b"0.02 (5)" in tables["tables/s_conditions.tex"]
    figures = {drawing.name: drawing for drawing in build_comparison_drawings(comparison)}
    assert list(figures["s_failures"].data["mean"]) == [0, 0, 5, 0]
    ranks = figures["s_ranking"]
    ranks.draw(figure := Figure(), ranks.data)
    assert [text.get_text() for text in figure.axes[0].texts if "failed" in text.get_text()] == [
        "a (0.60)\n5 failed"
    ]


def test_ranking_blocks_list_leader_and_condition_winners():
    results = make_results(MEANS)
    lead, _, winners = build_ranking_blocks(results, compare_methods(results))
    assert lead.items[0].startswith("Cell match, mean (95% CI): of 3 methods, a has the best, 0.6")
    assert "significantly better" in lead.items[1]
    assert winners.frame.to_numpy().tolist() == [
        ["a", "3", "3", "density 1; density 2; density 4"],
        ["b", "1", "1", "density 3"],
    ]
    level = make_results({"a": [1, 1], "b": [1, 1]}, noise=0)
    text_of_items = " ".join(build_ranking_blocks(level, compare_methods(level))[0].items)
    assert all(
        text in text_of_items
        for text in ("shares the best", "does not differ", "No method is best")
    )


def test_summary_names_the_runner_up_by_the_quoted_mean():
    means = {("a", 2): [0.7, 0.7, 0.1], ("a", 4): [0.6, 0.6, 0.9], "b": [1, 1, 1]}
    results = make_results(means, noise=0)
    assert re.fullmatch(
        r"Cell match, mean \(95% CI\): of 3 variants of 2 methods, b has the best, 1.00 \(.*\), "
        r"and a \(depth 4\) has 0.70 \(.*\)\.",
        build_ranking_blocks(results, compare_methods(results))[0].items[0],
    )


def test_one_method_sweep_is_summarized_with_its_extreme_conditions():
    results = make_results({"a": MEANS["a"]}, noise=0, score="cell_match")
    (summary,) = build_ranking_blocks(results, None)
    assert re.fullmatch(
        r"Cell match \(a\), mean \(95% CI\): 0.62 \(.*\) over 4 conditions, "
        r"from 0.10 \(.*\) at density 3, to 0.90 \(.*\) at density 1\.",
        summary.items[0].replace("0.63", "0.62"),
    )


@pytest.mark.parametrize(("noise", "bar_count"), [(0.01, 0), (2, 1)])
def test_ranking_diagram_joins_the_pairs_that_the_summary_cannot_separate(noise, bar_count):
    results = make_results(MEANS, noise=noise)
    comparison = compare_methods(results)
    drawing = build_comparison_drawings(comparison)[0]
    drawing.draw(figure := Figure(), drawing.data)
    assert sum(line.get_marker() == "o" for line in figure.axes[0].lines) == bar_count
    assert ("does not differ" in build_ranking_blocks(results, comparison)[0].items[1]) == bool(
        bar_count
    )


def test_tied_conditions_have_no_lead_and_no_winner():
    means = {"a": [0, 0.9001, 0.9], "b": [0, 0.9, 0.1], "c": [0, 0.2, 0.1]}
    results = make_results(means, noise=0)
    comparison = compare_methods(results)
    assert list(comparison.winners["clear"]) == [False, False, True]
    assert list(comparison.ranking["wins"]) == [1, 0, 0]
    assert build_ranking_blocks(results, comparison)[2].frame.iloc[:, :3].to_numpy().tolist() == [
        ["none: all score 0", "1", ""],
        ["a tie", "1", ""],
        ["a", "1", "1"],
    ]


@pytest.mark.parametrize("names", [["iris"], ["iris", "wine"]])
def test_permutations_and_settings_of_one_table_count_as_one_unit(names):
    synthetic = make_results({"a": [0.9], "b": [0.1]}, replicates=20)
    table = pd.concat(
        synthetic.table.assign(table=name, alpha=alpha, cell=f"{name}{alpha}")
        for name in names
        for alpha in (0.01, 0.05, 0.1)
    ).reset_index(drop=True)
    plan = {"name": "s", "data": {"sklearn": names}, "vary": {"alpha": [0.01, 0.05, 0.1]}}
    results = Results(Sweep.parse(plan), table, synthetic.timings, [])
    comparison = compare_methods(results)
    assert comparison.differences[["count", "significant"]].to_numpy().tolist() == [
        [len(names), False]
    ]
    assert not comparison.winners["clear"].any()
    assert "no method can be called better" in build_ranking_blocks(results, comparison)[0].items[1]


def test_latex_summary_falls_back_to_ranking_score():
    synthetic = make_results({"a": [0.9], "b": [0.2]}, noise=0)
    table = synthetic.table.rename(columns={"cell_match": "adjusted_rand"}).drop(
        columns="variable_f1"
    )
    results = Results(synthetic.sweep, table.drop(columns="a.depth"), synthetic.timings, [])
    text = build_sweep_files(results, compare_methods(results), {"a": "Ours"})[
        "tables/s_summary.tex"
    ].decode()
    assert re.search(r"Ours.*0\.900", text)


def test_latex_marks_best_mean_of_each_condition():
    results = make_results({"a": [0.9, 0.5, 0.1], "b": [0.2, 0.501, 0.3]}, noise=0)
    text = build_comparison_files(compare_methods(results))["tables/s_conditions.tex"].decode()
    assert r"1 & \textbf{0.90} & 0.20 \\" in text
    assert r"2 & \textbf{0.50} & \textbf{0.50} \\" in text
    assert r"3 & 0.10 & \textbf{0.30} \\" in text


def test_latex_marks_best_mean_with_duplicate_labels():
    results = make_results({"a": [0.9, 0.1], "b": [0.2, 0.3]}, noise=0)
    tables = build_sweep_files(results, compare_methods(results), {"a": "Same", "b": "Same"})
    assert rb"1 & \textbf{0.90} & 0.20 \\" in tables["tables/s_conditions.tex"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_wide_and_long_tables_compile_and_fit_the_page(tmp_path):
    rng = np.random.default_rng(0)
    values = [f"100% of_{'WM' * (i % 20)} & #{i} ~^\\ [{{$" for i in range(60)]
    texts = []
    for methods, rows in [(2, 3), (14, 3), (14, 60)]:
        means = {f"MW_method_{'x' * 3 * j}": rng.random(rows) for j in range(methods)}
        results = make_results(means, values=values[-rows:], replicates=2)
        texts += [
            text
            for name, text in build_comparison_files(compare_methods(results)).items()
            if ".tex" in name
        ]
    head = rb"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "t.tex").write_bytes(b"\n\n".join([head, *texts, rb"\end{document}"]))
    process = subprocess.run(["pdflatex", "-halt-on-error", "t"], cwd=tmp_path, capture_output=True)
    assert process.returncode == 0, process.stdout.decode()
    assert not re.findall(rb"Overfull.*", process.stdout)
