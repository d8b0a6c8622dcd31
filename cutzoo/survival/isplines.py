"""Cubic I-splines: a basis in which nonnegative weights give a cumulative hazard."""

import numpy as np
from scipy.interpolate import BSpline

from cutzoo.arrays import Floats

DEGREE = 3


def place_knots(event_ends: Floats, last_time: float, interior: int) -> Floats:
    """Zero, up to `interior` quantiles of the events' positive end points, and the last time.

    Censoring times place no knot: they would put pieces on the plateau, where nothing happens.
    """
    count = min(interior, len(np.unique(event_ends)) - 1)
    shares = np.arange(1, count + 1) / (count + 1)
    inner = np.quantile(event_ends, shares, method="inverted_cdf")
    return np.unique([0.0, *inner, last_time])


def cumulative_basis(knots: Floats, times: Floats | float) -> Floats:
    """Each function rises from 0 to 1, along a new last axis; NaN outside the knots."""
    return _isplines(knots)(times)


def rate_basis(knots: Floats, times: Floats) -> Floats:
    """The derivatives of `cumulative_basis`, which are M-splines."""
    return np.maximum(_isplines(knots).derivative()(times), 0.0)


def constant_rate_weights(knots: Floats) -> Floats:
    """The weights that give the straight line from 0 at the first knot to 1 at the last."""
    padded = np.pad(knots, DEGREE - 1, mode="edge")
    return (padded[DEGREE:] - padded[:-DEGREE]) / (DEGREE * (knots[-1] - knots[0]))


def weibull_steps(knots: Floats) -> Floats:
    """About how much each log weight gains on the one before, per unit of a Weibull's shape."""
    padded = np.pad(knots, DEGREE - 1, mode="edge")
    centres = np.convolve(padded, np.full(DEGREE + 1, 1 / (DEGREE + 1)), mode="valid")
    return np.diff(np.log(centres))


def _isplines(knots: Floats) -> BSpline:
    # An I-spline is the sum of all the B-splines after a given one.
    count = len(knots) + DEGREE - 1
    later = np.tri(count, count - 1, k=-1)
    return BSpline(np.pad(knots, DEGREE, mode="edge"), later, DEGREE, extrapolate=False)
