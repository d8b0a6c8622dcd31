import mpmath
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit
from scipy.stats import gamma, poisson

from cutzoo.survival.cure.likelihood import (
    CureModel,
    Derivatives,
    Predictors,
    SplineRows,
    expectations,
    row_log_likelihood,
)

KNOTS = np.array([0.0, 1.0, 2.0, 6.0])
# Right-censored, left-censored, an interval, and exact.
ROWS = SplineRows.at(KNOTS, np.array([3, 0, 0.5, 1.5]), np.array([np.inf, 1, 2.5, 1.5]))
AT = Predictors(
    np.array([0.4, -1, 0.2, 1.5]), np.array([1.3, 0, 0.6, 0.9]), np.array([0, 0.7, 1.8, 0.5])
)


def augmented(row, r, quantity):
    """Integrate quantity(uncured, frailty, jumps) against the complete data's density."""
    logit, before, across = (part[row] for part in AT)
    counts = np.arange(1, 400)

    def given_frailty(frailty):
        no_jump_yet = poisson.pmf(0, frailty * before)
        if row == 0:
            return no_jump_yet * quantity(1, frailty, 0)
        if row == 3:
            return no_jump_yet * frailty * across * quantity(1, frailty, 1)
        return no_jump_yet * np.sum(
            poisson.pmf(counts, frailty * across) * quantity(1, frailty, counts)
        )

    def weighted(frailty):
        return given_frailty(frailty) * gamma.pdf(frailty, 1 / r, scale=r)

    uncured = quad(weighted, 0, 90, epsabs=1e-12)[0] if r else given_frailty(1.0)
    return expit(-logit) * uncured + (row == 0) * expit(logit) * quantity(0, 1, 0)


@pytest.mark.parametrize("r", [0, 0.3, 1, 2])
def test_closed_forms_equal_the_augmented_model_by_quadrature(r):
    def integrals(quantity):
        return np.array([augmented(row, r, quantity) for row in range(4)])

    likelihood, expected = integrals(lambda u, phi, w: 1), expectations(ROWS, AT, r)
    np.testing.assert_allclose(np.exp(row_log_likelihood(ROWS, AT, r)), likelihood, rtol=1e-8)
    for ours, quantity in [
        (expected.uncured, lambda u, phi, w: u),
        (expected.frailty, lambda u, phi, w: u * phi),
        (expected.jumps * AT.across, lambda u, phi, w: w),
    ]:
        np.testing.assert_allclose(ours, integrals(quantity) / likelihood, rtol=1e-7)


@pytest.mark.parametrize("r", [0, 1e-9, 1, 15])
def test_narrow_intervals_and_far_tails_keep_their_digits(r):
    at = Predictors(
        np.array([-60, 45.0, 0, 0]), np.array([900, 0, 800, 2e3]), np.array([0, 1e-14, 1e-9, 3])
    )
    with mpmath.workdps(80):

        def survival(v):
            return (1 + r * mpmath.mpf(v)) ** (-1 / mpmath.mpf(r)) if r else mpmath.exp(-v)

        odds = [mpmath.exp(logit) for logit in at.cure_logit]
        kernels = [
            odds[0] + survival(900),
            1 - survival(1e-14),
            survival(800) - survival(800 + mpmath.mpf(1e-9)),
            3 * survival(2000) ** (1 + mpmath.mpf(r)),
        ]
        exact = [float(mpmath.log(k / (1 + o))) for k, o in zip(kernels, odds, strict=True)]
    np.testing.assert_allclose(row_log_likelihood(ROWS, at, r), exact, rtol=1e-12)
    assert np.isfinite(expectations(ROWS, at, r)).all()


@pytest.mark.parametrize("r", [0, 1.7])
def test_score_and_information_match_differences(r):
    rng = np.random.default_rng(1)
    model = CureModel(ROWS, rng.normal(size=(4, 2)), rng.normal(size=(4, 3)), r)
    point, steps = rng.normal(0, 0.5, model.size), 1e-5 * np.eye(model.size)

    def differences(function):
        return np.array([function(point + step) - function(point - step) for step in steps]) / 2e-5

    derivatives = Derivatives(model, point)
    np.testing.assert_allclose(derivatives.score(), differences(model.log_likelihood), atol=1e-8)
    hessian = differences(lambda at: Derivatives(model, at).score())
    chosen = np.delete(np.arange(model.size), [1, 4])
    np.testing.assert_allclose(
        derivatives.information(chosen), -hessian[chosen][:, chosen], atol=1e-8
    )
