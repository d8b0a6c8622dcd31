import numpy as np
import pytest
from scipy import stats

from cutzoo.survival.families import FAMILIES
from tests.survival.families.exact import SHAPES, exact_logs, representable_points

CASES = [(name, shapes) for name, choices in SHAPES.items() for shapes in choices]


@pytest.mark.parametrize(("name", "shapes"), CASES)
def test_logs_match_high_precision_far_into_both_tails(name, shapes):
    family, x = FAMILIES[name], np.array(representable_points(name, shapes))
    expected = np.array([exact_logs(name, point, shapes) for point in x], dtype=float).T
    found = [f(x, shapes) for f in (family.log_density, family.log_cdf, family.log_survival)]
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-9)


@pytest.mark.parametrize(("name", "shapes"), CASES)
def test_quantile_inverts_the_cdf(name, shapes):
    family, p = FAMILIES[name], np.array([1e-9, 0.025, 0.5, 0.975, 1 - 1e-9])
    x = family.quantile(p, shapes)
    np.testing.assert_allclose(family.log_cdf(x, shapes), np.log(p), atol=1e-6)
    np.testing.assert_allclose(family.log_survival(x, shapes), np.log1p(-p), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "shapes", "reference"),
    [
        ("exponential", (), stats.expon()),
        ("weibull", (1.7,), stats.weibull_min(1.7)),
        ("lognormal", (0.6,), stats.lognorm(0.6)),
        ("loglogistic", (2.2,), stats.fisk(2.2)),
        ("gamma", (3.1,), stats.gamma(3.1)),
        ("ee", (2.5,), stats.exponweib(2.5, 1)),
        ("ew", (1.4, 0.6), stats.exponweib(0.6, 1.4)),
        ("bge", (2.0, 1.25, 1.0), stats.exponweib(2.5, 1)),
        ("biw", (1.8, 1.0, 1.0), stats.invweibull(1.8)),
    ],
)
def test_parameters_mean_what_they_mean_in_scipy(name, shapes, reference):
    time = np.array([0.2, 1.0, 3.5])
    hazard = np.exp(FAMILIES[name].log_hazard(np.log(time), shapes)) / time
    np.testing.assert_allclose(hazard, reference.pdf(time) / reference.sf(time), rtol=1e-10)


@pytest.mark.parametrize("name", FAMILIES)
def test_survival_runs_from_one_at_time_zero_to_zero_at_infinity(name):
    x = np.array([-np.inf, np.inf])
    assert FAMILIES[name].log_survival(x, SHAPES[name][0]).tolist() == [0, -np.inf]
    assert FAMILIES[name].log_cdf(x, SHAPES[name][0]).tolist() == [-np.inf, 0]
