"""Significance rule for calling one method or condition better than another.

A is better than B if its mean is better and a paired t test over at least `MIN_UNITS` independent
units rejects equal means at `LEVEL`, after the step-down correction of Holm (1979). A unit is a
replicate, or a table where the replicates only permute fixed tables.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from entrospace.arrays import Floats
from entrospace.evaluation.ranks import LEVEL, compute_paired_p_value

MIN_UNITS = 5
RULE_TEXT = (
    f"One method is called better than another only if a two-sided paired t test on {MIN_UNITS} or "
    f"more independent datasets rejects equal means at the {LEVEL:.0%} level, after Holm's "
    "correction. The permutations of one table count as one dataset."
)


def adjust_p_values(p_values: ArrayLike) -> Floats:
    """Apply Holm's correction: the running maximum of (m - i + 1) p(i), in ascending order."""
    values = np.asarray(p_values, dtype=float)
    order, adjusted = values.argsort(), np.empty(len(values))
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return adjusted.clip(max=1)


def compute_significance(differences: Sequence[Floats], *, yes_or_no: bool) -> pd.DataFrame:
    """Test a family of comparisons, each given as one paired difference per independent unit."""
    p_values = [compute_paired_p_value(values, yes_or_no=yes_or_no) for values in differences]
    unit_counts = np.array([len(values) for values in differences])
    corrected = adjust_p_values(p_values)
    significant = (corrected <= LEVEL) & (unit_counts >= MIN_UNITS)
    return pd.DataFrame({"p_value": p_values, "corrected_p": corrected, "significant": significant})
