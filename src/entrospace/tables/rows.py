"""Batches of text cells, the common form of delimited files and worksheets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from entrospace.arrays import Mask


@dataclass(frozen=True)
class Rows:
    """A batch of rows, with the line number of each and its number of cells in the file.

    `cells` is one Arrow array of strings, column after column. Short rows are padded with "".
    """

    cells: Any
    lines: NDArray[np.int64]
    lengths: NDArray[np.int64]

    @property
    def width(self) -> int:
        return len(self.cells) // max(len(self.lines), 1)

    def take(self, rows: slice | Mask, width: int | None = None) -> Rows:
        """Select `rows`, truncated or padded to `width` columns."""
        kept = np.arange(len(self.lines))[rows]
        if len(kept) == len(self.lines) and width in (None, self.width):
            return self
        width = width or self.width
        columns = np.arange(min(width, self.width))[:, None]
        cells = self.cells.take((columns * len(self.lines) + kept).ravel())
        if width > self.width:
            cells = pa.concat_arrays([cells, pa.repeat("", (width - self.width) * len(kept))])
        return Rows(cells, self.lines[kept], self.lengths[kept])

    def mark_nonempty(self) -> Mask:
        """Mark the non-empty cells, with shape (columns, rows)."""
        sizes: NDArray[np.int32] = pc.binary_length(self.cells).to_numpy()
        return sizes.reshape(self.width, len(self.lines)) > 0

    def strip_blanks(self) -> Rows:
        """Trim the whitespace around each cell, and drop the blank rows."""
        cells = self.cells
        # Trimming is slow, and needless if all bytes are visible ASCII.
        if np.frombuffer(cells.buffers()[2], np.int8).min(initial=127) <= ord(" "):
            cells = pc.utf8_trim(cells, characters=" \t\r\n\0\xa0\u202f\u3000\ufeff\x1a")
        rows = Rows(cells, self.lines, self.lengths)
        return rows.take(np.asarray(rows.mark_nonempty().any(axis=0)))

    def to_lists(self, rows: slice, max_columns: int) -> list[list[str]]:
        """Convert `rows` to lists of at most `max_columns` cells."""
        batch = self.take(rows, min(self.width, max_columns))
        cells = batch.cells.to_pylist()
        return [cells[i :: len(batch.lines)] for i in range(len(batch.lines))]


@dataclass(frozen=True)
class Source:
    """A file that can be read in batches, more than once. No row lies past `last_line`."""

    batches: Callable[[], Iterator[Rows]]
    last_line: int
    delimiter: str | None = None
    notes: tuple[str, ...] = ()
