"""The user's code and data files on which a run depends."""

import ast
import os
import shlex
import sys
import zoneinfo
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from entrospace.config.model import PACKAGE, Config
from entrospace.execution.digests import list_imported_files
from entrospace.hashing import compute_file_digest

_PATH_KEYS = {"path", "files", "truth", "environment"}
# A directory with one of these entries is a virtual or conda environment.
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_PACKAGE_DIRECTORIES = {"site-packages", "dist-packages"}
_SYSTEM_DIRECTORIES = (
    *("/dev", "/etc", "/lib", "/usr", "/Library", "/System"),
    *(sys.base_prefix, *zoneinfo.TZPATH),
)


def map_config_paths(value: Any, convert: Callable[[str], str], key: str = "") -> Any:
    """Apply `convert` to each string of a dumped config that may name a file."""
    if isinstance(value, list):
        return [map_config_paths(item, convert, key) for item in value]
    if isinstance(value, dict):
        if key in ("vary", "fixed", "where"):  # These values appear in the tables.
            return value
        parent = key if key in ("settings", "best_of") else None
        return {k: map_config_paths(item, convert, parent or k) for k, item in value.items()}
    if not isinstance(value, str):
        return value
    if key == "call":
        location, _, name = value.rpartition(":")
        return f"{convert(location)}:{name}" if location.endswith(".py") else value
    if key == "command":
        words = shlex.split(value)
        return value if (converted := list(map(convert, words))) == words else shlex.join(converted)
    return convert(value) if key in _PATH_KEYS | {"settings", "best_of"} else value


def hash_input_files(config: Config, loaded: Iterable[str] = ()) -> dict[str, str]:
    """Map each input file of a run to its SHA-256 digest.

    The inputs are the files that `config` names, and the local files that its code imports or
    has `loaded`; see `_get_local_name`.
    """
    candidates = {p for sweep in config.sweeps if sweep.data for p in sweep.data.list_paths()}

    def collect_path(text: str) -> str:
        candidates.add(text)
        return text

    map_config_paths(config.model_dump(), collect_path)
    named = {name for name in candidates if os.path.isfile(name) and not _is_installed(Path(name))}  # noqa: PTH113
    scripts = list_python_sources(named)
    script_directories = {Path(name).resolve().parent for name in scripts}
    for file in {*map(Path, loaded), *list_imported_files(scripts)}:
        if file.is_file() and (name := _get_local_name(file, script_directories)):
            named.add(name)
    return {name: compute_file_digest(Path(name)) for name in sorted(named)}


def list_omitted_files(loaded: Iterable[str], inputs: Iterable[str]) -> list[str]:
    """List the `loaded` files that are not in `inputs`, and belong to no library or system."""
    included = {Path(name).resolve() for name in inputs}
    return sorted(
        name
        for name in set(loaded)
        if (file := Path(name)).is_file()
        and file.resolve() not in included
        and not any(map(file.is_relative_to, _SYSTEM_DIRECTORIES))
        and not _is_installed(file)
    )


def list_python_sources(files: Iterable[str]) -> list[str]:
    """List the Python files that this interpreter can parse. Others run in another environment."""
    sources = []
    for file in (file for file in files if file.endswith(".py")):
        with suppress(SyntaxError):
            ast.parse(Path(file).read_bytes())
            sources.append(file)
    return sources


def _get_local_name(file: Path, script_directories: Iterable[Path]) -> str | None:
    """Return the name under which `file` is an input, or None if it is not part of the project.

    A file is part of it if it lies below a script's directory, was opened by a relative path, or
    shares with the working directory an ancestor that does not contain the home directory.
    Hidden and installed files never are.
    """
    if _is_installed(file) or _is_installed(file.resolve()):
        return None
    relative, working_directory = Path(os.path.relpath(file)), Path.cwd()
    is_below = relative.parts[0] != os.pardir
    for directory in () if is_below else script_directories:
        if file.resolve().is_relative_to(directory):
            return None if _is_hidden(file.resolve().relative_to(directory)) else str(file)
    ancestor = os.path.commonpath([working_directory, os.path.abspath(file)])  # noqa: PTH100
    is_local = is_below or not file.is_absolute() or not Path.home().is_relative_to(ancestor)
    is_hidden = _is_hidden(relative) or _is_hidden(Path(os.path.relpath(file.resolve())))
    return str(relative) if is_local and not is_hidden else None


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") and part != os.pardir for part in path.parts)


def _is_installed(file: Path) -> bool:
    """Whether `file` is a program on the PATH, or part of entrospace or of an environment."""
    parents = file.absolute().parents
    return (
        PACKAGE in parents
        or not _PACKAGE_DIRECTORIES.isdisjoint(file.parts)
        or (file.is_absolute() and str(file.parent) in os.get_exec_path())
        or any((p / marker).exists() for p in parents for marker in _ENVIRONMENT_MARKERS)
    )
