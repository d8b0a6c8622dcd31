"""A model's data for stan/regression.stan, and its output as an ArviZ tree."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from cutzoo.arrays import Floats, Ints
from cutzoo.data.rules import numbered
from cutzoo.engine.run import ITERATIONS_PER_REPORT, Run, run_generated
from cutzoo.errors import DataError
from cutzoo.fitting.cuts import posterior_gaps
from cutzoo.fitting.draws import build_idata
from cutzoo.fitting.sampling import Attempt
from cutzoo.methods.cutpoints.coordinates import Coordinates, arms, coordinates, prior_data
from cutzoo.methods.cutpoints.model import RegressionModel
from cutzoo.survival.curves import piece_of
from cutzoo.survival.families import FAMILIES
from cutzoo.survival.families.censoring import INTERVAL, LEFT, censoring_kinds

PIECEWISE_CODE = 0
KNOT_LEVELS = np.linspace(0, 1, 257)  # a knot's prior is uniform between its quantiles at these
MOST_VALUES = 20_000_000  # draws × parameters


def sample_regression(
    model: RegressionModel, priors: Mapping[str, Any] | None, prior_only: bool, attempt: Attempt
) -> tuple[xr.DataTree, dict[str, str]]:
    """The draws, and each prior in words."""
    chains, draws, warmup, seed, thin, adapt_delta, _ = attempt
    # A user's prior of the intercept is in the data's unit. In any other it bends with the shape.
    keep_unit = prior_only and isinstance(priors, Mapping) and "intercept" in priors
    space = coordinates(model, keep_unit)
    if chains * draws * len(space.offset) > MOST_VALUES:
        raise DataError(f"Draws × parameters is limited to {MOST_VALUES:,}; ask for fewer draws.")
    prior, described = prior_data(model, space, priors)
    data, rows = outcome_data(model, space, prior_only)
    data |= prior | cut_data(model, space, rows) | _bend_data(model, space, rows)
    data |= {
        "n_warmup": warmup * thin,
        "n_draws": draws,
        "sweeps_per_draw": thin,
        "sweeps_per_report": ITERATIONS_PER_REPORT,
        "adapt_delta": adapt_delta,
    }
    sweeps = (warmup + draws) * thin
    run = run_generated("regression", data, chains=chains, seed=seed, iterations=sweeps)
    return _to_idata(model, space, run, attempt), described


def outcome_data(
    model: RegressionModel, space: Coordinates, prior_only: bool = False
) -> tuple[dict[str, Any], Ints]:
    """The data that describe the rows, and the order of those rows."""
    outcome, stratum = model.cohort.outcome, model.stratum(model.cohort.table)
    outcome = outcome.unseen() if prior_only else outcome
    kinds, starts = censoring_kinds(outcome)[0], model.piece_starts
    right = np.where(np.isin(kinds, [LEFT, INTERVAL]), outcome.right, 0)
    ends = np.array([np.maximum(outcome.left, outcome.entry), right, outcome.entry])
    pieces = piece_of(ends, starts) + stratum * len(starts)
    keys, run, sizes = np.unique(
        np.vstack([stratum, kinds, pieces]).T, axis=0, return_inverse=True, return_counts=True
    )
    rows, last = np.argsort(run, kind="stable"), np.cumsum(sizes)
    ends = ends if outcome.entry.any() else ends[:2]
    data = {
        "family": PIECEWISE_CODE if len(starts) else FAMILIES[model.family].code,
        "n_rows": len(rows),
        "n_runs": len(keys),
        "runs": np.column_stack([keys[:, 2:] + 1, keys[:, :2] + 1, last - sizes + 1, last]),
        "n_ends": len(ends),
        "ends": ends[:, rows],
        "time_unit": space.time_unit,
        "n_pieces": len(starts) * len(model.strata),
        "piece_starts": np.tile(starts, len(model.strata)) / space.time_unit,
        "n_known": space.columns.shape[1],
        "known": space.columns[rows],
        "column_centres": space.centres,
        "column_scales": space.scales,
    }
    return data, rows


def cut_data(model: RegressionModel, space: Coordinates, rows: Ints) -> dict[str, Any]:
    """The data that describe the cuts, for rows in the given order. Stan counts from 1."""
    by_cut = ("marker", "fewest_rows", "n_gaps", "log_gap_prior", "rows_below", "spaced_gaps")
    layout = ("order", "steps", "spans", "splits", "lifts")
    data: dict[str, Any] = {name: [] for name in (*by_cut, *layout)}
    standardised = (space.columns[rows] - space.centres) / space.scales
    for number, cut in enumerate(model.cohort.design.cuts, start=1):
        marker, arm = model.cohort.table[cut.column].to_numpy()[rows], arms(model, cut)[0][rows]
        gaps = posterior_gaps(model.cohort.table, cut)
        for start in gaps.lowest_partition(gaps.fewest):
            data["marker"].append(number)
            data["fewest_rows"].append(gaps.fewest)
            data["n_gaps"].append(len(gaps))
            data["log_gap_prior"].append(np.log(gaps.prior))
            data["rows_below"].append(gaps.below)
            data["spaced_gaps"].append(start + 1)
            data["order"].append(np.lexsort([marker, arm]) + 1)
            data["steps"].append([len(data["spans"]) + 1, len(data["spans"]) + arm.max() + 1])
            for level in range(arm.max() + 1):
                before, members = np.sum(arm < level), arm == level
                data["spans"].append([before + 1, before + members.sum()])
                data["splits"].append(
                    before + np.searchsorted(np.sort(marker[members]), gaps.upper)
                )
                lift = np.zeros(len(space.offset))
                solution = np.linalg.lstsq(standardised, members.astype(float))[0]
                lift[space.blocks["intercept"].start : space.blocks["step"].start] = solution
                data["lifts"].append(lift)
    most = max(data["n_gaps"], default=0)
    for name in ("log_gap_prior", "rows_below", "splits"):
        data[name] = [np.pad(row, (0, most - len(row)), mode="edge") for row in data[name]]
    return data | {"n_cuts": len(data["marker"]), "n_steps": len(data["spans"]), "most_gaps": most}


def _bend_data(model: RegressionModel, space: Coordinates, rows: Ints) -> dict[str, Any]:
    table, bends, width = model.cohort.table, model.cohort.design.bends, space.columns.shape[1]
    first = width - len(model.hinges)
    columns = [
        [first + k + 1 for k, h in enumerate(model.hinges) if h.bend == bend] for bend in bends
    ]
    return {
        "n_bends": len(bends),
        "n_hinges": len(model.hinges),
        "n_quantiles": len(KNOT_LEVELS),
        "bend_marker": [table[bend.column].to_numpy()[rows] for bend in bends],
        "knot_quantiles": [posterior_gaps(table, b).prior_quantiles(KNOT_LEVELS) for b in bends],
        "hinges": [[own[0], own[-1]] for own in columns],
    }


def _to_idata(
    model: RegressionModel, space: Coordinates, run: Run, attempt: Attempt
) -> xr.DataTree:
    design = model.cohort.design
    user = run.variables["thetas"] @ space.to_user.T + space.offset
    part = {name: user[..., where] for name, where in space.blocks.items()}
    cuts, steps = _sorted_cuts(model, run.variables.get("gaps"), part["step"], attempt.seed)
    by_stratum = ["stratum"] if design.strata else []
    by_knot = ["knot"] if len(model.piece_starts) else []
    coords = {
        "stratum": [design.stratum_labels[code] for code in model.strata],
        "knot": range(1, model.baseline_size + 1),
        "term": model.term_names,
        "marker": [
            name for cut in design.cuts + design.bends for name in numbered(cut.column, cut.n)
        ],
        "spline": [smooth.name for smooth in model.smooths],
        "spline_term": model.spline_names,
    }
    dims = {
        "intercept": by_stratum,
        model.baseline_name: by_stratum + by_knot,
        "coef": ["term"],
        "cut": ["marker"],
        "smoothing_sd": ["spline"],
        "spline_coef": ["spline_term"],
    }
    flat = (
        part["intercept"],
        part["baseline"],
        np.concatenate([part["known"], steps, part["hinge"]], axis=-1),
        np.concatenate([cuts, run.variables.get("knots", cuts[..., :0])], axis=-1),
        run.variables.get("smoothing_sds", np.empty(0)),
        part["spline"],
    )
    posterior = {
        name: values.reshape(*user.shape[:2], *(len(coords[dim]) for dim in dims[name]))
        for name, values in zip(dims, flat, strict=True)
    }
    each_draw = np.ones(attempt.draws)
    stats = {
        "diverging": run.variables["divergences"] > 0,
        "step_size": np.outer(run.variables["step_size"], each_draw),
        "n_steps": np.outer(np.ceil(run.variables["n_kicks"] * attempt.thin), each_draw).astype(
            int
        ),
    }
    attrs = run.attrs | {"acceptance_rate": float(run.variables["acceptance_rate"].mean())}
    log_prior = run.variables["log_prior"]
    return build_idata(
        posterior, dims=dims, coords=coords, sample_stats=stats, log_prior=log_prior, attrs=attrs
    )


def _sorted_cuts(
    model: RegressionModel, gaps: Any, steps: Floats, seed: int
) -> tuple[Floats, Floats]:
    """Each marker's cuts in rising order, and each group's effect against the lowest group."""
    rng = np.random.default_rng(seed)
    shape = steps.shape[:2]
    cuts, effects = [np.empty((*shape, 0))], [np.empty((*shape, 0))]
    for cut in model.cohort.design.cuts:
        own = [k for k, step in enumerate(model.steps) if step.cut == cut]
        first = model.steps[own[0]].cut_index
        candidates = posterior_gaps(model.cohort.table, cut)
        values = candidates.draw_inside(gaps[..., first : first + cut.n].astype(int) - 1, rng)
        order = np.argsort(values, axis=-1)
        rises = np.take_along_axis(steps[..., own].reshape(*shape, cut.n, -1), order[..., None], 2)
        cuts.append(np.sort(values, axis=-1))
        effects.append(np.cumsum(rises, axis=2).reshape(*shape, -1))
    return np.concatenate(cuts, axis=-1), np.concatenate(effects, axis=-1)
