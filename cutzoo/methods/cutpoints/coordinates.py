"""Stan's vector `theta`, its priors, and the way back to the parameters of `summary()`.

Stan works in a central time unit, on standardised columns, with one step for each treatment arm.
The user's parameters are linear in those, so normal priors on either make one joint normal.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutzoo.arrays import Floats, Ints
from cutzoo.data.formula import Variable
from cutzoo.errors import DataError
from cutzoo.fitting.priors import COVARIATE_SD, Gamma, Normal, check_priors, covariate_priors
from cutzoo.methods.cutpoints.model import RegressionModel

# Standard deviations of the default priors, in log hazard ratios or their like in log time.
STEP_SD = 1.0
SLOPE_SD = 1.0  # across a hinge's scale
INTERCEPT_SD = 3.0
PIECE_CHANGE_SD = 1.0
MEAN_SMOOTHING_SD = 0.5


@dataclass(frozen=True)
class Coordinates:
    """The user's parameters are ``theta @ to_user.T + offset``. `blocks` says which are where.

    Stan takes `centres` from the `columns` and divides by `scales`, because the data's own numbers
    are short, and so much quicker to write and read.
    """

    time_unit: float
    columns: Floats
    centres: Floats
    scales: Floats
    to_user: Floats
    offset: Floats
    blocks: dict[str, slice]


def arms(model: RegressionModel, cut: Variable) -> tuple[Ints, Floats]:
    """Each row's treatment arm, and for each arm the multipliers of the cut's coefficients."""
    steps = [step for step in model.steps if step.cut == cut and step.position == 0]
    if len(steps) == 1:
        return np.zeros(model.cohort.n_rows, np.int64), np.ones((1, 1))
    multipliers = np.column_stack([model.multiplier(step, model.known) for step in steps])
    distinct, arm = np.unique(multipliers[:, ::-1], axis=0, return_inverse=True)
    if len(distinct) != len(steps):
        treatment = model.cohort.design.treatment_of(cut)
        raise DataError(
            f"{cut} * {treatment} needs a treatment with arms, but {treatment} is a number with "
            f"{len(distinct):,} values. If they are arms, write C({treatment})."
        )
    return arm.ravel(), distinct[:, ::-1]


def coordinates(model: RegressionModel, keep_unit: bool = False) -> Coordinates:
    cohort, n_strata = model.cohort, len(model.strata)
    log_unit = 0.0 if keep_unit else float(cohort.outcome.log_event_times.mean())
    sizes = {
        "baseline": n_strata * model.baseline_size,
        "intercept": n_strata,
        "known": model.known.shape[1],
        "spline": len(model.spline_names),
        "hinge": len(model.hinges),
        "step": len(model.steps),
    }
    ends = np.cumsum(list(sizes.values()))
    blocks = {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}
    to_user, offset = np.eye(ends[-1]), np.zeros(ends[-1])
    mean, sd = model.known.mean(axis=0), model.known.std(axis=0)
    to_user[blocks["known"], blocks["known"]] = np.diag(1 / sd)
    to_user[blocks["intercept"], blocks["known"]] = -mean / sd
    if model.family == "weibull":
        to_user[blocks["intercept"], blocks["baseline"]] = -log_unit * np.eye(n_strata)
    else:
        offset[blocks["intercept"]] = -log_unit if model.has_hazard_ratios else log_unit
    to_user[blocks["hinge"], blocks["hinge"]] = np.diag([1 / each.scale for each in model.hinges])
    first = blocks["step"].start
    for cut in cohort.design.cuts:
        from_arms = np.kron(np.eye(cut.n), np.linalg.inv(arms(model, cut)[1]))
        to_user[first : first + len(from_arms), first : first + len(from_arms)] = from_arms
        first += len(from_arms)
    intercepts = np.eye(n_strata)[model.stratum(cohort.table)]
    splines, hinges = (
        model.spline_matrix(cohort.table, model.known),
        np.zeros((cohort.n_rows, sizes["hinge"])),
    )
    columns = np.hstack([intercepts, model.known, splines, hinges])
    padding = n_strata, sizes["spline"]
    centres = np.append(np.pad(mean, padding), np.zeros(sizes["hinge"]))
    scales = np.append(
        np.pad(sd, padding, constant_values=1), [each.scale for each in model.hinges]
    )
    return Coordinates(float(np.exp(log_unit)), columns, centres, scales, to_user, offset, blocks)


def prior_data(
    model: RegressionModel, space: Coordinates, priors: Mapping[str, Any] | None
) -> tuple[dict[str, Any], dict[str, str]]:
    """Stan's priors and starting point, and each prior in words."""
    given = check_priors(priors, _allowed(model))
    effect_unit, shape, level = _rough_fit(model, space.time_unit)
    blocks, size = space.blocks, len(space.offset)
    # Each row of `contrasts` times theta is normal with its own mean and sd.
    contrasts, mean, sd = np.eye(size), np.zeros(size), np.full(size, np.inf)
    start, described = np.zeros(size), {}

    def assign(name: str, where: Any, default: Normal, scale: str, *keys: str) -> None:
        chosen = next((given[key] for key in keys if key in given), None)
        prior = chosen or default
        mean[where], sd[where] = prior.mean, prior.sd
        if chosen or not scale:
            contrasts[where], mean[where] = space.to_user[where], prior.mean - space.offset[where]
        described[name] = str(prior) if chosen else f"{prior} {scale}".strip()

    start[blocks["intercept"]] = level
    default = Normal(level, INTERCEPT_SD * max(effect_unit, 1))
    scale = f"at the covariates' means, in time units of {space.time_unit:.3g}"
    assign("intercept", blocks["intercept"], default, scale, "intercept")
    shape_prior = given.get(model.baseline_name, Gamma(1.5, 0.5 / shape))
    if len(model.piece_starts):
        shape_prior = Gamma(1, 1)  # unused
        if model.baseline_size:
            assign(
                "piece_change", blocks["baseline"], Normal(0, PIECE_CHANGE_SD), "", "piece_change"
            )
    else:
        start[blocks["baseline"]], described[model.baseline_name] = shape, str(shape_prior)
    defaults = covariate_priors(model.known, effect_unit)
    for k, (name, default) in enumerate(zip(model.cohort.design.names, defaults, strict=True)):
        assign(f"coef[{name}]", blocks["known"].start + k, default, "", f"coef[{name}]", "coef")
    for k, step in enumerate(model.steps):
        key = f"coef[{_prior_name(model, k)}]"
        scale = "for the step in each arm" if model.treatment_columns(step.cut) else "for the step"
        assign(key, blocks["step"].start + k, Normal(0, STEP_SD * effect_unit), scale, key, "coef")
    for k, hinge in enumerate(model.hinges):
        key, default = f"coef[{hinge.name}]", Normal(0, SLOPE_SD * effect_unit / abs(hinge.scale))
        assign(key, blocks["hinge"].start + k, default, "", key, "coef")
    smoothing_prior = given.get("smoothing_sd", Gamma(1, 1 / (MEAN_SMOOTHING_SD * effect_unit)))
    spline_of, first = np.zeros(size, int), blocks["spline"].start
    for number, smooth in enumerate(model.smooths, start=1):
        basis, default = model.splines[smooth.column], Normal(0, COVARIATE_SD * effect_unit / 2)
        assign(f"trend of spline({smooth.name})", first, default, "per standard deviation", "coef")
        spline_of[first + 1 : first + basis.size], first = number, first + basis.size
        described["smoothing_sd"] = str(smoothing_prior)
    for k, (column, cut) in enumerate(model.fixed_steps.items(), start=first):
        assign(f"step in {column} at {cut:.3g}", k, Normal(0, COVARIATE_SD * effect_unit), "")
    whitened = contrasts / sd[:, None]
    data = {
        "n_theta": size,
        "start": start,
        "prior_precision": whitened.T @ whitened,
        "prior_shift": whitened.T @ (mean / sd),
        "shape_prior": [shape_prior.shape, shape_prior.rate],
        "n_splines": len(model.smooths),
        "spline_of": spline_of,
        "smoothing_prior": [smoothing_prior.shape, smoothing_prior.rate],
    }
    return data, described


