"""The config schema, and the merging of files with `--config` values."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from entrospace.config.data import Bundled, ReadOptions, find_data_files
from entrospace.config.settings import StrictModel
from entrospace.config.sweeps import Cell, Name, Sweep
from entrospace.config.validation_errors import parse_model, suggest_name
from entrospace.config.yaml_file import read_entry, read_mapping, read_yaml
from entrospace.errors import InputError, prefix_input_errors

PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]


class Dataset(ReadOptions):
    """A table to scan: a file, or one that ships with scikit-learn."""

    name: Name
    path: str | None = None
    sklearn: Bundled | None = None
    subject_column: str | None = None
    time_column: str | None = None
    count_column: str | None = None
    ordinal: dict[str, list[str | int | float]] = {}


class FigureOptions(StrictModel):
    """Figure options. None keeps the figure's default."""

    width: float | None = Field(default=None, ge=2, le=40)
    height: float | None = Field(default=None, ge=1.5, le=40)
    font: str | None = None
    font_size: float | None = Field(default=None, ge=4, le=40)
    dpi: int | None = Field(default=None, ge=50, le=600)
    formats: tuple[Literal["png", "pdf", "svg"], ...] | None = Field(default=None, min_length=1)
    methods: list[str] | None = Field(default=None, min_length=1)
    scores: list[str] | None = Field(default=None, min_length=1)
    title: str | None = None
    labels: dict[str, str] | None = None
    colours: dict[str, str] | None = None


class CustomFigure(FigureOptions):
    """A figure of one sweep. The keys `x`, `y`, `hue` and `col` follow seaborn's `relplot`."""

    name: Name
    sweep: str
    kind: Literal["line", "heatmap"] = "line"
    x: str
    y: Annotated[str | list[str], Field(min_length=1)]
    value: str | None = None
    hue: str | list[str] = []
    col: str | None = None
    where: dict[str, Any] = {}
    x_scale: Literal["linear", "log"] | None = None
    y_scale: Literal["linear", "log"] | None = None
    limits: tuple[float, float] | None = None
    title: str | None = ""
    caption: str = ""

    @property
    def score_names(self) -> list[str]:
        return _to_list(self.value or self.y)

    @property
    def hue_names(self) -> list[str]:
        return _to_list(self.hue)

    def list_values(self, key: str) -> list[Any]:
        return _to_list(self.where[key])

    def select_cells(self, sweep: Sweep) -> list[Cell]:
        """Select the cells that satisfy `where`, by their settings as written or as validated."""
        selected = []
        for point, cell in zip(sweep.expand_points(), sweep.expand_cells(), strict=True):
            settings = cell.settings.model_dump(mode="json")
            if all(
                any(v in (settings[key], point.get(key, ...)) for v in (given, *_to_list(given)))
                for key, given in self.where.items()
                if key in settings
            ):
                selected.append(cell)
        return selected


def _to_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class Figures(FigureOptions):
    """Shared options, overrides for `each` figure by name, and `custom` figures."""

    each: dict[str, FigureOptions] = {}
    custom: list[CustomFigure] = []

    def resolve_options(self, name: str) -> dict[str, Any]:
        """Overlay the options of one figure on the shared ones. Labels and colours are merged."""
        layers = [self, *(f for f in self.custom if f.name == name), self.each.get(name)]
        options: dict[str, Any] = {}
        for layer in filter(None, layers):
            values = layer.model_dump(include=set(FigureOptions.model_fields), exclude_none=True)
            for key, value in values.items():
                options[key] = options.get(key, {}) | value if isinstance(value, dict) else value
        return options


