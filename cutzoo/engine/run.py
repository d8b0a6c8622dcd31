"""Run a compiled program through cmdstanpy, with progress, and leave nothing behind."""

import logging
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from stanio.json import dump_stan_json

from cutzoo.arrays import Floats
from cutzoo.engine.build import SUFFIX, cmdstan_version, executable
from cutzoo.engine.processes import last_lines, scratch_folder, supervise
from cutzoo.errors import SetupError
from cutzoo.progress import progress

StanData = Mapping[str, Any]

ITERATIONS_PER_REPORT = 20
# Otherwise glibc returns a sweep's vectors to the system and asks again, which can double its time.
HEAP = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
# For `run_nuts` where the metric is known: the warm-up only tunes the step size.
KNOWN_METRIC = {
    "warmup": 60,
    "adapt_init_phase": 0,
    "adapt_metric_window": 0,
    "adapt_step_size": 60,
}
ARVIZ_NAMES = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}


@dataclass(frozen=True)
class Run:
    """Arrays of shape (chain, draw, ...), and the CPU time that the chains took."""

    variables: dict[str, Floats]
    sample_stats: dict[str, Any]
    cpu_seconds: float
    program: Path

    @property
    def attrs(self) -> dict[str, Any]:
        """What a posterior records about its run."""
        version = cmdstan_version(self.program)
        return {"cmdstan_version": version, "sampling_cpu_seconds": self.cpu_seconds}


def run_nuts(
    program: str | Path,
    data: StanData,
    *,
    chains: int,
    draws: int,
    warmup: int,
    seed: int,
    thin: int = 1,
    inverse_metric: Floats | None = None,
    **options: Any,
) -> Run:
    """Sample by NUTS, and keep one iteration in `thin`. `options` go to cmdstanpy's `sample`."""
    options |= {"iter_warmup": warmup, "iter_sampling": draws * thin, "sig_figs": 9}
    run = _sample(program, data, chains, seed, warmup + draws * thin, inverse_metric, options)
    # Stan's own thinning would drop the divergences along with the draws.
    stats = {name: values.reshape(chains, draws, thin) for name, values in run.sample_stats.items()}
    return Run(
        {name: values[:, thin - 1 :: thin] for name, values in run.variables.items()},
        {name: values[..., -1] for name, values in stats.items()}
        | {"diverging": stats["diverging"].any(axis=-1), "n_steps": stats["n_steps"].sum(axis=-1)},
        run.cpu_seconds,
        run.program,
    )


def run_generated(
    program: str | Path, data: StanData, *, chains: int, seed: int, iterations: int, digits: int = 9
) -> Run:
    """Run a program without parameters once per chain; the variables have shape (chain, ...).

    For progress, the program prints "Iteration" at every `ITERATIONS_PER_REPORT` of its own.
    """
    options = {"fixed_param": True, "adapt_engaged": False, "iter_warmup": 0, "iter_sampling": 1}
    run = _sample(program, data, chains, seed, iterations, None, options | {"sig_figs": digits})
    variables = {name: values[:, 0] for name, values in run.variables.items()}
    return replace(run, variables=variables, sample_stats={})


def run_laplace(
    program: str | Path, data: StanData, *, draws: int, seed: int, inits: float
) -> Run | None:
    """Independent draws from the normal approximation at the mode; None if Stan finds none.

    The arrays have no chain axis. Among the statistics, `lp` is the true log density, `lq` the
    approximation's, and `peak` is `lp` at the mode.
    """
    compiled, lines = executable(program), deque[str]()
    with _launching(compiled, data, draws, lines) as (data_file, outputs, follow):
        options = {"jacobian": True, "seed": seed, "output_dir": outputs, "sig_figs": 17}
        search = {"inits": inits, "require_converged": False, "refresh": 1_000}
        sample = partial(_followed_model(compiled, lines).laplace_sample, data_file, draws=draws)
        before = _children_cpu_seconds()
        try:
            work = partial(sample, **options, opt_args=search, refresh=ITERATIONS_PER_REPORT)
            fit = supervise(work, outputs, follow)
            variables, densities = fit.stan_variables(), fit.method_variables()
            peak = fit.mode.optimized_params_dict["lp__"]
        except (RuntimeError, ValueError):
            return None
    stats = {"lp": densities["log_p__"].ravel(), "lq": densities["log_q__"].ravel()}
    return Run(variables, stats | {"peak": peak}, _children_cpu_seconds() - before, compiled)


def evaluate(program: str | Path, data: StanData, seed: int = 0) -> dict[str, Floats]:
    """One pass of `generated quantities`, at full precision."""
    run = run_generated(program, data, chains=1, seed=seed, iterations=1, digits=17)
    return {name: values[0] for name, values in run.variables.items()}


def _write_json(path: Path, data: StanData) -> str:
    path.write_text(dump_stan_json(data))  # several times faster than stanio's own writer
    return str(path)


