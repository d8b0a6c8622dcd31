"""The step sampler beside PyMC and JAGS, and as the rows grow.

Speed is the smallest bulk ESS per CPU second of sampling, warm-up included. PyMC's script for
the paper's models counts wall time on one core, so run this on a quiet machine.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from arviz_stats.base import array_stats

import cutzoo as cz
from benchmarks.common import SHARED, cpu_seconds, print_table, pymc_python
from benchmarks.speed.width import CUT, cohort
from benchmarks.step_cases import CASES, paper_case
from benchmarks.studies.hard_truths.cases import simulate_cohort
from cutzoo.methods.cutpoints.model import STEP_FAMILIES
from cutzoo.resources import resource_folder

DRAWS = 2_500  # per chain, as in PyMC's script
JAGS_DRAWS = 500
PEERS = Path(__file__).parents[1] / "peers"


def last_number(*command: Any) -> float:
    output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return float(output.stdout.split()[-1])


def pymc_speed(*arguments: Any) -> float:
    """The better of two runs: with an empty cache, PyMC's time includes some compiling."""
    return max(last_number(pymc_python(), *arguments) for _ in range(2))


def ess_per_second(fit: Any) -> float:
    return fit.summary()["ess_bulk"].min() / fit.idata["posterior"].attrs["sampling_cpu_seconds"]


def jags_speed(case: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "draws.csv"
        seconds = last_number("Rscript", SHARED / "peers" / "jags_step.R", case, JAGS_DRAWS, output)
        draws = pd.read_csv(output).drop(columns="chain").to_numpy().T.reshape(-1, 4, JAGS_DRAWS)
    return float(array_stats.ess(draws).min() / seconds)


def paper_models() -> pd.DataFrame:
    table = {}
    for case in CASES:
        fits = [cz.fit_cutpoints(**paper_case(case), draws=DRAWS, seed=seed) for seed in range(5)]
        start = time.process_time()
        str(cz.fit_cutpoints(**paper_case(case), seed=1))
        python_seconds = time.process_time() - start
        table[case] = {
            "cutzoo": np.median([ess_per_second(fit) for fit in fits]),
            "pymc": pymc_speed(SHARED / "peers" / "pymc_step.py", case),
            "python_seconds": python_seconds,
        }
    return pd.DataFrame(table).T.eval("over_pymc = cutzoo / pymc")


def beside_jags() -> pd.DataFrame:
    table = {}
    for case in CASES:
        fit = cz.fit_cutpoints(**paper_case(case), draws=DRAWS, seed=1)
        table[case] = {"cutzoo": ess_per_second(fit), "jags": jags_speed(case)}
    return pd.DataFrame(table).T.eval("over_jags = cutzoo / jags")


def families() -> pd.DataFrame:
    case, table = paper_case("gbcs"), {}
    for family in STEP_FAMILIES:
        priors = {"coef": cz.Normal(0, 1)}
        given = case | {"priors": priors, "family": family, "draws": DRAWS}
        fit, *others = (cz.fit_cutpoints(**given, seed=seed) for seed in range(3))
        knots = ",".join(map(str, fit.model.piece_starts[1:]))
        data = resource_folder("datasets") / "gbcs.csv"
        peer = pymc_speed(PEERS / "pymc_step_families.py", data, family, DRAWS, knots)
        table[family] = {"cutzoo": np.median([*map(ess_per_second, (fit, *others))]), "pymc": peer}
    return pd.DataFrame(table).T.eval("over_pymc = cutzoo / pymc")


def bends() -> pd.DataFrame:
    table = {}
    for n_rows in (400, 1_000, 5_000):
        rng = np.random.default_rng(n_rows)
        x = rng.normal(size=n_rows)
        rows = simulate_cohort(x, 0.8 * np.maximum(x - 0.5, 0), rng)
        priors = {"coef": cz.Normal(0, 1), "piece_change": cz.Normal(0, 1)}
        formula = "Surv(time, event) ~ bend(x)"
        fit = cz.fit_cutpoints(formula, rows, priors=priors, draws=DRAWS, seed=1)
        knots = ",".join(map(str, fit.model.piece_starts[1:]))
        with tempfile.TemporaryDirectory() as folder:
            rows.to_csv(data := Path(folder) / "rows.csv")
            peer = pymc_speed(PEERS / "pymc_bend.py", data, DRAWS, knots)
        table[n_rows] = {"cutzoo": ess_per_second(fit), "pymc": peer}
    return pd.DataFrame(table).T.eval("over_pymc = cutzoo / pymc")


def growth() -> pd.DataFrame:
    table = {}
    for n_rows in (10_000, 100_000):
        rng = np.random.default_rng(n_rows)
        x, y, z = rng.normal(size=(3, n_rows))
        rows = simulate_cohort(x, 0.7 * (x >= 0.5) - 0.5 * (y >= -1) + 0.3 * (z >= 0), rng)
        start = cpu_seconds()
        formula = "Surv(time, event) ~ cut(x) + cut(y) + cut(z)"
        fit = cz.fit_cutpoints(formula, rows.assign(y=y, z=z), seed=1)
        table[n_rows] = {
            "cpu_seconds": cpu_seconds() - start,
            "smallest_ess": fit.summary()["ess_bulk"].min(),
            "python_peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        }
    return pd.DataFrame(table).T


def large_verdict() -> pd.DataFrame:
    """The peak is of Python and its chains together."""
    rows, own, peak = (
        cohort(200_000)[["time", "event", "marker", "age", "site"]],
        psutil.Process(),
        0,
    )
    start = cpu_seconds()
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(cz.assess_threshold, CUT, rows, seed=1)
        while not wait([outcome], timeout=0.1).done:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [own, *own.children()]))
    found = {"cpu_seconds": cpu_seconds() - start, "peak_mb": peak / 2**20}
    return pd.DataFrame(found, [outcome.result().verdict])


def main() -> None:
    parts = {"paper": paper_models, "families": families, "bends": bends, "growth": growth}
    parts |= {"jags": beside_jags, "verdict": large_verdict}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    print_table(parts[parser.parse_args().part]())


if __name__ == "__main__":
    main()
