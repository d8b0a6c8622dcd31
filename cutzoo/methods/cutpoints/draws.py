"""A fit's pooled draws as linear predictors, curves and pointwise likelihoods."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from cutzoo.arrays import Floats, Ints
from cutzoo.methods.cutpoints.model import RegressionModel
from cutzoo.posterior.cuts import CutPosterior
from cutzoo.posterior.prediction import BLOCK_SIZE
from cutzoo.posterior.summary import pooled
from cutzoo.survival.baselines import PiecewiseCurves, ScaleCurves, regression_curves

MOST_ROWS_NEAR_CUTS = 2_000


@dataclass(frozen=True)
class Draws:
    """Every array has a row per draw. `rises` has the jump at each cut, one per `model.steps`."""

    model: RegressionModel
    intercept: Floats
    baseline: Floats
    known_coef: Floats
    rises: Floats
    cuts: Floats
    spline_coef: Floats

    @classmethod
    def of(cls, model: RegressionModel, idata: xr.DataTree) -> "Draws":
        intercept = pooled(idata, "intercept").reshape(-1, len(model.strata))
        baseline = pooled(idata, model.baseline_name).reshape(*intercept.shape, model.baseline_size)
        known, effects = np.hsplit(pooled(idata, "coef"), [len(model.cohort.design.names)])
        rises = effects.copy()
        for k, step in enumerate(model.steps):
            if step.position:
                rises[:, k] -= effects[:, k - 1 - len(model.treatment_columns(step.cut))]
        cuts, splines = pooled(idata, "cut"), pooled(idata, "spline_coef")
        return cls(model, intercept, baseline, known, rises, cuts, splines)

    def __len__(self) -> int:
        return len(self.intercept)

    def take(self, which: slice) -> "Draws":
        arrays = {name: value[which] for name, value in vars(self).items() if name != "model"}
        return replace(self, **arrays)

    def at_most(self, count: int) -> "Draws":
        return self.take(slice(None, None, -(-len(self) // count)))

    def rise(self, cut_index: int, known: Floats) -> Floats:
        """What each row gains by being above one cut: (draws, rows)."""
        own = [(k, step) for k, step in enumerate(self.model.steps) if step.cut_index == cut_index]
        multipliers = np.array([self.model.multiplier(step, known) for _, step in own])
        return self.rises[:, [k for k, _ in own]] @ multipliers

    def eta(self, table: pd.DataFrame, without_cut: int | None = None) -> Floats:
        model = self.model
        known = model.cohort.design.matrix(table)
        eta = self.intercept[:, model.stratum(table)] + self.known_coef @ known.T
        if model.splines:
            eta += self.spline_coef @ model.spline_matrix(table).T
        for index, column in {step.cut_index: step.cut.column for step in model.steps}.items():
            if index != without_cut:
                eta += self.rise(index, known) * (table[column].to_numpy() >= self.cuts[:, [index]])
        return eta

    def curves(self, table: pd.DataFrame, eta: Floats) -> PiecewiseCurves | ScaleCurves:
        model = self.model
        by_row = self.baseline[:, model.stratum(table)] if len(model.strata) > 1 else self.baseline
        return regression_curves(model.family, model.piece_starts, eta, by_row)

    def log_likelihood(self, rows: slice) -> Floats:
        table, outcome = self.model.cohort.table.iloc[rows], self.model.cohort.outcome.take(rows)
        return self.curves(table, self.eta(table)).log_likelihood(outcome)

    def plug_in(self) -> tuple["Draws", Floats]:
        """The mean baseline and each row's mean eta. A mean cut could fall between two modes."""
        table = self.model.cohort.table
        eta = sum(block.eta(table).sum(axis=0) for block in self._blocks()) / len(self)
        if self.model.has_hazard_ratios:
            # The log hazard is linear in the Weibull shape, so its plain mean is free of units.
            baseline = self.baseline.mean(axis=0, keepdims=True)
        else:
            baseline = np.exp(np.log(self.baseline).mean(axis=0, keepdims=True))
        return replace(self, baseline=baseline), np.atleast_2d(eta)

    def _blocks(self) -> list["Draws"]:
        size = max(1, BLOCK_SIZE // (4 * self.model.cohort.n_rows))
        return [self.take(slice(start, start + size)) for start in range(0, len(self), size)]

    def with_cuts_summed_out(self, cuts: list[CutPosterior]) -> tuple[Ints, Floats]:
        """The rows nearest a cut, and their predictive log density with one cut summed out.

        Leaving out a row beside a cut can move the cut across it, which no draw may have done.
        Summing over every gap, given the rest of each draw, makes the importance weights exact
        in that direction.
        """
        ranks = [pd.Series(cut.marker).rank().to_numpy() for cut in cuts]
        centres = [np.sum(cut.marker < np.median(cut.draws)) for cut in cuts]
        distance = np.abs(np.array(ranks) - np.array(centres)[:, None])
        rows = np.sort(np.argsort(distance.min(axis=0), kind="stable")[:MOST_ROWS_NEAR_CUTS])
        result, heaviest = np.empty((len(self), len(rows))), np.full(len(rows), np.inf)
        for index in range(len(cuts)):
            terms = np.concatenate([part._summed_out(cuts, index, rows) for part in self._blocks()])
            # Any one cut gives valid weights; each row takes the cut that evens them most.
            largest_share = 1 / np.exp(terms.min(axis=0) - terms).sum(axis=0)
            better = ~(largest_share >= heaviest)
            result[:, better], heaviest[better] = terms[:, better], largest_share[better]
        return rows, result

    def _summed_out(self, cuts: list[CutPosterior], index: int, rows: Ints) -> Floats:
        cohort, cut = self.model.cohort, cuts[index]
        eta = self.eta(cohort.table, without_cut=index)
        low, high = (
            self.curves(cohort.table, side).log_likelihood(cohort.outcome)
            for side in (eta, eta + self.rise(index, self.model.known))
        )
        gain = np.cumsum((low - high)[:, np.argsort(cut.marker)], axis=1)
        log_weights = np.pad(gain, [(0, 0), (1, 0)])[:, cut.gaps.rows_below] + np.log(
            cut.gaps.prior
        )
        for other, sibling in enumerate(cuts):
            if other != index and sibling.variable == cut.variable:
                below = cut.gaps.rows_below[cut.gaps.containing(self.cuts[:, [other]])]
                log_weights[np.abs(cut.gaps.rows_below - below) < cut.gaps.fewest_rows] = -np.inf
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        # A row is above the cut in the gaps before `split`. Both sums keep their small terms.
        split = np.searchsorted(cut.gaps.upper, cut.marker[rows], side="right")
        above = np.pad(np.cumsum(weights, axis=1), [(0, 0), (1, 0)])[:, split]
        below = np.pad(np.cumsum(weights[:, ::-1], axis=1), [(0, 0), (1, 0)])[:, -1 - split]
        low, high = low[:, rows], high[:, rows]
        least = np.minimum(low, high)
        return least - np.log(above * np.exp(least - high) + below * np.exp(least - low))
