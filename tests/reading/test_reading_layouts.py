"""Merged cells, stray quotes, missing headers and encodings: every row and name arrives, or the reader says why not."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from pandas.testing import assert_frame_equal

from outsample import InputError, read_table


def read(content, **options):
    return read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def codes(frame):
    return [note["code"] for note in frame.attrs["notes"]]


def workbook(rows, merged):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_cells_merged_downwards_keep_their_value(tmp_path, suffix):
    table = pd.DataFrame({"region": list("nnnsss"), "year": [1, 1, 2, 2, 2, 3], "shop": list("abcdef")})
    table["sales"] = [5.5, np.nan, 1.25, 9.0, 4.75, 3.5]
    table.set_index(["region", "year", "shop"]).to_excel(tmp_path / f"book.{suffix}", startrow=2, startcol=1)
    assert_frame_equal(read_table(tmp_path / f"book.{suffix}"), table)


def test_merged_cells_in_xls():
    book, stream = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Sales")
    sheet.write(0, 0, "region")
    sheet.write_merge(1, 3, 0, 0, "north")
    for row, cell in enumerate(["sales", 5, 7, 4]):
        sheet.write(row, 1, cell)
    book.save(stream)
    assert read(stream.getvalue()).to_dict("list") == {"region": ["north"] * 3, "sales": [5, 7, 4]}


BODY = [["Al", 120, 81, 1.5, 7], ["Bo", 131, 75, 2.5, 4], ["Cy", 118, 90, 0.5, 9], ["Di", 140, 88, 3.5, 2]]
HEADERS = {
    "who|BP sys|BP dia|dose|y": (
        [["who", "BP", None, "dose", "y"], [None, "sys", "dia", None, None]],
        ["A1:A2", "B1:C1", "D1:D2", "E1:E2"],
    ),
    "who|2023 Q1|2023 Q2|2024 Q1|2024 Q2": (
        [["who", 2023, None, 2024, None], [None, "Q1", "Q2", "Q1", "Q2"]],
        ["A1:A2", "B1:C1", "D1:E1"],
    ),
    "who|Sales 2023|Sales 2024|dose|y": (
        [["A title"], [], ["who", "Sales", None, "dose", "y"], [None, 2023, 2024, None, None]],
        ["A1:E1", "A3:A4", "B3:C3", "D3:D4", "E3:E4"],
    ),
    "who|In a|In b|In c|y": (
        [["who", "In", None, None, "y"], [None, "a", "b", "c", None]],
        ["A1:A2", "B1:D1", "E1:E2"],
    ),
    "who|sys|dia|dose|y": ([[None, "BP", None, "Other", None], ["who", "sys", "dia", "dose", "y"]], ["B1:C1", "D1:E1"]),
}


@pytest.mark.parametrize("names", HEADERS)
def test_a_merged_header_names_every_column_in_a_workbook_and_its_csv(names):
    header, merged = HEADERS[names]
    text = "\n".join(",".join("" if cell is None else str(cell) for cell in row) for row in header + BODY)
    for content in (workbook(header + BODY, merged), text):
        assert_frame_equal(read(content), pd.DataFrame(BODY, columns=names.split("|")))


def test_a_heading_merged_within_the_header_row():
    across = workbook([["who", "BP", None, "dose", "y"], *BODY], ["B1:C1"])
    assert list(read(across)) == ["who", "BP", "BP_3", "dose", "y"]
    down = workbook([["who", "In", None, None, None], [None, "a", "b", "c", "d"], *BODY], ["A1:A2", "B1:E1"])
    assert list(read(down)) == ["who", "a", "b", "c", "d"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "second", ['{},"pipe,ok,2.5', '{},pipe 5",ok,2.5', '{},pipe,ok",2.5', '{},"a, b",ok,2.5', None]
)
@pytest.mark.parametrize("gap", [1, 130])
def test_stray_quotes_lose_no_row(second, gap, end):
    lines = [f"{row},pipe,ok,2.5" for row in range(200)]
    lines[20] = '20,"pipe,ok,2.5'
    lines[20 + gap] = (second or "{},pipe,ok,2.5").format(20 + gap)
    frame = read(end.join(["n,part,state,size", *lines]))
    assert (frame.n.tolist(), set(frame["size"])) == (list(range(200)), {2.5})
    assert "first in line 22" in frame.attrs["notes"][0]["message"]


def test_cells_of_several_lines_stay_whole():
    table = pd.DataFrame({"n": [1, 2, 3], "note": ["Dear Ann\nthanks, Bo", 'a "b",\nc,\nd', "1 High St\nBath, UK"]})
    frame = read(table.to_csv(index=False))
    assert_frame_equal(frame, table)
    assert codes(frame) == []


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_labels_without_a_header_keep_every_row(columns):
    rng = np.random.default_rng(columns)
    table = pd.DataFrame({f"column_{at + 1}": rng.choice(["red", "green", "blue"], 90) for at in range(columns)})
    assert_frame_equal(read(table.to_csv(index=False, header=False)), table)
    half = table[:45].to_csv(index=False)
    assert_frame_equal(read(half + table[45:].to_csv(index=False, header=columns > 1)), table)


def test_a_name_that_is_also_a_label_is_still_a_name():
    assert list(read("town,smoker,diet\n" + "Bath,smoker,fish\nYork,never,meat\n" * 9)) == ["town", "smoker", "diet"]


@pytest.mark.parametrize(
    "content", ["city,n\nМосква,1\nТверь,2\n".encode("cp1251"), "city,n\nKöln,1\nX".encode() + b"\xff,2\n"]
)
def test_text_that_is_not_unicode_says_how_it_was_read(content):
    (note,) = read(content).attrs["notes"]
    assert all(part in note["message"] for part in ("cp1252", "line 2", "--encoding"))
    assert codes(read(content, encoding="cp1251")) == []
    with pytest.raises(InputError, match="--encoding"):
        read(content, encoding="utf-8")
