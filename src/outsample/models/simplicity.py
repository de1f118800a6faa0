"""Which candidates are simpler than which."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from outsample.core.boosters import booster_library
from outsample.core.candidate import Base

# +1 where a larger value is more flexible, -1 where it is simpler. Earlier parameters count first.
CAPACITY = {
    "degree": 1,
    "n_components": 1,
    "size": 1,
    "k": 1,
    "n_features_to_select": 1,
    "n_knots": 1,
    "max_depth": 1,
    "max_leaf_nodes": 1,
    "depth": 1,
    "num_leaves": 1,
    "max_leaves": 1,
    "n_neighbors": -1,
    "radius": -1,
    "alpha": -1,
    "ccp_alpha": -1,
    "reg_alpha": -1,
    "reg_lambda": -1,
    "l2_regularization": -1,
    "l2_leaf_reg": -1,
    "C": 1,
    "gamma": 1,
    "min_samples_leaf": -1,
    "min_samples_split": -1,
    "min_child_samples": -1,
    "min_child_weight": -1,
    "n_estimators": 1,
    "iterations": 1,
    "max_iter": 1,
    "learning_rate": 1,
    "max_features": 1,
}
_ORDER = {name: place for place, name in enumerate(CAPACITY)}


def simplicity_ranks(candidates: Sequence[tuple[str, Base, Mapping[str, Any]]]) -> list[int]:
    """Rank (family, base, settings) from 0: families in the order listed, and by capacity within each."""
    families: dict[str, list[int]] = {}
    for position, (family, _, _) in enumerate(candidates):
        families.setdefault(family, []).append(position)
    ranks = [0] * len(candidates)
    ordered = (at for members in families.values() for at in _by_capacity(members, candidates))
    for rank, position in enumerate(ordered):
        ranks[position] = rank
    return ranks


def _by_capacity(members: list[int], candidates: Sequence[tuple[str, Base, Mapping[str, Any]]]) -> list[int]:
    bases = {candidates[at][1] for at in members}
    names = {name for at in members for name in candidates[at][2]}
    if len(bases) > 1:
        names.update(name for base in bases for name in base.plain_settings)
    boosted = any(booster_library(base.final.template.estimator) for base in bases)
    signs = CAPACITY | {"gamma": -1} if boosted else CAPACITY  # there it is the least gain of a split
    known = sorted((_ORDER[short], name, signs[short]) for name in names if (short := _short(name)) in CAPACITY)

    def capacity(at: int) -> list[float]:
        _, base, settings = candidates[at]
        values = (settings[name] if name in settings else base.plain_settings.get(name, 0) for _, name, _ in known)
        return [sign * _as_number(value) for value, (_, _, sign) in zip(values, known, strict=True)]

    return sorted(members, key=capacity)


def _short(name: str) -> str:
    return name.rpartition("__")[2]


def _as_number(value: Any) -> float:
    """None and "all" mean no limit. Other words have no order, so they keep the order given."""
    if isinstance(value, float | int | Real):
        return float(value)
    return math.inf if value is None or (isinstance(value, str) and value == "all") else 0.0
