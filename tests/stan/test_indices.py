"""The regression's chain is shipped without Stan's checks of indices, so here it runs with them."""

import numpy as np
import pytest

import cutzoo as cz
from cutzoo.engine import build

MODELS = [
    ("Surv(time, event) ~ 1", "exponential"),
    ("Surv(time, event) ~ cut(prog_recp) + cut(size, n=3) + strata(grade)", "piecewise"),
    ("Surv(time, event) ~ cut(age, between=(0, 200)) * hormone + spline(size)", "weibull"),
    ("Surv(entry, time, event) ~ cut(fine, n=2) + bend(age)", "lognormal"),
    ("Interval(entry, time) ~ cut(fine) * hormone + bend(size, flat='below')", "piecewise"),
]


@pytest.mark.filterwarnings("ignore::cutzoo.DataWarning")
@pytest.mark.parametrize("prior_only", [False, True])
def test_the_checks_find_no_fault_and_change_no_draw(prior_only, monkeypatch):
    rows = cz.load_dataset("gbcs")
    rng = np.random.default_rng(1)
    rows = rows.assign(entry=rows["time"] * rng.random(len(rows)), fine=rng.random(len(rows)))

    def draws():
        options = {"prior_only": prior_only, "chains": 1, "draws": 300, "seed": 1}
        fits = (cz.fit_cutpoints(text, rows, family=family, **options) for text, family in MODELS)
        return [fit.summary()["mean"] for fit in fits]

    shipped = draws()
    monkeypatch.setattr(build, "UNCHECKED", "")
    for checked, unchecked in zip(draws(), shipped, strict=True):
        np.testing.assert_allclose(checked, unchecked, rtol=1e-6)
