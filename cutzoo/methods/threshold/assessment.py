"""The result of `assess_threshold`."""

from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from cutzoo import __version__
from cutzoo.data.cohort import Cohort
from cutzoo.data.rules import Rule
from cutzoo.methods.cutpoints import CutpointFit
from cutzoo.methods.printout import Printout, Table, format_cell
from cutzoo.methods.result import Result
from cutzoo.methods.threshold.verdict import MARGIN, best_line, decide
from cutzoo.posterior.summary import interval_table, pooled
from cutzoo.records import record

SCALES = {"linear": "its own scale", "log": "the log scale", "rank": "the scale of its ranks"}
SHOWN = ["elpd_loo", "elpd_diff", "se_diff", "p_loo", "waic", "dic"]


@record
class ThresholdAssessment(Result):
    """Five models of one marker, and what their comparison says.

    Attributes
    ----------
    fits
        By name: ``"none"``, ``"linear"``, ``"log"`` or ``"rank"``, ``"smooth"`` and ``"step"``.
    table
        As `compare` gives it, best first.
    """

    plots: ClassVar[str] = "threshold"

    fits: dict[str, CutpointFit]
    table: pd.DataFrame
    seed: int

    @property
    def cohort(self) -> Cohort:  # type: ignore[override]
        return self.fits["step"].cohort

    @property
    def marker(self) -> str:
        return self.cohort.design.cuts[0].column

    @cached_property
    def verdict(self) -> str:
        """``"none"``, ``"linear"``, ``"smooth"``, ``"step"`` or ``"undecided"``."""
        ends = self.continuous_effect()[["lower", "upper"]].to_numpy()
        return decide(self._elpd, float(np.exp(np.abs(np.log(ends)).max())))

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.fits["step"].rules

    def cutpoints(self) -> pd.DataFrame:
        """The step model's cut. It is a threshold only if the verdict is ``"step"``."""
        return self.fits["step"].cutpoints()

    def effects(self) -> pd.DataFrame:
        """The step model's ratios."""
        return self.fits["step"].effects()

    def classify(self, data: pd.DataFrame) -> pd.DataFrame:
        """Each row's group under the step model's rule."""
        return self.fits["step"].classify(data)

    def continuous_effect(self) -> pd.DataFrame:
        """The better straight line's ratio between the marker's upper and lower quartiles."""
        fit = self.fits[best_line(self._elpd)]
        values = fit.model.known[:, 0]
        span = np.ptp(np.quantile(values, [0.25, 0.75])) or values.std()
        coef = span * pooled(fit.idata, "coef")[:, :1]
        return np.exp(interval_table(coef, [self.marker], str(fit.effects().columns.name)))

    @property
    def _elpd(self) -> dict[str, float]:
        return dict(self.table["elpd_loo"])

    @property
    def explanation(self) -> str:
        """The verdict as a paragraph for a clinician."""
        marker, elpd, slope = self.marker, self._elpd, self.continuous_effect()
        gradual = (
            f"Between its lower and upper quartiles the {slope.columns.name} is "
            f"{_with_interval(slope.iloc[0])}."
        )
        rule = self.rules[0]
        effect = self.effects().loc[self.fits["step"].model.steps[-1].name]
        cuts = (row for _, row in self.cutpoints().iterrows())
        step = (
            f"at {' and '.join(map(_with_interval, cuts, rule.printed))}, where patients with "
            f"{rule.labels[-1]} have a {slope.columns.name} of {_with_interval(effect)} against "
            f"those with {rule.labels[0]}"
        )
        if self.verdict == "step":
            return (
                f"The data support a threshold in {marker}: a step predicts patients' outcomes "
                "clearly better than a straight line, a smooth curve or no effect. "
                f"It lies {step}. Confirm it in another cohort before it guides care."
            )
        if self.verdict == "linear":
            return (
                f"Risk changes steadily with {marker}, on {SCALES[best_line(elpd)]}, and a step "
                f"predicts clearly worse. {gradual} There is no natural threshold: report {marker} "
                "as a continuous variable, and if a decision needs a cut, choose it on clinical "
                "grounds."
            )
        if self.verdict == "smooth":
            return (
                f"Risk changes with {marker} along a curve, which predicts clearly better than "
                "a step or a straight line. Report the curve and not a cut. If it is U-shaped, "
                "equal_hr gives a pair of cuts."
            )
        if self.verdict == "none":
            return (
                f"The data show no effect of {marker}: no line, curve or step predicts outcomes "
                f"clearly better than leaving it out. {gradual} Do not cut it: its best-looking "
                "split would be chance."
            )
        if max(elpd.values()) - elpd["none"] < MARGIN:
            return (
                f"The data cannot tell whether {marker} matters. No effect was found, but with "
                f"{self.n_events:,} events a large one could be hidden. {gradual} Do not cut it."
            )
        return (
            f"{marker} is related to the outcome, but the data cannot tell a step from a gradual "
            f"change: both predict about as well. {gradual} If there is a step, it lies {step}. "
            "Do not present that as an established threshold."
        )

    def printout(self) -> Printout:
        step = self.fits["step"]
        # An elpd_loo that may be a little high matters only where the step wins or loses narrowly.
        behind = -self.table["elpd_diff"]
        is_close = abs(behind["step"] - behind.drop("step").min()) < 2 * MARGIN
        alerts = [
            f"The verdict is uncertain, because of the {name} model: {note}."
            for name, note in self.table.get("note", {}).items()
            if note and ((is_close and behind[name] < MARGIN) or not self.fits[name].converged)
        ]
        if self.verdict == "step":
            alerts += [alert for cut in step.cut_posteriors for alert in cut.alerts()]
        worse = "above" if step.model.has_hazard_ratios else "below"
        caption = f"Higher elpd_loo predicts better; a verdict needs a lead of {MARGIN:g}"
        blocks = (
            f"{self.cohort.formula}\n{self.cohort.describe()}",
            self.explanation,
            Table("models", caption, self.table[SHOWN]),
            f"A ratio {worse} 1 means earlier events, which is worse. Intervals are 95%. The "
            f"baseline is {step.model.title}. Seed {self.seed}.",
        )
        title = f"Is there a threshold in {self.marker}? Verdict: {self.verdict}"
        return Printout(title, tuple(alerts), blocks)

    def methods_paragraph(self) -> str:
        scale = SCALES["log" if "log" in self.fits else "rank"]
        return (
            f"We compared five Bayesian models of {self.marker} (cutzoo {__version__}): no effect, "
            f"a linear effect on its own scale and on {scale}, a penalized spline and a step. They "
            "were ranked by leave-one-out cross-validation with Pareto-smoothed importance "
            "sampling, and a shape was accepted only if it led its rivals by at least "
            f"{MARGIN:g} in expected log predictive density. For the step: "
            f"{self.fits['step'].methods_paragraph()}"
        )


def _with_interval(row: pd.Series, estimate: str | None = None) -> str:
    middle, lower, upper = map(format_cell, row[["estimate", "lower", "upper"]])
    return f"{estimate or middle} ({lower} to {upper})"
