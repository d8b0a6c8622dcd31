"""Averaging over cuts, the other criteria and the p-values, each against an independent answer."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import chi2, norm

from cutzoo.survival.cox import fit_cox, risk_sets
from cutzoo.survival.gaps import Gaps
from cutzoo.survival.search import average, comparators, criteria, group_scores
from cutzoo.survival.search.partitions import Tier, list_partitions
from cutzoo.survival.search.scan import tail_p_value
from cutzoo.survival.search.steps import StepModel


def simulate(n_rows, log_hazard, n_cuts=1, seed=0, adjusted=False, decimals=6):
    rng = np.random.default_rng(seed)
    x = rng.random(n_rows).round(decimals)
    z = 3 * x + rng.normal(size=n_rows)
    time = rng.exponential(np.exp(-log_hazard(x) - adjusted * z / 2))
    censoring = rng.exponential(2 * np.median(time), n_rows)
    sets = risk_sets(np.minimum(time, censoring).round(decimals + 1), time < censoring)
    return StepModel(sets, z[:, None][:, : int(adjusted)], (Gaps.of(x, n_cuts),))


def step(x):
    return 0.8 * (x > 0.6)


def test_average_equals_quadrature_over_coefficient_and_cut():
    model = simulate(120, step, decimals=1)
    (gaps,), search = model.markers, criteria.Criterion(model, 12)
    grid, nothing = np.linspace(-3, 3, 241), np.empty((120, 0))
    log_joint = np.array(
        [
            [
                fit_cox(model.sets, nothing, offset=b * (gaps.values >= cut)).log_likelihood
                for b in grid
            ]
            for cut in gaps.cuts
        ]
    )
    log_joint += norm.logpdf(grid) + np.log(gaps.prior)[:, None]
    log_joint[(gaps.below < 5) | (gaps.below > 115)] = -np.inf
    weights = search.weigh(search.best(), np.eye(1))
    assert_allclose(
        weights.gap_probabilities()[0], softmax(logsumexp(log_joint, axis=1)), atol=0.003
    )
    allowed = gaps.open_positions(12)
    density = softmax(log_joint[allowed]).sum(axis=0)
    quantiles = np.interp([0.5, 0.025, 0.975], density.cumsum() - density / 2, grid)
    assert_allclose(weights.effects()[0], quantiles, atol=0.03)
    evidence = logsumexp(log_joint[allowed]) + np.log(0.025 / gaps.prior[allowed].sum())
    assert weights.log_evidence == pytest.approx(
        evidence - model.null.point.log_likelihood, abs=0.02
    )


@pytest.mark.parametrize(("n_rows", "n_cuts", "budget"), [(2_000, 1, 300), (220, 2, 2_500)])
def test_the_adapted_grid_is_close_to_every_partition(n_rows, n_cuts, budget):
    search = criteria.Criterion(
        simulate(n_rows, lambda x: step(x) / (3 - n_cuts), n_cuts), n_rows // 10
    )
    best, contrasts = search.best(), np.eye(n_cuts)
    every, grid = (search.weigh(best, contrasts, count) for count in (10**6, budget))
    assert len(grid.candidates) < len(every.candidates) / 3
    assert_allclose(grid.effects(), every.effects(), atol=0.03)
    assert_allclose(grid.intervals(best), every.intervals(best), atol=0.03)
    assert grid.log_evidence == pytest.approx(every.log_evidence, abs=0.1)


@pytest.mark.parametrize("n_cuts", [1, 2, 3])
def test_skipping_hopeless_cells_changes_nothing(n_cuts, monkeypatch):
    search = criteria.Criterion(simulate(3_000, lambda x: 2 * step(x), n_cuts), 300)
    best, contrasts = search.best(), np.eye(n_cuts)
    skipping = search.weigh(best, contrasts, 300)
    monkeypatch.setattr(average, "NEGLIGIBLE", np.inf)
    whole = search.weigh(best, contrasts, 300)
    assert np.isinf(skipping.fits.value).mean() > 0.05
    assert np.isfinite(whole.fits.value).all()
    assert_allclose(skipping.effects(), whole.effects(), atol=2e-3)
    assert skipping.log_evidence == pytest.approx(whole.log_evidence, abs=0.01)


@pytest.mark.parametrize("criterion", [criteria.LogRank, criteria.MarginalLikelihood])
@pytest.mark.parametrize("n_cuts", [1, 2, 3])
def test_dynamic_programming_finds_the_best_of_the_profile(criterion, n_cuts):
    search = criterion(simulate(60, step, n_cuts, seed=n_cuts, adjusted=True, decimals=2), 7)
    everything = search.profile(list_partitions(search.model.markers, 7))
    assert search.profile(search.best()[None])[0] == pytest.approx(everything.max())


def test_stratified_profile_equals_a_stratified_fit():
    model = simulate(50, step, 2, adjusted=True, decimals=1)
    candidates, (gaps,) = list_partitions(model.markers, 5), model.markers
    strata = [np.digitize(gaps.values, gaps.cuts[each]) for each in candidates]
    sets = [risk_sets(model.sets.time, model.sets.event, stratum=each) for each in strata]
    expected = [fit_cox(each, model.adjusters).log_likelihood for each in sets]
    assert_allclose(criteria.StratifiedLikelihood(model, 5).profile(candidates), expected)


def test_interaction_profile_is_the_wald_test():
    plain = simulate(150, step, decimals=1)
    arms = np.eye(3)[np.arange(150) % 3][:, 1:]
    model = StepModel(plain.sets, arms, plain.markers, (arms,))
    fit = model.fit(np.array([4]))
    wald = fit.coef[-2:] @ np.linalg.solve(fit.covariance[-2:, -2:], fit.coef[-2:])
    profile = criteria.InteractionTest(model, 15).profile(np.array([[4]]))
    assert profile[0] == pytest.approx(-np.log10(chi2.sf(wald, 2)), rel=1e-4)


def test_k_means_is_the_global_optimum():
    values = np.random.default_rng(0).lognormal(size=25).round(1)

    def within(cuts):
        group = np.digitize(values, cuts)
        return sum(np.var(values[group == g]) * (group == g).sum() for g in set(group))

    least = min(map(within, combinations(np.unique(values)[1:], 2)))
    assert within(comparators.k_means_cuts(values, 3)) == pytest.approx(least)


def test_shuffles_are_uniform_and_stay_in_their_blocks():
    gaps, rng = Gaps.of(np.array([0.0, 1, 1, 1])), np.random.default_rng(0)
    score = group_scores.GroupScore(np.array([[1.0], [2], [3], [9]]), np.ones((4, 1)), False)
    maxima = group_scores.shuffled_maxima(
        score, gaps, [Tier(1)], np.array([0, 0, 0, 1]), 3_000, rng
    )
    found, counts = np.unique(maxima.round(9), return_counts=True)
    assert_allclose(found, [low**2 + (15 - low) ** 2 / 3 for low in (3, 2, 1)])
    assert_allclose(counts, 1_000, atol=80)


def test_with_one_partition_the_p_value_is_the_ordinary_one():
    model = simulate(3_000, lambda x: 0.1 * (x > 0.5), adjusted=True, decimals=0, seed=2)
    ratio = 2 * (model.fit(np.array([0])).log_likelihood - model.null.point.log_likelihood)
    p_value = criteria.Criterion(model, 300).p_value(50_000, seed=1)
    assert 0.01 < p_value == pytest.approx(chi2.sf(ratio, 1), rel=0.07)


@pytest.mark.parametrize("criterion", [criteria.Criterion, criteria.MarginalLikelihood])
def test_p_values_are_uniform_beside_a_confounder(criterion):
    models = (simulate(100, np.zeros_like, seed=seed, adjusted=True) for seed in range(300))
    p_values = np.array([criterion(m, 10).p_value(99, seed=i) for i, m in enumerate(models)])
    assert (p_values <= 0.05).mean() < 0.05 + 2 * np.sqrt(0.05 * 0.95 / 300)
    assert p_values.mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("n_gaps", [1, 4, 40, 400])
def test_tail_formula_against_a_simulated_markov_process(n_gaps):
    rng, distance = np.random.default_rng(0), np.full(n_gaps - 1, np.log(9) / n_gaps)
    state = rng.normal(size=100_000)
    greatest = state**2
    for correlation in np.exp(-distance):
        state = correlation * state + np.sqrt(1 - correlation**2) * rng.normal(size=len(state))
        greatest = np.maximum(greatest, state**2)
    for p_value in (0.5, 0.05, 0.005):
        level = np.quantile(greatest, 1 - p_value)
        assert tail_p_value(level, distance) == pytest.approx(p_value, rel=0.2)
