from pathlib import Path

import pytest

from entrospace.errors import InputError
from entrospace.execution.publishing import MANIFEST, find_published_job, publish_files


def publish_and_read(results, job, files):
    publish_files(results, files, job=job)
    return {path.name: path.read_bytes() for path in results.iterdir() if path.name != MANIFEST}


def test_publish_refuses_to_replace_user_file(tmp_path):
    publish_files(tmp_path, {"one": b"1"}, job="a")
    (tmp_path / "two").write_bytes(b"mine")
    with pytest.raises(InputError, match="two: "):
        publish_files(tmp_path, {"one": b"new", "two": b"2"}, job="b")
    assert publish_and_read(tmp_path, "a", {"one": b"1"}) == {"one": b"1", "two": b"mine"}


def test_publish_keeps_obsolete_file_that_was_edited(tmp_path):
    publish_files(tmp_path, {"one": b"1", "two": b"2"}, job="a-1")
    assert (find_published_job(tmp_path, "a"), find_published_job(tmp_path, "b")) == ("a-1", None)
    (tmp_path / "two").write_bytes(b"edited")
    assert find_published_job(tmp_path, "a") is None
    assert publish_and_read(tmp_path, "b", {"three": b"3"}) == {"two": b"edited", "three": b"3"}


def test_interrupted_publication_is_outdated_and_repeatable(tmp_path, monkeypatch):
    publish_files(tmp_path, {"one": b"1"}, job="a")
    with monkeypatch.context() as patch:
        replace = Path.replace
        patch.setattr(Path, "replace", lambda a, b: 1 / 0 if b.name == "zed" else replace(a, b))
        with pytest.raises(ZeroDivisionError):
            publish_files(tmp_path, {"two": b"2", "zed": b"3"}, job="b")
    assert find_published_job(tmp_path, "a") is find_published_job(tmp_path, "b") is None
    assert publish_and_read(tmp_path, "a", {"one": b"1"}) == {"one": b"1"}
