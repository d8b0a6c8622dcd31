"""Find the user's CmdStan, or install conda-forge's into the cache."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from cutzoo.errors import SetupError
from cutzoo.resources import cache_folder

INSTALLED_VERSION = "2.39"
OLDEST_VERSION = (2, 37)
# conda-forge's names on Linux, macOS and Windows.
COMPILERS = ("*-conda-*-c++", "*-apple-darwin*-clang++", "*-w64-mingw32-g++.exe")
# The user's own flags stay out: -march=native, for one, crashes against the prebuilt main.o.
PASSED_TO_MAKE = (
    *("PATH", "HOME"),
    *("SDKROOT", "DEVELOPER_DIR", "MACOSX_DEPLOYMENT_TARGET"),
    *("OS", "SYSTEMROOT", "COMSPEC", "PATHEXT", "PROCESSOR_ARCHITECTURE"),
)
# They make exp a third faster, and NumPy needs them too. AVX would not run on every processor.
ROUNDING_INSTRUCTIONS = "-msse4.1"
# How a cluster's modules announce a compiler. They would mislead conda-forge's.
PASSED_TO_USERS_COMPILER = ("CXX", "CC", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH")
WINDOWS_LIBRARIES = ("tbb.dll", "libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll")


@dataclass(frozen=True)
class Toolchain:
    """A CmdStan folder and, if it came from conda-forge, the environment around it."""

    cmdstan: Path
    version: tuple[int, ...]

    @property
    def compiler(self) -> Path | None:
        """conda-forge's compiler. Its CmdStan does not link with the system's."""
        found = (path for name in COMPILERS for path in sorted(self.cmdstan.parent.glob(name)))
        return next(found, None)

    @property
    def search_path(self) -> str:
        """The build's PATH. On Windows, conda-forge keeps make and its shell in usr/bin."""
        tools = self.cmdstan.parent
        folders = [tools, tools.parent / "usr" / "bin"] if self.compiler else []
        return os.pathsep.join([*map(str, folders), os.environ.get("PATH", os.defpath)])

    def make_command(self, flags: str = "") -> list[str]:
        """`flags` go to conda-forge's compiler alone; a user's CmdStan keeps its own settings."""
        # In full, because Windows would look for it on the parent's PATH.
        found = (shutil.which(name, path=self.search_path) for name in ("make", "mingw32-make"))
        make = next(filter(None, found), "make")
        if compiler := self.compiler:
            if compiler.name.startswith("x86_64"):
                flags = f"{ROUNDING_INSTRUCTIONS} {flags}"
            # A bare name and a relative path, because make splits paths at spaces.
            return [
                make,
                f"CXX={compiler.name}",
                "TBB_INC=../../include",
                f"CXXFLAGS_OPTIM={flags}",
            ]
        return [make]

    def make_environment(self) -> dict[str, str]:
        passed = PASSED_TO_MAKE + (() if self.compiler else PASSED_TO_USERS_COMPILER)
        environment = {key: os.environ[key] for key in passed if key in os.environ}
        if "SDKROOT" not in environment and (xcrun := shutil.which("xcrun")):
            # conda-forge's clang must be told where Apple's headers are.
            with suppress(subprocess.CalledProcessError):
                sdk = subprocess.check_output([xcrun, "--show-sdk-path"], text=True)
                environment["SDKROOT"] = sdk.strip()
        return environment | {"PATH": self.search_path}

    def windows_libraries(self) -> list[Path]:
        """The DLLs that a program may need: CmdStan's own TBB, and the compiler's."""
        tbb = self.cmdstan / "stan" / "lib" / "stan_math" / "lib" / "tbb"
        folders = [tbb, *map(Path, self.search_path.split(os.pathsep))]
        found = ([f / name for f in folders if (f / name).is_file()] for name in WINDOWS_LIBRARIES)
        return [copies[0] for copies in found if copies]


