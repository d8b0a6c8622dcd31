"""For one cut, a search-adjusted p-value without simulation, which holds far into the tail.

The standardised score is locally an Ornstein-Uhlenbeck process that is seen only at the gaps. The
p-value is its chance of leaving (-b, b), with Siegmund's correction for what the gaps miss.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from cutzoo.arrays import Floats
from cutzoo.survival.cox import kernels
from cutzoo.survival.search.steps import StepModel


class ScoreProcess(NamedTuple):
    """Under the null, at each gap of a model's only marker."""

    score: Floats
    variance: Floats
    distance: Floats  # minus the log of the correlation between neighbours


def score_process(model: StepModel) -> ScoreProcess:
    """Variances treat rows as Poisson counts, with the strata and the adjusters projected out."""
    (gaps,), null, stratum = model.markers, model.null, model.sets.stratum
    expected = null.point.expected
    n_strata = stratum.max() + 1
    by_stratum = np.bincount(gaps.rank * n_strata + stratum, expected, (len(gaps) + 1) * n_strata)
    by_stratum = by_stratum.reshape(-1, n_strata)
    at_rank = by_stratum.sum(axis=1)
    projections = by_stratum / np.sqrt(by_stratum.sum(axis=0).clip(min=1e-300))
    if len(null.columns):
        slopes = [
            np.bincount(gaps.rank, kernels.expected_slope(model.sets.spans, null.point, *pair))
            for pair in zip(null.columns, null.point.means, strict=True)
        ]
        whitened = np.linalg.solve(np.linalg.cholesky(null.point.information), slopes)
        projections = np.hstack([projections, whitened.T])
    above = projections[:0:-1].cumsum(axis=0)[::-1]
    variance = (at_rank[:0:-1].cumsum()[::-1] - np.square(above).sum(axis=1)).clip(min=1e-9)
    of_difference = at_rank[1:-1] - np.square(projections[1:-1]).sum(axis=1)
    covariance = (variance[:-1] + variance[1:] - of_difference) / 2
    correlation = np.abs(covariance) / np.sqrt(variance[:-1] * variance[1:])
    distance = -np.log(correlation.clip(1e-9, 1 - 1e-12))
    return ScoreProcess(gaps.sum_above(model.sets.event - expected), variance, distance)


def tail_p_value(chi_square: float, distance: Floats) -> float:
    """The chance that the greatest of the process's squares reaches `chi_square`."""
    level = np.sqrt(max(chi_square, 1e-12))
    single = 2 * ndtr(-level)
    half = level * np.sqrt(distance / 2)
    below = ndtr(half)
    seen = (below - 0.5) / half / (half * below + _normal_density(half))
    rate = 2 * level * _normal_density(level)
    # That rate is for high levels. This factor, fitted to the exact process, mends the low ones.
    rate *= 1 + (1.35 / level) ** 4
    exits = rate * (distance @ seen)
    return float(max(single - (1 - single) * np.expm1(-exits), np.finfo(float).tiny))


def _normal_density(x: Any) -> Any:
    return np.exp(-x * x / 2) / np.sqrt(2 * np.pi)
