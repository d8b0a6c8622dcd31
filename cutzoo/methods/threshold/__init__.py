"""`assess_threshold`: is a marker's effect absent, linear, smooth, a bend or a step?"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from cutzoo.data.cohort import Cohort, prepare_cohort
from cutzoo.data.formula import Formula, Variable
from cutzoo.errors import DataError
from cutzoo.fitting.cuts import posterior_gaps
from cutzoo.fitting.sampling import Sampling
from cutzoo.methods.cutpoints import fit_rivals
from cutzoo.methods.threshold.assessment import ThresholdAssessment
from cutzoo.methods.threshold.verdict import decide
from cutzoo.results.comparison import rank_fits

__all__ = ["ThresholdAssessment", "assess_cohort", "assess_threshold"]

SUPPORTED = {"entry", "interval", "competing", "cluster"}
SUPPORTED |= {"cut", "several cuts", "between", "strata", "spline"}


def assess_threshold(
    formula: str | Formula,
    data: pd.DataFrame,
    *,
    family: str = "piecewise",
    chains: int = 4,
    draws: int | None = None,
    seed: int | None = None,
) -> ThresholdAssessment:
    """Ask whether a marker should be cut at all.

    Eight models compete by leave-one-out prediction: no effect, a straight line, a straight line
    in the marker's logarithm (or its rank, if it is not positive), a smooth curve, a bend that is
    level below, one that is level above, a step and two steps.

    Parameters
    ----------
    formula
        The marker in ``cut()``, and any adjusters: ``"Surv(time, event) ~ cut(x) + age"``.
    data
        One row per patient. All models use the same complete rows.
    family, chains, draws, seed
        As in `fit_cutpoints`, but each chain starts with 400 draws.

    Returns
    -------
    ThresholdAssessment
        Its `verdict` is ``"none"``, ``"linear"``, ``"smooth"``, ``"bend"``, ``"step"`` or
        ``"undecided"``.
    """
    sampling = Sampling.checked(chains, draws, seed)
    cohort = prepare_cohort(
        formula, data, method="assess_threshold", supports=SUPPORTED, parametric=True
    )
    return assess_cohort(cohort, sampling, family)


def assess_cohort(
    cohort: Cohort, sampling: Sampling, family: str = "piecewise"
) -> ThresholdAssessment:
    """`assess_threshold` on rows that are already checked, and have no time of 0."""
    fits = fit_rivals(_rivals(cohort), sampling, family)
    table, both_slopes = rank_fits(fits).frame, None
    if decide(dict(table["elpd_loo"]), np.inf) == "bend":
        free = _with_marker(cohort, Variable("bend", cohort.design.cuts[0].column))
        both_slopes = fit_rivals({"bend": free}, sampling, family)["bend"]
    return ThresholdAssessment(
        cohort=cohort, fits=fits, table=table, both_slopes=both_slopes, seed=sampling.seed
    )


def _with_marker(cohort: Cohort, *shape: Variable) -> Cohort:
    """The cut gives way to another shape, or to none."""
    adjusters = (term for term in cohort.formula.terms if term != cohort.design.cuts[:1])
    return cohort.with_terms((*((each,) for each in shape), *adjusters))


def _rivals(cohort: Cohort) -> dict[str, Cohort]:
    """The two that can refuse the marker come first."""
    from scipy.special import ndtri

    cut = cohort.design.lone_marker()
    column, marker = cut.column, cohort.table[cut.column]
    rivals = {
        "smooth": _with_marker(cohort, Variable("spline", column)),
        "step": cohort,
        "none": _with_marker(cohort),
        "linear": _with_marker(cohort, Variable("linear", column)),
    }
    if np.all(marker > 0):
        rivals["log"] = _with_marker(cohort, Variable("log", column))
    else:
        name = f"normal score of {column}"
        table = cohort.table.assign(**{name: ndtri((marker.rank() - 0.5) / len(marker))})
        rivals["rank"] = _with_marker(replace(cohort, table=table), Variable("linear", name))
    further = {
        f"bend, flat {side}": Variable("bend", column, flat=side) for side in ("below", "above")
    }
    for name, shape in (further | ({"two steps": replace(cut, n=2)} if cut.n == 1 else {})).items():
        # A marker with few values has no room for these.
        with suppress(DataError):
            posterior_gaps(cohort.table, shape)
            rivals[name] = _with_marker(cohort, shape)
    return rivals
