"""Choosing among a study's candidates on its rows: the step that nested intervals and checks repeat."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from outsample.core.errors import InputError, require_choice
from outsample.core.given_splits import leak_notes
from outsample.core.notes import Note, counted
from outsample.core.schemes import DEFAULT_FOLDS, MOST_FOLDS, describe_scheme, is_given, make_splits, settle_scheme
from outsample.core.seeds import stream
from outsample.core.splits import Splits
from outsample.evidence.draws import Rescored, make_draws
from outsample.fitting.study import Study
from outsample.metrics.rules import RULES, Rule
from outsample.metrics.scorecard import Scorecard
from outsample.models.traits import shared_traits

MOST_COSTLY_FOLDS = 25


@dataclass(frozen=True, eq=False)
class Design:
    """A study's splits, the settled scheme that made them, and both in plain words."""

    scheme: Any
    splits: Splits
    words: str
    notes: tuple[Note, ...]


@dataclass(frozen=True, eq=False)
class Choice:
    """The cross-validated scores, the rule, and the position of the candidate that it picked."""

    design: Design
    card: Scorecard
    rule: Rule
    winner: int
    seed: int = 0
    crowding: dict[int, float] = field(default_factory=dict)  # by position, filled in when an interval needs it

    @cached_property
    def rescored(self) -> Rescored:
        """The scores under the bootstrap draws that the interval and all comparisons share."""
        return Rescored(self.card, make_draws(self.card, stream(self.seed, "draws")))


def make_design(study: Study, cv: Any) -> Design:
    scheme, notes = settle_scheme(cv, study.data, study.metric, study.folds or _most_folds(study))
    splits = make_splits(scheme, study.data, study.seed)
    if is_given(scheme):
        notes += leak_notes(splits, study.data)
    return Design(scheme, splits, describe_scheme(scheme, splits, study.data), tuple(notes))


def _most_folds(study: Study) -> int:
    """Extra folds help models that fit a weight to every column."""
    traits = shared_traits(study.candidates)
    return DEFAULT_FOLDS if traits.local else MOST_COSTLY_FOLDS if traits.costly else MOST_FOLDS


def choose(study: Study, design: Design, rule: str = "best", *, keep_scores: bool = False) -> Choice:
    require_choice("rule", rule, RULES)
    card = study.score(design.splits, keep_scores=keep_scores)
    require_a_score(study, card.errors)
    settled = Rule(rule, study.ranks, None if rule == "best" else card.se)
    return Choice(design, card, settled, int(settled.choose(study.metric.sign * card.cv)), study.seed)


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
