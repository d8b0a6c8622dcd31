"""The `cutzoo` command. Each verb is a module with `add_arguments` and `run`."""

import argparse
import io
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from cutzoo import __version__
from cutzoo.errors import DataError, DataWarning, SetupError
from cutzoo.present.cli.outputs import check_outputs, deliver

VERBS = {
    "threshold": "is there a threshold at all: none, linear, smooth or step?",
    "cutpoints": "Bayesian cut points, with their uncertainty",
    "partition": "the best partition in a Cox model, with honest p-values",
    "equal-hr": "two cuts of equal hazard on a U-shaped curve",
    "cross-validate": "which way of cutting a marker predicts held-out patients best?",
    "validate": "a frozen rule in an outside cohort",
    "screen": "many markers against one outcome, with FDR",
    "lifetime": "parametric lifetime families",
    "cure": "mixture cure models, with variable selection",
    "compare": "rank saved fits by LOO, WAIC and DIC",
    "demo": "fit the German breast cancer data, and leave a table and a figure",
    "setup": "install CmdStan and compile every model ahead of time",
}
BAD_INPUT, FAILURE, INTERRUPTED = 2, 1, 130


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Rules hold ≥, which a Windows pipe's own encoding lacks.
        sys.stdout.reconfigure(encoding="utf-8")
    arguments = _parser(words[:1]).parse_args(words)
    # As an interrupt, a kill stops the chains and removes their files on its way out.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", DataWarning)
            warnings.showwarning = _show_warning
            check_outputs(arguments)
            if (result := arguments.run(arguments)) is not None:
                deliver(result, arguments)
    except (DataError, SetupError, OSError) as error:
        print(f"cutzoo: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, DataError) else FAILURE
    except KeyboardInterrupt:
        print("cutzoo: interrupted", file=sys.stderr)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _parser(chosen: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cutzoo", description="Honest biomarker thresholds for survival data."
    )
    parser.add_argument("--version", action="version", version=f"cutzoo {__version__}")
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for verb, purpose in VERBS.items():
        subparser = verbs.add_parser(verb, help=purpose, description=purpose, allow_abbrev=False)
        if verb in chosen:
            module = import_module(f"{__name__}.{verb.replace('-', '_')}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    print(f"cutzoo: warning: {message}", file=sys.stderr)
