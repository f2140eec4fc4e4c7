"""The graph of all pairs of variables, with their strengths and significance."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from entrospace.arrays import Floats, Ints, Mask, Singles
from entrospace.information.association import (
    FULL,
    LINK,
    BinnedVariables,
    Codes,
    Strip,
    iter_strips,
)

MAX_UNTESTED_PAIRS = 1000
CHUNK_SIZE = 2**17  # matrix entries read at a time
RETEST_BATCH_SIZE = 32  # pairs whose contingency tables are recounted together


def decode_strengths(codes: Codes) -> Singles:
    """Decode the strengths, from 0 to 1."""
    return (codes & FULL) / np.float32(FULL)


def decode_weights(codes: Codes) -> Singles:
    """Decode the squared strengths, about twice the mutual information of a weak pair."""
    return np.square(decode_strengths(codes))


def decode_significance(codes: Codes) -> Mask:
    """Decode the significance flags."""
    return codes >= LINK


@dataclass(frozen=True, eq=False)
class PairGraph:
    """The pairs of `members`, a sorted subset of the variables. Subgraphs share one matrix.

    `test_count` is the Bonferroni factor. `untested` lists the first pairs without degrees of
    freedom, with their complete rows, and `untested_count` counts them all. `single_strip` keeps
    the statistics if they fit in one strip.
    """

    variables: BinnedVariables
    codes: Codes
    members: Ints
    test_count: int
    untested: list[tuple[int, int, int]]
    untested_count: int
    single_strip: Strip | None

    @classmethod
    def from_variables(
        cls, variables: BinnedVariables, alpha: float, strips: Iterable[Strip] | None = None
    ) -> Self:
        """Test all pairs, with Bonferroni's correction."""
        size = len(variables)
        tests = max(1, size * (size - 1) // 2)
        # Until counting has freed its memory, the strips are packed into the front of the square.
        codes, bands, end = np.zeros((size, size), np.uint16), [], 0
        untested: list[tuple[int, int, int]] = []
        count, single_strip = 0, None
        for strip in (strips or iter_strips(variables)) if size > 1 else ():
            first, last = strip.first, strip.last
            start, end = end, end + (last - first) * last
            bands.append(codes.ravel()[start:end].reshape(-1, last))
            bands[-1][:] = strip.encode_pairs(alpha / tests).T
            degrees = strip.drop_indicators(strip.degrees)
            if missing := (first + last - 1) * (last - first) // 2 - np.count_nonzero(degrees):
                x, y = np.nonzero(np.triu(degrees == 0, 1 - first))
                x, y = (axis[: MAX_UNTESTED_PAIRS - len(untested)] for axis in (x, y))
                shared = strip.drop_indicators(strip.rows)[x, y].astype(int)
                untested += zip(x.tolist(), (y + first).tolist(), shared.tolist(), strict=True)
                count += int(missing)
            single_strip = strip if last - first == size else None
            del strip, degrees
        for band in reversed(bands):
            width, last = band.shape
            codes[last - width : last, :last] = band
        for width, last in (band.shape for band in bands):
            rows = slice(last - width, last)
            codes[: last - width, rows] = codes[rows, : last - width].T
            codes[rows, rows] |= codes[rows, rows].T
        return cls(variables, codes, np.arange(size), tests, sorted(untested), count, single_strip)

    def __len__(self) -> int:
        return len(self.members)

    def select_members(self, indices: Ints) -> Self:
        """Select the subgraph of the members at the sorted `indices`."""
        return replace(self, members=self.members[indices])

    def get_row(self, i: int) -> Codes:
        """Get the codes of member `i` with all members."""
        row: Codes = self.codes[self.members[i]]
        return row if len(row) == len(self.members) else row.take(self.members)

    def iter_chunks(self, indices: Ints | None = None) -> Iterator[tuple[slice, Codes]]:
        """Iterate in chunks over the matrix rows of the members at `indices`, or of all."""
        selected = self.members if indices is None else self.members[indices]
        step, complete = 1 + CHUNK_SIZE // (len(self.codes) + 1), len(self) == len(self.codes)
        for start in range(0, len(selected), step):
            chunk = self.codes[selected[start : start + step]]
            chunk = chunk if complete else chunk.take(self.members, axis=1)
            yield slice(start, start + step), chunk

    def find_partners(self, indices: Ints | None = None) -> Ints:
        """Find the index of each member's strongest partner, preferring significant ones."""
        return np.concatenate([chunk.argmax(axis=1) for _, chunk in self.iter_chunks(indices)])

    def compute_p_values(self, x: Ints, y: Ints) -> tuple[Floats, Ints]:
        """Compute the Bonferroni-adjusted p-values of the variable pairs, and their forms."""
        p, forms = self.test_pairs(x, y)
        return np.minimum(p * self.test_count, 1), forms

    def test_pairs(self, x: Ints, y: Ints) -> tuple[Floats, Ints]:
        """Compute the unadjusted p-values of the variable pairs, and their forms."""
        x, y = np.minimum(x, y), np.maximum(x, y)
        if self.single_strip:
            p, forms = self.single_strip.test_pairs(x, y)
        else:
            p, forms = np.empty(len(x)), np.empty(len(x), np.intp)
            order = np.lexsort([y, x])
            for start in range(0, len(x), RETEST_BATCH_SIZE):
                batch = order[start : start + RETEST_BATCH_SIZE]
                used, inverse = np.unique([x[batch], y[batch]], return_inverse=True)
                (strip,) = iter_strips(self.variables.take(used), at_once=True)
                p[batch], forms[batch] = strip.test_pairs(*inverse.reshape(2, -1))
        return p, forms
