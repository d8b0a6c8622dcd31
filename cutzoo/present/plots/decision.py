"""Figures of a decision threshold."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from cutzoo.methods.decision import DecisionThreshold
from cutzoo.methods.decision.words import instruction
from cutzoo.present.labels import labels_in_use
from cutzoo.present.plots import accuracy, canvas, curves
from cutzoo.present.plots.marker_axis import patients_axis, rug, widen


def plot_risk(result: DecisionThreshold, ax: Axes | None = None) -> Axes:
    """The risk by the horizon along the marker, with its 95% band and the threshold."""
    ax = _draw_curve(result, ax, "Risk")
    accuracy.draw_observed_risks(ax, result.cohort, result.values, result.horizon)
    ax.set_ylim(bottom=0)
    canvas.legend_above(ax)
    return ax


def plot_benefit(result: DecisionThreshold, ax: Axes | None = None) -> Axes:
    """The treatment's fall in risk along the marker, with its 95% band and the threshold."""
    ax = _draw_curve(result, ax, "Fall in risk with treatment")
    ax.axhline(0, color=canvas.INK, linewidth=0.6)
    canvas.legend_above(ax)
    return ax


def _draw_curve(result: DecisionThreshold, ax: Axes | None, label: str) -> Axes:
    ax = canvas.panel(ax)
    keep = result.cutpoints().to_numpy(float).ravel()
    rug(ax, patients_axis(ax, result.values, result.marker, keep[np.isfinite(keep)]))
    canvas.band(ax, result.grid.values, result.curve_draws, label="Posterior")
    ax.axhline(result.level, **accuracy.GUIDE)
    for index, (low, high, _) in enumerate(result.zone().to_numpy()):
        name = "" if index else "The data cannot say"
        ax.axvspan(low, high, color=canvas.MUTED, alpha=0.12, zorder=0, label=name)
    for rule in result.rules:
        for index, cut in enumerate(rule.cuts):
            name = "" if index else canvas.plain(labels_in_use()(instruction(result)))
            ax.axvline(cut, color=canvas.COLOURS[1], label=name)
    ax.set_ylabel(textwrap.fill(f"{label} {curves.by_horizon(result.cohort, result.horizon)}", 45))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    widen(ax)
    return ax


def plot_roc(result: DecisionThreshold, ax: Axes | None = None) -> Axes:
    """The marker's ROC curve at the horizon, and the rule with its 95% limits."""
    return accuracy.draw_roc(ax, result.cohort, result.score, result.horizon, result.figures())


def plot_decision_curve(result: DecisionThreshold, ax: Axes | None = None) -> Axes:
    """Net benefit at each risk at which one might act. That of the predicted risk is apparent."""
    cohort, predicted = result.cohort, result.mixture.mean_risk(result.cohort.table)
    return accuracy.draw_decision_curve(
        ax, cohort, result.horizon, result.figures(), risk=result.level, predicted=predicted
    )


def plot_calibration(result: DecisionThreshold, ax: Axes | None = None) -> Axes:
    """Observed against predicted risk in bands of the fitted patients, with 95% limits."""
    predicted = np.round(result.mixture.mean_risk(result.cohort.table), 12)  # ties stay ties
    return accuracy.draw_calibration(ax, result.cohort, predicted, result.horizon)


def plots_of(result: DecisionThreshold) -> canvas.Plots:
    own: canvas.Plots = {"benefit": plot_benefit}
    if result.aim != "benefit":
        own = {"risk": plot_risk, "roc": plot_roc, "decision_curve": plot_decision_curve}
    survival = curves.plot_rules if result.rules else None
    return own | {"calibration": plot_calibration, "survival": survival}
