"""`validate_rule`: a frozen rule, applied to a cohort that had no part in choosing it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cutzoo.arrays import Floats
from cutzoo.data.cohort import HAZARDS, Cohort, prepare_cohort
from cutzoo.data.formula import Formula, Variable, recast, variables_of
from cutzoo.data.parser import parse_formula
from cutzoo.data.rules import Rule, fix_cuts, place_quantiles
from cutzoo.errors import DataError
from cutzoo.fitting.accuracy import check_horizon, rule_figures
from cutzoo.fitting.cox import cohort_risk_sets, trusted_covariance
from cutzoo.methods.decision import DecisionThreshold
from cutzoo.methods.equal_hr import EqualHR
from cutzoo.methods.validation.effects import group_effects, p_against, treatment_effects
from cutzoo.methods.validation.flags import flags_of, has_episodes, watched_from_start
from cutzoo.methods.validation.frozen import SUPPORTED, Forecast, FrozenCox, brier_times
from cutzoo.methods.validation.outside_result import RuleValidation
from cutzoo.options import check_count, check_probability, refuse_options
from cutzoo.results.result import Grouped
from cutzoo.survival.accuracy import Estimate
from cutzoo.survival.cox import fit_cox
from cutzoo.survival.scores import concordance_with_influence

RULE, ADJUSTERS = "rule", "adjusters alone"


def validate_rule(
    rule: Any,
    data: pd.DataFrame,
    *,
    formula: str | Formula | None = None,
    reference: int | None = None,
    horizon: float | None = None,
    risk: float | None = None,
    hazard: str | None = None,
) -> RuleValidation:
    """Apply cuts that were fixed beforehand to an outside cohort.

    Parameters
    ----------
    rule
        A result with cuts, from any method or from `load_fit`. Or, for a published rule, a
        formula such as ``"Surv(time, event) ~ cut(bmi, at=(23, 35)) + age"``.
    data
        The outside cohort, in the same units. Incomplete rows are left out and counted.
    formula
        With a result: its formula for `data`, if the outcome's columns have other names there or
        an adjuster is to be left out. The result fixes each ``cut(x)``, and its `until` and
        `landmark` hold unless others are given.
    reference
        The group against which hazard ratios are given, from 0 for the lowest. By default that is
        the lowest, or after `equal_hr` the middle one.
    horizon
        The time at which `accuracy` is judged, and the integrated Brier score ends. A decision
        brings its own. Without one there is no accuracy, and that score ends when a tenth of the
        rows remain.
    risk
        At which acting is worthwhile, for net benefit. By default a decision's, or else the
        cohort's own risk by the horizon.
    hazard
        With competing events, ``"cause-specific"`` or ``"subdistribution"``; by default the
        result's, or the first.
    """
    source: Cohort | None = None
    if isinstance(rule, str | Formula):
        if formula is not None:
            raise DataError("formula= goes with a fitted result; a rule in words is its own.")
        written = parse_formula(rule)
        if any(each.quantiles for each in variables_of(written.terms)):
            written = prepare_cohort(rule, data, method="validate_rule", supports=SUPPORTED).formula
        formula, rules = _written_rules(written)
    else:
        source, rules = _fitted_rules(rule)
        formula = _with_markers(parse_formula(formula or source.formula), rules)
        formula = formula.with_terms(place_quantiles(formula.terms, source.table))
        formula = _with_time_limits(formula, source.formula)
    horizon, risk, decided = _aims(rule, horizon, risk)
    if hazard is None:
        hazard = source.hazard if source else HAZARDS[0]
    supports = SUPPORTED | {"crossed cuts"}
    cohort = prepare_cohort(formula, data, method="validate_rule", supports=supports, hazard=hazard)
    _check_rules(rules, cohort)
    if reference is None:
        reference = rule.reference_group if isinstance(rule, Grouped) else 0
    check_count("reference", reference, 0, min(len(each.cuts) for each in rules))

    models = {RULE: fix_cuts(formula.terms, rules)}
    without = fix_cuts(formula.terms, ())
    if cohort.with_terms(without).design.names or cohort.design.splines:
        models[ADJUSTERS] = without
    origin = _origin(source, cohort)
    times = brier_times(cohort.outcome, horizon, origin.outcome.time.max())
    fitted = {name: FrozenCox.fit(origin.with_terms(terms)) for name, terms in models.items()}
    forecasts = {name: _forecast(model, cohort, times) for name, model in fitted.items()}
    measures = {name: forecast.scores(cohort, times) for name, forecast in forecasts.items()}
    if source is not None:
        own = origin.with_terms(models[RULE])
        measures["rule, where it was found"] = _forecast(fitted[RULE], own, times).scores(
            own, times
        )
        seen = pd.concat([cohort.table, source.table])
        rules = tuple(Rule.unmoved(each.column, each.cuts, seen[each.column]) for each in rules)

    at_horizon: dict[str, Any] = {}
    if horizon is not None and not has_episodes(cohort):
        watched = watched_from_start(cohort)
        check_horizon(watched, horizon)
        flags = flags_of(rules, cohort, origin, horizon, decided)
        at_horizon = {
            "figure_table": rule_figures(
                watched, flags.rows, horizon, score=flags.score, risk=risk
            ),
            "flagged": flags.groups,
            "score": flags.score,
            "scored": flags.scored,
            "predicted": _predicted_risk(forecasts[RULE], cohort),
            "acting_risk": risk,
        }
    return RuleValidation(
        rules=rules,
        measure_table=pd.DataFrame(list(measures.values()), list(measures)),
        limit_table=_measure_limits(forecasts, cohort, is_frozen=source is not None),
        horizon=float(times[-1]),
        source_rows=0 if source is None else origin.n_patients,
        is_same_cohort=source is not None and _same_rows(origin, cohort, rules),
        **_ratios_and_tests(cohort, tuple(map(Rule.as_printed, rules)), reference),
        **at_horizon,
    )


def _aims(
    rule: Any, horizon: float | None, risk: float | None
) -> tuple[float | None, float | None, tuple[bool, ...] | None]:
    """The horizon, the risk at which to act, and the flagged groups if a decision named them."""
    if risk is not None:
        check_probability("risk", risk, "0.2 for 20%")
    decided = None
    if isinstance(rule, DecisionThreshold):
        horizon = rule.horizon if horizon is None else horizon
        if rule.aim != "benefit":
            risk, decided = risk or rule.level, rule.flagged_groups
    if horizon is None:
        refuse_options("only with horizon=, the time by which an event counts", risk=risk)
    return horizon, risk and float(risk), decided


def _with_time_limits(formula: Formula, found: Formula) -> Formula:
    own, then = formula.response, found.response
    landmark, until = own.landmark or then.landmark, own.until or then.until
    if landmark and then.landmark and landmark < then.landmark:
        raise DataError(
            f"The rule was found from the landmark {then.landmark:g} on, so it cannot be "
            f"validated from {landmark:g}. Give that landmark or a later one."
        )
    return replace(formula, response=replace(own, landmark=landmark, until=until))


def _written_rules(formula: Formula) -> tuple[Formula, tuple[Rule, ...]]:
    """The fixed cuts as rules, and the formula with those cuts left open."""
    variables = variables_of(formula.terms)
    if not any(each.at for each in variables) or any(each.is_unknown_cut for each in variables):
        raise DataError(
            "A rule in words gives every cut its place, as in cut(x, at=20). To search for cuts "
            "and validate the search, use cross_validate."
        )
    terms = recast(formula.terms, lambda each: Variable("cut", each.column) if each.at else each)
    rules = tuple(Rule.for_values(each.column, each.at) for each in variables if each.at)
    return formula.with_terms(terms), rules


def _fitted_rules(result: Any) -> tuple[Cohort, tuple[Rule, ...]]:
    if not (isinstance(result, Grouped) and result.rules):
        reason = f" {result.reason}" if isinstance(result, EqualHR) else ""
        raise DataError(
            "There is no rule to validate: give a result that has cuts, or a formula with "
            f"cut(x, at=...).{reason}"
        )
    if result.cohort.outcome.has_intervals:
        raise DataError(
            "validate_rule refits the rule as a Cox model, which cannot use intervals. Give the "
            "rule in words, as in Surv(time, event) ~ cut(x, at=20)."
        )
    return result.cohort, tuple(result.rules)


def _with_markers(formula: Formula, rules: tuple[Rule, ...]) -> Formula:
    """A cure model may have its cut outside the formula."""
    present = {each.column for each in variables_of(formula.terms) if each.is_unknown_cut}
    added = tuple((Variable("cut", rule.column),) for rule in rules if rule.column not in present)
    return formula.with_terms(added + formula.terms)


def _check_rules(rules: tuple[Rule, ...], cohort: Cohort) -> None:
    markers = {cut.column for cut in cohort.design.cuts}
    if markers != {rule.column for rule in rules}:
        cuts = " + ".join(str(Variable("cut", rule.column)) for rule in rules)
        raise DataError(f"The formula must cut just what the rule does: {cuts}.")
    for rule in rules:
        values = cohort.table[rule.column]
        sizes = np.bincount(rule.group(values), minlength=len(rule.labels))
        if not sizes.all():
            raise DataError(
                f"No row is in the group {rule.labels[np.argmin(sizes)]}: column '{rule.column}' "
                f"runs from {values.min():g} to {values.max():g}. Check its unit."
            )


def _origin(source: Cohort | None, cohort: Cohort) -> Cohort:
    """The rows that the model's coefficients come from."""
    if source is None:
        return cohort
    if missing := [name for name in cohort.table if name not in source.table]:
        raise DataError(
            f"Column '{missing[0]}' was not in the fit, so its model cannot use it. Leave it "
            "out, or give the rule in words, as in cut(x, at=20)."
        )
    if landmark := cohort.formula.response.landmark:
        source = source.take(source.outcome.time > landmark)
        entry = np.maximum(source.outcome.entry, landmark)
        source = replace(source, outcome=replace(source.outcome, entry=entry))
    return replace(source, hazard=cohort.hazard)


