"""The checks that fit again: what the score would be if a suspicion were true."""

import math
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from outsample.checks.cases import name_rows
from outsample.checks.follow_up import CENSORING, follow_up_columns, follow_up_words
from outsample.checks.giveaways import giveaway_columns, giveaway_words
from outsample.checks.suspects import Suspects, possible_groups, possible_times
from outsample.checks.table import named
from outsample.core.candidate import BLEND
from outsample.core.errors import InputError
from outsample.core.features import Features, is_frame, private_copy, take_columns, take_rows
from outsample.core.folds import Folds
from outsample.core.forward import Forward
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.core.schemes import Design, is_given
from outsample.evidence.choice import Choice
from outsample.fitting.choice import choose, make_design
from outsample.fitting.crowding import with_crowding
from outsample.fitting.study import Study
from outsample.metrics.builtin import MAE
from outsample.models.traits import shared_traits
from outsample.render.text import figures, number, rounded
from outsample.selection.grid_edges import edge_notes, error_size

FEWEST_FOLDS, MOST_FOLDS = 3, 5
STANDARD_ERRORS = 2
LEAST_WORSENING = 1.15  # times the error
LEAST_GLIMPSE = 0.12  # of the error
GIVEAWAY_WORSENING = 2.0
NEGLIGIBLE = 1e-6  # of the error of guessing
MOST_HEAVY, ROWS_PER_HEAVY = 5, 50


def second_opinions(study: Study, design: Design, choice: Choice) -> list[Note]:
    """Notes on columns that give the target away, rows that sway the score, hidden groups, and the grid."""
    study = replace(study, locked=None, options=replace(study.options, checkpoint=None))
    notes: list[Note] = []
    for opinion in (_giveaway, _follow_up, _heavy_rows, _other_groups):
        # A question that these rows cannot answer is no reason to withhold the main result.
        with suppress(InputError):
            notes.extend(opinion(study, design, choice))
    return notes + edge_notes(study, choice)


def _giveaway(study: Study, design: Design, choice: Choice) -> Iterator[Note]:
    columns = giveaway_columns(study.data)
    if not columns:
        return
    blinded, other = _without(study, design, choice, columns)
    if _clearly_worse(study.metric, choice, other, GIVEAWAY_WORSENING):
        it, it_is = ("it", "it is") if len(columns) == 1 else ("them", "they are")
        message = (
            f"{giveaway_words(study.data, columns)}: the {study.metric.label} is {_score(study, choice)} "
            f"with {it} and {_score(blinded, other)} without. The first applies only if {it_is} known when you "
            f"predict. If not, the second applies: drop {it} and run again."
        )
        yield Note("giveaway", message, "verdict")


def _follow_up(study: Study, design: Design, choice: Choice) -> Iterator[Note]:
    if columns := follow_up_columns(study.data):
        blinded, other = _without(study, design, choice, columns)
        it = "it" if len(columns) == 1 else "them"
        message = (
            f"{follow_up_words(study.data, columns)}. Without {it} the {study.metric.label} is "
            f"{_score(blinded, other)}, not {_score(study, choice)}: drop {it} and run again. {CENSORING}"
        )
        yield Note("follow_up", message, "verdict")


def _without(study: Study, design: Design, choice: Choice, columns: list[Hashable]) -> tuple[Study, Choice]:
    blinded = study.on(replace(study.data, X=_flattened(study.data.X, columns)))
    return choose(blinded, design, choice.rule.name)


def _heavy_rows(study: Study, design: Design, choice: Choice) -> Iterator[Note]:
    """The fewest rows that carry most of the loss, if they are few. They are often slips, or no cases at all."""
    data, card = study.data, choice.evidence.card.pick([choice.winner])
    if data.task != "regression":
        return
    rows = card.predictions.rows
    errors = np.abs(card.predictions.values[0] - card.target.values)
    kind, sizes = ("absolute", errors) if study.metric == MAE else ("squared", errors**2)
    losses = np.bincount(rows, sizes if card.slot_weights is None else sizes * card.slot_weights)
    order = np.argsort(-losses, kind="stable")[:MOST_HEAVY]
    count = 1 + int(np.searchsorted(losses[order].cumsum(), losses.sum() / 2, side="right"))
    if count > min(MOST_HEAVY, np.count_nonzero(losses) / ROWS_PER_HEAVY) or np.isclose(
        errors.max(), 0, atol=1e-9 * np.ptp(card.target.values)
    ):
        return
    heavy = np.flatnonzero(losses >= losses[order[count - 1]] / 2)  # with any others that are nearly as bad
    heavy = heavy[np.argsort(-losses[heavy], kind="stable")]
    others = np.flatnonzero(~np.isin(rows, heavy))
    rest = float(card.score_slots(others, card.slot_weights)[0])
    carries, it = ("row carries", "it") if len(heavy) == 1 else ("rows carry", "them")
    message = (
        f"Just {len(heavy)} {carries} {losses[heavy].sum() / losses.sum():.0%} of the {kind} error "
        f"({name_rows(data.X, heavy, data.rows, data.n_given)}). On the others the {study.metric.label} is "
        f"{number(rest)}. Check {it} for slips."
    )
    yield Note("heavy_rows", message, "verdict")


