"""Child processes and scratch folders that do not outlive the call that made them."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

import psutil
from filelock import FileLock

from cutzoo.errors import SetupError

SCRATCH_PREFIX = "cutzoo-scratch-"
LINES_SHOWN_ON_FAILURE = 25


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder. Those of killed runs hold patient data, so they go first."""
    for marker in Path(tempfile.gettempdir()).glob(f"{SCRATCH_PREFIX}*/in-use"):
        # A held lock (a timeout) or another user's folder is an OSError.
        with suppress(OSError), FileLock(marker.with_name("lock"), timeout=0):
            shutil.rmtree(marker.parent)
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX) as name:
        folder = Path(name)
        with FileLock(folder / "lock"):
            (folder / "in-use").touch()
            try:
                yield folder
            finally:
                (folder / "in-use").unlink(missing_ok=True)


def run_commands(
    commands: Sequence[Sequence[str]],
    *,
    failure: str,
    advance: Callable[[int], object],
    steps_in: Callable[[str], int] = lambda line: 0,
    fatal: str | None = None,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> None:
    """Run the commands side by side, and stop them all on an error or an interrupt.

    `steps_in` says how much progress a line of output reports. Should Python be killed outright,
    a child dies at its next such line, because its pipe has closed. Output that holds `fatal`
    is a failure whatever the exit status.
    """
    children: list[subprocess.Popen[str]] = []
    display = Lock()

    def follow(child: subprocess.Popen[str]) -> None:
        lines = []
        with child:
            for line in child.stdout or ():
                if steps := steps_in(line):
                    with display:
                        advance(steps)
                elif line.strip():
                    lines.append(line)
        if child.returncode or (fatal and any(fatal in line for line in lines)):
            output = "".join(lines[-LINES_SHOWN_ON_FAILURE:])
            raise SetupError(f"{failure}:\n{output}")

    with ThreadPoolExecutor(len(commands)) as pool:
        try:
            for command in commands:
                children.append(
                    subprocess.Popen(
                        command,
                        cwd=folder,
                        env=environment,
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.STDOUT,
                        text=True,
                        errors="replace",
                    )
                )
            running = {pool.submit(follow, child) for child in children}
            while running:
                finished, running = wait(running, timeout=0.5, return_when=FIRST_EXCEPTION)
                for outcome in finished:
                    outcome.result()
                with display:
                    advance(0)
        except OSError as error:
            raise SetupError(f"{failure}: {error}") from error
        finally:
            for child in children:
                _kill_family(child)


def _kill_family(child: subprocess.Popen[str]) -> None:
    if child.poll() is None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(child.pid)
            for process in [parent, *parent.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
