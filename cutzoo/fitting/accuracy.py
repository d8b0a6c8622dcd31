"""What a rule does in a cohort by a horizon: whom it flags, whom it misses, and the net benefit.

Times that are exact get errors from each row's influence. Times in intervals, and the AUC under
delayed entry, have no such formula, and get them from a fixed set of bootstrap resamples.
"""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cutzoo.arrays import Bools, Floats, Ints, sum_by
from cutzoo.data.cohort import Cohort
from cutzoo.data.outcome import Outcome
from cutzoo.errors import DataError
from cutzoo.fitting.estimates import limits_table
from cutzoo.survival.accuracy import Accuracy, Estimate, flag_accuracy, roc_curve
from cutzoo.survival.incidence import aalen_johansen, risk_with_influence
from cutzoo.survival.kaplan_meier import number_at_risk
from cutzoo.survival.observed import STABLE_RISK_SET, observed_curve

SHOWN = ["sensitivity", "specificity", "ppv", "npv", "net_benefit", "auc"]
FEWEST_EVENTS = 5
RESAMPLES = 100
SCORE_BANDS = 5  # within which an unknown status is shared out
ROWS_PER_BAND = 30


class Cells(NamedTuple):
    """The shares of a cohort that are cases and non-cases, flagged and not."""

    found: float
    alarms: float
    missed: float
    cleared: float

    @classmethod
    def of(cls, figures: pd.DataFrame) -> "Cells":
        """From the table of `rule_figures`."""
        flagged, ppv, npv = figures.loc[["flagged", "ppv", "npv"], "estimate"]
        found, cleared = flagged and flagged * ppv, (1 - flagged) and (1 - flagged) * npv
        return cls(found, flagged - found, 1 - flagged - cleared, cleared)

    def figures(self, risk: float) -> Floats:
        """In the order of `Accuracy`."""
        found, alarms, missed, cleared = self
        odds = risk / (1 - risk)
        parts = np.array([found, cleared, found, cleared])
        with np.errstate(invalid="ignore"):
            shares = parts / (parts + np.array([missed, alarms, alarms, missed]))
        net, net_of_all = found - alarms * odds, found + missed - (alarms + cleared) * odds
        return np.r_[found + alarms, found + missed, shares, net, net_of_all, net - net_of_all]


def check_horizon(cohort: Cohort, horizon: Any) -> tuple[str, ...]:
    """Refuse a horizon of which the follow-up says nothing; return an alert if it says little."""
    outcome, column = cohort.outcome, cohort.formula.response.time
    if isinstance(horizon, bool) or not isinstance(horizon, Real) or not float(horizon) > 0:
        raise DataError(
            f"horizon must be a time above 0, in the unit of column '{column}', not {horizon!r}."
        )
    time, last = float(horizon), outcome.last_seen.max()
    if time > last or not observed_risk(outcome, time) < 1 - 1e-12:
        raise DataError(
            f"Nobody is followed free of the event to the horizon {time:g}: column '{column}' "
            f"ends at {last:g}. Give an earlier horizon, in that column's unit."
        )
    events = int(np.sum(outcome.event & (outcome.midpoint <= time)))
    if events < FEWEST_EVENTS:
        raise DataError(
            f"Only {events} of the {cohort.n_events:,} events come by the horizon {time:g}, and "
            f"{FEWEST_EVENTS} are needed. Column '{column}' runs to {last:g}; give a later "
            "horizon, in its unit."
        )
    followed = int(number_at_risk([time], outcome.last_seen, outcome.entry)[0])
    alert = f"The number followed at {time:g} is only {followed}, so risks by then are unsure."
    return (alert,) * (followed < STABLE_RISK_SET)


def observed_risk(outcome: Outcome, horizon: float) -> float:
    """The cumulative incidence, by no model; NaN if follow-up ends sooner."""
    if outcome.has_intervals:
        return float(1 - observed_curve(outcome).at(horizon))
    ends = outcome.time, outcome.event, outcome.competing
    return risk_with_influence(*ends, horizon, outcome.entry)[0]


def risks_in_bands(cohort: Cohort, bands: list[Bools], horizon: float) -> Floats:
    """Each band's observed risk and its 95% limits: (band, 3)."""
    found = []
    for part in map(cohort.take, bands):
        outcome = part.outcome
        if outcome.has_intervals:
            value, sways = _resampled(
                part, lambda rows, own=outcome: np.array([observed_risk(own.take(rows), horizon)])
            )
            found.append(Estimate.of_share(value[0], sways, part.n_rows))
        else:
            ends = outcome.time, outcome.event, outcome.competing
            risk, influence = risk_with_influence(*ends, horizon, outcome.entry)
            influence = sum_by(outcome.patient, influence)
            found.append(Estimate.of_share(risk, influence, part.n_patients))
    return np.array(found)[:, [0, 2, 3]]


def rule_figures(
    cohort: Cohort,
    flag: Bools,
    horizon: float,
    *,
    score: Floats | None = None,
    risk: float | None = None,
) -> pd.DataFrame:
    """The fields of `Accuracy` and `auc`, with 95% limits. `accuracy()` is its rows `SHOWN`.

    Parameters
    ----------
    score
        What the AUC is of, rising with risk; by default the flag itself.
    risk
        At which acting is worthwhile; by default the cohort's own, as Youden's index assumes.
    """
    outcome = cohort.outcome
    risk = observed_risk(outcome, horizon) if risk is None else risk
    if outcome.has_intervals:
        values, sways = _resampled(
            cohort, lambda rows: cells(outcome.take(rows), flag[rows], horizon).figures(risk)
        )
        found = [
            (Estimate.of_share if name in Accuracy._fields[:6] else Estimate.of)(value, sway)
            for name, value, sway in zip(Accuracy._fields, values, sways.T, strict=True)
        ]
    else:
        given = outcome.time, outcome.event, flag, horizon
        found = list(
            flag_accuracy(
                *given,
                risk=risk,
                competing=outcome.competing,
                entry=outcome.entry,
                cluster=outcome.patient,
            )
        )
    found.append(area_under_roc(cohort, flag.astype(float) if score is None else score, horizon))
    limits = [(each.estimate, each.lower, each.upper) for each in found]
    return limits_table(limits, [*Accuracy._fields, "auc"])


