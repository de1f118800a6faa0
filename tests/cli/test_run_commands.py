"""`select --out`, `predict`, `report` and `refit`."""

import csv
import io
import shutil

import numpy as np
import pandas as pd
import pytest

import outsample
from outsample.cli.app import main

QUICK = ["--models", "linear", "--cv", "3", "--jobs", "1"]


def houses(n=90, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"area": rng.uniform(30, 90, n).round(1), "zone": rng.choice(["007", "042", "Old Town"], n)})
    table["garden"] = rng.choice(["yes", "no"], n)
    price = 2 * table["area"] + 50 * (table["zone"] == "007") + 20 * (table["garden"] == "yes")
    return table.assign(price=(price + rng.normal(size=n)).round(2))


def command(*arguments):
    main([str(argument) for argument in arguments])


def refused(capsys, *arguments):
    with pytest.raises(SystemExit, match="2"):
        command(*arguments)
    return capsys.readouterr().err


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    place = tmp_path_factory.mktemp("runs")
    houses().to_csv(place / "houses.csv", index=False)
    command("select", place / "houses.csv", "--target", "price", "--missing", "-999", *QUICK, "--out", place / "run")
    return place


@pytest.fixture
def place(original, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "copy"))
    capsys.readouterr()
    return tmp_path / "copy"


def predicted(capsys, place, text, *options, run="run"):
    (place / "new.csv").write_text(text)
    capsys.readouterr()
    command("predict", run, "new.csv", *options)
    return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))


def test_out_saves_the_run_and_its_report_and_removes_the_checkpoint(original):
    assert sorted(path.name for path in original.iterdir()) == ["houses.csv", "run"]
    assert "least squares" in (original / "run" / "report.html").read_text()


def test_an_existing_folder_is_refused_before_the_file_is_read(place, capsys):
    assert "--overwrite" in refused(capsys, "select", "absent.csv", "--target", "price", "--out", "run")
    command("select", "houses.csv", "--target", "area", *QUICK, "--out", "run", "--overwrite")
    assert outsample.load("run").to_dict()["target"] == "area"


def test_an_interrupted_run_keeps_its_checkpoint(place, monkeypatch, capsys):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(outsample.Selection, "save", interrupt)
    with pytest.raises(SystemExit, match="130"):
        command("select", "houses.csv", "--target", "price", *QUICK, "--out", "other")
    assert (place / "other.checkpoint").exists()
    assert not (place / "other").exists()
    assert "resumes from other.checkpoint" in capsys.readouterr().err


def test_predict_keeps_the_cells_and_reads_labels_as_in_training(place, capsys):
    text = "note,Garden,zone,area\n=1+1,Y,007,50.50\nNA,no,042,050\nx,no,OLD  town,50\ny,no,Old Town,50\nz,,new,-999\n"
    rows = predicted(capsys, place, text, "--level", "0.8")
    assert list(rows[0]) == ["note", "Garden", "zone", "area", "prediction", "low", "high", "caution"]
    assert [list(row.values())[:4] for row in rows[:2]] == [["'=1+1", "Y", "007", "50.50"], ["NA", "no", "042", "050"]]
    new = pd.DataFrame({"area": [50.5, 50, 50, 50, None], "zone": ["007", "042", "Old Town", "Old Town", "new"]})
    new["garden"], run = ["yes", "no", "no", "no", None], outsample.load("run")
    expected = np.column_stack([run.predict(new), run.predict_interval(new, 0.8)])
    np.testing.assert_allclose([[float(cell or "nan") for cell in list(row.values())[4:7]] for row in rows], expected)
    assert float(rows[0]["prediction"]) == pytest.approx(171, abs=1)


def test_predict_reads_codes_as_text_and_takes_a_pipe(place, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"area;zone;garden;low\n50,5;007;no;1\n")))
    command("predict", "run", "-")
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert (row["area"], row["low"], round(float(row["prediction"]))) == ("50,5", "1", 151)
    assert float(row["new_low"]) < 151


def test_predict_gives_probabilities_and_sets_for_classes(place, capsys):
    command("select", "houses.csv", "--target", "garden", *QUICK, "--out", "classes")
    (row,) = predicted(capsys, place, "area,zone,price\n50,042,120\n", run="classes")
    assert list(row)[3:] == ["prediction", "probability_no", "probability_yes", "set", "caution"]
    assert (row["prediction"], row["set"]) == ("yes", "yes")


