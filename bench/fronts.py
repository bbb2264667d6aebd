"""Compare all algorithms for several objectives, with default settings, in a Markdown table."""

import argparse
import functools

import jax
import numpy as np

import evojax_lib as ex
from evojax_lib.core.space import as_space

EVALS = 25_000


def problems() -> dict[str, ex.problems.FrontProblem]:
    zdts = [ex.problems.zdt(i) for i in (1, 2, 3)]

    def any_zdt(x: jax.Array, which: jax.Array) -> jax.Array:
        return jax.lax.switch(which, [problem.fn for problem in zdts], x)

    # As one function with an argument, the three need one compilation.
    shared = [own.replace(fn=any_zdt, args=(np.array(i),)) for i, own in enumerate(zdts)]
    return {str(own.name): own for own in shared} | {"dtlz2": ex.problems.dtlz(2)}


@functools.cache
def true_front(problem: ex.problems.FrontProblem) -> np.ndarray:
    return problem.pareto_front(990)


def distance(problem: ex.problems.FrontProblem, algorithm: ex.Algorithm, seed: int) -> float:
    """IGD+ of one run, with each objective scaled to the true front's range."""
    _, fs, mask = ex.solve(problem, algorithm, key=seed, max_evals=EVALS, history=0).frontier
    scale = np.ptp(true_front(problem), axis=0)
    return float(ex.pareto.igd_plus(np.asarray(fs) / scale, true_front(problem) / scale, mask=mask))


def main() -> None:
    # Nothing is timed here, and compiling well would take longer than the runs.
    jax.config.update("jax_disable_most_optimizations", True)
    suite = problems()
    space = as_space(suite["zdt1"].space)
    names = [name for name, cls in ex.ALGORITHMS.items() if cls()._handles(space, 2)]
    parser = argparse.ArgumentParser(prog="python -m bench.fronts", description=__doc__)
    parser.add_argument("--algorithms", nargs="+", choices=names, default=names)
    parser.add_argument("--problems", nargs="+", choices=list(suite), default=list(suite))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    suite = {name: suite[name] for name in options.problems}
    print("| algorithm |", " | ".join(suite), "|")
    print("|---" + "|--:" * len(suite) + "|")
    for name in options.algorithms:
        algorithm, cells = ex.ALGORITHMS[name](), []
        for problem in suite.values():
            runs = [distance(problem, algorithm, seed) for seed in range(options.seeds)]
            cells.append(f"{np.median(runs):.4f}")
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
