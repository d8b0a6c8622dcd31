"""A Cox model fitted to some rows and frozen, so that it can be scored on others."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from cutzoo.arrays import Floats, Ints
from cutzoo.data.cohort import SEARCHABLE, Cohort
from cutzoo.data.outcome import Outcome
from cutzoo.errors import DataError
from cutzoo.fitting.cox import Adjusters, cohort_risk_sets
from cutzoo.survival.cox import fit_cox
from cutzoo.survival.cox.residuals import BaselineHazard, baseline_hazard
from cutzoo.survival.scores import Scores, integrated_brier_score, score_predictions
from cutzoo.survival.search.steps import STEP_PRECISION
from cutzoo.survival.splines import SplineBasis
from cutzoo.survival.u_shape.curve import fit_curve

SUPPORTED = SEARCHABLE | {"cluster", "samples"}
HORIZON_SHARE = 0.9
TIME_POINTS = 101
MOST_RISK = 30.0


def _for_risks(cohort: Cohort) -> Cohort:
    """Under the hazard whose Cox model gives a cumulative incidence, if the rows allow one."""
    return cohort if cohort.outcome.has_late_entry else replace(cohort, hazard="subdistribution")


class Forecast(NamedTuple):
    """A row's risk by a time is 1 - exp(-exp(`absolute`) * `hazard`[stratum, time])."""

    risk: Floats
    absolute: Floats
    hazard: Floats

    def scores(self, cohort: Cohort, times: Floats, fold: Ints | None = None) -> Scores:
        """Each `fold` has a model of its own, so rows are compared only within theirs."""
        fold = np.zeros(cohort.n_rows, np.int64) if fold is None else fold
        sets = cohort_risk_sets(cohort).split(fold)
        scores = score_predictions(sets, self.risk, times, self.hazard)
        if not cohort.outcome.has_competing and np.array_equal(self.risk, self.absolute):
            return scores
        sets = cohort_risk_sets(_for_risks(cohort)).split(fold)
        return scores._replace(ibs=integrated_brier_score(sets, self.absolute, times, self.hazard))


@dataclass(frozen=True, eq=False)
class FrozenCox:
    """A row's risk is its log hazard ratio against the average of the fitted rows.

    A cause-specific model has no `baseline`, which would overstate absolute risks. Those come from
    `incidence`, the Fine-Gray model of the same terms, which delayed entry rules out.
    """

    adjusters: Adjusters
    curve: tuple[str, SplineBasis] | None
    coef: Floats
    centre: float
    baseline: BaselineHazard | None
    incidence: "FrozenCox | None" = None

    @classmethod
    def fit(cls, cohort: Cohort, marker: str | None = None) -> "FrozenCox":
        """The cohort has no unknown cuts. A `marker` joins its terms as a penalized spline."""
        adjusters, sets, curve = Adjusters.learn(cohort), cohort_risk_sets(cohort), None
        matrix = adjusters.matrix(cohort.table)
        if marker is not None:
            values = cohort.table[marker].to_numpy(float)
            spline = SplineBasis.learn(values, marker, stiff_tails=True)
            curve = marker, spline
            fit = fit_curve(sets, spline.matrix(values), matrix)
        else:
            fit = fit_cox(sets, matrix)
        if fit.unbounded.any():
            # A group without events would otherwise be predicted never to have one.
            precision = STEP_PRECISION * fit.unbounded * np.ptp(fit.matrix, axis=0) ** 2
            fit = fit_cox(sets, fit.matrix, penalty=fit.penalty + np.diag(precision))
        centre = float(fit.linear_predictor.mean())
        if cohort.is_fine_gray or not cohort.outcome.has_competing:
            return cls(adjusters, curve, fit.coef, centre, baseline_hazard(fit, centre))
        other = _for_risks(cohort)
        incidence = cls.fit(other, marker) if other.is_fine_gray else None
        return cls(adjusters, curve, fit.coef, centre, None, incidence)

    def forecast(self, table: pd.DataFrame, times: Floats, strata: Iterable[str]) -> Forecast:
        risk, own = self.risk(table), self.incidence or self
        return Forecast(risk, risk if own is self else own.risk(table), own.hazard(times, strata))

    def risk(self, table: pd.DataFrame) -> Floats:
        matrix = self.adjusters.matrix(table)
        if self.curve is not None:
            marker, spline = self.curve
            matrix = np.column_stack([spline.matrix(table[marker].to_numpy(float)), matrix])
        # Unlike a matrix product, this gives equal rows exactly equal risks, so ties stay ties.
        risk = (matrix * self.coef).sum(axis=1) - self.centre
        # A line carried out to a wild value would overflow; this keeps the order of the rows.
        tame = risk.clip(-MOST_RISK, MOST_RISK)
        return tame + np.arcsinh(risk - tame)

    def hazard(self, times: Floats, strata: Iterable[str]) -> Floats:
        """(stratum, time): the cumulative hazard at risk 0; NaN in a stratum it never saw."""
        known = {label: code for code, label in enumerate(self.adjusters.design.stratum_labels)}
        unseen = np.full(len(times), np.nan)
        own = self.baseline
        return np.array([own.at(times, known[s]) if own and s in known else unseen for s in strata])


def brier_times(outcome: Outcome, horizon: float | None, predictable: float = np.inf) -> Floats:
    """From the first entry to the horizon, evenly and at quantiles, to resolve early events.

    The model's own follow-up ended at `predictable`.
    """
    first, last = outcome.entry.min(), min(outcome.time.max(), predictable)
    if horizon is None:
        horizon = float(min(np.quantile(outcome.time, HORIZON_SHARE), last) or last)
    if not isinstance(horizon, Real) or not first < horizon <= last:
        raise DataError(
            f"horizon must be a time above {first:g} and within the follow-up, which ends at "
            f"{last:g}; not {horizon!r}."
        )
    shares = np.linspace(0, 1, TIME_POINTS)
    observed = np.append(outcome.time[outcome.time < horizon], horizon)
    even = np.linspace(first, float(horizon), TIME_POINTS)
    return np.union1d(even, np.quantile(observed, shares, method="lower"))


def model_notes(cohort: Cohort) -> list[str]:
    """What competing events and delayed entry make of the measures."""
    outcome, notes = cohort.outcome, []
    if cohort.is_fine_gray:
        notes.append(
            "Ratios and measures are those of Fine and Gray's subdistribution hazard, and "
            "predicted risks are cumulative incidences."
        )
    elif outcome.has_competing:
        notes.append("Ratios, concordances, R² and the calibration slope are cause-specific.")
        if not outcome.has_late_entry:
            notes.append(
                "Predicted risks, as in the Brier score, are cumulative incidences from a "
                "Fine-Gray model of the same terms."
            )
    if outcome.has_late_entry:
        notes.append("The Brier score is not given under delayed entry.")
    return notes


def measures_key(horizon: float) -> str:
    return (
        "c_index and cpe are concordances: 0.5 is chance and higher is better. ibs is the mean "
        f"squared error of predicted survival up to time {horizon:.4g}: lower is better. r2_pm and "
        "r2_d are shares of variation explained. A calibration_slope below 1 means that the "
        "fitted effects were too large."
    )
