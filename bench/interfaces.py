"""Every algorithm through every interface: `python -m bench.interfaces [NAME ...]`.

Each algorithm runs in a process of its own on a sphere, on two spheres if it needs several
objectives, or on the size of a tree. A cell is the time of a generation of one run, with the first
call's extra seconds in brackets.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

import evojax_lib as ex
from bench.measure import duration, peak_memory

# Variables, population (None for the algorithm's own) and generations.
SIZES = {"small": (7, None, 200), "large": (130, 360, 20)}
SEEDS = 16


def sphere(x: Any) -> Any:
    return ((x - 0.3) ** 2).sum(-1)


def spheres(x: Any) -> Any:
    return sphere(x[..., None, :] - np.array([[0], [0.5]], np.float32))


def nodes(program: Any) -> Any:
    return (program.nodes - 20.0) ** 2


def task(algorithm: Any, dim: int) -> tuple[Any, Any, int]:
    """The first function, space and number of objectives that the algorithm accepts."""
    trees = ex.gp.Trees(["add", "mul", *ex.gp.variables(dim)])
    for fn, objectives in ((sphere, 1), (spheres, 2), (nodes, 1)):
        for space in [trees] if fn is nodes else [ex.Real(-5, 5, shape=dim), ex.Binary(dim)]:
            try:
                jax.eval_shape(partial(algorithm.init, 0, space, objectives=objectives))
            except TypeError:
                continue
            return fn, space, objectives
    raise TypeError(f"{algorithm!r} accepts no task here.")


def interfaces(algorithm: Any, dim: int, generations: int) -> dict[str, Callable[[], Any]]:
    """Functions that return how many generations they ran."""
    fn, space, objectives = task(algorithm, dim)
    problem, limit = ex.Problem(fn, space), {"max_generations": generations}

    def step(state: Any, values: Callable[[Any], Any]) -> Any:
        xs, state = algorithm.ask(state)
        return algorithm.tell(state, values(xs))

    @jax.jit
    def scanned(state: Any) -> Any:
        return jax.lax.scan(lambda s, _: (step(s, jax.vmap(fn)), None), state, length=generations)

    def jitted() -> int:
        jax.block_until_ready(scanned(algorithm.init(0, space, objectives=objectives)))
        return generations

    def python() -> int:
        state = algorithm.init(0, space, objectives=objectives)
        for _ in range(generations):
            state = step(state, lambda xs: fn(jax.device_get(xs)))
        jax.block_until_ready(state)
        return generations

    return {
        "solve": lambda: int(ex.solve(problem, algorithm, **limit).generations),
        "sweep": lambda: ex.sweep(problem, algorithm, seeds=SEEDS, **limit).generations.sum(),
        "jitted": jitted,
        "python": python,
    }


def line(name: str, options: argparse.Namespace) -> str:
    jax.config.update("jax_enable_x64", options.x64)
    dim, pop_size, generations = SIZES[options.size]
    works, cells = interfaces(ex.ALGORITHMS[name](pop_size=pop_size), dim, generations), []
    for interface in options.only:
        seconds = []
        for _ in range(3):
            began = time.perf_counter()
            done = works[interface]()
            seconds.append(time.perf_counter() - began)
        cells.append(f"{duration(min(seconds) / done)} ({seconds[0] - min(seconds):.1f})")
    return f"| {name} | {' | '.join(cells)} | {peak_memory() / 2**20:,.0f} MiB |"


def main() -> None:
    every = ["solve", "sweep", "jitted", "python"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(ex.ALGORITHMS))
    parser.add_argument("--size", choices=SIZES, default="small")
    parser.add_argument("--only", nargs="+", choices=every, default=every)
    parser.add_argument("--x64", action="store_true")
    options = parser.parse_args()
    print(f"| algorithm | {' | '.join(options.only)} | peak memory |")
    print("|---" * (len(options.only) + 2) + "|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for text in pool.imap(partial(line, options=options), options.names):
            print(text, flush=True)


if __name__ == "__main__":
    main()
