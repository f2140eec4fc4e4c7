"""The experiments of Carr's notes: the paper's table, and sections 6.1 to 6.3."""

from typing import Any

from pydantic import field_validator

from entrospace.config.settings import StudySettings
from entrospace.config.study import Lazy, Study
from entrospace.config.validation_errors import require_known_name

# The position of the clusters and the classing, by section of the notes.
EXPERIMENTS = {
    "6.1": (0.0, "nested_means"),
    "6.2": (2.0, "nested_means"),
    "6.3": (2.0, "equal_count"),
}


class Settings(StudySettings):
    experiment: str = "6.1"

    @field_validator("experiment", mode="before")
    @classmethod
    def _check_experiment(cls, experiment: Any) -> str:
        return require_known_name("experiment", str(experiment), EXPERIMENTS)


STUDY = Study(settings=Settings, exhibit=Lazy(".compute:build_example"), position=1)
