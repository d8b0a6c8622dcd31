"""The generalized odds-rate mixture cure model: likelihood, E-step, score and information.

A row is cured with log odds `cure_logit`. Otherwise it survives to t with probability
`exp(-odds_rate_hazard(H(t) exp(coef · x), r))`, where H is a weighted sum of I-splines.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from cutzoo.arrays import Floats, Ints
from cutzoo.survival.isplines import constant_rate_weights, cumulative_basis, rate_basis


def odds_rate_hazard(exposure: Floats, r: float | Floats) -> Floats:
    """Minus the log survival of the uncured. An array of r must be positive."""
    return exposure if np.ndim(r) == 0 and r == 0 else np.log1p(r * exposure) / r


@dataclass(frozen=True)
class SplineRows:
    """Outcomes as the I-splines see them."""

    knots: Floats
    before: Floats  # (rows, splines): the rise from zero to the left end
    across: Floats  # the rise over the interval; the slope at an exact time; 0 if censored
    censored: Ints
    interval: Ints  # with the left-censored rows
    exact: Ints

    @classmethod
    def at(cls, knots: Floats, left: Floats, right: Floats) -> "SplineRows":
        censored, exact = np.isinf(right), left == right
        before = cumulative_basis(knots, left)
        across = np.maximum(cumulative_basis(knots, np.where(censored, left, right)) - before, 0)
        across[exact] = rate_basis(knots, left[exact])
        kinds = (np.flatnonzero(kind) for kind in (censored, ~censored & ~exact, exact))
        return cls(knots, before, across, *kinds)

    @cached_property
    def exposed(self) -> Floats:
        """The rise over the time in which the augmented Poisson process is counted."""
        exposed = self.before.copy()
        exposed[self.interval] += self.across[self.interval]
        return exposed

    @cached_property
    def constant_rate(self) -> Floats:
        return constant_rate_weights(self.knots)


class Predictors(NamedTuple):
    """What the likelihood of a row depends on. Rows lie along the last axis."""

    cure_logit: Floats
    before: Floats  # H(left) exp(coef · x)
    across: Floats  # likewise, from `SplineRows.across`


def predictors(
    rows: SplineRows, cure_logit: Floats, log_risk: Floats, weights: Floats
) -> Predictors:
    risk = np.exp(log_risk)
    return Predictors(cure_logit, weights @ rows.before.T * risk, weights @ rows.across.T * risk)


def row_log_likelihood(rows: SplineRows, at: Predictors, r: float | Floats) -> Floats:
    """Each row's log likelihood, with cure, the frailty and the Poisson counts integrated out."""
    censored, interval, exact = (..., rows.censored), (..., rows.interval), (..., rows.exact)
    hazard = odds_rate_hazard(at.before, r)
    terms = -hazard
    terms[censored] = np.logaddexp(at.cure_logit[censored], terms[censored])
    within = odds_rate_hazard(at.across[interval] / (1 + r * at.before[interval]), r)
    terms[interval] += np.log(-np.expm1(-within))
    terms[exact] += np.log(at.across[exact]) - r * hazard[exact]
    return terms + log_expit(-at.cure_logit)


class Expectations(NamedTuple):
    """The Gamma-Poisson augmentation's latent variables, given each row's outcome."""

    uncured: Floats
    frailty: Floats  # counted as zero in the cured
    jumps: Floats  # per unit of `Predictors.across`


def expectations(rows: SplineRows, at: Predictors, r: float) -> Expectations:
    """The E-step."""
    censored, interval, exact = rows.censored, rows.interval, rows.exact
    survivor_frailty = 1 / (1 + r * at.before)
    uncured, jumps = np.ones_like(at.before), np.zeros_like(at.before)
    uncured[censored] = expit(-at.cure_logit[censored] - odds_rate_hazard(at.before[censored], r))
    frailty = uncured * survivor_frailty

    rise = at.across[interval] * survivor_frailty[interval]
    within = odds_rate_hazard(rise, r)
    failing = -np.expm1(-within)
    frailty[interval] *= -np.expm1(-(1 + r) * within) / failing
    jumps[interval] = survivor_frailty[interval] / failing

    frailty[exact] *= 1 + r
    jumps[exact] = 1 / at.across[exact]
    return Expectations(uncured, frailty, jumps)


@dataclass(frozen=True)
class CureModel:
    """Data, and a parameter vector's layout: intercept, cure and latency terms, log weights."""

    rows: SplineRows
    cure_terms: Floats  # (rows, terms), without the intercept
    latency_terms: Floats
    r: float

    @cached_property
    def incidence_terms(self) -> Floats:
        return np.column_stack([np.ones(self.n_rows), self.cure_terms])

    @property
    def n_rows(self) -> int:
        return len(self.cure_terms)

    @property
    def cure(self) -> slice:
        return slice(1, 1 + self.cure_terms.shape[1])

    @property
    def incidence(self) -> slice:
        """The intercept with the cure terms."""
        return slice(0, self.cure.stop)

    @property
    def latency(self) -> slice:
        return slice(self.cure.stop, self.cure.stop + self.latency_terms.shape[1])

    @property
    def baseline(self) -> slice:
        return slice(self.latency.stop, self.latency.stop + self.rows.before.shape[1])

    @property
    def size(self) -> int:
        return self.baseline.stop

    def predictors(self, parameters: Floats) -> Predictors:
        return predictors(
            self.rows,
            self.incidence_terms @ parameters[self.incidence],
            self.latency_terms @ parameters[self.latency],
            np.exp(parameters[self.baseline]),
        )

    def log_likelihood(self, parameters: Floats) -> float:
        return float(row_log_likelihood(self.rows, self.predictors(parameters), self.r).sum())


