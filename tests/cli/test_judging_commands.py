import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from outsample.cli.app import main


def patients(seed, n=300):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"dose": rng.normal(size=n), "age": rng.normal(size=n), "site": rng.choice(["01", "02"], n)})
    return table.assign(state=np.where(rng.random(n) < expit(2 * table["dose"] - 1), "ill", "well"))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    patients(0).to_csv("first.csv", index=False)
    second = patients(1)
    second.to_csv("second.csv", index=False)
    chance = expit(2 * second["dose"] - 1)
    models = {"new": chance, "old": expit(second["age"] - 1), "net_ill": chance, "net_well": 1 - chance}
    second.assign(**models).to_csv("models.csv", index=False)

    def command(line, code=0):
        try:
            main(line.split())
        except SystemExit as stopped:
            assert stopped.code == code  # noqa: PT017
        else:
            assert code == 0
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return command


def test_a_second_file_scores_alike_by_both_routes_and_gates(run, tmp_path):
    line = (
        "select first.csv --target state --models linear --cv 3 --metric roc_auc --by site --test second.csv --out run"
    )
    selected, scored = run(f"{line} --json"), run("evaluate run second.csv --by site --json --require 0.7")
    assert scored["estimate"] == selected["test"]
    assert scored["expected"] == selected["estimate"]
    assert (
        [row["name"] for row in scored["by"]["site"]] == [row["name"] for row in selected["by"]["site"]] == ["01", "02"]
    )
    assert "Failed: the interval" in run(f"evaluate run second.csv --require {scored['estimate']['value']}", 1)
    assert "Passed" in run("evaluate run second.csv --metric log_loss --require 0.7 --out report.html")
    assert "Thresholds" in (tmp_path / "report.html").read_text()
    assert "already exists" in run("evaluate run second.csv --out report.html", 2)
    assert "takes a score" in run("evaluate run second.csv --require good", 2)


def test_costs_and_thresholds(run):
    line = "select first.csv --target state --models linear --cv 3"
    assert run(f"{line} --costs 1,5 --json")["metric"] == "cost"
    assert run(f"{line} --threshold 0.2 --json")["threshold"]["value"] == 0.2
    assert "two positive numbers" in run(f"{line} --costs 5", 2)


def test_the_release_gate(run):
    line = "compare models.csv --target state --metric log_loss --predictions"
    assert run(f"{line} new,old --require new --by site --json")["best"] == "new"
    assert "`old` is not shown to beat `new`" in run(f"{line} new,old --require old", 1)
    assert not run(f"{line} new,net --require net --json", 1)["require"]["met"]
    assert "Passed" in run(f"{line} new,net --require net --margin 0.01")
    assert "no column `newer`" in run(f"{line} newer,old", 2)
    assert "needs --require" in run(f"{line} new,old --margin 0.1", 2)
