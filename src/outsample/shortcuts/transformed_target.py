"""A regressor fitted to a function of the target is served by the regressor's own shortcut."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from sklearn.compose import TransformedTargetRegressor

from outsample.core.arrays import Floats
from outsample.core.outputs import Outputs
from outsample.core.step import Step, Template, is_estimator
from outsample.core.target import Target
from outsample.shortcuts.checked import Checked
from outsample.shortcuts.protocol import ANY, FLAG, Declined, Fold, Shortcut, Sweep

Served = tuple[Shortcut, Collection[str]]

INNER = "regressor__"
_VERIFIED = {"regressor": ANY, "func": ANY, "inverse_func": ANY, "transformer": (None,), "check_inverse": FLAG}


class TransformedTarget(Shortcut):
    name = "transformed target"
    tolerance = 1e-4  # the loosest of the regressors' shortcuts
    verified = {TransformedTargetRegressor: _VERIFIED}

    def __init__(self, find_shortcut: Callable[[Step], Served | None]) -> None:
        self._find_shortcut = find_shortcut

    def claim(self, step: Step) -> Collection[str]:
        if not (callable(step["func"]) and callable(step["inverse_func"])):
            raise Declined("func and inverse_func are not both given")
        return [INNER + name for name in self._inner_shortcut(step)[1]]

    def predict(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        inner = replace(fold, target=_transformed(steps[0], fold.target))
        return _restored(steps[0], self._inner_shortcut(steps[0])[0].predict(list(map(_inner, steps)), inner))

    def can_sweep(self, steps: Sequence[Step], sweep: Sweep) -> bool:
        # Any other function might look at the whole column, and so differ from split to split.
        if not all(isinstance(steps[0][name], np.ufunc) for name in ("func", "inverse_func")):
            return False
        return self._inner_shortcut(steps[0])[0].can_sweep(list(map(_inner, steps)), sweep)

    def sweep(self, steps: Sequence[Step], sweep: Sweep) -> Iterator[tuple[range, Outputs]]:
        inner = replace(sweep, target=_transformed(steps[0], sweep.target))
        for batch, outputs in self._inner_shortcut(steps[0])[0].sweep(list(map(_inner, steps)), inner):
            yield batch, _restored(steps[0], outputs)

    def _inner_shortcut(self, step: Step) -> Served:
        is_fixed = is_estimator(step["regressor"]) and "regressor" not in step.params
        found = self._find_shortcut(_inner(step)) if is_fixed else None
        if found is None:
            raise Declined("its regressor has no shortcut")
        # On an untested release the whole is checked, so the part need not be.
        return (found[0].shortcut, found[1]) if isinstance(found[0], Checked) else found


@lru_cache(maxsize=32)
def _inner_template(outer: Template) -> Template:
    return Template(outer.settings["regressor"])


def _inner(step: Step) -> Step:
    params = {name.removeprefix(INNER): value for name, value in step.params.items() if name.startswith(INNER)}
    return Step(_inner_template(step.template), params, step.weighted)


def _transformed(step: Step, target: Target) -> Target:
    values = _apply(step["func"], target.values)
    if not np.isfinite(values).all():
        raise Declined("the transformed target is not finite")
    if step["check_inverse"] and not np.allclose(target.values, _apply(step["inverse_func"], values)):
        raise Declined("inverse_func does not undo func")
    return target.with_values(values)


def _restored(step: Step, outputs: Outputs) -> Outputs:
    unusable = np.flatnonzero(~np.isfinite(outputs.values).all(axis=(1, 2))).tolist()
    declined = dict.fromkeys(unusable, "the predictions are not finite") | outputs.declined
    return replace(outputs, values=_apply(step["inverse_func"], outputs.values), declined=declined)


def _apply(function: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Apply the function to each vector along the last axis, as a column, which is how the estimator calls it."""
    with np.errstate(all="ignore"):
        if isinstance(function, np.ufunc) and function.nin == 1:
            return function(values)
        try:
            columns = [function(vector[:, None].copy()) for vector in values.reshape(-1, values.shape[-1])]
            return np.array(columns, dtype=np.float64).reshape(values.shape)
        except (TypeError, ValueError) as error:
            raise Declined("the function does not map a column to a column") from error
