"""The printout of `equal_hr`, its reason and its methods paragraph."""

from typing import TYPE_CHECKING

import pandas as pd

from cutzoo import __version__
from cutzoo.methods.equal_hr.estimates import ALPHA, FEWEST_RESAMPLES
from cutzoo.methods.printout import Printout, Table, format_p
from cutzoo.survival.u_shape.arms import FEWEST_EVENTS
from cutzoo.survival.u_shape.pairs import LEAST_RATIO, TAIL_SHARE

if TYPE_CHECKING:
    from cutzoo.methods.equal_hr.result import EqualHR

SHAPES = {1: "U", -1: "inverted U"}
MOST_FAILED_SHARE = 0.05
HAZARD_RATIOS = "above 1 means earlier events, which is worse"


def reason(result: "EqualHR") -> str:
    marker, ends, level = result.marker, result.ends, result.alpha
    test = f"{format_p(result.p_monotone)} against a monotone curve"
    shape = "a U" if ends.sign == 1 else "an inverted U"
    if result.rules and result.p_monotone > ALPHA:
        return f"{marker} is cut as {shape} only because alpha is {level:g} ({test})."
    if result.rules:
        slopes = "falls and then rises" if ends.sign == 1 else "rises and then falls"
        return f"The curve is {shape}: the hazard {slopes} along {marker} ({test})."
    if result.p_monotone <= level:
        found = "the smooth curve has no pair of equal hazard between its 5th and 95th percentiles"
        if result.posterior is not None:
            found = f"most of the posterior's curves are not {shape}"
        return f"No cuts are given: {found} ({test})."
    if result.n_events < 2 * FEWEST_EVENTS:
        return (
            f"No cuts are given: there are too few events ({result.n_events}) to show two slopes."
        )
    rises = min(ends.low.drops, ends.high.climbs)
    falls = min(ends.low.climbs, ends.high.drops)
    if result.p_value > level:
        found = f"{marker} has no clear effect on the hazard"
        test = f"{format_p(result.p_value)} against no effect"
    elif min(rises, falls) <= level:
        shown, absent = ("rises", "fall") if rises < falls else ("falls", "rise")
        found = f"the hazard {shown} with {marker}, and shows no clear {absent} at either end"
    else:
        found = f"the hazard does not clearly slope in opposite ways at the two ends of {marker}"
    return f"No cuts are given, because the curve is not shown to be a U: {found} ({test})."


def comparisons(result: "EqualHR") -> list[str]:
    """What each row of `effects()` compares."""
    low, middle, high = result.rules[0].labels
    return [f"{low} vs {middle}", f"{high} vs {middle}", *result.cohort.design.comparisons]


def describe_result(result: "EqualHR") -> Printout:
    tests = pd.DataFrame(
        {"p_value": [result.p_value, result.p_nonlinear, result.p_monotone]},
        ["no effect", "a straight line", "a monotone curve"],
    )
    blocks: list[str | Table] = [
        f"{result.cohort.formula}\n{result.cohort.describe()}",
        result.reason,
    ]
    if result.posterior is not None:
        blocks.append(
            f"The posterior probability of a U is {result.probability_u:.3f}, and of an inverted "
            f"U {result.probability_inverted_u:.3f}."
        )
    if result.rules:
        blocks += _tables(result)
    blocks += [Table("tests", "Tests of the curve, against each simpler form", tests)]
    if not result.rules:
        blocks.append("plot() shows the curve; assess_threshold asks whether one cut would serve.")
    blocks.append(_how(result))
    title = f"Cuts of equal hazard, by {'search' if result.posterior is None else 'posterior'}"
    return Printout(title, tuple(_alerts(result)), tuple(blocks))


def _tables(result: "EqualHR") -> list[str | Table]:
    if result.posterior is not None:
        kind = "posterior median and 95% interval"
    else:
        kind = "95% bootstrap interval" if len(result.estimates.draws) else "no bootstrap interval"
    extreme = "lowest" if result.shape == "U" else "highest"
    return [
        Table("cutpoints", f"Cuts, with {kind}", result.cutpoints()),
        Table("nadir", f"Where the hazard is {extreme}", result.nadir()),
        Table("groups", "Groups at those cuts", result.cohort.count_groups(result.rules)),
        Table(
            "effects",
            f"Hazard ratios with 95% intervals; {HAZARD_RATIOS}. `estimate` is corrected for the "
            "choice of cuts, and `apparent` is not",
            result.effects().assign(comparison=comparisons(result)),
        ),
        "The cuts summarise a smooth curve: the hazard need not jump at them.",
    ]


