"""Three-way interactions and H(X,Y|Z), which section 7 of Carr's notes asks about."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc, chdtri, rel_entr

from entrospace.arrays import Floats
from entrospace.errors import InputError
from entrospace.information.discretization import ROWS_PER_CELL, Bins, discretize_table
from entrospace.information.g_test import check_alpha, correct_g_statistic
from entrospace.information.mce import compute_scaled_conditional_entropy
from entrospace.information.pairs import pair_statistics
from entrospace.sampling.design import INDEPENDENT_DESIGN, build_sample_design
from entrospace.tables.columns import as_table
from entrospace.tables.display import Displayable
from entrospace.tables.roles import expand_counts

MAX_BINS = 8  # 512 cells; finer tables cost time and add little power
SCREENING_FRACTION = 0.8  # of the critical value, as the screened gain only approximates G
MAX_VARIABLES = 300
MAX_WORK = 5 * 10**10  # rows times triples


@dataclass(frozen=True)
class Triple(Displayable):
    """Three variables with structure that their pairs do not explain.

    Attributes
    ----------
    variables : tuple
        Their three names.
    score : float
        The largest scaled H(X,Y|Z): near 1 for independent variables, 0.5 for an exclusive or.
    p_value : float
        Adjusted for all triples.
    """

    variables: tuple[Hashable, ...]
    score: float
    p_value: float


class Triples(tuple[Triple, ...], Displayable):
    """A tuple of `Triple`, the most significant first.

    Parameters
    ----------
    iterable : iterable of Triple
        The triples, in order.

    Attributes
    ----------
    design : str
        The sample design that the tests assumed.
    notes : tuple of str
        The design unless the rows are independent, and any duplicate rows.
    """

    design: str = INDEPENDENT_DESIGN
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "\n".join([*dict.fromkeys([self.design, *self.notes]), super().__repr__()])

    def to_frame(self) -> pd.DataFrame:
        """Tabulate each triple's `variables`, `score` and `p_value`."""
        rows = [(triple.variables, triple.score, triple.p_value) for triple in self]
        return pd.DataFrame(rows, columns=["variables", "score", "p_value"])


def triple_score(counts: ArrayLike) -> float:
    """Compute the largest H(X,Y|Z) / log(kx ky) over the three choices of Z.

    Like the MCE it is near 1 for independent variables, and low only if every direction is.

    >>> triple_score([[[9, 0], [0, 9]], [[0, 9], [9, 0]]])  # exclusive or
    0.5
    """
    table = np.asarray(counts, dtype=float)
    if table.ndim != 3 or not np.isfinite(table).all() or (table < 0).any():
        raise InputError("counts: expected a three-way table of finite, non-negative counts")
    table = _drop_empty_levels(table)
    if min(table.shape) < 2:
        return np.nan
    slices = (np.moveaxis(table, z, 0).reshape(table.shape[z], -1) for z in range(3))
    return max(map(compute_scaled_conditional_entropy, slices))


def find_triples(data: Any, *, alpha: float = 0.05) -> Triples:
    """Find triples whose dependence lies more in the three together than in any pair of them.

    Duplicate rows count once, and subjects and series are thinned to nearly independent rows.

    Parameters
    ----------
    data : DataFrame, 2-D array or Table
        Rows by variables. The time grows with the cube of the variables, so there may be at most
        300, and rows times triples may be at most 5e10.
    alpha : float, default 0.05
        The probability of any false triple.

    Returns
    -------
    Triples
        A tuple of `Triple`, the most significant first.

    Examples
    --------
    >>> bits = np.random.default_rng(0).integers(0, 2, (400, 5))
    >>> bits[:, 4] = bits[:, 0] ^ bits[:, 2]
    >>> [triple.variables for triple in find_triples(bits)]
    [('V1', 'V3', 'V5')]
    """
    check_alpha(alpha)
    table = expand_counts(as_table(data))
    check_triples(*table.values.shape)
    design = build_sample_design(table)
    test_count, rows = math.comb(len(table.names), 3), design.independent_rows
    count = int(np.clip(np.cbrt(len(rows) / ROWS_PER_CELL) + 1e-9, 2, MAX_BINS))
    classes = discretize_table(table, "equal_count", count, rows=rows)
    for j in np.flatnonzero(table.categorical):
        classes[j] = _pool_rare_levels(classes[j], max(count, 4))
    triples = []
    for members, inflation, min_excess in _screen_triples(classes, alpha / max(test_count, 1)):
        counts = _count_three_way_table(classes[members])
        p_value = _test_interaction(counts, inflation, min_excess, alpha / test_count) * test_count
        if p_value <= alpha:
            names = tuple(table.names[j] for j in members)
            triples.append(Triple(names, triple_score(counts), p_value))
    result = Triples(sorted(triples, key=lambda triple: (triple.p_value, triple.score)))
    result.design, result.notes = design.description, design.list_notes()
    return result


