"""The equal-hazard search against R's coxph and pspline, and how it and validation scale.

python -m benchmarks.speed.equal_hr [peer | scaling]
"""

import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import cutzoo as cz
from benchmarks.common import cpu_seconds, print_table
from benchmarks.studies.equal_hr import ASYMMETRIES, Setting, v_shape
from cutzoo.data.cohort import prepare_cohort
from cutzoo.methods.equal_hr.estimates import search_of

PEER = Path(__file__).resolve().parents[1] / "peers" / "equal_hr.R"
SETTING = Setting(partial(v_shape, *ASYMMETRIES["moderate"]), 0.2)
REPEATS = 5


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    found = []
    for _ in range(repeats):
        start = cpu_seconds()
        work()
        found.append(cpu_seconds() - start)
    return float(np.median(found))


def search_alone(formula: str, data: pd.DataFrame) -> np.ndarray:
    """What the peer does: from a table to the smooth curve, and on to the best pair."""
    cohort = prepare_cohort(formula, data, method="equal_hr", supports=["cut"])
    return search_of(cohort)[0].places(1)[:2]


def against_r() -> None:
    rng = np.random.default_rng(1)
    nafld = cz.load_dataset("nafld1").dropna(subset="bmi")
    cases = {
        "500 rows": (SETTING.simulate(500, rng), ["x"]),
        "12,000 rows": (SETTING.simulate(12_000, rng), ["x"]),
        "nafld1, 12,588 rows": (nafld, ["bmi", "age", "male"]),
    }
    rows = {}
    for name, (data, columns) in cases.items():
        formula = " + ".join([f"Surv(time, event) ~ cut({columns[0]})", *columns[1:]])
        with tempfile.TemporaryDirectory() as folder:
            data.astype({"event": int}).to_csv(file := Path(folder) / "rows.csv")
            command = ["Rscript", PEER, file, "3", *columns]
            r_low, r_high, r_seconds = map(float, subprocess.check_output(command).split())
        low, high = cz.equal_hr(formula, data, bootstrap=0).cutpoints()["estimate"]
        search = seconds(partial(search_alone, formula, data))
        whole = seconds(partial(cz.equal_hr, formula, data, bootstrap=0))
        rows[name] = {
            **{"low": low, "high": high, "r_low": r_low, "r_high": r_high, "r_seconds": r_seconds},
            **{"search": search, "ratio": r_seconds / search},
            **{"with_tests_and_effects": whole, "whole_ratio": r_seconds / whole},
        }
    print_table(pd.DataFrame(rows).T)


def scaling() -> None:
    formula, rule = "Surv(time, event) ~ cut(x) + z", "Surv(time, event) ~ cut(x, at=(-1, 1)) + z"
    tasks: dict[str, Callable[[pd.DataFrame], object]] = {
        "equal_hr, no bootstrap": partial(cz.equal_hr, formula, bootstrap=0),
        "equal_hr": partial(cz.equal_hr, formula, seed=1),
        "equal_hr, posterior": partial(cz.equal_hr, formula, method="posterior", seed=1),
        "cross_validate, one repeat": partial(cz.cross_validate, formula, repeats=1, seed=1),
        "validate_rule": partial(cz.validate_rule, rule),
    }
    samples = {n: SETTING.simulate(n, np.random.default_rng(n)) for n in (200, 2_000, 20_000)}
    for task in tasks.values():
        task(samples[200])
    times = {
        n: {name: seconds(partial(task, data), 1) for name, task in tasks.items()}
        for n, data in samples.items()
    }
    print("CPU seconds, warm")
    print_table(pd.DataFrame(times))
    peaks: dict[int, dict[str, float]] = {n: {} for n in samples}
    for n, data in samples.items():
        for name in ("equal_hr, no bootstrap", "validate_rule"):
            tracemalloc.start()
            tasks[name](data)
            peaks[n][name] = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
    print("Peak megabytes allocated")
    print_table(pd.DataFrame(peaks))


if __name__ == "__main__":
    parts = {"peer": against_r, "scaling": scaling}
    for part in sys.argv[1:] or parts:
        parts[part]()
