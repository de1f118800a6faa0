"""One estimator of a candidate: a pipeline is a chain of steps."""

import copy
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from inspect import signature
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator

from outsample.core.arrays import Array, Floats
from outsample.core.boosters import fit_model, unfitted_copy
from outsample.core.features import Features, private_copy
from outsample.core.versions import callbacks_of, needs_routing

Estimator = Any
PLAIN = (type(None), bool, int, float, str, np.number, np.bool_)


class Template:
    """An unfitted estimator that is inspected once, however many candidates vary it."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.settings: dict[str, Any] = estimator.get_params(deep=False)
        self._keys: dict[frozenset[str], Hashable] = {}

    def key(self, ignoring: frozenset[str]) -> Hashable:
        if ignoring not in self._keys:
            kept = {name: value for name, value in self.settings.items() if name not in ignoring}
            self._keys[ignoring] = _estimator_key(self.estimator, kept)
        return self._keys[ignoring]

    @cached_property
    def is_plain(self) -> bool:
        """Whether a shallow copy and attribute assignment do what `clone` and `set_params` do."""
        kind = type(self.estimator)
        return getattr(kind, "set_params", None) is BaseEstimator.set_params and all(
            isinstance(value, PLAIN) for value in vars(self.estimator).values()
        )


@dataclass(frozen=True, eq=False, slots=True)
class Step:
    """A template and the parameters that one candidate sets on it. `weighted` steps are fitted with weights.

    A step that holds a whole pipeline gives them to the parts whose prefixes are its `weight_paths`.
    """

    template: Template
    params: Mapping[str, Any]
    weighted: bool = False
    weight_paths: tuple[str, ...] = ("",)

    @property
    def kind(self) -> type:
        return type(self.template.estimator)

    @property
    def settings(self) -> dict[str, Any]:
        return {**self.template.settings, **self.params}

    def __getitem__(self, name: str) -> Any:
        return self.params[name] if name in self.params else self.template.settings[name]

    def key(self, ignoring: Collection[str] = ()) -> Hashable:
        """Equal for steps that are the same apart from the ignored parameters."""
        own = tuple((name, freeze(value)) for name, value in self.params.items() if name not in ignoring)
        return self.template.key(frozenset((*ignoring, *self.params))), own, self.weighted and self.weight_paths

    def build(self, **changes: Any) -> Estimator:
        """A new, unfitted estimator."""
        params, template = {**self.params, **changes}, self.template
        if template.is_plain and all(
            name in template.settings and isinstance(value, PLAIN) for name, value in params.items()
        ):
            # `clone` inspects the constructor's signature, which costs more than a small fit.
            estimator = copy.copy(template.estimator)
            for name, value in params.items():
                setattr(estimator, name, value)
            return estimator
        return copy_with(template.estimator, params)

    @property
    def may_overwrite(self) -> bool:
        """False only when this step is known to leave its input alone."""
        settings = self.settings
        known = self.template.is_plain and self.kind.__module__.startswith(("sklearn.", "outsample."))
        copies = settings.get("copy", True) and settings.get("copy_X", True)
        return not (known and copies and all(isinstance(value, PLAIN) for value in self.params.values()))

    def protect(self, X: Features) -> Features:
        return private_copy(X) if self.may_overwrite else X

    def fit_params(self, weights: Floats | None) -> dict[str, Floats]:
        return {f"{path}sample_weight": weights for path in self.weight_paths if self.weighted and weights is not None}

    def fit(self, X: Features, y: Array, weights: Floats | None, **changes: Any) -> Estimator:
        estimator = self.build(**changes)
        with without_routing(estimator):
            return fit_model(estimator, self.protect(X), y.copy(), self.fit_params(weights))

    def fit_transform(self, X: Features, y: Array, weights: Floats | None) -> tuple[Estimator, Features]:
        """The fitted transformer and what a pipeline would pass on, which can differ from `transform(X)`."""
        transformer = self.build()
        if hasattr(transformer, "fit_transform"):
            with without_routing(transformer):
                return transformer, transformer.fit_transform(self.protect(X), y.copy(), **self.fit_params(weights))
        transformer = self.fit(X, y, weights)
        return transformer, transformer.transform(self.protect(X))


def copy_with(estimator: Estimator, params: Mapping[str, Any]) -> Estimator:
    """A new, unfitted estimator with these parameters changed."""
    fresh = unfitted_copy(estimator)
    if params:  # a frozen estimator is its own copy, and its `set_params` returns nothing
        fresh.set_params(**unfitted_copy(dict(params)))
    return fresh


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def inner_steps(estimator: Estimator) -> list[tuple[str, Estimator]]:
    """The named estimators of anything that is built like a pipeline, whatever its class."""
    steps = getattr(estimator, "steps", None)
    if not isinstance(steps, list | tuple) or not all(isinstance(s, list | tuple) and len(s) == 2 for s in steps):
        return []
    return [(name, step) for name, step in steps if hasattr(step, "fit")]


def weight_paths(estimator: Estimator) -> tuple[str, ...]:
    """Each prefix with which `fit` accepts `sample_weight`: "" for itself, or "ridge__" for a step of a pipeline."""
    parameters = _fit_parameters(type(estimator))  # type: ignore[arg-type]
    if "sample_weight" in parameters:
        return ("",)
    if "**" not in parameters:
        return ()
    if steps := inner_steps(estimator):
        return tuple(f"{name}__{path}" for name, step in steps for path in weight_paths(step))
    if parameters.isdisjoint({"params", "fit_params"}):
        return ()
    if is_estimator(regressor := getattr(estimator, "regressor", None)):
        return weight_paths(regressor)
    inner = getattr(estimator, "estimator", None)
    return ("",) if is_estimator(inner) and "" in weight_paths(inner) else ()


@contextmanager
def without_routing(estimator: Estimator) -> Iterator[None]:
    """Lets fit parameters be addressed by prefix. A pipeline's `transform_input` needs routing, so it is set aside."""
    routed = [(part, part.transform_input) for part in _within(estimator) if needs_routing(part)]
    for part, _ in routed:
        part.transform_input = None
    try:
        with config_context(enable_metadata_routing=False):
            yield
    finally:
        for part, names in routed:
            part.transform_input = names