def check_triples(rows: int, variables: int) -> None:
    """Raise an InputError if the table has too many triples to search."""
    max_count = max(p for p in range(MAX_VARIABLES + 1) if rows * math.comb(p, 3) <= MAX_WORK)
    if variables > max_count:
        raise InputError(
            f"triples are limited to {max_count} variables at {rows:,} rows, but the table has "
            f"{variables:,}; choose fewer columns"
        )


def _pool_rare_levels(codes: Bins, max_count: int) -> Bins:
    """Keep the commonest levels, and pool the others in the last of `max_count` bins."""
    ranks = np.argsort(-np.bincount(codes[codes >= 0], minlength=1), kind="stable").argsort()
    return np.where(codes < 0, -1, np.minimum(ranks, max_count - 1)[codes])


def _screen_triples(classes: Bins, level: float) -> Iterator[tuple[list[int], float, float]]:
    """Yield the triples whose conditional G statistic clearly exceeds the marginal one.

    Each comes with the factor by which sparse cells inflate its G, and the excess G of its
    strongest pair. The pairs within each bin of z are the three-way tables of z.
    """
    pairs = pair_statistics(classes)
    excess = (pairs.g - pairs.null_mean) / np.maximum(pairs.rows, 1)
    for z in range(len(classes) - 2):
        x, y = np.add(np.triu_indices(len(classes) - z - 1, 1), z + 1)
        g, null_mean, degrees, rows = sums = np.zeros((4, len(x)))
        for c in range(classes[z].max() + 1):
            part = pair_statistics(classes[z + 1 :].compress(classes[z] == c, axis=1))
            sums += part.g, part.null_mean, part.degrees, part.rows
        pair_values = (
            rows * excess[[pairs.get_index(x, y), pairs.get_index(z, x), pairs.get_index(z, y)]]
        )
        gain, min_excess = g - null_mean - pair_values[0], pair_values.max(axis=0)
        codes, distinct = pd.factorize(
            np.maximum(degrees - pairs.degrees[pairs.get_index(x, y)], 1)
        )
        critical = (chdtri(distinct, level) - distinct)[codes]
        for i in np.flatnonzero(gain > SCREENING_FRACTION * np.maximum(critical, min_excess)):
            # By Williams' correction, a third margin inflates G up to half as much again.
            yield [z, x[i], y[i]], 1 + 1.5 * max(0, null_mean[i] / degrees[i] - 1), min_excess[i]


def _count_three_way_table(bins: Bins) -> Floats:
    shape = bins.max(axis=1).astype(int) + 2
    cells = np.ravel_multi_index(tuple(bins + 1), shape)
    counts = np.bincount(cells, minlength=shape.prod()).reshape(shape)
    return _drop_empty_levels(counts[1:, 1:, 1:].astype(float))


def _drop_empty_levels(table: Floats) -> Floats:
    return table[np.ix_(table.any(axis=(1, 2)), table.any(axis=(0, 2)), table.any(axis=(0, 1)))]


def _test_interaction(counts: Floats, inflation: float, min_excess: float, level: float) -> float:
    """Compute the p-value of the G test of no three-way interaction in a log-linear model.

    Iterative proportional fitting only lowers G, so 1 is returned as soon as G is too low for
    `level`, or its excess is below `min_excess`.
    """
    degrees = math.prod(size - 1 for size in counts.shape)
    if not degrees:
        return 1.0
    null_mean, critical = degrees * inflation, chdtri(degrees, level)
    margins = [counts.sum(axis=axis, keepdims=True) for axis in range(3)]
    fitted, g, previous = np.ones(counts.shape), 0.0, np.inf
    for _ in range(200):
        for axis, margin in enumerate(margins):
            fitted *= margin / np.maximum(fitted.sum(axis=axis, keepdims=True), 1e-300)
        g = 2 * rel_entr(counts, fitted).sum()
        if g - null_mean < min_excess or correct_g_statistic(g, null_mean, degrees) < critical:
            return 1.0
        if previous - g < 1e-6:
            break
        previous = g
    if degrees == 1:  # Yates' correction: half a row, in units of the interaction's error
        g = max(0, math.sqrt(g) - math.sqrt((1 / np.maximum(fitted, 1e-9)).sum()) / 2) ** 2
    return float(chdtrc(degrees, correct_g_statistic(g, null_mean, degrees)))
