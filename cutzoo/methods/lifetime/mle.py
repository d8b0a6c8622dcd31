"""The result of `fit_lifetime(method="mle")`."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from cutzoo.arrays import Floats
from cutzoo.data.cohort import Cohort
from cutzoo.data.columns import listing
from cutzoo.methods.lifetime.result import RATE_FAMILIES, LifetimeModel, LifetimeResult
from cutzoo.methods.printout import Printout, Table
from cutzoo.posterior.prediction import Curves
from cutzoo.posterior.summary import UPPER
from cutzoo.records import record
from cutzoo.survival.families.family import quietly
from cutzoo.survival.lifetime.maximum import LifetimeMaximum, maximise_likelihood

NORMAL_DRAWS = 3_998


@record
class LifetimeMLE(LifetimeResult):
    """A lifetime family fitted by maximum likelihood.

    Predictions are those of the estimates. Their intervals come from fixed draws of the
    estimates' normal approximation.
    """

    cohort: Cohort
    model: LifetimeModel
    maximum: LifetimeMaximum

    @classmethod
    def fit(cls, cohort: Cohort, model: LifetimeModel) -> "LifetimeMLE":
        matrix = cohort.design.matrix(cohort.table)
        found = maximise_likelihood(model.family, cohort.outcome, matrix, model.has_intercept)
        return cls(cohort, model, found)

    @property
    def log_likelihood(self) -> float:
        """The maximum, in the data's unit of time."""
        return self.maximum.log_likelihood

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return self.n_parameters * np.log(self.n_rows) - 2 * self.log_likelihood

    @property
    def on_boundary(self) -> bool:
        """Whether the likelihood is greatest, or level, as a parameter runs to 0 or infinity."""
        return bool(self.maximum.limiting.any())

    @property
    def comparison_note(self) -> str:
        if self.on_boundary:
            return "its maximum is on a boundary, so aic and bic are rough"
        return "" if self.maximum.converged else "its maximum was not reached"

    @property
    def _names(self) -> list[str]:
        coef = [f"coef[{name}]" for name in self.cohort.design.names]
        return ["intercept"] * self.model.has_intercept + coef + [*self.model.family.shape_names]

    def covariance(self) -> pd.DataFrame:
        """The inverse observed information of the intercept, coefficients and log shapes."""
        shapes = self.model.family.shape_names
        names = [f"log({name})" if name in shapes else name for name in self._names]
        return pd.DataFrame(self.maximum.covariance, names, names)

    @quietly
    def summary(self) -> pd.DataFrame:
        """Estimates, standard errors, 95% Wald limits and p-values.

        `coef` is a log time ratio. The limits of a positive parameter are found on its log, and
        a shape's p-value tests whether it is 1. A parameter with no finite estimate has neither.
        """
        error = np.sqrt(np.diag(self.maximum.covariance))
        error[self.maximum.unbounded] = np.nan
        wald = _wald(self.maximum.estimate, error).set_axis(self._names)
        logged = list(self.model.family.shape_names)
        order = logged + [name for name in self._names if name.startswith("coef[")]
        if self.model.has_intercept:
            signs = {"scale": 1, "rate": -1} if self.family in RATE_FAMILIES else {"scale": 1}
            for name, sign in signs.items():
                wald.loc[name] = _wald(sign * self.maximum.estimate[:1], error[:1]).iloc[0]
            logged, order = [*logged, *signs], ["intercept", *signs, *order]
        ends = ["estimate", "lower", "upper"]
        wald.loc[logged, ends] = np.exp(wald.loc[logged, ends])
        wald.loc[logged, "se"] *= wald.loc[logged, "estimate"]
        wald.loc[wald.index.isin(["scale", "rate", "sigma"]), "p_value"] = np.nan
        return wald.loc[order]

    @quietly
    def effects(self, measure: str = "time ratio") -> pd.DataFrame:
        """Time ratios, or for the exponential and Weibull `"hazard ratio"`s, with Wald limits."""
        estimate, step = self.maximum.estimate, 1e-6 * np.eye(self.n_parameters)
        ahead, behind = (self._log_ratios(estimate + sign * step, measure) for sign in (1, -1))
        slope = (ahead - behind).T / 2e-6
        error = np.sqrt(np.diag(slope @ self.maximum.covariance @ slope.T))
        error = np.where(self.model.coef(self.maximum.unbounded.astype(float)), np.nan, error)
        wald = _wald(self._log_ratios(estimate, measure), error).set_axis(self.cohort.design.names)
        ratios = np.exp(wald[["estimate", "lower", "upper"]])
        return ratios.assign(p_value=wald["p_value"]).rename_axis(columns=measure)

    @cached_property
    def parameter_draws(self) -> Floats:
        """The estimates, then draws from their normal approximation."""
        draws = self.maximum.draws(NORMAL_DRAWS, np.random.default_rng(0))
        return np.vstack([self.maximum.estimate, draws[np.isfinite(draws).all(axis=1)]])

    @property
    def _mixed(self) -> slice:
        return slice(1)

    def centre(self, draws: Floats) -> Floats:
        return draws[0]

    def _table(
        self,
        data: pd.DataFrame | None,
        points: pd.Index,
        measure: str,
        quantity: Callable[[Curves, Floats], Floats],
        centre: Callable[..., Floats],
    ) -> pd.DataFrame:
        return super()._table(data, points, measure, quantity, lambda draws, axis: draws[0])

    def alerts(self) -> tuple[str, ...]:
        """What is wrong with the maximum, if anything."""
        unbounded = [n for n, flag in zip(self._names, self.maximum.unbounded, strict=True) if flag]
        if any(name.startswith("coef[") for name in unbounded):
            remedy = "A group has no events, or only events: merge it, or use method='posterior'."
        else:
            remedy = "The data do not support this many shapes: prefer a simpler family."
        if self.on_boundary:
            return (
                f"The maximum is on a boundary: there is no finite estimate of {listing(unbounded)}"
                ". The values shown for these are only where the search stopped, and AIC and BIC "
                f"are rough guides. {remedy}",
            )
        if not self.maximum.converged:
            return ("The search stopped short of a maximum. Do not publish these numbers.",)
        return ()

    def printout(self) -> Printout:
        criteria = (
            f"Log likelihood {self.log_likelihood:.3f} with {self.n_parameters} parameters; "
            f"AIC {self.aic:.2f}, BIC {self.bic:.2f} (lower is better)."
        )
        caption = "Parameters with 95% Wald limits. A shape's p-value tests whether it is 1."
        blocks = (
            self.cohort.describe(),
            *self._effect_blocks(),
            Table("summary", caption, self.summary()),
            criteria,
            *self._prediction_blocks(),
        )
        return Printout(self._title("by maximum likelihood"), self.alerts(), blocks)

    def methods_paragraph(self) -> str:
        boundary = " The maximum lay on a boundary of the parameters." if self.on_boundary else ""
        return (
            f"{self._model_sentence()} Parameters were estimated by maximum likelihood, with 95% "
            f"Wald intervals from the observed information.{boundary}"
        )


def _wald(estimate: Floats, error: Floats) -> pd.DataFrame:
    margin = special.ndtri(UPPER) * error
    return pd.DataFrame(
        {
            "estimate": estimate,
            "se": error,
            "lower": estimate - margin,
            "upper": estimate + margin,
            "p_value": 2 * special.ndtr(-np.abs(estimate / error)),
        }
    )
