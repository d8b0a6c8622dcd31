"""`cutzoo cross-validate`: which way of cutting a marker predicts best?"""

from argparse import ArgumentParser, Namespace
from typing import Any

import cutzoo
from cutzoo.present.cli import options
from cutzoo.present.cli.outputs import add_outputs

METHODS = (
    "no_marker, linear, spline, median, quartiles, min_p, partition, equal_hr, posterior or "
    "equal_hr_posterior; all that suit but the last, unless given"
)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_cuts(parser)
    options.add_adjusters(parser)
    group = parser.add_argument_group("validation")
    group.add_argument("--methods", nargs="+", metavar="NAME", help=METHODS)
    group.add_argument("--folds", type=int, metavar="N", help="5 unless given")
    group.add_argument("--repeats", type=int, metavar="N", help="20 unless given")
    group.add_argument("--horizon", type=float, metavar="TIME", help="where the Brier score ends")
    group.add_argument("--n-jobs", type=int, metavar="N", help="workers; -1 for every core")
    options.add_sampling(parser, chains=False)
    add_outputs(parser)


def run(arguments: Namespace) -> Any:
    formula = options.formula_from(arguments)
    keywords = options.given(arguments, "methods", "folds", "repeats", "horizon", "seed", "n_jobs")
    return cutzoo.cross_validate(formula, options.read_data(arguments), **keywords)
