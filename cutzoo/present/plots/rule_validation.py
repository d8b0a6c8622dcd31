"""Figures of a frozen rule in an outside cohort."""

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from cutzoo.present.plots import canvas, curves, forest

if TYPE_CHECKING:
    from cutzoo.methods.validation import RuleValidation


def plot_survival(result: "RuleValidation", ax: Any = None) -> list[Axes]:
    """Observed survival in the rule's groups, in the outside cohort, with the numbers at risk."""
    cohort, time = result.cohort, result.cohort.formula.response.time
    axes = canvas.panels(ax, len(result.rules), columns=1, height=4.8)
    for each, rule in zip(axes, result.rules, strict=True):
        group = rule.group(cohort.table[rule.column])
        curves.plot_groups(cohort.outcome, group, rule.labels, each, time_label=time)
    return axes


def plot_effects(result: "RuleValidation", ax: Axes | None = None) -> Axes:
    """Hazard ratios in the outside cohort, with their 95% intervals."""
    effects, groups = result.effects(), tuple(result.groups().index)
    pairs = zip(effects.index, result.comparisons, strict=True)
    labels = [text if text.startswith(groups) else name for name, text in pairs]
    return forest.plot_forest(effects, ax, labels=labels)


PLOTS = {"survival": plot_survival, "effects": plot_effects}
