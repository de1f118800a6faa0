"""The `fit` that our two searches share."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from joblib.parallel import get_active_backend
from sklearn.base import _fit_context, clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._validation import _warn_or_raise_about_fit_failures
from sklearn.utils.validation import _check_method_params, _num_samples, check_is_fitted, indexable

from outsample.core.errors import InputError
from outsample.core.splits import Splits, from_pairs
from outsample.core.versions import inconsistent_splits
from outsample.engine.job import Options
from outsample.evidence.estimate import Estimate
from outsample.metrics.rules import Rule
from outsample.models.candidates import make_candidates
from outsample.models.grid import Grid
from outsample.searches.evidence import PendingEstimate, keep_evidence
from outsample.searches.fast import score_quickly
from outsample.searches.global_seed import repeatable_draws
from outsample.searches.plain import score_plainly
from outsample.searches.request import SINGLE, Request, ScoreTable
from outsample.searches.translation import translate
from outsample.shortcuts.protocol import Declined

ONE_SE = "one-se"


class QuickSearch(BaseSearchCV):
    """Sets the attributes that `BaseSearchCV.fit` sets, to the same values, with fewer fits."""

    def _settings(self) -> Iterable[Mapping[str, Any]]:
        raise NotImplementedError

    @property
    def estimate_(self) -> Estimate:
        """How `best_estimator_` will do on new data, corrected for having been chosen. Computed on first use."""
        check_is_fitted(self)
        estimate = self._evidence.settled()
        if isinstance(estimate, str):
            raise AttributeError(f"This search has no `estimate_`, because {estimate}. Use `outsample.assess` on it.")
        return estimate

    def __dir__(self) -> list[str]:
        """Code that reads every fitted attribute, as a notebook's display does, must not set off `estimate_`."""
        return [name for name in super().__dir__() if name != "estimate_"]

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, and refit the best. The arguments are scikit-learn's."""
        own_search = not type(self)._run_search.__module__.startswith("sklearn.")
        if not (own_search or getattr(self, "_skl_callbacks", None)):
            return self._fit(X, y, **params)
        if self.checkpoint is not None:
            raise InputError("A search with callbacks or its own `_run_search` cannot use `checkpoint`. Remove one.")
        self._evidence = PendingEstimate("scikit-learn ran the whole search")
        return super().fit(X, y, **params)

    @_fit_context(prefer_skip_nested_validation=False)  # type: ignore[untyped-decorator]
    def _fit(self, X: Any, y: Any, **params: Any) -> Self:
        scorer, metric = self._get_scorers()
        X, y = indexable(X, y)
        request = self._request(X, y, scorer, params)
        table = ScoreTable(request.shape, request.named_scorers is not None)
        if self.verbose:
            n_candidates, n_splits = request.shape
            print(
                f"Fitting {n_splits} folds for each of {n_candidates} candidates, totalling {table.fit_time.size} fits"
            )
        try:
            translation = translate(request)
        except Declined as reason:
            translation, self._evidence = None, PendingEstimate(f"it kept no predictions: {reason}")
        if translation is None:
            self._conclude(request, table, metric, range(len(request.settings)))
            return self
        predictions, served = score_quickly(request, translation, table)
        self._conclude(request, table, metric, np.flatnonzero(~served).tolist())
        if callable(self.refit) or metric not in translation.scorings:
            self._evidence = PendingEstimate("`refit` names no metric by which the choice could be repeated")
        else:
            rule, scoring = self._rule(metric, self.cv_results_), translation.scorings[metric]
            self._evidence = keep_evidence(
                translation.job, scoring, predictions, request.groups, rule, self.best_index_
            )
        return self

    def _request(self, X: Any, y: Any, scorer: Any, params: dict[str, Any]) -> Request:
        routed = self._get_routed_params_for_fit(_check_method_params(X, params=params))
        backend, context_jobs = get_active_backend()
        n_jobs = (context_jobs or backend.default_n_jobs) if self.n_jobs is None else self.n_jobs
        options = Options(
            n_jobs=n_jobs, checkpoint=self.checkpoint, progress=False, jobs_by_default=self.n_jobs is None
        )
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        self.n_splits_ = cv.get_n_splits(X, y, **routed.splitter.split)
        with repeatable_draws(self.checkpoint):
            settings = list(self._settings())
            if not settings or not self.n_splits_:
                raise InputError("No fits were performed. Was the CV iterator empty? Were there no candidates?")
            splits = _as_splits(cv.split(X, y, **routed.splitter.split), _num_samples(X), self.n_splits_)
        return Request(
            estimator=clone(self.estimator),
            settings=settings,
            X=X,
            y=y,
            splits=splits,
            scorer=scorer,
            fit_params=routed.estimator.fit,
            score_params=routed.scorer.score,
            groups=routed.splitter.split.get("groups"),
            error_score=self.error_score,
            train_scores=self.return_train_score,
            verbose=self.verbose,
            pre_dispatch=self.pre_dispatch,
            options=options,
        )

    def _conclude(self, request: Request, table: ScoreTable, metric: Any, unscored: Sequence[int]) -> None:
        """Leave the `unscored` candidates to scikit-learn's code, with its errors and warnings. Then choose."""
        if unscored:
            score_plainly(request, unscored, table)
        if table.fit_errors:
            errors = table.fit_errors + [None] * (table.fit_time.size - len(table.fit_errors))
            _warn_or_raise_about_fit_failures([{"fit_error": error} for error in errors], self.error_score)
        results = self._format_results(request.settings, self.n_splits_, [table.as_outcome()])
        if callable(self.scoring) and table.multimetric:
            self._check_refit_for_multimetric(table.scores["test"])
            metric = self.refit
        self.multimetric_ = table.multimetric
        self._choose(metric, results)
        if self.refit:
            self._refit(request)
        self.scorer_, self.cv_results_ = request.named_scorers or request.scorer, results

    def _choose(self, metric: Any, results: dict[str, Any]) -> None:
        if self.multimetric_ and not self.refit:
            _require_a_score(metric, results)
            return
        self.best_index_ = self._select_best_index(self.refit, metric, results)
        self.best_params_ = results["params"][self.best_index_]
        if not callable(self.refit):
            self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]

    def _select_best_index(self, refit: Any, refit_metric: Any, results: dict[str, Any]) -> Any:
        _require_a_score(refit_metric, results)
        rule = self._rule(refit_metric, results)
        if rule.name == ONE_SE:
            return rule.choose(-results[f"mean_test_{SINGLE}"])[()]
        return super()._select_best_index(refit, refit_metric, results)

    def _rule(self, metric: Any, results: dict[str, Any]) -> Rule:
        """scikit-learn gives a tie to the first candidate."""
        if self.refit != ONE_SE or metric != SINGLE:
            return Rule("best", np.arange(len(results["params"])))
        candidates = make_candidates([(None, Grid(self.estimator, results["params"]))], seed=None)
        se = results[f"std_test_{SINGLE}"] / np.sqrt(max(1, self.n_splits_ - 1))
        return Rule(ONE_SE, np.array([candidate.rank for candidate in candidates]), se)

    def _refit(self, request: Request) -> None:
        self.best_estimator_ = request.estimator.set_params(**clone(self.best_params_, safe=False))
        data = (request.X,) if request.y is None else (request.X, request.y)
        started = time.perf_counter()
        self.best_estimator_.fit(*data, **request.fit_params)
        self.refit_time_ = time.perf_counter() - started
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _as_splits(pairs: Iterable[Any], n_rows: int, expected: int) -> Splits:
    rows = np.arange(n_rows)
    positions = (tuple(rows[np.asarray(side)] if len(side) else rows[:0] for side in pair) for pair in pairs)
    splits = from_pairs(n_rows, positions)  # type: ignore[arg-type]
    if len(splits) != expected:
        raise InputError(inconsistent_splits(expected, len(splits)))
    return splits


def _require_a_score(metric: Any, results: dict[str, Any]) -> None:
    """scikit-learn would crown the first candidate."""
    own = f"mean_test_{metric}"
    names = [own] if own in results else [name for name in results if name.startswith("mean_test_")]
    if all(np.isnan(results[name]).all() for name in names):
        raise InputError(
            "No candidate could be scored: every mean test score is NaN. The warnings give the cause, and "
            "error_score='raise' stops at it. A metric such as R² or AUC needs more than one test row in each fold."
        )
