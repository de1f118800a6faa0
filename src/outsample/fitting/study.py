"""What every study settles once: the rows, the task, the metric, the groups and the candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from os import PathLike
from typing import Any, TypedDict, Unpack

import numpy as np

from outsample.checks.cases import find_cases
from outsample.checks.limits import require_study_size
from outsample.checks.screening import screen_features, screen_target
from outsample.core.arrays import Array
from outsample.core.candidate import Candidate
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import private_copy
from outsample.core.inputs import is_ungrouped, make_dataset, match_rows
from outsample.core.memo import FORGETFUL, Memo
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.core.predictions import Predictions
from outsample.core.schemes import is_given
from outsample.core.seeds import as_seed, stream
from outsample.core.splits import Splits
from outsample.core.target import Task
from outsample.engine.job import Job, Options
from outsample.engine.run import cross_predict
from outsample.fitting.candidate_notes import candidate_notes
from outsample.fitting.fit_params import read_fit_params, with_fit_params
from outsample.fitting.locking import lock_rows
from outsample.fitting.timing import hide_time, settle_timing, timing_notes, with_timeline
from outsample.metrics.builtin import LOG_LOSS
from outsample.metrics.cuts import Cutting
from outsample.metrics.lookup import find_metric, settle_metric
from outsample.metrics.scorecard import Scorecard
from outsample.models.candidates import Entry, inspect_models, make_candidates, read_models
from outsample.models.families import family_grids


class Shared(TypedDict, total=False):
    """The keyword arguments that every study takes. `select` documents them."""

    groups: Any
    time: Any
    trend: bool | None
    sample_weight: Any
    task: Task | None
    positive: Any
    as_is: bool
    metric: Any
    confidence_level: float
    rng: Any
    n_jobs: int | None
    checkpoint: str | PathLike[str] | None
    progress: bool | None
    shortcuts: bool


@dataclass(frozen=True, eq=False)
class Study:
    """Settled arguments. `data` excludes the `locked` test rows. `folds` is how many `cv="auto"` should use.

    `chosen_by` is the metric that picks the winner, where that is not the one reported. `cutting` says how the scores
    for two classes become labels, in every fit of the study. With `is_auto`, a choice races and blends the families.
    With `races`, it drops any candidate that the folds so far show to be worse.
    After a choice, `candidates` are those that it tried and made, and `entered` those that it began with.
    """

    data: Dataset
    candidates: Sequence[Candidate]
    metric: Metric
    seed: int
    confidence_level: float
    options: Options
    notes: tuple[Note, ...] = ()
    locked: Dataset | None = None
    folds: int | None = None
    memo: Memo = FORGETFUL
    chosen_by: Metric | None = None
    cutting: Cutting | None = None
    is_auto: bool = False
    races: bool = False
    entered: Sequence[Candidate] | None = None

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    @property
    def ranks(self) -> Array:
        return np.array([candidate.rank for candidate in self.candidates])

    def rng(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, purpose)

    def on(self, data: Dataset) -> "Study":
        """The same study on other rows."""
        return replace(self, data=data, locked=None, memo=FORGETFUL)

    def owning_rows(self) -> "Study":
        """The same study on a copy of the features, for a result that fits again after the call has returned."""
        data, locked = (rows and replace(rows, X=private_copy(rows.X)) for rows in (self.data, self.locked))
        return replace(self, data=data or self.data, locked=locked)

    def only(self, positions: Sequence[int]) -> "Study":
        """The same study with some of the candidates."""
        return replace(
            self,
            candidates=[self.candidates[position] for position in positions],
            memo=FORGETFUL,
            is_auto=False,
            entered=None,
        )

    def remembering(self) -> "Study":
        """The same study, whose jobs keep for each other the work that depends on no target."""
        return replace(self, memo=Memo())

    def afresh(self) -> "Study":
        """The study as it was before any choice, for making one again."""
        return self if self.entered is None else replace(self, candidates=self.entered, entered=None)

    @property
    def wants_scores(self) -> bool:
        asked = self.cutting is not None or any(each.uses_scores for each in (self.metric, self.chosen_by) if each)
        return asked and self.data.task == "classification"

    def job(self, splits: Splits, *, targets: Array | None = None, keep_scores: bool = False) -> Job:
        """Class scores are asked for when the metric needs them, or with `keep_scores`."""
        scored = self.wants_scores or (keep_scores and self.data.task == "classification")
        return Job(self.data, self.candidates, splits, "probabilities" if scored else None, targets, memo=self.memo)

    def predict(self, splits: Splits, *, targets: Array | None = None, keep_scores: bool = False) -> Predictions:
        job = self.job(splits, targets=targets, keep_scores=keep_scores)
        return self.with_cut(cross_predict(job, self.options), targets)

    def with_cut(self, predictions: Predictions, targets: Array | None = None) -> Predictions:
        if self.cutting is None or self.metric.uses_scores:
            return predictions
        return self.cutting.applied(Scorecard(self.data, predictions, self.metric, targets))

    def score(self, splits: Splits, *, targets: Array | None = None, keep_scores: bool = False) -> Scorecard:
        predictions = self.predict(splits, targets=targets, keep_scores=keep_scores)
        return Scorecard(self.data, predictions, self.metric, targets)


def check_shared(call: str, shared: Shared) -> None:
    """Refuse the keywords that a public call caught, but has no use for."""
    for name in sorted(shared.keys() - Shared.__annotations__.keys()):
        if name in ("cv", "test"):
            raise InputError(f"`{call}` cannot honour `{name}`. Leave it out, or use `select`, which does honour it.")
        raise TypeError(f"{call}() got an unexpected keyword argument {name!r}")


def prepare(
    models: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = "auto",
    test: Any = None,
    params: Any = None,
    fit_params: Any = None,
    **shared: Unpack[Shared],
) -> Study:
    """Validate a public call's arguments. `cv` matters only in that given splits turn automatic grouping off."""
    seed, level = as_seed(shared.get("rng", 0)), check_level(shared.get("confidence_level", 0.95))
    entries = read_models(models, seed)
    if match_rows({"X": X, "cv": cv})["cv"] is not cv:
        raise InputError("The fold labels in `cv` are not in the order of the rows of X. Pass `cv.loc[X.index]`.")
    metric = None if shared.get("metric") is None else find_metric(shared["metric"])
    only_families = all(isinstance(entry, str) for _, entry in entries)
    timing = settle_timing(X, y, shared.get("time"), shared.get("trend"), only_families, test)
    shared["time"] = timing.argument
    data, notes = _screened_rows(entries, metric, X, y, not is_given(cv), shared)
    data = hide_time(with_timeline(data, timing, X), timing)
    notes += timing_notes(data, timing, shared.get("trend"), any(isinstance(entry, str) for _, entry in entries))
    data, locked, lock_notes = lock_rows(data, test, stream(seed, "test"), shared, X)
    # Accuracy is too coarse to choose on. The user's own estimators may give no probabilities, and our families all do.
    chosen_by = LOG_LOSS if metric is None and data.task == "classification" and only_families else None
    metric = settle_metric(metric, data.target)
    candidates, model_notes, folds = _candidates(entries, data, metric, seed)
    candidates, param_notes = with_fit_params(candidates, read_fit_params(params, fit_params, X), data)
    notes += [*lock_notes, *screen_target(data), *model_notes, *param_notes, *candidate_notes(candidates, data)]
    options = Options(
        shared.get("shortcuts", True), shared.get("n_jobs"), shared.get("checkpoint"), shared.get("progress")
    )
    return Study(
        data,
        candidates,
        metric,
        seed,
        level,
        options,
        tuple(notes),
        locked,
        folds,
        chosen_by=chosen_by,
        is_auto=any(entry == "auto" for _, entry in entries),
    )


