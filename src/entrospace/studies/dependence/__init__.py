"""GIGR between two tables, beside the usual tests of dependence."""

import math
from collections.abc import Collection
from typing import Literal

from pydantic import Field

from entrospace.config.data import GeneratorSettings
from entrospace.config.settings import StudySettings
from entrospace.config.study import Study
from entrospace.errors import InputError

Relation = Literal[
    "independent", "linear", "parabola", "ring", "categorical", "dna",
    "slope", "sum", "bowl", "wave", "funnel", "checkerboard",
]  # fmt: skip
Clusterer = Literal["centroid", "mixture", "hierarchical", "density", "graph", "grid"]
# Tests whose time is quadratic in the rows, and their row limit.
QUADRATIC, MAX_QUADRATIC_ROWS = ("distance_correlation", "hsic", "hsic_aggregated", "mgc"), 2000


class Options(StudySettings):
    """Settings of the tests, for any data."""

    clusterer: Clusterer = "centroid"
    k: int | None = Field(default=None, ge=1)
    alpha: float = Field(default=0.05, ge=0.002, lt=1)
    shuffles: int | None = Field(default=None, ge=1, le=100_000)

    @property
    def permutations(self) -> int:
        """Number of permutations: `shuffles`, or by default 10 / `alpha` - 1."""
        return self.shuffles or math.ceil(10 / self.alpha) - 1

    def check(self, methods: Collection[str]) -> None:
        if 1 / (self.permutations + 1) > self.alpha:
            raise InputError(f"shuffles={self.shuffles} gives no p-value as low as {self.alpha}")


class TableSettings(Options):
    table: str


class CallSettings(Options, GeneratorSettings):
    """The tests' settings. Any other key is an argument of the generator."""


class Settings(Options):
    relation: Relation = "ring"
    rows: int = Field(default=500, ge=20, le=100_000)
    noise: float = Field(default=0.1, ge=0, le=10)
    irrelevant: int = Field(default=0, ge=0, le=1000)
    rotation: float = Field(default=0, ge=0, le=90)

    def size(self) -> int:
        return (20 + self.irrelevant) * self.rows

    def check(self, methods: Collection[str]) -> None:
        super().check(methods)
        if self.irrelevant and self.relation == "dna":
            raise InputError("irrelevant must be 0 for relation dna, which has no columns")
        if self.rotation and self.relation in ("categorical", "dna"):
            raise InputError(f"rotation must be 0 for {self.relation}, which is not numeric")
        check_row_count(self.rows, methods)


def check_row_count(row_count: int, methods: Collection[str]) -> None:
    """Raise an InputError if a quadratic method is among `methods` and `row_count` is too large."""
    if row_count > MAX_QUADRATIC_ROWS and (slow := [m for m in methods if m in QUADRATIC]):
        limit = f"takes at most {MAX_QUADRATIC_ROWS:,}, got {row_count:,}"
        raise InputError(f"{slow[0]} compares all pairs of rows, and {limit}")


STUDY = Study(
    settings=Settings,
    table_settings=TableSettings,
    generator_settings=CallSettings,
    groups=("method",),
    methods=("gigr", "table_gigr", "canonical_correlation", *QUADRATIC),
    default_methods=("gigr", "canonical_correlation"),
    takes_clusterers=True,
    ranked_by=("detected",),
    ranked_rows="relation != 'independent'",
)
