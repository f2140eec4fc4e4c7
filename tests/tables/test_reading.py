import csv
import gzip
import io
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from entrospace.tables import text
from entrospace.tables.columns import as_table
from entrospace.tables.limits import MAX_COLUMNS, MAX_ROWS
from entrospace.tables.reading import read_table

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "site": RNG.choice(["North", "Süd", "East, far"], 30).tolist(),
        "day": pd.to_datetime([f"2024-{1 + i % 12:02}-{1 + i % 28:02}" for i in range(30)]),
        "price": (RNG.random(30) * 5000 - 900).round(2),
        "count": RNG.integers(0, 4000, 30),
        "share": np.where(np.arange(30) == 3, np.nan, RNG.random(30).round(3)),
        "ok": RNG.random(30) > 0.5,
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)


def write_file(**options):
    return CLEAN.to_csv(index=False, lineterminator="\n", **options)


def add_prices(spell, **options):
    return CLEAN.assign(price=CLEAN["price"].map(spell)).to_csv(index=False, **options)


SAME_TABLE = {
    "plain": CSV,
    "tabs": write_file(sep="\t"),
    "bars": write_file(sep="|"),
    "decimal commas": write_file(sep=";", decimal=","),
    "all quoted": write_file(quoting=csv.QUOTE_ALL),
    "byte order mark": CSV.encode("utf-8-sig"),
    "Windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "Unicode text": write_file(sep="\t").replace("\n", "\r\n").encode("utf-16"),
    "old Mac": CSV.replace("\n", "\r"),
    "decomposed accents": CSV.replace("ü", "u\u0308"),
    "blank rows": "\n" + CSV.replace("\n", "\n  \n", 5) + ",,,,,\n\n",
    "no last line end": CSV.rstrip(),
    "spaces": write_file(sep=";").replace(";", " ; "),
    "trailing delimiters": CSV.replace("\n", ",\n"),
    "title": "Sales, 2024\n\n" + CSV,
    "details": "Exported,2024-01-01\nRows,30\n" + CSV,
    "sep line": "sep=;\n" + write_file(sep=";"),
    "groups": "Where,,Values,,,\n" + CSV,
    "units": f"{HEADER}\n,,EUR,n,-,\n{BODY}",
    "no units": f"{HEADER}\n,,-,-,-,\n{BODY}",
    "total": CSV + f"Total,,{CLEAN['price'].sum():.2f},{CLEAN['count'].sum()},,\n",
    "source": CSV + "\nSource: own survey\n",
    "undelimited source": CSV + "Source: own survey\n",
    "code fence": f"```csv\n{CSV}```\n",
    "NA": write_file(na_rep="NA"),
    "n/a": write_file(na_rep="n/a"),
    "dash": write_file(na_rep="-"),
    "day first": write_file(date_format="%d/%m/%Y"),
    "month first": write_file(date_format="%m/%d/%y"),
    "dotted dates": write_file(date_format="%d.%m.%Y"),
    "month names": write_file(date_format="%d %b %Y"),
    "thousands": add_prices("{:,.2f}".format),
    "thousands points": add_prices(
        lambda x: f"{x:_.2f}".replace(".", ",").replace("_", "."), sep=";", decimal=","
    ),
    "accounting": add_prices(lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}"),
    "unit in cells": add_prices("{} kg".format),
    "minus sign": add_prices(lambda x: str(x).replace("-", "\N{MINUS SIGN}")),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_csv_dialects_parse_to_reference_table(read, form):
    assert_frame_equal(read(SAME_TABLE[form]), CLEAN, check_exact=True)


@pytest.mark.parametrize("form", ["title", "units", "total", "source"])
def test_dropped_lines_are_noted(read, form):
    assert "left out" in as_table(read(SAME_TABLE[form])).notes[0]


@pytest.mark.parametrize("ending", ["csv.gz", "csv.bz2", "csv.xz", "csv.zip", "xlsx", "parquet"])
def test_formats_parse_to_reference_table(tmp_path, ending):
    path = tmp_path / f"t.{ending}"
    write = {"xlsx": CLEAN.to_excel, "parquet": CLEAN.to_parquet}.get(ending, CLEAN.to_csv)
    write(path, index=False)
    assert_frame_equal(read_table(path), CLEAN, check_exact=True)


def test_zstandard_is_read(read):
    assert_frame_equal(read(pa.compress(CSV.encode(), "zstd", asbytes=True), "t.csv.zst"), CLEAN)


def test_workbook_notes_title_and_margin_are_skipped(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["a"], "Who": ["b"]}).to_excel(book, sheet_name="Notes", index=False)
        CLEAN.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=2)
        book.sheets["Data"]["C2"] = "Sales"
    frame = read_table(path)
    assert_frame_equal(frame, CLEAN)
    assert_frame_equal(read_table(path, header=4), CLEAN)
    assert "Sheet Data was read" in frame.attrs["reading_notes"][0]
    assert list(read_table(path, sheet="Notes")) == ["About", "Who"]
    with pytest.raises(ValueError, match=r"no sheet 'data'.*Data"):
        read_table(path, sheet="data")


