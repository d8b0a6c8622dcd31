from pathlib import Path
from types import SimpleNamespace

import mpmath as mp
import numpy as np
import pandas as pd
import pytest

from cutzoo.engine.run import evaluate
from cutzoo.resources import resource_folder
from cutzoo.survival.families import FAMILIES, row_log_likelihood, sort_by_censoring
from tests.survival.families.exact import SHAPES, exact_logs, representable_points

PROGRAM = Path(__file__).parent / "programs" / "families.stan"
CASES = [(name, shapes) for name, choices in SHAPES.items() for shapes in choices]


def times(rows):
    entry, left, right = np.array(rows, dtype=float).T
    return SimpleNamespace(entry=entry, left=left, right=right)


def run(name, shapes, outcome, log_scale):
    """Stan's values in the rows' own order, with the likelihood in the unit of time."""
    order, data = sort_by_censoring(outcome)
    data |= {"family": FAMILIES[name].code, "n_shapes": len(shapes), "shapes": np.array(shapes)}
    found = evaluate(PROGRAM, data | {"n_rows": len(order), "log_scale": log_scale[order]})
    n_exact = data["kind_counts"][0]
    found["log_likelihood"][:n_exact] -= data["log_time"][:n_exact]
    return {key: values[np.argsort(order)] for key, values in found.items()}


# Vectors that hold no extreme point take a faster path.
@pytest.mark.parametrize("reach", [3, np.inf])
@pytest.mark.parametrize(("name", "shapes"), CASES)
def test_logs_match_high_precision_far_into_both_tails(name, shapes, reach):
    x = np.array([point for point in representable_points(name, shapes) if abs(point) <= reach])
    expected = np.array([exact_logs(name, point, shapes) for point in x], dtype=float).T
    found = run(name, shapes, times([(0, 1, 1)] * len(x)), -x)
    logs = [found["log_density"], found["log_cumulative"], found["log_survival"]]
    np.testing.assert_allclose(logs, expected, rtol=1e-10, atol=1e-9)


@mp.workdps(60)
def exact_row(name, shapes, entry, left, right, log_scale):
    def logs(time):
        if time in (0, np.inf):
            return (None, -mp.inf, 0) if time == 0 else (None, 0, -mp.inf)
        return exact_logs(name, mp.log(time) - log_scale, shapes)

    if left == right:
        return logs(left)[0] - mp.log(left) - logs(entry)[2]
    (_, low_cdf, low_survival), (_, high_cdf, high_survival) = logs(max(left, entry)), logs(right)
    if high_cdf < -1:
        return mp.log(mp.exp(high_cdf) - mp.exp(low_cdf)) - logs(entry)[2]
    return mp.log(mp.exp(low_survival) - mp.exp(high_survival)) - logs(entry)[2]


@pytest.mark.parametrize("name", FAMILIES)
def test_every_kind_of_censoring_in_stan_and_python(name):
    rows = [
        (0, 2, 3.5),
        (0, 4, 4),
        (0, 0, 1e-6),
        (1.5, 3, np.inf),
        (0, 0, np.inf),
        (0, 1e-200, 2e-200),
        (0.5, 2, 2),
        (0, 9000, np.inf),
        (0, 9000, 9001),
        (1, 0, 5),
        (0, 0, 2),
    ]
    shapes, log_scale = SHAPES[name][0], np.linspace(0.2, 1.2, len(rows))
    expected = [float(exact_row(name, shapes, *row, log_scale[i])) for i, row in enumerate(rows)]
    in_stan = run(name, shapes, times(rows), log_scale)["log_likelihood"]
    in_python = row_log_likelihood(FAMILIES[name], times(rows), log_scale, shapes)
    np.testing.assert_allclose([in_stan, in_python], [expected] * 2, rtol=1e-10, atol=1e-9)


def test_bge_has_no_false_mode_on_lung():
    lung = pd.read_csv(resource_folder("datasets") / "lung.csv")
    right = np.where(lung["status"] == 2, lung["time"], np.inf)
    outcome = times(np.column_stack([np.zeros(len(lung)), lung["time"], right]))
    shapes, log_scale = tuple(np.exp([10, -10, 10])), np.full(len(lung), 5.65)
    # Library incomplete beta functions give -1096.42 here; quadrature gives -1177.10.
    in_stan = run("bge", shapes, outcome, log_scale)["log_likelihood"]
    in_python = row_log_likelihood(FAMILIES["bge"], outcome, log_scale, shapes)
    assert [in_stan.sum(), in_python.sum()] == pytest.approx([-1177.10] * 2, abs=0.005)
