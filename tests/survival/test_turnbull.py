"""Turnbull's curve against hand-worked cases, R's survival and a general optimiser."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from cutzoo.resources import resource_folder
from cutzoo.survival.kaplan_meier import kaplan_meier
from cutzoo.survival.turnbull import turnbull


def test_hand_worked_overlapping_intervals():
    # The cells are (0, 1] and (2, 3], and the likelihood is p * (p + q) * q * q.
    curve = turnbull(np.array([0.0, 0, 2, 2]), np.array([1.0, 3, 3, 4]))
    assert_allclose([curve.onset, curve.time, curve.survival], [[0, 2], [1, 3], [2 / 3, 0]])
    assert curve.at(2.5) == pytest.approx(1 / 3)
    assert curve.median() == pytest.approx(2.25)


def test_intervals_are_open_on_the_left():
    curve = turnbull(np.array([2.0, 2]), np.array([2.0, 3]))
    assert_allclose(curve.at([1.9, 2, 3]), [1, 0.5, 0])


def test_only_censored_rows_give_a_flat_curve():
    assert turnbull(np.array([1.0, 2]), np.full(2, np.inf)).at(2) == 1


def test_bcdeter_matches_r_as_far_as_r_iterates():
    rows = pd.read_csv(resource_folder("datasets") / "bcdeter.csv")
    curve = turnbull(rows.left.to_numpy(float), rows.right.fillna(np.inf).to_numpy())
    expected = [0.955541, 0.877895, 0.799126, 0.582307, 0.516179, 0.487402, 0.300195]
    assert_allclose(curve.at([5, 8, 12, 20, 25, 31, 40]), expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_exact_times_give_kaplan_meier_with_ties_and_delayed_entry(seed):
    rng = np.random.default_rng(seed)
    entry = rng.integers(0, 6, 60).astype(float)
    time, event = entry + rng.integers(1, 9, 60), rng.random(60) < 0.7
    grid = np.arange(0, 14, 0.5)
    curve = turnbull(time, np.where(event, time, np.inf), entry)
    assert_allclose(curve.at(grid), kaplan_meier(time, event, entry).at(grid), atol=1e-8)


@pytest.mark.parametrize("seed", range(8))
def test_no_curve_on_the_full_grid_is_likelier(seed):
    rng = np.random.default_rng(seed)
    entry = rng.integers(0, 4, 80) * (seed % 2)
    left = entry + rng.integers(0, 7, 80)
    censored = rng.random(80) < 0.3
    right = left + rng.integers(1, 5, 80)

    def log_likelihood(survival):
        return np.log((survival[left] - ~censored * survival[right]) / survival[entry]).sum()

    best = minimize(
        lambda rises: -log_likelihood(np.exp(-np.cumsum(np.append(0, rises)))),
        np.full(14, 0.2),
        bounds=[(1e-9, 30)] * 14,
        options={"ftol": 1e-14},
    )
    curve = turnbull(left * 1.0, np.where(censored, np.inf, right), entry * 1.0)
    ours = log_likelihood(np.nan_to_num(curve.at(np.arange(15))))
    assert -best.fun - 1e-7 <= ours <= -best.fun + 1e-3
