import json
from pathlib import Path

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import cutzoo as cz
from tests.survival.families.exact import exact_logs

REFERENCE = json.loads((Path(__file__).parent / "reference.json").read_text())
LUNG = "Surv(time, status == 2) ~ sex + age"


def mle(formula, data, family="weibull"):
    return cz.fit_lifetime(formula, data, family=family, method="mle")


@pytest.mark.parametrize("family", ["exponential", "weibull", "lognormal", "loglogistic"])
@pytest.mark.parametrize(
    ("name", "formula"), [("lung", LUNG), ("bcdeter", "Interval(left, right) ~ chemo")]
)
def test_classical_families_match_survreg(name, formula, family):
    fit, expected = mle(formula, cz.load_dataset(name), family), REFERENCE[f"{name} {family}"]
    summary = fit.summary()
    linear = summary.filter(regex="intercept|coef", axis=0)
    assert fit.log_likelihood == pytest.approx(expected["log_likelihood"][0], abs=1e-6)
    np.testing.assert_allclose(linear["estimate"], expected["coef"], rtol=1e-4)
    np.testing.assert_allclose(np.diag(fit.covariance()) ** 0.5, expected["se"], rtol=1e-4)
    if family != "exponential":
        shape = summary["estimate"].filter(regex="shape|sigma").iloc[0]
        assert shape ** (1 if family == "lognormal" else -1) == pytest.approx(
            expected["sigma"][0], rel=1e-4
        )
    assert fit.aic == pytest.approx(2 * len(expected["se"]) - 2 * fit.log_likelihood)
    assert fit.bic - fit.aic == pytest.approx(len(expected["se"]) * (np.log(fit.n_rows) - 2))
    assert not fit.alerts()


# The step paper's maximum-likelihood tables: data, terms, and the coefficients as printed.
STEP_PAPER = {
    "2a": (
        "krall",
        "logbun + hb + age + sex + calcium",
        "6.00 -1.58 0.05 -0.003 -0.01 -0.10",
    ),
    "2b": (
        "krall",
        "cut(logbun, at=1.64) + cut(hb, at=9.51) + cut(age, at=58.54) + sex"
        " + cut(calcium, at=13.5)",
        "3.62 -1.89 0.17 -0.38 -0.07 -1.46",
    ),
    "4a": (
        "byar",
        "C(stage) + age + wt + hx + sbp + dbp + hg + sz + sg + ap + bm + C(rx)",
        "3.72 -0.42 0.02 0.00 -0.08 0.02 0.05 0.10 -0.03 -0.16 0.00 -0.39 -0.07 0.69 0.58",
    ),
    "4b": (
        "byar",
        "C(stage) + cut(age, at=81.8) + cut(wt, at=81.91) + hx + cut(sbp, at=10.41)"
        " + cut(dbp, at=9.5) + cut(hg, at=10.42) + cut(sz, at=27.82) + cut(sg, at=5.76)"
        " + cut(ap, at=408.2) + bm + C(rx)",
        "3.97 -0.90 0.18 0.16 -0.02 0.03 0.51 0.55 -1.03 0.55 -0.02 -0.62 -0.01 0.76 0.63",
    ),
    "6a": (
        "gbcs",
        "age + menopause + hormone + size + C(grade) + nodes + prog_recp + estrg_recp",
        "8.93 0.00 -0.06 0.17 -0.01 -0.46 -0.67 -0.03 0.00 0.00",
    ),
    "6b": (
        "gbcs",
        "cut(age, at=26.59) + menopause + hormone + cut(size, at=67.74) + C(grade)"
        " + cut(nodes, at=3.69) + cut(prog_recp, at=51.29) + cut(estrg_recp, at=67.97)",
        "7.53 0.95 -0.14 0.19 -0.52 -0.28 -0.48 -0.63 0.70 0.11",
    ),
}
# Their "Shape" rows are on three different scales.
SHAPE_ROWS = {
    "2a": (lambda shape: shape, 1.08),
    "2b": (lambda shape: shape, 1.32),
    "4a": (lambda shape: 1 / shape, 0.81),
    "4b": (lambda shape: -np.log(shape), -0.19),
    "6a": (lambda shape: -np.log(shape), -0.53),
    "6b": (lambda shape: -np.log(shape), -0.54),
}
P_VALUES = {
    "2a": {"coef[hb]": "0.40", "coef[calcium]": "0.29"},
    "2b": {"coef[hb]": "0.49", "coef[age]": "0.11"},
    "4a": {"intercept": "0.0045", "coef[hg]": "0.0175", "shape": "0.0062"},
    "4b": {"coef[dbp]": "0.0551", "coef[bm]": "0.0011", "shape": "0.0123"},
    "6a": {"coef[hormone]": "0.0849", "coef[grade[3]]": "0.0105"},
    "6b": {"coef[hormone]": "0.0495", "coef[size]": "0.0081"},
}


