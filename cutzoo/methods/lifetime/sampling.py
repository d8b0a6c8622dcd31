"""Running stan/lifetime.stan."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cutzoo.arrays import Floats
from cutzoo.data.outcome import Outcome
from cutzoo.engine.run import Run, run_nuts
from cutzoo.methods.lifetime.priors import LifetimePriors
from cutzoo.methods.lifetime.result import LifetimeModel
from cutzoo.survival.families import sort_by_censoring
from cutzoo.survival.lifetime.likelihood import orthogonal_basis

MOST_DENSE_PARAMETERS = 12
CAUTIOUS_ADAPT_DELTA = 0.99


def stan_data(
    model: LifetimeModel, outcome: Outcome, matrix: Floats, priors: LifetimePriors
) -> dict[str, Any]:
    """The program's data, with identical rows merged into one weighted row."""
    means = matrix.mean(axis=0)
    basis, back = orthogonal_basis(matrix - means)
    rows = pd.DataFrame(np.column_stack([outcome.entry, outcome.left, outcome.right, matrix]))
    labels = rows.groupby(list(rows)).ngroup()
    _, distinct, counts = np.unique(labels, return_index=True, return_counts=True)
    order, times = sort_by_censoring(outcome.take(distinct), priors.time_unit)
    return {
        "family": model.family.code,
        "n_shapes": len(model.family.shape_names),
        "has_intercept": int(model.has_intercept),
        "n_rows": len(distinct),
        "weights": counts[order],
        **times,
        "n_coef": matrix.shape[1],
        "basis": basis[distinct[order]],
        "basis_to_coef": back,
        "covariate_means": means,
        **priors.stan_data(),
    }


def sample_lifetime(
    model: LifetimeModel,
    outcome: Outcome,
    matrix: Floats,
    priors: LifetimePriors,
    *,
    chains: int,
    draws: int,
    warmup: int,
    seed: int,
    adapt_delta: float | None = None,
) -> Run:
    """Sample by NUTS. Unless `adapt_delta` is given, divergences bring a second, careful run."""
    data = stan_data(model, outcome, matrix, priors)
    size = len(priors.parameters) + matrix.shape[1]
    dense = size <= MOST_DENSE_PARAMETERS
    # Every coordinate is on the scale of log time, where an event brings about unit information.
    variances = np.full(size, 1 / (1 + outcome.event.sum()))

    def run(target: float) -> Run:
        return run_nuts(
            "lifetime",
            data,
            chains=chains,
            draws=draws,
            warmup=warmup,
            seed=seed,
            adapt_delta=target,
            inits=1 / np.sqrt(size),
            metric="dense_e" if dense else "diag_e",
            inverse_metric=np.diag(variances) if dense else variances,
        )

    if adapt_delta is not None:
        return run(adapt_delta)
    first = run(0.9 if len(model.family.shape_names) > 1 else 0.8)
    if not first.sample_stats["diverging"].any():
        return first
    second = run(CAUTIOUS_ADAPT_DELTA)
    return replace(second, cpu_seconds=first.cpu_seconds + second.cpu_seconds)
