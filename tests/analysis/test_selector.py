import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from entrospace import SubspaceSelector


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([SubspaceSelector()])
def test_passes_the_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x, noise, error = rng.normal(size=(3, 500))
    columns = {"id": np.arange(500), "x": x, "noise": noise, "y": x + error}
    return pd.DataFrame(columns, index=rng.permutation(500))


def test_pipeline_gives_a_frame_of_the_related_columns(frame):
    pipeline = make_pipeline(SubspaceSelector(), StandardScaler()).set_output(transform="pandas")
    kept = frame[["x", "y"]]
    assert_frame_equal(pipeline.fit_transform(frame), (kept - kept.mean()) / kept.std(ddof=0))


def test_transform_preserves_text_dates_and_missing_values(frame):
    frame["sign"] = np.where(frame["x"] > 0, "up", "down")
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame["x"], unit="D")
    frame.loc[:20, "y"] = np.nan
    selected = SubspaceSelector().set_output(transform="pandas").fit_transform(frame)
    assert_frame_equal(selected, frame[["x", "y", "sign", "day"]])


def test_duplicate_column_names_are_distinguished(frame):
    twice = frame.rename(columns={"y": "x"})
    selected = SubspaceSelector().set_output(transform="pandas").fit_transform(twice)
    assert_frame_equal(selected, frame[["x", "y"]].rename(columns={"y": "x (2)"}))


def test_masked_values_are_ignored():
    values = np.random.default_rng(0).normal(size=(500, 2))
    values[:200] = -999
    assert not SubspaceSelector().fit(np.ma.masked_equal(values, -999)).get_support().any()


@pytest.mark.parametrize(
    "target",
    [
        lambda v: v + np.random.default_rng(1).normal(size=len(v)),
        lambda v: np.where(v.abs() > 1, "far", "near").tolist(),
        lambda v: (pd.qcut(v, 12, labels=False) * 5 % 12).to_numpy(),
        lambda v: np.column_stack([np.ones(len(v)), v > 0]),
    ],
)
def test_variable_related_only_to_target_is_selected(frame, target):
    frame["other"] = np.random.default_rng(2).normal(size=500)
    selector = SubspaceSelector().fit(frame, target(frame["noise"]))
    assert selector.get_feature_names_out().tolist() == ["x", "noise", "y"]


def test_dates_flags_categories_and_mixed_names_give_the_kept_columns(frame):
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame["x"], unit="D")
    flag, kind = frame["x"] > 0, pd.cut(frame["x"], 3, labels=list("abc"))
    for kept in {"x": frame["x"], "day": day}, {"flag": flag, 7: kind}:
        data = pd.DataFrame(kept | {"noise": frame["noise"]})
        selected = SubspaceSelector().fit_transform(data)
        assert selected.T.tolist() == [column.tolist() for column in kept.values()]


def test_output_is_numeric_when_date_is_dropped(frame):
    frame["day"] = pd.to_datetime(np.random.default_rng(1).integers(0, 999, 500), unit="D")
    selected = SubspaceSelector().fit_transform(frame)
    assert selected.dtype == float
    np.testing.assert_array_equal(selected, frame[["x", "y"]])