class Derivatives:
    """The observed score and information at one point, both from the E-step."""

    def __init__(self, model: CureModel, parameters: Floats) -> None:
        self.model = model
        self.at = model.predictors(parameters)
        self.expected = expectations(model.rows, self.at, model.r)
        # A row's exposure to a spline is its risk × the basis × the weight. Keeping those apart
        # spares arrays of rows by splines.
        self.risk = np.exp(model.latency_terms @ parameters[model.latency])
        self.weights = np.exp(parameters[model.baseline])
        _, frailty, jumps = self.expected
        # The log likelihood's slopes in `before` and in `across`.
        self.by_before, self.by_across = -frailty, jumps.copy()
        self.by_across[model.rows.interval] -= frailty[model.rows.interval]

    def _in_splines(self, by_before: Floats, by_across: Floats) -> Floats:
        """From slopes in each row's `before` and `across`, to their sums in the log weights."""
        rows, risk = self.model.rows, self.risk
        return ((by_before * risk) @ rows.before + (by_across * risk) @ rows.across) * self.weights

    def _in_risk(self, by_before: Floats, by_across: Floats) -> Floats:
        """From the same, to each row's slope in its log risk."""
        return by_before * self.at.before + by_across * self.at.across

    def score(self) -> Floats:
        """The expected score of the augmented model (Fisher's identity)."""
        model = self.model
        return np.concatenate(
            [
                (expit(-self.at.cure_logit) - self.expected.uncured) @ model.incidence_terms,
                self._in_risk(self.by_before, self.by_across) @ model.latency_terms,
                self._in_splines(self.by_before, self.by_across),
            ]
        )

    def information(self, chosen: Ints) -> Floats:
        """Minus the Hessian in the `chosen` parameters: ascending, and with all the baseline."""
        model, rows, at = self.model, self.model.rows, self.at
        uncured, frailty, _ = self.expected
        incidence = model.incidence_terms[:, chosen[chosen < model.latency.start]]
        in_latency = (chosen >= model.latency.start) & (chosen < model.latency.stop)
        latency = model.latency_terms[:, chosen[in_latency] - model.latency.start]
        twice_before, mixed, twice_across = self._second_derivatives()
        risk_before = self._in_risk(twice_before, mixed) + self.by_before
        risk_across = self._in_risk(mixed, twice_across) + self.by_across
        cured = expit(at.cure_logit)
        twice_cure = uncured * (1 - uncured) - cured * (1 - cured)
        cure_before = incidence.T * (frailty * (1 - uncured))

        first, second = incidence.shape[1], incidence.shape[1] + latency.shape[1]
        upper = np.zeros((len(chosen), len(chosen)))
        upper[:first, :first] = (incidence.T * twice_cure) @ incidence
        upper[:first, first:second] = (cure_before * at.before) @ latency
        upper[:first, second:] = (cure_before * self.risk) @ rows.before * self.weights
        twice_risk = self._in_risk(risk_before, risk_across)
        upper[first:second, first:second] = (latency.T * twice_risk) @ latency
        upper[first:second, second:] = self._in_splines(
            latency.T * risk_before, latency.T * risk_across
        )
        among = (rows.before.T * (mixed * self.risk**2)) @ rows.across
        among = among + among.T
        for basis, twice in ((rows.before, twice_before), (rows.across, twice_across)):
            among += (basis.T * (twice * self.risk**2)) @ basis
        upper[second:, second:] = among * np.outer(self.weights, self.weights)
        upper[second:, second:] += np.diag(self._in_splines(self.by_before, self.by_across))
        return -np.where(np.tri(len(chosen), dtype=bool), upper.T, upper)

    def _second_derivatives(self) -> tuple[Floats, Floats, Floats]:
        """Of each row's log likelihood: in `before` twice, in both, and in `across` twice."""
        rows, r, at = self.model.rows, self.model.r, self.at
        uncured, frailty, jumps = self.expected
        at_left = 1 / (1 + r * at.before)
        frailty_squared = (1 + r) * uncured * at_left**2
        frailty_squared[rows.exact] *= 1 + 2 * r
        mixed, twice_across = np.zeros_like(jumps), -(jumps**2)

        interval = rows.interval
        within = odds_rate_hazard(at.across[interval] * at_left[interval], r)
        failing = -np.expm1(-within)
        frailty_squared[interval] *= -np.expm1(-(1 + 2 * r) * within) / failing
        slope = jumps[interval] * np.exp(-(1 + r) * within)
        bend = (1 + r) * slope * at_left[interval] * np.exp(-r * within)
        mixed[interval] = slope * frailty[interval] - bend
        twice_across[interval] = -bend - slope**2
        return frailty_squared - frailty**2, mixed, twice_across
