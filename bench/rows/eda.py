"""Estimation-of-distribution algorithms on OneMax, choices, traps of five and a shifted sphere.

EDAspy 1.1.4 needs NumPy 1 and pgmpy 0.1.23, so it runs from an environment of its own:
`python -m bench eda --only edaspy`. Its PBIL is for real variables, so ours meets NumPy instead.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bench import eda_numpy
from bench.row import Row, Work


def zeros(x: Any) -> Any:
    return (x == 0).sum(-1)


def misses(x: Any) -> Any:
    return (x != 1).sum(-1)


def traps(x: Any) -> Any:
    ones = x.reshape(*x.shape[:-1], -1, 5).sum(-1)
    return ((ones < 5) * (ones + 1)).sum(-1)


def sphere(x: Any) -> Any:
    return ((x - 1) ** 2).sum(-1)


class Job(NamedTuple):
    """A function whose least value is 0, and the sizes of a run."""

    fn: Any
    dim: int
    pop_size: int
    generations: int


def ours(name: str, job: Job) -> Work:
    import evojax_lib as ex

    spaces = {sphere: ex.Real(-5, 5, shape=job.dim), misses: ex.Choice(4, shape=job.dim)}
    problem = ex.Problem(job.fn, spaces.get(job.fn) or ex.Binary(job.dim))
    algorithm = ex.ALGORITHMS[name](pop_size=job.pop_size)

    def work() -> tuple[float, float]:
        result = ex.solve(problem, algorithm, max_generations=job.generations)
        return int(result.generations), float(result.f)

    return work


def edaspy(name: str, job: Job) -> Work:
    from EDAspy import optimization

    options: dict[str, Any] = {}
    fn = job.fn
    if job.fn is sphere:
        # Its default noise and least deviation would keep it from converging.
        options = {"lower_bound": -5, "upper_bound": 5, "alpha": 0.3}
        options |= {"w_noise": 0, "lower_factor": 1e-12}
    elif name != "UMDAd":
        count = 4 if job.fn is misses else 2
        options["possible_values"] = np.tile(list("0123"[:count]), (job.dim, 1))
        options["frequency"] = np.full((job.dim, count), 1 / count)

        def fn(x: Any) -> Any:
            return job.fn(np.asarray(x) == "1")

    def work() -> tuple[float, float]:
        np.random.seed(0)  # noqa: NPY002
        sizes = job.pop_size, job.generations, job.generations, job.dim
        result = getattr(optimization, name)(*sizes, disp=False, **options).minimize(fn, False)
        return len(result.history), result.best_cost

    return work


def numpy(step: Any, share: float, elitist: bool, job: Job) -> Work:
    rows = 2 if step is eda_numpy.compact_ga else job.pop_size

    def work() -> tuple[float, float]:
        rng, memory, best = np.random.default_rng(0), {}, np.inf
        xs = rng.uniform(-5, 5, (rows, job.dim))
        xs = xs if job.fn is sphere else xs > 0
        kept, values = xs[:0], np.zeros(0)
        for _ in range(job.generations):
            f = job.fn(xs)
            if elitist:
                xs, f = np.concatenate([xs, kept]), np.concatenate([f, values])
            order = np.argsort(f, kind="stable")[: round(share * rows)]
            kept, values, best = xs[order], f[order], min(best, f.min())
            xs = step(rng, kept, rows, memory)
            xs = xs.clip(-5, 5) if job.fn is sphere else xs
        return job.generations, best

    return work


def row(name: str, job: Job, suffix: str = "", **peers: Any) -> Row:
    entrants = {"ours": partial(ours, name), **peers}
    work = (
        f"{job.generations} generations of {name} on {job.fn.__name__}, {job.dim} variables, "
        f"population {job.pop_size}; a generation; the best value, of which 0 is optimal"
    )
    return Row(f"eda/{name}{suffix}", work, {k: partial(v, job) for k, v in entrants.items()}, 20)


PAIRS, REALS = Job(traps, 100, 1000, 20), Job(sphere, 20, 1000, 50)
LARGE, SMALL = Job(traps, 100, 5000, 15), Job(traps, 20, 1000, 2)
ROWS = [
    row("UMDA", Job(zeros, 200, 500, 50), "/bits", edaspy=partial(edaspy, "UMDAd")),
    row("UMDA", Job(misses, 50, 500, 30), "/choices", edaspy=partial(edaspy, "UMDAcat")),
    row("GaussianUMDA", REALS, edaspy=partial(edaspy, "UMDAc")),
    row("EMNA", REALS, edaspy=partial(edaspy, "EMNA")),
    row("BOA", SMALL, "/20", edaspy=partial(edaspy, "BOA")),
    row("EBNA", SMALL, edaspy=partial(edaspy, "EBNA")),
    row("PBIL", Job(zeros, 200, 500, 100), numpy=partial(numpy, eda_numpy.pbil, 0.05, False)),
    row(
        "CompactGA",
        Job(zeros, 200, 100, 5000),
        numpy=partial(numpy, eda_numpy.compact_ga, 1, False),
    ),
    row("MIMIC", PAIRS, numpy=partial(numpy, eda_numpy.mimic, 0.5, False)),
    row("COMIT", PAIRS, numpy=partial(numpy, eda_numpy.comit, 0.5, True)),
    row("BMDA", PAIRS, numpy=partial(numpy, eda_numpy.bmda, 0.5, True)),
    row("JointEDA", PAIRS, numpy=partial(numpy, eda_numpy.joint, 0.5, True)),
    row("LFDA", PAIRS, numpy=partial(numpy, eda_numpy.lfda, 0.5, True)),
    row("HistogramUMDA", REALS, numpy=partial(numpy, eda_numpy.histogram, 0.5, True)),
    row("MixtureUMDA", REALS, numpy=partial(numpy, eda_numpy.mixture, 0.3, False)),
    row("CEM", REALS, numpy=partial(numpy, eda_numpy.cem, 0.1, False)),
    row("AMaLGaM", REALS, numpy=partial(numpy, eda_numpy.amalgam, 0.35, True)),
    row("UMDA", LARGE, "/5000"),
    row("BOA", LARGE, "/5000"),
]
