"""`equal_hr`: two cuts of equal hazard on a U-shaped curve."""

from numbers import Real

import pandas as pd

from cutzoo.data.cohort import prepare_cohort
from cutzoo.data.formula import Formula
from cutzoo.errors import DataError
from cutzoo.methods.equal_hr.estimates import (
    ALPHA,
    Estimates,
    estimates_by_posterior,
    estimates_by_search,
    search_of,
    spline_posterior,
)
from cutzoo.methods.equal_hr.result import EqualHR
from cutzoo.options import check_count
from cutzoo.parallel import choose_seed
from cutzoo.survival.u_shape.curve import form_tests

__all__ = ["EqualHR", "equal_hr"]

DEFAULT_BOOTSTRAP = 200
MOST_RESAMPLES = 100_000


def equal_hr(
    formula: str | Formula,
    data: pd.DataFrame,
    *,
    method: str = "search",
    bootstrap: int | None = None,
    alpha: float = ALPHA,
    ties: str = "efron",
    chains: int | None = None,
    draws: int | None = None,
    seed: int | None = None,
    n_jobs: int | None = 1,
) -> EqualHR:
    """Cut a marker whose hazard is a U, or an inverted U, at two points of equal hazard.

    Parameters
    ----------
    formula
        One ``cut()`` and any adjusters, such as ``"Surv(time, event) ~ cut(bmi) + age"``.
        Delayed entry and ``strata()`` are allowed.
    data
        One row per patient. Incomplete rows are left out and counted.
    method
        ``"search"`` takes the pair of least AIC on a penalized-spline Cox curve. ``"posterior"``
        samples the curve in Stan, and finds a pair on every draw.
    bootstrap
        How often to repeat the smoothing and the search on resampled rows, for the cuts' intervals
        and the hazard ratios' correction: 200 unless given. With 0 the cuts have no intervals, and
        the ratios are only averaged over the candidate pairs.
    alpha
        Cuts are given only if the test against a monotone curve has a p-value of at most this.
        1 cuts any curve that has a pair, as the original method does.
    ties
        ``"efron"`` or ``"breslow"``.
    chains, draws
        The length of the posterior run, as in `fit_cutpoints`.
    seed
        Repeats a result exactly, whatever `n_jobs`.
    n_jobs
        Workers for the bootstrap; -1 for every core.

    Returns
    -------
    EqualHR
        If the curve is not a U, its ``cutpoints()`` is empty and its ``reason`` says why.

    Raises
    ------
    DataError
        If the formula, the data or an option cannot be used.
    """
    _check_options(method, bootstrap, alpha, sampling=(chains, draws) != (None, None))
    seed = choose_seed(seed)
    supports = ("cut", "several cuts", "entry", "strata")
    cohort = prepare_cohort(formula, data, method="equal_hr", supports=supports)
    search, basis = search_of(cohort, ties)
    model, size = search.model, basis.size
    tests = form_tests(
        model.sets,
        search.gaps.values,
        search.basis,
        model.adjusters,
        model.null.point.log_likelihood,
    )
    posterior, found = None, Estimates()
    if method == "posterior":
        posterior = spline_posterior(cohort, 4 if chains is None else chains, draws, seed)
        found = estimates_by_posterior(search, posterior, alpha)
    elif search.ends.p_monotone <= alpha:
        count = DEFAULT_BOOTSTRAP if bootstrap is None else bootstrap
        found = estimates_by_search(search, count, seed, n_jobs)
    return EqualHR(
        cohort=cohort,
        ties=ties,
        alpha=float(alpha),
        p_value=tests.p_effect,
        p_nonlinear=tests.p_nonlinear,
        ends=search.ends,
        basis=basis,
        spline_coef=search.fit.coef[:size],
        spline_covariance=search.fit.covariance[:size, :size],
        degrees_of_freedom=search.fit.degrees_of_freedom - model.adjusters.shape[1],
        estimates=found,
        posterior=posterior,
        seed=seed,
    )


def _check_options(method: str, bootstrap: int | None, alpha: float, sampling: bool) -> None:
    if method not in ("search", "posterior"):
        raise DataError(f"method must be 'search' or 'posterior', not {method!r}.")
    if not isinstance(alpha, Real) or not 0 < alpha <= 1:
        raise DataError(f"alpha must be above 0 and at most 1, not {alpha!r}.")
    if method == "search" and sampling:
        raise DataError("chains and draws apply only to method='posterior'.")
    if method == "posterior" and bootstrap:
        raise DataError("bootstrap applies only to method='search'; a posterior has its intervals.")
    if bootstrap is not None:
        check_count("bootstrap", bootstrap, 0, MOST_RESAMPLES)
