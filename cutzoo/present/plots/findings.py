"""The ratios and the p-value that head a plot of survival by group, with what they allow for."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from cutzoo.data.rules import Rule
from cutzoo.methods.cutpoints import CutpointFit
from cutzoo.methods.equal_hr import EqualHR
from cutzoo.methods.groups import GroupComparison
from cutzoo.methods.partition import Partition
from cutzoo.methods.threshold import ThresholdAssessment
from cutzoo.methods.validation import RuleValidation
from cutzoo.present.journal import p_words, with_limits
from cutzoo.present.plots.forest import effect_names
from cutzoo.results.result import Result

MOST_RATIOS = 4  # more belong in the plot of effects
CORRECTED, AVERAGED = ", corrected for the search", ", averaged over the cut's place"


def search_p(result: Partition) -> str:
    text = result.adjusted_p().replace("adjusted", "search-adjusted")
    text = f"interaction: {text}" if result.cohort.design.treatment is not None else text
    return text[0].upper() + text[1:]


def findings(result: Result, rule: Rule | None = None) -> list[str]:
    """Lines about the groups of one `rule`, or else about all of the result's groups."""
    is_alone = all(len(term) == 1 for term in result.cohort.design.terms)
    match result:
        case Partition():
            effects, within = _compared(result), result.treatment_effects()
            is_own = ~effects.index.isin(result.cohort.design.names)
            own = effects[is_own & effects["compares"].str.contains("vs ", regex=False)]
            return [*_ratios(result, within if len(within) else own, CORRECTED), search_p(result)]
        case GroupComparison():
            own = _compared(result).iloc[result.cohort.design.positions(result.variable)]
            test = result.test.partition(" (the")[0]
            p_line = [f"{test[:1].upper()}{test[1:]}: {p_words(result.p_value)}"] if test else []
            return [*_ratios(result, own if is_alone else own[:0], ""), *p_line]
        case ThresholdAssessment():
            return [*findings(result.posterior, rule), f"Verdict on the shape: {result.verdict}"]
        case CutpointFit() if rule and not result.prior_only:
            within = result.treatment_effects()
            within, own = _naming(within, within.index, rule), _of_rule(result, rule)
            is_bend = any(bend.column == rule.column for bend in result.cohort.design.bends)
            return [] if is_bend else _ratios(result, within if len(within) else own, AVERAGED)
        case EqualHR():
            test = f"Test of the smooth curve, free of the search: {p_words(result.p_value)}"
            allowance = AVERAGED if result.posterior else CORRECTED
            return [*_ratios(result, _compared(result)[:2], allowance), test]
        case RuleValidation() if rule:
            if result.is_same_cohort:
                return ["These rows chose the rule, so they cannot test it"]
            own = _of_rule(result, rule)
            tested = "fixed rule" if result.treatment_table is None else "interaction"
            test = f"Test of the {tested}: {p_words(result.p_value)}"
            return [*_ratios(result, own if is_alone else own[:0], ""), test]
    return []


def _compared(result: Any) -> pd.DataFrame:
    return result.effects().assign(compares=pd.array(result.compares, dtype=str))


def _of_rule(result: Result, rule: Rule) -> pd.DataFrame:
    return _naming(_compared(result), result.compares, rule)


def _naming(effects: pd.DataFrame, texts: Iterable[str], rule: Rule) -> pd.DataFrame:
    return effects.loc[[any(each in text for each in rule.labels) for text in texts]]


def _ratios(result: Result, effects: pd.DataFrame, allowance: str) -> list[str]:
    if not 0 < len(effects) <= MOST_RATIOS:
        return []
    measure = str(effects.columns.name)
    if result.cohort.outcome.has_competing and measure == "hazard ratio":
        measure = f"{result.hazard} {measure}"
    design = result.cohort.design
    if len(result.cohort.table.columns) - len(design.strata) > 1 + (design.treatment is not None):
        measure = f"multivariable {measure}"  # unlike the curves beneath it
    rows = effects[["estimate", "lower", "upper"]].to_numpy(float)
    names = effect_names(effects.index, effects.get("compares"))
    return [
        f"{measure.capitalize()} (95% interval){allowance}",
        *(f"    {name}: {with_limits(row)}" for name, row in zip(names, rows, strict=True)),
    ]
