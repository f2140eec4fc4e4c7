"""Codes, durations, detection limits, sentinels and two-digit years, in files and DataFrames."""

import re

import numpy as np
import pandas as pd
import pytest

from entrospace import as_table, read_table

MEASUREMENTS = np.random.default_rng(0).normal(50, 8, 100).round(1)


@pytest.fixture(params=["csv", "xlsx", "frame"])
def load_column(request, tmp_path):
    def load(cells):
        frame = pd.DataFrame({"a": cells, "x": np.arange(len(cells)) % 7 + 0.5})
        if request.param == "frame":
            return as_table(frame)
        path = tmp_path / f"table.{request.param}"
        (frame.to_csv if request.param == "csv" else frame.to_excel)(path, index=False)
        return as_table(read_table(path))

    return load


def test_leading_zero_makes_column_text(load_column):
    codes = ["042.0", "42.0", "410.1", "410.10"]
    assert load_column(codes * 5).levels["a"] == tuple(sorted(codes))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["58:30", "1:02:15", "49:00"], [3510, 3735, 2940]),
        (["2:05.5", "1:59", "1:00:00"], [125.5, 119, 3600]),
        (["8:30", "9:15:10", "0:45:00"], [30_600, 33_310, 2700]),
    ],
)
def test_mixed_durations_are_seconds(load_column, cells, expected):
    assert load_column(cells).values[:, 0].tolist() == expected


def test_ambiguous_duration_is_reported(load_column):
    assert "minutes:seconds" in load_column(["8:30", "9:15:10", "12:40"]).skipped["a"]


def test_censored_values_are_lowest_and_highest(load_column):
    table = load_column(["<0.3", "0.3", "1.7", "<LOD", "> 9", "9"])
    assert table.values[:, 0].tolist() == [0.2, 0.3, 1.7, 0.2, 9.1, 9]
    assert "'<0.3'" in table.notes[0]


def test_bands_are_levels(load_column):
    assert load_column(["<18", "18-65", ">65"] * 4).levels["a"] == ("18-65", "<18", ">65")


@pytest.mark.parametrize("code", [-99, -9, 999, -999.25])
def test_distant_sentinel_requests_missing_option(load_column, code):
    table = load_column([*MEASUREMENTS, code, code])
    assert f"--missing={code}" in table.skipped["a"]


@pytest.mark.parametrize("values", [[*range(100), 99], [-1, 0, 0, 0, 1] * 9, [*MEASUREMENTS, 999]])
def test_plausible_or_single_sentinel_is_a_value(load_column, values):
    assert load_column(values).values[:, 0].tolist() == values


def test_options_resolve_sentinel(read):
    content = "a\n" + "\n".join(map(str, [*MEASUREMENTS, -99, -99]))
    assert np.isnan(as_table(read(content, missing=["-99"])).values[-2:]).all()
    assert as_table(read(content, missing=[])).values[-1, 0] == -99
    assert as_table(read(content), columns=["a"]).values[-1, 0] == -99


def test_two_digit_years_use_fixed_window_and_are_noted(load_column):
    table = load_column(["6/15/30", "6/15/75"])
    assert table.origins["a"] == pd.Timestamp("1930-06-15")
    assert "1930 to 1975; --century" in table.notes[0]


def test_keys_are_identifiers_and_row_numbers():
    frame = pd.DataFrame({"n": range(100), "x": MEASUREMENTS, "constant": 1})
    assert as_table(frame).keys == ["n"]
    assert as_table(frame.assign(name=[f"p{i}" for i in range(100)])).keys == ["n", "name"]


@pytest.mark.parametrize("fill_value", [1e20, -3.4028234663852886e38, 32767, -(2**31)])
def test_fill_value_is_reported_and_its_option_masks_it(read, fill_value):
    content = pd.DataFrame({"a": [*MEASUREMENTS, *[fill_value] * 3]}).to_csv(index=False)
    code = re.search(r"--missing=(\S+)", as_table(read(content)).skipped["a"])[1]
    assert read(content, missing=[code])["a"].isna().sum() == 3
