"""The places where a marker can be cut, and the partitions that they make.

A candidate partition is a row of positions in `MarkerGaps`: one for each cut, marker by marker.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutzoo.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class MarkerGaps:
    """The gaps between a marker's neighbouring values, in rising order."""

    values: Floats  # per row
    n_cuts: int
    between: tuple[float, float] | None
    lower: Floats
    upper: Floats
    below: Ints  # the number of rows below each gap
    prior: Floats  # not normalised
    rank: Ints  # per row: the number of gaps below it

    @classmethod
    def of(
        cls, values: Floats, n_cuts: int = 1, between: tuple[float, float] | None = None
    ) -> "MarkerGaps":
        """The prior is uniform over the ranks, or else over the range `between`."""
        distinct, rank, counts = np.unique(values, return_inverse=True, return_counts=True)
        lower, upper = distinct[:-1], distinct[1:]
        below, prior = counts[:-1].cumsum(), (counts[:-1] + counts[1:]) / 2
        gaps = cls(values, n_cuts, between, lower, upper, below, prior, rank)
        if between is None:
            return gaps
        inside = (between[0] <= gaps.cuts) & (gaps.cuts <= between[1])
        lower, upper = lower.clip(*between), upper.clip(*between)
        return replace(gaps, prior=upper - lower).keep(np.flatnonzero(inside))

    def __len__(self) -> int:
        return len(self.below)

    @property
    def n_rows(self) -> int:
        return len(self.rank)

    @property
    def cuts(self) -> Floats:
        return midpoints(self.lower, self.upper)

    def keep(self, positions: Ints) -> "MarkerGaps":
        """Only the gaps at these rising positions."""
        kept_below = np.zeros(len(self) + 1, np.int64)
        kept_below[positions + 1] = 1
        kept = {
            name: getattr(self, name)[positions] for name in ("lower", "upper", "below", "prior")
        }
        return replace(self, rank=kept_below.cumsum()[self.rank], **kept)

    def take(self, rows: Ints | Bools) -> "MarkerGaps":
        """The gaps of a subset or a resample of the rows."""
        return MarkerGaps.of(self.values[rows], self.n_cuts, self.between)

    def open_positions(self, fewest: int) -> Ints:
        """The gaps with at least `fewest` rows on each side."""
        return np.flatnonzero((self.below >= fewest) & (self.below <= self.n_rows - fewest))

    def spread_positions(self, fewest: int, most: int) -> Ints:
        """About `most` open gaps, spread evenly over the rows, that allow a partition if any do."""
        positions = self.open_positions(fewest)
        if len(positions) <= most:
            return positions
        below = self.below[positions]
        spread = np.searchsorted(below, np.linspace(below[0], below[-1], most))
        lowest = [0]
        for _ in range(self.n_cuts - 1):
            lowest.append(min(int(np.searchsorted(below, below[lowest[-1]] + fewest)), spread[-1]))
        return positions[np.union1d(spread, lowest)]

    def group(self, positions: Ints) -> Ints:
        """Each row's group, from 0, under the cuts at these positions."""
        return np.searchsorted(positions, self.rank)

    def sum_above(self, values: Floats) -> Floats:
        """For each gap, the sum of `values` over the rows above it."""
        return np.bincount(self.rank, values, len(self) + 1)[:0:-1].cumsum()[::-1]

    def count(self, fewest: int) -> float:
        """The number of partitions with at least `fewest` rows in each group."""
        ways = (self.below >= fewest).astype(float)
        for _ in range(self.n_cuts - 1):
            earlier = np.searchsorted(self.below, self.below - fewest, side="right")
            ways = np.concatenate([[0.0], ways.cumsum()])[earlier]
        return float(ways[self.below <= self.n_rows - fewest].sum())


def midpoints(lower: Floats, upper: Floats) -> Floats:
    """Above `lower`, even where the two differ only in their last digit."""
    middle = lower / 2 + upper / 2
    return np.where(middle > lower, middle, upper)


def fewest_rows(n_rows: int, min_share: float) -> int:
    """The smallest group that holds `min_share` of the rows, whatever the rounding error."""
    return max(1, math.ceil(n_rows * min_share - 1e-9))


def per_cut(markers: Sequence[MarkerGaps]) -> list[MarkerGaps]:
    """The marker of each column of a candidate."""
    return [gaps for gaps in markers for _ in range(gaps.n_cuts)]


def by_marker(markers: Sequence[MarkerGaps], candidates: np.ndarray) -> list[np.ndarray]:
    """The columns that belong to each marker."""
    return np.split(candidates, np.cumsum([gaps.n_cuts for gaps in markers])[:-1], axis=-1)


def cut_values(markers: Sequence[MarkerGaps], candidates: Ints) -> Floats:
    """Positions as cuts in the markers' units."""
    cuts = [gaps.cuts[candidates[..., index]] for index, gaps in enumerate(per_cut(markers))]
    return np.stack(cuts, axis=-1)


def count_partitions(markers: Sequence[MarkerGaps], fewest: int) -> float:
    return math.prod(gaps.count(fewest) for gaps in markers)


def is_allowed(markers: Sequence[MarkerGaps], candidates: Ints, fewest: int) -> Bools:
    """Whether every group of every marker has at least `fewest` rows."""
    allowed = np.ones(len(candidates), bool)
    for gaps, own in zip(markers, by_marker(markers, candidates), strict=True):
        sizes = np.diff(gaps.below[own], prepend=0, append=gaps.n_rows)
        allowed &= (sizes >= fewest).all(axis=1)
    return allowed


def list_partitions(
    markers: Sequence[MarkerGaps], fewest: int, positions: Sequence[Ints] | None = None
) -> Ints:
    """Every allowed candidate, in order; or those made of each marker's given `positions`."""
    candidates = np.empty((1, 0), np.int64)
    for index, gaps in enumerate(markers):
        usable = np.arange(len(gaps)) if positions is None else positions[index]
        below = gaps.below[usable]
        for cut in range(gaps.n_cuts):
            taken = gaps.below[candidates[:, -1]] if cut else np.zeros(len(candidates))
            start = np.searchsorted(below, taken + fewest)
            stop = np.searchsorted(below, gaps.n_rows - fewest * (gaps.n_cuts - cut), side="right")
            counts = (stop - start).clip(min=0)
            added = np.arange(counts.sum()) + np.repeat(start + counts - counts.cumsum(), counts)
            candidates = np.column_stack([candidates.repeat(counts, axis=0), usable[added]])
    return candidates


def positions_per_marker(markers: Sequence[MarkerGaps], n_candidates: int) -> int:
    """How many positions each marker can have, for a grid of about `n_candidates` partitions."""
    orders = math.prod(math.factorial(gaps.n_cuts) for gaps in markers)
    return round((n_candidates * orders) ** (1 / len(per_cut(markers))))


def coarse_positions(markers: Sequence[MarkerGaps], fewest: int, n_candidates: int) -> list[Ints]:
    """An even grid for each marker, which makes at most about `n_candidates` partitions."""
    most = positions_per_marker(markers, n_candidates)
    return [gaps.spread_positions(fewest, most) for gaps in markers]
