"""Fitting a chosen model again, on the same rows or on others."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from outsample.core.candidate import Base
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing
from outsample.core.features import as_features, column_names, find_column, is_frame, with_levels
from outsample.core.forward import Forward
from outsample.core.inputs import matching_columns
from outsample.core.notes import Note
from outsample.core.outputs import final_estimator
from outsample.evidence.findings import Findings
from outsample.fitting.choice import choose, make_design
from outsample.fitting.study import Study, prepare
from outsample.fitting.winner import crown, fit_on_all, winner_equation
from outsample.models.guess import GuessClassifier
from outsample.predicting.model import FittedModel
from outsample.runs.model import model_files
from outsample.runs.recipe import recipe_fit_params
from outsample.runs.records import lost_metric
from outsample.runs.run import Run, rows_digest
from outsample.selection.judgement import read_by
from outsample.selection.late_fits import LateFits

ROLE_OPTIONS = {"groups": "--group", "time": "--time", "sample_weight": "--weight"}
HOW_TO_RUN = {"n_jobs", "checkpoint", "progress", "shortcuts"}

Source = LateFits | Run


def refit(source: Source, X: Any, y: Any, options: dict[str, Any]) -> Source:
    found, X = source.findings if isinstance(source, Run) else source, as_features(source.model.respelled(X))
    kept, missing = _fit_params(source, options)
    study = _study(source, found, X, source.model.target.name if y is None else y, options | kept)
    rows = _original_rows(source, found, study.data) if options.keys() <= HOW_TO_RUN | ROLE_OPTIONS.keys() else None
    if missing and (rows is None or isinstance(source, Run)):
        raise InputError(
            f"The model was fitted with {listing(missing)} in `params`, which cannot be carried over. In Python, give "
            "`refit` its `params=` again, or `params={}` to do without."
        )
    if rows is not None:
        return _with_new_model(source, study.on(rows).owning_rows())
    if lost_metric in (study.metric.loss, study.metric.statistic):
        lost_metric()
    if isinstance(guess := final_estimator(estimator := study.candidates[0].build()), GuessClassifier):
        guess.set_params(shares=None)  # those were the old rows' shares
        study = replace(study, candidates=[replace(study.candidates[0], base=Base(estimator))])
    study = replace(study, notes=(*study.notes, *_earlier_choice(found)), cutting=source.choice.evidence.cutting)
    if any(note.code == "fewer_folds" for note in found.notes):  # else one model would cost more than the whole choice
        study = replace(study, folds=len(source.choice.evidence.predictions.splits))
    design = make_design(study, options.get("cv", _scheme(source, found)))
    present = set(map(str, column_names(X)))
    by = read_by([each.column for each in found.subgroups if each.column in present] or None, X, study.data)
    study, choice = choose(study, design, keep_scores=True)
    return LateFits(crown(study, design, choice), by=by)


def _fit_params(source: Source, options: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The option that repeats the winner's arguments to `fit`, and the names of any that it lacks."""
    if options.get("params") is not None or options.get("fit_params") is not None:
        return {}, []
    if isinstance(source, Run):
        kept, missing = recipe_fit_params(source.recipe)
        return {"params": kept}, missing
    given = source.fitted.candidate.base.fit_params
    return {"params": given.fixed}, list(given.by_row)


def _study(source: Source, found: Findings | LateFits, X: Any, y: Any, options: dict[str, Any]) -> Study:
    """The winner alone, on the columns that it had, with the settings that it had."""
    old, model, entry = source.choice.evidence, source.model, found.candidates[found.winner]
    settings: dict[str, Any] = {"metric": old.metric, "task": model.target.task}
    settings |= {"confidence_level": old.confidence_level, "rng": old.seed, "as_is": old.data.as_is}
    if model.target.positive is not None:
        settings["positive"] = model.target.decode(np.array(model.target.positive))
    settings |= {role: _role_column(old.data, role, X) for role in ROLE_OPTIONS if options.get(role) is None}
    settings |= {name: value for name, value in options.items() if value is not None}
    settings |= {role: _values(X, settings[role]) for role in ROLE_OPTIONS}
    features = matching_columns(X, list(model.used), None) if model.names and is_frame(X) else model.features(X)
    unfitted = source.unfitted() if isinstance(source, Run) else source.fitted.candidate.build()
    study = prepare(unfitted, _as_categories(features, model), _values(X, y), **settings)
    names = {name: getattr(entry, name) for name in ("name", "params", "family", "words", "named_family")}
    data = replace(study.data, left_out=old.data.left_out, missing_codes=old.data.missing_codes)
    # The families' own first step blanks the codes that it was made with.
    blanks = entry.named_family and set(study.data.missing_codes) <= set(old.data.missing_codes)
    notes = tuple(note for note in study.notes if not (blanks and note.code == "missing_code"))
    return replace(study, data=data, notes=notes, candidates=[replace(study.candidates[0], **names)])


def _as_categories(X: Any, model: FittedModel) -> Any:
    """A file has no categorical columns. Those that were so get their levels back, followed by any new ones."""
    if not isinstance(X, pd.DataFrame):
        return X
    levels = {
        name: list(dict.fromkeys([*known.levels, *X[name].dropna().unique().tolist()]))
        for name, known in model.columns.columns.items()
        if known.levels and not isinstance(X[name].dtype, pd.CategoricalDtype)
    }
    return with_levels(X, levels) if levels else X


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


def _original_rows(source: Source, found: Findings | LateFits, data: Dataset) -> Dataset | None:
    """The rows that the model was chosen on, if this is the same table."""
    old = source.choice.evidence.data
    if data.n_given != old.n_given or not np.isin(old.rows, data.rows).all():
        return None
    rows = data.take(np.searchsorted(data.rows, old.rows))
    same_classes = np.array_equal(np.asarray(rows.target.classes), np.asarray(old.target.classes))
    return rows if same_classes and rows_digest(rows, list(source.model.used)) == found.digest else None


def _with_new_model(source: Source, study: Study) -> Source:
    """On the same rows the findings stand, corrected as they were for the choice."""
    if isinstance(source, LateFits):
        estimator = fit_on_all(source.fitted.study.data, source.fitted.candidate)
        renewed = replace(source, fitted=replace(source.fitted, estimator=estimator))
        renewed.thorough.update(source.thorough)
        return renewed
    data, estimator, findings = study.data, fit_on_all(study.data, study.candidates[0]), source.findings
    with suppress(InputError):  # not every model has one
        findings = replace(
            findings, equation=findings.equation or winner_equation(study, study.candidates[0], estimator)
        )
    files = model_files(estimator, data.X, list(source.model.used), data.target)
    return replace(source, findings=findings, model=replace(source.model, source=estimator), model_files=files)


def _scheme(source: Source, found: Findings | LateFits) -> Any:
    """Folds suited to the new rows, going forward if the old ones did."""
    splits = source.choice.evidence.predictions.splits
    if isinstance(found.scheme, Forward):
        return found.scheme
    forward = len(splits) > 1 and all(splits.train(at).max() < splits.test(at).min() for at in range(len(splits)))
    return Forward() if forward else "auto"


def _earlier_choice(found: Findings | LateFits) -> list[Note]:
    if len(found.candidates) == 1:
        return [note for note in found.notes if note.code == "chosen_earlier"]
    message = (
        f"This model was chosen earlier among {len(found.candidates):,} candidates. If many of these rows "
        "took part in that choice, the estimate is not corrected for it: run `select` again for one that is."
    )
    return [Note("chosen_earlier", message, "verdict")]
