"""One figure and one computed sentence for each open question."""

import math
from collections.abc import Iterator
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from jaxsim import plot
from jaxsim.analysis.herding import drift
from jaxsim.analysis.selection import select
from jaxsim.analysis.statistics import contrast
from jaxsim.papers.open_questions.experiments import BRIEFLY, DEGREE, DUNBAR, GIVING, LARGE, NEUTRAL, SMALL
from jaxsim.papers.open_questions.wording import effect, importance, likeness
from jaxsim.papers.paper import Exhibit, Runs, side_by_side
from jaxsim.papers.samples import crossing, ratio
from jaxsim.papers.verdicts import FEW, Allowed, mean_text, range_text
from jaxsim.plot.labels import short_forms
from jaxsim.plot.panels import head

_MEAN, _SPREAD = "the mean donation", "the standard deviation of donations"


def exhibits(runs: Runs) -> Iterator[Exhibit]:
    yield _perception(runs)
    yield from _giving(runs["giving"], runs["rewiring"])
    yield _networks(runs)
    yield _phases(runs["phases"])


def _perception(runs: Runs) -> Exhibit:
    groups = {
        "of that size, seeing all": runs["whole_group"].rename(agents="sample"),
        f"of {LARGE:,}, with one sample": runs["shared_sample"],
        f"of {LARGE:,}, each with their own": runs["own_sample"],
    }
    paired = xr.align(*groups.values(), join="inner")
    whole, shared, own = drifts = [drift(group).isel(round=-1) for group in paired]
    together = xr.concat(drifts, "group").assign_coords(group=list(groups)).to_dataset(name="drift")
    ax = plot.line(together, "drift", "sample", by="group")
    ax.set(xlabel="Choices seen in a round", yscale="log")
    ax.margins(y=0.1)

    small, large = (whole.sel(sample=agents, drop=True) for agents in (SMALL, LARGE))
    of_shared, of_own = (
        likeness(ratio(limited.sel(sample=DUNBAR, drop=True) - large, small - large))
        for limited in (shared, own)
    )
    text = (
        f"Model B drifts by {mean_text(small)} with {SMALL} agents and by {mean_text(large)} with {LARGE:,}; "
        f"a group of {LARGE:,} that sees only {DUNBAR} choices {of_shared} if all see the same ones, and "
        f"{of_own} if each sees their own."
    )
    return Exhibit(
        "Does limited perception make large groups behave like small ones?", "perception", text, ax
    )


def _giving(giving: xr.Dataset, rewired: xr.Dataset) -> Iterator[Exhibit]:
    def study(*axes: str) -> xr.Dataset:
        points = select(giving, {"varied": axes[0]})
        points = points.drop_vars(set(points.coords) - {"replication", *axes})
        return points.set_index(point=axes).unstack() if axes[1:] else points.swap_dims(point=axes[0])

    norms, homophily, unequal = study("conviction"), study("tolerance"), study("w_spread")
    text = f"Giving one's own norm half of the weight {_effects(norms, 'conviction', 0.5)}."
    yield Exhibit("What do personal norms do to giving?", "norms", text, _changes(norms, "conviction"))

    text = f"Heeding only those within 0.1 of one's own aspiration {_effects(homophily, 'tolerance', 0.1)}."
    yield Exhibit("What does homophily do to giving?", "homophily", text, _changes(homophily, "tolerance"))

    figure = _changes(rewired, "rewiring", "assortment")
    fixed, moving = (mean_text(rewired["assortment"].sel(rewiring=chance)) for chance in (0, 0.5))
    text = (
        f"Replacing the farthest contact half of the time takes the correlation of one's aspiration with the "
        f"contacts' from {fixed} to {moving}, {_effects(rewired, 'rewiring', 0.5)}."
    )
    yield Exhibit("What does rewiring do to giving?", "rewiring", text, figure)

    figure = _changes(unequal, "w_spread")
    figure.suptitle("Each W is ½ on average", fontsize="small")
    text = f"Drawing each agent's W from 0 to 1, in place of ½ for all, {_effects(unequal, 'w_spread', 0.5)}."
    yield Exhibit("What do unequal W do to giving?", "unequal_w", text, figure)

    subsidised = study("subsidy", "subsidy_rounds")
    lasting, brief = (
        _effects(subsidised.sel(subsidy_rounds=rounds), "subsidy", 0.5) for rounds in (math.inf, BRIEFLY)
    )
    text = f"Adding half to every gift {lasting}; doing so for only the first {BRIEFLY} rounds {brief}."
    figure = _changes(subsidised, "subsidy", by="subsidy_rounds")
    yield Exhibit("What does a subsidy do to giving?", "subsidy", text, figure)


def _baseline(field: str) -> dict[str, float]:
    return {field: NEUTRAL.get(field, 0)}


