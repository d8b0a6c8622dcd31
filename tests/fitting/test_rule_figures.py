"""A rule's accuracy in a cohort, against R's values and against uncensored truth."""

import numpy as np
import pandas as pd
import pytest

import cutzoo as cz
from cutzoo.data.cohort import prepare_cohort
from cutzoo.fitting.accuracy import Cells, check_horizon, per_hundred, rule_figures

GBSG = prepare_cohort("Surv(time, event) ~ nodes", cz.load_dataset("gbsg_rfs"), method="")
NODES = GBSG.table["nodes"].to_numpy()


def test_the_figures_are_those_of_r():
    """The AUC is from tests/survival/risks_reference.R; the rest from two Kaplan-Meier curves."""
    figures = rule_figures(GBSG, NODES >= 4, 1825, score=NODES, risk=0.5)
    expected = {"sensitivity": 0.59624, "specificity": 0.69812, "ppv": 0.67241, "npv": 0.62459}
    expected |= {"auc": 0.653536, "net_benefit": 310 / 686 * (2 * 0.67241 - 1)}
    assert figures["estimate"][list(expected)].to_dict() == pytest.approx(expected, abs=1e-4)
    assert Cells.of(figures).figures(0.5) == pytest.approx(figures["estimate"][:-1].to_numpy())
    assert "flags 45: 30 who have the event by time 1825, and 15" in per_hundred(figures, 1825, 0.5)


def test_without_a_level_net_benefit_is_at_the_cohorts_own_risk():
    figures = rule_figures(GBSG, NODES >= 4, 1825)["estimate"]
    youden = figures["sensitivity"] + figures["specificity"] - 1
    assert figures["net_benefit"] == pytest.approx(youden * figures["risk"], abs=0.002)


@pytest.mark.parametrize("response", ["Interval(left, right)", "Surv(entry, time, event)"])
def test_intervals_and_late_entry_give_what_full_follow_up_would(response):
    rng = np.random.default_rng(3)
    x = rng.normal(size=1500)
    time = rng.exponential(2 * np.exp(-0.8 * x))
    visits = rng.uniform(0.2, 0.7, (1500, 4)).cumsum(axis=1)
    data = pd.DataFrame({"x": x, "time": time, "event": 1}).assign(
        left=np.where(visits < time[:, None], visits, 0).max(axis=1),
        right=np.where(visits >= time[:, None], visits, np.inf).min(axis=1),
        entry=rng.uniform(-0.3, 0.5, 1500).clip(min=0),
    )
    data = data[data["entry"] < time] if "entry" in response else data
    cohort = prepare_cohort(f"{response} ~ x", data, method="", supports=("entry", "interval"))
    seen, case = data["x"].to_numpy(), time <= 1
    figures = rule_figures(cohort, seen >= 0, 1, score=seen)
    truth = {"ppv": case[x >= 0].mean(), "auc": np.mean(x[case, None] > x[~case])}
    for name, value in truth.items():
        estimate, lower, upper = figures.loc[name]
        assert estimate == pytest.approx(value, abs=0.025)
        assert 0.04 < upper - lower < 0.12


@pytest.mark.parametrize(
    ("horizon", "message"),
    [(5000, "ends at 2659"), (5, "give a later"), *((h, "above 0") for h in (0, np.nan, "5"))],
)
def test_a_horizon_outside_the_follow_up_is_refused(horizon, message):
    with pytest.raises(cz.DataError, match=message):
        check_horizon(GBSG, horizon)


def test_a_thin_horizon_is_flagged():
    assert check_horizon(GBSG, 1825) == ()
    assert "unsure" in check_horizon(GBSG, 2600)[0]
