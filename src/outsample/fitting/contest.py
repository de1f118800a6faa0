"""Cross-validating a study's candidates for a choice: boosting stops in time, and "auto" races and blends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from outsample.core.arrays import Floats
from outsample.core.candidate import BLEND
from outsample.core.metric import Metric
from outsample.core.predictions import Predictions
from outsample.core.schemes import make_splits, settle_scheme
from outsample.core.splits import Splits
from outsample.engine.job import Job
from outsample.engine.lockstep import rounds_of
from outsample.fitting.blending import Blender, blend_candidate, mixed
from outsample.fitting.calibrating import VOTING_FAMILIES, calibrate, calibrated_candidate, counts_votes, with_settings
from outsample.fitting.dropping import PairedJudge, paired_heats
from outsample.fitting.racing import gaps_to, race
from outsample.fitting.study import Study
from outsample.metrics.builtin import LOG_LOSS, RMSE, MeanLoss
from outsample.metrics.rules import Rule
from outsample.metrics.scorecard import Scorecard
from outsample.models.forecasting import SUFFIX, plain_family

HEAT_ROWS, LONE_FOLD_ROWS = 800, 20_000  # held-out rows in the first heat, and in a fold that can be one by itself
CLEAR_GAP, CLEAR_ERRORS = 0.01, 2  # of the mean loss, and in standard errors
FREE_FAMILIES = ("baseline", "additive", "poisson")  # the others start from these fits, so dropping saves nothing
UNBLENDED = ("baseline", BLEND, *VOTING_FAMILIES)
PILOT_FOLDS = 5
LINEAR_FAMILIES = ("baseline", "linear", "ridge", "lasso")
# A simpler model is as good when it is worse by less than one standard error, and by at most these shares of the error.
LINEAR_ALLOWANCE, SINGLE_ALLOWANCE = 0.01, 0.001


@dataclass(frozen=True, eq=False)
class Contest:
    """The candidates that were tried, any blend last among them, and their held-out predictions.

    `calibrations`, by position, and the blend's `weights` were learnt on all of those predictions.
    """

    study: Study
    predictions: Predictions
    calibrations: dict[int, Floats]
    weights: Floats | None = None

    def won_by(self, winner: int) -> Study:
        """The study, in which the winner is now the model to hand over."""
        candidates = list(self.study.candidates)
        if winner in self.calibrations:
            candidates[winner] = calibrated_candidate(candidates[winner], self.calibrations[winner])
        return replace(self.study, candidates=candidates)

    def applied_to(self, raw: Predictions) -> Predictions:
        """The same models' predictions for other rows, calibrated and blended as was learnt here."""
        everything = slice(None)
        calibrated = with_settings(self.study.data, raw, [(everything, self.calibrations)])
        if self.weights is not None:
            calibrated = calibrated.beside(mixed(raw, [(everything, self.weights)]))
        return calibrated

    def rule(self, name: str, card: Scorecard) -> Rule:
        """`card` scores these predictions by the metric that chooses."""
        if name != "best":
            return Rule(name, self.study.ranks, card.se)
        return Rule(name, self.study.ranks, None, _allowances(self.study, card))


def is_raced(study: Study) -> bool:
    """Whether the labels decide which fits are made."""
    return study.is_auto or study.races or _stops_boosting(study)


def _stops_boosting(study: Study) -> bool:
    return sum(rounds_of(candidate) is not None for candidate in study.candidates) > 1


def is_calibrated(study: Study) -> bool:
    return (study.chosen_by or study.metric).needs == "probabilities" and any(map(counts_votes, study.candidates))


def hold_contest(study: Study, splits: Splits, keep_scores: bool = False, rule: str = "best") -> Contest:
    study = study.afresh()
    if not is_raced(study):
        return settle(study, study.predict(splits, keep_scores=keep_scores))
    job = study.job(splits, keep_scores=keep_scores)
    if study.is_auto or _stops_boosting(study):
        job = replace(study.job(splits, keep_scores=True), stop_by=_guiding_loss(study))
    if study.races and not study.is_auto:
        tried, predictions = _paired_race(study, job, rule)
    else:
        tried, predictions = race(job, study.options, _heats(study, splits), partial(_clear_losers, study))
    return settle(
        replace(study, candidates=[study.candidates[at] for at in tried], entered=study.candidates), predictions
    )


def _paired_race(study: Study, job: Job, rule: str) -> tuple[list[int], Predictions]:
    """If a candidate fails after others were dropped for trailing it, the race is run again without its lead."""
    fewest = _first_heat(job.splits) if job.stop_by else 1
    heats = [count for count in paired_heats(study, job.splits) if count >= fewest]
    judge = PairedJudge(study, rule, job.splits)
    while True:
        tried, predictions = race(job, study.options, heats, judge)
        card = Scorecard(study.data, predictions, study.chosen_by or study.metric)
        if not (failed := judge.leaders & card.errors.keys()):
            return tried, predictions
        judge = replace(judge, barred=judge.barred | failed, leaders=set())


