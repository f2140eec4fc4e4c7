"""Read a file of any supported format into a DataFrame."""

import lzma
import os
import struct
import zipfile
import zlib
from collections.abc import Sequence
from compression.zstd import ZstdError
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from entrospace.errors import InputError
from entrospace.tables.cells import read_source
from entrospace.tables.parsing import Conventions
from entrospace.tables.text import open_text_source
from entrospace.tables.typed_formats import read_typed_format
from entrospace.tables.workbook import open_sheet_source

_CORRUPT_FILE_ERRORS = (
    *(CalamineError, EOFError, OSError, ParseError, pa.ArrowException),
    *(lzma.LZMAError, zipfile.BadZipFile, zlib.error, ZstdError, struct.error),
    RuntimeError,  # from zipfile, for features that it lacks
)


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    header: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    century: int | None = None,
    missing: Sequence[str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Feather, Stata, SPSS, JSON Lines or ARFF file.

    Text may be compressed. The options resolve ambiguous files; see `docs/inputs.md`.

    Parameters
    ----------
    path : str or path
        The file.
    sheet : str, optional
        The sheet of a workbook. By default the first that is not nearly empty.
    header : int, optional
        The line of the column names, counted from 1, or 0 if there are none.
    delimiter : str, optional
        The character between the cells.
    decimal : {".", ","}, optional
        The decimal mark, for columns that can be read both ways.
    day_first : bool, optional
        Whether 01/02/2024 is the first of February.
    century : int, optional
        Two-digit years lie in the hundred years that start with this one, by default 1930.
    missing : sequence of str, optional
        The cells that mean missing in every column, such as ``["NA", "-999"]``. In a text column,
        only these and empty cells then do. By default `NA` does if a numeric column has it too.
    encoding : str, optional
        The encoding of a text file, such as "cp1250".

    Returns
    -------
    pandas.DataFrame
        The typed columns. ``attrs["reading_notes"]`` lists what was left out or assumed.

    Raises
    ------
    InputError
        If the file is not a table, or is ambiguous. The message names the line and the option.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     file = pathlib.Path(directory, "sales.csv")
    ...     _ = file.write_text("region;sales\\nNA;1,5\\nEU;2,25\\n")
    ...     read_table(file).to_dict("list")
    {'region': ['NA', 'EU'], 'sales': [1.5, 2.25]}
    """
    file = Path(path).expanduser()
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', got {decimal!r}")
    if century is not None and not 1000 <= century <= 9000:
        raise InputError(f"century must be a year from 1000 to 9000, such as 1930, got {century}")
    if missing is not None:
        missing = (missing,) if isinstance(missing, str) else tuple(map(str, missing))
    if file.exists() and not file.is_file():
        raise InputError(f"{path}: expected a regular file, got a directory or a pipe")
    with file.open("rb") as opened:
        magic = opened.read(16)
    zipped = magic.startswith(b"PK\3\4") and file.suffix.lower() != ".zip"
    conventions = Conventions(decimal, day_first, century, missing)
    frame: pd.DataFrame | None
    try:
        if zipped or magic.startswith(b"\xd0\xcf\x11\xe0"):
            frame = read_source(open_sheet_source(file, sheet=sheet), header, conventions)
        elif (frame := read_typed_format(file, magic, missing, encoding)) is None:
            source = open_text_source(file, encoding=encoding, delimiter=delimiter)
            frame = read_source(source, header, conventions)
    except UnicodeError as error:
        raise InputError(f"{path}: the file is binary, or needs --encoding ({error})") from None
    except MemoryError:
        raise InputError(f"{path}: the table does not fit in memory") from None
    except _CORRUPT_FILE_ERRORS as error:
        raise InputError(f"{path}: the file is damaged or is not a table ({error})") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if missing is not None and not any(missing):
        frame.attrs["sentinels_are_values"] = True
    return frame
