"""Draw the README's table of speed-ups: `python docs/chart.py`."""

import re
from pathlib import Path

from matplotlib.figure import Figure

HERE = Path(__file__).parent


def main() -> None:
    readme = (HERE.parent / "README.md").read_text("utf-8")
    rows = re.findall(r"^\| (.+) \| (\w+) \| ([\d.]+)x \|$", readme, re.MULTILINE)[::-1]
    ratios = [float(ratio) for *_, ratio in rows]
    figure = Figure((7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([work for work, *_ in rows], [ratio - 1 for ratio in ratios], left=1)
    axes.bar_label(bars, [f"{ratio}x {peer}" for _, peer, ratio in rows], padding=3)
    axes.set(xscale="log", xlim=(0.03, 4000), xlabel="the peer's time over ours, on two CPU cores")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.xaxis.set_major_formatter("{x:g}")
    figure.savefig(HERE / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
