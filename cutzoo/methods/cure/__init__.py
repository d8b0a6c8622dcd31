"""The Bayesian generalized odds-rate mixture cure model."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from cutzoo.data.cohort import prepare_cohort
from cutzoo.data.formula import Formula, Term
from cutzoo.data.parser import parse_terms
from cutzoo.engine.run import check_length, run_nuts
from cutzoo.methods.cure.cut import CureCut
from cutzoo.methods.cure.fit import CureFit
from cutzoo.methods.cure.priors import SHRINKAGES, check_cure_priors, prior_data, shrunk_terms
from cutzoo.methods.cure.problem import CureProblem, check_choice, check_r, profile_r
from cutzoo.methods.cure.sampling import read_posterior, stan_data
from cutzoo.parallel import choose_seed
from cutzoo.posterior.priors import Gamma
from cutzoo.posterior.summary import convergence_problems

__all__ = ["CureFit", "fit_cure"]

WARMUP = 400
# Draws per chain and the target acceptance. Where follow-up is short the posterior is a long
# curved ridge, which needs the later ones.
ATTEMPTS = ((1000, 0.92), (2500, 0.98), (5000, 0.995))
MOST_ROWS_RERUN = 20_000  # past this a rerun takes many minutes, so the user decides


def fit_cure(
    formula: str | Formula,
    data: pd.DataFrame,
    *,
    cure: str | tuple[Term, ...] = "1",
    r: float | str | Gamma = 0.0,
    shrinkage: str | None = "horseshoe",
    unpenalized: str | Iterable[str] = (),
    priors: Mapping[str, Any] | None = None,
    knots: int = 5,
    chains: int = 4,
    draws: int | None = None,
    seed: int | None = None,
) -> CureFit:
    """Fit a generalized odds-rate mixture cure model, with shrinkage in both parts.

    Parameters
    ----------
    formula : str
        ``Surv(time, event)`` or ``Interval(left, right)``, and the terms that change when the
        uncured have their event (the latency).
    data : DataFrame
    cure : str
        The terms that change the odds of being cured, such as ``"z1 + z2"``. This or the formula
        may hold one ``cut(x)``, whose position is estimated.
    r : float, "profile" or Gamma
        0 is proportional hazards among the uncured and 1 proportional odds. "profile" takes the
        best of a grid from 0 to 3, and a `Gamma` prior has r estimated.
    shrinkage : {"horseshoe", "laplace", "none"}
    unpenalized : str or list of str
        Columns that are not shrunk, such as the treatment.
    priors : dict, optional
        `Normal` priors on the scale of `summary()`, for ``cure_intercept``, ``cure_coef``,
        ``coef``, or one term, as in ``coef[age]``. A term with a prior is not shrunk.
    knots : int
        Interior knots of the baseline's spline.
    chains : int
    draws : int, optional
        Per chain. By default 1,000, and up to 5,000 if that has not converged.
    seed : int, optional

    Returns
    -------
    CureFit
    """
    if not isinstance(r, Gamma):
        check_r(r, '"profile", or a prior such as cz.Gamma(1, 1)')
    shrinkage = "none" if shrinkage is None else shrinkage
    check_choice("shrinkage", shrinkage, SHRINKAGES)
    check_length(chains, ATTEMPTS[0][0] if draws is None else draws, WARMUP)
    seed, cure_terms = choose_seed(seed), parse_terms(cure)
    cohort = prepare_cohort(
        formula,
        data,
        method="fit_cure",
        supports={"interval", "cut", "between"},
        parametric=True,
        extra_terms=cure_terms,
        check_rank=shrinkage == "none",
    )
    problem = CureProblem(cohort, cure_terms, knots)
    cut = CureCut.find(problem.designs, cohort.table)
    priors = check_cure_priors(priors, problem)
    shrunk = shrunk_terms(problem, priors, shrinkage, unpenalized)

    pilot = cut.best_trial(problem.model) if cut else problem.model
    r_profile, maxima = profile_r(pilot, r)
    pilot_r = float(r_profile["log_likelihood"].idxmax() if isinstance(r, str | Gamma) else r)
    fixed_r = None if isinstance(r, Gamma) else pilot_r
    inputs = stan_data(problem, cut, replace(pilot, r=pilot_r), maxima[pilot_r])
    inputs |= prior_data(problem, priors, shrinkage, shrunk, r if isinstance(r, Gamma) else pilot_r)

    for attempt, (length, acceptance) in enumerate(ATTEMPTS, start=1):
        run = run_nuts(
            "cure",
            inputs,
            chains=chains,
            draws=draws or length,
            warmup=WARMUP,
            seed=seed,
            adapt_delta=acceptance,
        )
        fit = CureFit(
            cohort=cohort,
            cure_design=problem.designs["cure"],
            knots=problem.knots,
            r=fixed_r,
            r_profile=r_profile,
            r_was_profiled=r == "profile",
            shrinkage=shrinkage if inputs["n_shrunk"] else "none",
            priors=priors | ({"r": r} if isinstance(r, Gamma) else {}),
            idata=read_posterior(run, problem, cut, fixed_r, seed),
            attempts=attempt,
            seed=seed,
        )
        # With the draws fixed by the caller, a rerun can only cure divergences.
        diverged = run.sample_stats["diverging"].any()
        in_doubt = diverged if draws else convergence_problems(fit.summary(), fit.idata)
        if not in_doubt or cohort.n_rows > MOST_ROWS_RERUN:
            break
    fit.warn()
    return fit
