"""Within-subject and between-subject rank correlation tests for pairs of variables.

The pooled correlation mixes both effects, and the variance of either can hide the other.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

from entrospace.arrays import Floats, Ints, Mask
from entrospace.sampling.design import CHUNK_CELLS, MIN_EFFECTIVE_SIZE, SampleDesign
from entrospace.sampling.serial_dependence import compute_rank_scores
from entrospace.tables.table import Table

MAX_CONTRASTS = 8  # a category is tested through the indicators of its commonest levels
SANDWICH_LEVEL = 0.05  # larger permutation p-values are not checked against the sandwich variance


@dataclass(frozen=True, eq=False)
class SubjectTest:
    """One of the two tests.

    `scores` is contrasts by observations, and `starts` has each subject's first observation. The
    inner product of two rows of `scales` is the permutation variance of that of their scores.
    `contrasts` lists the rows of each variable. The sandwich applies if both rows need it.
    """

    scores: Floats
    starts: Ints
    scales: Floats
    contrasts: list[Ints]
    needs_sandwich: Mask

    def take(self, variables: Ints) -> Self:
        """Select `variables`, in the given order."""
        return replace(self, contrasts=[self.contrasts[j] for j in variables])

    def compute_p_values(self, first: int, last: int) -> tuple[Floats, Floats]:
        """Test each variable before `last` against each from `first` up to `last`.

        Returns the p-values and the correlations. A pair must pass both the permutation variance
        and the cluster-robust sandwich variance, which allows any dependence within a subject.
        """
        sizes = np.array([len(rows) for rows in self.contrasts[:last]])
        x, y = np.concatenate(self.contrasts[:last]), np.concatenate(self.contrasts[first:last])
        r = self.scores[x] @ self.scores[y].T
        p = 2 * ndtr(-np.abs(r) / np.sqrt(self.scales[x] @ self.scales[y].T + 1e-20))
        pairs = np.argwhere(
            (p < SANDWICH_LEVEL) & np.outer(self.needs_sandwich[x], self.needs_sandwich[y])
        )
        for chunk in np.array_split(pairs, 1 + len(pairs) * self.scores.shape[1] // CHUNK_CELLS):
            i, j = chunk.T
            sums = np.add.reduceat(self.scores[x[i]] * self.scores[y[j]], self.starts, axis=1)
            count = np.count_nonzero(sums, axis=1).clip(1)
            variance = np.square(sums).sum(axis=1) - r[i, j] ** 2 / count
            t = r[i, j] * np.sqrt((1 - 1 / count) / np.maximum(variance, 1e-20))
            p[i, j] = np.maximum(p[i, j], 2 * stdtr(np.maximum(count - 1, 1), -np.abs(t)))
        starts, size = sizes.cumsum() - sizes, np.abs(r)
        for axis, edges in enumerate((starts, starts[first:] - starts[first])):
            p, size = np.minimum.reduceat(p, edges, axis), np.maximum.reduceat(size, edges, axis)
            r = np.add.reduceat(r, edges, axis)
        return p * np.outer(sizes, sizes[first:]), np.copysign(size, r)


def build_subject_tests(table: Table, design: SampleDesign) -> tuple[SubjectTest, SubjectTest]:
    """Split rank scores and level indicators into their within and between-subject parts."""
    subjects = np.asarray(design.subjects)
    order, sizes = np.argsort(subjects, kind="stable"), np.bincount(subjects)
    columns: list[Floats] = []
    contrasts = []
    for column, categorical in zip(
        table.values[design.rows[order]].T, table.categorical, strict=True
    ):
        levels = pd.Series(column).value_counts().index[:MAX_CONTRASTS] if categorical else ()
        indicators = [np.where(column >= 0, column == level, np.nan) for level in levels]
        selected = indicators if len(levels) > 2 else [column]
        contrasts.append(len(columns) + np.arange(len(selected)))
        columns += selected
    ranks = pd.DataFrame(np.column_stack(columns)).rank()
    means = ranks.groupby(subjects[order]).mean().to_numpy()
    within = np.nan_to_num(ranks.to_numpy() - means[subjects[order]])
    within, between = (
        np.ascontiguousarray((scores / np.linalg.norm(scores, axis=0).clip(1e-20)).T)
        for scores in (within, compute_rank_scores(means))
    )
    starts = sizes.cumsum() - sizes
    within_scales = np.add.reduceat(within**2, starts, axis=1) / np.sqrt(sizes - 1).clip(1)
    between_scales = np.full((len(between), 1), max(len(sizes) - 1, 1) ** -0.5)
    # A few subjects cannot estimate the sandwich. It is then kept only where the permutation
    # variance fails: for serial rows, and for two contrasts that are mostly one value.
    is_sparse = (ranks == ranks.median()).mean().to_numpy() > 0.75
    needs_sandwich = is_sparse | (design.series or len(sizes) >= MIN_EFFECTIVE_SIZE)
    return (
        SubjectTest(within, starts, within_scales, contrasts, needs_sandwich),
        SubjectTest(
            between, np.arange(len(sizes)), between_scales, contrasts, np.ones_like(is_sparse)
        ),
    )
