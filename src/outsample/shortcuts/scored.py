"""Our own families: one fit serves every penalty or number of rounds, and one additive fit serves them all."""

from collections.abc import Collection, Iterator, Sequence
from inspect import signature

import numpy as np
from sklearn.utils import check_array

from outsample.core.outputs import Outputs, align_scores, stack
from outsample.core.step import Step
from outsample.models.additive import AdditiveClassifier, AdditiveRegressor
from outsample.models.boosted import BoostedClassifier, BoostedRegressor
from outsample.models.kernel import KernelClassifier, KernelRegressor
from outsample.models.scored.threads import one_blas_thread
from outsample.shortcuts.counts import require_count
from outsample.shortcuts.protocol import ANY, NUMBER, Declined, Fold, OneTargetShortcut

BOOSTED = (BoostedClassifier, BoostedRegressor)
_KINDS = (AdditiveClassifier, AdditiveRegressor, KernelClassifier, KernelRegressor, *BOOSTED)


class ScoredPath(OneTargetShortcut):
    name = "path"
    verified = {kind: dict.fromkeys(signature(kind).parameters, ANY) for kind in _KINDS}

    def claim(self, step: Step) -> Collection[str]:
        varied = step.template.estimator.varied
        if step.kind in BOOSTED:
            require_count(step, varied)
        elif not isinstance(step[varied], NUMBER):
            raise Declined(f"{varied}={step[varied]!r}")
        return (varied,)

    def predict_one(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        values, order = np.unique([step[step.template.estimator.varied] for step in steps], return_inverse=True)
        with one_blas_thread():
            found = list(stages(steps[0], values.tolist(), fold))
        return stack([found[at] for at in order], axis=0)


def stages(step: Step, values: Sequence[float], fold: Fold) -> Iterator[Outputs]:
    """The outputs at each of the ascending `values`, worked out only as they are asked for."""
    model, target = step.build(), fold.target
    key = model.training_key
    if key not in fold.shared:
        fold.shared[key] = model.training(fold.train, target.labels[0], fold.weights)
    training = fold.shared[key]
    test = check_array(fold.test, dtype=np.float64, ensure_all_finite="allow-nan")
    for predicted in model.path(training, test, values):
        if training.classes is None:
            yield Outputs(predicted[None, None])
            continue
        seen = target.encode(training.classes)
        scores = align_scores(predicted, seen, target.n_classes, True)[None, None] if fold.wanted else None
        yield Outputs(seen[predicted.argmax(axis=1)][None, None], scores)