def rounded_like(value, printed):
    return round(value, len(printed.partition(".")[2]))


@pytest.mark.parametrize("table", STEP_PAPER)
def test_weibull_tables_of_the_step_paper_come_out_as_printed(table, validation_data):
    name, terms, printed = STEP_PAPER[table]
    data = cz.load_dataset(name) if name == "gbcs" else validation_data(name)
    summary = mle(f"Surv(time, event) ~ {terms}", data).summary()
    found = summary["estimate"].filter(regex="intercept|coef")
    assert [*map(rounded_like, found, printed.split())] == [*map(float, printed.split())]
    convert, shape = SHAPE_ROWS[table]
    assert round(convert(summary.loc["shape", "estimate"]), 2) == shape
    for parameter, p_value in P_VALUES[table].items():
        assert rounded_like(summary.loc[parameter, "p_value"], p_value) == float(p_value)


# Maxima of a multi-start fit in R, for EE, EW, BGE and BIW. A star marks one that met a bound.
MAXIMA = {
    "bearings": "-112.9762 -112.9740 -112.9759 -112.9730",
    "carbon_fibres": "-146.1823 -141.3320 -141.2939 -141.8572*",
    "aarset": "-239.9951 -220.0852* -229.6454* -244.1692*",
    "glass_fibres": "-31.3835 -14.6755 -14.9095* -18.0076*",
    "guinea_pigs": "-393.1103 -390.1087 -388.1101 -390.2239",
    "bladder_remission": "-413.0776 -410.6801 -409.6974 -411.5693*",
}


@pytest.mark.parametrize("name", MAXIMA)
def test_maxima_reach_the_known_values_and_high_precision_confirms_them(name, validation_data):
    data = cz.load_dataset(name) if name == "bearings" else validation_data(name)
    for family, known in zip(["ee", "ew", "bge", "biw"], MAXIMA[name].split(), strict=True):
        fit = mle("Surv(time) ~ 1", data, family)
        assert fit.log_likelihood > float(known.strip("*")) - 1e-3
        assert fit.on_boundary or "*" not in known
        assert fit.on_boundary == ("on a boundary" in " ".join(fit.alerts()))
        estimates = fit.summary()["estimate"]
        shapes = estimates[list(fit.model.family.shape_names)]
        exact = sum(
            exact_logs(family, mp.log(time) - estimates["intercept"], shapes)[0] - mp.log(time)
            for time in data["time"]
        )
        assert fit.log_likelihood == pytest.approx(float(exact), abs=1e-5)


def test_ee_on_the_bearings_is_the_classic_fit():
    fit = mle("Surv(time) ~ 1", cz.load_dataset("bearings"), "ee")
    estimates = fit.summary()["estimate"]
    assert (round(estimates["alpha"], 2), round(estimates["rate"], 4)) == (5.28, 0.0323)
    assert not fit.on_boundary


@pytest.mark.filterwarnings("ignore::cutzoo.DataWarning")
def test_gamma_with_delayed_entry_matches_a_direct_maximisation():
    data = cz.load_dataset("channing").query("entry < time")

    def deviance(point):
        model = stats.gamma(
            np.exp(point[2]), scale=np.exp(point[0] - point[2] + point[1] * data["male"])
        )
        seen = np.where(data["event"], model.logpdf(data["time"]), model.logsf(data["time"]))
        return -np.sum(seen - model.logsf(data["entry"]))

    direct = optimize.minimize(deviance, [6.9, 0, 4], method="Nelder-Mead", tol=1e-6)
    fit = mle("Surv(entry, time, event) ~ male", data, "gamma")
    assert fit.log_likelihood == pytest.approx(-direct.fun, abs=1e-5)
    assert fit.effects().loc["male", "estimate"] == pytest.approx(np.exp(direct.x[1]), rel=1e-4)


@pytest.mark.parametrize("family", ["weibull", "ew", "biw"])
def test_units_change_only_the_scale(family):
    lung = cz.load_dataset("lung")
    days = mle(LUNG, lung, family)
    other = mle(LUNG, lung.assign(time=lung["time"] * 86400, age=lung["age"] / 1e6), family)
    assert other.log_likelihood + 165 * np.log(86400) == pytest.approx(
        days.log_likelihood, abs=1e-4
    )
    np.testing.assert_allclose(other.effects()["p_value"], days.effects()["p_value"], rtol=1e-2)


