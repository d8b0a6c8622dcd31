"""A screen of 20,000 noise markers beside a loop over R's maxstat, and its growth with the rows."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from benchmarks.studies.screen import N_MARKERS, N_ROWS, simulate

PEER = Path(__file__).parents[1] / "peers" / "maxstat_screen.R"
MARKERS_TIMED = {"Lau92": N_MARKERS, "condMC": 40}  # condMC would need over an hour for them all
# A process of its own, whose first call also imports the method and loads its compiled code.
TWO_CALLS = """
import resource, sys, time, numpy, cutzoo
from benchmarks.studies.screen import simulate
data = simulate(int(sys.argv[1]), int(sys.argv[2]), 2.5, numpy.random.default_rng(1))
for call in range(2):
    start = time.process_time()
    cutzoo.screen("Surv(time, event) ~ 1", data)
    print(time.process_time() - start)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def ours(n_rows: int, n_markers: int) -> dict[str, float]:
    command = [sys.executable, "-c", TWO_CALLS, str(n_rows), str(n_markers)]
    figures = map(float, subprocess.check_output(command, text=True).split())
    return dict(zip(("first call s", "later call s", "peak MB"), figures, strict=True))


def main() -> None:
    ours(100, 10)  # compiles, if nothing has yet
    timed = ours(N_ROWS, N_MARKERS)
    print_table(pd.DataFrame([timed], ["cutzoo"]))
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        path, data = (
            Path(folder) / "markers.csv",
            simulate(N_ROWS, N_MARKERS, 2.5, np.random.default_rng(1)),
        )
        for method, count in MARKERS_TIMED.items():
            part = data.iloc[:, : 2 + count]
            np.savetxt(path, part, "%.7g", ",", header=",".join(part), comments="")
            seconds = N_MARKERS * float(
                subprocess.check_output(["Rscript", PEER, path, method, str(count)])
            )
            rows[method] = {
                "markers timed": count,
                "R s": seconds,
                "ratio, first call": seconds / timed["first call s"],
                "ratio, later call": seconds / timed["later call s"],
            }
    print_table(pd.DataFrame(rows).T)
    growth = {n_rows: ours(n_rows, 500) for n_rows in (200, 2_000, 20_000)}
    print_table(pd.DataFrame(growth).T.rename_axis("rows, with 500 markers"))


if __name__ == "__main__":
    main()
