"""The `Study` declaration, and its lookup by package name."""

import math
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from entrospace.config.data import GeneratorSettings
from entrospace.config.settings import Method, Seed, StudySettings
from entrospace.config.validation_errors import require_known_name

STUDIES_PACKAGE = "entrospace.studies"
UNIT_INTERVAL = (0.0, 1.0)
# The columns of the timings, which a figure can show like scores.
COST_LABELS = {
    "seconds": "Seconds per dataset",
    "cpu_seconds": "CPU seconds per dataset",
    "peak_mb": "Peak memory, MB",
}


@dataclass(frozen=True)
class Lazy[T]:
    """An object named as "MODULE:NAME", and imported only when it is needed.

    Planning then loads no numerical library, and an edit to a figure reruns no experiment. In a
    `Study`, a module that starts with a dot lies in the study's package.
    """

    name: str

    @property
    def module(self) -> str:
        return self.name.partition(":")[0]

    def load(self) -> T:
        target: T = pkgutil.resolve_name(self.name)
        return target


@dataclass(frozen=True)
class Score:
    """A numeric column of a study's table. Summaries and figures lead with the `main` ones.

    `yes_or_no` decides the kind of its intervals, which are cut to the range that it lies `within`.
    A score that is no mean has an `estimator`, which gives its value and interval from some rows.
    """

    label: str
    yes_or_no: bool = False
    main: bool = False
    within: tuple[float, float] = (-math.inf, math.inf)
    lower_is_better: bool = False
    estimator: Callable[[Any], tuple[float, float, float]] | None = None

    @property
    def limits(self) -> tuple[float, float]:
        return UNIT_INTERVAL if self.yes_or_no else self.within


@dataclass(frozen=True)
class Step:
    """The rule that scores a batch, and the module that the rule calls."""

    rule: str
    module: str


OUTLINE: Lazy[Any] = Lazy(f"{STUDIES_PACKAGE}.outline:OUTLINE")
EXPERIMENT = Step("experiment", "entrospace.execution.batches")


@dataclass(frozen=True, kw_only=True)
class Study:
    """One kind of experiment. Each package of `entrospace.studies` declares one as `STUDY`.

    By default `run` and `SCORES` are in the package's compute.py, `CLAIMS` in its claims.py, and
    `PRESENTATION` in its present.py.

    Attributes
    ----------
    settings
        The settings of one cell.
    scores
        Every score, by its column.
    claims, presentation
        A list of `evaluation.claims.Claim`, and a `paper.sweep.Presentation`. Without their
        files the study tests no claim, and its main scores are plotted along each axis.
    run
        `run(settings, seed, methods)` gives the rows of one replicate. The default `step` calls it.
    exhibit
        `exhibit(settings, seed, methods)` gives what figures show of a cell's first replicate.
    inspect
        `inspect(config, cell, replicate)` explains one dataset, as text and as files by name.
    groups
        The columns that tell the rows of one replicate apart.
    methods, default_methods
        The built-in methods that a sweep may name, and those that run when it names none.
    replaceable
        The built-in methods whose name an external method may take.
    step, external_step
        What scores a batch for the built-in methods together, and for one external method.
    takes_clusterers
        Whether `run` takes external methods, as clusterers. It then needs no `external_step`.
    pairs_methods
        Whether a row compares two methods, so that all of them run in one job.
    sequential
        Whether each replicate depends on those before it. `run` is then called with the first seed
        alone and yields each replicate's rows, and a cell's replicates share one job.
    check_method
        Checks the settings of a built-in method. Without it, none takes any.
    table_settings, generator_settings
        The settings of a cell whose `data` is a given table, or a generator. Without
        `table_settings`, a sweep takes no `data`. `run` gets the data as a fourth argument.
    ranked_by, ranked_rows
        The scores to rank a sweep's methods by, of which the first that the most methods have
        counts; and a pandas query for the rows that take part, if not all do.
    position
        The report lists the claims of studies in this order, and then by name.
    """

    settings: type[StudySettings]
    scores: Lazy[Mapping[str, Score]] = Lazy(".compute:SCORES")
    claims: Lazy[Sequence[Any]] = Lazy(".claims:CLAIMS")
    presentation: Lazy[Any] = Lazy(".present:PRESENTATION")
    run: Lazy[Callable[..., Any]] | None = Lazy(".compute:run")
    exhibit: Lazy[Callable[[Any, Seed, Sequence[Method]], Any]] | None = None
    inspect: Lazy[Callable[[Any, str, int], tuple[str, dict[str, bytes]]]] | None = None
    groups: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    default_methods: tuple[str, ...] = ()
    replaceable: tuple[str, ...] = ()
    step: Step = EXPERIMENT
    external_step: Step | None = None
    takes_clusterers: bool = False
    pairs_methods: bool = False
    sequential: bool = False
    check_method: Lazy[Callable[[Method], None]] | None = None
    table_settings: type[StudySettings] | None = None
    generator_settings: type[GeneratorSettings] = GeneratorSettings
    ranked_by: tuple[str, ...] = ()
    ranked_rows: str = ""
    position: int = 100

    @property
    def accepts_external_methods(self) -> bool:
        """Whether a sweep may name external methods."""
        return self.external_step is not None or self.takes_clusterers


@cache
def find_study(name: str) -> Study:
    """Import the study `name`, and make the module names of its lazy parts absolute."""
    package = f"{STUDIES_PACKAGE}.{require_known_name('study', name, _list_study_names())}"
    study = Lazy[Study](f"{package}:STUDY").load()
    parts: dict[str, Any] = {}
    for field, part in vars(study).items():
        if isinstance(part, Lazy) and part.name.startswith("."):
            parts[field] = Lazy(package + part.name)
    for field in ("claims", "presentation"):
        if getattr(study, field) == getattr(Study, field) and not find_spec(parts[field].module):
            parts[field] = Lazy(f"entrospace.paper.defaults:{field.upper()}")
    return replace(study, **parts)


def list_studies() -> dict[str, Study]:
    """Return all studies by name, in report order."""
    return {
        n: find_study(n) for n in sorted(_list_study_names(), key=lambda n: find_study(n).position)
    }


def _list_study_names() -> list[str]:
    modules = pkgutil.iter_modules(import_module(STUDIES_PACKAGE).__path__)
    return sorted(module.name for module in modules if module.ispkg)
