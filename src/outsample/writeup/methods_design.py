"""The methods paragraph's sentences on the rows and how they were split."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from outsample.core.dataset import Dataset
from outsample.core.folds import Folds
from outsample.core.forward import Forward
from outsample.core.notes import counted
from outsample.core.schemes import Holdout
from outsample.core.splits import Splits
from outsample.core.target import Target
from outsample.evidence.choice import Choice
from outsample.evidence.findings import Findings
from outsample.render.text import series, shortened

MOST_PREDICTORS = 20
_EXCLUSIONS = {
    "blank_target": "a missing target",
    "coded_target": "a code for a missing target",
    "zero_weight": "a weight of zero",
    "synthetic_rows": "being synthetic",
    "totals_row": "summing up other rows",
}


def quoted(name: object) -> str:
    return f"“{shortened(name, 80)}”"


def group_words(data: Dataset) -> str:
    """What stays whole, in the plural."""
    return "sets of duplicate rows" if data.unit == "rows" else data.unit


def data_sentences(findings: Findings, data: Dataset) -> Iterator[str]:
    groups = "" if data.unit == "rows" else f" from {data.n_units:,} {data.unit}{_column(data, 'groups')}"
    time = "" if data.time is None else f", ordered in time{_column(data, 'time')}"
    verb = "modelled" if findings.call == "select" else "assessed predictions of"
    yield f"We {verb} {_target(data.target)} using {counted(len(data), 'row')}{groups}{time}."
    yield from _events(data.target)
    yield from _excluded(findings, data)
    yield from _predictors(findings, len(data))
    if columns := sum(note.code == "stray_words" for note in findings.notes):
        yield f"In {counted(columns, 'column')} of numbers or dates, other entries were treated as missing."
    if findings.locked is not None and _was_split_off(data, findings.locked):
        yield (
            f"A further {counted(len(findings.locked), 'row')}, {_how_held_out(data)}, had been set aside as a test "
            "set before any model was fitted."
        )
    elif findings.locked is not None:
        yield f"A separate test set of {counted(len(findings.locked), 'row')} played no part in fitting or choosing."


def split_sentences(findings: Findings, choice: Choice) -> Iterator[str]:
    data, card = choice.evidence.data, choice.evidence.card
    subject = "The model was" if len(card) == 1 else "All candidates were"
    yield f"{subject} evaluated {_scheme(findings.scheme, card.splits, data)}."
    codes = {note.code for note in findings.notes}
    if "splits_share_units" in codes:
        yield f"These splits put the same {data.unit} in both training and test sets, which flatters the scores."
    if "splits_ignore_time" in codes:
        yield "These splits did not respect the order in time, so the scores are not for later dates."
    how = "computed within each test set and averaged" if card.averages_folds else "computed on the pooled predictions"
    how += ", then averaged over the repeats" * (card.splits.repeats > 1)
    yield f"The score was the held-out {card.metric.label}{f', {how}' if len(card.splits) > 1 else ''}."
    if data.weights is not None:
        partly = any(note.code == "weights_not_fitted" for note in findings.notes)
        fits = "; not every model could use the weights in fitting" if partly else " and in fitting"
        yield f"Rows were weighted{_column(data, 'sample_weight')} in scoring{fits}."


def _target(target: Target) -> str:
    if target.classes is None:
        return f"the numeric outcome {quoted(target.name)}"
    if target.positive is None:
        return f"the outcome {quoted(target.name)} ({target.n_classes:,} classes)"
    return f"the binary outcome {quoted(target.name)} (positive class {quoted(target.classes[target.positive])})"


def _events(target: Target) -> Iterator[str]:
    if target.classes is None:
        return
    counts = target.class_counts()
    if target.positive is None:
        yield f"The classes had from {counts.min():,} to {counts.max():,} rows."
    else:
        events = counts[target.positive]
        yield f"There {'was' if events == 1 else 'were'} {counted(events, 'event')} ({events / counts.sum():.1%})."


def _predictors(findings: Findings, n_rows: int) -> Iterator[str]:
    names, count = [quoted(name) for name in findings.features[:MOST_PREDICTORS]], len(findings.features)
    if count and all(isinstance(name, str) for name in findings.features):
        names += [f"{count - len(names):,} more"] * (count > len(names))
        yield f"The {'predictor was' if count == 1 else f'{count:,} predictors were'} {series(names)}."
    elif count:
        yield f"There {'was' if count == 1 else 'were'} {counted(count, 'predictor')}."
    if findings.blanks == 0:
        yield "No predictor had missing values."
    elif findings.blanks:
        how = "were handled by the model's own pipeline"
        if findings.candidates[findings.winner].named_family:
            how = "were kept, with missingness marked as a level or an indicator of its own"
        yield f"{counted(findings.blanks, 'row')} ({findings.blanks / n_rows:.1%}) lacked a predictor; such rows {how}."


def _column(data: Dataset, role: str) -> str:
    return f" (by {quoted(data.roles[role])})" if role in data.roles else ""


def _was_split_off(data: Dataset, locked: Dataset) -> bool:
    """Rows of the same table have the same count behind them, and other positions in it."""
    return locked.n_given == data.n_given and not np.isin(locked.rows, data.rows).any()


def _excluded(findings: Findings, data: Dataset) -> Iterator[str]:
    locked = findings.locked
    tested = len(locked) if locked is not None and _was_split_off(data, locked) else 0
    codes = {note.code for note in findings.notes}
    reasons = [words for code, words in _EXCLUSIONS.items() if code in codes]
    if tested and data.time is not None and data.groups is not None:
        reasons.append("belonging to a group on the other side of the test split")
    if (count := data.n_given - len(data) - tested) and reasons:
        yield f"We excluded {count:,} of the {data.n_given:,} rows supplied, for {series(reasons, 'or')}."


def _how_held_out(data: Dataset) -> str:
    whole = "" if data.groups is None else f" with {group_words(data)} kept whole"
    if data.time is not None:
        return f"taken from the latest times{whole}"
    return f"drawn at random{whole}{' and stratified by class' * (data.task == 'classification')}"


def _scheme(scheme: Any, splits: Splits, data: Dataset) -> str:
    if isinstance(scheme, Forward):
        return _forward(scheme, len(splits), data)
    if isinstance(scheme, Holdout):
        return f"on a single hold-out of {counted(len(splits.test_rows), 'row')}, {_how_held_out(data)}"
    if isinstance(scheme, Folds):
        return _folds(scheme, data)
    if not isinstance(scheme, str):
        return f"on {counted(len(splits), 'training and test split')} specified by the analyst"
    if data.groups is None:
        return "by leave-one-out cross-validation"
    return f"by cross-validation that left out the {group_words(data)} one at a time"


def _folds(scheme: Folds, data: Dataset) -> str:
    parts = [f"by shuffled {scheme.k:,}-fold cross-validation"]
    parts += ["stratified by class"] * (data.task == "classification")
    parts += ["repeated twice" if scheme.repeats == 2 else f"repeated {scheme.repeats} times"] * (scheme.repeats > 1)
    parts += [f"with {group_words(data)} never divided between folds"] * (data.groups is not None)
    return ", ".join(parts)


def _forward(scheme: Forward, n_splits: int, data: Dataset) -> str:
    step = "row" if data.time is None else "time point"
    order = ", taken in the order given" if data.time is None else ""
    gap = f", after a gap of {counted(scheme.gap, step)}" if scheme.gap else ""
    apart = "" if data.groups is None else f" and without the {group_words(data)} being tested"
    return (
        f"by forward-chaining validation on {counted(n_splits, 'test set')} from the last third of the {step}s"
        f"{order}, each predicted from earlier rows only{apart}{gap}"
    )
