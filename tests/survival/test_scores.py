import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import cutzoo as cz
from cutzoo.data.cohort import prepare_cohort
from cutzoo.methods.validation.frozen import FrozenCox
from cutzoo.survival import scores
from cutzoo.survival.cox import risk_sets

REFERENCE = json.loads(Path(__file__).with_name("scores_reference.json").read_text())


def gbsg_in_months():
    data = cz.load_dataset("gbsg_rfs")
    return data.assign(time=np.ceil(data["time"] / 30))


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("groups", "cut(age, at=(45, 50)) + hormon"),
        ("continuous", "cut(pgr, at=20) + nodes + size"),
    ],
)
def test_held_out_measures_agree_with_survival_and_pec(name, terms):
    cohort = prepare_cohort(f"Surv(time, event) ~ {terms}", gbsg_in_months(), method="test")
    model, test = FrozenCox.fit(cohort.take(slice(0, None, 2))), cohort.take(slice(1, None, 2))
    sets, times = risk_sets(test.outcome.time, test.outcome.event), np.arange(61.0)
    found = scores.score_predictions(sets, model.risk(test.table), times, model.hazard(times, [""]))
    assert found._asdict() == pytest.approx(REFERENCE[name], rel=1e-6)


def test_concordance_agrees_with_survival_under_strata_and_delayed_entry():
    data = gbsg_in_months()
    sets = risk_sets(data["time"], data["event"], stratum=data["grade"])
    assert scores.concordance(sets, data["nodes"].to_numpy()) == pytest.approx(
        REFERENCE["c_strata"]
    )
    data = cz.load_dataset("channing").query("entry < time")
    sets = risk_sets(data["time"], data["event"], entry=data["entry"])
    assert scores.concordance(sets, data["male"].to_numpy()) == pytest.approx(REFERENCE["c_entry"])


@given(st.integers(0, 2**32 - 1), st.integers(2, 40), st.sampled_from([0.01, 1.0, 30.0]))
def test_both_concordances_equal_their_sums_over_pairs(seed, n, scale):
    rng = np.random.default_rng(seed)
    entry, stratum = rng.integers(0, 3, n) * 1.0, rng.integers(0, 2, n)
    time, event = entry + rng.integers(1, 5, n), np.append(True, rng.random(n - 1) < 0.6)
    risk = rng.normal(size=n).round(1) * scale
    together, difference = stratum[:, None] == stratum, risk[:, None] - risk
    outlasts = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    comparable = together & event[:, None] & outlasts & (entry < time[:, None])
    if comparable.any():
        sets = risk_sets(time, event, entry=entry, stratum=stratum)
        expected = (1 + np.sign(difference[comparable]).mean()) / 2
        assert scores.concordance(sets, risk) == pytest.approx(expected)
    if (pairs := np.triu(together, 1)).any():
        expected = expit(np.abs(difference[pairs])).mean()
        assert scores.concordance_probability(risk, stratum) == pytest.approx(expected, abs=1e-9)


def test_brier_score_of_a_case_worked_by_hand():
    # One of the three rows left at time 2 is censored, so those who go on count 3/2 each.
    sets = risk_sets([1, 2, 3, 4], [True, False, True, True])
    hazard = -np.log([[1, 0.8, 0.5]])
    times = np.array([0, 1.5, 3.5])
    expected = [0, (0.8**2 + 3 * 0.2**2) / 4, (0.25 + 1.5 * 0.25 + 1.5 * 0.25) / 4]
    assert scores.brier_scores(sets, np.zeros(4), times, hazard) == pytest.approx(expected)
    integrated = scores.integrated_brier_score(sets, np.zeros(4), times, hazard)
    assert integrated == pytest.approx(expected[1] * 2 / 3.5)


@pytest.mark.parametrize("direction", [0, -1])
def test_constant_or_reversed_predictions_explain_nothing(direction):
    data = gbsg_in_months()
    sets, risk = risk_sets(data["time"], data["event"]), direction * data["nodes"].to_numpy(float)
    found = scores.score_predictions(sets, risk, np.array([0, 1.0]), np.zeros((1, 2)))
    assert (found.cpe, found.r2_pm, found.r2_d) == pytest.approx((0.5, 0, 0))
    assert found.c_index <= 0.5


def test_memory_grows_with_the_rows_and_not_their_square():
    rng, n = np.random.default_rng(1), 20_000
    risk, times = rng.normal(size=n), np.linspace(0, 1, 200)
    sets = risk_sets(rng.exponential(size=n) / np.exp(risk), rng.random(n) < 0.8)
    scores.score_predictions(sets, risk, times, times[None])
    tracemalloc.start()
    scores.score_predictions(sets, risk, times, times[None])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * 8 * n
