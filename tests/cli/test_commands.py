import csv
import json
import re
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import homogeneity_score
from typer.testing import CliRunner

from entrospace import mce_matrix
from entrospace.cli.main import app
from entrospace.cli.progress import show_progress
from entrospace.plotting.drawing import FigureOptions, render_drawing

ROWS = 600


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout, parse_constant=pytest.fail)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["a", "b", "size, cm"])
    frame.loc[:149, ["a", "b"]] = rng.normal(5, 0.2, (150, 2))
    return frame.assign(id=[f"P{i}" for i in range(ROWS)], kind=["x"] * 150 + ["y", "z"] * 225)


@pytest.fixture
def table(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("t.csv", index=False)
    return "t.csv"


def test_scan_prints_findings_without_progress_when_piped(table):
    result = run("scan", table)
    for text in ("Block 1", "kind is x in", "detected in: size, cm\n", "id: an identifier"):
        assert text in result.stdout
    assert not run("scan", table).stderr  # a first run may say that it compiles


def test_target_ranks_the_other_variables(table):
    ranking = run_json("scan", table, "--target", "a", "--seed", "3")["ranking"]
    assert [pair["variables"][1] for pair in ranking][-1] == "size, cm"
    assert (
        "not detected (alpha = 0.05, adjusted for 3 variables): size, cm."
        in run("scan", table, "--target", "a").stdout
    )


@pytest.mark.parametrize("command", [["scan"], ["stability"], ["gigr", "--x", "0", "--y", "1"]])
def test_first_line_reports_serial_dependence(table, command):
    walks = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=0)
    pd.DataFrame(walks).to_csv(table, index=False)
    assert "rows are serially dependent" in run(*command, table).stdout.split("\n")[0]


def test_design_options_reach_the_scan(table):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"ward": np.arange(120) // 6, "minute": rng.permutation(120)})
    frame["size"] = pd.cut(x := rng.normal(size=120), 3, labels=["low", "mid", "high"])
    frame.assign(x=x, cases=2).to_csv(table, index=False)
    options = ["--subject", "ward", "--time", "minute", "--count", "cases", "--json"]
    record = json.loads(run("scan", table, *options, "--ordinal", "size=low,mid,high").stdout)
    assert record["design"].startswith("Design: 20 subjects ('ward'), serially dependent")
    assert (record["rows"], record["variables"]) == (240, ["size", "x"])
    assert record["pairs"][0]["form"] == "rising"
    assert "expected NAME=LOW" in run("scan", table, "--ordinal", "size", status=2).stderr


def test_compiling_is_announced_once(capsys):
    with show_progress():
        assert [numba.njit(lambda x: x + 1)(x) for x in (1, 0.5)] == [2, 1.5]
    assert capsys.readouterr().err.count("Compiling") == (not numba.config.DISABLE_JIT)


def test_missing_and_century_reach_the_reader(table):
    rows = [f"1/13/{i:02},{'NA' if i % 2 else 'EU'},{-9 if i == 3 else i % 7}" for i in range(100)]
    Path(table).write_text("\n".join(["born,region,x", *rows]))
    assert "--century" in run("scan", table, status=2).stderr
    options = ["scan", table, "--century", "1900"]
    assert run_json(*options)["skipped"] == run_json(*options, "--missing", "")["skipped"] == {}
    assert run_json(*options, "--missing", "NA,-9")["skipped"] == {"region": "constant"}


def test_scan_json_has_the_documented_keys(table):
    actual = run_json("scan", table)
    assert actual["rows"] == ROWS
    assert [block["variables"] for block in actual["blocks"]] == [["a", "b", "kind"]]
    assert list(range(150)) in [cluster["rows"] for cluster in actual["clusters"]]
    assert actual["noise_variables"] == ["size, cm"]
    assert list(actual["skipped"]) == ["id"]


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        (["--columns", "a,id"], ["a", "id"]),
        (["--columns", 'a,"size, cm"'], ["a", "size, cm"]),
        (["--exclude", "size, cm", "--exclude", "b"], ["a", "kind"]),
        (["--exclude", "a,b", "--categorical", "id"], ["size, cm", "id", "kind"]),
    ],
)
def test_columns_can_be_chosen(table, options, variables):
    assert run_json("scan", table, *options)["variables"] == variables


