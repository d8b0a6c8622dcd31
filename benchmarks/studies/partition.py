"""Do the p-values and intervals of `optimal_partition` hold? Simulated, with fixed seeds."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import cutzoo as cz
from benchmarks.common import print_table
from cutzoo.parallel import seeded_map

SEED = 20_300
MEAN_CENSORING = 2.5


class Setting(NamedTuple):
    """x is uniform; z is normal, and correlates 0.7 with x; trt is randomised."""

    terms: str
    log_hazard: Callable[[pd.DataFrame], Any]
    options: dict[str, Any]
    n_rows: int = 200
    shape: Callable[[pd.DataFrame], Any] = lambda rows: 1.0


def step(ratio: float, cut: float = 0.5) -> Callable[[pd.DataFrame], Any]:
    return lambda rows: np.log(ratio) * (rows.x >= cut)


def confounded(rows: pd.DataFrame) -> Any:
    return 0.7 * rows.z


STRATA = {"role": "strata"}
PUBLISHED = {"role": "strata", "criterion": "partial-likelihood"}
NULLS = {
    "no effect": Setting("cut(x)", step(1), {}),
    "correlated adjuster": Setting("cut(x) + z", confounded, {}),
    "interaction, prognostic step": Setting("cut(x) * trt", lambda r: step(2)(r) - r.trt / 2, {}),
}
MORE_NULLS = {
    "interaction, prognostic trend": Setting("cut(x) * trt", lambda r: 3 * r.x - r.trt / 2, {}),
    "two cuts": Setting("cut(x, n=2)", step(1), {}),
    "40 rows": Setting("cut(x)", step(1), {}, 40),
    "log-rank, adjuster": Setting("cut(x) + z", confounded, {"criterion": "log-rank"}),
    "strata, adjuster": Setting("cut(x) + z", confounded, STRATA),
}
CHANGES = {
    "hazard ratio 3": (step(3, 0.8), lambda rows: 1.0),
    "change of shape": (step(1), lambda rows: np.where(rows.x >= 0.8, 3.0, 1.0)),
}


def simulate(setting: Setting, rng: np.random.Generator) -> pd.DataFrame:
    from scipy.special import ndtr

    size = setting.n_rows
    normal = rng.normal(size=size)
    z = 0.7 * normal + np.sqrt(1 - 0.7**2) * rng.normal(size=size)
    rows = pd.DataFrame({"x": ndtr(normal), "z": z, "trt": rng.integers(2, size=size)})
    time = (rng.exponential(size=size) / np.exp(setting.log_hazard(rows))) ** (
        1 / setting.shape(rows)
    )
    censoring = rng.exponential(MEAN_CENSORING, size)
    return rows.assign(time=np.minimum(time, censoring), event=time <= censoring)


def analyse(setting: Setting, permutations: int, index: int, rng: np.random.Generator) -> dict:
    fit = cz.optimal_partition(
        f"Surv(time, event) ~ {setting.terms}",
        simulate(setting, rng),
        permutations=permutations,
        bootstrap=0,
        seed=index,
        **setting.options,
    )
    effect = fit.effects().iloc[0].to_dict() if fit.role == "covariate" else {}
    return {"p_value": fit.p_value, **fit.cutpoints().iloc[0].add_prefix("cut_"), **effect}


def run(setting: Setting, count: int, permutations: int, seed: int, n_jobs: int) -> pd.DataFrame:
    work = partial(analyse, setting, permutations)
    return pd.DataFrame(seeded_map(work, count, seed=seed, n_jobs=n_jobs, label=setting.terms))


def false_positives(
    settings: dict[str, Setting], count: int, seed: int, n_jobs: int
) -> pd.DataFrame:
    rates = {
        name: (run(setting, count, 999, seed + index, n_jobs)["p_value"] < 0.05).mean()
        for index, (name, setting) in enumerate(settings.items())
    }
    table = pd.DataFrame({"data sets": count, "p < 0.05": pd.Series(rates)})
    return table.assign(error=np.sqrt(0.05 * 0.95 / count))


def coverage(count: int, n_jobs: int) -> pd.DataFrame:
    rows = {}
    for index, ratio in enumerate((1, 1.5, 2)):
        found = run(Setting("cut(x)", step(ratio), {}), count, 0, SEED + 20 + index, n_jobs)

        def covers(prefix: str, truth: float, found: pd.DataFrame = found) -> float:
            return ((found[f"{prefix}lower"] <= truth) & (truth <= found[f"{prefix}upper"])).mean()

        rows[ratio] = {
            "corrected covers": covers("", ratio),
            "apparent covers": covers("apparent_", ratio),
            "cut covers": covers("cut_", 0.5) if ratio > 1 else np.nan,
            "median corrected": found["estimate"].median(),
            "median apparent": found["apparent"].median(),
        }
    return pd.DataFrame(rows).T.rename_axis("true ratio")


def strata_cuts(count: int, n_jobs: int) -> pd.DataFrame:
    rows = {}
    for index, (change, (log_hazard, shape)) in enumerate(CHANGES.items()):
        for name, options in {"default": STRATA, "published": PUBLISHED}.items():
            setting = Setting("cut(x)", log_hazard, options, 400, shape)
            found = run(setting, count, 0, SEED + 30 + index, n_jobs)
            rows[change, name] = {
                "mean cut": found["cut_estimate"].mean(),
                "sd": found["cut_estimate"].std(),
                "mean error": (found["cut_estimate"] - 0.8).abs().mean(),
                "cut covers": ((found["cut_lower"] <= 0.8) & (found["cut_upper"] >= 0.8)).mean(),
            }
    return pd.DataFrame(rows).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=2_000)
    parser.add_argument("--n-jobs", type=int, default=1)
    parser.add_argument("--more-nulls", action="store_true", help="other models and criteria")
    arguments = parser.parse_args()
    count, n_jobs = arguments.data_sets, arguments.n_jobs
    print_table(false_positives(NULLS, count, SEED, n_jobs))
    print_table(coverage(count, n_jobs))
    print_table(strata_cuts(max(2, count // 8), n_jobs))
    if arguments.more_nulls:
        print_table(false_positives(MORE_NULLS, count // 2, SEED + 10, n_jobs))


if __name__ == "__main__":
    main()
