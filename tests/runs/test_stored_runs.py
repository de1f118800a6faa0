"""Run folders that earlier releases wrote open whole."""

import json
from pathlib import Path

import numpy as np
import pytest
from stored_runs import answers, cases, new_rows

import outsample
from outsample.core.versions import SKLEARN

HERE = Path(__file__).parent
CASES = {f"format-{version}/{name}": case for version in (1, 2) for name, case in cases(version).items()}


def stored(name):
    return json.loads((HERE / name / "results.json").read_text()), json.loads((HERE / f"{name}.json").read_text())


@pytest.mark.parametrize("name", CASES)
def test_results_are_as_stored(name, tmp_path):
    loaded, (results, expected) = outsample.load(HERE / name), stored(name)
    for run in (loaded, outsample.load(loaded.save(tmp_path / "again"))):
        assert {key: run.to_dict()[key] for key in results} == results
        assert [list(check) for check in run.checks] == expected["checks"]
        assert run.importance().table["name"].tolist() == expected["importance"]
        np.testing.assert_array_equal(run.fold_scores, expected["fold_scores"])
    assert loaded.is_thorough == name.endswith("thorough")
    assert loaded.score("mse" if loaded.task == "regression" else "log_loss").value > 0
    assert loaded.best in loaded.methods() or "model" in loaded.methods()


@pytest.mark.parametrize("name", CASES)
def test_predictions_are_as_stored(name):
    loaded, expected = outsample.load(HERE / name), stored(name)[1]
    _, X, y, _ = CASES[name]
    if SKLEARN < (1, 9) and name.endswith("forest-quantity"):
        pytest.skip("releases before the one that stored it grow other trees")
    # A model is carried forward to later releases. The recipe serves earlier ones too.
    for usable in [loaded.refit(X, y), *[loaded] * (SKLEARN >= (1, 9))]:
        found = answers(usable, new_rows(Path(name).name))
        if loaded.task == "regression":
            np.testing.assert_allclose(found["prediction"], expected["prediction"], rtol=1e-6)
            assert usable.predict_interval(new_rows(Path(name).name), 0.8).shape == (6, 2)
        else:
            assert found["prediction"] == expected["prediction"]
            np.testing.assert_allclose(found["probability"], expected["probability"], atol=1e-6)
            assert all(usable.predict_set(new_rows(Path(name).name), 0.8))


@pytest.mark.parametrize(
    "name",
    [
        *(f"format-1/{name}" for name in ("threshold", "three-classes", "time", "own-metric", "thorough")),
        "format-2/costs",
    ],
)
def test_the_report_is_written(name, tmp_path):
    page = outsample.load(HERE / name).report(tmp_path / "report.html").read_text()
    assert "<svg" in page
    assert "This part failed" not in page
