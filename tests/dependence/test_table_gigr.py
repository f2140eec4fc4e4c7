import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, fisher_exact, pearsonr
from sklearn.cluster import KMeans
from sklearn.metrics import homogeneity_score

from entrospace.dependence.clusterers import by_distance, by_label
from entrospace.dependence.table_gigr import table_gigr
from entrospace.errors import InputError
from entrospace.synthetic.relations import RELATIONS


def generate_pair(relation, rows=500):
    return RELATIONS[relation](np.random.default_rng(1), rows, 0.1)


@pytest.mark.parametrize("relation", ["ring", "parabola"])
def test_table_gigr_detects_uncorrelated_dependence(relation):
    x, y = generate_pair(relation)
    assert abs(pearsonr(x[:, 0], y[:, 0]).statistic) < 0.1
    assert table_gigr(x, y).p_value < 0.01


def test_values_match_homogeneity_in_both_directions():
    result = table_gigr(*generate_pair("categorical"))
    assert (result.x_clusters, result.y_clusters) == (8, 2)
    x, y = result.x_labels, result.y_labels
    expected = [homogeneity_score(y, x), homogeneity_score(x, y)]
    assert result.to_frame()["value"].tolist() == pytest.approx(expected)
    assert result.value > 2 * result.reverse


def generate_skewed(rng):
    return rng.lognormal(size=(2, 120, 3))


def generate_shared_missingness(rng):
    values = rng.normal(size=(2, 120, 3)) + 2 * rng.normal(size=(2, 120, 1))
    return np.where(rng.random((120, 3)) < 0.3, np.nan, values)


def generate_rare_levels(rng):
    return [pd.Series(rng.integers(40, size=300), dtype="category") for _ in range(2)]


def generate_tied(rng):
    return rng.poisson(0.4, size=(2, 120, 2))


def generate_long_incomplete(rng):
    missing = rng.random((600, 2)) < rng.random((600, 1)) / 2
    return np.where(missing, np.nan, rng.poisson(3, size=(2, 600, 2)))


@pytest.mark.parametrize(
    "tables",
    [
        generate_skewed,
        generate_shared_missingness,
        generate_rare_levels,
        generate_tied,
        generate_long_incomplete,
    ],
)
def test_permutation_test_has_nominal_level(tables):
    rng = np.random.default_rng(0)
    result = [table_gigr(*tables(rng), shuffles=19, random_state=i) for i in range(80)]
    assert binomtest(sum(item.p_value <= 0.2 for item in result), 80, 0.2).pvalue > 0.01
    assert np.mean([item.adjusted for item in result]) == pytest.approx(0, abs=0.006)


def test_subsampled_fit_induces_no_dependence():
    x, y = np.random.default_rng(0).normal(size=(2, 4000, 60))
    assert table_gigr(x, y, x_clusterer="ward", y_clusterer="ward").p_value > 0.01


def test_table_gigr_accepts_sequences_by_distance():
    def compute_distance(a, b):
        return len({a[i : i + 5] for i in range(26)} ^ {b[i : i + 5] for i in range(26)})

    result = table_gigr(*generate_pair("dna", 120), x_clusterer=by_distance(compute_distance), k=3)
    assert result.adjusted > 0.5


def test_extreme_k_gives_gigr_0_or_1_with_p_value_1():
    coarse, fine = (table_gigr(*generate_pair("independent", 50), k=k) for k in (1, 50))
    assert (coarse.value, coarse.adjusted, coarse.p_value) == (0, 0, 1)
    assert (fine.value, fine.adjusted, fine.p_value) == (1, 0, 1)


def test_table_gigr_accepts_constant_and_row_number():
    time = np.arange(300)
    assert table_gigr(time, np.ones(300)).value == 0
    assert table_gigr(time, np.sin(time / 30)).p_value < 0.01


def test_skipped_column_is_reported_and_ignored():
    x, y = generate_pair("linear")
    result = table_gigr(pd.DataFrame(x).assign(site="A"), y)
    assert result.skipped == {"x": {"site": "constant"}, "y": {}}
    assert result.value == table_gigr(x, y).value


@pytest.mark.parametrize("rows", [150, 3000])
def test_reported_columns_and_scale_match_relation(rows):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(-1, 1, (rows, 6)), columns=list("abcdef"))
    noise = rng.normal(size=(rows, 2))

    def locate_signal(signal):
        y = pd.DataFrame({"u": noise[:, 0], "v": signal + 0.3 * noise[:, 1]})
        result = table_gigr(x, y, shuffles=199)
        assert (result.p_value, result.y_columns) == (0.005, ("v",))
        return result.x_columns, result.x_scale

    trend, wave = locate_signal(0.3 * x["b"]), locate_signal(np.sin(10 * x["c"]))
    assert (trend[0], wave[0]) == (("b",), ("c",))
    assert trend[1] <= 3 < 9 <= wave[1]
    assert locate_signal(np.sign(x["a"] * x["e"]))[0] == ("a", "e")
    assert locate_signal(x.sum(axis=1))[0] == tuple("abcdef")


def test_table_gigr_detects_weak_dependence_in_long_table():
    x, noise = np.random.default_rng(0).normal(size=(2, 100_000))
    assert table_gigr(x, 0.02 * x + noise, shuffles=199).p_value == 0.005


def test_rare_binary_columns_do_not_mask_dependence():
    rng = np.random.default_rng(0)
    x, y = (rng.random((2, 400, 40)) < 0.005).astype(float)
    x[:, 0] = rng.normal(size=400)
    y[:, 0] = 0.4 * x[:, 0] + rng.normal(size=400)
    result = table_gigr(x, y, shuffles=99)
    assert (result.p_value, result.x_columns, result.y_columns) == (0.01, ("V1",), ("V1",))


