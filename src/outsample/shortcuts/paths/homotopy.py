"""The exact lasso path of one table, followed from one change in its set of columns to the next."""

import numpy as np
from scipy.linalg.blas import dger

from outsample.core.arrays import Bools, Floats
from outsample.core.versions import SCREENS_COLUMNS

OPTIMALITY = 1e-6  # relative to the penalty
DEPENDENT = 1e-9  # the share of a column's square, below which the active columns already span it
KNOTS_A_ROW = 10


def lasso_path(X: Floats, y: Floats, alphas: Floats) -> tuple[Floats, bool]:
    """Minimisers of |y - X b|² / 2 + alpha |b|₁ (columns x falling `alphas`), and whether they are the only ones.

    Rounding can lead a path astray on correlated columns, so answers that fail the conditions for an optimum are NaN.
    """
    coefs = np.zeros((len(alphas), X.shape[1]))
    path, done = _Homotopy(X, y), 0
    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(KNOTS_A_ROW * (len(X) + 10)):
            length, leaving, entering = path.next_knot()
            while done < len(alphas) and alphas[done] >= path.alpha - length:
                coefs[done] = path.coefs_at(alphas[done])
                done += 1
            if done == len(alphas):
                break
            path.advance(length, leaving, entering)
    pull = (y - coefs @ X.T) @ X / alphas[:, None]
    excess = np.where(coefs == 0, np.abs(pull) - 1, np.abs(pull - np.sign(coefs)))
    tied = (coefs == 0) & (excess > -DEPENDENT) & coefs.any(axis=1, keepdims=True)
    return np.where(excess.max(axis=1) <= OPTIMALITY, coefs.T, np.nan), not tied.any()


def stays_at_zero(alphas: Floats, cross: Floats, tol: float) -> Bools:
    """Where scikit-learn's solver never starts, because the duality gap at zero is within its tolerance."""
    return alphas >= (1 - np.sqrt(2 * tol) * SCREENS_COLUMNS) * np.abs(cross).max()


class _Homotopy:
    """The active columns fill the first `size` places. `inverse` is that of their Gram matrix, and zero elsewhere."""

    def __init__(self, X: Floats, y: Floats) -> None:
        rows, columns = X.shape
        room = min(rows, columns) + 1
        self.columns = np.ascontiguousarray(X.T)
        self.pull = self.columns @ y
        self.alpha = float(np.abs(self.pull).max())
        self.closed = np.zeros(columns, dtype=bool)  # active, or spanned by the active columns
        self.size, self.members = 0, np.zeros(room, dtype=np.intp)
        self.active, self.inverse = np.zeros((room, rows)), np.zeros((room, room))
        self.coefs, self.direction = np.zeros(room), np.zeros(room)
        self.slope = np.zeros(columns)

    def coefs_at(self, alpha: float) -> Floats:
        coefs = np.zeros(len(self.columns))
        coefs[self.members[: self.size]] = (self.coefs + (self.alpha - alpha) * self.direction)[: self.size]
        return coefs

    def next_knot(self) -> tuple[float, int | None, int]:
        """How far alpha can fall, and the place that then empties or else the column that enters."""
        self.slope = self.columns @ (self.direction[: self.size] @ self.active[: self.size])
        # Rates are reciprocals of lengths, so that moving away from a knot is negative and never the greatest.
        rising = (1 - self.slope) / np.maximum(self.alpha - self.pull, 1e-14 * self.alpha)
        falling = (1 + self.slope) / np.maximum(self.alpha + self.pull, 1e-14 * self.alpha)
        entry = np.maximum(rising, falling)
        entry[self.closed] = 0
        exit_ = np.where(self.coefs * self.direction < 0, -self.direction / self.coefs, 0)
        entering, leaving = int(entry.argmax()), int(exit_.argmax())
        length = 1 / max(entry[entering], exit_[leaving], 1e-300)
        return length, leaving if exit_[leaving] > entry[entering] else None, entering

    def advance(self, length: float, leaving: int | None, entering: int) -> None:
        self.coefs += length * self.direction
        self.pull -= length * self.slope
        self.alpha -= length
        if leaving is None:
            self._enter(entering)
        else:
            self._leave(leaving)

    def _enter(self, column: int) -> None:
        size, values = self.size, self.columns[column]
        self.closed[column] = True
        shares = -(self.active[:size] @ values) @ self.inverse[:size]
        rest = values + shares[:size] @ self.active[:size]
        own = rest @ rest
        if own <= DEPENDENT * (values @ values) or size == len(self.members):
            return
        shares[size] = 1
        self.active[size], self.members[size], self.size = values, column, size + 1
        self.direction += (np.sign(self.pull[column]) - self.slope[column]) / own * shares
        self._update_inverse(shares, 1 / own)

    def _leave(self, place: int) -> None:
        shares, last = self.inverse[place].copy(), self.size - 1
        self.direction -= self.direction[place] / shares[place] * shares
        self._update_inverse(shares, -1 / shares[place])
        for array in (self.members, self.active, self.coefs, self.direction, self.inverse, self.inverse.T):
            array[place] = array[last]
            array[last] = 0
        self.size = last
        self.closed[:] = False
        self.closed[self.members[:last]] = True

    def _update_inverse(self, shares: Floats, factor: float) -> None:
        dger(factor, shares, shares[: self.size], a=self.inverse[: self.size].T, overwrite_a=True)
