"""Simulations of equal-hazard cuts.

    python -m benchmarks.studies.equal_hr paper      the paper's Tables 1 to 3, and its measures
    python -m benchmarks.studies.equal_hr shapes     how often cuts are given, with and without a U
    python -m benchmarks.studies.equal_hr coverage   the intervals of the cuts and hazard ratios

The paper is "A novel approach to determine two optimal cut-points of a continuous predictor with a
U-shaped relationship to hazard ratio in survival data: simulation and application".
"""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq

import cutzoo as cz
from benchmarks.common import print_table
from cutzoo.arrays import Floats
from cutzoo.parallel import seeded_map
from cutzoo.survival.cox import CoxFit, RiskSets, fit_cox, risk_sets
from cutzoo.survival.search.comparators import minimum_p_cuts
from cutzoo.survival.u_shape.pairs import equal_pairs

SEED = 2019
FORMULA = "Surv(time, event) ~ cut(x)"
POPULATION = 100_000

# The slopes to the left and right of the turning point, and the turning point.
ASYMMETRIES = {"none": (-2, 2, 0), "moderate": (-8 / 5, 8 / 3, 1 / 2), "severe": (-4 / 3, 4, 1)}
CENSORED = (0.0, 0.2, 0.5)
PUBLISHED = {  # mean cuts, for each share censored: low, high and minimum p
    "none": [(-0.89, 0.90, 0.06), (-0.93, 0.93, -0.02), (-1.03, 1.03, -0.01)],
    "moderate": [(-0.61, 1.18, -0.40), (-0.65, 1.21, -0.48), (-0.77, 1.29, -0.74)],
    "severe": [(-0.39, 1.49, -0.08), (-0.46, 1.52, -0.20), (-0.59, 1.55, -0.51)],
}


def v_shape(left: float, right: float, turn: float, x: Floats) -> Floats:
    """The paper prints k·x on each side, but its tables come from k·(x - a), which has no jump."""
    return np.where(x <= turn, left, right) * (x - turn)


