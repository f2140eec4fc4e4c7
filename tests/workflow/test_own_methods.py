import pandas as pd

MINE = """
import importlib

VARIABLES = importlib.import_module("choice").VARIABLES

def find(data, seed, rows):
    data.iloc[:] = 0
    return [{"variables": VARIABLES, "rows": range(rows)}]
"""
FRAGILE = """
import os, pathlib

def find(data, seed):
    calls = pathlib.Path("calls")
    calls.write_text(calls.read_text() + "x")
    if calls.read_text() == "x":
        raise RuntimeError("no luck")
    if calls.read_text() == "xx":
        os.kill(os.getpid(), 9)
    return [[0, 1, 2]]
"""


def test_external_method_is_scored_and_reruns_independently(study):
    ours = study.read_table()
    (study.directory / "mine.py").write_text(MINE)
    (study.directory / "choice.py").write_text("VARIABLES = ['V1', 'V2', 'V3']")
    study.sweep["methods"].append({"name": "mine", "call": "mine.py:find", "settings": {"rows": 9}})
    study.run()
    assert set(study.read_table().query("method == 'mine'")["variable_f1"]) == {1}

    (study.directory / "choice.py").write_text("VARIABLES = ['V1', 'V2', 'V6']")
    jobs = study.run()
    assert (jobs["score_own"], jobs["generate"], jobs["score"]) == (2, 0, 0)
    table = study.read_table()
    assert set(table.query("method == 'mine'")["variable_f1"].round(6)) == {0.666667}
    kept = table.query("method == 'mce'").reset_index(drop=True)[ours.columns]
    pd.testing.assert_frame_equal(kept, ours, check_dtype=False)
    report = (study.results / "report.html").read_text()
    assert "mine" in report

    explained = study.inspect(table["cell"][0], "--replicate", "1")
    assert explained.exit_code == 0
    assert "mine: variable_f1 0.667" in explained.stdout
    assert "V1 V2 V3: missed V3; added V6" in explained.stdout
    data = pd.read_csv(study.results / "inspect" / f"{table['cell'][0]}_1" / "data.csv")
    assert data.shape == (600, 6)


def test_failure_scores_zero_and_only_killed_job_is_retried(study):
    (study.directory / "fragile.py").write_text(FRAGILE)
    (study.directory / "calls").touch()
    study.sweep["replicates"] = 1
    study.sweep["methods"].append({"name": "fragile", "call": "fragile.py:find"})
    study.run()
    rows = study.read_table().query("method == 'fragile'")
    causes = {"RuntimeError: no luck", "its process was killed, possibly out of memory"}
    assert set(rows["error"]) == causes
    assert list(rows["variable_f1"]) == [0, 0]
    assert "fragile failed 2 of 2 times" in study.output
    assert "fragile 2 of 2" in (study.results / "report.html").read_text()

    assert study.run()["score_own"] == 1
    rows = study.read_table().query("method == 'fragile'")
    assert dict(zip(rows["error"].fillna(""), rows["variable_f1"], strict=True)) == {
        "RuntimeError: no luck": 0,
        "": 1,
    }

    study.run("--forcerun", "score_own")
    assert list(study.read_table().query("method == 'fragile'")["variable_f1"]) == [1, 1]


def test_file_that_cannot_be_imported_stops_the_run(study):
    (study.directory / "mine.py").write_text("import not_installed\ndef find(data, seed): ...")
    study.sweep["methods"].append({"name": "mine", "call": "mine.py:find"})
    assert "No module named 'not_installed'" in study.run_to_failure(status=2)