def test_p_value_matches_fisher_exact_test():
    x, y = np.repeat(["a", "b"], 20), np.repeat(list("cdcd"), [13, 7, 7, 13])
    expected = fisher_exact([[13, 7], [7, 13]]).pvalue
    assert table_gigr(x, y, shuffles=5000).p_value == pytest.approx(expected, abs=0.015)


def test_explicit_clusterer_is_tested_on_its_labels():
    x, y = generate_pair("parabola")
    sign = by_label(lambda row: row[0] > 0)
    assert table_gigr(x, y, x_clusterer=sign).p_value > 0.05
    assert table_gigr(x, y, k=2).p_value > 0.05
    result = table_gigr(x, y, x_clusterer=by_label(lambda row: abs(row[0]) > 0.5))
    assert (result.p_value, result.x_scale) == (0.001, 2)


@pytest.mark.parametrize("levels", [20, 1000])
def test_noise_column_does_not_mask_high_cardinality_factor(levels):
    rng = np.random.default_rng(0)
    town = rng.integers(levels, size=5 * levels + 200)
    x = pd.DataFrame({"town": pd.Categorical(town), "noise": rng.normal(size=len(town))})
    result = table_gigr(x, rng.normal(size=levels)[town], shuffles=99)
    assert (result.value, result.adjusted, result.x_columns) == (1, 1, ("town",))
    assert table_gigr(x, x["noise"].rename("y"), shuffles=99).x_columns == ("noise",)


@pytest.mark.parametrize("clusterer", ["centroid", KMeans(8, n_init=1)])
def test_duplicate_rows_do_not_inflate_significance(clusterer):
    rng, result = np.random.default_rng(0), []
    for seed in range(20):
        x, y = rng.normal(size=(2, 80, 2))[:, rng.integers(80, size=400)]
        result.append(table_gigr(x, y, x_clusterer=clusterer, shuffles=39, random_state=seed))
    assert np.mean([item.p_value for item in result]) > 0.3
    assert np.mean([item.adjusted for item in result]) < 0.04
    assert "repeat" in result[0].notes[0]


@pytest.mark.parametrize(
    ("rows", "x_levels", "y_levels", "kind"),
    [(500, 8, 2, "category"), (500, 100, 100, "category"), (200, 5, 5, int), (500, 40, 40, int)],
)
def test_frequent_contingency_cells_are_not_duplicates(rows, x_levels, y_levels, kind):
    rng = np.random.default_rng(0)
    x = rng.integers(x_levels, size=rows)
    y = np.where(rng.random(rows) < 0.1, rng.integers(y_levels, size=rows), x % y_levels)
    result = table_gigr(pd.Series(x, dtype=kind), pd.Series(y, dtype=kind), shuffles=99)
    assert (result.p_value, result.notes) == (0.01, ())


def test_tiled_contingency_table_is_deduplicated():
    x, y = np.random.default_rng(0).choice(list("abcde"), size=(2, 150))
    once, thrice = (table_gigr(np.tile(x, times), np.tile(y, times)) for times in (1, 3))
    assert thrice.p_value == pytest.approx(once.p_value, abs=0.06)
    assert thrice.adjusted == pytest.approx(once.adjusted)


def test_independent_random_walks_are_not_rejected():
    walks = np.random.default_rng(0).normal(size=(20, 2, 500, 2)).cumsum(axis=2)
    result = [table_gigr(x, y, shuffles=39) for x, y in walks]
    assert np.mean([item.p_value <= 0.05 for item in result]) <= 0.05
    assert all(repr(item).startswith("Design: a time series") for item in result)


def test_sorted_rows_keep_dependence():
    x, y = generate_pair("parabola")
    order = x[:, 0].argsort()
    result = table_gigr(x[order], y[order])
    assert (result.p_value, result.notes) == (0.001, ())


@pytest.mark.parametrize(
    "transform",
    [
        lambda x: x * 1e300,
        lambda x: 1 + np.round(8 * x) * 2.0**-52,
        lambda x: np.where(x > 1.5, np.inf, x),
        lambda x: np.where(x > 1.2, np.exp(5 * x), 0),
        lambda x: np.where(np.arange(len(x)) == 7, 1e12, x),
    ],
)
def test_extreme_values_keep_dependence(transform):
    x, other, noise = np.random.default_rng(0).normal(size=(3, 200))
    assert table_gigr(np.c_[transform(x), other], x + 0.3 * noise, shuffles=99).p_value == 0.01


def test_table_gigr_rejects_misaligned_tables():
    frame = pd.DataFrame(generate_pair("linear")[0])
    with pytest.raises(ValueError, match="differ in length"):
        table_gigr(frame, frame[1:])
    with pytest.raises(ValueError, match="indexes of x and y disagree"):
        table_gigr(frame, frame[::-1])


def test_balanced_deterministic_design_has_no_duplicates():
    dose = np.random.default_rng(0).permutation(400) % 20
    result = table_gigr(dose, dose**2, shuffles=99)
    assert (result.p_value, result.notes) == (0.01, ())


def test_table_gigr_rejects_named_column_on_both_sides():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["region", "a"])
    with pytest.raises(InputError, match="both contain the column 'region'"):
        table_gigr(frame, frame["region"])
    values = frame.to_numpy()
    assert table_gigr(values, values[:, 0], shuffles=19).p_value == 0.05


def test_series_field_reports_serial_dependence():
    noise = np.random.default_rng(0).normal(size=(400, 4))
    walks = noise.cumsum(axis=0)
    assert table_gigr(walks[:, :2], walks[:, 2:], shuffles=9).series
    assert not table_gigr(noise[:, :2], noise[:, 2:], shuffles=9).series
