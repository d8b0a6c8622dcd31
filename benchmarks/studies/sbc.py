"""Simulation-based calibration: are the true values' ranks among the posterior draws uniform?

A study supplies ``replicate(index, rng)``. That draws parameters from the prior, simulates data,
fits them, and returns ``{name: (truth, draws)}``. Including the log likelihood among the names
catches a fit that ignores its data, which the parameters' own ranks do not.
"""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from cutzoo.arrays import Floats
from cutzoo.parallel import seeded_map

Replicate = Callable[[int, np.random.Generator], Mapping[str, tuple[float, Floats]]]

DRAWS_KEPT = 99
BINS = 10
FAMILY_LEVEL = 0.01


def rank_among(truth: float, draws: Floats, rng: np.random.Generator) -> float:
    """The truth's rank among evenly thinned draws, spread over (0, 1). Ties fall at random."""
    flat = np.ravel(draws)
    kept = flat[np.linspace(0, len(flat) - 1, min(DRAWS_KEPT, len(flat))).astype(int)]
    below, tied = np.sum(kept < truth), np.sum(kept == truth)
    return float((below + rng.uniform() * (tied + 1)) / (len(kept) + 1))


def simulate_ranks(
    replicate: Replicate, count: int, *, seed: int, n_jobs: int = 1, label: str = "Calibrating"
) -> pd.DataFrame:
    """One row of ranks per replicate, and one column per quantity."""
    ranks = seeded_map(partial(_ranks, replicate), count, seed=seed, n_jobs=n_jobs, label=label)
    return pd.DataFrame(ranks)


def _ranks(replicate: Replicate, index: int, rng: np.random.Generator) -> dict[str, float]:
    return {name: rank_among(*pair, rng) for name, pair in replicate(index, rng).items()}


def uniformity(ranks: pd.DataFrame) -> pd.DataFrame:
    """For each quantity, interval coverage and a test of uniform ranks.

    `p_value` is twice the smaller of two p-values: Kolmogorov and Smirnov's, which sees bias,
    and a chi-squared test's, which sees a wrong width.
    """
    rows = {}
    for name, column in ranks.items():
        values = column.dropna().to_numpy()
        counts, _ = np.histogram(values, bins=BINS, range=(0, 1))
        smaller = min(stats.kstest(values, "uniform").pvalue, stats.chisquare(counts).pvalue)
        rows[name] = {
            "replicates": len(values),
            "mean_rank": values.mean(),
            "covers_50": np.mean(np.abs(values - 0.5) < 0.25),
            "covers_95": np.mean(np.abs(values - 0.5) < 0.475),
            "p_value": min(1.0, 2 * smaller),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def passes(table: pd.DataFrame) -> bool:
    """Whether no row of a `uniformity` table is significant at 1%, allowing for their number."""
    return bool(table["p_value"].min() > FAMILY_LEVEL / len(table))
