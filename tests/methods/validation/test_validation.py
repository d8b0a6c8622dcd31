from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import cutzoo as cz
from benchmarks.studies.equal_hr import ASYMMETRIES, FORMULA, SHAPES, Setting, v_shape
from cutzoo.data.rules import Rule
from cutzoo.present.cli import main
from cutzoo.present.plots import figures
from cutzoo.survival.cox import fit_cox, risk_sets
from cutzoo.survival.scores import concordance

SEVERE = Setting(partial(v_shape, *ASYMMETRIES["severe"]), 0.2, confounded=True)
ADJUSTED = FORMULA + " + z"


def simulate(setting=SEVERE, n=500, seed=1):
    return setting.simulate(n, np.random.default_rng(seed))


@pytest.fixture(scope="module")
def table_5():
    return cz.cross_validate(ADJUSTED, simulate(), repeats=2, folds=3, seed=1)


@pytest.fixture(scope="module")
def fit():
    return cz.equal_hr(ADJUSTED, simulate(), bootstrap=0)


def test_equal_hr_is_the_best_rule_on_a_lopsided_u_and_the_spline_is_better(table_5):
    measures = table_5.measures()
    cut = ["median", "quartiles", "min_p", "partition", "equal_hr", "posterior"]
    assert list(measures.index) == ["no_marker", "linear", "spline", *cut]
    assert measures.loc[cut, "c_index"].idxmax() == measures.loc[cut, "ibs"].idxmin() == "equal_hr"
    assert measures["c_index"].idxmax() == "spline"
    assert table_5.problems.empty and (table_5.cuts()["folds"] == 6).all()


def test_a_search_on_noise_is_at_chance_in_held_out_rows():
    held_out, apparent = [], []
    for seed in range(25):
        data = simulate(SHAPES["no effect"], 120, seed)
        formula = "Surv(time, event) ~ cut(x, n=2)"
        folds = cz.cross_validate(formula, data, methods=["partition"], repeats=1, seed=seed)
        held_out.append(folds.measures().loc["partition", "c_index"])
        best = cz.optimal_partition(formula, data, permutations=0, bootstrap=0)
        apparent.append(cz.validate_rule(best, data).measures().loc["rule", "c_index"])
    assert np.mean(held_out) == pytest.approx(0.5, abs=0.02)
    assert np.mean(apparent) > 0.55


def test_a_given_function_sees_only_its_training_rows_and_is_scored_on_the_rest():
    data, seen = simulate(n=200).set_axis(range(1000, 1200)), []
    data.loc[1003, "x"] = np.nan

    def at_zero(rows):
        seen.append(rows.index)
        return SimpleNamespace(rules=[Rule.for_values("x", [0])])

    with pytest.warns(cz.DataWarning):
        result = cz.cross_validate(FORMULA, data, methods={"zero": at_zero}, repeats=1, seed=1)
    data = data.dropna()
    held_out = np.array([~data.index.isin(index) for index in seen])
    assert (held_out.sum(axis=0) == 1).all()
    assert np.ptp(held_out @ data["event"].to_numpy(int)) <= 1
    sets = risk_sets(data["time"], data["event"], stratum=held_out.argmax(axis=0))
    expected = concordance(sets, (data["x"] < 0).to_numpy(float))
    assert result.measures().loc["zero", "c_index"] == pytest.approx(expected)


