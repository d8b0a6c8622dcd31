"""`decision_threshold`: at which value of a marker should the clinic act?"""

from typing import Any

import pandas as pd

from cutzoo.data.cohort import Cohort, prepare_cohort
from cutzoo.data.formula import Formula, terms_text
from cutzoo.data.rules import Rule
from cutzoo.errors import DataError
from cutzoo.fitting.accuracy import check_horizon
from cutzoo.fitting.sampling import Sampling
from cutzoo.methods.decision.result import DecisionThreshold
from cutzoo.methods.decision.shapes import fit_shapes
from cutzoo.options import check_probability

__all__ = ["SUPPORTED", "DecisionThreshold", "checked_aim", "decision_rule", "decision_threshold"]

SUPPORTED = ("entry", "interval", "cut", "treatment", "strata", "spline", "competing")


def decision_threshold(
    formula: str | Formula,
    data: pd.DataFrame,
    *,
    horizon: float,
    risk: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    benefit: float | None = None,
    chains: int = 4,
    draws: int | None = None,
    seed: int | None = None,
) -> DecisionThreshold:
    """Find the marker's value at which acting becomes worthwhile, and say what that rule does.

    The marker needs no step. Its risk curve is a bend, a spline and a step, weighted by how well
    they predict, and each posterior draw gives a threshold. Give at most one of the four aims;
    with none the threshold is Youden's.

    Parameters
    ----------
    formula
        The marker in ``cut()``, and any adjusters: ``"Surv(time, event) ~ cut(x) + age"``.
    data
        One row per patient.
    horizon
        The time by which an event counts, in the data's unit.
    risk
        Act where the risk by the horizon is at least this, such as 0.3.
    sensitivity, specificity
        Flag at least this share of those who have the event, or clear this share of the others.
    benefit
        With ``cut(x) * trt``: treat where that lowers the risk by at least this, such as 0.05.
    chains, draws, seed
        As in `fit_cutpoints`, but each chain starts with 500 draws.
    """
    sampling = Sampling.checked(chains, draws, seed)
    cohort = prepare_cohort(
        formula, data, method="decision_threshold", supports=SUPPORTED, parametric=True
    )
    aims = dict(risk=risk, sensitivity=sensitivity, specificity=specificity, benefit=benefit)
    return _decide(cohort, sampling, horizon, aims)


def decision_rule(
    cohort: Cohort, sampling: Sampling, horizon: float, **aims: float | None
) -> tuple[Rule | None, tuple[bool, ...]]:
    """The rule alone, from checked rows, and whether it flags each of its groups, lowest first.

    With no threshold there is no rule, and one group: everybody is flagged, or nobody.
    """
    decision = _decide(cohort.without_zero_times(), sampling, horizon, aims)
    return next(iter(decision.rules), None), decision.flagged_groups


def checked_aim(cohort: Cohort, horizon: float, aims: dict[str, Any]) -> tuple[str, float | None]:
    """The aim and its target, if they and the horizon suit the cohort."""
    aim, target = _one_aim(aims)
    _check_marker(cohort, aim)
    check_horizon(cohort, horizon)
    return aim, target


def _decide(
    cohort: Cohort, sampling: Sampling, horizon: float, aims: dict[str, Any]
) -> DecisionThreshold:
    aim, target = checked_aim(cohort, horizon, aims)
    fits, weights = fit_shapes(cohort, sampling, float(horizon))
    return DecisionThreshold(
        cohort=cohort,
        horizon=float(horizon),
        aim=aim,
        target=target,
        fits=fits,
        weights=weights,
        seed=sampling.seed,
    )


def _one_aim(aims: dict[str, Any]) -> tuple[str, float | None]:
    given = {name: value for name, value in aims.items() if value is not None}
    if len(given) > 1:
        raise DataError(f"One threshold cannot meet two aims: give {' or '.join(given)}.")
    for name, value in given.items():
        if name != "benefit" or value is False or value != 0:
            check_probability(name, value, "0.2 for 20%")
        return name, float(value)
    return "youden", None


def _check_marker(cohort: Cohort, aim: str) -> None:
    design = cohort.design
    cut, treatment = design.lone_marker(), design.treatment
    if sum(cut in term for term in design.terms) > 2:
        raise DataError(f"decision_threshold does not support more than one treatment with {cut}.")
    if treatment is None:
        if aim == "benefit":
            raise DataError(f"benefit= needs the treatment in the formula, as in {cut} * trt.")
    elif aim != "benefit":
        raise DataError(
            f"{terms_text(((cut, treatment),))} asks whom to treat, so it needs benefit=: the "
            "least fall in risk that is worth the treatment, or 0 for any. For another aim, write "
            "+ in place of *."
        )
    elif treatment.at or cohort.table[treatment.column].nunique() != 2:
        raise DataError(
            f"benefit= compares two arms, and column '{treatment.column}' has "
            f"{cohort.table[treatment.column].nunique():,} values. Keep the rows of two arms."
        )
