import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.stats import kruskal

from entrospace import InputError, as_table, find_blocks, mce_matrix, scan
from entrospace.cluster.profiles import build_profile
from entrospace.subspaces import pairs


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 6)), columns=list("abcdef"))
    frame.loc[:299, ["a", "b"]] = rng.normal(1.5, 0.05, (300, 2))
    frame["d"] += frame["c"]
    frame.insert(0, "id", np.arange(2000))
    return frame.assign(kind=["planted"] * 300 + ["other"] * 1700, site="A")


@pytest.fixture(scope="module")
def result(planted):
    return scan(planted)


def test_scan_recovers_planted_structure(result):
    assert {block.variables for block in result.blocks} == {("a", "b", "kind"), ("c", "d")}
    assert [cluster.variables for cluster in result.clusters] == [("a", "b")]
    assert result.noise_variables == ("e", "f")
    assert list(result.skipped) == ["id", "site"]


def test_scan_agrees_with_the_separate_calls(planted, result):
    assert_frame_equal(result.matrix, mce_matrix(planted))
    assert result.blocks == find_blocks(planted).blocks


def test_frame_has_a_role_for_every_column(result):
    frame = result.to_frame().set_index("variable")
    assert frame["role"].tolist() == [
        *("skipped", "related", "related", "related", "related", "noise", "noise"),
        *("related", "skipped"),
    ]
    assert frame.loc[frame["clusters"] == "1"].index.tolist() == ["a", "b"]
    assert frame.loc["site", "reason"] == "constant"


def test_memberships_mark_the_planted_rows(result):
    assert (result.memberships()["cluster_1"] == (np.arange(2000) < 300)).mean() > 0.99


def test_profile_gives_the_range_and_the_level_of_a_cluster(result):
    (described,) = result.profiles
    low, high = map(float, described.ranges["a"])
    assert (low, high) == pytest.approx((1.5 - 1.645 * 0.05, 1.5 + 1.645 * 0.05), abs=0.02)
    assert [(trait.variable, trait.level) for trait in described.traits] == [("kind", "planted")]


def test_result_survives_pickling(result):
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_variable_of_a_cluster_too_small_for_a_block_is_not_noise():
    rng = np.random.default_rng(1)
    data = rng.normal(size=(10_000, 5))
    data[:50, :3] = rng.normal(0, 0.01, (50, 3))
    result = scan(data)
    assert not result.blocks
    assert result.noise_variables == ("V4", "V5")


def test_variables_of_a_triple_are_not_noise():
    bits = np.arange(640)[:, None] >> np.arange(4) & 1
    bits[:, 3] = bits[:, 0] ^ bits[:, 1]
    assert len(scan(bits).noise_variables) == 4
    assert scan(bits, triples=True).noise_variables == ("V3",)


def test_few_rows_give_small_sample_note():
    x = np.random.default_rng(2).normal(size=60)
    result = scan(np.column_stack([x, x**3]))
    assert [block.variables for block in result.blocks] == [("V1", "V2")]
    assert sum("sample is small" in note for note in result.notes) == 1


def test_more_variables_than_rows_work():
    data = np.random.default_rng(3).normal(size=(80, 120))
    data[:, 7] = data[:, 90]
    assert [block.variables for block in scan(data).blocks] == [("V8", "V91")]


def test_columns_never_present_together_are_reported(planted):
    apart = planted[["c", "d", "e"]].copy()
    apart.loc[:999, "c"] = apart.loc[1000:, "d"] = np.nan
    result = scan(apart)
    assert list(result.untested) == [("c", "d")]
    assert np.isnan(result.matrix.loc["c", "d"])


def test_single_usable_column_raises(planted):
    with pytest.raises(ValueError, match=r"only 'a'.*'site' \(constant\)"):
        scan(planted[["a", "site"]])


def test_memberships_join_a_shuffled_frame(planted):
    shuffled = planted.sample(frac=1, random_state=0)
    joined = shuffled.join(scan(shuffled).memberships())
    assert (joined["cluster_1"] == (joined["kind"] == "planted")).mean() > 0.99


def test_planted_cluster_has_high_recurrence(result):
    assert result.recurrence == (pytest.approx(1, abs=0.1),)


@pytest.fixture(scope="module")
def related():
    a, b, c, d, e, f = np.random.default_rng(0).normal(size=(6, 3000))
    columns = {"a": a, "fall": 0.6 * b - 0.8 * a, "bowl": a**2 + c, "copy": a, "noise": d}
    return pd.DataFrame(columns | {"gappy": np.where(e > 0, f, np.nan), "e": e})


def test_pairs_have_the_strength_of_a_correlation_and_their_form(related):
    result = scan(related, alpha=0.01)
    frame = result.pairs.to_frame().set_index(["first", "second"])
    assert result.pairs[0].variables == ("a", "copy")
    assert frame["strength"].iloc[0] == 1
    assert frame["strength"].is_monotonic_decreasing
    assert frame["strength"]["a", "fall"] == pytest.approx(0.8, abs=0.04)
    assert result.strengths.loc["fall", "a"] == pytest.approx(0.8, abs=0.04)
    forms = frame["form"][[("a", "copy"), ("a", "fall"), ("a", "bowl"), ("gappy", "e")]]
    assert forms.tolist() == ["rising", "falling", "other", "gaps"]
    assert result.related_pairs == len(frame) == 7
    assert [pair.variables for pair in result.partners("e")] == [("e", "gappy")]


