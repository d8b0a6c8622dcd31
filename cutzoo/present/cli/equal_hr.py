"""`cutzoo equal-hr`: two cuts of equal hazard on a U-shaped curve."""

from argparse import ArgumentParser, Namespace
from typing import Any

import cutzoo
from cutzoo.present.cli import options
from cutzoo.present.cli.outputs import add_outputs


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_cuts(parser, options=False)
    options.add_adjusters(parser)
    group = parser.add_argument_group("method")
    group.add_argument("--method", choices=("search", "posterior"), help="search unless given")
    group.add_argument("--bootstrap", type=int, metavar="N", help="200 unless given; 0 for none")
    group.add_argument(
        "--alpha", type=float, help="the level of the test of a U; 0.05 unless given"
    )
    group.add_argument("--ties", choices=("efron", "breslow"), help="efron unless given")
    group.add_argument("--n-jobs", type=int, metavar="N", help="workers; -1 for every core")
    options.add_sampling(parser)
    add_outputs(parser)


def run(arguments: Namespace) -> Any:
    formula = options.formula_from(arguments)
    names = "method", "bootstrap", "alpha", "ties", "chains", "draws", "seed", "n_jobs"
    return cutzoo.equal_hr(
        formula, options.read_data(arguments), **options.given(arguments, *names)
    )
