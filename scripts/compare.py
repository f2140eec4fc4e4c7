"""Write the config of `make compare`, with one more sweep for each collection of tables.

Usage: python scripts/compare.py OUTPUT [DIRECTORY]
"""

import json
import re
import statistics
import sys
from pathlib import Path
from typing import Any

import yaml

from entrospace.config.data import find_labelled_tables, get_truth_path
from entrospace.config.model import PROJECT, read_config
from entrospace.errors import InputError, prefix_input_errors
from entrospace.reporting.output_directory import OutputDirectory
from entrospace.tables.reading import read_table

# A truth without rows is scored on the methods that select variables, and a table too narrow for
# a subspace on the full-space methods.
_BLOCK_METHODS = ("find_blocks", "find_clusters", "correlation", "proclus", "clique", "p3c")
_FULL_SPACE_METHODS = (
    "find_clusters",
    "choose_k",
    "silhouette",
    "mixture",
    "hdbscan",
    "mclust",
    "leiden",
)
_MAX_NARROW_COLUMNS = 3


def build_comparison_config(directory: Path | None) -> dict[str, Any]:
    """Add a sweep for `directory` and for each subdirectory that has tables with a truth file."""
    config = read_config([PROJECT / "config" / "compare.yaml"])
    sweeps = [sweep.model_dump(exclude_defaults=True) for sweep in config.sweeps]
    planted, real = sweeps[:2]
    candidates = [directory, *sorted(filter(Path.is_dir, directory.glob("*")))] if directory else []
    collections = {path: files for path in candidates if (files := find_labelled_tables(path))}
    if directory and not collections:
        raise InputError(f"{directory} holds no table with a NAME.truth.json beside it")
    for path, files in collections.items():
        name = re.sub(r"[^A-Za-z0-9]+", "_", path.resolve().name).strip("_")[:50] or "tables"
        name += "_" * sum(name.lower() == sweep["name"].lower().rstrip("_") for sweep in sweeps)
        methods = _select_methods(files, planted["methods"], real["methods"])
        data = {"files": str(path)}
        sweeps.append(real | {"name": name, "title": name, "data": data, "methods": methods})
    return {"results": config.results, "sweeps": sweeps}


def _select_methods(files: list[Path], planted: list[Any], real: list[Any]) -> list[Any]:
    """Select the methods that suit the kind of truth in `files`."""
    with prefix_input_errors(file := get_truth_path(str(files[0]))):
        try:
            truth = json.loads(file.read_bytes())
        except ValueError as error:
            raise InputError(f"it is not JSON ({error})") from None
    entries = {method["name"]: method for method in planted + real}
    if subspaces := isinstance(truth, dict) and truth.get("subspaces"):
        return planted if "rows" in subspaces[0] else [entries.get(n, n) for n in _BLOCK_METHODS]
    if statistics.median(read_table(file).shape[1] for file in files) <= _MAX_NARROW_COLUMNS:
        return [entries[name] for name in _FULL_SPACE_METHODS]
    return real


def main(output: str, directory: str = "") -> None:
    try:
        config = build_comparison_config(Path(directory).expanduser() if directory else None)
        file, text = Path(output), yaml.safe_dump(config, sort_keys=False)
        OutputDirectory(file.parent, f".entrospace-{file.stem}.json").write(
            {file.name: text.encode()}
        )
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
