"""Digests of source code, which make a job's output path change with its code."""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path

import entrospace
from entrospace.execution.libraries import resolve_library_versions
from entrospace.hashing import compute_digest, compute_file_digest

PACKAGE = Path(entrospace.__file__).parent
_SITE_PACKAGES = Path(sysconfig.get_path("purelib"))
# By digest, modules and files: the status of each source file just before it was hashed.
verified_status: dict[tuple[str, ...], dict[Path, tuple[int, ...]]] = {}


def get_versions(modules: Iterable[str], files: Iterable[str] = ()) -> dict[str, str]:
    """Return the versions of Python and of the libraries that `modules` and `files` import."""
    return _trace_imports(modules, files)[1]


def list_imported_files(scripts: Iterable[str]) -> list[Path]:
    """List `scripts` and the source files that they import, outside installed libraries."""
    return list(_trace_imports([], scripts)[0])


def compute_source_digest(modules: Sequence[str], files: Sequence[str] = ()) -> str:
    """Hash `modules`, `files`, the sources that they import, and the library versions.

    Directories are not hashed, so a moved project keeps its digests.
    """
    contents, versions, status = _trace_imports(modules, files)
    digest = compute_digest(
        sorted((path.name, content) for path, content in contents.items()), versions
    )
    verified_status[digest, *modules, *files] = status
    return digest


def is_source_unchanged(digest: str, modules: Sequence[str], files: Sequence[str]) -> bool:
    """Test `digest` against the sources. They are hashed again only if a file's status changed."""
    status = verified_status.get((digest, *modules, *files))
    if status and status == _read_status(status):
        return True
    return compute_source_digest(modules, files) == digest


def _read_status(paths: Iterable[Path]) -> dict[Path, tuple[int, ...]]:
    select = attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")
    return {path: select(path.stat()) for path in paths}


def _trace_imports(
    modules: Iterable[str], files: Iterable[str]
) -> tuple[dict[Path, str], dict[str, str], dict[Path, tuple[int, ...]]]:
    """Return the digests of the files that are reached, the libraries' versions, and statuses."""
    # Installing or removing a library changes the status of its directory.
    status = _read_status([_SITE_PACKAGES])

    def hash_file(path: Path) -> str:
        status.update(_read_status([path]))
        return compute_file_digest(path)

    paths = [Path(file) for file in files]
    queue = [
        (path, PACKAGE.parent)
        for name in modules
        for path in _iter_module_files(name, PACKAGE.parent)
    ]
    queue += [(path, path.parent) for path in paths if path.suffix == ".py"]
    contents = {path: hash_file(path) for path in paths if path.suffix != ".py"}
    libraries: set[str] = set()
    while queue:
        path, root = queue.pop()
        if path in contents:
            continue
        contents[path] = hash_file(path)
        imported, installed = _resolve_imports(path, contents[path], root)
        queue += imported
        libraries |= installed
    if PACKAGE / "reporting" / "__init__.py" in contents:
        contents |= {p: hash_file(p) for p in PACKAGE.glob("reporting/templates/*.*")}
    python = ".".join(map(str, sys.version_info[:3]))
    return contents, {"python": python} | resolve_library_versions(libraries), status


@cache
def _resolve_imports(
    path: Path, content: str, root: Path
) -> tuple[list[tuple[Path, Path]], set[str]]:
    """Return the (file, root) pairs and the installed packages that `path` imports.

    `content` is the file's digest, and only keys the cache.
    """
    files, libraries, is_internal = set(), set(), path.is_relative_to(PACKAGE)
    for name in _parse_imports(path, root):
        package = name.partition(".")[0]
        if (package == PACKAGE.name or not is_internal) and (
            source_root := _find_source_root(package, root)
        ):
            files |= {(file, source_root) for file in _iter_module_files(name, source_root)}
        elif package not in sys.stdlib_module_names:
            libraries.add(package)
    return list(files), libraries


def _iter_module_files(module: str, root: Path) -> Iterator[Path]:
    """Yield the files under `root` that importing `module` executes."""
    path = str(root)
    for part in module.split("."):
        path += f"/{part}"
        yield from map(Path, filter(os.path.isfile, (f"{path}/__init__.py", f"{path}.py")))


@cache
def _find_source_root(package: str, root: Path) -> Path | None:
    """Return the directory that contains `package`, or None if it is an installed library."""
    if package == PACKAGE.name:
        return PACKAGE.parent
    if (root / f"{package}.py").is_file() or any((root / package).glob("*.py")):
        return root
    spec = (
        None if package in sys.stdlib_module_names or package == "__main__" else find_spec(package)
    )
    if not spec or not spec.origin or (origin := Path(spec.origin)).is_relative_to(_SITE_PACKAGES):
        return None
    return origin.parents[1] if origin.stem == "__init__" else origin.parent


def _parse_imports(path: Path, root: Path) -> frozenset[str]:
    """Return every module that `path` may import, including inside functions."""
    names, attributes = set(), set()
    tree = ast.parse(path.read_bytes(), path)
    for node in iter_runtime_statements(tree) if path.is_relative_to(PACKAGE) else ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            parents = path.relative_to(root).parts[: -node.level] if node.level else ()
            base = [*parents, *filter(None, [node.module])]
            names |= {".".join([*base, alias.name]) for alias in node.names}
            attributes |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Attribute):
            attributes.add(node.attr)
    if not path.is_relative_to(PACKAGE) and any(name.startswith(PACKAGE.name) for name in names):
        # The package's public names load lazily, so no import statement leads to their modules.
        for node in ast.parse((PACKAGE / "__init__.pyi").read_bytes()).body:
            if isinstance(node, ast.ImportFrom) and attributes & {
                alias.name for alias in node.names
            }:
                names.add(f"{PACKAGE.name}.{node.module}")
    return frozenset(names)


def iter_runtime_statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield every statement of a syntax tree, except those under `if TYPE_CHECKING`."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            pending += node.orelse
        else:
            for block in ("body", "orelse", "finalbody", "handlers", "cases"):
                pending += getattr(node, block, ())
