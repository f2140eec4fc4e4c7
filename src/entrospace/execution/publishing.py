"""Publication of a run's files under their fixed names, and the manifest that lists them."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from entrospace.config.model import Config, Provenance
from entrospace.config.settings import StrictModel
from entrospace.errors import InputError
from entrospace.execution.digests import get_versions
from entrospace.execution.inputs import hash_input_files, list_omitted_files, list_python_sources
from entrospace.reporting.output_directory import OutputDirectory, list_altered_files, read_manifest

if TYPE_CHECKING:
    from entrospace.evaluation.results import Results
    from entrospace.paper.sweep import SweepReport, TableReport

MANIFEST = "entrospace-manifest.json"
# Versions up to 0.2 kept manifests under these names in stamps/.
_LEGACY_MANIFEST = re.compile(r"last\.copy|[0-9a-f]{20}-[0-9a-f]{6}\.json")
# By the end of a table's name. Any other table holds a study's replicates.
_TABLE_CAPTIONS = {
    "findings": "The verdict on each claim, with its evidence and its conditions.",
    "summary": "The mean, confidence interval and replicate count of each score in each cell.",
    "ranking": "The methods of the sweep, ranked by their mean score.",
    "differences": "The paired difference in score between each two methods.",
    "conditions": "The comparison of the methods at each value of the sweep's axes.",
    "settings": "The mean score of each method at each of its settings.",
}


class ReportTask(StrictModel):
    """`job` names the report job in the manifest. `inputs` are the user's files that were read."""

    provenance: Provenance
    results: str
    job: str
    inputs: list[str]


def list_manifests(results: Path) -> list[Path]:
    """List the manifest of a results directory, followed by any of an earlier version."""
    manifests = [results / MANIFEST] * (results / MANIFEST).exists()
    for file in sorted(results.glob("stamps/*")):
        with suppress(InputError):
            if _LEGACY_MANIFEST.fullmatch(file.name) and read_manifest(file):
                manifests.append(file)
    return manifests


def find_published_job(results: Path, digest: str) -> str | None:
    """Return the name of the published report job, if it has `digest` and its files are intact."""
    manifest = results / MANIFEST
    if not (manifest.exists() and read_manifest(manifest)):
        return None
    job = str(json.loads(manifest.read_bytes()).get("job"))
    return job if job.startswith(digest) and not list_altered_files(results, manifest) else None


def read_captions(results: Path) -> dict[str, str]:
    """Read the files that Snakemake's `--report` shows, with their captions."""
    return dict(json.loads((results / MANIFEST).read_bytes())["captions"])


def publish_report(task: ReportTask, *parts: Results | SweepReport | TableReport) -> None:
    # Planning imports this module, and must not load the plotting libraries.
    from entrospace.paper.document import assemble_files, list_figures
    from entrospace.paper.sweep import TableReport

    files = assemble_files(_record_inputs(task.provenance, parts), parts)
    captions = {"report.html": "The study's report: each claim with its verdict and its figure."}
    for figure in list_figures(parts):
        images = [f"figures/{figure.name}.{suffix}" for suffix in ("png", "svg", "pdf")]
        for image in [image for image in images if image in files][:1]:
            captions[image] = f"{figure.title.rstrip('.')}. {figure.caption}"
    scans = {name for part in parts if isinstance(part, TableReport) for name in part.files}
    for name in filter(re.compile(r"tables/.*\.csv").fullmatch, files):
        kind = Path(name).stem.rpartition("_")[2]
        caption = _TABLE_CAPTIONS.get(kind, "The settings and scores of each replicate and method.")
        captions[name] = f"The table of {kind} of a dataset's scan." if name in scans else caption
    inputs = [Path(file) for file in task.inputs]
    publish_files(Path(task.results), files, inputs, job=task.job, captions=captions)


def _record_inputs(provenance: Provenance, parts: Sequence[object]) -> Provenance:
    """Add the digests of the user's files, and the versions of the libraries that they import."""
    loaded = [file for part in parts for file in getattr(part, "loaded_files", ())]
    inputs = hash_input_files(Config.parse(provenance.config), loaded)
    versions = provenance.versions | get_versions([], list_python_sources(inputs))
    omitted = list_omitted_files(loaded, inputs)
    update = {"inputs": inputs, "omitted_inputs": omitted, "versions": versions}
    return provenance.model_copy(update=update)


def publish_files(
    results: Path, files: dict[str, bytes], inputs: Sequence[Path] = (), **metadata: object
) -> None:
    """Write `files`, and delete those that only an earlier run published, except `inputs`."""
    legacy = [file for file in list_manifests(results) if file.name != MANIFEST]
    directory = OutputDirectory(
        results, MANIFEST, inputs=inputs, restore=True, other_manifests=legacy
    )
    directory.write(files, **metadata)
    for file in legacy:
        file.unlink()
        with suppress(OSError):
            file.parent.rmdir()
