"""The result of `validate_rule`."""

import numpy as np
import pandas as pd

from cutzoo.arrays import Floats
from cutzoo.data.cohort import Cohort
from cutzoo.data.marks import named
from cutzoo.data.rules import Rule
from cutzoo.errors import DataError
from cutzoo.fitting.accuracy import SHOWN, check_horizon, per_hundred
from cutzoo.fitting.estimates import LIMITS
from cutzoo.methods.validation.flags import has_episodes, watched_from_start
from cutzoo.methods.validation.frozen import measures_key, model_notes
from cutzoo.results.printout import (
    GROUPS,
    Printout,
    Table,
    competing_table,
    effects_table,
    format_p,
)
from cutzoo.results.result import Grouped
from cutzoo.results.saved import saved
from cutzoo.results.wording import listed, model_terms

LEVEL = 0.05
NO_EPISODES = (
    "Accuracy at a horizon does not support start-stop rows, between which a patient's group may "
    "change. Give one row for each patient, with the marker as it was at the start or a landmark."
)


class RuleValidation(Grouped):
    """A frozen rule in an outside cohort.

    Attributes
    ----------
    p_value
        The test of the rule's groups or, for ``cut(x) * trt``, of its interaction. It has no search
        to pay for.
    flagged
        With a horizon, the groups whose rows count as positive in `accuracy`.
    source_rows
        The size of the cohort in which the rule was found; 0 for a rule given in words.
    """

    plots = "rule_validation"
    exported = ("effects", "p_value")
    has_partial_likelihood = True
    rules_were_searched = False

    rules: tuple[Rule, ...] = saved("options/rules")
    horizon: float = saved("options/horizon")
    effect_table: pd.DataFrame = saved("conclusions/effects")
    compares: tuple[str, ...] = saved("conclusions/compares")
    p_value: float = saved("conclusions/p_value")
    measure_table: pd.DataFrame = saved("conclusions/measures")
    source_rows: int = saved("conclusions/source_rows")
    is_same_cohort: bool = saved("conclusions/is_same_cohort")
    limit_table: pd.DataFrame | None = saved("conclusions/measure_limits", default=None)
    treatment_table: pd.DataFrame | None = saved("conclusions/treatment_effects", default=None)
    competing_ratios: pd.DataFrame | None = saved("conclusions/competing_effects", default=None)
    acting_risk: float | None = saved("options/risk", default=None)
    figure_table: pd.DataFrame | None = saved("conclusions/figures", default=None)
    flagged: tuple[str, ...] = saved("conclusions/flagged", default=())
    score: Floats | None = saved("conclusions/score", default=None)
    scored: str = saved("conclusions/scored", default="")
    predicted: Floats | None = saved("conclusions/predicted", default=None)

    def effects(self) -> pd.DataFrame:
        """Hazard ratios in the outside cohort, with 95% intervals."""
        return self.effect_table

    def measures(self) -> pd.DataFrame:
        """How well the frozen model predicts, with the rule and without it."""
        return self.measure_table

    def competing_effects(self) -> pd.DataFrame:
        """Beside cause-specific ratios, those of the competing event."""
        if self.competing_ratios is None:
            raise DataError(
                "Only cause-specific ratios, with competing events, have these beside them."
            )
        return self.competing_ratios

    def measure_limits(self) -> pd.DataFrame:
        """Harrell's c, its gain over the adjusters and the calibration slope, with 95% limits.

        There is no gain without adjusters, and no slope unless the coefficients were frozen.
        """
        if self.limit_table is None:
            raise DataError("This file was saved without those limits. Run validate_rule again.")
        return self.limit_table

    def treatment_effects(self) -> pd.DataFrame:
        """For ``cut(x) * trt``, the treatment's hazard ratio within each of the rule's groups."""
        if self.treatment_table is None:
            raise DataError("This validation has no treatment. Validate a rule of cut(x) * trt.")
        return self.treatment_table[LIMITS]

    def accuracy(self) -> pd.DataFrame:
        """How well the `flagged` groups foretell the event by the horizon, with 95% limits."""
        return self.figures().loc[SHOWN]

    def figures(self) -> pd.DataFrame:
        """`accuracy`, with the share flagged and the comparison with acting on everybody."""
        if has_episodes(self.cohort):
            raise DataError(NO_EPISODES)
        if self.figure_table is None:
            raise DataError("Accuracy needs a time: give validate_rule horizon= (--horizon).")
        return self.figure_table

    @property
    def watched(self) -> Cohort:
        return watched_from_start(self.cohort)

    @property
    def _scored(self) -> str:
        marker = self.rules[0].column
        return f"the uncut {named(marker)}" if self.scored == f"the uncut {marker}" else self.scored

    @property
    def _test(self) -> str:
        return "robust score test" if self.cohort.is_working else "likelihood-ratio test"

    def _judgement(self) -> list[str | Table]:
        test, p_value = self._test.capitalize(), format_p(self.p_value)
        if (table := self.treatment_table) is None:
            return [f"{test} of no difference between the groups: {p_value}."]
        verdict = "differs" if self.p_value < LEVEL else "is not shown to differ"
        caption = "The treatment's hazard ratio in each group, with 95% intervals"
        return [
            Table("treatment_effects", caption, table),
            f"{test} of the interaction, by which a predictive rule is judged: {p_value}. The "
            f"treatment's hazard ratio {verdict} between the rule's groups.",
        ]

    def key_sentences(self) -> list[str]:
        said = [each for each in self._judgement() if isinstance(each, str)]
        if self.figure_table is not None:
            said.append(per_hundred(self.figure_table, self.horizon, self.acting_risk))
        return said

    def _at_horizon(self) -> list[str | Table]:
        if self.figure_table is None:
            return [NO_EPISODES] * has_episodes(self.cohort)
        said = [f"Flagged: {'; '.join(map(named, self.flagged)) or 'no group'}."]
        if not self.source_rows:
            said.append("A rule in words flags the groups whose risk here is above the average.")
        said.append(per_hundred(self.figure_table, self.horizon, self.acting_risk))
        said.append(f"The AUC is that of {self._scored}.")
        if self.cohort.outcome.has_competing:
            said.append("A patient with a competing event counts as not having the event.")
        if self.treatment_table is not None:
            said.append("These figures are of prognosis over all arms, not of whom to treat.")
        if self.predicted is None:
            said.append(
                "There is no calibration plot: the model predicts no risk in a stratum that it "
                "never saw, or from competing events under delayed entry."
            )
        caption = f"Accuracy for an event by time {self.horizon:g}, with 95% intervals"
        return [Table("accuracy", caption, self.accuracy()), " ".join(said)]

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

    def _printout(self) -> Printout:
        alerts: tuple[str, ...] = ()
        if self.is_same_cohort:
            alerts = (
                "These rows are, or include, those in which the rule was found, so nothing here is "
                "a validation. Use an outside cohort, or cross_validate.",
            )
        estimates = self.effects()["estimate"]
        if runaway := list(estimates.index[estimates.isin([0, np.inf])]):
            alerts += (
                f"There is no finite hazard ratio for {listed(runaway)}, as when a group, a "
                "level or its reference has no events. Merge such a level with its neighbour.",
            )
        if self.figure_table is not None:
            alerts += check_horizon(self.watched, self.horizon)
        more = f". They are {self.hazard}" * self.cohort.outcome.has_competing
        more += ". Limits are robust" * self.cohort.is_working
        if any(len(term) > 1 for term in self.cohort.formula.terms):
            more += ". A term that interacts has this ratio at its partner's lowest level, or 0"
        blocks: list[str | Table] = [
            self._data_lines,
            Table("groups", GROUPS, self.groups()),
            effects_table(self.effects(), self.compares, more),
        ]
        if self.competing_ratios is not None:
            blocks.append(competing_table(self.competing_ratios, self.compares))
        blocks += [*self._judgement(), *self._at_horizon()]
        blocks.append(Table("measures", "How well the model predicts", self.measures()))
        if self.limit_table is not None:
            gain = "; c_gain is over the adjusters alone" * ("c_gain" in self.limit_table.index)
            caption = f"Discrimination and calibration, with 95% intervals{gain}"
            blocks.append(Table("measure_limits", caption, self.limit_table))
        blocks.append(
            " ".join([self._origin, measures_key(self.horizon), *model_notes(self.cohort)])
        )
        return Printout("A frozen rule in an outside cohort", alerts, tuple(blocks))

    def _methods(self) -> str:
        groups = "; ".join(", ".join(map(named, rule.labels)) for rule in self.rules)
        model = "Fine-Gray" if self.cohort.is_fine_gray else "Cox"
        robust = "robust (sandwich) " * self.cohort.is_working
        tested = "groups" if self.treatment_table is None else "interaction with the treatment"
        sentences = [
            f"We applied a rule fixed beforehand ({groups}) to {self._patients} "
            f"(cutzoo {self.version}). Hazard ratios come from the {model} "
            f"model with {model_terms(self.cohort)}, with Efron's ties and 95% {robust}Wald "
            "intervals, or profile-likelihood limits for a group without events. Prediction was "
            "measured by Harrell's c, the concordance probability, the Brier score "
            f"integrated up to time {self.horizon:.4g}, R²PM and R²D. {self._origin}",
            *model_notes(self.cohort),
        ]
        if self.limit_table is not None:
            sentences.append(
                f"The rule was judged by the {self._test} of its {tested}. The interval of "
                "Harrell's c came from the infinitesimal jackknife."
            )
        if self.figure_table is not None:
            sentences.append(
                f"Sensitivity, specificity, predictive values and net benefit at time "
                f"{self.horizon:g} came from the share flagged and the observed risk in the "
                f"flagged and other patients; the time-dependent AUC was that of {self._scored}."
            )
        return " ".join(sentences)
