"""The result of `select`."""

import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.core.arrays import Array, Bools, Floats
from outsample.core.errors import InputError, unknown
from outsample.core.notes import Note
from outsample.core.placing import Place, require_free_file, write_file
from outsample.core.predictions import Predictions
from outsample.core.splits import all_rows
from outsample.core.step import Estimator
from outsample.evidence.calibration import Calibration, calibration
from outsample.evidence.draws import Rescored
from outsample.evidence.estimate import Estimate
from outsample.evidence.exceedance import Exceedance, exceedance
from outsample.evidence.paired import beats, not_shown_worse
from outsample.evidence.threshold import Threshold
from outsample.evidence.verdict import verdict_sentences
from outsample.fitting.choice import failure_notes
from outsample.fitting.intervals import estimate_by
from outsample.fitting.nested import Tuning, inner_scheme
from outsample.metrics.lookup import find_metric, settle_metric
from outsample.predicting.coverage import Coverage, coverage
from outsample.reading.habits import Habits, training_habits
from outsample.render.markup import fragment
from outsample.render.result import Result, plain
from outsample.render.text import notes_text, paragraph, sections, table_text
from outsample.selection.chosen import Chosen
from outsample.selection.comparison import Comparison, compare_candidates
from outsample.selection.importance import Importance, importance
from outsample.selection.predicting import Predictor
from outsample.selection.rescoring import estimate_guess, estimate_in, estimate_locked, rescored_guess
from outsample.selection.summary import how_it_was_done, leaders, make_verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from outsample.selection.thorough import Thorough