def test_triples_option_prints_triples(table):
    bits = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (ROWS, 2)), columns=["p", "q"])
    bits.assign(r=bits["p"] ^ bits["q"]).to_csv(table, index=False)
    assert run_json("scan", table, "--triples")["triples"][0]["variables"] == ["p", "q", "r"]
    assert "Triple 1" in run("scan", table, "--triples").stdout


def test_reading_options_reach_the_reader(frame, tmp_path):
    path = tmp_path / "t.txt"
    frame.rename(columns={"a": "Łódź"}).to_csv(path, sep="\t", index=False, encoding="cp1250")
    actual = run_json("scan", path, "--encoding", "cp1250", "--delimiter", r"\t", "--header", "1")
    assert actual["variables"][0] == "Łódź"


def test_out_escapes_formulas_and_removes_stale_files(frame, table, tmp_path):
    frame = frame.rename(columns={"a": "=SUM(A1)", "b": "<b>$x$"})
    frame.to_csv(table, index=False)
    run("scan", table, "--out", "out")
    out = tmp_path / "out"
    matrix = pd.read_csv(out / "matrix.csv", index_col=0)
    assert matrix.index[0] == matrix.columns[0] == "'=SUM(A1)"
    np.testing.assert_allclose(matrix, mce_matrix(frame), atol=1e-9)
    rows = pd.read_csv(out / "clusters.csv")
    assert rows["id"].equals(frame["id"])
    assert any(rows[name].eq(1).equals(frame["kind"].eq("x")) for name in rows)
    page = (out / "report.html").read_text("utf-8")
    assert "&lt;b&gt;$x$" in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert (out / "figures/cluster_1.svg").exists()

    (out / "figures/mine.txt").write_text("mine")
    run("scan", table, "--out", "out", "--columns", '"size, cm",kind')
    assert {path.stem for path in (out / "figures").iterdir()} == {"dependence", "matrix", "mine"}


def test_input_named_like_an_output_is_not_overwritten(frame, table, tmp_path):
    frame.iloc[:, 2:].to_csv("matrix.csv", index=False)
    before = (tmp_path / "matrix.csv").read_bytes()
    assert "matrix.csv" in run("scan", "matrix.csv", "--out", ".", status=2).stderr
    assert (tmp_path / "matrix.csv").read_bytes() == before


def test_names_are_not_markup_or_escapes(frame, table):
    frame.rename(columns={"a": "[/bold]\x1b[2J", "b": "[red]b"}).to_csv(table, index=False)
    assert {r"[/bold]\x1b[2J", "[red]b"} < set(run("scan", table).stdout.split())
    assert "\x1b" not in run("scan", table, "--columns", "\x1b[2J", status=2).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (bytes(range(256)) * 8, "binary"),
        (b"x\n1.5\n2\n7\n", "two usable columns"),
        (b"x,y\n1,2\n3,oops\n5,1\n2,8\n", "row 2 holds 'oops'"),
    ],
    ids=["missing", "empty", "binary", "one column", "stray word"],
)
def test_invalid_file_exits_2_with_name_and_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.csv").write_bytes(content)
    result = run("scan", tmp_path / "bad.csv", "--json", status=2)
    assert "bad.csv" in result.stderr
    assert cause in result.stderr
    assert not result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["scan", "--alpha", "2"], "alpha"),
        (["scan", "--target", "knd"], "did you mean 'kind'"),
        (["scan", "--century", "19"], "such as 1930"),
        (["scan", "--classing", "even"], "nested_means"),
        (["scan", "--exclude", "knd"], "did you mean 'kind'"),
        (["scan", "--out", "t.csv"], "is a file"),
        (["scan", "--encoding", "klingon"], "no encoding"),
        (["stability", "--clusterer", "best"], "centroid"),
        (["stability", "--under", "stress"], "resample"),
        (["gigr", "--x", "a"], "--y"),
        (["gigr", "--x", "a", "--y", "c"], "no column 'c'"),
        (["gigr", "--x", "a", "--y", "b", "--exclude", "c"], "no column 'c'"),
    ],
)
def test_invalid_option_exits_2_with_cause(table, arguments, cause):
    assert cause in run(*arguments, table, status=2).stderr


