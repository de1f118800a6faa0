"""What a column becomes, and where the reader stops instead of guessing."""

import io

import openpyxl
import pandas as pd
import pytest

import outsample
from outsample.core.errors import InputError
from outsample.core.inputs import make_dataset
from outsample.reading.table import read_table

MEASURED = [f"{step}.5" for step in range(30)]
LATE = [str(step) for step in range(1500)]  # more rows than the layout is settled from


def read(content, **options):
    return read_table(io.BytesIO(content.encode()), **options)


def column(cells, **options):
    """The values of a column beside a counter, with None for a blank, and the codes of the notes."""
    frame = read("n,x\n" + "".join(f'{row},"{cell}"\n' for row, cell in enumerate(cells)), **options)
    return [None if pd.isna(x) else x for x in frame.x], [note["code"] for note in frame.attrs["notes"]]


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "123", "0456"],
        ["01", "02", "10"],
        [*LATE, "07"],
        ["1:16", "1:32", "1:64"],
        ["5m", "12m", "7m"],
        ["9007199254740993", "9007199254740992"],
        ["123456789012345678901234567890", "1"],
        [*LATE, "00123"],
        [*LATE, "9007199254740993"],
        ["None", "Mild", "Severe"],
        ["NA", "EU", "AS"],
        ["Na", "K", "Ca"],
        ["+", "-", "+"],
        ["yes", "no", "yes"],
        ["AA", "Aa", "aa"],
        ["1", "2", "3+", "1", "2", "1"],
        ["36 months", "60 months"] * 3,
        ["50-", "55-", "60-"],
        ["2001-02", "2002-03", "2003-04"],
        ["1.2.10", "1.3.11", "2.1.10"],
        [f"k{step}x" for step in range(60)] + ["K1X"],
    ],
    ids=lambda cells: cells[-1],
)
def test_labels_and_codes_stay_as_written(cells):
    assert column(cells) == (cells, [])


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        ([*LATE[:30], "15A"], "mixed_column"),
        ([*LATE[1:23], "X", "Y"], "mixed_column"),
        (["1", "2", "3", "refused"] * 5, "mixed_column"),
        (["$5.50", "€6.50", "$7.25"], "mixed_units"),
    ],
)
def test_numbers_become_labels_only_with_a_note(cells, note):
    assert column(cells) == (cells, [note])


@pytest.mark.parametrize("numbers", [MEASURED, LATE], ids=["early", "late"])
def test_stray_words_are_blanked_and_named(numbers):
    frame = read("\n".join(["x", *numbers, "<5", "n.d.", "7"]))
    assert frame.x.dropna().tolist() == [*map(float, numbers), 7]
    (note,) = frame.attrs["notes"]
    assert f"2 other cells became blank: `<5`, `n.d.` (first in row {len(numbers) + 2})" in note["message"]


def test_missing_words_and_numbers_from_the_caller():
    assert column(["1", "2", "refused", "-999.0"], missing=["refused", "-999"]) == ([1, 2, None, None], [])
    assert column(["1", "-999", "3"], missing="-999") == ([1, None, 3], [])


def test_text_keeps_a_column_as_written():
    cells = ["1.50", "2", "true", "TRUE", ""]
    assert column(cells, text=["X", "absent"]) == ([*cells[:-1], None], [])


def test_spellings_merge_into_the_commonest():
    assert column(["new  york", "New York", "New York ", "Rome"])[0] == ["New York"] * 3 + ["Rome"]
    assert column(["Y", "Yes", "no", "Yes", "N", "no"]) == (
        ["Yes", "Yes", "no", "Yes", "no", "no"],
        ["labels_merged"],
    )


def test_an_answer_is_spelt_as_a_word_before_a_letter():
    assert column(["Y", "Y", "Yes", "No", "N", "N"])[0] == ["Yes"] * 3 + ["No"] * 3


