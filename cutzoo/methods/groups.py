"""The hazard ratio between groups that were defined beforehand."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import special

from cutzoo.arrays import Ints
from cutzoo.data.cohort import Cohort, prepare_cohort
from cutzoo.data.formula import Formula, Variable
from cutzoo.data.rules import Rule
from cutzoo.errors import DataError
from cutzoo.methods.printout import Printout, Table, format_cell
from cutzoo.methods.result import Result
from cutzoo.posterior.summary import UPPER
from cutzoo.records import record
from cutzoo.survival.observed import observed_curve


@record
class GroupComparison(Result):
    """A Cox comparison of the groups of `variable`. `log_likelihood` is the partial one."""

    cohort: Cohort
    variable: Variable
    ties: str
    hazard_ratios: pd.DataFrame
    log_likelihood: float

    plots: ClassVar[str] = "groups"
    likelihood_kind: ClassVar[str] = "partial"

    def effects(self) -> pd.DataFrame:
        """Hazard ratios. `lower`, `upper` and `p_value` are robust Wald; then profile limits."""
        return self.hazard_ratios.copy()

    def groups(self) -> pd.DataFrame:
        """Each group's rows, events and Kaplan-Meier median."""
        codes, labels = groups_of(self.cohort, self.variable)
        parts = [self.cohort.outcome.take(codes == code) for code in range(len(labels))]
        rows = [(len(p), int(p.event.sum()), observed_curve(p).median()) for p in parts]
        return pd.DataFrame(rows, labels, ["rows", "events", "median"])

    def _in_words(self) -> list[str]:
        design, labels = self.cohort.design, groups_of(self.cohort, self.variable)[1]
        if len(labels) > 2:
            return []
        (position,) = design.positions(self.variable)
        values = self.cohort.design.matrix(self.cohort.table)[:, position]
        names = ["estimate", "lower", "upper", "profile_lower", "profile_upper"]
        ratios = self.hazard_ratios.iloc[position][names].to_numpy(float) ** np.ptp(values)
        with np.errstate(divide="ignore"):
            both = [(labels[::-1], ratios), (labels, 1 / ratios[[0, 2, 1, 4, 3]])]
        sentence = "{} against {}: hazard ratio {} (robust Wald {} to {}; profile {} to {})."
        return [sentence.format(*pair, *map(format_cell, numbers)) for pair, numbers in both]

    def printout(self) -> Printout:
        effects = self.effects()
        infinite = effects.index[effects["p_value"].isna()]
        alerts = tuple(
            f"The hazard ratio of {name} has no finite estimate, as when a group has no events. "
            "Report only its finite profile limit."
            for name in infinite
        )
        caption = (
            "Hazard ratios with 95% robust Wald and profile-likelihood limits. Above 1 is worse: "
            "the event comes earlier."
        )
        blocks: tuple[str | Table, ...] = (
            self.cohort.describe(),
            Table("groups", "The groups, with their median times.", self.groups()),
            Table("effects", caption, effects.assign(compares=self.cohort.design.comparisons)),
            *([] if alerts else self._in_words()),
        )
        return Printout(f"Cox comparison of groups: {self.cohort.formula}", alerts, blocks)

    def methods_paragraph(self) -> str:
        return (
            f"Groups of {self.variable.column} ({self.n_rows:,} rows, {self.n_events:,} events) "
            f"were compared by a Cox model in {self.cohort.design}, with {self.ties.title()}'s "
            "rule for ties. Hazard ratios are given with 95% Wald limits from the robust "
            "(sandwich) variance, and with profile-likelihood limits."
        )


def compare_groups(
    formula: str | Formula, data: pd.DataFrame, *, ties: str = "efron"
) -> GroupComparison:
    """Compare groups by a Cox hazard ratio, with robust Wald and profile-likelihood limits.

    Parameters
    ----------
    formula
        Such as ``"Surv(time, event) ~ hormone + age"``. The first term defines the groups: a
        column with two values, a category, or ``cut(x, at=...)``. The others adjust, and may
        include ``strata()``. A cut that was chosen from these data needs `optimal_partition`.
    data
        One row per patient.
    ties
        ``"efron"`` or ``"breslow"``.

    Returns
    -------
    GroupComparison
    """
    from cutzoo.survival import cox
    from cutzoo.survival.cox.residuals import robust_covariance

    cohort = prepare_cohort(formula, data, method="compare_groups", supports={"entry", "strata"})
    design, outcome = cohort.design, cohort.outcome
    if not design.known_terms:
        raise DataError("Name the groups first on the right, as in Surv(time, event) ~ arm.")
    variable = design.known_terms[0][0]
    count = cohort.table[variable.column].nunique()
    if count > 2 and not (variable.at or variable.column in design.levels):
        raise DataError(
            f"The first term defines the groups, but column '{variable.column}' has {count:,} "
            f"values. Write C({variable.column}) or cut({variable.column}, at=...)."
        )
    stratum = design.stratum(cohort.table)
    sets = cox.risk_sets(
        outcome.time, outcome.event, entry=outcome.entry, stratum=stratum, ties=ties
    )
    fit = cox.fit_cox(sets, design.matrix(cohort.table))
    error = np.where(fit.unbounded, np.nan, np.sqrt(np.diag(robust_covariance(fit))))
    margin = special.ndtri(UPPER) * error
    profile = np.array([cox.profile_limits(fit, index) for index in range(len(fit.coef))])
    logs = np.column_stack([fit.coef, fit.coef - margin, fit.coef + margin, profile])
    names = ["estimate", "lower", "upper", "profile_lower", "profile_upper"]
    with np.errstate(over="ignore"):
        ratios = pd.DataFrame(np.exp(logs), design.names, names)
    ratios["p_value"] = 2 * special.ndtr(-np.abs(fit.coef / error))
    ratios = ratios.rename_axis(columns="hazard ratio")
    return GroupComparison(cohort, variable, ties, ratios, float(fit.log_likelihood))


def groups_of(cohort: Cohort, variable: Variable) -> tuple[Ints, list[str]]:
    """Each row's group under a fixed cut, a category or a column of few values; and the labels."""
    column = cohort.table[variable.column]
    if variable.at:
        rule = Rule.for_values(variable.column, variable.at)
        return rule.group(column.to_numpy(float)), list(rule.labels)
    codes, values = pd.factorize(column, sort=True)
    shown = (value if isinstance(value, str) else f"{value:g}" for value in values)
    return codes, [f"{variable.column} = {value}" for value in shown]
