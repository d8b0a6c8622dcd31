"""The data sets that come with cutzoo."""

import pandas as pd

from cutzoo.errors import DataError
from cutzoo.resources import resource_folder


def load_dataset(name: str) -> pd.DataFrame:
    """Read one of the shipped data sets, such as ``"gbcs"``; datasets/README.md describes them."""
    files = {path.stem: path for path in sorted(resource_folder("datasets").glob("*.csv"))}
    if name not in files:
        raise DataError(f"There is no data set called {name!r}. Choose from: {', '.join(files)}.")
    return pd.read_csv(files[name])
