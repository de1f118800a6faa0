"""The `additive` and `poisson` families: a smooth curve for each number and an effect for each level, added up."""

from collections.abc import Iterator, Sequence

from outsample.core.arrays import Floats
from outsample.models.scored.estimator import Scored, ScoredClassifier, ScoredRegressor
from outsample.models.scored.penalised import Coefficients, require_alpha
from outsample.models.scored.training import AdditiveFit, Training, additive_scores
from outsample.models.traits import Traits


class _Additive(Scored):
    traits = Traits()
    varied = "alpha"
    alpha: float

    def _fit(self, training: Training) -> float:
        terms, fit = training.additive
        self.additive_ = AdditiveFit(terms, fit.solution(require_alpha(self.alpha)))
        return _factors(training, [self.additive_.coefficients])[0]

    def _scores(self, X: Floats) -> Floats:
        return self.additive_.scores(X)

    def path(self, training: Training, X: Floats, values: Sequence[float]) -> Iterator[Floats]:
        terms, fit = training.additive
        solutions = [fit.solution(require_alpha(alpha)) for alpha in values]
        for factor, scores in zip(_factors(training, solutions), additive_scores(terms, solutions, X), strict=True):
            yield factor * training.response.decode(scores)


def _factors(training: Training, solutions: list[Coefficients]) -> list[float]:
    if not training.response.keeps_total:
        return [1.0] * len(solutions)
    return list(map(training.total_factor, additive_scores(training.additive[0], solutions, training.X)))


class AdditiveRegressor(ScoredRegressor, _Additive):
    """A generalised additive model. Each column's penalty is set by the marginal likelihood of the training rows.

    Parameters
    ----------
    alpha : float
        Multiplies those penalties.
    loss : {"squared_error", "poisson", "log_squared_error"}
        With the last two the effects multiply. "poisson" predicts means, which keep the training rows' total, and
        "log_squared_error" typical values.
    categories : positions of the columns that hold codes.
    drifting : positions of the columns that move with time. Their lines go on beyond the training range.
    unit_weight : the sample weight that counts as one row.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        loss: str = "squared_error",
        categories: Sequence[int] = (),
        drifting: Sequence[int] = (),
        unit_weight: float = 1.0,
    ) -> None:
        self.alpha = alpha
        self.loss = loss
        self.categories = categories
        self.drifting = drifting
        self.unit_weight = unit_weight


class AdditiveClassifier(ScoredClassifier, _Additive):
    """Additive logistic regression, with the parameters of `AdditiveRegressor`."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        categories: Sequence[int] = (),
        drifting: Sequence[int] = (),
        unit_weight: float = 1.0,
    ) -> None:
        self.alpha = alpha
        self.categories = categories
        self.drifting = drifting
        self.unit_weight = unit_weight