def test_predict_names_missing_columns_and_replaces_no_file(place, capsys):
    (place / "new.csv").write_text("area,other\n1,2\n")
    assert "`zone`, `garden`" in refused(capsys, "predict", "run", "new.csv")
    assert "already exists" in refused(capsys, "predict", "run", "houses.csv", "--out", "new.csv")
    command("predict", "run", "houses.csv", "--out", "new.csv", "--overwrite")
    assert len(pd.read_csv("new.csv")) == 90


def test_the_report_of_a_saved_run_is_the_same(place, capsys):
    command("report", "run", "--out", "again.html")
    assert (place / "again.html").read_text() == (place / "run" / "report.html").read_text()
    assert "already exists" in refused(capsys, "report", "run", "--out", "again.html")
    assert "training rows" in refused(capsys, "report", "run", "--thorough")


def test_thorough_is_printed_and_kept(place, capsys):
    command("select", "houses.csv", "--target", "price", "--drop", "zone,garden", *QUICK, "--thorough", "--out", "deep")
    assert "better than chance" in capsys.readouterr().out
    command("report", "deep")
    assert "better than chance" in (place / "deep" / "report.html").read_text()


def test_refit_mends_a_run_and_keeps_the_earlier_one(place, capsys):
    before = str(outsample.load("run"))
    (place / "run" / "model.skops").write_text("spoilt")
    assert "outsample refit" in refused(capsys, "predict", "run", "houses.csv")
    command("refit", "run", "houses.csv", "--jobs", "1")
    assert str(outsample.load("run")) == str(outsample.load("run.before-refit")) == before
    assert len(predicted(capsys, place, "area,zone,garden\n50,007,no\n")) == 1


def test_refit_takes_newer_rows(place):
    houses(120, seed=1).to_csv("newer.csv", index=False)
    command("refit", "run", "newer.csv", "--out", "newer", "--jobs", "1")
    assert [outsample.load(run).to_dict()["rows"] for run in ("run", "newer")] == [90, 120]


@pytest.fixture
def ward(place):
    rng = np.random.default_rng(0)
    weight, crp, sex = rng.integers(50, 110, 90), rng.uniform(0, 9, 90).round(1), rng.choice(["Male", "Female"], 90)
    ill = weight / 10 + crp + 3 * (sex == "Male") + rng.normal(size=90) > 15
    table = pd.DataFrame({"weight": [f"{each} kg" for each in weight], "crp": np.where(crp < 1, "<1", crp), "sex": sex})
    table.assign(ill=np.where(ill, "Yes", "No")).to_csv("ward.csv", index=False)
    command("select", "ward.csv", "--target", "ill", *QUICK, "--out", "ward")
    return outsample.load("ward")


def test_a_row_alone_is_read_as_it_was_in_training(place, ward, capsys):
    (row,) = predicted(capsys, place, "weight,crp,sex\n106 kg,<1,Male\n", run="ward")
    expected = ward.predict_proba(pd.DataFrame({"weight": [106], "crp": [np.nan], "sex": ["Male"]}))
    assert float(row["probability_Yes"]) == pytest.approx(expected[0, 1])


@pytest.mark.parametrize(
    ("row", "cause"), [("190 lb,2", "`190 lb` is not in `kg`"), ("80,high", "`high` is no number")]
)
def test_another_unit_or_a_new_word_is_refused(place, ward, capsys, row, cause):
    (place / "new.csv").write_text(f"weight,crp,sex\n{row},Male\n")
    assert cause in refused(capsys, "predict", "ward", "new.csv")


def test_another_files_spellings_change_no_prediction_or_refit(place, ward):
    (place / "lower.csv").write_text((place / "ward.csv").read_text().lower().replace(",yes", ",y"))
    first, lower = outsample.read_table("ward.csv"), outsample.read_table("lower.csv")
    np.testing.assert_array_equal(ward.predict_proba(lower), ward.predict_proba(first))
    command("refit", "ward", "lower.csv", "--out", "again", "--jobs", "1")
    assert str(outsample.load("again")) == str(ward)


def test_the_methods_say_that_words_among_numbers_became_blanks(ward):
    assert "In 1 column of numbers or dates, other entries were treated as missing." in ward.methods()


def test_new_rows_may_hold_anything_under_the_target(place, capsys):
    (row,) = predicted(capsys, place, "area,zone,garden,price\n50,007,no,to come\n")
    assert float(row["prediction"]) == pytest.approx(150, abs=1)


def test_a_models_file_that_exits_is_refused(place, capsys):
    (place / "script.py").write_text("raise SystemExit(0)")
    assert "SystemExit" in refused(capsys, "select", "houses.csv", "--target", "price", "--models", "script.py:model")
