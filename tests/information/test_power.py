import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import chi2_contingency

from entrospace import InputError, discretize, estimate_power

TABLE = {"rows": 2000, "variables": 15, "cluster_rows": 60, "centre": 0.4, "sd": 0.05}


def simulate_power(rng, rows, variables, cluster_rows, centre, sd, n_classes, classing):
    """Apply SciPy's G test to the 276 pairs of 24 variables that hold the cluster."""
    values = rng.standard_normal((24, rows))
    values[:, :cluster_rows] = centre + sd * values[:, :cluster_rows]
    bins = [discretize(x, method=classing, n_classes=n_classes) for x in values]
    tables = (
        np.bincount(bins[x] * n_classes + bins[y], minlength=n_classes**2).reshape(n_classes, -1)
        for x, y in zip(*np.triu_indices(len(bins), 1), strict=True)
    )
    p_values = [chi2_contingency(t, correction=False, lambda_=0).pvalue for t in tables]
    return np.mean(np.less(p_values, 0.05 / math.comb(variables, 2)))


@pytest.mark.parametrize("classing", ["equal_count", "nested_means"])
def test_estimate_power_matches_simulation_on_random_settings(classing):
    rng, errors = np.random.default_rng(0), []
    for _ in range(12):
        rows, variables, sd = np.exp(rng.uniform(*np.log([[2500, 10, 0.02], [12_000, 2000, 0.3]])))
        settings = {"rows": int(rows), "variables": int(variables), "sd": sd, "classing": classing}
        settings |= {"centre": rng.uniform(-2, 2), "n_classes": int(rng.choice([4, 8]))}
        # Sizes on the steep part of the power curve are the hardest to predict.
        target = rng.uniform(0.2, 0.9)
        size = brentq(
            lambda m, s=settings, t=target: estimate_power(cluster_rows=m, **s) - t, 1, rows / 3
        )
        settings["cluster_rows"] = round(size)
        errors.append(estimate_power(**settings) - simulate_power(rng, **settings))
    assert np.abs(errors).mean() < 0.05


@pytest.mark.parametrize("classing", ["equal_count", "nested_means"])
@pytest.mark.parametrize("cluster_rows", [0, 2000])
def test_estimate_power_equals_level_for_independent_variables(classing, cluster_rows):
    power = estimate_power(**TABLE | {"cluster_rows": cluster_rows}, classing=classing)
    assert power == pytest.approx(0.05 / 105, rel=1e-4)


@pytest.mark.parametrize("classing", ["equal_count", "nested_means"])
@pytest.mark.parametrize(("centre", "sd"), [(50, 0.05), (-1e6, 1), (0.4, 1e-9), (3, 100)])
def test_estimate_power_is_near_one_for_large_extreme_clusters(classing, centre, sd):
    settings = TABLE | {"centre": centre, "sd": sd, "cluster_rows": 500, "n_classes": 8}
    assert estimate_power(**settings, classing=classing) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rows": 100.5}, "rows must be an integer"),
        ({"variables": 1}, "variables must be an integer of at least 2, got 1"),
        ({"cluster_rows": 2001}, "between 0 and rows=2000, got 2001"),
        ({"centre": math.nan}, "centre must be a finite number"),
        ({"sd": 0}, "sd must be greater than 0"),
        ({"alpha": 1}, "alpha"),
        ({"alpha": "a"}, "alpha"),
        ({"rows": 10**9}, "the default for rows=1000000000"),
        ({"classing": "quantile"}, "classing"),
        ({"classing": "nested_means", "n_classes": 6}, "power of two"),
        ({"n_classes": 1001}, "at most 1000"),
    ],
)
def test_estimate_power_rejects_invalid_input(change, message):
    with pytest.raises(InputError, match=message):
        estimate_power(**TABLE | change)
