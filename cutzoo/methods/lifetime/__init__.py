"""Parametric lifetime families, with covariates on the scale of time."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd

from cutzoo.data.cohort import Cohort, prepare_cohort
from cutzoo.data.formula import Formula
from cutzoo.engine.run import check_length
from cutzoo.errors import DataError
from cutzoo.methods.lifetime.fit import LifetimeFit
from cutzoo.methods.lifetime.mle import LifetimeMLE
from cutzoo.methods.lifetime.priors import PriorChoice, choose_priors
from cutzoo.methods.lifetime.ranking import LifetimeRanking
from cutzoo.methods.lifetime.result import LifetimeModel
from cutzoo.methods.lifetime.sampling import sample_lifetime
from cutzoo.parallel import choose_seed
from cutzoo.survival.families import FAMILIES

__all__ = ["LifetimeFit", "LifetimeMLE", "LifetimeRanking", "fit_lifetime"]


def fit_lifetime(
    formula: str | Formula,
    data: pd.DataFrame,
    *,
    family: str | Sequence[str] = "weibull",
    method: str = "posterior",
    priors: PriorChoice = None,
    chains: int = 4,
    draws: int = 1000,
    warmup: int = 400,
    adapt_delta: float | None = None,
    seed: int | None = None,
) -> LifetimeFit | LifetimeMLE | LifetimeRanking:
    """Fit ``log(time) = intercept + Σ coef · term + x``, where x follows a lifetime family.

    Parameters
    ----------
    formula
        Such as ``"Surv(time, event) ~ age + cut(nodes, at=4)"``. Any censoring and delayed entry
        are allowed, with linear, logged, categorical and fixed-cut terms.
    data
        One row per patient.
    family
        ``"exponential"``, ``"weibull"``, ``"lognormal"``, ``"loglogistic"``, ``"gamma"``,
        ``"ee"`` (exponentiated exponential), ``"ew"`` (exponentiated Weibull), ``"bge"`` (beta
        generalized exponential) or ``"biw"`` (beta inverse Weibull); or ``"biw3"``, the BIW with
        its scale fixed at one unit of time. A list, or ``"all"`` for the first nine, fits each
        and ranks them.
    method
        ``"posterior"``, or ``"mle"`` for maximum likelihood, which needs no compiler.
    priors
        By default weak and free of units. ``"paper"`` is uniform on the log parameters, and
        ``"predictive"`` the EE's gamma rate and uniform shape. A dictionary replaces single
        priors, by their names in ``summary()``.
    chains, draws, warmup
        The number of chains, and the iterations of each that are kept and discarded.
    adapt_delta
        Stan's target acceptance rate. By default a run that diverges is repeated at 0.99.
    seed
        Repeats a fit exactly.

    Returns
    -------
    LifetimeFit, LifetimeMLE or LifetimeRanking
        A posterior, a maximum, or several of either. A positive `coef` means later events.

    Examples
    --------
    >>> import cutzoo as cz
    >>> lung = cz.load_dataset("lung")
    >>> fit = cz.fit_lifetime("Surv(time, status == 2) ~ sex", lung, method="mle")
    >>> round(float(fit.effects().loc["sex", "estimate"]), 2)
    1.49
    """
    if method not in ("posterior", "mle"):
        raise DataError(f"method must be 'posterior' or 'mle', not {method!r}.")
    if method == "mle" and priors is not None:
        raise DataError(
            "Maximum likelihood takes no priors. Leave them out, or sample a posterior."
        )
    if adapt_delta is not None and not (isinstance(adapt_delta, Real) and 0 < adapt_delta < 1):
        raise DataError(f"adapt_delta must lie between 0 and 1, such as 0.99; got {adapt_delta!r}.")
    check_length(chains, draws, warmup)
    models = _models(family)
    seed = choose_seed(seed)
    cohort = prepare_cohort(
        formula, data, method="fit_lifetime", supports={"entry", "interval"}, parametric=True
    )
    _check_information(cohort, models)

    fits: dict[str, LifetimeFit | LifetimeMLE] = {}
    if method == "mle":
        fits = {model.name: LifetimeMLE.fit(cohort, model) for model in models}
    else:
        # Every family's priors are checked before the first is sampled.
        chosen = [choose_priors(priors, model, cohort) for model in models]
        matrix = cohort.design.matrix(cohort.table)
        for model, own in zip(models, chosen, strict=True):
            run = sample_lifetime(
                model,
                cohort.outcome,
                matrix,
                own,
                chains=chains,
                draws=draws,
                warmup=warmup,
                seed=seed,
                adapt_delta=adapt_delta,
            )
            fits[model.name] = LifetimeFit.from_run(cohort, model, own, run, seed)
    if isinstance(family, str) and len(models) == 1:
        return fits[models[0].name]
    return LifetimeRanking(cohort, fits)


def _models(family: str | Sequence[str]) -> list[LifetimeModel]:
    names = list(FAMILIES) if str(family).lower() == "all" else np.ravel(family).tolist()
    if not names:
        raise DataError("family is empty. Name at least one, or use 'all'.")
    return [LifetimeModel(name) for name in dict.fromkeys(str(name).lower() for name in names)]


def _check_information(cohort: Cohort, models: list[LifetimeModel]) -> None:
    outcome = cohort.outcome
    exact = outcome.left[outcome.is_exact]
    # The density can then grow without limit, as the spread shrinks onto that one time.
    if (
        exact.size > 1
        and outcome.left.max() <= exact[0] <= outcome.right.min()
        and any(model.family.shape_names for model in models)
    ):
        raise DataError(
            f"Every event in column '{cohort.formula.response.time}' is at {exact[0]:g} and nobody "
            "is seen later, so the spread of the times cannot be estimated. Check the column, or "
            "give the times as Interval(left, right)."
        )
