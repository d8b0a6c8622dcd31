"""Turnbull's estimate of survival from interval-censored times, with delayed entry.

The unknowns are the rises of the cumulative hazard over the innermost intervals ("cells"). In
those terms the log likelihood is concave, and delayed entry only shortens the stretch that a row
is known to have survived:

    - sum_j survivors[j] * rise[j] + sum_i count[i] * log(1 - exp(-(H[last[i]] - H[first[i]])))

Self-consistency steps alternate with steps of the iterative convex minorant algorithm, as in
Wellner and Zhan, "A hybrid algorithm for computation of the nonparametric maximum likelihood
estimator from censored data". Each costs time linear in the rows.
"""

from dataclasses import dataclass

import numpy as np

from cutzoo.arrays import Floats, Ints
from cutzoo.survival.kaplan_meier import SurvivalCurve

TOLERANCE = 1e-9
MAX_STEPS = 2000


def turnbull(left: Floats, right: Floats, entry: Floats | None = None) -> SurvivalCurve:
    """Estimate survival from times known to lie in `(left, right]`.

    Parameters
    ----------
    left, right
        Equal for an exact time; `right` is infinite for a right-censored one.
    entry
        The time at which each row came under observation, if delayed; at most `left`.

    Returns
    -------
    SurvivalCurve
        The maximum-likelihood curve. It has no limits: the estimate is not normally distributed.
    """
    entry = np.zeros_like(left) if entry is None else entry
    values, ranks = np.unique(np.stack([entry, left, right]), return_inverse=True)
    # Doubled ranks leave a place just below each value, where an exact time's interval opens.
    enters, opens, closes = 2 * ranks.reshape(3, -1)
    opens = opens - (left == right)
    enters = np.where(entry > 0, enters, -1)
    seen = np.isfinite(right)

    starts, ends = _innermost_cells(opens, np.concatenate([closes[seen], enters]))
    entered, first, last = (np.searchsorted(starts, side) for side in (enters, opens, closes))
    covered = _cover(first[seen], last[seen], 1.0, starts.size) > 0
    survivors = _cover(entered, first, 1.0, starts.size)

    # A cell that nobody is known to have survived has an infinite hazard, and the rows whose
    # interval holds it say nothing more.
    fatal = covered & (survivors == 0)
    fatal_before = np.append(0, np.cumsum(fatal))
    informative = seen & (fatal_before[first] == fatal_before[last])
    first, last = first[informative], last[informative]
    free = _cover(first, last, 1.0, starts.size) > 0
    renumbered = np.append(0, np.cumsum(free))

    rise = np.where(fatal, np.inf, 0.0)
    if free.any():
        rise[free] = _Likelihood.of(survivors[free], renumbered[first], renumbered[last]).maximise()

    survival = np.exp(-np.cumsum(rise))
    falls = survival < np.append(1.0, survival[:-1]) - 1e-12
    no_limits = np.full(falls.sum(), np.nan)
    return SurvivalCurve(
        onset=values[(starts[falls] + 1) // 2],
        time=values[ends[falls] // 2],
        survival=survival[falls],
        lower=no_limits,
        upper=no_limits,
        end=float(np.where(seen, right, left).max()),
    )


def _innermost_cells(opens: Ints, closes: Ints) -> tuple[Ints, Ints]:
    """The stretches from an opening to the next closing that hold no other end point."""
    opens, closes = np.unique(opens), np.unique(closes)
    following = np.searchsorted(closes, opens, side="right")
    innermost = following < np.append(following[1:], closes.size)
    return opens[innermost], closes[following[innermost]]


def _cover(first: Ints, last: Ints, weights: Floats | float, size: int) -> Floats:
    """For each of `size` cells, the total weight of the ranges `first <= cell < last`."""
    weights = np.broadcast_to(weights, first.shape)
    changes = np.bincount(first, weights, size + 1) - np.bincount(last, weights, size + 1)
    return np.cumsum(changes[:-1], dtype=float)


@dataclass(frozen=True)
class _Likelihood:
    """The likelihood above, as a function of `hazard`: H at the cell borders, starting at 0."""

    survivors: Floats
    first: Ints
    last: Ints
    count: Ints

    @classmethod
    def of(cls, survivors: Floats, first: Ints, last: Ints) -> "_Likelihood":
        borders = survivors.size + 1
        ranges, count = np.unique(first * borders + last, return_counts=True)
        return cls(survivors, ranges // borders, ranges % borders, count)

    def value(self, hazard: Floats) -> float:
        with np.errstate(divide="ignore"):
            failing = np.log(-np.expm1(hazard[self.first] - hazard[self.last]))
        return float(self.count @ failing - self.survivors @ np.diff(hazard))

    def self_consistency_step(self, hazard: Floats) -> Floats:
        """Share each event among the cells of its interval, and take the Kaplan-Meier curve."""
        size = self.survivors.size
        survival = np.exp(-hazard)
        weight = self.count / (survival[self.first] - survival[self.last])
        events = -np.diff(survival) * _cover(self.first, self.last, weight, size)
        # The events of a range are at risk from its first cell until they happen.
        pending = np.cumsum(np.bincount(self.first, self.count, size) - events)
        rise = np.log1p(np.maximum(events, 0.0) / (self.survivors + np.maximum(pending, 0.0)))
        return np.append(0.0, np.cumsum(rise))

    def convex_minorant_step(self, hazard: Floats) -> Floats:
        """A Newton step with the Hessian's diagonal, kept monotone and halved until it gains."""
        from scipy.optimize import isotonic_regression

        size = hazard.size
        odds = 1 / np.expm1(hazard[self.last] - hazard[self.first])
        slope, bend = self.count * odds, self.count * odds * (1 + odds)
        gradient = np.bincount(self.last, slope, size) - np.bincount(self.first, slope, size)
        gradient = gradient[1:] + np.diff(self.survivors, append=0.0)
        curvature = np.bincount(self.last, bend, size) + np.bincount(self.first, bend, size)
        curvature = np.maximum(curvature[1:], 1e-8)
        target = isotonic_regression(hazard[1:] + gradient / curvature, weights=curvature).x
        target = np.append(0.0, np.maximum(target, 0.0))
        current = self.value(hazard)
        for length in 0.5 ** np.arange(12):
            trial = (1 - length) * hazard + length * target
            if self.value(trial) > current:
                return trial
        return hazard

    def maximise(self) -> Floats:
        """The rise of the cumulative hazard over each cell at the maximum."""
        hazard = np.linspace(0.0, 1.0, self.survivors.size + 1)
        for _ in range(MAX_STEPS):
            previous = hazard
            hazard = self.convex_minorant_step(self.self_consistency_step(hazard))
            if np.abs(hazard - previous).max() < TOLERANCE:
                break
        return np.diff(hazard)
