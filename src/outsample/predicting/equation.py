"""A linear model as a sum that can be worked by hand."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri, softmax
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from outsample.core.arrays import Bools, Floats, Ints
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import Features, column_names, is_frame, numeric_matrix, private_copy, take_columns
from outsample.core.interval import Interval
from outsample.core.notes import Note
from outsample.core.outputs import final_estimator
from outsample.core.step import Estimator
from outsample.core.versions import logistic_c
from outsample.evidence.ends import t_quantile
from outsample.metrics.scorecard import sum_by
from outsample.models.near_range import NearRange
from outsample.predicting.coefficients import coefficients_of, mixes_columns, rare_terms, term_names
from outsample.predicting.model import final_inputs, transformers
from outsample.render.result import Result
from outsample.render.text import notes_text, paragraph, sections, table_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_TERMS, MOST_CELLS, MOST_DRAWN = 2000, 100_000_000, 25
WEAKEST_PENALTY = 1e-4  # that of the `linear` family, which is there only to keep separable classes finite
RATIOS = {"logit": "odds_ratio", "log": "rate_ratio"}
_NEUTRAL: dict[type, dict[str, Any]] = {
    StandardScaler: {"with_mean": False, "with_std": False},
    RobustScaler: {"with_centering": False, "with_scaling": False},
    MinMaxScaler: {"scale_": 1.0, "min_": 0.0, "clip": False},
    NearRange: {"low_": -np.inf, "high_": np.inf},
    MaxAbsScaler: {"scale_": 1.0, "clip": False},
}

Link = Literal["identity", "log", "logit", "score"]


@dataclass(frozen=True, eq=False, repr=False)
class Equation(Result):
    """The model's terms, in the columns' own units.

    `table` has `name`, `intercept` first, and `coefficient` from `low` to `high`; the ends are missing for a
    penalised model. Logistic regression adds `odds_ratio`, and a model of counts `rate_ratio`. With several classes
    there is a `class` column, and the first class is the one that the others are set against. `rare` is as in
    `Importance`.
    """

    table: pd.DataFrame
    link: Link
    outcome: str
    notes: tuple[Note, ...] = ()
    rare: tuple[str, ...] = ()

    @property
    def reading(self) -> str:
        several = "class" in self.table
        meaning = {
            "identity": f"the predicted `{self.outcome}`",
            "log": f"the logarithm of the predicted `{self.outcome}`",
            "logit": f"the log odds of {'each class against ' * several}`{self.outcome}`",
            "score": f"the score of {'each class against ' * several}`{self.outcome}`",
        }[self.link]
        return f"The intercept, plus each coefficient times its term, is {meaning}. An indicator is 1 or 0."

    def plot(self) -> "Figure":
        from outsample.render.plots import plot_intervals

        rows = self.table[self.table["name"] != "intercept"].tail(MOST_DRAWN)
        labels = rows["name"] + " → " + rows["class"] if "class" in rows else rows["name"]
        ends = (rows[end].fillna(rows["coefficient"]) for end in ("low", "high"))
        intervals = map(Interval, rows["coefficient"], *ends, np.zeros(len(rows)))
        return plot_intervals(dict(zip(labels, intervals, strict=True)), "coefficient, for one unit of the term", 0)

    def _fields(self) -> dict[str, Any]:
        return {"link": self.link, "outcome": self.outcome}

    def __str__(self) -> str:
        return sections(paragraph(self.reading), table_text(self.table, MOST_TERMS), notes_text(self.notes))


def equation(model: Estimator, data: Dataset, named_family: bool, level: float, blocks: Ints | None) -> Equation:
    """`data` holds the rows that the model was fitted on, and `blocks` says which of them are not independent."""
    final, target, steps = final_estimator(model), data.target, transformers(model)
    own = coefficients_of(final, target)
    blind = next((at for at, step in enumerate(steps) if mixes_columns(step)), len(steps))
    names = term_names(steps[:blind], data.X, named_family)
    if own is None or names is None:
        raise InputError("The chosen model is not linear in named columns, so it has no equation. See `importance`.")
    if len(names) > MOST_TERMS or len(names) * len(data) > MOST_CELLS:
        raise InputError(f"An equation of {len(names):,} terms on {len(data):,} rows is too large. See `importance`.")
    inputs, terms = _dense(final_inputs(model, data.X)), _dense(_unscaled(steps[:blind], data.X))
    if inputs is None or terms is None or inputs.shape[1] != own.shape[1]:
        raise InputError("The chosen model prepares its own columns, so it has no equation. See `importance`.")
    sums = inputs @ own.T + np.ravel(getattr(final, "intercept_", 0.0))
    link, coefficients = _link(model, data, sums), _in_own_units(terms, inputs, own, sums)
    if target.n_classes > 2:
        coefficients = (coefficients - coefficients[0])[1:]
    elif target.positive == 0:
        coefficients = -coefficients  # scikit-learn's are for the later class
    half = np.full(coefficients.shape, np.nan)
    if _is_unpenalised(final) and blind == len(steps) and not any(isinstance(step, SelectorMixin) for step in steps):
        free = _set_references(terms, coefficients)
        design = np.column_stack([np.ones(len(terms)), terms])[:, free]
        half[:, free] = _half_widths(design, coefficients[:, free], link, data, level, blocks)
    reshaped = _reshaped(names, terms, data.X)
    shown = [f"{name} (transformed)" if name in reshaped else name for name in names]
    table = pd.DataFrame({"name": ["intercept", *shown] * len(coefficients)})
    if target.classes is not None and target.n_classes > 2:
        table["class"] = np.repeat(list(map(str, target.classes[1:])), len(names) + 1)
    ends = {"": coefficients, "low": coefficients - half, "high": coefficients + half}
    table = table.assign(**{end or "coefficient": values.ravel() + 0.0 for end, values in ends.items()})
    if link in RATIOS:
        with np.errstate(over="ignore"):
            table = table.assign(**{f"{RATIOS[link]}_{end}".rstrip("_"): np.exp(v.ravel()) for end, v in ends.items()})
    rare = tuple(compress(shown, rare_terms(names, terms, data, np.arange(len(data)))))
    outcome = target.name if target.classes is None else str(target.classes[target.positive or 0])
    message = "A term that lies far outside its training range is held near that range before it is multiplied."
    held = [Note("held_near_range", message)] * any(type(part) is NearRange for step in steps for part in _parts(step))
    message = "A term marked as transformed is what the model's steps make of that column, and not in its own units."
    marked = [Note("transformed", message)] * bool(reshaped)
    return Equation(table, link, outcome, (*_blank_notes(names, terms), *held, *marked), rare)


def _reshaped(names: list[str], terms: Floats, X: Features) -> set[str]:
    """The terms that bear a column's name but not its values, as after a power transform or a target encoder."""
    columns = {str(name) if is_frame(X) else f"x{name}": name for name in column_names(X)}
    found = set()
    for name, term in zip(names, terms.T, strict=True):
        if (own := columns.get(name, columns.get(name.rpartition("__")[2]))) is not None:
            cells = take_columns(X, [own]) if len(X.shape) > 1 else X
            cells = np.ravel(cells.toarray() if sparse.issparse(cells) else np.asarray(cells))
            values, rows = np.unique(pd.to_numeric(cells, errors="coerce").astype(np.float64), return_index=True)
            # Most, and not all: a blank, or a code for one, is filled in.
            is_same = np.isclose(values, term[rows], rtol=1e-5, atol=0)[np.isfinite(values)]
            if 2 * is_same.sum() <= len(is_same):
                found.add(name)
    return found


