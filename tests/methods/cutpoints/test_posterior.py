"""The step sampler against independent truth: enumeration, long JAGS runs and the prior."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cutzoo as cz
from benchmarks.step_cases import CASES, paper_case
from benchmarks.studies import cutpoint_calibration
from benchmarks.studies.hard_truths.cases import simulate_cohort
from benchmarks.studies.sbc import passes
from cutzoo.fitting import summed_cuts
from cutzoo.results.comparison import rank_fits

TINY = pd.DataFrame(
    {
        "x": [1.0, 2, 2, 3, 5, 6, 8, 9],
        "time": [2.1, 0.9, 3.0, 1.7, 0.4, 0.6, 1.2, 0.2],
        "event": [1, 1, 0, 0, 1, 1, 1, 1],
    }
)


def standard_errors_apart(first, second):
    def error(summary):
        return summary["sd"] / np.sqrt(summary["ess_bulk"])

    return ((first["mean"] - second["mean"]) / np.hypot(error(first), error(second))).abs()


@pytest.mark.parametrize("case", CASES)
def test_means_match_the_reference_posterior(case, shared_table):
    reference = shared_table("reference/step_posteriors.csv").query("case == @case")
    reference = reference.set_index("parameter")
    summary = cz.fit_cutpoints(**paper_case(case), draws=2500, seed=1).summary()
    error = np.hypot(reference["mcse"], summary["sd"] / np.sqrt(summary["ess_bulk"]))
    assert set(summary.index) == set(reference.index)
    assert ((summary["mean"] - reference["mean"]).abs() / error).max() < 4


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("paper_priors", [True, False])
def test_default_lengths_converge_on_the_papers_data(case, paper_priors, shared_table):
    shared_table("peers/step_cases.csv")
    summary = cz.fit_cutpoints(**paper_case(case, paper_priors=paper_priors), seed=2).summary()
    assert summary["r_hat"].max() < 1.01
    assert summary["ess_bulk"].min() > 400


@pytest.mark.parametrize("family", ["weibull", "lognormal"])
def test_tiny_data_match_enumeration_of_every_gap(family):
    edges = np.array([0, 1, 2, 3, 5, 6, 8, 9, 10])
    grid = np.linspace(-5, 5, 81)
    a, b, shape = np.meshgrid(grid, grid, np.linspace(0.03, 4, 70), indexing="ij")
    name = "shape" if family == "weibull" else "sigma"
    log_joint = []
    for low, high in pairwise(edges):
        total = np.log(high - low) - a**2 / 2 - b**2 / 2 + stats.gamma.logpdf(shape, 6, scale=0.2)
        for x, time, event in TINY.to_numpy():
            eta = a + b * (x >= high)
            if family == "weibull":
                total += event * (np.log(shape * time**shape) + eta) - time**shape * np.exp(eta)
            else:
                z = (np.log(time) - eta) / shape
                total += -(z**2) / 2 - np.log(shape) if event else special.log_ndtr(-z)
        log_joint.append(total)
    joint = special.softmax(np.array(log_joint))

    fit = cz.fit_cutpoints(
        "Surv(time, event) ~ cut(x, between=(0, 10))",
        TINY,
        family=family,
        priors={"intercept": cz.Normal(0, 1), "coef": cz.Normal(0, 1), name: cz.Gamma(6, 5)},
        draws=15_000,
        seed=3,
    )
    visits = np.histogram(fit.idata["posterior"]["cut"], edges)[0] / 60_000
    np.testing.assert_allclose(visits, joint.sum(axis=(1, 2, 3)), atol=0.007)
    summary = fit.summary()
    for parameter, values in {"intercept": a, "coef[x]": b, name: shape}.items():
        row = summary.loc[parameter]
        assert abs(row["mean"] - (joint * values).sum()) < 4 * row["sd"] / row["ess_bulk"] ** 0.5


@pytest.mark.parametrize("family", ["exponential", "lognormal"])
def test_a_comb_of_many_gaps_matches_enumeration_of_them_all(family):
    rng = np.random.default_rng(12)
    x = np.arange(1_500.0)
    time = rng.exponential(np.exp(-0.25 * (x >= 600)))
    priors = {"intercept": cz.Normal(0, 1), "coef": cz.Normal(0, 1)}
    low = np.linspace(-1.6, 0.8, 121)[:, None, None]
    high, below = low[:, 0], np.arange(200, 1_300)
    if family == "exponential":
        spent = np.cumsum(time)[below - 1]
        gains = low * below - np.exp(low) * spent
        gains = gains + high * (len(x) - below) - np.exp(high) * (time.sum() - spent)
    else:
        priors["sigma"] = cz.Gamma(1.3e6, 1e6)  # all but fixed at 1.3
        total, spent = np.log(time).sum(), np.cumsum(np.log(time))[below - 1]
        gains = low * spent - below * low**2 / 2
        gains = (gains + high * (total - spent) - (len(x) - below) * high**2 / 2) / 1.3**2
    exact = special.softmax(gains - low**2 / 2 - (high - low) ** 2 / 2).sum(axis=(0, 1))

    formula, rows = "Surv(time) ~ cut(x, between=(199, 1299))", pd.DataFrame({"x": x, "time": time})
    fit = cz.fit_cutpoints(formula, rows, family=family, priors=priors, draws=4_000, seed=12)
    visits = np.histogram(fit.idata["posterior"]["cut"], np.arange(199, 1_300))[0] / 16_000
    assert np.abs(np.cumsum(visits - exact)).max() < 0.02
    assert np.abs(visits - exact).max() < 0.01


def test_a_quick_slice_of_simulation_based_calibration():
    cases = cutpoint_calibration.CASES[::4]
    assert passes(pd.concat([cutpoint_calibration.calibrate(case, 40) for case in cases]))


def test_a_prior_only_run_returns_the_priors():
    priors = {"intercept": cz.Normal(-7, 2), "coef": cz.Normal(0.5, 0.3), "shape": cz.Gamma(4, 2)}
    formula = "Surv(time, event) ~ cut(age, between=(30, 70)) + size"
    fit = cz.fit_cutpoints(
        formula, cz.load_dataset("gbcs"), family="weibull", priors=priors, prior_only=True, seed=4
    )
    expected = pd.DataFrame(
        {"mean": [-7, 2, 0.5, 0.5, 50], "sd": [2, 1, 0.3, 0.3, 40 / 12**0.5], "ess_bulk": np.inf},
        index=["intercept", "shape", "coef[size]", "coef[age]", "cut[age]"],
    )
    assert standard_errors_apart(fit.summary(), expected).max() < 4
    np.testing.assert_allclose(fit.summary()["sd"], expected["sd"], rtol=0.1)
    assert fit.summary()["ess_bulk"].min() > 2_000
    assert "prior alone" in str(fit).splitlines()[0]


@pytest.mark.parametrize("prior", [cz.Gamma(2, 3), cz.Gamma(0.05, 0.05)])
def test_a_smoothing_sd_returns_its_prior_however_vague(prior):
    options = {"priors": {"smoothing_sd": prior}, "draws": 2_000, "seed": 4}
    formula, rows = "Surv(time, event) ~ spline(age)", cz.load_dataset("gbcs")
    drawn = cz.fit_cutpoints(formula, rows, prior_only=True, **options).idata["posterior"]
    truth = stats.gamma(prior.shape, scale=1 / prior.rate)
    assert stats.kstest(drawn["smoothing_sd"].to_numpy().ravel(), truth.cdf).statistic < 0.025
    assert np.isfinite(cz.fit_cutpoints(formula, rows, **options).summary()["mean"]).all()


def test_a_threshold_at_the_95th_percentile_is_found():
    rng = np.random.default_rng(5)
    x = rng.normal(size=1000)
    rows = simulate_cohort(x, np.log(3) * (x >= 1.645), rng)
    cut = cz.fit_cutpoints("Surv(time, event) ~ cut(x)", rows, seed=5).cutpoints().loc["x"]
    assert 1.3 < cut["lower"] <= 1.645 <= cut["upper"] < 2


@pytest.mark.parametrize("family", ["weibull", "piecewise", "loglogistic"])
def test_units_and_logs_change_nothing(family):
    rows = cz.load_dataset("gbcs")
    other = rows.assign(time=rows["time"] / 365.25, size=np.log(rows["size"]), age=rows["age"] * 12)
    formula = "Surv(time, event) ~ cut(size) + age"
    first = cz.fit_cutpoints(formula, rows, family=family, seed=6)
    second = cz.fit_cutpoints(formula, other, family=family, seed=7)
    rescaled = second.summary()
    rescaled.loc["coef[age]", ["mean", "sd"]] *= 12
    assert standard_errors_apart(first.summary(), rescaled)[["coef[size]", "coef[age]"]].max() < 4
    assert first.classify(rows)["size"].cat.codes.equals(second.classify(other)["size"].cat.codes)


def test_a_seed_repeats_a_fit_and_the_chains_differ():
    rows, formula = cz.load_dataset("gbcs"), "Surv(time, event) ~ cut(nodes)"
    first, again, other = (cz.fit_cutpoints(formula, rows, seed=seed) for seed in (8, 8, 9))
    assert first.idata["posterior"].dataset.equals(again.idata["posterior"].dataset)
    assert not first.summary().equals(other.summary())
    assert len(np.unique(first.idata["posterior"]["intercept"][:, 0])) == 4


@pytest.mark.parametrize("family", ["weibull", "lognormal"])
def test_chains_cross_between_modes_of_opposite_sign(family):
    rng = np.random.default_rng(10)
    x = rng.uniform(0, 1, 200)
    half = simulate_cohort(x, 1.2 * (x > 0.6), rng)
    mirrored = pd.concat([half, half.assign(x=-x)])
    fit = cz.fit_cutpoints("Surv(time, event) ~ cut(x)", mirrored, family=family, seed=10)
    share_by_chain = (fit.idata["posterior"]["cut"] > 0).mean(["draw", "marker"])
    np.testing.assert_allclose(share_by_chain, 0.5, atol=0.12)
    assert any("several modes" in alert for alert in fit.printout().alerts)


def test_two_cuts_strata_and_a_treatment_are_recovered_together():
    rng = np.random.default_rng(11)
    x, arm, site = rng.uniform(size=3000), rng.integers(2, size=3000), rng.integers(2, size=3000)
    rows = simulate_cohort(x, (x >= 0.3) * (arm - 1.0) + (x >= 0.7) * (1.5 - 2 * arm), rng)
    rows = rows.assign(time=rows["time"] ** (1 + site), arm=np.array(["a", "b"])[arm], site=site)
    fit = cz.fit_cutpoints(
        "Surv(time, event) ~ cut(x, n=2) * arm + strata(site)", rows, family="weibull", seed=11
    )
    truth = pd.Series(
        {"cut[x[1]]": 0.3, "cut[x[2]]": 0.7, "coef[x[1]]": -1, "coef[x[2]]": 0.5}
        | {"coef[x[1]:arm[b]]": 1, "coef[x[2]:arm[b]]": -1, "shape[site=1]": 0.5}
    )
    summary = fit.summary().loc[truth.index]
    assert ((summary["mean"] - truth).abs() < 3.5 * summary["sd"]).all()
    np.testing.assert_allclose(fit.treatment_effects()["estimate"], np.exp([0, 1, -1]), rtol=0.2)


def test_the_mean_predictor_is_the_mean_of_the_draws():
    formula = "Surv(time, event) ~ cut(nodes, n=2) * hormone + nodes + bend(age) + strata(grade)"
    fit = cz.fit_cutpoints(formula, cz.load_dataset("gbcs"), chains=1, draws=50, seed=13)
    each = fit.draws.eta(fit.cohort.table)
    np.testing.assert_allclose(fit.draws.plug_in()[1][0], each.mean(axis=0), atol=1e-10)


@pytest.mark.parametrize("term", ["cut(x)", "cut(x, n=2)"])
def test_summing_a_cut_over_few_gaps_or_all_gives_one_loo(term, monkeypatch):
    rng = np.random.default_rng(14)
    x = rng.normal(size=900)
    rows = simulate_cohort(x, 0.5 * (x >= 0), rng)
    scores = []
    for n_rows in (40, 900):
        monkeypatch.setattr(summed_cuts, "ROWS_NEAR_A_CUT", n_rows)
        fit = cz.fit_cutpoints(f"Surv(time, event) ~ {term}", rows, seed=14)
        assert np.ptp(fit.leave_one_out_log_likelihood() - fit.pointwise_log_likelihood()) > 0.1
        scores.append(rank_fits({"fit": fit}).pointwise["fit"])
    assert (scores[0] - scores[1]).abs().max() < 0.03
    assert abs((scores[0] - scores[1]).sum()) < 0.15
