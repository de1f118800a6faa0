"""A model under comparison."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline

from outsample.core.arrays import Array, Floats, Ints
from outsample.core.boosters import fit_model
from outsample.core.features import Features, private_copy
from outsample.core.fit_params import FitParams
from outsample.core.step import PLAIN, Estimator, Step, Template, copy_with, inner_steps, weight_paths, without_routing
from outsample.core.versions import callbacks_of

PIPELINE_PARAMETERS = {"memory", "steps", "transform_input", "verbose"}  # none changes what the steps compute

BLEND = "blend"  # the family of the candidate whose predictions come from the others'


class Base:
    """An estimator or pipeline that candidates vary, taken apart once.

    `weighted` holds the parameter prefixes ("ridge__", or "" for a bare estimator) of the steps to fit with
    weights. By default those are all the steps that take them. `fit_params` are the user's own arguments to `fit`.
    """

    def __init__(
        self, estimator: Estimator, weighted: frozenset[str] | None = None, fit_params: FitParams | None = None
    ) -> None:
        self.estimator, self.fit_params = estimator, fit_params or FitParams()
        parts = _parts(estimator, "")
        inner = {path: weight_paths(part) for path, part in parts}
        self.weighted = {path + rest for path in inner for rest in inner[path]} if weighted is None else weighted
        self.steps: dict[str, Step] = {}
        for path, part in parts:
            wanted = tuple(rest for rest in inner[path] if path + rest in self.weighted)
            self.steps[path] = Step(Template(part), {}, bool(wanted), wanted)

    @property
    def fits_with_weights(self) -> bool:
        """Whether weights reach the estimator that predicts, and not only the transformers before it."""
        path, estimator = "", self.estimator
        while path not in self.weighted and (steps := inner_steps(estimator)):
            path, estimator = f"{path}{steps[-1][0]}__", steps[-1][1]
        return any(each.startswith(path) for each in self.weighted)

    @property
    def final(self) -> Step:
        return next(reversed(self.steps.values()))

    @property
    def kind_name(self) -> str:
        return self.final.kind.__name__

    @cached_property
    def plain_settings(self) -> dict[str, Any]:
        """The steps' numbers, flags and words, by their full parameter names."""
        settings = ((path + name, value) for path, step in self.steps.items() for name, value in step.settings.items())
        return {name: value for name, value in settings if isinstance(value, PLAIN)}

    def chain(self, params: Mapping[str, Any]) -> tuple[Step, ...] | None:
        """The steps with `params` set on them, or None when a parameter belongs to no step."""
        steps = dict(self.steps)
        for name, value in params.items():
            path = self._owner(name)
            if path is None:
                return None
            step = steps[path]
            steps[path] = Step(
                step.template, {**step.params, name[len(path) :]: value}, step.weighted, step.weight_paths
            )
        return tuple(steps.values())

    def _owner(self, name: str) -> str | None:
        for path, step in self.steps.items():
            if name.startswith(path) and name[len(path) :].partition("__")[0] in step.template.settings:
                return path
        return None


def _parts(estimator: Estimator, path: str) -> list[tuple[str, Estimator]]:
    """The estimators of a plain pipeline, flattened. Any other pipeline may behave differently, so it stays whole."""
    plain = type(estimator) is Pipeline and estimator.get_params(deep=False).keys() <= PIPELINE_PARAMETERS
    if not plain or callbacks_of(estimator) or _is_skipped(estimator.steps[-1][1]):
        return [(path, estimator)]
    steps = [(name, step) for name, step in estimator.steps if not _is_skipped(step)]
    return [part for name, step in steps for part in _parts(step, f"{path}{name}__")]


def _is_skipped(step: Any) -> bool:
    return step is None or isinstance(step, str)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A name, a base and its parameters. The estimator is built on demand, because cloning is slow.

    `params` is what the user sees; `settings` is what is still to be set on `base`. `rank` orders the
    candidates from simplest to most complex. `family` is shared by those that differ only in parameters,
    and `words` names the model in running text. Only a `named_family` prepares the columns and leaves some out.
    """

    name: str
    base: Base
    params: Mapping[str, Any]
    settings: Mapping[str, Any]
    rank: int = 0
    family: str = ""
    words: str = ""
    named_family: bool = False

    @cached_property
    def chain(self) -> tuple[Step, ...] | None:
        """The transformers and then the final estimator."""
        return self.base.chain(self.settings)

    def build(self) -> Estimator:
        if "" in self.base.steps and self.chain:
            return self.chain[0].build()
        return copy_with(self.base.estimator, self.settings)

    def fit(self, X: Features, y: Array, weights: Floats | None = None, rows: Ints | None = None) -> Estimator:
        """The model that a user would get by building and fitting this candidate on these `rows` of their table."""
        estimator, given = self.build(), self.base.fit_params
        names = ("sample_weight" if given.routed else f"{path}sample_weight" for path in self.base.weighted)
        params = given.at(rows) | ({} if weights is None else dict.fromkeys(names, weights))
        if not self.chain or any(step.may_overwrite for step in self.chain):
            X = private_copy(X)
        if given.routed:
            with config_context(enable_metadata_routing=True):
                return estimator.fit(X, y.copy(), **params)
        with without_routing(estimator):
            return fit_model(estimator, X, y.copy(), params)