def _dense(X: Features) -> Floats | None:
    matrix = numeric_matrix(X.toarray() if sparse.issparse(X) else X)
    return None if matrix is None else matrix.astype(np.float64, copy=False)


def _unscaled(steps: list[Estimator], X: Features) -> Features:
    """What the steps make of the rows when their scalers do nothing."""
    for step in deepcopy(steps):
        for part in _parts(step):
            for name, value in _NEUTRAL.get(type(part), {}).items():
                setattr(part, name, np.full_like(getattr(part, name), value) if name.endswith("_") else value)
        X = step.transform(private_copy(X))
    return X


def _parts(step: Any) -> Iterator[Any]:
    yield step
    for name in ("steps", "transformers_", "transformer_list"):
        for entry in getattr(step, name, ()):
            yield from _parts(entry[1])


def _link(model: Estimator, data: Dataset, sums: Floats) -> Link:
    """How the model's answers follow from the sums."""
    first = np.arange(min(len(data), 200))
    X, sums = data.features(first, np.arange(len(data))), sums[first]
    if data.target.classes is not None:
        odds = softmax(np.pad(sums, ((0, 0), (int(sums.shape[1] == 1), 0))), axis=1)
        return "logit" if hasattr(model, "predict_proba") and _agree(model.predict_proba(X), odds) else "score"
    predicted = np.ravel(model.predict(X))
    if _agree(predicted, sums[:, 0]):
        return "identity"
    if (predicted > 0).all() and _agree(np.log(predicted), sums[:, 0]):
        return "log"
    raise InputError("The chosen model's predictions are not a plain sum, so it has no equation. See `importance`.")


def _agree(first: Floats, second: Floats) -> bool:
    return bool(np.allclose(first, second, rtol=0, atol=1e-5 * max(np.ptp(second), 1e-3 * np.abs(second).max())))


