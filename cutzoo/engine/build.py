"""Load each Stan program from the wheel, or compile it once into a cache keyed by content."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

from filelock import FileLock

from cutzoo.engine.processes import last_lines, scratch_folder, supervise
from cutzoo.engine.toolchain import Toolchain, own_toolchain, toolchains
from cutzoo.errors import SetupError
from cutzoo.files import replacing
from cutzoo.progress import progress
from cutzoo.resources import PREBUILT_FOLDER, cache_folder, resource_folder

SUFFIX = ".exe" if sys.platform == "win32" else ""
# Checks of indices are a fifth of a hand-written chain's time. A test runs it with them.
UNCHECKED = "-DSTAN_NO_RANGE_CHECKS -DNDEBUG -fno-math-errno"


class CompileError(SetupError):
    """One toolchain made no working program. Another may."""


def setup() -> list[Path]:
    """Make every Stan program ready, so that no later call waits.

    A platform wheel holds them already. Otherwise this installs CmdStan if there is none, and
    compiles them, in about a minute each.

    Returns
    -------
    list of Path
        The compiled programs.
    """
    return [executable(source) for source in sorted(resource_folder("stan").glob("*.stan"))]


def executable(program: str | Path) -> Path:
    """The compiled form of a program in stan/, given by name, or of any other, given by path."""
    source = program if isinstance(program, Path) else resource_folder("stan") / f"{program}.stan"
    prebuilt, unusable = PREBUILT_FOLDER / prebuilt_name(source), ""
    if prebuilt.exists():
        try:
            cmdstan_version(prebuilt)
            return prebuilt
        except OSError as error:
            unusable = f"The wheel's own program does not start: {error}"
    name, code, choices = source.stem, _with_includes(source), toolchains()
    # All are looked at first, so that one which could not build is not tried at every fit.
    for toolchain in filter(None, choices):
        if (target := _cached_path(code, name, toolchain)).exists():
            return target
    if unusable:
        print(unusable, file=sys.stderr)
    for toolchain in filter(None, choices[:-1]):
        try:
            return _build(code, name, toolchain)
        except CompileError as error:
            print(f"{error}\ncutzoo's own CmdStan is used instead.", file=sys.stderr)
    return _build(code, name, choices[-1] or own_toolchain())


def prebuilt_name(source: Path) -> str:
    """Keyed by content, so that an edited program is never served by the wheel's copy."""
    return _keyed_name(_with_includes(source), source.stem)


@cache
def cmdstan_version(program: Path) -> str:
    """What a compiled program says that it was built with; an OSError if it cannot start."""
    info = subprocess.run(
        [program, "info"], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    numbers = re.findall(r"stan_version_\w+ = (\d+)", info.stdout)
    if not numbers:
        raise OSError(last_lines(info.stderr) or f"{program} ended with code {info.returncode}")
    return ".".join(numbers)


def _keyed_name(code: str, name: str, built_by: Toolchain | str = "") -> str:
    key = hashlib.sha256(f"{code}{_flags(code)}{built_by}".encode()).hexdigest()[:16]
    return f"{name}-{key}{SUFFIX}"


def _cached_path(code: str, name: str, toolchain: Toolchain) -> Path:
    # An executable finds its libraries by path, so the toolchain's place is part of the key.
    path = cache_folder() / "programs" / _keyed_name(code, name, toolchain)
    # On Windows it finds them beside itself, so it needs a folder of its own.
    return path.with_suffix("") / path.name if SUFFIX else path


def _build(code: str, name: str, toolchain: Toolchain) -> Path:
    target = _cached_path(code, name, toolchain)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                _compile(code, name, toolchain, target)
    except OSError as error:
        raise SetupError(
            f"The compiled program could not be written to {target.parent}: {error}\n"
            "Free some space, or set CUTZOO_CACHE to a folder that you can write to."
        ) from error
    return target


def _with_includes(source: Path) -> str:
    """One text to hash and to compile, so that the two cannot differ."""
    return re.sub(
        r"^[ \t]*#include +(\S+)[ \t]*$",
        lambda match: _with_includes(resource_folder("stan") / match[1]),
        source.read_text(encoding="utf-8"),
        flags=re.MULTILINE,
    )


def _flags(code: str) -> tuple[str, str]:
    """stanc's and C++'s. --O1 speeds up gradients; without any it can make invalid C++."""
    has_gradients = re.search(r"^parameters\b", code, flags=re.MULTILINE)
    return ("--O1", "") if has_gradients else ("--O0", UNCHECKED)


def _compile(code: str, name: str, toolchain: Toolchain, target: Path) -> None:
    print(f"Compiling the Stan program '{name}', once; about a minute.", file=sys.stderr)
    for_stanc, for_compiler = _flags(code)
    command = [*toolchain.make_command(for_compiler), f"STANCFLAGS={for_stanc}"]
    with scratch_folder(plain=True) as scratch, progress(None, f"Compiling '{name}'") as advance:
        (scratch / f"{name}.stan").write_text(code, encoding="utf-8")
        built = scratch / f"{name}{SUFFIX}"
        make = partial(
            subprocess.run,
            [*command, built.as_posix()],
            cwd=toolchain.cmdstan,
            # An interrupted compiler leaves its temporary files behind.
            env=toolchain.make_environment()
            | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(scratch)),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        try:
            made = supervise(make, scratch, lambda: advance(0))
            if made.returncode:
                raise OSError(last_lines(made.stderr))
        except OSError as error:
            raise _cannot_build(name, toolchain, error) from error
        for library in toolchain.windows_libraries() if SUFFIX else []:
            shutil.copyfile(library, target.with_name(library.name))
        with replacing(target) as draft:
            shutil.copy(built, draft)
            try:
                cmdstan_version(draft)  # a program may link, and yet not find its libraries
            except OSError as error:
                raise _cannot_build(name, toolchain, error) from error


def _cannot_build(name: str, toolchain: Toolchain, error: OSError) -> CompileError:
    message = f"The Stan program '{name}' could not be compiled by {toolchain.cmdstan}:\n{error}"
    if os.environ.get("CMDSTAN"):
        message += "\nCMDSTAN names that folder. Unset it, and cutzoo can install its own."
    if sys.platform == "darwin":
        message += "\nCompiling needs Apple's command line tools: xcode-select --install"
    return CompileError(message)
