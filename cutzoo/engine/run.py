"""Run a compiled program, and read its draws.

The chains are plain child processes, not cmdstanpy's, whose runs cannot be interrupted from
Python alone and report no progress from a sampler written in Stan.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import stanio

from cutzoo.arrays import Floats
from cutzoo.engine.build import executable
from cutzoo.engine.processes import run_commands, scratch_folder
from cutzoo.engine.toolchain import find_toolchain
from cutzoo.errors import DataError, SetupError
from cutzoo.options import check_count
from cutzoo.progress import progress

StanData = Mapping[str, Any]

MOST_CHAINS = 64
MOST_DRAWS = 1_000_000  # over all chains
ITERATIONS_PER_REPORT = 20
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

    @property
    def attrs(self) -> dict[str, Any]:
        """What a posterior records about its run."""
        version = ".".join(map(str, find_toolchain().version))
        return {"cmdstan_version": version, "sampling_cpu_seconds": self.cpu_seconds}


def check_length(chains: int, draws: int, warmup: int) -> None:
    """Refuse a run that is too short to be diagnosed, or too long to be held."""
    check_count("chains", chains, 1, MOST_CHAINS)
    check_count("draws", draws, 10, MOST_DRAWS)
    check_count("warmup", warmup, 20, MOST_DRAWS)
    if chains * draws > MOST_DRAWS:
        raise DataError(f"chains × draws is limited to {MOST_DRAWS:,}; ask for fewer draws.")


def run_nuts(
    program: str | Path,
    data: StanData,
    *,
    chains: int,
    draws: int,
    warmup: int,
    seed: int,
    adapt_delta: float = 0.8,
    inits: StanData | Sequence[StanData] | float = 2.0,
    metric: str = "diag_e",
    inverse_metric: Floats | None = None,
    max_depth: int = 10,
) -> Run:
    """Sample by NUTS. `inits` is a radius, starting values, or starting values for each chain."""
    check_length(chains, draws, warmup)

    def arguments(chain: int, scratch: Path) -> list[str]:
        start = inits[chain] if isinstance(inits, Sequence) else inits
        given = (
            _write(scratch / f"inits-{chain}.json", start) if isinstance(start, Mapping) else start
        )
        words = f"sample num_samples={draws} num_warmup={warmup} adapt delta={adapt_delta} "
        words += f"algorithm=hmc engine=nuts max_depth={max_depth} metric={metric}"
        metric_file = []
        if inverse_metric is not None:
            path = _write(scratch / "metric.json", {"inv_metric": inverse_metric})
            metric_file = [f"metric_file={path}"]
        return [*words.split(), *metric_file, f"init={given}"]

    return _run(program, data, arguments, chains, seed, iterations=warmup + draws, digits=9)


def run_generated(
    program: str | Path, data: StanData, *, chains: int, seed: int, iterations: int, digits: int = 9
) -> Run:
    """Run a program without parameters once per chain; the variables have shape (chain, ...).

    For progress, the program prints "Iteration" at every `ITERATIONS_PER_REPORT` of its own.
    """
    words = "sample num_samples=1 num_warmup=0 adapt engaged=0 algorithm=fixed_param".split()  # noqa: SIM905
    # After an exception in generated quantities, Stan writes NaN and exits as if all were well.
    run = _run(program, data, lambda *_: words, chains, seed, iterations, digits, "Exception")
    return Run({name: values[:, 0] for name, values in run.variables.items()}, {}, run.cpu_seconds)


def evaluate(program: str | Path, data: StanData, seed: int = 0) -> dict[str, Floats]:
    """One pass of `generated quantities`, at full precision."""
    run = run_generated(program, data, chains=1, seed=seed, iterations=1, digits=17)
    return {name: values[0] for name, values in run.variables.items()}


def _run(
    program: str | Path,
    data: StanData,
    arguments: Callable[[int, Path], list[str]],
    chains: int,
    seed: int,
    iterations: int,
    digits: int,
    fatal: str | None = None,
) -> Run:
    compiled = executable(program)
    # Transformed data ignores the chain's id, so each chain needs a seed of its own.
    seeds = np.random.SeedSequence(seed).generate_state(chains)
    with scratch_folder() as scratch, progress(chains * iterations, "Sampling") as advance:
        data_file = _write(scratch / "data.json", data)
        outputs = [scratch / f"chain-{chain}.csv" for chain in range(chains)]
        commands = [
            [
                str(compiled),
                *arguments(chain, scratch),
                *(f"id={chain + 1}", "random", f"seed={seeds[chain]}", "data", f"file={data_file}"),
                *("output", f"file={output}", f"sig_figs={digits}"),
                f"refresh={ITERATIONS_PER_REPORT}",
            ]
            for chain, output in enumerate(outputs)
        ]
        before = _children_cpu_seconds()
        run_commands(
            commands,
            failure="Stan stopped with an error",
            advance=advance,
            fatal=fatal,
            steps_in=lambda line: ITERATIONS_PER_REPORT * line.startswith("Iteration"),
        )
        cpu_seconds = _children_cpu_seconds() - before
        headers, tables = zip(*map(_read, outputs), strict=True)
    values = stanio.stan_variables(stanio.parse_header(headers[0]), np.stack(tables))
    stats = {ours: values.pop(theirs) for theirs, ours in ARVIZ_NAMES.items() if theirs in values}
    if "diverging" in stats:
        stats["diverging"] = stats["diverging"].astype(bool)
    return Run(values, stats, cpu_seconds)


def _children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _write(path: Path, data: StanData) -> Path:
    path.write_text(stanio.dump_stan_json(data), encoding="utf-8")
    return path


def _read(path: Path) -> tuple[str, Floats]:
    text = path.read_text(encoding="utf-8", errors="replace")
    # Stan ends with its timing, and says nothing when a write fails.
    if "Elapsed Time" not in text[-500:]:
        raise SetupError(f"Stan's output in {path.parent.parent} is cut short. Is the disk full?")
    header, *rows = (line for line in text.splitlines() if line and not line.startswith("#"))
    return header, np.loadtxt(rows, delimiter=",", ndmin=2)
