import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from scipy.stats import binom

from entrospace.information.association import BinnedVariables
from entrospace.information.discretization import discretize_table
from entrospace.information.pairs import pair_statistics
from entrospace.subspaces.blocks import excess_dependence, find_blocks
from entrospace.subspaces.graph import PairGraph, decode_weights
from entrospace.subspaces.splitting import _compute_average_linkage
from entrospace.synthetic.backgrounds import INDEPENDENT, SMOOTH
from entrospace.synthetic.subspaces import subspace_clusters
from entrospace.tables.columns import as_table

both = pytest.mark.parametrize("classing", ["equal_count", "nested_means"])


def find_block_sets(data, **options):
    return {frozenset(block.variables) for block in find_blocks(data, **options).blocks}


def make_noise_frame(rows, names, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, len(names)))
    return pd.DataFrame(values, columns=list(names))


@both
@pytest.mark.parametrize("position", [0, 2])
def test_find_blocks_recovers_both_planted_blocks(classing, position):
    exact = 0
    for seed in range(20):
        data = subspace_clusters(position=position, random_state=seed)
        exact += find_block_sets(data.values, classing=classing) == {
            frozenset(t.variables) for t in data.truth
        }
    assert exact >= 18


@both
@pytest.mark.parametrize("background", INDEPENDENT)
def test_false_block_rate_is_controlled_for_independent_columns(classing, background):
    rng = np.random.default_rng(0)
    tables = (INDEPENDENT[background](rng, (rows, 12)) for rows in [200, 700, 2500] * 20)
    assert sum(bool(find_block_sets(t, classing=classing)) for t in tables) <= binom.isf(
        0.001, 60, 0.05
    )


# A model of several factors has several blocks.
@pytest.mark.parametrize("background", [name for name in SMOOTH if name != "factors"])
@pytest.mark.parametrize("rows", [400, 5000])
def test_smooth_dependence_is_one_block(background, rows):
    values = SMOOTH[background](np.random.default_rng(0), (rows, 6))
    related = 6 if background.startswith(("correlated", "trait")) else 2
    assert find_block_sets(values, alpha=0.01) == {frozenset(f"V{j + 1}" for j in range(related))}


def test_one_factor_with_unequal_loadings_is_one_block():
    data = make_noise_frame(5000, "abcdefgh") + np.outer(
        make_noise_frame(5000, "f", 1), np.geomspace(0.5, 4, 8)
    )
    assert find_block_sets(data) == {frozenset("abcdefgh")}


def test_correlated_factors_are_separated_in_any_column_order():
    factors = make_noise_frame(3000, "abcdg", 1)
    sizes = {"a": 2, "b": 4, "c": 6, "d": 12}
    data = make_noise_frame(
        3000, [f"{scale}{i}" for scale, size in sizes.items() for i in range(size)]
    )
    data = data.apply(lambda item: item + factors[item.name[0]] + 0.7 * factors.g)
    scales = {frozenset(name for name in data if name[0] == scale) for scale in sizes}
    assert (
        find_block_sets(data)
        == find_block_sets(data.sample(frac=1, axis=1, random_state=0))
        == scales
    )


def test_weak_member_of_split_component_is_not_noise():
    factors, data = make_noise_frame(20_000, "xyg", 1), make_noise_frame(20_000, "abcdefw")
    data[list("abc")] += np.outer(factors.x + 0.4 * factors.g, [1, 1, 1])
    data[list("def")] += np.outer(factors.y + 0.4 * factors.g, [1, 1, 1])
    data["w"] += 0.2 * factors.x
    assert find_block_sets(data) == {frozenset("abcw"), frozenset("def")}


def test_excess_dependence_averages_zero_where_raw_mce_is_low():
    rng = np.random.default_rng(0)
    for background in "skewed", "rare_flags", "mostly_zero":
        table = as_table(INDEPENDENT[background](rng, (3000, 60)))
        pairs = pair_statistics(discretize_table(table, "nested_means"))
        excess = excess_dependence(pairs)[np.triu_indices(60, 1)]
        assert pairs.mce[np.triu_indices(60, 1)].mean() < 0.96
        assert abs(excess.mean()) < 3 * excess.std() / np.sqrt(len(excess))


