"""Child processes and scratch folders that do not outlive the call that made them."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import psutil
from filelock import FileLock

from cutzoo.resources import cache_folder

T = TypeVar("T")
SCRATCH_PREFIX = "cutzoo-scratch-"
LINES_SHOWN_ON_FAILURE = 25


@contextmanager
def scratch_folder(*, plain: bool = False) -> Iterator[Path]:
    """A private temporary folder. Those of killed runs may hold patient data, so they go first.

    CmdStan splits some paths at commas and its makefile at spaces. A `plain` folder has neither,
    but may lie outside the user's TMPDIR, so it must be given no rows.
    """
    shared = Path(os.environ.get("PROGRAMDATA", "/tmp"))  # the first is Windows's
    places = [Path(tempfile.gettempdir()).resolve(), cache_folder(), shared]
    usable = (each for each in places if each.is_dir() and not re.search(r"[\s,]", str(each)))
    parent = next(usable, places[0]) if plain else places[0]
    for marker in parent.glob(f"{SCRATCH_PREFIX}*/in-use"):
        # A held lock (a timeout) or another user's folder is an OSError.
        with suppress(OSError), FileLock(marker.with_name("lock"), timeout=0):
            shutil.rmtree(marker.parent, ignore_errors=True)  # Windows keeps the held lock
    # Another run may be clearing this folder too, once its lock is free.
    temporary = tempfile.TemporaryDirectory(
        None, SCRATCH_PREFIX, parent, ignore_cleanup_errors=True
    )
    with temporary as name, FileLock(Path(name, "lock")):
        Path(name, "in-use").touch()
        yield Path(name)


def supervise(work: Callable[[], T], scratch: Path, tick: Callable[[], object]) -> T:
    """Do work that waits on child processes, calling `tick` meanwhile.

    On an interrupt, or an error in `tick`, every child whose command names `scratch` is killed.
    """
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(work)
        try:
            while not wait([outcome], timeout=0.25).done:
                tick()
        finally:
            # In a loop, because the work may be about to start another child.
            while not outcome.done():
                _kill_children(scratch.name)
                wait([outcome], timeout=0.05)
        return outcome.result()


def last_lines(output: str) -> str:
    return "\n".join([line for line in output.splitlines() if line][-LINES_SHOWN_ON_FAILURE:])


def _kill_children(word: str) -> None:
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(word in argument for argument in child.cmdline()):
                for process in [child, *child.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
