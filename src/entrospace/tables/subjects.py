"""Recognize the column that groups dependent rows, and whether it is a mere identifier.

The data decide whether a column's levels are a random effect. Identifier or factor is a matter of
meaning, so its name and labels decide whether it also stays a variable. See docs/sampling.md.
"""

import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from enum import IntEnum
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from entrospace.arrays import Floats, Ints
from entrospace.tables.identifiers import normalize_name
from entrospace.tables.table import Table

MIN_REPEATED_FRACTION = 0.05  # of the rows; fewer repeats are left to the test for duplicates
# The weaker the other evidence, the more levels a column needs, lest it be a fixed effect.
MIN_PERSONS, MIN_IDENTIFIERS, MIN_GROUPS = 4, 10, 15
MAX_COLUMNS, EFFECT_LEVEL = 64, 1e-6  # searched by content; of the F test for group effects

_PERSON = "subj|subject|participant|patient|person|individual|respondent|volunteer|proband"
_UNIT = (
    "animal|athlete|baby|bird|cage|chick|child|client|company|cow|customer|dog|donor|driver|employee"
    "|family|firm|fish|household|infant|litter|member|monkey|mouse|pig|plant|player|plot|rabbit"
    "|rat|sheep|specimen|student|tree|user|worker"
)
_SUBJECT = (
    rf"(.* )?({_PERSON}|{_UNIT}) ?(id|number|num|no|nr|code|key|name)|{_PERSON}|([epsu]|usubj)?id"
)
_CODE = r"(.* )?(g?u?u?id|identifier|mrn|ticker)( \d+)?|id .*|(full |first |last |sur)?name"
_NAMED = f"{_SUBJECT}|{_UNIT}|{_CODE}"
_FACTOR = (
    r"(.* )?(class|label|target|category|type|kind|group|cluster|species|variety|cultivar|genotype"
    r"|level|grade|status|condition|treatment|dose|rank|rating|score|size|count|age|y)( .*)?"
)
_TIME = (
    r"(.* )?(t|time|timestamp|date|year|yr|quarter|month|week|day|hour|minute|period|wave|visit"
    r"|session|occasion|trial|step)s?( (id|number|num|no|nr|index))?"
)


class Evidence(IntEnum):
    """What a column that groups rows appears to be. Only a `GROUP` stays a variable."""

    GROUP, IDENTIFIER, SUBJECT = 1, 2, 3


def matches_name(pattern: str, name: Hashable) -> bool:
    """Check a column's name, as lower-case words, against the regular expression `pattern`."""
    return bool(re.fullmatch(pattern, normalize_name(name)))


def find_time_columns(table: Table) -> list[int]:
    """Find the variables that may order the rows: dates first, then numbers named as times."""
    dates = [name for name, origin in table.origins.items() if isinstance(origin, pd.Timestamp)]
    numbers = (name for name in table.names if name not in table.levels)
    named = (name for name in islice(numbers, MAX_COLUMNS) if matches_name(_TIME, name))
    return [table.names.index(name) for name in dict.fromkeys([*dates, *named])]


def is_panel(groups: Any, times: Floats) -> bool:
    """Check that each group has at most one row for each time, and half of these rows in all."""
    group_count = max(len(np.unique(groups)), 3)  # two groups must share some of their times
    is_full = group_count * len(np.unique(times)) <= 2 * len(times)
    return is_full and pd.MultiIndex.from_arrays([groups, times]).is_unique


def find_grouping_columns(
    table: Table, names: list[Hashable], get_column: Callable[[Hashable], pd.Series[Any]]
) -> dict[Hashable, Evidence]:
    """Find the columns among `names` that group dependent rows, the strongest evidence first.

    Then come the fewest levels that are enough: of nested units, only outer ones are independent.
    """
    measured = set(compress(table.names, (table.values[:8] > np.floor(table.values[:8])).any(0)))
    names = [name for name in names if name not in measured and name not in table.constants]
    if len(names) > MAX_COLUMNS:
        names = [name for name in names if name in table.keys or matches_name(_NAMED, name)]
    ranked = []
    for name in names:
        with suppress(TypeError, NotImplementedError):  # cells that hold lists
            codes, levels = pd.factorize(column := get_column(name), column.dtype.kind in "iuf")
            if evidence := _classify_column(table, name, codes, levels):
                ranked.append((-evidence, len(levels) < MIN_GROUPS, len(levels), name, evidence))
    return {name: evidence for *_, name, evidence in sorted(ranked, key=lambda entry: entry[:3])}


