"""Which model should I use, and how well will it do on new cases?

Names load on first use, because importing scikit-learn takes about a second.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from outsample import datasets as datasets
    from outsample.core.errors import InputError as InputError
    from outsample.core.folds import Folds as Folds
    from outsample.core.forward import Forward as Forward
    from outsample.core.metric import Metric as Metric
    from outsample.core.notes import Note as Note
    from outsample.evidence.estimate import Estimate as Estimate
    from outsample.models.best_subset import BestSubsetRegressor as BestSubsetRegressor
    from outsample.models.grid import grid as grid
    from outsample.models.neighbors import NeighborsClassifier as NeighborsClassifier
    from outsample.models.neighbors import NeighborsRegressor as NeighborsRegressor
    from outsample.reading.table import read_table as read_table
    from outsample.searches.search import GridSearchCV as GridSearchCV
    from outsample.searches.search import RandomizedSearchCV as RandomizedSearchCV
    from outsample.selection.assess import assess as assess
    from outsample.selection.compare import compare as compare
    from outsample.selection.evaluate import evaluate as evaluate
    from outsample.selection.result import Selection as Selection
    from outsample.selection.result import load as load
    from outsample.selection.select import select as select
    from outsample.studies.bias_variance.call import bias_variance as bias_variance
    from outsample.studies.bootstrap.bootstrap import bootstrap as bootstrap
    from outsample.studies.bootstrap.jackknife import jackknife as jackknife
    from outsample.studies.bootstrap_error.call import bootstrap_error as bootstrap_error
    from outsample.studies.check import check as check
    from outsample.studies.criteria.best_subsets import best_subsets as best_subsets
    from outsample.studies.criteria.call import criteria as criteria
    from outsample.studies.learning_curve.call import learning_curve as learning_curve
    from outsample.studies.shuffle_test.call import shuffle_test as shuffle_test
    from outsample.studies.split import split as split

__version__ = "0.1.0"

_HOMES = {
    "BestSubsetRegressor": "models.best_subset",
    "Estimate": "evidence.estimate",
    "Folds": "core.folds",
    "Forward": "core.forward",
    "GridSearchCV": "searches.search",
    "InputError": "core.errors",
    "Metric": "core.metric",
    "NeighborsClassifier": "models.neighbors",
    "NeighborsRegressor": "models.neighbors",
    "Note": "core.notes",
    "RandomizedSearchCV": "searches.search",
    "Selection": "selection.result",
    "assess": "selection.assess",
    "best_subsets": "studies.criteria.best_subsets",
    "bias_variance": "studies.bias_variance.call",
    "bootstrap": "studies.bootstrap.bootstrap",
    "bootstrap_error": "studies.bootstrap_error.call",
    "check": "studies.check",
    "compare": "selection.compare",
    "criteria": "studies.criteria.call",
    "evaluate": "selection.evaluate",
    "grid": "models.grid",
    "jackknife": "studies.bootstrap.jackknife",
    "learning_curve": "studies.learning_curve.call",
    "load": "selection.result",
    "read_table": "reading.table",
    "select": "selection.select",
    "shuffle_test": "studies.shuffle_test.call",
    "split": "studies.split",
}

__all__ = [*_HOMES, "datasets"]


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("outsample.datasets")
    if name not in _HOMES:
        raise AttributeError(f"module 'outsample' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"outsample.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
