"""`cutzoo partition`: the best partition in a Cox model."""

from argparse import ArgumentParser, Namespace
from typing import Any

import cutzoo
from cutzoo.present.cli import options
from cutzoo.present.cli.outputs import add_outputs


def add_search(parser: ArgumentParser) -> Any:
    """The flags that `screen` shares; returns their group."""
    group = parser.add_argument_group("search")
    group.add_argument("--ties", choices=("efron", "breslow"), help="efron unless given")
    group.add_argument(
        "--min-share",
        type=float,
        metavar="SHARE",
        help="of the rows in each group; 0.1 unless given",
    )
    group.add_argument("--n-jobs", type=int, metavar="N", help="workers; -1 for every core")
    return group


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser)
    options.add_cuts(parser)
    options.add_adjusters(parser)
    group = add_search(parser)
    group.add_argument(
        "--role", choices=("covariate", "strata"), help="of the groups; covariate unless given"
    )
    group.add_argument(
        "--criterion",
        metavar="NAME",
        help="partial-likelihood (the default), log-rank or interaction; "
        "as strata, marginal-likelihood (the default) or partial-likelihood",
    )
    group.add_argument("--smooth", action="store_true", help="cut at the smoothed profile's best")
    group.add_argument("--permutations", type=int, metavar="N", help="for the p-value; 0 for none")
    group.add_argument("--bootstrap", type=int, metavar="N", help="resamples; 0 for none")
    group.add_argument(
        "--compare", action="store_true", help="also show other ways to cut, and 1 to 4 groups"
    )
    options.add_sampling(parser, chains=False)
    add_outputs(parser)


def run(arguments: Namespace) -> Any:
    names = ("role", "criterion", "ties", "min_share", "smooth", "permutations", "bootstrap")
    keywords = options.given(arguments, *names, "seed", "n_jobs")
    formula = options.formula_from(arguments)
    partition = cutzoo.optimal_partition(formula, options.read_data(arguments), **keywords)
    return partition.with_comparisons() if arguments.compare else partition
