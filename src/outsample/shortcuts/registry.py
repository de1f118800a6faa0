"""Which shortcut serves which estimator."""

from collections.abc import Collection, Sequence

from outsample.core.step import Step
from outsample.core.versions import is_untested
from outsample.shortcuts import components, selectors, text
from outsample.shortcuts.best_subset import SharedSearch
from outsample.shortcuts.boosting import BoostingRounds
from outsample.shortcuts.chains import Chain
from outsample.shortcuts.checked import Checked
from outsample.shortcuts.ensembles import EnsembleSizes
from outsample.shortcuts.kernels import SharedKernel
from outsample.shortcuts.linear.least_squares import LeastSquares, RidgeClassification, RidgeRegression
from outsample.shortcuts.neighbors.shortcut import NearestNeighbours
from outsample.shortcuts.paths.lasso import LassoPath
from outsample.shortcuts.paths.logistic import LogisticPath
from outsample.shortcuts.protocol import Declined, Shortcut, listed_name
from outsample.shortcuts.pruning import Pruning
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


def share_transformers(chains: Sequence[Chain]) -> list[tuple[Chain, str]]:
    """The chains, rewritten so that their transformers share more work, each with the end of its route."""
    suffixes = [""] * len(chains)
    for share, suffix in _SHARED_TRANSFORMERS:
        before, chains = chains, share(chains)
        suffixes = [had + suffix * (new is not old) for had, new, old in zip(suffixes, chains, before, strict=True)]
    return list(zip(chains, suffixes, strict=True))


_SHARED_TRANSFORMERS = (
    (text.share_tokens, text.ROUTE_SUFFIX),
    (selectors.share_rankings, selectors.ROUTE_SUFFIX),
    (components.share_components, components.ROUTE_SUFFIX),
)
_SHORTCUTS = (
    NearestNeighbours(),
    LeastSquares(),
    RidgeRegression(),
    RidgeClassification(),
    LassoPath(),
    LogisticPath(),
    EnsembleSizes(),
    BoostingRounds(),
    SharedKernel(),
    Pruning(),
    SharedSearch(),
    ScoredPath(),
    TransformedTarget(find_shortcut),
)
SERVED: dict[type | str, Shortcut] = {kind: shortcut for shortcut in _SHORTCUTS for kind in shortcut.verified}
