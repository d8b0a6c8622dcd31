"""The wheel's programs, and other systems' toolchains as mock folders with a mock make."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

import cutzoo as cz
from cutzoo.engine import build, bundle, run, toolchain
from cutzoo.engine.processes import scratch_folder
from cutzoo.resources import resource_folder

REGRESSION = resource_folder("stan") / "regression.stan"
# Its program, when run, tells how it was made.
MAKE = """for target; do :; done
printf '#!/bin/sh\\ncat <<"END"\\nstan_version_major = 2\\n%s\\nEND\\n' "$0 $* $(env)" > "$target"
chmod +x "$target"
"""
LAYOUTS = {
    "linux": ("bin", "bin/make", "x86_64-conda-linux-gnu-c++"),
    "apple": ("bin", "bin/make", "arm64-apple-darwin20.0.0-clang++"),
    "intel mac": ("bin", "bin/make", "x86_64-apple-darwin13.4.0-clang++"),
    "windows": ("Library/bin", "Library/usr/bin/make", "x86_64-w64-mingw32-g++.exe"),
}


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}")
    path.chmod(0o755)
    return path


def how_made(program):
    return subprocess.check_output([program], text=True)


@pytest.fixture
def conda_forge(empty_home, monkeypatch):
    """Make the download yield a system's layout; returns the prefix."""

    def offer(system):
        tools, make, compiler = LAYOUTS[system]

        def download(prefix, packages):
            write(prefix / tools / "cmdstan" / "makefile", "CMDSTAN_VERSION := 2.39.0")
            write(prefix / tools / "cmdstan/stan/lib/stan_math/lib/tbb/tbb.dll", "CmdStan's")
            for name in (compiler, "tbb.dll", "libwinpthread-1.dll"):
                write(prefix / tools / name)
            write(prefix / make, MAKE)

        monkeypatch.setattr(toolchain, "_download", download)
        return empty_home / "a cache" / "cmdstan-2.39"

    offer("linux")
    return offer


@pytest.fixture
def users_make(conda_forge, empty_home, monkeypatch):
    write(empty_home / ".cmdstan/cmdstan-2.38.0/makefile", "CMDSTAN_VERSION := 2.38.0")
    monkeypatch.setenv("PATH", f"{empty_home / 'bin'}:{os.environ['PATH']}")
    return empty_home / "bin" / "make"


@pytest.mark.parametrize("system", LAYOUTS)
def test_each_layout_builds_with_its_own_make_and_compiler(system, conda_forge, monkeypatch):
    prefix, (tools, make, compiler) = conda_forge(system), LAYOUTS[system]
    for name, value in {"OS": "Windows_NT", "CXX": "icpx", "CXXFLAGS": "-march=native"}.items():
        monkeypatch.setenv(name, value)
    made = how_made(build.executable("regression"))
    assert f"{prefix / make} CXX={compiler} " in made
    assert f"PATH={prefix / tools}:" in made
    assert "OS=Windows_NT" in made
    assert not re.search("icpx|march", made)


def test_a_mac_is_asked_for_its_headers(conda_forge, users_make, monkeypatch):
    monkeypatch.delenv("SDKROOT", raising=False)
    write(users_make.with_name("xcrun"), "echo /MacOSX.sdk")
    conda_forge("apple")
    assert toolchain.own_toolchain().make_environment()["SDKROOT"] == "/MacOSX.sdk"


def test_on_windows_the_libraries_travel_with_the_program(conda_forge, tmp_path, monkeypatch):
    conda_forge("windows")
    monkeypatch.setattr(build, "SUFFIX", ".exe")
    monkeypatch.setattr(bundle, "sys", SimpleNamespace(platform="win32"))
    cached = build.executable("regression")
    (wheel := tmp_path / "wheel").mkdir()
    bundle.bundle([REGRESSION], wheel)
    monkeypatch.undo()
    for folder in (cached.parent, wheel):
        assert {path.name for path in folder.glob("*.dll")} == {"tbb.dll", "libwinpthread-1.dll"}
        assert "CmdStan's" in (folder / "tbb.dll").read_text()
        assert len(list(folder.glob("regression-*.exe"))) == 1


def test_on_windows_cmdstanpy_needs_no_cmdstan_and_leaves_path_alone(empty_home, monkeypatch):
    from cmdstanpy.utils import cmdstan

    monkeypatch.setattr(run, "SUFFIX", ".exe")
    monkeypatch.setattr(cmdstan.platform, "system", lambda: "Windows")
    before = dict(os.environ)
    with run._contained_cmdstanpy(empty_home / "regression.exe"):
        cmdstan.windows_tbb_path()
        assert os.environ["PATH"].startswith(f"{empty_home};")
    assert os.environ == before


