"""What "best" can mean. Each criterion knows its search, its profile, its test and its cost."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import ClassVar

import numpy as np
from scipy.special import chdtrc, softmax

from cutzoo.arrays import Floats, Ints
from cutzoo.survival.cox import CoxFit
from cutzoo.survival.cox.kernels import evaluate
from cutzoo.survival.gaps import FEWEST_ROWS
from cutzoo.survival.search import group_scores, p_values
from cutzoo.survival.search.average import CutWeights, mixture_quantiles, weigh_cuts
from cutzoo.survival.search.crossed import best_crossed, crossed_partitions
from cutzoo.survival.search.dispersion import with_robust_variances
from cutzoo.survival.search.exact import SAME_VALUE, Best, best_partition
from cutzoo.survival.search.partitions import DEFAULT_SHARE, Tier, count_partitions, list_partitions
from cutzoo.survival.search.shapes import smooth_rivals, with_free_markers
from cutzoo.survival.search.steps import (
    STEP_PRECISION,
    WIDE_STEP_PRECISION,
    CandidateFits,
    StepModel,
    evidence_without_steps,
    fit_candidates,
)
from cutzoo.survival.search.strata import fit_stratified, stratified_likelihoods

SMOOTHING_SHARE = 0.05  # the smoother's bandwidth, as a share of the rows
MOST_SMOOTHED_GAPS = 400
TAIL_HANDICAP = 3.0  # in log likelihood, for each cut
# Of the best central partition's gain. Along a steep curve the best cut drifts outwards for a
# lead that grows with the rows, while a step in the tail multiplies the gain.
TAIL_LEAD = 0.3
MOST_CUTS_WITH_TAILS = 2
TAIL_ROWS_PER_ARM = 10  # an interaction needs more rows than a step
# Prior probabilities of ordinary steps, of large steps, of a curve, and of steps on a curve.
TRUTHS = np.array([0.4, 0.3, 0.2, 0.1])


@dataclass(frozen=True, eq=False)
class Criterion:
    """The partial likelihood of the groups as a covariate. The others override what differs.

    Each group has `fewest` rows; or, if there are `tail_rows`, as few as that under a handicap.
    """

    words: ClassVar[str] = "the greatest partial likelihood"
    statistic: ClassVar[str] = "Log partial likelihood"
    null_words: ClassVar[str] = "draws of the null score process"
    reaches_tails: ClassVar[bool] = True
    is_robust: ClassVar[bool] = True  # it holds under a working likelihood

    model: StepModel
    fewest: int
    tail_rows: int = 0

    def with_tails(self) -> "Criterion":
        """The published criteria stay as they were published."""
        arms = [each.shape[1] + 1 for each in self.model.modifiers if each is not None]
        arms += [2] * self.model.is_crossed
        rows = TAIL_ROWS_PER_ARM * max(arms) if arms else FEWEST_ROWS
        rows = round(rows * len(self.model.sets.time) / self.model.sets.n_patients)
        return replace(self, tail_rows=rows) if self.reaches_tails else self

    @cached_property
    def tiers(self) -> list[Tier]:
        """Those that hold any partition, from the largest groups down."""
        model, tiers = self.model, [Tier(self.fewest)]
        if 0 < self.tail_rows < self.fewest and model.n_cuts <= MOST_CUTS_WITH_TAILS:
            tiers.append(Tier(self.tail_rows, TAIL_HANDICAP * model.n_cuts))
        if model.is_crossed:
            return [t for t in tiers if any(map(len, crossed_partitions(model, t.fewest)))]
        return [tier for tier in tiers if count_partitions(model.markers, tier.fewest)]

    @property
    def least(self) -> int:
        """The smallest group that can be returned."""
        return self.tiers[-1].fewest if self.tiers else self.fewest

    @property
    def searched(self) -> StepModel:
        """The model whose likelihood places the cuts."""
        return self.model

    def best(self) -> Ints:
        return self._best.candidate

    @cached_property
    def _best(self) -> Best:
        central = self._central
        if len(self.tiers) == 1:
            return central
        floor = central.log_likelihood + self.handicap
        with_tails = self._best_with(self.least, floor)
        best = with_tails if with_tails.log_likelihood > floor else central
        return best._replace(n_fits=central.n_fits + with_tails.n_fits)

    @property
    def handicap(self) -> float:
        """By how much a partition with a small group must lead the others."""
        if len(self.tiers) == 1:
            return 0.0
        least = self.tiers[1].handicap * self.model.dispersion
        return max(least, TAIL_LEAD * (self._central.log_likelihood - self._uncut_value))

    @cached_property
    def _central(self) -> Best:
        return self._best_with(self.tiers[0].fewest, -np.inf)

    @property
    def _uncut_value(self) -> float:
        return self.searched.null.point.log_likelihood

    def _best_with(self, fewest: int, floor: float) -> Best:
        search = best_crossed if self.model.is_crossed else best_partition
        return search(self.searched, fewest, floor)

    def take(self, rows: Ints) -> "Criterion":
        """The same search on a resample of the rows."""
        return replace(self, model=self.model.take(rows))

    def profile(self, candidates: Ints) -> Floats:
        """The criterion at each candidate. Greater is better."""
        model = self.searched
        return fit_candidates(model, candidates, np.empty((0, model.n_coefficients))).value

    def handicapped_profile(self, candidates: Ints) -> Floats:
        is_small = ~self.model.allows(candidates, self.tiers[0].fewest)
        return self.profile(candidates) - self.handicap * is_small

    def fit(self, candidate: Ints) -> CoxFit:
        return self.model.fit(candidate)

    def p_value(self, count: int, *, seed: int, n_jobs: int | None = 1) -> float:
        model = self.free_model if self.model.has_interactions else self.model
        return p_values.likelihood_p_value(model, self.tiers, count, seed=seed, n_jobs=n_jobs)

    @cached_property
    def free_model(self) -> StepModel:
        return with_free_markers(self.model, self.tiers[0].fewest)

    def evidence(
        self, candidates: Ints, contrasts: Floats, precision: float = STEP_PRECISION
    ) -> CandidateFits:
        """Each candidate's log Bayes factor against no cut, and the contrasts' posteriors."""
        fit = partial(fit_candidates, candidates=candidates, prior=True, step_precision=precision)
        fits = fit(self.model, contrasts=contrasts)
        value = fits.value if self.searched is self.model else fit(self.searched).value
        return fits._replace(value=value - evidence_without_steps(self.searched))

    def weigh(self, best: Ints, contrasts: Floats, n_candidates: int | None = None) -> CutWeights:
        """The allowed partitions are those of the tier that `best` is in."""
        model, fit = self.model, partial(self.evidence, contrasts=contrasts)
        fewest = next(rows for rows, _ in self.tiers if model.allows(best[None], rows)[0])
        weights = weigh_cuts(model.markers, best, fewest, fit, n_candidates=n_candidates)
        return replace(weights, allowed=model.allows(weights.candidates, fewest))

    def corrected_effects(self, weights: CutWeights, best: Ints, contrasts: Floats) -> Floats:
        """(contrast, 3): medians and 95% limits of the log hazard ratios, over all `TRUTHS`."""
        chosen, shares = weights.representatives()
        large = self.evidence(weights.candidates[chosen], contrasts, WIDE_STEP_PRECISION)
        smooth = smooth_rivals(self.searched, self.model, best, contrasts)
        # A step on a curve pays for its chosen place what a step alone does.
        at_best = self.evidence(best[None], contrasts).value[0]
        with np.errstate(divide="ignore"):
            evidence = [
                np.log(weights.weights(allowed_only=True)),
                np.log(shares) + large.value - weights.fits.value[chosen],
                smooth.value[:1] - weights.log_evidence,
                smooth.value[1:] - at_best,
            ]
        posterior = softmax(np.concatenate(list(map(np.add, evidence, np.log(TRUTHS)))))
        fits = map(np.concatenate, zip(weights.fits, large, smooth, strict=True))
        robust = with_robust_variances(CandidateFits(*fits), self.model, best, contrasts)
        return mixture_quantiles(posterior, robust)

    def seconds(self) -> float:
        """A rough cost of `best`, from sizes alone, so that it is the same on every machine."""
        model = self.model
        bounds = count_partitions(model.markers, self.least) * 2e-8 * len(model.terms)
        if model.is_crossed:
            per_line = 3e-4 + 6 * self._seconds_per_fit
            return 10 * bounds + len(self.tiers) * min(map(len, model.markers)) * per_line
        listing = bounds + 20 * 4 ** (model.n_cuts - 1) * self._seconds_per_fit
        if model.n_cuts < 3:
            return listing
        # Most partitions go unlisted, in cells. The smaller a group may be, the finer those are.
        n_rows = len(model.sets.time)
        fineness = (DEFAULT_SHARE * n_rows / self.least) ** (model.n_cuts / 2)
        n_fits = 20 * 8**model.n_cuts * max(fineness, 1) * (n_rows / 2_000) ** 0.5
        return min(listing, n_fits * len(model.terms) / model.n_cuts * self._seconds_per_fit)

    def seconds_to_repeat(self) -> float:
        """Between several cuts groups may lack events, and then need more fits than sizes say."""
        n_fits = self._best.n_fits if self.model.n_cuts > 1 else 0
        return max(self.seconds(), n_fits * self._seconds_per_fit)

    def seconds_to_smooth(self) -> float:
        return 0.01 + min(self.n_partitions, MOST_SMOOTHED_GAPS) * self._seconds_per_fit

    def smoothed_profile(self) -> Floats:
        """For one cut, a penalized cubic spline through the profile, at every allowed gap."""
        from scipy.interpolate import make_smoothing_spline

        (gaps,) = self.model.markers
        share, allowed = gaps.below / gaps.n_rows, gaps.open_positions(self.least)
        grid = gaps.spread_positions(self.least, MOST_SMOOTHED_GAPS)
        profile = self.handicapped_profile(grid[:, None])
        if len(grid) < 5:
            return np.interp(share[allowed], share[grid], profile)
        weight = np.gradient(share[grid])
        return make_smoothing_spline(share[grid], profile, weight, SMOOTHING_SHARE**4)(
            share[allowed]
        )

    def smoothed_best(self) -> Ints:
        allowed = self.model.markers[0].open_positions(self.least)
        return allowed[[np.argmax(self.smoothed_profile())]]

    @property
    def n_partitions(self) -> float:
        if self.model.is_crossed:
            return sum(map(len, crossed_partitions(self.model, self.least)))
        return count_partitions(self.model.markers, self.least)

    @property
    def _seconds_per_fit(self) -> float:
        size = self.model.n_coefficients
        return 2e-5 + len(self.model.sets.time) * (60 + 20 * size + 0.5 * size**2) * 1e-9


class Predictive(Criterion):
    """Only the treatment's effect steps at the cuts. The marker's own effect has a free shape."""

    words = (
        "the greatest partial likelihood for a change in the treatment's effect, given a free "
        "shape for the marker's own effect"
    )

    @cached_property
    def searched(self) -> StepModel:
        return replace(self.free_model, has_main_steps=False)

    def seconds(self) -> float:
        # Two searches, with the columns of the shape.
        return 5 * super().seconds()


class _FitsEveryPartition(Criterion):
    reaches_tails = False

    def _best_with(self, fewest: int, floor: float) -> Best:
        candidates = list_partitions(self.model.markers, fewest)
        profile = self.profile(candidates)
        first = np.argmax(profile >= profile.max() - SAME_VALUE)
        return Best(candidates[first], profile[first], len(candidates))

    def seconds(self) -> float:
        return self.n_partitions * self._seconds_per_fit


class InteractionTest(_FitsEveryPartition, Predictive):
    words = "the least Wald p-value of the interaction"
    statistic = "−log₁₀ p of the interaction, unadjusted"
    is_robust = False

    def profile(self, candidates: Ints) -> Floats:
        size = len(self.model.terms) - self.model.n_cuts
        units = np.eye(self.model.n_coefficients)[-size:]
        fits = fit_candidates(
            self.model, candidates, np.array([a + b for a, b in product(units, units)])
        )
        finite = np.isfinite(fits.variances).all(axis=1)
        # var(a + b) for every pair gives the covariances.
        sums = fits.variances[finite].reshape(-1, size, size)
        variances = sums.diagonal(axis1=1, axis2=2) / 4
        covariance = (sums - variances[:, :, None] - variances[:, None, :]) / 2
        coef = fits.estimates[finite, :: size + 1] / 2
        chi_square = np.zeros(len(candidates))
        chi_square[finite] = np.einsum("ca,cab,cb->c", coef, np.linalg.pinv(covariance), coef)
        p_value = chdtrc(size, chi_square)
        # Where p underflows, its leading term keeps the order.
        with np.errstate(divide="ignore"):
            return np.where(p_value > 0, -np.log10(p_value), chi_square / 2 / np.log(10))


class _SumOverGroups(Criterion):
    null_words = "permutations"
    is_robust = False
    seconds_per_group: ClassVar[float]

    @property
    def score(self) -> group_scores.GroupScore:
        raise NotImplementedError

    @property
    def null_score(self) -> group_scores.GroupScore:
        """The score to test, in which the marker has played no part."""
        return self.score

    def _best_with(self, fewest: int, floor: float) -> Best:
        return Best(*group_scores.best_groups(self.score, self.model.markers[0], fewest), n_fits=0)

    @property
    def _uncut_value(self) -> float:
        no_cuts = np.empty((1, 0), np.int64)
        return float(group_scores.score_candidates(self.score, self.model.markers[0], no_cuts)[0])

    def p_value(self, count: int, *, seed: int, n_jobs: int | None = 1) -> float:
        return p_values.permutation_p_value(
            self.model, self.null_score, self.tiers, count, seed=seed, n_jobs=n_jobs
        )

    def seconds(self) -> float:
        (gaps,) = self.model.markers
        groups = 2 * len(gaps) + (gaps.n_cuts - 1) * len(gaps) ** 2 / 2
        return len(self.tiers) * groups * self.seconds_per_group + 5 * self._seconds_per_fit


class LogRank(_SumOverGroups):
    words = "the greatest log-rank statistic"
    statistic = "Standardised log-rank statistic"
    seconds_per_group = 3e-9
    reaches_tails = False

    @cached_property
    def score(self) -> group_scores.GroupScore:
        return group_scores.log_rank(self.model)

    def profile(self, candidates: Ints) -> Floats:
        return np.sqrt(group_scores.score_candidates(self.score, self.model.markers[0], candidates))


class MarginalLikelihood(_SumOverGroups):
    """The groups as strata, scored by a full likelihood that sees their baselines differ."""

    words = "the greatest marginal likelihood of separate baseline hazards"
    statistic = "Log Bayes factor against one baseline"
    seconds_per_group = 1e-7

    @cached_property
    def null_score(self) -> group_scores.GroupScore:
        return group_scores.separate_baselines(self.model.sets, self.model.null.point)

    @cached_property
    def score(self) -> group_scores.GroupScore:
        model = self.model
        if not model.adjusters.size:
            return self.null_score
        # Fitted alone, an adjuster would take up part of the effect of a marker that it follows.
        first, _ = group_scores.best_groups(self.null_score, model.markers[0], self.least)
        offset = fit_stratified(model, first, prior=True).linear_predictor
        pooled = evaluate(model.sets.spans, np.empty((0, len(offset))), offset, np.empty(0))
        return group_scores.separate_baselines(model.sets, pooled)

    def profile(self, candidates: Ints) -> Floats:
        (gaps,) = self.model.markers
        return group_scores.score_candidates(self.score, gaps, candidates) - self._uncut_value

    def fit(self, candidate: Ints) -> CoxFit:
        return fit_stratified(self.model, candidate)

    def evidence(
        self, candidates: Ints, contrasts: Floats, precision: float = STEP_PRECISION
    ) -> CandidateFits:
        nothing = np.empty((len(candidates), 0))
        return CandidateFits(MarginalLikelihood.profile(self, candidates), nothing, nothing)

    def corrected_effects(self, weights: CutWeights, best: Ints, contrasts: Floats) -> Floats:
        if not len(contrasts):
            return np.empty((0, 3))
        chosen, shares = weights.representatives()
        fits = [fit_stratified(self.model, each, prior=True) for each in weights.candidates[chosen]]
        coef = np.array([contrasts @ fit.coef for fit in fits])
        variances = np.array([np.diag(contrasts @ fit.covariance @ contrasts.T) for fit in fits])
        return mixture_quantiles(shares, CandidateFits(shares, coef, variances))


class StratifiedLikelihood(_FitsEveryPartition, MarginalLikelihood):
    """The published criterion for strata. It favours an even split of the events."""

    words = "the greatest stratified partial likelihood"
    statistic = "Stratified log partial likelihood"

    def profile(self, candidates: Ints) -> Floats:
        return stratified_likelihoods(self.model, candidates)


# For each role, the default comes first; but with a treatment it is "predictive".
CRITERIA: dict[str, dict[str, type[Criterion]]] = {
    "covariate": {
        "partial-likelihood": Criterion,
        "predictive": Predictive,
        "log-rank": LogRank,
        "interaction": InteractionTest,
    },
    "strata": {
        "marginal-likelihood": MarginalLikelihood,
        "partial-likelihood": StratifiedLikelihood,
    },
}