def test_stored_numbers_of_a_workbook_are_never_ambiguous(tmp_path):
    book = openpyxl.Workbook()
    for row in (["stored", "typed"], [1.234, "0,5"], [2, "12,5"], [3.456, "7,25"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    expected = {"stored": [1.234, 2, 3.456], "typed": [0.5, 12.5, 7.25]}
    assert read_table(tmp_path / "t.xlsx").to_dict("list") == expected


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1.5,2.5,0.1\n3,1,2\n4,4,9\n", ["V1", "V2", "V3"], 3),
        ("a,1.5,2.5\nb,3,1\nc,4,4\n", ["V1", "V2", "V3"], 3),
        ("0,1,2\n3.5,1,2\n4,4,9\n", ["0", "1", "2"], 2),
        ("country,2019,2020\nPeru,3,1\nChad,4,4\n", ["country", "2019", "2020"], 2),
        (",a,b\n0,3,1\n1,4,4\n", ["Unnamed: 0", "a", "b"], 2),
        ('"a","b"\n"1",3,1\n"2",4,4\n', ["Unnamed: 0", "a", "b"], 2),
        ("# a b\n 3.5   1\n14.5  22\n 1.0   7\n", ["a", "b"], 3),
        ("a,a,b\n1,2,3\n4,5,7\n", ["a", "a (2)", "b"], 2),
        ("a,b\nNA,oops\n4,5\n6,1\n2,2\n", ["a", "b"], 4),
        ("a,b,c\nNA,NA,NA\n4,5,1\n6,1,1\n2,2,0\n", ["a", "b", "c"], 4),
        (
            "a,,,,e\n1,1,2,3,4\n5,4,5,6,8\n2,1,1,1,1\n",
            ["a", *(f"Unnamed: {j}" for j in (1, 2, 3)), "e"],
            3,
        ),
        ("na,k\n1,2\n4,5\n1,1\n", ["na", "k"], 3),
        ("#made,today\na,b\n1,2\n3,5\n4,4\n", ["a", "b"], 3),
        ("a,b,c\nq,<LOD,<LOD\nr,1,2\ns,3,4\nt,1,1\n", ["a", "b", "c"], 4),
        ("pet,food\ncat,fish\ndog,meat\ncat,\n", ["pet", "food"], 3),
        ("stat,x\nmean,1\nsd,2\nmean,3\nsd,4\nmean,5\n", ["stat", "x"], 5),
    ],
)
def test_header_detection_keeps_all_rows(read, content, names, rows):
    frame = read(content, "t.txt")
    assert (list(frame), len(frame)) == (names, rows)


@pytest.mark.parametrize(
    ("content", "cause", "option", "first"),
    [
        ("a;b\n1.234;1\n987;2\n", "line 2: '1.234'", {"decimal": ","}, 1234),
        ("a\tb\n1.234\t1\n987\t2\n", "line 2: '1.234'", {"decimal": "."}, 1.234),
        ("a\tb\n1,234\t1\n987\t2\n", "line 2: '1,234'", {"decimal": ","}, 1.234),
        (
            "a,b\n01/02/2024,1\n03/01/2024,2\n",
            "line 2: '01/02/2024'",
            {"day_first": True},
            pd.Timestamp("2024-02-01"),
        ),
    ],
)
def test_ambiguous_cells_require_option(read, content, cause, option, first):
    with pytest.raises(ValueError, match=f"column a, {cause}"):
        read(content)
    assert read(content, **option)["a"][0] == first


def test_decimal_mark_is_inferred_from_other_column(read):
    assert read("a;b\n1.234;1,5\n987;2,25\n")["a"].tolist() == [1234, 987]


