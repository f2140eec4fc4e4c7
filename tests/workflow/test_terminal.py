import logging
import re
from types import SimpleNamespace

import pytest

from entrospace.config.model import Config
from entrospace.execution.progress import LogHandler, LogHandlerSettings
from entrospace.execution.run_summary import summarize_run


@pytest.mark.xdist_group("quick")
def test_run_prints_few_lines_and_ends_with_its_report(quick):
    lines = quick.output.splitlines()
    assert len(lines) < 25
    assert "Findings" in lines
    assert any(re.fullmatch(r"(\d+) of \1 jobs", line) for line in lines)
    assert lines[-1] == "The report is results/report.html"
    assert "rule generate:" in next(quick.directory.glob(".snakemake/log/*")).read_text()


def test_terminal_gets_one_bar_with_the_time_left(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    common = SimpleNamespace(dryrun=False, verbose=False, stdout=False, nocolor=True)
    handler = LogHandler(common, LogHandlerSettings())
    events = [{"event": "workflow_started"}, {"event": "run_info", "stats": {"total": 9}}]
    events += [{"event": "progress", "done": done, "total": 9} for done in range(1, 10)]
    for event in events:
        handler.emit(logging.makeLogRecord({"msg": "noise", "levelno": logging.INFO, **event}))
    handler.close()
    shown = capsys.readouterr().err
    assert shown.count("\n") == 1
    assert re.search(r"9/9.* left", shown)
    assert "noise" not in shown


def test_summary_lists_verdicts_and_most_frequent_errors(tmp_path):
    rows = [
        "sweep,method,error",
        "s,mine,",
        "s,mine,rare",
        "s,mce,",
        *["s,mine,no \x1b[2Jluck"] * 2,
    ]
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/recovery.csv").write_text("\n".join(rows))
    (tmp_path / "tables/findings.csv").write_text("claim,verdict\nIt works.,fails")
    (tmp_path / "summary.txt").touch()
    config = Config.parse({"seed": 0, "results": str(tmp_path), "sweeps": [{"name": "s"}]})
    assert summarize_run(config)[:-1] == [
        "Findings",
        "  It works. Verdict: fails.",
        "Failures",
        r"  mine failed 3 of 4 times in s: no \x1b[2Jluck",
    ]