def test_three_parameter_biw_is_the_biw_with_scale_one():
    rng = np.random.default_rng(1)
    time = (-np.log(rng.beta(2.0, 3.0, 3000))) ** (-1 / 1.5)
    three, four = (mle("Surv(time) ~ 1", pd.DataFrame({"time": time}), f) for f in ("biw3", "biw"))
    summary = three.summary()
    assert list(summary.index) == ["shape", "a", "b"]
    assert (np.abs(summary["estimate"] - [1.5, 2, 3]) < 3 * summary["se"]).all()
    assert 0 <= four.log_likelihood - three.log_likelihood < 4


def test_narrow_times_need_a_huge_alpha_that_is_no_boundary():
    data = pd.DataFrame({"time": np.random.default_rng(1).gumbel(100, 2, 200)})
    ee, bge = (mle("Surv(time) ~ 1", data, family) for family in ("ee", "bge"))
    # So far from zero, the EE is a Gumbel distribution.
    gumbel = stats.gumbel_r.logpdf(data["time"], *stats.gumbel_r.fit(data["time"])).sum()
    assert ee.log_likelihood == pytest.approx(gumbel, abs=1e-4)
    assert not ee.on_boundary and bge.log_likelihood > gumbel


def test_hazard_ratios_of_the_weibull():
    coef, sigma = (REFERENCE["lung weibull"][key] for key in ("coef", "sigma"))
    ratios = mle(LUNG, cz.load_dataset("lung")).effects("hazard ratio")
    np.testing.assert_allclose(ratios["estimate"], np.exp(-np.divide(coef[1:], sigma)), rtol=1e-4)
    with pytest.raises(cz.DataError, match="no constant hazard ratio"):
        mle(LUNG, cz.load_dataset("lung"), "ee").effects("hazard ratio")


@pytest.mark.parametrize("family", ["weibull", "lognormal", "loglogistic"])
def test_a_group_without_events_is_named_and_the_rest_stands(family):
    lung = cz.load_dataset("lung")
    lung["spared"] = ((lung["status"] == 1) & (lung.index % 4 == 0)).astype(int)
    fit = mle(f"{LUNG} + spared", lung, family)
    assert "no finite estimate of coef[spared]." in fit.alerts()[0]
    rest = mle(LUNG, lung[lung["spared"] == 0], family).effects()
    np.testing.assert_allclose(fit.effects().iloc[:2], rest, rtol=1e-3)
    assert fit.effects().loc["spared", ["lower", "upper", "p_value"]].isna().all()


@pytest.mark.parametrize("family", ["weibull", "ew"])
def test_a_large_cohort_with_a_rare_covariate(family):
    rng = np.random.default_rng(2)
    rare = (np.arange(30_000) < 6).astype(int)
    time = rng.weibull(1.4, rare.size) * np.exp(1 - rare)
    data = pd.DataFrame({"time": np.minimum(time, 4), "event": time < 4, "rare": rare})
    summary = mle("Surv(time, event) ~ rare", data, family).summary()
    found = summary.loc[["intercept", "shape", "coef[rare]"]]
    assert (np.abs(found["estimate"] - [1, 1.4, -1]) < 3 * found["se"]).all()


@pytest.mark.parametrize(
    ("formula", "keywords", "message"),
    [
        (LUNG, {"family": "gompertz"}, "no family 'gompertz'"),
        (LUNG, {"family": []}, "family is empty"),
        (LUNG, {"method": "map"}, "method must be"),
        (LUNG, {"method": "mle", "priors": "paper"}, "takes no priors"),
        (LUNG, {"priors": "flat"}, "no priors called 'flat'"),
        (LUNG, {"priors": "predictive"}, "'ee' only"),
        (LUNG, {"priors": {"alpha": cz.Gamma(1, 1)}}, "no prior called 'alpha'"),
        (LUNG, {"priors": {"shape": cz.Uniform(-1, 1)}}, "shape is positive"),
        (LUNG, {"adapt_delta": 1}, "adapt_delta"),
        ("Surv(time, status == 2) ~ cut(age)", {}, "unknown position"),
        ("Surv(time, status == 2) ~ strata(sex)", {}, "strata"),
        ("Surv(same) ~ 1", {}, "column 'same' is at 5"),
    ],
)
def test_refusals(formula, keywords, message):
    with pytest.raises(cz.DataError, match=message):
        cz.fit_lifetime(formula, cz.load_dataset("lung").assign(same=5), **keywords)
