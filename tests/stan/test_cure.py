from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp

from cutzoo.engine.run import evaluate
from cutzoo.survival.cure.likelihood import Predictors, SplineRows, row_log_likelihood

PROGRAM = Path(__file__).parent / "programs" / "cure_functions.stan"


@pytest.mark.parametrize("r", [0, 1e-12, 1e-3, 1, 12])
@pytest.mark.parametrize(("n_interval", "n_exact"), [(3, 2), (5, 0), (0, 5)])
def test_stan_matches_its_python_twin_and_an_enumeration_of_cuts(r, n_interval, n_exact):
    right = np.array([np.inf] * 3 + [2.0] * n_interval + [1.0] * n_exact)
    rows = SplineRows.at(np.array([0.0, 3.0]), np.ones(8), right)
    at = Predictors(
        cure_logit=np.array([-40, 0.3, 30, -2, 35, 0, 1, -30]),
        before=np.array([900, 1.2, 0.1, 0, 0.5, 60, 1e-7, 2]),
        across=np.array([0, 0, 0, 1e-13, 80, 1e-6, 0.3, 2]),
    )
    low = row_log_likelihood(rows, at, r)
    high = low + np.random.default_rng(1).normal(size=8)
    marker = np.array([5, 2, 2, 9, 1, 5, 7, 5])
    cuts, prior = np.array([0, 1.5, 3, 6, 8, 10]), np.array([1, 2, 3, 1, 2, 1]) / 10
    inputs = {
        "n_rows": 8,
        "n_censored": 3,
        "n_interval": n_interval,
        "cure_odds": np.exp(at.cure_logit),
        "before": at.before,
        "across": at.across[3:],
        "r": r,
        "high": high,
        "n_gaps": 6,
        "by_marker": np.argsort(marker) + 1,
        "first_high": (marker < cuts[:, None]).sum(axis=1) + 1,
        "log_gap_prior": np.log(prior),
    }
    stan = evaluate(PROGRAM, inputs)
    np.testing.assert_allclose(stan["low"], low, rtol=1e-9, atol=1e-12)
    by_cut = np.where(marker >= cuts[:, None], high, low).sum(axis=1)
    assert stan["summed"] == pytest.approx(logsumexp(by_cut, b=prior), rel=1e-9)
