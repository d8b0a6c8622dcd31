"""Seeds, and repeated random work whose result does not depend on the number of workers."""

import secrets
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from cutzoo.options import check_count, check_n_jobs
from cutzoo.progress import progress, silenced

T = TypeVar("T")
SEED_LIMIT = 2**32
MOST_BATCHES = 100


def choose_seed(seed: int | None) -> int:
    """The given seed, checked, or a fresh one that the result can record."""
    if seed is None:
        return secrets.randbelow(2**31)
    check_count("seed", seed, 0, SEED_LIMIT - 1)
    return int(seed)


def map_tasks(
    function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], *, n_jobs: int | None, label: str
) -> list[T]:
    """Call `function(*task)` for each task, sending each worker only its own.

    The work goes through joblib, so `joblib.parallel_config(backend="dask")` moves it to a cluster.
    """
    from joblib import Parallel, delayed

    check_n_jobs(n_jobs)
    results = []
    with progress(len(tasks), label) as advance:
        calls = (delayed(function)(*task) for task in tasks)
        for result in Parallel(n_jobs=n_jobs, return_as="generator")(calls):
            results.append(result)
            advance(1)
    return results


def seeded_map(
    function: Callable[[int, np.random.Generator], T],
    count: int,
    *,
    seed: int,
    n_jobs: int | None = 1,
    label: str,
) -> list[T]:
    """Call `function(index, rng)` for each index, each with a random stream of its own."""
    size = max(1, -(-count // MOST_BATCHES))
    tasks = [
        (function, range(count)[start : start + size], seed) for start in range(0, count, size)
    ]
    return list(chain.from_iterable(map_tasks(_run_batch, tasks, n_jobs=n_jobs, label=label)))


def _run_batch(
    function: Callable[[int, np.random.Generator], T], batch: range, seed: int
) -> list[T]:
    with silenced():
        return [function(index, np.random.default_rng([seed, index])) for index in batch]
