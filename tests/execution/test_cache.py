import gzip
import zipfile

import pytest

from entrospace.errors import InputError
from entrospace.execution import cache, publishing
from entrospace.execution.storage import store_result
from entrospace.reporting.output_directory import OutputDirectory

DIGEST = "0123456789abcdef0123"
USER_FILES = [
    "stamps/collection.json",
    f"stamps/{DIGEST}-abcdef.json",
    "stamps/.notes.partial",
    "stamps/.writing-thesis/1",
    ".entrospace-staging-abcdefgh/notes.txt",
    "work/.draft.partial",
    "work/figures/.draft.zip.1.partial",
    "work/batches.csv",
    "work/answers/notes.txt",
    f"work/answers/{DIGEST}/{DIGEST}.json.gz",
    f"work/figures/{DIGEST}.zip",
    f"work/batches/score/{DIGEST}_my_copy.zip",
    f"work/scratch/mce/{DIGEST}_0_2.npz",
    f"work/scratch/mce/{DIGEST}.txt",
    f"work/logs/score/{DIGEST}_0_2.log",
]


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def run_every_deletion(results):
    cache.delete_partial_files(results)
    cache.delete_unused_files(results / "work", set())
    cache.delete_scratch_files(results / "work")
    cache.delete_answers(results / "work")


@pytest.mark.parametrize("content", [b"{}", b'{"rare": ["penny"]}', b"text", gzip.compress(b"[]")])
def test_no_operation_changes_a_user_file(tmp_path, content):
    files = [write_file(tmp_path / name, content) for name in USER_FILES]
    run_every_deletion(tmp_path)
    assert not cache.write_batch_index(tmp_path / "work/batches.csv", [])
    for run in "ab":
        publishing.publish_files(tmp_path, {run: b""}, job=run)
    assert [file.read_bytes() for file in files] == [content] * len(files)


def test_deletion_keeps_renamed_copies_and_other_archives(tmp_path):
    copies = [tmp_path / f"work/figures/{DIGEST}{suffix}.zip" for suffix in (".old", " copy")]
    for copy in copies:
        store_result(1, copy)
    with zipfile.ZipFile(archive := tmp_path / f"work/figures/{DIGEST}.zip", "w") as file:
        file.writestr("notes.txt", "text")
    publishing.publish_files(tmp_path, {"a": b""}, job=f"{DIGEST}-000000")
    manifest = tmp_path / publishing.MANIFEST
    backup = write_file(tmp_path / "stamps/backup.json", manifest.read_bytes())
    publishing.publish_files(tmp_path, {"b": b""}, job=f"{DIGEST}-000001")
    run_every_deletion(tmp_path)
    assert all(file.exists() for file in (*copies, archive, backup))


def test_deletion_removes_the_cache(tmp_path):
    for name in (f"batches/score/{DIGEST}_0_2.zip", f"scratch/mce/{DIGEST}_2_4.npz"):
        store_result(1, tmp_path / "work" / name)
    answer = gzip.compress(b'{"loaded": {}, "spent": 1}')
    write_file(tmp_path / f"work/answers/{DIGEST}/{DIGEST}.json.gz", answer)
    write_file(tmp_path / f"work/logs/score/{DIGEST}_0_2.log", b"output")
    write_file(tmp_path / f"work/scan/.{DIGEST}.zip.123.partial", b"PK")
    write_file(tmp_path / ".entrospace-staging-abcdefgh/0", b"staged")
    run_every_deletion(tmp_path)
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


def test_publish_keeps_an_earlier_output_that_is_now_an_input(tmp_path):
    publishing.publish_files(tmp_path, {"old.csv": b"1"}, job=f"{DIGEST}-000000")
    publishing.publish_files(tmp_path, {"new": b""}, [tmp_path / "old.csv"], job=f"{DIGEST}-000001")
    assert (tmp_path / "old.csv").exists()


@pytest.mark.parametrize("name", ["manifest.json", "tables"])
def test_output_directory_refuses_to_replace_user_file(tmp_path, name):
    write_file(tmp_path / name, b'{"a": "b"}')
    with pytest.raises(InputError, match=name):
        OutputDirectory(tmp_path, "manifest.json").write({"tables/a.csv": b""})
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b'{"a": "b"}']
