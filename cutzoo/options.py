"""Checks of the keywords that several methods take."""

from numbers import Integral
from typing import Any

from cutzoo.errors import DataError


def check_n_jobs(n_jobs: int | None) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise DataError(
            f"n_jobs must be a number of workers, or -1 for every core; not {n_jobs!r}."
        )


def check_count(name: str, value: Any, least: int, most: int) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise DataError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
