"""Only proven totals, repeated headers, units and remarks are dropped; data rows never are."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from entrospace import InputError, as_table, read_table
from entrospace.cli.main import app

LEVELS = [
    *("Total", "total", "Grand Total", "Subtotal", "Subtotal gastrectomy", "Total knee", "ALL"),
    *("Average", "Mean", "Sum", "Result", "NA", "null", "None", "Note", "Note: see above", "ND"),
    *("Source", "Source: own survey", "#1", "# of rows", "kg", "(m)", "-", "x0", "group", "Poor"),
]


def generate_table(rng):
    """Generate a table whose levels resemble layout, with numbers that invite coincidences."""
    row_count = int(rng.choice([2, 3, 5, 8, 20, 60, 130]))
    levels = rng.choice(LEVELS, rng.integers(1, 5), replace=False)
    labels = rng.choice(levels, row_count).astype(object)
    if rng.random() < 0.4:
        labels.sort()
    if rng.random() < 0.6:
        labels[rng.choice([0, -1])] = rng.choice(LEVELS)
    generators = [
        lambda: np.full(row_count, rng.choice([0, 1, 2020])),
        lambda: rng.integers(0, 3, row_count),
        lambda: rng.integers(2020, 2024, row_count),
        lambda: np.arange(row_count),
        lambda: rng.normal(-73.9, 0.01, row_count).round(3),
        lambda: rng.normal(size=row_count).round(1),
        lambda: rng.choice(levels, row_count),
    ]
    frame = pd.DataFrame({f"x{j}": generators[rng.integers(7)]() for j in range(rng.integers(4))})
    if rng.random() < 0.3 and len(frame.columns):
        frame = frame.astype(object)
        frame.iloc[rng.choice([0, -1])] = None
    frame.insert(rng.choice([0, len(frame.columns)]), "group", labels)
    return frame


@pytest.mark.parametrize(("suffix", "table_count"), [("csv", 300), ("xlsx", 40)])
def test_written_table_loses_no_row(tmp_path, suffix, table_count):
    path = tmp_path / f"table.{suffix}"
    for seed in range(table_count):
        frame = generate_table(np.random.default_rng(seed))
        (frame.to_csv if suffix == "csv" else frame.to_excel)(path, index=False)
        actual = read_table(path)
        assert (list(actual), len(actual)) == (list(frame), len(frame)), f"seed {seed}"


def generate_sales():
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "grade": rng.choice(["Poor", "Average", "Good"], 40).tolist(),
            "units": rng.integers(1, 90, 40),
            "price": rng.normal(50, 9, 40).round(2),
        }
    )


SALES = generate_sales()
HEADER, BODY = SALES.to_csv(index=False, lineterminator="\n").split("\n", 1)
TOTAL = f"Total,{SALES['units'].sum()},{SALES['price'].sum():.2f}\n"
MEAN = f"Mean,{SALES['units'].mean():.2f},{SALES['price'].mean():.2f}\n"


@pytest.mark.parametrize(
    "content",
    [
        BODY + TOTAL,
        BODY + MEAN,
        BODY + "\n" + TOTAL + MEAN + "\nSource: own survey,,\n",
        TOTAL + BODY,
        f"{BODY}Total,{SALES['units'].sum()},\n",
        ",count,EUR/kg\n" + BODY,
        'Which grade?,How many?,Price\n"{""ImportId"":1}","{""ImportId"":2}",\n' + BODY,
    ],
    ids=["sum", "mean", "both", "first", "one column", "units", "survey"],
)
def test_proven_non_data_rows_are_dropped(read, content):
    assert_frame_equal(read(f"{HEADER}\n{content}"), SALES)


def test_total_label_in_numeric_column_is_dropped(read):
    expected = SALES.assign(grade=np.arange(1980, 2020))
    assert_frame_equal(read(expected.to_csv(index=False) + TOTAL), expected)
    unproven = read(expected.to_csv(index=False) + "Total,3,4.5\n")
    assert unproven["grade"].tolist()[-2:] == ["2019", "Total"]


@pytest.mark.parametrize(
    "row", ["Total,12,48.5", f"Total,{SALES['units'].sum()},48.5", "Total,,", "Source: well,,"]
)
def test_unproven_last_row_is_data(read, row):
    assert read(f"{HEADER}\n{BODY}{row}\n")["grade"].iloc[-1] == row.split(",")[0]


@pytest.mark.parametrize(
    "header", [HEADER, ",units,price", "#,x,y", "x,y,x", "id,x,x", ",x,x", "id,2019,2020"]
)
@pytest.mark.parametrize(
    "row",
    ["A0,ND,BDL", "A0,refused,unknown", "A0,<0.3,<LOD", "A0,tube broke in lab,sample was lost"],
)
def test_first_row_of_words_is_data(read, header, row):
    assert read(f"{header}\n{row}\n{BODY}").iloc[:, 0].tolist() == ["A0", *SALES["grade"]]


def test_first_row_of_words_below_blank_line_is_data(read):
    assert read(f"{HEADER}\n\nA0,ND,BDL\n{BODY}")["grade"][0] == "A0"


@pytest.mark.parametrize("header", ["id,,x", "id,x,", "id,x,x"])
@pytest.mark.parametrize("row", ["A0,ND,BDL", "A0,refused,unknown"])
def test_serial_label_marks_data_below_incomplete_header(read, header, row):
    body = "".join(f"A{i},{i % 7},{i % 5}\n" for i in range(1, 30))
    assert len(read(f"{header}\n{row}\n{body}")) == 30


@pytest.mark.parametrize(
    "rows",
    [
        "id,,x\nfirst,refused,unknown",
        "id,x,\nfirst,refused,unknown",
        "id,,,x\nfirst,lost,lost,lost",
    ],
)
def test_row_of_new_words_below_incomplete_header_is_ambiguous(read, rows):
    content = rows + f"\nsite{',1' * (rows.count(',') // 2)}" * 20
    with pytest.raises(InputError, match="--header 1 or --header 2"):
        read(content)
    assert [len(read(content, header=line)) for line in (1, 2)] == [21, 20]


@pytest.mark.parametrize(
    "rows",
    ["Who,Pre,,Post,\nid,x,y,x,y", "Author,Office,,,\nid,w,x,y,z", "Who,,,Scores,\nid,w,x,y,z"],
)
def test_group_names_with_blanks_are_dropped(read, rows):
    assert read(rows + "\nsite,1,2,3,4" * 20).shape == (20, 5)


def test_possible_second_header_is_data_with_note(read):
    content = f"Item,Sales,Sales\n{HEADER}\n{BODY}"
    frame = read(content)
    assert len(frame) == 41
    assert "--header 2" in frame.attrs["reading_notes"][0]
    assert_frame_equal(read(content, header=2), SALES)


@pytest.mark.parametrize("rows", ["A,A,B,B\nx,y,x,y", ",A,A,B\n,x,y,z", "A,A,A,B,B\nv,w,x,y,z"])
def test_proven_group_names_are_dropped(read, rows):
    width = rows.count(",") // 2 + 1
    values = np.random.default_rng(0).normal(size=(20, width))
    frame = read(f"{rows}\n{pd.DataFrame(values).to_csv(header=False, index=False)}")
    assert np.array_equal(frame, values)


@pytest.mark.parametrize(
    "label",
    ["West", "St. Louis", "Notes", "Pain in the left knee", "Stage: unknown", "Smith and Co."],
)
def test_last_label_below_blank_line_is_data(read, label):
    assert read(f"{HEADER}\n{BODY}\n{label},,\n")["grade"].iloc[-1] == label


@pytest.mark.parametrize(
    "rows", ["Group,Units sold,List price\n,n,EUR", "Grade ID,How many were sold?,Price paid"]
)
def test_description_rows_are_dropped(read, rows):
    assert_frame_equal(read(f"{HEADER}\n{rows}\n{BODY}"), SALES)


def test_repeated_header_without_row_name_cell_is_dropped(read):
    body = "".join(f'"{i}",{i % 7},{i % 5}\n' for i in range(30))
    assert read(f'"x","y"\n{body}' * 2).shape == (60, 3)


def test_command_keeps_level_named_like_total(tmp_path):
    (tmp_path / "t.csv").write_text(f"{HEADER}\n{BODY}{TOTAL}")
    arguments = ["scan", str(tmp_path / "t.csv"), "--out", str(tmp_path / "output")]
    assert "40 rows" in CliRunner().invoke(app, arguments).output


@pytest.mark.parametrize("preamble", ["{}\n", "\ufeff{}\n", "Sales of May\n{}\n,n,EUR\n"])
def test_repeated_header_is_dropped(read, preamble):
    frame = read((preamble.format(HEADER) + BODY) * 3)
    assert_frame_equal(frame, pd.concat([SALES] * 3, ignore_index=True))


def test_row_equal_to_header_is_data_if_its_cells_are_levels(read):
    assert len(read("a,b\n" + "a,b\na,c\nd,b\n" * 50)) == 150


def test_repeated_header_in_data_frame_is_missing():
    header = pd.DataFrame([list(SALES)], columns=list(SALES))
    table = as_table(pd.concat([SALES, header, SALES]))
    assert table.names == tuple(SALES)
    assert np.isnan(table.values).all(axis=1).tolist() == [i == 40 for i in range(81)]


@pytest.mark.parametrize(("value", "row_count"), [("18-25", 21), ("2024-01-31", 20), ("7", 20)])
def test_detached_word_is_remark_only_below_numbers_or_dates(read, value, row_count):
    assert len(read("a,b,c\n" + f"{value},1,2\n" * 20 + "\nUnknown,,\n")) == row_count
