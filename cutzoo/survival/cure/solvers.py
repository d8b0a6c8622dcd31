"""Two routes to the cure model's maximum under a weighted LASSO: Newton's method, and the EM.

Both maximise the log likelihood less `Σ thresholds · |parameter|` and two weak, fixed penalties
that keep the maximum finite: a ridge on the coefficients, and half an event given to each spline.
Covariates are expected in standard units.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit, log_expit

from cutzoo.arrays import Floats, Ints
from cutzoo.survival.cure.likelihood import CureModel, Derivatives, Expectations, expectations

RIDGE_SD = 2.5
PSEUDO_EVENTS = 0.5
BARRED = 1e100  # a threshold that no term passes
LONGEST_STEP = 2.0
HALVINGS = 30

Solver = Callable[[CureModel, Floats, Floats], tuple[Floats, bool]]


def starting_point(model: CureModel) -> Floats:
    """No effects, even odds of cure, and the constant hazard that suits the rows with events."""
    rows = model.rows
    events = np.concatenate([rows.interval, rows.exact])
    rate = 1 / np.mean(rows.exposed[events] @ rows.constant_rate)
    return np.concatenate([np.zeros(model.baseline.start), np.log(rate * rows.constant_rate)])


def objective(model: CureModel, parameters: Floats, thresholds: Floats) -> float:
    """What both solvers maximise."""
    coefficients = parameters[: model.baseline.start]
    log_rates = parameters[model.baseline] - np.log(model.rows.constant_rate)
    # Zero for a constant hazard at any level. Without it, a hazard that falls to nothing
    # imitates cure, and the cure fraction has no unique estimate.
    unevenness = len(log_rates) * np.log(np.exp(log_rates).mean()) - log_rates.sum()
    steadying = coefficients @ coefficients / (2 * RIDGE_SD**2) + PSEUDO_EVENTS * unevenness
    return model.log_likelihood(parameters) - steadying - thresholds @ np.abs(parameters)


def slopes(model: CureModel, parameters: Floats) -> tuple[Floats, Callable[[Ints], Floats]]:
    """The score of the smooth part of `objective`, and its information in chosen parameters."""
    derivatives = Derivatives(model, parameters)
    rates = np.exp(parameters[model.baseline]) / model.rows.constant_rate
    shares, splines = rates / rates.sum(), len(rates)
    score = derivatives.score()
    score[: model.baseline.start] -= parameters[: model.baseline.start] / RIDGE_SD**2
    score[model.baseline] += PSEUDO_EVENTS * (1 - splines * shares)

    def information(chosen: Ints) -> Floats:
        matrix = derivatives.information(chosen)
        coefficients = np.arange(len(chosen) - splines)
        matrix[coefficients, coefficients] += RIDGE_SD**-2
        spread = np.diag(shares) - np.outer(shares, shares)
        matrix[-splines:, -splines:] += PSEUDO_EVENTS * splines * spread
        return matrix

    return score, information


def covariance(model: CureModel, parameters: Floats, chosen: Ints) -> Floats:
    """The inverse information of the chosen parameters, with zeros for the others."""
    root = _positive_root(slopes(model, parameters)[1](chosen))
    inverse_root = solve_triangular(root, np.eye(len(chosen)))
    matrix = np.zeros((model.size, model.size))
    matrix[np.ix_(chosen, chosen)] = inverse_root @ inverse_root.T
    return matrix


def solve_by_newton(model: CureModel, start: Floats, thresholds: Floats) -> tuple[Floats, bool]:
    """The maximum, and whether it was reached."""
    parameters, height = start, objective(model, start, thresholds)
    for _ in range(200):
        previous = parameters
        parameters, height = _climb(
            lambda point: objective(model, point, thresholds),
            previous,
            height,
            *slopes(model, previous),
            thresholds,
        )
        # Convergence is quadratic, so the error is about the square of the last step.
        same_terms = np.array_equal(parameters == 0, previous == 0)
        if same_terms and np.abs(parameters - previous).max() < 1e-3:
            return parameters, True
    return parameters, False


def solve_by_em(model: CureModel, start: Floats, thresholds: Floats) -> tuple[Floats, bool]:
    """The maximum, and whether it was reached."""
    previous = start
    for parameters in islice(em_steps(model, start, thresholds), 20_000):
        if np.abs(parameters - previous).max() < 1e-5:
            return parameters, True
        previous = parameters
    return previous, False


SOLVERS: dict[str, Solver] = {"newton": solve_by_newton, "em": solve_by_em}


def em_steps(model: CureModel, parameters: Floats, thresholds: Floats) -> Iterator[Floats]:
    """The penalized EM's iterates, without end. None has a lower `objective` than the last."""
    while True:
        expected = expectations(model.rows, model.predictors(parameters), model.r)
        parameters = np.concatenate(
            [
                _update_incidence(model, parameters, expected, thresholds[model.incidence]),
                *_update_latency(model, parameters, expected, thresholds[model.latency]),
            ]
        )
        yield parameters


