"""Measure one entrant of one row, in a process of its own: `python -m bench.measure ROW NAME N`."""

import json
import resource
import sys
import time
from typing import Any

from bench.row import all_rows

# A job slower than this is not repeated for an entrant that has nothing to compile.
_LONG_SECONDS = 3
# The first moments after a compilation are slow, so short jobs are repeated for this long.
_WARM_SECONDS = 0.5
_PROCESSES = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN


def measure(row: str, entrant: str, repeats: int) -> dict[str, Any]:
    try:
        work = all_rows()[row].entrants[entrant]()
    except ImportError as error:
        return {"missing": error.name}
    seconds: list[float] = []
    rates = []
    while len(seconds) <= repeats or sum(seconds[1:]) < _WARM_SECONDS:
        began = time.perf_counter()
        units, quality = work()
        seconds.append(time.perf_counter() - began)
        rates.append(seconds[-1] / units)
        if seconds[-1] > _LONG_SECONDS and (len(seconds) > 1 or "jax" not in sys.modules):
            break
    return {
        "seconds": min(rates),
        "compile": seconds[0] - min(seconds),
        "memory": peak_memory(),
        "quality": float(quality),
    }


def peak_memory() -> int:
    """The largest peak in bytes of this process, its children and the accelerator."""
    peak = max(resource.getrusage(who).ru_maxrss for who in _PROCESSES)
    peak *= 1 if sys.platform == "darwin" else 1024
    if "jax" not in sys.modules:
        return peak
    stats = sys.modules["jax"].local_devices()[0].memory_stats() or {}
    return max(peak, stats.get("peak_bytes_in_use", 0))


def duration(seconds: float) -> str:
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds * scale:.3g} {unit}"


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