class Config(StrictModel):
    seed: int = Field(ge=0)
    results: str = Field(min_length=1)
    sweeps: list[Sweep]
    datasets: list[Dataset] = []
    figures: Figures = Figures()

    @field_validator("results")
    @classmethod
    def _reject_braces(cls, results: str) -> str:
        if set(results) & set("{}"):
            raise InputError(
                f"expected a path without braces (Snakemake wildcards), got {results!r}"
            )
        return results

    @property
    def names(self) -> list[str]:
        """Names of the sweeps and datasets. Each is a target and a section of the report."""
        return [sweep.name for sweep in self.sweeps] + [table.name for table in self.datasets]

    @property
    def targets(self) -> list[str]:
        return [*self.names, *(figure.name for figure in self.figures.custom)]

    def find_cell(self, name: str) -> tuple[Sweep, Cell]:
        cells = {cell.name: (sweep, cell) for sweep in self.sweeps for cell in sweep.expand_cells()}
        if name not in cells:
            cause = suggest_name("cell", name, cells)
            raise InputError(f"{cause} Cells are named in the `cell` column of tables/STUDY.csv")
        return cells[name]

    def find_figure_owner(self, figure: str) -> str | None:
        """Find the sweep of a custom figure, or else the name that is the longest prefix."""
        if owners := [custom.sweep for custom in self.figures.custom if custom.name == figure]:
            return owners[0]
        starts = [name for name in self.names if figure.startswith(f"{name}_")]
        return max(starts, key=len, default=None)


class Provenance(StrictModel):
    """Inputs of a run: its config, seed, library versions and commit."""

    config: dict[str, Any]
    seed: int
    versions: dict[str, str]
    commit: str | None
    inputs: dict[str, str] | None = None  # SHA-256 digests of the user's files, by path.
    omitted_inputs: list[str] = []  # Files that the user's code read from outside the project.


def read_config(
    files: Sequence[Path] = (),
    overrides: Sequence[str] = (),
    *,
    values: Mapping[str, Any] | None = None,
) -> Config:
    """Read the default config, overridden by `files` and then by each KEY=VALUE.

    `values` replaces the contents of `files`, which then only locate relative paths.
    """
    merged = read_mapping(values or {}, Config)
    for file in files if values is None else ():
        merged |= read_yaml(file, Config)
    for entry in overrides:
        merged |= read_entry(entry, Config)
    defaults = read_yaml(PROJECT / "config" / "config.yaml", Config)
    if "sweeps" in merged:
        del defaults["datasets"]
    config = parse_model(Config, defaults | merged)
    config_directories = [Path(os.path.relpath(file.parent)) for file in reversed(files)]
    return _resolve_paths(config, [Path(), *config_directories])


def _resolve_paths(config: Config, directories: Sequence[Path]) -> Config:
    """Resolve relative paths against the working directory, then the config's directory."""

    def find_file(path: str | Path) -> Path:
        candidates = [directory / os.path.expanduser(path) for directory in directories]  # noqa: PTH111
        return next(filter(os.path.isfile, candidates), candidates[0])

    def find_call(call: str | None) -> str | None:
        location, _, name = (call or "").rpartition(":")
        return f"{find_file(location)}:{name}" if location.endswith(".py") else call

    def find_argument(word: str) -> str:
        elsewhere = os.path.isfile(path := find_file(word)) and not os.path.isfile(word)  # noqa: PTH113
        return str(path) if elsewhere else word

    values = config.model_dump()
    values["results"] = str(Path(config.results).expanduser())
    for dataset in values["datasets"]:
        dataset["path"] = dataset["path"] and str(find_file(dataset["path"]))
    for sweep, sweep_values in zip(config.sweeps, values["sweeps"], strict=True):
        with prefix_input_errors(f"sweep {sweep.name!r}"):
            if data := sweep_values["data"]:
                data["call"] = find_call(data["call"])
                if data["files"]:
                    has_truth = bool(data["labels"] or data["truth"])
                    data["files"] = find_data_files(data["files"], directories, has_truth)
                    data["truth"] = data["truth"] and str(find_file(data["truth"]))
            for score in sweep_values["scores"]:
                score["call"] = find_call(score["call"])
            for method, entry in zip(
                sweep.methods or [], sweep_values["methods"] or [], strict=True
            ):
                entry["call"] = find_call(method.call)
                entry["environment"] = method.environment and str(find_file(method.environment))
                with prefix_input_errors(f"method {method.name!r}: command"):
                    if (
                        words := list(map(find_argument, method.split_command()))
                    ) != method.split_command():
                        entry["command"] = shlex.join(words)
    return Config.parse(values)
