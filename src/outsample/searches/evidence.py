"""What a search keeps in order to give `estimate_` when it is asked for."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from outsample.core.errors import InputError
from outsample.core.given_splits import leak_notes
from outsample.core.predictions import Predictions
from outsample.core.schemes import describe_scheme
from outsample.engine.job import Job, Options
from outsample.evidence.estimate import Estimate, estimate_choice
from outsample.fitting.choice import Choice, Design
from outsample.fitting.crowding import needs_a_fit
from outsample.fitting.study import Study
from outsample.metrics.rules import Rule
from outsample.metrics.scorecard import Scorecard
from outsample.searches.scoring import Scoring

CONFIDENCE_LEVEL = 0.95


class Evidence:
    """The estimate, the way to compute it, or the reason why there is none."""

    def __init__(self, state: Estimate | Callable[[], Estimate] | str) -> None:
        self._state = state

    def settled(self) -> Estimate | str:
        if callable(self._state):
            try:
                self._state = self._state()
            except InputError as error:
                self._state = str(error).rstrip(".")
        return self._state

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled search holds the estimate, and not the training targets behind it."""
        return Evidence, (self.settled(),)


def keep_evidence(
    job: Job, scoring: Scoring, predictions: Predictions, groups: Any, rule: Rule, winner: int
) -> Evidence:
    metric = scoring.metric(job.data.target)
    if metric is None:
        return Evidence("the metric is not one of outsample's built-in metrics")
    data = scoring.rows(job.data)
    # The caller may change its arrays afterwards.
    X = deepcopy(data.X) if needs_a_fit(data) else np.empty((0, len(data.columns)))
    data = replace(data, X=X, target=data.target.with_values(data.target.values.copy()))
    if groups is not None:
        data = replace(data, groups=pd.factorize(np.ravel(groups), use_na_sentinel=False)[0], unit="groups")
    study = Study(data, job.candidates, metric, 0, CONFIDENCE_LEVEL, Options(n_jobs=1, progress=False))
    return Evidence(partial(_estimate, study, predictions, rule, winner))


def _estimate(study: Study, predictions: Predictions, rule: Rule, winner: int) -> Estimate:
    splits, card = predictions.splits, Scorecard(study.data, predictions, study.metric)
    if winner in card.errors:
        raise InputError(f"the best candidate has no score here: {card.errors[winner]}")
    design = Design(splits, splits, describe_scheme(splits, splits, study.data), tuple(leak_notes(splits, study.data)))
    return estimate_choice(study, Choice(design, card, rule, winner, study.seed))
