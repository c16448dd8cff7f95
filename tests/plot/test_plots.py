import dataclasses
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from legibility import assert_legible
from made_up_sweeps import own, skipping, table
from matplotlib import pyplot
from scipy import stats

import jaxsim
from jaxsim import InputError, plot
from jaxsim.sweeps.summaries import summarise

matplotlib.use("agg")
PHASES = {"free_riders": [0, 0.6], "cooperators": [0, 0.5]}
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def goods():
    axes = {"memory": [np.inf, 1, 10], "free_riders": [0, 0.1]}
    return jaxsim.sweep(jaxsim.PublicGoods(levels=(0, 1, 10)), axes, replications=20)


@pytest.fixture(scope="module")
def phases():
    return jaxsim.sweep(jaxsim.PublicGoods(levels=(0, 1, 10)), PHASES, replications=20, skip_invalid=True)


@pytest.fixture(scope="module")
def gifts():
    record = ["susceptibility_nor", "susceptibility_emp", "mean_susceptibility", "donation"]
    axes = {"w_emp_neg": [0, 1 / 3, 1], "free_riders": [0, 0.2]}
    return jaxsim.sweep(jaxsim.Dictator(rounds=30, coupled=False), axes, replications=4, record=record)


def band(ax):
    corners = pd.DataFrame(ax.collections[0].get_paths()[0].vertices)
    return corners.groupby(0)[1].agg(["min", "max"]).to_numpy().T


def test_a_line_shows_the_mean_and_students_interval():
    runs = own(x=[3.0, 0.0, 1.0])
    ax, sample = plot.line(runs, "score", "x"), runs.score.sortby("x").to_numpy()
    np.testing.assert_allclose(ax.lines[0].get_data(), [[0, 1, 3], sample.mean(1)])
    np.testing.assert_allclose(band(ax), stats.ttest_1samp(sample, 0, axis=1).confidence_interval())


def test_a_baseline_pairs_replications():
    runs = own(x=[0, 1, 2])
    low, high = band(plot.line(runs, "score", "x", baseline={"x": 0}))
    paired = stats.ttest_rel(runs.score[2], runs.score[0]).confidence_interval()
    np.testing.assert_allclose([low[0], high[0], low[2], high[2]], [0, 0, *paired], atol=1e-12)


def test_a_baseline_can_be_one_cell():
    runs = own(x=[0, 1, 2], y=[False, True])
    means = runs.score.mean("replication").to_numpy().T
    ax = plot.heatmap(runs, "score", "x", "y", baseline={"x": 2, "y": True})
    np.testing.assert_allclose(ax.images[0].get_array(), means - means[1, 2], atol=1e-12)


def test_a_heatmap_puts_each_value_under_its_labels():
    runs = table(x=[np.inf, 1, 1], y=[1 / 3, 1 / 3, 0])
    ax, means = plot.heatmap(runs, "score", "x", "y"), runs.score.mean("replication").to_numpy()
    np.testing.assert_allclose(ax.images[0].get_array().filled(np.nan), [[means[2], np.nan], means[[1, 0]]])
    assert [tick.get_text() for tick in ax.get_xticklabels() + ax.get_yticklabels()] == ["1", "∞", "0", "1/3"]


def test_panels_share_one_colour_scale_and_hold_what_their_headings_name():
    runs = own(x=[0, 1, 2], y=[0, 1], z=[5, 4], w=[7, 8, 9])
    means = runs.score.mean("replication")
    *panels, bar = plot.suitable(runs.transpose("w", "x", ...))["score_heatmap"]().axes
    assert {ax.images[0].get_clim() for ax in panels} == {(means.min().item(), means.max().item())}
    assert bar.get_ylim() == pytest.approx(panels[0].images[0].get_clim())
    top_right = plot.heatmap(runs, "score", "x", "y", rows="z", columns="w").axes[2]
    assert (top_right.get_title(), top_right.texts[0].get_text()) == ("w = 9", "z = 5")
    np.testing.assert_allclose(top_right.images[0].get_array(), means.sel(z=5, w=9).T)


