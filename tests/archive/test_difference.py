import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from entrospace.archive.difference import compare_runs
from entrospace.archive.monte_carlo import compute_change_p_value, compute_unpaired_p_value
from entrospace.archive.runs import read_run


def write_run(directory, seed, densities=(1, 0.5, 0.2, 0.1), name="a", shift=0.0):
    """Write the tables of a run with a normal and a binary score. `shift` moves density 0.5."""
    cells = []
    for density in densities:
        rng = np.random.default_rng([seed, round(density * 100)])
        keys = {"sweep": name, "cell": f"{name}-{density}", "density": density, "method": "mce"}
        scores = {"pair_auroc": rng.normal(shift * (density == 0.5), size=20)}
        scores["exact"] = rng.binomial(1, 0.8, 20)
        cells.append(pd.DataFrame(keys | {"replicate": range(20)} | scores))
    table = pd.concat(cells)
    (tables := directory / "tables").mkdir(parents=True)
    table.to_csv(tables / "recovery.csv", index=False)
    summary = table.melt(["cell", "density", "method"], ["pair_auroc", "exact"], "score")
    summary.to_csv(tables / f"{name}_summary.csv", index=False)
    sweeps = [{"name": name, "vary": {"density": densities}, "methods": ["mce"]}]
    config = {"seed": seed, "results": "results", "sweeps": sweeps}
    provenance = {"config": config, "seed": seed, "versions": {}, "commit": None}
    (directory / "provenance.json").write_text(json.dumps(provenance))
    return read_run(directory)


def test_p_values_match_scipy():
    a, b = np.random.default_rng(0).normal(size=(2, 12))
    assert compute_change_p_value(a - b) == pytest.approx(stats.ttest_rel(a, b).pvalue)
    statistic = stats.ttest_ind(a, b, equal_var=False).statistic
    assert compute_unpaired_p_value(a, b) == pytest.approx(2 * stats.t.sf(abs(statistic), 11))
    assert compute_change_p_value(np.array([1.0, 1, 1, 0, 0])) == pytest.approx(2 / 2**3)
    assert compute_unpaired_p_value(np.zeros(3), np.ones(3)) == pytest.approx(2 / 20)


def test_runs_match_by_settings_across_sweep_names_and_orders(tmp_path):
    a = write_run(tmp_path / "a", 1)
    b = write_run(tmp_path / "b", 1, densities=(0.2, 0.05, 1), name="renamed")
    difference = compare_runs(a, b)
    assert list(difference.scores["status"]) == ["equal"] * 4
    assert difference.only_in_a == ["a: density=0.5, method=mce", "a: density=0.1, method=mce"]
    assert difference.only_in_b == ["renamed: density=0.05, method=mce"]


def test_other_seeds_differ_at_alpha_and_shift_is_detected(tmp_path):
    runs = [write_run(tmp_path / str(seed), seed) for seed in range(80)]
    changes = sum(
        compare_runs(a, b).has_changes for a, b in zip(runs[::2], runs[1::2], strict=True)
    )
    assert changes <= stats.binom.ppf(0.99, 40, 0.05)
    scores = compare_runs(runs[0], write_run(tmp_path / "shifted", 99, shift=2)).scores
    changed = scores.query("status == 'changed'")[["condition", "score"]]
    assert changed.to_numpy().tolist() == [["density=0.5, method=mce", "pair_auroc"]]
