"""The result of `fit_cutpoints`."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from cutzoo.arrays import Floats, Ints
from cutzoo.data.cohort import Cohort
from cutzoo.data.design import variables_of
from cutzoo.data.rules import Rule, classify
from cutzoo.errors import DataError
from cutzoo.methods.cutpoints.checks import replicated_survival
from cutzoo.methods.cutpoints.draws import Draws
from cutzoo.methods.cutpoints.model import RegressionModel
from cutzoo.methods.cutpoints.wording import describe_fit, describe_methods
from cutzoo.methods.printout import Printout
from cutzoo.methods.result import Result
from cutzoo.posterior.cuts import CutPosterior, cut_posteriors, cutpoint_table
from cutzoo.posterior.prediction import MOST_DRAWS_USED, Curves, Predictions, typical_row
from cutzoo.posterior.summary import convergence_problems, interval_table, pooled, summarise
from cutzoo.records import record
from cutzoo.survival.observed import first_stable_time, observed_curve


@record
class CutpointFit(Result, Predictions):
    """The posterior of a step model, or of one of its rivals.

    Attributes
    ----------
    idata
        The draws, as ArviZ's tree.
    priors
        Each prior that was used, in words.
    """

    plots: ClassVar[str] = "cutpoints"

    model: RegressionModel
    idata: xr.DataTree
    priors: dict[str, str]
    prior_only: bool
    seed: int

    @property
    def cohort(self) -> Cohort:  # type: ignore[override]
        return self.model.cohort

    @property
    def family(self) -> str:
        return self.model.family

    @cached_property
    def draws(self) -> Draws:
        return Draws.of(self.model, self.idata)

    @cached_property
    def cut_posteriors(self) -> list[CutPosterior]:
        return cut_posteriors(self.cohort.design.cuts, self.cohort.table, self.draws.cuts)

    @cached_property
    def _summary(self) -> pd.DataFrame:
        names = [
            "intercept",
            self.model.baseline_name,
            "coef",
            "cut",
            "smoothing_sd",
            "spline_coef",
        ]
        return summarise(self.idata, names)

    def summary(self) -> pd.DataFrame:
        """Every parameter's mean, sd, interval, effective sample sizes and R-hat."""
        return self._summary.copy()

    @property
    def converged(self) -> bool:
        return not convergence_problems(self._summary, self.idata)

    def cutpoints(self) -> pd.DataFrame:
        """Each cut's posterior median (`estimate`), 95% interval, mean and mode."""
        return cutpoint_table(self.cut_posteriors)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """Each marker's groups at the posterior medians of its cuts."""
        return tuple(
            Rule.for_values(
                cut.column,
                [np.median(each.draws) for each in self.cut_posteriors if each.variable == cut],
                self.cohort.table[cut.column],
            )
            for cut in self.cohort.design.cuts
        )

    def classify(self, data: pd.DataFrame) -> pd.DataFrame:
        """Each row's group under each marker's rule."""
        return classify(self.rules, data)

    def effects(self, measure: str | None = None) -> pd.DataFrame:
        """Each term's ratio, averaged over the cuts' uncertainty: the median and 95% interval.

        Parameters
        ----------
        measure
            ``"hazard"`` or ``"time"``; by default the family's own. The Weibull and the
            exponential have both.
        """
        return self._ratios(pooled(self.idata, "coef"), self.model.term_names, measure)

    def treatment_effects(self, measure: str | None = None) -> pd.DataFrame:
        """For ``cut(x) * trt``, the treatment's ratio within each of the marker's groups."""
        design, coef = self.cohort.design, pooled(self.idata, "coef")
        steps = list(enumerate(self.model.steps, start=len(design.names)))
        draws = {}
        for cut, rule in zip(design.cuts, self.rules, strict=True):
            for column in self.model.treatment_columns(cut):
                own = [k for k, step in steps if (step.cut, step.treatment_column) == (cut, column)]
                for label, change in zip(rule.labels, [0, *coef[:, own].T], strict=True):
                    draws[f"{design.names[column]} | {label}"] = coef[:, column] + change
        return self._ratios(np.array(list(draws.values())).T, list(draws), measure)

    def _ratios(self, coef: Floats, names: list[str], measure: str | None) -> pd.DataFrame:
        own = "hazard" if self.model.has_hazard_ratios else "time"
        wanted = (measure or own).replace("_", " ").removesuffix(" ratio")
        one_shape = self.family == "weibull" and len(self.model.strata) == 1
        if wanted == "time" and (one_shape or self.family == "exponential"):
            coef = -coef / (self.draws.baseline[:, 0] if one_shape and len(names) else 1)
        elif wanted != own:
            raise DataError(f"This {self.family} model has only {own} ratios, not {measure!r}.")
        with np.errstate(over="ignore"):
            return np.exp(interval_table(coef, names, f"{wanted} ratio"))

    def marker_effect(self, column: str, values: Any) -> Floats:
        """The linear predictor along one column, less its mean over the cohort: (draws, values).

        The other columns stay at a typical patient's values.
        """
        numeric = [each.column for each in variables_of(self.cohort.design.terms)]
        if column not in numeric or column in self.cohort.design.levels:
            raise DataError(f"The model has no numeric term in column '{column}'.")
        observed = np.quantile(self.cohort.table[column], (np.arange(200) + 0.5) / 200)
        points = np.concatenate([np.ravel(values), observed])
        table = typical_row(self.cohort).iloc[np.zeros(len(points), int)].copy()
        table[column] = points
        eta = self.draws.eta(table)
        return eta[:, : -len(observed)] - eta[:, -len(observed) :].mean(axis=1, keepdims=True)

    def curves(self, table: pd.DataFrame) -> Curves:
        draws = self.draws.at_most(MOST_DRAWS_USED)
        return draws.curves(table, draws.eta(table))

    def predictive_check(self, times: Any = None) -> pd.DataFrame:
        """Observed survival beside that of cohorts simulated from the model, with their 95% range.

        `observed` is Kaplan-Meier's estimate, or Turnbull's for intervals.
        """
        points, outcome = self.prediction_times(times), self.cohort.outcome
        replicates = replicated_survival(self.draws, points.to_numpy(), self.seed)
        table = interval_table(replicates, list(points), "survival").rename_axis("time")
        observed = observed_curve(outcome, first_stable_time(outcome))
        return table.assign(observed=observed.at(points.to_numpy()))

    def pointwise_log_likelihood(self, rows: slice = slice(None)) -> Floats:
        """Each row's log likelihood under each pooled draw, in the data's time unit."""
        if self.prior_only:
            raise DataError("A prior-only run has not seen the outcome, so it cannot be compared.")
        return self.draws.log_likelihood(rows)

    def plug_in_log_likelihood(self) -> float:
        """The log likelihood at the centre of the posterior, for DIC."""
        centre, eta = self.draws.plug_in()
        curves = centre.curves(self.cohort.table, eta)
        return float(curves.log_likelihood(self.cohort.outcome).sum())

    def leave_one_out_log_likelihood(self, rows: slice = slice(None)) -> Floats:
        """As `pointwise_log_likelihood`, with a cut summed out, for PSIS-LOO."""
        result = self.pointwise_log_likelihood(rows)
        if self.cut_posteriors:
            near, summed = self._summed_out
            wanted = np.arange(self.n_rows)[rows]
            result[:, np.isin(wanted, near)] = summed[:, np.isin(near, wanted)]
        return result

    @cached_property
    def _summed_out(self) -> tuple[Ints, Floats]:
        return self.draws.with_cuts_summed_out(self.cut_posteriors)

    def printout(self) -> Printout:
        return describe_fit(self)

    def methods_paragraph(self) -> str:
        return describe_methods(self)
