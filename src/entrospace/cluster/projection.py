"""Projection of a table on the directions in which a rotated cluster is narrow."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from entrospace.arrays import Floats, Ints
from entrospace.tables.table import Table


@dataclass(frozen=True, eq=False)
class Projection:
    """Scores of all rows along a cluster's directions; NaN for a row with a non-finite value.

    `loadings` has a row for each direction and a column for each of `variables`. `weights` are the
    absolute loadings times each variable's 5% to 95% range, so units do not change their order.
    """

    variables: tuple[Hashable, ...]
    loadings: Floats
    weights: Floats
    scores: Floats
    sd_inside: Floats
    sd_outside: Floats

    def format_direction(
        self, index: int, term_count: int, format_name: Callable[[Hashable], str] = str
    ) -> str:
        """Format the `term_count` terms of direction `index` that have the largest weights."""
        terms = [
            f"{self.loadings[index, j]:+.2g} {format_name(self.variables[j])}"
            for j in np.argsort(-self.weights[index], kind="stable")[:term_count]
        ]
        return ", ".join(terms + ["\N{HORIZONTAL ELLIPSIS}"] * (len(self.variables) > term_count))


def project_cluster(
    table: Table, rows: Ints, variables: Sequence[Hashable], directions: Floats | None
) -> Projection | None:
    """Project `table` on `directions`, which have a column for each of `variables`.

    Return None with under two `directions`, or under two complete rows in `rows` or outside.
    """
    if directions is None or len(directions) < 2:
        return None
    values = table.select(variables).values
    is_complete = np.isfinite(values).all(axis=1)
    inside, outside = rows[is_complete[rows]], np.setdiff1d(np.flatnonzero(is_complete), rows)
    if min(len(inside), len(outside)) < 2:
        return None
    values = values[is_complete]
    scores = np.full((len(is_complete), len(directions)), np.nan)
    scores[is_complete] = values @ directions.T
    return Projection(
        variables=tuple(variables),
        loadings=directions,
        weights=np.abs(directions) * np.ptp(np.quantile(values, [0.05, 0.95], axis=0), axis=0),
        scores=scores,
        sd_inside=_compute_sds(scores[inside]),
        sd_outside=_compute_sds(scores[outside]),
    )


def _compute_sds(values: Floats) -> Floats:
    """Compute each column's standard deviation, rescaled so that squares do not overflow."""
    scale = np.abs(values).max(axis=0).clip(np.finfo(float).tiny)
    return np.asarray((values / scale).std(axis=0, ddof=1) * scale)
