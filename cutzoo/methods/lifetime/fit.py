"""The result of `fit_lifetime(method="posterior")`."""

from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from cutzoo.arrays import Floats
from cutzoo.data.cohort import Cohort
from cutzoo.engine.run import Run
from cutzoo.methods.lifetime.mle import LifetimeMLE
from cutzoo.methods.lifetime.priors import ON_SAMPLED, LifetimePriors
from cutzoo.methods.lifetime.result import RATE_FAMILIES, LifetimeModel, LifetimeResult
from cutzoo.methods.printout import Printout, Table
from cutzoo.posterior import summary as posterior
from cutzoo.records import record
from cutzoo.survival.families import row_log_likelihood
from cutzoo.survival.families.family import quietly

CONFLICT_SDS = 3.0


@record
class LifetimeFit(LifetimeResult):
    """The posterior of a lifetime family.

    `priors` describes each prior in words, and `prior_alerts` those that the data strain against.
    """

    cohort: Cohort
    model: LifetimeModel
    idata: xr.DataTree
    priors: dict[str, str]
    prior_alerts: tuple[str, ...]
    seed: int
    cpu_seconds: float

    @classmethod
    @quietly
    def from_run(
        cls, cohort: Cohort, model: LifetimeModel, priors: LifetimePriors, run: Run, seed: int
    ) -> "LifetimeFit":
        logs = list(np.moveaxis(run.variables["log_parameters"], -1, 0))
        variables = {}
        if model.has_intercept:
            intercept = logs.pop(0)
            variables = {"intercept": intercept, "scale": np.exp(intercept)}
            if model.name in RATE_FAMILIES:
                variables["rate"] = np.exp(-intercept)
        variables |= dict(zip(model.family.shape_names, map(np.exp, logs), strict=True))
        variables["coef"] = run.variables.get("coef", np.empty(0))
        idata = posterior.build_idata(
            variables,
            dims={"coef": ["term"]},
            coords={"term": cohort.design.names},
            sample_stats=run.sample_stats,
            attrs=run.attrs,
        )
        alerts = _prior_alerts(priors, run)
        return cls(cohort, model, idata, priors.in_words(), alerts, seed, run.cpu_seconds)

    @cached_property
    def parameter_draws(self) -> Floats:
        linear = [posterior.pooled(self.idata, name) for name in ("intercept", "coef")]
        shapes = [posterior.pooled(self.idata, name) for name in self.model.family.shape_names]
        return np.column_stack([*linear, *map(np.log, shapes)])

    @cached_property
    @quietly
    def _summary(self) -> pd.DataFrame:
        return posterior.summarise(self.idata)

    def summary(self) -> pd.DataFrame:
        """Each parameter's posterior, in the data's units. `coef` is a log time ratio."""
        return self._summary.copy()

    def effects(self, measure: str = "time ratio") -> pd.DataFrame:
        """Time ratios, or for the exponential and Weibull `"hazard ratio"`s, with 95% intervals."""
        ratios = np.exp(self._log_ratios(self.parameter_draws, measure))
        return posterior.interval_table(ratios, self.cohort.design.names, measure)

    @cached_property
    def mle(self) -> LifetimeMLE:
        """The same model by maximum likelihood, from which AIC and BIC come."""
        return LifetimeMLE.fit(self.cohort, self.model)

    @property
    def log_likelihood(self) -> float:
        """The maximum of the log likelihood, in the data's unit of time."""
        return self.mle.log_likelihood

    @property
    def comparison_note(self) -> str:
        return self.mle.comparison_note

    def pointwise_log_likelihood(self, rows: slice = slice(None)) -> Floats:
        """(chain × draw, rows), in the data's unit of time."""
        return self._row_log_likelihood(self.parameter_draws, rows)

    def plug_in_log_likelihood(self) -> float:
        """The log likelihood at the posterior centre, for DIC.

        Means of the natural parameters lie off the curved ridge that the draws follow, and give
        a negative number of parameters. So the centre has the means of the log shapes, of the
        coefficients and of the log median time.
        """
        from scipy.optimize import brentq

        def log_median(parameters: Floats) -> float:
            shapes = list(self.model.shapes(parameters).T)
            return float(np.mean(self.model.family.quantile(0.5, shapes)))

        centre = self.parameter_draws.mean(axis=0, keepdims=True)
        target = log_median(self.parameter_draws)
        if self.model.has_intercept:
            centre[0, 0] += target - log_median(centre)
        else:
            # With no scale, the median moves with log(a).
            along = np.eye(self.n_parameters)[-2]
            centre += along * brentq(lambda by: log_median(centre + by * along) - target, -10, 10)
        return float(self._row_log_likelihood(centre, slice(None)).sum())

    def _row_log_likelihood(self, parameters: Floats, rows: slice) -> Floats:
        matrix = self.cohort.design.matrix(self.cohort.table.iloc[rows])
        log_scale = self.model.log_scale(parameters, matrix)
        shapes = list(self.model.shapes(parameters).T[..., None])
        outcome = self.cohort.outcome.take(rows)
        return row_log_likelihood(self.model.family, outcome, log_scale, shapes)

    def alerts(self) -> tuple[str, ...]:
        """What is wrong with the posterior, if anything."""
        return posterior.convergence_alerts(self._summary, self.idata) + self.prior_alerts

    def _prior_sentence(self) -> str:
        return f"Priors: {'; '.join(f'{name} ~ {text}' for name, text in self.priors.items())}."

    def printout(self) -> Printout:
        caveat = (
            " Data seldom separate a and b from the other shape, so all three depend on their "
            "priors. Report quantiles and effects rather than shapes."
        )
        blocks = (
            self.cohort.describe(),
            *self._effect_blocks(),
            Table("summary", "Posterior of the parameters, with 95% intervals.", self.summary()),
            *self._prediction_blocks(),
            self._prior_sentence() + caveat * ("b" in self.model.family.shape_names),
            f"{posterior.convergence_sentence(self._summary, self.idata)} Seed {self.seed}.",
        )
        return Printout(self._title("posterior"), self.alerts(), blocks)

    def methods_paragraph(self) -> str:
        return (
            f"{self._model_sentence()} {self._prior_sentence()} The posterior was sampled by the "
            f"no-U-turn sampler in Stan, and intervals are 95% and equal-tailed. "
            f"{posterior.convergence_sentence(self._summary, self.idata)}"
        )


def _prior_alerts(priors: LifetimePriors, run: Run) -> tuple[str, ...]:
    alerts = []
    for slot, prior in enumerate(priors.parameters):
        if prior.kind != ON_SAMPLED:
            continue
        draws, (prior_mean, prior_sd) = run.variables["sampled"][..., slot], prior.values
        centre = draws.mean()
        # About how many of its own standard deviations the prior has moved the posterior.
        pull = abs(centre - prior_mean) * draws.std() / prior_sd**2
        if abs(centre - prior_mean) > CONFLICT_SDS * prior_sd and pull > 1:
            alerts.append(
                f"The data put {prior.subject} at {centre:.3g}, far out in its default prior, "
                f"{prior.description}, which therefore pulls on the result. Another family may "
                "suit these times better; if not, give a wider prior."
            )
    return tuple(alerts)
