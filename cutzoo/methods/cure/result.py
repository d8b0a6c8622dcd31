"""What the two cure results share: predictions, tables, warnings and words."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit

from cutzoo.arrays import Floats
from cutzoo.data.columns import listing
from cutzoo.data.design import Design
from cutzoo.data.formula import Term, variables_of
from cutzoo.data.marks import named, unmarked
from cutzoo.errors import DataWarning
from cutzoo.fitting.estimates import UPPER
from cutzoo.methods.cure.problem import PARTS
from cutzoo.options import check_choice
from cutzoo.results.prediction import MOST_DRAWS_USED, Predictions
from cutzoo.results.printout import Table
from cutzoo.results.result import Result
from cutzoo.results.saved import conclusion, saved
from cutzoo.results.wording import joined
from cutzoo.survival.cure.curves import CureCurves
from cutzoo.survival.curves import Curves
from cutzoo.survival.observed import LateStretch

NEAR_THE_END = 0.9  # a quantile of the censoring times
MOST_ROWS_AVERAGED = 500
MOST_STILL_WAITING = 0.1
MOST_STILL_WAITING_UPPER = 0.2
CLEARLY_BETTER = 3.32  # in log likelihood: the 1% point for one parameter


@dataclass(frozen=True)
class CureDraws:
    """Parameters in the user's units, with draws along the first axis."""

    cure_intercept: Floats
    cure_coef: Floats
    coef: Floats
    weights: Floats  # of the I-splines, at the mean of the latency terms
    r: float | Floats  # or (draws, 1)

    def take(self, draws: slice) -> "CureDraws":
        return CureDraws(*(v[draws] if np.ndim(v) else v for v in vars(self).values()))


class _CurePredictions(Predictions):
    def _after_landmark(self, curves: Curves) -> Curves:
        return curves  # the baseline starts there

    if TYPE_CHECKING:
        knots: Floats

    def prediction_times(self, times: Any) -> pd.Index:
        points = super().prediction_times(times)
        if (points > self.knots[-1]).any():
            warnings.warn(
                f"Follow-up ends at {self.knots[-1]:g}, and the baseline is not extrapolated: "
                "predictions for later times are NaN.",
                DataWarning,
                stacklevel=3,
            )
        return points


