"""From a fitted estimator and a labelled table to a `FittedModel`, its features and the truth."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from outsample.checks.cases import find_cases
from outsample.core.arrays import Array
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing
from outsample.core.features import (
    Features,
    as_features,
    column_names,
    drop_columns,
    is_frame,
    matching_names,
    take_rows,
)
from outsample.core.inputs import is_none, make_dataset, match_rows
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.core.outputs import final_estimator
from outsample.core.target import Target, natural_type, positive_code
from outsample.core.vectors import as_vector
from outsample.models.columns import Columns
from outsample.models.thresholded import FractionLabels
from outsample.predicting.model import FittedModel, transformers
from outsample.selection.given_predictions import class_codes
from outsample.selection.judgement import column_named, is_name

_WITHOUT = {"groups": "its rows are taken to be independent", "sample_weight": "every row counts the same"}


def as_model(estimator: Any, X: Any) -> FittedModel:
    """Anything that can predict will do. `X` shows how its columns are spelled."""
    if not hasattr(estimator, "predict") or isinstance(estimator, type):
        raise InputError(
            f"`model` must be a selection, a saved run or a fitted estimator, not {type(estimator).__name__}. "
            "For predictions that were made elsewhere, use `compare`."
        )
    fractions, cut, flagged = isinstance(estimator, FractionLabels), None, None
    estimator = estimator.estimator if fractions else estimator
    if isinstance(estimator, FixedThresholdClassifier) and estimator.response_method == "auto":
        cut, flagged = None if isinstance(estimator.threshold, str) else estimator.threshold, estimator.pos_label
        estimator = estimator if cut is None else vars(estimator).get("estimator_", estimator.estimator)
    classes = _classes(estimator)
    positive = None if cut is None else 1 if flagged is None else int(class_codes([flagged], classes)[0])
    target = Target(np.empty(0, dtype=int), classes, positive, fractions=fractions)
    names = _feature_names(estimator, X)
    return FittedModel(estimator, target, names, None, names or (), cut=cut)


def table_for(model: FittedModel, X: Any) -> Features:
    if model.names is None and _vectorises(model) and isinstance(X, list) and X and isinstance(X[0], Mapping):
        return np.array(X, dtype=object)
    return as_features(model.respelled(X))


def read_rows(
    model: FittedModel, table: Any, roles: dict[str, Any], trained: Dataset | None, as_is: bool, metric: Metric | None
) -> tuple[Dataset, Array | None, list[Note]]:
    """The rows and their groups' labels. The roles' columns stay in the table, since the model may use them too."""
    given, unmet = _role_values(table, roles, trained)
    if given["y"] is None:
        name = "no target" if trained is None else f"no column `{trained.target.name}`"
        raise InputError(f"These rows have {name}. Give the true values as `y` (`--target`).")
    name = str(getattr(given["y"], "name", None) or model.target.name)
    matched = match_rows({"X": table, "y": given.pop("y"), "groups": given["groups"]})
    truth = as_vector(matched["y"], "y", table.shape[0])
    if model.target.classes is not None:
        truth = _as_classes(truth, model.target)
    elif trained is None and not (metric and metric.task == "regression"):
        _require_quantity(model.estimator, truth)
    rows, notes = make_dataset(
        table,
        pd.Series(truth, getattr(table, "index", None), name=name),
        like=replace(model.target, name=name),
        find_cases=None if as_is or (trained is not None and trained.as_is) else find_cases,
        **given,
    )
    if rows.target.classes is not None and (unseen := list(rows.target.classes[model.target.n_classes :])):
        raise InputError(
            f"`{name}` holds {listing(unseen)}, and the model knows only {listing(np.asarray(model.target.classes))}. "
            "Correct those labels, or leave their rows out."
        )
    if rows.groups is not None and roles["groups"] is None and trained is not None:
        # From a single site there is no telling how sites vary, so the score is for further rows from this one.
        rows = replace(rows, unit=trained.unit) if rows.n_units > 1 else replace(rows, groups=None, unit="rows")
    groups = None if rows.groups is None else as_vector(matched["groups"], "groups", rows.n_given)[rows.rows]
    return rows, groups, notes + unmet


def with_positive(model: FittedModel, rows: Dataset, positive: Any, keeps_cut: bool) -> tuple[FittedModel, Dataset]:
    """Both with the positive class that was named, or else the model's own, or else the usual one."""
    if rows.target.classes is None and positive is not None:
        raise InputError("`positive` names a class, but the model predicts a quantity.")
    if rows.target.classes is None or (positive is None and model.target.positive is not None):
        return model, rows
    code = positive_code(rows.target.classes, rows.target.class_counts(), positive)
    if model.cut is not None and keeps_cut and code != model.target.positive:
        raise InputError("The model's threshold is for its own positive class. Leave `positive` out.")
    model = replace(model, target=replace(model.target, positive=code))
    return model, replace(rows, target=replace(rows.target, positive=code))


