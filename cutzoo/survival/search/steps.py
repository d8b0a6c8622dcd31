"""Cox models with steps in markers, and fast fits of any list of candidate partitions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cutzoo.arrays import Bools, Floats, Ints
from cutzoo.progress import progress
from cutzoo.survival.compiling import compiled
from cutzoo.survival.cox import CoxFit, RiskSets, fit_cox, standardise
from cutzoo.survival.cox.kernels import CONVERGED, Point, Spans, maximise
from cutzoo.survival.gaps import Gaps
from cutzoo.survival.search.partitions import is_allowed

# Precisions of the normal priors: on a step's log hazard ratio, and per standard deviation of an
# adjuster. The second is there only to keep estimates finite.
STEP_PRECISION = 1.0
ADJUSTER_PRECISION = 0.01
WIDE_STEP_PRECISION = 0.25  # of a second prior, which lets a large effect stay large
LARGEST_WARM_START = 4.0
FROZEN_STRETCH = 4.0
ROW_FITS_PER_BATCH = 2_000_000


class Steps(NamedTuple):
    """A step model for the kernels. Step j is weight[j] where rank[j] > candidate[cut[j]]."""

    columns: Floats  # the adjusters, and then room for the steps
    offset: Floats
    start: Floats
    cut: Ints
    rank: Ints
    weight: Floats
    is_crossed: bool = False  # the last step is the product of the two before it


class NullFit(NamedTuple):
    """The adjusters alone. Any that is redundant or infinite has been moved into `offset`."""

    columns: Floats
    offset: Floats
    coef: Floats
    point: Point

    @classmethod
    def of(cls, sets: RiskSets, adjusters: Floats) -> "NullFit":
        columns, _ = standardise(adjusters)
        size, offset = len(columns), np.zeros(len(sets.time))
        coef, flat = np.zeros(size), np.zeros((size, size))
        point, covariance, *_ = maximise(sets.spans, columns, offset, flat, coef, CONVERGED)
        # An infinite maximum stays infinite in every larger model.
        free = covariance.diagonal() > 0
        if not free.all():
            frozen, columns, coef = coef[~free] @ columns[~free], columns[free], coef[free]
            flat = np.zeros((len(coef), len(coef)))
            # It is taken further out, so that an infinite step cannot undo it; by stages, so that
            # the other coefficients can follow.
            for stretch in np.linspace(1, FROZEN_STRETCH, 13):
                moved = coef.copy()
                trial, *_ = maximise(sets.spans, columns, stretch * frozen, flat, moved, CONVERGED)
                is_lost = not np.abs(trial.score).sum() < 1e-2 or not trial.risk.min() > 1e-100
                if stretch > 1 and (is_lost or trial.log_likelihood < point.log_likelihood - 1e-7):
                    break
                point, offset, coef = trial, stretch * frozen, moved
        return cls(columns, offset, coef, point)


class CandidateFits(NamedTuple):
    """One entry per candidate. The estimates and variances are (candidate, contrast)."""

    value: Floats  # the log partial likelihood; with a prior, the log marginal likelihood
    estimates: Floats
    variances: Floats


@dataclass(frozen=True, eq=False)
class StepModel:
    """Adjusters, and a step at each cut of each marker.

    `modifiers` has, for each marker, the columns that its steps interact with, or None. The
    coefficients are the adjusters', then every step's, then the interactions', cut by cut.
    If `is_crossed`, two markers have one cut each, and the product of their steps comes last.
    A working log likelihood is divided by `dispersion` wherever it is weighed against a prior.
    """

    sets: RiskSets
    adjusters: Floats
    markers: tuple[Gaps, ...]
    modifiers: tuple[Floats | None, ...] = ()
    known_null: NullFit | None = None  # saves a fit when many markers share the adjusters
    is_crossed: bool = False
    has_main_steps: bool = True
    dispersion: float = 1.0

    @cached_property
    def null(self) -> NullFit:
        return self.known_null or NullFit.of(self.sets, self.adjusters)

    @cached_property
    def terms(self) -> list[tuple[int, int, int | None]]:
        """For each coefficient after the adjusters': its cut, its marker and its modifier."""
        owners = [index for index, gaps in enumerate(self.markers) for _ in range(gaps.n_cuts)]
        terms: list[tuple[int, int, int | None]] = []
        for cut, marker in enumerate(owners):
            if self.modifiers and (modifiers := self.modifiers[marker]) is not None:
                terms += [(cut, marker, column) for column in range(modifiers.shape[1])]
        # A marker that modifies nothing keeps its own steps in any case.
        spared = set() if self.has_main_steps else {cut for cut, _, _ in terms}
        main = [(cut, marker, None) for cut, marker in enumerate(owners) if cut not in spared]
        return [*main, *terms, *main[: self.is_crossed]]

    @property
    def n_cuts(self) -> int:
        return sum(gaps.n_cuts for gaps in self.markers)

    @property
    def has_interactions(self) -> bool:
        return any(column is not None for _, _, column in self.terms)

    @property
    def n_coefficients(self) -> int:
        return self.adjusters.shape[1] + len(self.terms)

    @cached_property
    def weights(self) -> Floats:
        """The height of each step in each row: 1, or the modifier."""
        weights = np.ones((len(self.terms), len(self.sets.time)))
        for index, (_, marker, column) in enumerate(self.terms):
            if column is not None:
                weights[index] = np.asarray(self.modifiers[marker])[:, column]
        return weights

    @property
    def kinds(self) -> dict[tuple[int, int | None], Floats]:
        """Those heights by marker and modifier, which a marker's several cuts share."""
        return dict(zip((term[1:] for term in self.terms), self.weights, strict=True))

    def on_grid(self, positions: Sequence[Ints]) -> "StepModel":
        """The same model with only these gaps of each marker, numbered afresh."""
        markers = tuple(gaps.keep(own) for gaps, own in zip(self.markers, positions, strict=True))
        return replace(self, markers=markers, known_null=self.null)

    def take(self, rows: Ints | Bools) -> "StepModel":
        """The model of a subset or a resample of the rows."""
        markers = tuple(gaps.take(rows) for gaps in self.markers)
        modifiers = tuple(None if each is None else each[rows] for each in self.modifiers)
        sets, adjusters = self.sets.take(rows), self.adjusters[rows]
        return replace(
            self,
            sets=sets,
            adjusters=adjusters,
            markers=markers,
            modifiers=modifiers,
            known_null=None,
        )

    def allows(self, candidates: Ints, fewest: int) -> Bools:
        """Whether every group, or every one of the four crossed classes, has `fewest` rows."""
        if not self.is_crossed:
            return is_allowed(self.markers, candidates, fewest)
        held = int(np.argmin(np.ptp(candidates, axis=0)))
        gaps, other = self.markers[held], self.markers[1 - held]
        allowed = np.empty(len(candidates), bool)
        for position in np.unique(candidates[:, held]):
            own, is_low = candidates[:, held] == position, gaps.rank <= position
            along = candidates[own, 1 - held]
            low_above = other.sum_above(is_low * 1.0)[along]
            low_below = gaps.below[position] - low_above
            high_above = gaps.n_rows - other.below[along] - low_above
            sizes = [low_below, low_above, other.below[along] - low_below, high_above]
            allowed[own] = np.min(sizes, axis=0) >= fewest
        return allowed

    def without_interactions(self) -> "StepModel":
        return replace(self, modifiers=(), known_null=self.null)

    def steps(self, columns: Floats, offset: Floats, coef: Floats) -> Steps:
        """For the kernels, beside the given form of the adjusters."""
        return Steps(
            np.concatenate([columns, self.weights]),
            offset,
            np.concatenate([coef, np.zeros(len(self.terms))]),
            np.array([cut for cut, _, _ in self.terms]),
            np.array([self.markers[marker].rank for _, marker, _ in self.terms]),
            self.weights,
            self.is_crossed,
        )

    def matrix(self, candidate: Ints) -> Floats:
        """The adjusters and the steps of one partition."""
        above = [self.markers[marker].rank > candidate[cut] for cut, marker, _ in self.terms]
        if self.is_crossed:
            above[-1] = above[0] & above[1]
        return np.column_stack([self.adjusters, (above * self.weights).T])

    def fit(self, candidate: Ints) -> CoxFit:
        """The ordinary Cox fit at one partition."""
        return fit_cox(self.sets, self.matrix(candidate))


