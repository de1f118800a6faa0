"""Held-back error and CPU time of "auto" beside CatBoost, LightGBM, FLAML and another release of outsample.

    python benchmarks/auto_peers.py results.jsonl auto catboost lightgbm flaml
    PYTHONPATH=old/src python benchmarks/auto_peers.py results.jsonl released
    python benchmarks/auto_peers.py results.jsonl

Each run adds what the file lacks, and prints the tables. Error is RMSE or log loss. Time is CPU time on one thread,
imports aside: for outsample all that the command prints, and for the others one fit. FLAML is given twice the time
of "auto", and the groups or the order in time.
"""

import argparse
import json
import time
import warnings
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from auto_tables import OTHERS, TUNING
from sklearn.metrics import log_loss, root_mean_squared_error
from threadpoolctl import threadpool_limits

import outsample

PEERS = ("catboost", "lightgbm", "flaml", "released")


def fit_outsample(table, train, _):
    task = "classification" if table.classes else "regression"
    result = outsample.select("auto", train, table.target, task=task, groups=table.groups, time=table.time, n_jobs=1)
    str(result)
    return result


def fit_catboost(table, train, _):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if table.classes else CatBoostRegressor
    X = train.drop(columns=table.target)
    model = kind(thread_count=1, verbose=False, allow_writing_files=False)
    return model.fit(X, train[table.target], cat_features=list(X.select_dtypes("category")))


def fit_lightgbm(table, train, _):
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if table.classes else LGBMRegressor
    return kind(n_jobs=1, verbose=-1).fit(train.drop(columns=table.target), train[table.target])


def fit_flaml(table, train, ours):
    from flaml import AutoML

    settings = {"task": "classification", "metric": "log_loss"} if table.classes else {"task": "regression"}
    settings = {"metric": "rmse", "n_jobs": 1, "verbose": 0, "seed": 0} | settings
    if table.groups:
        settings |= {"split_type": "group", "groups": np.array(train.attrs["units"])}
    if table.time:
        settings |= {"split_type": "time"}
        train = train.iloc[np.argsort(train.attrs["units"], kind="stable")]
    model = AutoML()
    with patch("time.time", time.process_time):  # so that its budget is CPU time, however busy the machine is
        model.fit(train.drop(columns=table.target), train[table.target], time_budget=2 * ours, **settings)
    return model


FITS = {"auto": fit_outsample, "released": fit_outsample}
FITS |= {"catboost": fit_catboost, "lightgbm": fit_lightgbm, "flaml": fit_flaml}


def for_peers(table, train, test):
    """The same columns as we have, with words as categories."""
    both = pd.concat([train, test], ignore_index=True)
    words = [name for name in both if both[name].dtype.kind not in "biuf" and name != table.target]
    both[words] = both[words].fillna("(blank)").astype("category")
    role = table.groups or table.time
    units = both.pop(role).to_numpy()[: len(train)] if role else ()
    both.columns = [name if name == table.target else f"x{at}" for at, name in enumerate(both)]
    train, test = both.iloc[: len(train)], both.iloc[len(train) :]
    train.attrs["units"] = list(units)
    return train, test


def contest(who, table, ours):
    train, test = table.parts()
    if FITS[who] is not fit_outsample:
        train, test = for_peers(table, train, test)
    X, y = test.drop(columns=table.target), test[table.target]
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        started = time.process_time()
        model = FITS[who](table, train, ours)
        seconds = time.process_time() - started
        error = log_loss(y, model.predict_proba(X)) if table.classes else root_mean_squared_error(y, model.predict(X))
    facts = {"rows": len(train) + len(test), "best": getattr(model, "best", "")}
    return {"who": who, "table": table.name, "error": error, "seconds": seconds} | facts


def read_results(path):
    lines = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return {(line["who"], line["table"]): line for line in lines}


def print_results(title, tables, results):
    names = [table.name for table in tables if ("auto", table.name) in results]
    print(f"\n{title}: error and time of `auto` over each peer's\n")
    print("| Table | Rows | Chosen | Seconds | " + " | ".join(PEERS) + " |\n" + "|---" * (4 + len(PEERS)) + "|")
    ratios = {peer: [] for peer in PEERS}
    for name in names:
        ours, cells = results["auto", name], []
        for peer in PEERS:
            theirs = results.get((peer, name))
            ratios[peer] += [[ours[key] / theirs[key] for key in ("error", "seconds")]] if theirs else []
            cells.append("{:.3f}, {:.2f}".format(*ratios[peer][-1]) if theirs else "")
        print(f"| {name} | {ours['rows']:,} | {ours['best']} | {ours['seconds']:.1f} | " + " | ".join(cells) + " |")
    means = ["{:.3f}, {:.2f}".format(*np.exp(np.log(each).mean(axis=0))) if each else "" for each in ratios.values()]
    print("| Geometric mean | | | | " + " | ".join(means) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("contestants", nargs="*", help=", ".join(FITS))
    parser.add_argument("--tables", nargs="+", help="by default all")
    arguments = parser.parse_args()
    results = read_results(arguments.results)
    tables = [table for table in TUNING + OTHERS if not arguments.tables or table.name in arguments.tables]
    for who in arguments.contestants:
        contest(who, TUNING[-1], 0.5)  # so that no import is timed
    for table, who in product(tables, arguments.contestants):  # in turns, so that all meet the same load
        if (who, table.name) not in results:
            line = results[who, table.name] = contest(who, table, results.get(("auto", table.name), {}).get("seconds"))
            with arguments.results.open("a") as file:
                print(json.dumps(line), file=file)
    print_results("Tuning tables", TUNING, results)
    print_results("Other tables", OTHERS, results)


if __name__ == "__main__":
    main()
