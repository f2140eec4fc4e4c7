"""The files that an archive includes, and their member names."""

from pathlib import Path

import pytest

from entrospace.archive.packing import _assign_member_names
from entrospace.config.model import read_config
from entrospace.execution.inputs import hash_input_files, list_omitted_files


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home directory, with the working directory at project/paper."""
    (tmp_path / "project/paper").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path / "project/paper")
    return tmp_path


@pytest.mark.parametrize(
    ("path", "included", "is_reported"),
    [
        ("{home}/project/paper/x.txt", ["x.txt"], False),
        ("../data/x.txt", ["../data/x.txt"], False),
        ("../../data/x.txt", ["../../data/x.txt"], False),
        ("{home}/project/data/x.txt", ["../data/x.txt"], False),
        ("{home}/keys/token.txt", [], True),
        ("../.secrets/token.txt", [], True),
        ("{home}/project/lib/site-packages/x.py", [], False),
    ],
)
def test_loaded_file_is_included_or_reported(home, path, included, is_reported):
    (file := Path(path.format(home=home))).parent.mkdir(parents=True, exist_ok=True)
    file.write_text("1")
    inputs = hash_input_files(read_config(), [str(file)])
    assert list(inputs) == included
    assert list_omitted_files([str(file)], inputs) == [str(file)] * is_reported


@pytest.mark.parametrize(("target", "included"), [("disk", ["data/x.txt"]), (".ssh", [])])
def test_file_in_linked_directory_is_included_unless_hidden(home, target, included):
    (home / target).mkdir()
    (home / target / "x.txt").write_text("1")
    Path("data").symlink_to(home / target)
    assert list(hash_input_files(read_config(), ["data/x.txt"])) == included


@pytest.mark.parametrize(
    ("expected_names", "expected_directory"),
    [
        ({"x.py": "project/x.py", "/a/data/x.csv": "external/x.csv"}, "project"),
        ({"x.py": "project/b/x.py", "../data/x.csv": "project/data/x.csv"}, "project/b"),
    ],
)
def test_member_names_preserve_relative_paths(expected_names, expected_directory):
    result = _assign_member_names(list(expected_names), Path("/a/b"))
    assert result == (expected_names, expected_directory)