def _prior_name(model: RegressionModel, index: int) -> str:
    """A marker's cuts are sampled in no order and sorted after, so they share their priors."""
    step = model.steps[index]
    return step.name.replace(f"[{step.position + 1}]", "", 1) if step.cut.n > 1 else step.name


def _allowed(model: RegressionModel) -> dict[str, type]:
    allowed: dict[str, type] = {"intercept": Normal, "coef": Normal}
    if model.family != "exponential":
        allowed[model.baseline_name] = Normal if model.family == "piecewise" else Gamma
    if model.splines:
        allowed["smoothing_sd"] = Gamma
    steps = [_prior_name(model, k) for k in range(len(model.steps))]
    steps += [hinge.name for hinge in model.hinges]
    return allowed | {f"coef[{name}]": Normal for name in (*model.cohort.design.names, *steps)}


def _rough_fit(model: RegressionModel, time_unit: float) -> tuple[float, float, float]:
    """The size of an ordinary effect, and guesses at the shape and the centred intercept."""
    outcome = model.cohort.outcome
    # The floor keeps the priors proper when all events share one time.
    spread = max(float(outcome.log_event_times.std()), 0.05)
    shape = {"lognormal": spread, "loglogistic": 1.8 / spread, "gamma": spread**-2}.get(
        model.family, 1.3 / spread if model.family == "weibull" else 1.0
    )
    if not model.has_hazard_ratios:
        return spread, shape, -np.log(shape) if model.family == "gamma" else 0.0
    exposure = (outcome.midpoint / time_unit) ** shape - (outcome.entry / time_unit) ** shape
    return 1.0, shape, float(np.log(model.cohort.n_events / exposure.sum()))
