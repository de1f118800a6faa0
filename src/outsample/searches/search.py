"""scikit-learn's two searches, with its arguments and its numbers, from fewer fits."""

from os import PathLike
from typing import Any, ClassVar

import numpy as np
from sklearn import model_selection

from outsample.searches.base import QuickSearch

_CHECKPOINT = {"checkpoint": [str, PathLike, None]}


class GridSearchCV(QuickSearch, model_selection.GridSearchCV):
    """scikit-learn's `GridSearchCV`, faster, with an honest estimate of the winner's score.

    Only the differences are listed here. Fitting raises `InputError` when no candidate has a score.

    Parameters
    ----------
    refit : bool, str or callable
        As in scikit-learn, or "one-se" with a single metric: the simplest candidate whose mean score is within
        one standard error of the best.
    checkpoint : path, optional
        A file that keeps finished fits, so that an interrupted search resumes.

    Attributes
    ----------
    estimate_ : Estimate
        How `best_estimator_` will do on new data, corrected for having been chosen. It is computed on first use,
        for built-in metrics. Losses are positive.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> GridSearchCV(Ridge(), {"alpha": [0.01, 1, 100]}).fit(*load_diabetes(return_X_y=True)).best_params_
    {'alpha': 0.01}
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = model_selection.GridSearchCV._parameter_constraints | _CHECKPOINT

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
        checkpoint: str | PathLike[str] | None = None,
    ) -> None:
        super().__init__(estimator, param_grid, **_options(locals()))
        self.checkpoint = checkpoint

    def _settings(self) -> model_selection.ParameterGrid:
        return model_selection.ParameterGrid(self.param_grid)


class RandomizedSearchCV(QuickSearch, model_selection.RandomizedSearchCV):
    """scikit-learn's `RandomizedSearchCV`, with the additions that `outsample.GridSearchCV` describes."""

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        model_selection.RandomizedSearchCV._parameter_constraints | _CHECKPOINT
    )

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = np.nan,
        return_train_score: bool = False,
        checkpoint: str | PathLike[str] | None = None,
    ) -> None:
        super().__init__(estimator, param_distributions, n_iter=n_iter, random_state=random_state, **_options(locals()))
        self.checkpoint = checkpoint

    def _settings(self) -> model_selection.ParameterSampler:
        return model_selection.ParameterSampler(self.param_distributions, self.n_iter, random_state=self.random_state)


def _options(arguments: dict[str, Any]) -> dict[str, Any]:
    names = ("scoring", "n_jobs", "refit", "cv", "verbose", "pre_dispatch", "error_score", "return_train_score")
    return {name: arguments[name] for name in names}
