"""`cutzoo validate`: a frozen rule in an outside cohort."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import cutzoo
from cutzoo.data.formula import Variable
from cutzoo.errors import DataError
from cutzoo.present.cli import options
from cutzoo.present.cli.outputs import add_outputs


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser)
    group = parser.add_argument_group("rule")
    rule = group.add_mutually_exclusive_group(required=True)
    rule.add_argument("--fit", type=Path, metavar="FILE", help="a fit that --save wrote")
    rule.add_argument("--rule", nargs="+", metavar=("COL", "CUT"), help="a marker and its cuts")
    group.add_argument("--reference", type=int, metavar="N", help="the reference group, from 0")
    group.add_argument("--horizon", type=float, metavar="TIME", help="where the Brier score ends")
    options.add_adjusters(parser)
    add_outputs(parser)


def run(arguments: Namespace) -> Any:
    formula = options.formula_from(arguments)
    keywords = options.given(arguments, "reference", "horizon")
    if arguments.fit:
        if formula.terms:
            raise DataError("--fit brings its own adjusters. Leave them out, or use --rule.")
        rule = cutzoo.load_fit(arguments.fit)
        keywords["formula"] = replace(rule.cohort.formula, response=formula.response)
    else:
        column, *cuts = arguments.rule
        try:
            places = tuple(map(float, cuts))
        except ValueError:
            places = ()
        if not places:
            raise DataError("--rule takes a column and then its cuts, as in --rule bmi 23 35.")
        rule = formula.with_terms(((Variable("cut", column, at=places),), *formula.terms))
    return cutzoo.validate_rule(rule, options.read_data(arguments), **keywords)
