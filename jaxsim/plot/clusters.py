"""Figures of the clusters that `jaxsim.cluster` finds."""

import math

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.cluster import hierarchy

from jaxsim.analysis.clusters import cut, merges, most_typical
from jaxsim.analysis.herding import level_shares
from jaxsim.analysis.selection import require_runs
from jaxsim.checks import whole_number
from jaxsim.errors import InputError
from jaxsim.plot import public_goods, style
from jaxsim.plot.figure_data import caption
from jaxsim.plot.labels import counted, texts
from jaxsim.plot.panels import head
from jaxsim.plot.public_goods import MEAN_LINE

MOST_CLUSTERS = 24
_MOST_LEAVES = 100


def typical_runs(runs: xr.Dataset, k: int) -> Figure:
    """Draw, for each of `k` clusters, the run that lies nearest to the cluster's mean."""
    shares, _, labels = _clustered(runs, k)
    members = [shares[labels == number] for number in range(1, k + 1)]
    typical = [group[most_typical(group.to_numpy())] for group in members]
    titles = [
        f"Cluster {number} ({counted(len(group), 'run')}): run {run['replication'].item()}"
        for number, (group, run) in enumerate(zip(members, typical, strict=True), 1)
    ]
    return _panel_each(typical, titles, caption(shares, MEAN_LINE))


def cluster_means(runs: xr.Dataset, labels: xr.DataArray) -> Figure:
    """Draw the mean run of each cluster over all points, for labels from `cluster(pooled=True)`."""
    require_runs(runs, "a cluster's mean")
    if labels.ndim > 1 and not labels.attrs.get("pooled"):
        raise InputError("labels of different points correspond only if they come from cluster(pooled=True)")
    shares, labels = xr.align(level_shares(runs).fillna(0), labels, join="exact", copy=False)
    numbers = np.unique(labels.fillna(labels.min())).astype(int)
    whole_number("the number of clusters", len(numbers), 1, MOST_CLUSTERS)
    sizes = [int((labels == number).sum()) for number in numbers]
    means = [
        public_goods.shares_over(
            (xr.dot(shares, labels == number, dim=labels.dims)).to_dataset(name="counts")
        )[0]
        for number in numbers
    ]
    titles = [
        f"Cluster {number} ({counted(size, 'run')})" for number, size in zip(numbers, sizes, strict=True)
    ]
    return _panel_each(means, titles, f"the mean run of each cluster, over all points; {MEAN_LINE}")


def _panel_each(courses: list[xr.DataArray], titles: list[str], text: str) -> Figure:
    k = len(courses)
    columns = 2 if k == 4 else min(k, 3)
    rows = math.ceil(k / columns)
    figure = public_goods.figure_for(rows, columns)
    grid, top = figure.add_gridspec(rows, columns), public_goods.highest(courses)
    for index, (course, title) in enumerate(zip(courses, titles, strict=True)):
        ax = style.panel(figure.add_subplot(grid[index]))
        ax.xaxis.set_visible(index + columns >= k)
        ax.yaxis.set_visible(index % columns == 0)
        image = public_goods.draw_labelled_run(ax, course, top)
        ax.set_title(title, fontsize="small", y=1)
    public_goods.add_colour_bar(image, figure.axes)
    head(figure, text)
    return figure


def gallery(runs: xr.Dataset, k: int, *, examples: int = 5) -> Figure:
    """Draw a row for each of `k` clusters, with its first runs in the order of replication."""
    whole_number("examples", examples, 1, 20)
    shares, _, labels = _clustered(runs, k)
    rows = [shares[labels == number][:examples] for number in range(1, k + 1)]
    columns, top = max(map(len, rows)), max(map(public_goods.highest, rows))
    figure = style.new_figure((1.45 * max(columns, 3) + 2, 1.05 * max(k, 2) + 0.9))
    ax = figure.add_subplot()  # one for all tiles: axes of their own would take several times as long to draw
    for row, members in enumerate(rows):
        for column, run in enumerate(members):
            box = (column, column + 0.94, -row - 0.4, -row + 0.4)
            image = public_goods.draw_run(ax, run, top, box)
            ax.text(
                column, box[3] + 0.02, f"run {run['replication'].item()}", fontsize="x-small", va="bottom"
            )
    sizes = np.bincount(labels)
    ax.set_yticks(-np.arange(k), [f"Cluster {n}\n{counted(sizes[n], 'run')}" for n in range(1, k + 1)])
    ax.tick_params(length=0)
    ax.set(xlim=(-0.03, max(columns, 3)), ylim=(0.55 - k, 0.6), xticks=[], frame_on=False)
    rounds, levels = (" to ".join(texts(shares[dim].to_numpy()[[0, -1]])) for dim in ("round", "level"))
    ax.set_xlabel(f"Each tile: rounds {rounds} across, contributions {levels} upward", fontsize="small")
    public_goods.add_colour_bar(image, [ax])
    head(figure, caption(shares, MEAN_LINE))
    return figure


def dendrogram(runs: xr.Dataset, k: int, *, ax: Axes | None = None) -> Axes:
    """Draw the tree of merges, coloured by its `k` clusters. Of a large tree, only the top 100 branches."""
    shares, tree, labels = _clustered(runs, k)
    if not len(tree):
        raise InputError("a dendrogram needs at least 2 replications")
    colours = [style.PALETTE[(number - 1) % len(style.PALETTE)] for number in range(k + 1)]
    cluster_of = labels.tolist()  # by node: the runs, then the merges
    for first in tree[: len(labels) - k, 0].astype(int):
        cluster_of.append(cluster_of[first])
    drawn = hierarchy.dendrogram(
        tree,
        _MOST_LEAVES,
        "lastp",
        no_plot=True,
        link_color_func=lambda node: colours[cluster_of[node]] if node < len(cluster_of) else style.GREY,
    )
    ax = style.panel(ax, (7.5, 3.2))
    links = np.stack([drawn["icoord"], drawn["dcoord"]], axis=-1)
    ax.add_collection(LineCollection(list(links), colors=drawn["color_list"], linewidths=1))
    leaves = [colours[cluster_of[leaf]] for leaf in drawn["leaves"]]
    places = 5 + 10 * np.arange(len(leaves))  # as SciPy spaces them
    ax.scatter(places, 0 * places, s=8, c=leaves, marker="s", linewidths=0, zorder=3)
    ax.spines["bottom"].set_visible(False)
    ax.set(xticks=[], ylabel="Mean distance between runs")
    ax.set_xlabel("Runs" if len(leaves) == len(labels) else f"{len(labels):,} runs in {len(leaves)} branches")
    if k <= len(style.PALETTE):
        ax.legend(
            [Line2D([], [], color=colour, linewidth=3) for colour in colours[1:]],
            [f"{n} ({counted(size, 'run')})" for n, size in enumerate(np.bincount(labels)[1:], 1)],
            title="Cluster",
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize="small",
            frameon=False,
        )
    head(ax, caption(shares, "average linkage"))
    return ax


def _clustered(runs: xr.Dataset, k: int) -> tuple[xr.DataArray, np.ndarray, np.ndarray]:
    require_runs(runs, "clustering")
    shares = public_goods.shares_over(runs)
    whole_number("k", k, 1, min(len(shares), MOST_CLUSTERS))
    tree = merges(shares.to_numpy())
    return shares, tree, cut(tree, k)
