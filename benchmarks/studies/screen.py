"""Repeated screens of 20,000 noise markers: are the p-values right, far into the tail?"""

import argparse
from functools import partial

import numpy as np
import pandas as pd

import cutzoo as cz
from benchmarks.common import print_table
from cutzoo.parallel import seeded_map

SEED = 20_800
N_ROWS, N_MARKERS = 500, 20_000
LEVELS = (0.05, 1e-3, 1e-4, 1e-5)
MEAN_CENSORING = {"29% censored": 2.5, "83% censored": 0.2}


def simulate(
    n_rows: int, n_markers: int, mean_censoring: float, rng: np.random.Generator
) -> pd.DataFrame:
    time, censoring = rng.exponential(size=n_rows), rng.exponential(mean_censoring, n_rows)
    columns = [np.minimum(time, censoring), time <= censoring, rng.normal(size=(n_markers, n_rows))]
    names = ["time", "event", *(f"g{index}" for index in range(n_markers))]
    return pd.DataFrame(np.vstack(columns).T, columns=names)


def one_screen(mean_censoring: float, _: int, rng: np.random.Generator) -> dict[str, float]:
    table = cz.screen("Surv(time, event) ~ 1", simulate(N_ROWS, N_MARKERS, mean_censoring, rng))
    shares = {f"p < {level:g}": (table["p_value"] < level).mean() for level in LEVELS}
    return {**shares, "any q < 0.05": (table["q_value"] < 0.05).any()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screens", type=int, default=30, help="for each share censored")
    parser.add_argument("--n-jobs", type=int, default=1)
    arguments = parser.parse_args()
    for index, (name, mean_censoring) in enumerate(MEAN_CENSORING.items()):
        work = partial(one_screen, mean_censoring)
        found = seeded_map(
            work, arguments.screens, seed=SEED + index, n_jobs=arguments.n_jobs, label=name
        )
        print_table(pd.DataFrame(found, dtype=float).agg(["mean", "min", "max"]).rename_axis(name))


if __name__ == "__main__":
    main()