def check_level(level: Any) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"The level (`confidence_level`) must be between 0 and 1, like 0.95, not {level!r}.")
    return float(level)


def _screened_rows(
    entries: list[Entry], metric: Metric | None, X: Any, y: Any, regroup: bool, shared: Shared
) -> tuple[Dataset, list[Note]]:
    require_study_size(X)
    model_task, pairwise = inspect_models(entries)
    task = shared.get("task") or model_task or (metric.task if metric else None)
    groups = shared.get("groups")
    ungrouped = is_ungrouped(groups)
    data, notes = make_dataset(
        X,
        y,
        groups=None if ungrouped else groups,
        time=shared.get("time"),
        sample_weight=shared.get("sample_weight"),
        task=task,
        positive=shared.get("positive"),
        pairwise=pairwise,
        find_cases=None if shared.get("as_is") else find_cases,
    )
    data = replace(data, as_is=bool(shared.get("as_is")))
    if model_task not in (None, data.task):
        raise InputError(f"The task is {data.task}, but the estimators are for {model_task}.")
    families = any(isinstance(entry, str) for _, entry in entries)
    own = not all(isinstance(entry, str) for _, entry in entries)
    data, found = screen_features(data, regroup=regroup and not ungrouped, families=families, own=own)
    return data, notes + found


def _candidates(
    entries: list[Entry], data: Dataset, metric: Metric, seed: int
) -> tuple[list[Candidate], list[Note], int | None]:
    names = [entry for _, entry in entries if isinstance(entry, str)]
    by_name, notes, folds = family_grids(names, data, metric) if names else ([], [], None)
    expansions = iter(by_name)
    grids = [
        (name, grid) for name, entry in entries for grid in (next(expansions) if isinstance(entry, str) else [entry])
    ]
    return make_candidates(grids, seed), notes, folds