def _within(estimator: Estimator) -> list[Estimator]:
    return [estimator, *(part for _, step in inner_steps(estimator) for part in _within(step))]


@lru_cache(maxsize=256)
def _fit_parameters(kind: Any) -> frozenset[str]:
    """The names that `fit` takes, and "**" if it takes any."""
    parameters = signature(kind.fit).parameters if hasattr(kind, "fit") else {}
    return frozenset(parameters) | {"**" for each in parameters.values() if each.kind is each.VAR_KEYWORD}


def freeze(value: Any) -> Any:
    """A key that is equal only for parameter values that behave alike."""
    if isinstance(value, PLAIN):
        return type(value), value if value == value else "nan"
    if isinstance(value, list | tuple):
        return type(value), tuple(freeze(item) for item in value)
    if isinstance(value, dict):
        return dict, tuple((freeze(name), freeze(item)) for name, item in value.items())
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.dtype.str, value.shape, value.tobytes()
    return _estimator_key(value, value.get_params(deep=False)) if is_estimator(value) else _Identity(value)


def _estimator_key(estimator: Estimator, settings: dict[str, Any]) -> Any:
    own_clone = getattr(type(estimator), "__sklearn_clone__", None) is not BaseEstimator.__sklearn_clone__
    if own_clone or callbacks_of(estimator):
        return _Identity(estimator)  # it may carry more than its parameters, as a frozen estimator does
    return type(estimator), freeze(settings), freeze(vars(estimator).get("_sklearn_output_config"))


class _Identity:
    """Compares by identity, and keeps the object alive so that its id is not reused."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value
