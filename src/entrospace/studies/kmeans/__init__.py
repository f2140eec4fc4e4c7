"""K-means on Gaussian mixtures, and criteria that select the number of clusters."""

from collections.abc import Collection

from pydantic import Field

from entrospace.config.data import GeneratorSettings
from entrospace.config.settings import StudySettings
from entrospace.config.study import Lazy, Study
from entrospace.errors import InputError

SINGLE_STARTS = ("random_start", "kmeans++")
GIGR_SELECTORS = ("most_stable", "gigr_resampling")
ALTERNATIVES = ("rand_resampling", "prediction_strength", "gap", "gap_maximum", "silhouette")
SELECTORS = ("choose_k", *GIGR_SELECTORS, *ALTERNATIVES)
# The minimum separation of separated clusters, in standard deviations.
SEPARATED = 6
_MAX_VALUES = 20_000_000


class Options(StudySettings):
    """The settings of the methods. Without `k`, k-means gets the true number of clusters."""

    k: int | None = Field(default=None, ge=1, le=30)
    runs: int = Field(default=10, ge=2, le=1000)
    k_max: int = Field(default=7, ge=2, le=30)

    def check(self, methods: Collection[str]) -> None:
        if "bayes" in methods:
            raise InputError("method 'bayes' requires the study's own mixtures, got 'data'")


class TableSettings(Options):
    table: str


class CallSettings(Options, GeneratorSettings):
    """The settings of the methods, and the keyword arguments of a generator."""


class Settings(Options):
    natural_clusters: int = Field(default=3, ge=1, le=30)
    k: int = Field(default=3, ge=1, le=30)
    separation: float = Field(default=8.0, gt=0, le=100)
    rows: int = Field(default=5000, ge=100, le=1_000_000)
    dimensions: int = Field(default=1, ge=1, le=1000)
    size_ratio: float = Field(default=1.0, ge=1, le=1000)
    width_ratio: float = Field(default=1.0, ge=1, le=1000)
    elongation: float = Field(default=1.0, ge=1, le=1000)

    def size(self) -> int:
        return self.rows * (self.runs + self.dimensions)

    def check(self, methods: Collection[str]) -> None:
        if (value_count := self.rows * self.dimensions) > _MAX_VALUES:
            raise InputError(
                f"rows * dimensions must be at most {_MAX_VALUES:,}, got {value_count:,}"
            )
        count = self.natural_clusters
        # The inverse weight of the smallest cluster.
        min_rows = sum(self.size_ratio ** (i / max(count - 1, 1)) for i in range(count))
        if self.rows < min_rows:
            raise InputError(
                f"size_ratio={self.size_ratio:g} with {count} clusters requires "
                f"rows >= {min_rows:.0f}, so that none is empty, got rows={self.rows}"
            )


STUDY = Study(
    settings=Settings,
    table_settings=TableSettings,
    generator_settings=CallSettings,
    exhibit=Lazy(".compute:build_example"),
    groups=("method",),
    methods=(*SINGLE_STARTS, "best_start", "bayes", "dips", *SELECTORS),
    default_methods=(*SINGLE_STARTS, "dips"),
    takes_clusterers=True,
    ranked_by=("right_k", "adjusted_rand"),
)
