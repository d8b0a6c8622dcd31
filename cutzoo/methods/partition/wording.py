"""A partition in words: its printout, and its paragraph for a paper."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cutzoo import __version__
from cutzoo.data.cohort import Cohort
from cutzoo.methods.printout import Printout, Table, format_cell, format_p

if TYPE_CHECKING:
    from cutzoo.methods.partition.result import Partition

NOT_PROPORTIONAL = 0.01
FEWEST_EVENTS_PER_COEFFICIENT = 5
STRATA_AIC = (
    "As strata, more groups and more even ones always lower the AIC, because they shrink the risk "
    "sets. Judge by the Bayes factors."
)
CAPTIONS = {
    "comparators": "Other ways to cut. Lower AIC is better; the search flatters the optimum's",
    "number_of_groups": "How many groups? The Bayes factors pay for the search; AIC does not",
}


def adjusted_p(partition: "Partition") -> str:
    """A p-value at its floor is only an upper bound."""
    if not partition.permutations:
        return "no adjusted p (permutations=0)"
    text = format_p(partition.p_value)
    at_floor = partition.p_value * (partition.permutations + 1) < 1.5
    return f"adjusted {text.replace('=', '≤') if at_floor else text}"


def null_hypothesis(partition: "Partition") -> str:
    if partition.role == "strata":
        return "one baseline hazard for all"
    if partition.cohort.design.treatment is not None:
        return "one treatment effect for all, however prognostic the marker"
    return "no effect of " + " or ".join(rule.column for rule in partition.rules)


def describe_partition(partition: "Partition") -> Printout:
    role = "strata" if partition.role == "strata" else "a covariate"
    cuts = partition.cutpoints()
    rules = [rule.at_or_above(i) for rule in partition.rules for i in range(len(rule.cuts))]
    blocks: list[str | Table] = [
        f"{partition.cohort.formula}\n{partition.cohort.describe()}",
        f"{_search_sentence(partition)} Log partial likelihood {partition.log_likelihood:.2f}.",
        Table("cutpoints", "Cuts, with 95% intervals", cuts.assign(rule=rules)),
        Table("groups", "Groups", partition.groups()),
        *_effect_tables(partition),
        _test_paragraph(partition),
        *_bootstrap_paragraph(partition),
        *(Table(name, CAPTIONS[name], table) for name, table in partition.comparisons.items()),
        *([STRATA_AIC] if partition.comparisons and partition.role == "strata" else []),
        *_proportionality_paragraph(partition),
    ]
    title = f"Optimal partition in a Cox model, with the groups as {role}"
    return Printout(title, tuple(_alerts(partition)), tuple(blocks))


def _search_sentence(partition: "Partition") -> str:
    search = partition.search
    smoothed = ", once the profile is smoothed by a spline" if partition.smooth else ""
    return (
        f"Of {search.n_partitions:,.0f} partitions with at least {search.fewest:,} rows in each "
        f"group, this has {search.words}{smoothed}."
    )


def _effect_tables(partition: "Partition") -> Iterator[Table]:
    table = partition.effects().iloc[:, :4]
    table["comparison"] = [each.comparison for each in partition.contrasts]
    within = np.array([each.is_treatment_in_group for each in partition.contrasts], bool)
    caption = (
        "Hazard ratios, with 95% intervals; above 1 means earlier events. The estimate is "
        "corrected for the search, and the apparent ratio is not"
    )
    if len(table):
        yield Table("effects", caption, table[~within])
    if within.any():
        yield Table(
            "treatment_effects", "The treatment's hazard ratio in each group", table[within]
        )


def _test_paragraph(partition: "Partition") -> str:
    caution = (
        "An effect is not proof of a threshold: a smooth trend also has a best cut. "
        "assess_threshold tells them apart."
    )
    if not partition.permutations:
        return f"No test was made (permutations=0). {caution}"
    sentences = [
        f"Test of {null_hypothesis(partition)}, allowing for the search: {adjusted_p(partition)} "
        f"({partition.permutations:,} {partition.search.null_words}, seed {partition.seed})."
    ]
    if partition.p_value >= 0.05:
        sentences.append("The data do not clearly contradict that.")
    elif partition.search.model.has_interactions and partition.criterion != "interaction":
        sentences.append(
            "The test looks at every cut, and the treatment's effect may change most at another "
            "than this: see criterion='interaction'."
        )
    return " ".join([*sentences, caution])


def _bootstrap_paragraph(partition: "Partition") -> Iterator[str]:
    resamples = partition.bootstrap_cutpoints()
    found = resamples.dropna()
    if not len(resamples):
        return
    ranges = "; ".join(
        f"{name} {format_cell(low)} to {format_cell(high)}"
        for name, (low, high) in found.quantile([0.25, 0.75]).items()
    )
    failed = len(resamples) - len(found)
    yield (
        f"The search was repeated in {len(resamples):,} bootstrap resamples."
        + (f" The middle half of the cuts: {ranges}." if len(found) else "")
        + (f" {failed:,} had no events or allowed no partition." if failed else "")
    )


def _proportionality_paragraph(partition: "Partition") -> Iterator[str]:
    tests = partition.proportionality()["p_value"]
    if len(tests):
        failing = tests.index[:-1][tests.iloc[:-1] < NOT_PROPORTIONAL]
        doubt = (
            f" The ratio of {', '.join(failing)} seems to change with time." if len(failing) else ""
        )
        yield f"Schoenfeld test of proportional hazards: {format_p(tests.iloc[-1])}.{doubt}"


def _alerts(partition: "Partition") -> Iterator[str]:
    if (beyond := partition.beyond) is not None:
        cuts = pd.Series(beyond.cuts, partition.cut_names)
        where = ", ".join(f"{name} = {format_cell(cut)}" for name, cut in cuts.items())
        yield (
            f"The evidence lies beyond min_share={partition.min_share:g}: with probability "
            f"{beyond.probability:.2f} a group is smaller than the search allows, most likely at "
            f"{where}. Lower min_share, or use fit_cutpoints."
        )
    n_coefficients = partition.search.model.n_coefficients
    if partition.n_events < FEWEST_EVENTS_PER_COEFFICIENT * n_coefficients:
        yield (
            f"Events are few for the coefficients ({partition.n_events} for {n_coefficients}), so "
            "the p-value and the intervals are rough."
        )
    apparent = partition.effects()["apparent"]
    if apparent.isna().any():
        yield (
            f"The data cannot tell {', '.join(apparent.index[apparent.isna()])} from the other "
            "terms or the strata, so those hazard ratios rest on the prior."
        )
    groups = partition.groups()
    for label in groups.index[(groups["events"] == 0) & (groups["rows"] > 0)]:
        consequence = " Its corrected hazard ratio leans on the prior." * (
            partition.role != "strata"
        )
        yield f"The group {label} has no events.{consequence}"
    if (partition.role, partition.criterion) == ("strata", "partial-likelihood"):
        yield (
            "The stratified partial likelihood favours an even split of the events, whatever the "
            "marker does. The default criterion finds the cut."
        )


def model_words(cohort: Cohort, ties: str) -> str:
    """What follows "a Cox model" in a paper."""
    design = cohort.design
    adjusted = f" adjusted for {', '.join(design.names)}," if design.names else ""
    stratified = f" stratified by {', '.join(design.strata)}," if design.strata else ""
    return f"{adjusted}{stratified} with {ties.capitalize()}'s method for ties"


def describe_methods(partition: "Partition") -> str:
    search, design = partition.search, partition.cohort.design
    markers = " and ".join(f"{cut.column} (into {cut.n + 1} groups)" for cut in design.cuts)
    role = "as strata" if partition.role == "strata" else "as a covariate"
    sentences = [
        f"In {partition.n_rows:,} patients with {partition.n_events:,} events, we partitioned "
        f"{markers} and entered the groups {role} in a Cox model"
        f"{model_words(partition.cohort, partition.ties)}.",
        f"Among all partitions with at least {search.fewest:,} patients in each group, we chose "
        f"the one with {search.words}"
        + (", after smoothing its profile." if partition.smooth else "."),
    ]
    if partition.permutations:
        sentences.append(
            f"The p-value, for the null hypothesis of {null_hypothesis(partition)}, was adjusted "
            f"for the search by repeating it on {partition.permutations:,} {search.null_words}."
        )
    prior = (
        "Gamma(1, 1) priors on each group's multiple of the pooled hazard in five periods"
        if partition.role == "strata"
        else "a Normal(0, 1) prior on each step in the log hazard"
    )
    sentences.append(
        "Hazard ratios and 95% intervals were corrected for the search by averaging over the "
        f"partitions, weighted by their marginal likelihoods under {prior}; the same weights gave "
        f"the interval of each cut. We used cutzoo {__version__}, with seed {partition.seed}."
    )
    return " ".join(sentences)
