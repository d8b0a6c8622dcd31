import os

import pandas as pd
import pytest
from hypothesis import settings

from benchmarks.common import SHARED

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_table():
    """Read a CSV file that may not be copied into the project, or skip where it is absent."""

    def read(relative):
        if not (SHARED / relative).exists():
            pytest.skip(f"{relative} is not distributed with cutzoo")
        return pd.read_csv(SHARED / relative)

    return read


@pytest.fixture(scope="session")
def validation_data(shared_table):
    return lambda name: shared_table(f"data/validation-only/{name}.csv")
