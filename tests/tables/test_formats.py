"""Formats that store types, and archives that cannot or must not be unpacked."""

import gzip
import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from entrospace import InputError, read_table

SIZES = pd.Categorical(["low", "high", None, "mid"], ["low", "mid", "high"], ordered=True)
FRAME = pd.DataFrame({"x": [0.1, np.nan, 2.5, 7], "size": SIZES, "code": ["01", "1", "é", "b"]})


def write_spss(frame, path):
    coded = frame.assign(size=frame["size"].cat.codes.replace(-1, np.nan))
    labels = {"size": dict(enumerate(SIZES.categories)), "x": {7: "highest"}}
    pyreadstat.write_sav(coded, str(path), variable_value_labels=labels)


WRITERS = {
    "feather": pd.DataFrame.to_feather,
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "old.dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "sav": write_spss,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_typed_format_keeps_ordered_levels(tmp_path, suffix):
    path = tmp_path / f"table.{suffix}"
    WRITERS[suffix](FRAME, path)
    assert_frame_equal(read_table(path), FRAME)
    assert read_table(path, missing=["mid", "7"]).isna().sum().tolist() == [2, 2, 0]
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)


@pytest.mark.parametrize(
    ("name", "lines"), [("t.jsonl", True), ("t.ndjson.gz", True), ("t.json", False)]
)
def test_json_records_are_read(tmp_path, name, lines):
    FRAME.to_json(tmp_path / name, orient="records", lines=lines)
    assert_frame_equal(read_table(tmp_path / name), FRAME.astype({"size": "str"}))


def test_arff_keeps_declared_level_order(read):
    frame = read(
        "% comment\n@RELATION t\n@attribute x numeric\n@attribute size {low, mid, high}\n"
        "@attribute code string\n@data\n0.1,low,01\n?,high,1\n2.5,?,'é'\n7,mid,b\n",
        "t.arff",
    )
    assert_frame_equal(frame, FRAME.assign(size=SIZES.as_unordered()))


@pytest.mark.parametrize(("offset", "value"), [(8, 1), (10, 9), (10, 8), (10, 93), (16, 0)])
def test_unreadable_zip_member_is_rejected(tmp_path, read, offset, value):
    """The offsets are those of the encryption flag, the compression method and the checksum."""
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "a,b\n1,2\n3,5\n")
    content = bytearray((tmp_path / "t.zip").read_bytes())
    content[content.index(b"PK\1\2") + offset] = value
    with pytest.raises(InputError, match=r"encrypted|damaged"):
        read(bytes(content), "t.zip")


def test_gzip_of_huge_cells_is_rejected(read):
    with pytest.raises(InputError, match="expand past the limit"):
        read(gzip.compress(b"x" * 2**20 + b",1\n") * 8000, "t.csv.gz")


def test_sheet_with_distant_cell_is_rejected(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], [3, 5]):
        book.active.append(row)
    book.active["CQ1048576"] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("orient", ["columns", "split", "table", "records"])
@pytest.mark.parametrize("indent", [0, 2])
def test_pandas_json_layouts_are_read(read, orient, indent):
    expected = pd.DataFrame({"x": np.arange(12) / 8, "code": ["007", "7", "b"] * 4})
    actual = read(expected.to_json(orient=orient, indent=indent), "t.json")
    assert actual.to_dict("list") == expected.to_dict("list")


def test_distant_cell_is_rejected_despite_stale_dimension(tmp_path):
    book = openpyxl.Workbook()
    for i in range(2000):
        book.active.append([i, i % 7])
    book.active["CQ1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"A1:CQ1048576", b"A1:B2000"))
    with pytest.raises(InputError, match="stray cells"):
        read_table(tmp_path / "b.xlsx")


def write_xlsb(path, cells):
    """Write the records of [MS-XLSB] for one sheet of numbers, keyed by (row, column)."""

    def pack_record(kind, payload=b""):
        header = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
        return bytes([*header, len(payload)]) + payload

    def pack_string(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    sheet = pack_record(148, bytes(16)) + pack_record(145)
    for (row, column), value in sorted(cells.items()):
        sheet += pack_record(0, struct.pack("<I13x", row))
        sheet += pack_record(5, struct.pack("<I4xd", column, value))
    bundle = pack_record(156, bytes(8) + pack_string("rId1") + pack_string("Data"))
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    relation = (
        f'<Relationships><Relationship Id="rId1" Type="{kind}/%s" Target="%s"/></Relationships>'
    )
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", relation % ("officeDocument", "xl/workbook.bin"))
        book.writestr("xl/workbook.bin", bundle + pack_record(144) + pack_record(132))
        book.writestr("xl/_rels/workbook.bin.rels", relation % ("worksheet", "worksheets/s.bin"))
        book.writestr("xl/worksheets/s.bin", sheet + pack_record(146) + pack_record(130))


def test_xlsb_is_read_unless_it_has_distant_cell(tmp_path):
    values = np.random.default_rng(0).normal(size=(9, 2))
    cells = dict(np.ndenumerate(values))
    write_xlsb(tmp_path / "t.xlsb", cells)
    assert np.array_equal(read_table(tmp_path / "t.xlsb"), values)
    write_xlsb(tmp_path / "t.xlsb", cells | {(1_048_575, 94): 1.0})
    with pytest.raises(InputError, match=r"Sheet Data .* stray cells"):
        read_table(tmp_path / "t.xlsb")
