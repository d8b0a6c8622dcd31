"""The whole posterior against importance sampling from the priors as the manual states them."""

import numpy as np
import pytest
from scipy.special import expit, softmax

import cutzoo as cz

pytestmark = pytest.mark.filterwarnings("ignore:Follow-up is too short")
COUNT = 300_000
DATA = cz.simulate_cure(
    16, p=1, r=0.5, cure_coef=(-1.5,), coef=(1.0,), follow_up=4, exact_share=0.4, seed=4
).assign(z1=lambda d: 2 + 0.5 * d["z1"], x1=lambda d: 3 * d["x1"], m=np.arange(16) % 4)


def shrunk(rng, shrinkage):
    if shrinkage == "laplace":
        return rng.laplace(size=COUNT) * rng.normal(size=COUNT)
    if shrinkage == "none":
        return rng.normal(0, 2.5, COUNT)
    scale = 0.1 * rng.standard_cauchy(COUNT) * rng.standard_cauchy(COUNT)
    return rng.normal(size=COUNT) * scale / np.sqrt(1 + scale**2)


def baseline(rng):
    """H and its slope. With no interior knots the I-splines are three cubics."""
    events = DATA[np.isfinite(DATA["right"])]
    last = max(DATA["left"].max(), events["right"].max())
    trend = np.diff(np.log([1, 2, 3]))  # of the splines' centres
    roughness = np.abs(rng.normal(0, 0.5, (COUNT, 1)))
    size = np.linalg.norm(trend)
    steps = rng.normal(size=(COUNT, 1)) * (size + roughness) * trend / size
    steps += rng.normal(size=(COUNT, 1)) * roughness * np.array([-trend[1], trend[0]]) / size
    weights = np.exp(np.cumsum(np.pad(steps, ((0, 0), (1, 0))), axis=1))

    def cumulative(t):
        u = t / last
        return weights @ [1 - (1 - u) ** 3, 3 * u**2 - 2 * u**3, u**3]

    def slope(t):
        u = t / last
        return weights @ [3 * (1 - u) ** 2, 6 * u * (1 - u), 3 * u**2] / last

    median = ((events["left"] + events["right"]) / 2).median()
    weights *= (np.exp(rng.normal(-0.5, 1.5, COUNT)) / cumulative(median))[:, None]
    return cumulative, slope


def weigh(draws, logit, log_risk, r, rng):
    """The posterior mean and sd of each of `draws`, and the importance sample's effective size."""
    cumulative, slope = baseline(rng)
    likelihood = np.ones(COUNT)
    for i, (left, right) in enumerate(DATA[["left", "right"]].to_numpy()):
        uncured, risk = expit(-logit(i)), np.exp(log_risk(i))

        def survival(t, risk=risk):
            return (1 + r * cumulative(t) * risk) ** (-1 / r)

        if np.isinf(right):
            likelihood *= 1 - uncured + uncured * survival(left)
        elif left == right:
            likelihood *= uncured * slope(left) * risk * survival(left) ** (1 + r)
        else:
            likelihood *= uncured * (survival(left) - survival(right))
    shares = likelihood / likelihood.sum()
    means = {name: shares @ values for name, values in draws.items()}
    sds = {name: np.sqrt(shares @ (values - means[name]) ** 2) for name, values in draws.items()}
    return means, sds, 1 / (shares @ shares)


def assert_same(fit, means, sds, effective):
    assert effective > 1500
    summary = fit.summary()
    for name, mean in means.items():
        error = sds[name] * np.sqrt(1 / effective + 1 / summary.loc[name, "ess_bulk"])
        assert summary.loc[name, "mean"] == pytest.approx(mean, abs=4 * error), name
        assert summary.loc[name, "sd"] == pytest.approx(sds[name], rel=0.07), name


@pytest.mark.parametrize("shrinkage", ["horseshoe", "laplace", "none"])
def test_each_shrinkage(shrinkage):
    rng = np.random.default_rng(1)
    z, x = (DATA[name].to_numpy() for name in ("z1", "x1"))
    cure_coef, coef = shrunk(rng, shrinkage) / z.std(), shrunk(rng, shrinkage) / x.std()
    intercept = rng.normal(0, 1.5, COUNT) - cure_coef * z.mean()
    reference = weigh(
        {"cure_intercept": intercept, "cure_coef[z1]": cure_coef, "coef[x1]": coef},
        lambda i: intercept + cure_coef * z[i],
        lambda i: coef * (x[i] - x.mean()),
        0.5,
        rng,
    )
    options = {"r": 0.5, "shrinkage": shrinkage, "knots": 0, "draws": 3000, "seed": 1}
    assert_same(cz.fit_cure("Interval(left, right) ~ x1", DATA, cure="z1", **options), *reference)


@pytest.mark.parametrize("part", ["cure", "latency"])
def test_a_cut_with_r_estimated_and_the_users_priors(part):
    rng = np.random.default_rng(2)
    z, marker = DATA["z1"].to_numpy(), DATA["m"].to_numpy()
    intercept, cure_coef = rng.normal(2, 1, COUNT), rng.normal(-1, 0.5, COUNT)
    cut, effect, r = rng.uniform(-1, 4, COUNT), rng.normal(0, 1.5, COUNT), rng.gamma(2, 0.5, COUNT)
    effect_name = "cure_coef[m]" if part == "cure" else "coef[m]"
    names = ["cure_intercept", "cure_coef[z1]", "cut[m]", effect_name, "r"]
    reference = weigh(
        dict(zip(names, [intercept, cure_coef, cut, effect, r], strict=True)),
        lambda i: intercept + cure_coef * z[i] + (part == "cure") * effect * (marker[i] >= cut),
        lambda i: (part == "latency") * effect * (marker[i] >= cut),
        r,
        rng,
    )
    terms = {"cure": "z1", "latency": "1"}
    terms[part] += " + cut(m, between=(-1, 4))"
    fit = cz.fit_cure(
        f"Interval(left, right) ~ {terms['latency']}",
        DATA,
        cure=terms["cure"],
        r=cz.Gamma(2, 2),
        priors={"cure_intercept": cz.Normal(2, 1), "cure_coef[z1]": cz.Normal(-1, 0.5)},
        knots=0,
        draws=3000,
        seed=1,
    )
    assert_same(fit, *reference)

    # Leaving a row out by reweighting needs no cut, so the two likelihoods must agree on it.
    def left_out(log_likelihood):
        return -np.log(np.exp(-log_likelihood).mean(axis=0))

    drawn, summed = fit.pointwise_log_likelihood(), fit.leave_one_out_log_likelihood()
    assert np.median(np.abs(left_out(drawn) - left_out(summed))) < 0.02
    assert softmax(-summed, axis=0).max(axis=0).mean() < softmax(-drawn, axis=0).max(axis=0).mean()
