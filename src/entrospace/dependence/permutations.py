"""Permutation schemes: the rearrangements of y against x under the null hypothesis.

A scheme permutes units, which are rows or groups of rows. An `orders` array holds one permutation
per row: unit i of x is paired with unit `orders[b, i]` of y.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from entrospace.arrays import Ints, Mask, Singles
from entrospace.information.labels import combine_columns

type FeatureMap = Callable[[Ints], Singles]
# From `orders` to cross products of null variance 1: x features x y features x permutations.
type CrossProducts = Callable[[Ints], Singles]
type PermutationSampler = Callable[[int, np.random.Generator], Ints]

# Longer tables are permuted in groups of rows. Ten groups have 3.6 million permutations.
MAX_PERMUTED_ROWS, MIN_GROUPS, MAX_GROUPS = 512, 10, 32
# Limits on multiplications (about a second) and stored products (128 MB) above MIN_GROUPS.
MAX_MULTIPLICATIONS, MAX_STORED_PRODUCTS = 2**35, 2**25
# Array elements per batch of permutations or rows, which fit in the processor's cache.
BATCH_ELEMENTS = 2**19


@dataclass(frozen=True)
class RowPermutations:
    """Permutations of rows within `strata`. A statistic uses the rows of x in `rows`.

    An order may add `unit_count` to an index, which selects that row with its sign reversed.
    """

    strata: Ints
    draw_orders: PermutationSampler
    rows: Ints

    @property
    def unit_count(self) -> int:
        """Length of one permutation."""
        return len(self.strata)

    def subsample_rows(self, max_rows: int, rng: np.random.Generator) -> Self:
        """Restrict the statistic to at most `max_rows` random rows of x."""
        return replace(self, rows=np.sort(rng.permutation(self.rows)[:max_rows]))

    def bind_values(self, y: FeatureMap) -> Callable[[Ints], Singles]:
        """Return a map from `orders` to centred y features: rows x permutations x features."""
        indices, sizes = np.arange(len(self.strata)), np.bincount(self.strata)
        values = y(indices)
        means = csr_array((1 / sizes[self.strata], (self.strata, indices))) @ values
        centred = (values - means[self.strata]).astype(np.float32)
        centred = np.vstack([centred, -centred])
        return lambda orders: centred.take(orders.T[self.rows], axis=0)

    def bind_products(self, x: FeatureMap, y: FeatureMap) -> CrossProducts:
        """Return a map from `orders` to the cross products of the features of x and y."""
        degrees = len(self.rows) * (1 - len(np.unique(self.strata)) / len(self.strata))
        left, permute_y = x(self.rows).T / np.float32(np.sqrt(max(degrees, 1))), self.bind_values(y)

        def compute_products(orders: Ints) -> Singles:
            products = left @ permute_y(orders).reshape(len(self.rows), -1)
            return np.ascontiguousarray(products.reshape(len(left), len(orders), -1).mT)

        return compute_products


@dataclass(frozen=True)
class GroupPermutations:
    """Permutations of the columns of `layout`, a matrix of row indices, as whole groups.

    Each line of `layout` lies in one stratum, so these are a subgroup of the row permutations and
    the test stays exact. The cost is one pass over the table per group, not per permutation.
    """

    layout: Ints

    @property
    def unit_count(self) -> int:
        """Length of one permutation."""
        return int(self.layout.shape[1])

    @property
    def rows(self) -> Ints:
        """Row indices that a statistic uses."""
        return self.layout.ravel()

    def draw_orders(self, count: int, rng: np.random.Generator) -> Ints:
        """Draw `count` uniform permutations of the groups."""
        return rng.random((count, self.unit_count)).argsort(axis=1)

    def subsample_rows(self, max_rows: int, rng: np.random.Generator) -> Self:
        """Restrict the statistic to random lines that hold at most `max_rows` rows."""
        lines = rng.permutation(len(self.layout))[: max_rows // self.unit_count]
        return replace(self, layout=self.layout[lines])

    def bind_values(self, y: FeatureMap) -> Callable[[Ints], Singles]:
        """Return a map from `orders` to centred y features: rows x permutations x features."""
        values = y(self.rows).reshape(*self.layout.shape, -1)
        centred = values - values.mean(axis=1, keepdims=True)
        return lambda orders: centred.take(orders.T, axis=1).reshape(
            self.layout.size, len(orders), -1
        )

    def bind_products(self, x: FeatureMap, y: FeatureMap) -> CrossProducts:
        """Return a map from `orders` to the cross products of the features of x and y."""
        line_count, groups = self.layout.shape
        x_width, y_width = (side(self.rows[:1]).shape[1] for side in (x, y))
        sums = np.zeros((groups * x_width, groups * y_width), np.float32)
        step = max(4 * BATCH_ELEMENTS // (groups * max(x_width, y_width)), 64)
        for start in range(0, line_count, step):
            lines = self.layout[start : start + step]
            left, right = (side(lines.ravel()).reshape(len(lines), -1) for side in (x, y))
            sums += left.T @ right
        by_pair = sums.reshape(groups, x_width, groups, -1).swapaxes(1, 2).reshape(groups**2, -1)
        # Subtracting the permutation mean centres the features within each line.
        by_pair -= by_pair.mean(axis=0)
        by_pair /= np.sqrt(line_count * (groups - 1))

        def compute_products(orders: Ints) -> Singles:
            pairs = (orders + groups * np.arange(groups)).ravel()
            bounds = np.arange(0, len(pairs) + 1, groups)
            selection = csr_array(
                (np.ones(len(pairs), np.float32), pairs, bounds), (len(orders), groups**2)
            )
            return np.ascontiguousarray((selection @ by_pair).T).reshape(x_width, y_width, -1)

        return compute_products


type PermutationScheme = RowPermutations | GroupPermutations


def choose_scheme(strata: Ints, product_count: int, rng: np.random.Generator) -> PermutationScheme:
    """Choose how to permute exchangeable rows, for `product_count` cross products."""
    if len(strata) > MAX_PERMUTED_ROWS:
        max_groups = min(
            MAX_MULTIPLICATIONS // (product_count * len(strata)),
            int(np.sqrt(MAX_STORED_PRODUCTS / product_count)),
        )
        layout = _assign_groups(strata, min(max(max_groups, MIN_GROUPS), MAX_GROUPS), rng)
        return GroupPermutations(layout)
    return RowPermutations(strata, partial(permute_within_strata, strata), np.arange(len(strata)))


def choose_stratum_size(row_count: int) -> int:
    """Choose the smallest stratum that the scheme for `row_count` rows can permute well."""
    return 5 if row_count <= MAX_PERMUTED_ROWS else 4 * MAX_GROUPS


def build_missingness_strata(missing: Mask) -> tuple[Ints, Mask]:
    """Stratify rows by missingness pattern, and mark the rows whose stratum mixes patterns.

    Patterns too rare to permute are pooled by their number of missing values.
    """
    row_count = len(missing)
    if not missing.any():
        return np.zeros(row_count, np.intp), np.zeros(row_count, bool)
    min_size = choose_stratum_size(row_count)
    patterns = combine_columns(np.packbits(missing, axis=1).T)
    mixed = np.bincount(patterns)[patterns] < min_size
    patterns[mixed] = -1 - pool_rare_counts(missing[mixed].sum(axis=1), min_size)
    return combine_columns([patterns]), mixed


def pool_rare_counts(counts: Ints, min_size: int) -> Ints:
    """Stratify by the values of `counts`, pooling neighbours into strata of about `min_size`.

    >>> pool_rare_counts(np.array([1, 2, 9, 9, 9, 3, 4]), 2).tolist()
    [0, 0, 2, 2, 2, 1, 1]
    """
    frequencies = np.bincount(counts)
    strata = (frequencies.cumsum() - frequencies)[counts] // min_size
    return np.asarray(np.unique(strata, return_inverse=True)[1])


def permute_within_strata(strata: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Draw `count` uniform permutations that keep each index within its stratum."""
    orders = np.empty((count, len(strata)), np.intp)
    orders[:, np.argsort(strata, kind="stable")] = (strata + rng.random(orders.shape)).argsort(1)
    return orders


def invert_orders(orders: Ints) -> Ints:
    """Invert each permutation, and keep the sign of each pairing.

    >>> invert_orders(np.array([[1, 2, 3]])).tolist()
    [[5, 0, 1]]
    """
    signs, indices = np.divmod(orders, orders.shape[1])
    inverse = indices.argsort(axis=1)
    return np.asarray(inverse + orders.shape[1] * np.take_along_axis(signs, inverse, axis=1))


def _assign_groups(strata: Ints, groups: int, rng: np.random.Generator) -> Ints:
    """Arrange the rows at random in lines of `groups` rows of one stratum, dropping remainders."""
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    sizes = np.bincount(strata)
    ends = np.cumsum(sizes) - sizes % groups
    return order[np.arange(len(order)) < np.repeat(ends, sizes)].reshape(-1, groups)