def test_booleans_with_a_blank():
    assert column(["TRUE", "", "false"]) == ([True, None, False], [])


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ('x\n"1,234"\n"2,5"', [1.234, 2.5]),
        ('x\n"1,234"\n"1,234,567"', [1234, 1234567]),
        ('x,y\n"1,234",0.5\n7,1.5', [1234, 7]),
        ("x;y\n1,234;0,5\n7;1,5", [1.234, 7]),
        ("x;y\n1.234;0,5\n7;1,5", [1234, 7]),
        ("x;y\n1.234;0.5\n7;1.5", [1.234, 7]),
        ("x,y\n1.234,5\n7,1", [1.234, 7]),
        ('x\n"$1,234"\n$7', [1234, 7]),
        ('x\n"1,23,456"\n7', [123456, 7]),
        ("x\n1,5\n2,25\n3", [1.5, 2.25, 3]),
    ],
)
def test_evidence_settles_the_decimal_mark(content, values):
    assert read(content).x.tolist() == values


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-03-04T05:06:07.5", "2024-03-04 05:06:07.5"),
        ("2024-03-04 05:06+02:00", "2024-03-04 03:06"),
        ("3/14/2024 12:30 AM", "2024-03-14 00:30"),
        ("Monday, 4th March 2024 5:06 pm", "2024-03-04 17:06"),
        ("04MAR2024", "2024-03-04"),
        ("04.03.2024", "2024-03-04"),
        ("2024-03", "2024-03-01"),
        ("Mar 2024", "2024-03-01"),
    ],
)
def test_dates_and_times(cell, expected):
    assert column([cell, ""]) == ([pd.Timestamp(expected), None], [])


def test_one_date_column_settles_another():
    assert read("a,b\n01/02/2024,25/02/2024\n03/04/2024,05/04/2024").a[0] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize(
    ("content", "message", "options", "value"),
    [
        ('T\n\nn,x\n1,7\n2,"1,234"', "row 5, column `x`, `1,234`.*--decimal", {"decimal": "."}, 1234),
        ("n;x\n1;7\n2;1.234", "row 3, column `x`.*--decimal", {"decimal": ","}, 1234),
        (
            "n,x\n1,01/01/24\n2,01/02/24",
            "row 3, column `x`.*--date-order",
            {"date_order": "mdy"},
            "2024-01-02",
        ),
        (
            "x,n,x\n1,2,3\n4,5,6",
            "row 1, columns 1 and 3.*--rename-duplicates",
            {"rename_duplicates": True},
            4,
        ),
        ("n,x\n1,13/01/2024\n2,01/13/2024", "row 3, column `x`.*--text", {"text": "x"}, "01/13/2024"),
    ],
)
def test_an_ambiguous_file_stops_and_the_option_settles_it(tmp_path, content, message, options, value):
    path = tmp_path / "sales.csv"
    path.write_text(content)
    with pytest.raises(InputError, match=f"sales.csv.*{message}"):
        read_table(path)
    assert str(read_table(path, **options).x[1]).startswith(str(value))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7", "Row 3 has more cells"),
        ("a,b\n" + "1,2\n" * 1500 + "3,4,5", "Row 1502 has more cells"),
        ("a,b\n" + "1,2\n" * 1500 + "3,4,5,6", "Row 1502 has more cells"),
        ('a,b\n1,2\n3,"4\nand on', "row 3 and never closes"),
        ('[{"a": 1, "b": 2}]', "not a table"),
    ],
    ids=range(7),
)
def test_a_broken_file_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    "options",
    [{"header": 0}, {"header": 9}, {"decimal": ";"}, {"delimiter": "::"}, {"encoding": "no"}, {"sheet": 1}],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        read("a,b\n1,2", **options)


def test_encoding_delimiter_and_header_options():
    content = "x:y\nгород:n\nМосква:1\nТверь:2".encode("cp1251")
    frame = read_table(io.BytesIO(content), encoding="cp1251", delimiter=":", header=2)
    assert frame.to_dict("list") == {"город": ["Москва", "Тверь"], "n": [1, 2]}
    assert read("a,b\nc,d", header="none").to_dict("list") == {"column_1": ["a", "c"], "column_2": ["b", "d"]}


@pytest.mark.parametrize(
    ("content", "names", "rows", "notes"),
    [
        ("5.1,3.5,a\n4.9,3.0,a\n6.3,2.9,b", "column_1 column_2 column_3", 3, ["no_header"]),
        ("land,2019,2020\nPeru,1.5,2\nChad,3,4", "land 2019 2020", 2, []),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.3", "0 1 2", 2, []),
        ("a,,c\n1,2,3\n4,5,6", "a column_2 c", 2, ["unnamed_column"]),
        (",x\n2024-01-01,1\n2024-01-02,5", "column_1 x", 2, ["unnamed_column"]),
        ("By,Ann\n\nx,y\n1,2\n3,5", "x y", 2, ["title_rows"]),
        ("a,b\nx,y\nz,w", "a b", 2, []),
        ("land,2019\nPeru,1.5\nChad,3", "land 2019", 2, []),
        ('a,b\n1,"nail\n2,"pipe\n3,x\n', "a b", 3, ["stray_quote"]),
        ("who,x\nAl,refused\nBo,2.5\nCy,3.5\nDi,1.5", "who x", 4, ["stray_words"]),
        ("firm,x\nShell,5\nBP,7\nTotal,3", "firm x", 3, ["totals_row"]),
        ("a,b\n1,1\n2,2\n3,3", "a b", 3, []),
        ("a,b,c\n1,2,3\n4,5,\n7,8", "a b c", 3, ["short_rows"]),
        ("who\nAl\nLee, Bo\nCy\nDi", "who", 4, []),
    ],
)
def test_no_case_is_mistaken_for_layout(content, names, rows, notes):
    frame = read(content)
    assert (list(frame), len(frame)) == (names.split(), rows)
    assert [note["code"] for note in frame.attrs["notes"]] == notes


