"""What a step model's result says and predicts."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate

import cutzoo as cz
from benchmarks.studies.hard_truths.cases import simulate_cohort
from benchmarks.studies.loo_refits import loo_three_ways
from cutzoo.fitting.draws import pooled
from cutzoo.fitting.sampling import Attempt
from cutzoo.methods.cutpoints.model import STEP_FAMILIES
from cutzoo.present.plots import figures

GBCS = cz.load_dataset("gbcs")
FORMULA = "Surv(time, event) ~ cut(nodes) + cut(prog_recp) + hormone"


@pytest.fixture(scope="module")
def fit():
    return cz.fit_cutpoints(FORMULA, GBCS, family="weibull", seed=1)


def test_tables_have_the_documented_shape(fit):
    assert list(fit.cutpoints().index) == ["nodes", "prog_recp"]
    assert list(fit.cutpoints()) == ["estimate", "lower", "upper", "mean", "mode"]
    assert fit.effects().columns.name == "hazard ratio"
    assert (fit.n_rows, fit.n_events, fit.excluded) == (686, 171, {})
    (alert,) = fit.printout().alerts
    assert alert.startswith("The effect of prog_recp changes with time")


def test_time_ratios_divide_by_the_shape(fit):
    draws = np.exp(-pooled(fit.idata, "coef") / pooled(fit.idata, "shape")[:, None])
    np.testing.assert_allclose(fit.effects("time")["estimate"], np.median(draws, axis=0))


def test_classify_agrees_with_the_estimate_and_the_printed_rule(fit):
    groups = fit.classify(GBCS)
    for rule in fit.rules:
        high = groups[rule.column].cat.codes == 1
        assert high.equals(GBCS[rule.column] >= fit.cutpoints().loc[rule.column, "estimate"])
        assert high.equals(GBCS[rule.column] >= float(rule.printed[0]))


def test_survival_is_averaged_over_the_cuts(fit):
    patient = pd.DataFrame({"nodes": [4], "prog_recp": [30], "hormone": [1]})
    coef, cuts = pooled(fit.idata, "coef"), pooled(fit.idata, "cut")
    eta = (
        pooled(fit.idata, "intercept") + coef[:, 0] + (coef[:, 1:] * (cuts <= [4, 30])).sum(axis=1)
    )
    survival = np.exp(-(1500 ** pooled(fit.idata, "shape")) * np.exp(eta))
    predicted = fit.predict_survival(patient, times=1500).iloc[0]
    assert predicted["estimate"] == pytest.approx(survival.mean())
    assert predicted["lower"] == pytest.approx(np.sort(survival, axis=None)[99])


@pytest.mark.parametrize("family", STEP_FAMILIES)
def test_the_four_predictions_describe_one_curve(family):
    formula = "Surv(time, event) ~ cut(nodes) + strata(hormone)"
    fit = cz.fit_cutpoints(formula, GBCS, family=family, chains=1, draws=101, seed=2)
    rows = GBCS.iloc[[0, 300]]
    curves, times = fit.curves(fit.read_rows(rows)), np.linspace(1e-6, 2000, 2001)
    hazard = np.exp(curves.log_hazard(times))
    np.testing.assert_allclose(
        integrate.trapezoid(hazard, times), -curves.log_survival(times)[..., -1], rtol=5e-3
    )
    median = fit.predict_quantile(rows, 0.3)["estimate"].iloc[0]
    assert np.median(curves.log_survival(np.array([median]))[:, 0]) == pytest.approx(np.log(0.7))
    survival = fit.predict_survival(rows, times)["estimate"].unstack()
    np.testing.assert_allclose(
        fit.predict_restricted_mean(rows, 2000)["estimate"],
        integrate.trapezoid(survival, times),
        rtol=2e-4,
    )


def test_the_predictive_check_exposes_a_wrong_baseline():
    def share_outside(family):
        check = cz.fit_cutpoints(FORMULA, GBCS, family=family, seed=3).predictive_check()
        return 1 - check["observed"].between(check["lower"], check["upper"]).mean()

    # The range is 95% at each time, so even a right model leaves it now and then.
    assert share_outside("piecewise") < 0.1 < 0.15 < share_outside("exponential")


def test_loo_agrees_with_real_refits_beside_a_sharp_cut():
    table = loo_three_ways(3, left_out=range(26, 34))
    np.testing.assert_allclose(table["compare"], table["refit"], atol=0.25)
    assert (table["plain"] - table["refit"]).max() > 1


def test_dic_counts_parameters_sensibly_when_the_cut_has_two_modes():
    rng = np.random.default_rng(5)
    x = rng.uniform(0, 1, 150)
    half = simulate_cohort(x, 1.2 * (x > 0.6), rng)
    fit = cz.fit_cutpoints(
        "Surv(time, event) ~ cut(x)", pd.concat([half, half.assign(x=-x)]), seed=5
    )
    table = cz.compare({"step": fit})
    assert 3 < table["p_dic"].iloc[0] < 1.5 * table["p_loo"].iloc[0]


def test_a_marker_without_effect_is_said_to_repeat_its_prior():
    rng = np.random.default_rng(6)
    rows = simulate_cohort(rng.normal(size=200), np.zeros(200), rng)
    assert "only repeats its prior" in str(
        cz.fit_cutpoints("Surv(time, event) ~ cut(x)", rows, seed=6)
    )


def test_an_unconverged_posterior_says_so_first():
    fit = cz.fit_cutpoints(FORMULA, GBCS, draws=20, seed=7)
    assert str(fit).startswith("WARNING: The posterior has NOT converged")


def test_no_events_on_one_side_give_a_finite_effect():
    rows = pd.DataFrame(
        {"x": range(40), "time": np.arange(40, 0, -1.0), "event": [0] * 20 + [1] * 20}
    )
    effects = cz.fit_cutpoints("Surv(time, event) ~ cut(x)", rows, seed=8).effects()
    assert 1 < effects.loc["x", "lower"] < effects.loc["x", "upper"] < 1000


def test_a_spline_follows_a_curve():
    rng = np.random.default_rng(9)
    x, grid = rng.normal(size=2000), np.linspace(-1.8, 1.8, 9)
    rows = simulate_cohort(x, np.sin(2 * x), rng)
    fit = cz.fit_cutpoints("Surv(time, event) ~ spline(x)", rows, family="piecewise", seed=9)
    assert fit.converged
    np.testing.assert_allclose(
        fit.marker_effect("x", grid).mean(axis=0), np.sin(2 * grid), atol=0.25
    )


def test_a_cut_is_found_beside_a_spline():
    rng = np.random.default_rng(11)
    x, z = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 1500).T
    rows = simulate_cohort(x, (x >= 0.5) + np.sin(2 * z), rng).assign(z=z)
    fit = cz.fit_cutpoints("Surv(time, event) ~ cut(x) + spline(z)", rows, seed=11)
    assert fit.converged
    assert fit.cutpoints().loc["x", "estimate"] == pytest.approx(0.5, abs=0.05)
    assert fit.effects().loc["x", "lower"] < np.e < fit.effects().loc["x", "upper"]


def test_divergences_are_counted_heeded_and_met_with_smaller_steps():
    # With one event and a vague prior, the posterior ends in a cliff.
    rows = pd.DataFrame({"time": np.arange(1.0, 9), "event": [1] + [0] * 7, "arm": [0, 1] * 4})
    options = {"family": "weibull", "priors": {"coef": cz.Normal(0, 30)}}
    fit = cz.fit_cutpoints("Surv(time, event) ~ arm", rows, draws=2000, seed=1, **options)
    assert fit.attempts > 1
    once = fit.sample(fit.model, options["priors"], False, Attempt(4, 2000, 150, 1))
    diverged = int(once.idata["sample_stats"]["diverging"].sum())
    assert diverged > fit.idata["sample_stats"]["diverging"].sum()
    assert not once.converged
    assert "arm = 1 has no events" in once.printout().alerts[0]
    assert f"{diverged} transitions diverged" in once.printout().alerts[1]


def test_odd_names_survive_fit_plots_and_files(tmp_path):
    names = {
        "nodes": "TP53|7157",
        "age": "Âge (ans)",
        "hormone": "class",
        "size": "$a_b^$ <script>",
    }
    rows = GBCS.rename(columns=names).assign(cut=np.where(GBCS["grade"] > 2, "=x/y", "$_"))
    terms = "cut(`TP53|7157`) * class + `Âge (ans)` + cut(`$a_b^$ <script>`) + C(cut)"
    fit = cz.fit_cutpoints(f"Surv(time, event) ~ {terms}", rows, seed=10)
    fit.save(tmp_path / "fit.nc")
    loaded = cz.load_fit(tmp_path / "fit.nc")
    assert str(loaded) == str(fit)
    assert {"coef[Âge (ans)]", "cut[TP53|7157]", "coef[cut[=x/y]]"} <= set(loaded.summary().index)
    assert "<script>" not in loaded._repr_html_()
    drawn = figures(loaded)
    for each in drawn:
        each.figure.savefig(tmp_path / "figure.png", dpi=30)
    assert [each.kind for each in drawn][:4] == ["cuts", "survival", "risk", "effects"]


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        ("cut(nodes) * age", {}, "needs a treatment with arms"),
        ("cut(hormone, n=2)", {}, "'hormone' cannot be cut into 3 groups"),
        ("cut(age, between=(100, 200))", {}, "lies outside column 'age'"),
        ("cut(age, n=21)", {}, "takes up to 20"),
        ("cut(age)", {"family": "cox"}, "family must be one of"),
        ("cut(age)", {"priors": {"slope": cz.Normal(0, 1)}}, "no prior called 'slope'"),
        ("cut(age)", {"priors": {"shape": cz.Normal(0, 1)}}, "must be a cz.Gamma"),
        ("cut(age)", {"draws": 0}, "draws must be a whole number"),
        ("cut(age)", {"seed": -1}, "seed must be"),
        ("cut(age)", {"knots": [300]}, "piecewise"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(terms, options, message):
    with pytest.raises(cz.DataError, match=message):
        cz.fit_cutpoints(f"Surv(time, event) ~ {terms}", GBCS, **{"family": "weibull"} | options)
