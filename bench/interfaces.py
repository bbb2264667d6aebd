"""Every algorithm through every interface: `python -m bench.interfaces [NAME ...]`.

Each algorithm and size runs in a process of its own on a sphere, on two spheres if it needs several
objectives, or on the size of a tree. A cell is the time of a generation of one run, with the first
call's extra seconds in brackets. Peak memory is after the first cell and after all. The last cell
is a peer's or a sibling's time over that of `solve`.
"""

import argparse
import itertools
import multiprocessing
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax

import evojax_lib as ex
from bench import peers
from bench.measure import duration, peak_memory
from bench.peers import sphere, spheres

# Variables, population (None for the algorithm's own) and generations.
SIZES = {"small": (7, None, 500), "large": (130, 360, 100)}
_FEWER = {("MOCMAES", "large"): 4, ("NelderMead", "large"): 20, ("GP", "small"): 50}
SEEDS = 4
INTERFACES = "solve", "sweep", "jitted", "python"
DTYPES = "float32", "float64"
# A job is repeated until it has run warm for this long.
_WARM_SECONDS = 0.1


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

    short = min(generations, 50)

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
        for _ in range(short):
            state = step(state, lambda xs: fn(jax.device_get(xs)))
        jax.block_until_ready(state)
        return short

    return {
        "solve": lambda: int(ex.solve(problem, algorithm, **limit).generations),
        "sweep": lambda: ex.sweep(problem, algorithm, seeds=SEEDS, **limit).generations.sum(),
        "jitted": jitted,
        "python": python,
    }


def timed(*works: Callable[[], Any]) -> list[tuple[float, float]]:
    """For each work, run in turn with the others: a warm generation, and the first call's extra."""
    rounds: list[list[tuple[float, float]]] = []
    while len(rounds) < 2 or sum(own[0][0] for own in rounds[1:]) < _WARM_SECONDS:
        rounds.append([])
        for work in works:
            began = time.perf_counter()
            done = work()
            rounds[-1].append((time.perf_counter() - began, done))
    return [
        (min(s / done for s, done in own), own[0][0] - min(own)[0])
        for own in zip(*rounds, strict=True)
    ]


def times_as_fast(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 10 else 1 if ratio >= 1 else 2}f}x"


def beside_peers(name: str, algorithm: Any, solve: Any, dim: int, generations: int) -> str:
    fn, space, objectives = task(algorithm, dim)
    rows = algorithm.init(0, space, objectives=objectives).rows
    ratios = []
    for peer, own_name in peers.PEERS[name].items():
        (theirs, _), (ours, _) = timed(peer(own_name, fn, dim, rows, generations), solve)
        ratios.append((theirs / ours, "pygmo" if peer is peers.single else peer.__name__))
    ratio, name = min(ratios)
    return f"{name} {times_as_fast(ratio)}"


def measure(job: tuple[str, str], options: argparse.Namespace) -> tuple[list[str], float]:
    """The cells of one algorithm at one size, and the time of the first."""
    name, size = job
    dim, pop_size, generations = SIZES[size]
    generations = _FEWER.get(job, generations)
    algorithm, times, peaks = ex.ALGORITHMS[name](pop_size=pop_size), [], []
    works = {dtype: interfaces(algorithm, dim, generations) for dtype in options.dtype}
    for dtype in options.dtype:
        with jax.enable_x64(dtype == "float64"):
            for interface in options.only:
                times += timed(works[dtype][interface])
                peaks.append(peak_memory() / 2**20)
    cells = [f"{duration(warm)} ({extra:.1f})" for warm, extra in times]
    cells.append(f"{peaks[0]:,.0f} / {peaks[-1]:,.0f}")
    if name in peers.PEERS:
        solve = works[options.dtype[0]]["solve"]
        cells.append(beside_peers(name, algorithm, solve, dim, generations))
    return cells, times[0][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*peers.PEERS, *peers.SIBLINGS])
    parser.add_argument("--size", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--dtype", nargs="+", choices=DTYPES, default=DTYPES)
    options = parser.parse_args()
    columns = [f"{dtype} {interface}" for dtype in options.dtype for interface in options.only]
    print(f"| algorithm | size | {' | '.join(columns)} | MiB | beside |")
    print("|---|---" + "|--:" * (len(columns) + 1) + "|---|")
    jobs, firsts = list(itertools.product(options.names, options.size)), {}
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pool.imap(partial(measure, options=options), jobs)
        for (name, size), (cells, first) in zip(jobs, results, strict=True):
            firsts[name, size], sibling = first, peers.SIBLINGS.get(name)
            if (sibling, size) in firsts:
                cells.append(f"`{sibling}` {times_as_fast(firsts[sibling, size] / first)}")
            print(f"| `{name}` | {size} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
