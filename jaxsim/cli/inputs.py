"""The files that a sweep's options name: a table of points and a network."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxsim.errors import InputError
from jaxsim.models.public_goods import MAX_LEVELS
from jaxsim.population.network import Network
from jaxsim.tables import ENCODING, graphs, read_table, row_error, to_numbers
from jaxsim.tables.edges import MOST_NODES, read_edges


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


def read_network(
    path: Path,
    agents: int | None,
    header: bool | None = None,
    drop_weights: bool = False,
    encoding: str = ENCODING,
) -> Network:
    """Nodes become agents in sorted order. Numbers from 0 or 1 keep their places if `agents` has room."""
    if path.suffix.lower() in graphs.ENDINGS:
        ends, stated = graphs.read_graph(path, drop_weights=drop_weights, encoding=encoding)
    else:
        ends, stated = read_edges(path, header=header, drop_weights=drop_weights, encoding=encoding)
    ranks, nodes = pd.factorize(ends.ravel(), sort=True)
    least = max(len(nodes), stated or 0)
    agents = least if agents is None else agents
    if least > agents:
        raise InputError(f"{path} has {least:,} nodes, but agents is {agents:,}")
    if agents > MOST_NODES:
        raise InputError(f"a network may have {MOST_NODES:,} nodes; {path} would have {agents:,}")
    is_numbered = ends.size and ends.dtype != object
    if is_numbered and (nodes[-1] < agents or (nodes[-1] == agents and nodes[0] > 0)):
        ranks = (nodes - (nodes[-1] == agents))[ranks]
    return Network.from_edges(ranks.reshape(-1, 2), agents)
