"""Column selectors: one ranking of the columns serves every number to keep."""

import copy
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import RFE, SelectFdr, SelectFpr, SelectFwe, SelectKBest, SelectPercentile

from outsample.core.features import Features, private_copy
from outsample.core.step import Estimator, Step
from outsample.core.versions import is_untested
from outsample.shortcuts.chains import Chain, split_steps
from outsample.shortcuts.counts import is_count
from outsample.shortcuts.protocol import ANY, NUMBER, Verified, is_verified

ROUTE_SUFFIX = ", columns ranked once"
_SIZES = {
    SelectKBest: "k",
    SelectPercentile: "percentile",
    **dict.fromkeys((SelectFdr, SelectFpr, SelectFwe), "alpha"),
    RFE: "n_features_to_select",
}
VERIFIED: dict[type, Verified] = {kind: {"score_func": ANY, size: ("all", *NUMBER)} for kind, size in _SIZES.items()}
VERIFIED[RFE] = {
    **dict.fromkeys(("estimator", "importance_getter"), ANY),
    "n_features_to_select": (int, np.integer),
    "step": (1,),  # a longer one is cut short at the end, to land on the number that is wanted
    "verbose": (0,),
}


@dataclass(frozen=True, eq=False)
class Ranked:
    """Rows as they came, with a selector that was fitted on the training rows."""

    X: Features
    selector: Estimator


class RankColumns(BaseEstimator):
    """Fits `selector`, which keeps the fewest columns if it is an RFE."""

    def __init__(self, selector: Estimator) -> None:
        self.selector = selector

    def fit_transform(self, X: Features, y: Any, **params: Any) -> Ranked:
        return Ranked(X, self.selector.fit(private_copy(X), y, **params))

    def transform(self, X: Features) -> Ranked:
        return Ranked(X, self.selector)


class BestColumns(BaseEstimator):
    """What `selector` would give, from the shared ranking."""

    def __init__(self, selector: Estimator) -> None:
        self.selector = selector

    def fit_transform(self, ranked: Ranked, y: Any) -> Features:
        name = _SIZES[type(self.selector)]
        self.fitted_, size = copy.copy(ranked.selector), getattr(self.selector, name)
        setattr(self.fitted_, name, size)
        if type(self.selector) is RFE:
            self.fitted_.support_ = ranked.selector.ranking_ <= 1 + size - ranked.selector.n_features_to_select
        return self.transform(ranked)

    def transform(self, ranked: Ranked) -> Features:
        return self.fitted_.transform(ranked.X)


def share_rankings(chains: Sequence[Chain]) -> list[Chain]:
    return split_steps(chains, _varied, _split)


def _varied(step: Step) -> Collection[str] | None:
    if step.kind not in _SIZES or not is_verified(step, VERIFIED[step.kind]):
        return None
    return (_SIZES[step.kind],) if step.kind is not RFE or is_count(step[_SIZES[RFE]]) else None


def _split(steps: list[Step]) -> tuple[Estimator, list[Estimator]] | None:
    selectors = [step.build() for step in steps]
    try:
        for selector in selectors:
            selector._validate_params()
    except (ValueError, AttributeError):
        return None
    if len(steps) < 2 or (is_untested(steps[0].kind) and not _agrees(selectors)):
        return None
    return _parts(selectors)


def _parts(selectors: list[Estimator]) -> tuple[Estimator, list[Estimator]]:
    first = min(selectors, key=lambda selector: getattr(selector, _SIZES[RFE], 0))
    return RankColumns(first), [BestColumns(selector) for selector in selectors]


def _agrees(selectors: list[Estimator]) -> bool:
    """Whether a made-up table gives what the real selectors give."""
    X, y = np.random.default_rng(0).random((40, 12)), np.arange(40) % 2
    X[:, :4] += y[:, None]
    try:
        shared, rests = clone(_parts(selectors))
        ranked = shared.fit_transform(X, y)
        return all(np.array_equal(rest.fit_transform(ranked, y), rest.selector.fit_transform(X, y)) for rest in rests)
    except Exception:
        return False
