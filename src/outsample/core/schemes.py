"""From the `cv` argument to Splits."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, require_choice
from outsample.core.folds import Folds
from outsample.core.forward import Forward
from outsample.core.given_splits import given_splits
from outsample.core.holdout import hold_out, holdout_size
from outsample.core.metric import Metric
from outsample.core.notes import Note, counted
from outsample.core.seeds import stream
from outsample.core.splits import Splits, from_pairs

DEFAULT_FOLDS = 10
RARE_ROWS_PER_FOLD = 5
RARE_SHARE = 0.2
FITS_WITH_REPEATS = 12
MOST_FOLDS = 100
TOLERATED_HANDICAP = 0.04  # how much worse a fold's model may be than the one fitted on all rows


@dataclass(frozen=True)
class Holdout:
    """One split that tests this fraction of the rows."""

    fraction: float

    def make(self, data: Dataset, rng: np.random.Generator) -> Splits:
        if not 0 < self.fraction < 1:
            raise InputError(f"A fraction for `cv` must lie between 0 and 1, not {self.fraction!r}.")
        return from_pairs(len(data), [hold_out(data, holdout_size("cv", self.fraction, len(data)), rng)])


@dataclass(frozen=True, eq=False)
class Design:
    """A study's splits, the settled scheme that made them, and both in plain words."""

    scheme: Any
    splits: Splits
    words: str
    notes: tuple[Note, ...]


def is_given(cv: Any) -> bool:
    """Whether `cv` spells out its splits, as opposed to leaving them to us."""
    return cv != "auto" if isinstance(cv, str) else not isinstance(cv, Real | Folds | Forward | Holdout | None)


def settle_scheme(cv: Any, data: Dataset, metric: Metric, most: int = MOST_FOLDS) -> tuple[Any, list[Note]]:
    """Turn "auto" or a number into the scheme that this data needs. Given splits pass through.

    `most` is the largest number of folds that "auto" may use.
    """
    if isinstance(cv, str):
        require_choice("`cv` called", cv, ("auto", "loo"))
    if is_given(cv) or isinstance(cv, Forward | Holdout):
        return cv, []
    if isinstance(cv, Real) and not isinstance(cv, Integral):
        return Holdout(float(cv)), []
    automatic = cv is None or isinstance(cv, str)
    if automatic and most < DEFAULT_FOLDS and (data.time is not None or _automatic_folds(data, metric)[0].k > most):
        message = f"Used {most} folds to save time."
        return Folds(most) if data.time is None else Forward(most), [Note("fewer_folds", message, "changed")]
    folds = cv if isinstance(cv, Folds) else Folds(DEFAULT_FOLDS if automatic else cv)
    if data.time is not None:
        message = "Forward folds cannot be reshuffled, so they are not repeated."
        return Forward(folds.k), [Note("no_repeats", message, "changed")] * (folds.repeats > 1)
    return _automatic_folds(data, metric, most) if automatic else (folds, [])


def make_splits(scheme: Any, data: Dataset, seed: int) -> Splits:
    """The splits of a settled scheme."""
    return given_splits(scheme, data, seed) if is_given(scheme) else scheme.make(data, stream(seed, "folds"))


def describe_scheme(scheme: Any, splits: Splits, data: Dataset) -> str:
    """The splits in plain words."""
    kept = "copies together" if data.unit == "rows" else f"{data.unit} whole"
    together = "" if data.groups is None else f" that keep {kept}"
    if isinstance(scheme, Forward):
        return f"{counted(len(splits), 'fold')} forward in time{together}"
    if isinstance(scheme, Holdout):
        return f"{counted(len(splits.test_rows), 'held-out row')}{together}"
    if isinstance(scheme, Folds):
        return f"{scheme.k:,} folds{together}" + (f", repeated {scheme.repeats} times" if scheme.repeats > 1 else "")
    if isinstance(scheme, str):
        return "leave-one-out" if data.groups is None else f"leaving out the {data.unit} one at a time"
    return f"your {counted(len(splits), 'split')}"


def _automatic_folds(data: Dataset, metric: Metric, most: int = DEFAULT_FOLDS) -> tuple[Folds, list[Note]]:
    data.require_two_units()
    k = min(DEFAULT_FOLDS, data.n_units)
    rare = _rare_units(data, metric)
    # A pooled metric gains nothing from more rare rows a fold, and fewer folds would understate the model.
    per_fold = RARE_ROWS_PER_FOLD if metric.ranks_rows else 1
    if rare is None or rare >= per_fold * k:
        return _folds_for_width(data, k, min(most, data.n_units))
    fewer = min(k, rare, max(3, rare // per_fold))
    if fewer == k:
        return Folds(k), []
    folds = Folds(fewer, FITS_WITH_REPEATS // fewer)
    if folds.repeats == 1:
        return folds, []
    message = (
        f"Used {folds.k} folds, repeated {folds.repeats} times, because the rarest class has only "
        f"{rare} {data.unit} to share among them."
    )
    return folds, [Note("fewer_folds", message, "changed")]


def _folds_for_width(data: Dataset, k: int, most: int) -> tuple[Folds, list[Note]]:
    """Least squares' error grows as 1/|n - p|, so near p = n every row that a fold takes away counts."""
    n, p = len(data), 0 if data.pairwise or sparse.issparse(data.X) else len(data.columns)
    more = min(round(min(n, p) / max(abs(n - p), 1) / TOLERATED_HANDICAP), most)
    if data.task != "regression" or more < 1.5 * k:
        return Folds(k), []
    message = f"Used {more} folds, because with {p:,} columns for {n:,} rows a model needs nearly every row."
    return Folds(more), [Note("more_folds", message, "changed")]


def _rare_units(data: Dataset, metric: Metric) -> int | None:
    """How many units hold the rarest class that can be split, if each fold needs its share of them."""
    target = data.target
    if target.classes is None:
        return None
    rows = target.class_counts()
    lopsided = target.n_classes == 2 and rows.min() < RARE_SHARE * len(data)
    if metric.has_row_loss and not lopsided:
        return None
    if data.groups is not None:
        pairs = np.unique(data.units * target.n_classes + target.values)
        rows = np.bincount(pairs % target.n_classes)
    return int(rows[rows >= 2].min()) if (rows >= 2).any() else None
