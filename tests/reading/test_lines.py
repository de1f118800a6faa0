"""Rows can be traced to their lines in the file."""

import io

import pandas as pd

from outsample import read_table
from outsample.reading.lines import file_lines

TEXT = "A title\n\nline,x\n4,0.5\n5,0.1\n\n7,0.9\nline,x\n9,0.3\n10,0.2\n"


def test_each_row_knows_its_line_after_sorting_and_filtering():
    table = read_table(io.BytesIO(TEXT.encode()))
    assert table.attrs["lines"] == "4-5,7-7,9-10"
    for part in (table, table.sort_values("x"), table[table.x > 0.15], pd.concat([table[3:], table[:2]])):
        assert file_lines(part, range(len(part))).tolist() == part.line.tolist()
    assert file_lines(table.x, [2]).tolist() == [7]


def test_no_line_is_given_once_the_index_is_lost():
    table = read_table(io.BytesIO(TEXT.encode()))
    for lost in (table[2:].reset_index(drop=True), table.set_index("x"), table.to_numpy(), pd.DataFrame({"x": [1]})):
        assert file_lines(lost, [0]) is None
