import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cutzoo as cz


@pytest.mark.parametrize("r", [0, 1, 2.5])
def test_exact_times_follow_the_stated_distribution(r):
    data = cz.simulate_cure(40_000, p=3, r=r, exact_share=1, seed=1)
    exposure = 2**1.5 * np.exp(0.8 * (data["x1"] + data["x2"] + data["x3"]))
    waiting = (1 + r * exposure) ** (-1 / r) if r else np.exp(-exposure)
    expected = expit(0.6 + 0.8 * (data["z1"] + data["z2"])) * (1 - waiting)
    residual = (data["right"] <= 2) - expected
    for weight in (1, data["x1"], data["z2"]):
        assert abs((residual * weight).mean()) < 3 * (residual * weight).sem()
    assert data["x1"].corr(data["x3"]) == pytest.approx(0.25, abs=0.02)
    assert np.isinf(data["right"][data["cured"]]).all()


def test_visits_bracket_each_event_and_stop_with_follow_up():
    data = cz.simulate_cure(2000, follow_up=3, shared=True, seed=2)
    events = data[np.isfinite(data["right"])]
    assert (events["right"] - events["left"]).between(0.1, 0.9).all()
    assert data["left"].drop(events.index).between(1.5 - 0.9, 3).all()
    assert "z1" not in data
    pd.testing.assert_frame_equal(data, cz.simulate_cure(2000, follow_up=3, shared=True, seed=2))


@pytest.mark.parametrize(
    "options",
    [{"n": 0}, {"p": 2}, {"r": -1}, {"follow_up": np.inf}, {"n": 10**8}, {"exact_share": 2}],
)
def test_impossible_designs_are_refused(options):
    with pytest.raises(cz.DataError):
        cz.simulate_cure(**options)
