"""Tails, predictive cuts, four classes and spline adjusters, against brute force or the truth."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import chi2

import cutzoo as cz
from cutzoo.data.cohort import prepare_cohort
from cutzoo.methods import marker_checks
from cutzoo.methods.partition import SUPPORTED, plan_search
from cutzoo.methods.partition.limits import bootstrap_count
from cutzoo.present.cli import main
from cutzoo.survival.cox import fit_cox, risk_sets
from tests.methods.partition.test_partition import SURV, quick

pytestmark = pytest.mark.filterwarnings("ignore::cutzoo.errors.DataWarning")


def simulate(n_rows, log_hazard, seed=0):
    """x and y are uniform, and z is log-normal and follows x."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({name: rng.random(n_rows) for name in "xy"})
    rows["z"] = np.exp(2.5 * (rows.x - 0.5) + 0.8 * rng.normal(size=n_rows))
    rows["trt"] = rng.integers(2, size=n_rows)
    time, end = rng.exponential(np.exp(-log_hazard(rows))), rng.exponential(3, n_rows)
    return rows.assign(time=np.minimum(time, end), event=time < end)


def plain_fit(data, *columns):
    matrix = np.column_stack([np.empty((len(data), 0)), *columns])
    return fit_cox(risk_sets(data.time, data.event), matrix)


@pytest.mark.parametrize("role", ["covariate", "strata"])
@pytest.mark.parametrize("cut", [0.04, 0.96])
def test_the_default_reaches_a_step_in_either_tail_and_min_share_does_not(cut, role):
    data = simulate(1_000, lambda r: 1.5 * ((r.x > cut) == (cut > 0.5)))
    fit = quick("cut(x)", data, role=role, permutations=199)
    assert fit.rules[0].cuts[0] == pytest.approx(cut, abs=0.02)
    assert fit.p_value == 1 / 200
    assert fit.profile()["criterion"].idxmax() == fit.cutpoints()["estimate"].item()
    assert quick("cut(x)", data, role=role, min_share=0.1).groups()["rows"].min() >= 100


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from([0, 1.5, 3]))
def test_the_handicapped_search_equals_brute_force(seed, effect):
    data = simulate(120, lambda r: effect * (r.x > 0.94), seed)
    order = data.x.rank()
    gains = pd.Series({k: plain_fit(data, order > k).log_likelihood for k in range(5, 116)})
    gains -= plain_fit(data).log_likelihood
    central = gains.loc[12:108]
    leads = gains.max() - central.max() > max(3, 0.3 * central.max())
    found = quick("cut(x)", data).groups()["rows"].iloc[0]
    assert gains[found] == pytest.approx((gains if leads else central).max(), abs=1e-6)


def test_the_predictive_cut_ignores_a_trend_and_is_the_best_of_its_profile():
    data = simulate(1_500, lambda r: 4 * abs(r.x - 0.3) - 1.2 * r.trt * (r.x > 0.75) - 1)
    fit = quick("cut(x) * trt", data)
    estimate, lower, upper = fit.cutpoints().iloc[0]
    assert 0.6 < lower < 0.75 < upper < 0.9
    assert fit.profile()["criterion"].idxmax() == estimate


def test_a_large_effect_with_few_events_is_not_shrunk_out_of_its_interval():
    fits = (quick("cut(x)", simulate(200, lambda r: 3 * (r.x > 0.5) - 5, s)) for s in range(40))
    assert np.mean([fit.effects().loc["x", "upper"] > np.exp(3) for fit in fits]) > 0.85


def test_under_a_smooth_truth_the_ratio_is_that_of_the_rule_in_the_population():
    population, errors = simulate(50_000, lambda r: 1.5 * r.x - 1, 99), []
    for seed in range(25):
        fit = quick("cut(x)", simulate(800, lambda r: 1.5 * r.x - 1, seed))
        truth = plain_fit(population, population.x >= fit.rules[0].cuts[0]).coef[0]
        errors.append(np.log(fit.effects().loc["x", ["estimate", "apparent"]].to_numpy()) - truth)
    corrected, apparent = np.mean(errors, axis=0)
    assert abs(corrected) < 0.04 < apparent


def test_a_clear_step_on_a_trend_is_not_smoothed_away():
    effect = quick("cut(x)", simulate(6_000, lambda r: 2 * r.x + 0.8 * (r.x > 0.5) - 1)).effects()
    assert effect.loc["x", "estimate"] == pytest.approx(effect.loc["x", "apparent"], rel=0.02)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from([0, 2, -9]), st.booleans())
def test_four_classes_equal_brute_force(seed, effect, swapped):
    data = simulate(80, lambda r: effect * (r.x > 0.5) * (r.y > 0.4), seed)
    data = data.assign(x=(data.x * 14).round(), y=(data.y * 8).round())
    values = []
    for x, y in product(range(1, 15), range(1, 9)):
        classes = 2 * (data.x >= x) + (data.y >= y)
        if np.bincount(classes, minlength=4).min() >= 4:
            values.append(plain_fit(data, np.eye(4)[classes, 1:], data.trt).log_likelihood)
    terms = "cut(y) * cut(x) + trt" if swapped else "cut(x) * cut(y) + trt"
    fit = quick(terms, data, min_share=0.05)
    assert fit.search.n_partitions == len(values)
    assert fit.log_likelihood == pytest.approx(max(values), abs=1e-5)


