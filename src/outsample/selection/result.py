"""The result of `select`, fresh or loaded."""

import json
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.checks.overlap import copied_rows, known_groups
from outsample.core.arrays import Array, Floats
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, require_choice
from outsample.core.features import column_names, find_column, is_frame
from outsample.core.placing import Place, require_free_file, write_file
from outsample.core.predictions import Predictions
from outsample.core.step import Estimator
from outsample.core.versions import quiet_about_liblinear
from outsample.evidence.choice import Choice
from outsample.evidence.estimate import Estimate
from outsample.evidence.evidence import Evidence
from outsample.evidence.findings import Importance
from outsample.evidence.paired import Comparison
from outsample.fitting.importance import KINDS, importance
from outsample.fitting.study import check_level
from outsample.metrics.builtin import PROBABILITY_CLIP
from outsample.predicting.coverage import Coverage, coverage
from outsample.predicting.margins import certain_members
from outsample.predicting.model import FittedModel
from outsample.render.result import Result
from outsample.runs.folder import REPORT, RESULTS, require_free_folder, write_folder
from outsample.runs.model import warn_about_model
from outsample.runs.run import Run, read_run, rows_digest
from outsample.runs.trust import as_names
from outsample.selection.judgement import Judgement
from outsample.selection.late_fits import LateFits
from outsample.selection.refitting import refit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BOUND_METHODS = ("adaptive", "cv+", "jackknife+")


