"""The draws of any posterior: traces and marginal densities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cutzoo.arrays import Floats
from cutzoo.data.columns import listing
from cutzoo.errors import DataError
from cutzoo.posterior.summary import LOWER, UPPER, named_draws
from cutzoo.present.plots import canvas

MOST_PANELS = 12
MOST_POINTS = 1000


def plot_trace(result: Any, ax: Any = None, names: Sequence[str] | None = None) -> list[Axes]:
    """The draws of each chain in order; chains that have converged overlap, without drift."""
    axes = []
    for each, draws in _panels(result, ax, names):
        shown = np.arange(0, draws.shape[1], -(-draws.shape[1] // MOST_POINTS))
        for chain, values in enumerate(draws):
            colour = canvas.line_style(chain)["color"]
            each.plot(shown, values[shown], color=colour, linewidth=0.4, alpha=0.7)
        axes.append(each)
    axes[-1].set_xlabel("Draw")
    return axes


def plot_densities(result: Any, ax: Any = None, names: Sequence[str] | None = None) -> list[Axes]:
    """The posterior of each parameter, with its median and 95% interval beneath."""
    axes = []
    for each, draws in _panels(result, ax, names):
        start, lower, median, upper, end = np.quantile(draws, [0.002, LOWER, 0.5, UPPER, 0.998])
        colour = canvas.COLOURS[0]
        heights, edges = np.histogram(draws, bins=40, range=(start, end), density=True)
        each.stairs(heights, edges, fill=True, color=colour, alpha=0.45)
        level = -0.05 * heights.max()
        each.plot([lower, upper], [level, level], color=colour, linewidth=2)
        each.plot(median, level, "o", color=colour, markersize=5)
        each.set_yticks([])
        each.spines["left"].set_visible(False)
        each.locator_params(axis="x", nbins=4)
        axes.append(each)
    return axes


def _panels(result: Any, ax: Any, names: Sequence[str] | None) -> list[tuple[Axes, Floats]]:
    """A titled panel for each parameter named ("coef" or "coef[age]"), or the first few."""
    draws = named_draws(result.idata)
    chosen = list(draws)[:MOST_PANELS] if names is None else []
    for name in [names] if isinstance(names, str) else names or []:
        matches = [known for known in draws if name in (known, known.partition("[")[0])]
        if not matches:
            raise DataError(f"There is no parameter '{name}' among {listing(draws, 20)}.")
        chosen += matches
    axes = canvas.panels(ax, len(chosen), height=2.4 if len(chosen) <= 4 else 1.8)
    for each, name in zip(axes, chosen, strict=True):
        each.set_title(canvas.plain(name), fontsize=9)
    return [(each, draws[name]) for each, name in zip(axes, chosen, strict=True)]
