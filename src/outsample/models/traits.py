"""What kind of model an estimator is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from sklearn.pipeline import Pipeline

from outsample.core.candidate import Candidate
from outsample.core.step import Estimator, is_estimator


@dataclass(frozen=True)
class Traits:
    """An estimator declares these in a class attribute called `traits`. Its subclasses inherit them.

    Attributes
    ----------
    costly : one fit takes far longer than a least-squares fit of the same table.
    rigid : it spends at most one degree of freedom a column. A flexible model bends however few the columns are.
    local : it predicts from similar rows, and fits no weight to each column, so it has no peak of error at p = n.
    keeps_rows : training rows can be read from the fitted estimator.
    """

    costly: bool = False
    rigid: bool = False
    local: bool = False
    keeps_rows: bool = False


LINEAR = Traits(rigid=True)
TREE_ENSEMBLE = Traits(costly=True, local=True)
NEIGHBOURS = Traits(local=True, keeps_rows=True)
KERNEL = Traits(keeps_rows=True)
UNKNOWN = Traits(costly=True)

# Other people's estimators, by class or else by package. They are named, so that none has to be imported.
_LISTED = {
    "catboost": TREE_ENSEMBLE,
    "lightgbm": TREE_ENSEMBLE,
    "xgboost": TREE_ENSEMBLE,
    "sklearn.cross_decomposition": LINEAR,
    "sklearn.decomposition.KernelPCA": KERNEL,
    "sklearn.discriminant_analysis": Traits(),
    "sklearn.dummy": LINEAR,
    "sklearn.ensemble": TREE_ENSEMBLE,
    "sklearn.frozen": LINEAR,  # it learns nothing from these rows
    "sklearn.gaussian_process": replace(KERNEL, costly=True),
    "sklearn.impute.KNNImputer": NEIGHBOURS,
    "sklearn.isotonic": Traits(local=True),
    "sklearn.kernel_approximation.Nystroem": KERNEL,
    "sklearn.kernel_ridge": KERNEL,
    "sklearn.linear_model": LINEAR,
    "sklearn.manifold": replace(NEIGHBOURS, costly=True),
    "sklearn.naive_bayes": Traits(),
    "sklearn.neighbors": NEIGHBOURS,
    "sklearn.neighbors.NearestCentroid": Traits(),
    "sklearn.neighbors.NeighborhoodComponentsAnalysis": UNKNOWN,
    "sklearn.semi_supervised.BaseLabelPropagation": NEIGHBOURS,
    "sklearn.svm.BaseLibSVM": KERNEL,
    "sklearn.svm.LinearSVC": LINEAR,
    "sklearn.svm.LinearSVR": LINEAR,
    "sklearn.tree": Traits(local=True),
}
_VETTED = ("sklearn", "outsample", "numpy", "scipy", "builtins")


def traits_of(estimator: Estimator) -> Traits:
    """A pipeline is the kind of model that it ends in, and a wrapper the kind that it wraps."""
    parts = list(estimators_in(estimator.get_params(deep=False).values()))
    own, inner = _declared(type(estimator)), [traits_of(part) for part in parts]  # type: ignore[arg-type]
    models = [traits for part, traits in zip(parts, inner, strict=True) if hasattr(part, "predict")]
    if isinstance(estimator, Pipeline):
        own = inner[-1] if inner else UNKNOWN
    elif own is None:
        own = _together(models) if models else UNKNOWN
    elif models and own.local:  # an ensemble of other models is only as local as they are
        own = replace(own, local=_together(models).local)
    return replace(own, keeps_rows=any(traits.keeps_rows for traits in (own, *inner)))


def shared_traits(candidates: Iterable[Candidate]) -> Traits:
    """Costly, or keeping rows, if any candidate is so. Rigid, or local, if all are."""
    return _together([traits_of(base.estimator) for base in {candidate.base for candidate in candidates}])


def is_vetted(code: Any) -> bool:
    """Whether a class, function or object comes from outsample or the libraries beneath it, whose ways we know."""
    return (getattr(code, "__module__", None) or "builtins").partition(".")[0] in _VETTED


def _together(models: list[Traits]) -> Traits:
    return Traits(
        costly=any(model.costly for model in models),
        rigid=all(model.rigid for model in models),
        local=all(model.local for model in models),
        keeps_rows=any(model.keeps_rows for model in models),
    )


@lru_cache(maxsize=256)
def _declared(kind: type) -> Traits | None:
    """The nearest ancestor's traits. A listed class counts before a listed package."""
    homes = [".".join(parent.__module__.split(".")[:2]) for parent in kind.__mro__]
    for parent, home in zip(kind.__mro__, homes, strict=True):
        traits = vars(parent).get("traits", _LISTED.get(f"{home}.{parent.__name__}"))
        if isinstance(traits, Traits):
            return traits
    return next((_LISTED[name] for home in homes for name in (home, home.partition(".")[0]) if name in _LISTED), None)


def estimators_in(values: Iterable[Any]) -> Iterator[Estimator]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from estimators_in(value)
        elif is_estimator(value):
            yield value
