"""Figures of a comparison of groups."""

from typing import Any

from matplotlib.axes import Axes

from cutzoo.methods.groups import GroupComparison, groups_of
from cutzoo.present.plots import curves, forest


def plot_survival(result: GroupComparison, ax: Axes | None = None, **options: Any) -> Axes:
    """Kaplan-Meier curves of the groups, with the numbers at risk."""
    codes, labels = groups_of(result.cohort, result.variable)
    options.setdefault("time_label", curves.time_name(result.cohort))
    return curves.plot_groups(result.cohort.outcome, codes, labels, ax, **options)


def plot_effects(result: GroupComparison, ax: Axes | None = None) -> Axes:
    """Hazard ratios with 95% robust Wald limits."""
    return forest.plot_forest(result.effects(), ax)


PLOTS = {"survival": plot_survival, "effects": plot_effects}
