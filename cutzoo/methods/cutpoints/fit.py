"""The result of `fit_cutpoints`."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from cutzoo.arrays import Floats, Ints
from cutzoo.data.formula import Variable, variables_of
from cutzoo.data.marks import advice, named
from cutzoo.data.rules import Rule
from cutzoo.errors import DataError
from cutzoo.fitting.cuts import rule_table
from cutzoo.fitting.draws import pooled
from cutzoo.fitting.estimates import as_ratios, interval_table, ratio_measure
from cutzoo.fitting.sampling import Attempt, Sampling
from cutzoo.methods.cutpoints.checks import baseline_misfit, replicated_survival
from cutzoo.methods.cutpoints.draws import Draws
from cutzoo.methods.cutpoints.model import RegressionModel, Smooth
from cutzoo.methods.cutpoints.sampling import sample_regression
from cutzoo.results.posterior import PosteriorCuts
from cutzoo.results.prediction import MOST_DRAWS_USED, curve_points, typical_row
from cutzoo.results.printout import (
    DIRECTIONS,
    GROUPS,
    NO_COMPETING,
    Printout,
    Table,
    competing_table,
    curve_table,
    effects_table,
    format_cell,
)
from cutzoo.results.saved import conclusion, saved
from cutzoo.results.wording import model_terms
from cutzoo.survival.absolute import Incidence
from cutzoo.survival.curves import Curves
from cutzoo.survival.gaps import FEWEST_ROWS
from cutzoo.survival.observed import first_stable_time, observed_curve
from cutzoo.survival.splines import SplineBasis

WARMUP = 90
ADAPT_DELTA = 0.9  # most posteriors reach this with the fewest kicks
INCIDENCE_STEPS = 100
PERCENTILES_SHOWN = (5, 25, 50, 75, 95)


class CutpointFit(PosteriorCuts):
    """The posterior of a model with steps, bends, splines or lines."""

    plots = "cutpoints"

    family: str = saved("options/family")
    piece_starts: Floats = saved("model/piece_starts")
    splines: dict[str, SplineBasis] = saved("model/splines")
    fixed_steps: dict[str, float] = saved("model/fixed_steps", default={})
    is_other_cause: bool = saved("options/is_other_cause", default=False)

    @classmethod
    def sample(
        cls,
        model: RegressionModel,
        priors: Mapping[str, Any] | None,
        prior_only: bool,
        attempt: Attempt,
    ) -> Self:
        idata, described = sample_regression(model, priors, prior_only, attempt)
        return cls(
            cohort=model.cohort,
            family=model.family,
            piece_starts=model.piece_starts,
            splines=model.splines,
            fixed_steps=model.fixed_steps,
            idata=idata,
            prior_words=described,
            given_priors=priors and dict(priors),
            prior_only=prior_only,
            attempts=attempt.number,
            seed=attempt.seed,
        )

    @classmethod
    def until_converged(
        cls,
        model: RegressionModel,
        priors: Mapping[str, Any] | None,
        prior_only: bool,
        sampling: Sampling,
    ) -> Self:
        sample = partial(cls.sample, model, priors, prior_only)
        return sampling.until_converged(
            sample, model.cohort.n_rows, warmup=WARMUP, adapt_delta=ADAPT_DELTA
        )

    @conclusion("competing_fit")
    def competing_fit(self) -> "CutpointFit | None":
        """The same model of the competing events, with its own cuts and the default priors."""
        if not self.cohort.outcome.has_competing or self.is_other_cause:
            return None
        sizes, cohort = self.idata["posterior"].sizes, self.cohort.other_cause()
        model = RegressionModel.describe(cohort.without_zero_times(), self.family)
        sampling = Sampling(sizes["chain"], None, (self.seed or 0) + 1, first_draws=sizes["draw"])
        fit = self.until_converged(model, None, self.prior_only, sampling)
        return self.restore(fit.saved_values | {"options/is_other_cause": True})

    def competing_effects(self) -> pd.DataFrame:
        """The ratios of `competing_fit`."""
        if (other := self.competing_fit()) is None:
            raise DataError(NO_COMPETING)
        return other.effects()

    def sample_prior(self, attempt: Attempt) -> Self:
        return self.sample(self.model, self.given_priors, True, attempt)

    @cached_property
    def model(self) -> RegressionModel:
        return RegressionModel(
            self.cohort, self.family, self.piece_starts, self.splines, self.fixed_steps
        )

    @cached_property
    def draws(self) -> Draws:
        return Draws.of(self.model, self.idata)

    @conclusion("effects")
    def effects(self, measure: str | None = None) -> pd.DataFrame:
        """Each term's ratio, averaged over the cuts' uncertainty: the median and 95% interval.

        Parameters
        ----------
        measure
            ``"hazard"`` or ``"time"``; by default the family's own. The Weibull and the
            exponential have both.
        """
        return self._ratios(pooled(self.idata, "coef"), self.model.term_names, measure)

    @conclusion("treatment_effects")
    def treatment_effects(self, measure: str | None = None) -> pd.DataFrame:
        """For ``cut(x) * trt``, the treatment's ratio within each of the marker's groups.

        For ``spline(x) * trt``, its ratio at some of the marker's percentiles.
        """
        design, coef = self.cohort.design, pooled(self.idata, "coef")
        steps = list(enumerate(self.model.steps, start=len(design.names)))
        draws = {}
        for cut, rule in zip(design.cuts, self.rules, strict=False):
            for column in self.model.treatment_columns(cut):
                own = [k for k, step in steps if (step.cut, step.treatment_column) == (cut, column)]
                for label, change in zip(rule.labels, [0, *coef[:, own].T], strict=True):
                    draws[f"{design.names[column]} | {label}"] = coef[:, column] + change
        for smooth in self.model.smooths:
            if smooth.treatment_column is not None:
                values = self.usual_values(smooth.column)
                for value, change in zip(
                    values, self.treatment_effect(smooth, values).T, strict=True
                ):
                    arm = design.names[smooth.treatment_column]
                    draws[f"{arm} | {smooth.column} = {format_cell(value)}"] = change
        return self._ratios(np.array(list(draws.values())).T, list(draws), measure)

    def treatment_effect(self, smooth: Smooth, values: Floats) -> Floats:
        """One arm's log ratio against the reference along a spline: (draws, values)."""
        basis = self.splines[smooth.column]
        first = self.model.spline_names.index(f"{smooth.name}, 0")
        change = self.draws.spline_coef[:, first : first + basis.size] @ basis.matrix(values).T
        return self.draws.known_coef[:, [smooth.treatment_column or 0]] + change

    def _ratios(self, coef: Floats, names: list[str], measure: str | None) -> pd.DataFrame:
        wanted = ratio_measure(measure or self.model.measure)
        one_shape = self.family == "weibull" and len(self.model.strata) == 1
        if wanted == "time ratio" and (one_shape or self.family == "exponential"):
            coef = -coef / (self.draws.baseline[:, 0] if one_shape and len(names) else 1)
        elif wanted != self.model.measure:
            raise DataError(
                f"This {self.family} model has only {self.model.measure}s, not {measure!r}."
            )
        return as_ratios(interval_table(coef, names, None), wanted)

    @property
    def compares(self) -> list[str]:
        rules = dict(zip(self.unknown_cuts, self.rules, strict=True))
        texts = self.cohort.design.compares
        for step in self.model.steps:
            labels, columns = rules[step.cut].labels, self.model.treatment_columns(step.cut)
            if step.treatment_column is not None:
                texts.append("interaction: a ratio of ratios")
            elif columns:
                beyond = ", beyond its smooth trend" * (step.cut.column in self.splines)
                texts.append(
                    f"{labels[step.position + 1]} vs {labels[0]}, in the reference arm{beyond}"
                )
                for column in columns if step.position == 0 else ():
                    texts[column] += f", where {labels[0]}"
            else:
                texts.append(f"{labels[step.position + 1]} vs {labels[0]}")
        for smooth in self.model.smooths:
            if smooth.treatment_column is not None:
                texts[smooth.treatment_column] += f", averaged over {smooth.column}"
        sides = (rules[hinge.bend].labels[hinge.scale > 0] for hinge in self.model.hinges)
        return texts + [f"per unit, where {side}" for side in sides]

    def usual_values(self, column: str) -> Floats:
        """Patients' own values of a column, at some percentiles."""
        values = np.percentile(self.cohort.table[column], PERCENTILES_SHOWN, method="inverted_cdf")
        return np.unique(values)

    def curve(
        self, values: Any = None, reference: float | None = None, *, marker: str | None = None
    ) -> pd.DataFrame:
        """Ratios along a marker against one value of it, with 95% intervals.

        Parameters
        ----------
        values, reference
            Within the patients' range. By default some of their percentiles, and their median.
        marker
            By default the first that is cut, bent or smooth, or else the first term.
        """
        column = marker or next(iter(self.continuous_columns), "")
        self.marker_effect(column, [])  # refuses a column that the model lacks
        values = self.usual_values(column) if values is None else values
        points, reference = curve_points(self.cohort.table[column], values, reference)
        effect = self.marker_effect(column, np.append(points, reference))
        logs = interval_table(effect[:, :-1] - effect[:, -1:], list(points), None)
        return as_ratios(logs.rename_axis(column), self.model.measure)

    @property
    def _compared(self) -> Sequence[Rule | Variable]:
        return () if self.prior_only else self.rules or self.cohort.design.splines

    @property
    def _is_proportional(self) -> bool:
        return self.model.has_hazard_ratios

    @property
    def continuous_columns(self) -> list[str]:
        """The markers or, in a model without any, the other columns that take many values."""
        design, table = self.cohort.design, self.cohort.table
        markers = [each.column for each in (*self.unknown_cuts, *design.splines)]
        columns = (each.column for each in variables_of(design.terms))
        many = (name for name in columns if name not in design.levels and table[name].nunique() > 4)
        return list(dict.fromkeys(markers or many))

    def marker_effect(self, column: str, values: Any, **others: Any) -> Floats:
        """The linear predictor along one column, less its mean over the cohort: (draws, values).

        The other columns stay at a typical patient's values, unless they are given.
        """
        numeric = [each.column for each in variables_of(self.cohort.design.terms)]
        if column not in numeric or column in self.cohort.design.levels:
            raise DataError(f"The model has no numeric term in column '{column}'.")
        observed = np.quantile(self.cohort.table[column], (np.arange(200) + 0.5) / 200)
        points = np.concatenate([np.ravel(values), observed])
        table = typical_row(self.cohort).iloc[np.zeros(len(points), int)].copy()
        table[column] = points
        for name, value in others.items():
            table.loc[np.arange(len(table)) < np.size(values), name] = value
        eta = self.draws.eta(table)
        return eta[:, : -len(observed)] - eta[:, -len(observed) :].mean(axis=1, keepdims=True)

    def curves(self, table: pd.DataFrame, most_draws: int = MOST_DRAWS_USED) -> Curves:
        draws = self.draws.at_most(most_draws)
        return draws.curves(table, draws.eta(table))

    def absolute_curves(self, table: pd.DataFrame, most_draws: int = MOST_DRAWS_USED) -> Curves:
        if (other := self.competing_fit()) is None:
            return self._after_landmark(self.curves(table, most_draws))
        count = len(self.draws.at_most(most_draws))
        paired = other.draws.take(np.linspace(0, len(other.draws) - 1, count).astype(int))
        causes = self.curves(table, most_draws), paired.curves(table, paired.eta(table))
        grid = np.union1d(self.piece_starts, other.piece_starts)
        if not len(grid):
            grid = self.cohort.outcome.time.max() * np.linspace(0, 1, INCIDENCE_STEPS) ** 2
        own, competing = map(self._after_landmark, causes)
        return Incidence(
            own, competing, np.append(grid, self.cohort.formula.response.landmark or 0)
        )

    def predictive_check(self, times: Any = None) -> pd.DataFrame:
        """Observed survival beside that of cohorts simulated from the model, with their 95% range.

        `observed` is Kaplan-Meier's estimate, or Turnbull's for intervals.
        """
        points, outcome = self.prediction_times(times), self.cohort.outcome
        replicates = self.replicates(points.to_numpy())
        table = interval_table(replicates, list(points), "survival").rename_axis("time")
        observed = observed_curve(outcome, first_stable_time(outcome))
        return table.assign(observed=observed.at(points.to_numpy()))

    def replicates(self, times: Floats) -> Floats:
        """The observed curves of cohorts simulated from the model: (replicates, times)."""
        other = self.competing_fit()
        return replicated_survival(self.draws, times, self.seed, other.draws if other else None)

    def plug_in_log_likelihood(self) -> float:
        centre, eta = self.draws.plug_in()
        curves = centre.curves(self.cohort.table, eta)
        return float(curves.log_likelihood(self.cohort.outcome).sum())

    def cut_sides(self, index: int, draws: slice, rows: Ints) -> tuple[Floats, Floats]:
        return self.draws.take(draws).cut_sides(index, rows)

    def _printout(self) -> Printout:
        design, blocks = self.cohort.design, list[str | Table]([self._data_lines])
        places = " and ".join(
            ["cuts"] * bool(design.cuts) + ["bends"] * bool(design.bends)
        ).capitalize()
        if self.rules:
            blocks += [
                Table(
                    "cutpoints",
                    f"{places}: the rule at the posterior median, and its 95% interval",
                    rule_table(self.cohort, self.rules, self.cutpoints()),
                ),
                Table("groups", GROUPS, self.groups()),
            ]
        if self.model.term_names:
            blocks.append(effects_table(self.effects(), self.compares))
        if (other := self.competing_fit()) and other.model.term_names:
            own = f". Its model has {places.lower()} of its own" * bool(self.rules)
            blocks.append(competing_table(other.effects(), other.compares, own))
        if len(treatment_effects := self.treatment_effects()):
            caption = "The treatment's ratio " + (
                "within each group" if design.treatment else "along the marker"
            )
            blocks.append(Table("treatment_effects", caption, treatment_effects))
        for each in (*design.bends, *design.splines):
            caption = (
                f"The {self.model.measure} along {named(each.column)} against its median, with "
                f"95% intervals; {DIRECTIONS[self.model.measure]}"
            )
            blocks.append(
                curve_table(f"{each.kind}_{len(blocks)}", caption, self.curve(marker=each.column))
            )
        shapes = {"step": design.cuts, "bend": design.bends, "spline": design.splines}
        shape = next(filter(shapes.get, shapes), "")
        if self.rules:
            blocks.append(
                f"The ratios are averaged over where the {places.lower()} might be. This model "
                f"assumes a {shape}{advice('; assess_threshold asks whether there is one')}."
            )
        alerts: tuple[str, ...] = ("This is the prior alone: the outcome was not used.",)
        if not self.prior_only:
            alerts = (*filter(None, [baseline_misfit(self.draws)]), *self.cut_alerts())
        if other and not other.converged:
            alerts += (
                "The model of the competing events has NOT converged, so risks are unsound.",
            )
        title = f"Bayesian {f'{shape} model' if shape else 'regression'}, {self.model.title}"
        return Printout(
            title, self.convergence_alerts() + alerts, (*blocks, self.convergence_sentence())
        )

    def _methods(self) -> str:
        model = self.model
        form = "proportional-hazards" if model.has_hazard_ratios else "accelerated-failure-time"
        sentences = [
            f"We fitted a Bayesian {model.title} {form} model with {model_terms(self.cohort)} to "
            f"{self._patients} (cutzoo {self.version}, Stan)."
        ]
        if self.family == "piecewise":
            sentences.append(f"The baseline hazard had {len(self.piece_starts)} constant pieces.")
        for cut in self.cohort.design.cuts:
            prior = f"over the marker's ranks, with at least {FEWEST_ROWS} patients in each group"
            if cut.between:
                prior = f"from {cut.between[0]:g} to {cut.between[1]:g}"
            count = "a step at an unknown cut" if cut.n == 1 else f"steps at {cut.n} unknown cuts"
            sentences.append(
                f"{named(cut.column)} entered as {count}, with a uniform prior {prior}."
            )
        for bend in self.cohort.design.bends:
            level = f", level {bend.flat} it" if bend.flat else ""
            sentences.append(
                f"{named(bend.column)} entered as two straight lines that met at an unknown "
                f"value{level}, with a uniform prior over the marker's ranks."
            )
        for column in self.splines.keys() - {each.column for each in self.cohort.design.splines}:
            step = (
                f", and a step at {self.fixed_steps[column]:.3g}"
                if column in self.fixed_steps
                else ""
            )
            sentences.append(
                f"So that the cut would mark a change in the treatment's effect, the effect of "
                f"{named(column)} itself had a penalized spline{step}."
            )
        if self.competing_fit():
            sentences.append(
                "Predicted risks combined this with the same model of the competing events."
            )
        averaged = ", which include the uncertainty of the cuts" if self.rules else ""
        sentences += [
            self.prior_sentence(),
            f"We report posterior medians with equal-tailed 95% intervals{averaged}.",
            self.convergence_sentence(),
        ]
        return " ".join(sentences)