def _update_incidence(
    model: CureModel, parameters: Floats, expected: Expectations, thresholds: Floats
) -> Floats:
    """A step of the penalized logistic regression of the expected cures."""
    terms, start, cured = model.incidence_terms, parameters[model.incidence], 1 - expected.uncured

    def fit(coefficients: Floats) -> float:
        logit = terms @ coefficients
        return float(cured @ logit + log_expit(-logit).sum())

    chance = expit(terms @ start)
    information = (terms.T * (chance * (1 - chance))) @ terms
    return _ridge_step(fit, start, (cured - chance) @ terms, information, thresholds)


def _update_latency(
    model: CureModel, parameters: Floats, expected: Expectations, thresholds: Floats
) -> tuple[Floats, Floats]:
    """A step in the latency coefficients, with the spline weights at their closed-form best."""
    rows, terms, start = model.rows, model.latency_terms, parameters[model.latency]
    weights, risk = np.exp(parameters[model.baseline]), np.exp(terms @ start)
    row_jumps = expected.jumps * risk
    term_jumps = (row_jumps * (rows.across @ weights)) @ terms
    spline_jumps = row_jumps @ rows.across * weights + PSEUDO_EVENTS
    # The tangent to the penalty on unevenness lies below it, which keeps the ascent.
    pseudo_exposure = PSEUDO_EVENTS / (rows.constant_rate * np.mean(weights / rows.constant_rate))

    def exposure(coefficients: Floats) -> Floats:
        return (expected.frailty * np.exp(terms @ coefficients)) @ rows.exposed + pseudo_exposure

    def fit(coefficients: Floats) -> float:
        return float(term_jumps @ coefficients - spline_jumps @ np.log(exposure(coefficients)))

    totals, weighted = exposure(start), terms.T * (expected.frailty * risk)
    means = weighted @ rows.exposed / totals
    information = (weighted * (rows.exposed @ (spline_jumps / totals))) @ terms
    information -= (means * spline_jumps) @ means.T
    score = term_jumps - means @ spline_jumps
    coefficients = _ridge_step(fit, start, score, information, thresholds)
    return coefficients, np.log(spline_jumps / exposure(coefficients))


def _ridge_step(
    fit: Callable[[Floats], float],
    start: Floats,
    score: Floats,
    information: Floats,
    thresholds: Floats,
) -> Floats:
    def height(point: Floats) -> float:
        return fit(point) - float(point @ point / (2 * RIDGE_SD**2) + thresholds @ np.abs(point))

    ridged = information + np.eye(len(start)) / RIDGE_SD**2
    score = score - start / RIDGE_SD**2
    return _climb(
        height, start, height(start), score, lambda chosen: ridged[chosen][:, chosen], thresholds
    )[0]


def _climb(
    height_at: Callable[[Floats], float],
    start: Floats,
    height: float,
    score: Floats,
    information: Callable[[Ints], Floats],
    thresholds: Floats,
) -> tuple[Floats, float]:
    """One Newton step in the parameters that are free to move, halved until it does not descend."""
    moving = np.flatnonzero((start != 0) | (np.abs(score) >= thresholds))
    if not len(moving):
        return start, height
    step = np.zeros_like(start)
    target = _lasso_target(start[moving], score[moving], information(moving), thresholds[moving])
    step[moving] = target - start[moving]
    step /= max(1.0, np.abs(step).max() / LONGEST_STEP)
    for _ in range(HALVINGS):
        with np.errstate(all="ignore"):  # an overflow is a step too far
            reached = height_at(start + step)
        if reached >= height:
            return start + step, reached
        step /= 2
    return start, height


def _lasso_target(start: Floats, score: Floats, information: Floats, thresholds: Floats) -> Floats:
    """The best point of the quadratic approximation at which no penalized sign has changed.

    With the signs held the penalty is linear, so this is nonnegative least squares, and its zeros
    are exact.
    """
    order = np.argsort(thresholds > 0, kind="stable")
    free = np.count_nonzero(thresholds == 0)
    signs = np.sign(np.where(start == 0, score, start))[order]
    root = _positive_root(information[order][:, order])
    pull = score[order] - signs * thresholds[order]
    goal = root @ start[order] + solve_triangular(root, pull, trans="T", check_finite=False)
    target = np.zeros_like(start)
    if free < len(start):
        target[free:] = signs[free:] * nnls(root[free:, free:] * signs[free:], goal[free:])[0]
    if free:
        left_over = goal[:free] - root[:free] @ target
        target[:free] = solve_triangular(root[:free, :free], left_over, check_finite=False)
    return target[np.argsort(order)]


def _positive_root(information: Floats) -> Floats:
    """The upper Cholesky factor. Where the mixture is not concave, its bends are turned over."""
    try:
        return cholesky(information, check_finite=False)
    except LinAlgError:
        values, vectors = np.linalg.eigh(information)
        return cholesky((vectors * np.maximum(np.abs(values), RIDGE_SD**-2)) @ vectors.T)