class Selection(Judgement):
    """A chosen model and how well it will do. Whatever takes further work is computed on first use.

    `table` has a row for each candidate: `name`, `train`, `cv`, `se`, `gap`, `tied`, `route` and `error`.
    """

    def __init__(self, source: LateFits | Run) -> None:
        self._source = source
        self._found = source.findings if isinstance(source, Run) else source
        self._given = None if isinstance(source, Run) or source.index is None else pd.DataFrame(index=source.index)

    @property
    def best(self) -> str:
        """The chosen candidate's name."""
        return self._winner.name

    @property
    def best_params(self) -> dict[str, Any]:
        return dict(self._winner.params)

    @property
    def model(self) -> Estimator:
        """The chosen candidate, refitted on all rows outside `test`. It predicts what `predict` does."""
        return self.fitted.with_cut

    @property
    def fitted(self) -> FittedModel:
        """The model with its threshold, its margins and how it reads new rows."""
        return self._source.model

    @property
    def features(self) -> list[Any]:
        """The columns that the model uses."""
        return list(self._found.features)

    @property
    def classes(self) -> Array | None:
        """The labels, in the order of the columns of `predict_proba`."""
        target = self.fitted.target
        return None if target.classes is None else target.own(np.arange(target.n_classes))

    @property
    def predictions(self) -> Predictions:
        return self.evidence.predictions

    @property
    def evidence(self) -> Evidence:
        source = self._source
        return (source.choice if isinstance(source, Run) else source.fitted.choice).evidence  # with no late fit

    @property
    def test(self) -> Estimate | None:
        """The chosen model's score on the locked rows; None without `test=`."""
        return self._found.test

    @property
    def fold_scores(self) -> pd.DataFrame:
        """A row for each candidate and a column for each split."""
        names = [candidate.name for candidate in self._found.candidates]
        return pd.DataFrame(self._found.fold_scores, index=pd.Index(names, name="name"))

    @property
    def checks(self) -> list[tuple[str, str]]:
        """Each check of the data in plain words, and whether it "fired", "passed" or "did not apply"."""
        return list(self._found.checks)

    def compare(self, a: str | int, b: str | int) -> Comparison:
        """Whether one of two candidates, given by name or position, is better than the other."""
        return self._choice.compare(a, b)

    def importance(self, kind: str = "auto") -> Importance:
        """The "coefficients" where the model has them, and otherwise held-out "permutation" importance."""
        require_choice("kind of importance called", kind, KINDS)
        if kind == "auto" or isinstance(self._source, Run):
            kept = self._found.importance
            if kept is not None and kind in ("auto", kept.kind):
                return kept
        return importance(self._with_rows("This importance").fitted, kind)

    def equation(self) -> Result:
        """A linear model's intercept and coefficients in the columns' own units, with odds ratios for classes."""
        if self._found.equation is None:
            raise InputError("This run holds no equation. Only a linear model has one, and `refit` works it out.")
        return self._found.equation

    def predict(self, X: Any) -> Array:
        """Predictions for new rows. A frame's columns are matched by name, and a Series or a dict may be one row."""
        return self.fitted.target.own(self.fitted.predictions(self.fitted.features(X)).values[0])

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities for new rows, with a column for each of `classes`."""
        predictions = self.fitted.predictions(self.fitted.features(X))
        if predictions.scores is None or not predictions.probabilistic[0]:
            raise InputError(f"`{self.best}` gives no probabilities. Use `predict`.")
        if self._found.candidates[self._found.winner].named_family:  # logistic regression can round to 0
            return np.clip(predictions.scores[0], PROBABILITY_CLIP, 1 - PROBABILITY_CLIP)
        return predictions.scores[0]

    def caution(self, X: Any) -> Array:
        """For each new row, why it is unlike the training rows in a column that matters, or "" if it is ordinary."""
        return self.fitted.cautions(self.fitted.features(X)).reasons

    def predict_interval(self, X: Any, confidence_level: float = 0.9, *, method: str = "adaptive") -> Floats:
        """An n x 2 array of bounds that hold a new row's target with this chance. A row with a `caution` gets NaN.

        `method` is "adaptive", whose width suits the row, or "cv+" or "jackknife+", which refit the model.
        """
        level, features = self._bound_level(confidence_level, method, "regression"), self.fitted.features(X)
        if method == "adaptive":
            return self.fitted.intervals(features, level)
        predicted = self.fitted.predictions(features).values[0]
        models = self._with_rows(f"`method={method!r}`").fold_models(method)
        bounds = models.intervals(self.fitted.with_levels(features), level)
        return self.fitted.allowing(bounds, predicted, self.fitted.cautions(features), level)

    def predict_set(self, X: Any, confidence_level: float = 0.9, *, method: str = "adaptive") -> list[list[Any]]:
        """For each row, one or more labels that hold its class with this chance.

        By default that is so in every class. `method` is as for intervals.
        """
        level, features = self._bound_level(confidence_level, method, "classification"), self.fitted.features(X)
        if method == "adaptive":
            inside = self.fitted.sets(features, level)
        else:
            models = self._with_rows(f"`method={method!r}`").fold_models(method)
            inside = (
                models.sets(self.fitted.with_levels(features), level) | self.fitted.cautions(features).raised[:, None]
            )
            inside |= certain_members(self.fitted.predictions(features), self.fitted.target.n_classes)
        return [self.fitted.target.own(np.flatnonzero(row)).tolist() for row in inside]

    def coverage(self, confidence_level: float = 0.9) -> Coverage:
        """How often the default intervals or sets held the truth on held-out rows, by segment."""
        return coverage(self._choice.held_out, self.fitted.learnt_margins, check_level(confidence_level))

    def count_training_rows(self, rows: Dataset) -> int:
        """How many of these rows the model was fitted on. A saved run can tell only whether they all are."""
        if isinstance(self._source, LateFits):
            return int(copied_rows(self._source.fitted.study.data, rows.X).sum())
        return len(rows) * (rows_digest(rows, self.features) == self._found.digest)

    def count_known_groups(self, labels: Array) -> int:
        """How many rows with these group labels belong to a training group. A saved run keeps no labels to tell by."""
        if isinstance(self._source, Run) or (name := self.evidence.data.roles.get("groups")) not in self._source.aside:
            return 0
        return int(known_groups(self._source.aside[name], labels).sum())

    def plot(self) -> "Figure":
        """Training and held-out score against capacity."""
        from outsample.writeup.capacity import plot_capacity

        return plot_capacity(self._found.candidates, self.table, self._found.winner, self._choice.evidence.metric)

    def thorough(self) -> SimpleNamespace:
        """The winner's `learning_curve` and the `shuffle_test` of the whole choice. A later `save` keeps them."""
        if not self.is_thorough:
            self._with_rows("Running the learning curve and the shuffle test").run_thorough()
        return SimpleNamespace(**self._found.thorough)

    @property
    def is_thorough(self) -> bool:
        """Whether `thorough` has been run, here or before the run was saved."""
        return bool(self._found.thorough)

    def report(self, path: Place, thorough: bool = False, overwrite: bool = False) -> Path:
        """Write one offline HTML file. `thorough` adds the learning curve and the shuffle test."""
        require_free_file(path, overwrite)
        if thorough and isinstance(self._source, LateFits):
            self.thorough()
        return write_file(path, self._html(thorough).encode(), overwrite)

    def save(self, path: Place, *, overwrite: bool = False, report: bool = False) -> Path:
        """Write a run folder for `outsample.load`, with a `report.html` in it if `report`.

        If the model cannot be stored, the results still are, and a warning says why.
        """
        require_free_folder(path, overwrite)
        files = (self._source if isinstance(self._source, Run) else self._source.run()).files()
        files[RESULTS] = json.dumps(self.to_dict(), indent=1, allow_nan=False).encode()
        if report:
            files[REPORT] = self._html(self.is_thorough).encode()
        written = write_folder(path, files, overwrite)
        warn_about_model(files)
        return written

    def refit(self, X: Any, y: Any = None, **options: Any) -> "Selection":
        """A new Selection with the chosen model fitted to these rows. No other candidate is tried.

        On the original table the results stay as they are. On any other, the model is cross-validated again.
        `y`, groups, times and weights are by default the columns of those names. `options` are `cv`, `params`
        and the arguments that all studies share.
        """
        with quiet_about_liblinear():
            return Selection(refit(self._source, X, y, options))

    @property
    def _choice(self) -> Choice:
        return self._source.choice

    @property
    def _winner(self) -> Any:
        source = self._source
        return (
            source.fitted.candidate
            if isinstance(source, LateFits)
            else source.findings.candidates[source.findings.winner]
        )

    def _column(self, name: Any) -> tuple[str, Array]:
        source = self._with_rows(f"Scoring by `{name}`, which `select` was not given as `by`,")
        X = source.fitted.study.data.X
        columns: Mapping[Any, Any] = {**dict.fromkeys(column_names(X) if is_frame(X) else ()), **source.aside}
        found = find_column(list(columns), name)
        return str(found), np.asarray(X[found] if columns[found] is None else columns[found])

    def _with_rows(self, what: str) -> LateFits:
        if isinstance(self._source, Run):
            raise InputError(f"{what} needs the training rows, which a saved run does not hold. Run `select` again.")
        return self._source

    def _bound_level(self, level: float, method: str, task: str) -> float:
        require_choice("method called", method, BOUND_METHODS)
        if self.fitted.target.task != task:
            kind, other = ("classes", "predict_set") if task == "regression" else ("a quantity", "predict_interval")
            raise InputError(f"The target is {kind}, so use `{other}`.")
        return check_level(level)

    def _fields(self) -> dict[str, Any]:
        facts = {"features": self.features, "best": self.best, "best_params": self.best_params}
        test = self.test and self.test.summary()
        return facts | {"test": test, "seed": self._choice.evidence.seed, "candidates": self.table}


def load(path: Place, *, trust: Any = ()) -> Selection:
    """Open a run that `Selection.save` or `outsample select --out` wrote. Load only runs that you trust.

    Nothing is unpickled. The results always open; the model is loaded and checked when it is first used.

    Parameters
    ----------
    path : str or Path
        The run's folder.
    trust : list of str or type
        Classes and functions outside the fixed list that the model may use, such as your own transformer.

    Raises
    ------
    InputError
        If the folder is not a run, is damaged, or has a newer format.
    """
    return Selection(read_run(path, as_names(trust)))
