"""Solving (G + alpha I) b = c for many penalties, and knowing when rounding could set the answer apart."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from outsample.core.arrays import Bools, Floats

NOISE_MARGIN = 10  # how far from the rank cut-off an eigenvalue must be, in rounding errors
SMALLEST_NOISE = 1e-280  # below this, squares underflow
CHOLESKY_FROM_SIZE = 32
FEW_PENALTIES = 6  # solving for each is then quicker than finding a spectrum


@dataclass(frozen=True)
class Precision:
    """The real estimator's rounding unit, and the relative error bounds that we aim for and that we accept."""

    unit: float
    aim: float
    limit: float


DOUBLE = Precision(float(np.finfo(np.float64).eps), 1e-9, 1e-7)
SINGLE = Precision(float(np.finfo(np.float32).eps), 1e-3, 1e-3)


@dataclass(frozen=True, eq=False)
class Penalties:
    """What is to be fitted. Least squares drops eigenvalues up to `cut` times the largest; ridge has no `cut`.

    Where the cut depends on the number of training rows it is not `exact`, but the largest that any split has.
    """

    alphas: Floats
    cut: float | None
    intercept: bool
    precision: Precision
    exact: bool = True

    @property
    def most_condition(self) -> float:
        """The condition number up to which any solver is accurate, and nothing is near being dropped."""
        return 1 / max(self.precision.unit / self.precision.aim, NOISE_MARGIN * (self.cut or 0))


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Eigenvalues and eigenvectors (in columns) of a stack of matrices, and each eigenvalue's rounding error."""

    values: Floats
    vectors: Floats
    noise: Floats

    def cut_off(self, penalties: Penalties) -> Floats:
        largest = self.values.max(axis=1, keepdims=True)
        return np.full_like(largest, -np.inf) if penalties.cut is None else penalties.cut * largest

    def kept(self, penalties: Penalties) -> Bools:
        return ~(self.values <= self.cut_off(penalties))

    def inverses(self, penalties: Penalties) -> Floats:
        """Matrices x penalties x eigenvalues: 1 / (eigenvalue + alpha), or zero for one that is dropped."""
        return 1 / (np.where(self.kept(penalties), self.values, np.inf)[:, None] + penalties.alphas[:, None])

    def errors(self, penalties: Penalties) -> Floats:
        """Matrices x penalties: a bound on the relative error of a solution; infinite if the rank is in doubt."""
        errors = (self.inverses(penalties) * self.noise[:, None]).max(axis=2)
        if penalties.cut is None:
            return errors
        clear = np.abs(self.values - self.cut_off(penalties)) > NOISE_MARGIN * self.noise
        if penalties.precision is SINGLE or not penalties.exact:
            clear &= self.kept(penalties)  # the real estimator's own rounding is as large as its cut-off
        return np.where(clear.all(axis=1, keepdims=True), errors, np.inf)


def decompose(grams: Floats, penalties: Penalties) -> tuple[Spectrum, Floats]:
    """The spectra of positive semi-definite matrices, and their `errors`."""
    values, vectors = np.linalg.eigh(grams)
    noise = np.repeat(penalties.precision.unit * values[:, -1:] + SMALLEST_NOISE, values.shape[1], axis=1)
    spectrum = Spectrum(np.maximum(values, 0), vectors, noise)
    errors = spectrum.errors(penalties)
    rough = ~(errors <= penalties.precision.aim).all(axis=1)
    if rough.any():
        better = _decompose_graded(grams[rough], penalties.precision)
        spectrum.values[rough], vectors[rough], noise[rough] = better.values, better.vectors, better.noise
        errors[rough] = better.errors(penalties)
    return spectrum, errors


def _decompose_graded(grams: Floats, precision: Precision) -> Spectrum:
    """A spectrum whose small eigenvalues stay accurate when the columns differ greatly in scale.

    It is the SVD of a square root of the matrix, found at unit scale, with the largest columns first.
    """
    squares = grams.diagonal(axis1=1, axis2=2)
    lengths = np.sqrt(squares)
    divisors = np.where(lengths > 0, lengths, 1)
    values, vectors = np.linalg.eigh(grams / (divisors[..., None] * divisors[:, None]))
    root = np.sqrt(np.maximum(values, 0))[..., None] * vectors.mT * lengths[:, None]
    order = np.argsort(-lengths, axis=1)[:, None]
    _, singular, directions = np.linalg.svd(np.take_along_axis(root, order, axis=2))
    np.put_along_axis(directions, order, directions.copy(), axis=2)
    noise = precision.unit * values[:, -1:] * (directions**2 @ squares[..., None])[..., 0]
    floor = (DOUBLE.unit * singular[:, :1]) ** 2 / DOUBLE.limit + SMALLEST_NOISE
    return Spectrum(singular**2, directions.mT, noise + floor)


def solve(grams: Floats, sides: Floats, penalties: Penalties) -> tuple[Floats, Bools]:
    """Solutions (matrices x penalties x right-hand sides x unknowns), and which (matrix, penalty) to trust."""
    count, size, n_sides = sides.shape
    if len(penalties.alphas) <= FEW_PENALTIES:
        directly = _by_cholesky if size >= CHOLESKY_FROM_SIZE else _by_inverse
        if (solutions := directly(grams, sides, penalties)) is not None:
            return solutions, np.ones(solutions.shape[:2], dtype=bool)
    spectrum, errors = decompose(grams, penalties)
    rotated = (sides.mT @ spectrum.vectors)[:, None] * spectrum.inverses(penalties)[:, :, None]
    solutions = rotated.reshape(count, -1, size) @ spectrum.vectors.mT
    return solutions.reshape(count, -1, n_sides, size), errors <= penalties.precision.limit


def _by_inverse(grams: Floats, sides: Floats, penalties: Penalties) -> Floats | None:
    """Small matrices, all at once. None unless they are well conditioned."""
    shifted = grams[:, None] + penalties.alphas[:, None, None] * np.eye(grams.shape[1])
    try:
        inverses = np.linalg.inv(shifted)
    except np.linalg.LinAlgError:
        return None
    conditions = np.linalg.matrix_norm(shifted) * np.linalg.matrix_norm(inverses)
    return sides.mT[:, None] @ inverses.mT if (conditions < penalties.most_condition).all() else None


def _by_cholesky(grams: Floats, sides: Floats, penalties: Penalties) -> Floats | None:
    """Large matrices, one at a time. None unless they are well conditioned."""
    solutions = np.empty((len(grams), len(penalties.alphas), *sides.shape[:0:-1]))
    for gram, side, solution in zip(grams, sides, solutions, strict=True):
        norm = np.abs(gram).sum(axis=0).max()
        for at, alpha in enumerate(penalties.alphas):
            shifted = gram.copy()
            shifted.flat[:: len(gram) + 1] += alpha
            factor, failed = lapack.dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)
            if failed or not SMALLEST_NOISE < norm < np.inf:
                return None
            if not lapack.dpocon(factor, norm + alpha, uplo="L")[0] * penalties.most_condition > 1:
                return None
            solution[at] = lapack.dpotrs(factor, side, lower=True)[0].T
    return solutions
