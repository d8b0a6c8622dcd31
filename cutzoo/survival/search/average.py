"""Averaging over cuts, in place of picking one: intervals for the cuts, and corrected effects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from cutzoo.arrays import Bools, Floats, Ints
from cutzoo.survival.gaps import FEWEST_ROWS, Gaps
from cutzoo.survival.search.partitions import (
    by_marker,
    count_partitions,
    cut_values,
    is_allowed,
    list_partitions,
    per_cut,
    positions_per_marker,
)
from cutzoo.survival.search.steps import CandidateFits

QUANTILES = np.array([0.5, 0.025, 0.975])
CHEAP_ROW_FITS = 4_000_000
LEAST_BAYES_FACTOR = 3.0
REPRESENTATIVES = 40
NEGLIGIBLE = 15.0  # in log weight, for all the candidates that a finer grid skips together


@dataclass(frozen=True, eq=False)
class CutWeights:
    """Fitted candidates, each standing for a cell of neighbouring gaps, and their weights."""

    markers: Sequence[Gaps]
    edges: list[Ints]  # per marker: cell i holds the positions from edges[i] up to edges[i + 1]
    candidates: Ints
    log_prior: Floats
    fits: CandidateFits
    allowed: Bools  # whether the search could have returned it

    def weights(self, *, allowed_only: bool = False) -> Floats:
        log_weights = self.log_prior + self.fits.value
        return softmax(np.where(self.allowed | (not allowed_only), log_weights, -np.inf))

    def representatives(self) -> tuple[Ints, Floats]:
        """A few allowed candidates, by index, at even quantiles of the weight; and their shares."""
        levels = (np.arange(REPRESENTATIVES) + 0.5) / REPRESENTATIVES
        drawn = np.searchsorted(self.weights(allowed_only=True).cumsum(), levels)
        chosen, counts = np.unique(drawn, return_counts=True)
        return chosen, counts / REPRESENTATIVES

    @property
    def log_evidence(self) -> float:
        """The log marginal likelihood, averaged over the partitions that the search allows."""
        log_prior = self.log_prior[self.allowed]
        return float(logsumexp(log_prior + self.fits.value[self.allowed]) - logsumexp(log_prior))

    def gap_probabilities(self, *, allowed_only: bool = False) -> list[Floats]:
        """For each cut, the probability of each gap of its marker."""
        weights, found = self.weights(allowed_only=allowed_only), []
        columns = by_marker(self.markers, self.candidates)
        for gaps, edges, own in zip(self.markers, self.edges, columns, strict=True):
            cell = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
            share = gaps.prior / np.bincount(cell, gaps.prior)[cell]
            found += [np.bincount(cell[cut], weights, len(edges))[cell] * share for cut in own.T]
        return found

    def may_weigh(self, candidates: Ints, best: Ints) -> Bools:
        """False where a candidate's cell, and every cell beside it, falls far short of `best`."""
        from scipy.ndimage import maximum_filter

        edges = [
            own for m, own in zip(self.markers, self.edges, strict=True) for _ in range(m.n_cuts)
        ]

        def cells(partitions: Ints) -> tuple[Ints, ...]:
            by_cut = zip(edges, partitions.T, strict=True)
            return tuple(np.searchsorted(own, gaps, side="right") for own, gaps in by_cut)

        at_best = (self.log_prior + self.fits.value)[(self.candidates == best).all(axis=1)]
        is_likely = np.zeros([len(own) for own in edges], bool)
        is_likely[cells(self.candidates)] = self.fits.value >= at_best.item() - NEGLIGIBLE
        return maximum_filter(is_likely, 3)[cells(candidates)]

    def intervals(self, best: Ints) -> Floats:
        """(cut, 2): 95% limits, at the outer ends of their gaps, and wide enough to hold `best`."""
        limits = []
        cuts = zip(per_cut(self.markers), self.gap_probabilities(), best, strict=True)
        for gaps, probability, position in cuts:
            low, high = np.searchsorted(probability.cumsum(), QUANTILES[1:])
            limits.append([gaps.lower[min(low, position)], gaps.upper[max(high, position)]])
        return np.array(limits)

    def effects(self) -> Floats:
        """(contrast, 3): the median and 95% limits, over the partitions that the search allows."""
        return mixture_quantiles(self.weights(allowed_only=True), self.fits)

    def evidence_beyond(self) -> tuple[tuple[float, ...], float] | None:
        """The likeliest partition that the search forbids, and the probability of all such.

        None unless there is evidence for a cut, and most of it lies there.
        """
        outside = np.flatnonzero(~self.allowed)
        probability = float(self.weights()[outside].sum())
        log_factor = logsumexp(self.log_prior + self.fits.value) - logsumexp(self.log_prior)
        if probability <= 0.5 or log_factor < np.log(LEAST_BAYES_FACTOR):
            return None
        likeliest = self.candidates[outside[np.argmax(self.fits.value[outside])]]
        return tuple(cut_values(self.markers, likeliest).tolist()), probability


