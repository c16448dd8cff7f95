"""Grouping public goods runs by their course, as Pereda does with R's `hclust` and `cutree`."""

import warnings

import numpy as np
import pandas as pd
import xarray as xr
from scipy.cluster import hierarchy

from jaxsim.analysis.herding import level_shares
from jaxsim.analysis.selection import marks, require_runs, result_of
from jaxsim.checks import check_seed, whole_number
from jaxsim.errors import InputError, JaxsimWarning
from jaxsim.memory import require_memory

MOST_POOLED = 10_000  # runs in one tree, which then takes 0.8 GB
_RUNS_AT_ONCE = 8192
_COMPARED_AT_ONCE = 256  # so that their distances to the sample stay in the processor's cache


def cluster(runs: xr.Dataset, k: int, *, pooled: bool = False, seed: int = 0) -> xr.DataArray:
    """Cut the runs into `k` clusters, by average linkage of Euclidean distances between their level shares.

    Args:
        pooled: cluster the runs of all points together, so that a label means the same at each. Past 10,000
            runs, a sample of that size is clustered, and every other run joins its nearest sampled run.
            Without it, each point is clustered on its own, and labels of different points do not correspond.
        seed: picks that sample.

    Returns:
        A label from 1 for each run, numbered by first appearance in rising replication order, point after
        point. Skipped points hold NaN.

    >>> import jaxsim
    >>> labels = cluster(jaxsim.sweep(jaxsim.PublicGoods(), replications=20), 3)
    >>> labels.dims, int(labels[0]), int(labels.max())
    (('replication',), 1, 3)
    """
    require_runs(runs, "clustering")
    counts = result_of(runs, "counts")
    if "replication" not in counts.dims:
        raise InputError("clusters need the dimension replication")
    check_seed(seed)
    require_memory(2 * counts.nbytes, "the counts to cluster", "select fewer runs")
    course = [dim for dim in ("round", "level") if dim in counts.dims]
    counts = counts.compute().transpose(..., "replication", *course)
    each_run = counts.isel(dict.fromkeys(course, 0), drop=True)
    flat = xr.Variable(
        ("run", *course), counts.to_numpy().reshape(each_run.size, *counts.shape[each_run.ndim :])
    )

    # The runs' places in `flat`, with a row for each point that was run.
    rising = np.argsort(counts["replication"].to_numpy(), kind="stable")
    places = np.arange(each_run.size).reshape(-1, len(rising))[:, rising]
    valid = marks(each_run).get("valid", xr.DataArray(True)).variable.set_dims(each_run.sizes)
    places = places[valid.transpose(*each_run.dims).to_numpy()[..., 0].ravel()]
    if not places.size:
        raise InputError("the selection holds only skipped points")

    labels = np.zeros(each_run.size, int) if places.size == each_run.size else np.full(each_run.size, np.nan)
    for group in [places.ravel()] if pooled else places:
        is_sampled = pooled and len(group) > MOST_POOLED
        whole_number("k", k, 1, MOST_POOLED if is_sampled else len(group))
        labels[group] = (
            _by_sample(flat, group, k, seed) if is_sampled else cut(merges(_shares(flat, group)), k)
        )
    attributes = (
        {"pooled": 1, "clustered_runs": min(places.size, MOST_POOLED), "seed": seed} if pooled else {}
    )
    return xr.DataArray(labels.reshape(each_run.shape), each_run.coords, each_run.dims, "cluster", attributes)


def _shares(counts: xr.Variable, places: np.ndarray) -> np.ndarray:
    shares = level_shares(xr.Dataset({"counts": counts[places]})).to_numpy()
    return _complete(shares).reshape(len(places), -1)


def _complete(shares: np.ndarray) -> np.ndarray:
    if not np.isfinite(shares).all():
        raise InputError("runs with NaN counts cannot be clustered; drop them first")
    return shares


def _by_sample(counts: xr.Variable, places: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Give each run its nearest sampled run's label. The nearest centre would swell the small clusters."""
    sampled = np.sort(np.random.default_rng(seed).choice(len(places), MOST_POOLED, replace=False))
    sample = _shares(counts, places[sampled])
    known, centre = cut(merges(sample), k), sample.mean(0)
    # The nearest s to x has the largest x·s − s·s / 2: one product of matrices, centred to suit float32.
    weights = np.c_[sample - centre, -np.square(sample - centre).sum(1) / 2].T.astype(np.float32)
    nearest = []
    for start in range(0, len(places), _RUNS_AT_ONCE):
        shares = _shares(counts, places[start : start + _RUNS_AT_ONCE])
        terms = np.c_[shares - centre, np.ones(len(shares))].astype(np.float32)
        for part in np.split(terms, range(_COMPARED_AT_ONCE, len(terms), _COMPARED_AT_ONCE)):
            nearest.append((part @ weights).argmax(1))
    labels = known[np.concatenate(nearest)]
    labels[sampled] = known
    message = (
        f"clustered a sample of {MOST_POOLED:,} of the {len(places):,} runs (seed {seed}); "
        "each other run has the label of its nearest sampled run"
    )
    warnings.warn(message, JaxsimWarning, stacklevel=3)
    return pd.factorize(labels)[0] + 1


def merges(shares: np.ndarray) -> np.ndarray:
    """SciPy's linkage matrix for runs along the first axis."""
    runs = len(shares)
    # SciPy holds the distance of every pair twice, in 8 bytes.
    require_memory(8 * runs * runs, f"clustering {runs:,} runs", "select fewer, or use cluster(pooled=True)")
    flat = _complete(shares).reshape(runs, -1)
    return hierarchy.linkage(flat, "average") if runs > 1 else np.empty((0, 4))


def cut(tree: np.ndarray, k: int) -> np.ndarray:
    """Labels from 1 after all but the last k − 1 merges."""
    if not len(tree):
        return np.ones(1, int)
    by_rank = tree.copy()  # a cut by height would give fewer than k clusters where heights tie
    by_rank[:, 2] = np.arange(1, len(tree) + 1)
    return pd.factorize(hierarchy.fcluster(by_rank, len(tree) + 1 - k, "distance"))[0] + 1


def most_typical(shares: np.ndarray) -> int:
    """The position of the run that lies nearest to the mean of all."""
    return int(np.square(shares - shares.mean(0)).reshape(len(shares), -1).sum(1).argmin())