def _effects(runs: xr.Dataset, field: str, value: float) -> str:
    """What one value does to giving, and how far the others move the mean."""
    mean, spread = (contrast(runs[result], _baseline(field)) for result in GIVING)
    low, high = mean.mean("replication").quantile([0, 1]).to_numpy()
    reach = range_text(Allowed(round(low, 4), round(high, 4)), "points")
    return (
        f"{effect(mean.sel({field: value}), _MEAN)} (the change is {reach} over the values shown) "
        f"and {effect(spread.sel({field: value}), _SPREAD)}"
    )


def _changes(runs: xr.Dataset, field: str, *others: str, by: str | None = None) -> Figure:
    """Giving against the field's neutral value, then other results as they are."""
    results = (*GIVING, *others)
    figure, axes = side_by_side(len(results))
    for result, ax in zip(results, axes, strict=True):
        plot.line(runs, result, field, by=by, baseline=_baseline(field) if result in GIVING else None, ax=ax)
    return figure


def graph_means(values: xr.DataArray) -> xr.DataArray:
    """Each graph's mean, by family. A graph is the unit that repeats, so it takes a replication's place."""
    families = list(dict.fromkeys(values["family"].to_numpy().tolist()))
    means = [select(values, {"family": family}).mean("replication").to_numpy() for family in families]
    return xr.DataArray(means, {"family": families}, ("family", "replication"), name=values.name)


def _networks(runs: Runs) -> Exhibit:
    donations = runs["network_mean_donation"]["mean_donation"]
    polarised = runs["network_polarisation"]["polarisation"].isel(round=-1)
    shown = {"the dictators' mean donation": donations, "polarisation in model C": polarised}
    figure, axes = side_by_side(2)
    clauses = []
    for (what, values), ax in zip(shown.items(), axes, strict=True):
        means = graph_means(values)
        plot.line(means.to_dataset(), str(values.name), "family", ax=ax)
        graphs, each = means.sizes["replication"], values.sizes["replication"]
        head(ax, f"{what}; mean of {graphs} graphs with {each} runs each, and its 95% interval across graphs")
        lowest, *_, highest = means["family"].sortby(means.mean("replication")).to_numpy()
        gap = means.sel(family=highest, drop=True) - means.sel(family=lowest, drop=True)
        clauses.append(
            f"{importance(gap)} {what} (the widest gap, {highest} minus {lowest}, is "
            f"{mean_text(gap, 'points')})"
        )
    opening = f"Where agents hear or see only their neighbours, {DEGREE} on average, the network's shape"
    text = f"{opening} {', and '.join(clauses)}."
    return Exhibit("Does the network's shape matter?", "networks", text, figure)


def _phases(runs: xr.Dataset) -> Exhibit:
    final, x, y = runs["final_susceptibility"], "w_emp_neg", "w_nor_pos"
    rows, columns = "w_nor_neg", "w_emp_pos"
    figure = plot.heatmap(runs, "final_susceptibility", x, y, rows=rows, columns=columns)
    figure.set_size_inches(7.5, 5.5)
    means = final.mean("replication").sortby(rows, ascending=False).transpose(rows, columns, y, x)
    for ax, panel in zip(figure.axes, means.to_numpy().reshape(-1, *means.shape[2:]), strict=False):
        ax.contour(panel, [FEW], colors="white", linewidths=1.2)
    return Exhibit("Where in W does susceptibility change phase?", "phases", boundary(final, x), figure)


def boundary(final: xr.DataArray, along: str) -> str:
    """Where susceptibility dies out along one W, how sharply, and how the other W move that place."""
    edge = crossing(final, along, FEW)
    means = edge.mean("replication")
    others, found = list(map(str, means.dims)), int(means.count())
    if not found:
        return f"Mean susceptibility does not fall through {FEW:g} as {along} grows."

    def at(position: Any) -> str:
        sample = edge.isel(position)
        settings = ", ".join(f"{name} = {short_forms([sample[name].item()])[0]}" for name in others)
        return f"{mean_text(sample)} ({settings})"

    def averaged(values: xr.DataArray) -> str:
        return mean_text(values.mean([name for name in others if name in values.dims]))

    width = averaged(edge - crossing(final, along, 2 * FEW))
    moves = ", ".join(f"{averaged(edge.isel({w: -1}) - edge.isel({w: 0}))} for {w}" for w in others)
    return (
        f"In {found} of {means.size} settings of the other W, susceptibility dies out (the white line) once "
        f"{along} passes a value between {at(means.argmin(others))} and {at(means.argmax(others))}; on "
        f"average, the fall from {2 * FEW:g} to {FEW:g} is spread over {width} of {along}, and taking "
        f"another W from 0 to 1 moves the line by {moves}."
    )
