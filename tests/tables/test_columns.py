import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata

from entrospace.tables.columns import as_table
from entrospace.tables.frames import make_unique_names
from entrospace.tables.limits import MAX_COLUMNS, MAX_ROWS

ROWS = 200
RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=ROWS)
SHUFFLED = RNG.permutation(ROWS)
seeded = settings(derandomize=True, deadline=None, max_examples=60)


def build_table_with_measurement(name, values, **options):
    return as_table(pd.DataFrame({"x": NORMAL, name: values}), **options)


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: pd.DataFrame(x, copy=False)])
def test_floats_are_not_copied(wrap):
    data = np.random.default_rng(1).normal(size=(50, 3))
    assert np.shares_memory(as_table(wrap(data)).values, data)


def test_positional_names_count_skipped_columns():
    table = as_table(np.column_stack([NORMAL, np.ones(ROWS), -NORMAL]))
    assert (table.names, table.columns) == (("V1", "V3"), ("V1", "V2", "V3"))
    assert table.skipped == {"V2": "constant"}
    np.testing.assert_array_equal(table.values[:, 1], -NORMAL)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("a", np.full(ROWS, np.nan), "empty"),
        ("a", [None] * ROWS, "empty"),
        ("a", [" ", ""] * 100, "empty"),
        ("a", [3.5, np.nan] * 100, "constant"),
        ("a", ["yes"] * ROWS, "constant"),
        ("a", np.arange(ROWS), "row number"),
        ("a", np.arange(1.0, ROWS + 1), "row number"),
        ("PassengerId", SHUFFLED * 7 + 1000, "identifier"),
        ("Unnamed: 0", SHUFFLED, "identifier"),
        ("subject_id", SHUFFLED // 4, "identifier"),
        ("Sample Number", SHUFFLED // 2, "identifier"),
        ("id", 10**18 + SHUFFLED, "identifier"),
        ("a", [f"P{i}" for i in SHUFFLED], "identifier"),
        ("a", [f"seen near the gate at dusk, twice {i}" for i in SHUFFLED], "free text"),
        ("Comments", ["Not enough blood", "Nest never seen again"] * 100, "free text"),
        ("a", [[1], [2]] * 100, "lists"),
        ("a", NORMAL * 1j, "complex"),
    ],
)
def test_unusable_column_is_skipped_with_its_reason(name, values, reason):
    table = build_table_with_measurement(name, values)
    assert reason in table.skipped[name]
    np.testing.assert_array_equal(table.values, NORMAL[:, None])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("weight", np.sort(NORMAL)),
        ("price", np.sort(RNG.choice(10**6, ROWS, replace=False))),
        ("rank", SHUFFLED + 1),
        ("year", np.arange(1820, 1820 + ROWS)),
        ("acid", SHUFFLED * 3),
        ("index", NORMAL),
        ("cell number", SHUFFLED * 11),
        ("group_id", SHUFFLED % 3),
        ("rare", np.arange(ROWS) == 150.0),
    ],
)
def test_measurement_is_not_detected_as_identifier(name, values):
    np.testing.assert_array_equal(build_table_with_measurement(name, values).values[:, 1], values)


def test_requested_identifier_is_used():
    assert build_table_with_measurement("id", SHUFFLED, columns=["id", "x"]).names == ("x", "id")
    assert (
        len(build_table_with_measurement("id", SHUFFLED, categorical=["id"]).levels["id"]) == ROWS
    )


def test_excluded_column_is_neither_used_nor_skipped():
    assert build_table_with_measurement("id", SHUFFLED, exclude=["id"]).columns == ("x",)


@pytest.mark.parametrize("option", ["columns", "exclude", "categorical"])
def test_unknown_column_error_suggests_closest_name(option):
    with pytest.raises(ValueError, match=r"no column 'wieght'.*'weight'"):
        build_table_with_measurement("weight", NORMAL, **{option: ["wieght"]})


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["b", "a ", None, "a"], ("a", "b")),
        (pd.array([True, False, None, False]), ("False", "True")),
        ([True, False, None, False], ("False", "True")),
        (pd.Categorical(["high", "low", None, "low"], ["low", "mid", "high"]), ("low", "high")),
        (pd.array(["b", "a", None, "a"], dtype="string[pyarrow]"), ("a", "b")),
    ],
)
def test_categories_become_codes_of_their_levels(values, levels):
    table = as_table(pd.DataFrame({"c": values}))
    assert table.levels == {"c": levels}
    np.testing.assert_array_equal(table.values[:, 0], [1, 0, np.nan, 0])