def _forecast(model: FrozenCox, cohort: Cohort, times: Floats) -> Forecast:
    design = model.adjusters.design
    known = replace(design, terms=(*design.known_terms, *((each,) for each in design.splines)))
    return model.forecast(known.read(cohort.table), times, cohort.design.stratum_labels)


def _predicted_risk(forecast: Forecast, cohort: Cohort) -> Floats | None:
    """By the last time; None unless every row has one."""
    hazard = forecast.hazard[cohort.design.stratum(cohort.table), -1] * np.exp(forecast.absolute)
    return None if np.isnan(hazard).any() else -np.expm1(-hazard)


def _measure_limits(
    forecasts: dict[str, Forecast], cohort: Cohort, is_frozen: bool
) -> pd.DataFrame:
    sets, risk = cohort_risk_sets(cohort), forecasts[RULE].risk
    own, influence = concordance_with_influence(sets, risk)
    found = {"c_index": own}
    if ADJUSTERS in forecasts:
        plain, other = concordance_with_influence(sets, forecasts[ADJUSTERS].risk)
        found["c_gain"] = Estimate.of(own.estimate - plain.estimate, influence - other)
    if is_frozen and not (fit := fit_cox(sets, risk[:, None])).unbounded[0]:
        found["calibration_slope"] = Estimate.of(fit.coef[0], np.sqrt(trusted_covariance(fit)[0]))
    table = pd.DataFrame(list(found.values()), list(found)).rename(columns={"error": "se"})
    return table[["estimate", "lower", "upper", "se"]]


