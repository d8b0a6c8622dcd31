"""The likelihood of exact, right-, left- and interval-censored times, with delayed entry."""

from typing import Any, Protocol

import numpy as np

from cutzoo.arrays import Floats, Ints
from cutzoo.survival.families.family import Family, Shapes, quietly
from cutzoo.survival.families.tails import log1m_exp

EXACT, RIGHT, LEFT, INTERVAL, UNINFORMATIVE = range(5)


class Times(Protocol):
    """Events in (left, right], for subjects followed from entry."""

    @property
    def entry(self) -> Floats: ...
    @property
    def left(self) -> Floats: ...
    @property
    def right(self) -> Floats: ...


def censoring_kinds(outcome: Times) -> tuple[Ints, Floats]:
    """Each row's kind, and the time to evaluate it at: the left end unless that is zero."""
    left, right = np.maximum(outcome.left, outcome.entry), outcome.right
    open_left, open_right = left == 0, np.isinf(right)
    kinds = np.select(
        [left == right, open_left & open_right, open_right, open_left],
        [EXACT, UNINFORMATIVE, RIGHT, LEFT],
        INTERVAL,
    )
    return kinds, np.select([kinds == LEFT, kinds == UNINFORMATIVE], [right, 1.0], left)


@quietly
def log_probability_between(family: Family, left: Floats, right: Floats, shapes: Shapes) -> Floats:
    """Log probability of (left, right] in standardised log time, from the smaller tail."""
    from_left, from_right = family.log_survival(left, shapes), family.log_survival(right, shapes)
    early = from_right > -1e-8
    if early.any():
        from_left = np.where(early, family.log_cdf(right, shapes), from_left)
        from_right = np.where(early, family.log_cdf(left, shapes), from_right)
    return from_left + log1m_exp(np.fmin(from_right - from_left, 0))


@quietly
def row_log_likelihood(
    family: Family, outcome: Times, log_scale: Floats | float, shapes: Shapes
) -> Floats:
    """Log likelihood of each row, in the time unit of ``outcome``.

    ``log_scale`` and each shape broadcast against (..., rows): give draws of a shape as a
    column, (draws, 1). The result has the common shape.
    """
    kinds, time = censoring_kinds(outcome)
    log_time = np.log(time)
    result = np.zeros(np.broadcast_shapes(kinds.shape, np.shape(log_scale), *map(np.shape, shapes)))

    def at(rows: Ints, log_times: Floats) -> tuple[Floats, Shapes]:
        scale, *own_shapes = (
            np.take(values, rows, axis=-1) if np.shape(values)[-1:] == kinds.shape else values
            for values in (log_scale, *shapes)
        )
        return log_times - scale, own_shapes

    if (rows := np.flatnonzero(kinds == EXACT)).size:
        result[..., rows] = family.log_density(*at(rows, log_time[rows])) - log_time[rows]
    if (rows := np.flatnonzero(kinds == RIGHT)).size:
        result[..., rows] = family.log_survival(*at(rows, log_time[rows]))
    if (rows := np.flatnonzero(kinds == LEFT)).size:
        result[..., rows] = family.log_cdf(*at(rows, log_time[rows]))
    if (rows := np.flatnonzero(kinds == INTERVAL)).size:
        left, _ = at(rows, log_time[rows])
        right, own_shapes = at(rows, np.log(outcome.right[rows]))
        result[..., rows] = log_probability_between(family, left, right, own_shapes)
    if (rows := np.flatnonzero(outcome.entry > 0)).size:
        result[..., rows] -= family.log_survival(*at(rows, np.log(outcome.entry[rows])))
    return result


def sort_by_censoring(outcome: Times, time_unit: float = 1.0) -> tuple[Ints, dict[str, Any]]:
    """The row order and the data that ``censoring.stanfunctions`` takes.

    Times are divided by ``time_unit``. Put every other per-row array in the same order.
    """
    kinds, time = censoring_kinds(outcome)
    order = np.argsort(kinds, kind="stable")
    entry = outcome.entry[order]
    entered = np.flatnonzero(entry > 0)
    return order, {
        "kind_counts": np.bincount(kinds, minlength=5)[:UNINFORMATIVE],
        "log_time": np.log(time[order] / time_unit),
        "log_right": np.log(outcome.right[kinds == INTERVAL] / time_unit),
        "n_entered": entered.size,
        "entered_rows": entered + 1,
        "log_entry": np.log(entry[entered] / time_unit),
    }
