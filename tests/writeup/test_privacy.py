import re
import warnings
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import outsample
from outsample.cli.app import main
from outsample.runs.model import KeptRowsWarning


def patients(count=40, visits=6):
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(count), visits)
    first = np.array(["Anna", "Ivan", "Priya", "Tom"])[patient % 4]
    table = pd.DataFrame({"patient_id": 7_310_000 + patient, "dose": rng.normal(size=len(patient))})
    table["who"] = [f"{name} Zq{'abcdefghij'[at // 4]}x" for name, at in zip(first, patient, strict=True)]
    table["reach"] = [f"zq{at}@example.org" for at in patient]
    table["town"] = np.where(patient < 2, "Tinyham", np.where(patient % 2, "Bath", "Leeds"))
    return table.assign(y=table.dose + 3 * (patient < 2) + rng.normal(size=len(patient)))


def everything_in(run):
    with ZipFile(run / "model.skops") as model:
        parts = [model.read(name) for name in model.namelist()]
    return b"".join([*parts, *(file.read_bytes() for file in run.iterdir() if file.suffix in (".json", ".html"))])


@pytest.mark.parametrize("count", [40, 10])
def test_a_run_holds_no_names_addresses_or_numbers_of_patients(tmp_path, count):
    patients(count).to_csv(tmp_path / "visits.csv", index=False)
    run = tmp_path / "run"
    main(
        ["select", str(tmp_path / "visits.csv"), "--target", "y", "--models", "linear", "--cv", "3", "--out", str(run)]
    )
    assert not re.search(rb"Zq[a-j]x|@example|\b73100\d\d\b", everything_in(run))
    report = (run / "report.html").read_text()
    assert "Tinyham" not in report
    assert "Leeds" in report or count == 10
    assert "town_Tinyham" in outsample.load(run).importance().table["name"].tolist()


def test_the_report_names_no_rare_label_of_a_users_own_pipeline(tmp_path):
    table = patients(visits=1)
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    model = make_pipeline(make_column_transformer((encoder, ["town", "reach"])), StandardScaler(), Ridge())
    report = outsample.select(model, table, "y", cv=3, n_jobs=1).report(tmp_path / "report.html").read_text()
    assert not re.search("Tinyham|@example", report)
    assert "Leeds" in report


def test_the_report_names_no_rare_class(tmp_path):
    table = patients(visits=1)[["dose", "town"]]
    report = outsample.select("linear", table, "town", cv=2, n_jobs=1).report(tmp_path / "report.html").read_text()
    assert "Tinyham" not in report
    assert "rare class 1" in report


@pytest.mark.parametrize(("family", "keeps"), [("knn", True), ("kernel", True), ("linear", False)])
def test_saving_says_when_the_model_keeps_training_rows(tmp_path, family, keeps):
    result = outsample.select(family, patients(visits=1)[["dose", "y"]], "y", cv=3, n_jobs=1)
    with warnings.catch_warnings(record=True, action="always", category=KeptRowsWarning) as said:
        result.save(tmp_path / "run")
    assert any("keeps training rows" in str(each.message) for each in said) == keeps
