"""What each type of agent earns in a public goods game."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from jaxsim.errors import InputError
from jaxsim.models.public_goods import TYPES


def earnings(
    runs: xr.Dataset, mpcr: float | Sequence[float], *, endowment: float | None = None
) -> xr.DataArray:
    """An agent's mean earnings, by type and round: endowment − own amount + MPCR × the group's total.

    A run without agents of a type has NaN for it. The coordinate `members` counts them: with
    `random_types`, weight by it to average over people and not over groups.

    Args:
        runs: a public goods sweep with `record=["counts_by_type"]`.
        mpcr: what each member gets for each unit that anyone gives. A list adds the dimension `mpcr`.
        endowment: each agent's, in each round. By default the highest level.

    >>> import jaxsim
    >>> model = jaxsim.PublicGoods(agents=4, free_riders=0.5, cooperators=0.5)
    >>> earnings(jaxsim.sweep(model, record=["counts_by_type"]), 0.4).mean(["replication", "round"]).values
    array([nan, 18.,  8.])
    """
    if not isinstance(runs, xr.Dataset) or "counts_by_type" not in runs:
        raise InputError('earnings needs a public goods sweep with record=["counts_by_type"]')
    if "statistic" in runs.coords:
        raise InputError("earnings needs each run's own counts, which a summary does not keep")
    if runs.sizes.get("type") != len(TYPES) or "level" not in runs.dims:
        raise InputError("earnings needs all the types and levels of a group; select from its result instead")
    rates = np.asarray(mpcr)
    if rates.dtype.kind not in "iuf" or rates.ndim > 1 or not (np.isfinite(rates) & (rates >= 0)).all():
        raise InputError(f"mpcr must be a number of 0 or more, or a list of them; got {mpcr!r}")
    highest = float(runs["level"].max())
    if endowment is None:
        endowment = highest
    if (
        np.asarray(endowment).dtype.kind not in "iuf"
        or np.ndim(endowment)
        or not highest <= endowment < np.inf
    ):
        raise InputError(f"endowment must be at least the highest level, {highest:g}; got {endowment!r}")

    members = runs.counts_by_type.sum("level")
    given = (runs.counts_by_type * runs["level"].astype(float)).sum("level")
    rate = xr.DataArray(rates, {"mpcr": rates}, ["mpcr"] * rates.ndim)
    earned = endowment - given / members.where(members > 0) + given.sum("type") * rate
    return earned.assign_coords(members=members).rename("earnings")
