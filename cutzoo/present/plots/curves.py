"""Observed survival: by group with a risk table, under fitted curves, and as total time on test."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from cutzoo.arrays import Floats, Ints
from cutzoo.data.cohort import Cohort
from cutzoo.data.formula import Term, Variable, variables_of
from cutzoo.data.groups import Grouping
from cutzoo.data.marks import unmarked
from cutzoo.data.outcome import Outcome
from cutzoo.data.rules import Rule
from cutzoo.errors import DataError
from cutzoo.present.labels import labelled, labels_in_use
from cutzoo.present.plots import canvas
from cutzoo.present.plots.findings import findings
from cutzoo.present.plots.risk_table import RiskTable, Row
from cutzoo.present.plots.time_frame import TimeFrame
from cutzoo.results.result import Grouped, Result
from cutzoo.results.wording import time_name
from cutzoo.survival.kaplan_meier import total_time_on_test
from cutzoo.survival.observed import curve_name, first_stable_time, observed_curve

# Times in; survival out, as draws by times or as one curve.
FittedSurvival = Callable[[Floats], Floats]

GRID_POINTS = 120
MOST_CENSORING_MARKS = 400
MOST_GROUPS, MOST_GROUPS_WITH_BANDS = 6, 4
LONGEST_ROW_LABEL = 24


def time_label(cohort: Cohort) -> str:
    return labels_in_use()(time_name(cohort))


def by_horizon(cohort: Cohort, horizon: float) -> str:
    """As in "by time 60", or "by 60 (Months)" once a label has given the time its unit."""
    if (label := time_label(cohort)) == unmarked(time_name(cohort)):
        return f"by time {horizon:g}"
    return f"by {horizon:g} ({canvas.plain(label)})"


def plot_grouping(cohort: Cohort, grouping: Grouping, ax: Axes | None, **options: Any) -> Axes:
    """`plot_groups` for a cohort's own rows and time."""
    options.setdefault("time_label", time_label(cohort))
    return plot_groups(cohort.outcome, *grouping, ax, **options)


def grouping_by(
    cohort: Cohort, terms: Sequence[Term], by: str, rules: Sequence[Rule] = ()
) -> Grouping:
    """The groups of a model's column: by its rule or its fixed cut, or else its values."""
    variables = sorted(variables_of(terms), key=lambda each: bool(each.at))
    ways: dict[str, Rule | Variable] = {each.column: each for each in variables}
    ways |= {rule.column: rule for rule in rules}
    if by not in ways:
        raise DataError(f"by= must be a column of the model ({', '.join(ways)}), not {by!r}.")
    grouping = Grouping.of(cohort.table, ways[by])
    if len(grouping.labels) > MOST_GROUPS:
        raise DataError(
            f"Column '{by}' has {len(grouping.labels):,} values; by= takes {MOST_GROUPS}."
        )
    return grouping


def plot_rules(
    result: Grouped, ax: Any = None, marker: str | None = None, **options: Any
) -> list[Axes]:
    """Observed survival in the groups of each rule, with 95% bands and the numbers at risk."""
    rules = [rule for rule in result.rules if marker in (None, rule.column)]
    if not rules:
        raise DataError(f"The model has no cut in column '{marker}'.")
    axes = canvas.panels(ax, len(rules), columns=1, height=5.4)
    for each, rule in zip(axes, rules, strict=True):
        own = {"title": "\n".join(findings(result, rule))} | options
        plot_grouping(result.cohort, result.cohort.groups_by_arm(rule), each, **own)
    return axes


def plot_findings(result: Result, grouping: Grouping, ax: Axes | None, **options: Any) -> Axes:
    """`plot_grouping` under the result's own ratios and p-value."""
    options.setdefault("title", "\n".join(findings(result)))
    return plot_grouping(result.cohort, grouping, ax, **options)


def plot_groups(
    outcome: Outcome,
    group: Ints,
    labels: Sequence[str],
    ax: Axes | None = None,
    *,
    group_names: Sequence[str] | Mapping[str, str] | None = None,
    title: str = "",
    fitted: Sequence[FittedSurvival] | None = None,
    bands: bool | None = None,
    risk_table: bool = True,
    **options: Any,
) -> Axes:
    """Observed survival in each group, above the numbers at risk, all in one Axes.

    Parameters
    ----------
    group, labels
        Each row's position in `labels`. A group without rows is left out.
    group_names
        In place of the labels, also in the title: one for each, or a mapping from some.
    fitted
        For each label, a model's survival for that group, drawn with its band.
    bands
        Whether to shade the Kaplan-Meier limits; by default for a few groups and no model.
    **options
        Those of `TimeFrame`.
    """
    frame, names = TimeFrame(**options), _names(labels, group_names)
    rises, title = frame.rises(outcome), _renamed(title or "", names)
    labels = [names[labelled(label)] for label in labels]
    members = {
        int(index): outcome.take(np.flatnonzero(group == index)) for index in np.unique(group)
    }
    lines = len(title.splitlines()) + (len(members) + 1) * risk_table
    ax = canvas.panel(ax, height=4.0 + 0.2 * lines)
    start = max(first_stable_time(part) for part in members.values())
    if bands is None:
        bands = fitted is None and len(members) <= MOST_GROUPS_WITH_BANDS
    numbered = risk_table and max(len(labels[index]) for index in members) > LONGEST_ROW_LABEL

    entries, rows = [], []
    for number, (index, part) in enumerate(members.items(), start=1):
        style = canvas.line_style(index)
        line = _draw_observed(
            ax, part, start, bands, rises, linewidth=1.1 if fitted else 1.6, **style
        )
        if fitted:
            _draw_fitted(ax, fitted[index], part, start, rises, color=style["color"], alpha=0.6)
        label = f"{number}: {labels[index]}" if numbered else labels[index]
        entries.append((line, label))
        rows.append(Row(f"Group {number}" if numbered else label, style["color"], part))

    frame.apply(ax, outcome, start)
    if risk_table:
        RiskTable(ax, rows)
    canvas.legend_above(ax, entries, title)
    return ax


