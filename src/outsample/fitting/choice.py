"""Choosing among a study's candidates on its rows: the step that nested intervals and checks repeat."""

from collections import Counter
from dataclasses import replace
from typing import Any

from outsample.core.errors import InputError, require_choice
from outsample.core.given_splits import leak_notes
from outsample.core.notes import Note, counted
from outsample.core.predictions import Predictions
from outsample.core.schemes import (
    DEFAULT_FOLDS,
    MOST_FOLDS,
    Design,
    describe_scheme,
    is_given,
    make_splits,
    settle_scheme,
)
from outsample.evidence.choice import Choice
from outsample.evidence.evidence import Evidence, subject_of, without_features
from outsample.fitting.contest import hold_contest
from outsample.fitting.study import Study
from outsample.metrics.rules import RULES
from outsample.models.traits import shared_traits

MOST_COSTLY_FOLDS = 25


def make_design(study: Study, cv: Any) -> Design:
    metric = study.chosen_by if study.chosen_by and study.chosen_by.ranks_rows else study.metric
    scheme, notes = settle_scheme(cv, study.data, metric, study.folds or _most_folds(study))
    splits = make_splits(scheme, study.data, study.seed)
    if is_given(scheme):
        notes += leak_notes(splits, study.data)
    return Design(scheme, splits, describe_scheme(scheme, splits, study.data), tuple(notes))


def _most_folds(study: Study) -> int:
    """Extra folds help models that fit a weight to every column."""
    traits = shared_traits(study.candidates)
    return DEFAULT_FOLDS if traits.local else MOST_COSTLY_FOLDS if traits.costly else MOST_FOLDS


def choose(study: Study, design: Design, rule: str = "best", *, keep_scores: bool = False) -> tuple[Study, Choice]:
    """The study with the candidates that the choice counts positions in, which may be fewer or more; and the choice."""
    require_choice("rule", rule, RULES)
    contest = hold_contest(study, design.splits, keep_scores, rule)
    evidence = evidence_from(study, design, contest.predictions, contest.study.names)
    card = replace(evidence, metric=study.chosen_by).card if study.chosen_by else evidence.card
    require_a_score(contest.study, card.errors)
    settled = contest.rule(rule, card)
    winner = int(settled.choose(card.metric.sign * card.cv))
    return contest.won_by(winner), Choice(evidence, settled, winner, study.chosen_by)


def evidence_from(study: Study, design: Design, predictions: Predictions, names: list[str]) -> Evidence:
    rows, subject = without_features(study.data), subject_of(study.data, design.notes)
    return Evidence(
        rows,
        predictions,
        tuple(names),
        study.metric,
        study.seed,
        study.confidence_level,
        subject,
        cutting=study.cutting,
    )


def require_a_score(study: Study, errors: dict[int, str]) -> None:
    """Raise when every candidate failed."""
    if len(errors) == len(study.candidates):
        raise InputError(f"No candidate could be scored. {_reasons(study, errors)}")


def failure_notes(study: Study, errors: dict[int, str]) -> list[Note]:
    if not errors:
        return []
    return [Note("candidates_failed", f"{counted(len(errors), 'candidate')} failed. {_reasons(study, errors)}")]


def _reasons(study: Study, errors: dict[int, str], limit: int = 2) -> str:
    first = {reason: position for position, reason in reversed(errors.items())}
    sentences = []
    for reason, count in Counter(errors.values()).most_common(limit):
        others = f" and {count - 1} more" if count > 1 else ""
        sentences.append(f"`{study.candidates[first[reason]].name}`{others}: {reason.rstrip('.')}.")
    return " ".join(sentences)
