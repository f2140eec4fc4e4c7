"""Type I error rates of `find_blocks` and `find_clusters` on data without clusters."""

from collections.abc import Callable
from typing import Any

from pydantic import Field, field_validator

from entrospace.config.settings import StudySettings
from entrospace.config.study import Lazy, Study
from entrospace.config.validation_errors import require_known_name
from entrospace.synthetic.backgrounds import INDEPENDENT, SMOOTH
from entrospace.synthetic.dependent_rows import DEPENDENT_ROWS, generate_sorted_factor

RELATED_COLUMNS = {**SMOOTH, "correlated_sorted": generate_sorted_factor}
BACKGROUNDS: dict[str, Callable[..., Any]] = {**INDEPENDENT, **DEPENDENT_ROWS, **RELATED_COLUMNS}


class Settings(StudySettings):
    background: str = "normal"
    rows: int = Field(default=1000, ge=20, le=1_000_000)
    variables: int = Field(default=8, ge=2, le=500)
    alpha: float = Field(default=0.05, gt=0, lt=1)

    @field_validator("background")
    @classmethod
    def _validate_background(cls, background: str) -> str:
        return require_known_name("background", background, BACKGROUNDS)

    def size(self) -> int:
        return self.rows * self.variables


STUDY = Study(settings=Settings, claims=Lazy(".present:CLAIMS"), groups=("method",))
