"""From the `models` argument to Candidates."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, ParameterSampler, RandomizedSearchCV
from sklearn.utils import get_tags

from outsample.core.boosters import booster_library
from outsample.core.candidate import Base, Candidate
from outsample.core.errors import InputError, unknown
from outsample.core.step import Estimator, copy_with, is_estimator
from outsample.core.target import Task
from outsample.core.versions import respell
from outsample.models.booster_settings import aliases, boosters_in, require_parameter, silence, spellings
from outsample.models.grid import Grid, grid
from outsample.models.simplicity import simplicity_ranks

Entry = tuple[str | None, Grid | str]
"""The user's name for some models, if any, and their grid or the name of their family."""


def read_models(models: Any, seed: int, name: str | None = None) -> list[Entry]:
    """Flatten the `models` argument."""
    if isinstance(models, str | Grid):
        return [(name, models)]
    if isinstance(models, GridSearchCV | RandomizedSearchCV):
        return [(name, search_grid(models, seed))]
    if is_estimator(models) and hasattr(models, "fit"):
        return [(name, Grid(models))]
    if isinstance(models, Mapping | list | tuple) and len(models):
        named = models.items() if isinstance(models, Mapping) else ((name, model) for model in models)
        return [entry for key, model in named for entry in read_models(model, seed, None if key is None else str(key))]
    hint = f" Did you mean {models.__name__}()?" if isinstance(models, type) else ""
    raise InputError(
        "`models` comes first, and must be an estimator, a grid, a family name, 'auto', or a list or dict of "
        f"these that is not empty. It is {type(models).__name__}.{hint}"
    )


def search_grid(search: GridSearchCV | RandomizedSearchCV, seed: int) -> Grid:
    if isinstance(search, GridSearchCV):
        return grid(search.estimator, search.param_grid)
    state = seed if search.random_state is None else clone(search.random_state, safe=False)
    return Grid(
        search.estimator,
        list(ParameterSampler(search.param_distributions, search.n_iter, random_state=state)),
    )


def inspect_models(entries: Sequence[Entry]) -> tuple[Task | None, bool]:
    """The task that the user's estimators are for, if they say, and whether they take a precomputed kernel."""
    tags = [tag for _, entry in entries if isinstance(entry, Grid) and (tag := _tags(entry))]
    kinds = {tag.estimator_type for tag in tags}
    if {"classifier", "regressor"} <= kinds:
        raise InputError("`models` mixes classifiers and regressors. Compare one kind at a time.")
    task: Task | None = "classification" if "classifier" in kinds else "regression" if "regressor" in kinds else None
    return task, any(tag.input_tags.pairwise for tag in tags)


def _tags(entry: Grid) -> Any:
    try:
        return get_tags(entry.estimator)
    except AttributeError:
        return None  # an estimator written without BaseEstimator, or a pipeline with a step still to be set


def make_candidates(grids: Sequence[tuple[str | None, Grid]], seed: int | None) -> list[Candidate]:
    """Candidates in the order given, with estimators left at `random_state=None` seeded."""
    drafts = [draft for name, entry in grids for draft in _expand(name, entry, seed)]
    ranks = simplicity_ranks([(draft.family, draft.base, draft.settings) for draft in drafts])
    names = _distinct([draft.name for draft in drafts], [draft.base for draft in drafts])
    return [
        Candidate(name, draft.base, draft.params, draft.settings, rank, draft.family, draft.words, draft.named_family)
        for name, rank, draft in zip(names, ranks, drafts, strict=True)
    ]


class _Draft(NamedTuple):
    """A candidate whose name and rank still depend on the others."""

    name: str
    base: Base
    params: Mapping[str, Any]
    settings: Mapping[str, Any]
    family: str
    words: str
    named_family: bool


def _expand(name: str | None, entry: Grid, seed: int | None) -> Iterator[_Draft]:
    variants: dict[tuple[tuple[str, int], ...], _Variant] = {}
    for params in entry.settings:
        # A parameter that swaps a step changes what the other parameters belong to, so it is set first.
        swaps = {key: value for key, value in params.items() if _is_structural(value)}
        key = tuple((key, id(value)) for key, value in swaps.items())
        if key not in variants:
            variants[key] = _Variant(entry, swaps, seed)
        rest = {key: value for key, value in params.items() if key not in swaps} if swaps else params
        base, settings = variants[key].settle(rest)
        family = entry.name or base.kind_name
        title = name or entry.name or base.kind_name
        words = name or entry.words or title
        yield _Draft(title + describe_params(params), base, params, settings, family, words, entry.name is not None)


def _respelled(base: Base, settings: Mapping[str, Any]) -> dict[str, Any]:
    """A family's parameters keep their names on every scikit-learn, whatever its estimator calls them."""
    respelled = {}
    for key, value in settings.items():
        name = key.rpartition("__")[2]
        path = key.removesuffix(name)
        if path in base.steps:
            name, value = respell(base.steps[path].kind, name, value)
        respelled[path + name] = value
    return respelled


def _is_structural(value: Any) -> bool:
    return is_estimator(value) or (isinstance(value, str) and value == "passthrough")


