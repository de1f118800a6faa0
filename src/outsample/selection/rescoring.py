"""Further estimates for a chosen model, from predictions that are already there."""

from dataclasses import replace

import numpy as np

from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.metric import Metric
from outsample.core.outputs import align_scores
from outsample.evidence.corrected import choose_again, corrected_interval
from outsample.evidence.draws import Rescored, make_draws
from outsample.evidence.estimate import Estimate, make_estimate
from outsample.evidence.locked import locked_interval
from outsample.fitting.choice import Choice
from outsample.fitting.crowding import crowding
from outsample.fitting.study import Study
from outsample.metrics.baseline import guess
from outsample.metrics.scorecard import Scorecard
from outsample.selection.chosen import Chosen


def rescored_guess(study: Study, choice: Choice) -> Rescored:
    """Guessing, on the same splits and draws as the candidates."""
    card = Scorecard(study.data, guess(study.data, choice.design.splits, study.metric), study.metric)
    return Rescored(card, choice.rescored.draws)


def estimate_guess(study: Study, choice: Choice, guessed: Rescored) -> Estimate:
    interval = corrected_interval(guessed, 0, np.zeros(len(guessed.draws.counts), int), study.confidence_level)
    return make_estimate(study, choice, interval, "corrected", study.metric, "guessing")


def estimate_in(chosen: Chosen, metric: Metric) -> Estimate:
    """The winner's estimate in another metric. Each draw still chooses by the metric of the study."""
    study, choice = chosen.study, chosen.choice
    predictions = choice.card.predictions
    if metric.uses_scores and predictions.scores is None:
        raise InputError(f"No class scores were kept for the {metric.label}. Run `select` with it as the metric.")
    predictions = replace(predictions, values=chosen.cut(predictions.values, predictions.scores))
    card = Scorecard(study.data, predictions, metric)
    if choice.winner in card.errors:
        raise InputError(f"The chosen model cannot be scored in that way: {card.errors[choice.winner]}.")
    rescored = Rescored(card, choice.rescored.draws.enough_for(metric))
    choices = choose_again(choice.rescored, choice.rule)[: len(rescored.draws.counts)]
    interval = corrected_interval(rescored, choice.winner, choices, study.confidence_level, crowding(study, choice))
    return make_estimate(study, choice, interval, "corrected", metric, chosen.candidate.name)


def estimate_locked(chosen: Chosen, locked: Dataset) -> Estimate:
    study = chosen.study
    predictions = chosen.predictions(locked.X)
    if predictions.scores is not None:  # the locked rows may hold a class that the model never saw
        seen, probabilistic = np.arange(study.data.target.n_classes), bool(predictions.probabilistic[0])
        scores = align_scores(predictions.scores, seen, locked.target.n_classes, probabilistic)
        predictions = replace(predictions, scores=scores)
    card = Scorecard(locked, predictions, study.metric)
    if (study.metric.ranks_rows and not card.folds_with_pairs.any()) or card.errors:
        raise InputError(f"The {study.metric.label} is undefined on the {len(locked):,} test rows. Lock more rows.")
    interval, method = locked_interval(Rescored(card, make_draws(card, study.rng("locked"))), study.confidence_level)
    return make_estimate(study, chosen.choice, interval, method, study.metric, chosen.candidate.name)
