"""What the criteria take for granted: independent rows of equal weight, under their own losses."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from outsample.core.arrays import Floats, Ints
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing, unknown
from outsample.core.inputs import is_none
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.fitting.study import Shared, check_shared
from outsample.metrics.lookup import find_metric

_REFUSED = {
    "groups": "count each row as independent evidence",
    "time": "count each row as independent evidence",
    "sample_weight": "come from a likelihood in which every row counts once",
}
DEPENDENT_ROWS = Note(
    "dependent_rows",
    "Some rows are copies or seem to belong together, but the formulas count each row as independent evidence and "
    "so favour complex models. `select` keeps such rows together.",
)


def refuse_structure(call: str, shared: Shared) -> None:
    check_shared(call, shared)
    arguments: Mapping[str, Any] = shared
    for name, reason in _REFUSED.items():
        if arguments.get(name) is not None and not is_none(arguments[name]):
            raise InputError(
                f"`{call}` cannot honour `{name}`: Cp, AIC and BIC {reason}. Use `select`, which does honour it."
            )


def true_copies(data: Dataset) -> Ints | None:
    """Codes that are equal for copies with one target, which are one case. Where targets differ, each is fresh."""
    if data.unit != "rows":
        return None
    y, rows = data.target.values, np.arange(len(data))
    leaders = np.unique(data.units, return_index=True)[1][data.units]
    codes = np.where(np.isin(leaders, leaders[y != y[leaders]]), rows, leaders)
    return None if (codes == rows).all() else codes


def require_own_loss(call: str, metric: Any, loss: Metric) -> None:
    if metric is not None and find_metric(metric) is not loss:
        raise InputError(f"`{call}` works in `{loss.name}` and cannot honour `metric`. Leave it out, or use `select`.")


def checked_variance(noise_variance: Any) -> float | None:
    if noise_variance is not None and not (isinstance(noise_variance, Real) and 0 < float(noise_variance) < np.inf):
        raise InputError(f"`noise_variance` must be a number above zero, not {noise_variance!r}.")
    return None if noise_variance is None else float(noise_variance)


def checked_prior(prior: Any, names: list[str]) -> Floats | None:
    """Prior weights in the candidates' order, from a sequence or from a mapping by name."""
    if prior is None:
        return None
    if isinstance(prior, Mapping):
        for name in prior.keys() - set(names):
            raise unknown("candidate", name, names)
        if lacking := [name for name in names if name not in prior]:
            raise InputError(f"`prior` lacks {listing(lacking)}. Give every candidate a weight.")
        prior = [prior[name] for name in names]
    wanted = f"`prior` must be {len(names)} numbers of zero or more, one for each candidate and not all zero."
    try:
        weights = np.asarray(prior, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(wanted) from None
    if weights.shape != (len(names),) or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError(wanted)
    return weights
