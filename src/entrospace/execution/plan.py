"""The jobs of a config, each named by a digest of everything that determines its result."""

import json
import math
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from itertools import batched, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from entrospace import __version__
from entrospace.config.limits import MAX_BATCHES
from entrospace.config.model import PROJECT, Config, Dataset, Figures, Provenance
from entrospace.config.settings import Method
from entrospace.config.study import OUTLINE, find_study, list_studies
from entrospace.config.sweeps import Cell, Sweep
from entrospace.errors import InputError
from entrospace.execution.cache import BATCH_NAME
from entrospace.execution.digests import compute_source_digest, get_versions
from entrospace.execution.methods.loaded_files import compute_method_digest
from entrospace.execution.publishing import find_published_job
from entrospace.execution.storage import load_result
from entrospace.hashing import compute_digest, compute_file_digest

_BATCH_REPLICATES = 20
_MAX_BATCH_VALUES = 30_000_000
_VALUES_PER_THREAD, _MAX_THREADS = 5_000_000, 4
_VALUES_PER_MINUTE = 10_000_000
# Snakemake's scheduling time is quadratic in the jobs. Beyond this count a sweep's batches grow,
# and then those of several cells share a job: a pack.
_TARGET_BATCHES_PER_SWEEP = 128
_MAX_PACK_VALUES = 5_000_000
# A pack is named as a batch with an empty range of replicates.
_PACK_SUFFIX = "_0_0"
# Cluster requests for an external method: seconds per dataset if it has no `timeout`, and memory.
_EXTERNAL_SECONDS, _EXTERNAL_MEM_MB = 60, 2000
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class Job:
    """The task of a step function, the code that it depends on, and its resource estimates.

    `size` is the number of values per replicate, and `external_seconds` the time that external
    methods may take per replicate.
    """

    task: dict[str, Any]
    code: dict[str, Any]
    inputs: Sequence[str] = ()
    size: int = 0
    replicates: int = 0
    external_seconds: float = 0
    sequential: bool = False  # whether it holds one replicate at a time
    min_threads: int = 1

    def to_json(self) -> str:
        return json.dumps({"task": self.task, **self.code})

    @property
    def threads(self) -> int:
        return min(_MAX_THREADS, max(self.min_threads, 1 + self.size // _VALUES_PER_THREAD))

    @property
    def mem_mb(self) -> int:
        """Memory for the libraries and for three float64 copies of each value."""
        external = _EXTERNAL_MEM_MB * bool(self.external_seconds)
        resident = 1 if self.sequential else self.replicates
        return 700 + external + self.size * (resident + 1) * 24 // 1_000_000

    @property
    def minutes(self) -> int:
        """One minute for start-up and compilation, plus a multiple of the slowest study's time."""
        built_in = (self.replicates + 0.1) * (self.size + 1) / _VALUES_PER_MINUTE
        return 1 + math.ceil(built_in + self.replicates * self.external_seconds / 60)


@dataclass(frozen=True)
class PlannedReport:
    """The output path of a report job, and whether the manifest shows it as published intact."""

    output: str
    is_published: bool


class Plan:
    """All jobs of `config`. `batches` pairs the name of each batch with that of its cell.

    With `renew`, failed or outdated batches of external methods are planned again under new
    names. A cluster node plans without it, and so accepts the names that the main process chose.
    Without `pack`, each batch has its own job.
    """

    def __init__(self, config: Config, *, renew: bool = True, pack: bool = True) -> None:
        self.config, self._renew, self._pack = config, renew, pack
        self.results = Path(config.results)
        self.work = self.results / "work"
        self.batches: list[tuple[str, str]] = []
        # With few sweeps, cores would idle while the figures are drawn, so these jobs take them.
        self._figure_threads = _MAX_THREADS // len(config.names)
        self._attempt = f"{time.time_ns():x}"
        self._jobs: dict[str, Job] = {}
        self._method_digests: dict[tuple[str | None, ...], str] = {}
        self._environments: dict[str, list[Method]] = {}
        self._describe_code = cache(_describe_code)
        self._hash_file = cache(lambda n: Path(n).is_file() and compute_file_digest(Path(n)))
        stored = sorted(self.work.glob("batches/*/*_*_*.zip"))
        self._stored = {path.stem for path in stored}
        self._packs = _read_pack_members(stored) if pack else {}
        self._finished = _index_batches(self._stored.union(*self._packs.values()))
        self._outputs = {sweep.name: self._add_sweep(sweep) for sweep in config.sweeps}
        self._outputs |= {table.name: self._add_dataset(table) for table in config.datasets}
        self._reports = {frozenset(config.names): self._add_report(config.names)}

    def get_job(self, name: str) -> Job:
        """Look up a job. A batch is named DIGEST_START_STOP, perhaps followed by an attempt."""
        if name in self._jobs:
            return self._jobs[name]
        digest, start, stop, *_ = name.split("_")
        job, bounds = self._jobs[digest], {"start": int(start), "stop": int(stop)}
        return replace(job, task=job.task | bounds, replicates=int(stop) - int(start))

    def get_report(self, targets: Collection[str] = ()) -> PlannedReport:
        """Plan the report on the sweeps that `targets` need, and on those that are finished."""
        names = self.config.names
        owners = set(map(self._find_target_owner, targets))
        if owners and owners <= set(names):
            names = [n for n in names if n in owners or Path(self._outputs[n][0]).exists()]
        if frozenset(names) not in self._reports:
            self._reports[frozenset(names)] = self._add_report(names)
        return self._reports[frozenset(names)]

    def list_names(self) -> set[str]:
        """List the names of all jobs, and of the directories of cached answers."""
        return {*self._jobs, *self._method_digests.values(), *(name for name, _ in self.batches)}

    def find_required_environments(self, names: Collection[str]) -> dict[str, str]:
        """Map each environment file that the jobs `names` need to the name of a method."""
        groups = [self._environments.get(name.partition("_")[0], ()) for name in names]
        return {m.environment: m.name for group in groups for m in group if m.environment}

    def _find_target_owner(self, target: str) -> str | None:
        """Find the one sweep or dataset that a target needs: itself, or that of a figure."""
        path = Path(target)
        if path.parent.resolve() == (self.results / "figures").resolve():
            return self.config.find_figure_owner(path.stem)
        custom = {figure.name: figure.sweep for figure in self.config.figures.custom}
        return custom.get(target, target)

    def _add_job(self, directory: str, job: Job, *identity: Any) -> str:
        digest = compute_digest(directory, job.code["source"], *identity)
        self._jobs[digest] = job
        return digest

    def _get_path(self, directory: str, name: str) -> str:
        return f"{self.work}/{directory}/{name}.zip"

    def _add_sweep(self, sweep: Sweep) -> list[str]:
        """Plan a sweep's jobs, and return the outputs that the report reads."""
        groups, cells = sweep.group_methods_by_job(), sweep.expand_cells()
        identities, batches, packable = [], [], defaultdict[tuple[str, str], list[str]](list)
        for cell in cells:
            for methods in groups:
                directory, digest = self._add_cell(sweep, cell, methods)
                external = any(m.is_external for m in methods) or bool(cell.data and cell.data.call)
                external |= bool(sweep.scores)
                planned = self._iter_batches(directory, digest, sweep, len(cells), external)
                names = list(islice(planned, MAX_BATCHES + 1))
                if len(self.batches) + len(names) > MAX_BATCHES:
                    raise InputError(
                        f"sweep {sweep.name!r}: the config needs more than the limit of "
                        f"{MAX_BATCHES:,} batches; reduce replicates, vary or the data's size"
                    )
                # The files that external code loads are known only afterwards, so attempts differ.
                identities += names if external else [digest]
                if external or not self._pack:
                    batches += [self._get_path(directory, name) for name in names]
                else:
                    packable[directory, self._jobs[digest].code["source"]] += names
                self.batches += [(name, cell.name) for name in names]
        pack_length = len(cells) * len(groups) // _TARGET_BATCHES_PER_SWEEP
        for (directory, _), names in packable.items():
            batches += [
                self._get_path(directory, n) for n in self._pack_batches(names, pack_length)
            ]
        size = len(cells) * sweep.replicates * max(sum(map(len, groups)), 1) * 20
        study = find_study(sweep.study)
        code = self._describe_code(f"{__package__}.gather", f"entrospace.studies.{sweep.study}")
        job = Job(sweep.model_dump(), code, batches, size)
        summary = self._get_path("summarize", self._add_job("summarize", job, job.task, identities))
        parts = (study.scores, study.claims, study.presentation)
        code = self._describe_code("entrospace.paper.sweep", *(part.module for part in parts))
        options = self._select_figures(sweep.name).model_dump()
        job = Job(options, code, [summary], size, min_threads=self._figure_threads)
        digest = self._add_job("figures", job, job.task, Path(summary).name)
        return [summary, self._get_path("figures", digest)]

    def _add_cell(self, sweep: Sweep, cell: Cell, methods: list[Method]) -> tuple[str, str]:
        """Plan one cell for the `methods` that share a job. Return its directory and digest."""
        settings, data = cell.settings.model_dump(mode="json"), cell.data
        task = {"study": sweep.study, "settings": settings, "seed": self.config.seed}
        task |= {"methods": [method.model_dump() for method in methods]}
        study, external = find_study(sweep.study), [m for m in methods if m.is_external]
        step = study.external_step if external and study.external_step else study.step
        modules = [f"entrospace.studies.{sweep.study}"]
        modules += [part.module for part in (study.run, study.exhibit) if part]
        files = [file for m in external if not m.environment for file in m.list_python_files()]
        if sweep.scores:
            task["scores"] = [
                s.model_dump(exclude={"label", "lower_is_better"}) for s in sweep.scores
            ]
            files += [file for score in sweep.scores for file in score.list_python_files()]
        if data:
            task["data"] = data.model_dump()
            files += data.list_paths()
            files += Method(name="generator", call=data.call).list_python_files()
        code = self._describe_code(step.module, *modules, files=tuple(files))
        size = max(cell.settings.size(), data.size() if data else 0)
        seconds = sum((m.timeout or _EXTERNAL_SECONDS) * len(m.expand_best_of()) for m in external)
        answers = {"answers": f"{self.work}/answers"}
        job = Job(task | answers, code, (), size, 1, seconds, study.sequential)
        directory = f"batches/{step.rule}"
        digest = self._add_job(directory, job, task, list(map(self._hash_method, external)))
        self._environments[digest] = external
        return directory, digest

    def _hash_method(self, method: Method) -> str:
        key = (method.call, method.command, method.environment)
        if key not in self._method_digests:
            self._method_digests[key] = compute_method_digest(method)
        return self._method_digests[key]

    def _iter_batches(
        self, directory: str, digest: str, sweep: Sweep, cell_count: int, external: bool
    ) -> Iterator[str]:
        """Cover the replicates with finished batches where possible, and aligned ones elsewhere."""
        length = math.ceil(cell_count * sweep.replicates / _TARGET_BATCHES_PER_SWEEP)
        if length > _BATCH_REPLICATES:  # Equal lengths leave no short last batch.
            length = math.ceil(sweep.replicates / max(1, sweep.replicates // length))
        max_length = max(1, _MAX_BATCH_VALUES // self._jobs[digest].size)
        length = min(max(length, _BATCH_REPLICATES), max_length)
        length = sweep.replicates if self._jobs[digest].sequential else length
        finished, start = self._finished.get(digest, {}), 0
        while start < sweep.replicates:
            aligned = (start, min(sweep.replicates, (start // length + 1) * length))
            covering = [span for span in finished if span[0] <= start < span[1]]
            span = max(covering, key=lambda span: span[::-1], default=aligned)
            name = finished.get(span)
            if name and not (external and self._is_outdated(self._get_path(directory, name))):
                yield name
            else:
                yield f"{digest}_{span[0]}_{span[1]}" + f"_{self._attempt}" * external
            start = span[1]

    def _pack_batches(self, names: list[str], length: int) -> list[str]:
        """Group the batches `names` into jobs: finished packs, then new ones of up to `length`."""
        pending, packs = dict.fromkeys(names), []
        for members in self._packs.values():
            if all(name in pending for name in members):
                packs.append(members)
                for name in members:
                    del pending[name]
        if length > 1:
            values = max(job.size * job.replicates for job in map(self.get_job, names))
            length = min(length, _MAX_PACK_VALUES // values)
        packs += [(name,) for name in pending if name in self._stored]
        packs += batched(
            [n for n in pending if n not in self._stored], max(length, 1), strict=False
        )
        return [self._add_pack(members) if len(members) > 1 else members[0] for members in packs]

    def _add_pack(self, members: Sequence[str]) -> str:
        name, jobs = compute_digest(members) + _PACK_SUFFIX, list(map(self.get_job, members))
        task = {"members": members, "tasks": [job.task for job in jobs]}
        self._jobs[name] = Job(task, jobs[0].code, (), sum(j.size * j.replicates for j in jobs), 1)
        return name

    def _is_outdated(self, path: str) -> bool:
        if not self._renew:
            return False
        result = load_result(path)
        return result.retry or any(self._hash_file(f) != d for f, d in result.loaded.items())

    def _add_dataset(self, dataset: Dataset) -> list[str]:
        # A value takes about ten bytes as text, and about three in a compressed file.
        file = Path(dataset.path or "")
        size = file.stat().st_size // (10 if file.suffix.lower() in _TEXT_SUFFIXES else 3)
        figures = self._select_figures(dataset.name)
        task = {"dataset": dataset.model_dump(), "figures": figures.model_dump()}
        files = (dataset.path,) if dataset.path else ()
        code = self._describe_code(f"{__package__}.datasets", files=files)
        job = Job(task, code, (), size, min_threads=self._figure_threads)
        return [self._get_path("scan", self._add_job("scan", job, task))]

    def _select_figures(self, name: str) -> Figures:
        """Return the figure options without the entries of other sweeps and datasets."""
        figures, find_owner = self.config.figures, self.config.find_figure_owner
        each = {key: options for key, options in figures.each.items() if find_owner(key) == name}
        custom = [figure for figure in figures.custom if figure.sweep == name]
        return figures.model_copy(update={"each": each, "custom": custom})

    def _add_report(self, names: Sequence[str]) -> PlannedReport:
        """Plan the report job. Unless it is published intact, it gets a name that is new."""
        claims = [study.claims.module for study in list_studies().values()]
        code = self._describe_code(f"{__package__}.publishing", OUTLINE.module, *claims)
        codes = {c["source"]: c for c in (code, *(j.code for j in self._jobs.values()))}.values()
        provenance = Provenance(
            config=self.config.model_dump(exclude_defaults=True),
            seed=self.config.seed,
            versions={"entrospace": __version__, "snakemake": metadata.version("snakemake")}
            | get_versions({module for each in codes for module in each["modules"]}),
            commit=_read_commit(),
        )
        parts = [part for name in names for part in self._outputs[name]]
        task: dict[str, Any] = {"provenance": provenance.model_dump()}
        digest = compute_digest(code["source"], task, [Path(part).name for part in parts])
        published = find_published_job(self.results, digest)
        name = published or f"{digest}-{self._attempt}"
        inputs = sorted({file for each in codes for file in each["files"]})
        task |= {"results": str(self.results), "job": name, "inputs": inputs}
        self._jobs[name] = Job(task, code, parts)
        return PlannedReport(self._get_path("report", name), bool(published))


def _describe_code(*modules: str, files: Sequence[str] = ()) -> dict[str, Any]:
    names = [f"{__package__}.job", *modules]
    return {"modules": names, "files": files, "source": compute_source_digest(names, files)}


def _read_pack_members(files: Sequence[Path]) -> dict[str, tuple[str, ...]]:
    """Map each pack among `files` to the names of its batches."""
    packs = {}
    for file in files:
        if file.stem.endswith(_PACK_SUFFIX):
            with suppress(BadZipFile), ZipFile(file) as archive:
                packs[file.stem] = tuple(archive.comment.decode().split())
    return {n: members for n, members in packs.items() if n.startswith(compute_digest(members))}


def _index_batches(stored: Collection[str]) -> dict[str, dict[tuple[int, int], str]]:
    """Map each cell digest and range of replicates to the name of its latest attempt."""
    names: dict[str, dict[tuple[int, int], str]] = defaultdict(dict)
    for name in sorted(stored):
        if match := re.fullmatch(BATCH_NAME, name):
            names[match[1]][int(match[2]), int(match[3])] = name
    return names


def _read_commit() -> str | None:
    if not (PROJECT / ".git").exists():
        return None
    try:
        git = ["git", "-C", str(PROJECT), "rev-parse", "HEAD"]
        return subprocess.run(git, capture_output=True, text=True, check=True).stdout.strip()
    except OSError, subprocess.CalledProcessError:
        return None