def weigh_cuts(
    markers: Sequence[Gaps],
    best: Ints,
    fewest: int,
    fit: Callable[[Ints], CandidateFits],
    *,
    n_candidates: int | None = None,
) -> CutWeights:
    """The posterior of the cuts: over every partition if they are few, else on an adapted grid.

    Parameters
    ----------
    best
        A partition that the search allows, and near which the first grid is finest.
    fewest
        The smallest group that the search allows. The posterior itself goes down to five rows.
    fit
        Gives candidates' log marginal likelihoods, as `fit_candidates` does with `prior=True`.
    n_candidates
        About how many to fit for each grid.
    """
    smallest = min(fewest, FEWEST_ROWS)
    n_rounds, default = (2, 300) if len(best) == 1 else (3, 2_500)
    affordable = 0 if n_candidates else CHEAP_ROW_FITS / markers[0].n_rows
    n_candidates = n_candidates or default

    def on_cells(edges: list[Ints], coarser: CutWeights | None = None) -> CutWeights:
        middles = [(each[:-1] + each[1:] - 1) // 2 for each in edges]
        candidates = list_partitions(markers, smallest, middles)
        log_prior = np.zeros(len(candidates))
        for index, own in enumerate(by_marker(markers, candidates)):
            masses = np.add.reduceat(markers[index].prior, edges[index][:-1])
            log_prior += np.log(masses)[np.searchsorted(middles[index], own)].sum(axis=1)
        allowed = is_allowed(markers, candidates, fewest)
        is_open = coarser.may_weigh(candidates, best) if coarser else np.ones_like(allowed)
        # A skipped candidate keeps its prior, and borrows estimates that will have no weight.
        found, place = fit(candidates[is_open]), np.cumsum(is_open) - 1
        value = np.where(is_open, found.value[place], -np.inf)
        fits = CandidateFits(value, found.estimates[place], found.variances[place])
        return CutWeights(markers, edges, candidates, log_prior, fits, allowed)

    if count_partitions(markers, smallest) <= max(n_rounds * n_candidates, affordable):
        return on_cells([np.arange(len(gaps) + 1) for gaps in markers])

    n_cells = positions_per_marker(markers, n_candidates)
    own_best = by_marker(markers, best)
    densities, fixed = [], []
    for gaps, own in zip(markers, own_best, strict=True):
        nearness = (1 / (1 + np.abs(np.arange(len(gaps))[:, None] - own))).sum(axis=1)
        densities.append(_shares(gaps.prior) + _shares(nearness))
        limits = [gaps.open_positions(rows)[[0, -1]] + [0, 1] for rows in (smallest, fewest)]
        fixed.append(np.concatenate([[0, len(gaps)], own, own + 1, *limits]))
    coarser = None
    for _ in range(n_rounds):
        edges = [_edges(*pair, n_cells) for pair in zip(densities, fixed, strict=True)]
        coarser = posterior = on_cells(edges, coarser)
        densities = [_shares(density) / 2 for density in densities]
        for allowed_only in (False, True):
            cuts = iter(posterior.gap_probabilities(allowed_only=allowed_only))
            for gaps, density in zip(markers, densities, strict=True):
                # The square root gives the tails, where the limits lie, their share of the cells.
                roots = [_shares(np.sqrt(next(cuts) * gaps.prior)) for _ in range(gaps.n_cuts)]
                density += np.mean(roots, axis=0)
    return posterior


def _shares(weights: Floats) -> Floats:
    return weights / weights.sum()


def _edges(density: Floats, fixed: Ints, n_cells: int) -> Ints:
    levels = np.arange(1, n_cells) / n_cells
    return np.union1d(fixed, np.searchsorted(_shares(density).cumsum(), levels))


def mixture_quantiles(weights: Floats, fits: CandidateFits) -> Floats:
    """(contrast, 3): the median and the 95% limits of the weighted mixture of normal posteriors."""
    used = weights > 1e-9 * weights.max()
    weights = _shares(weights[used])
    means, deviations = fits.estimates[used, :, None], np.sqrt(fits.variances[used, :, None])
    low = np.tile((means - 2 * deviations).min(axis=0), len(QUANTILES))
    high = np.tile((means + 2 * deviations).max(axis=0), len(QUANTILES))
    for _ in range(30):
        middle = (low + high) / 2
        is_below = np.einsum("c,ckq->kq", weights, ndtr((middle - means) / deviations)) < QUANTILES
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return (low + high) / 2
