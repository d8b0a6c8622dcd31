"""Finding CmdStan, the cache, and what happens when a run or a build is cut short."""

import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import cutzoo as cz
from cutzoo.engine import build, toolchain
from cutzoo.engine.processes import scratch_folder
from cutzoo.engine.run import evaluate

LONG_FIT = """
import cutzoo as cz
cz.fit_cutpoints("Surv(time, event) ~ cut(age)", cz.load_dataset("nafld1"), draws=200_000, chains=2)
"""


def fake_cmdstan(folder, version):
    folder.mkdir(parents=True)
    (folder / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")
    return folder


def test_the_users_own_cmdstan_comes_first(empty_home, monkeypatch):
    for version in ("2.9.0", "2.37.0", "2.40.1"):
        fake_cmdstan(empty_home / ".cmdstan" / f"cmdstan-{version}", version)
    assert toolchain.toolchains()[0].version == (2, 40, 1)
    monkeypatch.setenv("CMDSTAN", str(empty_home / ".cmdstan" / "cmdstan-2.37.0"))
    assert [each.version for each in toolchain.toolchains()] == [(2, 37, 0)]
    monkeypatch.setenv("CMDSTAN", str(empty_home))
    with pytest.raises(cz.SetupError, match="not CmdStan 2.37 or later"):
        toolchain.toolchains()


def test_downloads_can_be_forbidden(empty_home, monkeypatch):
    monkeypatch.setenv("CUTZOO_NO_DOWNLOAD", "1")
    with pytest.raises(cz.SetupError, match="CUTZOO_NO_DOWNLOAD forbids"):
        build.executable("regression")
    assert not (empty_home / "a cache").exists()


def test_a_failed_install_is_redone_once_by_four_callers(empty_home, monkeypatch, capsys):
    attempts = []

    def download(prefix, packages):
        attempts.append(fake_cmdstan(prefix / "bin" / "cmdstan", "2.39.0"))
        (prefix / "bin" / "x86_64-conda-linux-gnu-c++").touch()
        if len(attempts) == 1:
            raise OSError("No space left on device")
        time.sleep(0.2)

    monkeypatch.setattr(toolchain, "_download", download)
    with pytest.raises(cz.SetupError, match="No space left"):
        toolchain.own_toolchain()
    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(lambda _: toolchain.own_toolchain(), range(4)))
    assert (len(found), len(attempts)) == (1, 2)
    assert "210 MB" in capsys.readouterr().err


def test_a_program_is_compiled_once_for_each_content(empty_home, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(fake_cmdstan(empty_home / "cmdstan", "2.39.0")))
    compiled = []
    monkeypatch.setattr(build, "_compile", lambda *given: compiled.append(given[-1].touch()))
    source = empty_home / "model.stan"
    source.write_text("model {}")
    with ThreadPoolExecutor(4) as pool:
        (first,) = set(pool.map(build.executable, [source] * 4))
    source.write_text("model { }")
    assert build.executable(source) != first
    assert len(compiled) == 2


def test_a_compiler_error_is_shown_and_leaves_no_program(tmp_path):
    source = tmp_path / "broken.stan"
    source.write_text("model { nonsense }")
    with pytest.raises(cz.SetupError, match="nonsense"):
        build.executable(source)
    left = (toolchain.cache_folder() / "programs").glob("broken-*")
    assert {path.suffix for path in left} <= {".lock"}


def test_bad_stan_data_are_reported():
    with pytest.raises(cz.SetupError, match="family"):
        evaluate("regression", {"family": 99})


def test_a_fit_reports_progress_and_gives_each_chain_its_own_seed(monkeypatch, capsys):
    monkeypatch.setattr("cutzoo.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr("cutzoo.progress.SECONDS_BETWEEN_LINES", 0)
    fit = cz.fit_cutpoints("Surv(time, event) ~ cut(age)", cz.load_dataset("nafld1"), seed=1)
    output = capsys.readouterr()
    assert re.search(r"Sampling: [1-9]\d?%", output.err)
    assert output.out == ""
    assert len(set(fit.idata["posterior"]["intercept"][:, 0].to_numpy())) == 4
    assert "STAN_NUM_THREADS" not in os.environ


def test_a_comma_and_a_space_in_the_temporary_folder_do_no_harm(tmp_path, monkeypatch):
    (folder := tmp_path / "Doe, Jane").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    assert cz.fit_lifetime("Surv(time) ~ 1", cz.load_dataset("bearings"), seed=1).converged
    source = tmp_path / "broken.stan"
    source.write_text("model { nonsense }")
    with pytest.raises(cz.SetupError, match="nonsense"):  # so make found it
        build.executable(source)
    assert not list(folder.iterdir())


def test_kernels_run_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    code = "from cutzoo.survival.cox.kernels import least_information as f\n"
    code += "print(f(0), f.stats.cache_path)"
    environment = os.environ | {"CUTZOO_CACHE": str(tmp_path / "file" / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.stdout.split() == ["1e-09", "None"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_fit_leaves_nothing_running_and_no_patient_data(how, tmp_path, monkeypatch):
    build.executable("regression")
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){LONG_FIT}"
    with subprocess.Popen(
        [sys.executable, "-c", code], env=environment, stderr=subprocess.DEVNULL
    ) as fit:
        while len(chains := psutil.Process(fit.pid).children()) < 2 and fit.poll() is None:
            time.sleep(0.05)
        time.sleep(0.3)
        fit.send_signal(how)
    _, alive = psutil.wait_procs(chains, timeout=1)
    deadline = time.monotonic() + 30
    while any(chain.is_running() and chain.status() != "zombie" for chain in alive):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert len(chains) == 2
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    cz.fit_cutpoints("Surv(time) ~ 1", cz.load_dataset("bearings"), seed=1)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_runs_side_by_side_do_not_trip_over_each_others_scratch(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def run(number):
        with scratch_folder() as folder:
            (folder / "data.json").write_text(str(number))
            time.sleep(0)
            return int((folder / "data.json").read_text())

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(1_000))) == list(range(1_000))
    assert not list(tmp_path.rglob("data.json"))
