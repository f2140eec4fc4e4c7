"""Read the formats that store their columns' types, each through its library."""

import io
import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from entrospace.errors import InputError
from entrospace.tables.frames import make_unique_names
from entrospace.tables.limits import check_size
from entrospace.tables.parsing import parse_missing_codes
from entrospace.tables.text import open_decompressed, open_text

type _Reader = Callable[[Path], pd.DataFrame]
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:')
_ARFF_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\n]*+)*+@relation\s", re.IGNORECASE)
_ARFF_DATE = re.compile(r"(?im)^(\s*@attribute\s+(?:'[^']*'|\"[^\"]*\"|\S+)\s+)date\b.*")


def read_typed_format(
    path: Path, magic: bytes, missing: Sequence[str] | None, encoding: str | None
) -> pd.DataFrame | None:
    """Read a file that starts with `magic`. Return None if it is delimited text."""
    if (read := _select_reader(path, magic, encoding)) is None:
        return None
    try:
        frame = read(path)
    except InputError, UnicodeError:
        raise
    except ValueError as error:
        raise InputError(f"the file is damaged or is not a table ({error})") from None
    check_size(*frame.shape)
    value_labels = frame.attrs.pop("value_labels", {})
    if missing:
        frame = frame.mask(frame.isin([*missing, *parse_missing_codes(missing)]))
    for name, (labels, ordered) in value_labels.items():
        frame[name] = _apply_value_labels(frame[name], labels, ordered, missing or ())
    named = any(name is not None for name in frame.index.names)
    return frame.reset_index(drop=not named, allow_duplicates=True)


def _select_reader(path: Path, magic: bytes, encoding: str | None) -> _Reader | None:
    if magic.startswith(b"PAR1"):
        return _read_parquet
    if magic.startswith(b"ARROW1\0"):
        return _read_feather
    if magic.startswith((b"$FL2", b"$FL3")):
        return partial(_read_labelled, function_name="read_sav", encoding=encoding)
    # Stata's formats before 117 have no signature but a version byte and the byte order.
    if re.match(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", magic):
        return partial(_read_labelled, function_name="read_dta", encoding=encoding)
    if {".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
        return partial(_read_json, encoding=encoding)
    with open_decompressed(path) as file:
        start = file.read(2**17)
    if _JSON_START.match(start):
        return partial(_read_json, encoding=encoding)
    return partial(_read_arff, encoding=encoding) if _ARFF_START.match(start) else None


def _convert_arrow_table(table: Any) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(
        split_blocks=True, self_destruct=True, integer_object_nulls=True
    )
    pa.default_memory_pool().release_unused()
    return frame


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, pre_buffer=False) as file:
        check_size(file.metadata.num_rows, len(file.schema_arrow))
        return _convert_arrow_table(file.read(use_threads=False))


def _read_feather(path: Path) -> pd.DataFrame:
    with pa.OSFile(str(path)) as file:
        return _convert_arrow_table(pa.ipc.open_file(file).read_all())


def _read_json(path: Path, *, encoding: str | None) -> pd.DataFrame:
    """Read JSON Lines, an array of records, or one object in a layout of `DataFrame.to_json`."""
    with open_text(path, encoding) as file:
        text = file.read().lstrip("\ufeff").strip()
    layout: dict[str, Any] = {"lines": not text.startswith("[")}
    if text.startswith("{"):
        first, end = json.JSONDecoder().raw_decode(text)
        if end == len(text) and all(isinstance(value, dict | list) for value in first.values()):
            layout = {"orient": "split" if {"columns", "data"} <= first.keys() else "columns"}
            if first.keys() == {"schema", "data"}:
                return pd.read_json(io.StringIO(text), orient="table", precise_float=True)
    layout |= {"dtype": False, "convert_axes": False, "precise_float": True}
    frame: pd.DataFrame = pd.read_json(io.StringIO(text), **layout)
    return frame.infer_objects()


def _read_arff(path: Path, *, encoding: str | None) -> pd.DataFrame:
    import arff

    with open_text(path, encoding) as file:
        # liac-arff has no date type. `as_table` parses dates that are stored as text.
        text = _ARFF_DATE.sub(r"\1string", file.read().lstrip("\ufeff"))
    try:
        content = arff.loads(text)
    except arff.ArffException as error:
        raise InputError(f"invalid ARFF, line {error.line}: {type(error).__name__}") from None
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    for name, kind in content["attributes"]:
        if isinstance(kind, list):
            frame[name] = pd.Categorical(frame[name], categories=kind)
    return frame


def _read_labelled(path: Path, *, function_name: str, encoding: str | None) -> pd.DataFrame:
    """Read a Stata or SPSS file as codes, with `attrs["value_labels"]` to apply to them."""
    import pyreadstat

    read = partial(getattr(pyreadstat, function_name), str(path), encoding=encoding)
    try:
        _, metadata = read(metadataonly=True)
        check_size(metadata.number_rows or 0, metadata.number_columns)
        frame: pd.DataFrame = read(dates_as_pandas_datetime=True)[0]
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(error) from None
    frame.attrs["value_labels"] = {
        name: (labels, metadata.variable_measure.get(name) != "nominal")
        for name, labels in metadata.variable_value_labels.items()
    }
    return frame


def _apply_value_labels(
    codes: pd.Series[Any], labels: dict[Any, str], ordered: bool, missing: Sequence[str]
) -> pd.Series[Any]:
    """Convert codes to a categorical in code order. A partly labelled scale stays numeric."""
    codes = codes.mask(codes.isin([code for code, label in labels.items() if label in missing]))
    observed = sorted(codes.dropna().unique())
    if not set(observed) <= set(labels):
        return codes
    levels = pd.Index(make_unique_names(labels[code] for code in observed))
    positions = np.asarray(pd.Index(observed).get_indexer(pd.Index(codes)))
    return pd.Series(pd.Categorical.from_codes(positions, levels, ordered=ordered), codes.index)
