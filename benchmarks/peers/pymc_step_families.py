"""The breast cancer step model in PyMC, for any family: NUTS, and slice sampling for the cuts.

usage: python pymc_step_families.py DATA.csv FAMILY DRAWS KNOT,KNOT,...
Prints the smallest bulk ESS per CPU second of sampling, compilation left out.
"""

import sys
import time

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

rows, family, draws = pd.read_csv(sys.argv[1]), sys.argv[2], int(sys.argv[3])
markers = rows[["age", "size", "nodes", "prog_recp", "estrg_recp"]].to_numpy(float)
linear = rows[["menopause", "hormone", "grade"]].to_numpy(float)
event = rows["event"].to_numpy(bool)
unit = np.exp(np.log(rows["time"][event]).mean())
t = rows["time"].to_numpy() / unit

with pm.Model():
    gamma = pm.Normal("gamma", 0, 1, shape=3)
    beta = pm.Normal("beta", 0, 1, shape=5)
    tau = pm.Uniform("tau", markers.min(axis=0), markers.max(axis=0))
    level = pm.Normal("level", 0, 3)
    eta = level + (linear - linear.mean(axis=0)) @ gamma + (markers >= tau) @ beta
    if family == "exponential":
        total = eta[event].sum() - (t * pt.exp(eta)).sum()
    elif family == "piecewise":
        starts = np.array([0, *sys.argv[4].split(",")], float) / unit
        changes = pm.Normal("changes", 0, 1, shape=len(starts) - 1)
        log_rates = pt.concatenate([[0.0], pt.cumsum(changes)])
        exposure = np.clip(t[:, None] - starts, 0, np.diff(starts, append=np.inf))
        total = (eta + log_rates[np.searchsorted(starts, t) - 1])[event].sum()
        total -= pt.exp(eta) @ (exposure @ pt.exp(log_rates))
    else:
        shape, x = pm.Gamma("shape", 1, 1), np.log(t) - eta
        seen, unseen = x[event], x[~event]
        if family == "weibull":
            w = eta + shape * np.log(t)
            total = (pt.log(shape) + w[event]).sum() - pt.exp(w).sum()
        elif family == "lognormal":
            error = pm.Normal.dist(0, shape)
            total = pm.logp(error, seen).sum() + pm.logcdf(error, -unseen).sum()
        elif family == "loglogistic":
            total = (pt.log(shape) + shape * seen - 2 * pt.softplus(shape * seen)).sum()
            total -= pt.softplus(shape * unseen).sum()
        else:
            total = (shape * seen - pt.exp(seen) - pt.gammaln(shape)).sum()
            total += pt.log(pt.gammaincc(shape, pt.exp(unseen))).sum()
    pm.Potential("likelihood", total)
    clock: list[float] = []
    trace = pm.sample(
        draws,
        tune=500,
        chains=2,
        cores=1,
        step=[pm.Slice([tau])],
        random_seed=1,
        progressbar=False,
        compute_convergence_checks=False,
        callback=lambda **_: clock.append(time.process_time()),
    )

print(az.summary(trace, round_to=3)["ess_bulk"].min() / (clock[-1] - clock[0]))