def test_the_colour_scale_takes_its_ends_and_keeps_no_difference_in_the_middle():
    runs = own(x=[0, 1, 2], y=[0, 1])
    assert plot.heatmap(runs, "score", "x", "y", vmin=0, vmax=2).images[0].get_clim() == (0, 2)
    highest = runs.score.mean("replication").max().item()
    assert plot.heatmap(runs, "score", "x", "y", vmin=-5).images[0].get_clim() == pytest.approx((-5, highest))
    norm = plot.heatmap(runs, "score", "x", "y", baseline={"x": 0}, vmin=-1, vmax=3).images[0].norm
    assert norm([-1, 0, 3]).tolist() == [0, 0.5, 1]


def colour_at(ax, x, y):
    ax.figure.canvas.draw()
    column, row = ax.transData.transform((x, y)).astype(int)
    return matplotlib.colors.to_hex(np.asarray(ax.figure.canvas.buffer_rgba())[-row, column] / 255)


@pytest.mark.parametrize("summary", [False, True])
def test_skipped_points_are_grey_and_counted(summary):
    model = jaxsim.PublicGoods(levels=(0, 1, 10))
    runs = jaxsim.sweep(model, PHASES, replications=20, skip_invalid=True, summary=summary)
    ax = plot.heatmap(runs.isel(round=-1), "polarisation", "free_riders", "cooperators")
    assert colour_at(ax, 1.3, 1.3) == "#cccccc" != colour_at(ax, 0.3, 1.3)
    title = ax.get_title().replace("\n", " ")
    assert "1 skipped point; mean of 20 runs" in title and "NaN" not in title and "valid" not in title
    ax = plot.line(runs.isel(round=-1, cooperators=1), "mean_contribution", "free_riders")
    assert colour_at(ax, 0.6, np.mean(ax.get_ylim())) == "#cccccc"
    panels = plot.contribution_panels(runs, "free_riders", "cooperators").axes
    assert colour_at(panels[1], 3, 1) == "#cccccc" != colour_at(panels[0], 3, 1)


def test_an_axis_called_valid_marks_nothing():
    runs = own(valid=[False, True])
    np.testing.assert_allclose(
        plot.suitable(runs)["score_by_valid"]().lines[0].get_ydata(), runs.score.mean("replication")
    )


def test_points_short_of_their_precision_are_counted():
    summary = summarise(own(x=[0, 1, 2])).assign_coords(precise=("x", [True, False, True]))
    summary.score.loc[0, "runs"] = 3
    title = plot.suitable(summary)["score_by_x"]().get_title().replace("\n", " ")
    assert title.startswith("1 point short of the precision asked for; mean of 3 to 5 runs")


def numbers_in(drawn):
    for ax in drawn.get_figure(root=True).axes:
        yield from (np.ma.filled(image.get_array(), np.nan) for image in ax.images)
        yield from (line.get_xydata() for line in ax.lines)
        yield from (patch.get_path().vertices for patch in ax.patches)


def test_a_summary_gives_the_same_figures_as_its_runs(goods, gifts):
    gifts = gifts.drop_dims("agent")
    for runs, names in [
        (goods, ["contributions", "polarisation_heatmap", "mean_contribution_by_memory"]),
        (gifts.isel(w_emp_neg=2, free_riders=1), ["donations", "decay"]),
    ]:
        whole, reduced = plot.suitable(runs), plot.suitable(summarise(runs))
        assert set(reduced) == {name for name in whole if not name.endswith("between_runs")}
        for name in names:
            for ours, theirs in zip(numbers_in(reduced[name]()), numbers_in(whole[name]()), strict=True):
                np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-7)
    runs = own(x=[0, 1, 2])
    np.testing.assert_allclose(*(band(plot.line(each, "score", "x")) for each in (runs, summarise(runs))))


