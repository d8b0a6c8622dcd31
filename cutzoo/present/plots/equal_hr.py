"""Figures of cuts of equal hazard."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cutzoo.methods.equal_hr import EqualHR
from cutzoo.present.journal import p_words
from cutzoo.present.plots import canvas, curves, forest
from cutzoo.present.plots.marker_axis import even_points, patients_axis, rug, widen
from cutzoo.present.plots.trace import plot_trace

CURVE_POINTS, BINS = 300, 70
CURVE, CUT = canvas.COLOURS[:2]


def plot_curve(result: EqualHR, ax: Axes | None = None) -> Axes:
    """The smooth hazard ratio with its 95% band, and any cuts with their 95% intervals."""
    ax = canvas.panel(ax)
    values = _frame(ax, result)
    points = even_points(ax, CURVE_POINTS)
    estimate, lower, upper = result.curve(points).to_numpy().T
    (line,) = ax.plot(points, estimate, color=CURVE, linewidth=1.8)
    canvas.shade(ax, points, lower, upper, CURVE)
    ax.axhline(1, color=canvas.MUTED, linewidth=0.8, zorder=0)
    rug(ax, values)
    entries = [(line, "Smooth curve")]
    if result.rules:
        cuts = result.cutpoints()
        places = result.rules[0].cuts
        heights = result.curve(places)["estimate"]
        (level,) = ax.plot(places, heights, "o--", color=CUT, markersize=5, linewidth=1)
        for low, high in cuts[["lower", "upper"]].dropna().to_numpy():
            ax.axvspan(low, high, color=CUT, alpha=0.1, linewidth=0)
        entries.append((level, "Cuts at {} and {}".format(*result.rules[0].printed)))
    ax.set_yscale("log")
    # The band may run off the page where there are few patients; the curve may not.
    ax.set_ylim(
        max(lower.min(), estimate.min() / 2) / 1.15, min(upper.max(), estimate.max() * 2) * 1.15
    )
    canvas.ratio_ticks(ax.yaxis)
    ax.set_ylabel("Hazard ratio vs the average")
    shape = {"none": "No U shown", "U": "U"}.get(result.shape, "Inverted U")
    title = f"{shape}: {p_words(result.p_monotone)} against a monotone curve"
    widen(ax)
    canvas.legend_above(ax, entries, title)
    return ax


def _frame(ax: Axes, result: EqualHR) -> np.ndarray:
    """Lay out the marker's axis, and return the sorted values that it shows."""
    values = result.cohort.table[result.marker].to_numpy(float)
    cuts = np.append(result.places, [rule.cuts for rule in result.rules])
    return patients_axis(ax, values, result.marker, cuts)


def plot_cuts(result: EqualHR, ax: Axes | None = None) -> Axes:
    """The two cuts and the curve's turning point, over the resamples or the posterior."""
    ax = canvas.panel(ax, height=3.2)
    _frame(ax, result)
    edges, entries = even_points(ax, BINS + 1), []
    names = ["Low cut", "High cut", "Lowest hazard" if result.shape == "U" else "Highest hazard"]
    for name, draws, colour in zip(names, result.drawn_places.T, canvas.COLOURS, strict=False):
        shares = np.histogram(draws, edges)[0] / len(draws)
        entries.append((ax.stairs(shares, edges, fill=True, color=colour, alpha=0.6), name))
    for cut in result.rules[0].cuts:
        ax.axvline(cut, color=canvas.INK, linewidth=0.8, linestyle="dashed")
    ax.set_ylabel("Share of resamples" if result.posterior is None else "Posterior probability")
    canvas.legend_above(ax, entries)
    return ax


def plot_search(result: EqualHR, ax: Axes | None = None) -> Axes:
    """Each candidate pair, drawn from its low to its high cut at the height of its AIC."""
    ax = canvas.panel(ax)
    _frame(ax, result)
    pairs = result.candidates()
    excess = pairs["aic"] - pairs["aic"].min()
    ax.hlines(excess, pairs["low"], pairs["high"], color=CURVE, linewidth=0.3, alpha=0.4)
    ax.plot(pairs[["low", "high"]], excess, "o", color=CURVE, markersize=2.5)
    (best,) = ax.plot(result.rules[0].cuts, [0, 0], "o-", color=CUT, markersize=5)
    ax.set_ylabel("AIC above the least")
    canvas.legend_above(ax, [(best, "Chosen pair")])
    return ax


def plot_survival(result: EqualHR, ax: Axes | None = None, **options: Any) -> Axes:
    """Observed survival in the three groups, with the numbers at risk."""
    return curves.plot_findings(result, result.cohort.groups_by_arm(*result.rules), ax, **options)


def plots_of(result: EqualHR) -> canvas.Plots:
    return {
        "curve": plot_curve,
        "survival": plot_survival if result.rules else None,
        "effects": forest.plot_effects if result.rules else None,
        "cuts": plot_cuts if len(result.drawn_places) else None,
        "search": plot_search if len(result.candidate_cuts) else None,
        "trace": plot_trace if result.posterior else None,
    }
