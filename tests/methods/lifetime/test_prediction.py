import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cutzoo as cz

PATIENTS = pd.DataFrame({"sex": [1, 2]}, index=["man", "woman"])
FORMULA = "Surv(time, status == 2) ~ sex"


@pytest.fixture(scope="module")
def fit():
    return cz.fit_lifetime(FORMULA, cz.load_dataset("lung"), draws=250, seed=1)


def woman(fit):
    """SciPy's Weibull under each draw."""
    draws = {name: array.to_numpy().ravel() for name, array in fit.idata["posterior"].items()}
    return stats.weibull_min(draws["shape"], scale=np.exp(draws["intercept"] + 2 * draws["coef"]))


def test_density_and_survival_are_posterior_means(fit):
    density = fit.predict_density(PATIENTS, 300).loc[("woman", 300), "estimate"]
    survival = fit.predict_survival(PATIENTS, 300).loc[("woman", 300), "estimate"]
    assert density == pytest.approx(woman(fit).pdf(300).mean())
    assert survival == pytest.approx(woman(fit).sf(300).mean())


def test_predictive_interval_solves_the_mean_cdf(fit):
    interval = fit.predict_interval(PATIENTS, level=0.9).loc["woman"]
    assert [woman(fit).cdf(time).mean() for time in interval] == pytest.approx([0.5, 0.05, 0.95])


def test_predictive_moments_are_those_of_the_mixture(fit):
    m1, m2, m3, m4 = (np.mean(woman(fit).moment(order)) for order in range(1, 5))
    variance, third = m2 - m1**2, m3 - 3 * m1 * m2 + 2 * m1**3
    fourth = m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4
    expected = [m1, m2, m3, m4, variance, third, fourth, variance**0.5]
    expected += [third / variance**1.5, fourth / variance**2]
    found = fit.predict_moments(PATIENTS).loc["woman"]
    np.testing.assert_allclose(found["predictive"], expected, rtol=1e-6)
    assert (found["probability_exists"] == 1).all()


def test_moments_that_do_not_exist_are_infinite_and_said_to_be():
    data = cz.load_dataset("bearings")
    fit = cz.fit_lifetime("Surv(time) ~ 1", data, family="biw", seed=1)
    draws = fit.idata["posterior"]
    kurtosis = fit.predict_moments().loc[("typical", "kurtosis")]
    assert kurtosis["probability_exists"] == float((draws["b"] * draws["shape"] > 4).mean()) < 1
    assert kurtosis["predictive"] == np.inf
    assert "does not exist" in " ".join(str(fit).split())


def test_maximum_likelihood_predicts_at_its_estimates():
    fit = cz.fit_lifetime("Surv(time) ~ 1", cz.load_dataset("bearings"), family="ee", method="mle")
    alpha, rate = fit.summary().loc[["alpha", "rate"], "estimate"]
    model = stats.exponweib(alpha, 1, scale=1 / rate)
    estimate, lower, upper = fit.predict_survival(times=60).iloc[0]
    assert estimate == pytest.approx(model.sf(60))
    assert 0.1 < estimate - lower < 0.2 and 0.1 < upper - estimate < 0.2
    np.testing.assert_allclose(fit.predict_interval().iloc[0], model.ppf([0.5, 0.025, 0.975]))
    mean = (special.digamma(alpha + 1) - special.digamma(1)) / rate
    assert fit.predict_moments().loc[("typical", "mean"), "estimate"] == pytest.approx(mean)


def test_bad_requests(fit):
    with pytest.raises(cz.DataError, match="level"):
        fit.predict_interval(level=95)
    with pytest.raises(cz.DataError, match="probability"):
        fit.predict_time(probabilities=[0.5, 1])
    with pytest.raises(cz.DataError, match="by="):
        fit.plot(by="age")
