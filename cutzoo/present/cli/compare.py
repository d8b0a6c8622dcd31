"""`cutzoo compare`: rank fits that other commands wrote with --save."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import cutzoo
from cutzoo.errors import DataError
from cutzoo.present.cli.outputs import add_outputs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("fits", nargs="+", type=Path, metavar="FIT", help="a file from --save")
    parser.add_argument("--names", nargs="+", metavar="NAME", help="in place of the files' names")
    add_outputs(parser, save=False)


def run(arguments: Namespace) -> Any:
    from cutzoo.posterior.comparison import rank_fits

    paths = arguments.fits
    stems = [path.stem for path in paths]
    names = arguments.names or (stems if len(set(stems)) == len(paths) else list(map(str, paths)))
    if len(names) != len(paths) or len(set(names)) != len(paths):
        raise DataError("Give each file once, and with --names one distinct name for each.")
    return rank_fits(dict(zip(names, map(cutzoo.load_fit, paths), strict=True)))
