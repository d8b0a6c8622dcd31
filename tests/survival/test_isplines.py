import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from cutzoo.survival.isplines import (
    constant_rate_weights,
    cumulative_basis,
    place_knots,
    rate_basis,
    weibull_steps,
)

KNOTS = np.array([0, 0.4, 0.5, 1.3, 2, 3.5, 9])
knot_sets = st.lists(st.floats(0.01, 50), min_size=1, max_size=8).map(lambda w: np.cumsum([0, *w]))


def test_without_interior_knots_the_basis_is_three_cubics():
    u = np.array([0, 0.25, 0.6, 1])
    expected = np.column_stack([1 - (1 - u) ** 3, 3 * u**2 - 2 * u**3, u**3])
    np.testing.assert_allclose(cumulative_basis(np.array([0.0, 2.0]), 2 * u), expected)


@pytest.mark.parametrize("time", [1e-6, 0.45, 2.0, 9.0])
def test_each_spline_is_the_integral_of_its_rate(time):
    breaks = KNOTS[time > KNOTS]
    areas = [
        quad(lambda t, j=j: rate_basis(KNOTS, t)[j], 0, time, points=breaks)[0] for j in range(8)
    ]
    np.testing.assert_allclose(cumulative_basis(KNOTS, time), areas, rtol=1e-9)


@given(knot_sets)
def test_splines_rise_from_zero_to_one_and_span_a_straight_line(knots):
    times = np.linspace(0, knots[-1], 60)
    basis = cumulative_basis(knots, times)
    assert (np.diff(basis, axis=0) > -1e-12).all()
    np.testing.assert_allclose(basis[[0, -1]].T, [[0, 1]] * basis.shape[1], atol=1e-12)
    np.testing.assert_allclose(basis @ constant_rate_weights(knots), times / knots[-1], atol=1e-12)


def test_nothing_is_extrapolated():
    assert np.isnan(cumulative_basis(KNOTS, 9.01)).all()


def test_the_trend_turns_a_constant_hazard_into_a_weibull():
    weights = constant_rate_weights(KNOTS) * np.exp(np.cumsum([0, *weibull_steps(KNOTS)]))
    times = np.array([0.1, 1, 5])
    ratios = cumulative_basis(KNOTS, times) @ weights / times**2
    assert np.ptp(np.log(ratios[1:])) < 0.15


def test_knots_follow_the_events_and_survive_ties():
    assert place_knots(np.arange(1.0, 7), 40.0, 2).tolist() == [0, 2, 4, 40]
    assert place_knots(np.array([3.0] * 9 + [5]), 5.0, 5).tolist() == [0, 3, 5]
    assert place_knots(np.array([3.0]), 5.0, 5).tolist() == [0, 5]
