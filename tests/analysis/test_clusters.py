import itertools

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from made_up_sweeps import skipping
from scipy.spatial import distance

import jaxsim
from jaxsim import InputError
from jaxsim.analysis import clusters
from jaxsim.analysis.herding import drift, polarisation
from jaxsim.papers.public_goods.claims import PUBLISHED_DRIFT, PUBLISHED_POLARISATION
from jaxsim.sweeps.summaries import summarise


def published(folder, preset, agents):
    """The author's runs, in her order: replication 100 first."""
    table = pd.read_csv(folder / f"pereda_runs/{preset}_{agents}.csv")
    table = table.rename(columns={"replicationNumber": "replication", "contribution": "level"})
    counts = (table.set_index(["replication", "round", "level"]).frequency * agents).round().astype(int)
    return counts.to_xarray().to_dataset(name="counts").sel(replication=table.replication.unique())


def made_up(*shape):
    counts = np.random.default_rng(0).multinomial(10_000, [1 / 6] * 6, (*shape, 14))
    return xr.Dataset({"counts": (("axis", "replication", "round", "level")[-counts.ndim :], counts)})


@pytest.mark.parametrize(
    ("preset", "agents", "sizes"),
    [
        ("A", 100, [31, 32, 11, 21, 3, 2]),
        ("A", 1000, [99, 1]),
        ("C", 100, [86, 6, 2, 6]),
        ("C", 1000, [81, 17, 1, 1]),
    ],
)
def test_the_authors_runs_give_her_sizes_in_her_order(outside_data, preset, agents, sizes):
    runs = published(outside_data, preset, agents)
    labels = jaxsim.cluster(runs, len(sizes))
    assert np.bincount(labels)[1:].tolist() == sizes
    assert labels.sortby("replication").equals(jaxsim.cluster(runs.sortby("replication"), len(sizes)))


def test_the_report_quotes_the_authors_runs(outside_data):
    for case, quoted in PUBLISHED_POLARISATION.items():
        assert round(polarisation(published(outside_data, *case)).sel(round=14).mean().item(), 3) == quoted
    assert round(drift(published(outside_data, "A", 100)).sel(round=14).mean().item(), 3) == PUBLISHED_DRIFT


def test_every_cut_agrees_with_plain_average_linkage():
    runs = made_up(12)
    points = runs.counts.to_numpy().reshape(12, -1)
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    groups = [[run] for run in range(12)]
    for k in range(12, 0, -1):
        labels = jaxsim.cluster(runs, k).to_numpy()
        assert [np.flatnonzero(labels == n).tolist() for n in range(1, k + 1)] == sorted(groups)
        if k > 1:
            a, b = min(itertools.combinations(groups, 2), key=lambda pair: distances[np.ix_(*pair)].mean())
            groups = [sorted(a + b), *(group for group in groups if group not in (a, b))]


def test_identical_runs_still_give_k_clusters():
    assert set(jaxsim.cluster(made_up(1).isel(replication=[0] * 6), 4).values) == {1, 2, 3, 4}
    assert jaxsim.cluster(made_up(1), 1).values.tolist() == [1]


def test_each_point_is_clustered_on_its_own():
    runs = made_up(2, 20)
    assert jaxsim.cluster(runs, 3).isel(axis=1).equals(jaxsim.cluster(runs.isel(axis=1), 3))


@pytest.mark.filterwarnings("error")
def test_pooled_labels_are_those_of_all_runs_in_one_row():
    runs = made_up(3, 20)
    labels = jaxsim.cluster(runs, 4, pooled=True)
    assert labels.dims == ("axis", "replication") and labels.clustered_runs == 60
    np.testing.assert_array_equal(labels.to_numpy().ravel(), jaxsim.cluster(made_up(60), 4))


@pytest.mark.parametrize("pooled", [False, True])
def test_skipped_points_get_no_label(pooled):
    runs = made_up(3, 20).assign_coords(axis=["ring", "hubs", "none"])
    labels = jaxsim.cluster(skipping(runs, lambda runs: runs.axis != "hubs"), 4, pooled=pooled)
    assert labels.sel(axis="hubs").isnull().all()
    np.testing.assert_array_equal(labels[[0, 2]], jaxsim.cluster(runs.isel(axis=[0, 2]), 4, pooled=pooled))


def test_past_the_limit_runs_join_their_nearest_sampled_run(monkeypatch, tmp_path):
    monkeypatch.setattr(clusters, "MOST_POOLED", 200)
    monkeypatch.setattr(clusters, "_RUNS_AT_ONCE", 700)
    axes = {"tremble": [0, 0.2]}
    runs = jaxsim.sweep(jaxsim.PublicGoods(agents=300), axes, replications=800, out=tmp_path / "runs.zarr")
    with pytest.warns(jaxsim.JaxsimWarning, match="a sample of 200 of the 1,600 runs"):
        labels, again, other = (jaxsim.cluster(runs, 6, pooled=True, seed=seed) for seed in (3, 3, 4))
    assert labels.identical(again) and not labels.equals(other) and labels.clustered_runs == 200

    flat = runs.counts.to_numpy().reshape(1600, -1)
    sample = flat[np.sort(np.random.default_rng(3).choice(1600, 200, replace=False))]
    known, squares = (
        clusters.cut(clusters.merges(sample / 300), 6),
        distance.cdist(flat, sample, "sqeuclidean"),
    )
    is_clear = np.diff(np.sort(squares)[:, :2])[:, 0] > 0
    found, expected = labels.to_numpy().ravel(), known[squares.argmin(1)]
    np.testing.assert_array_equal(*(pd.factorize(each[is_clear])[0] for each in (found, expected)))
    assert pd.unique(found).tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.study
def test_ten_thousand_runs():
    runs = made_up(10_000).isel(round=[0, 1])
    runs.counts[::4] += [500, -100, -100, -100, -100, -100]
    np.testing.assert_array_equal(jaxsim.cluster(runs, 2), np.where(np.arange(10_000) % 4, 2, 1))


@pytest.mark.parametrize(
    ("runs", "k", "message"),
    [
        (made_up(5), 6, "k must be a whole number from 1 to 5"),
        (summarise(made_up(5)), 2, "a summary has none"),
        (made_up(5), 0, "k must be"),
        (made_up(5), 2.5, "k must be"),
        (made_up(5).isel(replication=0), 1, "dimension replication"),
        (made_up(5).rename(counts="other"), 2, "no result 'counts'; they have other"),
        (made_up(5).where(lambda runs: runs.replication > 0), 2, "NaN"),
        (
            made_up(1).isel(round=[0], replication=[0] * 10**6),
            2,
            "clustering 1,000,000 runs would take 8,000",
        ),
    ],
)
def test_refusals(runs, k, message):
    with pytest.raises(InputError, match=message):
        jaxsim.cluster(runs, k)
