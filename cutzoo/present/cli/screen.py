"""`cutzoo screen`: many markers against one outcome."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import cutzoo
from cutzoo.present.cli import options
from cutzoo.present.cli.outputs import add_outputs
from cutzoo.present.cli.partition import add_search


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data(parser)
    group = parser.add_argument_group("markers")
    options.add_columns(group, "--markers", "columns or genes; all that are unused unless given")
    group.add_argument(
        "--expression", type=Path, metavar="FILE", help="genes in rows, samples in columns"
    )
    group.add_argument("--sample-id", metavar="COL", help="the clinical column that names them")
    group.add_argument(
        "--id-pattern", metavar="REGEX", help="the id within a header, as in '(TCGA-..-....)-01'"
    )
    options.add_adjusters(parser)
    group = add_search(parser)
    group.add_argument("--fdr", type=float, metavar="Q", help="for a hit; 0.05 unless given")
    group.add_argument("--seed", type=int, help="changes nothing: a screen is not random")
    add_outputs(parser, save=False)


def run(arguments: Namespace) -> Any:
    names = ("sample_id", "id_pattern", "ties", "min_share", "fdr", "n_jobs")
    keywords = options.given(arguments, *names)
    formula, data = options.formula_from(arguments), options.read_data(arguments)
    if arguments.expression:
        reading = options.given(arguments, "decimal", "encoding")
        keywords["expression"] = cutzoo.read_table(arguments.expression, **reading)
    return cutzoo.screen(formula, data, markers=arguments.markers or None, **keywords)
