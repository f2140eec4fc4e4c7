"""The files that a method loaded, with their digests. A change to one outdates its results."""

import os
import sys
import sysconfig
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path

from entrospace.config.settings import Method
from entrospace.execution.digests import compute_source_digest, get_versions
from entrospace.hashing import compute_digest, compute_file_digest

HOST = Path(__file__).with_name("host.py")
_SYSTEM_DIRECTORIES = tuple(map(Path, ("/proc", "/sys")))
_STDLIB = sysconfig.get_path("stdlib")


@cache
def get_host_versions() -> dict[str, str]:
    """Return the versions of the libraries that the host imports."""
    return get_versions([f"{__package__}.{HOST.stem}"])


def compute_method_digest(method: Method) -> str:
    """Hash what is known before a method runs: its code and its environment."""
    scripts = method.list_python_files()
    if method.environment:
        code = [compute_file_digest(Path(file)) for file in (method.environment, *scripts)]
    else:
        code = [sys.prefix, compute_source_digest([], scripts), compute_digest(get_host_versions())]
    return compute_digest(method.call, method.command, code, compute_file_digest(HOST))


class LoadedFiles:
    """Reader of a host's journal. Files that the code also writes count as its output."""

    def __init__(self, journal: Path, skipped: Sequence[Path]) -> None:
        journal.touch()
        self.journal = journal
        self.digests: dict[str, str] = {}
        self._skipped = tuple(
            f"{directory}/" for directory in (journal.parent, *_SYSTEM_DIRECTORIES, *skipped)
        )
        self._written: set[str] = set()
        self._position = 0
        self._start_time = time.time()

    def update(self) -> None:
        with self.journal.open("rb") as journal:
            journal.seek(self._position)
            entries = os.fsdecode(journal.read()).split("\0")[:-1]
            self._position = journal.tell()
        for entry in entries:
            mode, file = entry[:1], entry[1:]
            standard = file.startswith(_STDLIB) and "-packages/" not in file
            if standard or file.startswith(self._skipped):
                continue
            if file.endswith(".pyc"):
                with suppress(ValueError):
                    file = source_from_cache(file)
            name = relativize_path(Path(file))
            if mode == "w":
                self._written.add(name)
                self.digests.pop(name, None)
            elif name not in self._written and "__pycache__" not in name:
                self._add_file(name)

    def _add_file(self, name: str) -> None:
        with suppress(OSError):
            if name not in self.digests and (file := Path(name)).is_file():
                # A file edited since the process started may have been read before the edit.
                edited = self._start_time < file.stat().st_mtime <= time.time()
                self.digests[name] = "" if edited else compute_file_digest(file)


def relativize_path(file: Path) -> str:
    """Make `file` relative to the working directory if inside it, so projects can be copied."""
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)


def are_files_unchanged(digests: Mapping[str, str]) -> bool:
    return all(Path(n).is_file() and compute_file_digest(Path(n)) == d for n, d in digests.items())
