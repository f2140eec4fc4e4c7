"""Results display as HTML tables, and `save` writes the files of the command."""

import pickle

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import entrospace as es
from entrospace.cli.main import app

NAME = "<img src=x>&"


def generate_frame():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 3))
    values[:70, :2] += 8
    frame = pd.DataFrame(values, columns=[NAME, "b", "c"])
    frame["kind"] = ["<i>low"] * 70 + ["high"] * 130
    frame["tag"] = [f"secret{i}" for i in range(200)]
    return frame


@pytest.fixture(scope="module")
def scan():
    return es.scan(generate_frame(), target="b", triples=True)


def test_results_render_tables_with_escaped_text(scan):
    frame = generate_frame()
    results = [
        *(scan, scan.pairs, scan.pairs[0], scan.blocks[0], scan.clusters, scan.clusters[0]),
        *(scan.profiles[0], scan.profiles[0].traits[0], es.find_blocks(frame), es.as_table(frame)),
        es.choose_k(frame),
        es.stability(frame, k=2, runs=2),
        es.table_gigr(frame[[NAME]], frame[["b"]], shuffles=19),
    ]
    for result in results:
        html = result._repr_html_()
        assert "<table" in html, result
        assert "<img" not in html
        assert "<i>" not in html
    assert "&lt;img src=x&gt;&amp;" in scan._repr_html_()
    assert "Empty" in es.Triples([])._repr_html_()


def test_html_of_wide_scan_is_truncated():
    html = es.scan(np.random.default_rng(0).normal(size=(30, 60)))._repr_html_()
    assert "part of 60 rows" in html
    assert "V60" not in html


@pytest.mark.parametrize(
    ("arguments", "compute"),
    [
        (["scan", "--columns", "b,c"], lambda frame: es.scan(frame, columns=["b", "c"])),
        (["stability"], es.choose_k),
        (["stability", "--k", "3"], lambda frame: es.stability(frame, k=3)),
        (["gigr", "--x", "b", "--y", "c"], lambda f: es.table_gigr(f[["b", "tag"]], f[["c"]])),
    ],
)
def test_save_writes_same_tables_as_command(tmp_path, arguments, compute):
    generate_frame().to_csv(tmp_path / "t.csv", index=False)
    command, saved = tmp_path / "command", tmp_path / "saved"
    CliRunner().invoke(app, [*arguments, str(tmp_path / "t.csv"), "--out", str(command)])
    page = compute(es.read_table(tmp_path / "t.csv")).save(saved)
    assert "<img src=x>" not in page.read_text()
    expected = sorted(path.relative_to(command) for path in command.rglob("*"))
    assert sorted(path.relative_to(saved) for path in saved.rglob("*")) == expected
    for path in command.rglob("*.csv"):
        assert (saved / path.relative_to(command)).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("convert", [pd.DataFrame, np.array])
def test_recorded_data_is_unaffected_by_later_writes(convert):
    values = np.random.default_rng(0).normal(size=(30, 2))
    data = convert(values)
    result = es.scan(data)
    data[:] = 0.0
    assert np.array_equal(result._call.data[0], values)


def test_pickle_omits_data_and_save_takes_it(tmp_path):
    frame = generate_frame()[["b", "c", "tag"]].set_axis(pd.RangeIndex(500, 700, name="line"))
    content = pickle.dumps(es.scan(frame))
    assert b"secret" not in content
    restored = pickle.loads(content)
    with pytest.raises(es.InputError, match=r"save\(directory, data\)"):
        restored.save(tmp_path)
    with pytest.raises(es.InputError, match="index that were scanned"):
        restored.save(tmp_path, frame[1:])
    restored.save(tmp_path, frame)
    rows = pd.read_csv(tmp_path / "clusters.csv")
    assert rows[["line", "tag"]].equals(frame.reset_index()[["line", "tag"]])


def test_save_keeps_foreign_file(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(es.InputError, match="refusing to overwrite"):
        es.scan(generate_frame()[["c", "kind"]]).save(tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.mark.parametrize("options", [{}, {"count_column": "Freq"}])
def test_save_expands_counts_like_scan(tmp_path, options):
    frame = pd.DataFrame({"a": list("xxyy"), "b": list("uvuv"), "Freq": [40, 9, 11, 30]})
    es.scan(frame, **options).save(tmp_path)
    assert len(pd.read_csv(tmp_path / "clusters.csv")) == 90
