"""Files whose cells can be misread without a word: encodings, gaps, centuries, totals, sheets."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from pandas.testing import assert_frame_equal

from entrospace import InputError, read_table
from entrospace.config.model import Dataset
from entrospace.execution import datasets
from entrospace.tables import text
from entrospace.tables.columns import as_table

RNG = np.random.default_rng(0)
SALES = pd.DataFrame(
    {
        "site": np.repeat(["North", "South", "West"], 20).tolist(),
        "kind": RNG.choice(["a", "b"], 60).tolist(),
        "units": RNG.integers(1, 90, 60),
        "price": RNG.random(60).round(2),
    }
)


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["Alter", "Größe", "Gewicht"], "cp1252"),
        (["année", "durée", "coût"], "cp1252"),
        (["año", "tamaño", "peso"], "cp1252"),
        (["preço", "região", "idade"], "cp1252"),
        (["Länge", "Höhe", "Fläche"], "cp1252"),
        (["Łukasz", "wiek", "waga"], "cp1250"),
        (["Łódź", "długość", "wysokość"], "cp1250"),
        (["возраст", "рост", "вес"], "cp1251"),
        (["年齢", "身長の平均", "体重"], "cp932"),
        (["나이", "신장", "몸무게"], "cp949"),
        (["Größe", "名前", "вес"], "utf-16-le"),
        (["Größe", "名前", "вес"], "utf-32"),
    ],
)
def test_names_are_decoded(read, names, encoding):
    content = ";".join(names) + "\r\n" + "1,5;2,5;7\r\n0,25;3,5;4\r\n" * 50
    assert list(read(content.encode(encoding))) == names


@pytest.mark.parametrize(
    "form", ["%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%b %d, %y", "%m/%d/%y %H:%M"]
)
@pytest.mark.parametrize(("first", "last"), [(1945, 1999), (1985, 2020), (2019, 2024)])
def test_two_digit_years_are_contiguous(read, form, first, last):
    days = pd.Series([pd.Timestamp(year, 3, 17) for year in range(first, last + 1)])
    frame = read(pd.DataFrame({"born": days, "x": 0.5}).to_csv(index=False, date_format=form))
    assert frame["born"].tolist() == days.tolist()


def test_ambiguous_century_requires_option(read):
    years = range(1905, 2005)
    content = "born,x\n" + "".join(f"3/17/{year % 100:02},0.5\n" for year in years)
    with pytest.raises(InputError, match=r"column born, line \d+: .*--century"):
        read(content)
    assert read(content, century=1905)["born"].dt.year.tolist() == list(years)


@pytest.mark.parametrize(
    ("sales", "missing", "regions"),
    [
        ("", None, ["NA", "EU", "null"]),
        ("NA", None, ["-", "EU", "null"]),
        ("null", None, ["NA", "EU", "-"]),
        ("", ["NA"], ["-", "EU", "null"]),
        ("NA", [], ["NA", "EU", "null"]),
        ("-999.0", ["-999", "EU"], ["NA", "-", "null"]),
    ],
)
@pytest.mark.parametrize("unit", ["", "$"])
def test_na_in_text_is_missing_only_if_numeric_column_has_it(read, sales, missing, regions, unit):
    cell = unit + sales if "9" in sales else sales
    frame = read(f"region,sales\nNA,{unit}1.5\nEU,{cell}\nnull,{unit}4\nAS,0\n", missing=missing)
    assert frame["region"].fillna("-").tolist() == [*regions, "AS"]
    np.testing.assert_array_equal(frame["sales"], [1.5, np.nan, 4, 0])
    assert as_table(frame).levels["region"] == tuple(sorted({*regions, "AS"} - {"-"}))


def test_na_read_as_a_level_is_noted(read):
    assert "--missing NA" in read("region,x\nNA,1\nEU,2\nNA,4\n").attrs["reading_notes"][0]


def test_missing_codes_apply_to_parquet(tmp_path):
    pd.DataFrame({"x": [1, -9, 3], "w": ["a", "b", "?"]}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet", missing=["-9", "?"]).isna().sum().tolist() == [1, 1]


@pytest.mark.parametrize(
    "row",
    [
        "Subtotal,,{units},",
        "Sub-total {site},,{units},{price:.2f}",
        "{site} Total,,{units},{price:.2f}",
        "{site},Total,{units},{price:.2f}",
        "Total,,{units},",
    ],
)
def test_subtotals_between_groups_are_dropped(read, row):
    content = ",".join(SALES) + "\n"
    for site, group in SALES.groupby("site"):
        sums = group[["units", "price"]].sum()
        content += group.to_csv(index=False, header=False) + row.format(site=site, **sums) + "\n"
    frame = read(content + f"Grand Total,,{SALES['units'].sum()},\n")
    assert_frame_equal(frame, SALES)
    assert "4 rows, from line 22" in frame.attrs["reading_notes"][-1]


@pytest.mark.parametrize("level", ["total", "subtotal", "Total knee"])
def test_level_with_total_keyword_is_data(read, level):
    frame = SALES.assign(kind=np.where(np.arange(60) % 7 == 2, level, "partial").tolist())
    assert_frame_equal(read(frame.to_csv(index=False)), frame)


@pytest.mark.parametrize("batch", [100, 2**21])
@pytest.mark.parametrize("word", ["long, ", "line\n"])
def test_long_quoted_cell_is_read(read, monkeypatch, batch, word):
    monkeypatch.setattr(text, "BATCH_CHARACTERS", batch)
    frame = SALES.copy()
    frame.loc[0, "kind"] = word * 40_000 + "end"
    assert_frame_equal(read(frame.to_csv(index=False)), frame)


def test_lines_are_counted_past_quoted_line_breaks(read):
    with pytest.raises(InputError, match="line 6 has 3 cells"):
        read('a,b\n"x\ny",1\n\n"z",2\nq,3,4\nr,5\n')


def test_spaces_before_quotes_are_padding(read):
    frame = read('a, b\n1, "x,  y"\n2, "say ""hi"", "" ok"\n', delimiter=",")
    assert frame["b"].tolist() == ["x,  y", 'say "hi", " ok']


@pytest.mark.parametrize("margin", [0, 2])
def test_merged_cell_holds_its_value_in_every_row(tmp_path, margin):
    indexed = SALES.set_index(["site", "kind"])
    indexed.to_excel(tmp_path / "t.xlsx", startrow=margin, startcol=margin)
    assert_frame_equal(read_table(tmp_path / "t.xlsx"), SALES)


def test_merged_cell_of_an_opendocument_sheet(tmp_path):
    def make_row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    def make_cell(word, rows=1):
        kind = f'office:value-type="string" table:number-rows-spanned="{rows}"'
        return f"<table:table-cell {kind}><text:p>{word}</text:p></table:table-cell>"

    rows = make_row(make_cell("site"), make_cell("x")) + make_row(make_cell("A", 2), make_cell(1))
    rows += make_row("<table:covered-table-cell/>", make_cell(5)) + make_row(
        make_cell("B"), make_cell(2)
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        sheet = f'<table:table table:name="S">{rows}</table:table>'
        book.writestr("content.xml", f"<office:document {spaces}>{sheet}</office:document>")
    assert read_table(tmp_path / "t.ods")["site"].tolist() == ["A", "A", "B"]


@pytest.mark.parametrize(
    ("sheet", "address"), [("Other", "Z200"), ("Other", "XFD1048576"), ("Data", "Z200")]
)
def test_distant_cell_is_ignored(tmp_path, sheet, address):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        SALES.to_excel(book, sheet_name="Data", index=False)
        book.book.create_sheet("Other")["A1"] = "notes"
        book.book[sheet][address] = "x"
    assert_frame_equal(read_table(tmp_path / "t.xlsx"), SALES)


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
@pytest.mark.parametrize("form", ["h:mm", "[h]:mm"])
@pytest.mark.parametrize("hours", [[1.5, 23, 24, 30.25, 100], [25, 48, 72.5]])
def test_hours_past_a_day_are_durations(tmp_path, epoch, form, hours):
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.active.append(["worked", "day"])
    for i, value in enumerate(hours, 2):
        book.active.append([value / 24, datetime.date(2024, 1, i)])
        book.active.cell(i, 1).number_format = form
    book.save(tmp_path / "t.xlsx")
    frame = read_table(tmp_path / "t.xlsx")
    assert (frame["worked"].dt.total_seconds() / 3600).tolist() == hours
    assert frame["day"][0] == pd.Timestamp("2024-01-02")


def test_dataset_of_the_workflow_takes_the_same_options(tmp_path):
    (tmp_path / "t.csv").write_text("born,region,x\n1/13/20,NA,-9\n1/14/21,EU,2\n")
    dataset = Dataset(name="t", path=str(tmp_path / "t.csv"), century=1900, missing=["NA", -9])
    frame = datasets._read_dataset(dataset)
    assert frame["born"].dt.year.tolist() == [1920, 1921]
    assert frame.isna().sum().tolist() == [0, 1, 1]


def test_workflow_dataset_keeps_levels_and_codes(tmp_path):
    (tmp_path / "t.csv").write_text("grade,code\nPoor,07\nAverage,7\nALL,7\nTotal,14\n")
    frame = datasets._read_dataset(Dataset(name="t", path=str(tmp_path / "t.csv")))
    assert frame["code"].tolist() == ["07", "7", "7", "14"]


def test_duration_formatting_round_trips(read):
    table = as_table(read("worked,x\n1:30,1\n36:15,2\n"))
    assert table.to_frame()["worked"].tolist() == ["1:30:00", "36:15:00"]


@pytest.mark.parametrize("name", ["£", "price (£)", "£m", "¥", "µg", "± error", "coût (£)"])
def test_isolated_symbol_decodes_as_cp1252(read, name):
    assert list(read(f"{name},n\r\n1.5,2\r\n4,7\r\n".encode("cp1252"))) == [name, "n"]


def test_pounds_in_a_windows_file_are_amounts(read):
    assert read("cost,n\n£5,2\n£7.50,7\n".encode("cp1252"))["cost"].tolist() == [5, 7.5]


@pytest.mark.parametrize("form", ["6/15/{}", "15-Jun-{}", "15.06.{}"])
def test_years_without_conventional_century_require_option(read, form):
    content = "due,x\n" + "".join(f"{form.format(year)},0.5\n" for year in range(31, 46))
    with pytest.raises(InputError, match="--century 2000"):
        read(content)
    assert read(content, century=2000)["due"].dt.year.tolist() == list(range(2031, 2046))