def cells(outcome: Outcome, flag: Bools, horizon: float) -> Cells:
    found, missed = (
        rows.mean() * observed_risk(outcome.take(rows), horizon) if rows.any() else 0.0
        for rows in (flag, ~flag)
    )
    return Cells(found, flag.mean() - found, missed, 1 - flag.mean() - missed)


def area_under_roc(cohort: Cohort, score: Floats, horizon: float) -> Estimate:
    outcome = cohort.outcome
    if not (outcome.has_intervals or outcome.has_entry):
        given = outcome.time, outcome.event, score, horizon
        return roc_curve(*given, competing=outcome.competing, cluster=outcome.patient).auc

    def area(rows: Ints) -> Floats:
        alarms, found = roc_points(outcome.take(rows), score[rows], horizon)
        return np.array([np.diff(alarms) @ (found[1:] + found[:-1]) / 2])

    value, sways = _resampled(cohort, area)
    return Estimate.of_share(value[0], sways[:, 0])


def roc_points(outcome: Outcome, score: Floats, horizon: float) -> tuple[Floats, Floats]:
    """One less the specificity, and the sensitivity, as ever lower scores are flagged."""
    if not (outcome.has_intervals or outcome.has_entry):
        curve = roc_curve(outcome.time, outcome.event, score, horizon, competing=outcome.competing)
        return 1 - curve.specificity, curve.sensitivity
    weights = status_weights(outcome, score, horizon)
    level = np.unique(-score, return_inverse=True)[1]
    alarms, found = (np.append(0.0, np.bincount(level, w).cumsum()) for w in weights)
    return alarms / (alarms[-1] or np.nan), found / (found[-1] or np.nan)


def score_bands(score: Floats, most: int) -> list[Bools]:
    """The rows in each of up to `most` bands of like size, lowest first. Ties stay together."""
    count = int(np.clip(len(score) // ROWS_PER_BAND, 1, most))
    band = (pd.Series(score).rank().to_numpy() - 0.5) * count // len(score)
    return [band == each for each in np.unique(band)]


def status_weights(outcome: Outcome, score: Floats, horizon: float) -> Floats:
    """How much each row counts as a non-case and as a case, given what was seen of it."""
    weights = np.zeros((2, len(score)))
    for rows in score_bands(score, SCORE_BANDS):
        weights[:, rows] = _band_weights(outcome.take(rows), horizon)
    return weights


def _band_weights(outcome: Outcome, horizon: float) -> Floats:
    if outcome.has_intervals:
        curve = observed_curve(outcome)
    else:
        curve = aalen_johansen(outcome.time, outcome.event, outcome.competing, outcome.entry)
    then, before, after = (
        curve.at(np.minimum(times, curve.end)) for times in (horizon, outcome.left, outcome.right)
    )
    span = before - after * outcome.event
    is_open = (outcome.left < horizon) & ~outcome.competing & (span > 0)
    chance = np.where(is_open, (before - then) / np.where(is_open, span, 1), 0.0)
    chance[outcome.right <= horizon] = 1
    # Late entry hides early cases, so the two kinds are reweighted to the curve's own risk.
    kinds = (1 - chance, then), (chance, 1 - then)
    return np.array([weight * share / (weight.mean() or 1) for weight, share in kinds])


def _resampled(cohort: Cohort, statistic: Callable[..., Floats]) -> tuple[Floats, Floats]:
    """Its values, and (resample, value) deviations whose norm is the standard error."""
    rng = np.random.default_rng(0)
    again = pd.DataFrame([statistic(cohort.resample(rng)) for _ in range(RESAMPLES)])
    sways = (again - again.mean()) / np.sqrt((again.count() - 1).clip(lower=1))
    return statistic(np.arange(cohort.n_rows)), sways.fillna(0).to_numpy()


def per_hundred(figures: pd.DataFrame, horizon: float, risk: float | None = None) -> str:
    """The table of `rule_figures` in words; `risk` is the one that it was given."""
    counts = 100 * np.array(Cells.of(figures))
    if np.isnan(counts).any():
        return f"One group is not followed to {horizon:g}, so the rule's accuracy is unknown."
    flagged = round(counts[0] + counts[1])
    found, missed = min(round(counts[0]), flagged), min(round(counts[2]), 100 - flagged)
    net, gain = (
        "{:.1f} ({:.1f} to {:.1f})".format(*100 * figures.loc[name])
        for name in ("net_benefit", "gain_over_all")
    )
    level = f"{100 * (figures.loc['risk', 'estimate'] if risk is None else risk):.3g}%"
    level += ", the cohort's own" * (risk is None)
    return (
        f"Per 100 patients the rule flags {flagged}: {found} who have the event by time "
        f"{horizon:g}, and {flagged - found} who do not. Of the other {100 - flagged}, it misses "
        f"{missed} who have it. If acting is worthwhile at a risk of {level}, its net benefit in "
        f"true cases per 100 patients is {net} against acting on nobody, and {gain} against acting "
        "on everybody."
    )
