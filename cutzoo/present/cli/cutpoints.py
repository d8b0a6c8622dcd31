"""`cutzoo cutpoints`: the Bayesian step model."""

from argparse import ArgumentParser, Namespace
from typing import Any

import cutzoo
from cutzoo.present.cli import options
from cutzoo.present.cli.outputs import add_outputs

FAMILIES = ("weibull", "exponential", "piecewise", "lognormal", "loglogistic", "gamma")


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser, intervals=True)
    options.add_cuts(parser, required=False)
    options.add_adjusters(parser)
    options.add_columns(parser, "--spline", "smooth terms, in a model without --cut")
    parser.add_argument("--family", choices=FAMILIES, help="weibull unless given")
    options.add_sampling(parser)
    add_outputs(parser)


def run(arguments: Namespace) -> Any:
    formula = options.formula_from(arguments)
    formula = formula.with_terms(options.terms_of("spline", arguments.spline) + formula.terms)
    keywords = options.given(arguments, "family", "chains", "draws", "seed")
    return cutzoo.fit_cutpoints(formula, options.read_data(arguments), **keywords)