def _ratios_and_tests(cohort: Cohort, rules: tuple[Rule, ...], reference: int) -> dict[str, Any]:
    design, terms = cohort.design, cohort.formula.terms
    frozen = cohort.with_terms(fix_cuts(terms, rules))
    found: dict[str, Any] = {"cohort": frozen, "p_value": p_against(frozen, fix_cuts(terms, ()))}
    found["effect_table"], found["compares"] = group_effects(frozen, rules, reference)
    if cohort.outcome.has_competing and not cohort.is_fine_gray:
        found["competing_ratios"] = group_effects(frozen.other_cause(), rules, reference)[0]
    arms = {cut: arm for cut in design.cuts if (arm := design.treatment_of(cut))}
    if arms:
        by_marker = {rule.column: rule for rule in rules}
        tables = [treatment_effects(frozen, by_marker[cut.column], arms[cut]) for cut in arms]
        crossed = [set(pair) for pair in arms.items()]
        prognostic = fix_cuts(tuple(term for term in terms if set(term) not in crossed), rules)
        found |= {"treatment_table": pd.concat(tables), "p_value": p_against(frozen, prognostic)}
    return found


def _same_rows(source: Cohort, cohort: Cohort, rules: tuple[Rule, ...]) -> bool:
    """Whether one cohort holds every row of the other, judging by time and markers."""
    first, second = (
        set(zip(each.outcome.time, *(each.table[rule.column] for rule in rules), strict=True))
        for each in (source, cohort)
    )
    return first <= second or second <= first
