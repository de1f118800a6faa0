import csv
import io

import numpy as np
import pandas as pd
import pytest

from outsample.core.errors import InputError
from outsample.render.csv_text import write_csv


def written(frame, delimiter=","):
    stream = io.StringIO()
    write_csv(frame, stream)
    return list(csv.reader(io.StringIO(stream.getvalue(), newline=""), delimiter=delimiter))


@pytest.mark.parametrize("dtype", ["str", "category", object])
@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "＝1"])
def test_formulas_in_cells_and_headers_become_text(cell, dtype):
    (header,), (value,) = written(pd.DataFrame({cell: [cell]}, dtype=dtype))
    assert header == value
    assert value.startswith("'")
    assert value.replace("'", "") == cell


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_formula_appears_under_another_separator(delimiter):
    rows = written(pd.DataFrame({"n": 1, "x": ["a;=1+1", "a\t=1+1", "a\r=1+1", "a,=1+1"]}), delimiter)
    assert not [cell for row in rows for cell in row if cell.startswith("=")]


def test_everything_else_is_as_pandas_writes_it(tmp_path):
    columns = {"x": [-1.5, None], "n": [-3, 4], "label": ["-1", "Zoë, a-b"], "ok": [True, False]}
    columns |= {"day": pd.to_datetime(["2024-01-02", None]), "note": ['a "b"\nc', None], "tiny": [-1e-9, -np.inf]}
    frame = pd.DataFrame(columns, index=[7, 7]).rename(columns={"n": "x"})
    write_csv(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == frame.to_csv(index=False, lineterminator="\n").encode()


@pytest.mark.parametrize("cell", ["-1,5", "-1.234,5 €", "-$3", "+12%", "-4 kg", "-", "-2e-3", "", "2024-01-02"])
def test_signed_numbers_and_blanks_are_unchanged(cell):
    assert written(pd.DataFrame({"x": [cell, "-1"]})) == [["x"], [cell], ["-1"]]


def test_a_place_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        write_csv(pd.DataFrame({"x": [1]}), tmp_path / "absent" / "out.csv")
