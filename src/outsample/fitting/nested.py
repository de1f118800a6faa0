"""Nested cross-validation (Bates, Hastie and Tibshirani, 2024), with the choice redone inside each split."""

import math
from collections import ChainMap
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from outsample.core.arrays import Ints
from outsample.core.errors import InputError
from outsample.core.folds import Folds
from outsample.core.metric import Metric
from outsample.core.predictions import Predictions, joined
from outsample.core.schemes import is_given
from outsample.core.splits import Splits, from_pairs, listed
from outsample.evidence.influence import unit_se
from outsample.fitting.choice import choose, failure_notes, make_design, require_a_score
from outsample.fitting.contest import Contest, settle, worth_fitting
from outsample.fitting.study import Study
from outsample.metrics.scorecard import Scorecard


@dataclass(frozen=True)
class Tuning:
    """How to choose within a training set. With no `metric` it is the study's."""

    cv: Any = "auto"
    rule: str = "best"
    metric: Metric | None = None


def inner_scheme(scheme: Any) -> Any:
    """A scheme that can be applied to any subset of the rows. Fold labels and listed splits cannot."""
    return scheme if isinstance(scheme, str) or not is_given(scheme) else "auto"


def score_tuned(study: Study, splits: Splits, tuning: Tuning) -> Scorecard:
    """A scorecard with one candidate: whichever each training set picks."""
    study = study.afresh()
    if len(study.candidates) == 1:
        card = study.score(splits)
        require_a_score(study, card.errors)
        return card
    parts, failures = zip(*(_one_split(study, splits, index, tuning) for index in range(len(splits))), strict=True)
    warned = dict.fromkeys(note for part in parts for note in part.notes)
    notes = (*failure_notes(study, dict(ChainMap(*failures))), *warned)
    return Scorecard(study.data, replace(joined(parts, splits), notes=notes), study.metric)


def _one_split(study: Study, splits: Splits, index: int, tuning: Tuning) -> tuple[Predictions, dict[int, str]]:
    """The winner's predictions, and the candidates that failed in the choice."""
    train, test = splits.train(index), splits.test(index)
    inner = replace(
        study.on(study.data.take(train)), metric=tuning.metric or study.chosen_by or study.metric, chosen_by=None
    )
    inner, choice = choose(inner, make_design(inner, _fitted_to(tuning.cv, inner.data.n_units)), tuning.rule)
    alone = replace(study, candidates=[inner.candidates[choice.winner]])
    predictions = alone.predict(listed(len(study.data), [train], [test]))
    if predictions.errors:
        raise InputError(f"`{choice.name}` was chosen within a split, then failed: {predictions.errors[0]}")
    places = {name: at for at, name in enumerate(study.names)}
    return predictions, {
        places[inner.names[at]]: why for at, why in choice.evidence.card.errors.items() if inner.names[at] in places
    }


def _fitted_to(cv: Any, n_units: int) -> Any:
    """A training set can have fewer units than the folds that were asked for."""
    return Folds(max(n_units, 2), cv.repeats) if isinstance(cv, Folds) and cv.k > n_units else cv


FOLDS = 5
REPEATS = 10

Omitted = frozenset[int]


def nested_estimate(study: Study, tuning: Tuning) -> tuple[float, float]:
    """The estimate and its standard error."""
    rng, tuning = study.rng("nested"), replace(tuning, metric=tuning.metric or study.chosen_by)
    study = worth_fitting(study)
    repeats = [_Repeat(study, tuning, Folds(FOLDS).make(study.data, rng)) for _ in range(REPEATS)]
    inner, inner_se, outer, outer_se = np.array([repeat.fold(k) for repeat in repeats for k in range(FOLDS)]).T
    usable = ~np.isnan(inner + inner_se + outer + outer_se)
    if not usable.any():
        return math.nan, math.nan
    inner, inner_se, outer, outer_se = inner[usable], inner_se[usable], outer[usable], outer_se[usable]
    trained = (FOLDS - 1) / FOLDS
    naive = math.sqrt(trained * np.mean(inner_se**2))
    se = math.sqrt(max(trained * np.mean((inner - outer) ** 2 - outer_se**2), 0))
    value = inner.mean() - (1 + (FOLDS - 2) / FOLDS) * (inner.mean() - outer.mean())
    return float(value), min(max(se, naive), math.sqrt(FOLDS) * naive)


