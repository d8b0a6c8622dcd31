"""What a lifetime posterior and a maximum-likelihood fit share: the model and its predictions."""

from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special

from cutzoo.arrays import Floats
from cutzoo.data.cohort import Cohort
from cutzoo.errors import DataError
from cutzoo.methods.printout import Table, format_cell
from cutzoo.methods.result import Result
from cutzoo.posterior.prediction import MOST_DRAWS_USED, Predictions
from cutzoo.posterior.summary import LOWER, UPPER
from cutzoo.records import record
from cutzoo.survival.families import FAMILIES, Family
from cutzoo.survival.lifetime.curves import (
    MOMENT_ORDERS,
    LifetimeCurves,
    describe_moments,
    log_raw_moments,
    moments_exist,
)

UNIT_SCALE_BIW = "biw3"
FAMILY_NAMES = (*FAMILIES, UNIT_SCALE_BIW)
# These are usually written with a rate, lambda = 1 / scale.
RATE_FAMILIES = ("exponential", "gamma", "ee", "bge")
MOMENT_DRAWS = 1_000


@record
class LifetimeModel:
    """A family by its public name. Its parameters are held as the columns of one array: the
    intercept if there is one, the coefficients, then the logs of the shapes."""

    name: str

    def __post_init__(self) -> None:
        if self.name not in FAMILY_NAMES:
            raise DataError(
                f"There is no family {self.name!r}. Choose from: {', '.join(FAMILY_NAMES)}, or all."
            )

    @property
    def has_intercept(self) -> bool:
        return self.name != UNIT_SCALE_BIW

    @property
    def family(self) -> Family:
        return FAMILIES[self.name if self.has_intercept else "biw"]

    @property
    def title(self) -> str:
        return self.family.title if self.has_intercept else f"three-parameter {self.family.title}"

    def coef(self, parameters: Floats) -> Floats:
        end = parameters.shape[-1] - len(self.family.shape_names)
        return parameters[..., int(self.has_intercept) : end]

    def shapes(self, parameters: Floats) -> Floats:
        return np.exp(parameters[..., parameters.shape[-1] - len(self.family.shape_names) :])

    def log_scale(self, parameters: Floats, matrix: Floats) -> Floats:
        """(draws, rows), from (draws, parameters) and (rows, covariates)."""
        return self.coef(parameters) @ matrix.T + parameters[:, :1] * self.has_intercept


