"""A model's curves as absolute risks: after a landmark, and beside a competing cause."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cutzoo.arrays import Floats
from cutzoo.data.outcome import Outcome
from cutzoo.errors import DataError
from cutzoo.survival.curves import Curves

NO_TIMES = (
    "With competing events some patients never have the event, so it has no {}. "
    "predict_survival gives one less its cumulative incidence."
)


@dataclass(frozen=True)
class AfterLandmark:
    """Given no event by `landmark`."""

    own: Curves
    landmark: float

    def log_survival(self, times: Floats) -> Floats:
        logs = self.own.log_survival(np.append(self.landmark, np.maximum(times, self.landmark)))
        return logs[..., 1:] - logs[..., :1]

    def log_hazard(self, times: Floats) -> Floats:
        return np.where(times < self.landmark, -np.inf, self.own.log_hazard(times))

    def log_density(self, times: Floats) -> Floats:
        return self.log_hazard(times) + self.log_survival(times)

    def quantile(self, probabilities: Floats) -> Floats:
        reached = np.exp(self.own.log_survival(np.array([self.landmark])))
        return self.own.quantile(1 - (1 - probabilities) * reached)

    def log_likelihood(self, outcome: Outcome) -> Floats:
        return self.own.log_likelihood(outcome)


@dataclass(frozen=True)
class Incidence:
    """`log_survival` is that of one less the cumulative incidence. The hazard is cause-specific.

    The two hazards are taken as proportional between neighbouring times of `grid`, which is exact
    if those include the knots of piecewise hazards.
    """

    own: Curves
    other: Curves
    grid: Floats

    def log_survival(self, times: Floats) -> Floats:
        wanted, places = np.unique(times, return_inverse=True)
        grid = np.union1d(self.grid[self.grid < wanted[-1]], wanted)
        logs = map(self._own_and_both, (0, *grid))
        risk, spared, risks = np.zeros(1), np.ones(1), list[Floats]()
        for time, (before, after) in zip(grid, pairwise(logs), strict=True):
            own, both = after[0] - before[0], after[1] - before[1]
            change = spared * np.expm1(both)
            spared = spared + change
            risk = risk - change * np.divide(own, both, out=own, where=both < 0)
            if time == wanted[len(risks)]:
                risks.append(risk)
        return np.log1p(-np.minimum(np.stack(risks, axis=-1), 1))[..., places]

    def _own_and_both(self, time: float) -> tuple[Floats, Floats]:
        """The log survival of the own cause alone, and of the two together."""
        times = np.array([max(time, 1e-300)])
        own = self.own.log_survival(times)[..., 0]
        return own, own + self.other.log_survival(times)[..., 0]

    def log_hazard(self, times: Floats) -> Floats:
        return self.own.log_hazard(times)

    def quantile(self, probabilities: Floats) -> Floats:
        raise DataError(NO_TIMES.format("median or quantiles"))

    def log_likelihood(self, outcome: Outcome) -> Floats:
        return self.own.log_likelihood(outcome)