def test_large_integers_are_read_exactly(read):
    frame = read(f"t,x\n{10**18 + 1},1e300\n,2\n{10**18},-inf\n")
    assert frame["t"].dropna().tolist() == [10**18 + 1, 10**18]
    assert frame["x"].tolist() == [1e300, 2, -np.inf]


def test_invalid_cell_in_later_batch_is_reported_with_row_index(read, monkeypatch):
    monkeypatch.setattr(text, "BATCH_CHARACTERS", 100)
    rows = [f"{i},5;{'oops' if i == 250 else f'{i * i},5'}" for i in range(1, 300)]
    frame = read("x;y\n" + "\n".join(rows))
    assert "row 250 holds 'oops'" in as_table(frame).skipped["y"]
    assert as_table(frame, columns=["y"]).values[2, 0] == 9.5


def test_accent_after_a_megabyte_of_ascii_is_decoded(read):
    assert read("a,b\n" + "a long name,1.5\n" * 80_000 + "Zoë,2\n")["a"].iloc[-1] == "Zoë"


def test_short_row_is_padded_and_noted(read):
    frame = read("a,b,c\n1,2,3\n4,5\n6,7,8\n")
    np.testing.assert_array_equal(frame["c"], [3, np.nan, 8])
    assert "Line 3 ended early" in frame.attrs["reading_notes"][0]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    rows=st.lists(
        st.tuples(
            st.floats(allow_nan=False),
            st.integers(-(2**63), 2**63 - 1),
            st.text(',;"\n\tqé', max_size=6).map("w{}w".format),
        ),
        min_size=3,
        max_size=12,
    ),
    delimiter=st.sampled_from(",;\t"),
)
def test_csv_writer_output_round_trips_across_batches(tmp_path_factory, rows, delimiter):
    rows = [(0.5, 1, "w"), *rows] * 15
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("x", "n", "word"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(content.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BATCH_CHARACTERS", 100)
        assert list(read_table(path).itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b" \n\r\n", "empty"),
        ("t.csv", b",,\n,,\n", "empty"),
        ("t.csv", "a,b\n", "no rows"),
        ("t.csv", np.random.default_rng(0).bytes(4000), "binary"),
        ("t.csv", "a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ("t.csv", 'a,b\n1,2\n3,"4\n6,7\n8,9\n', "line 3: a quote"),
        ("t.csv", "x\n1,5\n2,5\n3,25\n", "names one column"),
        ("t.csv.gz", gzip.compress(CSV.encode())[:99], "damaged"),
        ("t.csv.xz", CSV, "damaged"),
        ("t.xlsx", b"PK\3\4 and no more", "damaged"),
        ("t.parquet", b"PAR1 and no more", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_invalid_file_error_names_file_and_cause(read, name, content, cause):
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        read(content, name)


@pytest.mark.parametrize(
    ("rows", "columns", "cause"),
    [(MAX_ROWS + 1, 2, "rows"), (3, MAX_COLUMNS + 1, "columns"), (50, 10**6, "columns")],
)
def test_oversized_table_is_rejected_before_loading(tmp_path, rows, columns, cause):
    path = tmp_path / "t.csv.gz"
    lines = ",".join("x" * columns) + "\n" + (",".join("1" * columns) + "\n") * rows
    path.write_bytes(gzip.compress(lines.encode(), 1))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=rf"limit of [\d,]+ {cause}"):
            read_table(path)
        assert tracemalloc.get_traced_memory()[1] < 8 * MAX_ROWS
    finally:
        tracemalloc.stop()


def test_oversized_parquet_is_rejected(tmp_path):
    pd.DataFrame({"a": np.zeros(MAX_ROWS + 1, bool)}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="10,000,000 rows"):
        read_table(tmp_path / "t.parquet")


def test_zero_needs_no_unit(read):
    assert read("a,b\n5%,1\n0,2\n7%,3\n")["a"].tolist() == [5, 0, 7]


def test_whole_batch_of_short_rows_is_padded(read, monkeypatch):
    monkeypatch.setattr(text, "BATCH_CHARACTERS", 100)
    frame = read("a,b,c\n" + "1,2,3\n" * 50 + "4,5\n" * 500, delimiter=",")
    assert (frame.count().tolist(), frame.sum().tolist()) == ([550, 550, 50], [2050, 2600, 150])
