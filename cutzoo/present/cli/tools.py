"""The verbs that read no table."""

from argparse import ArgumentParser, Namespace
from os.path import commonpath
from pathlib import Path
from typing import Any

import cutzoo
from cutzoo.errors import DataError
from cutzoo.present.cli.options import Run

DEMO = "Surv(time, event) ~ cut(nodes) + cut(prog_recp) + hormone"


def compare(parser: ArgumentParser) -> Run:
    """Rank saved fits by LOO, WAIC and DIC."""
    parser.add_argument("fits", nargs="+", type=Path, metavar="FIT", help="a file from --save")
    parser.add_argument("--names", nargs="+", metavar="NAME", help="in place of the files' names")
    return _run_compare


def _run_compare(arguments: Namespace) -> Any:
    from cutzoo.results.comparison import rank_fits

    paths = arguments.fits
    stems = [path.stem for path in paths]
    names = arguments.names or (stems if len(set(stems)) == len(paths) else list(map(str, paths)))
    if len(names) != len(paths) or len(set(names)) != len(paths):
        raise DataError("Give each file once, and with --names one distinct name for each.")
    return rank_fits(dict(zip(names, map(cutzoo.load_fit, paths), strict=True)))


def demo(parser: ArgumentParser) -> Run:
    """Fit the German breast cancer data, and leave a table and a figure."""
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("cutzoo-demo"),
        metavar="FOLDER",
        help="where the tables and the figure go; cutzoo-demo unless given",
    )
    return _run_demo


def _run_demo(arguments: Namespace) -> Any:
    arguments.output.mkdir(parents=True, exist_ok=True)
    arguments.tables, arguments.plot = arguments.output, arguments.output / "cutpoints.png"
    return cutzoo.fit_cutpoints(DEMO, cutzoo.load_dataset("gbcs"), seed=1)


def setup(parser: ArgumentParser) -> Run:
    """Compile every model ahead of time, unless the wheel holds them."""
    parser.epilog = "CMDSTAN names your own CmdStan; CUTZOO_CACHE moves the cache."
    return _run_setup


def _run_setup(arguments: Namespace) -> None:
    programs = cutzoo.setup()
    print(f"Ready: {len(programs)} Stan programs are compiled in {commonpath(programs)}")
