"""Comparing three regressions by cross-validation, on the Montesinho forest fires."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample
from outsample.core.errors import InputError, listing
from outsample.lessons.parts import Heading, Parts, Picture
from outsample.lessons.plots import lines
from outsample.render.text import number

WEATHER = ["RH", "temp", "wind", "rain"]
COLUMNS = [*WEATHER, "FFMC", "DMC", "DC", "ISI"]
MEAN = "the mean"


def lesson(file: str | None = None, seed: int = 0) -> Parts:
    """`file` is the UCI Forest Fires table of Cortez and Morais (2007)."""
    fires = _read(file)
    X, area = fires[COLUMNS].to_numpy(dtype=float), fires["area"].to_numpy(dtype=float)
    yield Heading("Can the weather predict the size of a fire?")
    yield (
        f"The file has {len(area):,} fires. We try least squares on humidity, temperature, wind and rain; least "
        "squares on those and four fire-weather indices; and ridge regression on all eight, standardised, with a "
        "penalty of 1. A fourth candidate ignores the weather and predicts the mean. Scores are mean squared errors."
    )
    yield from _compare("area", X, area, seed)
    squares = np.sort((area - area.mean()) ** 2)
    yield Heading("The same on a log scale")
    yield (
        f"The two largest fires alone carry {squares[-2:].sum() / squares.sum():.0%} of the squared error of the mean, "
        "so a fold's score mostly says whether it drew a large fire. Predicting log(1 + area) evens that out."
    )
    yield from _compare("log-area", X, np.log1p(area), seed)
    second, wettest = np.sort(fires["rain"])[-2:]
    yield (
        f"Least squares is now at the mercy of one feature. The wettest fire had {wettest:g} mm of rain and the next "
        f"{second:g}, so the fold that holds it out has to extrapolate far beyond anything that it has seen."
    )


def _read(file: str | None) -> pd.DataFrame:
    if file is None:
        raise InputError(
            "This lesson needs `forestfires.csv` from the UCI Machine Learning Repository: "
            "outsample lesson forest-fires FILE."
        )
    fires = outsample.read_table(file)
    numeric = fires.select_dtypes("number")
    if lacking := [name for name in [*COLUMNS, "area"] if name not in numeric]:
        raise InputError(f"`{file}` has no column of numbers called {listing(lacking, 9)}. Give the UCI forest fires.")
    if numeric[[*COLUMNS, "area"]].isna().any(axis=None) or (numeric["area"] < 0).any():
        raise InputError(f"`{file}` has blanks or negative areas. Give the UCI forest fires, unchanged.")
    return numeric


def _candidates() -> dict[str, Any]:
    weather = make_column_transformer(("passthrough", list(range(len(WEATHER)))))
    return {
        MEAN: DummyRegressor(),
        "least squares on 4": make_pipeline(weather, LinearRegression()),
        "least squares on 8": LinearRegression(),
        "ridge on 8": make_pipeline(StandardScaler(), Ridge(alpha=1)),
    }


def _compare(name: str, X: Any, y: Any, seed: int) -> Parts:
    ten, each = (outsample.select(_candidates(), X, y, cv=cv, metric="mse", rng=seed) for cv in (10, "loo"))
    table = ten.table[["name", "train", "cv", "se"]].rename(columns={"cv": "10 folds"})
    table = table.assign(**{"leave-one-out": each.table["cv"]}).set_index("name")
    yield table.reset_index()
    yield (
        f"The closest fit to the training rows is {table['train'].idxmin()}, as more free coefficients always fit "
        f"closer. On held-out rows, ten folds favour {ten.best}, and leave-one-out favours {each.best}. The candidates "
        f"span {number(np.ptp(table['10 folds']))} in ten-fold error, beside a standard error of about "
        f"{number(table['se'].median())} on each."
    )
    if ten.best != MEAN and ten.beats_baseline:
        yield "Compared row by row, the winner is clearly better than predicting the mean."
    else:
        yield "No model is shown to beat the mean. A comparison that left the mean out would still have named a winner."
    folds = ten.fold_scores.T.set_axis(pd.RangeIndex(1, 11, name="fold"))
    yield Picture(name, lambda: lines(folds, f"held-out MSE of {name}", {}, log_x=False))
