from itertools import islice

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import minimize

from cutzoo import simulate_cure
from cutzoo.survival.cure.likelihood import CureModel, SplineRows
from cutzoo.survival.cure.paths import scad_slope
from cutzoo.survival.cure.solvers import (
    em_steps,
    objective,
    solve_by_em,
    solve_by_newton,
    starting_point,
)


def problem(r, threshold, seed=1):
    data = simulate_cure(200, p=4, r=r, exact_share=0.3, seed=seed)
    rows = SplineRows.at(np.array([0, 0.5, 1.2, 8]), data["left"].values, data["right"].values)
    model = CureModel(rows, data.filter(regex=r"z\d").values, data.filter(regex=r"x\d").values, r)
    thresholds = np.zeros(model.size)
    thresholds[model.cure], thresholds[model.latency] = threshold, 1.5 * threshold
    return model, thresholds


@pytest.mark.parametrize("r", [0, 1, 3])
@pytest.mark.parametrize("threshold", [0, 8])
def test_the_em_objective_never_falls(r, threshold):
    model, thresholds = problem(r, threshold)
    start = starting_point(model) + np.random.default_rng(2).normal(0, 1, model.size)
    points = [start, *islice(em_steps(model, start, thresholds), 200)]
    gains = np.diff([objective(model, point, thresholds) for point in points])
    assert gains.min() > -1e-9
    assert gains.sum() > 50


def test_reweighting_never_lowers_the_scad_objective():
    model, tuning = problem(1, 0.12)
    point, heights = starting_point(model), []
    for _ in range(60):
        point = next(em_steps(model, point, model.n_rows * scad_slope(np.abs(point), tuning)))
        sizes = zip(np.abs(point), tuning, strict=True)
        penalty = sum(quad(scad_slope, 0, b, (t,), points=[t, 3.7 * t])[0] for b, t in sizes if t)
        heights.append(objective(model, point, 0 * tuning) - model.n_rows * penalty)
    assert np.diff(heights).min() > -1e-7
    assert heights[-1] > heights[0] + 1


def test_scad_slope_by_hand():
    np.testing.assert_allclose(scad_slope(np.array([0, 2, 4.7, 7.4, 9]), 2.0), [2, 2, 1, 0, 0])


@pytest.mark.parametrize("r", [0, 1.5])
def test_both_solvers_reach_what_a_general_optimiser_does(r):
    model, thresholds = problem(r, 8)
    start, size = starting_point(model), model.size

    def loss(parts):
        difference = parts[:size] - parts[size:]
        return np.tile(thresholds, 2) @ parts - objective(model, difference, 0 * thresholds)

    split = np.concatenate([np.maximum(start, 0), np.maximum(-start, 0)])
    parts = minimize(loss, split, bounds=[(0, 8)] * 2 * size, options={"ftol": 1e-14}).x
    reference = parts[:size] - parts[size:]
    assert 0 < (reference == 0).sum() < 8
    for solve in (solve_by_newton, solve_by_em):
        found, converged = solve(model, start, thresholds)
        assert converged
        assert ((found == 0) == (reference == 0)).all()
        np.testing.assert_allclose(found, reference, atol=2e-3)
