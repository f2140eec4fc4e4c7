"""Types of the report's outline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from entrospace.evaluation.claims import Verdict
from entrospace.evaluation.results import Results


@dataclass(frozen=True)
class Chapter:
    """Question with the claims, as "STUDY.KEY", that answer it. Texts use `parse_prose` markup.

    `pictures` maps a claim to the figure before it: "STUDY.NAME" for the figure SWEEP_NAME.
    """

    id: str
    question: str
    introduction: Sequence[str]
    claims: Sequence[str]
    pictures: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class MainResult:
    """Claim of the abstract, with a headline for each verdict."""

    claim: str
    headlines: Mapping[Verdict, str]


@dataclass(frozen=True)
class GuideEntry:
    """Task of the guide, whose methods are compared in the sweep that tests `claim`."""

    text: str
    claim: str
    score: str
    spec: str = ".2f"
    rows: Callable[[Results], pd.DataFrame] = lambda results: results.table


@dataclass(frozen=True)
class Outline:
    """Structure of the report. `picture` illustrates the abstract; `references` is keyed by id.

    The abstract has each of `topics` whose key lists a study that was tested, then `approach`.
    `limitations` are keyed likewise, and `baselines` gives the source of a method.
    """

    title: str
    topics: Mapping[str, str]
    approach: str
    main_results: Sequence[MainResult]
    picture: str
    tasks: Sequence[GuideEntry]
    chapters: Sequence[Chapter]
    references: Mapping[str, str]
    baselines: Mapping[str, str]
    limitations: Mapping[str, str]
