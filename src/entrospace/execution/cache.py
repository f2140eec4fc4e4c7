"""Identification and deletion of the workflow's cache files.

Users may keep files anywhere in the results directory. A file is deleted only if its directory,
its whole name and its contents are all those of a file that a job writes.
"""

import gzip
import json
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from entrospace.execution.request import TRANSIENT_SUFFIX
from entrospace.execution.storage import CONTENTS_MEMBER, PARTIAL_SUFFIX
from entrospace.reporting.output_directory import delete_staging_directories

_DIGEST = "[0-9a-f]{20}"
# The cell's digest, the range of replicates and, for an external method, the attempt.
BATCH_NAME = rf"({_DIGEST})_([0-9]+)_([0-9]+)(?:_[0-9a-f]{{16}})?"
_REPORT_NAME = f"{_DIGEST}-[0-9a-f]+"
# By directory under work/, as a glob pattern: the regular expression of a file's name.
_SCRATCH_FILES = {"scratch/*": rf"{BATCH_NAME}(\.npz|{re.escape(TRANSIENT_SUFFIX)})"}
_ANSWER_FILES = {"answers/" + "[0-9a-f]" * 20: rf"{_DIGEST}\.json\.gz"}
_OUTPUT_FILES = {
    "batches/*": rf"{BATCH_NAME}\.zip",
    **dict.fromkeys(("summarize", "figures", "scan"), rf"{_DIGEST}\.zip"),
    "report": rf"{_REPORT_NAME}\.zip",
    **_SCRATCH_FILES,
}
_LOG_FILES = {"logs/*": rf"({BATCH_NAME}|{_DIGEST}|{_REPORT_NAME})\.log"}
_BATCH_INDEX = re.compile(rf"cell,batch\n([\w-]+,{BATCH_NAME}\n)*".encode())


def delete_partial_files(results: Path) -> None:
    """Delete the incomplete files of an interrupted run. Only their names identify them."""
    names = {f"work/{glob}": name for glob, name in (_OUTPUT_FILES | _ANSWER_FILES).items()}
    suffix = re.escape(PARTIAL_SUFFIX)
    partial = {glob: rf"\.{name}\.[0-9]+{suffix}" for glob, name in names.items()}
    _delete_files(_find_files(results, partial))
    delete_staging_directories(results)


def delete_scratch_files(work: Path) -> None:
    _delete_files(filter(_is_job_output, _find_files(work, _SCRATCH_FILES)))


def delete_answers(work: Path) -> None:
    _delete_files(filter(_is_answer, _find_files(work, _ANSWER_FILES)))


def delete_unused_files(work: Path, used_names: Collection[str]) -> list[int]:
    """Delete the outputs, logs and answers outside `used_names`, and return their sizes in bytes.

    A log is free text, so it is deleted only with its job's output, or if it is empty.
    """
    outputs = [
        file
        for file in _find_files(work, _OUTPUT_FILES)
        if file.stem not in used_names and _is_job_output(file)
    ]
    deleted_jobs = {file.stem for file in outputs}
    logs = [
        file
        for file in _find_files(work, _LOG_FILES)
        if file.stem in deleted_jobs or (file.stem not in used_names and not file.stat().st_size)
    ]
    answers = [
        file
        for file in _find_files(work, _ANSWER_FILES)
        if file.parent.name not in used_names and _is_answer(file)
    ]
    return _delete_files([*outputs, *logs, *answers])


def write_batch_index(file: Path, batches: Iterable[tuple[str, str]]) -> bool:
    """Write the (batch, cell) pairs as CSV. Return False if `file` exists and is no such index."""
    if file.exists(follow_symlinks=False) and not (
        _is_regular_file(file) and _BATCH_INDEX.fullmatch(file.read_bytes())
    ):
        return False
    file.write_text("".join(["cell,batch\n", *(f"{cell},{batch}\n" for batch, cell in batches)]))
    return True


def _find_files(root: Path, name_patterns: dict[str, str]) -> Iterator[Path]:
    for glob, name in name_patterns.items():
        for file in sorted(root.glob(f"{glob}/*")):
            if re.fullmatch(name, file.name) and _is_regular_file(file):
                yield file


def _is_regular_file(file: Path) -> bool:
    return file.is_file(follow_symlinks=False)


def _is_job_output(file: Path) -> bool:
    with suppress(BadZipFile, OSError), ZipFile(file) as archive:
        return CONTENTS_MEMBER in archive.namelist()
    return False


def _is_answer(file: Path) -> bool:
    with suppress(OSError, EOFError, ValueError, zlib.error):
        reply = json.loads(gzip.decompress(file.read_bytes()))
        return isinstance(reply, dict) and {"loaded", "spent"} <= reply.keys()
    return False


def _delete_files(files: Iterable[Path]) -> list[int]:
    sizes = []
    for file in files:
        sizes.append(file.stat().st_size)
        file.unlink()
    return sizes
