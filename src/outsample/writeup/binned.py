"""Summaries of the held-out predictions whose size does not grow with the rows, and from which no row can be read."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from outsample.core.arrays import Floats, Ints
from outsample.evidence.evidence import HeldOut
from outsample.evidence.exceedance import Exceedance

ROWS_PER_BIN = 20
LEAST_BIN_ROWS = 5
MOST_BINS = 20
LOSS_STEPS = 50
TAIL = 0.01
FALSE_RATES = np.linspace(0, 1, 101)
ANOTHER = "(another)"


def residual_bands(held: HeldOut) -> pd.DataFrame:
    """The mean and percentiles of the residual, in bins of the prediction. Bins of very few rows are left out."""
    residuals = held.target.values - held.values
    bins = held.sample.bins(held.values, min(max(held.sample.n_rows // ROWS_PER_BIN, 3), MOST_BINS))
    rows = []
    for inside in (bins == at for at in range(bins.max() + 1)):
        part = held.sample.take(inside)
        if part.n_rows >= LEAST_BIN_ROWS:
            percentiles = part.quantiles(residuals[inside], np.array([0.1, 0.25, 0.75, 0.9]))
            rows.append([part.mean(held.values[inside]), part.mean(residuals[inside]), *percentiles])
    return pd.DataFrame(rows, columns=["predicted", "mean", "p10", "p25", "p75", "p90"])


def residual_shares(held: HeldOut) -> tuple[Floats, Floats]:
    """A histogram and its edges, which stop near the 1st and 99th percentiles."""
    residuals, sample = held.target.values - held.values, held.sample
    count = min(max(round(sample.n_rows**0.5), 4), 2 * MOST_BINS)
    low, high = sample.quantiles(residuals, np.array([TAIL, 1 - TAIL]))
    edges = _round_steps(low, high, count)
    return np.histogram(residuals, edges, weights=sample.weights)[0] / sample.weights.sum(), edges


def loss_curve(losses: Exceedance) -> pd.DataFrame:
    """The chance of exceeding each of some round numbers, up to about the 99th percentile."""
    low, high = losses.sample.quantiles(losses.losses, np.array([TAIL, 1 - TAIL]))
    points = _round_steps(min(low, 0), high, min(losses.sample.n_rows, LOSS_STEPS))
    bands = [(x, band.value, band.low, band.high) for x in points for band in [losses.interval(x)]]
    return pd.DataFrame(bands, columns=["loss", "probability", "low", "high"])


def commonest_classes(held: HeldOut, most: int) -> Ints:
    """The codes of the classes with the most held-out rows, in their own order."""
    counts = held.target.class_counts()
    codes, order = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))], held.target.order
    return np.sort(codes) if order is None else order[np.isin(order, codes)]


def confusion(held: HeldOut, most: int) -> pd.DataFrame:
    """The weight of each true and predicted class, with one more column for any class that has no row here."""
    codes = commonest_classes(held, most)
    size, places = len(codes) + 1, np.full(held.target.n_classes, len(codes))
    places[codes] = np.arange(len(codes))
    cells = places[held.target.values] * size + places[held.values]
    totals = np.bincount(cells, held.sample.weights, size * size).reshape(size, size)[:-1]
    names = list(map(str, held.target.decode(codes)))
    table = pd.DataFrame(totals, index=names, columns=[*names, ANOTHER])
    return table.iloc[:, :-1] if len(codes) == held.target.n_classes else table


def true_rates(held: HeldOut, code: int) -> Floats:
    """The ROC curve of one class against the rest, read off at `FALSE_RATES`."""
    assert held.scores is not None
    false, true, _ = roc_curve(held.target.values == code, held.scores[:, code], sample_weight=held.sample.weights)
    return np.interp(FALSE_RATES, false, true)


def _round_steps(low: float, high: float, most: int) -> Floats:
    return np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high))
