"""`cutzoo demo`: a first analysis, which also shows that the installation works."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import cutzoo

FORMULA = "Surv(time, event) ~ cut(nodes) + cut(prog_recp) + hormone"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("cutzoo-demo"),
        metavar="FOLDER",
        help="where the tables and the figure go; cutzoo-demo unless given",
    )


def run(arguments: Namespace) -> Any:
    arguments.output.mkdir(parents=True, exist_ok=True)
    arguments.tables, arguments.plot = arguments.output, arguments.output / "cutpoints.png"
    return cutzoo.fit_cutpoints(FORMULA, cutzoo.load_dataset("gbcs"), seed=1)
