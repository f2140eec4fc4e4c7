"""An output directory in which a run replaces only the files of its earlier runs."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from entrospace.errors import InputError
from entrospace.hashing import compute_file_digest

_STAGING_PREFIX = ".entrospace-staging-"


class OutputDirectory:
    """The file `manifest` records each output's digest. An edited output belongs to the user.

    `inputs` are never replaced. With `restore`, an edited output is overwritten.
    `other_manifests` lists further files that this writer owns.
    """

    def __init__(
        self,
        path: Path,
        manifest: str,
        *,
        inputs: Sequence[Path] = (),
        restore: bool = False,
        other_manifests: Sequence[Path] = (),
    ) -> None:
        self.path, self.restore = path.expanduser(), restore
        self.inputs = [file.expanduser() for file in inputs]
        self.manifest = self.path / manifest
        _check_directories([*reversed(self.manifest.parents), self.path / "figures"])
        manifests = filter(Path.exists, (self.manifest, *other_manifests))
        self.written = {entry for file in manifests for entry in read_manifest(file)}

    def write(self, files: Mapping[str, bytes | Iterable[bytes]], **metadata: object) -> None:
        """Write all the files or none, and remove those that only an earlier run wrote."""
        _check_directories(self.path / parent for name in files for parent in Path(name).parents)
        self.manifest.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.manifest.parent, prefix=_STAGING_PREFIX) as staging:
            staged = {name: Path(staging, str(i)) for i, name in enumerate(sorted(files))}
            for name, content in files.items():
                with staged[name].open("wb") as file:
                    file.writelines([content] if isinstance(content, bytes) else content)
            new = {name: compute_file_digest(file) for name, file in staged.items()}
            earlier = {name for name, _ in self.written}
            owned = self.written | set(new.items())
            for name in new:
                target = self.path / name
                is_absent = not (target.exists() or target.is_symlink())
                restorable = self.restore and name in earlier and not target.is_dir()
                if not (is_absent or restorable or self._has_file(name, owned)):
                    raise InputError(
                        f"{target}: refusing to overwrite a file that is an input, was edited, or "
                        "is not in the manifest; move it, or choose another directory"
                    )
            # Record both versions until the end, so that an interrupted run can be repeated.
            self._write_manifest(Path(staging), files=new, earlier=sorted(self.written))
            for name, path in staged.items():
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                path.replace(self.path / name)
            for name in earlier - new.keys():
                if self._has_file(name, self.written):
                    (self.path / name).unlink()
            self._write_manifest(Path(staging), files=new, **metadata)

    def _has_file(self, name: str, entries: Collection[tuple[str, str]]) -> bool:
        """Test whether `name` is a regular file in the directory, with a digest in `entries`."""
        file = self.path / name
        return (
            not (Path(name).is_absolute() or ".." in Path(name).parts)
            and file.is_file()
            and not file.is_symlink()
            and not any(source.exists() and file.samefile(source) for source in self.inputs)
            and (name, compute_file_digest(file)) in entries
        )

    def _write_manifest(self, staging: Path, **entries: object) -> None:
        (staging / "manifest").write_text(json.dumps({"format": 1, **entries}, indent=1))
        (staging / "manifest").replace(self.manifest)


def format_manifest_name(command: str) -> str:
    return f".entrospace-{command}.json"


def _check_directories(directories: Iterable[Path]) -> None:
    for directory in directories:
        if directory.exists(follow_symlinks=False) and not directory.is_dir():
            raise InputError(f"{directory}: expected a directory, but this is a file")


def delete_staging_directories(parent: Path) -> None:
    """Delete the staging directories of interrupted writes that hold only staged files."""
    for directory in parent.glob(_STAGING_PREFIX + "?" * 8):
        if not directory.is_dir(follow_symlinks=False):
            continue
        files = list(directory.iterdir())
        if all(re.fullmatch("[0-9]+|ledger|manifest", f.name) and f.is_file() for f in files):
            for file in files:
                file.unlink()
            directory.rmdir()


def read_manifest(manifest: Path) -> list[tuple[str, str]]:
    """Read the (name, digest) entries. A manifest without `format` has digest lists."""
    with suppress(ValueError, TypeError, AttributeError, KeyError, IsADirectoryError):
        record = json.loads(manifest.read_bytes())
        if "format" in record:
            entries = [*record["files"].items(), *map(tuple, record.get("earlier", ()))]
        else:
            entries = [(name, digest) for name, digests in record.items() for digest in digests]
        if (entries or "format" in record) and all(
            isinstance(name, str) and re.fullmatch("[0-9a-f]{64}", digest)
            for name, digest in entries
        ):
            return entries
    raise InputError(f"{manifest}: damaged, or not a manifest; move it, or use another directory")


def list_altered_files(directory: Path, manifest: Path) -> list[str]:
    """List the files of `manifest` that are missing or modified."""
    entries = [(name, directory / name, digest) for name, digest in read_manifest(manifest)]
    return [
        name for name, f, known in entries if not f.is_file() or compute_file_digest(f) != known
    ]
