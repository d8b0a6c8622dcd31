"""`fit_cutpoints`: the Bayesian step model, and its rivals without a step."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cutzoo.data.cohort import FEATURES, Cohort, prepare_cohort
from cutzoo.data.formula import Formula
from cutzoo.engine.run import check_length
from cutzoo.errors import DataError
from cutzoo.methods.cutpoints.coordinates import coordinates, prior_data
from cutzoo.methods.cutpoints.fit import CutpointFit
from cutzoo.methods.cutpoints.model import RegressionModel
from cutzoo.methods.cutpoints.sampling import cut_data, outcome_data, run_chains, to_idata
from cutzoo.parallel import choose_seed

__all__ = ["CutpointFit", "fit_cohort", "fit_cutpoints"]

DEFAULT_DRAWS = 1_000
DEFAULT_WARMUP = 150
THINNINGS = (1, 4, 16)
MOST_RETRY_WORK = 2e9  # rows × moves, a few minutes: past it the user decides
MOST_VALUES = 20_000_000  # draws × parameters


def fit_cutpoints(
    formula: str | Formula,
    data: pd.DataFrame,
    *,
    family: str = "weibull",
    priors: Mapping[str, Any] | None = None,
    knots: Sequence[float] | None = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int = DEFAULT_WARMUP,
    prior_only: bool = False,
    seed: int | None = None,
) -> CutpointFit:
    """Sample the exact posterior of a survival model whose effects are steps at unknown cuts.

    Parameters
    ----------
    formula
        Such as ``"Surv(time, event) ~ cut(nodes) + hormone"``. Without ``cut()``, or with
        ``spline()`` in its place, the model is one of the step's rivals, for `compare`.
    data
        One row per patient. Incomplete rows are left out and counted.
    family
        ``"weibull"``, ``"exponential"`` or ``"piecewise"``, whose effects are hazard ratios; or
        ``"lognormal"``, ``"loglogistic"`` or ``"gamma"``, whose effects are time ratios.
    priors
        On the scale of ``summary()``: `Normal` for ``"intercept"``, ``"coef"``, ``"coef[x]"`` and
        ``"piece_change"``; `Gamma` for ``"shape"``, ``"sigma"`` and ``"smoothing_sd"``.
    knots
        The times at which a piecewise hazard changes; by default, quantiles of the event times.
    chains, draws, warmup
        Lengths are per chain. By default 1,000 draws are kept, and chains that have not
        converged are run again for longer. Given `draws`, they run once.
    prior_only
        Ignore the outcome, to see what the priors alone imply.
    seed
        Repeats a fit exactly.

    Raises
    ------
    DataError
        If the formula, the data or an option cannot be used.
    """
    cohort = prepare_cohort(
        formula, data, method="fit_cutpoints", supports=FEATURES, parametric=True
    )
    lengths: dict[str, Any] = {"chains": chains, "draws": draws, "warmup": warmup}
    return fit_cohort(
        cohort,
        family=family,
        priors=priors,
        knots=knots,
        prior_only=prior_only,
        seed=seed,
        **lengths,
    )


def fit_cohort(
    cohort: Cohort,
    *,
    family: str,
    priors: Mapping[str, Any] | None = None,
    knots: Sequence[float] | None = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int = DEFAULT_WARMUP,
    prior_only: bool = False,
    seed: int | None = None,
) -> CutpointFit:
    """`fit_cutpoints` on rows that are already checked, and have no time of 0."""
    seed, kept = choose_seed(seed), DEFAULT_DRAWS if draws is None else draws
    check_length(chains, kept, warmup)
    model = RegressionModel.describe(cohort, family, knots)
    space = coordinates(model)
    if chains * kept * len(space.offset) > MOST_VALUES:
        raise DataError(f"Draws × parameters is limited to {MOST_VALUES:,}; ask for fewer draws.")
    prior, described = prior_data(model, space, priors)
    data, rows = outcome_data(model, space, prior_only)
    data |= prior | cut_data(model, space, rows)
    work = cohort.n_rows * (1 + data["n_cuts"]) * chains * kept
    for thin in THINNINGS if draws is None else THINNINGS[:1]:
        if thin > 1 and work * thin > MOST_RETRY_WORK:
            break
        run = run_chains(
            data, chains=chains, draws=kept, warmup=warmup * thin, thin=thin, seed=seed
        )
        idata = to_idata(model, space, run, seed, {"sweeps_per_draw": thin})
        fit = CutpointFit(model, idata, described, prior_only, seed)
        if fit.converged:
            break
    return fit
