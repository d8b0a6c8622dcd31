"""`cutzoo cure`: the mixture cure models, Bayesian or penalized."""

from argparse import ArgumentParser, Namespace
from typing import Any

import cutzoo
from cutzoo.data.formula import Term, Variable
from cutzoo.errors import DataError
from cutzoo.present.cli import options
from cutzoo.present.cli.outputs import add_outputs

POSTERIOR_FLAGS = ("shrinkage", "r_prior", "chains", "draws")
PENALTY_FLAGS = ("algorithm", "criterion")


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "--adjust and the other adjusters, and --cut, act on when the uncured have their event. "
        "The fit is Bayesian unless --penalty is given."
    )
    options.add_data(parser, intervals=True)
    options.add_adjusters(parser, strata=False)
    options.add_cuts(parser, required=False, options=False)
    group = parser.add_argument_group("cure")
    options.add_columns(group, "--cure", "covariates of the odds of being cured")
    options.add_columns(group, "--cure-categorical", "those whose numbers are categories")
    options.add_columns(group, "--cure-log", "those that enter as their logarithm")
    group.add_argument("--cure-cut", metavar="COL", help="a marker with a threshold for cure")
    group = parser.add_argument_group("model")
    group.add_argument(
        "--between",
        nargs=2,
        type=float,
        dest="cut_range",
        metavar=("LOW", "HIGH"),
        help="the range of --cut or --cure-cut",
    )
    choice = group.add_mutually_exclusive_group()
    choice.add_argument(
        "--r", help="0 proportional hazards (default), 1 odds, any other, or profile"
    )
    choice.add_argument(
        "--r-prior",
        nargs=2,
        type=float,
        metavar=("SHAPE", "RATE"),
        help="estimate r: a gamma prior",
    )
    group.add_argument("--knots", type=int, metavar="N", help="interior knots; 5 unless given")
    group = parser.add_argument_group("selection")
    group.add_argument(
        "--shrinkage", choices=("horseshoe", "laplace", "none"), help="horseshoe unless given"
    )
    group.add_argument(
        "--penalty", choices=("scad", "lasso", "adaptive"), help="exact zeros, without sampling"
    )
    group.add_argument("--algorithm", choices=("newton", "em"), help="with --penalty")
    group.add_argument("--criterion", choices=("ebic", "bic"), help="with --penalty")
    options.add_columns(group, "--unpenalized", "columns that are never shrunk or dropped")
    options.add_sampling(parser)
    add_outputs(parser)


def run(arguments: Namespace) -> Any:
    for name in options.given(
        arguments, *(POSTERIOR_FLAGS if arguments.penalty else PENALTY_FLAGS)
    ):
        need = "cannot go with" if arguments.penalty else "needs"
        raise DataError(f"--{name.replace('_', '-')} {need} --penalty.")
    if arguments.cut_range and not (arguments.cut or arguments.cure_cut):
        raise DataError("--between needs --cut or --cure-cut.")
    arguments.between = arguments.cut_range and [arguments.cut_range]
    formula, keywords = options.formula_from(arguments), _keywords(arguments)
    method = cutzoo.select_cure if arguments.penalty else cutzoo.fit_cure
    return method(formula, options.read_data(arguments), cure=_cure_terms(arguments), **keywords)


def _keywords(arguments: Namespace) -> dict[str, Any]:
    own = ("penalty", *PENALTY_FLAGS) if arguments.penalty else (*POSTERIOR_FLAGS, "seed")
    keywords = options.given(arguments, "r", "knots", "unpenalized", *own)
    if "r_prior" in keywords:
        keywords["r"] = cutzoo.Gamma(*keywords.pop("r_prior"))
    elif arguments.r not in (None, "profile"):
        try:
            keywords["r"] = float(arguments.r)
        except ValueError:
            raise DataError(
                f"--r takes a number or the word profile, not {arguments.r!r}."
            ) from None
    return keywords


def _cure_terms(arguments: Namespace) -> tuple[Term, ...]:
    linear = (column for column in arguments.cure if column not in arguments.cure_categorical)
    terms = options.terms_of("linear", linear) + options.terms_of("log", arguments.cure_log)
    terms += options.terms_of("categorical", arguments.cure_categorical)
    if arguments.cure_cut:
        between = arguments.cut_range and tuple(arguments.cut_range)
        terms += ((Variable("cut", arguments.cure_cut, between=between),),)
    return tuple(dict.fromkeys(terms))