class LifetimeResult(Predictions, Result):
    """Predictions for a future patient, from `parameter_draws`."""

    plots: ClassVar[str] = "lifetime"

    if TYPE_CHECKING:
        cohort: Cohort
        model: LifetimeModel

    @property
    def family(self) -> str:
        return self.model.name

    @property
    def n_parameters(self) -> int:
        n_shapes = len(self.model.family.shape_names)
        return self.model.has_intercept + len(self.cohort.design.names) + n_shapes

    @property
    def parameter_draws(self) -> Floats:
        """(draws, parameters), in the order that `LifetimeModel` describes."""
        raise NotImplementedError

    @property
    def _mixed(self) -> slice:
        """The draws whose mixture is the distribution of a future time."""
        return slice(None)

    def centre(self, draws: Floats) -> Floats:
        """The point estimate of a quantity, from its value under each draw."""
        return np.quantile(draws, 0.5, axis=0, method="inverted_cdf")

    def _thinned(self, most: int) -> Floats:
        return self.parameter_draws[:: -(-len(self.parameter_draws) // most)]

    def _curves_under(self, parameters: Floats, table: pd.DataFrame) -> LifetimeCurves:
        log_scale = self.model.log_scale(parameters, self.cohort.design.matrix(table))
        return LifetimeCurves(self.model.family, log_scale, self.model.shapes(parameters))

    def curves(self, table: pd.DataFrame, most_draws: int = MOST_DRAWS_USED) -> LifetimeCurves:
        return self._curves_under(self._thinned(most_draws), table)

    def effects(self, measure: str = "time ratio") -> pd.DataFrame:
        raise NotImplementedError

    def _log_ratios(self, parameters: Floats, measure: str) -> Floats:
        """Each coefficient as the log of a time ratio or of a hazard ratio."""
        coef = self.model.coef(parameters)
        if measure == "time ratio":
            return coef
        if measure != "hazard ratio":
            raise DataError(f"measure must be 'time ratio' or 'hazard ratio', not {measure!r}.")
        if self.family not in ("exponential", "weibull"):
            raise DataError(
                f"The {self.model.title} model has no constant hazard ratio. Use its time ratios, "
                "the Weibull family, or compare_groups."
            )
        return -coef * self.model.shapes(parameters).prod(axis=-1, keepdims=True)

    def predict_density(self, data: pd.DataFrame | None = None, times: Any = None) -> pd.DataFrame:
        """The predictive density of a future patient's time, and a 95% band for the density."""

        def density(curves: Any, points: Floats) -> Floats:
            return np.exp(curves.log_density(np.maximum(points, np.finfo(float).tiny)))

        return self._table(data, self.prediction_times(times), "density", density, np.mean)

    def predict_time(
        self, data: pd.DataFrame | None = None, probabilities: Any = (LOWER, 0.5, UPPER)
    ) -> pd.DataFrame:
        """Quantiles of a future patient's own time: a row per patient, a column per probability.

        These hold the variation between patients as well as the uncertainty of the parameters.
        `predict_quantile` gives the population's quantiles, with intervals for them.
        """
        points = np.ravel(probabilities).tolist()
        if not points or not all(isinstance(p, Real) and 0 < float(p) < 1 for p in points):
            raise DataError(
                "Each probability must lie between 0 and 1, such as 0.5 for the median."
            )
        table = self.read_rows(data)
        parameters = self._thinned(MOST_DRAWS_USED)[self._mixed]
        times = np.empty((len(table), len(points)))
        for start in range(0, len(table), 200):
            curves = self._curves_under(parameters, table.iloc[start : start + 200])
            times[start : start + 200] = np.transpose([*map(curves.predictive_quantile, points)])
        return pd.DataFrame(times, table.index, pd.Index(points, name="probability"))

    def predict_interval(
        self, data: pd.DataFrame | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """A future patient's median time, and the interval that holds that patient's own time."""
        if not (isinstance(level, Real) and 0 < level < 1):
            raise DataError(f"level must lie between 0 and 1, such as 0.95; got {level!r}.")
        times = self.predict_time(data, [0.5, (1 - level) / 2, (1 + level) / 2])
        return times.set_axis(pd.Index(["estimate", "lower", "upper"], name="time"), axis=1)

    @cached_property
    def _log_moments(self) -> Floats:
        shapes = self.model.shapes(self._thinned(MOMENT_DRAWS))
        blocks = np.array_split(shapes, -(-len(shapes) // 100))
        return np.concatenate([log_raw_moments(self.model.family, block) for block in blocks])

    def predict_moments(self, data: pd.DataFrame | None = None) -> pd.DataFrame:
        """Raw and central moments, skewness and kurtosis of a future patient's time.

        Returns
        -------
        DataFrame
            Indexed by row and moment. `predictive` is the moment of the predictive distribution.
            `estimate`, `lower` and `upper` describe the moment given the parameters, and
            `probability_exists` is the share of draws under which it is finite. A moment that
            does not exist is infinite.
        """
        table = self.read_rows(data)
        orders = np.array(list(MOMENT_ORDERS.values()))
        exists = moments_exist(self.model.family, self.model.shapes(self.parameter_draws))
        parameters, blocks = self._thinned(MOMENT_DRAWS), [np.empty((0, 5))]
        for row in self.cohort.design.matrix(table):
            log_scale = self.model.log_scale(parameters, row[None])
            log_raw = self._log_moments + np.arange(1, 5) * log_scale
            each, mixed = describe_moments(log_raw), log_raw[self._mixed]
            mixture = special.logsumexp(mixed, axis=0) - np.log(len(mixed))
            predictive = describe_moments(
                np.where(exists[self._mixed].all(axis=0), mixture, np.inf)
            )
            ends = np.quantile(each, [LOWER, UPPER], axis=0, method="inverted_cdf")
            share = exists.mean(axis=0)[orders - 1]
            blocks.append(np.column_stack([predictive, self.centre(each), *ends, share]))
        index = pd.MultiIndex.from_product(
            [table.index.to_flat_index(), MOMENT_ORDERS], names=["row", "moment"]
        )
        columns = ["predictive", "estimate", "lower", "upper", "probability_exists"]
        return pd.DataFrame(np.concatenate(blocks), index, columns)

    def _title(self, how: str) -> str:
        title = self.model.title
        return f"{title[0].upper()}{title[1:]} model, {how}: {self.cohort.formula}"

    def _model_sentence(self) -> str:
        covariates = self.cohort.design.names
        acting = f", with {self.cohort.design} acting on the scale of time" if covariates else ""
        return (
            f"Times to the event ({self.n_rows:,} rows, {self.n_events:,} events) were modelled "
            f"by the {self.model.title} distribution{acting}."
        )

    def _effect_blocks(self) -> list[str | Table]:
        effects = self.effects().assign(compares=self.cohort.design.comparisons)
        caption = "Time ratios with 95% intervals. Below 1 is worse: the event comes earlier."
        return [Table("effects", caption, effects)] if len(effects) else []

    def _prediction_blocks(self) -> list[str | Table]:
        typical = self.read_rows(None)
        values = ", ".join(f"{name} {format_cell(typical[name].iloc[0])}" for name in typical)
        who = f"a typical future patient ({values})" if values else "a future patient"
        times = self.predict_time(probabilities=[LOWER, 0.25, 0.5, 0.75, UPPER])
        times.columns = [f"{100 * probability:g}%" for probability in times.columns]
        caption = f"Quantiles of the time of {who}; the outer two are the 95% predictive interval."
        blocks: list[str | Table] = [Table("future_time", caption, times.set_axis(["time"]))]
        outcome = self.cohort.outcome
        last = max(outcome.left.max(), outcome.right[outcome.event].max())
        if not outcome.event.all() and times.iloc[0, -1] > last:
            blocks.append(
                f"Follow-up ends at {last:g}. Later quantiles, and all moments, extrapolate the "
                "family's tail."
            )
        if outcome.entry.min() > 0:
            blocks.append(
                f"Nobody was watched before {outcome.entry.min():g}, so predictions from time 0 "
                "extrapolate the family's early part."
            )
        moments = self.predict_moments().droplevel("row")
        shown = moments.drop("variance")
        caption = "Moments of that time, with 95% intervals for their values given the parameters."
        if np.isinf(shown["predictive"]).any() or shown["probability_exists"].min() < 1:
            caption += (
                " inf marks one that does not exist, as the tail is too heavy: use quantiles."
            )
        else:
            shown = shown.drop(columns="probability_exists")
        if self._mixed.stop:
            shown = shown.filter(["estimate", "lower", "upper"])
        blocks.append(Table("moments", caption, shown))
        if not self.model.has_intercept:
            blocks.append(
                "This form fixes the scale at one unit of time, so its results depend on the "
                "unit. Those of family='biw' do not."
            )
        return blocks
