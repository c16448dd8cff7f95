"""Networks in GML, GraphML and Pajek files, as NetworkX reads them."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from jaxsim.errors import InputError, JaxsimWarning
from jaxsim.tables.edges import DROP_WEIGHTS, MOST_NODES, NO_TIE, Edges
from jaxsim.tables.opening import ENCODING, damage_refused, opened

ENDINGS = (".gml", ".graphml", ".net")


def read_graph(source: Path, *, drop_weights: bool = False, encoding: str = ENCODING) -> Edges:
    """Nodes are numbered from 0: in the order of their ids if those are numbers, and else in the file's."""
    with opened(source, encoding) as path:
        graph = _parsed(path, encoding)
    for one, other, attributes in graph.edges(data=True):
        weights = [value for name, value in attributes.items() if name.lower() in ("weight", "value")]
        for weight in weights * (one != other):
            edge = f"{path}: the edge from {one} to {other} has the weight {weight}"
            if weight in (0, "0"):
                raise InputError(f"{edge}, {NO_TIE}")
            if weight not in (1, "1") and not drop_weights:
                raise InputError(f"{edge}; {DROP_WEIGHTS}")
    if graph.is_directed() and any(not graph.has_edge(other, one) for one, other in graph.edges()):
        warnings.warn(
            f"{path} is directed; each of its edges now links both ways", JaxsimWarning, stacklevel=2
        )
    nodes = sorted(graph, key=int) if all(str(node).isdecimal() for node in graph) else graph
    place = {node: index for index, node in enumerate(nodes)}
    ends = np.array([(place[one], place[other]) for one, other in graph.edges()], int)
    return Edges(ends.reshape(-1, 2), len(graph))


def _parsed(path: Path, encoding: str) -> Any:
    import networkx as nx

    ending = path.suffix.lower()
    text = "" if ending == ".graphml" else path.read_text(encoding)  # XML states its own encoding
    with damage_refused(path):
        if ending == ".graphml":
            return nx.read_graphml(path)
        if ending == ".net":
            return _pajek(text)
        # Published files repeat edges without declaring it, and their labels may be absent or repeat too.
        return nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label="id")


def _pajek(text: str) -> Any:
    """NetworkX needs a line for each vertex, merges those with one label, and misreads other sections."""
    import networkx as nx

    found = re.findall(r"(?ms)^\s*\*(\w+)([^\n]*)(.*?)(?=^\s*\*|\Z)", re.sub(r"(?m)^\s*%.*", "", text))
    sections = [(kind.lower(), rest, body) for kind, rest, body in found if kind.lower() != "network"]
    if not sections or sections[0][0] != "vertices":
        raise ValueError("a Pajek network starts with *Vertices")
    vertices = int(sections[0][1].split()[0])
    if vertices > MOST_NODES:
        raise ValueError(f"it has over {MOST_NODES:,} vertices")
    ties = [(kind, body) for kind, _, body in sections[1:] if body.strip()]
    kinds = [kind for kind, _ in ties]
    if kinds != ["matrix"] and (other := set(kinds) - {"edges", "arcs"}):
        raise ValueError(f"it has a section *{min(other)}; save the network with *Edges alone")
    graph = nx.parse_pajek(
        [
            f"*vertices {vertices}",
            *(f"{vertex} {vertex}" for vertex in range(1, vertices + 1)),
            f"*{min(kinds, default='edges')}",
            *(line for _, body in ties for line in body.splitlines() if line.strip()),
        ]
    )
    if len(graph) > vertices:
        raise ValueError(f"an edge names a vertex beyond its {vertices:,}")
    return graph
