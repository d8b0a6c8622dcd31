import io

import numpy as np
import pytest

import cutzoo as cz
from cutzoo.present.plots import figure, figures


@pytest.fixture(scope="module")
def lung():
    return cz.load_dataset("lung").rename(columns={"time": "$days_$", "sex": "$\\sex$"})


def test_every_figure_draws_with_awkward_names(lung):
    formula = "Surv(`$days_$`, status == 2) ~ C(`$\\sex$`)"
    results = {
        7: cz.fit_lifetime(formula, lung, family="ee", draws=100, seed=1),
        4: cz.fit_lifetime(formula, lung, family=["weibull", "gamma"], method="mle"),
        2: cz.compare_groups(formula, lung),
    }
    for count, result in results.items():
        drawn = figures(result)
        assert len(drawn) == count
        for each in drawn:
            each.figure.savefig(io.BytesIO(), dpi=20)


def test_the_fitted_curve_averages_over_the_cohort(lung):
    fit = cz.fit_lifetime("Surv(`$days_$`, status == 2) ~ age", lung, method="mle")
    times, drawn = figure(fit, "fit").figure.axes[0].lines[-1].get_data()
    expected = fit.predict_survival(lung, times[::30])["estimate"].groupby("time").mean()
    np.testing.assert_allclose(drawn[::30], expected, atol=0.005)
