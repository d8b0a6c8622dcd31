"""The likelihood of a lifetime regression and its derivatives, in coordinates made to be climbed.

A point holds the coefficients of the median log time, then one coordinate for each shape.
Holding the median and the spread fixed straightens the ridges along which shapes and scale trade.
"""

from itertools import combinations

import numpy as np
from scipy import special

from cutzoo.arrays import Floats
from cutzoo.data.outcome import Outcome
from cutzoo.survival.families import Family
from cutzoo.survival.families.censoring import RowLikelihood
from cutzoo.survival.families.family import quietly

BLOCK_ROWS = 8192  # so that the arrays of one block stay in the processor's cache
QUARTILES = np.array([0.25, 0.5, 0.75])


def orthogonal_basis(matrix: Floats) -> tuple[Floats, Floats]:
    """Uncorrelated columns of mean square one, and the matrix that restores their coefficients."""
    if not matrix.shape[1]:
        return matrix, np.eye(0)
    back = np.linalg.inv(np.linalg.qr(matrix, mode="r")) * np.sqrt(len(matrix))
    return matrix @ back, back


@quietly
def shapes_at(
    family: Family, coordinates: Floats, has_intercept: bool
) -> tuple[Floats, list[Floats]]:
    """The median of standardised log time, and the shapes, from (points, shapes) coordinates.

    Each result is a column, to broadcast against rows. A coordinate is a shape's log, except:
    the first of EW and BIW is minus the log of the interquartile range of log time; the first of
    BGE is log(alpha * a); and without an intercept, BIW's second is near the median log time.
    """
    shapes = [np.exp(coordinates[:, [j]]) for j in range(coordinates.shape[1])]
    zero = np.zeros((len(coordinates), 1))
    if not has_intercept:
        y = np.exp(-shapes[0] * coordinates[:, [1]])
        return zero, [shapes[0], (1 + (shapes[2] - 1) / special.exprel(y)) / y, shapes[2]]
    if family.name in ("ew", "biw"):
        quartiles = family.quantile(QUARTILES, [1.0, *shapes[1:]])
        shapes[0] = shapes[0] * (quartiles[:, 2:] - quartiles[:, :1])
        return quartiles[:, 1:2] / shapes[0], shapes
    if family.name == "bge":
        shapes[0] = shapes[0] / shapes[1]
    return zero + family.quantile(0.5, shapes), shapes


class LifetimeLikelihood:
    """`basis` starts with a column of ones, unless the scale is fixed at one unit of time."""

    def __init__(
        self, family: Family, outcome: Outcome, basis: Floats, has_intercept: bool
    ) -> None:
        self.family, self.has_intercept = family, has_intercept
        self.n_coef = basis.shape[1]
        # Rows of one kind then lie together, and are taken as slices.
        order = np.argsort(outcome.is_exact + outcome.event.astype(np.int8), kind="stable")
        parts = (order[start : start + BLOCK_ROWS] for start in range(0, len(order), BLOCK_ROWS))
        self._blocks = [
            (RowLikelihood(outcome.take(rows)), basis.take(rows, axis=0)) for rows in parts
        ]
        self._moves, self._first, self._second = _central_differences(1 + len(family.shape_names))

    @quietly
    def values(self, points: Floats) -> Floats:
        """The log likelihood at each of (points, coordinates); minus infinity where undefined."""
        median, shapes = shapes_at(self.family, points[:, self.n_coef :], self.has_intercept)
        total = sum(
            rows(self.family, points[:, : self.n_coef] @ basis.T - median, shapes).sum(axis=1)
            for rows, basis in self._blocks
        )
        return np.where(np.isfinite(total), total, -np.inf)

    @quietly
    def derivatives(self, point: Floats, steps: Floats) -> tuple[float, Floats, Floats, Floats]:
        """The log likelihood, its gradient and its Hessian, and the curvature along each step.

        A row depends on the coefficients only through its location, so the differences are taken
        in location and shapes alone, by `steps`, however many covariates there are.
        """
        n = self.n_coef
        moves = self._moves * steps
        median, shapes = shapes_at(self.family, point[n:] + moves[:, 1:], self.has_intercept)
        shift = moves[:, :1] - median
        first = self._first / steps[:, None]
        second = self._second / np.outer(steps, steps)[..., None]
        totals = np.zeros(len(moves))
        gradient, hessian = np.zeros(len(point)), np.zeros((len(point), len(point)))
        for rows, basis in self._blocks:
            values = rows(self.family, basis @ point[:n] + shift, shapes)
            totals += values.sum(axis=1)
            gradient[:n] += (first[0] @ values) @ basis
            with_location = second[0] @ values
            hessian[:n, :n] += (basis.T * with_location[0]) @ basis
            hessian[n:, :n] += with_location[1:] @ basis
        curvature = second @ totals
        gradient[n:] = first[1:] @ totals
        hessian[n:, n:] = curvature[1:, 1:]
        hessian[:n, n:] = hessian[n:, :n].T
        return float(totals[0]), gradient, hessian, np.abs(np.diag(curvature))


def _central_differences(size: int) -> tuple[Floats, Floats, Floats]:
    """Unit moves, and the weights that turn values there into first and second derivatives."""
    unit, pairs = np.eye(size), list(combinations(range(size), 2))
    forward = np.array([*unit, *(unit[i] + unit[j] for i, j in pairs)])
    moves = np.concatenate([np.zeros((1, size)), forward, -forward])
    ahead, behind = np.split(np.eye(len(moves))[1:], 2)
    bends = ahead + behind - 2 * np.eye(len(moves))[0]
    second = np.zeros((size, size, len(moves)))
    second[range(size), range(size)] = bends[:size]
    for bend, (i, j) in zip(bends[size:], pairs, strict=True):
        second[i, j] = second[j, i] = (bend - bends[i] - bends[j]) / 2
    return moves, (ahead - behind)[:size] / 2, second
