import math
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from entrospace.config.settings import Seed, StrictModel, StudySettings
from entrospace.config.validation_errors import require_known_name
from entrospace.errors import InputError
from entrospace.synthetic.backgrounds import CORRELATED, INDEPENDENT
from entrospace.synthetic.subspaces import (
    NOTES_CLUSTERS,
    ClusterRecipe,
    Dataset,
    DrawnBackground,
    check_fit,
    draw_background,
    plant_clusters,
)

if TYPE_CHECKING:
    import pandas as pd

_MAX_VALUES = 200_000_000
_CELL_SCORES = ["cell_match", "one_minus_rnia"]
_ROW_SCORES = ["cluster_f1", "adjusted_rand", "adjusted_mutual_info", "right_k", "clusters_found"]
# The first of these that applies says which answer is best.
RANKED_BY = ("cell_match", "adjusted_rand", "block_f1")

BIN_OPTIONS = ("n_classes", "rows_per_cell")
_MAX_BINS = 1000
# An unset setting is left out of a cell's name and of its table.
_OPTIONAL: dict[str, Any] = {"exclude_if": lambda value: value is None}

ClassCount = Annotated[int | None, Field(ge=2, le=_MAX_BINS)]
RowsPerCell = Annotated[float | None, Field(ge=1, **_OPTIONAL)]
RotatedVariables = Annotated[int | None, Field(ge=2, **_OPTIONAL)]
Correlation = Annotated[float | None, Field(ge=0, lt=1, **_OPTIONAL)]
AtLeastTwo = Annotated[int, Field(ge=2)]
Alpha = Annotated[float, Field(gt=0, lt=1)]


class Options(StrictModel):
    """The options of the built-in methods."""

    n_classes: ClassCount = None
    rows_per_cell: RowsPerCell = None
    alpha: Alpha = 0.05

    def get_bin_count(self, rows: int) -> int | None:
        """Return the requested number of bins in a table of `rows`, or None for the notes' rule."""
        if self.rows_per_cell is None:
            return self.n_classes
        return min(max(2, math.isqrt(int(rows / self.rows_per_cell))), _MAX_BINS)


def merge_options(cell: Mapping[str, Any], method: Mapping[str, Any]) -> Options:
    """Merge a cell's options with a method's, whose number of bins replaces the cell's."""
    merged = {**cell, **dict.fromkeys(BIN_OPTIONS if method.keys() & BIN_OPTIONS else ()), **method}
    return Options.parse({name: merged[name] for name in Options.model_fields if name in merged})


def check_bin_options(n_classes: int | None, rows_per_cell: float | None) -> None:
    """Raise an InputError if both ways of setting the number of bins are used."""
    if n_classes and rows_per_cell:
        raise InputError(
            f"expected n_classes or rows_per_cell, got both: {n_classes} and {rows_per_cell:g}"
        )


class TableSettings(StudySettings):
    """The settings of a cell whose data is a file or a bundled table."""

    table: str
    n_classes: ClassCount = None
    rows_per_cell: RowsPerCell = None
    alpha: Alpha = 0.05

    def check(self, methods: Collection[str]) -> None:
        check_bin_options(self.n_classes, self.rows_per_cell)


class Settings(StudySettings):
    rows: int = Field(default=10_000, ge=20, le=10_000_000)
    variables: int = Field(default=15, ge=3, le=5000)
    clusters: tuple[ClusterRecipe, ...] = NOTES_CLUSTERS
    background: str = "normal"
    background_correlation: Correlation = None
    position: float = 0.0
    density: float = Field(default=1.0, gt=0)
    spread: float = Field(default=1.0, gt=0)
    rotation: float = Field(default=0.0, ge=-360, le=360)
    rotated_variables: RotatedVariables = None
    n_classes: ClassCount = None
    rows_per_cell: RowsPerCell = None
    alpha: Alpha = 0.05

    @field_validator("background")
    @classmethod
    def _check_background(cls, background: str) -> str:
        return require_known_name("background", background, INDEPENDENT | CORRELATED)

    @model_validator(mode="after")
    def _check_clusters(self) -> Self:
        if self.rows * self.variables > _MAX_VALUES:
            raise InputError(f"rows times variables is more than the limit of {_MAX_VALUES:,}")
        rotations = self.rotation, self.rotated_variables
        check_fit(self.rows, self.variables, self.clusters, self.density, *rotations)
        check_bin_options(self.n_classes, self.rows_per_cell)
        return self

    def size(self) -> int:
        return self.rows * self.variables + 4 * self.variables**2

    def check(self, methods: Collection[str]) -> None:
        if "triples" in methods:
            from entrospace.subspaces.triples import check_triples

            check_triples(self.rows, self.variables)

    @staticmethod
    def finalize_table(table: pd.DataFrame) -> pd.DataFrame:
        """An empty or failed answer misses all that its method's other answers are scored on."""

        def is_ever_true(column: pd.Series) -> pd.Series:
            return column.astype(bool).groupby(table["method"]).transform("any")

        rowless, labelled = is_ever_true(table.pop("rowless")), is_ever_true(table.pop("labelled"))
        table.loc[rowless, _CELL_SCORES] = math.nan
        table.loc[rowless & ~labelled, _ROW_SCORES] = math.nan
        ranks = is_ever_true(table["pair_auroc"].notna()) | ~is_ever_true(table["error"].isna())
        unranked = ranks & table.pop("ranks_pairs").astype(bool) & table["pair_auroc"].isna()
        table.loc[unranked, "pair_auroc"] = 0.5
        return table

    def generate_dataset(
        self, seed: Seed, draw: Callable[..., DrawnBackground] = draw_background
    ) -> Dataset:
        """Generate the data of `subspace_clusters`, which depend on no option of a method."""
        shape, rotations = (self.rows, self.variables), (self.rotation, self.rotated_variables)
        drawn = draw(self.background, self.background_correlation, shape, seed)
        return plant_clusters(
            drawn, self.clusters, self.position, self.density, self.spread, *rotations
        )