def test_duplicate_column_is_strongest_block():
    data = make_noise_frame(1000, "abcd")
    result = find_blocks(data.assign(b=data.a + 0.3 * data.b, e=data.c))
    assert [block.variables for block in result.blocks] == [("c", "e"), ("a", "b")]
    assert result.blocks[0].strength == 1 > result.blocks[1].strength > 0
    assert result.noise_variables == ("d",)
    assert result.to_frame().variables.tolist() == [("c", "e"), ("a", "b")]
    assert repr(result).splitlines()[1].startswith("Block(c and e; strength 1, p < 1e-300)")


def test_block_p_value_is_smallest_significant_alpha():
    data = make_noise_frame(1000, "abcde")
    data["b"] += 0.25 * data.a
    (block,) = find_blocks(data).blocks
    assert find_block_sets(data, alpha=block.p_value * 1.01) == {frozenset("ab")}
    assert not find_block_sets(data, alpha=block.p_value * 0.99)


@pytest.mark.parametrize(("second_correlation", "expected"), [(0.112, "abc"), (0.03, "ab")])
def test_marginal_link_needs_evidence_from_second_pair(second_correlation, expected):
    noise = make_noise_frame(1000, "abcdefghij").to_numpy()
    values = np.linalg.qr(noise - noise.mean(axis=0))[0]
    # The p-value of a with c is between a tenth of the level and the level; b with c has no link.
    correlations = [[1, 0.2, 0.145], [0.2, 1, second_correlation], [0.145, second_correlation, 1]]
    values[:, :3] = values[:, :3] @ np.linalg.cholesky(correlations).T
    data = pd.DataFrame(values, columns=list("abcdefghij"))
    assert find_block_sets(data) == {frozenset(expected)}


def test_joint_missingness_creates_no_block():
    tables = (
        make_noise_frame(3000, "ab", seed).iloc[:1500].reindex(range(3000)) for seed in range(60)
    )
    assert sum(bool(find_block_sets(table)) for table in tables) <= binom.isf(0.001, 60, 0.05)


def test_columns_never_present_together_are_reported():
    data = make_noise_frame(1000, "abc")
    data.loc[:499, "a"] = data.loc[500:, "c"] = np.nan
    result = find_blocks(data.assign(flat=1))
    assert result.untested == {("a", "c"): "never present together"}
    assert result.skipped == {"flat": "constant"}
    assert result.noise_variables == ("a", "b", "c")


def test_rare_levels_preserve_power_and_error_rate():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 500, (4000, 6))).astype("category")
    data["value"] = np.sin(data[0].astype(int)) + rng.normal(size=4000) / 2
    assert find_block_sets(data) == {frozenset([0, "value"])}


def test_wide_table_with_few_rows_has_small_sample_note():
    data = make_noise_frame(60, range(300))
    data[1] = data[0] + 0.05 * data[1]
    assert find_block_sets(data) == {frozenset([0, 1])}
    assert "sample is small" in repr(find_blocks(data))
    assert not find_blocks(make_noise_frame(140, "ab")).notes


@pytest.mark.parametrize("data", [{"a": [1, 1]}, {"a": [0.5, 0.2], "b": [1, 1]}])
def test_fewer_than_two_usable_columns_make_no_block(data):
    result = find_blocks(pd.DataFrame(data))
    assert not result.blocks
    assert {*result.noise_variables, *result.skipped} == set(data)


@pytest.mark.parametrize("alpha", [0, 1, np.nan])
def test_invalid_alpha_raises(alpha):
    with pytest.raises(ValueError, match="alpha must lie between 0 and 1"):
        find_blocks(make_noise_frame(200, "ab"), alpha=alpha)


