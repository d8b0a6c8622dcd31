"""What the benchmarks and studies share."""

import os
import sys
import time
from pathlib import Path

import pandas as pd

# The papers' data and the peers' scripts, which are not part of the project.
SHARED = Path(os.environ.get("CUTZOO_SHARED", Path(__file__).resolve().parents[2] / "shared"))


def cpu_seconds() -> float:
    """CPU time so far, of this process and of the children that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def pymc_python() -> str:
    """The Python of an environment with PyMC, which needs an older NumPy than cutzoo's."""
    return os.environ.get("PYMC_PYTHON") or sys.exit("Set PYMC_PYTHON to a Python that has PyMC.")


def print_table(table: pd.DataFrame) -> None:
    print(table.to_string(float_format=lambda value: f"{value:.4g}"), end="\n\n", flush=True)
