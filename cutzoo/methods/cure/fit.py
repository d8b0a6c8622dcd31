"""The posterior of a cure model."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cutzoo.arrays import Floats
from cutzoo.data import rules as rule_tools
from cutzoo.data.cohort import Cohort
from cutzoo.data.design import Design
from cutzoo.data.rules import Rule
from cutzoo.methods.cure.cut import CureCut
from cutzoo.methods.cure.priors import COEFFICIENTS, SHRINKAGES
from cutzoo.methods.cure.problem import PARTS
from cutzoo.methods.cure.result import CureDraws, CureResult
from cutzoo.methods.printout import Printout, Table
from cutzoo.posterior.cuts import CutPosterior, cut_posteriors, cutpoint_table
from cutzoo.posterior.prediction import BLOCK_SIZE
from cutzoo.posterior.summary import (
    convergence_alerts,
    convergence_sentence,
    interval_table,
    pooled,
    summarise,
)
from cutzoo.records import record
from cutzoo.survival.cure.curves import CureCurves
from cutzoo.survival.cure.likelihood import SplineRows, predictors, row_log_likelihood


@record
class CureFit(CureResult):
    """The result of `fit_cure`.

    Attributes
    ----------
    r : float or None
        None if it was estimated; `summary` then has it.
    r_profile : DataFrame
        The log likelihood at each r, with every term unpenalized.
    attempts : int
        How many runs of the sampler were made; `idata` is the last.
    """

    cohort: Cohort
    cure_design: Design
    knots: Floats
    r: float | None
    r_profile: pd.DataFrame
    r_was_profiled: bool
    shrinkage: str
    priors: dict[str, Any]
    idata: xr.DataTree
    attempts: int
    seed: int

    def summary(self) -> pd.DataFrame:
        """Every parameter's posterior and diagnostics. `cure_coef` is on the log odds of cure."""
        return self._summary.copy()

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return summarise(self.idata)

    def cure_fraction(self) -> pd.DataFrame:
        """The share cured in the population that the rows came from: median and 95% interval."""
        draws = pooled(self.idata, "cure_fraction")[:, None]
        return interval_table(draws, ["overall"], "cure fraction")

    def _effects(self, part: str) -> pd.DataFrame:
        design = self.designs[part]
        names = [*design.names, *map(design.name_of, design.cuts)]
        with np.errstate(over="ignore"):
            return np.exp(interval_table(pooled(self.idata, COEFFICIENTS[part]), names, part))

    @property
    def selected(self) -> dict[str, list[str]]:
        """The terms of each part whose 95% intervals exclude no effect."""
        return {p: list(self._effects(p).query("lower > 1 or upper < 1").index) for p in PARTS}

    @cached_property
    def _cut(self) -> CureCut | None:
        return CureCut.find(self.designs, self.cohort.table)

    @cached_property
    def cut_posteriors(self) -> list[CutPosterior]:
        cuts = self.cure_design.cuts + self.cohort.design.cuts
        return cut_posteriors(cuts, self.cohort.table, pooled(self.idata, "cut"))

    def cutpoints(self) -> pd.DataFrame:
        """The cut's median, 95% interval, mean and mode; no rows if the model has no cut."""
        return cutpoint_table(self.cut_posteriors)

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The cut at its posterior median."""
        return tuple(
            Rule.for_values(str(column), [estimate], self.cohort.table[column])
            for column, estimate in self.cutpoints()["estimate"].items()
        )

    def classify(self, data: pd.DataFrame) -> pd.DataFrame:
        """Each row's group under the cut's posterior median."""
        return rule_tools.classify(self.rules, data)

    @cached_property
    def draws(self) -> CureDraws:
        """Without the cut, which `curves` adds."""
        cure, latency = (
            pooled(self.idata, COEFFICIENTS[part])[:, : len(self.designs[part].names)]
            for part in PARTS
        )
        r = pooled(self.idata, "r")[:, None] if self.r is None else self.r
        intercept, weights = (
            pooled(self.idata, "cure_intercept"),
            pooled(self.idata, "spline_weight"),
        )
        return CureDraws(intercept, cure, latency, weights, r)

    def curves(self, table: pd.DataFrame) -> CureCurves:
        curves = super().curves(table)
        if self._cut is None:
            return curves
        is_high = table[self._cut.column].to_numpy(float) >= pooled(self.idata, "cut")
        shift = pooled(self.idata, COEFFICIENTS[self._cut.part])[:, -1:] * is_high
        if self._cut.part == "cure":
            return replace(curves, cure_logit=curves.cure_logit + shift)
        return replace(curves, log_risk=curves.log_risk + shift)

    def pointwise_log_likelihood(self, rows: slice = slice(None)) -> Floats:
        """Draws by rows, in the user's time unit."""
        curves, outcome = self.curves(self.cohort.table.iloc[rows]), self.cohort.outcome.take(rows)
        splines = SplineRows.at(self.knots, outcome.left, outcome.right)
        at = predictors(splines, curves.cure_logit, curves.log_risk, curves.weights)
        return row_log_likelihood(splines, at, curves.r)

    def plug_in_log_likelihood(self) -> float:
        """At the posterior mean, taken on the log scale for the splines; at the cut's median."""
        posterior = self.idata["posterior"].to_dataset()
        centre = posterior.mean(("chain", "draw"), keepdims=True)
        log_weights = xr.apply_ufunc(np.log, posterior["spline_weight"])
        centre["spline_weight"] = np.exp(log_weights.mean(("chain", "draw"), keepdims=True))
        if self._cut:
            centre["cut"] = posterior["cut"].median(("chain", "draw"), keepdims=True)
        at_centre = replace(self, idata=xr.DataTree.from_dict({"posterior": centre}))
        return float(at_centre.pointwise_log_likelihood().sum())

    def leave_one_out_log_likelihood(self, rows: slice = slice(None)) -> Floats:
        """As `pointwise_log_likelihood`, with any cut summed out, which steadies PSIS-LOO."""
        if self._cut is None:
            return self.pointwise_log_likelihood(rows)
        return self._summed_over_cut[:, rows].astype(float)

    @cached_property
    def _summed_over_cut(self) -> Any:
        # Every row bears on every other through the cut, so all are made at once, and kept small.
        cut, outcome, draws = self._cut, self.cohort.outcome, self.draws
        assert cut is not None
        rows = SplineRows.at(self.knots, outcome.left, outcome.right)
        effects = pooled(self.idata, COEFFICIENTS[cut.part])[:, -1:]
        summed = np.empty((len(effects), self.n_rows), np.float32)
        size = max(1, BLOCK_SIZE // self.n_rows)
        for block in (slice(start, start + size) for start in range(0, len(effects), size)):
            curves = self._curves_under(draws.take(block), self.cohort.table)
            low = predictors(rows, curves.cure_logit, curves.log_risk, curves.weights)
            summed[block] = cut.leave_one_out(*cut.sides(rows, low, effects[block], curves.r))
        return summed

    def printout(self) -> Printout:
        shrinkage = f"{SHRINKAGES[self.shrinkage]} shrinkage"
        selection = (
            f"{self._selection_words(self.selected)}\nA term is selected when its 95% interval "
            "excludes 1."
        )
        has_terms = any(design.terms for design in self.designs.values())
        estimated_r = self._summary.loc[self._summary.index == "r", ["median", "lower", "upper"]]
        return Printout(
            f"Bayesian mixture cure model ({self._model_words()}; {shrinkage})",
            (
                *convergence_alerts(self._summary, self.idata),
                *(alert for cut in self.cut_posteriors for alert in cut.alerts()),
                *self.cautions(),
            ),
            (
                self._model_lines(),
                self._cure_table(),
                *self._cut_blocks(),
                *([selection] if has_terms else []),
                *(self._effect_table(part, self.effects(part)) for part in PARTS),
                *([Table("r", "The posterior of r.", estimated_r)] if self.r is None else []),
                self._profile_table(),
                f"{convergence_sentence(self._summary, self.idata)} Seed {self.seed}.",
            ),
        )

    def _cut_blocks(self) -> list[str | Table]:
        if self._cut is None:
            return []
        rule = self.rules[0].at_or_above(0)
        high = self._cut.values >= self.rules[0].cuts[0]
        sentence = (
            f"The high group is {rule}: {high.sum():,} rows, with "
            f"{self.cohort.outcome.event[high].sum():,} events."
        )
        if self._cut.name not in self.selected[self._cut.part]:
            sentence += " Its effect's interval includes 1, so the data do not establish this cut."
        caption = f"The cut in the {self._cut.part} part, with its 95% interval."
        return [Table("cutpoints", caption, self.cutpoints()), sentence]

    def methods_paragraph(self) -> str:
        sentences = [
            self._model_sentences(),
            "The spline's log weights had a random-walk prior centred on a Weibull hazard.",
        ]
        if self.shrinkage != "none":
            sentences.append(
                f"Standardised coefficients had {SHRINKAGES[self.shrinkage]} priors, with one "
                "global scale per part, and a term was selected if its 95% interval excluded zero."
            )
        if self.priors:
            given = "; ".join(f"{name} ~ {prior}" for name, prior in self.priors.items())
            sentences.append(f"These priors were set by the analyst: {given}.")
        if self._cut:
            sentences.append(
                f"The cut in {self._cut.column}, in the {self._cut.part} part, was summed out of "
                "the likelihood exactly, so the intervals allow for its uncertainty."
            )
        sentences += [
            "We sampled with Stan's NUTS.",
            convergence_sentence(self._summary, self.idata),
        ]
        return " ".join(sentences)
