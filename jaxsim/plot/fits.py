"""An experiment beside the model fitted to it. Each function takes the result of `jaxsim.fit`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy import special

from jaxsim.errors import InputError
from jaxsim.fitting import DictatorFit, PublicGoodsFit
from jaxsim.fitting.public_goods import rivals
from jaxsim.fitting.result import TAIL
from jaxsim.plot.style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, VERMILION, new_figure, panel

_COLOURS = {
    rivals.FITTED: BLUE,
    rivals.OWN_LAST_CHOICE: VERMILION,
    rivals.FIXED_BELIEF: GREEN,
    rivals.ONE_DISTRIBUTION: ORANGE,
    rivals.PLACEBO: PURPLE,
}


def fit_overview(fit: PublicGoodsFit | DictatorFit) -> Figure:
    """All the panels of a fit."""
    if isinstance(fit, DictatorFit):
        figure = new_figure((12, 4.4))
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        fit_donations(fit, left)
        fit_posterior(fit, right)
        return figure
    _require(fit, PublicGoodsFit)
    figure = new_figure((11, 7.4))
    upper, lower = figure.subfigures(2)  # type: ignore[misc]
    left, right = lower.subplots(1, 2, width_ratios=(2, 3))
    fit_by_round(fit, upper.add_subplot())
    fit_by_level(fit, left)
    fit_comparison(fit, right)
    return figure


def fit_by_round(fit: PublicGoodsFit, ax: Axes | None = None) -> Axes:
    """The mean contribution in each round, and what each model predicts from the start."""
    table, ax = _require(fit, PublicGoodsFit).by_round, panel(ax, (9, 3.8))
    _data_points(ax, table, len(fit.data.group_sizes))
    dashes = iter(["-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1))])
    for name in table.columns[2:]:
        style: dict[str, Any] = (
            {"color": _COLOURS[name], "linewidth": 2.5 if name == rivals.FITTED else 1.5}
            if name in _COLOURS
            else {"color": GREY, "linewidth": 0.8, "linestyle": next(dashes)}
        )
        ax.plot(
            table[name],
            label=name,
            zorder=2 + (name == rivals.FITTED) / 2,
            marker="_" if len(table) == 1 else None,
            markersize=20,
            **style,
        )
    ax.set(xlabel="Round", ylabel="Mean contribution, on the levels", ylim=(0, fit.model.levels[-1]))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(*_data_first(ax), frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def fit_by_level(fit: PublicGoodsFit, ax: Axes | None = None) -> Axes:
    """The share of all choices on each level."""
    table, ax = _require(fit, PublicGoodsFit).by_level, panel(ax)
    width = 0.7 * np.diff(table.index).min()
    ax.bar(table.index, table[rivals.FITTED], width, color=BLUE, alpha=0.6, label=rivals.FITTED)
    _data_points(ax, table, len(fit.data.group_sizes))
    ax.set(xlabel="Contribution", ylabel="Share of choices", ylim=(0, None))
    if len(table) <= 11:
        ax.set_xticks(table.index)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(*_data_first(ax), frameon=False)
    return ax


def fit_comparison(fit: PublicGoodsFit, ax: Axes | None = None) -> Axes:
    """Each model's log-likelihood, less the fitted model's."""
    table, ax = _require(fit, PublicGoodsFit).comparison[::-1], panel(ax)
    gains = (table.log_likelihood - fit.log_likelihood).to_numpy()
    names = [f"{name} ({count})" for name, count in table.parameters.items()]
    colours = [_COLOURS.get(name, GREY) for name in table.index]
    bars = ax.barh(names, np.where(np.isfinite(gains), gains, 0), color=colours)
    ax.bar_label(
        bars,
        [f"{gain:+,.0f}".replace("-", "−") if gain else "" for gain in gains],
        padding=3,
        fontsize="small",
    )
    ax.axvline(0, color=BLUE)
    ax.use_sticky_edges = False
    ax.margins(x=0.25, y=0.02)
    ax.set(xlabel="Log-likelihood above the fitted model's", ylabel="Model (free parameters)")
    return ax


def fit_donations(fit: DictatorFit, ax: Axes | None = None) -> Axes:
    """The share of dictators who gave each amount, beside experiments simulated from the fit."""
    table, ax = _require(fit, DictatorFit).histogram, panel(ax, (7.2, 4.4))
    places = np.arange(len(table))
    ax.bar(places - 0.2, table.data, 0.4, color=BLACK, label="data")
    ax.bar(places + 0.2, table.model, 0.4, color=BLUE, alpha=0.6, label="fitted model, with its 95% range")
    ax.vlines(places + 0.2, table.low, table.high, color=BLUE)
    slanted: dict[str, Any] = (
        {"rotation": 60, "ha": "right", "rotation_mode": "anchor"} if len(table) > 11 else {}
    )
    ax.set_xticks(places, table.index, **slanted)
    ax.set(xlabel="Share of the endowment given", ylabel="Share of dictators", title=fit.verdict)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(frameon=False)
    return ax


def fit_posterior(fit: DictatorFit, ax: Axes | None = None) -> Axes:
    """Each free field's draws, median and 95% interval."""
    table, ax = _require(fit, DictatorFit).estimates[::-1], panel(ax)
    places = np.arange(len(table))
    spread = np.linspace(-0.25, 0.25, len(fit.draws))  # the draws come in random order
    for place, name in enumerate(table.index):
        ax.plot(fit.draws[name], place + spread, ".", color=BLUE, alpha=0.3, markersize=4)
    errors = (table.estimate - table.low, table.high - table.estimate)
    ax.errorbar(table.estimate, places, xerr=errors, fmt="o", color=BLACK, capsize=3)
    ax.set_yticks(places, [f"{name}\n{note}".strip() for name, note in table.note.items()])
    ax.set(xlabel="Draws, median and 95% interval")
    return ax


def _data_points(ax: Axes, table: Any, groups: int) -> None:
    label = "data" + ", 95% interval" * bool(table.standard_error.notna().any())
    errors = special.stdtrit(max(1, groups - 1), 1 - TAIL) * table.standard_error
    ax.errorbar(
        table.index, table.data, errors, fmt="o", color=BLACK, capsize=2, markersize=4, label=label, zorder=3
    )


def _data_first(ax: Axes) -> list[Any]:
    entries = sorted(
        zip(*ax.get_legend_handles_labels(), strict=True), key=lambda entry: not entry[1].startswith("data")
    )
    return list(zip(*entries, strict=True))


def _require(fit: Any, kind: type) -> Any:
    if not isinstance(fit, kind):
        raise InputError(f"this figure needs a {kind.__name__} from jaxsim.fit; got {type(fit).__name__}")
    return fit