def test_stability_selects_two_clusters(table, tmp_path):
    actual = run_json("stability", table, "--columns", "a,b", "--k-max", "4", "--out", "out")
    assert (actual["k"], sorted(actual["sizes"])) == (2, [150, 450])
    assert [item["k"] for item in actual["evidence"]] == [1, 2, 3, 4]
    assert [item["size"] for item in actual["clusters"]] == [450, 150]
    rows = pd.read_csv(tmp_path / "out/stability_labels.csv")
    labels = rows["cluster"]
    assert labels.equals(rows["tested_cluster"])
    assert labels.eq(labels[0]).tolist() == [True] * 150 + [False] * 450
    assert "data:image/png" in (tmp_path / "out/stability.html").read_text("utf-8")


def test_stability_of_two_distant_gaussians_is_perfect(table):
    actual = run_json("stability", table, "--columns", "a,b", "--k-max", "4")
    assert actual["test"]["mean"] > 0.99
    assert [item["recurrence"] for item in actual["clusters"]] == [1, 1]


@pytest.mark.parametrize("under", ["resample", "noise"])
def test_stability_reports_clusters_and_evidence(table, under):
    options = ["--columns", "a,b", "--under", under, "--runs", "3", "--k-max", "3"]
    printed = run("stability", table, *options).stdout
    assert re.search(r"Cluster 2: high ., high . \(stable\)\n +150 rows", printed)
    assert re.search("Why k = 2\n.*has 2 clusters, and beats one unimodal population", printed)
    assert re.search(r"\n +3 +\S+ +1 ", printed)  # k = 3 has a p-value of 1


def test_stability_tests_requested_k_when_selected_k_is_one(table):
    printed = run("stability", table, "--columns", "size, cm", "--k", "3", "--k-max", "4").stdout
    assert "use k = 1" in printed
    assert "Close test of k = 3" in printed


def test_gigr_of_labellings_equals_homogeneity_and_completeness(frame, table, tmp_path):
    frame["high"] = frame["a"] > 1
    frame.to_csv(table, index=False)
    actual = run_json("gigr", table, "--x", "kind", "--y", "high", "--out", "out")
    assert actual["value"] == pytest.approx(homogeneity_score(frame["high"], frame["kind"]))
    assert actual["reverse"] == pytest.approx(homogeneity_score(frame["kind"], frame["high"]))
    shared = pd.read_csv(tmp_path / "out/figures/gigr.csv").set_index(["kind", "high"])["rows"]
    assert shared.to_dict() == frame.value_counts(["kind", "high"]).to_dict()
    assert "<h1>GIGR of kind against high" in (tmp_path / "out/gigr.html").read_text("utf-8")


def test_gigr_pairs_two_files_only_if_their_rows_match(frame, table):
    frame[["id", "a"]].to_csv("x.csv", index=False)
    frame[["id", "b"]].to_parquet("y.parquet")
    assert "depend on each other" in run("gigr", "x.csv", "y.parquet").stdout
    frame[["id", "b"]][::-1].to_csv("y.csv", index=False)
    assert "id differs from data row 1" in run("gigr", "x.csv", "y.csv", status=2).stderr
    frame[1:].to_csv("y.csv", index=False)
    assert "600 and 599" in run("gigr", "x.csv", "y.csv", status=2).stderr


@pytest.mark.parametrize(
    "options", [["--clusterer", "mixture"], ["--under", "restart"], ["--under", "noise"]]
)
def test_stability_runs_requested_test_when_k_is_one(table, options):
    result = run_json("stability", table, "--columns", "size, cm", "--k-max", 2, *options)
    assert (result["k"], result["test"]["k"]) == (1, 2)
    assert result["test"][options[0].removeprefix("--")] == options[1]
    assert any("tested at k = 2" in note for note in result["notes"])


@pytest.mark.parametrize(
    "options",
    [
        ["--x", "kind,a", "--y", "kind"],
        ["--x", "kind", "--y", "kind"],
        ["--x", "b,kind", "--y", "a", "--y", "kind", "--y-clusterer", "mixture"],
        ["copy.csv", "--x", "a,kind", "--y", "kind"],
    ],
)
def test_gigr_rejects_column_on_both_sides(table, frame, options):
    frame.to_csv("copy.csv", index=False)
    assert "both contain the column 'kind'" in run("gigr", table, *options, status=2).stderr


