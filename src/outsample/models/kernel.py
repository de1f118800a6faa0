"""The `kernel` family: a smooth function of all the columns together, through a Matérn kernel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack

from outsample.core.arrays import Floats, Ints, chunks
from outsample.models.scored.estimator import Scored, ScoredClassifier, ScoredRegressor
from outsample.models.scored.penalised import Coefficients, Penalised, require_alpha
from outsample.models.scored.terms import Category, Number
from outsample.models.scored.training import CHUNK_CELLS, AdditiveFit, Training
from outsample.models.traits import KERNEL

MOST_ROWS = 20_000
LEAST_EFFECT = 0.05  # of the mean effect, so that a column which matters only beside another still counts
WIDTH = 2.5  # of the kernel, in typical distances between rows
JITTER = 1e-6
MOST_SPREADS = 4
RANK_SHARE = 0.35


@dataclass(frozen=True, eq=False)
class Space:
    """Coordinates in which each column is stretched by the root of its effect in an additive fit."""

    additive: AdditiveFit
    stretch: Floats

    def place(self, X: Floats) -> Floats:
        return np.hstack([np.zeros((len(X), 1)), *_coordinates(self.additive, X)]) * self.stretch


def _coordinates(additive: AdditiveFit, X: Floats) -> Iterator[Floats]:
    """A number lies between its value and its rank. A level lies at its effects."""
    terms, coefficients = additive.terms, additive.coefficients
    for term, span in zip(terms.dense, terms.spans, strict=True):
        if isinstance(term, Number):
            values = term.filled(X)
            rank = np.interp(values, term.knots, np.linspace(-1.7, 1.7, len(term.knots)))
            line = np.clip((values - term.centre) / term.spread, -MOST_SPREADS, MOST_SPREADS)
            yield (RANK_SHARE * rank + (1 - RANK_SHARE) * line)[:, None]
        else:
            effects = coefficients.slopes[span]
            yield np.vstack([effects, np.zeros_like(effects[:1])])[term.positions(X)]
    for term, effects in zip(terms.large, coefficients.levels, strict=True):
        yield effects[term.positions(X)]


def _space(training: Training, rows: Training) -> Space:
    additive, shares = training.start, rows.weights / rows.weights.sum()

    def spread(values: Floats) -> float:
        return float((shares @ (values - shares @ values) ** 2).sum()) ** 0.5

    terms, parts = additive.terms, list(_coordinates(additive, rows.X))
    design, spreads = terms.design(rows.X), np.array([spread(part) for part in parts])
    effects = spreads.copy()
    for at, (term, span) in enumerate(zip(terms.dense, terms.spans, strict=True)):
        if not isinstance(term, Category):
            effects[at] = spread(design[:, span] @ additive.coefficients.slopes[span])
    effects += LEAST_EFFECT * effects.sum() / max(len(effects), 1) + 1e-12
    stretch = np.sqrt(effects / effects.sum()) / np.where(spreads > 1e-9, spreads, np.inf) / WIDTH
    return Space(additive, np.append(0, np.repeat(stretch, [part.shape[1] for part in parts])))


def _matern(points: Floats, landmarks: Floats) -> Floats:
    distances = points @ (-2 * landmarks.T)
    distances += (points**2).sum(axis=1)[:, None]
    distances += (landmarks**2).sum(axis=1)
    np.sqrt(np.maximum(distances, 0, out=distances), out=distances)
    decay = np.exp(-distances)
    distances += 1
    return np.multiply(distances, decay, out=decay)


@dataclass(frozen=True, eq=False)
class KernelFit:
    """Nystroem's approximation. `landmarks` are training rows, placed in the `space`."""

    space: Space
    landmarks: Floats
    solutions: list[Coefficients]

    def scores(self, X: Floats) -> Floats:
        """Solutions x rows x outputs."""
        parts = []
        for rows in chunks(len(X), len(self.landmarks), CHUNK_CELLS):
            likeness = _matern(self.space.place(X[rows]), self.landmarks)
            parts.append([solution.scores(likeness) for solution in self.solutions])
        return np.concatenate(parts, axis=1)


class _Kernel(Scored):
    traits = KERNEL
    varied = "alpha"
    alpha: float
    n_components: int
    random_state: int | None

    def _fit(self, training: Training) -> float:
        self.kernel_ = self._solve(training, [self.alpha])
        return _factors(training, self.kernel_)[0]

    def _scores(self, X: Floats) -> Floats:
        return self.kernel_.scores(X)[0]

    def path(self, training: Training, X: Floats, values: Sequence[float]) -> Iterator[Floats]:
        fit = self._solve(training, values)
        for factor, scores in zip(_factors(training, fit), fit.scores(X), strict=True):
            yield factor * training.response.decode(scores)

    def _solve(self, training: Training, alphas: Sequence[float]) -> KernelFit:
        rows = training.sample(MOST_ROWS)
        space = _space(training, rows)
        points = space.place(rows.X)
        landmarks = points[self._landmark_rows(rows.X)]
        factor = cholesky(_matern(landmarks, landmarks) + JITTER * np.eye(len(landmarks)), check_finite=False)
        whitening = lapack.dtrtri(factor)[0]
        design = _matern(points, landmarks) @ whitening
        fit = Penalised(design, [(0, len(landmarks))], rows.encoded, rows.weights, rows.response)
        solutions = [fit.solution(require_alpha(alpha)) for alpha in alphas]
        return KernelFit(space, landmarks, [Coefficients(s.intercept, whitening @ s.slopes, []) for s in solutions])

    def _landmark_rows(self, X: Floats) -> Ints:
        """Distinct rows at random, the same in whatever order the rows come and however often."""
        rng = np.random.default_rng(self.random_state)
        keys = (np.nan_to_num(X, nan=np.pi) * rng.normal(size=X.shape[1])).sum(axis=1)
        return rng.permutation(np.unique(keys, return_index=True)[1])[: self.n_components]


def _factors(training: Training, fit: KernelFit) -> list[float]:
    if not training.response.keeps_total:
        return [1.0] * len(fit.solutions)
    return list(map(training.total_factor, fit.scores(training.X)))


class KernelRegressor(ScoredRegressor, _Kernel):
    """Kernel ridge regression, in which each column counts by its effect in an additive fit.

    Parameters
    ----------
    alpha : float
        Multiplies the penalty that the marginal likelihood picks.
    n_components : how many training rows serve as landmarks. The model keeps them.
    random_state : int, optional
    loss, categories, drifting, unit_weight : as for `AdditiveRegressor`.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        n_components: int = 200,
        random_state: int | None = None,
        loss: str = "squared_error",
        categories: Sequence[int] = (),
        drifting: Sequence[int] = (),
        unit_weight: float = 1.0,
    ) -> None:
        self.alpha = alpha
        self.n_components = n_components
        self.random_state = random_state
        self.loss = loss
        self.categories = categories
        self.drifting = drifting
        self.unit_weight = unit_weight


class KernelClassifier(ScoredClassifier, _Kernel):
    """Kernel logistic regression, with the parameters of `KernelRegressor`."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        n_components: int = 200,
        random_state: int | None = None,
        categories: Sequence[int] = (),
        drifting: Sequence[int] = (),
        unit_weight: float = 1.0,
    ) -> None:
        self.alpha = alpha
        self.n_components = n_components
        self.random_state = random_state
        self.categories = categories
        self.drifting = drifting
        self.unit_weight = unit_weight
