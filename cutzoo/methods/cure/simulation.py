"""Interval-censored data with a cured fraction, in the design of the paper's simulation study."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
import pandas as pd
from scipy.special import expit

from cutzoo.arrays import Floats
from cutzoo.errors import DataError
from cutzoo.parallel import choose_seed

MOST_CELLS = 100_000_000
LONGEST_FOLLOW_UP = 1000.0
CORRELATION = 0.5
BASELINE_POWER = 1.5
VISIT_GAPS = (0.1, 0.9)


def simulate_cure(
    n: int = 500,
    *,
    p: int = 10,
    r: float = 1.0,
    follow_up: float = 8.0,
    cure_intercept: float = -0.6,
    cure_coef: Sequence[float] = (-0.8, -0.8),
    coef: Sequence[float] = (0.8, 0.8, 0.8),
    shared: bool = False,
    exact_share: float = 0.0,
    seed: int | None = None,
) -> pd.DataFrame:
    """Simulate a cohort from the generalized odds-rate mixture cure model.

    Covariates are standard normal, with correlation `0.5 ** |j - k|`. The baseline is
    `H(t) = t ** 1.5`. Visits are 0.1 to 0.9 apart, and an event is known to lie between two.

    Parameters
    ----------
    n : int
        Rows.
    p : int
        Covariates in each part: `z1`, `z2`, ... for cure and `x1`, `x2`, ... for latency.
    r : float
        0 gives proportional hazards among the uncured, and 1 proportional odds.
    follow_up : float
        Each row's visits stop between half of this time and all of it.
    cure_intercept, cure_coef : float, sequence of float
        On the log odds of being cured. Covariates past the last coefficient have no effect.
    coef : sequence of float
        Latency coefficients; positive means earlier events.
    shared : bool
        Let `x1`, `x2`, ... act in both parts, and leave out the `z` columns.
    exact_share : float
        The share of observed events whose time is recorded exactly.
    seed : int, optional

    Returns
    -------
    DataFrame
        `left` and `right` for `Interval(left, right)`, the covariates, and the truth that no fit
        can see: `cured` and `cure_probability`.
    """
    least = max(len(cure_coef), len(coef))
    if not (isinstance(n, Integral) and isinstance(p, Integral) and n >= 1 and p >= least):
        raise DataError(
            f"n must be a whole number from 1, and p one from {least}, the number of coefficients "
            f"given; not n={n!r} and p={p!r}."
        )
    if n * max(p, 1) > MOST_CELLS:
        raise DataError(f"n × p is limited to {MOST_CELLS:,}; simulate fewer rows.")
    if not (0 <= r < np.inf and 0 < follow_up <= LONGEST_FOLLOW_UP and 0 <= exact_share <= 1):
        raise DataError(
            f"Give r ≥ 0, follow_up above 0 and up to {LONGEST_FOLLOW_UP:g}, and exact_share from "
            f"0 to 1; not {r}, {follow_up} and {exact_share}."
        )
    rng = np.random.default_rng(choose_seed(seed))
    x = _covariates(n, p, rng)
    z = x if shared else _covariates(n, p, rng)
    cure_probability = expit(cure_intercept + z[:, : len(cure_coef)] @ np.array(cure_coef))
    cured = rng.random(n) < cure_probability

    frailty = rng.gamma(1 / r, r, n) if r else 1.0
    risk = frailty * np.exp(x[:, : len(coef)] @ np.array(coef))
    with np.errstate(divide="ignore", over="ignore"):  # a frailty near zero never fails
        time = np.where(cured, np.inf, (rng.exponential(size=n) / risk) ** (1 / BASELINE_POWER))
    left, right = _visits_around(time, rng.uniform(follow_up / 2, follow_up, n), rng)
    exact = np.isfinite(right) & (rng.random(n) < exact_share)
    left[exact] = right[exact] = time[exact]

    columns = {"left": left, "right": right} | {f"x{j + 1}": x[:, j] for j in range(p)}
    if not shared:
        columns |= {f"z{j + 1}": z[:, j] for j in range(p)}
    return pd.DataFrame(columns | {"cured": cured, "cure_probability": cure_probability})


def _covariates(n: int, p: int, rng: np.random.Generator) -> Floats:
    values = rng.standard_normal((n, p))
    for j in range(1, p):
        values[:, j] = CORRELATION * values[:, j - 1] + np.sqrt(1 - CORRELATION**2) * values[:, j]
    return values


def _visits_around(time: Floats, end: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The last visit before the event and the first after it. Everyone has at least one visit."""
    left, right = np.zeros(len(time)), np.full(len(time), np.inf)
    visit = np.minimum(rng.uniform(*VISIT_GAPS, len(time)), end)
    while (attending := (visit <= end) & np.isinf(right)).any():
        left = np.where(attending & (visit < time), visit, left)
        right = np.where(attending & (visit >= time), visit, right)
        visit = visit + rng.uniform(*VISIT_GAPS, len(time))
    return left, right