def test_gigr_accepts_same_name_with_other_values_and_two_clusterers(table, frame):
    frame.assign(a=frame["b"]).to_csv("other.csv", index=False)
    assert run_json("gigr", table, "other.csv", "--x", "a", "--y", "a")["p_value"] < 0.05
    options = ["--x", "a", "--y", "a", "--k", 2, "--y-clusterer", "mixture"]
    assert run_json("gigr", table, *options)["value"] > 0.8


@pytest.mark.parametrize("command", [["scan"], ["stability"], ["gigr", "--x", "a", "--y", "b"]])
def test_output_headers_are_distinct_from_user_columns(table, frame, command, monkeypatch):
    def save_data_only(drawing):
        return render_drawing(
            replace(drawing, draw=lambda *_: None), FigureOptions(formats=("png",), dpi=10)
        )

    monkeypatch.setattr("entrospace.plotting.drawing.render_drawing", save_data_only)
    names = ["row", "label", "cluster", "cluster_1", "tested_cluster", "x_cluster"]
    frame = frame.assign(**{name: name + frame["id"] for name in names})
    frame.assign(variable=frame["a"] ** 3, in_cluster=frame["b"] ** 3).to_csv(table, index=False)
    run(*command, table, "--out", "out")
    tables = {
        path.name: list(csv.reader(path.read_text().splitlines()))
        for path in Path("out").rglob("*.csv")
    }
    assert [name for name, (header, *_) in tables.items() if len(set(header)) < len(header)] == []
    (rows,) = [
        rows for name, rows in tables.items() if name.endswith(("clusters.csv", "labels.csv"))
    ]
    last_row = dict(zip(rows[0], rows[-1], strict=True))
    assert (last_row["row"], last_row["row (2)"]) == ("599", "rowP599")
    assert {f"{name}P599" for name in names} <= set(last_row.values())


def test_version_is_the_installed_one():
    assert run("--version").stdout == f"entrospace {version('entrospace')}\n"


@pytest.mark.parametrize(
    "command", [info.name or info.callback.__name__ for info in app.registered_commands]
)
def test_help_has_an_example(command):
    assert f"entrospace {command}" in run(command, "--help").stdout.split("Example")[1]


def test_help_imports_no_numeric_library():
    code = "import sys, entrospace.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "matplotlib", "snakemake"} & set(loaded)


def test_progress_shows_on_a_terminal_and_stays_out_of_the_json(table, monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    app(["scan", table, "--json"], standalone_mode=False)
    printed = capsys.readouterr()
    assert "Finding clusters" in printed.err
    assert json.loads(printed.out)["rows"] == ROWS


def test_derived_columns_of_all_types_are_detected_and_plotted(table):
    rng = np.random.default_rng(1)
    x = np.concatenate([rng.normal(size=900), rng.normal(4, 0.05, 300)])
    rank = x.argsort().argsort()
    related = {
        "x": x,
        "copy": x,
        "stamp": 10**18 + rank * 2,
        "huge": (x + rng.normal(0, 0.05, len(x))) * 1e300,
        "last bits": 1 + rank * np.finfo(float).eps,
        "infinite": np.where(rank < 20, -np.inf, x),
        "zeros": np.where(rank < 1140, 0, np.exp(x)),
        "flag": rank > 1100,
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta((x * 100).round(), unit="D"),
    }
    levels = [f"L{i}" for i in rng.integers(400, size=len(x))]
    pd.DataFrame(related | {"levels": levels, "empty": None}).to_csv(table, index=False)
    actual = run_json("scan", table, "--out", "out")
    assert {name for block in actual["blocks"] for name in block["variables"]} == set(related)
    assert (actual["noise_variables"], actual["skipped"]) == (["levels"], {"empty": "empty"})


def test_rows_keep_their_identifier_when_columns_are_chosen(table, frame):
    run("gigr", table, "--x", "a", "--y", "b", "--out", "found")
    assert pd.read_csv("found/gigr_labels.csv")["id"].tolist() == frame["id"].tolist()


def test_files_in_different_orders_are_rejected_when_columns_are_chosen(table, frame):
    frame[::-1].to_csv("u.csv", index=False)
    assert "id differs" in run("gigr", table, "u.csv", "--x", "a", "--y", "b", status=2).stderr
    run("gigr", table, "u.csv", "--x", "a", "--y", "b", "--exclude", "id")


def test_stability_notes_k_at_k_max(table):
    assert "No k above 2" in run_json("stability", table, "--k-max", 2, "--runs", 2)["notes"][-1]
