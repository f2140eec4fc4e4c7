"""Staggered diagonal clusters with uniform marginals, under rotation."""

from pydantic import Field

from entrospace.config.settings import StudySettings
from entrospace.config.study import Lazy, Study


class Settings(StudySettings):
    angle: float = Field(default=0.0, ge=-180, le=180)
    width: float = Field(default=0.05, gt=0, le=1)
    rows: int = Field(default=2000, ge=50, le=1_000_000)

    def size(self) -> int:
        return 10 * self.rows


STUDY = Study(
    settings=Settings,
    claims=Lazy(".present:CLAIMS"),
    exhibit=Lazy(".compute:build_example"),
)
