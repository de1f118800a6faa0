"""Redoing a choice on shuffled labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outsample.core.arrays import Floats, Ints, chunks
from outsample.core.candidate import BLEND, Candidate
from outsample.core.dataset import Dataset
from outsample.core.schemes import Design, is_given, make_splits
from outsample.core.splits import Splits, all_rows
from outsample.fitting.contest import Contest, hold_contest, is_raced, settle
from outsample.fitting.study import Study
from outsample.metrics.rules import Rule
from outsample.metrics.scorecard import Scorecard
from outsample.studies.batches import BATCH_CELLS, batches, part_of, time_order
from outsample.studies.shuffle_test.shuffles import Shuffler, make_shuffler, stratified_folds

DONOR_CELLS = BATCH_CELLS // 4


@dataclass(frozen=True)
class Outcomes:
    """For each shuffle: the chosen candidate's score, and every candidate's (on the first axis).

    `on_real` scores the same predictions against the real labels, when only some labels were shuffled.
    """

    chosen: Floats
    cv: Floats
    on_real: Floats


@dataclass(frozen=True, eq=False)
class Shuffling:
    """Shuffles under which the real labels have no advantage, unless the features predict them.

    Folds that were stratified on the real labels are such an advantage. So labels either stay within their
    fold, or the folds are drawn again for each shuffle. With `entered`, each shuffle holds that study's whole
    contest, and the candidates of `study` only name the rows of the outcomes.
    """

    study: Study
    design: Design
    rule: str
    fraction: float
    entered: Study | None = None

    @cached_property
    def shuffler(self) -> Shuffler:
        return make_shuffler(self.study.data, self._time, self._pools)

    def run(self, count: int) -> Outcomes:
        remembering = replace(self, study=self.study.remembering(), entered=self.entered and self.entered.remembering())
        return _joined([remembering._outcomes(donors) for donors in self._donors(count)])

    def training_scores(self, count: int) -> Floats:
        """Candidates x labels: the score of the fit to all rows on its own labels, the real ones and then shuffles."""
        n = len(self.study.data)
        everything, donors = all_rows(n), np.vstack([np.arange(n), *self._donors(count)])
        return np.hstack([self._scores_on(donors[part], everything) for part in batches(self.study, len(donors), n)])

    @cached_property
    def _time(self) -> Ints | None:
        return time_order(self.study.data, self.design.scheme)

    @cached_property
    def _pools(self) -> Ints | None:
        plain = self._time is None and self.study.data.groups is None
        return stratified_folds(self.study.data, self.design.splits) if plain else None

    @cached_property
    def _redraws_folds(self) -> bool:
        """Whether the splits depend on the labels in a way that the shuffles do not keep."""
        scheme, data = self.design.scheme, self.study.data
        fixed = isinstance(scheme, str) or (is_given(scheme) and not hasattr(scheme, "split"))
        if fixed or self._pools is not None or data.task == "regression":
            return False
        trial = self._shuffled(self.study.rng("trial shuffle").permutation(len(data)))
        return make_splits(scheme, trial, self.study.seed).fingerprint != self.design.splits.fingerprint

    def _donors(self, count: int) -> Iterator[Ints]:
        # Drawn in blocks that depend on the rows alone, so that other candidates meet the same shuffles.
        rng = self.study.rng("shuffles")
        for block in chunks(count, len(self.study.data), DONOR_CELLS):
            donors = self.shuffler.draw(block.stop - block.start, self.fraction, rng)
            yield from (donors[batch] for batch in batches(self.study, len(donors), len(self.design.splits.test_rows)))

    def _shuffled(self, donors: Ints) -> Dataset:
        # Weights often depend on the label. Left behind, they would set the real labels apart from every shuffle.
        data = self.study.data
        return replace(
            data, target=data.target.take(donors), weights=None if data.weights is None else data.weights[donors]
        )

    def _outcomes(self, donors: Ints) -> Outcomes:
        alone = self._redraws_folds or (self.entered is not None and is_raced(self.entered))
        card = None if alone else self._together(donors, self.design.splits)
        if card is None:
            return _joined([self._alone(row) for row in donors])
        if self.entered is not None:
            studies = (self.entered.on(self._shuffled(row)) for row in donors)
            parts = (part_of(card.predictions, at, card.splits) for at in range(len(donors)))
            return _joined([self._read_contest(contest) for contest in map(settle, studies, parts)])
        if self.rule != "best":
            cards = (
                Scorecard(self._shuffled(row), part_of(card.predictions, at, card.splits), card.metric)
                for at, row in enumerate(donors)
            )
            return _joined([self._read(each) for each in cards])
        return self._read(card)

    def _together(self, donors: Ints, splits: Splits) -> Scorecard | None:
        """All the shuffles from one job. None if weights move too, or a fit failed and would spoil the others."""
        if self.study.data.weights is not None:
            return None
        study = self.study if self.entered is None or is_raced(self.entered) else self.entered
        card = study.score(splits, targets=self.study.data.target.values[donors])
        return None if card.predictions.errors else card

    def _alone(self, donors: Ints) -> Outcomes:
        data = self._shuffled(donors)
        splits = make_splits(self.design.scheme, data, self.study.seed) if self._redraws_folds else self.design.splits
        if self.entered is not None:
            return self._read_contest(hold_contest(self.entered.on(data), splits, rule=self.rule))
        return self._read(self.study.on(data).score(splits))

    def _scores_on(self, donors: Ints, splits: Splits) -> Floats:
        if (card := self._together(donors, splits)) is not None:
            return _scores(card)
        return np.hstack([_scores(self.study.on(self._shuffled(row)).score(splits)) for row in donors])

    def _read(self, card: Scorecard) -> Outcomes:
        cv = _scores(card)
        se = None if self.rule == "best" or np.isnan(cv).all() else card.se
        winners = Rule(self.rule, self.study.ranks, se).choose(card.metric.sign * cv.T)
        on_real = cv if self.fraction == 1 else _scores(Scorecard(self.study.data, card.predictions, card.metric))
        return Outcomes(cv[winners, np.arange(len(winners))], cv, on_real)

    def _read_contest(self, contest: Contest) -> Outcomes:
        study, predictions = contest.study, contest.study.with_cut(contest.predictions)
        card = Scorecard(study.data, predictions, study.metric)
        deciding = replace(card, metric=study.chosen_by) if study.chosen_by else card
        cv, losses = _scores(card), deciding.metric.sign * _scores(deciding)[:, 0]
        winner = 0 if np.isnan(losses).all() else contest.rule(self.rule, deciding).choose(losses)
        on_real = cv if self.fraction == 1 else _scores(Scorecard(self.study.data, predictions, card.metric))
        places = {_identity(candidate): at for at, candidate in enumerate(study.candidates)}
        rows = [places.get(_identity(candidate), -1) for candidate in self.study.candidates]
        return Outcomes(cv[winner], *(np.vstack([scores, [np.nan]])[rows] for scores in (cv, on_real)))


def _identity(candidate: Candidate) -> str:
    """Each shuffle's blend has its own weights, and so its own name."""
    return BLEND if candidate.family == BLEND else candidate.name


def _scores(card: Scorecard) -> Floats:
    """Candidates x shuffles. A shuffle may leave a ranking metric no fold with two classes."""
    if card.metric.ranks_rows and not card.folds_with_pairs.any():
        return np.full(card.predictions.values.shape[:-1], np.nan).reshape(len(card), -1)
    return card.cv.reshape(len(card), -1)


def _joined(parts: list[Outcomes]) -> Outcomes:
    return Outcomes(
        np.concatenate([part.chosen for part in parts]),
        np.hstack([part.cv for part in parts]),
        np.hstack([part.on_real for part in parts]),
    )