def test_on_windows_a_name_with_a_space_builds_in_program_data(empty_home, monkeypatch):
    (folder := empty_home / "Jane Doe").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    with scratch_folder(plain=True) as scratch:
        assert scratch.parent == Path(os.environ["PROGRAMDATA"])


def test_an_install_without_cmdstan_is_not_marked_complete(empty_home, monkeypatch):
    monkeypatch.setattr(toolchain, "_download", lambda prefix, _: prefix.mkdir())
    with pytest.raises(cz.SetupError, match="hold no CmdStan"):
        toolchain.own_toolchain()
    assert toolchain.toolchains() == [None]


def test_a_clusters_compiler_reaches_the_users_cmdstan(users_make, monkeypatch):
    write(users_make, MAKE)
    monkeypatch.setenv("CXX", "g++-13")
    monkeypatch.setenv("LD_LIBRARY_PATH", "/modules/lib")
    made = how_made(build.executable("regression"))
    assert "CXX=g++-13" in made
    assert "LD_LIBRARY_PATH=/modules/lib" in made
    assert toolchain.toolchains()[-1] is None  # so nothing was fetched


@pytest.mark.parametrize(
    "make", ["echo too old >&2; exit 2", MAKE + "echo '#!/bin/sh\necho too old >&2' > \"$target\""]
)
def test_a_found_cmdstan_that_cannot_build_gives_way_once(make, users_make, capsys):
    write(users_make, make)
    program = build.executable("regression")
    assert "CXX=x86_64-conda" in how_made(program)
    assert "too old\ncutzoo's own CmdStan is used instead" in capsys.readouterr().err
    assert build.executable("regression") == program
    assert capsys.readouterr().err == ""


def test_a_named_cmdstan_that_cannot_build_is_an_error(users_make, empty_home, monkeypatch):
    write(users_make, "echo too old >&2; exit 2")
    monkeypatch.setenv("CMDSTAN", str(empty_home / ".cmdstan/cmdstan-2.38.0"))
    with pytest.raises(cz.SetupError, match="too old\nCMDSTAN names that folder. Unset it"):
        build.executable("regression")


def test_a_wheels_program_is_passed_over_if_stale_or_broken(
    conda_forge, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(build, "PREBUILT_FOLDER", wheel := tmp_path / "wheel")
    source = write(tmp_path / "model.stan", "model {}")
    prebuilt = write(wheel / build.prebuilt_name(source), "echo stan_version_major = 2")
    assert build.executable(source) == prebuilt
    write(source, "model { }")
    assert build.executable(source).parent != wheel
    write(wheel / build.prebuilt_name(REGRESSION), "echo no libtbb >&2; exit 127")
    assert build.executable("regression").parent != wheel
    assert "does not start: no libtbb" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("patchelf"), reason="no patchelf")
def test_a_bundle_fits_when_moved_and_with_no_toolchain(tmp_path, monkeypatch, request):
    (tmp_path / "made").mkdir()
    tag = bundle.bundle([resource_folder("stan") / "lifetime.stan"], tmp_path / "made")
    assert re.fullmatch(r"manylinux_2_\d\d_\w+", tag)
    wheel = (tmp_path / "made").rename(tmp_path / "site packages")
    home = request.getfixturevalue("empty_home")
    monkeypatch.setenv("CUTZOO_NO_DOWNLOAD", "1")
    monkeypatch.setattr(build, "PREBUILT_FOLDER", wheel)
    listing = subprocess.check_output(["ldd", build.executable("lifetime")], text=True)
    found = re.findall(r"lib(?:tbb|stdc\+\+|gcc_s)\.\S+ => (.*)/", listing)
    assert found == [str(wheel)] * 3
    fit = cz.fit_lifetime("Surv(time) ~ 1", cz.load_dataset("bearings"), seed=1)
    assert re.fullmatch(r"2\.\d+\.\d+", fit.idata["posterior"].attrs["cmdstan_version"])
    assert not (home / "a cache" / "programs").exists()


def test_the_metadata_declares_every_data_sets_licence():
    folder = resource_folder("datasets")
    project = tomllib.loads((folder.parent / "pyproject.toml").read_text("utf-8"))["project"]
    table = (folder / "README.md").read_text("utf-8").split("## Columns")[0]
    used = {
        re.sub(r"-(\d)$", r"-\1.0-only", re.sub(r" ≥ (\d)", r"-\1.0-or-later", name))
        for name in re.findall(r"^\| `.* \| (.+) \|$", table, flags=re.MULTILINE)
    }
    assert used == set(project["license"].split(" AND "))
