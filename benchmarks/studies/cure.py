"""The paper's simulation study of variable selection, and the coverage of the cure fraction.

python -m benchmarks.studies.cure selection
python -m benchmarks.studies.cure coverage
python -m benchmarks.studies.cure cut
"""

import argparse
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import cutzoo as cz
from benchmarks.common import cpu_seconds, print_table
from cutzoo.parallel import seeded_map

TRUE_R = 1.0
CURE_LOGIT_SD = 0.8 * np.sqrt(3)  # of 0.8 (z1 + z2), with correlation 0.5
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
TRUE_CURE_FRACTION = float(np.average(expit(-0.6 + CURE_LOGIT_SD * NODES), weights=WEIGHTS))
EXPLODED = 5.0  # a coefficient this large, where none is truly above 0.8


def model_arguments(p: int, shared: bool = False) -> dict[str, Any]:
    """The formula and cure terms that offer every simulated covariate."""
    x, z = (" + ".join(f"{letter}{j + 1}" for j in range(p)) for letter in "xz")
    return {"formula": f"Interval(left, right) ~ {x}", "cure": x if shared else z}


def one_fit(
    _: int,
    rng: np.random.Generator,
    *,
    p: int,
    follow_up: float,
    shared: bool,
    n_rows: int = 500,
    **options: Any,
) -> dict[str, Any]:
    """Simulate, fit by `select_cure` if given a penalty and else by `fit_cure`, and score."""
    data_seed, fit_seed = map(int, rng.integers(2**31, size=2))
    data = cz.simulate_cure(
        n_rows, p=p, r=TRUE_R, follow_up=follow_up, shared=shared, seed=data_seed
    )
    method = cz.select_cure if "penalty" in options else partial(cz.fit_cure, seed=fit_seed)
    start = cpu_seconds()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cz.DataWarning)
        fit = method(data=data, **model_arguments(p, shared), **options)
    seconds = cpu_seconds() - start

    letter = "x" if shared else "z"
    truth = {f"cure_coef[{letter}{j}]": -0.8 for j in (1, 2)}
    truth |= {f"coef[x{j}]": 0.8 for j in (1, 2, 3)}
    chosen = {f"cure_coef[{name}]" for name in fit.selected["cure"]}
    chosen |= {f"coef[{name}]" for name in fit.selected["latency"]}
    summary, true_values = fit.summary(), pd.Series(truth)
    signals = summary.loc[true_values.index]
    estimate, lower, upper = fit.cure_fraction(trust_tail=True).iloc[0]
    said = fit.cure_fraction().iloc[0]
    scores = {
        "exact": chosen == set(truth),
        "false": len(chosen - set(truth)),
        "missed": len(set(truth) - chosen),
        "coef_covers": true_values.between(signals["lower"], signals["upper"]).mean(),
        "cure_bias": estimate - TRUE_CURE_FRACTION,
        "cure_covers": said["lower"] <= TRUE_CURE_FRACTION <= said["upper"],
        "one_sided": fit.bounded_from_above,
        # The next three trust the model's tail.
        "tail_covers": lower <= TRUE_CURE_FRACTION <= upper,
        "covers_own_rows": lower <= data["cure_probability"].mean() <= upper,
        "width": upper - lower,
        "warned": fit.follow_up_is_short,
        "cpu_s": seconds,
    }
    if "penalty" in options:
        largest = summary["estimate"].abs().max()
        return scores | {"max_coef": largest, "sum_failed": largest > EXPLODED or not fit.converged}
    return scores | sampler_scores(fit)


