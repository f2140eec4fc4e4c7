"""The detection boundary: the smallest cluster that a method finds in 80% of tables."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from entrospace.config.settings import StudySettings
from entrospace.config.study import Lazy, Study
from entrospace.config.validation_errors import require_known_name
from entrospace.errors import InputError
from entrospace.studies import recovery
from entrospace.studies.recovery import settings as planted
from entrospace.synthetic.subspaces import ClusterRecipe

MIN_CLUSTER_ROWS = 2
MAX_CLUSTER_FRACTION = 0.5
# These settings mean the same as in the recovery study.
_SHARED_SETTINGS = planted.Settings.model_fields.keys() - {"clusters"}


class Settings(StudySettings):
    """One cluster of unknown size, whose centre is uniform on `centre` +- `centre_range` / 2.

    `change` replaces other settings, so that one axis can vary several of them, one at a time.
    With `null_tables`, each method's alpha is calibrated on that many tables without a cluster.
    """

    change: dict[str, Any] = {}
    rows: int = 10_000
    variables: int = 15
    cluster_variables: int = Field(default=3, ge=2)
    sd: float = Field(default=0.05, gt=0)
    centre: float = 0.5
    centre_range: float = Field(default=1.0, ge=0)
    background: str = "normal"
    background_correlation: float | None = None
    rotation: float = 0.0
    rotated_variables: int | None = None
    n_classes: int | None = None
    rows_per_cell: float | None = None
    classings: list[Literal["nested_means", "equal_count"]] = Field(
        default=["nested_means", "equal_count"], min_length=1
    )
    alpha: float = 0.05
    null_tables: int = Field(default=0, ge=0, le=100_000)

    @model_validator(mode="before")
    @classmethod
    def _apply_change(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(change := values.get("change"), dict):
            return values
        for name in change:
            require_known_name("key of change", name, cls.model_fields.keys() - {"change"})
        return values | change

    @model_validator(mode="after")
    def _check_cluster(self) -> Self:
        if len(set(self.classings)) < len(self.classings):
            raise InputError(f"classings must be distinct, got {self.classings}")
        self.plant_cluster(MIN_CLUSTER_ROWS, self.centre)
        return self

    @property
    def is_standard(self) -> bool:
        """Whether the formulas' assumptions hold: a normal background, and no rotation."""
        return self.background == "normal" and not (self.rotation or self.rotated_variables)

    def plant_cluster(self, cluster_rows: int, centre: float) -> planted.Settings:
        """Return the recovery study's settings for a table with a cluster of this size, or none."""
        variables = tuple(range(1, self.cluster_variables + 1))
        clusters = (ClusterRecipe(variables, cluster_rows, centre, self.sd),) * bool(cluster_rows)
        shared = {name: value for name, value in self if name in _SHARED_SETTINGS}
        return planted.Settings(clusters=clusters, **shared)

    def size(self) -> int:
        return self.plant_cluster(0, 0).size()


STUDY = Study(
    settings=Settings,
    groups=("method", "classing"),
    methods=recovery.STUDY.methods,
    default_methods=("mce_threshold", "mce", "find_blocks", "find_clusters"),
    replaceable=recovery.STUDY.replaceable,
    takes_clusterers=True,
    check_method=Lazy(f"{recovery.__name__}.methods:check_method"),
    sequential=True,
    position=2,
)
