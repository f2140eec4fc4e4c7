"""The archive format: a ZIP file whose manifest lists every member with its SHA-256 digest."""

import hashlib
import json
import lzma
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from entrospace.errors import InputError, prefix_input_errors

FORMAT = 1
MANIFEST = "manifest.json"
MAX_MEMBERS = 200_000
MAX_TOTAL_BYTES = 50 * 10**9
_MAX_MANIFEST_BYTES = 100 * 10**6
# What `zipfile` raises for damaged, encrypted or unsupported members.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError)


def write_archive(path: Path, members: Mapping[str, bytes | Path]) -> None:
    """Write `members` and their manifest atomically. Equal members give equal bytes."""
    sizes = [len(m) if isinstance(m, bytes) else m.stat().st_size for m in members.values()]
    _check_size(sizes)
    _check_paths(members)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".entrospace-") as staging:
        with zipfile.ZipFile(staged := Path(staging, path.name), "w") as archive:
            digests = {
                name: _write_member(archive, name, members[name]) for name in sorted(members)
            }
            manifest = json.dumps({"format": FORMAT, "files": digests}, indent=1)
            _write_member(archive, MANIFEST, manifest.encode())
        staged.replace(path)


def _write_member(archive: zipfile.ZipFile, name: str, content: bytes | Path) -> str:
    info, digest = zipfile.ZipInfo(name), hashlib.sha256()
    info.compress_type = zipfile.ZIP_DEFLATED
    is_executable = isinstance(content, Path) and os.access(content, os.X_OK)
    info.external_attr = (0o100755 if is_executable else 0o100644) << 16
    info.file_size = len(content) if isinstance(content, bytes) else content.stat().st_size
    with archive.open(info, "w") as member:
        for chunk in [content] if isinstance(content, bytes) else _iter_chunks(content):
            member.write(chunk)
            digest.update(chunk)
    return digest.hexdigest()


def _iter_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            yield chunk


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open an archive after verifying every member's path and digest."""
    with path.open("rb") as file:
        with prefix_input_errors(f"{path} is damaged, or not an entrospace archive"):
            try:
                _verify_members(archive := zipfile.ZipFile(file))
            except InputError:
                raise
            except (*_ZIP_ERRORS, ValueError) as error:
                raise InputError(str(error)) from None
        yield archive


def extract_archive(path: Path, directory: Path) -> None:
    """Verify the archive, and extract it whole into a new or empty `directory`."""
    with open_archive(path) as archive:
        if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
            raise InputError(f"--out: expected a new or empty directory, but {directory} is in use")
        directory.mkdir(parents=True, exist_ok=True)
        try:
            for info in _list_files(archive):
                # `extract` writes a symbolic link's entry as a regular file.
                file = Path(archive.extract(info, directory))
                if info.external_attr >> 16 & 0o100:
                    file.chmod(file.stat().st_mode | 0o100)
        except BaseException:
            for entry in directory.iterdir():
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            raise


def _list_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [info for info in archive.infolist() if not info.is_dir()]


def _check_size(sizes: list[int]) -> None:
    if len(sizes) > MAX_MEMBERS or sum(sizes) > MAX_TOTAL_BYTES:
        raise InputError(
            f"{len(sizes):,} files of {sum(sizes):,} bytes exceed the limit of {MAX_MEMBERS:,} "
            f"files and {MAX_TOTAL_BYTES:,} bytes"
        )


def _check_paths(names: Iterable[str]) -> None:
    for name in names:
        if "\\" in name or {"", ".", ".."} & set(name.removesuffix("/").split("/")):
            raise InputError(f"the path {name!r} leaves the archive's directory")


def _verify_members(archive: zipfile.ZipFile) -> None:
    _check_size([info.file_size for info in archive.infolist()])
    _check_paths(archive.namelist())
    names = [info.filename for info in _list_files(archive)]
    directories = {str(parent) for name in names for parent in PurePosixPath(name).parents}
    if len(set(names) - directories) != len(names):
        raise InputError("two members have the same path")
    digests = _read_manifest(archive)
    for name in sorted((set(names) - {MANIFEST}) ^ digests.keys()):
        raise InputError(f"{name!r} is {'missing' if name in digests else 'not in the manifest'}")
    for name, expected in digests.items():
        with archive.open(name) as member:
            if hashlib.file_digest(member, "sha256").hexdigest() != expected:  # type: ignore[call-overload]
                raise InputError(f"{name!r} does not match its checksum")


def _read_manifest(archive: zipfile.ZipFile) -> dict[str, str]:
    if MANIFEST not in archive.namelist():
        raise InputError(f"{MANIFEST} is missing")
    with archive.open(MANIFEST) as member:
        match json.loads(member.read(_MAX_MANIFEST_BYTES)):
            case {"format": version, "files": dict(digests)} if version == FORMAT:
                return digests
            case {"format": version} if version != FORMAT:
                raise InputError(f"expected format {FORMAT}, got {version!r}; upgrade entrospace")
    raise InputError(f"{MANIFEST} lists no files")
