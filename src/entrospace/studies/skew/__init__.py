"""The effect of skewness on the MCE of independent variables."""

from pydantic import Field

from entrospace.config.settings import StudySettings
from entrospace.config.study import Lazy, Study


class Settings(StudySettings):
    skew: float = Field(default=1.0, ge=0, le=10)
    rows: int = Field(default=10_000, ge=20, le=10_000_000)

    def size(self) -> int:
        return 4 * self.rows


STUDY = Study(settings=Settings, claims=Lazy(".present:CLAIMS"), groups=("classing", "skewed"))
