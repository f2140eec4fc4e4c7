import json
import runpy
from pathlib import Path

import pytest

from entrospace import InputError
from entrospace.config.checks import load_config

CONFIG = Path(__file__).parents[2] / "config"
SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/compare.py"))


def test_each_collection_becomes_a_sweep_with_the_peers_that_suit_its_truth(tmp_path):
    collections = {
        "planted": (5, {"subspaces": [{"variables": [0], "rows": [0]}]}),
        "my blocks": (5, {"subspaces": [{"variables": [0]}]}),
        "wide": (5, {"labels": [0, 1]}),
        "flat": (2, {"labels": [0, 1]}),
    }
    for name, (columns, truth) in collections.items():
        (directory := tmp_path / "data" / name).mkdir(parents=True)
        lines = [",".join(line[:columns]) for line in ("abcde", "12345", "54321")]
        (directory / "t.csv").write_text("\n".join(lines))
        (directory / "t.truth.json").write_text(json.dumps(truth))
    SCRIPT["main"](str(tmp_path / "compare.yaml"), str(tmp_path / "data"))
    sweeps = load_config([tmp_path / "compare.yaml"]).sweeps
    methods = {sweep.name: {method.name for method in sweep.methods} for sweep in sweeps}
    assert list(methods) == ["planted", "unseen", "seen", "flat", "my_blocks", "planted_", "wide"]
    assert (methods["planted_"], methods["wide"]) == (methods["planted"], methods["unseen"])
    assert {"find_blocks", "p3c"} <= methods["my_blocks"]
    assert methods["flat"] & {"mclust", "p3c"} == {"mclust"}


def test_accuracy_and_comparison_use_same_disjoint_tables():
    accuracy, comparison = (
        {sweep.name: sweep.data for sweep in load_config([CONFIG / name]).sweeps if sweep.data}
        for name in ("accuracy.yaml", "compare.yaml")
    )
    assert accuracy == comparison
    assert not accuracy["seen"].split_tables().keys() & accuracy["unseen"].split_tables().keys()


def test_directory_without_truth_files_is_refused(tmp_path):
    (tmp_path / "t.csv").touch()
    with pytest.raises(InputError, match="holds no table with a NAME"):
        SCRIPT["build_comparison_config"](tmp_path)
