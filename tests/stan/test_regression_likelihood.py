"""Stan's regression likelihood against its Python twin, for each family and kind of censoring."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cutzoo.data.cohort import FEATURES, prepare_cohort
from cutzoo.engine.run import evaluate
from cutzoo.methods.cutpoints.coordinates import coordinates, prior_data
from cutzoo.methods.cutpoints.model import STEP_FAMILIES, RegressionModel
from cutzoo.methods.cutpoints.sampling import outcome_data
from cutzoo.survival.curves import regression_curves

PROGRAM = Path(__file__).parent / "programs" / "regression_functions.stan"
OUTCOMES = [
    "Surv(time, event)",
    "Surv(entry, time, event)",
    "Interval(left, right)",
    "Interval(entry, time, right)",
]


def cohort_rows(n=120):
    rng = np.random.default_rng(1)
    time, kind = np.round(rng.gamma(2, 300, n)) + 1, rng.integers(4, size=n)
    return pd.DataFrame(
        {
            "time": time,
            "event": kind > 0,
            "entry": time * rng.random(n) * rng.integers(2, size=n),
            "left": np.where(kind == 3, 0, time),
            "right": np.choose(kind, [np.inf, time, time * 1.5, time]),
            "age": rng.normal(60, 10, n),
            "site": rng.choice(["a", "b"], n),
        }
    )


@pytest.mark.parametrize("response", OUTCOMES)
@pytest.mark.parametrize("family", STEP_FAMILIES)
def test_values_and_gradient_match_python(family, response):
    formula = f"{response} ~ age + strata(site)"
    cohort = prepare_cohort(formula, cohort_rows(), method="test", supports=FEATURES)
    model = RegressionModel.describe(cohort, family)
    space, stratum = coordinates(model), model.stratum(cohort.table)
    data, rows = outcome_data(model, space)
    data |= prior_data(model, space, None)[0]
    theta = data["start"] + np.random.default_rng(2).uniform(0, 0.4, data["n_theta"])
    stan = evaluate(PROGRAM, data | {"start": theta})

    def python(theta):
        user = space.to_user @ theta + space.offset
        part = {name: user[where] for name, where in space.blocks.items()}
        eta = part["intercept"][stratum] + model.known @ part["known"]
        baseline = part["baseline"].reshape(1, 2, -1)
        curves = regression_curves(family, model.piece_starts, eta[None], baseline, stratum)
        return curves.log_likelihood(cohort.outcome)[0]

    unit = space.time_unit if len(model.piece_starts) else cohort.outcome.left
    expected = python(theta) + np.log(np.where(cohort.outcome.is_exact, unit, 1))
    np.testing.assert_allclose(stan["log_likelihood"], expected[rows], atol=1e-8, rtol=0)
    assert stan["total"] == pytest.approx(expected.sum(), abs=1e-8)
    slopes = [
        (python(theta + h) - python(theta - h)).sum() / 2e-5 for h in 1e-5 * np.eye(len(theta))
    ]
    gradient = np.append(stan.get("baseline_gradient", []), stan["coef_gradient"])
    np.testing.assert_allclose(gradient, slopes, atol=5e-3)