def test_folds_without_cuts_are_counted_and_scored_without_the_marker():
    def fails(rows):
        raise cz.DataError("No luck.")

    methods = {"none": "no_marker", "equal_hr": "equal_hr", "fails": fails}
    data = simulate(SHAPES["straight"], 200)
    result = cz.cross_validate(ADJUSTED, data, methods=methods, repeats=1, seed=1)
    assert result.measures().nunique().max() == 1
    assert "fails could not be fitted in 5 of 5 folds" in repr(result)
    assert "equal_hr gave no cuts in 5 of 5 folds" in repr(result)
    assert [figure.kind for figure in figures(result)] == ["measures"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_wild_value_in_a_held_out_row_does_not_overflow():
    data = simulate(SHAPES["straight"], 200)
    data.loc[0, "x"] = 1e6
    result = cz.cross_validate(FORMULA, data, methods=["linear", "spline"], repeats=1, seed=1)
    assert result.measures().notna().all(axis=None)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_interactions_strata_delayed_entry_and_rare_levels():
    data = simulate(n=240)
    data = data.assign(arm=data.index % 2, site=data.index % 3, entry=data["time"] / 4)
    data["kind"] = np.where(data.index == 0, "rare", "usual")
    formula = "Surv(entry, time, event) ~ cut(x) * arm + cut(z) + kind + strata(site)"
    measures = cz.cross_validate(formula, data, repeats=1, folds=2, seed=1).measures()
    assert "equal_hr" not in measures.index and measures["ibs"].isna().all()
    assert measures.drop(columns="ibs").notna().all(axis=None)


@pytest.mark.parametrize(
    ("terms", "options", "words"),
    [
        ("x", {}, "needs a marker"),
        ("cut(x)", {"methods": ["best"]}, "not one of"),
        ("cut(x)", {"methods": []}, "one or more names"),
        ("cut(x) + cut(z)", {"methods": ["equal_hr"]}, "two cuts in one marker"),
        ("cut(x)", {"folds": 1}, "folds must be"),
        ("cut(x)", {"folds": 60}, "too few for 60 folds"),
        ("cut(x)", {"horizon": 1e9}, "horizon must be"),
    ],
)
def test_cross_validation_refusals(terms, options, words):
    with pytest.raises(cz.DataError, match=words):
        cz.cross_validate(f"Surv(time, event) ~ {terms}", simulate(n=100), **options)


def test_a_frozen_rule_keeps_its_cuts_and_its_coefficients(fit):
    outside = simulate(seed=2)
    result, (low, high) = cz.validate_rule(fit, outside), fit.rules[0].cuts
    sets = risk_sets(outside["time"], outside["event"])
    matrix = np.column_stack([outside["x"] < low, outside["x"] >= high, outside["z"]])
    refit = fit_cox(sets, matrix)
    assert result.rules[0].cuts == (low, high) and not result.printout().alerts
    assert list(result.effects().index) == list(fit.effects().index)
    assert np.log(result.effects()["upper"].to_numpy()) == pytest.approx(
        refit.coef + 1.959964 * refit.standard_errors
    )
    frozen = matrix @ np.log(fit.effects()["apparent"])
    measures = result.measures().loc["rule"]
    assert measures["c_index"] == pytest.approx(concordance(sets, frozen))
    assert measures["calibration_slope"] == pytest.approx(fit_cox(sets, frozen[:, None]).coef[0])


def test_a_rule_in_words_agrees_with_coxph():
    # The reference log partial likelihood is R's, at its best cut.
    data = cz.load_dataset("gbsg_rfs")
    result = cz.validate_rule("Surv(time, event) ~ cut(pgr, at=21.5)", data)
    null = fit_cox(risk_sets(data["time"], data["event"]), np.empty((686, 0))).log_likelihood
    assert result.p_value == pytest.approx(chi2.sf(2 * (-1764.560696 - null), 1), rel=1e-4, abs=0)
    assert result.groups()["rows"].tolist() == [
        (data["pgr"] < 21.5).sum(),
        (data["pgr"] > 21).sum(),
    ]


def test_other_names_new_strata_and_a_group_without_events(fit):
    outside = simulate(seed=2).rename(columns={"time": "t"}).drop(columns="z")
    outside["dead"] = outside["event"] & (outside["x"] < fit.rules[0].cuts[1])
    high = cz.validate_rule(fit, outside, formula="Surv(t, dead) ~ cut(x)").effects().loc["x[high]"]
    assert high["estimate"] == high["lower"] == 0 and 0 < high["upper"] < np.inf

    formula = FORMULA + " + strata(site)"
    found = cz.equal_hr(formula, simulate().assign(site=["a", "b"] * 250), bootstrap=0)
    measures = cz.validate_rule(found, simulate(seed=2).assign(site="c")).measures().loc["rule"]
    assert np.isnan(measures["ibs"]) and measures["c_index"] > 0.55


def test_a_cut_that_is_not_in_the_fits_formula_is_added(fit):
    outside = simulate(seed=2)
    result = cz.validate_rule(fit, outside, formula="Surv(time, event) ~ z")
    pd.testing.assert_frame_equal(result.effects(), cz.validate_rule(fit, outside).effects())


def test_the_rules_own_cohort_is_not_taken_for_a_validation(fit):
    assert repr(cz.validate_rule(fit, simulate().iloc[::-2])).startswith("WARNING: These rows")


def test_rule_refusals(fit):
    outside = simulate(seed=2)
    with pytest.raises(cz.DataError, match="No row is in the group x <.*unit"):
        cz.validate_rule(fit, outside.assign(x=outside["x"] + 100))
    with pytest.raises(cz.DataError, match="gives every cut its place"):
        cz.validate_rule(FORMULA, outside)
    with pytest.raises(cz.DataError, match="must cut just what the rule does"):
        cz.validate_rule(fit, outside, formula="Surv(time, event) ~ cut(z)")
    with pytest.raises(cz.DataError, match="no rule to validate.*not shown to be a U"):
        cz.validate_rule(cz.equal_hr(FORMULA, simulate(SHAPES["straight"])), outside)
    found = cz.equal_hr(FORMULA + " + g", simulate().assign(g=["a", "b"] * 250), bootstrap=0)
    with pytest.raises(cz.DataError, match="'c', which the fit never saw"):
        cz.validate_rule(found, outside.assign(g=["a", "c"] * 250))


def test_results_plot_save_and_load(table_5, fit, tmp_path):
    for result in (table_5, cz.validate_rule(fit, simulate(seed=2))):
        result.save(tmp_path / "result.nc")
        loaded = cz.load_fit(tmp_path / "result.nc")
        pd.testing.assert_frame_equal(loaded.measures(), result.measures())
        assert repr(loaded) == repr(result) and "Harrell" in loaded.methods_paragraph()
        assert len(figures(loaded)) == 2


def test_both_commands(fit, tmp_path, capsys):
    outside = simulate(seed=2)
    outside.to_csv(tmp_path / "rows.csv", index=False)
    fit.save(tmp_path / "fit.nc")

    def printed(verb, flags):
        common = [verb, str(tmp_path / "rows.csv"), "--time", "time", "--event", "event"]
        assert main([*common, *flags]) == 0
        return capsys.readouterr().out.rstrip()

    assert printed("validate", ["--fit", str(tmp_path / "fit.nc")]) == repr(
        cz.validate_rule(fit, outside)
    )
    assert printed("validate", ["--rule", "x", "-0.5", "1.5", "--reference", "1"]) == repr(
        cz.validate_rule("Surv(time, event) ~ cut(x, at=(-0.5, 1.5))", outside, reference=1)
    )
    assert printed(
        "cross-validate", ["--cut", "x", "--methods", "min_p", "--repeats", "2", "--seed", "1"]
    ) == repr(cz.cross_validate(FORMULA, outside, methods=["min_p"], repeats=2, seed=1))
