"""LightGBM, XGBoost and CatBoost: a shorter fit is the start of a longer one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from outsample.core.boosters import EncodedBooster, booster_library
from outsample.core.features import as_pandas, is_frame
from outsample.core.outputs import Outputs, align_scores, read_outputs, stack
from outsample.core.step import Estimator, Step
from outsample.models.booster_settings import alias_table, aliases
from outsample.shortcuts.counts import require_count
from outsample.shortcuts.ensembles import has_clear_winners
from outsample.shortcuts.protocol import (
    ANY,
    Declined,
    Fold,
    OneTargetShortcut,
    Verified,
    listed_name,
    require_verified,
)

# Below this many rounds and columns, CatBoost's leaves take one Newton step unless the user says otherwise.
CATBOOST_SHORT_FIT, CATBOOST_FEW_COLUMNS = 200, 20

# With these, a tree does not depend on how many follow it. Each alias counts as its parameter.
_LIGHTGBM_HARMLESS = """
    alpha bagging_seed boost_from_average cat_l2 cat_smooth class_weight colsample_bynode colsample_bytree
    data_random_seed data_sample_strategy deterministic enable_bundle extra_seed extra_trees fair_c
    feature_fraction_seed feature_pre_filter force_col_wise force_row_wise importance_type interaction_constraints
    is_unbalance learning_rate linear_lambda linear_tree max_bin max_cat_threshold max_cat_to_onehot max_delta_step
    max_depth metric min_child_samples min_child_weight min_data_in_bin min_data_per_group min_split_gain
    monotone_constraints monotone_constraints_method monotone_penalty n_estimators n_jobs neg_bagging_fraction
    num_class num_leaves other_rate path_smooth poisson_max_delta_step pos_bagging_fraction random_state reg_alpha
    reg_lambda reg_sqrt scale_pos_weight sigmoid subsample subsample_for_bin subsample_freq top_rate
    tweedie_variance_power use_missing verbose zero_as_missing
"""
_XGBOOST_HARMLESS = """
    base_score colsample_bylevel colsample_bynode colsample_bytree enable_categorical eval_metric feature_types
    feature_weights gamma grow_policy huber_slope importance_type interaction_constraints learning_rate max_bin
    max_cat_threshold max_cat_to_onehot max_delta_step max_depth max_leaves min_child_weight missing
    monotone_constraints n_estimators n_jobs num_class num_parallel_tree random_state reg_alpha reg_lambda
    sampling_method scale_pos_weight subsample tree_method tweedie_variance_power use_label_encoder
    validate_parameters verbosity
"""
_CATBOOST_HARMLESS = """
    allow_writing_files auto_class_weights bagging_temperature boost_from_average bootstrap_type border_count
    class_weights depth eval_metric feature_border_type grow_policy iterations l2_leaf_reg leaf_estimation_iterations
    leaf_estimation_method learning_rate logging_level max_leaves min_data_in_leaf nan_mode random_seed
    random_strength rsm scale_pos_weight silent subsample thread_count verbose
"""
_LIGHTGBM: Verified = {
    **dict.fromkeys(_LIGHTGBM_HARMLESS.split(), ANY),
    "boosting_type": ("gbdt", "goss"),
    "objective": (None, str),
}
_XGBOOST: Verified = {
    **dict.fromkeys(_XGBOOST_HARMLESS.split(), ANY),
    **dict.fromkeys(("callbacks", "early_stopping_rounds"), (None,)),
    "booster": (None, "gbtree"),
    "device": (None, "cpu"),
    "multi_strategy": (None, "one_output_per_tree"),
    "objective": (str,),
    "quantile_alpha": (float,),
}
_CATBOOST: Verified = {
    **dict.fromkeys(_CATBOOST_HARMLESS.split(), ANY),
    "boosting_type": ("Plain",),
    "loss_function": ("Logloss", "MultiClass", "MAE", "Poisson", "RMSE"),
    "task_type": ("CPU",),
}


class BoostingRounds(OneTargetShortcut):
    name = "boosting rounds"
    verified = {
        "lightgbm.LGBMClassifier": _LIGHTGBM,
        "lightgbm.LGBMRegressor": _LIGHTGBM,
        "xgboost.XGBClassifier": {**_XGBOOST, "objective": ("binary:logistic", "multi:softprob")},
        "xgboost.XGBRegressor": _XGBOOST,
        "catboost.CatBoostClassifier": _CATBOOST,
        "catboost.CatBoostRegressor": _CATBOOST,
    }

    def accept(self, step: Step) -> Collection[str]:
        require_verified(step, _with_aliases(listed_name(step.kind)))
        return self.claim(step)

    def claim(self, step: Step) -> Collection[str]:
        names = [name for name in _spellings(step, "n_estimators") if step[name] is not None]
        for name in names:
            require_count(step, name)
        if len({step[name] for name in names}) > 1:
            raise Declined("the number of rounds is set twice")
        if _library(step) == "catboost" and not _spellings(step, "learning_rate"):
            raise Declined("its learning rate is not set, and follows the number of rounds")
        return names

    def predict_one(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        if len(steps) == 1 or not self.claim(steps[0]):
            return stack([read_outputs(_fit(steps[0], fold), fold.test, fold.target, fold.wanted)] * len(steps), axis=0)
        dtypes = as_pandas(fold.train).dtypes if is_frame(fold.train) else ()
        if _library(steps[0]) == "catboost" and any(dtype.kind == "O" for dtype in dtypes):
            raise Declined("it has categories")
        by_size = {_rounds(step): step for step in steps}
        outputs: dict[int, Outputs] = {}
        while sizes := sorted(by_size.keys() - outputs.keys()):
            model = _fit(step := by_size[sizes[-1]], fold)
            least = _shortest_served(step, model, fold)
            served = [size for size in sizes if size >= least]
            if _has_plain_link(step, fold):
                outputs |= zip(served, _summed_stages(model, fold, served), strict=True)
            else:
                outputs |= {size: _outputs(model, fold, _first_rounds(_library(step), size)) for size in served}
        return stack([outputs[_rounds(step)] for step in steps], axis=0)


@cache
def _with_aliases(name: str) -> Verified:
    table, listed = alias_table(name.partition(".")[0]), BoostingRounds.verified[name]
    return {alias: values for main, values in listed.items() for alias in table.get(main, (main,))}


def _library(step: Step) -> str:
    return booster_library(step.template.estimator) or ""


def _spellings(step: Step, name: str) -> list[str]:
    settings = step.settings
    return [alias for alias in aliases(step.template.estimator, name) if alias in settings]


def _rounds(step: Step) -> int:
    return int(step[_spellings(step, "n_estimators")[0]])


def _fit(step: Step, fold: Fold) -> Estimator:
    return step.fit(fold.train, fold.target.labels[0], fold.weights)


def _shortest_served(step: Step, model: Estimator, fold: Fold) -> int:
    """The fewest rounds whose own fit would have had this model's settings."""
    if _library(step) != "catboost" or "leaf_estimation_iterations" in step.settings:
        return 1
    changes = _rounds(step) >= CATBOOST_SHORT_FIT and fold.train.shape[1] < CATBOOST_FEW_COLUMNS
    return CATBOOST_SHORT_FIT if changes and model.get_all_params()["leaf_estimation_iterations"] != 1 else 1


