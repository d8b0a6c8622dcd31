"""`cutzoo setup`: everything that a first fit would wait for."""

from argparse import ArgumentParser, Namespace

import cutzoo


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "CMDSTAN names your own CmdStan; CUTZOO_CACHE moves the cache."


def run(arguments: Namespace) -> None:
    programs = cutzoo.setup()
    print(f"Ready: {len(programs)} Stan programs are compiled in {programs[0].parent}")