def _names(
    labels: Sequence[str], given: Sequence[str] | Mapping[str, str] | None
) -> dict[str, str]:
    """Each group's name, by its label as a figure would otherwise show it."""
    names = {label: label for label in map(labelled, labels)}
    if given is None:
        return names
    if isinstance(given, Mapping):
        if set(given) <= set(labels):
            return names | {labelled(label): str(name) for label, name in given.items()}
    elif np.shape(given) == (len(labels),):
        return dict(zip(map(labelled, labels), map(str, given), strict=True))
    raise DataError(
        f"group_names= takes a name for each of these {len(labels)} groups, or a mapping from some "
        f"of them: {', '.join(map(repr, labels))}."
    )


def _renamed(text: str, names: dict[str, str]) -> str:
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<![\w.])(?:{either})(?![\w.])", lambda found: names[found[0]], text)


def plot_fitted(
    outcome: Outcome,
    fitted: Mapping[str, FittedSurvival],
    ax: Axes | None = None,
    *,
    title: str = "",
    **options: Any,
) -> Axes:
    """Named fitted curves, with bands if they are draws, over Kaplan-Meier or Turnbull's curve."""
    frame = TimeFrame(**options)
    ax, start, rises = canvas.panel(ax), first_stable_time(outcome), frame.rises(outcome)
    observed = _draw_observed(
        ax, outcome, start, False, rises, color=canvas.INK, linewidth=1.1, zorder=3
    )
    entries = [(observed, curve_name(outcome))]
    for index, (label, survival) in enumerate(fitted.items()):
        entries.append(
            (_draw_fitted(ax, survival, outcome, start, rises, **canvas.line_style(index)), label)
        )
    frame.apply(ax, outcome, start)
    canvas.legend_above(ax, entries, title or "")
    return ax


def spread_rows(score: Floats, most: int) -> Ints:
    """Up to `most` rows, evenly spread over the ranks of `score`, to stand for all in a mean."""
    count = min(len(score), most)
    places = (np.arange(count) + 0.5) * len(score) / count
    return np.argsort(score, kind="stable")[places.astype(int)]


def plot_overall(
    cohort: Cohort, fitted: Mapping[str, FittedSurvival], ax: Axes | None, **options: Any
) -> Axes:
    """`plot_fitted` for a cohort's own rows and time."""
    options.setdefault("time_label", time_label(cohort))
    return plot_fitted(cohort.outcome, fitted, ax, **options)


def plot_total_time_on_test(result: Result, ax: Axes | None = None) -> Axes:
    """The scaled total time on test, which shows the hazard's shape without a model."""
    ax, outcome = canvas.panel(ax), result.cohort.outcome
    start = first_stable_time(outcome)
    events, exposure = total_time_on_test(observed_curve(outcome, start), start)
    ax.plot([0, 1], [0, 1], color=canvas.MUTED, linestyle="dashed", linewidth=1)
    ax.plot(events, exposure, color=canvas.COLOURS[0], linewidth=1.8)
    hint: dict[str, Any] = {"color": canvas.MUTED, "fontsize": 9}
    ax.text(0.03, 0.97, "Concave: rising hazard", va="top", **hint)
    ax.text(0.97, 0.03, "Convex: falling hazard", ha="right", **hint)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Share of events", ylabel="Scaled total time on test")
    return ax


def _draw_observed(
    ax: Axes, outcome: Outcome, start: float, bands: bool, rises: bool, **style: Any
) -> Artist:
    curve = observed_curve(outcome, start)
    times = np.concatenate(
        [[start], np.column_stack([curve.onset, curve.time]).ravel(), [curve.end]]
    )
    (line,) = ax.plot(times, _shown(np.repeat(np.append(1.0, curve.survival), 2), rises), **style)
    if outcome.has_intervals:
        return line
    colour = style["color"]
    if bands:
        lower, upper = np.repeat(curve.lower, 2), np.repeat(curve.upper, 2)
        canvas.shade(ax, times[2:], _shown(lower, rises), _shown(upper, rises), colour)
    censored = np.unique(
        outcome.left[~(outcome.event | outcome.competing) & (outcome.left > start)]
    )
    if censored.size <= MOST_CENSORING_MARKS:
        ax.plot(
            censored,
            _shown(curve.at(censored), rises),
            "|",
            color=colour,
            markersize=4,
            markeredgewidth=0.6,
        )
    return line


def _draw_fitted(
    ax: Axes, survival: FittedSurvival, outcome: Outcome, start: float, rises: bool, **style: Any
) -> Artist:
    end = outcome.last_seen.max()
    # Models work on log time, so the grid starts just after 0.
    times = np.linspace(max(start, end * 1e-9), end, GRID_POINTS)
    draws = np.atleast_2d(survival(times))
    return canvas.band(
        ax, times, _shown(draws / draws[:, :1] if start > 0 else draws, rises), **style
    )


def _shown(survival: Floats, rises: bool) -> Floats:
    return 1 - survival if rises else survival