def _how(result: "EqualHR") -> str:
    found = result.estimates
    if result.posterior is not None:
        from cutzoo.posterior.summary import convergence_sentence

        return f"{convergence_sentence(result.summary(), result.idata)} Seed {result.seed}."
    text = f"AIC gave the spline {result.degrees_of_freedom:.1f} degrees of freedom."
    if result.rules:
        text += f" The cuts are the best of {len(found.candidates)} pairs."
    if count := len(found.draws) + found.n_failed:
        text += f" {count:,} resamples, {found.n_failed:,} without a pair. Seed {result.seed}."
    return text


def _alerts(result: "EqualHR") -> list[str]:
    alerts: list[str] = []
    found = result.estimates
    if result.posterior is not None:
        from cutzoo.posterior.summary import convergence_alerts

        alerts += convergence_alerts(result.summary(), result.idata)
    if result.rules and result.p_monotone > ALPHA:
        alerts.append("The data do not show a U, so these cuts may mark nothing but noise.")
    if result.rules and result.posterior is None and len(found.draws) < FEWEST_RESAMPLES:
        alerts.append(
            f"With fewer than {FEWEST_RESAMPLES} resamples the cuts have no sound intervals, and "
            "the hazard ratios are only partly corrected for the search."
        )
    if result.rules and max(result.ends.p_u, result.ends.p_inverted_u) <= ALPHA:
        alerts.append("The curve turns more than once, so two cuts do not describe all of it.")
    if found.n_failed > MOST_FAILED_SHARE * (len(found.draws) + found.n_failed):
        alerts.append(
            f"{found.n_failed:,} resamples had no pair of equal hazard. The intervals of the cuts "
            "come from the others, and are too narrow."
        )
    if result.p_proportional < 0.01:
        alerts.append(
            f"The groups' hazard ratios change over time (Schoenfeld test, "
            f"{format_p(result.p_proportional)}), so each is an average over the follow-up."
        )
    return alerts


def describe_methods(result: "EqualHR") -> str:
    marker, found = result.marker, result.estimates
    sentences = [
        f"We modelled the log hazard along {marker} by a penalized cubic spline, in "
        f"{result.cohort.formula}, for {result.n_rows:,} patients with {result.n_events:,} events "
        f"(cutzoo {__version__})."
    ]
    if result.posterior is None:
        sentences.append(
            f"The model was Cox's, with {result.ties.capitalize()}'s ties and the smoothing of "
            f"least AIC ({result.degrees_of_freedom:.1f} degrees of freedom)."
        )
    else:
        sentences.append(
            "The model had a piecewise constant baseline, and was sampled in Stan. A drawn curve "
            f"counted as a U if its hazard {TAIL_SHARE:.1%} into each tail of {marker} was over "
            f"{LEAST_RATIO} times its least."
        )
    sentences += [
        f"Cuts required slopes of opposite sign at the two ends of {marker}, each at a two-sided "
        f"level of {result.alpha:g}, adjusted for the choice of range.",
        result.reason,
    ]
    if result.rules:
        sentences.append(
            "Candidate pairs of cuts lay where the curve crossed each of its 5th to 95th "
            "percentiles."
        )
        if result.posterior is None:
            sentences.append("We kept the pair whose three groups had the least AIC.")
            if len(found.draws):
                sentences.append(
                    f"Intervals for the cuts are percentiles of {len(found.draws):,} bootstrap "
                    "resamples, each repeating the smoothing and the search."
                )
        else:
            sentences.append(
                "On each curve that was a U we kept the pair of greatest expected likelihood, and "
                "we report posterior medians with equal-tailed 95% intervals."
            )
        correction = "averaged over the pairs"
        if result.posterior is None and len(found.draws) >= FEWEST_RESAMPLES:
            correction = "less the optimism of the search, as measured in the resamples"
        sentences.append(
            "Hazard ratios against the middle group come from Cox models with a Normal(0, 1) prior "
            f"on each log ratio, {correction}."
        )
    return " ".join([*sentences, _how(result)])
