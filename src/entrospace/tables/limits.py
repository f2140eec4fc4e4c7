"""Size limits of a table."""

from entrospace.errors import InputError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 25_000
MAX_CELLS = 1_000_000_000
MAX_LINE_BYTES = 2**23
MAX_EXPANDED_BYTES = 2**27


def check_expansion(byte_count: int, file_size: int, *, max_ratio: int) -> None:
    """Refuse content past `MAX_EXPANDED_BYTES` that is over `max_ratio` times the file's size."""
    if byte_count > (limit := max(MAX_EXPANDED_BYTES, max_ratio * file_size)):
        raise InputError(
            f"the file's {file_size:,} bytes expand past the limit of {limit:,} bytes of text"
        )


def check_size(rows: int, columns: int, *, cells: int = 0) -> None:
    """Raise an InputError if a count exceeds its limit. Readers pass their running counts."""
    for count, limit, unit in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (max(rows * columns, cells), MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"the table has {count:,} {unit}, past the limit of {limit:,} {unit}")
