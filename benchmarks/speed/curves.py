"""Kaplan-Meier and Turnbull's curve, beside R's survival on the same rows."""

import subprocess
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from cutzoo.survival.kaplan_meier import kaplan_meier
from cutzoo.survival.turnbull import turnbull

SIZES = (200, 2_000, 20_000)
PEER = Path(__file__).parents[1] / "peers" / "curves.R"
# R's Turnbull is too slow to wait for at the larger sizes.
MOST_ROWS_FOR_PEER = 200


def simulate(n_rows: int) -> pd.DataFrame:
    """Days to an event, and the interval in which five irregular visits would find it."""
    rng = np.random.default_rng(n_rows)
    days = np.ceil(365 * rng.weibull(1.5, (n_rows, 1)))
    visits = np.cumsum(rng.integers(30, 200, (n_rows, 5)), axis=1)
    left = np.where(visits < days, visits, 0.0).max(axis=1)
    right = np.where(visits >= days, visits, np.inf).min(axis=1)
    followed = np.minimum(days[:, 0], visits[:, -1])
    return pd.DataFrame({"time": followed, "event": right < np.inf, "left": left, "right": right})


def main() -> None:
    rows = {}
    for n_rows in SIZES:
        data = simulate(n_rows)
        ours = {
            "kaplan_meier": partial(kaplan_meier, data.time.to_numpy(), data.event.to_numpy()),
            "turnbull": partial(turnbull, data.left.to_numpy(), data.right.to_numpy()),
        }
        for name, fit in ours.items():
            seconds = min(timeit.repeat(fit, number=5, repeat=3, timer=time.process_time)) / 5
            row = rows[name, n_rows] = {"cutzoo_ms": 1000 * seconds}
            if name == "kaplan_meier" or n_rows <= MOST_ROWS_FOR_PEER:
                with tempfile.NamedTemporaryFile(suffix=".csv") as file:
                    data.astype(float).to_csv(file.name, index=False)
                    theirs = float(subprocess.check_output(["Rscript", PEER, name, file.name]))
                row |= {"survival_ms": 1000 * theirs, "ratio": theirs / seconds}
    print_table(pd.DataFrame(rows).T.sort_index())


if __name__ == "__main__":
    main()
