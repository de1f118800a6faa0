import json

import numpy as np
import pandas as pd
import pytest

import outsample
from outsample.cli.app import main


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    y = rng.normal(size=120)
    columns = {"visit_id": range(120), "patient": np.arange(120) // 3, "ward": 1, "x": rng.normal(size=120)}
    return pd.DataFrame(columns | {"seen": pd.date_range("2024-01-01", periods=120), "bill": 2 * y, "y": y})


def test_each_check_has_its_outcome(table):
    result = outsample.check(table, "y")
    assert dict(result.table.to_numpy()) == {
        "Row identifiers": "fired",
        "Names and contact details": "passed",
        "Codes for missing values": "passed",
        "Totals and synthetic rows": "passed",
        "Constant columns": "fired",
        "Copies of rows": "passed",
        "Repeated subjects": "fired",
        "Dates not declared as time": "fired",
        "A column that gives away the target": "fired",
        "Follow-up time beside an event": "did not apply",
        "Rare classes": "did not apply",
        "Few groups": "passed",
        "More columns than rows": "passed",
    }
    assert result.features == ["x", "seen", "bill"]
    assert result.reading == "5 checks found something in 120 rows; 6 passed."
    assert len(result.plot().axes[0].lines) == len(result.table)


def test_the_command_prints_what_the_call_finds(table, tmp_path, capsys):
    table.to_csv(tmp_path / "visits.csv", index=False)
    main(["check", str(tmp_path / "visits.csv"), "--target", "y", "--json"])
    assert json.loads(capsys.readouterr().out) == outsample.check(table, "y").to_dict()
    main(["check", str(tmp_path / "visits.csv"), "--target", "y", "--drop", "bill", "--time", "seen"])
    printed = capsys.readouterr().out
    assert "`visit_id`" in printed
    assert "`bill`" not in printed