def test_what_a_summary_cannot_tell_is_refused_or_left_out(goods, gifts):
    summary = summarise(goods).isel(memory=0, free_riders=0)
    for draw in [
        plot.overview,
        lambda runs: plot.gallery(runs, 2),
        lambda runs: plot.suitable(runs, 2)["dendrogram"](),
    ]:
        with pytest.raises(InputError, match="a summary has none"):
            draw(summary)
    with pytest.raises(InputError, match="a summary has none"):
        plot.susceptibilities(summarise(gifts))
    for selected in (summary, summary.sel(statistic="mean")):
        with pytest.raises(InputError, match="mean conformity does not follow"):
            plot.line(selected, "conformity", "round")
    ax = plot.line(summary, "polarisation", "round")
    assert not ax.collections[0].get_paths() and "no interval" in ax.get_title().replace("\n", " ")
    point = gifts.isel(w_emp_neg=0, free_riders=0)
    reduced, whole = plot.beside_engel(summarise(point)), plot.beside_engel(point)
    np.testing.assert_allclose(
        *([bar.get_height() for bar in ax.patches] for ax in (reduced, whole)), rtol=1e-5
    )
    assert whole.collections and not reduced.collections


@pytest.mark.parametrize(
    ("attributes", "axis", "has_band"),
    [
        ({"shared_draws": 0}, "x", True),
        ({"shared_draws": 1}, "x", False),
        ({}, "x", False),
        ({"shared_draws": 0}, "round", False),
    ],
)
def test_a_summary_is_never_shown_as_paired(attributes, axis, has_band):
    runs = own(**{axis: [0, 1]}).transpose(..., *["round"] * (axis == "round")).assign_attrs(attributes)
    ax = plot.line(summarise(runs), "score", axis, baseline={axis: 0})
    first, second = runs.score.transpose(axis, ...).to_numpy()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), [0, second.mean() - first.mean()])
    assert "paired" not in ax.get_title() and bool(ax.collections[0].get_paths()) == has_band
    if has_band:
        margin = np.hypot(stats.sem(first), stats.sem(second)) * stats.t.ppf(0.975, 4)
        np.testing.assert_allclose(np.ptp(band(ax), axis=0), [0, 2 * margin])


def test_names_keep_their_order_and_are_not_joined():
    runs = own(network=NETWORKS)
    ax = plot.line(runs, "score", "network")
    assert [tick.get_text() for tick in ax.get_xticklabels()] == NETWORKS
    np.testing.assert_allclose(ax.lines[0].get_data(), [range(4), runs.score.mean("replication")])
    assert ax.lines[0].get_linestyle() == "None" and len(ax.collections[1].get_segments()) == 4


def test_a_table_crossed_with_axes():
    runs = table({"z": [0, 1, 2]}, x=[1, 0, 1, 0], y=[0, 0, 1, 1])
    means = runs.score.mean("replication").to_numpy()
    right = plot.suitable(runs)["score_heatmap"]().axes[1]
    assert right.get_title() == "y = 1"
    np.testing.assert_allclose(right.images[0].get_array(), means[[3, 2]])
    lines = plot.suitable(runs.isel(point=[0, 3, 2]))["score_by_z"]().lines
    np.testing.assert_allclose([line.get_ydata() for line in lines], means[[0, 2, 3]])
    scattered = table({"z": [0, 1]}, x=np.arange(9) / 9, y=np.arange(9) % 4)
    assert len(plot.suitable(scattered)["score_by_x"]().lines[0].get_xydata()) == 18


def test_columns_that_follow_from_a_grid_are_named_beside_it():
    runs = table(weight=[1, 1, 2, 2], preset=["C", "C", "D", "D"], x=[0, 1, 0, 1])
    ax = plot.suitable(runs)["score_heatmap"]()
    assert {ax.get_xlabel(), ax.get_ylabel()} == {"Preset", "X"} and "also varying: weight" in ax.get_title()


