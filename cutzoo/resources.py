"""Where the Stan programs and the data sets are, installed or in a checkout."""

from pathlib import Path
from typing import Literal


def resource_folder(name: Literal["stan", "datasets"]) -> Path:
    package = Path(__file__).parent
    installed = package / f"_{name}"
    return installed if installed.is_dir() else package.parent / name
