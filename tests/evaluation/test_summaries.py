import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from entrospace.config.study import UNIT_INTERVAL, Score
from entrospace.evaluation.summaries import Estimate, list_estimates, summarize


def estimate_mean(values, replicates=None, **kind):
    table = pd.DataFrame({"replicate": replicates or range(len(values)), "value": values})
    return list_estimates(summarize(table, [], {"value": Score("Value", **kind)}))[0]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.sampled_from([0.0, 1.0]), min_size=1, max_size=40))
def test_binary_score_uses_wilson_interval(values):
    estimate = estimate_mean(values, yes_or_no=True)
    expected = stats.binomtest(int(sum(values)), len(values)).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize("values", [[0.1, 0.9, 1, 1], [0, 1, 1, 1]])
def test_unbounded_score_uses_t_interval(values):
    estimate = estimate_mean(values)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))


def test_perfect_fraction_has_the_interval_of_its_replicate_count():
    expected = stats.binomtest(8, 8).proportion_ci(method="wilson").low
    assert estimate_mean([1] * 24, list(range(8)) * 3, within=UNIT_INTERVAL).low == pytest.approx(
        expected
    )


def test_interval_is_clipped_to_declared_range():
    estimate = estimate_mean([-1, 1, 1], within=(-1, 1))
    assert (estimate.low, estimate.high) == (-1, 1)


@pytest.mark.parametrize("kind", [{"yes_or_no": True}, {"within": UNIT_INTERVAL}])
@pytest.mark.parametrize(
    ("probabilities", "correlation", "replicate_count"),
    [
        ([0.25] * 30, 0, 20),
        (np.linspace(0, 1, 25), 0, 10),
        (np.linspace(0, 1, 25), 0.5, 20),
        ([0.3] * 10, 1, 20),
        ([0.95] * 10, 0, 20),
        ([0.95] * 10, 0.9, 20),
        ([0] * 5 + [1] * 4 + [0.8], 0, 20),
        ([0.5] * 4, 0.3, 5),
    ],
)
def test_pooled_interval_has_nominal_coverage_and_width(
    probabilities, correlation, replicate_count, kind
):
    """The conditions of a replicate are correlated through a Gaussian copula."""
    rng, trial_count = np.random.default_rng(0), 600
    shape = (trial_count, replicate_count, len(probabilities))
    shared, independent = rng.normal(size=(*shape[:2], 1)), rng.normal(size=shape)
    latent = correlation**0.5 * shared + (1 - correlation) ** 0.5 * independent
    outcomes = latent < stats.norm.ppf(probabilities)
    trials, replicates, _ = np.indices(shape).reshape(3, -1)
    table = pd.DataFrame({"trial": trials, "replicate": replicates, "value": outcomes.ravel()})
    summary = summarize(table, ["trial"], {"value": Score("Value", **kind)})
    expected = np.mean(probabilities)
    coverage = ((summary["low"] <= expected) & (expected <= summary["high"])).mean()
    widths = summary["high"] - summary["low"]
    oracle_width = 2 * 1.96 * outcomes.mean(axis=(1, 2)).std()
    assert 0.92 <= coverage <= 0.995
    assert widths.min() > 0
    assert widths.mean() < 1.5 * oracle_width


@pytest.mark.parametrize(("correlation", "rate"), [(0, 0.99), (0.6, 0.95), (1, 0.85)])
def test_near_perfect_score_borrows_design_effect_from_other_methods(correlation, rate):
    rng, shape = np.random.default_rng(0), (4, 10, 6)
    rates = np.array([[rate] * 6, *[np.linspace(0.05, 0.95, 6)] * 3])[:, None]
    methods, replicates, _ = np.indices(shape).reshape(3, -1)
    intervals = []
    for _ in range(100):
        shared, independent = rng.normal(size=(4, 10, 1)), rng.normal(size=shape)
        latent = correlation**0.5 * shared + (1 - correlation) ** 0.5 * independent
        table = pd.DataFrame({"method": methods, "replicate": replicates})
        table["value"] = (latent < stats.norm.ppf(rates)).ravel()
        summary = summarize(table, ["method"], {"value": Score("Value", yes_or_no=True)})
        intervals.append(summary.loc[0, ["low", "high"]])
    low, high = np.array(intervals, dtype=float).T
    assert np.mean((low <= rate) & (rate <= high)) >= 0.92
    if not correlation:
        known_independent = stats.binomtest(59, 60).proportion_ci(method="wilson")
        assert np.mean(high - low) < 1.3 * (known_independent.high - known_independent.low)


def test_format_adds_decimals_until_the_interval_is_visible():
    assert f"{Estimate(0.9995, 0.9971, 0.9999, 20):.0%}".endswith("(99.7% to 100.0%)")
    assert f"{Estimate(0.25, 0.25, 0.25, 20):+.2f}" == "+0.25"


def test_summarize_averages_within_replicates_and_drops_missing_values():
    estimate = estimate_mean([2, 4, 9, np.nan], [0, 0, 1, 2])
    assert (estimate.mean, estimate.count) == (6, 2)
    assert estimate_mean([1] * 40, [0, 1] * 20, yes_or_no=True) == estimate_mean(
        [1, 1], yes_or_no=True
    )