def _in_own_units(terms: Floats, inputs: Floats, own: Floats, sums: Floats) -> Floats:
    """Outputs x (1 + terms). Scaling is undone term by term; steps that mix the terms, by least squares."""
    centre = terms.mean(axis=0)
    centred = terms - centre
    squares = np.einsum("ij,ij->j", centred, centred)
    varies = squares > 1e-24 * len(terms) * centre**2
    slopes: Floats = np.zeros((len(own), terms.shape[1]))
    if inputs.shape == terms.shape:
        slopes = own * np.where(varies, np.einsum("ij,ij->j", centred, inputs) / np.where(varies, squares, 1), 1)
    if not _agree(centred @ slopes.T + sums.mean(axis=0), sums):
        scale = np.sqrt(np.where(varies, squares, 1))
        found, _, rank, _ = np.linalg.lstsq(centred / scale, sums - sums.mean(axis=0))
        slopes = found.T / scale
        if rank < len(scale) or not _agree(centred @ slopes.T + sums.mean(axis=0), sums):
            raise InputError("The chosen model's steps cannot be written as one sum of terms. See `importance`.")
    return np.column_stack([sums.mean(axis=0) - slopes @ centre, slopes])


def _is_unpenalised(final: Estimator) -> bool:
    settings = final.get_params()
    if not settings.get("fit_intercept") or settings.get("positive") or settings.get("class_weight"):
        return False
    if type(final) is LogisticRegression:
        return round(1 / logistic_c(settings), 12) <= WEAKEST_PENALTY
    return type(final) is LinearRegression or (type(final) is PoissonRegressor and not settings["alpha"])


def _set_references(terms: Floats, coefficients: Floats) -> Bools:
    """Set each category's levels against its first, in place, and return which coefficients are still free."""
    free = np.append(True, np.ptp(terms, axis=0) > 0)
    is_indicator, start = ((terms == 0) | (terms == 1)).all(axis=0), 0
    while start < terms.shape[1]:
        covered, stop = np.zeros(len(terms)), start
        while stop < terms.shape[1] and is_indicator[stop] and covered.max() <= 1 and not covered.all():
            covered, stop = covered + terms[:, stop], stop + 1
        if (covered == 1).all():
            reference = coefficients[:, 1 + start].copy()
            coefficients[:, 0] += reference
            coefficients[:, 1 + start : 1 + stop] -= reference[:, None]
            free[1 + start] = False
        start = stop if (covered == 1).all() else start + 1
    return free


def _half_widths(
    X: Floats, coefficients: Floats, link: Link, data: Dataset, level: float, blocks: Ints | None
) -> Floats:
    """The textbook intervals; with weights, groups or time, those of the sandwich. NaN where terms are collinear."""
    (n, p), sums, y = X.shape, X @ coefficients.T, data.target.values
    weights = np.ones(n) if data.weights is None else data.weights
    if link == "logit":
        fitted = softmax(np.pad(sums, ((0, 0), (1, 0))), axis=1)[:, 1:]
        residuals = (
            y[:, None] == (np.arange(1, 1 + sums.shape[1]) if sums.shape[1] > 1 else data.target.positive)
        ) - fitted
        curvature = fitted[:, :, None] * (np.eye(sums.shape[1]) - fitted[:, None, :])
    else:
        fitted = np.exp(sums) if link == "log" else sums
        residuals, curvature = y[:, None] - fitted, (fitted if link == "log" else np.ones_like(sums))[:, :, None]
    outputs = range(len(coefficients))
    hessian = np.block([[(X.T * (weights * curvature[:, a, b])) @ X for b in outputs] for a in outputs])
    scale = np.sqrt(np.maximum(np.diag(hessian), 1e-300))
    scaled = hessian / np.outer(scale, scale)
    inverse = np.linalg.pinv(scaled, rcond=1e-14, hermitian=True)
    estimable = (np.abs(np.diag(inverse @ scaled) - 1) < 1e-2) & (n > p)
    inverse /= np.outer(scale, scale)
    variance, quantile = np.diag(inverse), float(ndtri((1 + level) / 2))
    if blocks is not None or data.weights is not None:
        moves = inverse @ (X.T * (weights * residuals.T)[:, None]).reshape(-1, n)
        moves = moves if blocks is None else sum_by(blocks, moves)
        count = max(moves.shape[1], 2)
        variance = (moves**2).sum(axis=1) * count / (count - 1) * (n - 1) / max(n - p, 1)
        quantile = t_quantile(level, count - 1) if moves.shape[1] > 1 else np.nan
    elif link == "identity":
        variance, quantile = variance * (residuals**2).sum() / max(n - p, 1), t_quantile(level, max(n - p, 1))
    return np.where(estimable, quantile * np.sqrt(np.abs(variance)), np.nan).reshape(coefficients.shape)


def _blank_notes(names: list[str], terms: Floats) -> Iterator[Note]:
    places = {name: at for at, name in enumerate(names)}
    fills = [
        f"{terms[terms[:, places[marker]].argmax(), at]:.6g} for `{name}`"
        for name, at in places.items()
        if (marker := f"{name} (blank)") in places
    ]
    if fills:
        yield Note("blanks_filled", f"In place of a blank use {', '.join(fills)}, and set its indicator to 1.")
