"""Input past a limit is refused, and a small file cannot claim much memory."""

import gzip
import io
import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from outsample.core.errors import InputError
from outsample.reading import limits
from outsample.reading.table import read_table


def assert_refused(data, message):
    with pytest.raises(InputError, match=message):
        read_table(io.BytesIO(data))


def zipped(parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
@pytest.mark.parametrize(
    ("limit", "what"),
    [("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_CELLS", "cells"), ("MAX_BYTES", "bytes")],
)
def test_size_limits(monkeypatch, tmp_path, save, limit, what):
    getattr(pd.DataFrame(np.eye(20)).add_prefix("x"), save)(tmp_path / "table")
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(InputError, match=f"limit of 10 {what}"):
        read_table(tmp_path / "table")


def test_cell_length():
    longest = b"a,b\n1," + b"x" * limits.MAX_CELL_LENGTH
    assert len(read_table(io.BytesIO(longest)).b[0]) == limits.MAX_CELL_LENGTH
    assert_refused(longest + b"x", "characters in a cell")


def test_a_wide_header_over_many_empty_lines():
    header = ",".join(f"x{place}" for place in range(5000))
    assert_refused(header.encode() + b"\n" * 100_000, "cells for a file of its size")


def test_packed_bombs(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_FLOOR", 2**20)
    content = b" " * 2**22
    bomb = zipped({"xl/sharedStrings.xml": content})
    understated = bomb.replace(struct.pack("<I", len(content)), struct.pack("<I", 10))
    constant = pd.DataFrame({"x": np.zeros(2**21)}).to_parquet(row_group_size=2**21)
    for data in (gzip.compress(content), bomb, understated, constant):
        assert_refused(data, "bytes unpacked")


def test_xlsx_with_a_cell_in_the_far_corner():
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "x", 1
    book.save(stream)
    assert_refused(stream.getvalue(), "cells in a sheet")


def test_ods_with_one_cell_repeated_without_end():
    content = (
        '<office:document-content><office:body><office:spreadsheet><table:table table:name="A">'
        '<table:table-row table:number-rows-repeated="1000000">'
        '<table:table-cell table:number-columns-repeated="16000" office:value-type="float" office:value="1"/>'
        "</table:table-row></table:table></office:spreadsheet></office:body></office:document-content>"
    )
    parts = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": "<m/>"}
    assert_refused(zipped(parts | {"content.xml": content}), "cells in a sheet")


def test_a_zip_that_is_no_workbook():
    assert_refused(zipped({"table.csv": "a,b\n1,2"}), "Unzip it")
