import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup

from entrospace.config.settings import Method
from entrospace.config.study import Score
from entrospace.execution.storage import load_result, store_result


def test_values_round_trip(tmp_path):
    value = {
        1: (Score("a", main=True), Method(name="m", settings={"k": [1]})),
        ("a", 2): [None, float("inf"), b"\0", {"$type": "text"}, Markup("<b>")],
    }
    store_result(value, tmp_path / "file")
    assert (loaded := load_result(tmp_path / "file")) == value
    assert isinstance(loaded["a", 2][-1], Markup)


def test_numpy_and_pandas_open_a_work_file_by_themselves(tmp_path):
    array, frame = np.arange(6.0).reshape(2, 3).T, pd.DataFrame({"k": [1, "auto", None]})
    store_result([{"values": array, "table": frame}], tmp_path / "file.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "file.npz")["0/values"], array)
    with zipfile.ZipFile(tmp_path / "file.npz") as archive:
        table = pd.read_parquet(archive.open("0/table.parquet"))
    assert table["k"].fillna("").tolist() == ["1", "auto", ""]


@pytest.mark.parametrize("kind", ["builtins:dict", "entrospace.execution.storage:os.getcwd"])
def test_load_rejects_foreign_types(tmp_path, kind):
    with zipfile.ZipFile(tmp_path / "file", "w") as archive:
        archive.writestr("contents.json", json.dumps({"$type": kind, "value": {}}))
    with pytest.raises(TypeError, match="cannot hold"):
        load_result(tmp_path / "file")


def test_load_restores_markup_only_in_cells_that_held_it(tmp_path):
    cells = [[Markup("<b>"), "<i>"], ["<b>", Markup("<i>")], [None, 3]]
    store_result(pd.DataFrame(cells, columns=["a", "b"], dtype=object), tmp_path / "file")
    is_markup = load_result(tmp_path / "file").map(lambda cell: isinstance(cell, Markup))
    assert is_markup.to_numpy().tolist() == [[True, False], [False, True], [False, False]]
