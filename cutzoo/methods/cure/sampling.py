"""From a cure problem to Stan's data, and from Stan's draws to a posterior in the user's units."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit

from cutzoo.arrays import Floats, Ints
from cutzoo.engine.run import Run
from cutzoo.methods.cure.cut import CureCut
from cutzoo.methods.cure.priors import COEFFICIENTS
from cutzoo.methods.cure.problem import PARTS, CureProblem
from cutzoo.posterior.cure_guide import Guide
from cutzoo.posterior.prediction import BLOCK_SIZE
from cutzoo.posterior.summary import build_idata
from cutzoo.survival.cure.likelihood import CureModel, predictors
from cutzoo.survival.isplines import cumulative_basis

NO_CUT = {"cut_part": 0, "n_gaps": 0, "by_marker": [], "first_high": [], "log_gap_prior": []}


def stan_data(
    problem: CureProblem, cut: CureCut | None, pilot: CureModel, maximum: Floats
) -> dict[str, Any]:
    """All but the priors. `pilot` has the cut, if any, at a trial place; `maximum` is its fit."""
    model, outcome = problem.model, problem.cohort.outcome
    rows = model.rows
    order = np.concatenate([rows.censored, rows.interval, rows.exact])
    at_median = cumulative_basis(rows.knots, np.median(outcome.midpoint[outcome.event]))
    coefficients: Ints = np.arange(1, pilot.baseline.start)
    if cut:
        last = getattr(pilot, cut.part).stop - 1
        coefficients = np.append(coefficients[coefficients != last], last)
    return {
        "n_rows": model.n_rows,
        "n_censored": len(rows.censored),
        "n_interval": len(rows.interval),
        "n_cure": model.cure_terms.shape[1],
        "n_latency": model.latency_terms.shape[1],
        "cure_terms": model.cure_terms[order],
        "latency_terms": model.latency_terms[order],
        "n_splines": len(at_median),
        "before": rows.before[order],
        "across": rows.across[order[len(rows.censored) :]],
        "log_constant_rate": np.log(rows.constant_rate),
        "at_median": at_median,
        **(cut.stan_data(order) if cut else NO_CUT),
        **asdict(Guide.around(pilot, maximum, coefficients, at_median)),
    }


def read_posterior(
    run: Run, problem: CureProblem, cut: CureCut | None, r: float | None, seed: int
) -> xr.DataTree:
    """`r` is None if it was sampled."""
    sizes = run.variables["anchors"].shape[:2]
    draws = {
        name: v.reshape(sizes[0] * sizes[1], -1) for name, v in run.variables.items() if v.size
    }
    model = problem.model
    n_terms = model.baseline.start - 1
    cure, latency = np.split(draws["effects"][:, :n_terms], [model.cure.stop - 1], axis=1)
    intercept, *in_user_units = problem.in_user_units(draws["anchors"][:, 0], cure, latency)
    coefficients = dict(zip(PARTS, in_user_units, strict=True))
    names = {part: list(design.names) for part, design in problem.designs.items()}
    if cut:
        coefficients[cut.part] = np.column_stack(
            [coefficients[cut.part], draws["effects"][:, n_terms]]
        )
        names[cut.part].append(cut.name)

    fraction, positions = _cure_fraction_and_cut(draws, model, cut, r, seed)
    posterior = {
        "cure_fraction": fraction,
        "cure_intercept": intercept,
        **{COEFFICIENTS[part]: coefficients[part] for part in PARTS},
        **({"cut": positions[:, None]} if cut else {}),
        **({"r": draws["free_r"][:, 0]} if r is None else {}),
        "spline_weight": draws["weights"],
        "roughness": draws["roughness"][:, 0],
    }
    return build_idata(
        {name: values.reshape(sizes + values.shape[1:]) for name, values in posterior.items()},
        dims={
            "cure_coef": ["cure_term"],
            "coef": ["term"],
            "cut": ["marker"],
            "spline_weight": ["spline"],
        },
        coords={
            "cure_term": names["cure"],
            "term": names["latency"],
            "marker": [cut.column] if cut else [],
            "spline": range(1, draws["weights"].shape[1] + 1),
        },
        sample_stats=run.sample_stats,
        attrs=run.attrs,
    )


def _cure_fraction_and_cut(
    draws: Mapping[str, Floats], model: CureModel, cut: CureCut | None, r: float | None, seed: int
) -> tuple[Floats, Floats]:
    """Both need every row under every draw, so they are made a block of draws at a time."""
    rng, count = np.random.default_rng(seed), len(draws["anchors"])
    fraction, positions = np.empty(count), np.empty(count)
    size = max(1, BLOCK_SIZE // model.n_rows)
    for block in (slice(start, start + size) for start in range(0, count, size)):
        # With the intercept in front, the draws have the layout of the model's parameters.
        values = np.column_stack([draws["anchors"][block, 0], draws["effects"][block]])
        logit = values[:, model.incidence] @ model.incidence_terms.T
        if cut:
            log_risk = values[:, model.latency] @ model.latency_terms.T
            low = predictors(model.rows, logit, log_risk, draws["weights"][block])
            effect = values[:, model.baseline.start, None]
            sides = cut.sides(model.rows, low, effect, draws["free_r"][block] if r is None else r)
            positions[block] = cut.draw(*sides, rng)
            if cut.part == "cure":
                logit = logit + effect * (cut.values >= positions[block, None])
        # The Bayesian bootstrap, so that the interval is for the population and not these rows.
        shares = rng.standard_exponential(logit.shape)
        fraction[block] = np.average(expit(logit), axis=1, weights=shares)
    return fraction, positions