def test_with_one_pair_of_cuts_the_p_value_is_the_ordinary_one():
    data = simulate(3_000, lambda r: 0.12 * (r.x > 0.5) * (r.y > 0.5), 1).round({"x": 0, "y": 0})
    fit = quick("cut(x) * cut(y) + z", data, permutations=50_000)
    ratio = 2 * (fit.log_likelihood - plain_fit(data, data.z).log_likelihood)
    assert 0.005 < fit.p_value == pytest.approx(chi2.sf(ratio, 3), rel=0.1)


def test_four_classes_from_the_command_line_to_an_outside_cohort(tmp_path):
    data, others = (
        simulate(500, lambda r: 1.2 * (r.x > 0.5) * (r.y > 0.6), s).round({"x": 2, "y": 2})
        for s in (0, 1)
    )
    data.to_csv(tmp_path / "rows.csv", index=False)
    flags = "--time time --event event --cut x y --cross --spline z --bootstrap 5 --compare --save"
    main(["partition", str(tmp_path / "rows.csv"), *flags.split(), str(tmp_path / "fit.nc")])
    fit = cz.load_fit(tmp_path / "fit.nc")
    (x,), (y,) = (rule.cuts for rule in fit.rules)
    assert_allclose([x, y], [0.5, 0.6], atol=0.05)
    assert list(fit.effects().index) == [*fit.groups().index[1:], "x:y"]
    assert fit.effects()["lower"].iloc[2] < np.exp(1.2) < fit.effects()["upper"].iloc[2]
    assert cz.validate_rule(fit, others).effects().loc["x:y", "lower"] > 1

    fit = quick("cut(x) * cut(y)", data)
    (x,), (y,) = (rule.cuts for rule in fit.rules)
    classes = np.eye(4)[2 * (data.x >= x) + (data.y >= y), 1:]
    assert_allclose(fit.effects()["apparent"][:3], np.exp(plain_fit(data, classes).coef))


@pytest.fixture(scope="module")
def bent():
    """x has no effect of its own."""
    return simulate(1_500, lambda r: np.log(r.z))


def test_a_spline_removes_the_confounding_that_a_line_leaves(bent):
    line, spline = (quick(f"cut(x) + {z}", bent, permutations=199) for z in ("z", "spline(z)"))
    assert line.p_value < 0.01 < 0.05 < spline.p_value
    assert list(spline.effects().index) == ["x"]
    assert list(spline.proportionality().index) == ["spline(z)", "x", "all terms"]
    refits = marker_checks.marker_refits(spline.cohort, spline.rules, spline.rules[0])
    assert refits["estimate"].iloc[0] == pytest.approx(spline.effects().loc["x", "apparent"])
    strata = quick("cut(x) + trt + spline(z)", bent, role="strata")
    assert list(strata.effects().index) == ["trt"]


def test_the_other_methods_take_a_spline_adjuster(bent):
    def p_values(z):
        return [
            cz.screen(SURV + z, bent, markers=["x"]).loc["x", "p_value"],
            cz.equal_hr(f"{SURV}cut(x) + {z}", bent, bootstrap=0).p_value,
            cz.validate_rule(f"{SURV}cut(x, at=0.5) + {z}", bent).p_value,
        ]

    assert max(p_values("z")) < 0.001 < 0.01 < min(p_values("spline(z)"))
    methods = ["no_marker", "spline", "min_p", "partition"]
    line, spline = (
        cz.cross_validate(f"{SURV}cut(x) + {z}", bent, methods=methods, repeats=1, seed=1)
        for z in ("z", "spline(z)")
    )
    assert (spline.measures()["ibs"] < line.measures()["ibs"]).all()


def test_equal_hr_does_not_list_the_splines_columns():
    data = simulate(800, lambda r: 8 * (r.x - 0.5) ** 2 + np.log(r.z))
    fit = cz.equal_hr(SURV + "cut(x) + spline(z) + trt", data, bootstrap=20, seed=1)
    assert list(fit.effects().index) == ["x[low]", "x[high]", "trt"]
    assert (fit.effects()["lower"][:2] > 1).all()


@pytest.mark.parametrize("seed", range(30))
def test_validation_survives_a_reference_level_without_events(seed):
    data = simulate(60, lambda r: -50 * (r.x < 0.2) * (seed % 2), seed)
    data["stage"] = ["I"] * 2 + ["II", "III"] * 29
    data["event"] &= data["stage"] != "I"
    data.loc[:1, "x"] = 0.5
    result = cz.validate_rule(SURV + "cut(x, at=(0.2, 0.6)) + stage", data)
    assert "no finite hazard ratio" in result.printout().alerts[-1]
    assert np.isfinite(np.log(result.effects()["lower"])).all()
    assert result.effects().loc["stage[II]", "upper"] == np.inf


def test_the_default_bootstrap_shrinks_where_groups_without_events_slow_the_search():
    rows = simulate(600, lambda r: 4 * (r.x >= 0.5))
    rows["event"] &= rows["time"] < 0.006
    one, two = (
        plan_search(prepare_cohort(SURV + cuts, rows, method="", supports=SUPPORTED))
        for cuts in ("cut(x)", "cut(x, n=2)")
    )
    assert bootstrap_count(one, None, False, 1) == 500
    assert 500 * two.seconds() < 10  # by its sizes alone, it could afford them all too
    assert 20 <= bootstrap_count(two, None, False, 1) < 150
