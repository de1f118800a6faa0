"""The calls behind the run folders in `runs/format-*`. Running this file saves them anew, into a folder that you name.

Never replace a folder that is committed: it stands for what users have saved.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit

import outsample
from outsample.runs.folder import FORMAT

FAMILIES = ("baseline", "linear", "ridge", "lasso", "knn", "tree", "forest", "boosting")


def clinic(n=90, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "dose": np.where(np.arange(n) == 3, np.nan, rng.uniform(1, 9, n).round(3)),
            "age": rng.normal(60, 10, n).round(1),
            "ward": rng.choice(["North", "South", "007"], n),
        }
    )
    stay = table["dose"].fillna(5) + 3 * (table["ward"] == "North") + rng.uniform(0, 3, n)
    return table, stay.round(3).rename("stay")


def shortfall(y, f):
    return np.maximum(y - f, 0)


def cases(version):
    """For each run of a format: its models, its table, its target and its options."""
    X, stay = clinic()
    rows = np.arange(len(X))
    ill = pd.Series(np.where(stay > 10, "ill", "well"), name="state")
    long = pd.Series(np.where(stay > stay.median(), "long", "short"), name="length")
    grade = pd.Series(np.array(["low", "middle", "high"])[np.digitize(stay, [6, 9])], name="grade")
    ridges = outsample.grid(Ridge(), {"alpha": [0.1, 10, 1000]})
    numbers = X[["dose", "age"]].fillna(5)
    own = outsample.Metric("shortfall", loss=shortfall, range=(0, np.inf))
    found = {
        "threshold": (["linear", "tree"], X, ill, {"metric": "auc"}),
        "given-threshold": (["linear", "tree"], X, long, {"threshold": 0.3}),
        "three-classes": (["linear", "knn"], X, grade, {"test": 0.2}),
        "groups": (["linear", "tree"], X.assign(patient=rows // 3), stay, {"groups": "patient"}),
        "time": (["ridge"], X.assign(day=pd.date_range("2024-01-01", periods=90)), stay, {"time": "day", "cv": "auto"}),
        "weights": (["linear", "tree"], X.assign(weight=1 + rows % 3), stay, {"sample_weight": "weight"}),
        "own-metric": (ridges, numbers, stay, {"metric": own}),
        "thorough": (["linear", "baseline"], X, long, {}),
        "array": (ridges, numbers.to_numpy(), stay.to_numpy(), {"cv": "loo", "rule": "one-se", "interval": "wald"}),
        "splitter": (ridges, numbers, stay, {"cv": ShuffleSplit(4, test_size=0.3, random_state=0)}),
        "holdout": (["ridge"], X, stay, {"cv": 0.3, "metric": "mae"}),
        "best-subset": (outsample.BestSubsetRegressor(), numbers, stay, {}),
        "logarithm": (["auto"], X, np.exp(stay / 1.5).round(3), {"metric": "mae"}),
    }
    if version == 2:
        large, longer = clinic(250)
        age, dose = large["age"], large["dose"].fillna(5)
        bent = (longer + (age - 60) * (dose - 5) / 5 + 8 * (dose.round() % 2)).round(3).rename("stay")
        return {name: found[name] for name in ("three-classes", "groups", "time", "own-metric", "thorough")} | {
            "costs": (["linear", "tree"], X, ill, {"costs": (1, 5), "by": "ward"}),
            "calibrated": (["knn"], X, long, {}),
            "poisson": (["poisson"], X, stay.round(), {"task": "regression"}),
            "kernel": (["kernel"], X, grade, {}),
            "boosted-additive": (["boosted-additive"], X, long, {}),
            "blend": (["auto"], large, bent, {}),
        }
    found |= {f"{name}-quantity": ([name], X, stay, {}) for name in FAMILIES}
    return found | {f"{name}-classes": ([name], X, long, {}) for name in FAMILIES}


def new_rows(name):
    X = clinic(6, seed=1)[0].fillna({"dose": 5})
    X = X.assign(day=pd.date_range("2024-04-01", periods=6)) if name == "time" else X
    return X[["dose", "age"]].to_numpy() if name == "array" else X


def answers(result, X):
    """What a selection says beyond `to_dict`."""
    found = {"prediction": result.predict(X).tolist(), "fold_scores": result.fold_scores.to_numpy().tolist()}
    if result.task == "classification":
        found["probability"] = result.predict_proba(X).tolist()
    return found | {"checks": result.checks, "importance": result.importance().table["name"].tolist()}


if __name__ == "__main__":
    for name, (models, X, y, options) in cases(FORMAT).items():
        result = outsample.select(models, X, y, **{"n_jobs": 1, "cv": 3} | options)
        if name == "thorough":
            result.thorough()
        run = result.save(Path(sys.argv[1]) / name)
        run.with_suffix(".json").write_text(json.dumps(answers(result, new_rows(name))))
        print(name, result.best)
