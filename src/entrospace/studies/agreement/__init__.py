"""GIGR between the families of clusterers on the same data."""

from typing import Literal

from pydantic import Field

from entrospace.config.data import GeneratorSettings
from entrospace.config.settings import StudySettings
from entrospace.config.study import Lazy, Study

Dataset = Literal[
    "blobs",
    "many_blobs",
    "skewed",
    "stripes",
    "moons",
    "rings",
    "iris",
    "wine",
    "breast_cancer",
    "digits",
]
# The value of `given` and `predicted` for the dataset's true labels.
TRUTH = "true_labels"


class Options(StudySettings):
    k: int | None = Field(default=None, ge=2, le=50)


class TableSettings(Options):
    table: str


class CallSettings(Options, GeneratorSettings):
    """`k`, and the keyword arguments of a generator."""


class Settings(Options):
    dataset: Dataset = "blobs"
    rows: int = Field(default=400, ge=100, le=100_000)

    def size(self) -> int:
        return 50 * self.rows


STUDY = Study(
    settings=Settings,
    table_settings=TableSettings,
    generator_settings=CallSettings,
    claims=Lazy(".present:CLAIMS"),
    groups=("given", "predicted"),
    methods=("centroid", "mixture", "hierarchical", "density", "graph", "grid"),
    takes_clusterers=True,
    pairs_methods=True,
    ranked_by=("rand",),
    ranked_rows=f"predicted == '{TRUTH}' and given != '{TRUTH}'",
)