def one_cut(_: int, rng: np.random.Generator, *, part: str, effect: float) -> dict[str, Any]:
    """A marker that is uniform on (0, 1), with a step at a random place in its middle 60%."""
    cut, marker = rng.uniform(0.2, 0.8), np.sort(rng.random(400))
    n_low, seeds = int((marker < cut).sum()), rng.integers(2**31, size=3).tolist()
    design: dict[str, Any] = {"p": 1, "r": 0.0, "cure_coef": (-0.8,), "coef": (0.8,)}
    low = cz.simulate_cure(n_low, **design, seed=seeds[0])
    if part == "cure":
        design["cure_intercept"] = -0.6 + effect
    high = cz.simulate_cure(len(marker) - n_low, **design, seed=seeds[1])
    if part == "latency":
        high["x1"] -= effect / 0.8  # the risk that x1 no longer explains is the step
    terms = {"cure": "z1", "latency": "x1"}
    terms[part] += " + cut(marker)"
    data = pd.concat([low, high], ignore_index=True).assign(marker=marker)
    formula = f"Interval(left, right) ~ {terms['latency']}"
    fit = cz.fit_cure(formula, data, cure=terms["cure"], seed=seeds[2])
    place, ratio = fit.cutpoints().loc["marker"], fit.effects(part).loc["marker"]
    return {
        "cut_covers": place["lower"] <= cut <= place["upper"],
        "cut_error": abs(place["estimate"] - cut),
        "effect_covers": ratio["lower"] <= np.exp(effect) <= ratio["upper"],
        "selected": "marker" in fit.selected[part],
    } | sampler_scores(fit)


def sampler_scores(fit: Any) -> dict[str, Any]:
    summary = fit.summary()
    return {
        "sum_divergences": int(fit.idata["sample_stats"]["diverging"].sum()),
        "sum_reruns": fit.attempts > 1,
        "max_r_hat": summary["r_hat"].max(),
        "min_ess": summary[["ess_bulk", "ess_tail"]].min(axis=None),
    }


def settings(study: str) -> dict[str, dict[str, Any]]:
    if study == "cut":
        return {
            "cure": {"part": "cure", "effect": 1.2},
            "latency": {"part": "latency", "effect": 0.8},
            "no-step": {"part": "cure", "effect": 0.0},
        }
    usual = {"p": 10, "follow_up": 8.0, "shared": False, "r": TRUE_R}
    if study == "coverage":
        return {
            "long": usual,
            "short": usual | {"follow_up": 1.5},
            "p30": usual | {"p": 30},
            "large": usual | {"n_rows": 2_000},  # enough for the short warm-up
            "shared": usual | {"shared": True},
            "wrong-r": usual | {"r": 0.0},
        }
    scad = usual | {"penalty": "scad"}
    paper = {
        f"{penalty}-p{p}": usual | {"penalty": penalty, "p": p}
        for penalty in ("scad", "adaptive", "lasso")
        for p in (10, 30)
    }
    return paper | {
        "shared-p10": scad | {"shared": True},
        "shared-p30": scad | {"shared": True, "p": 30},
        "short": scad | {"follow_up": 1.5},
        "plain-bic-p30": scad | {"criterion": "bic", "p": 30},
        "wrong-r-p10": scad | {"r": 0.0},
        "wrong-r-p30": scad | {"r": 0.0, "p": 30},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["selection", "coverage", "cut"])
    parser.add_argument("--only", nargs="+", help="the settings to run; by default all")
    parser.add_argument("--data-sets", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2020)
    parser.add_argument("--n-jobs", type=int, default=1)
    arguments = parser.parse_args()
    known, rows = settings(arguments.study), {}
    if unknown := set(arguments.only or ()) - set(known):
        parser.error(f"no setting {', '.join(unknown)}; choose from {', '.join(known)}")
    for name in arguments.only or known:
        task = partial(one_cut if arguments.study == "cut" else one_fit, **known[name])
        count = arguments.data_sets
        scores = pd.DataFrame(
            seeded_map(task, count, seed=arguments.seed, n_jobs=arguments.n_jobs, label=name)
        )
        # A column is averaged unless its name says otherwise.
        how = {c: c[:3] if c[:4] in ("sum_", "max_", "min_") else "mean" for c in scores}
        rows[name] = scores.astype(float).agg(how)
    print(f"{arguments.data_sets} data sets each; true cure fraction {TRUE_CURE_FRACTION:.4f}")
    print_table(pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
