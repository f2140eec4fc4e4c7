import pytest

from entrospace.reporting.output_directory import OutputDirectory


def write(path, files, command="scan", inputs=()):
    OutputDirectory(path, f".{command}", inputs=inputs).write(
        {name: [text.encode()] for name, text in files.items()}
    )


def read_contents(path):
    files = (file for file in path.rglob("[!.]*") if file.is_file())
    return {file.relative_to(path).as_posix(): file.read_text() for file in files}


def test_second_run_changes_only_manifest_files(tmp_path):
    write(tmp_path, {"a": "1", "figures/old": "1", "figures/edited": "1"})
    write(tmp_path, {"other": "1"}, command="gigr")
    (tmp_path / "figures/edited").write_text("mine")
    write(tmp_path, {"a": "2"})
    assert read_contents(tmp_path) == {"a": "2", "other": "1", "figures/edited": "mine"}


@pytest.mark.parametrize("earlier", [{}, {"b": "1"}], ids=["never written", "edited"])
def test_conflicting_user_file_aborts_write(tmp_path, earlier):
    write(tmp_path, earlier)
    (tmp_path / "b").write_text("mine")
    with pytest.raises(ValueError, match="b: refusing to overwrite"):
        write(tmp_path, {"a": "2", "b": "2"})
    assert read_contents(tmp_path) == {"b": "mine"}


def test_earlier_result_that_is_now_the_input_is_kept(tmp_path):
    write(tmp_path, {"a": "1"})
    with pytest.raises(ValueError, match="input"):
        write(tmp_path, {"a": "2"}, inputs=[tmp_path / "a"])
    write(tmp_path, {}, inputs=[tmp_path / "a"])
    assert read_contents(tmp_path) == {"a": "1"}


def test_failed_write_keeps_earlier_results(tmp_path):
    def iter_until_disk_full():
        yield b"half"
        raise OSError("No space left on device")

    write(tmp_path, {"a": "1", "b": "1"})
    with pytest.raises(OSError, match="No space"):
        OutputDirectory(tmp_path, ".scan").write({"a": [b"2"], "b": iter_until_disk_full()})
    assert read_contents(tmp_path) == {"a": "1", "b": "1"}
