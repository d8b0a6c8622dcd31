"""The result of `validate_rule`."""

from typing import ClassVar

import pandas as pd

from cutzoo import __version__
from cutzoo.data.cohort import Cohort
from cutzoo.data.rules import Rule, classify
from cutzoo.methods.equal_hr.wording import HAZARD_RATIOS
from cutzoo.methods.printout import Printout, Table, format_p
from cutzoo.methods.result import Result
from cutzoo.methods.validation.frozen import measures_key
from cutzoo.records import record


@record
class RuleValidation(Result):
    """A frozen rule in an outside cohort.

    Attributes
    ----------
    p_value
        The likelihood-ratio test of the rule's groups. It has no search to pay for.
    source_rows
        The size of the cohort in which the rule was found; 0 for a rule given in words.
    """

    plots: ClassVar[str] = "rule_validation"
    likelihood_kind: ClassVar[str] = "partial"
    rules_were_searched: ClassVar[bool] = False

    cohort: Cohort
    rules: tuple[Rule, ...]
    effect_table: pd.DataFrame
    comparisons: tuple[str, ...]
    p_value: float
    measure_table: pd.DataFrame
    horizon: float
    source_rows: int
    is_same_cohort: bool

    def effects(self) -> pd.DataFrame:
        """Hazard ratios in the outside cohort, with 95% intervals."""
        return self.effect_table.copy()

    def measures(self) -> pd.DataFrame:
        """How well the frozen model predicts, with the rule and without it."""
        return self.measure_table.copy()

    def groups(self) -> pd.DataFrame:
        """The rows and events in each of the rule's groups."""
        return self.cohort.count_groups(self.rules)

    def classify(self, data: pd.DataFrame) -> pd.DataFrame:
        """Each row's group under each marker's rule."""
        return classify(self.rules, data)

    @property
    def _origin(self) -> str:
        if self.source_rows:
            return (
                "The measures are those of a Cox model whose coefficients and baseline were frozen "
                f"in the {self.source_rows:,} patients in whom the rule was found."
            )
        return (
            "Only the cuts were frozen. The measures are those of a Cox model fitted to this "
            "cohort, so they are slightly optimistic, and the calibration slope is 1."
        )

    def printout(self) -> Printout:
        alerts: tuple[str, ...] = ()
        if self.is_same_cohort:
            alerts = (
                "These rows are, or include, those in which the rule was found, so nothing here is "
                "a validation. Use an outside cohort, or cross_validate.",
            )
        caption = f"Hazard ratios in this cohort, with 95% intervals; {HAZARD_RATIOS}"
        if any(len(term) > 1 for term in self.cohort.formula.terms):
            caption += ". A term that interacts has this ratio at its partner's lowest level, or 0"
        blocks = (
            f"{self.cohort.formula}\n{self.cohort.describe()}",
            Table("groups", "The rule's groups", self.groups()),
            Table(
                "effects",
                caption,
                self.effects().assign(comparison=self.comparisons),
            ),
            f"Likelihood-ratio test of no difference between the groups: {format_p(self.p_value)}.",
            Table("measures", "Prediction", self.measures()),
            f"{self._origin} {measures_key(self.horizon)}",
        )
        return Printout("A frozen rule in an outside cohort", alerts, blocks)

    def methods_paragraph(self) -> str:
        groups = "; ".join(", ".join(rule.labels) for rule in self.rules)
        return (
            f"We applied a rule fixed beforehand ({groups}) to {self.n_rows:,} patients with "
            f"{self.n_events:,} events (cutzoo {__version__}). Hazard ratios come from the Cox "
            f"model {self.cohort.formula}, with Efron's ties and 95% Wald intervals, or "
            "profile-likelihood limits for a group without events. Prediction was measured by "
            "Harrell's c, Gönen and Heller's concordance probability, the Brier score integrated "
            f"up to time {self.horizon:.4g}, Kent and O'Quigley's R²PM, and Royston and "
            f"Sauerbrei's R²D. {self._origin}"
        )