def test_pooled_clusters_are_mapped(phases):
    labels, figures = jaxsim.cluster(phases, 2, pooled=True), plot.suitable(phases, 2)
    share = (labels == 2).mean("replication").where(phases.valid)
    drawn = figures["share_in_cluster_2_heatmap"]().images[0].get_array()
    np.testing.assert_allclose(drawn.filled(np.nan), share.T)
    means = figures["cluster_means"]()
    expected = phases.counts.to_numpy()[labels.to_numpy() == 2].mean(0) / 100
    np.testing.assert_allclose(means.axes[1].images[0].get_array(), expected.T, rtol=1e-5)
    assert_legible(means)
    with pytest.raises(InputError, match="pooled=True"):
        plot.cluster_means(phases, jaxsim.cluster(phases, 2))


def test_a_recorded_measure_is_drawn_without_counts():
    runs = own(x=[0, 1], round=[1, 2]).transpose("x", "replication", "round").rename(score="conformity")
    assert set(plot.suitable(runs)) == {"conformity_by_x", "conformity_by_round"}
    drawn = plot.line(summarise(runs).sel(x=1), "conformity", "round").lines[0].get_ydata()
    np.testing.assert_allclose(drawn, runs.conformity.sel(x=1).mean("replication"))


def test_dots_show_every_point_at_its_own_value():
    runs = own(x=[2.0, 1.0], y=[5, 3, 4])
    cells = runs.score.mean("replication").to_series().reset_index()
    drawn = plot.dots(runs, "score", "x").lines[0].get_xydata()
    np.testing.assert_allclose(sorted(drawn.tolist()), sorted(cells[["x", "score"]].to_numpy().tolist()))


def test_the_caption_says_what_was_selected_and_left_out():
    runs = own(x=[0, 1], y=[0.5, 2]).sel(y=0.5).copy(deep=True)
    runs.score[0, :2] = [np.nan, np.inf]
    ax = plot.line(runs, "score", "x")
    assert "y = 0.5; 2 NaN or infinite values left out" in ax.get_title().replace("\n", " ")
    assert ax.lines[0].get_ydata()[0] == pytest.approx(runs.score[0, 2:].mean().item())
    assert "also varying: y" in plot.line(table(x=[0, 1], y=[2, 3]), "score", "x").get_title()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.line(own(x=[0, 1], y=[0, 2]), "score", "x"), r"also varies over y.*runs.sel\(y=2\)"),
        (lambda: plot.line(table(x=[0, 0], y=[0, 1]), "score", "x"), "select one value of y"),
        (lambda: plot.heatmap(table(x=range(9), y=range(9)), "score", "x", "y"), "do not form a grid"),
        (lambda: plot.line(own(x=[0, 1], y=range(9)), "score", "x", by="y"), "select at most 7"),
        (lambda: plot.line(own(size=[0, 1]), "score", "sise"), "did you mean 'size'"),
        (lambda: plot.line(own(x=[0, 1]), "other", "x"), "they have score"),
        (lambda: plot.line(own(x=[0, 1]), "score", "x", baseline={"x": 5}), "x has no value 5"),
        (lambda: plot.line(own(x=[0, 1]).score, "score", "x"), "must be a dataset"),
        (lambda: plot.line(own(x=[]), "score", "x"), "holds no value"),
        (lambda: plot.heatmap(own(x=[0, 1]), "score", "x", "x"), "must differ"),
        (lambda: plot.heatmap(own(x=[0], y=[0]), "score", "x", "y", vmin=1, vmax=1), "vmin must be below"),
        (lambda: plot.heatmap(own(x=[0], y=[0]), "score", "x", "y", vmax=np.nan), "vmax must be a finite"),
        (lambda: plot.heatmap(own(x=[0], y=[0], z=range(9)), "score", "x", "y", rows="z"), "at most 8"),
        (lambda: plot.heatmap(own(), "score", "x", "y", rows="z", ax=object()), "figure of their own"),
        (lambda: plot.histogram(summarise(own()), "score"), "needs each run, and a summary has none"),
        (lambda: plot.contributions(own()), "no result 'counts'"),
    ],
)
def test_refusals_say_what_to_do_and_open_no_figure(draw, message):
    with pytest.raises(InputError, match=message):
        draw()
    assert not pyplot.get_fignums()