@contextmanager
def _launching(
    compiled: Path, data: StanData, iterations: int, lines: deque[str]
) -> Iterator[tuple[str, Path, Callable[[], None]]]:
    """Yield the data's file, a folder for the output, and what turns `lines` into progress."""
    # In a notebook without widgets, cmdstanpy's import warns about bars that are never used here.
    with warnings.catch_warnings(action="ignore"):
        import cmdstanpy  # noqa: F401

    with (
        scratch_folder() as private,
        scratch_folder(plain=True) as outputs,
        progress(iterations, "Sampling") as advance,
        _contained_cmdstanpy(compiled),
    ):

        def follow() -> None:
            said = (lines.popleft().lower() for _ in range(len(lines)))
            advance(ITERATIONS_PER_REPORT * sum(line.startswith("iteration") for line in said))

        # Written here, because cmdstanpy's own folder outlives a killed Python.
        yield _write_json(private / "data.json", data), outputs, follow


def _sample(
    program: str | Path,
    data: StanData,
    chains: int,
    seed: int,
    iterations: int,
    inverse_metric: Floats | None,
    options: dict[str, Any],
) -> Run:
    compiled, lines = executable(program), deque[str]()
    with _launching(compiled, data, chains * iterations, lines) as (data_file, outputs, follow):
        if inverse_metric is not None:
            metric_file = _write_json(outputs / "metric.json", {"inv_metric": inverse_metric})
            kind = "dense_e" if inverse_metric.ndim == 2 else "diag_e"
            options |= {"inv_metric": metric_file, "metric": kind}
        if isinstance(options.get("inits"), dict):
            options["inits"] = _write_json(outputs / "start.json", options["inits"])
        options |= {
            "chains": chains,
            "parallel_chains": chains,  # a queued chain would start on an interrupt
            "force_one_process_per_chain": True,
            # Transformed data ignores the chain's id, so each chain needs a seed of its own.
            "seed": np.random.SeedSequence(seed).generate_state(chains).tolist(),
            "output_dir": outputs,
            "refresh": ITERATIONS_PER_REPORT,
            "show_progress": False,
        }
        before = _children_cpu_seconds()
        try:
            model = _followed_model(compiled, lines)
            fit = supervise(partial(model.sample, data_file, **options), outputs, follow)
            columns = fit.stan_variables() | fit.method_variables()
        except (RuntimeError, ValueError) as error:
            raise SetupError(_failure(outputs, error)) from error
        # After an exception in generated quantities, Stan writes NaN and exits as if all were well.
        if options.get("fixed_param") and "Exception" in (console := _console(outputs)):
            raise SetupError(_stopped(console))
    stats = {
        ours: columns.pop(theirs).T for theirs, ours in ARVIZ_NAMES.items() if theirs in columns
    }
    draws = {name: v.reshape(chains, len(v) // chains, *v.shape[1:]) for name, v in columns.items()}
    return Run(draws, stats, _children_cpu_seconds() - before, compiled)


def _followed_model(compiled: Path, lines: deque[str]) -> Any:
    """A model whose console output goes to `lines`.

    cmdstanpy's own bars count only NUTS's iterations, and write to standard output.
    """
    from cmdstanpy import CmdStanModel

    class FollowedModel(CmdStanModel):
        def _run_cmdstan(self, *arguments: Any, **options: Any) -> None:
            options["progress_hook"] = lambda line, chain: lines.append(line)
            super()._run_cmdstan(*arguments, **options)

    return FollowedModel(exe_file=compiled)


@contextmanager
def _contained_cmdstanpy(compiled: Path) -> Iterator[None]:
    """A result reports what cmdstanpy would log; and its variables stay out of the caller's."""
    logger = logging.getLogger("cmdstanpy")
    before = {key: os.environ.get(key) for key in ("STAN_NUM_THREADS", "STAN_TBB", "PATH", *HEAP)}
    os.environ.update(HEAP)
    if SUFFIX:
        # On Windows, cmdstanpy otherwise demands a CmdStan folder, to put its TBB on PATH.
        os.environ["STAN_TBB"] = str(compiled.parent)
    logger.addFilter(silence := lambda record: False)
    try:
        yield
    finally:
        logger.removeFilter(silence)
        for key, value in before.items():
            if value is None:
                os.environ.pop(key, None)
            else:
                os.environ[key] = value


def _console(outputs: Path) -> str:
    texts = (path.read_text(errors="replace") for path in sorted(outputs.glob("*stdout*")))
    return "".join(
        line for text in texts for line in text.splitlines(True) if "Iteration" not in line
    )


def _failure(outputs: Path, error: Exception) -> str:
    if isinstance(error, ValueError):
        # Stan says nothing when a write fails.
        return f"Stan's output in {outputs.parent} cannot be read ({error}). Is the disk full?"
    return _stopped(_console(outputs) or str(error))


def _stopped(console: str) -> str:
    """From the last exception on, since Stan first lists all of its settings."""
    start = console.rfind("\nException") + 1
    return f"Stan stopped with an error:\n{last_lines(console[start:])}"


def _children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system
