"""`fit_cutpoints`: the Bayesian step model, and its rivals without a step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from cutzoo.data.cohort import FEATURES, Cohort, prepare_cohort
from cutzoo.data.formula import Formula
from cutzoo.fitting.sampling import Sampling
from cutzoo.methods.cutpoints.fit import CutpointFit
from cutzoo.methods.cutpoints.model import RegressionModel
from cutzoo.progress import progress

__all__ = ["CutpointFit", "fit_cohort", "fit_cutpoints", "fit_rivals"]

SUPPORTED = FEATURES.keys() - {"crossed cuts", "samples"}
RIVAL_DRAWS = 400  # a score then varies by far less than the lead that a verdict needs


def fit_cutpoints(
    formula: str | Formula,
    data: pd.DataFrame,
    *,
    family: str = "piecewise",
    priors: Mapping[str, Any] | None = None,
    knots: int | Sequence[float] | None = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int | None = None,
    prior_only: bool = False,
    seed: int | None = None,
) -> CutpointFit:
    """Sample the exact posterior of a survival model whose effects step or bend at unknown cuts.

    Parameters
    ----------
    formula
        Such as ``"Surv(time, event) ~ cut(nodes) + hormone"``. A marker may also enter as
        ``bend(x)``, two lines that meet at an unknown value, or as ``spline(x)``.
    data
        One row per patient. Incomplete rows are left out and counted.
    family
        ``"piecewise"``, ``"weibull"`` or ``"exponential"``, whose effects are hazard ratios; or
        ``"lognormal"``, ``"loglogistic"`` or ``"gamma"``, whose effects are time ratios.
    priors
        On the scale of ``summary()``: `Normal` for ``"intercept"``, ``"coef"``, ``"coef[x]"`` and
        ``"piece_change"``; `Gamma` for ``"shape"``, ``"sigma"`` and ``"smoothing_sd"``.
    knots
        The times at which a piecewise hazard changes, or how many to place at quantiles of the
        event times.
    chains, draws, warmup
        Lengths are per chain. By default 1,000 draws are kept, and chains that have not
        converged are run again. Given `draws`, only divergences cause that.
    prior_only
        Ignore the outcome, to see what the priors alone imply.
    seed
        Repeats a fit exactly.
    """
    sampling = Sampling.checked(chains, draws, seed, warmup)
    cohort = prepare_cohort(
        formula, data, method="fit_cutpoints", supports=SUPPORTED, parametric=True
    )
    fit = fit_cohort(cohort, sampling, family, priors=priors, knots=knots, prior_only=prior_only)
    fit.competing_fit()  # now, so that printing does not start a sampler
    return fit


def fit_cohort(
    cohort: Cohort,
    sampling: Sampling,
    family: str,
    *,
    priors: Mapping[str, Any] | None = None,
    knots: int | Sequence[float] | None = None,
    prior_only: bool = False,
) -> CutpointFit:
    """`fit_cutpoints` on rows that are already checked, and have no time of 0."""
    model = RegressionModel.describe(cohort, family, knots)
    return CutpointFit.until_converged(model, priors, prior_only, sampling)


def fit_rivals(
    rivals: Mapping[str, Cohort], sampling: Sampling, family: str
) -> dict[str, CutpointFit]:
    """Several shapes of one marker, which are fitted to be compared."""
    fits, sampling = {}, replace(sampling, first_draws=RIVAL_DRAWS)
    with progress(len(rivals), "Fitting the marker's shapes") as advance:
        for name, rival in rivals.items():
            fits[name] = fit_cohort(rival, sampling, family)
            advance(1)
    return fits
