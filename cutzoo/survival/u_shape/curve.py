"""A marker's log hazard as a penalized spline in a Cox model, and tests of its form."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from cutzoo.arrays import Floats
from cutzoo.survival.cox import CoxFit, RiskSets, fit_cox

# Precisions of the wiggles, per event: from no smoothing to speak of, to the bare trend.
PRECISIONS = 10 ** np.linspace(-6, 2, 81)
FIRST_PRECISION = 35
MOST_ROUNDS = 6
BENDS = 3
WIDEST_START = 30.0  # in log hazard, between the rows


class FormTests(NamedTuple):
    p_effect: float
    p_nonlinear: float


def fit_curve(sets: RiskSets, basis: Floats, adjusters: Floats) -> CoxFit:
    """The penalized fit of least AIC. Its coefficients are the basis's, then the adjusters'.

    `basis` is a trend and then wiggles, as from `SplineBasis.matrix`. Each fit predicts the AIC of
    every other precision, so two or three fits find the best.
    """
    matrix = np.column_stack([basis, adjusters])
    is_wiggle = np.isin(np.arange(matrix.shape[1]), np.arange(1, basis.shape[1]))
    precisions = PRECISIONS * sets.event.sum()
    fits: dict[int, CoxFit] = {}
    choice, start = FIRST_PRECISION, None
    while choice not in fits and len(fits) < MOST_ROUNDS:
        precision = precisions[choice]
        fits[choice] = fit = fit_cox(
            sets, matrix, penalty=np.diag(precision * is_wiggle), start=start
        )
        start = fit.coef if is_safe_start(fit) else None
        variances, axes = np.linalg.eigh(fit.covariance[np.ix_(is_wiggle, is_wiggle)])
        information = (1 / variances - precision).clip(min=0)
        pull = axes.T @ fit.coef[is_wiggle] / variances
        total = information + precisions[:, None]
        gain = (pull / total) * (pull - information * pull / total / 2)
        choice = int(np.argmax((gain - information / total).sum(axis=1)))
    return min(fits.values(), key=lambda fit: fit.aic)


def is_safe_start(fit: CoxFit) -> bool:
    """From a fit that all but orders the events, another model's risks could underflow."""
    return not fit.unbounded.any() and float(np.ptp(fit.linear_predictor)) < WIDEST_START


def form_tests(
    sets: RiskSets, marker: Floats, basis: Floats, adjusters: Floats, null_log_likelihood: float
) -> FormTests:
    """Likelihood-ratio tests of no effect, and of a straight line, against a gently bent curve.

    The bends are the spline's smoothest departures from a line. They are chosen without the
    outcome, because a curve whose smoothing was tuned to it would reject far too often.
    """
    line = (marker - marker.mean()) / marker.std()
    rest = basis - basis.mean(axis=0)
    rest -= np.outer(line, line @ rest / len(line))
    bends = rest @ np.linalg.eigh(rest.T @ rest)[1][:, -BENDS:]
    straight = fit_cox(sets, np.column_stack([line, adjusters])).log_likelihood
    bent = fit_cox(sets, np.column_stack([line, bends, adjusters])).log_likelihood
    return FormTests(
        p_effect=float(chdtrc(BENDS + 1, max(2 * (bent - null_log_likelihood), 0))),
        p_nonlinear=float(chdtrc(BENDS, max(2 * (bent - straight), 0))),
    )
