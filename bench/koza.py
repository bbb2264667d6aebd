"""Success rates of `GP()` on the classic problems: `python -m bench.koza [NAME ...]`.

A run succeeds if its best program has a full score of hits within 51 generations.
"""

import sys
from functools import partial

import jax
import numpy as np

import evojax_lib as ex
from evojax_lib import problems

SEEDS = 20
REUSE = {"ARG0": 20, "ARG1": 20, "ARG2": 20, "ADF0": 2, "ADF1": 2}


def reusing(bits: int) -> ex.Problem:
    return problems.even_parity(bits, adfs=True, weights=REUSE).replace(name=f"reuse-{bits}")


PROBLEMS = [
    *(
        partial(factory, constants)
        for constants in (False, True)
        for factory in (problems.quartic, problems.quintic, problems.sextic)
    ),
    problems.half_square,
    *(partial(problems.two_boxes, adfs) for adfs in (False, True)),
    problems.santa_fe,
    problems.los_altos,
    *(partial(problems.multiplexer, bits) for bits in (3, 6, 11)),
    *(partial(problems.lawnmower, adfs) for adfs in (False, True)),
    *(partial(problems.even_parity, bits, adfs) for bits in (4, 5) for adfs in (False, True)),
    *(partial(reusing, bits) for bits in (4, 5)),
    problems.tomita3,
]


def main(prefixes: tuple[str, ...]) -> None:
    for problem in (factory() for factory in PROBLEMS):
        if problem.name.startswith(prefixes or ""):
            results = ex.sweep(problem, ex.GP(), seeds=SEEDS, max_generations=51, target=0)
            hits = jax.vmap(problem.measure, (0, *[None] * len(problem.args)))
            counts = np.asarray(jax.jit(hits)(results.x, *problem.args).hits)
            solved = (counts == problem.cases).sum()
            print(
                f"{problem.name:20} solved {solved} of {SEEDS}; "
                f"median hits {np.median(counts):g} of {problem.cases}",
                flush=True,
            )


if __name__ == "__main__":
    main(tuple(sys.argv[1:]))
