import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutzoo.survival.cox import fit_cox, risk_sets
from cutzoo.survival.splines import SplineBasis
from cutzoo.survival.u_shape.arms import chance_of_exceeding
from cutzoo.survival.u_shape.curve import PRECISIONS, fit_curve
from cutzoo.survival.u_shape.pairs import closest_pair, drawn_shapes, equal_pairs


@pytest.mark.parametrize("bend", [0.0, 0.3, 2.0])
def test_smoothing_reaches_the_least_aic_of_the_whole_grid(bend):
    rng = np.random.default_rng(3)
    x, z = rng.normal(size=(2, 400))
    sets = risk_sets(
        rng.exponential(size=400) / np.exp(bend * np.abs(x) + z), rng.random(400) < 0.8
    )
    basis = SplineBasis.learn(x, "x").matrix(x)
    fit = fit_curve(sets, basis, z[:, None])
    wiggles = np.diag([0, *np.ones(basis.shape[1] - 1), 0]) * sets.event.sum()
    least = min(fit_cox(sets, fit.matrix, penalty=each * wiggles).aic for each in PRECISIONS)
    assert fit.aic == pytest.approx(least, abs=0.02)


@given(st.integers(0, 2**32 - 1))
def test_pairs_are_all_the_crossings_that_leave_the_middle_lowest(seed):
    rng = np.random.default_rng(seed)
    curve = np.linspace(-1, 1, 20) ** 2 + rng.normal(size=20) * rng.choice([0.01, 0.3])
    counts = rng.integers(1, 5, 20)
    rows, expected = np.repeat(curve, counts), set()
    for level in np.percentile(rows, range(5, 96)):
        change = np.diff((curve > level).astype(int))
        expected |= {(i, j) for i in np.flatnonzero(change < 0) for j in np.flatnonzero(change > 0)}

    def is_allowed(pair):
        low, middle, high = groups = np.split(rows, counts.cumsum()[list(pair)])
        return min(map(len, groups)) >= 5 and middle.mean() < min(low.mean(), high.mean())

    assert set(map(tuple, equal_pairs(curve, counts))) == set(filter(is_allowed, expected))


def test_the_closest_pair_of_a_shallow_uniform_v_halves_each_arm():
    x, ones = np.linspace(-1, 1, 2001), np.ones(2001, int)
    pair = closest_pair(0.01 * np.abs(x), equal_pairs(np.abs(x), ones), ones)
    assert x[pair] == pytest.approx([-0.5, 0.5], abs=0.01)


def test_only_a_curve_that_rises_clearly_on_both_sides_is_a_u():
    x, ones = np.linspace(-1, 1, 201), np.ones(201, int)
    curves = np.array([(x - 0.2) ** 2, 0.05 * x**2, x, x.clip(min=0), -(x**2)])
    shapes = drawn_shapes(curves, 1, ones, ones)
    assert shapes.is_u.tolist() == [True, False, False, False, False]
    assert x[shapes.nadir[0]] == pytest.approx(0.2)
    assert x[shapes.pair[0]].mean() == pytest.approx(0.2, abs=0.011)


def test_the_bound_on_the_greatest_slope_is_close_above_its_simulated_chance():
    draws = np.random.default_rng(1).normal(size=(7, 400_000))
    for index in range(1, 7):
        draws[index] = 0.8 * draws[index - 1] + 0.6 * draws[index]
    simulated = np.mean(draws.max(axis=0) > 2.5)
    assert simulated < chance_of_exceeding(2.5, np.full(6, 0.8)) < 1.15 * simulated
