"""Plain refits that put a chosen cut in context: as if it were fixed, and the marker uncut."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cutzoo.data.cohort import Cohort
from cutzoo.data.formula import Formula, Term, Variable
from cutzoo.data.rules import Rule
from cutzoo.survival.kaplan_meier import NORMAL_975


def fixed_terms(cohort: Cohort, rules: Sequence[Rule]) -> tuple[Term, ...]:
    """The cohort's terms with each marker cut by its rule, and straight lines for splines."""
    fixed = {rule.column: _fixed(rule) for rule in rules}

    def settle(variable: Variable) -> Variable:
        if variable.kind == "spline":
            return Variable("linear", variable.column)
        return fixed[variable.column] if variable.is_unknown_cut else variable

    # A cure model's cut may be in its other formula, and so not among the cohort's terms.
    terms = [(cut,) for cut in fixed.values()]
    return _distinct(terms + [tuple(map(settle, term)) for term in cohort.formula.terms])


def adjusters_of(cohort: Cohort, rules: Sequence[Rule], rule: Rule) -> tuple[Term, ...]:
    return tuple(term for term in fixed_terms(cohort, rules) if not _uses(term, rule.column))


def assess_marker(cohort: Cohort, rules: Sequence[Rule], rule: Rule, seed: int) -> Any:
    """`assess_threshold` for one rule's marker, with the other markers held at their rules."""
    from cutzoo.methods.threshold import assess_cohort

    cut = Variable("cut", rule.column, n=len(rule.cuts))
    alone = cohort.with_terms(((cut,), *adjusters_of(cohort, rules, rule)))
    return assess_cohort(alone.without_zero_times(), seed=seed)


def _as_formula_and_data(cohort: Cohort, terms: tuple[Term, ...]) -> tuple[Formula, pd.DataFrame]:
    """The analysed rows as a user would give them, for another method."""
    response, outcome = replace(cohort.formula.response, event_value=None), cohort.outcome
    columns = {
        response.entry: outcome.entry,
        response.time: outcome.left,
        response.right: outcome.right,
        response.event: outcome.event,
    }
    data = cohort.table.copy()
    for name, values in columns.items():
        if name is not None:
            data[name] = values
    return Formula(response, terms), data


def marker_refits(cohort: Cohort, rules: Sequence[Rule], rule: Rule) -> pd.DataFrame:
    """One marker's ratios with Wald limits: cut by its rule and continuous, adjusted and not.

    They are a Cox model's hazard ratios, or for intervals a Weibull model's time ratios.
    """
    name, values = rule.column, cohort.table[rule.column]
    lower, middle, upper = values.quantile([0.25, 0.5, 0.75])
    step, unit = (upper - lower, "interquartile range") if upper > lower else (values.std(), "SD")
    scales = {f"per {step:.3g} (one {unit})": (values - middle) / step}
    if values.min() > 0:
        scales["per doubling"] = np.log2(values / middle)

    line, terms = Variable("linear", name), fixed_terms(cohort, rules)
    uncut = _distinct(tuple(line if v.column == name else v for v in term) for term in terms)
    adjusters = adjusters_of(cohort, rules, rule)
    models = [("adjusted", terms, uncut)] if adjusters else []
    models.append(("unadjusted", ((_fixed(rule),),), ((line,),)))
    others = cohort.with_terms(adjusters).design.names

    tables = []
    for model, cut_terms, line_terms in models:
        forms = {"": cohort.with_terms(cut_terms)}
        for scale, scaled in scales.items():
            table = cohort.table.copy()
            table[name] = scaled
            forms[scale] = replace(cohort, table=table).with_terms(line_terms)
        for scale, form in forms.items():
            ratios = _ratios(form)
            compares = [
                text.replace("per unit", scale, 1) if scale else f"{text}, apparent"
                for text in form.design.comparisons
            ]
            ratios.index = pd.MultiIndex.from_arrays(
                [form.design.names, compares, [model] * len(ratios)],
                names=["term", "compares", "model"],
            )
            tables.append(ratios[~np.isin(form.design.names, others)])
    return pd.concat(tables)


def proportionality_table(cohort: Cohort, rules: Sequence[Rule]) -> pd.DataFrame:
    """The Schoenfeld test of each term, and of all, in the Cox model cut by the rules."""
    from cutzoo.survival.cox.residuals import proportionality_test

    fixed = cohort.with_terms(fixed_terms(cohort, rules))
    test = proportionality_test(_fit_cox(fixed))
    return pd.DataFrame(test._asdict(), index=[*fixed.design.names, "All terms"])


def _fixed(rule: Rule) -> Variable:
    # The printed cuts make the same groups, and read better.
    return Variable("cut", rule.column, at=tuple(sorted(set(map(float, rule.printed)))))


def _uses(term: Term, column: str) -> bool:
    return any(variable.column == column for variable in term)


def _distinct(terms: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(dict.fromkeys(terms))


def _fit_cox(cohort: Cohort) -> Any:
    from cutzoo.methods.partition.model import cohort_risk_sets
    from cutzoo.survival.cox import fit_cox

    return fit_cox(cohort_risk_sets(cohort, "efron"), cohort.design.matrix(cohort.table))


def _ratios(cohort: Cohort) -> pd.DataFrame:
    columns = ["estimate", "lower", "upper"]
    if cohort.outcome.has_intervals:
        from cutzoo.methods.lifetime import fit_lifetime

        # The lifetime models have one baseline, so strata shift it instead.
        strata = tuple((Variable("categorical", name),) for name in cohort.design.strata)
        formula, data = _as_formula_and_data(cohort, cohort.design.known_terms + strata)
        fit: Any = fit_lifetime(formula, data, family="weibull", method="mle")
        return fit.effects().loc[cohort.design.names, columns]
    fit = _fit_cox(cohort)
    logs = fit.coef[:, None] + NORMAL_975 * np.outer(fit.standard_errors, [0, -1, 1])
    ratios = np.exp(np.where(fit.unbounded[:, None], np.nan, logs))
    return pd.DataFrame(ratios, columns=pd.Index(columns, name="hazard ratio"))
