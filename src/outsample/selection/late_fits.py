"""What a selection works out on first use. Every fit that comes after `select` has returned starts here."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from outsample.checks.outcomes import outcomes
from outsample.core.arrays import Array, Bools, Floats
from outsample.core.candidate import Candidate
from outsample.core.dataset import Dataset
from outsample.core.features import count_blank_rows
from outsample.core.notes import Note
from outsample.core.outputs import final_estimator
from outsample.core.schemes import is_given
from outsample.core.splits import all_rows
from outsample.evidence import verdict
from outsample.evidence.choice import Choice
from outsample.evidence.estimate import Estimate
from outsample.evidence.evidence import without_features
from outsample.evidence.exceedance import Exceedance, exceedance
from outsample.evidence.findings import Entry, Findings, Importance, current_versions
from outsample.evidence.subgroups import Labels, Subgroups, subgroups
from outsample.evidence.thresholds import Threshold
from outsample.fitting.choice import failure_notes
from outsample.fitting.crowding import with_crowding, with_dispersion
from outsample.fitting.importance import importance, leaned_on
from outsample.fitting.intervals import estimate_by
from outsample.fitting.nested import Tuning, inner_scheme
from outsample.fitting.plus import FoldModels, fold_models
from outsample.fitting.winner import Winner, winner_equation
from outsample.models.candidates import varied_settings
from outsample.models.traits import shared_traits
from outsample.predicting.equation import Equation
from outsample.predicting.model import FittedModel
from outsample.predicting.scoring import score_model
from outsample.render.result import Result
from outsample.render.text import series
from outsample.runs.model import model_files
from outsample.runs.recipe import write_recipe
from outsample.runs.run import Run, rows_digest
from outsample.selection.second_opinions import second_opinions
from outsample.studies.learning_curve.call import trace_curve
from outsample.studies.shuffle_test.call import shuffle_choice

SHUFFLES = 199


@dataclass(frozen=True, eq=False)
class LateFits:
    """It has a member for each of `Findings`, so that a selection answers alike before and after it is saved.

    `by` is what to score the subgroups of. `aside` holds the columns that were taken out of the features, and
    `index` is that of the user's table.
    """

    fitted: Winner
    interval: str = "corrected"
    by: Sequence[Labels] = ()
    aside: dict[str, Array] = field(default_factory=dict)
    index: pd.Index | None = None
    thorough: dict[str, Result] = field(default_factory=dict, init=False)
    _fold_models: dict[str, FoldModels] = field(default_factory=dict, init=False)

    # These fit again, on the rows that the winner's study owns.

    @cached_property
    def choice(self) -> Choice:
        """With the measurements that the interval needs. They may take a few fits."""
        fitted, study = self.fitted, self.fitted.study
        width = getattr(final_estimator(fitted.estimator), "n_features_in_", None)
        choice = with_crowding(fitted.choice, study.data, [fitted.candidate], study.options, width)
        return with_dispersion(choice, study, fitted.design)

    @cached_property
    def estimate(self) -> Estimate:
        tuning = Tuning(inner_scheme(self.fitted.design.scheme), self.choice.rule.name, self.choice.chosen_by)
        return estimate_by(self.interval, self.fitted.study, self.choice, tuning)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        study, design, card = self.fitted.study, self.fitted.design, self.choice.evidence.card
        ran = (*design.notes, *failure_notes(study, card.errors), *card.predictions.notes)
        return (*study.notes, *ran, *second_opinions(study, design, self.choice))

    @cached_property
    def table(self) -> pd.DataFrame:
        study, card = self.fitted.study, self.choice.evidence.card
        scored, train = np.flatnonzero(~np.isnan(card.cv)), np.full(len(card), np.nan)
        train[scored] = study.only(scored.tolist()).score(all_rows(len(study.data))).cv
        table = self._scores.assign(route=card.predictions.routes)
        table.insert(1, "train", train)
        table.insert(4, "gap", card.metric.sign * (card.cv - train))
        if study.races or card.predictions.dropped:
            table["dropped_after"] = pd.Series(list(map(card.predictions.dropped.get, table.index)), dtype=object)
        return table.assign(error=pd.Series([card.errors.get(at) for at in range(len(card))], dtype=object))

    @cached_property
    def importance(self) -> Importance:
        return importance(self.fitted, "auto")

    def run_thorough(self) -> None:
        study, design = replace(self.fitted.study, notes=()), replace(self.fitted.design, notes=())
        # Each shuffle repeats the whole selection, so costly models get the fewest that can reach the level.
        fewest = math.ceil(round(1 / (1 - study.confidence_level), 9)) - 1
        count = max(fewest, 1 if shared_traits(study.candidates).costly else SHUFFLES)
        if not self.thorough:
            curve = trace_curve(study.only([self.winner]), design)
            self.thorough.update(learning_curve=curve, shuffle_test=shuffle_choice(study, design, self.choice, count))

    def fold_models(self, method: str) -> FoldModels:
        if method not in self._fold_models:
            self._fold_models[method] = fold_models(self.fitted, method)
        return self._fold_models[method]

    # These fit nothing.

    call = "select"

    @cached_property
    def model(self) -> FittedModel:
        return self.fitted.model()

    @property
    def winner(self) -> int:
        return self.fitted.choice.winner

    @cached_property
    def candidates(self) -> tuple[Entry, ...]:
        candidates = self.fitted.study.candidates
        return tuple(map(_entry, candidates, varied_settings(candidates)))

    @cached_property
    def baseline(self) -> Estimate:
        return self.fitted.choice.baseline()

    @cached_property
    def beats_baseline(self) -> bool:
        return self.choice.beats_baseline()

    @cached_property
    def threshold(self) -> Threshold | None:
        return self.choice.threshold() if self.fitted.study.cutting else None

    @cached_property
    def test(self) -> Estimate | None:
        locked, evidence = self.fitted.study.locked, self.fitted.choice.evidence
        if locked is None:
            return None
        settings = (evidence.metric, evidence.seed, evidence.confidence_level, evidence.subject)
        return score_model(
            self.model, self.model.features(locked.X), locked, self.fitted.choice.name, *settings
        ).estimate()

    @cached_property
    def subgroups(self) -> tuple[Subgroups, ...]:
        return tuple(subgroups(self.choice, labels) for labels in self.by)

    @cached_property
    def exceedance(self) -> Exceedance:
        return exceedance(self.fitted.choice.held_out, self.fitted.study.metric)

    @cached_property
    def equation(self) -> Equation:
        return winner_equation(self.fitted.study, self.fitted.candidate, self.fitted.estimator)

    @cached_property
    def sentences(self) -> tuple[str, ...]:
        return tuple(self._sentences())

    @property
    def how(self) -> str:
        return verdict.how_it_was_done(self.choice, len(self.features), self.fitted.design.words, self.interval)

    @property
    def leaders(self) -> pd.DataFrame:
        return verdict.leaders(self.candidates, self._losses, self._scores, self.winner)

    @property
    def fold_scores(self) -> Floats:
        return self.fitted.choice.evidence.card.fold_scores

    @property
    def features(self) -> tuple[Any, ...]:
        return tuple(self.fitted.columns)

    @cached_property
    def blanks(self) -> int | None:
        return count_blank_rows(self.fitted.study.data.X, self.fitted.columns)

    @cached_property
    def checks(self) -> tuple[tuple[str, str], ...]:
        return tuple(outcomes(self.fitted.study.data, self.notes))

    @cached_property
    def versions(self) -> dict[str, str]:
        return current_versions()

    @property
    def scheme(self) -> Any:
        scheme = self.fitted.design.scheme
        return [] if is_given(scheme) and not isinstance(scheme, str) else scheme

    @property
    def locked(self) -> Dataset | None:
        return self.fitted.study.locked and without_features(self.fitted.study.locked)

    @cached_property
    def digest(self) -> str:
        return rows_digest(self.fitted.study.data, self.fitted.columns)

    @property
    def findings(self) -> Findings:
        """Everything, worked out now."""
        optional = {"importance": _if_any(lambda: self.importance), "equation": _if_any(lambda: self.equation)}
        names = [each.name for each in fields(Findings) if each.name not in optional]
        return Findings(**{name: getattr(self, name) for name in names} | optional)

    def run(self) -> Run:
        fitted, data = self.fitted, self.fitted.study.data
        stored = model_files(fitted.estimator, data.X, fitted.columns, data.target)
        recipe = write_recipe(fitted.candidate.build(), fitted.candidate.base.fit_params)
        return Run(self.findings, self.choice, self.model, recipe, stored)

    @cached_property
    def _tied(self) -> Bools:
        return self.choice.tied()

    @property
    def _losses(self) -> Floats:
        return self.choice.deciding.metric.sign * self.choice.deciding.card.cv

    @property
    def _scores(self) -> pd.DataFrame:
        card, deciding = self.choice.evidence.card, self.choice.deciding
        table = pd.DataFrame({"name": self.choice.evidence.names, "cv": card.cv, "se": card.se, "tied": self._tied})
        return table if self.choice.chosen_by is None else table.assign(**{deciding.metric.name: deciding.card.cv})

    def _sentences(self) -> Iterator[str]:
        yield verdict.recommendation(self.candidates[self.winner].in_words, self.beats_baseline)
        yield verdict.expectation(self.estimate, self.baseline)
        yield from (note.message for note in self.notes if note.kind == "verdict")
        yield from verdict.details(self.choice, self.estimate, self.threshold)
        yield from verdict.outlook(self.fitted.study.data, self.fitted.design)
        if self.test is not None and self.fitted.study.locked is not None:
            yield verdict.locked_score(self.test, len(self.fitted.study.locked))
        yield from (each.reading for each in self.subgroups if each.table["worse"].any())
        if self.beats_baseline and (columns := leaned_on(self.fitted)):
            yield f"It leans most on {series([f'`{name}`' for name in columns])}."
        yield from verdict.single_model(self.choice, self.candidates)
        yield from verdict.rivals(self.candidates, self._losses, self._tied, self.winner)
        yield from verdict.dropped(self.choice, self.candidates)


def _entry(candidate: Candidate, varied: dict[str, str]) -> Entry:
    return Entry(
        candidate.name,
        candidate.words,
        candidate.rank,
        candidate.family,
        candidate.named_family,
        candidate.params,
        varied,
    )


def _if_any(find: Callable[[], Any]) -> Any:
    with suppress(Exception):  # not every model has one, and a user's model that fails here must not cost the run
        return find()
    return None
