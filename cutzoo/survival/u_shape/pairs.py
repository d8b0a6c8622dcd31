"""Pairs of cuts at which a U-shaped curve has the same height, and the best of them.

A curve holds a height for each of a marker's distinct values, in rising order, and `counts` the
rows at each. Position i is the gap after value i. Turn an inverted U over first.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from cutzoo.arrays import Bools, Floats, Ints
from cutzoo.survival.gaps import FEWEST_ROWS

PERCENTILES = np.arange(5, 96)
# A drawn curve is a U if its hazard this far into each tail is this many times its least.
TAIL_SHARE = 0.025
LEAST_RATIO = 1.1


class DrawnShapes(NamedTuple):
    """One entry for each drawn curve. `nadir` and `pair` are -1 where it is not a U."""

    is_u: Bools
    nadir: Ints
    pair: Ints


def equal_pairs(curve: Floats, counts: Ints) -> Ints:
    """(pair, 2) positions where the curve falls through one of its percentiles and rises again.

    A wiggly curve crosses a level more than twice. Then every fall is paired with every later rise
    that leaves the middle group the lowest of the three.
    """
    levels = np.percentile(np.repeat(curve, counts), PERCENTILES)
    passed = np.searchsorted(levels, curve)
    change = np.diff(passed)
    position = np.repeat(np.arange(len(change)), np.abs(change))
    nth = np.arange(len(position)) - np.searchsorted(position, position)
    level = np.minimum(passed[position], passed[position + 1]) + nth
    falls = change[position] < 0
    fall, rise = np.nonzero(
        (level[falls, None] == level[~falls]) & (position[falls, None] < position[~falls])
    )
    codes = np.unique(position[falls][fall] * len(curve) + position[~falls][rise])
    pairs = np.column_stack(np.divmod(codes, len(curve)))
    sizes = group_totals(counts, pairs)
    low, middle, high = (group_totals(counts * curve, pairs) / sizes).T
    return pairs[(sizes >= FEWEST_ROWS).all(axis=1) & (middle < np.minimum(low, high))]


def group_totals(values: np.ndarray, pairs: Ints) -> np.ndarray:
    """(pair, 3): the sum of `values` in the low, the middle and the high group."""
    running = np.cumsum(values)
    return np.diff(running[pairs], prepend=0, append=running[-1])


def lowest_between(curve: Floats, pair: Ints) -> int:
    """The value in the middle group at which the curve is lowest."""
    return int(pair[0] + 1 + np.argmin(curve[pair[0] + 1 : pair[1] + 1]))


def closest_pair(curve: Floats, pairs: Ints, exposure: Floats) -> Ints:
    """The pair of greatest expected likelihood, if `curve` is the true log hazard.

    `exposure` has the events to expect at each value where the curve is 0.
    """
    events = group_totals(exposure * np.exp(curve), pairs)
    return pairs[np.argmax(rel_entr(events, group_totals(exposure, pairs)).sum(axis=1))]


def drawn_shapes(log_hazards: Floats, sign: int, counts: Ints, exposure: Floats) -> DrawnShapes:
    """For each drawn curve: whether `sign` times it is a U, and if so its nadir and best pair."""
    curves = sign * log_hazards
    first, last = np.searchsorted(counts.cumsum() / counts.sum(), [TAIL_SHARE, 1 - TAIL_SHARE])
    depth = curves[:, [first, last]].min(axis=1) - curves[:, first : last + 1].min(axis=1)
    nadir, pair = np.full(len(curves), -1), np.full((len(curves), 2), -1)
    for index in np.flatnonzero(depth > np.log(LEAST_RATIO)):
        if len(pairs := equal_pairs(curves[index], counts)):
            pair[index] = closest_pair(log_hazards[index], pairs, exposure)
            nadir[index] = lowest_between(curves[index], pair[index])
    return DrawnShapes(nadir >= 0, nadir, pair)