@dataclass(frozen=True, eq=False)
class _Repeat:
    """Every training set is the rows less one, two or three folds, so each such set is fitted only once."""

    study: Study
    tuning: Tuning
    folds: Splits

    def fold(self, k: int) -> tuple[float, float, float, float]:
        """The score and standard error of a cross-validation without fold `k`, and then of fold `k`."""
        inner = self._tuned([(frozenset({k, j}), j) for j in range(FOLDS) if j != k])
        outer = self._tuned([(frozenset({k}), k)])
        return inner.cv[0], unit_se(inner)[0], outer.cv[0], unit_se(outer)[0]

    @cached_property
    def _omissions(self) -> list[Omitted]:
        depths = (1, 2, 3) if len(self.study.candidates) > 1 else (1, 2)
        return [frozenset(omitted) for depth in depths for omitted in combinations(range(FOLDS), depth)]

    @cached_property
    def _predictions(self) -> Predictions:
        rows = np.arange(len(self.study.data))
        tests = [np.concatenate([self.folds.test(k) for k in sorted(omitted)]) for omitted in self._omissions]
        splits = from_pairs(len(rows), ((np.setdiff1d(rows, test, assume_unique=True), test) for test in tests))
        predictions = self.study.predict(splits, keep_scores=self._choosing_metric.uses_scores)
        require_a_score(self.study, predictions.errors)
        return predictions

    @property
    def _choosing_metric(self) -> Metric:
        return self.tuning.metric or self.study.metric

    @cached_property
    def _winners(self) -> dict[Omitted, tuple[Contest, int]]:
        return {omitted: self._choose(omitted) for omitted in self._omissions if len(omitted) < 3}

    def _choose(self, omitted: Omitted) -> tuple[Contest, int]:
        if len(self.study.candidates) == 1:
            return Contest(self.study, self._predictions, {}), 0
        inner = replace(self.study, metric=self._choosing_metric)
        contest = settle(inner, self._part([(omitted | {j}, j) for j in range(FOLDS) if j not in omitted]))
        card = Scorecard(inner.data, inner.with_cut(contest.predictions), inner.metric)
        return contest, int(contest.rule(self.tuning.rule, card).choose(card.metric.sign * card.cv))

    def _tuned(self, parts: list[tuple[Omitted, int]]) -> Scorecard:
        picked = []
        for omitted, j in parts:
            contest, winner = self._winners[omitted]
            picked.append(contest.applied_to(self._part([(omitted, j)])).pick([winner]))
        predictions = joined(picked, self._splits(parts))
        return Scorecard(self.study.data, self.study.with_cut(predictions), self.study.metric)

    def _part(self, parts: list[tuple[Omitted, int]]) -> Predictions:
        """For each part, what the fit without its omitted folds predicted for its fold `j`."""
        slots, every = np.concatenate([self._slots(omitted, j) for omitted, j in parts]), self._predictions
        scores = None if every.scores is None else every.scores[:, slots]
        return replace(every, splits=self._splits(parts), values=every.values[:, slots], scores=scores)

    def _splits(self, parts: list[tuple[Omitted, int]]) -> Splits:
        trains = [self._predictions.splits.train(self._omissions.index(omitted)) for omitted, _ in parts]
        return listed(len(self.study.data), trains, [self.folds.test(j) for _, j in parts])

    def _slots(self, omitted: Omitted, j: int) -> Ints:
        start = self._predictions.splits.offsets[self._omissions.index(omitted)]
        start += sum(self.folds.test_sizes[k] for k in omitted if k < j)
        return start + np.arange(self.folds.test_sizes[j])
