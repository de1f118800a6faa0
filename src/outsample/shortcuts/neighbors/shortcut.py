"""Which nearest-neighbour candidates are served, and by which way."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from outsample.core.outputs import Outputs
from outsample.core.step import Step
from outsample.models.neighbors import WEIGHTS
from outsample.shortcuts.counts import require_count
from outsample.shortcuts.neighbors.fold import predict_fold
from outsample.shortcuts.neighbors.request import OURS, make_request
from outsample.shortcuts.neighbors.sweep import sweep_splits
from outsample.shortcuts.protocol import NUMBER, Declined, Fold, Shortcut, Sweep, Verified

SMALL_FOLD = 300  # test rows; with fewer, a split of its own is mostly overhead

_VERIFIED: Verified = {
    "n_neighbors": NUMBER,
    "weights": WEIGHTS,
    "algorithm": ("auto", "ball_tree", "kd_tree", "brute"),
    "leaf_size": NUMBER,
    "metric": ("minkowski", "euclidean", "l2"),
    "p": (2,),
    "metric_params": (None,),
    "n_jobs": (None, *NUMBER),
}


class NearestNeighbours(Shortcut):
    name = "knn"
    scales_some_columns = follows_encodings = True
    verified = dict.fromkeys((*OURS, KNeighborsClassifier, KNeighborsRegressor), _VERIFIED)

    def claim(self, step: Step) -> Collection[str]:
        require_count(step, "n_neighbors")
        if step.weighted:
            raise Declined("it takes no weights")
        if step.kind not in OURS:
            require_count(step, "leaf_size")
            if step["n_jobs"] not in (None, -1):
                require_count(step, "n_jobs")
        return ("n_neighbors",)

    def predict(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        return predict_fold(make_request(steps, fold.target, fold.wanted, fold.target.values.shape[1]), fold)

    def can_sweep(self, steps: Sequence[Step], sweep: Sweep) -> bool:
        if sweep.scaling and sweep.X.dtype == np.float32 and steps[0]["weights"] == "distance":
            return False  # the weights would carry the scaler's own rounding
        splits, slots = sweep.splits, len(sweep.splits.test_rows)
        return len(splits) > 1 and (slots <= SMALL_FOLD * len(splits) or 2 * slots > 3 * splits.n_rows)

    def sweep(self, steps: Sequence[Step], sweep: Sweep) -> Iterator[tuple[range, Outputs]]:
        return sweep_splits(steps, sweep)
