"""Some rows' survival curves under many draws of a model's parameters.

`eta` has shape (draws, rows), and `baseline` (draws, strata, parameters): a shape or, if
piecewise, the change of log hazard at each knot. `stratum` is each row's place in it.
Stan's twin is regression_likelihood.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from cutzoo.arrays import Floats, Ints
from cutzoo.data.outcome import Outcome
from cutzoo.survival.families import FAMILIES, Family, Shapes, row_log_likelihood
from cutzoo.survival.families.family import quietly

FEWEST_PIECES, MOST_PIECES = 3, 20


class Curves(Protocol):
    """Results have shape (draws, rows, points), and the likelihood (draws, rows)."""

    def log_survival(self, times: Floats) -> Floats: ...

    def log_hazard(self, times: Floats) -> Floats: ...

    def quantile(self, probabilities: Floats) -> Floats: ...

    def log_likelihood(self, outcome: Outcome) -> Floats: ...


@quietly
def simulate_times(curves: Curves, entry: Floats, rng: np.random.Generator) -> Floats:
    """An event time for each draw and row, given none by the row's entry."""
    at_entry = np.exp(curves.log_likelihood(Outcome.right_censored(entry, False)))
    return curves.quantile((1 - rng.random(at_entry.shape) * at_entry)[..., None])[..., 0]


def choose_piece_starts(outcome: Outcome, n_strata: int, n_knots: int | None) -> Floats:
    """0 and the knots: event-time quantiles, closer at the ends, where hazards move most."""
    times = (outcome.time if outcome.is_coarse else outcome.midpoint)[outcome.event]
    usual = np.clip(round(0.7 * np.sqrt(len(times) / n_strata)), FEWEST_PIECES, MOST_PIECES)
    count = usual if n_knots is None else n_knots + 1
    even = np.arange(1, count) / count
    levels = (even + (1 - np.cos(np.pi * even)) / 2) / 2
    knots = np.unique(np.quantile(times, levels, method="inverted_cdf"))
    return np.append(0.0, knots[knots < times.max()])


def piece_of(times: Floats, piece_starts: Floats) -> Ints:
    """A time at a knot belongs to the piece that ends there."""
    return np.maximum(np.searchsorted(piece_starts, times) - 1, 0)


@dataclass(frozen=True)
class PiecewiseCurves:
    """A hazard that is constant between knots; with no knots, the exponential."""

    piece_starts: Floats
    eta: Floats
    baseline: Floats
    stratum: Ints

    @cached_property
    def risk(self) -> Floats:
        return np.exp(self.eta)

    @cached_property
    def log_rates(self) -> Floats:
        return np.pad(np.cumsum(self.baseline, axis=-1), [(0, 0), (0, 0), (1, 0)])

    def _exposure(self, times: Floats) -> Floats:
        widths = np.diff(self.piece_starts, append=np.inf)
        return np.clip(times[:, None] - self.piece_starts, 0, widths)

    def log_survival(self, times: Floats) -> Floats:
        hazard = np.exp(self.log_rates) @ self._exposure(times).T
        return self.risk[..., None] * _by_row(-hazard, self.stratum)

    def log_hazard(self, times: Floats) -> Floats:
        log_rates = self.log_rates[..., piece_of(times, self.piece_starts)]
        return self.eta[..., None] + _by_row(log_rates, self.stratum)

    def quantile(self, probabilities: Floats) -> Floats:
        rates = np.exp(self.log_rates)
        remaining = -np.log1p(-probabilities) / self.risk[..., None]
        times = np.zeros_like(remaining)
        for piece, width in enumerate(np.diff(self.piece_starts, append=np.inf)):
            rate = _by_row(rates[..., [piece]], self.stratum)
            spent = np.clip(remaining / rate, 0, width)
            times += spent
            remaining = remaining - spent * rate
        return times

    def log_likelihood(self, outcome: Outcome) -> Floats:
        log_rates = np.ascontiguousarray(self.log_rates.transpose(1, 2, 0))
        risk, rates = self.risk, np.exp(log_rates)  # by stratum, piece and draw

        def hazard_between(start: Floats, end: Floats) -> Floats:
            exposure = self._exposure(end) - self._exposure(start)
            hazard = (exposure @ rates[0]).T
            for stratum in range(1, len(rates)):
                members = self.stratum == stratum
                hazard.T[members] = exposure[members] @ rates[stratum]
            return np.multiply(hazard, risk, out=hazard if hazard.shape == risk.shape else None)

        result = hazard_between(outcome.left, outcome.entry)  # backwards, so it is negative
        np.add(result, self.eta, out=result, where=outcome.is_exact)
        piece, exact = piece_of(outcome.left, self.piece_starts), np.flatnonzero(outcome.is_exact)
        result.T[exact] += log_rates[self.stratum[exact], piece[exact]]
        if (within := outcome.event & ~outcome.is_exact).any():
            across = hazard_between(outcome.left, np.where(within, outcome.right, outcome.left))
            result[:, within] += np.log(-np.expm1(-across[:, within]))
        return result


@dataclass(frozen=True)
class ScaleCurves:
    """A lifetime family whose scale depends on the row."""

    family: Family
    log_scale: Floats
    shapes: Sequence[Floats]  # each (draws, rows or 1)

    @property
    def _shapes(self) -> Shapes:
        return [shape[..., None] for shape in self.shapes]

    @quietly
    def _standardised(self, times: Floats) -> Floats:
        return np.log(times) - self.log_scale[..., None]

    def log_survival(self, times: Floats) -> Floats:
        return self.family.log_survival(self._standardised(times), self._shapes)

    def log_hazard(self, times: Floats) -> Floats:
        return self.family.log_hazard(self._standardised(times), self._shapes) - np.log(times)

    def log_density(self, times: Floats) -> Floats:
        return self.family.log_density(self._standardised(times), self._shapes) - np.log(times)

    @quietly
    def quantile(self, probabilities: Floats) -> Floats:
        return np.exp(self.log_scale[..., None] + self.family.quantile(probabilities, self._shapes))

    def log_likelihood(self, outcome: Outcome) -> Floats:
        return row_log_likelihood(self.family, outcome, self.log_scale, self.shapes)

    @quietly
    def predictive_quantile(self, probability: float) -> Floats:
        """For each row, the time at which the mean of the draws' CDFs reaches the probability."""
        from scipy.optimize import brentq

        shapes = [shape[:, 0] for shape in self.shapes]
        own = self.family.quantile(probability, shapes)
        tail = self.family.log_cdf if probability < 0.5 else self.family.log_survival
        target = min(probability, 1 - probability)

        def solve(log_scale: Floats) -> float:
            def excess(log_time: float) -> float:
                return np.exp(tail(log_time - log_scale, shapes)).mean() - target

            # The mixture's quantile lies among those of its draws.
            each = log_scale + own
            return brentq(excess, each.min() - 0.01, each.max() + 0.01, xtol=1e-10, maxiter=500)

        return np.exp([solve(log_scale) for log_scale in self.log_scale.T])


def _by_row(by_stratum: Floats, stratum: Ints) -> Floats:
    """A lone stratum is left to broadcast."""
    return by_stratum[:, stratum] if by_stratum.shape[1] > 1 else by_stratum


def regression_curves(
    family: str, piece_starts: Floats, eta: Floats, baseline: Floats, stratum: Ints
) -> Curves:
    if len(piece_starts):
        return PiecewiseCurves(piece_starts, eta, baseline, stratum)
    shape = _by_row(baseline[..., 0], stratum)
    return ScaleCurves(FAMILIES[family], -eta / shape if family == "weibull" else eta, [shape])