@pytest.mark.parametrize("classing", ["equal_count", "nested_means"])
def test_parabola_is_detected_when_default_bin_count_is_two(classing):
    rng = np.random.default_rng(0)
    x, make_noise_frame = rng.uniform(-1, 1, (2, 200))
    data = np.column_stack([x, x**2 + rng.normal(0, 0.1, 200), make_noise_frame])
    assert [block.variables for block in find_blocks(data, classing=classing).blocks] == [
        ("V1", "V2")
    ]


@pytest.mark.parametrize("rows", [45, 139])
def test_quadratic_relation_is_detected_in_small_samples(rows):
    data = make_noise_frame(rows, "xabc").assign(x=np.linspace(-1, 1, rows))
    assert find_block_sets(data.assign(y=data.x**2), alpha=0.01) == {frozenset("xy")}


def test_power_for_weak_correlation_matches_spearman():
    hits = 0
    for seed in range(40):
        data = make_noise_frame(100, "abcdefghij", seed)
        data["b"] = 0.45 * data.a + (1 - 0.45**2) ** 0.5 * data.b
        hits += any({"a", "b"} <= block for block in find_block_sets(data))
    assert hits >= 32


def test_binary_and_count_columns_join_block_in_thirty_rows():
    data = make_noise_frame(32, "abcd") / 3 + make_noise_frame(32, "f", 1).to_numpy()
    assert find_block_sets(data.assign(c=data.c > 0, d=data.d.round())) == {frozenset("abcd")}


@pytest.mark.parametrize("background", ["normal", "counts", "missing"])
@pytest.mark.parametrize("copies", [60, 900])
def test_false_block_rate_is_controlled_for_duplicate_rows(background, copies):
    rng = np.random.default_rng(0)
    tables = (INDEPENDENT[background](rng, (300, 8)) for _ in range(30))
    false = sum(
        bool(find_block_sets(np.vstack([t, t[rng.integers(0, 300, copies)]]))) for t in tables
    )
    assert false <= binom.isf(0.001, 30, 0.05)


def test_random_walks_give_no_block_and_report_series_design():
    days = pd.date_range("2020-01-01", periods=400)
    results = [
        find_blocks(make_noise_frame(400, "abcd", s).cumsum().assign(day=days)) for s in range(20)
    ]
    assert not any(result.blocks for result in results)
    assert all(repr(result).startswith("Design: a time series") for result in results)


def test_series_design_preserves_relation_of_white_columns():
    data = make_noise_frame(400, "abcd")
    data = data.assign(a=data.a.cumsum(), b=data.b.cumsum(), d=data.d + 0.4 * data.c)
    assert find_block_sets(data) == {frozenset("cd")}


def test_find_blocks_is_invariant_to_sorting():
    data = make_noise_frame(500, "abcd")
    data["b"] += 3 * data.a
    assert find_blocks(data.sort_values("a")) == find_blocks(data)


def test_class_dependent_missingness_creates_block():
    data, rng = make_noise_frame(600, "abc"), np.random.default_rng(1)
    data["kind"] = rng.choice(["x", "y", "z"], 600)
    data.loc[(data.kind == "x") & (rng.random(600) < 0.9), "a"] = np.nan
    data.loc[rng.random(600) < 0.3, ["b", "c"]] = np.nan
    assert find_block_sets(data) == {frozenset(["a", "kind"])}


@both
def test_rotated_variable_stays_in_block(classing):
    blocks = find_block_sets(subspace_clusters(rotation=30).values, classing=classing, alpha=0.01)
    assert {len(block) for block in blocks} == {4, 6}
    assert any({"V3", "V4", "V5"} < block for block in blocks)


def test_the_tree_is_that_of_scipys_compute_average_linkage():
    rng = np.random.default_rng(0)
    table = as_table(rng.normal(size=(900, 4)) @ rng.normal(size=(4, 30)))
    graph = PairGraph.from_variables(BinnedVariables.from_bins(discretize_table(table)), 0.05)
    expected = linkage(1 - squareform(decode_weights(graph.codes)), "average")[:, 2]
    heights = [1 - weight for weight, _, _ in _compute_average_linkage(graph)]
    np.testing.assert_allclose(heights, expected, atol=1e-4)
