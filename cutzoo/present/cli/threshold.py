"""`cutzoo threshold`: none, linear, smooth or step?"""

from argparse import ArgumentParser, Namespace
from typing import Any

import cutzoo
from cutzoo.present.cli import options
from cutzoo.present.cli.cutpoints import FAMILIES
from cutzoo.present.cli.outputs import add_outputs


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser, intervals=True)
    options.add_cuts(parser, options=False)
    options.add_adjusters(parser)
    parser.add_argument("--family", choices=FAMILIES, help="piecewise unless given")
    options.add_sampling(parser)
    add_outputs(parser)


def run(arguments: Namespace) -> Any:
    formula = options.formula_from(arguments)
    keywords = options.given(arguments, "family", "chains", "draws", "seed")
    return cutzoo.assess_threshold(formula, options.read_data(arguments), **keywords)