@pytest.mark.parametrize(
    "values",
    [
        pd.array([5, None, 2], dtype="UInt8"),
        pd.array([5, None, 2], dtype="double[pyarrow]"),
        [decimal.Decimal(5), None, decimal.Decimal(2)],
        ["5", "?", " 2.0"],
        pd.to_timedelta([5, None, 2], unit="s"),
    ],
)
def test_numeric_dtypes_convert_to_floats(values):
    np.testing.assert_array_equal(as_table(pd.DataFrame({"n": values})).values.T, [[5, np.nan, 2]])


@pytest.mark.parametrize(
    "values",
    [
        pd.to_datetime(["2024-03-01", None, "2024-02-28"]),
        pd.to_datetime(["2024-03-01", None, "2024-02-28"], utc=True),
        pd.PeriodIndex(["2024-03-01", None, "2024-02-28"], freq="D"),
        [datetime.date(2024, 3, 1), None, datetime.date(2024, 2, 28)],
        ["2024-03-01", "", "2024-02-28"],
    ],
)
def test_dates_are_encoded_as_day_offsets(values):
    table = as_table(pd.DataFrame({"day": values}))
    np.testing.assert_array_equal(table.values.T, [[2, np.nan, 0]])
    assert table.format_value("day", 1) == "2024-02-29"


@seeded
@given(
    st.lists(
        st.integers(-(2**63), 2**63 - 1) | st.integers(10**18, 10**18 + 9), min_size=2, max_size=15
    ).filter(lambda values: len(set(values)) > 1)
)
def test_large_integers_keep_their_order_and_their_ties(values):
    ranks = [sum(other < value for other in values) + 1 for value in values]
    for data in (np.array(values), pd.Series(values, dtype="Int64"), list(map(str, values))):
        assert rankdata(as_table(data).values[:, 0], "min").tolist() == ranks


@pytest.mark.parametrize("clean", [NORMAL, SHUFFLED % 5])
def test_invalid_cell_is_reported_with_row_index(clean):
    values = clean.astype(object)
    values[16] = "oops"
    assert "row 17 holds 'oops'" in build_table_with_measurement("y", values).skipped["y"]
    named = build_table_with_measurement("y", values, columns=["y"])
    assert "row 17" in named.notes[0]
    np.testing.assert_array_equal(
        named.values[:, 0], np.where(np.arange(ROWS) == 16, np.nan, clean)
    )


def test_months_are_dates_and_seasons_are_not():
    table = as_table({"month": ["2024-03", "2024-02"], "season": ["2009-10", "2019-20"]})
    assert table.values[:, 0].tolist() == [29, 0]
    assert list(table.levels) == ["season"]


def test_scale_with_text_level_is_categorical_with_note():
    table = build_table_with_measurement("children", ["0", "1", "2", "3+"] * 50)
    assert table.levels["children"] == ("0", "1", "2", "3+")
    assert "'3+'" in table.notes[0]


@seeded
@given(st.lists(st.sampled_from(["x", "y", "x (2)", "x (3)", "x (2) (2)"])))
def test_make_unique_names_keeps_first_occurrences(names):
    distinct = make_unique_names(names)
    assert len(set(distinct)) == len(names)
    assert all(distinct[names.index(name)] == name for name in names)


@seeded
@given(st.integers(0, 10**6), st.integers(1, 1500))
def test_text_column_does_not_change_how_numbers_are_read(seed, rows):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.choice([0, 1, np.nan], (rows, 6), p=[0.5, 0.001, 0.499]))
    frame["id"], frame["n"] = rng.permutation(rows), np.arange(rows)
    plain, mixed = as_table(frame), as_table(frame.assign(text="same"))
    assert mixed.skipped == plain.skipped | {"text": "constant"}
    np.testing.assert_array_equal(mixed.values, plain.values)