def _flattened(X: Features, columns: list[Hashable]) -> Features:
    """The features with these columns made constant, since a pipeline may ask for them by name or position."""
    if not is_frame(X):
        X = private_copy(X)
        X[:, columns] = X[0, columns]
        return X
    first = take_rows(take_columns(X, columns), np.zeros(len(X), dtype=np.intp))
    if not isinstance(X, pd.DataFrame):
        return X.with_columns(first)
    X = private_copy(X)
    X[columns] = first.set_axis(X.index)
    return X


def _other_groups(study: Study, design: Design, choice: Choice) -> Iterator[Note]:
    if found := _first_worse(study, design, choice, possible_groups(study.data, study.notes), Folds(_folds(design))):
        name, scores = found
        message = (
            f"The estimate is for rows whose {named(study.data.X, [name])} the model has seen before. "
            f"On unseen values {scores}. If new rows bring new values, group by it."
        )
        yield Note("possible_groups", message, "verdict")


def worse_in_future(study: Study, design: Design, choice: Choice) -> tuple[Hashable, str] | None:
    """A column of dates by which the latest rows are predicted clearly worse, and both scores in words."""
    if isinstance(design.scheme, Forward):
        return None
    study = replace(study, locked=None, options=replace(study.options, checkpoint=None))
    with suppress(InputError):
        return _first_worse(study, design, choice, possible_times(study.data), Forward(_folds(design)))
    return None


def _first_worse(
    study: Study, design: Design, choice: Choice, suspects: Suspects, scheme: Folds | Forward
) -> tuple[Hashable, str] | None:
    """The first suspect column under which the winner does clearly worse, and both scores in words."""
    if is_given(design.scheme):
        return None
    single = _best_single(study, choice)
    for name, data in suspects:
        alone = study.only([single.winner]).on(data)
        if not _may_be_worse(alone, float(single.evidence.card.cv[single.winner]), scheme):
            continue
        alone, other = choose(alone, make_design(alone, scheme))
        if _clearly_worse(study.metric, single, other, LEAST_WORSENING):
            return name, f"the {study.metric.label} is {_score(alone, other)}, not {_score(study, choice)}"
    return None


def _best_single(study: Study, choice: Choice) -> Choice:
    """For a blend, its best rival stands in. It tells as much about the rows, in a fraction of the time."""
    losses = choice.deciding.metric.sign * choice.deciding.card.cv
    others = [at for at in np.argsort(losses).tolist() if at != choice.winner and not np.isnan(losses[at])]
    return replace(choice, winner=others[0]) if others and study.candidates[choice.winner].family == BLEND else choice


def _may_be_worse(alone: Study, usual: float, scheme: Folds | Forward) -> bool:
    """A quick look for a costly family. It trains on fewer rows, which tends to overstate the worsening."""
    if not alone.candidates[0].named_family or not shared_traits(alone.candidates).costly:
        return True
    score = alone.score(make_design(alone, Forward(1) if isinstance(scheme, Forward) else Folds(2)).splits).cv[0]
    return not alone.metric.sign * (score - usual) < LEAST_GLIMPSE * error_size(alone.metric, usual)


def _folds(design: Design) -> int:
    return min(max(len(design.splits), FEWEST_FOLDS), MOST_FOLDS)


def _score(study: Study, choice: Choice) -> str:
    """Corrected for the choice and rounded, as the headline is."""
    estimate = with_crowding(choice, study.data, [study.candidates[choice.winner]], study.options).estimate()
    return rounded(estimate.value, figures(estimate))


def _clearly_worse(metric: Metric, first: Choice, second: Choice, factor: float) -> bool:
    """Whether the second score is worse by more than chance, and its error is `factor` times as large."""
    scores = [float(each.evidence.card.cv[each.winner]) for each in (first, second)]
    noise = math.hypot(*(np.nan_to_num(each.evidence.card.se[each.winner]) for each in (first, second)))
    worsening = metric.sign * (scores[1] - scores[0])
    error = error_size(metric, scores[0])
    if worsening <= max(STANDARD_ERRORS * noise, (factor - 1) * error):
        return False
    # Between two exact fits, one's rounding error may be many times the other's.
    return not worsening <= NEGLIGIBLE * error_size(metric, float(first.evidence.guessing.card.cv[0]))
