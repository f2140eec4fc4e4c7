"""Collect a run's config, code, data, versions and results into one archive."""

import os
import zipfile
from contextlib import chdir
from pathlib import Path

import yaml

from entrospace.archive.container import open_archive, write_archive
from entrospace.archive.runs import ARCHIVED_RESULTS, Run, read_run
from entrospace.errors import InputError
from entrospace.execution.inputs import hash_input_files, map_config_paths
from entrospace.execution.publishing import list_manifests
from entrospace.hashing import compute_file_digest
from entrospace.reporting.output_directory import read_manifest

CONFIG = "config.yaml"
WORKING_DIRECTORY_FILE = "working_directory.txt"
# The tree that holds a rerun's working directory, and the inputs from outside that tree.
PROJECT, EXTERNAL = "project", "external"
RERUN_RESULTS = "results"
_README = """A run of entrospace {entrospace}{commit} on Python {python}.

archived/         the tables, figures, report and provenance of the run
config.yaml       its config; paths are relative to {working_directory}/
project/          its code and data
external/         its code and data from other directories, if any
requirements.txt  the versions of its libraries
manifest.json     the SHA-256 digest of every file

To rerun it and compare the numbers: entrospace reproduce ARCHIVE.zip
That command executes the code in this archive.
"""


def create_archive(results: Path, output: Path) -> tuple[list[str], list[str]]:
    """Archive the run in `results` at `output`, and return the included and the omitted inputs.

    Every file must be as the run read or wrote it.
    """
    run = read_run(results)
    members: dict[str, bytes | Path] = {}
    if not (manifests := list_manifests(results)):
        raise InputError(f"{results} has no manifest; run the study again")
    for name, digest in read_manifest(manifests[0]):
        members[f"{ARCHIVED_RESULTS}/{name}"] = _require_unchanged(results / name, digest)
    working_directory = _find_working_directory(results, run)
    if (inputs := run.provenance.inputs) is None:  # Releases before 0.3.0 recorded none.
        with chdir(working_directory):
            inputs = hash_input_files(run.config)
    member_names, rerun_directory = _assign_member_names(list(inputs), working_directory)
    for name, digest in inputs.items():
        members[member_names[name]] = _require_unchanged(working_directory / name, digest)
    members |= _build_metadata(run, member_names, rerun_directory)
    if os.path.lexists(output):
        try:
            with open_archive(output):
                pass
        except InputError:
            raise InputError(f"--out: {output} exists, and is not an archive to replace") from None
    write_archive(output, members)
    return list(inputs), run.provenance.omitted_inputs


def read_working_directory(path: Path) -> Path:
    """Read the working directory of a rerun of the archive at `path`, relative to its root."""
    with zipfile.ZipFile(path) as archive:
        member = zipfile.Path(archive, WORKING_DIRECTORY_FILE)
        name = member.read_text("utf-8", errors="replace") if member.is_file() else ""
    directory = Path(name.removesuffix("\n"))
    if directory.parts[:1] != (PROJECT,) or os.pardir in directory.parts:
        raise InputError(
            f"{path} is damaged: expected a path in {PROJECT}/ in {WORKING_DIRECTORY_FILE}, "
            f"got {name[:200]!r}"
        )
    return directory


def _require_unchanged(file: Path, digest: str) -> Path:
    if not file.is_file() or compute_file_digest(file) != digest:
        state = "has changed since the run" if file.is_file() else "is missing"
        raise InputError(f"{file} {state}; restore it, or run the study again")
    return file


def _find_working_directory(results: Path, run: Run) -> Path:
    """Find the directory to which the run's paths are relative: that of `results`, or this one."""
    absolute = Path(os.path.abspath(results))  # noqa: PTH100
    parts = Path(run.config.results).parts
    if parts and absolute.parts[-len(parts) :] == parts and len(parts) < len(absolute.parts):
        return absolute.parents[len(parts) - 1]
    return absolute if not parts else Path.cwd()


def _assign_member_names(inputs: list[str], working_directory: Path) -> tuple[dict[str, str], str]:
    """Name each input's member, and the working directory of a rerun.

    project/ is the smallest tree in which every relative path, such as ../data/x.csv, resolves as
    it did in the run. The directories above the inputs are left out.
    """
    paths = {name: Path(os.path.normpath(working_directory / name)) for name in inputs}
    relative = [path.parent for name, path in paths.items() if not Path(name).is_absolute()]
    root = Path(os.path.commonpath([working_directory, *relative]))
    outside = [path.parent for path in paths.values() if root not in path.parents]
    external_root = os.path.commonpath(outside or [root])
    member_names = {
        name: f"{PROJECT}/{path.relative_to(root)}"
        if root in path.parents
        else f"{EXTERNAL}/{path.relative_to(external_root)}"
        for name, path in paths.items()
    }
    return member_names, str(PROJECT / working_directory.relative_to(root))


def _build_metadata(run: Run, member_names: dict[str, str], directory: str) -> dict[str, bytes]:
    def relocate_path(path: str) -> str:
        if path not in member_names:
            return path
        relative = os.path.relpath(member_names[path], directory)
        # "./run.sh" must keep its prefix, or it would be looked up on the PATH.
        return path if relative == os.path.normpath(path) else os.path.join(".", relative)  # noqa: PTH118

    config = map_config_paths(run.provenance.config, relocate_path)
    config["results"] = os.path.relpath(RERUN_RESULTS, directory)
    versions, commit = run.provenance.versions, run.provenance.commit
    libraries = sorted(versions.keys() - {"python", "entrospace"})
    fields = {"commit": f" ({commit})" if commit else "", "working_directory": directory}
    texts = {
        WORKING_DIRECTORY_FILE: f"{directory}\n",
        CONFIG: yaml.safe_dump(config, sort_keys=False, allow_unicode=True),
        "requirements.txt": "".join(f"{name}=={versions[name]}\n" for name in libraries),
        "README.txt": _README.format_map(versions | fields),
    }
    return {name: text.encode() for name, text in texts.items()}
