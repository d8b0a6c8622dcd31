"""Special functions on the log scale, accurate where the probabilities themselves underflow."""

from collections.abc import Callable

import numpy as np
from scipy import special

from cutzoo.arrays import Floats
from cutzoo.survival.families.family import quietly

SMALLEST = 1e-280
MOST_TERMS = 5000


@quietly
def log1m_exp(x: Floats) -> Floats:
    """log(1 - exp(x)) for x <= 0."""
    return np.where(x > -np.log(2), np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


@quietly
def log_gumbel_cumulative(x: Floats) -> Floats:
    """log(1 - exp(-exp(x))), the log CDF of the log of a unit exponential."""
    z = np.exp(x)
    return np.where(x < -20, x - z / 2, log1m_exp(-z))


@quietly
def log_minus_log_gumbel_cumulative(x: Floats) -> Floats:
    """log(-log_gumbel_cumulative(x)), also where log_gumbel_cumulative(x) rounds to zero."""
    z = np.exp(x)
    return np.where(z > 20, np.exp(-z) / 2 - z, np.log(-log_gumbel_cumulative(x)))


def continued_fraction(
    term: Callable[..., tuple[Floats, Floats | float]], first: Floats, *arguments: Floats
) -> Floats:
    """``first + p1 / (q1 + p2 / (q2 + ...))`` by Lentz's method, for flat arrays.

    ``term(n, *arguments)`` gives ``(pn, qn)``. Elements leave the loop as they converge.
    """
    value = first.copy()
    active = np.arange(first.size)
    upper, lower = first.copy(), np.zeros_like(first)
    for start in range(1, MOST_TERMS, 4):
        change = np.ones(active.size)
        for n in range(start, start + 4):
            numerator, denominator = term(n, *arguments)
            lower = 1 / (denominator + numerator * lower)
            upper = denominator + numerator / upper
            change = change * upper * lower
        value[active] *= change
        moving = np.abs(change - 1) > 4e-15
        if not moving.any():
            break
        active, upper, lower = active[moving], upper[moving], lower[moving]
        arguments = tuple(argument[moving] for argument in arguments)
    return value


def _beta_term(n: int, x: Floats, a: Floats, b: Floats) -> tuple[Floats, float]:
    m = n // 2
    top = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
    return top * x / ((a + (n - 1)) * (a + n)), 1.0


@quietly
def log_beta_tails(
    log_x: Floats, log_1mx: Floats, a: Floats | float, b: Floats | float
) -> tuple[Floats, Floats]:
    """Log of the lower and upper tails of Beta(a, b) at x, by DLMF 8.17.22.

    Both log(x) and log(1 - x) are needed: once 1 - x rounds to 1, library routines return a
    likelihood that is far too high, and optimisers find it.
    """
    log_kernel = a * log_x + b * log_1mx - special.betaln(a, b)
    swap = np.exp(log_x) > (a + 1) / (a + b + 2)
    x = np.exp(np.where(swap, log_1mx, log_x))
    a, b = np.where(swap, b, a), np.where(swap, a, b)
    fraction = continued_fraction(_beta_term, np.ones(x.size), x.ravel(), a.ravel(), b.ravel())
    near = np.minimum(log_kernel - np.log(a * fraction.reshape(x.shape)), 0)
    far = log1m_exp(near)
    return np.where(swap, far, near), np.where(swap, near, far)


@quietly
def log_beta_quantile(p: Floats | float, a: Floats | float, b: Floats | float) -> Floats:
    """Log of the quantile of Beta(a, b), also where the quantile underflows."""
    leading_term = (np.log(p) + np.log(a) + special.betaln(a, b)) / a
    return np.where(leading_term < -100, leading_term, np.log(special.betaincinv(a, b, p)))


def _gamma_term(n: int, z: Floats, shape: Floats) -> tuple[Floats, Floats]:
    return n * (shape - n), z + (2 * n + 1) - shape


@quietly
def log_gamma_tails(x: Floats, shape: Floats | float) -> tuple[Floats, Floats]:
    """Log of the lower and upper tails of a unit-scale gamma distribution at exp(x)."""
    size = np.broadcast_shapes(np.shape(x), np.shape(shape))
    x, shape = np.broadcast_to(x, size).ravel(), np.broadcast_to(shape, size).ravel()
    z = np.exp(x)
    # SciPy's upper tail is several times slower than its lower one below about shape + 1.
    above = z > shape + 1
    tail = np.empty_like(z)
    tail[above] = special.gammaincc(shape[above], z[above])
    tail[~above] = special.gammainc(shape[~above], z[~above])
    near = np.log(tail)
    lost = np.isfinite(z) & ((tail < SMALLEST) | (z < SMALLEST))
    if (rows := lost & above).any():
        a, far_z = shape[rows], z[rows]
        fraction = continued_fraction(_gamma_term, far_z + 1 - a, far_z, a)
        near[rows] = a * x[rows] - far_z - special.gammaln(a) - np.log(fraction)
    if (rows := lost & ~above).any():
        a, far_z = shape[rows], z[rows]
        series = special.hyp1f1(1, a + 1, far_z)
        near[rows] = a * x[rows] - far_z - special.gammaln(a + 1) + np.log(series)
    far = log1m_exp(near)
    return np.where(above, far, near).reshape(size), np.where(above, near, far).reshape(size)
