"""Seeds, and repeated random work whose result does not depend on the number of workers."""

import secrets
from collections.abc import Callable
from numbers import Integral
from typing import TypeVar

import numpy as np

from cutzoo.errors import DataError
from cutzoo.progress import progress, silenced

T = TypeVar("T")
SEED_LIMIT = 2**32
MOST_BATCHES = 100


def choose_seed(seed: int | None) -> int:
    """The given seed, checked, or a fresh one that the result can record."""
    if seed is None:
        return secrets.randbelow(2**31)
    if not isinstance(seed, Integral) or not 0 <= seed < SEED_LIMIT:
        raise DataError(f"seed must be a whole number from 0 to {SEED_LIMIT - 1}, not {seed!r}.")
    return int(seed)


def seeded_map(
    function: Callable[[int, np.random.Generator], T],
    count: int,
    *,
    seed: int,
    n_jobs: int | None = 1,
    label: str,
) -> list[T]:
    """Call `function(index, rng)` for each index, each with a random stream of its own.

    The work goes through joblib, so `joblib.parallel_config(backend="dask")` moves it to a cluster.
    """
    from joblib import Parallel, delayed

    if n_jobs == 0:
        raise DataError("n_jobs must be a number of workers, or -1 for every core; not 0.")
    size = max(1, -(-count // MOST_BATCHES))
    batches = [range(start, min(start + size, count)) for start in range(0, count, size)]
    results: list[T] = []
    with progress(count, label) as advance:
        tasks = (delayed(_run_batch)(function, batch, seed) for batch in batches)
        for finished in Parallel(n_jobs=n_jobs, return_as="generator")(tasks):
            results += finished
            advance(len(finished))
    return results


def _run_batch(
    function: Callable[[int, np.random.Generator], T], batch: range, seed: int
) -> list[T]:
    with silenced():
        return [function(index, np.random.default_rng([seed, index])) for index in batch]