NETWORKS = ["ring of four", "hubs", "small world", "complete graph"]
AWKWARD = {
    "one point": own(),
    "one run": own(1),
    "one replication": own(1, x=[0, 1, 2]),
    "one value": own(x=[0.5], y=[1, 2]),
    "inf and bool": own(memory=[1, 10, np.inf], coupled=[True, False]),
    "uneven": own(agents=[10, 100, 10**4, 10**6], y=[0.100001, 0.100002]),
    "many values": own(x=np.linspace(0, 1, 301), y=np.geomspace(1e-9, 1, 40)),
    "three axes": own(x=[0, 1], y=[0, 1], z=[0, np.inf]),
    "table as grid": table(x=[0, 0, 1, 1], y=[0, 1, 0, 1]),
    "scattered table": table(x=[0.1, 0.5, 0.2], y=[3, 1, 2]),
    "four axes": own(x=range(12), y=[0, 1], z=[0, np.inf], w=np.arange(8) / 7),
    "five axes": own(**{name: [0, 1] for name in "abcde"}),
    "names": own(network=NETWORKS, x=[0, 1]),
    "only names": own(network=NETWORKS),
    "points by axes": table({"network": NETWORKS[:2]}, x=[0.1, 0.5, 0.2], y=[3, 1, 2]),
    "skipped": skipping(own(x=[0, 1], y=[0, 1]), lambda runs: runs.x + runs.y <= 1),
    "summary": summarise(own(x=[0, 1], y=[0, 1])),
    "repeated point": table(x=[1, 1]),
    "all NaN": own(x=[0, 1], y=[0, 1]) * np.nan,
    "NaN point": own() * np.nan,
    "dollars": own(**{"$_$": ["$a^$", "b"]}),
    "long selection": own(x=[0, 1]).assign_coords(dict.fromkeys(jaxsim.Dictator.parameters(), 0.125)),
}


@pytest.mark.parametrize("runs", AWKWARD.values(), ids=AWKWARD)
def test_any_sweep_gets_legible_figures(runs):
    figures = plot.suitable(runs)
    assert figures
    for draw in figures.values():
        assert_legible(draw())


def test_built_in_results_get_legible_figures(goods, gifts):
    for runs, k, expected in [
        (goods, None, {"contributions", "polarisation_heatmap"}),
        (goods.isel(memory=0, free_riders=0), 5, {"overview", "typical_runs", "gallery", "dendrogram"}),
        (goods.isel(memory=0, free_riders=0, replication=[0], round=[0]), None, {"overview"}),
        (gifts, None, {"donations", "converged_heatmap"}),
        (gifts.isel(w_emp_neg=2, free_riders=1), None, {"donations", "decay", "beside_engel"}),
    ]:
        figures = plot.suitable(runs, k)
        assert expected <= set(figures)
        for draw in figures.values():
            assert_legible(draw())


def test_long_headings_stay_apart(gifts):
    runs = gifts.isel(w_emp_neg=[0] * 5, free_riders=[0] * 4, drop=True)
    runs = runs.rename(w_emp_neg="convergence_tolerance", free_riders="susceptibility_max")
    runs = runs.assign_coords(convergence_tolerance=np.arange(5) / 7e4, susceptibility_max=np.arange(4) / 7)
    assert_legible(plot.donation_panels(runs, "susceptibility_max", "convergence_tolerance"))


def test_a_run_is_drawn_with_its_mean_between_uneven_levels(goods):
    run = goods.sel(memory=1, free_riders=0.1, replication=3)
    ax = plot.contributions(run)
    np.testing.assert_allclose(ax.images[0].get_array(), run.counts.T / 100)
    read_off = np.interp(ax.lines[0].get_ydata(), [0, 1, 2], [0, 1, 10])
    np.testing.assert_allclose(read_off, run.mean_contribution, rtol=1e-5)