@pytest.mark.parametrize("top", ["a,b,c\n", 'Title\r\n\r\n"a",b,c\r\n', '"Two\nlines"\na,b,c\n', "\ufeffa,b,c\n"])
@pytest.mark.parametrize("late", ["", "007,2.5,é\n", "1,n.d.,x\n\n", "1,2\n", "1,2,x,3\n", "1,2,x,3,4\n", '1,2,"x\n'])
def test_a_large_file_on_disk_reads_as_its_bytes_do(tmp_path, top, late):
    """Only a large file is left on disk for pandas to parse in parallel."""
    half = f"1,2.5,{'x' * 600}\n" * 5000
    path = tmp_path / "large.gz"
    path.write_bytes((top + half + late + half).encode())

    def outcome(source):
        try:
            frame = read_table(source)
        except InputError as error:
            return str(error).partition(". ")[2]
        return repr(frame.drop_duplicates()), len(frame), frame.attrs

    assert outcome(path) == outcome(io.BytesIO(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["51:18", "9:05", ""], [3078, 545, None]),
        (["59:59", "1:02:03"], [3599, 3723]),
        (["14:30", "09:05"], [52200, 32700]),
        (["2:30 PM", "12:10 am"], [52200, 600]),
        (["1:05.25", "0:59.5"], [65.25, 59.5]),
        (["1h 30m", "45m", "PT2H"], [5400, 2700, 7200]),
        (["1 days 02:00:00", "-1 days +23:00:00"], [93600, -3600]),
    ],
    ids=str,
)
def test_durations_become_seconds(cells, seconds):
    assert column(cells) == (seconds, ["duration"])


def test_durations_are_the_same_in_every_format():
    table, stream = pd.DataFrame({"n": [1, 2, 3], "x": pd.to_timedelta([3078, 90000, 12.5], "s")}), io.BytesIO()
    book = openpyxl.Workbook()
    for row in [["n", "x"], *zip(table.n, [each.to_pytimedelta() for each in table.x], strict=True)]:
        book.active.append(row)
    book.save(stream)
    for content in (table.to_csv(index=False).encode(), table.to_parquet(), stream.getvalue()):
        assert read_table(io.BytesIO(content)).x.tolist() == [3078, 90000, 12.5]


def test_percentages_and_fractions_share_a_scale_or_stop():
    assert column(["51%", "0.513", "0.2", "7%"]) == ([51, 51.3, 20, 7], ["fractions", "unit"])
    assert column(["51%", "48.5", "20", "7%"]) == ([51, 48.5, 20, 7], ["unit"])
    with pytest.raises(InputError, match=r"`0.513` has no `%`.*--text"):
        column(["51%", "0.513", "48", "7%"])


THIS_YEAR = pd.Timestamp.now().year


@pytest.mark.parametrize(("first", "last"), [(-90, -18), (-75, -60), (-107, -60), (-95, 0), (-20, -1), (-3, 6), (1, 5)])
def test_years_of_two_digits_lie_in_the_past_or_the_near_future(first, last):
    days = [pd.Timestamp(THIS_YEAR + ahead, 3, 25) for ahead in range(first, last + 1)]
    assert column([f"{day:%d/%m/%y}" for day in days])[0] == days


@pytest.mark.parametrize("bound", ["<90", "≤ 90", "unter 90", "<LOD"])
def test_a_target_with_bounds_among_its_numbers_stops(bound):
    content = "x,y\n" + "".join(f"{row % 7},{bound if row < 42 else 50.5 + row}\n" for row in range(200))
    table = read(content)
    for X, y in [(table, "Y"), (table[["x"]], table.y)]:
        with pytest.raises(InputError, match=f"`{bound}`.*bias.*--missing"):
            outsample.select("linear", X, y)
    assert len(make_dataset(read(content, missing=[bound]), "y")[0]) == 158
    assert len(make_dataset(table, "x")[0]) == 200