def test_truncated_pairs_keep_strongest_partner_of_every_variable(related, monkeypatch):
    monkeypatch.setattr(pairs, "MAX_PAIRS", 3)
    result = scan(related, alpha=0.01)
    assert len(result.pairs) < result.related_pairs == 7
    assert all(result.partners(name) for name in related if name != "noise")


def test_pairs_between_blocks_are_listed():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(3000, 2)) + 0.6 * rng.normal(size=(3000, 1))
    result = scan(factors.repeat(3, axis=1) + rng.normal(size=(3000, 6)) / 2)
    assert (len(result.blocks), len(result.pairs)) == (2, 15)


def test_a_target_ranks_all_other_variables(related):
    ranking = scan(related, target="fall", exclude=["copy", "e"]).ranking
    assert [pair.variables for pair in ranking[:2]] == [("fall", "a"), ("fall", "bowl")]
    assert [pair.p_value < 0.01 for pair in ranking] == [True, True, False, False]


@pytest.mark.parametrize(
    ("target", "cause"), [("kin", "did you mean 'kind'"), ("site", "constant"), ("f", "left out")]
)
def test_unusable_target_raises(planted, target, cause):
    with pytest.raises(InputError, match=cause):
        scan(planted, target=target, exclude=["f"])


def test_repr_starts_with_sample_design():
    result = scan(np.random.default_rng(0).normal(size=(400, 4)).cumsum(axis=0))
    assert "Design: a time series" in repr(result).splitlines()[0]
    assert not result.pairs


def test_profile_selects_discriminative_variables(planted):
    described = build_profile(as_table(planted), np.arange(300))
    assert set(described.ranges) == {"a", "b"}
    assert [(trait.level, trait.inside, trait.outside) for trait in described.traits] == [
        ("planted", 1, 0)
    ]


FORK = """
import os, numba, numpy as np, entrospace
entrospace.scan(np.random.default_rng(0).normal(size=(6000, 100)))
try:
    numba.threading_layer()
except ValueError:
    print("not started")
"""


def test_scan_does_not_start_numba_thread_pool():
    environment = os.environ | {"NUMBA_NUM_THREADS": "2"}
    output = subprocess.check_output([sys.executable, "-c", FORK], env=environment, text=True)
    assert output == "not started\n"


@pytest.mark.parametrize(("target", "other"), [("price", "heating"), ("heating", "price")])
def test_ranking_detects_shift_in_rare_levels(target, other):
    rng = np.random.default_rng(1)
    levels = rng.permutation(np.repeat(np.arange(13), [9928, *[6] * 12]))
    frame = pd.DataFrame({"price": rng.normal(size=10_000) - 1.2 * (levels > 0)})
    frame = frame.assign(heating=pd.Categorical(levels), noise=rng.normal(size=10_000))
    groups = [prices for _, prices in frame.groupby("heating")["price"]]
    result = scan(frame, target=target)
    p_values = {pair.variables[1]: pair.p_value for pair in result.ranking}
    # Two variables times two tests share the level.
    assert p_values[other] == pytest.approx(4 * kruskal(*groups).pvalue, rel=0.2)
    assert p_values[other] < 1e-5
    assert result.noise_variables == ("noise",)


def test_variable_related_to_target_is_not_noise():
    values = np.random.default_rng(0).normal(size=(400, 40))
    noise = values[:, 1] - values[:, 0] * np.polyfit(values[:, 0], values[:, 1], 1)[0]
    values[:, 1] = noise + 0.21 * values[:, 0]
    result = scan(values, target="V1")
    assert not result.pairs
    assert [pair.variables for pair in result.ranking if pair.p_value <= 0.05] == [("V1", "V2")]
    assert result.to_frame()["role"].tolist() == ["related"] * 2 + ["noise"] * 38


def test_pairs_count_rows_with_both_values(related):
    frame = related.assign(fall=related["fall"].mask(related.index % 3 > 0))
    result = scan(frame, target="fall")
    for pair in (*result.pairs, *result.ranking):
        assert pair.rows == len(frame[list(pair.variables)].dropna())


def test_recurrence_uses_alpha_of_scan(planted, monkeypatch):
    alphas = []

    def record_alpha(table, *, alpha, random_state):
        alphas.append(alpha)
        return ()

    monkeypatch.setattr("entrospace.analysis.recurrence.find_clusters", record_alpha)
    scan(planted, alpha=0.5)
    assert set(alphas) == {0.5}


def test_memberships_index_name_differs_from_columns(result):
    renamed = replace(result, index=result.index.rename("row"))
    assert renamed.memberships().reset_index().columns.tolist() == ["row (2)", "row", "cluster_1"]