def test_panels_hold_the_cell_that_their_headings_name(goods):
    top_right = plot.contribution_panels(goods, "memory", "free_riders").axes[1]
    assert (top_right.get_title(), top_right.texts[0].get_text()) == ("free_riders = 0.1", "memory = ∞")
    expected = goods.counts.sel(memory=np.inf, free_riders=0.1).mean("replication").T / 100
    np.testing.assert_allclose(top_right.images[0].get_array(), expected)


def test_cluster_figures_agree_with_the_labels(goods):
    runs = goods.sel(memory=1, free_riders=0)
    labels = jaxsim.cluster(runs, 3)
    for number, ax in enumerate(plot.typical_runs(runs, 3).axes[:3], 1):
        members = runs.counts[labels == number]
        distances = ((members - members.mean("replication")) ** 2).sum(["round", "level"])
        shown = int(ax.get_title().split()[-1])
        assert distances.sel(replication=shown).item() == pytest.approx(distances.min().item())
        np.testing.assert_allclose(ax.images[0].get_array(), members.sel(replication=shown).T / 100)
    firsts = [f"run {run}" for number in (1, 2, 3) for run in np.flatnonzero(labels == number)[:2]]
    assert [text.get_text() for text in plot.gallery(runs, 3, examples=2).axes[0].texts] == firsts
    _, leaves = np.unique(
        plot.dendrogram(runs, 3).collections[1].get_facecolors(), axis=0, return_counts=True
    )
    assert sorted(leaves) == sorted(np.bincount(labels)[1:])


def test_a_large_tree_shows_its_top(goods):
    runs = goods.sel(memory=1, free_riders=0).isel(replication=list(range(20)) * 100)
    ax = plot.dendrogram(runs.assign_coords(replication=range(2000)), 9)
    assert ax.get_xlabel() == "2,000 runs in 100 branches"


