"""The README's chart of the ratios."""

from pathlib import Path

from benchmarks.races import Ratio
from jaxsim.plot import style


def draw(ratios: list[Ratio], path: Path) -> None:
    shown = [ratio for ratio in ratios if ratio.work == "dictator, paper grid"]
    shown.sort(key=lambda ratio: ratio.times_faster)
    ax = style.panel(None, (6, 2.3))
    values = [ratio.times_faster for ratio in shown]
    colours = [style.BLUE if value > 1 else style.VERMILION for value in values]
    bars = ax.barh([ratio.peer for ratio in shown], [value - 1 for value in values], left=1, color=colours)
    ax.bar_label(bars, [f"{value:,.0f}×" if value >= 10 else f"{value:.2g}×" for value in values], padding=3)
    ax.axvline(1, color=style.BLACK, linewidth=0.8)
    ax.set(xscale="log", xlim=(min(1, *values) / 6, max(values) * 4))
    ax.set_xlabel("Time for the paper's grid, over jaxsim's")
    style.save(ax, path, overwrite=True, dpi=110)
