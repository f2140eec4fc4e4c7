"""Work files: ZIP archives that are written atomically and hold only open formats.

`contents.json` holds a result's structure and its plain values. An array is a `.npy` member, so
that `numpy.load` opens the archive; a frame is a `.parquet` member; bytes are a member as they are.
"""

import dataclasses
import io
import json
import os
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from markupsafe import Markup

from entrospace.config.settings import StrictModel

PARTIAL_SUFFIX = ".partial"
CONTENTS_MEMBER = "contents.json"
# The key that marks a JSON object as standing for a value of another type.
_TYPE = "$type"


@contextmanager
def open_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file for writing, and rename it to `path` on success."""
    partial = path.parent / f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def store_result(result: object, path: Path, comment: str = "") -> None:
    """Write scalars, arrays, frames and bytes, nested in containers and entrospace's records."""
    with open_atomically(path) as file, ZipFile(file, "w") as archive:
        archive.comment = comment.encode()
        archive.writestr(CONTENTS_MEMBER, json.dumps(_encode_value(result, "", archive)))


def load_result(path: Path | str) -> Any:
    """Read the value that `store_result` wrote."""
    with ZipFile(path) as archive:
        contents = archive.read(CONTENTS_MEMBER)
        return json.loads(contents, object_hook=lambda item: _decode_value(item, archive))


def _encode_value(value: Any, member_path: str, archive: ZipFile) -> Any:
    """Convert `value` to JSON types. Binary data become members named by `member_path`."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.generic):
        return value.item()

    def encode_items(pairs: Any) -> dict[str, Any]:
        return {
            key: _encode_value(item, f"{member_path}/{key}".lstrip("/"), archive)
            for key, item in pairs
        }

    kind = f"{type(value).__module__}:{type(value).__qualname__}"
    if isinstance(value, Markup):
        return {_TYPE: "html", "value": str(value)}
    if isinstance(value, StrictModel):
        return {_TYPE: kind, "value": value.model_dump(mode="json")}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        return {_TYPE: kind, "value": encode_items((name, getattr(value, name)) for name in names)}
    if isinstance(value, list | tuple):
        items = list(encode_items(enumerate(value)).values())
        return items if isinstance(value, list) else {_TYPE: "tuple", "value": items}
    if isinstance(value, dict):
        if all(type(key) is str for key in value) and _TYPE not in value:
            return encode_items(value.items())
        keys = _encode_value(list(value), member_path, archive)
        return {_TYPE: "mapping", "keys": keys, "value": list(encode_items(value.items()).values())}
    return _add_member(value, member_path or "result", archive)


def _add_member(value: Any, name: str, archive: ZipFile) -> dict[str, Any]:
    if isinstance(value, bytes):
        archive.writestr(name, value)
        return {_TYPE: "bytes", "value": name}
    if isinstance(value, np.ndarray):
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, value, allow_pickle=False)
        return {_TYPE: "array", "value": f"{name}.npy"}
    import pandas as pd

    if not isinstance(value, pd.DataFrame):
        raise TypeError(f"{name}: a work file cannot hold a {type(value).__name__}")
    # A Parquet column has one type, so a column of mixed types is stored as text.
    mixed = [c for c in value if pd.api.types.infer_dtype(value[c]) in ("mixed", "mixed-integer")]
    frame = value.assign(**{str(c): value[c].map(str, na_action="ignore") for c in mixed})
    archive.writestr(f"{name}.parquet", frame.to_parquet())
    # Parquet stores markup as plain text, which a page would escape; list its [row, column].
    html_cells = [
        [row, column]
        for column, (_, cells) in enumerate(value.items())
        if cells.dtype == object
        for row, cell in enumerate(cells)
        if isinstance(cell, Markup)
    ]
    return {_TYPE: "frame", "value": f"{name}.parquet", "html_cells": html_cells}


def _read_frame(content: bytes, html_cells: list[list[int]]) -> Any:
    """Read a Parquet member, and restore `Markup` in the `html_cells`."""
    import pandas as pd

    frame = pd.read_parquet(io.BytesIO(content), use_threads=False)
    frame = frame.astype({frame.columns[column]: object for _, column in html_cells})
    for row, column in html_cells:
        frame.iat[row, column] = Markup(frame.iat[row, column])
    return frame


def _decode_value(item: dict[str, Any], archive: ZipFile) -> Any:
    if _TYPE not in item:
        return item
    kind, value = item[_TYPE], item["value"]
    match kind:
        case "html":
            return Markup(value)
        case "tuple":
            return tuple(value)
        case "mapping":
            return dict(zip(item["keys"], value, strict=True))
        case "bytes":
            return archive.read(value)
        case "array":
            with archive.open(value) as member:
                return np.lib.format.read_array(member)
        case "frame":
            return _read_frame(archive.read(value), item.get("html_cells", []))
    # Only constructors of entrospace's own record types may be called.
    record = pkgutil.resolve_name(kind) if kind.startswith("entrospace.") else None
    if isinstance(record, type) and issubclass(record, StrictModel):
        return record.parse(value)
    if isinstance(record, type) and dataclasses.is_dataclass(record):
        return record(**value)
    raise TypeError(f"a work file cannot hold a {kind}")
