"""Detect identifiers, row numbers and free text."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from entrospace.arrays import Floats


class SkipReason(NamedTuple):
    """The reason for skipping a column. `is_key` marks one that identifies the rows."""

    message: str
    is_key: bool = False
    is_constant: bool = False


# Fewer unique values are as likely to be groups or doses as identifiers.
_MIN_LEVELS = 20

_ENTITIES = (
    "account|case|client|customer|employee|household|individual|invoice|item|member|obs"
    "|observation|order|participant|patient|person|phone|product|record|respondent|row|sample"
    "|serial|specimen|student|subject|ticket|transaction|user"
)
_IDENTIFIER = re.compile(
    rf"(.* )?(id|uid|uuid|guid|identifier|zip|zip ?code|post(al)? ?code)( \d+)?|id .*|pid|seqn"
    rf"|row ?names?|(.* )?({_ENTITIES}) ?(id|number|num|no|nr|code|key)"
)
# These also name measurements, so they count only when no value repeats.
_COUNTER = re.compile(rf"|index|idx|key|no|nr|number|unnamed \d+|{_ENTITIES}")
_REMARK = re.compile(r"(.* )?(comment|note|remark|description)s?")


def normalize_name(name: Hashable) -> str:
    """Convert a column name to lower-case words: `PassengerId` gives `passenger id`."""
    separated = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.sub(r"[\W_]+", " ", separated).strip().lower()


def has_identifier_name(name: Hashable) -> bool:
    words = normalize_name(name)
    return bool(_IDENTIFIER.fullmatch(words) or _COUNTER.fullmatch(words))


def _detect_by_name(name: Hashable, level_count: int, row_count: int) -> SkipReason | None:
    if level_count == row_count >= 5 and has_identifier_name(name):
        return SkipReason("an identifier: named like one, and no value repeats", is_key=True)
    is_named = _IDENTIFIER.fullmatch(normalize_name(name))
    if is_named and level_count > max(_MIN_LEVELS, row_count**0.5):
        message = f"an identifier: named like one, with {level_count:,} different values"
        return SkipReason(message, is_key=True)
    return None


def detect_numeric_identifier(name: Hashable, values: Floats) -> SkipReason | None:
    """Detect a row number or a named identifier. Unique values alone may be prices or ranks."""
    rows, first = len(values), values[0]
    # A short sequence that starts above 1 is more likely to be years or ages.
    is_long = rows >= (_MIN_LEVELS if first in (0, 1) else 500)
    may_count = is_long and first.is_integer() and values[-1] == first + rows - 1
    if may_count and np.array_equal(values, first + np.arange(rows)):
        message = f"a row number: it counts from {values[0]:.0f} to {values[-1]:.0f}"
        return SkipReason(message, is_key=True)
    if not has_identifier_name(name):
        return None
    values = values[~np.isnan(values)]
    is_integer = (values == np.floor(values)).all()
    return _detect_by_name(name, len(np.unique(values)), len(values)) if is_integer else None


def detect_text_identifier(name: Any, levels: Sequence[str], row_count: int) -> SkipReason | None:
    """Detect an identifier or free text from the `levels` of `row_count` non-missing rows."""
    level_count = len(levels)
    is_prose = np.mean([len(level.split()) for level in levels[:1000]]) >= 3
    if is_prose and _REMARK.fullmatch(normalize_name(name)):
        return SkipReason("free text")
    if level_count == row_count >= 5 or level_count > max(_MIN_LEVELS, row_count / 2):
        kind = "free text" if is_prose else "an identifier"
        message = f"{kind}: {level_count:,} different values in {row_count:,} rows"
        return SkipReason(message, is_key=not is_prose)
    return _detect_by_name(name, level_count, row_count)
