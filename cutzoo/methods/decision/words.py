"""What a decision says: its paragraph, warnings, tables and methods."""

from typing import Any

import numpy as np

from cutzoo.data.marks import named
from cutzoo.fitting.accuracy import per_hundred
from cutzoo.fitting.cuts import rule_table
from cutzoo.results.comparison import LEAD
from cutzoo.results.printout import GROUPS, Table, curve_table, format_cut
from cutzoo.results.wording import listed, model_terms

Decision = Any  # a DecisionThreshold, whose module imports this one
SHAPES = {
    "line": "a line",
    "bend": "two joined lines",
    "spline": "a penalized spline",
    "step": "a step",
}
BEYOND = {"inf": "above every patient", "-inf": "below every patient"}
WIDE_ZONE = 0.8  # of the patients


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _percents(row: Any) -> str:
    return "{} ({} to {})".format(*map(_percent, row))


def _subject(result: Decision) -> str:
    """What the curve along the marker is of."""
    for name, arms in result.mixture.arms.items():
        control, treated = (arm if isinstance(arm, str) else f"{arm:g}" for arm in arms)
        arm = f"{named(name)} = {treated}"
        return f"the fall in risk by time {result.horizon:g} with {arm} against {control}"
    return f"the risk by time {result.horizon:g}"


def _aim(result: Decision) -> str:
    if result.aim == "youden":
        return "Youden's index is highest"
    if result.aim in ("sensitivity", "specificity"):
        return (
            f"the {result.aim} for an event by time {result.horizon:g} is {_percent(result.target)}"
        )
    return f"{_subject(result)} reaches {_percent(result.target)}"


def instruction(result: Decision) -> str:
    groups = " or ".join(map(named, result.flagged))
    return f"{'Treat' if result.aim == 'benefit' else 'Act'} where {groups}"


def title(result: Decision) -> str:
    if result.rules:
        return f"Decision threshold. {instruction(result)}"
    return f"No decision threshold in {named(result.marker)}"


def explain(result: Decision) -> str:
    level, sentences = _percent(result.level), [_threshold(result)]
    if result.aim == "youden":
        sentences.append(
            "No aim was given. Youden's index assumes that acting is worthwhile at exactly the "
            f"cohort's overall risk, {level}; if the clinic would act at another, give risk=."
        )
    elif result.aim in ("sensitivity", "specificity") and result.rules:
        sentences.append(f"That amounts to acting at a risk of about {level}.")
    sentences.append(_zone(result))
    if adjusters := result.mixture.adjusters:
        sentences.append(
            f"This is for everybody alike, averaged over {listed(adjusters)}. Each patient "
            f"has a threshold of their own for {level}, which cutpoints(data) gives."
        )
    if start := result.cohort.outcome.entry.min():
        sentences.append(f"Risks are of patients free of the event at the first entry, {start:g}.")
    if result.cohort.outcome.has_competing:
        sentences.append("Risks are cumulative incidences, from models of both kinds of event.")
    if result.rules:
        sentences.append("The threshold follows from the aim; it need be no step in the biology.")
    return " ".join(sentences)


def _threshold(result: Decision) -> str:
    marker, level = named(result.marker), _percent(result.level)
    if not result.rules and result.aim in ("sensitivity", "specificity"):
        whom = "everybody" if result.flagged else "nobody"
        return (
            f"No threshold in {marker} gives a {result.aim} of {_percent(result.target)}, short of "
            f"flagging {whom}: too many patients share its most extreme value."
        )
    middle = np.median(result.curve_draws, axis=0)
    if not result.rules:
        always = bool(result.flagged)
        value = result.grid.values[middle.argmin() if always else middle.argmax()]
        return (
            f"As estimated, {_subject(result)} {'always exceeds' if always else 'never reaches'} "
            f"{level} among these patients, so there is no threshold: it is "
            f"{'lowest' if always else 'highest'} at {marker} = {value:.4g}, where it is "
            f"{_percents(result.curve([value]).iloc[0])}. The best guess is to act on "
            f"{'everybody' if always else 'nobody'}."
        )
    places = " and ".join(
        "{} (95% interval {} to {})".format(*(BEYOND.get(text, text) for text in format_cut(row)))
        for row in _cuts(result).to_numpy()
    )
    text = f"{instruction(result)}: {_aim(result)} at {marker} = {places}."
    if len(result.rules[0].cuts) > 1:
        return f"{text} The curve crosses {level} twice, so one cut will not do."
    crossings = np.count_nonzero(np.diff(middle >= result.level))
    if crossings > 1 and result.aim not in ("sensitivity", "specificity"):
        text += f" The curve crosses {level} again, but too unsurely for a second cut."
    return text


def _cuts(result: Decision) -> Any:
    return rule_table(result.cohort, result.rules, result.cutpoints())