def fit_candidates(
    model: StepModel,
    candidates: Ints,
    contrasts: Floats | None = None,
    *,
    prior: bool = False,
    step_precision: float = STEP_PRECISION,
) -> CandidateFits:
    """Fit every candidate, each starting from the one before.

    Parameters
    ----------
    candidates
        (candidate, cut) positions in the model's gaps.
    contrasts
        (contrast, coefficient) combinations to estimate; by default the coefficients.
    prior
        Give each step a normal prior of `step_precision`, and return the Laplace approximation to
        the posterior and to the marginal likelihood in place of the maximum.
    """
    columns, scale = standardise(model.adjusters)
    n_steps = len(model.terms)
    steps = model.steps(columns, np.zeros(columns.shape[1]), np.zeros(len(columns)))
    contrasts = np.eye(model.n_coefficients) if contrasts is None else contrasts
    contrasts = np.ascontiguousarray(contrasts / np.concatenate([scale, np.ones(n_steps)]))
    precision = np.repeat([ADJUSTER_PRECISION, step_precision], [len(columns), n_steps]) * prior
    precision *= model.dispersion
    # The last Newton step is added without being evaluated, so a loose tolerance loses little.
    tolerance = 1e-3 if prior else CONVERGED

    size = max(1, ROW_FITS_PER_BATCH // steps.columns.size)
    batches, coef, penalty = [], steps.start.copy(), np.diag(precision)
    with progress(len(candidates), "Fitting partitions") as advance:
        for start in range(0, len(candidates), size):
            batch = np.array(candidates[start : start + size], np.int64, order="C")
            batches.append(
                _fit_each(model.sets.spans, steps, batch, coef, penalty, contrasts, tolerance)
            )
            advance(len(batch))
    value, log_determinant, estimates, variances = map(np.concatenate, zip(*batches, strict=True))
    if prior:
        value = value / model.dispersion + (np.log(precision).sum() - log_determinant) / 2
    return CandidateFits(value, estimates, variances * model.dispersion)


def evidence_without_steps(model: StepModel) -> float:
    """The log marginal likelihood of the adjusters alone, on the scale of `fit_candidates`."""
    above_all = np.full((1, model.n_cuts), len(model.sets.time))
    return float(fit_candidates(model, above_all, prior=True).value[0])


@compiled
def place_steps(steps: Steps, candidate: Ints, coef: Floats) -> None:
    """Write a candidate's steps into the columns, and make `coef` a safe start."""
    n_adjusters = len(coef) - len(steps.cut)
    far = False
    for index in range(len(steps.cut)):
        position = candidate[steps.cut[index]]
        far |= not abs(coef[n_adjusters + index]) < LARGEST_WARM_START
        for row in range(len(steps.offset)):
            above = steps.rank[index, row] > position
            steps.columns[n_adjusters + index, row] = above * steps.weight[index, row]
    if steps.is_crossed:
        for row in range(len(steps.offset)):
            steps.columns[-1, row] = steps.columns[-3, row] * steps.columns[-2, row]
    if far:
        for index in range(len(coef)):
            coef[index] = steps.start[index]


@compiled
def _fit_each(
    spans: Spans,
    steps: Steps,
    candidates: Ints,
    coef: Floats,
    penalty: Floats,
    contrasts: Floats,
    tolerance: float,
) -> tuple[Floats, Floats, Floats, Floats]:
    """`coef` is the start, and is left at the last maximum."""
    count, size = len(candidates), len(steps.start)
    value, log_determinant = np.empty(count), np.empty(count)
    estimates, variances = np.zeros((count, len(contrasts))), np.zeros((count, len(contrasts)))
    for index in range(count):
        place_steps(steps, candidates[index], coef)
        point, covariance, value[index], log_determinant[index] = maximise(
            spans, steps.columns, steps.offset, penalty, coef, tolerance
        )
        for contrast in range(len(contrasts)):
            for a in range(size):
                weight = contrasts[contrast, a]
                if weight == 0:
                    continue
                estimates[index, contrast] += weight * coef[a]
                if covariance[a, a] == 0:
                    variances[index, contrast] = np.inf
                for b in range(size):
                    gradient = point.score[b] - penalty[b, b] * coef[b]
                    estimates[index, contrast] += weight * covariance[a, b] * gradient
                    variances[index, contrast] += weight * covariance[a, b] * contrasts[contrast, b]
    return value, log_determinant, estimates, variances