class Setting(NamedTuple):
    """Weibull times with this log hazard along a standard normal score, censored uniformly."""

    curve: Callable[[Floats], Floats]
    censored: float = 0.3
    skewed: bool = False  # the marker is exp(score)
    confounded: bool = False  # z has a correlation of 0.6 with the score, and an effect
    weibull_shape: float = 1.0

    def simulate(self, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
        score = rng.standard_normal(n_rows)
        z = 0.6 * score + 0.8 * rng.standard_normal(n_rows)
        hazard = np.exp(self.curve(score) + 0.7 * z * self.confounded)
        time = (rng.exponential(size=n_rows) / hazard) ** (1 / self.weibull_shape)
        end = np.full(n_rows, np.inf)
        if self.censored:
            reach = brentq(lambda r: np.minimum(time / r, 1).mean() - self.censored, 1e-9, 1e9)
            end = rng.uniform(0, reach, n_rows)
        x = np.exp(score) if self.skewed else score
        return pd.DataFrame({"time": np.minimum(time, end), "event": time <= end, "x": x, "z": z})

    @property
    def formula(self) -> str:
        return FORMULA + " + z" * self.confounded


def repeat(one: Callable[[pd.DataFrame, int], dict], setting: Setting, n_rows: int,
           options: argparse.Namespace) -> pd.DataFrame:  # fmt: skip
    def task(index: int, rng: np.random.Generator) -> dict:
        return one(setting.simulate(n_rows, rng), index)

    found = seeded_map(task, options.count, seed=SEED, n_jobs=options.n_jobs, label="Data sets")
    return pd.DataFrame(found)


def paper(options: argparse.Namespace) -> None:
    def one(data: pd.DataFrame, index: int) -> dict:
        cuts = cz.equal_hr(FORMULA, data, bootstrap=0).cutpoints()["estimate"]
        sets = risk_sets(data["time"], data["event"])
        (least_p,) = minimum_p_cuts(
            sets, data["x"].to_numpy(), np.empty((len(data), 0)), by_log_rank=True
        )
        row = {**dict(zip(("low", "high"), cuts, strict=False)), "min_p": least_p}
        if index < options.validated:
            methods = ("median", "quartiles", "min_p", "equal_hr")
            folds = cz.cross_validate(
                FORMULA, data, methods=methods, folds=2, repeats=1, seed=index
            )
            row |= folds.measures().loc[list(methods)].stack().to_dict()
        return row

    cuts, measures = {}, {}
    for (name, shape), (place, censored) in product(ASYMMETRIES.items(), enumerate(CENSORED)):
        setting = Setting(partial(v_shape, *shape), censored, weibull_shape=options.weibull_shape)
        found = repeat(one, setting, options.rows or 500, options)
        row = {"cut": found["low"].notna().mean()}
        for key, published in zip(("low", "high", "min_p"), PUBLISHED[name][place], strict=True):
            row |= {
                key: found[key].mean(),
                f"{key}_sd": found[key].std(),
                f"{key}_paper": published,
            }
        row["gap"] = max(abs(row[key] - row[f"{key}_paper"]) for key in ("low", "high"))
        cuts[name, censored] = row
        for key in (key for key in found if isinstance(key, tuple)):
            measures.setdefault((name, censored, key[0]), {})[key[1]] = found[key].mean()
    print_table(pd.DataFrame(cuts).T.round(3))
    if measures:
        print_table(pd.DataFrame(measures).T[["c_index", "cpe", "ibs", "r2_pm", "r2_d"]].round(3))


SHAPES = {
    "no effect": Setting(np.zeros_like),
    "no effect, skewed": Setting(np.zeros_like, skewed=True),
    "straight": Setting(lambda x: 0.5 * x),
    "logarithmic": Setting(lambda x: 0.7 * x, skewed=True),
    "hockey stick at the median": Setting(lambda x: 1.5 * x.clip(min=0)),
    "hockey stick at the 84th percentile": Setting(lambda x: 4 * (x - 1).clip(min=0)),
    "hockey stick, falling, confounded": Setting(lambda x: -x.clip(max=0), confounded=True),
    "step": Setting(lambda x: 1.0 * (x > 0)),
    "U, 0.2 x²": Setting(lambda x: 0.2 * x**2),
    "U, 0.4 x²": Setting(lambda x: 0.4 * x**2),
    "inverted U, -0.4 x², skewed": Setting(lambda x: -0.4 * x**2, skewed=True),
}


def shapes(options: argparse.Namespace) -> None:
    def one(setting: Setting, data: pd.DataFrame, _: int) -> dict:
        fit = cz.equal_hr(setting.formula, data, bootstrap=0)
        tests = {"effect": fit.p_value <= 0.05, "nonlinear": fit.p_nonlinear <= 0.05}
        return {"cuts": bool(fit.rules), **tests}

    for n_rows in [options.rows] if options.rows else [100, 500, 2_000]:
        print(f"{n_rows} rows: the share given cuts, and with p at most 0.05 in the other tests")
        rates = {
            name: repeat(partial(one, setting), setting, n_rows, options).mean()
            for name, setting in SHAPES.items()
        }
        print_table(pd.DataFrame(rates).T)


COVERED = {
    "severe V": Setting(partial(v_shape, *ASYMMETRIES["severe"]), 0.2),
    "U, 0.4 x²": SHAPES["U, 0.4 x²"],
    "U, 0.2 x²": SHAPES["U, 0.2 x²"],
}


class Population(NamedTuple):
    """A sample so large that it stands for the truth."""

    sets: RiskSets
    x: Floats

    @classmethod
    def of(cls, setting: Setting) -> "Population":
        data = setting.simulate(POPULATION, np.random.default_rng(SEED))
        return cls(risk_sets(data["time"], data["event"]), data["x"].to_numpy())

    def fit(self, pair: Floats) -> CoxFit:
        return fit_cox(self.sets, np.column_stack([self.x < pair[0], self.x >= pair[1]]))

    def best_pair(self, setting: Setting) -> Floats:
        """The true curve's pair of greatest likelihood, smoothed over the sample's own noise."""
        x = np.sort(self.x)
        pairs = x[equal_pairs(setting.curve(x), np.ones(len(x), int))]
        values = np.array([self.fit(pair).log_likelihood for pair in pairs])
        near = np.abs(np.arange(len(pairs)) - values.argmax()) <= 10
        bend, slope, _ = np.polyfit(pairs[near, 0], values[near], 2)
        low = -slope / (2 * bend)
        return np.array([low, np.interp(low, *pairs.T)])


def method_options(options: argparse.Namespace) -> dict:
    """One chain is enough for an interval whose coverage is averaged over data sets."""
    if options.posterior:
        return {"method": "posterior", "chains": 1, "draws": 600}
    return {"bootstrap": options.bootstrap}


def coverage(options: argparse.Namespace) -> None:
    """Among data sets given cuts. A hazard ratio's truth is that of the reported rule."""

    def one(
        population: Population, pair: Floats, turn: float, data: pd.DataFrame, index: int
    ) -> dict:
        fit = cz.equal_hr(FORMULA, data, seed=index, **method_options(options))
        if not fit.rules:
            return {}
        cuts, nadir, effects = fit.cutpoints(), fit.nadir().iloc[0], np.log(fit.effects())
        truth = population.fit(cuts["estimate"].to_numpy()).coef
        return {
            "cuts_covered": np.mean((cuts["lower"] <= pair) & (pair <= cuts["upper"])),
            "cuts_width": np.mean(cuts["upper"] - cuts["lower"]),
            "nadir_covered": nadir["lower"] <= turn <= nadir["upper"],
            "ratios_covered": np.mean((effects["lower"] <= truth) & (truth <= effects["upper"])),
            "bias": np.mean(effects["estimate"] - truth),
            "apparent_bias": np.mean(effects["apparent"] - truth),
        }

    rows = {}
    for name, setting in COVERED.items():
        population = Population.of(setting)
        pair = population.best_pair(setting)
        turn = population.x[np.argmin(setting.curve(population.x))]
        found = repeat(partial(one, population, pair, turn), setting, options.rows or 500, options)
        rows[name] = {
            "low": pair[0],
            "high": pair[1],
            "cut": len(found.dropna(how="all")),
            **found.astype(float).mean(),
        }
    print_table(pd.DataFrame(rows).T)


def main() -> None:
    studies = {"paper": (paper, 600), "shapes": (shapes, 400), "coverage": (coverage, 100)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=studies)
    parser.add_argument("--count", type=int, help="data sets per setting")
    parser.add_argument("--rows", type=int, help="per data set")
    parser.add_argument("--validated", type=int, default=100, help="paper: how many get measures")
    parser.add_argument("--weibull-shape", type=float, default=1.0, help="paper: its v")
    parser.add_argument("--posterior", action="store_true", help="coverage: in place of the search")
    parser.add_argument("--bootstrap", type=int, help="coverage: resamples of each search")
    parser.add_argument("--n-jobs", type=int, default=1)
    options = parser.parse_args()
    study, count = studies[options.study]
    options.count = options.count or count
    study(options)


if __name__ == "__main__":
    main()
