"""Draws in; an ArviZ tree, summary tables and convergence in plain words out."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cutzoo.arrays import Floats
from cutzoo.data.columns import listing

LOWER, UPPER = 0.025, 0.975
HIGHEST_R_HAT = 1.01
LOWEST_ESS = 400


def build_idata(
    posterior: Mapping[str, Floats],
    *,
    dims: Mapping[str, Sequence[str]],
    coords: Mapping[str, Sequence[Any]],
    sample_stats: Mapping[str, Any] | None = None,
    attrs: Mapping[str, Any] | None = None,
) -> xr.DataTree:
    """ArviZ's tree from arrays of shape (chain, draw, ...). Empty variables are left out."""
    groups = {}
    for group, variables in {"posterior": posterior, "sample_stats": sample_stats or {}}.items():
        arrays = {
            name: (("chain", "draw", *dims.get(name, ())), values)
            for name, values in variables.items()
            if values.size
        }
        if arrays:
            dataset = xr.Dataset(arrays, attrs={"inference_library": "cutzoo", **(attrs or {})})
            labels = {dim: list(coords.get(str(dim), range(n))) for dim, n in dataset.sizes.items()}
            groups[group] = dataset.assign_coords(labels)
    return xr.DataTree.from_dict(groups)


def named_draws(idata: xr.DataTree, names: Sequence[str] | None = None) -> dict[str, Floats]:
    """Each scalar's (chain, draw) array, under a name such as ``coef[age]``."""
    posterior, draws = idata["posterior"].dataset, {}
    for name in posterior.data_vars if names is None else names:
        if name in posterior:
            array = posterior[name]
            labels = product(*(array[dim].to_numpy() for dim in array.dims[2:]))
            flat = array.to_numpy().reshape(*array.shape[:2], -1)
            for position, label in enumerate(labels):
                suffix = f"[{', '.join(map(str, label))}]" if label else ""
                draws[f"{name}{suffix}"] = flat[..., position]
    return draws


def pooled(idata: xr.DataTree, name: str) -> Floats:
    """A variable's draws with the chains joined: (chain × draw, ...); no columns if absent."""
    posterior = idata["posterior"].dataset
    count = posterior.sizes["chain"] * posterior.sizes["draw"]
    if name not in posterior:
        return np.empty((count, 0))
    return posterior[name].to_numpy().reshape(count, *posterior[name].shape[2:])


def summarise(idata: xr.DataTree, names: Sequence[str] | None = None) -> pd.DataFrame:
    """Mean, sd, 95% interval, median, effective sample sizes and R-hat, a row per scalar."""
    from arviz_stats.base import array_stats

    draws = named_draws(idata, names)
    values = np.stack(list(draws.values()))
    lower, median, upper = np.quantile(values, [LOWER, 0.5, UPPER], axis=(1, 2))
    # One chain has an R-hat too, between its halves.
    half = values.shape[2] // 2
    chains = values if values.shape[1] > 1 else values[:, 0, : 2 * half].reshape(-1, 2, half)
    with np.errstate(invalid="ignore", divide="ignore"):
        columns = {
            "mean": values.mean(axis=(1, 2)),
            "sd": values.std(axis=(1, 2), ddof=1),
            "lower": lower,
            "median": median,
            "upper": upper,
            "ess_bulk": array_stats.ess(values, method="bulk"),
            "ess_tail": array_stats.ess(values, method="tail", prob=(0.05, 0.95)),
            "r_hat": array_stats.rhat(chains),
        }
    return pd.DataFrame(columns, index=list(draws))


def interval_table(draws: Floats, names: Sequence[str], measure: str) -> pd.DataFrame:
    """The median and 95% interval of each column of pooled draws."""
    ends = np.quantile(draws, [0.5, LOWER, UPPER], axis=0).T if len(names) else np.empty((0, 3))
    columns = pd.Index(["estimate", "lower", "upper"], name=measure)
    return pd.DataFrame(ends, index=list(names), columns=columns)


def convergence_problems(summary: pd.DataFrame, idata: xr.DataTree) -> list[str]:
    problems = []
    disagree = summary.index[~(summary["r_hat"] < HIGHEST_R_HAT)]
    if len(disagree):
        problems.append(
            f"the chains disagree about {listing(disagree)} "
            f"(R-hat up to {summary['r_hat'].max():.3f}; it should be below {HIGHEST_R_HAT})"
        )
    ess = summary[["ess_bulk", "ess_tail"]].min(axis=1)
    if len(scarce := summary.index[ess <= LOWEST_ESS]):
        problems.append(
            f"there are too few effective draws of {listing(scarce)} "
            f"(as few as {ess.min():.0f}; there should be over {LOWEST_ESS})"
        )
    if "sample_stats" in idata.children and "diverging" in idata["sample_stats"].dataset:
        divergences = int(idata["sample_stats"]["diverging"].sum())
        if divergences:
            problems.append(f"{divergences} transitions diverged, so part of it may be missed")
    return problems


def convergence_alerts(summary: pd.DataFrame, idata: xr.DataTree) -> tuple[str, ...]:
    """What goes at the top of a printout; nothing if the posterior has converged."""
    if problems := convergence_problems(summary, idata):
        return (
            f"The posterior has NOT converged: {'; '.join(problems)}. Do not publish these "
            "numbers. Fit again with more draws, or simplify the model.",
        )
    return ()


def convergence_sentence(summary: pd.DataFrame, idata: xr.DataTree) -> str:
    sizes = idata["posterior"].sizes
    state = "did not converge" if convergence_problems(summary, idata) else "converged"
    return (
        f"The sampler {state}: {sizes['chain']} chains of {sizes['draw']:,} draws, R-hat at most "
        f"{summary['r_hat'].max():.3f}, and at least {summary['ess_bulk'].min():,.0f} effective "
        "draws of every parameter."
    )