def _classify_column(table: Table, name: Hashable, codes: Ints, levels: Any) -> Evidence | None:
    sizes, count, root = np.bincount(codes[codes >= 0]), len(levels), len(codes) ** 0.5
    if count < MIN_PERSONS or sizes.sum() - count < MIN_REPEATED_FRACTION * len(codes):
        return None
    is_number = levels.dtype.kind in "iuf"
    if levels.dtype.kind in "mMc" or (is_number and (np.floor(x := levels.to_numpy()) < x).any()):
        return None
    is_code: Any = is_number or bool(levels.astype(str).str.fullmatch(r".*\d\w?").all())
    is_even = sizes.std() <= sizes.mean() / 2 or count > MIN_GROUPS + root  # unlike a count
    if (matches_name(_SUBJECT, name) and (is_code or count >= MIN_GROUPS)) or (
        matches_name(_UNIT, name) and is_even and (is_number or count >= MIN_IDENTIFIERS)
    ):
        return Evidence.SUBJECT
    if count < MIN_IDENTIFIERS or matches_name(_FACTOR, name) or matches_name(_TIME, name):
        return None
    if name in table.keys or (matches_name(_CODE, name) and count >= min(MIN_GROUPS, root / 2)):
        return Evidence.IDENTIFIER
    if name not in table.names or name in table.origins:
        return None
    is_balanced = sizes.var() < sizes.mean() / 2 - 1  # unlike the Poisson sizes of a category
    if is_number:
        gaps = np.diff(x.astype(float))
        is_code = is_balanced or (gaps.mean() < 1.1 and levels[0] % 100 <= 1)
        is_code |= matches_name(r"\w+id|id\w+|nr|no", name)
        if not is_code and (np.quantile(gaps, 0.1) < 3 or np.median(sizes) < 3):
            return None  # a measurement that repeats would also take adjacent values
    elif any(is_panel(codes, table.values[:, j]) for j in find_time_columns(table)):
        return Evidence.IDENTIFIER
    is_code &= levels.dtype != "category"
    min_count = root / 2 * (not is_balanced) if is_code else root
    others = [j for j, other in enumerate(table.names[:MAX_COLUMNS]) if other != name]
    if count >= max(MIN_GROUPS, min_count) and _has_group_effects(
        table.values[:, others][codes >= 0], codes[codes >= 0]
    ):
        return Evidence.IDENTIFIER if is_code else Evidence.GROUP
    return None


def _has_group_effects(values: Floats, codes: Ints) -> bool:
    """Test whether the mean rank of some column differs erratically between successive codes.

    Means vary smoothly along a measurement. The F test uses the mean square successive difference
    (von Neumann, 1941), which must also be at least half of what independent means would give.
    """
    frame = pd.DataFrame(np.column_stack([codes, values])).drop_duplicates()
    codes, ranks = frame[0].to_numpy(np.intp), frame.iloc[:, 1:].rank(pct=True).fillna(0.5)
    sizes, means = np.bincount(codes), ranks.groupby(codes).mean().to_numpy()
    degrees = max(len(codes) - len(sizes), 1e-9)
    within = np.square(ranks.to_numpy() - means[codes]).sum(axis=0) / degrees
    steps = np.square(np.diff(means, axis=0))
    between = (steps / (1 / sizes[1:] + 1 / sizes[:-1])[:, None]).mean(axis=0)
    p = fdtrc(2 * len(sizes) / 3, degrees, between / (within + 1e-12))
    return bool(((p < EFFECT_LEVEL) & (steps.mean(axis=0) > means.var(axis=0))).any())
