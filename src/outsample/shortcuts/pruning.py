"""A tree's `ccp_alpha`: every pruned tree is cut from the same full one."""

import copy
from collections.abc import Collection, Sequence

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor

from outsample.core.outputs import Outputs, read_outputs, stack
from outsample.core.step import Estimator, Step
from outsample.shortcuts.protocol import ANY, NUMBER, Declined, Fold, OneTargetShortcut, Verified

ROUNDING = 1e-10  # in a branch's cost, relative to the impurity of the root

# The real estimator grows the tree, and none of these has a say in its pruning.
_GROWTH = """
    categorical_features class_weight criterion max_depth max_features max_leaf_nodes min_impurity_decrease
    min_samples_leaf min_samples_split min_weight_fraction_leaf monotonic_cst random_state splitter
"""
_VERIFIED: Verified = {**dict.fromkeys(_GROWTH.split(), ANY), "ccp_alpha": NUMBER}


class Pruning(OneTargetShortcut):
    name = "pruning"
    verified = dict.fromkeys(
        (DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor), _VERIFIED
    )

    def claim(self, step: Step) -> Collection[str]:
        if not 0 <= step["ccp_alpha"] < float("inf"):
            raise Declined(f"ccp_alpha={step['ccp_alpha']!r}")
        return ("ccp_alpha",)

    def predict_one(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        alphas = sorted({float(step["ccp_alpha"]) for step in steps})
        first = 0.0 if len(alphas) > 1 else alphas[0]
        full = smaller = steps[0].fit(fold.train, fold.target.labels[0], fold.weights, ccp_alpha=first)
        margin = ROUNDING * abs(full.tree_.impurity[0])
        by_size: dict[int, Outputs] = {}  # the trees are nested, so their sizes tell them apart
        outputs = {}
        for alpha in alphas:
            model = full
            if alpha != first:
                # Pruning takes time in the square of the size, so each tree is cut from the last. That rounds
                # differently, which matters only where a branch costs alpha itself.
                smaller = _pruned(smaller, max(alpha - margin, 0.0))
                is_clear = _pruned(smaller, alpha + margin).tree_.node_count == smaller.tree_.node_count
                model = smaller if is_clear else _pruned(full, alpha)
            if model.tree_.node_count not in by_size:
                by_size[model.tree_.node_count] = read_outputs(model, fold.test, fold.target, fold.wanted)
            outputs[alpha] = by_size[model.tree_.node_count]
        return stack([outputs[float(step["ccp_alpha"])] for step in steps], axis=0)


def _pruned(model: Estimator, alpha: float) -> Estimator:
    pruned = copy.copy(model)
    pruned.ccp_alpha = alpha
    pruned._prune_tree()
    return pruned
