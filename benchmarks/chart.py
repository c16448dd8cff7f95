"""The README's chart: every program's time for the paper's grid."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.table import figure
from benchmarks.timing import Timing

_OURS, _OTHERS = "#0072B2", "#B0B0B0"


def draw(timings: dict[str, Timing], path: Path) -> None:
    names = sorted(timings, key=lambda name: -timings[name].warm)
    seconds = [timings[name].warm for name in names]
    ax = Figure((6.4, 2.8), layout="constrained").subplots()
    bars = ax.barh(names, seconds, color=[_OURS if name.startswith("jaxsim") else _OTHERS for name in names])
    ax.bar_label(bars, [f"{figure(value)} s" for value in seconds], padding=3)
    ax.set(xscale="log", xlim=(min(seconds) / 3, max(seconds) * 5))
    ax.set_xlabel("Seconds for the dictator paper's grid (log scale)")
    ax.spines[["top", "right"]].set_visible(False)
    ax.figure.savefig(path, dpi=110)
