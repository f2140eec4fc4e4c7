import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from entrospace.config.sweeps import Sweep
from entrospace.evaluation.claims import above, at_most, below, positive
from entrospace.evaluation.conditions import compute_paired_differences, judge, select_best_rows
from entrospace.evaluation.results import Results
from entrospace.evaluation.summaries import Estimate


def make_results(means, replicates=8, noise=0.01):
    """`means` has a value for each method and density."""
    rng = np.random.default_rng(0)
    rows = [
        {"sweep": "s", "method": method, "classing": None, "density": density, "replicate": r}
        | {"found": mean + noise * rng.normal()}
        for method, method_means in means.items()
        for density, mean in method_means.items()
        for r in range(replicates)
    ]
    table = pd.DataFrame(rows)
    sweep = Sweep.parse({"name": "s", "vary": {"density": table["density"].unique().tolist()}})
    return Results(sweep, table, pd.DataFrame(), [])


@pytest.mark.parametrize(
    ("rule", "low", "high", "expected"),
    [
        (above(0), 1, 3, "holds"),
        (below(0), 1, 3, "fails"),
        (above(0), -1, 5, "not settled"),
        (positive, 0, 0, "not settled"),
        (at_most(0.05), 0.03, 0.08, "holds"),
        (at_most(0.05), 0.03, 0.12, "not settled"),
        (at_most(0.05), 0.052, 0.09, "fails"),
    ],
)
def test_rule_requires_whole_interval_beyond_bound(rule, low, high, expected):
    assert rule(Estimate((low + high) / 2, low, high, 20)) == expected


def test_judge_requires_every_condition():
    results = make_results({"a": {1: 0.9, 2: 0.9, 3: 0.9, 4: 0.4}})
    judged = judge(results, results.table, "found", above(0.5))
    finding = judged.to_finding("", "figure", "It must pass a half.", "Found")
    assert finding.verdict == "depends"
    assert list(finding.table["Verdict"]) == ["holds"] * 3 + ["fails"]
    assert "density (1, 2, 3, 4)" in finding.conditions
    assert "holds in 3, fails in 1" in finding.conditions
    assert re.search(r"from 0.40 \(.*\) at density 4, to 0.90 \(.*\) at density", finding.estimate)
    averaged = judge(results, results.table, "found", above(0.5), over=["density"])
    assert (list(averaged.conditions["verdict"]), averaged.verdict) == (["holds"], "depends")


def test_judge_requires_five_replicates():
    few, enough = (make_results({"a": {1: 0.9}}, count) for count in (4, 5))
    assert judge(few, few.table, "found", above(0.5)).verdict == "not settled"
    assert judge(enough, enough.table, "found", above(0.5)).verdict == "holds"


def test_paired_differences_use_paired_t_interval():
    results = make_results({"a": {1: 0.6}, "b": {1: 0.5}}, noise=0.1)
    a, b = (results.select_rows(method=name) for name in "ab")
    estimate = results.estimate_mean(
        compute_paired_differences(results, a, b[::-1], "found", "method"), "gain"
    )
    expected = stats.ttest_rel(a["found"], b["found"]).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))


def test_select_best_rows_selects_per_condition():
    results = make_results({"a": {1: 0.9, 2: 0.1}, "b": {1: 0.5, 2: 0.5}})
    chosen = select_best_rows(results, results.table, "found", "method")
    assert (
        list(zip(chosen["density"], chosen["method"], strict=True))
        == [(1, "a")] * 8 + [(2, "b")] * 8
    )
