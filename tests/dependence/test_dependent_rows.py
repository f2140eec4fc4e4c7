import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import binomtest

from entrospace import InputError, as_table, by_label, choose_k, stability, table_gigr
from entrospace.dependence.stability import score_refitted_partitions

SUBJECTS, VISITS = np.arange(30).repeat(8), np.tile(np.arange(8), 30)


def generate_autoregression(rng, rows=200):
    return lfilter([1], [1, -0.8], rng.normal(size=(rows + 30, 2)), axis=0)[30:], {}


def generate_noisy_walks(rng):
    return rng.normal(size=(150, 2)).cumsum(axis=0) + 2 * rng.normal(size=(150, 2)), {}


def generate_panel(rng):
    return rng.normal(size=(30, 2))[SUBJECTS] + rng.normal(size=(240, 2)), {"subjects": SUBJECTS}


def generate_unbalanced_panel(rng):
    subjects = np.arange(40).repeat(rng.geometric(0.25, 40))
    values = rng.normal(size=(40, 2))[subjects] + 2 * rng.normal(size=(len(subjects), 2))
    return values, {"subjects": subjects}


def generate_random_slopes(rng):
    values = rng.normal(size=(30, 2))[SUBJECTS] * VISITS[:, None] + rng.normal(size=(240, 2))
    kept = rng.integers(4, 9, 30)[SUBJECTS] > VISITS
    return values[kept], {"subjects": SUBJECTS[kept], "times": VISITS[kept]}


def generate_shuffled_walks(rng):
    walks, order = rng.normal(size=(30, 8, 2)).cumsum(axis=1), rng.permutation(240)
    values = walks + 5 * rng.normal(size=(30, 1, 2))
    return values.reshape(-1, 2)[order], {"subjects": SUBJECTS[order]}


@pytest.mark.parametrize(
    "generate",
    [
        generate_autoregression,
        generate_noisy_walks,
        generate_panel,
        generate_unbalanced_panel,
        generate_random_slopes,
        generate_shuffled_walks,
    ],
)
def test_level_holds_for_dependent_rows(generate):
    rng, rejections = np.random.default_rng(0), 0
    for seed in range(60):
        values, design = generate(rng)
        rejections += table_gigr(*values.T, shuffles=19, random_state=seed, **design).p_value <= 0.1
    assert binomtest(rejections, 60, 0.1, alternative="greater").pvalue > 0.01


@pytest.mark.parametrize("times", [None, VISITS])
@pytest.mark.parametrize("level", ["within", "between"])
def test_panel_dependence_is_detected_at_either_level(level, times):
    rng = np.random.default_rng(0)
    between, within = 2 * rng.normal(size=(30, 2)), rng.normal(size=(240, 2))
    effect = within if level == "within" else between
    effect[:, 1] = 0.8 * effect[:, 0] + 0.6 * effect[:, 1]
    result = table_gigr(*(between[SUBJECTS] + within).T, subjects=SUBJECTS, times=times)
    assert result.p_value < 0.01
    assert repr(result).startswith("Design: 30 subjects")


def test_subject_and_time_columns_are_inferred():
    rng = np.random.default_rng(0)
    growth = 0.3 * VISITS + 3 * rng.normal(size=30)[SUBJECTS] + rng.normal(size=240)
    result = table_gigr(pd.DataFrame({"patient_id": SUBJECTS, "week": VISITS}), growth)
    assert (result.p_value, result.x_columns) == (0.001, ("week",))


def test_times_order_shuffled_series():
    rng = np.random.default_rng(0)
    (x, noise), order = generate_autoregression(rng, 400)[0].T, rng.permutation(400)
    result = table_gigr(x[order], (x + noise)[order], times=order)
    assert result.series
    assert result.p_value < 0.02


def test_untestable_column_is_named_and_others_are_tested():
    rng = np.random.default_rng(0)
    walks, noise = rng.normal(size=(300, 2)).cumsum(axis=0), rng.normal(size=(300, 2))
    x = pd.DataFrame({"price": walks[:, 0], "shock": noise[:, 0]})
    y = pd.DataFrame({"index": walks[:, 1], "response": noise.sum(axis=1)})
    result = table_gigr(x, y)
    assert (result.x_columns, result.y_columns) == (("shock",), ("response",))
    assert result.p_value < 0.02
    assert result.notes[1].startswith("Untestable: price,")
    labelled = table_gigr(walks[:, 0], y["index"], x_clusterer=by_label(round))
    assert labelled.p_value == 1
    assert labelled.notes[1].startswith("Untestable: x and index,")


@pytest.mark.parametrize("visits", [4, 5000])
def test_long_panel_is_thinned(visits):
    rng, subjects = np.random.default_rng(0), np.arange(20_000) // visits
    x, noise = rng.normal(size=(2, 20_000))
    assert table_gigr(x, 0.1 * x + noise, subjects=subjects, shuffles=39).p_value <= 0.05


@pytest.mark.parametrize("name", ["subjects", "times"])
def test_design_arguments_must_match_rows(name):
    with pytest.raises(InputError, match=name):
        table_gigr(np.arange(9.0), np.arange(9.0) ** 2, **{name: [0, 1]})


def test_estimates_ignore_row_order():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((200, 4)) < 0.05, np.nan, rng.normal(size=(200, 4)))
    order = rng.permutation(200)
    first, second = (table_gigr(v[:, :2], v[:, 2:], shuffles=1) for v in (values, values[order]))
    assert first.value == pytest.approx(second.value)
    for under in ("restart", "resample", "noise"):
        first, second = (stability(v, k=4, runs=3, under=under) for v in (values, values[order]))
        assert first.pairwise == pytest.approx(second.pairwise)


def test_stability_resamples_whole_subjects():
    values, design = generate_panel(np.random.default_rng(0))
    sizes = []

    def record_subjects(subsample):
        sizes.append(set(np.bincount(SUBJECTS[np.isin(values[:, 0], subsample[:, 0])])))
        return subsample[:, 0] > 0

    stability(values, record_subjects, runs=2, under="resample", **design)
    assert sizes[:2] == [{0, 8}] * 2


@pytest.mark.parametrize("under", ["resample", "noise"])
def test_clusters_in_sorted_table_are_stable(under):
    rng = np.random.default_rng(0)
    table = as_table(12 * np.eye(4).repeat(60, axis=0) + rng.normal(size=(240, 4)))
    labels = choose_k(table).labels
    result = score_refitted_partitions(table, labels, k_max=8, under=under, runs=3, random_state=0)
    assert result.clusters["stability"].tolist() == pytest.approx([1] * 4)
