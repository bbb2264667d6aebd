"""Time this library beside its peers, in turn, and print a Markdown table."""

import argparse
import fnmatch
import json
import os
import subprocess
import sys
import time
from typing import Any

from bench.measure import duration
from bench.row import Row, all_rows

_GPU_SECONDS = 460


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("patterns", nargs="*", help="row names or their beginnings")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="entrants, such as: ours evosax")
    parser.add_argument("--repeats", type=int, default=3, help="the least number of warm runs")
    parser.add_argument("--list", action="store_true", help="describe the rows and stop")
    parser.add_argument("--gpu", action="store_true", help="check against the CPU, then time gpu/")
    options = parser.parse_args()
    deadline = time.monotonic() + _GPU_SECONDS if options.gpu else None
    rows = [
        row
        for name, row in all_rows().items()
        if name.startswith("gpu/") == options.gpu
        and any(fnmatch.fnmatch(name, pattern + "*") for pattern in options.patterns or [""])
    ]
    if not rows:
        parser.error("no row matches; --list names them")
    if options.list:
        print("\n".join(f"{row.name}: {row.work}" for row in rows))
        return 0
    broken = False
    if options.gpu:
        broken = subprocess.run([sys.executable, "-m", "bench.agreement"]).returncode != 0
    print("| row | entrant | time a unit | compile | peak memory | quality | speed-up (floor) |")
    print("|---" * 7 + "|")
    for row in rows:
        names = [name for name in row.entrants if not options.only or name in options.only]
        results = {name: _measure(row, name, options.repeats, deadline) for name in names}
        broken |= any("error" in result for result in results.values())
        for name in results:
            print(f"| {row.name} | {name} | {_cells(row, name, results)} |", flush=True)
    return int(broken)


def _measure(row: Row, entrant: str, repeats: int, deadline: float | None) -> dict[str, Any]:
    # These two settings slow the NumPy peers.
    slowing = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    env = {name: value for name, value in os.environ.items() if name not in slowing}
    command = [sys.executable, "-m", "bench.measure", row.name, entrant, str(repeats)]
    limit = deadline and min(deadline - time.monotonic(), _GPU_SECONDS / 4)
    try:
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        print(f"{row.name}: {entrant} ran out of time", file=sys.stderr)
        return {"error": None}
    if done.returncode:
        print(done.stderr, file=sys.stderr)
        return {"error": done.returncode}
    return json.loads(done.stdout.splitlines()[-1])


def _cells(row: Row, name: str, results: dict[str, dict[str, Any]]) -> str:
    result = results[name]
    if "seconds" not in result:
        return ("failed" if "error" in result else f"needs {result['missing']}") + " |" * 4
    peers = [r["seconds"] for peer, r in results.items() if peer != "ours" and "seconds" in r]
    ratio = ""
    if name == "ours" and peers:
        ratio = f"{min(peers) / result['seconds']:.3g}x ({row.floor:.2g}x)"
    return (
        f"{duration(result['seconds'])} | {result['compile']:.1f} s | "
        f"{result['memory'] / 2**20:,.0f} MiB | {result['quality']:.4g} | {ratio}"
    )


if __name__ == "__main__":
    sys.exit(main())
