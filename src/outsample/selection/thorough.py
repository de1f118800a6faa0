"""The slower questions about a selection: would more data help, and could chance have done as well?"""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from outsample.core.notes import Note
from outsample.fitting.choice import Choice, Design
from outsample.fitting.study import Study
from outsample.render.result import Result
from outsample.selection.chosen import Chosen
from outsample.studies.batches import time_order
from outsample.studies.learning_curve.call import LearningCurve
from outsample.studies.learning_curve.points import Curve, settle_sizes
from outsample.studies.shuffle_test.call import ShuffleTest
from outsample.studies.shuffle_test.rechoosing import Shuffling

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHUFFLES = 199
ENSEMBLES = ("Forest", "Boost", "ExtraTrees", "Bagging")


@dataclass(frozen=True, eq=False, repr=False)
class _Finished(Result):
    """A result that no longer needs its rows."""

    sentence: str
    table: pd.DataFrame
    notes: tuple[Note, ...]
    metric_words: str

    @property
    def reading(self) -> str:
        return self.sentence


@dataclass(frozen=True, eq=False, repr=False)
class KeptCurve(_Finished):
    """The chosen model's learning curve, with the members that `learning_curve` gives."""

    sign: int
    doubling: pd.DataFrame
    more_data_helps: bool | None

    def plot(self) -> "Figure":
        from outsample.studies.plots import learning_curves

        return learning_curves(self.table, self.metric_words, self.sign)

    def _fields(self) -> dict[str, Any]:
        return {"doubling": self.doubling, "more_data_helps": self.more_data_helps}


@dataclass(frozen=True, eq=False, repr=False)
class KeptShuffles(_Finished):
    """The shuffle test of the whole choice, with the members that `shuffle_test` gives."""

    score: float
    p_value: float
    null_scores: Any

    def plot(self) -> "Figure":
        from outsample.studies.plots import null_distribution

        return null_distribution(self.null_scores, self.score, self.p_value, self.metric_words)

    def _fields(self) -> dict[str, Any]:
        return {"score": self.score, "p_value": self.p_value, "null_scores": self.null_scores}


@dataclass(frozen=True, eq=False)
class Thorough:
    learning_curve: KeptCurve
    shuffle_test: KeptShuffles


def thorough(chosen: Chosen) -> Thorough:
    chosen.require_rows("Running the learning curve and the shuffle test")
    study, choice, metric = replace(chosen.study, notes=()), chosen.choice, chosen.study.metric
    design = replace(choice.design, notes=())
    curve = _curve(study.only([choice.winner]), design)
    test = _shuffles(study, replace(choice, design=design), _shuffle_count(chosen))
    return Thorough(
        KeptCurve(
            curve.reading, curve.table, curve.notes, metric.label, metric.sign, curve.doubling, curve.more_data_helps
        ),
        KeptShuffles(test.reading, test.table, test.notes, metric.label, test.score, test.p_value, test.null_scores),
    )


def _curve(study: Study, design: Design) -> LearningCurve:
    splits = design.splits
    sizes = settle_sizes(None, min(len(splits.train(index)) for index in range(len(splits))))
    points = Curve(study, splits, sizes, time_order(study.data, design.scheme)).points()
    return LearningCurve(study, design, list({point.size: point for point in points}.values()))


def _shuffles(study: Study, choice: Choice, count: int) -> ShuffleTest:
    working = study.only([at for at in range(len(study.candidates)) if at not in choice.card.errors])
    shuffling = Shuffling(working, choice.design, choice.rule.name, 1.0)
    return ShuffleTest(study, choice, shuffling, shuffling.run(count))


def _shuffle_count(chosen: Chosen) -> int:
    """Each shuffle repeats the whole selection, so ensembles get the fewest that can reach the level."""
    fewest = math.ceil(round(1 / (1 - chosen.study.confidence_level), 9)) - 1
    slow = any(word in candidate.base.kind_name for candidate in chosen.study.candidates for word in ENSEMBLES)
    return max(fewest, 1 if slow else SHUFFLES)
