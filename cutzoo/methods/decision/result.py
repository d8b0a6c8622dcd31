"""The result of `decision_threshold`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cutzoo.arrays import Bools, Floats, blocks
from cutzoo.data.marks import unmarked
from cutzoo.data.rules import Rule, numbered
from cutzoo.errors import DataError
from cutzoo.fitting.accuracy import SHOWN, Cells, check_horizon, rule_figures, status_weights
from cutzoo.fitting.estimates import LOWER, UPPER, interval_table, limits_table
from cutzoo.methods.cutpoints import CutpointFit
from cutzoo.methods.decision import words
from cutzoo.methods.decision.crossing import Crossing, Grid, cuts_of, with_limits
from cutzoo.methods.decision.shapes import MIXED_DRAWS, Mixture
from cutzoo.results.prediction import BLOCK_SIZE, curve_points
from cutzoo.results.printout import Printout
from cutzoo.results.result import Grouped
from cutzoo.results.saved import conclusion, saved
from cutzoo.survival.accuracy import Accuracy

GRID_POINTS = 500
PATIENT_POINTS, PATIENT_DRAWS = 100, 1_000  # each patient has a curve of their own, so fewer


class DecisionThreshold(Grouped):
    """The marker's value at which to act, and what acting there does.

    Attributes
    ----------
    aim, target
        ``"risk"``, ``"sensitivity"``, ``"specificity"`` or ``"benefit"``, with its value; or
        ``"youden"`` and None.
    fits, weights
        The shapes, fitted up to the horizon, and each one's share of the draws.
    """

    plots = "decision"
    exported = ("cutpoints", "effects", "curve", "zone", "aim", "target", "horizon", "flagged")

    horizon: float = saved("options/horizon")
    aim: str = saved("options/aim")
    target: float | None = saved("options/target")
    fits: dict[str, CutpointFit] = saved("parts/fits")
    weights: dict[str, float] = saved("conclusions/weights")

    @cached_property
    def mixture(self) -> Mixture:
        return Mixture(self.cohort, self.horizon, self.fits, self.weights)

    @property
    def marker(self) -> str:
        return self.mixture.marker

    @property
    def values(self) -> Floats:
        return self.cohort.table[self.marker].to_numpy(float)

    @property
    def quantity(self) -> str:
        """What the curve along the marker is of."""
        return "benefit" if self.aim == "benefit" else "risk"

    @cached_property
    def grid(self) -> Grid:
        return Grid.of(self.values, GRID_POINTS)

    @cached_property
    def curve_draws(self) -> Floats:
        """(draws, values of `grid`)."""
        return self.mixture.curve(self.grid.values)

    @cached_property
    def crossing(self) -> Crossing:
        rng, is_step = np.random.default_rng(self.seed), self.mixture.is_step
        return Crossing.find(self.grid, self.curve_draws, is_step, self.aim, self.target, rng)

    @property
    def posterior(self) -> CutpointFit:
        """The shape with the most weight."""
        return self.fits[next(iter(self.weights))]

    @property
    def converged(self) -> bool:
        return all(fit.converged for fit in self.fits.values())

    @property
    def _compared(self) -> Sequence[Rule]:
        """No hazard ratio is reported, so none is checked."""
        return ()

    @property
    @conclusion("level")
    def level(self) -> float:
        """The risk, or the benefit, at which the rule acts."""
        return self.crossing.level

    @property
    @conclusion("rules")
    def rules(self) -> tuple[Rule, ...]:
        """One rule for everybody; none if it is best to flag everybody, or nobody."""
        cuts = self.crossing.estimate
        return (Rule.for_values(self.marker, cuts, self.values),) if np.isfinite(cuts).all() else ()

    @property
    @conclusion("flagged_groups")
    def flagged_groups(self) -> tuple[bool, ...]:
        """Whether each group of the rule is acted on, lowest first. Without a rule there is one."""
        cuts = self.crossing.estimate
        members = np.append(self.values.min(), cuts[np.isfinite(cuts)])
        return tuple(self.crossing.flags(cuts, members).tolist())

    @property
    def labels(self) -> list[str]:
        return self.rules[0].labels if self.rules else ["everybody"]

    @property
    def flagged(self) -> tuple[str, ...]:
        """The groups to act on, as `classify` names them."""
        return tuple(np.array(self.labels)[list(self.flagged_groups)].tolist())

    def _group(self, values: Floats) -> Any:
        return self.rules[0].group(values) if self.rules else np.zeros(len(values), int)

    @property
    def flag(self) -> Bools:
        """Whether the rule flags each analysed row."""
        return np.array(self.flagged_groups)[self._group(self.values)]

    @conclusion("cutpoints")
    def cutpoints(self, data: pd.DataFrame | None = None) -> pd.DataFrame:
        """The threshold and its 95% interval. A limit beyond every patient is infinite.

        Parameters
        ----------
        data
            Patients with the adjusters, each of whom then gets a threshold: infinite if their own
            curve does not cross the level. Without them the threshold is the rule's, or NaN.
        """
        crossing = self.crossing
        names = numbered(self.marker, len(crossing.sides))
        limits = with_limits(crossing.estimate, crossing.draws)
        if data is None:
            is_absent = np.isinf(limits) & (limits == limits[:, :1])
            return limits_table(np.where(is_absent, np.nan, limits), names, "cut")
        if not isinstance(data, pd.DataFrame) or not len(data):
            raise DataError("cutpoints takes a DataFrame with a row for each patient, or nothing.")
        own = self._own_cuts(data) if self.mixture.adjusters else np.tile(limits, (len(data), 1))
        pairs = pd.MultiIndex.from_product(
            [data.index.to_flat_index(), names], names=["row", "cut"]
        )
        return limits_table(own, pairs if names[1:] else data.index, "cut")

    def _own_cuts(self, data: pd.DataFrame) -> Floats:
        mixture = Mixture(self.cohort, self.horizon, self.fits, self.weights, PATIENT_DRAWS)
        varied = {name: self.cohort.table[name].iloc[0] for name in (self.marker, *mixture.arms)}
        table = self.cohort.design.read(data.assign(**varied))
        kinds = table.groupby(mixture.adjusters, observed=True, sort=False).ngroup().to_numpy()
        patients, grid = table.drop_duplicates(), Grid.of(self.values, PATIENT_POINTS)
        parts = []
        for rows in blocks(len(patients), BLOCK_SIZE // (PATIENT_DRAWS * PATIENT_POINTS)):
            excess = mixture.along(patients.iloc[rows], grid.values) - self.level
            middle, rng = np.median(excess, axis=0), np.random.default_rng(self.seed)
            cuts = cuts_of(grid, excess, middle, self.crossing.sides, mixture.is_step, rng)
            parts.append(with_limits(*cuts))
        return np.concatenate(parts)[kinds]

    @conclusion("curve")
    def curve(self, values: Any = None) -> pd.DataFrame:
        """The risk by the horizon, or the treatment's fall in it, with 95% intervals.

        Parameters
        ----------
        values
            Within the patients' range; by default some of their percentiles.
        """
        values = self.posterior.usual_values(self.marker) if values is None else values
        points = curve_points(self.cohort.table[self.marker], values, None)[0]
        table = interval_table(self.mixture.curve(points), list(points), self.quantity)
        return table.rename_axis(self.marker)

    @conclusion("effects")
    def effects(self) -> pd.DataFrame:
        """The model's mean risk by the horizon, or mean benefit, in each group of the rule."""
        values, counts = self.grid
        members = counts[:, None] * (self._group(values)[:, None] == np.arange(len(self.labels)))
        means = self.curve_draws @ (members / members.sum(axis=0))
        return interval_table(means, self.labels, self.quantity)

    @property
    def compares(self) -> list[str]:
        return [f"mean {self.quantity} by time {self.horizon:g}"] * len(self.labels)

    @conclusion("zone")
    def zone(self) -> pd.DataFrame:
        """The stretches of the marker in which the data cannot say whether to act.

        There the chance that acting is right lies between 2.5% and 97.5%. The columns are `from`
        and `to`, both included, and the `share` of the patients.
        """
        (values, counts), chance = self.grid, self.crossing.chance
        is_unsure = (chance > LOWER) & (chance < UPPER)
        runs = np.flatnonzero(np.diff(is_unsure, prepend=False, append=False)).reshape(-1, 2)
        rows = [(values[a], values[b - 1], counts[a:b].sum() / self.n_rows) for a, b in runs]
        return pd.DataFrame(np.reshape(rows, (-1, 3)), columns=["from", "to", "share"])

    @property
    def score(self) -> Floats:
        """What the ROC curve ranks the rows by: the marker or, with two cuts, its risk."""
        side, *more = self.crossing.sides
        if more:
            return np.interp(self.values, self.grid.values, np.median(self.curve_draws, axis=0))
        return self.values if side.flags_high else -self.values

    def accuracy(self) -> pd.DataFrame:
        """The rule's accuracy at the horizon, less the optimism of its choice, with 95% limits.

        Net benefit is per patient, at the risk `level`. The AUC is the marker's.
        """
        if (figures := self.figures()) is None:
            raise DataError(
                "A rule for treatment foretells no event, so it has no accuracy. effects() gives "
                "the benefit in each of its groups."
            )
        return figures.loc[SHOWN]

    @conclusion("figures")
    def figures(self) -> pd.DataFrame | None:
        """`accuracy`, with the share flagged and the comparison with acting on everybody."""
        if self.aim == "benefit":
            return None
        table = rule_figures(
            self.cohort, self.flag, self.horizon, score=self.score, risk=self.level
        )
        apparent, names = Cells.of(table), list(Accuracy._fields)
        alarms, found = self._optimism()
        honest = np.maximum(np.array(apparent) - [found, alarms, -found, -alarms], 0)
        change = Cells(*honest).figures(self.level) - apparent.figures(self.level)
        table.loc[names[2:]] += change[2:, None]
        table.loc[SHOWN[:4]] = table.loc[SHOWN[:4]].clip(0, 1)
        return table

    def _optimism(self) -> Floats:
        """The shares of the cohort, non-cases and cases, that are flagged for their own outcome.

        That is each row's chance of being flagged, less that chance had the row been left out.
        """
        if not self.rules:
            return np.zeros(2)
        crossing, pull = self.crossing, np.zeros(self.n_rows)
        for block in blocks(self.n_rows, BLOCK_SIZE // MIXED_DRAWS):
            flags = crossing.flags(crossing.draws, self.values[block])
            is_open = flags.any(axis=0) & ~flags.all(axis=0)
            if len(rows := block.start + np.flatnonzero(is_open)):
                change = 1 / len(flags) - self.mixture.left_out_weights(rows)
                pull[rows] = np.sum(flags[:, is_open] * change, axis=0)
        return status_weights(self.cohort.outcome, self.score, self.horizon) @ pull / self.n_rows

    @property
    def explanation(self) -> str:
        """The decision as a paragraph for a clinician."""
        return unmarked(self.marked_explanation())

    @conclusion("explanation")
    def marked_explanation(self) -> str:
        return words.explain(self)

    def key_sentences(self) -> list[str]:
        return words.key_sentences(self)

    def _printout(self) -> Printout:
        alerts = (*words.alerts(self), *check_horizon(self.cohort, self.horizon))
        return Printout(words.title(self), alerts, (self._data_lines, *words.blocks(self)))

    def _methods(self) -> str:
        return words.methods(self, self._patients)