def features_for(model: FittedModel, table: Features, rows: Dataset, *spare: list[Any]) -> Features:
    """A model that knows no names cannot pick its columns, so each list of `spare` ones goes until they fit."""
    table = table if len(rows) == rows.n_given else take_rows(table, rows.rows)
    if not is_frame(table) or model.names is not None:
        return model.features(table)
    width = model.width or getattr(model.estimator, "n_features_in_", None)
    for names in spare:
        if len(column_names(table)) != width:
            table = drop_columns(table, matching_names(column_names(table), filter(is_name, names)).values())
    if _vectorises(model) and len(column_names(table)) == 1:
        return model.features(np.asarray(table[column_names(table)[0]]))
    return model.features(table.to_numpy() if hasattr(model.estimator, "n_features_in_") else table)


def _classes(estimator: Any) -> Any:
    try:
        check_is_fitted(estimator)
        classifies = is_classifier(estimator)
    except NotFittedError:
        raise InputError(f"This {type(estimator).__name__} is not fitted. Fit it first, or use `assess`.") from None
    except (AttributeError, TypeError):
        classifies = hasattr(estimator, "classes_")
    if classifies and np.ndim(estimator.classes_[0]):
        raise InputError("The model predicts several targets. Give its predictions for one of them to `compare`.")
    return np.asarray(estimator.classes_) if classifies else None


def _feature_names(estimator: Any, X: Any) -> tuple[Hashable, ...] | None:
    """Boosting libraries keep names as text, take their spaces out, or make some up."""
    first = next(iter(transformers(estimator)), final_estimator(estimator))
    if isinstance(first, Columns):
        is_named = first.names_ != list(range(len(first.names_)))
        return tuple(name for name in first.names_ if name not in first.left_out) if is_named else None
    names = getattr(first, "feature_names_in_", getattr(estimator, "feature_names_", None))
    if names is None:
        return None
    columns = column_names(X) if is_frame(X) else []
    spelled = {str(own).replace(" ", "_"): own for own in columns} | {own: own for own in columns}
    made_up = all(name in (str(at), f"Column_{at}") and name not in spelled for at, name in enumerate(names))
    return None if made_up else tuple(spelled.get(name, name) for name in names)


def _vectorises(model: FittedModel) -> bool:
    """Whether it takes a text or a dict for each case, so that it has no count of columns."""
    pipeline = getattr(model.estimator, "best_estimator_", model.estimator)
    return (
        isinstance(pipeline, Pipeline)
        and hasattr(pipeline[0], "get_feature_names_out")
        and not (hasattr(pipeline, "n_features_in_"))
    )


def _role_values(table: Any, roles: dict[str, Any], trained: Dataset | None) -> tuple[dict[str, Any], list[Note]]:
    """By default the columns that had those roles in training, with a note for any that is lacking."""
    usual = {} if trained is None else trained.roles | {"y": trained.target.name}
    present = matching_names(column_names(table) if is_frame(table) else [], usual.values())
    given, notes = dict[str, Any](), []
    for role, value in roles.items():
        if role in ("groups", "time") and is_none(value):
            given[role] = None
        elif value is None and usual.get(role) in present:
            given[role] = table[present[usual[role]]]
        else:
            given[role] = table[column_named(table, value, role)] if is_name(value) else value
        if value is None and given[role] is None and role in usual and role in _WITHOUT:
            notes.append(Note(f"no_{role}", f"This table has no column `{usual[role]}`, so {_WITHOUT[role]}."))
    return given, notes


def _as_classes(truth: Any, target: Target) -> Any:
    """The labels as the model spells them. Blank and unknown ones stay as they are."""
    codes, labels = pd.factorize(truth, use_na_sentinel=False)
    known = class_codes(labels.tolist(), target.classes)
    spelled = [label if code < 0 else target.decode(code) for label, code in zip(labels, known, strict=True)]
    return pd.Series(spelled).to_numpy()[codes]


def _require_quantity(estimator: Any, truth: Any) -> None:
    """A booster or a net that gives probabilities has no `classes_`, and must not pass for a regression."""
    labels = natural_type(pd.unique(truth[~pd.isna(truth)]))
    declared = hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
    if not declared and (len(labels) == 2 or labels.dtype == object):
        raise InputError(
            f"The target holds classes, and this {type(estimator).__name__} has no `classes_` to say which it "
            "predicts. Use `compare({'model': model.predict(X)}, y)`."
        )
