"""The judge of `race=True`: a paired test of each candidate against the leader, on the folds so far."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from outsample.core.arrays import Floats
from outsample.core.predictions import Predictions
from outsample.core.splits import Splits
from outsample.evidence.draws import spread_of
from outsample.evidence.ends import t_quantile
from outsample.evidence.evidence import Evidence, without_features
from outsample.fitting.calibrating import calibrate, counts_votes
from outsample.fitting.study import Study
from outsample.metrics.rules import ROUNDING

LEVEL = 0.9  # two-sided, so each test is at 5%. benchmarks/race_coverage.py measures what that costs
SHARES = (0.04, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8)  # of one repeat's folds, after which there is a verdict
FEWEST_ROWS, FEWEST_BLOCKS, FEWEST_CASES = 30, 4, 10
RULE_REACH = {"best": 0, "one-se": 1, "overlap": 2}  # in standard errors


def paired_heats(study: Study, splits: Splits) -> list[int]:
    """The numbers of splits after which to judge. In time, early folds train on too little to speak for the rest."""
    per_repeat = len(splits) // splits.repeats
    counts = {math.ceil(round(share * per_repeat, 9)) for share in SHARES} | set(range(0, len(splits), per_repeat))
    fewest = max(1 if study.data.time is None else per_repeat / 2, np.searchsorted(splits.offsets, FEWEST_ROWS))
    return sorted(count for count in counts if fewest <= count < len(splits))


@dataclass(frozen=True, eq=False)
class PairedJudge:
    """The candidates that are `barred` count for nothing. `leaders` gathers those that others were dropped for."""

    study: Study
    rule: str
    splits: Splits
    barred: set[int] = field(default_factory=set)
    leaders: set[int] = field(default_factory=set)

    def __call__(self, tried: list[int], so_far: Predictions) -> list[int]:
        out = so_far.dropped.keys() | so_far.errors.keys() | self.barred
        running = [at for at in range(len(so_far)) if at not in out]
        if len(running) < 2:
            return []
        study = self.study.only([tried[at] for at in running])
        evidence = _evidence(study, so_far.pick(running))
        if not (degrees := _degrees_of_freedom(evidence)) or np.isnan(evidence.card.cv).all():
            return []
        losses, drawn = (evidence.metric.sign * each for each in (evidence.card.cv, evidence.rescored.drawn))
        leader = int(np.nanargmin(losses))
        errors = _spread(drawn - drawn[:, [leader]])
        # A rule that prefers simpler candidates may yet pick one that is a little worse.
        tested = np.count_nonzero(so_far.splits.times_tested) / np.count_nonzero(self.splits.times_tested)
        allowed = RULE_REACH[self.rule] * _spread(drawn[:, [leader]]) * math.sqrt(tested)
        gaps = losses - losses[leader] - np.where(study.ranks < study.ranks[leader], allowed, 0)
        worse = gaps > t_quantile(LEVEL, degrees) * errors + ROUNDING * abs(losses[leader])
        if worse.any():
            self.leaders.add(running[leader])
        return [running[at] for at in np.flatnonzero(worse)]


def _evidence(study: Study, predictions: Predictions) -> Evidence:
    """In the metric that chooses, and with the predictions as the choice will see them."""
    metric = study.chosen_by or study.metric
    if metric.needs == "probabilities":
        voters = [at for at, candidate in enumerate(study.candidates) if counts_votes(candidate)]
        predictions = calibrate(study.data, predictions, voters)[0]
    evidence = Evidence(without_features(study.data), predictions, tuple(study.names), metric, study.seed)
    return replace(evidence, cutting=study.cutting)


def _degrees_of_freedom(evidence: Evidence) -> float:
    """Zero while too few groups, times or cases of the rarer classes have been held out for a test."""
    card, cases = evidence.card, math.inf
    if card.data.target.n_classes:
        counts = np.bincount(card.data.target.values[card.splits.times_tested > 0])
        cases = counts.sum() - counts.max()
    if cases < FEWEST_CASES or (card.metric.ranks_rows and not card.folds_with_pairs.any()):
        return 0
    return 0 if evidence.draws.n_blocks < FEWEST_BLOCKS else min(evidence.draws.degrees_of_freedom, cases - 1)


def _spread(drawn: Floats) -> Floats:
    """The standard deviation over the draws that have a score. NaN, which drops nobody, if few have."""
    return np.where(2 * np.isnan(drawn).sum(axis=0) < len(drawn), spread_of(drawn), np.nan)
