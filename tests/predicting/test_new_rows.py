"""The same cases give the same predictions by every route. The oracle is the estimator, given the training form."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import outsample
from outsample import InputError
from outsample.cli.app import main

QUICK = {"cv": 3, "n_jobs": 1, "groups": "none", "time": "none"}
FORMAT_1 = Path(__file__).parents[1] / "runs" / "format-1"


def cases(n, seed):
    rng = np.random.default_rng(seed)
    minutes = pd.to_timedelta(rng.integers(0, 10**6, n), "min")
    table = pd.DataFrame(
        {
            "share": rng.uniform(0.05, 0.6, n).round(3),
            "area": rng.uniform(500, 3000, n).round(1),
            "code": rng.choice(["01234", "00077", "98765"], n),
            "town": rng.choice(["Bath", "Old York", "Ely"], n),
            "paid": rng.random(n) < 0.5,
            "when": (pd.Timestamp("2022-01-01") + minutes).tz_localize("Asia/Tokyo"),
            "lap": pd.to_timedelta(rng.integers(1500, 3500, n), "s"),
        }
    )
    y = 100 * table.share + table.area / 100 + 9 * (table.code == "01234") + 7 * (table.town == "Bath") + 5 * table.paid
    return table.assign(y=(y + table.when.dt.hour + table.lap.dt.seconds / 99 + rng.normal(size=n)).round(3))


def as_typed(table):
    """As a person in Europe types it."""
    return table.assign(
        share=(100 * table.share).round(1).astype(str).str.replace(".", ",") + "%",
        area=table.area.map("{:,}".format).str.translate(str.maketrans(".,", ",.")),
        town=table.town.str.upper(),
        paid=table.paid.map({True: "yes", False: "no"}),
        when=table.when.dt.strftime("%d.%m.%y %H:%M"),
        lap=table.lap.dt.seconds.map(lambda seconds: f"{seconds // 60}:{seconds % 60:02}"),
    )


def as_exported(table):
    """After a program took the codes for numbers and moved the times to UTC."""
    return table.assign(code=table.code.astype(int), when=table.when.dt.tz_convert("UTC"), paid=table.paid.astype(int))


def in_workbook(table, path):
    table.assign(when=table.when.dt.tz_localize(None), lap=table.lap.astype(str)).to_excel(path, index=False)


FILES = {
    "plain.csv": lambda table, path: table.to_csv(path, index=False),
    "typed.csv": lambda table, path: as_typed(table).to_csv(path, index=False, sep=";", decimal=","),
    "exported.csv": lambda table, path: as_exported(table).iloc[:, ::-1].rename(columns=str.upper).to_csv(path),
    "book.xlsx": lambda table, path: in_workbook(table.astype({"code": int}) if len(table) < 50 else table, path),
    "table.parquet": lambda table, path: table.to_parquet(path),
}
CONTAINERS = {
    "frame": lambda table: table,
    "categories": lambda table: table.astype({"town": "category", "code": "category", "paid": "boolean"}),
    "text": lambda table: table.astype(str),
    "typed": as_typed,
    "exported": as_exported,
    "columns": lambda table: table.to_dict("list"),
    "records": lambda table: table.to_dict("records"),
    "named tuples": lambda table: list(table.itertuples()),
    "json": lambda table: json.loads(table.to_json(orient="records", date_format="iso")),
    "polars": pl.from_pandas,
    "objects": lambda table: table.to_numpy(),
}


@pytest.fixture
def predict(capsys, tmp_path):
    def rows_out(run, content, *options):
        if isinstance(content, str):
            (tmp_path / "new.csv").write_text(content)
        capsys.readouterr()
        main(["predict", str(run), str(tmp_path / "new.csv" if isinstance(content, str) else content), *options])
        out, rows_out.err = capsys.readouterr()
        return list(csv.DictReader(io.StringIO(out)))

    return rows_out


def predictions(rows):
    return [float(row["prediction"]) for row in rows]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    table = cases(150, 0)
    result = outsample.select("linear", table, "y", **QUICK)
    return result, result.save(tmp_path_factory.mktemp("new") / "run")


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_predictions(trained, container):
    for seed, n in enumerate([1, 1, 2, 9], 1):
        new = cases(n, seed).drop(columns="y")
        given = CONTAINERS[container](new)
        np.testing.assert_allclose(trained[0].predict(given), trained[0].model.predict(new), rtol=1e-9)
        assert not any(trained[0].caution(given))


@pytest.mark.parametrize("training", FILES)
def test_any_file_trains_a_model_that_reads_every_other(training, tmp_path, predict):
    table, new = cases(150, 0), cases(4, 1)
    FILES[training](table, path := tmp_path / training)
    read = outsample.read_table(path)
    result = outsample.select("linear", read, "y", **QUICK)
    FILES[training](pd.concat([table, new]), path)
    expected = result.model.predict(outsample.read_table(path)[-4:])
    result.save(tmp_path / "run")
    for name, write in FILES.items():
        if name.startswith("exported") != training.startswith("exported") and {name, training} & {
            "typed.csv",
            "book.xlsx",
        }:
            continue  # one side has times in UTC, and the other times with no zone
        for rows in (slice(0, 1), slice(1, 4)):
            write(new[rows], tmp_path / name)
            assert predictions(predict(tmp_path / "run", tmp_path / name)) == pytest.approx(expected[rows]), name


def test_one_row_may_be_a_series_a_dict_or_a_list(trained):
    result, new = trained[0], cases(8, 3).drop(columns="y")
    for row in (new.iloc[5], new.iloc[5].to_dict(), new.iloc[5].tolist(), next(new[5:].itertuples())):
        assert result.predict(row) == pytest.approx(result.predict(new)[[5]])
    X = np.random.default_rng(0).normal(size=(40, 3))
    result = outsample.select("linear", X, X[:, 0] + X[:, 1] ** 2, **QUICK)
    assert result.predict(X[5]) == pytest.approx(result.predict(X)[[5]])
    one = outsample.select("linear", pd.DataFrame({"x": X[:, 0]}), X[:, 1], **QUICK)
    assert one.predict(pd.Series(X[:, 0], name="x")).shape == (40,)
    assert one.predict(pd.Series({"x": 1.0})).shape == (1,)


def test_your_own_pipeline_gets_its_columns_as_in_training(tmp_path, predict):
    table = cases(90, 0)[["code", "town", "area", "y"]].astype({"town": "category"})
    encoder = make_column_transformer((OneHotEncoder(), ["code", "town"]), remainder="passthrough")
    result = outsample.select(make_pipeline(encoder, Ridge()), table, "y", **QUICK)
    expected = result.model.predict(pd.DataFrame({"code": ["01234"], "town": ["Bath"], "area": [900]}))
    rows = predict(result.save(tmp_path / "run"), "code,town,area\n1234,bath,900\nNA,,\n")
    assert predictions(rows[:1]) == pytest.approx(expected)
    assert (rows[1]["prediction"], bool(rows[1]["caution"])) == ("", True)


def run_of(text, tmp_path, **options):
    table = outsample.read_table(io.BytesIO(text.encode()), **options)
    return outsample.select("linear", table, "y", **QUICK).save(tmp_path / "run")


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_times_either_side_of_summer_time_keep_their_local_hour(zone):
    times = pd.date_range("2022-01-01", periods=200, freq="37h", tz="Europe/Paris").to_series(index=range(200))
    X = pd.DataFrame({"when": times.dt.tz_convert(zone) if zone else times.dt.tz_localize(None)}).sample(
        frac=1, random_state=0
    )
    result = outsample.select("linear", X, X.when.dt.hour, task="regression", **QUICK)
    assert result.predict({"when": times.astype(str)}) == pytest.approx(times.dt.hour, abs=1e-6)
    assert str(result.refit(X, X.when.dt.hour)) == str(result)


def test_one_new_date_is_read_in_the_training_order(tmp_path, predict):
    days = pd.date_range("2023-01-01", periods=360)
    run = run_of("day,y\n" + "".join(f"{day:%d/%m/%Y},{at}\n" for at, day in enumerate(days)), tmp_path)
    for written, day in [
        ("01/09/2023", 243),
        ("01/09/23", 243),
        ("09/25/2023", 267),
        ("2023-01-09", 8),
        (45170, 243),
        (20230901, 243),
    ]:
        assert predictions(predict(run, f"day\n{written}\n")) == pytest.approx([day], abs=0.01)
    assert predictions(predict(run, "day\n01/09/2023\n", "--date-order", "mdy")) == pytest.approx([8], abs=0.01)


@pytest.mark.parametrize("step", [10.5, 0.011])
def test_a_point_after_decimal_commas_is_a_thousand_or_stops(tmp_path, predict, step, capsys):
    run = run_of(
        "x;y\n" + "".join(f"{at * step:.2f};{at * step:.2f}\n" for at in range(300)).replace(".", ","), tmp_path
    )
    if step > 1:
        assert predictions(predict(run, "x\n1.500\n2.250\n1.750\n")) == pytest.approx([1500, 2250, 1750])
    else:
        with pytest.raises(SystemExit):
            predict(run, "x\n1.500\n")
        assert "--decimal" in capsys.readouterr().err
    assert predictions(predict(run, "x\n1.500\n2.5\n")) == pytest.approx([1.5, 2.5])
    with pytest.raises(InputError, match="--decimal"):
        outsample.load(run).predict(outsample.read_table(io.BytesIO(b"x\n1.500\n")))


def test_a_number_that_could_be_a_fraction_or_a_percentage_stops(tmp_path):
    run = outsample.load(run_of("x,y\n" + "".join(f"{at / 2}%,{at / 2}\n" for at in range(200)), tmp_path))
    assert run.predict({"x": ["0.6%", "60", "60%"]}) == pytest.approx([0.6, 60, 60])
    with pytest.raises(InputError, match="fraction or a percentage"):
        run.predict({"x": 0.6})


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("x,z\n,\n1,2\n\nNA,NA\n,\n3,4\nNA\n\n", ["", "1", "NA", "", "3", "NA"]),
        ("x\nNA\n", ["NA"]),
        ('x\n1\n\n3\n""\n\n', ["1", "", "3", ""]),
        ("x,z\r\n1,2\r\n\r\nx,z\r\n3,4\r\n5,6\r\nSource: us,\r\n", ["1", "x", "3", "5", "Source: us"]),
    ],
)
def test_a_row_comes_out_for_every_row_in(tmp_path, predict, text, cells):
    rows = predict(run_of("x,y\n" + "".join(f"{at},{2 * at + at % 2}\n" for at in range(40)), tmp_path), text)
    assert [row["x"] for row in rows] == cells
    assert [not row["caution"] for row in rows] == [cell.isdigit() for cell in cells]
    assert [not row["prediction"] for row in rows] == [cell in ("x", "Source: us") for cell in cells]


def test_bare_delimiters_below_the_table_come_out_with_no_prediction(trained, predict):
    rows = predict(trained[1], cases(2, 1).to_csv(index=False) + ",,,,,,,\n" * 2)
    assert [bool(row["prediction"]) for row in rows] == [True, True, False, False]


def test_labels_that_are_fractions_come_back_as_they_were_given(tmp_path):
    X = cases(60, 0)[["area"]]
    y = np.where(X.area > 1500, 1.5, 0.5)
    result = outsample.select("linear", X, y, **QUICK)
    for each in (result, outsample.load(result.save(tmp_path / "run"))):
        assert np.mean(each.predict(X) == y) > 0.9
        assert list(each.classes) == [0.5, 1.5]
        assert each.predict_set({"area": 2900}) == [[1.5]]
    assert outsample.select("linear", X, y.astype(str), **QUICK).predict({"area": 2900}).tolist() == ["1.5"]


def test_cells_pass_through_and_none_reaches_the_terminal(trained, predict):
    new = cases(3, 1).assign(note=["-1,5", "\x1b[2Jhi\x9b", "+49 30 12"], town="\x1b]0;x\x07")
    rows = predict(trained[1], new.to_csv(index=False))
    assert [row["note"] for row in rows] == ["-1,5", "\\x1b[2Jhi\\x9b", "+49 30 12"]
    assert "\x1b" not in str([list(row.values()) for row in rows]).replace("\\\\x1b", "") + predict.err


@pytest.mark.parametrize("name", ["p.xlsx", "p.ODS", "p.parquet", "p.csv.gz", "p.json"])
def test_the_output_is_never_csv_under_another_name(trained, predict, tmp_path, capsys, name):
    with pytest.raises(SystemExit, match="2"):
        predict(trained[1], cases(1, 1).to_csv(), "--out", str(tmp_path / name))
    assert ".csv" in capsys.readouterr().err
    assert not (tmp_path / name).exists()


def test_a_run_of_format_1_reads_and_cautions_by_what_it_stored():
    run = outsample.load(FORMAT_1 / "ridge-quantity")
    try:
        usual = run.predict({"dose": 5, "age": 60, "ward": "007"})
    except InputError:
        pytest.skip("This version of scikit-learn cannot load the stored model.")
    assert run.predict({"dose": "5,0", "age": 60, "ward": 7}) == pytest.approx(usual)
    new = pd.DataFrame({"dose": [5, np.nan, 500, 5, 5], "age": 60, "ward": ["north", "South", "007", "Nrth", None]})
    assert [text.split("`")[1] if text else "" for text in run.caution(new)] == ["", "", "dose", "ward", "ward"]
