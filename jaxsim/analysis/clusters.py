"""Grouping public goods runs by their course, as Pereda does with R's `hclust` and `cutree`."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.cluster import hierarchy

from jaxsim.analysis.herding import level_shares
from jaxsim.analysis.selection import result_of
from jaxsim.checks import whole_number
from jaxsim.errors import InputError
from jaxsim.memory import require_memory


def cluster(runs: xr.Dataset, k: int) -> xr.DataArray:
    """Cut the runs into `k` clusters, by average linkage of Euclidean distances between their level shares.

    Returns a label from 1 for each replication, numbered by first appearance in rising replication order.
    Each point of a sweep is clustered on its own, so labels of different points do not correspond.

    >>> import jaxsim
    >>> labels = cluster(jaxsim.sweep(jaxsim.PublicGoods(), replications=20), 3)
    >>> labels.dims, int(labels[0]), int(labels.max())
    (('replication',), 1, 3)
    """
    replications = result_of(runs, "counts").sizes.get("replication", 0)
    if not replications:
        raise InputError("clusters need the dimension replication")
    k = whole_number("k", k, 1, replications)
    shares = level_shares(runs)
    course = [dim for dim in ("round", "level") if dim in shares.dims]
    rising = np.argsort(shares["replication"].to_numpy(), kind="stable")

    def labels(point: np.ndarray) -> np.ndarray:
        return cut(merges(point[rising]), k)[np.argsort(rising)]

    return xr.apply_ufunc(
        labels,
        shares,
        input_core_dims=[["replication", *course]],
        output_core_dims=[["replication"]],
        vectorize=True,
        keep_attrs=False,
    ).rename("cluster")


def merges(shares: np.ndarray) -> np.ndarray:
    """SciPy's linkage matrix for runs along the first axis."""
    runs = len(shares)
    # SciPy holds the distance of every pair twice, in 8 bytes.
    require_memory(8 * runs * runs, f"clustering {runs:,} runs", "select fewer replications")
    if not np.isfinite(shares).all():
        raise InputError("runs with NaN counts cannot be clustered; drop them first")
    return hierarchy.linkage(shares.reshape(runs, -1), "average") if runs > 1 else np.empty((0, 4))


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
