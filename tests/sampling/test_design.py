import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from entrospace import InputError, as_table, find_blocks, find_triples, scan
from entrospace.sampling.design import attach_design, build_sample_design
from entrospace.synthetic.dependent_rows import (
    DEPENDENT_ROWS,
    generate_autoregression,
    generate_noisy_walk,
    generate_panel,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def build_design(data, **options):
    return build_sample_design(as_table(data), **options)


def estimate_block_rate(generate, replicates):
    tables = (generate(np.random.default_rng(seed)) for seed in range(replicates))
    return np.mean([bool(find_blocks(table).blocks) for table in tables])


@pytest.mark.parametrize("by", [["x"], ["group"], ["group", "x"], ["flag", "rating", "x"]])
@pytest.mark.parametrize("hidden", [False, True])
def test_sorted_table_is_independent(rng, by, hidden):
    x, group = rng.normal(size=600), rng.integers(0, 12, 600)
    table = pd.DataFrame(
        {
            "x": x,
            "square": x**2,
            "close": x + rng.normal(size=600) / 10,
            "group": group,
            "shifted": 5 * rng.normal(size=12)[group] + rng.normal(size=600),
            "flag": x + rng.normal(size=600) > 0,
            "rating": rng.integers(1, 6, 600),
        }
    ).sort_values(by)
    assert build_design(table.drop(columns="group") if hidden else table).kind == "independent"


def test_survey_sorted_by_unordered_levels_equals_its_shuffle(rng):
    codes = rng.integers(0, 3, (900, 4))
    codes[:, 3] = np.where(rng.random(900) < 0.25, codes[:, 2], codes[:, 3])
    survey = pd.DataFrame(np.array(["low", "mid", "high"])[codes[np.lexsort(codes.T[::-1])]])
    result = find_blocks(survey)
    assert [block.variables for block in result.blocks] == [(2, 3)]
    assert result == find_blocks(survey.sample(frac=1, random_state=0))


def test_objects_that_drift_while_measured_in_turn_are_groups(rng):
    poses = np.sin(np.linspace(0, 6, 40)[:, None] + rng.uniform(0, 6, (12, 1, 8)))
    x = 5 * rng.normal(size=(12, 1, 8)) + poses + rng.normal(0, 0.1, (12, 40, 8))
    assert build_design(x.reshape(-1, 8)).kind == "independent"


@pytest.mark.parametrize("group_count", [4, 12, 20])
def test_small_sorted_groups_with_outlier_are_independent(rng, group_count):
    x = rng.normal(size=(group_count, 12, 3))
    x[..., 0].sort(axis=1)
    x = (x + 8 * rng.normal(size=(group_count, 1, 3))).reshape(-1, 3)
    x[6, 0] *= 100
    assert build_design(x).kind == "independent"


def test_factorial_designs_and_exact_curves_are_independent(rng):
    factors, angles = np.arange(640)[:, None] >> np.arange(4) & 1, np.linspace(-3, 3, 100)
    for columns in (
        [*factors.T, rng.normal(size=640)],
        [np.cos(angles), np.sin(angles)],
        [angles, angles**2],
    ):
        assert build_design(np.column_stack(columns)).kind == "independent"


@pytest.mark.parametrize("name", DEPENDENT_ROWS)
def test_false_block_rate_is_controlled(name):
    assert estimate_block_rate(lambda rng: DEPENDENT_ROWS[name](rng, (300, 5)), 60) <= 0.1


@pytest.mark.parametrize(
    "generate",
    [
        lambda rng: generate_noisy_walk(rng, (50, 5)),
        lambda rng: rng.poisson(np.exp(0.4 * generate_autoregression(rng, (300, 5)))),
    ],
    ids=["short_noisy_walks", "serial_counts"],
)
def test_false_block_rate_is_controlled_for_weak_series(generate):
    assert estimate_block_rate(generate, 80) <= 0.1


def test_small_tables_in_unnamed_groups_are_independent(rng):
    groups = rng.normal(0, 1.5, (40, 3, 1, 4)) + rng.normal(size=(40, 3, 20, 4))
    assert sum(build_design(x.reshape(60, 4)).series for x in groups) <= 2


def test_noise_does_not_make_a_walk_testable(rng):
    frame = generate_noisy_walk(rng, (400, 3), noise=3)
    frame[3] = generate_autoregression(rng, (400, 1))
    design = build_design(frame)
    assert design.effective_sizes[:3].max() > 10
    assert design.untestable.tolist() == [True, True, True, False]


@pytest.mark.parametrize("row_count", [60, 400, 5000])
def test_walks_and_cumulative_counts_are_untestable(rng, row_count):
    for steps in rng.normal(1, 1, (row_count, 3)), rng.poisson(5, (row_count, 3)):
        result = find_blocks(steps.cumsum(axis=0))
        assert (result.blocks, result.noise_variables) == ((), ())
        assert result.untestable_variables == ("V1", "V2", "V3")
        assert "Untestable: V1, V2 and V3, with fewer than 10 effective rows" in repr(result)


def test_series_survives_outliers_missing_values_and_a_regime_flag(rng):
    walks = generate_noisy_walk(rng, (400, 3))
    for frame in (
        walks.mask(rng.random(walks.shape) < 0.02, np.inf),
        walks.mask(rng.random(walks.shape) < 0.3),
        walks.assign(after=np.arange(400) > 150),
    ):
        assert build_design(frame).kind == "series"


def test_design_effects_match_bartlett_formula(rng):
    x = rng.normal(size=(20_000, 4))
    x[:, 0] = generate_autoregression(rng, (20_000, 1), coefficient=0.8)[0]
    x[:, 1] = generate_autoregression(rng, (20_000, 1), coefficient=0.5)[0]
    effects = build_design(x).compute_design_effects([0, 0, 0, 2], [0, 1, 2, 3])
    products = np.array([0.8 * 0.8, 0.8 * 0.5, 0, 0])
    assert effects == pytest.approx((1 + products) / (1 - products), rel=0.1)


def test_design_effects_match_intraclass_formula(rng):
    design = build_design(generate_panel(rng, (20_000, 2), visits=10, intraclass=0.6))
    rank_intraclass = 6 / np.pi * np.arcsin(0.6 / 2)
    assert design.compute_design_effects(0, 1) == pytest.approx(
        1 + 9 * rank_intraclass**2, rel=0.05
    )


def test_dates_restore_the_order_of_shuffled_series(rng):
    frame = generate_noisy_walk(rng, (600, 3)).assign(when=pd.date_range("2020", periods=600))
    shuffled = frame.sample(frac=1, random_state=0)
    design = build_design(shuffled)
    assert shuffled.index[design.time_order].tolist() == list(range(600))
    assert design.description == build_design(frame).description


def test_irregular_dates_and_months_within_years_give_the_order(rng):
    days = pd.to_timedelta(np.sort(rng.choice(2000, 240, replace=False)), unit="D")
    year, month = np.divmod(np.arange(240), 12)
    for clocks in {"when": pd.Timestamp("2020") + days}, {"month": month + 1, "year": year + 2000}:
        frame = generate_noisy_walk(rng, (240, 4)).assign(**clocks).sample(frac=1, random_state=0)
        assert frame.index[build_design(frame).time_order].tolist() == list(range(240))


@pytest.mark.parametrize("fields", ["year month day", "day month year", "month day year"])
def test_calendar_columns_give_the_order(rng, fields):
    dates = pd.date_range("2020", periods=800)
    frame = generate_noisy_walk(rng, (800, 3), noise=0.5)
    frame = frame.assign(**{field: getattr(dates, field) for field in fields.split()})
    frame = frame.sample(frac=1, random_state=0)
    assert frame.index[build_design(frame).time_order].tolist() == list(range(800))


@pytest.mark.parametrize("regions", ["a", "abc"])
def test_shuffled_cumulative_counts_beside_dates_are_untestable(rng, regions):
    frame = pd.DataFrame(rng.poisson(5, (100, len(regions), 2)).cumsum(axis=0).reshape(-1, 2))
    frame["when"] = pd.date_range("2020", periods=100).repeat(len(regions))
    frame["region"] = [*regions] * 100
    assert build_design(frame.sample(frac=1, random_state=0)).untestable[:2].all()


@pytest.mark.parametrize(
    "generate",
    [
        lambda rng: (rng.random((400, 5)) < 0.05).cumsum(axis=0) % 2,
        lambda rng: np.linspace(0, 3, 100)[:, None] + rng.normal(size=(100, 5)),
        lambda rng: generate_autoregression(rng, (200, 5), coefficient=-0.8),
        lambda rng: rng.normal(np.sin(2 * np.pi * np.arange(210)[:, None] / 7 + rng.random(5))),
        lambda rng: rng.normal(size=(25, 5)).cumsum(axis=0),
    ],
    ids=["states", "trends", "alternation", "weekly_cycles", "short_walks"],
)
def test_false_block_rate_is_controlled_beside_a_time_column(generate):
    def generate_table(rng):
        frame = pd.DataFrame(generate(rng))
        return frame.assign(day=np.arange(len(frame)) + 100)

    assert estimate_block_rate(generate_table, 20) <= 0.1


def test_responses_to_a_dose_grid_or_a_birth_date_are_independent(rng):
    dose, age = np.linspace(0, 10, 100), rng.normal(size=100)
    born = pd.Timestamp("1980") + pd.to_timedelta((3000 * age).round(), "D")
    for name, column, signal in ("dose", dose, dose), ("born", born, 2 * age):
        frame = pd.DataFrame(signal[:, None] + rng.normal(size=(100, 3)))
        assert build_design(frame.assign(**{name: column})).kind == "independent"


@pytest.mark.parametrize("column", range(4))
def test_iris_sorted_within_unnamed_species_is_independent(column):
    x, species = load_iris(return_X_y=True)
    assert build_design(x[np.lexsort([x[:, column], species])]).kind == "independent"


def test_rows_without_a_subject_are_not_tested(rng):
    frame = generate_panel(rng, (300, 3))
    design = build_design(frame.assign(subject_id=frame["subject_id"].mask(frame.index % 5 == 0)))
    assert (design.subjects.max(), design.rows.tolist()) == (29, [i for i in range(300) if i % 5])
    assert design.list_notes()[-1] == "The tests omit rows without a subject: 60."


def test_index_gives_subjects_and_times(rng):
    panel = generate_panel(rng, (300, 3))
    assert find_blocks(panel.set_index("subject_id")).design == find_blocks(panel).design
    walks = generate_noisy_walk(rng, (200, 3)).set_axis(pd.date_range("2020", periods=200))
    assert build_design(walks.sort_values(0)).untestable.all()


def test_ordinal_time_column_gives_the_order(rng):
    levels = [f"V{visit}" for visit in range(1, 11)]
    frame = generate_panel(rng, (300, 3)).assign(visit=levels * 30)
    table = as_table(frame, time_column="visit", ordinal={"visit": levels})
    assert build_sample_design(table).time_order.tolist() == list(range(300))


def test_running_total_does_not_sort_walks(rng):
    frame = generate_noisy_walk(rng, (200, 4), noise=0)
    assert build_design(frame.assign(odometer=rng.exponential(size=200).cumsum())).series


def test_time_column_orders_the_rows_and_is_no_variable(rng):
    frame = generate_noisy_walk(rng, (300, 3)).assign(depth=rng.random(300).cumsum())
    result = scan(frame.sample(frac=1, random_state=0), time_column="depth")
    assert (result.series, result.variables, len(result.pairs)) == (True, (0, 1, 2), 0)


def test_trend_with_independent_noise_is_related_to_its_date(rng):
    frame = pd.DataFrame({"when": pd.date_range("2020", periods=200)})
    frame["sales"] = np.arange(200) + rng.normal(0, 40, 200)
    assert [block.variables for block in find_blocks(frame).blocks] == [("when", "sales")]


def test_interleaved_series_are_separated_by_their_category(rng):
    frame = pd.DataFrame(rng.normal(size=(200, 3, 2)).cumsum(axis=0).reshape(-1, 2))
    frame["when"], frame["share"] = pd.date_range("2020", periods=200).repeat(3), [*"abc"] * 200
    design = build_design(frame)
    assert design.series
    assert frame["share"][design.time_order].tolist() == sorted(frame["share"])


@pytest.mark.parametrize(("between", "within"), [(0.7, 0.7), (0.7, 0), (0, 0.5)])
def test_between_and_within_subject_correlations_are_detected(between, within):
    def generate(rng):
        frame = generate_panel(rng, (270, 5), visits=6, intraclass=0.9)
        means = rng.multivariate_normal([0, 0], [[1, between], [between, 1]], 45).repeat(6, axis=0)
        deviations = rng.multivariate_normal([0, 0], [[1, within], [within, 1]], 270)
        frame[[0, 1]] = 3 * means + deviations
        return frame

    assert estimate_block_rate(generate, 30) >= 0.9


@pytest.mark.parametrize(("slope", "bounds"), [(0, (0, 0.1)), (0.5, (0.95, 1))])
def test_few_subjects_keep_power_and_level(slope, bounds):
    def generate_table(rng):
        frame = generate_panel(rng, (200, 5), visits=40)
        frame[1] += slope * frame[0]
        return frame

    assert bounds[0] <= estimate_block_rate(generate_table, 60) <= bounds[1]


def test_within_subject_effect_of_a_category_is_detected(rng):
    frame = generate_panel(rng, (180, 2), visits=6, intraclass=0.98)
    frame["treatment"] = ["a", "b", "c"] * 60
    frame[0] += 0.3 * (frame["treatment"] == "b")
    assert [pair.variables for pair in scan(frame).pairs] == [(0, "treatment")]


def test_walks_within_subjects_are_serial_unless_sorted_by_a_column(rng):
    walks = pd.DataFrame(rng.normal(size=(30, 10, 2)).cumsum(axis=1).reshape(-1, 2))
    frame = walks.assign(subject_id=np.arange(300) // 10)
    assert build_design(frame).series
    assert not build_design(generate_panel(rng, (300, 3)).sort_values(0)).series


def test_rows_repeated_beside_their_identifier_count_once(rng):
    flags = pd.DataFrame(rng.random((150, 6)) < 0.5).assign(patient_id=range(150))
    design = build_design(flags.iloc[np.arange(150).repeat(rng.integers(1, 4, 150))])
    assert (design.kind, len(design.rows)) == ("independent", 150)


def test_panel_design_is_invariant_to_row_order(rng):
    frame = generate_panel(rng, (300, 3), intraclass=0.4)
    shuffled = frame.sample(frac=1, random_state=0)
    first, second = build_design(frame), build_design(shuffled)
    assert first.profiles == pytest.approx(second.profiles)
    assert sorted(shuffled.index[second.independent_rows]) == first.independent_rows.tolist()


def test_triples_name_their_design(rng):
    frame = generate_panel(rng, (300, 3))
    assert repr(find_triples(frame)).splitlines()[0] == find_blocks(frame).design


def test_resamples_and_permutations_respect_subjects(rng):
    frame = generate_panel(rng, (200, 2)).sample(frac=1, random_state=0)
    design, subjects = build_design(frame), frame["subject_id"].to_numpy()
    assert sorted(np.bincount(subjects[design.draw_subsample(0.5, rng)]))[-10:] == [10] * 10
    permutations = design.draw_permutations(20, rng)
    assert (np.sort(permutations) == np.arange(200)).all()
    assert (subjects[permutations] == subjects).all()
    assert (permutations != np.arange(200)).mean() > 0.8


def test_permutations_of_a_series_are_circular_shifts(rng):
    times = rng.permutation(100)
    design = build_design(rng.normal(size=(100, 2)).cumsum(axis=0)[times], times=times)
    shifts = (times[design.draw_permutations(20, rng)] - times) % 100
    assert (shifts == shifts[:, :1]).all()
    assert len(np.unique(shifts)) > 10


def test_subsets_keep_the_attached_design(rng):
    table = attach_design(as_table(generate_noisy_walk(rng, (400, 3))))
    rows = rng.permutation(400)[:100]
    assert build_design(table.values[rows]).kind == "independent"
    assert rows[build_sample_design(table.take(rows)).time_order].tolist() == sorted(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subjects": [1, 2]}, "subjects: expected 4 values"),
        ({"subjects": [1] * 4}, "at least two subjects"),
        ({"times": list("abcd")}, "times: expected dates or numbers, got 'a'"),
        ({"times": [1, 2, np.nan, 4]}, "row 3 has none"),
    ],
)
def test_invalid_subjects_and_times_raise(rng, options, message):
    with pytest.raises(InputError, match=message):
        build_design(rng.normal(size=(4, 2)), **options)
