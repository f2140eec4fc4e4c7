"""A sweep, and the cells that it expands to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, field_validator

from entrospace.config.data import TABLE, DataSource
from entrospace.config.settings import CustomScore, Method, StrictModel, StudySettings, expand_grid
from entrospace.config.study import Score, find_study
from entrospace.hashing import compute_digest

# Names become targets and file names.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=60)]


@dataclass(frozen=True)
class Cell:
    """One combination of a sweep's axes. Its name stays while its settings do."""

    name: str
    settings: StudySettings
    data: DataSource | None = None


class Sweep(StrictModel):
    """Every combination of the values in `vary`, each replicated.

    An axis METHOD.SETTING varies that method alone. The other axes make the cells.
    """

    name: Name
    study: str = "recovery"
    title: str | None = None
    replicates: int = Field(default=20, ge=1, le=100_000)
    data: DataSource | None = None
    vary: dict[str, list[Any]] = {}
    fixed: dict[str, Any] = {}
    methods: list[Method] | None = Field(default=None, min_length=1)
    questions: list[str] | None = None
    score: str | None = None
    scores: list[CustomScore] = []

    @field_validator("methods", mode="before")
    @classmethod
    def _expand_method_names(cls, methods: Any) -> Any:
        if not isinstance(methods, list):
            return methods
        return [{"name": method} if isinstance(method, str) else method for method in methods]

    def get_methods(self) -> list[Method]:
        defaults = find_study(self.study).default_methods
        return self.methods or [Method(name=name) for name in defaults]

    def load_scores(self) -> dict[str, Score]:
        """Return the sweep's custom scores, followed by those of its study."""
        custom = {
            score.name: Score(
                score.label or score.name[0].upper() + score.name[1:].replace("_", " "),
                yes_or_no=score.yes_or_no,
                main=True,
                within=score.within or Score.within,
                lower_is_better=score.lower_is_better,
            )
            for score in self.scores
        }
        return custom | dict(find_study(self.study).scores.load())

    def get_data_axes(self) -> dict[str, list[Any]]:
        """Return the axes that define the cells, with their values."""
        tables = {TABLE: list(self.data.split_tables())} if self.data and not self.data.call else {}
        return tables | {axis: values for axis, values in self.vary.items() if "." not in axis}

    def get_method_axes(self) -> dict[str, list[Any]]:
        return {axis: values for axis, values in self.vary.items() if "." in axis}

    def get_settings_model(self) -> type[StudySettings]:
        study = find_study(self.study)
        if self.data is None or study.table_settings is None:
            return study.settings
        return study.generator_settings if self.data.call else study.table_settings

    def expand_points(self) -> list[dict[str, Any]]:
        """Return the unvalidated settings of each cell."""
        fixed = {key: value for key, value in self.fixed.items() if "." not in key}
        return [fixed | point for point in expand_grid(self.get_data_axes())]

    def expand_cells(self) -> list[Cell]:
        model, tables = self.get_settings_model(), self.data.split_tables() if self.data else {}
        return [
            Cell(
                f"{self.name}-{compute_digest((settings := model.parse(point)).model_dump())[:10]}",
                settings,
                tables[point[TABLE]] if tables else self.data,
            )
            for point in self.expand_points()
        ]

    def expand_variants(self, method: Method) -> list[Method]:
        """Return a copy of `method` for each point in the grid of its axes."""
        axes = {key: [value] for key, value in self.fixed.items()} | self.vary
        method_axes = {
            key.rpartition(".")[2]: axes[key] for key in axes if get_axis_method(key) == method.name
        }
        return [method.with_settings(point) for point in expand_grid(method_axes)]

    def group_methods_by_job(self) -> list[list[Method]]:
        """Group built-in methods at their defaults into one job; any other runs alone."""
        variants = {method.name: self.expand_variants(method) for method in self.get_methods()}
        if (study := find_study(self.study)).pairs_methods:
            return [list(group.values()) for group in expand_grid(variants)]
        methods = [method for group in variants.values() for method in group]
        defaults = [method for method in methods if method == Method(name=method.name)]
        # A study that names no built-in methods always runs one job without external methods.
        shared = (
            [sorted(defaults, key=lambda method: method.name)]
            if defaults or not study.methods
            else []
        )
        return shared + [[method] for method in methods if method not in defaults]

    def get_method_axis_values(self, group: Sequence[Method]) -> dict[str, Any]:
        """Return the value of `group` on each method axis, or None."""
        settings = {f"{m.name}.{key}": value for m in group for key, value in m.settings.items()}
        return {axis: settings.get(axis) for axis in self.get_method_axes()}


def get_axis_method(axis: str) -> str:
    """Return METHOD for an axis METHOD.SETTING, and "" for a data axis."""
    return axis.rpartition(".")[0]