def test_the_box_and_the_mean_agree_with_the_agents(gifts):
    runs = gifts.sel(w_emp_neg=1, free_riders=0)
    mean, box = plot.donations(runs).lines
    assert mean.get_xdata()[0] == pytest.approx(runs.donation.mean().item(), rel=1e-5)
    exact = np.nanquantile(runs.donation, [0.05, 0.25, 0.5, 0.75, 0.95])
    drawn = np.unique(box.get_xdata())[:5]
    np.testing.assert_array_equal(drawn // 0.05, exact // 0.05)


@pytest.mark.parametrize(("spread", "is_shown"), [(0.049, False), (0.051, True)])
def test_spread_is_shown_past_five_percent_of_the_mean(gifts, spread, is_shown):
    runs = gifts.isel(w_emp_neg=0, free_riders=0, replication=[0, 1, 2])
    runs = runs.assign(mean_donation=("replication", 0.4 * (1 + spread * np.array([-1, 0, 1]))))
    assert bool(plot.donations(runs).collections) == is_shown


def test_donations_go_to_engels_nearest_tenth(gifts):
    runs = gifts.sel(w_emp_neg=1, free_riders=0.2)
    model = [bar.get_height() for bar in plot.beside_engel(runs).patches[:11]]
    tenths = np.floor(10 * runs.donation.to_numpy().ravel().astype(float) + 0.5)
    np.testing.assert_allclose(model, [(tenths == tenth).mean() for tenth in range(11)], atol=1e-6)


def test_the_scatter_is_the_first_runs_agents(gifts):
    runs = gifts.sel(w_emp_neg=0, free_riders=0)
    expected = [runs.susceptibility_emp[0], runs.susceptibility_nor[0]]
    np.testing.assert_allclose(plot.susceptibilities(runs).lines[0].get_data(), expected)


def test_decay_names_its_fit():
    runs = own(round=range(30))
    runs = runs.assign(score=0 * runs.score + 2 * np.exp(-runs["round"] / 4))
    assert plot.decay(runs, "score").get_legend().texts[1].get_text() == "2 exp(−0.25 t), R² = 1.000"


def test_drawing_on_given_axes_opens_no_figure(goods):
    figure = matplotlib.figure.Figure()
    ax = figure.add_subplot()
    assert plot.line(goods.sel(free_riders=0), "polarisation", "round", by="memory", ax=ax) is ax
    assert len(ax.lines) == 3 and not pyplot.get_fignums()


def test_no_global_setting_changes(tmp_path):
    program = """if True:
        import matplotlib, xarray
        before = dict(dict.items(matplotlib.rcParams))
        from jaxsim import plot
        assert dict(dict.items(matplotlib.rcParams)) == before
        plot.save(plot.histogram(xarray.Dataset({"a": ("replication", [1, 2])}), "a"), "a.pdf")
        changed = {name for name, value in dict.items(matplotlib.rcParams) if value != before[name]}
        assert changed <= {"backend"}, changed
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()


def test_save_keeps_an_existing_file(tmp_path):
    (tmp_path / "b.png").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        plot.save(plot.histogram(own(), "score"), tmp_path / "a.png", tmp_path / "b.png")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"b.png": "mine"}


@pytest.mark.filterwarnings("ignore::jaxsim.JaxsimWarning")
@pytest.mark.parametrize("ending", [".nc", ".csv"])
def test_the_command_draws_a_saved_sweep(cli, tmp_path, goods, ending):
    jaxsim.save(goods, tmp_path / f"runs{ending}")
    assert cli(f"plot runs{ending} --select memory=inf --select free_riders=1/10 --clusters 2").status == 0
    files = {file.name for file in (tmp_path / "runs_figures").iterdir()}
    assert {"contributions.png", "contributions.pdf", "gallery.png", "polarisation_by_round.pdf"} <= files


@dataclasses.dataclass(frozen=True)
class Watched(jaxsim.Dictator):
    @jaxsim.result()
    def highest(self, state):
        return state.aspiration.max()


@pytest.mark.filterwarnings("ignore::jaxsim.JaxsimWarning")
def test_the_command_draws_a_subclass_on_named_networks(cli, tmp_path):
    ring = np.c_[np.arange(20), (np.arange(20) + 1) % 20]
    networks = {"ring": jaxsim.Network.from_edges(ring, 20), "1": jaxsim.Network.from_edges(ring[:15], 20)}
    axes = {"network": networks, "w_emp_neg": [0, 1]}
    runs = jaxsim.sweep(Watched(agents=20, rounds=3), axes, replications=5)
    summary = summarise(runs)
    for file, saved in [("own.nc", summary), ("own.csv", runs), ("summary.csv", summary)]:
        jaxsim.save(saved[["highest"]], tmp_path / file)
        assert cli(f"plot {file} --format png --overwrite").out.endswith(
            ": highest_heatmap, highest_by_w_emp_neg\n"
        )
        assert cli(f"plot {file} --format png --overwrite --select network=1").out.endswith(
            ": highest_by_w_emp_neg\n"
        )
    assert_legible(plot.suitable(summary)["donations"]())


def test_the_command_loses_nothing(cli, refused, tmp_path, goods):
    jaxsim.save(own(x=[0, 1]), tmp_path / "own.nc")
    jaxsim.save(goods, tmp_path / "goods.nc")
    assert "not empty" in refused("plot own.nc --out .")
    assert "x has no value 7" in refused("plot own.nc --select x=7")
    assert "unknown format 'gif'" in refused("plot own.nc --format gif")
    assert "k must be a whole number from 1 to 24" in refused("plot goods.nc --clusters 25")
    assert "does not exist" in refused("plot none.nc")
    assert cli("plot own.nc --out . --overwrite --format svg --select replication=2").status == 0
    assert {file.name for file in tmp_path.iterdir()} == {"own.nc", "goods.nc", "score_by_x.svg"}