def toolchains() -> list[Toolchain | None]:
    """Those to try, in order. None stands for cutzoo's own, while it is not installed.

    `CMDSTAN` is a choice, so it has no fallback. The newest in ~/.cmdstan is only a find.
    """
    if named := os.environ.get("CMDSTAN"):
        toolchain = _inspect(Path(named).expanduser())
        if toolchain.version < OLDEST_VERSION:
            raise SetupError(
                f"CMDSTAN is set to {named}, which is not CmdStan "
                f"{'.'.join(map(str, OLDEST_VERSION))} or later. "
                "Point it at a newer one, or unset it and cutzoo installs its own."
            )
        return [toolchain]
    found = map(_inspect, (Path.home() / ".cmdstan").glob("cmdstan-*"))
    usable = [toolchain for toolchain in found if toolchain.version >= OLDEST_VERSION]
    newest = sorted(usable, key=lambda toolchain: toolchain.version)[-1:]
    return [*newest, own_toolchain() if (_prefix() / "complete").exists() else None]


def own_toolchain() -> Toolchain:
    """conda-forge's CmdStan in the cache, installed if need be."""
    if not (_prefix() / "complete").exists():
        _install(_prefix())
    return _inspect_prefix(_prefix())


def _prefix() -> Path:
    return cache_folder() / f"cmdstan-{INSTALLED_VERSION}"


def _inspect_prefix(prefix: Path) -> Toolchain:
    on_windows = prefix / "Library" / "bin" / "cmdstan"
    return _inspect(on_windows if on_windows.is_dir() else prefix / "bin" / "cmdstan")


def _inspect(folder: Path) -> Toolchain:
    makefile = folder / "makefile"
    text = makefile.read_text(encoding="utf-8") if makefile.is_file() else ""
    match = re.search(r"CMDSTAN_VERSION\s*:=\s*(\d+)\.(\d+)\.(\d+)", text)
    return Toolchain(folder.resolve(), tuple(map(int, match.groups())) if match else ())


def _install(prefix: Path) -> None:
    if os.environ.get("CUTZOO_NO_DOWNLOAD", "0") not in ("", "0"):
        raise SetupError(
            "This method needs CmdStan. None was found, and CUTZOO_NO_DOWNLOAD forbids fetching "
            "it. Set CMDSTAN to your own copy, or run `cutzoo setup` once without that variable."
        )
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if (prefix / "complete").exists():
                return
            print(
                f"Installing CmdStan {INSTALLED_VERSION} and a compiler from conda-forge, once: "
                f"about 210 MB to download and 1 GB on disk, in {prefix}\n"
                "CUTZOO_CACHE moves that folder; CUTZOO_NO_DOWNLOAD=1 forbids the download.",
                file=sys.stderr,
            )
            packages = prefix.with_name("downloads")
            # Whatever is here now was left by an install that did not finish.
            for leftover in (prefix, packages):
                shutil.rmtree(leftover, ignore_errors=True)
            _download(prefix, packages)
            shutil.rmtree(packages, ignore_errors=True)
            installed = _inspect_prefix(prefix)
            if not (installed.version and installed.compiler):
                raise FileNotFoundError("the packages hold no CmdStan with a known compiler")
            _escape_spaces_for_gcc(prefix)
            (prefix / "complete").touch()
    except Exception as error:
        raise SetupError(
            f"CmdStan could not be installed in {prefix}: {error}\nCheck the network and the free "
            "space and try again, set CONDA_CHANNEL_ALIAS to a server that mirrors conda-forge, "
            "or set CMDSTAN to your own copy."
        ) from error


def _download(prefix: Path, packages: Path) -> None:
    from cutzoo.engine.download import download  # rattler is slow to import

    download(f"cmdstan={INSTALLED_VERSION}", prefix, packages)


def _escape_spaces_for_gcc(prefix: Path) -> None:
    """conda-forge writes the prefix into GCC's link options unquoted, which splits at a space."""
    for specs in prefix.glob("lib/gcc/*/*/*specs"):
        text = specs.read_text(encoding="utf-8")
        escaped = text.replace(str(prefix), str(prefix).replace(" ", "\\ "))
        specs.write_text(escaped, encoding="utf-8")