def settle(study: Study, raw: Predictions) -> Contest:
    """Calibrate and blend the candidates' own predictions. It fits nothing."""
    voters = [at for at, each in enumerate(study.candidates) if counts_votes(each) and at not in raw.errors]
    predictions, calibrations = calibrate(study.data, raw, voters if is_calibrated(study) else [])
    study, blender = replace(study, entered=study.entered or study.candidates), _blender(study, raw)
    if blender is None or np.count_nonzero(weights := blender.weights()) < 2 or not (mix := blender.cross_fitted()):
        return Contest(study, predictions, calibrations)
    blend = blend_candidate(study.candidates, weights, study.data.task == "classification")
    study = replace(study, candidates=[*study.candidates, blend])
    return Contest(study, predictions.beside(mix), calibrations, weights)


def worth_fitting(study: Study) -> Study:
    """For a study that fits every candidate many times: without the rounds of boosting that a choice never reaches."""
    study = replace(study.afresh(), chosen_by=None)
    ladders = [at for at, candidate in enumerate(study.candidates) if rounds_of(candidate)]
    if len(ladders) < 2:
        return study
    boosters = study.only(ladders)
    scheme, _ = settle_scheme("auto", study.data, study.metric, PILOT_FOLDS)
    splits = make_splits(scheme, study.data, study.seed)
    job = replace(boosters.job(splits.part(range(_first_heat(splits))), keep_scores=True), stop_by=_guiding_loss(study))
    unreached = set(ladders) - {ladders[at] for at in race(job, study.options, [], lambda *_: ())[0]}
    return replace(study, candidates=[each for at, each in enumerate(study.candidates) if at not in unreached])


def _guiding_loss(study: Study) -> Metric:
    """What stops boosting, drops losers and weighs the blend. It must be smooth, whatever the study's metric."""
    if study.data.task == "classification":
        return LOG_LOSS
    return study.metric if isinstance(study.metric, MeanLoss) else RMSE


def _blender(study: Study, predictions: Predictions) -> Blender | None:
    """Over the families that have a score. None where the study makes no blend."""
    if not study.is_auto:
        return None
    card = Scorecard(study.data, predictions, _guiding_loss(study))
    families = [
        members for name, members in _families(study, card).items() if name.removesuffix(SUFFIX) not in UNBLENDED
    ]
    return Blender(card, families) if len(families) > 1 else None


def _families(study: Study, card: Scorecard) -> dict[str, list[int]]:
    families: dict[str, list[int]] = {}
    for position in np.flatnonzero(~np.isnan(card.cv)).tolist():
        if study.candidates[position].named_family:
            families.setdefault(study.candidates[position].family, []).append(position)
    return families


def _heats(study: Study, splits: Splits) -> list[int]:
    """One early verdict, as soon as enough rows are in. Early folds in time say too little about the later ones."""
    count = _first_heat(splits)
    return [count] if study.is_auto and study.data.time is None and count < len(splits) else []


def _first_heat(splits: Splits) -> int:
    fewest = 1 if splits.offsets[1] >= LONE_FOLD_ROWS else 2
    return min(max(int(np.searchsorted(splits.offsets, HEAT_ROWS)), fewest), len(splits))


def _clear_losers(study: Study, tried: list[int], so_far: Predictions) -> list[int]:
    """The families that are far behind at their best, and that a blend would not use either."""
    study = replace(study, candidates=[study.candidates[at] for at in tried])
    blender = _blender(study, so_far)
    if blender is None:
        return []
    card, weights = blender.card, blender.weights()
    bests = [min(family, key=lambda at: card.cv[at]) for family in blender.families]
    gaps, errors = gaps_to(card, min(bests, key=lambda at: card.cv[at]), bests)
    behind = gaps > CLEAR_GAP + CLEAR_ERRORS * errors
    losing = (family for family, is_behind in zip(blender.families, behind, strict=True) if is_behind)
    return [
        position
        for family in losing
        if not weights[family].any() and plain_family(study.candidates[family[0]].family) not in FREE_FAMILIES
        for position in family
    ]


def _allowances(study: Study, card: Scorecard) -> Floats | None:
    """For each candidate, how much worse than the best it may score in "auto" and still win, for being simpler."""
    if not study.is_auto or not card.metric.has_row_loss or np.isnan(card.cv).all():
        return None
    losses = card.metric.sign * card.cv
    leader, allowed = int(np.nanargmin(losses)), np.zeros(len(card))
    mean = np.average(card.metric.row_losses(card.target, card.predicted[leader]), weights=card.slot_weights)
    linear = [
        at for name, family in _families(study, card).items() if plain_family(name) in LINEAR_FAMILIES for at in family
    ]
    single = [at for at, each in enumerate(study.candidates) if each.family != BLEND and not np.isnan(losses[at])]
    tiers: Sequence[tuple[list[int], float]] = (single, SINGLE_ALLOWANCE), (linear, LINEAR_ALLOWANCE)
    for tier, most in tiers:
        if tier and leader not in tier:
            share = float(gaps_to(card, leader, [min(tier, key=lambda at: losses[at])])[1][0])
            perfect, best, chance = card.metric.from_mean_loss(mean * np.array([0, 1, 1 + share]))
            allowed[tier] = min(abs(chance - best), most * abs(best - perfect))
    return allowed