class Selection(Result):
    """A chosen model and how well it will do. Whatever takes further work is computed on first use."""

    def __init__(self, chosen: Chosen, interval: str) -> None:
        self._chosen, self._interval = chosen, interval
        self._study, self._choice = chosen.study, chosen.choice
        self._predictor = Predictor(chosen)
        self._files: Mapping[str, bytes] | None = None  # those of the run that it was loaded from

    @property
    def best(self) -> str:
        """The chosen candidate's name."""
        return self._chosen.candidate.name

    @property
    def best_params(self) -> dict[str, Any]:
        return dict(self._chosen.candidate.params)

    @property
    def model(self) -> Estimator:
        """The chosen candidate, refitted on all rows outside `test`. Its own `predict` ignores `threshold`."""
        return self._chosen.model

    @property
    def threshold(self) -> Threshold | None:
        """The cut that `predict` uses, with its recall and precision; None when it is the model's own."""
        return self._chosen.threshold

    @property
    def task(self) -> str:
        return self._study.data.task

    @property
    def metric(self) -> str:
        return self._study.metric.name

    @property
    def features(self) -> list[Any]:
        """The columns that the model uses."""
        return self._chosen.columns

    @property
    def classes(self) -> Array | None:
        """The labels, in the order of the columns of `predict_proba`."""
        return self._study.data.target.classes

    @property
    def predictions(self) -> Predictions:
        return self._choice.card.predictions

    @cached_property
    def estimate(self) -> Estimate:
        """How `model` will do on new data, corrected for having been chosen."""
        tuning = Tuning(inner_scheme(self._choice.design.scheme), self._choice.rule.name)
        return estimate_by(self._interval, self._study, self._choice, tuning)

    @cached_property
    def baseline(self) -> Estimate:
        """How guessing without features will do."""
        return estimate_guess(self._study, self._choice, self._guess)

    @cached_property
    def beats_baseline(self) -> bool:
        """Whether the data shows the model to be better than guessing, allowing for how many were tried."""
        return beats(self._choice.rescored, self._choice.winner, self._guess, self._study.confidence_level)

    @cached_property
    def test(self) -> Estimate | None:
        """The chosen model's score on the locked rows; None without `test=`."""
        return None if self._study.locked is None else estimate_locked(self._chosen, self._study.locked)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each candidate: `name`, `train`, `cv`, `se`, `gap`, `tied`, `route` and `error`."""
        card, train = self._choice.card, self._training_scores
        columns = {"name": self._study.names, "train": train, "cv": card.cv, "se": card.se}
        columns |= {"gap": card.metric.sign * (card.cv - train), "tied": self._tied, "route": card.predictions.routes}
        errors = pd.Series([card.errors.get(position) for position in range(len(card))], dtype=object)
        return pd.DataFrame(columns).assign(error=errors)

    @property
    def fold_scores(self) -> pd.DataFrame:
        """A row for each candidate and a column for each split."""
        return pd.DataFrame(self._choice.card.fold_scores, index=pd.Index(self._study.names, name="name"))

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        from outsample.selection.second_opinions import second_opinions

        study, choice = self._study, self._choice
        ran = (*choice.design.notes, *failure_notes(study, choice.card.errors), *choice.card.predictions.notes)
        return (*study.notes, *ran, *second_opinions(study, choice))

    @cached_property
    def checks(self) -> list[tuple[str, str]]:
        """Each check of the data in plain words, and whether it "fired", "passed" or "did not apply"."""
        from outsample.checks.outcomes import outcomes

        return list(outcomes(self._study.data, self.notes))

    @cached_property
    def versions(self) -> dict[str, str]:
        """The versions of outsample, Python and the libraries behind these results."""
        from outsample.selection.saving import current_versions

        return current_versions()

    def score(self, metric: Any) -> Estimate:
        """The chosen model's estimate in another metric, with no new fit."""
        return estimate_in(self._chosen, settle_metric(find_metric(metric), self._study.data.target))

    def compare(self, a: str | int, b: str | int) -> Comparison:
        """Whether one of two candidates, given by name or position, is better than the other."""
        return compare_candidates(self._study, self._choice, self._position(a), self._position(b))

    def exceedance(self, x: Any = None, *, metric: Any = None) -> Any:
        """The chance that the loss on a new case exceeds `x`; with no `x`, the whole curve, which can be called.

        The loss is that of `metric`, by default the study's. For RMSE and R² it is the absolute error.
        """
        wanted = None if metric is None else settle_metric(find_metric(metric), self._study.data.target)
        curve = self._exceedance if wanted is None else exceedance(self._chosen, wanted)
        return curve if x is None else curve(x)

    def calibration(self) -> Calibration:
        """What happened against what was predicted: the curve, and its slope and intercept with intervals."""
        return calibration(self._chosen)

    def importance(self, kind: str = "auto") -> Importance:
        """The "coefficients" where the model has them, and otherwise held-out "permutation" importance."""
        if kind == "auto" or ("_importance" in vars(self) and kind == self._importance.kind):
            return self._importance
        return importance(self._chosen, kind)

    def predict(self, X: Any) -> Array:
        """Predictions for new rows. A frame's columns are matched by name."""
        return self._study.data.target.decode(self._predictions_for(X).values[0])

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities for new rows, with a column for each of `classes`."""
        predictions = self._predictions_for(X)
        if predictions.scores is None or not predictions.probabilistic[0]:
            raise InputError(f"`{self.best}` gives no probabilities. Use `predict`.")
        return predictions.scores[0]

    def predict_interval(self, X: Any, confidence_level: float = 0.9, *, method: str = "adaptive") -> Floats:
        """An n x 2 array of bounds that hold a new row's target with this chance.

        `method` is "adaptive", whose width suits the row, or "cv+" or "jackknife+", which refit the model.
        """
        return self._predictor.intervals(self._respelled(X), confidence_level, method)

    def predict_set(self, X: Any, confidence_level: float = 0.9, *, method: str = "adaptive") -> list[list[Any]]:
        """For each row, one or more labels that hold its class with this chance. `method` is as for intervals."""
        return self._predictor.sets(self._respelled(X), confidence_level, method)

    def coverage(self, confidence_level: float = 0.9) -> Coverage:
        """How often the default intervals or sets held the truth on held-out rows, by segment."""
        return coverage(self._chosen, self._predictor.margins, confidence_level)

    def plot(self) -> "Figure":
        """Training and held-out score against capacity."""
        from outsample.selection.capacity import plot_capacity

        return plot_capacity(self._chosen, self.table)

    def thorough(self) -> "Thorough":
        """The winner's `learning_curve` and the `shuffle_test` of the whole choice. A later `save` keeps them."""
        return self._thorough

    @property
    def is_thorough(self) -> bool:
        """Whether `thorough` has been run, here or before the run was saved."""
        return "_thorough" in vars(self)

    def methods(self) -> str:
        """A paragraph for a paper, which says how the model was chosen and assessed."""
        from outsample.writeup.reporting import methods_paragraph

        return methods_paragraph(self)

    def report(self, path: Place, thorough: bool = False, overwrite: bool = False) -> Path:
        """Write one offline HTML file. `thorough` adds the learning curve and the shuffle test."""
        from outsample.writeup.reporting import report_html

        require_free_file(path, overwrite)
        return write_file(path, report_html(self, thorough=thorough).encode(), overwrite)

    def save(self, path: Place, *, overwrite: bool = False, report: bool = False) -> Path:
        """Write a run folder for `outsample.load`, with a `report.html` in it if `report`.

        If the model cannot be stored, the results still are, and a warning says why.
        """
        from outsample.selection.saving import save

        return save(self, path, overwrite, report)

    def refit(self, X: Any, y: Any = None, **options: Any) -> "Selection":
        """A new Selection with the chosen model fitted to these rows. No other candidate is tried.

        On the original table the results stay as they are. On any other, the model is cross-validated again.
        `y`, groups, times and weights are by default the columns of those names. `options` are `cv` and the
        arguments that all studies share.
        """
        from outsample.selection.refitting import refit

        return refit(self, self._respelled(X), y, options)

    @property
    def reading(self) -> str:
        return " ".join(self._sentences)

    def to_dict(self) -> dict[str, Any]:
        data = self._study.data
        facts = {"task": self.task, "target": data.target.name, "rows": len(data), "features": self.features}
        facts |= {"classes": self.classes, "metric": self.metric, "best": self.best, "best_params": self.best_params}
        estimates = {"estimate": self.estimate, "baseline": self.baseline, "test": self.test}
        facts |= {name: each and each.summary() for name, each in estimates.items()}
        facts |= {"beats_baseline": self.beats_baseline, "threshold": self.threshold, "reading": self.reading}
        return plain(
            facts | {"how": self._how, "seed": self._study.seed, "candidates": self.table, "notes": self.notes}
        )

    def __str__(self) -> str:
        details = "\n".join(filter(None, [paragraph(self._how, "How"), notes_text(self.notes)]))
        table = table_text(self._leaders) if len(self._leaders) > 1 else ""
        return sections("\n".join(map(paragraph, self._sentences)), details, table)

    def _repr_html_(self) -> str:
        notes = [note for note in self.notes if note.kind != "verdict"]
        return fragment([*self._sentences, self._how], self._leaders, notes)

    @cached_property
    def _exceedance(self) -> Exceedance:
        return exceedance(self._chosen, self._study.metric)

    @cached_property
    def _importance(self) -> Importance:
        return importance(self._chosen, "auto")

    @cached_property
    def _thorough(self) -> "Thorough":
        from outsample.selection.thorough import thorough

        return thorough(self._chosen)

    @cached_property
    def _habits(self) -> Habits:
        return training_habits(self._study.data, self.features)

    @cached_property
    def _digest(self) -> str:
        from outsample.selection.run_record import rows_digest

        return rows_digest(self._study.data, self.features)

    @cached_property
    def _guess(self) -> Rescored:
        return rescored_guess(self._study, self._choice)

    @cached_property
    def _tied(self) -> Bools:
        return not_shown_worse(self._choice.rescored, self._study.confidence_level)

    @cached_property
    def _training_scores(self) -> Floats:
        scored = np.flatnonzero(~np.isnan(self._choice.card.cv))
        scores = np.full(len(self._choice.card), np.nan)
        scores[scored] = self._study.only(scored.tolist()).score(all_rows(len(self._study.data))).cv
        return scores

    @cached_property
    def _sentences(self) -> list[str]:
        unbounded = math.isinf(self.estimate.high - self.estimate.low) and self.task == "regression"
        fallback = self.score("mae") if unbounded and self.metric != "mae" else None
        estimates = (self.estimate, self.baseline, self.test, fallback)
        first, second, *rest = verdict_sentences(
            make_verdict(self._chosen, *estimates, self.beats_baseline, self._tied)
        )
        return [first, second, *(note.message for note in self.notes if note.kind == "verdict"), *rest]

    @property
    def _how(self) -> str:
        return how_it_was_done(self._chosen, self._interval)

    @property
    def _leaders(self) -> pd.DataFrame:
        return leaders(self._chosen, self._tied)

    def _respelled(self, X: Any) -> Any:
        """`read_table` keeps each file's commonest spelling of a label. Any other table is left as it is."""
        return self._habits.respelled(X) if isinstance(X, pd.DataFrame) and "written" in X.attrs else X

    def _predictions_for(self, X: Any) -> Predictions:
        return self._chosen.predictions(self._chosen.features(self._respelled(X)))

    def _position(self, candidate: str | int) -> int:
        names = self._study.names
        if candidate not in names and candidate not in range(len(names)):
            raise unknown("candidate", candidate, names)
        position = names.index(candidate) if isinstance(candidate, str) else int(candidate)
        if position in self._choice.card.errors:
            raise InputError(f"`{names[position]}` has no score: {self._choice.card.errors[position]}")
        return position
