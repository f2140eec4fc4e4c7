"""The input of a built-in method: one sample's values and a seed, without the truth."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from entrospace.execution.methods.standardized import standardize_table
from entrospace.execution.methods.structure import Indices, Matrix, Subspace
from entrospace.information.pairs import PairStatistics
from entrospace.standardization import standardize_columns
from entrospace.studies.recovery.classed import BinnedTable
from entrospace.subspaces.blocks import find_g_test_blocks
from entrospace.tables.columns import as_table


@dataclass(frozen=True, eq=False)
class Problem:
    """A method that starts from bins gets them, and their pair statistics, under one classing.

    `fitted` keeps the cluster of each block, since the two classings mostly find the same blocks.
    """

    values: Matrix | pd.DataFrame
    names: list[str]
    seed: int
    alpha: float
    binned: BinnedTable | None = None
    pairs: PairStatistics | None = None
    fitted: dict[tuple[str, ...], Indices] = field(default_factory=dict)

    @cached_property
    def blocks(self) -> list[Subspace]:
        binned = self.binned
        assert binned is not None
        assert self.pairs is not None
        blocks = find_g_test_blocks(self.pairs, binned.classes, self.alpha)
        return [Subspace(tuple(binned.names[j] for j in block)) for block in blocks]

    @cached_property
    def numbers(self) -> Matrix:
        """A column for each variable: codes for a category, and zeros for a skipped column."""
        if not isinstance(self.values, pd.DataFrame):
            return self.values
        table = as_table(self.values)
        usable = pd.DataFrame(table.values, columns=table.names).replace([-np.inf, np.inf], np.nan)
        return usable.reindex(columns=self.names, fill_value=0.0).to_numpy()

    @cached_property
    def standardized(self) -> Matrix:
        """The numbers with mean 0 and variance 1. A missing value becomes the mean."""
        return standardize_columns(self.numbers)

    @cached_property
    def points(self) -> Matrix:
        """The same, but with indicators for a category: what `standardize` gives any method."""
        if not isinstance(self.values, pd.DataFrame):
            return self.standardized
        return standardize_table(self.values)[0].to_numpy()
