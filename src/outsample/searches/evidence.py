"""What a search keeps in order to give `estimate_` when it is asked for."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from outsample.core.candidate import Candidate
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.given_splits import leak_notes
from outsample.core.predictions import Predictions
from outsample.engine.job import Job, Options
from outsample.evidence.choice import Choice
from outsample.evidence.estimate import Estimate
from outsample.evidence.evidence import Evidence, subject_of, without_features
from outsample.fitting.crowding import needs_a_fit, with_crowding
from outsample.metrics.rules import Rule
from outsample.searches.scoring import Scoring


class PendingEstimate:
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
        return PendingEstimate, (self.settled(),)


def keep_evidence(
    job: Job, scoring: Scoring, predictions: Predictions, groups: Any, rule: Rule, winner: int
) -> PendingEstimate:
    metric = scoring.metric(job.data.target)
    if metric is None:
        return PendingEstimate("the metric is not one of outsample's built-in metrics")
    data = scoring.rows(job.data)
    # The caller may change its arrays afterwards.
    X = deepcopy(data.X) if needs_a_fit(data) else np.empty((0, len(data.columns)))
    data = replace(data, X=X, target=data.target.with_values(data.target.values.copy()))
    if groups is not None:
        data = replace(data, groups=pd.factorize(np.ravel(groups), use_na_sentinel=False)[0], unit="groups")
    rows, names = without_features(data), tuple(candidate.name for candidate in job.candidates)
    choice = Choice(Evidence(rows, predictions, names, metric), rule, winner)
    return PendingEstimate(partial(_estimate, choice, data, job.candidates[winner]))


def _estimate(choice: Choice, data: Dataset, winner: Candidate) -> Estimate:
    evidence = replace(choice.evidence, subject=subject_of(data, leak_notes(choice.evidence.predictions.splits, data)))
    return with_crowding(
        replace(choice, evidence=evidence), data, [winner], Options(n_jobs=1, progress=False)
    ).estimate()
