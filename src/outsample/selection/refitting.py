"""Fitting a chosen model again, on the same rows or on others."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from outsample.core.candidate import Base
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import as_features, column_names, find_column, is_frame
from outsample.core.forward import Forward
from outsample.core.inputs import matching_columns
from outsample.core.notes import Note
from outsample.core.outputs import final_estimator
from outsample.fitting.choice import choose, make_design
from outsample.fitting.study import Study, prepare
from outsample.models.guess import GuessClassifier
from outsample.runs.folder import MODEL
from outsample.runs.model import model_files
from outsample.selection.chosen import Chosen, fit_winner, refit_winner
from outsample.selection.predicting import Predictor
from outsample.selection.result import Selection
from outsample.selection.run_record import lost_metric, rows_digest

ROLE_OPTIONS = {"groups": "--group", "time": "--time", "sample_weight": "--weight"}
HOW_TO_RUN = {"n_jobs", "checkpoint", "progress", "shortcuts"}


def refit(selection: Selection, X: Any, y: Any, options: dict[str, Any]) -> Selection:
    chosen = selection._chosen
    study = _study(chosen, as_features(X), chosen.study.data.target.name if y is None else y, options)
    rows = _original_rows(selection, study.data) if options.keys() <= HOW_TO_RUN | ROLE_OPTIONS.keys() else None
    if rows is not None:
        return _with_new_model(selection, study.on(rows))
    if lost_metric in (study.metric.loss, study.metric.statistic):
        lost_metric()
    if isinstance(guess := final_estimator(estimator := study.candidates[0].build()), GuessClassifier):
        guess.set_params(shares=None)  # those were the old rows' shares
        study = replace(study, candidates=[replace(study.candidates[0], base=Base(estimator))])
    study = replace(study, notes=(*study.notes, *_earlier_choice(chosen)))
    choice = choose(study, make_design(study, options.get("cv", _scheme(chosen))), keep_scores=True)
    return Selection(refit_winner(study, choice, chosen.wanted_threshold), "corrected")


def _study(chosen: Chosen, X: Any, y: Any, options: dict[str, Any]) -> Study:
    """The winner alone, on the columns that it had, with the settings that it had."""
    old, target = chosen.study, chosen.study.data.target
    settings: dict[str, Any] = {"metric": old.metric, "task": target.task}
    settings |= {"confidence_level": old.confidence_level, "rng": old.seed}
    if target.positive is not None:
        settings["positive"] = target.decode(np.array(target.positive))
    settings |= {role: _role_column(old.data, role, X) for role in ROLE_OPTIONS if options.get(role) is None}
    settings |= {name: value for name, value in options.items() if value is not None}
    settings |= {role: _values(X, settings[role]) for role in ROLE_OPTIONS}
    features = matching_columns(X, chosen.columns, None) if is_frame(old.data.X) and is_frame(X) else chosen.features(X)
    study = prepare(chosen.candidate.build(), features, _values(X, y), **settings)
    names = {name: getattr(chosen.candidate, name) for name in ("name", "params", "family", "words", "named_family")}
    data = replace(study.data, left_out=old.data.left_out)
    return replace(study, data=data, candidates=[replace(study.candidates[0], **names)])


def _values(X: Any, given: Any) -> Any:
    """A named column's values. It stays a feature if it was one."""
    names_column = is_frame(X) and isinstance(given, str) and given != "none"
    return X[find_column(column_names(X), given)] if names_column else given


def _role_column(old: Dataset, role: str, X: Any) -> Any:
    used = {"groups": old.groups is not None and old.unit != "rows", "time": old.time is not None}
    if not used.get(role, old.weights is not None):
        return None
    try:
        return X[find_column(column_names(X) if is_frame(X) else [], old.roles.get(role))]
    except InputError:
        source = f" from `{old.roles[role]}`" if role in old.roles else ""
        raise InputError(
            f"The run had `{role}`{source}, and the new rows have no such column. "
            f"Give it with `{ROLE_OPTIONS[role]}` (`{role}=` in Python)."
        ) from None


def _original_rows(selection: Selection, data: Dataset) -> Dataset | None:
    """The rows that the model was chosen on, if this is the same table."""
    old = selection._chosen.study.data
    if data.n_given != old.n_given or not np.isin(old.rows, data.rows).all():
        return None
    rows = data.take(np.searchsorted(data.rows, old.rows))
    same_classes = np.array_equal(np.asarray(rows.target.classes), np.asarray(old.target.classes))
    return rows if same_classes and rows_digest(rows, selection._chosen.columns) == selection._digest else None


def _with_new_model(selection: Selection, study: Study) -> Selection:
    """On the same rows the findings stand, corrected as they were for the choice."""
    data, model = study.data, fit_winner(study.data, study.candidates[0])
    renewed = copy.copy(selection)
    renewed._chosen = replace(selection._chosen, fitted=model)
    renewed._predictor = Predictor(renewed._chosen)
    if selection._files is not None:
        vars(renewed._predictor)["margins"] = selection._predictor.margins
        kept = {name: content for name, content in selection._files.items() if name != MODEL}
        renewed._files = kept | model_files(model, data.X, renewed._chosen.columns, data.target)
    return renewed


def _scheme(chosen: Chosen) -> Any:
    """Folds suited to the new rows, going forward if the old ones did."""
    scheme, splits = chosen.choice.design.scheme, chosen.choice.design.splits
    if isinstance(scheme, Forward):
        return scheme
    forward = len(splits) > 1 and all(splits.train(at).max() < splits.test(at).min() for at in range(len(splits)))
    return Forward() if forward else "auto"


def _earlier_choice(chosen: Chosen) -> list[Note]:
    message = (
        f"This model was chosen earlier among {len(chosen.study.candidates):,} candidates. If many of these rows "
        "took part in that choice, the estimate is not corrected for it: run `select` again for one that is."
    )
    earlier = [note for note in chosen.study.notes if note.code == "chosen_earlier"]
    return [Note("chosen_earlier", message, "verdict")] if len(chosen.study.candidates) > 1 else earlier
