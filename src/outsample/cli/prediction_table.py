"""The columns that `outsample predict` adds to a table."""

from typing import Any

import numpy as np
import pandas as pd

from outsample.core.arrays import Array, Bools
from outsample.core.errors import InputError
from outsample.core.features import Features
from outsample.predicting.model import FittedModel
from outsample.reading.new_rows import NewRows

NO_CASE = "This row holds no case."


def with_predictions(model: FittedModel, new: NewRows, level: float) -> tuple[pd.DataFrame, list[str]]:
    """The user's cells followed by ours, and remarks for the user."""
    places = new.places
    try:
        added = _columns(model, model.features(new.table), level)
    except InputError:  # the caller's own estimator may refuse blanks, and a row of nothing else must not stop it
        filled = new.table.notna().any(axis="columns").to_numpy()
        if filled.all() or not filled.any():
            raise
        places, added = places[filled], _columns(model, model.features(new.table[filled]), level)
    remarks, taken = _remarks(added, len(new.written), level), {str(name).casefold() for name in new.written}
    if len(places) < len(new.written):
        added = added.set_axis(places).astype({"prediction": object}).reindex(new.written.index)
        added["caution"] = added["caution"].fillna(NO_CASE)
    names = {name: name for name in added}
    for name in names:
        while names[name].casefold() in taken:
            names[name] = f"new_{names[name]}"
        taken.add(names[name].casefold())
        remarks += [f"The file has a column `{name}` already, so ours is `{names[name]}`."] * (names[name] != name)
    return pd.concat([new.written, added.rename(columns=names)], axis="columns"), remarks


def _columns(model: FittedModel, features: Features, level: float) -> pd.DataFrame:
    predictions, cautions = model.predictions(features), model.cautions(features)
    added: dict[str, Any] = {"prediction": model.target.own(predictions.values[0])}
    if model.target.classes is None:
        bounds = model.intervals(features, level, predictions, cautions)
        added |= dict(zip(("low", "high"), np.where(np.isfinite(bounds), bounds, np.nan).T, strict=True))
    else:
        if predictions.scores is not None and predictions.probabilistic[0]:
            names = [f"probability_{label}" for label in model.target.classes]
            added |= dict(zip(names, predictions.scores[0].T, strict=True))
        added["set"] = _written_sets(model.sets(features, level, predictions, cautions), model.target.classes)
    return pd.DataFrame(added | {"caution": pd.Series(cautions.reasons, dtype=object)})


def _written_sets(inside: Bools, classes: Array) -> Array:
    packed = np.ascontiguousarray(np.packbits(inside, axis=1))
    _, firsts, kinds = np.unique(packed.view(f"S{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return np.array([" | ".join(map(str, classes[row].tolist())) for row in inside[firsts]], object)[kinds]


def _remarks(added: pd.DataFrame, n_rows: int, level: float) -> list[str]:
    doubted, remarks = added["caution"] != "", []
    if count := int(doubted.sum()):
        effect = "no bounds" if "high" in added else "every class in its set"
        remarks.append(
            f"Caution for {count:,} of {n_rows:,} rows: each is unlike the training rows, and has {effect}. "
            f"Most often, {added['caution'][doubted].mode()[0]}."
        )
    if "high" in added and added["high"][~doubted].hasnans:
        remarks.append(f"The run has too few held-out rows for {100 * level:g}% bounds, so the open ends are blank.")
    return remarks