class _Variant:
    """A grid's estimator with one choice of steps. With no seed, its parameters mean what they do to scikit-learn."""

    def __init__(self, entry: Grid, swaps: Mapping[str, Any], seed: int | None) -> None:
        self._entry, self._seed = entry, seed
        self._estimator = _private(entry.estimator, swaps)
        self._boosters = boosters_in(self._estimator)
        self._spellings: dict[str, list[str]] = {}
        self._bases: dict[Hashable, Base] = {}
        self._checked: set[tuple[str, ...]] = set()

    def settle(self, settings: Mapping[str, Any]) -> tuple[Base, Mapping[str, Any]]:
        """The base for these settings, and what is still to be set on it."""
        presets: Mapping[str, Any] = {}
        if self._boosters:
            settings = {spelling: value for name, value in settings.items() for spelling in self._spell(name)}
            # A booster lists most parameters only once they are set. CatBoost takes None only as an absence.
            presets = {name: value for name, value in settings.items() if self._is_preset(name, value)}
            if self._seed is not None:
                settings = {name: value for name, value in settings.items() if not self._is_absent(name, value)}
        key = frozenset((name, value is None) for name, value in presets.items())
        if key not in self._bases:
            self._bases[key] = Base(self._prepared(presets))
        base = self._bases[key]
        if self._entry.name is not None:
            settings = _respelled(base, settings)
        if tuple(settings) not in self._checked:
            self._checked.add(tuple(settings))
            _check_names(base, settings)
        return base, settings

    def _owner(self, name: str) -> tuple[str, Estimator | None, str]:
        path, mark, short = name.rpartition("__")
        return path + mark, self._boosters.get(path + mark), short

    def _spell(self, name: str) -> list[str]:
        if name not in self._spellings:
            path, booster, short = self._owner(name)
            self._spellings[name] = [name]
            if booster is not None:
                users = (settings for settings in self._entry.settings if name in settings)
                require_parameter(booster, short, ({k.removeprefix(path): v for k, v in s.items()} for s in users))
                if self._seed is not None:
                    self._spellings[name] = [path + spelling for spelling in spellings(booster, short)]
        return self._spellings[name]

    @cached_property
    def _listed(self) -> Collection[str]:
        return self._estimator.get_params().keys()

    def _is_preset(self, name: str, value: Any) -> bool:
        return self._owner(name)[1] is not None and (name not in self._listed or self._is_absent(name, value))

    def _is_absent(self, name: str, value: Any) -> bool:
        return value is None and booster_library(self._owner(name)[1]) == "catboost"

    def _prepared(self, presets: Mapping[str, Any]) -> Estimator:
        estimator = _private(_private(self._estimator, presets), {}) if self._boosters else self._estimator
        if self._seed is not None:
            for booster in boosters_in(estimator).values() if self._boosters else ():
                silence(booster)
            _seed(estimator, self._seed)
        return estimator


def _private(estimator: Estimator, changes: Mapping[str, Any]) -> Estimator:
    try:
        return copy_with(estimator, changes)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{type(estimator).__name__} cannot be copied and set up: {error}") from error


def _seed(value: Any, seed: int) -> None:
    if isinstance(value, list | tuple):
        for item in value:
            _seed(item, seed)
    elif is_estimator(value) and not isinstance(value, FrozenEstimator):
        settings = value.get_params(deep=False)
        if "random_state" in settings and all(settings.get(name) is None for name in aliases(value, "random_state")):
            value.set_params(random_state=seed)
        _seed(list(settings.values()), seed)


def _check_names(base: Base, settings: Mapping[str, Any]) -> None:
    if base.chain(settings) is None:
        known = base.estimator.get_params()
        for name in settings.keys() - known.keys():
            raise unknown(f"parameter of {type(base.estimator).__name__} called", name, known)


def describe_params(params: Mapping[str, Any]) -> str:
    return "(" + ", ".join(f"{key}={value}" for key, value in shown_params(params).items()) + ")" if params else ""


def varied_settings(candidates: Sequence[Candidate]) -> list[dict[str, str]]:
    """The settings that tell each candidate from the others of its kind, as they are shown."""
    kinds: dict[str, list[Base]] = {}
    for candidate in candidates:
        kinds.setdefault(candidate.words, []).append(candidate.base)
    return [shown_params(each.params or _differences(each.base, kinds[each.words])) for each in candidates]


def shown_params(params: Mapping[str, Any]) -> dict[str, str]:
    short = [key.rpartition("__")[2] for key in params]
    keys = short if len(short) == 1 or len(set(short)) == len(short) else list(params)
    return dict(zip(keys, map(_show, params.values()), strict=True))


def _show(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.4g}"
    return " ".join(str(value).split())


def _distinct(names: list[str], bases: list[Base]) -> list[str]:
    """Tell equal names apart: by the estimators' own parameters where they differ, else by number."""
    if len(set(names)) == len(names):
        return names
    counts = Counter(names)
    names = [
        name + describe_params(_differences(base, [b for n, b in zip(names, bases, strict=True) if n == name]))
        if counts[name] > 1
        else name
        for name, base in zip(names, bases, strict=True)
    ]
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return numbered


def _differences(base: Base, namesakes: list[Base]) -> dict[str, Any]:
    own = base.plain_settings
    return {
        key: value
        for key, value in own.items()
        if any(repr(other.plain_settings.get(key, value)) != repr(value) for other in namesakes)
    }
