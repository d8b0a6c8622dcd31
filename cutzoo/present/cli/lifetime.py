"""`cutzoo lifetime`: parametric lifetime families, or a comparison of groups."""

from argparse import ArgumentParser, Namespace
from typing import Any

import cutzoo
from cutzoo.errors import DataError
from cutzoo.present.cli import options
from cutzoo.present.cli.outputs import add_outputs

FAMILIES = "exponential, weibull, lognormal, loglogistic, gamma, ee, ew, bge, biw or biw3"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser, intervals=True)
    options.add_adjusters(parser, strata=False)
    group = parser.add_argument_group("model")
    group.add_argument(
        "--family",
        nargs="+",
        metavar="NAME",
        help=f"{FAMILIES}; weibull unless given. Several, or 'all', are fitted and ranked",
    )
    group.add_argument("--method", choices=("posterior", "mle"), help="posterior unless given")
    group.add_argument(
        "--priors", choices=("default", "paper", "predictive"), help="a named set of priors"
    )
    group.add_argument(
        "--groups", metavar="COL", help="in place of a family: the Cox hazard ratio between groups"
    )
    options.add_sampling(parser)
    add_outputs(parser)


def run(arguments: Namespace) -> Any:
    formula = options.formula_from(arguments)
    keywords = options.given(arguments, "family", "method", "priors", "chains", "draws", "seed")
    if arguments.groups:
        if unused := [f"--{name}" for name in keywords if name != "seed"]:
            raise DataError(f"--groups fits a Cox model, which takes no {' or '.join(unused)}.")
        own = tuple(term for term in formula.terms if term[0].column == arguments.groups)
        first = own or options.terms_of("categorical", [arguments.groups])
        terms = tuple(dict.fromkeys(first + formula.terms))
        return cutzoo.compare_groups(formula.with_terms(terms), options.read_data(arguments))
    if len(keywords.get("family", ())) == 1:
        (keywords["family"],) = keywords["family"]
    return cutzoo.fit_lifetime(formula, options.read_data(arguments), **keywords)