class CureResult(_CurePredictions, Result):
    """A subclass gives `draws`, `selected`, the model's cure fraction and each part's effects."""

    plots = "cure"

    cure_terms: tuple[Term, ...] = saved("options/cure")
    r_was_profiled: bool = saved("options/r_was_profiled")
    knots: Floats = saved("model/knots")
    r: float | None = saved("model/r")
    r_profile: pd.DataFrame = saved("conclusions/r_profile")
    bounded_from_above: bool = saved("conclusions/bounded_from_above", default=False)

    @cached_property
    def cure_design(self) -> Design:
        return Design.learn(self.cure_terms, self.cohort.table)

    @cached_property
    def draws(self) -> CureDraws:
        raise NotImplementedError

    def cure_fraction(self, *, trust_tail: bool = False) -> pd.DataFrame:
        """The share cured in the population that the rows came from, with its 95% interval.

        Where the observed curve is still falling (`bounded_from_above`), the limits run from 0 to
        the upper limit of survival when follow-up ends. The estimate is always the model's.

        Parameters
        ----------
        trust_tail : bool
            Give the limits that trust the model's tail, whatever the observed curve does.
        """
        modelled = self._modelled_cure_fraction()
        if trust_tail or not self.bounded_from_above:
            return modelled
        return modelled.assign(lower=0.0, upper=self._most_cured())

    def _modelled_cure_fraction(self) -> pd.DataFrame:
        raise NotImplementedError

    @conclusion("most_cured")
    def _most_cured(self) -> float:
        """The model's upper limit, raised by the share that it takes to be uncured but waiting."""
        curves = self._curves_of_some_rows()
        free, cured = np.exp(curves.log_survival(self.knots[-1:])), expit(curves.cure_logit)
        # In a difference, the choice of rows all but cancels.
        waiting = np.quantile(free.mean(axis=1), UPPER) - np.quantile(cured.mean(axis=1), UPPER)
        return min(float(self._modelled_cure_fraction()["upper"].item() + waiting), 1.0)

    def _curves_of_some_rows(self) -> CureCurves:
        rows = np.unique(np.linspace(0, self.n_rows - 1, MOST_ROWS_AVERAGED).astype(int))
        return self.curves(self.cohort.table.iloc[rows])

    def _effects(self, part: str) -> pd.DataFrame:
        raise NotImplementedError

    @property
    def designs(self) -> dict[str, Design]:
        return {"cure": self.cure_design, "latency": self.cohort.design}

    @conclusion("effects")
    def effects(self, part: str | None = None) -> pd.DataFrame:
        """Ratios per unit of each term, with 95% intervals.

        Parameters
        ----------
        part : {"cure", "latency"}, optional
            A cure ratio above 1 means that more are cured; a latency ratio above 1, earlier
            events among the uncured. By default both, with the columns `part` and `measure`;
            a term that is in both is then named ``age (cure)`` and ``age (latency)``.
        """
        if part is not None:
            check_choice("part", part, PARTS)
            return self._effects(part).rename_axis(columns=self.measure(part))
        tables = [self._effects(p).assign(part=p, measure=self.measure(p)) for p in PARTS]
        both = pd.concat(tables).rename_axis(columns=None)
        named = zip(both.index, both["part"], both.index.duplicated(keep=False), strict=True)
        return both.set_axis([f"{name} ({p})" if twice else name for name, p, twice in named])

    def measure(self, part: str) -> str:
        """What the ratios of a part are."""
        if part == "cure":
            return "odds ratio of cure"
        names: dict[float | None, str] = {0: "hazard ratio", 1: "odds ratio of the event"}
        return names.get(self.r, "hazard ratio at equal frailty")

    def read_rows(self, data: pd.DataFrame | None) -> pd.DataFrame:
        if data is None:
            return super().read_rows(None)
        cure, latency = self.designs.values()
        return Design(cure.terms + latency.terms, cure.levels | latency.levels).read(data)

    @cached_property
    def _latency_centre(self) -> Floats:
        return self.cohort.design.matrix(self.cohort.table).mean(axis=0)

    def curves(self, table: pd.DataFrame, most_draws: int = MOST_DRAWS_USED) -> CureCurves:
        """Under every draw. An estimate's are few enough, and so by default are a posterior's."""
        return self._curves_under(self.draws, table)

    def _curves_under(self, draws: CureDraws, table: pd.DataFrame) -> CureCurves:
        logit = draws.cure_intercept[:, None] + draws.cure_coef @ self.cure_design.matrix(table).T
        log_risk = draws.coef @ (self.cohort.design.matrix(table) - self._latency_centre).T
        return CureCurves(self.knots, draws.weights, draws.r, logit, log_risk)

    def predict_cure(
        self, data: pd.DataFrame | None = None, *, trust_tail: bool = False
    ) -> pd.DataFrame:
        """Each row's chance of cure, with its 95% interval; by default a typical patient's.

        The limits, and `trust_tail`, are as in `cure_fraction`.
        """
        table = self._table(data, pd.Index([0]), "chance of cure", _chance_of_cure, np.mean)
        if self.bounded_from_above and not trust_tail:
            at_end = self.predict_survival(data, self.knots[-1])
            table = table.assign(lower=0.0, upper=at_end["upper"].to_numpy())
        return table.droplevel(1)

    def predict_survival(
        self, data: pd.DataFrame | None = None, times: Any = None, *, uncured: bool = False
    ) -> pd.DataFrame:
        """The chance of no event by each time, with its 95% interval.

        With `uncured`, that of a patient who is not cured, which falls towards 0. Otherwise it
        levels off at the chance of cure.
        """
        if uncured:
            return self.uncured.predict_survival(data, times)
        return super().predict_survival(data, times)

    @property
    def uncured(self) -> Predictions:
        """The same `predict_` methods, for patients who are not cured."""
        return _Uncured(self)

    @cached_property
    def _still_waiting(self) -> tuple[float, float, float]:
        """The end of follow-up, and an average uncured patient's survival then, with its limit."""
        outcome = self.cohort.outcome
        end = float(np.quantile(outcome.left[~outcome.event], NEAR_THE_END))
        curves = self._curves_of_some_rows()
        risk = curves.log_risk.mean(axis=1, keepdims=True)
        average = replace(curves, log_risk=risk).uncured()
        survival = np.exp(average.log_survival(np.array([end])))
        return end, float(np.median(survival)), float(np.quantile(survival, UPPER))

    @property
    @conclusion("follow_up_is_short")
    def follow_up_is_short(self) -> bool:
        """Whether many of the uncured may still be waiting for their event when follow-up ends."""
        _, waiting, upper = self._still_waiting
        by_model = waiting > MOST_STILL_WAITING or upper > MOST_STILL_WAITING_UPPER
        return self.bounded_from_above or by_model

    def cautions(self) -> tuple[str, ...]:
        """What in the data or the model makes the cure fraction hard to trust."""
        return tuple(map(unmarked, self._cautions()))

    def _cautions(self) -> tuple[str, ...]:
        return (*self._follow_up_caution(), *self._shared_caution(), *self._r_caution())

    def _follow_up_caution(self) -> tuple[str, ...]:
        if self.bounded_from_above:
            late = LateStretch.of(self.cohort.outcome)
            return (
                "Follow-up is too short to tell cure from a long tail: the observed curve still "
                f"falls, from {late.high:.1%} at time {late.start:.3g} to {late.low:.1%} at "
                f"{late.end:.3g}. The data show only that at most {self._most_cured():.0%} are "
                "cured, and perhaps none. Any estimate of cure, and any effect on it, trusts the "
                "model's tail: report survival at a fixed time instead, or follow the patients "
                "for longer.",
            )
        end, waiting, upper = self._still_waiting
        text = (
            f"Follow-up is too short to tell cure from a long tail. At time {end:.3g}, near its "
            f"end, an average uncured patient still has a {waiting:.0%} chance of no event yet "
            f"(up to {upper:.0%}). The cure fraction then rests on the model's assumptions: "
            "report survival at a fixed time instead, or follow the patients for longer."
        )
        return (text,) if self.follow_up_is_short else ()

    def _shared_caution(self) -> tuple[str, ...]:
        cure, latency = ([v.column for v in variables_of(d.terms)] for d in self.designs.values())
        shared = [column for column in dict.fromkeys(cure) if column in latency]
        text = (
            f"Both parts use {listing(map(named, shared))}. The data tell an effect on cure from "
            "an effect on timing only weakly, so a term can land in the wrong part, and the cure "
            "fraction can be far too low: report its interval rather than its estimate."
        )
        return (text,) if shared else ()

    def _r_caution(self) -> tuple[str, ...]:
        below = self.r_profile["below_best"]
        if self.r is None or below[self.r] <= CLEARLY_BETTER:
            return ()
        return (
            f"r = {below.idxmin():g} fits clearly better than r = {self.r:g}, by "
            f"{below[self.r]:.1f} in log likelihood. The cure fraction depends on r: fit again "
            "with that r.",
        )

    def warn(self) -> None:
        """Issue the warning on follow-up, for the callers of a driver who never print a result."""
        for text in self._follow_up_caution():
            warnings.warn(text, DataWarning, stacklevel=3)

    def _model_lines(self) -> str:
        return f"{self.cohort.formula}\ncure ~ {self.cure_design}\n{self._described_rows}"

    def _model_words(self) -> str:
        if self.r is None:
            return "r estimated"
        names = {0.0: ", proportional hazards", 1.0: ", proportional odds"}
        chosen = ", the best of a grid" if self.r_was_profiled else ""
        return f"r = {self.r:g}{names.get(self.r, '')}{chosen}"

    def _model_sentences(self) -> str:
        knots = joined(f"{time:.4g}" for time in self.knots[1:-1])
        bounded = (
            " The observed survival curve was still falling late in follow-up, so the cure "
            "fraction was bounded only from above."
        )
        return (
            f"We fitted a generalized odds-rate mixture cure model ({self._model_words()}) to "
            f"{self._patients}. The probability of cure was "
            "logistic, and the baseline of the uncured was a monotone cubic I-spline with "
            f"{f'interior knots at times {knots}' if knots else 'no interior knots'}."
            f"{bounded if self.bounded_from_above else ''}"
        )

    def _selection_words(self, selected: dict[str, list[str]]) -> str:
        cure, latency = (", ".join(map(named, selected[part])) or "nothing" for part in PARTS)
        return f"Selected for cure: {cure}.\nSelected for latency: {latency}."

    def _effect_table(self, part: str, frame: pd.DataFrame) -> Table:
        meaning = {
            "cure": "Above 1 is better: more are cured.",
            "latency": "Above 1 is worse: earlier events among the uncured.",
        }
        design = self.designs[part]
        compares = dict(zip(design.names, design.compares, strict=True))
        frame = frame.assign(compares=[compares.get(name, "high vs low") for name in frame.index])
        caption = f"{part.capitalize()}: {self.measure(part)}, with 95% intervals. {meaning[part]}"
        return Table(f"{part}_effects", caption, frame)

    def _cure_tables(self) -> list[Table]:
        said = self.cure_fraction()
        if not self.bounded_from_above:
            return [Table("cure_fraction", "Share cured, with its 95% interval.", said)]
        bounds = "Share cured: the data bound it only from above."
        trusting = "Only if the model's tail is trusted, which these data cannot check:"
        return [
            Table("cure_fraction", bounds, said.assign(estimate=np.nan)),
            Table("cure_fraction_trusting_tail", trusting, self.cure_fraction(trust_tail=True)),
        ]

    def _profile_table(self) -> Table:
        caption = (
            "How each r fits with every term unpenalized (0 is proportional hazards, 1 "
            "proportional odds). Within 2 of the best, the data do not choose."
        )
        if self.r_was_profiled:
            caption += " The intervals above take the best r as known."
        if self.bounded_from_above:
            caption += " These cure fractions trust the model's tail."
        return Table("r_profile", caption, self.r_profile)


def _chance_of_cure(curves: Any, _: Floats) -> Floats:
    return expit(curves.cure_logit)[..., None]


class _Uncured(_CurePredictions):
    def __init__(self, fit: CureResult) -> None:
        self.fit, self.cohort, self.knots = fit, fit.cohort, fit.knots
        self.leads_with_estimate = fit.leads_with_estimate

    def read_rows(self, data: pd.DataFrame | None) -> pd.DataFrame:
        return self.fit.read_rows(data)

    def curves(self, table: pd.DataFrame, most_draws: int = MOST_DRAWS_USED) -> CureCurves:
        return self.fit.curves(table).uncured()