def _has_plain_link(step: Step, fold: Fold) -> bool:
    """Whether it is a LightGBM model whose raw score is the prediction itself, or else the log odds."""
    if _library(step) != "lightgbm" or _spellings(step, "sigmoid") or _spellings(step, "reg_sqrt"):
        return False
    plain = (None, "binary", "multiclass") if fold.target.n_classes else (None, "regression")
    return fold.wanted != "decisions" and all(step[name] in plain for name in _spellings(step, "objective"))


def _summed_stages(model: Estimator, fold: Fold, sizes: list[int]) -> Iterator[Outputs]:
    """What `_outputs` gives for each size, from one pass through each tree."""
    X, target = model.encode(fold.test) if isinstance(model, EncodedBooster) else fold.test, fold.target
    raw = model.predict(fold.test, raw_score=True, num_iteration=sizes[0])  # this call checks the rows
    booster, done = model.booster_, sizes[0]
    for size in sizes:
        if done < min(size, booster.current_iteration()):
            stage = {
                "start_iteration": done,
                "num_iteration": size - done,
                "num_threads": booster.params["num_threads"],
            }
            raw, done = raw + booster.predict(X, raw_score=True, **stage), size
        if not target.n_classes:
            yield Outputs(raw[None, None])
            continue
        scores = softmax(raw, axis=1) if raw.ndim == 2 else np.column_stack([1 - expit(raw), expit(raw)])
        seen = target.encode(model.classes_)
        if scores.shape[1] != len(seen) or not has_clear_winners(scores):
            yield _outputs(model, fold, {"num_iteration": size})
            continue
        aligned = align_scores(scores, seen, target.n_classes, True)[None, None] if fold.wanted else None
        yield Outputs(seen[scores.argmax(axis=1)][None, None], aligned)


def _first_rounds(library: str, size: int) -> dict[str, Any]:
    if library == "xgboost":
        return {"iteration_range": (0, size)}
    return {"num_iteration" if library == "lightgbm" else "ntree_end": size}


def _outputs(model: Estimator, fold: Fold, options: dict[str, Any]) -> Outputs:
    target, X = fold.target, fold.test
    if not (target.n_classes and fold.wanted):
        return Outputs(target.encode(model.predict(X, **options)).reshape(1, 1, X.shape[0]))
    seen = target.encode(model.classes_)
    if len(seen) < 2:
        raise Declined("the training rows hold one class")
    probabilistic = fold.wanted == "probabilities" or not hasattr(model, "decision_function")
    given = (model.predict_proba if probabilistic else model.decision_function)(X, **options)
    scores = np.asarray(given, np.float64)
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    if probabilistic and has_clear_winners(scores):  # which spares a second pass through the trees
        values = seen[scores.argmax(axis=1)][None, None]
    else:
        values = _outputs(model, replace(fold, wanted=None), options).values
    aligned = align_scores(scores, seen, target.n_classes, probabilistic)[None, None]
    return Outputs(values, aligned, probabilistic, single=given.dtype == np.float32)
