import doctest
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import entrospace
from entrospace.cli.main import app

DOCS = Path(__file__).parents[2] / "docs"


def test_tutorial_passes_doctest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    tutorial = DOCS / "tutorial.md"
    failed, attempted = doctest.testfile(str(tutorial), module_relative=False, encoding="utf-8")
    plt.close("all")
    assert attempted
    assert not failed
    for command in re.findall(r"^entrospace (.*)", tutorial.read_text("utf-8"), re.MULTILINE):
        assert CliRunner().invoke(app, shlex.split(command)).exit_code == 0, command
    assert (tmp_path / "iris/report.html").exists()


@pytest.mark.parametrize("command", get_command(app).commands.values(), ids=lambda c: c.name)
def test_reference_has_every_option(command):
    page = "reproducing.md" if command.name in ("archive", "reproduce", "diff") else "command.md"
    reference = (DOCS / page).read_text("utf-8")
    options = [name for item in command.params for name in item.opts if name.startswith("--")]
    assert f"entrospace {command.name} " in reference
    assert [name for name in options if not re.search(f"`{name}[` ]", reference)] == []


def test_reference_has_every_public_name():
    reference = (DOCS / "library.md").read_text("utf-8")
    assert [name for name in entrospace.__all__ if not re.search(f"`{name}[(`]", reference)] == []