def _zone(result: Decision) -> str:
    zone = result.zone()
    if zone.empty:
        return f"At every patient's {named(result.marker)}, the data say whether to act."
    stretches = " or ".join(
        f"{low:.4g}" if low == high else f"from {low:.4g} to {high:.4g}"
        for low, high, _ in zone.to_numpy()
    )
    return (
        f"The data cannot say whether to act where {named(result.marker)} is {stretches}, as it is "
        f"in {_percent(zone['share'].sum())} of the patients."
    )


def alerts(result: Decision) -> list[str]:
    found = [
        f"Shape '{name}': {alert}"
        for name, fit in result.fits.items()
        for alert in fit.convergence_alerts()
    ]
    if result.rules and result.zone()["share"].sum() > WIDE_ZONE:
        found.append(
            f"The data do not locate a threshold in {named(result.marker)}: for most patients they "
            "cannot say whether to act. Do not report the estimate without its interval."
        )
    figures = result.figures()
    if result.rules and figures is not None and figures.loc["auc", "lower"] <= 0.5:
        found.append(
            f"{named(result.marker)} is not shown to tell who has the event by time "
            f"{result.horizon:g}: the interval of its AUC reaches 0.5, so the rule may be no "
            "better than chance."
        )
    return found


def blocks(result: Decision) -> list[str | Table]:
    subject, effects, figures = _subject(result), result.effects(), result.figures()
    subject = f"T{subject[1:]}"
    found: list[str | Table] = [result.marked_explanation()]
    if result.rules:
        found += [
            Table("cutpoints", "The threshold, with its 95% interval", _cuts(result)),
            Table("groups", GROUPS, result.groups()),
            Table("effects", f"{subject} in each group, by the model", effects),
            _per_hundred(result),
        ]
    if result.rules and figures is not None:
        caption = (
            f"Accuracy by time {result.horizon:g}, less the optimism of the choice; 95% intervals"
        )
        found.append(Table("accuracy", caption, result.accuracy()))
    weights = ", ".join(f"{name} {weight:.0%}" for name, weight in result.weights.items())
    return [
        *found,
        curve_table("curve", f"{subject} along {named(result.marker)}", result.curve()),
        f"The shapes' weights: {weights}. Seed {result.seed}.",
    ]


def key_sentences(result: Decision) -> list[str]:
    return [f"The threshold is where {_aim(result)}.", _per_hundred(result)] if result.rules else []


def _per_hundred(result: Decision) -> str:
    if (figures := result.figures()) is None:
        return _treated_per_hundred(result)
    return per_hundred(figures, result.horizon, result.level)


def _treated_per_hundred(result: Decision) -> str:
    values, counts = result.grid
    flag = result.crossing.flags(result.crossing.estimate, values)
    prevented, forgone = (
        "{:.1f} ({:.1f} to {:.1f})".format(*np.percentile(draws, [50, 2.5, 97.5]))
        for draws in (100 * result.curve_draws @ (counts * f / counts.sum()) for f in (flag, ~flag))
    )
    treated = round(100 * result.flag.mean())
    return (
        f"Per 100 patients the rule treats {treated}, which by the model prevents {prevented} "
        f"events by time {result.horizon:g}. Treating the other {100 - treated} too would prevent "
        f"{forgone} more. These are effects of the treatment only if it was randomised, or the "
        "adjusters hold all that decided it."
    )


def methods(result: Decision, patients: str) -> str:
    weights = ", ".join(f"{SHAPES[name]} ({w:.2f})" for name, w in result.weights.items())
    sentences = [
        f"We sought the value of {named(result.marker)} at which {_aim(result)}, in {patients} "
        f"(cutzoo {result.version}, Stan). Bayesian piecewise exponential models with "
        f"{model_terms(result.cohort)} were fitted to the follow-up until time {result.horizon:g}. "
        "Their draws were mixed with pseudo-BMA weights from leave-one-out cross-validation, in "
        f"which a line or step began {LEAD:g} behind: {weights}. Each draw's curve gave a "
        "threshold; we report that of the median curve, with the draws' equal-tailed 95% interval."
    ]
    if adjusters := result.mixture.adjusters:
        sentences.append(
            f"The curve was averaged over {listed(adjusters)} in patients near each value."
        )
    if result.aim != "benefit":
        intervals = result.cohort.outcome.has_intervals
        sentences.append(
            f"Accuracy came from each group's {'Turnbull' if intervals else 'Aalen-Johansen'} "
            "risk, less the optimism of the choice, which was estimated by leaving each patient "
            "out of the posterior by importance sampling."
        )
    fit = result.posterior
    return " ".join(
        [*sentences, f"For the heaviest shape: {fit.prior_sentence()}", fit.convergence_sentence()]
    )
