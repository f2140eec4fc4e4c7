import numpy as np
import pandas as pd
import pytest

from entrospace import as_table
from entrospace.sampling.design import build_sample_design


def build_design(data):
    return build_sample_design(as_table(data))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_duplicates_point_to_first_occurrence(rng):
    x = rng.normal(size=(200, 4)).round(2)
    x[::7, 1] = np.nan
    source = np.append(np.arange(200), rng.integers(0, 200, 90))
    design = build_design(x[source])
    assert design.rows.tolist() == list(range(200))
    assert design.representative.tolist() == source.tolist()
    assert design.list_notes()[0].startswith("90 rows")


def test_frequently_duplicated_row_counts_once(rng):
    x = rng.integers(1, 6, (300, 10))
    assert len(build_design(np.vstack([x, np.tile(x[0], (100, 1))])).rows) == 300


def test_self_concatenated_binary_table_counts_once(rng):
    x = rng.integers(0, 2, (500, 5))
    assert len(build_design(np.vstack([x, x])).rows) == 500


@pytest.mark.parametrize(("levels", "columns"), [(2, 12), (5, 5), (5, 6)])
def test_duplicates_are_distinguished_from_coincidences(rng, levels, columns):
    x = rng.integers(0, levels, (600, columns))
    assert len(build_design(x).rows) >= 590
    assert 570 <= len(build_design(np.vstack([x, x[:200]])).rows) <= 670


def test_repeats_of_every_row_are_detected_among_ten_flags(rng):
    x = rng.integers(0, 2, (300, 10))
    assert 270 <= len(build_design(x.repeat(rng.integers(1, 4, 300), axis=0)).rows) <= 340


def test_coinciding_rows_are_retained(rng):
    flag, words = rng.integers(0, 2, 500), pd.DataFrame(rng.integers(0, 5, (900, 3))).astype(str)
    city = rng.integers(0, 40, 800)
    for data in (
        rng.integers(0, 2, (500, 4)),
        rng.random((2000, 15)) < 0.02,
        np.tile(flag[:, None], 9),
        pd.get_dummies(words),
        pd.get_dummies(pd.DataFrame(rng.integers(0, 20, (2000, 2))).astype(str)),
        np.where(flag[:, None], [1, *[np.nan] * 5], rng.normal(size=(500, 6))),
        pd.DataFrame({"city": city, "state": city // 4}).map("{}th place".format),
        rng.exponential(size=(1000, 4)) * (rng.random((1000, 4)) < 0.1),
    ):
        assert len(build_design(data).rows) >= 0.995 * len(data)


def test_latent_classes_keep_their_repeats(rng):
    x = rng.integers(0, 2, (3, 14))[rng.integers(0, 3, 600)] ^ (rng.random((600, 14)) < 0.08)
    assert len(np.unique(x, axis=0)) < 300
    assert len(build_design(x).rows) > 570


@pytest.mark.parametrize(("levels", "columns"), [(8, 2), (40, 2), (10, 3), (8, 4), (5, 6)])
def test_strongly_related_codes_are_not_duplicates(rng, levels, columns):
    x = np.tile(rng.integers(0, levels, (1000, 1)), columns)
    x = np.where(rng.random(x.shape) < 0.1, rng.integers(0, levels, x.shape), x)
    assert len(build_design(x).rows) >= 950


def test_duplicates_are_detected_beside_text_column(rng):
    table = pd.DataFrame(rng.normal(size=(100, 3))).assign(name=[f"n{i}" for i in range(100)])
    assert len(build_design(table.iloc[np.arange(100).repeat(rng.integers(2, 9, 100))]).rows) == 100


def test_retained_rows_are_invariant_to_order_and_units(rng):
    x = rng.integers(0, 2, (400, 12))
    x = np.vstack([x, x[:150]])
    rows, columns = rng.permutation(550), rng.permutation(12)
    kept = x[build_design(x).rows], x[rows][build_design(7.5 * x[rows][:, columns] - 3).rows]
    assert len(kept[0]) < 500
    assert sorted(kept[0].tolist()) == sorted(kept[1].tolist())
