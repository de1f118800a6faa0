"""Whether a target of numbers holds classes, or a quantity such as a count or a rating."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.core.arrays import Array, Floats, Ints
from outsample.core.features import Features, as_pandas, take_rows
from outsample.core.target import Task, natural_type

LONG_SCALE, FEW_VALUES, MOST_CODES = 5, 10, 50
ROWS_PER_VALUE = 5
MOST_ROWS, MOST_COLUMNS = 3000, 200
STANDARD_ERRORS = 3
RARE_COUNT_FALL = 6  # from 0 to 1 and again from 1 to 2, as in a count of rare events
TAPER = 4  # times as many rows at the commonest value as at the rarer end
ORDERED, UNORDERED = 0.85, 0.6  # shares of the differences between values that follow their order
CHANCE_MARGIN = 2.5
WELL_PARTED = 0.1
MOST_LEVELS = 12
_HINTS: dict[Task, re.Pattern[str]] = {
    "classification": re.compile(r"class|type|kind|categ|label|code|group|cluster|region|race|species|site|status"),
    "regression": re.compile(
        r"^n(o|um|umber)?[_. ]|(\b|_)(count|age)s?(\b|_)|score|rating|quality|stars|income|price"
        r"|year|month|week|day|hour|time"
    ),
}


@dataclass(frozen=True)
class Guess:
    """A task, and whether the other one is nearly as likely."""

    task: Task
    close: bool = False


def guess_task(labels: Array, X: Features, name: str) -> Guess:
    """The contents decide, and the name only breaks a close call."""
    guess = _by_contents(labels, X)
    hinted = [task for task, words in _HINTS.items() if words.search(name.lower())]
    return Guess(hinted[0], close=True) if guess.close and len(hinted) == 1 else guess


def _by_contents(labels: Array, X: Features) -> Guess:
    """Whole numbers with few values are judged by their frequencies, and by whether the features follow their order."""
    labels = natural_type(labels)
    if labels.dtype.kind not in "iuf":
        return Guess("classification")
    values, counts = np.unique(labels, return_counts=True)
    if len(values) <= 2:
        return Guess("classification")
    if len(values) > MOST_CODES or not np.isfinite(values).all() or (values % 1).any():
        return Guess("regression")
    numbered = bool(values[0] in (0, 1) and (np.diff(values) == 1).all())
    if len(labels) < ROWS_PER_VALUE * len(values):
        few = len(values) <= FEW_VALUES
        return Guess("classification" if numbered and few else "regression", close=few)
    if len(values) == 3:  # any three classes can lie in a row, as the irises do
        if values.tolist() == [0, 1, 2] and (counts[:-1] >= RARE_COUNT_FALL * counts[1:]).all():
            return Guess("regression", close=True)
        return Guess("classification", close=not numbered or bool(counts.max() >= 2 * counts.min()))
    tapers = _tapers(values, counts)
    if len(values) > FEW_VALUES:
        may_be_codes = numbered and not tapers and counts.min() >= ROWS_PER_VALUE
        coded = may_be_codes and _trend_share(X, labels, WELL_PARTED) < UNORDERED / 2
        return Guess("classification" if coded else "regression", close=bool(coded))
    trend = _trend_share(X, labels)
    if trend >= ORDERED:
        return Guess("regression", close=not tapers)
    if len(values) >= LONG_SCALE and np.isnan(_trend_share(X, labels, WELL_PARTED)):
        trend = np.nan  # faint differences say less than the shape of so many frequencies does
    unordered = min(UNORDERED, CHANCE_MARGIN / (len(values) - 1))  # a random order explains one part in so many
    if trend < (unordered if values[0] <= 1 else unordered / 2):  # codes seldom start higher
        return Guess("classification", close=tapers or not numbered)
    thin_end = min(counts[0], counts[-1]) <= min(2 * counts.min(), counts.max() / TAPER)
    return Guess("regression" if tapers or thin_end or values[0] not in (0, 1) else "classification", close=True)


def _tapers(values: Array, counts: Ints) -> bool:
    """Whether the frequencies rise to one peak and fall away, with no hole or second peak beyond chance."""
    steps = np.diff(values.astype(np.float64))
    holes = np.flatnonzero(steps > np.median(steps))
    roots = 2 * np.sqrt(np.insert(counts, holes + 1, 0))  # these have a standard error of 1
    rims = np.minimum(np.maximum.accumulate(roots), np.maximum.accumulate(roots[::-1])[::-1])
    one_peak = (rims - roots).max() < STANDARD_ERRORS * np.sqrt(2)
    return bool(one_peak and counts.max() >= TAPER * min(counts[0], counts[-1]))


def _trend_share(X: Features, labels: Array, least: float = 0) -> float:
    """How much of the differences between the values' mean features is a trend. NaN where there are none to see.

    A feature counts if the values explain more of its variance than chance does, by `least`.
    """
    rows = np.sort(np.random.default_rng(0).choice(len(labels), min(len(labels), MOST_ROWS), replace=False))
    _, codes, counts = np.unique(labels[rows], return_inverse=True, return_counts=True)
    columns = _standard_ranks(X, rows)
    if len(counts) < 3 or not columns.size:
        return np.nan
    sums = np.eye(len(counts))[codes].T @ columns
    freedom = len(counts) - 1
    between = (sums**2 / counts[:, None]).sum(axis=0)
    telling = between > freedom + (STANDARD_ERRORS + 1) * np.sqrt(2 * freedom) + least * len(rows)
    if not telling.any():
        return np.nan
    trends = []
    for scores in (np.arange(len(counts)), np.cumsum(counts) - counts / 2):
        centred = scores - np.average(scores, weights=counts)
        trends.append((centred @ sums[:, telling]) ** 2 / (counts @ centred**2))
    return float((np.maximum(*trends) - 1).sum() / (between[telling] - freedom).sum())


def _standard_ranks(X: Features, rows: Ints) -> Floats:
    """The numbers as ranks and the few-valued labels as indicators, each with a mean of 0 and a variance of 1."""
    if X is None or len(X.shape) != 2:
        return np.empty((len(rows), 0))
    picked = take_rows(X, rows)
    frame = as_pandas(picked[:, :MOST_COLUMNS].toarray() if sparse.issparse(X) else picked)
    parts = [np.empty((len(rows), 0))]
    for _, column in frame.iloc[:, :MOST_COLUMNS].items():
        if column.dtype.kind in "biuf":
            ranks = column.astype(np.float64).rank()
            parts.append(ranks.fillna(ranks.mean() if ranks.count() else 0).to_numpy()[:, None])
        elif (codes := pd.factorize(column.astype(str))[0]).max() < MOST_LEVELS:
            parts.append(codes[:, None] == np.arange(codes.max() + 1))
    centred = np.hstack(parts)
    centred -= centred.mean(axis=0)
    spreads = centred.std(axis=0)
    return centred[:, spreads > 1e-9] / spreads[spreads > 1e-9]
