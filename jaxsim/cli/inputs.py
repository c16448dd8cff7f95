"""The files that a sweep's options name: a table of points and an edge list."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxsim.errors import InputError
from jaxsim.models.public_goods import MAX_LEVELS
from jaxsim.population.network import Network
from jaxsim.tables import read_edges, read_table, row_error, to_numbers


def read_points(path: Path, kind: Any, **reading: Any) -> pd.DataFrame:
    """A row for each point, in the file's order. A column `point`, as in a saved sweep, is only a number."""
    parameters = kind.parameters()
    weights = [name for name, parameter in parameters.items() if parameter.kind == "weights"]
    parts = {f"{name}_{index}": parameters[name] for name in weights for index in range(MAX_LEVELS)}
    table = read_table(path, known=[*parameters, *parts, "point"], **reading)
    points = {}
    for name in table.columns.drop("point", errors="ignore"):
        if name not in parts:
            kind.require_fields([name])
        parameter, values = (parameters | parts)[name], to_numbers(table, name)
        if np.isnan(values).any():
            raise row_error(table, np.isnan(values).argmax(), f"{name} is empty")
        if not (fits := parameter.fits(values)).all():
            raise row_error(table, fits.argmin(), str(parameter.refusal(name, values[fits.argmin()])))
        points[name] = values
    return pd.DataFrame(points)


def read_network(path: Path, agents: int | None, **reading: Any) -> Network:
    """Nodes numbered from 0 or from 1 keep their places. Other labels become agents in sorted order."""
    ends = read_edges(path, **reading).to_numpy()
    numbers = pd.to_numeric(ends.ravel(), errors="coerce")  # R writes node 100000 as 1e+05
    is_numbered = bool((np.isfinite(numbers) & (numbers >= 0) & (numbers == np.floor(numbers))).all())
    ranks, nodes = pd.factorize(numbers if is_numbered else ends.ravel(), sort=True)
    if agents is None:
        if is_numbered and nodes[-1] - nodes[0] >= len(nodes):
            raise InputError(
                f"{path} has {len(nodes):,} nodes, numbered with gaps up to {nodes[-1]:.0f}; "
                "say how many agents there are, with those who have no neighbour (--set agents=N)"
            )
        agents = len(nodes)
    if len(nodes) > agents:
        raise InputError(f"{path} has {len(nodes):,} nodes, but agents is {agents:,}")
    if is_numbered and (nodes[-1] < agents or (nodes[-1] == agents and nodes[0] > 0)):
        ranks = (nodes - (nodes[-1] == agents))[ranks]
    return Network.from_edges(ranks.reshape(-1, 2), agents)