def test_masked_arrays_and_arrow_tables_keep_missing_values():
    for data in (np.ma.masked_equal([[1], [9], [2]], 9), pa.table({"a": [1, None, 2]})):
        np.testing.assert_array_equal(as_table(data).values.T, [[1, np.nan, 2]])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.broadcast_to(0.0, (MAX_ROWS + 1, 2)), "10,000,000 rows"),
        (np.broadcast_to(0.0, (2, MAX_COLUMNS + 1)), "25,000 columns"),
        (np.broadcast_to(0.0, (MAX_ROWS, 101)), "cells"),
        (np.empty((0, 3)), "no rows"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        ("table.csv", "read_table"),
    ],
)
def test_as_table_rejects_invalid_data(data, cause):
    with pytest.raises(ValueError, match=cause):
        as_table(data)


@pytest.mark.parametrize(
    ("low", "high", "ends"),
    [
        (47.371234, 47.374567, ("47.37123", "47.37457")),
        (2850.2, 9999.7, ("2850", "9999.7")),
        (1e6 + 0.25, 1e6 + 0.75, ("1000000.25", "1000000.75")),
        (-1e308, 1e308, ("-1e+308", "1e+308")),
        (0.123456, np.inf, ("0.1235", "inf")),
    ],
)
def test_format_range_distinguishes_endpoints(low, high, ends):
    assert as_table(NORMAL).format_range("V1", low, high) == ends


def test_format_range_is_limited_to_data_precision():
    assert as_table(NORMAL.round(1)).format_range("V1", -0.01, 4.375) == ("0", "4.4")


def test_format_range_shows_times_only_for_short_date_range():
    table = as_table(pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-06-01"])}))
    assert table.format_range("day", 0.5, 60.5) == ("2024-01-01", "2024-03-01")
    assert table.format_range("day", 0.25, 0.5) == ("2024-01-01 06:00:00", "2024-01-01 12:00:00")


def test_levels_are_whitespace_normalized():
    cities = ["New York", "New\xa0York", "New  York", "Oslo"]
    assert as_table(cities).levels == {"V1": ("New York", "Oslo")}


MIXED = pd.DataFrame(
    {
        "id": SHUFFLED,
        "x": NORMAL,
        "kind": RNG.choice(["a", "b", "c"], ROWS),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(SHUFFLED, unit="D"),
        "stamp": 10**18 + 3 * SHUFFLED,
        "code": (SHUFFLED % 3).astype(float),
    },
    index=[f"r{i}" for i in range(ROWS)],
)


def test_table_keeps_input_index():
    assert as_table(MIXED).index.equals(MIXED.index)
    assert as_table(MIXED[["x"]]).select(["x"]).take(np.array([4])).index.tolist() == ["r4"]
    assert as_table(NORMAL).index.tolist() == list(range(ROWS))


@pytest.mark.parametrize(
    "form", [lambda x: x.iloc[:, ::-1], lambda x: x.astype({"code": int}), np.asarray]
)
@pytest.mark.parametrize("rows", [[7], [150, 3, 90]])
def test_encode_rows_reproduces_fitted_encoding(form, rows):
    table = as_table(MIXED, categorical=["code"])
    np.testing.assert_array_equal(
        table.encode_rows(form(MIXED.iloc[rows])).values, table.values[rows]
    )


def test_encode_rows_keeps_index_and_masks_unseen_levels():
    new = as_table(MIXED).encode_rows(MIXED[5:7].assign(kind=["z", "b"]))
    assert new.index.tolist() == ["r5", "r6"]
    np.testing.assert_array_equal(new.values[:, 1], [np.nan, 1])


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (MIXED.drop(columns="day"), "lack the columns 'day'"),
        (MIXED.assign(x="high"), "'x'.*numbers"),
        (MIXED.assign(day=1.5), "'day'.*dates"),
        (np.zeros((2, 3)), "3 columns, not 6"),
    ],
)
def test_encode_rows_rejects_incompatible_columns(new, cause):
    with pytest.raises(ValueError, match=cause):
        as_table(MIXED).encode_rows(new)


@pytest.mark.parametrize("level", ["NA", "null", "nan", "None", "#N/A"])
def test_level_of_a_text_column_is_never_missing(level):
    assert level in build_table_with_measurement("region", [level, "EU"] * 100).levels["region"]


def test_text_in_a_frame_is_read_as_it_is_in_a_file():
    table = as_table({"price": ["$1,200", "$35"], "day": ["31 Jan 2024", "2 Feb 2024"]})
    assert table.values.tolist() == [[1200, 0], [35, 2]]
    assert "day or the month" in as_table(["01/02/2024", "03/04/2024"]).skipped["V1"]
