import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

from entrospace import as_table, discretize, estimate_power, find_blocks
from entrospace.information import kernel
from entrospace.information.association import LINK, BinnedVariables, Strip, iter_strips
from entrospace.information.pairs import pair_statistics
from entrospace.sampling.design import build_sample_design


def discretize_variables(data, classing="equal_count"):
    table = as_table(data)
    return BinnedVariables.from_table(table, build_sample_design(table), classing)


@pytest.mark.parametrize("min_bitset_work", [0, 10**12])
@pytest.mark.parametrize(("rows", "missing"), [(900, 0.2), (2000, 0), (6000, 0), (6000, 0.1)])
def test_merged_tables_match_recounted_tables(rows, missing, min_bitset_work, monkeypatch):
    monkeypatch.setattr(kernel, "MIN_BITSET_WORK", min_bitset_work)
    rng = np.random.default_rng(rows)
    values = rng.normal(size=(rows, 40)) + 0.3 * rng.normal(size=(rows, 1))
    values[:, ::5] = (values[:, ::5] * np.arange(1, 9) / 3).round()
    values[:, 1::4][rng.random((rows, 10)) < missing] = np.nan
    words = pd.Series(rng.integers(11, size=rows)).map("level {}".format)
    variables = discretize_variables(pd.DataFrame(values).assign(words=words))
    (strip,) = iter_strips(variables)
    x, y = np.triu_indices(len(variables.fine_bins), 1)
    tested = ~(variables.indicator[x] & variables.indicator[y])
    assert len(variables.shifts) > 1
    assert not variables.shifts[:, -1].any()
    for resolution, shifts in enumerate(variables.shifts):
        expected = pair_statistics(variables.fine_bins >> shifts[:, None])
        for actual, name in (strip.g, "g"), (strip.null_mean, "null_mean"), (strip.df, "degrees"):
            np.testing.assert_allclose(
                actual[resolution, x, y][tested], getattr(expected, name)[tested], rtol=1e-3
            )


@pytest.mark.parametrize(("classing", "count"), [("equal_count", 7), ("nested_means", 8)])
def test_reference_resolution_equals_direct_discretization(classing, count):
    values = np.random.default_rng(0).lognormal(size=(2000, 3))
    expected = [discretize(x, method=classing, n_classes=count) for x in values.T]
    np.testing.assert_array_equal(discretize_variables(values, classing).classes, expected)


def test_pair_without_mergeable_bins_keeps_whole_level():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.choice(list("abcdef"), size=(3000, 2))).assign(x=rng.random(3000))
    variables = discretize_variables(data)
    plain = BinnedVariables.from_bins(variables.fine_bins)
    strips = (
        next(iter_strips(variables)),
        Strip.from_statistics(plain, pair_statistics(plain.classes)),
    )
    actual, expected = (strip.test_pairs(np.array([0]), np.array([1]))[0] for strip in strips)
    assert actual == pytest.approx(expected, rel=1e-5)
    assert expected < 1


@pytest.mark.parametrize(
    ("rows", "sd"), [(500, 0.05), (2000, 0.05), (10_000, 0.05), (10_000, 0.25), (100_000, 0.25)]
)
def test_pair_test_needs_at_most_a_quarter_more_rows_than_best_bin_count(rows, sd):
    def solve_for_rows(centre, n_classes):
        table = {"rows": rows, "variables": 15, "centre": centre, "sd": sd, "n_classes": n_classes}
        return brentq(lambda m: estimate_power(cluster_rows=m, **table) - 0.8, 1, rows / 2, xtol=1)

    rng, centres, rates = np.random.default_rng(0), [0, 0.3, 0.7, 1.1, 1.5], []
    best = min(([solve_for_rows(centre, k) for centre in centres] for k in (6, 8, 12)), key=sum)
    for centre, size in zip(centres, best, strict=True):
        values, count = rng.standard_normal((rows, 10)), round(1.25 * size)
        values[:count] = centre + sd * values[:count]
        (strip,) = iter_strips(discretize_variables(rng.permutation(values)))
        rates.append((strip.encode_pairs(0.05 / 105) >= LINK).sum() / 45)
    assert np.mean(rates) > 0.8


def test_block_significant_only_at_coarse_resolution_has_positive_strength():
    rng, strengths = np.random.default_rng(0), []
    for _ in range(8):
        values = rng.standard_normal((60_000, 2))
        values[:900] *= 0.25
        strengths += [block.strength for block in find_blocks(rng.permutation(values)).blocks]
    assert len(strengths) >= 6
    assert min(strengths) > 0.015
