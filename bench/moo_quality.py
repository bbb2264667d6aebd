"""Median hypervolume beside pymoo's at equal evaluations: `python -m bench.moo_quality`."""

import argparse
from pathlib import Path

import moocore
import numpy as np

import evojax_lib as ex
from bench.rows.moo import IN_PYMOO, our_problem, pymoo_front, sizes

PROBLEMS = ["zdt1", "zdt2", "zdt3", "zdt4", "zdt6", "dtlz1", "dtlz2"]
POP_SIZE, EVALS = 100, 25_000


def their_front(name: str, problem: str, seed: int, folder: Path) -> np.ndarray:
    path = folder / f"{name}-{problem}-{seed}.npy"
    if not path.exists():
        directions = ex.pareto.reference_directions(POP_SIZE, sizes(problem)[1])
        np.save(path, pymoo_front(name, problem, directions, EVALS, seed))
    return np.load(path)


def cell(name: str, problem: str, options: argparse.Namespace) -> str:
    """Objectives are scaled to the true front's range, and the reference point is 1.1."""
    task, algorithm = our_problem(problem), ex.ALGORITHMS[name](pop_size=POP_SIZE)
    truth = np.asarray(task.pareto_front(1000))

    def median(fronts: list[np.ndarray]) -> float:
        scaled = ((fs - truth.min(0)) / np.ptp(truth, axis=0) for fs in fronts)
        return float(np.median([moocore.hypervolume(fs, ref=1.1) for fs in scaled]))

    runs = [ex.solve(task, algorithm, key=i, max_evals=EVALS) for i in range(options.seeds)]
    ours = median([run.front()[1] for run in runs])
    theirs = median(
        [their_front(name, problem, i, options.keep) for i in range(options.peer_seeds)]
    )
    return f"{ours:.3f} ({ours / theirs:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.moo_quality", description=__doc__)
    parser.add_argument("--algorithms", nargs="+", default=list(IN_PYMOO), choices=list(IN_PYMOO))
    parser.add_argument("--problems", nargs="+", default=PROBLEMS)
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--peer-seeds", type=int, default=3)
    parser.add_argument("--keep", type=Path, default=Path("build/pymoo"), help="for pymoo's fronts")
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    print("| algorithm |", " | ".join(options.problems), "|")
    print("|---" * (1 + len(options.problems)) + "|")
    for name in options.algorithms:
        cells = (cell(name, problem, options) for problem in options.problems)
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
