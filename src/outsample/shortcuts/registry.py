"""Which shortcut serves which estimator."""

from collections.abc import Collection

from outsample.core.step import Step
from outsample.core.versions import is_untested
from outsample.shortcuts.best_subset import SharedSearch
from outsample.shortcuts.checked import Checked
from outsample.shortcuts.ensembles import EnsembleSizes
from outsample.shortcuts.linear.least_squares import LeastSquares, RidgeClassification, RidgeRegression
from outsample.shortcuts.neighbors.shortcut import NearestNeighbours
from outsample.shortcuts.paths.lasso import LassoPath
from outsample.shortcuts.paths.logistic import LogisticPath
from outsample.shortcuts.protocol import Declined, Shortcut, listed_name
from outsample.shortcuts.scored import ScoredPath
from outsample.shortcuts.transformed_target import TransformedTarget


def find_shortcut(step: Step) -> tuple[Shortcut, Collection[str]] | None:
    """The shortcut for a step and the parameters that it can vary; None when there is none. May decline."""
    for kind in step.kind.__mro__:
        if shortcut := SERVED.get(kind) or SERVED.get(listed_name(kind)):
            if kind is not step.kind:
                raise Declined(f"a subclass of {kind.__name__} may behave differently")
            shortcut = Checked(shortcut) if is_untested(kind) else shortcut
            return shortcut, shortcut.accept(step)
    return None


_SHORTCUTS = (
    NearestNeighbours(),
    LeastSquares(),
    RidgeRegression(),
    RidgeClassification(),
    LassoPath(),
    LogisticPath(),
    EnsembleSizes(),
    SharedSearch(),
    ScoredPath(),
    TransformedTarget(find_shortcut),
)
SERVED: dict[type | str, Shortcut] = {kind: shortcut for shortcut in _SHORTCUTS for kind in shortcut.verified}
