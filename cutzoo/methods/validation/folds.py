"""`cross_validate`: repeated cross-validation that redoes each method's search in every fold."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from cutzoo.arrays import Floats, Ints
from cutzoo.data.cohort import HAZARDS, Cohort, prepare_cohort
from cutzoo.data.columns import rows_where
from cutzoo.data.formula import Formula, Variable, uncut
from cutzoo.data.rules import fix_cuts, numbered
from cutzoo.errors import DataError, DataWarning
from cutzoo.methods import decision
from cutzoo.methods.validation import cutters
from cutzoo.methods.validation.cutters import DECISION, Cutter, Rules
from cutzoo.methods.validation.effects import centre_effects
from cutzoo.methods.validation.folds_result import CrossValidation
from cutzoo.methods.validation.frozen import SUPPORTED, Forecast, FrozenCox, brier_times
from cutzoo.options import check_count, refuse_options
from cutzoo.parallel import SEED_LIMIT, choose_seed, seeded_map

Method = str | Callable[[pd.DataFrame], Any]


@runtime_checkable
class HasRules(Protocol):
    rules: Rules


MOST_FOLDS, MOST_REPEATS = 100, 10_000
EVENTS_PER_FOLD = 2
REPEATS = 20


def cross_validate(
    formula: str | Formula,
    data: pd.DataFrame,
    *,
    methods: Sequence[str] | Mapping[str, Method] | None = None,
    folds: int | str = 5,
    repeats: int | None = None,
    horizon: float | None = None,
    risk: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    benefit: float | None = None,
    hazard: str = HAZARDS[0],
    seed: int | None = None,
    n_jobs: int | None = 1,
) -> CrossValidation:
    """Compare ways of cutting a marker by how well they predict patients that they have not seen.

    In each fold a method chooses its cuts on the other rows, a Cox model is fitted to those rows
    at those cuts, and that model predicts the fold.

    Parameters
    ----------
    formula
        Such as ``"Surv(time, event) ~ cut(bmi) + age"``.
    data
        One row per patient, or several with ``cluster(id)``. Incomplete rows are left out.
    methods
        Any of ``"no_marker"``, ``"linear"``, ``"spline"``, ``"median"``, ``"quartiles"``,
        ``"min_p"``, ``"partition"``, ``"equal_hr"``, ``"posterior"``, ``"equal_hr_posterior"``
        and ``"decision"``. The last three run Stan. By default all that suit the formula, but
        ``"equal_hr_posterior"``; and ``"decision"`` only if an aim is given. A mapping gives names
        to these, or to functions that take the training rows of `data` and return any result with
        `rules`.
    folds, repeats
        The patients are split `repeats` times (20) into `folds` parts, each with its share of the
        events. Or `folds` names a column, such as the hospital, and each of its levels is left out
        once; see `CrossValidation.centres`.
    horizon
        The end of the integrated Brier score; by default when a tenth of the rows remain.
        ``"decision"`` needs it, as the time by which an event counts.
    risk, sensitivity, specificity, benefit
        The aim of ``"decision"``, as in `decision_threshold`; with none, Youden's.
    hazard
        With competing events, ``"cause-specific"`` or ``"subdistribution"``.
    seed
        Repeats a result exactly, whatever `n_jobs`.
    n_jobs
        Workers for the repeats; -1 for every core.
    """
    centre = folds if isinstance(folds, str) else None
    if centre is None:
        check_count("folds", folds, 2, MOST_FOLDS)
    elif repeats not in (None, 1):
        raise DataError(f"Each level of '{centre}' is left out once, so leave repeats out.")
    if repeats is None:
        repeats = REPEATS if centre is None else 1
    check_count("repeats", repeats, 1, MOST_REPEATS)
    seed = choose_seed(seed)
    aims = dict(risk=risk, sensitivity=sensitivity, specificity=specificity, benefit=benefit)
    named = None if methods is None else _named_methods(methods)
    decider = _decider(named, horizon, aims)
    cohort = prepare_cohort(
        formula,
        data,
        method="cross_validate" + " with a decision threshold" * bool(decider),
        supports=SUPPORTED & set(decision.SUPPORTED) if decider else SUPPORTED,
        extra_terms=() if centre is None else ((Variable("strata", centre),),),
        hazard=hazard,
    )
    if not cohort.design.cuts:
        raise DataError(
            "cross_validate needs a marker to cut, as in cut(x). For cuts that are already fixed, "
            "use validate_rule."
        )
    fixed = None if centre is None else _centre_folds(cohort, centre, data.index)
    count = _checked_folds(cohort, int(folds)) if fixed is None else int(fixed.max()) + 1
    if named is None:
        names = cutters.default_methods(cohort) + [DECISION] * bool(decider)
        named = {name: name for name in names}
    ways, descriptions = {}, {}
    for name, method in named.items():
        ways[name], descriptions[name] = _way(method, cohort, data, decider)
    times = brier_times(cohort.outcome, horizon)
    task = _Repeat(cohort, ways, count, times, fixed)
    found = seeded_map(task, repeats, seed=seed, n_jobs=n_jobs, label="Cross-validating")
    scores, outcomes, cuts = (
        [row for each in part for row in each] for part in zip(*found, strict=True)
    )
    fold_cuts = pd.DataFrame(cuts, columns=["method", "repeat", "fold", "marker", "name", "cut"])
    table, by_centre = pd.DataFrame(scores), None
    if centre is not None and fixed is not None:
        by_centre = centre_effects(cohort, fixed, fold_cuts, centre)
        if centre in cohort.design.levels:
            table["ibs"] = np.nan
    return CrossValidation(
        cohort=cohort,
        methods=descriptions,
        folds=count,
        horizon=float(times[-1]),
        scores=table,
        problems=pd.DataFrame(outcomes, columns=["method", "repeat", "fold", "error"]),
        fold_cuts=fold_cuts,
        centre=centre,
        centre_table=by_centre,
        seed=seed,
    )


def _checked_folds(cohort: Cohort, count: int) -> int:
    events = len(np.unique(cohort.outcome.patient_codes[cohort.outcome.event]))
    if events < EVENTS_PER_FOLD * count:
        raise DataError(
            f"The patients with events ({events}) are too few for {count} folds, which need "
            f"{EVENTS_PER_FOLD} each. Ask for fewer folds."
        )
    return count


def _centre_folds(cohort: Cohort, centre: str, index: pd.Index) -> Ints:
    fold = cohort.table[centre].cat.codes.to_numpy(np.int64)
    count, with_events = fold.max() + 1, len(np.unique(fold[cohort.outcome.event]))
    if with_events < 2 or count > MOST_FOLDS:
        raise DataError(
            f"Column '{centre}' has {count} levels, {with_events} of them with events. Folds need "
            f"at least 2 with events and at most {MOST_FOLDS} in all. Give a number of folds."
        )
    places = pd.Series(fold).groupby(cohort.outcome.patient_codes).transform("nunique").to_numpy()
    if (places > 1).any():
        raise DataError(
            f"Column '{centre}' differs within a patient, in "
            f"{rows_where(index[cohort.rows], places > 1)}, who would be both trained on and held "
            "out. Give each patient one level."
        )
    return fold


def _named_methods(methods: Sequence[str] | Mapping[str, Method]) -> dict[str, Method]:
    names = [methods] if isinstance(methods, str) else list(methods)
    if not names or not all(isinstance(name, str) for name in names):
        raise DataError("methods takes one or more names, or a mapping of names to functions.")
    return {name: methods[name] if isinstance(methods, Mapping) else name for name in names}


def _decider(
    named: dict[str, Method] | None, horizon: float | None, aims: dict[str, float | None]
) -> cutters.Decision | None:
    if named is None and all(value is None for value in aims.values()):
        return None
    if named is not None and DECISION not in named.values():
        refuse_options(f"only to the method {DECISION!r}", **aims)
        return None
    if horizon is None:
        raise DataError("A decision threshold needs horizon=, the time by which an event counts.")
    return cutters.Decision(horizon, aims)


def _way(
    method: Method, cohort: Cohort, data: pd.DataFrame, decider: cutters.Decision | None
) -> tuple[str | Cutter, str]:
    """A cutter, or the name of a model without cuts; and what it does."""
    if callable(method):
        return partial(_given_function, method, data), "a given function"
    if objection := cutters.objection(str(method), cohort):
        raise DataError(f"The method {method!r} cannot be used: {objection}")
    if decider and method == DECISION:
        return decider, decider.checked_description(cohort)
    way = method if method in cutters.UNCUT else cutters.CUTTERS[method]
    return way, cutters.description(method, cohort)


def _given_function(
    function: Callable[[pd.DataFrame], Any], data: pd.DataFrame, cohort: Cohort, seed: int
) -> Rules:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        result = function(data.iloc[cohort.rows])
    if not isinstance(result, HasRules):
        raise TypeError(f"A method must return a result with rules, not {type(result).__name__}.")
    markers = {cut.column for cut in cohort.design.cuts}
    if strays := [rule.column for rule in result.rules if rule.column not in markers]:
        raise DataError(f"It cuts column '{strays[0]}', which is not a cut() of the formula.")
    return tuple(result.rules)


class _Found(NamedTuple):
    scores: list[dict[str, Any]]
    problems: list[tuple[str, int, int, str]]
    cuts: list[tuple[str, int, int, str, str, float]]


@dataclass(frozen=True, eq=False)
class _Repeat:
    """One split into folds, which every method shares."""

    cohort: Cohort
    ways: dict[str, str | Cutter]
    folds: int
    times: Floats
    fixed: Ints | None  # each row's fold, if a column sets it

    def __call__(self, repeat: int, rng: np.random.Generator) -> _Found:
        cohort = self.cohort
        fold = cohort.folds(self.folds, rng) if self.fixed is None else self.fixed
        seeds, strata = rng.integers(SEED_LIMIT, size=self.folds), cohort.design.stratum_labels
        risk, absolute = np.empty((2, len(self.ways), cohort.n_rows))
        hazard = np.empty((len(self.ways), len(strata), self.folds, len(self.times)))
        found = _Found([], [], [])
        for part, seed in enumerate(seeds):
            held = fold == part
            training, held_out = cohort.take(~held), cohort.table[held]
            for index, (name, way) in enumerate(self.ways.items()):
                model, rules, problem = _train(way, training, int(seed))
                forecast = model.forecast(held_out, self.times, strata)
                risk[index, held], absolute[index, held], hazard[index, :, part] = forecast
                if problem is not None:
                    found.problems.append((name, repeat, part, problem))
                for rule in rules:
                    names = numbered(rule.column, len(rule.cuts))
                    found.cuts.extend(
                        (name, repeat, part, rule.column, *cut)
                        for cut in zip(names, rule.cuts, strict=True)
                    )
        for index, name in enumerate(self.ways):
            flat = hazard[index].reshape(-1, len(self.times))
            scores = Forecast(risk[index], absolute[index], flat).scores(cohort, self.times, fold)
            found.scores.append({"method": name, "repeat": repeat, **scores._asdict()})
        return found


def _train(way: str | Cutter, rows: Cohort, seed: int) -> tuple[FrozenCox, Rules, str | None]:
    """The model and its rules; and an error's text, or "" if a cutter chose to give no cuts."""
    problem: str | None = None
    rules: Rules = ()
    try:
        if way == "linear":
            return FrozenCox.fit(rows.with_terms(uncut(rows.formula.terms, "linear"))), (), None
        if way == "spline":
            adjusted = rows.with_terms(fix_cuts(rows.formula.terms, ()))
            return FrozenCox.fit(adjusted, rows.design.cuts[0].column), (), None
        if callable(way):
            rules = way(rows, seed)
            problem = None if rules else ""
    except DataError as error:
        problem = str(error)
    return FrozenCox.fit(rows.with_terms(fix_cuts(rows.formula.terms, rules))), rules, problem
