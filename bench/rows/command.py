"""The command from start to exit, beside a script that makes the same sweep."""

import subprocess
import sys
from functools import partial

from bench.row import Row, Work

_SCRIPT = """
import jax, evojax_lib as ex
jax.config.update("jax_enable_x64", {x64})
problem = ex.problems.bbob(10, {dim})
ex.sweep(problem, ex.CMAES(), seeds={seeds}, max_evals={evals}, target=problem.optimum + 1e-8)
"""


def process(*arguments: str) -> Work:
    run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    return lambda: (1, run().returncode)


def _row(dim: int, seeds: int, evals: int, x64: bool) -> Row:
    options = f"--problem bbob:10 --dim {dim} --seeds {seeds} --max-evals {evals}"
    command = f"-m evojax_lib run --algorithm CMAES {options}" + " --float32" * (not x64)
    script = _SCRIPT.format(dim=dim, seeds=seeds, evals=evals, x64=x64)
    return Row(
        f"command/d{dim}-float{64 if x64 else 32}",
        f"CMA-ES, {seeds} seeds of {evals:,} evaluations; unit: the process; quality: exit status",
        {"ours": partial(process, *command.split()), "script": partial(process, "-c", script)},
        0.5,
    )


ROWS = [_row(*job, x64) for job in ((7, 15, 5000), (33, 200, 50_000)) for x64 in (False, True)]
