"""A fit's pooled draws as linear predictors, curves and pointwise likelihoods."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from cutzoo.arrays import Floats, Ints
from cutzoo.fitting.draws import pooled
from cutzoo.methods.cutpoints.model import Hinge, RegressionModel
from cutzoo.survival.curves import Curves, regression_curves


@dataclass(frozen=True)
class Draws:
    """Every array has a row per draw. `rises` has the jump at each cut, one per `model.steps`.

    `cuts` has the cuts and then the bends' knots.
    """

    model: RegressionModel
    intercept: Floats
    baseline: Floats
    known_coef: Floats
    rises: Floats
    slopes: Floats
    cuts: Floats
    spline_coef: Floats

    @classmethod
    def of(cls, model: RegressionModel, idata: xr.DataTree) -> "Draws":
        intercept = pooled(idata, "intercept").reshape(-1, len(model.strata))
        baseline = pooled(idata, model.baseline_name).reshape(*intercept.shape, model.baseline_size)
        sizes = len(model.cohort.design.names), len(model.steps)
        known, effects, slopes = np.hsplit(pooled(idata, "coef"), np.cumsum(sizes))
        rises = effects.copy()
        for k, step in enumerate(model.steps):
            if step.position:
                rises[:, k] -= effects[:, k - 1 - len(model.treatment_columns(step.cut))]
        cuts, splines = pooled(idata, "cut"), pooled(idata, "spline_coef")
        return cls(model, intercept, baseline, known, rises, slopes, cuts, splines)

    def __len__(self) -> int:
        return len(self.intercept)

    def take(self, which: slice | Ints) -> "Draws":
        arrays = {name: value[which] for name, value in vars(self).items() if name != "model"}
        return replace(self, **arrays)

    def at_most(self, count: int) -> "Draws":
        return self.take(slice(None, None, -(-len(self) // count)))

    def rise(self, cut_index: int, known: Floats) -> Floats:
        """What each row gains by being above one cut: (draws, rows or 1)."""
        own = [(k, step) for k, step in enumerate(self.model.steps) if step.cut_index == cut_index]
        rises = self.rises[:, [k for k, _ in own]]
        if len(own) == 1:
            return rises
        return (
            np.column_stack([self.model.multiplier(step, known) for _, step in own]) @ rises.T
        ).T

    @property
    def _fixed_coef(self) -> Floats:
        return np.hstack([self.intercept, self.known_coef, self.spline_coef])

    def _fixed_columns(self, table: pd.DataFrame) -> Floats:
        model, known = self.model, self.model.cohort.design.matrix(table)
        strata = np.eye(len(model.strata))[model.stratum(table)]
        return np.hstack([strata, known, model.spline_matrix(table, known)])

    def _knots(self, hinge: Hinge) -> Floats:
        bends = self.model.cohort.design.bends
        return self.cuts[:, bends.index(hinge.bend) - len(bends)].copy()

    def eta(self, table: pd.DataFrame, without_cut: int | None = None) -> Floats:
        """(draws, rows), with each row's draws side by side in memory, as LOO reads them.

        A column of the draws is copied for the same reason.
        """
        model, columns = self.model, self._fixed_columns(table)
        eta, known = columns @ self._fixed_coef.T, columns[:, len(model.strata) :]
        for index, column in {step.cut_index: step.cut.column for step in model.steps}.items():
            if index != without_cut:
                is_high = table[column].to_numpy()[:, None] >= self.cuts[:, index].copy()
                np.add(eta, self.rise(index, known).T, out=eta, where=is_high)
        for k, hinge in enumerate(model.hinges):
            distance = hinge.distance(
                table[hinge.bend.column].to_numpy()[:, None], self._knots(hinge)
            )
            eta += np.multiply(distance, self.slopes[:, k].copy(), out=distance)
        return eta.T

    def curves(self, table: pd.DataFrame, eta: Floats) -> Curves:
        model = self.model
        present, stratum = np.unique(model.stratum(table), return_inverse=True)
        baseline = self.baseline[:, present]
        return regression_curves(model.family, model.piece_starts, eta, baseline, stratum)

    def cut_sides(self, index: int, rows: Ints) -> tuple[Floats, Floats]:
        """Some rows' log likelihood were they below one cut, and were they above."""
        table, outcome = self.model.cohort.table.iloc[rows], self.model.cohort.outcome.take(rows)
        below = self.eta(table, without_cut=index)
        above = below + self.rise(index, self.model.known[rows])
        return (
            self.curves(table, below).log_likelihood(outcome),
            self.curves(table, above).log_likelihood(outcome),
        )

    def plug_in(self) -> tuple["Draws", Floats]:
        """The mean baseline and each row's mean eta. A mean cut could fall between two modes."""
        model, table = self.model, self.model.cohort.table
        eta = self._fixed_columns(table) @ self._fixed_coef.mean(axis=0)
        for step, rises in zip(model.steps, self.rises.T, strict=True):
            values, cuts = table[step.cut.column].to_numpy(), self.cuts[:, step.cut_index]
            eta += model.multiplier(step, model.known) * _mean_if_passed(rises, cuts, values)
        for hinge, slopes in zip(model.hinges, self.slopes.T, strict=True):
            values, knots = table[hinge.bend.column].to_numpy(), self._knots(hinge)
            passed = partial(
                _mean_if_passed, places=knots * hinge.scale, values=values * hinge.scale
            )
            eta += values * passed(slopes) - passed(slopes * knots)
        if self.model.has_hazard_ratios:
            # The log hazard is linear in the Weibull shape, so its plain mean is free of units.
            baseline = self.baseline.mean(axis=0, keepdims=True)
        else:
            baseline = np.exp(np.log(self.baseline).mean(axis=0, keepdims=True))
        return replace(self, baseline=baseline), np.atleast_2d(eta)


def _mean_if_passed(weights: Floats, places: Floats, values: Floats) -> Floats:
    """For each value, the mean over draws of `weights` where it is at or above `places`, else 0."""
    order = np.argsort(places)
    sums = np.append(0, np.cumsum(weights[order]))
    return sums[np.searchsorted(places[order], values, side="right")] / len(weights)
