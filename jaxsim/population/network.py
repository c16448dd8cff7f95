"""An undirected graph on the agents, held as lists of neighbours."""

import base64
import dataclasses
from typing import Any, Self

import jax
import numpy as np

from jaxsim.errors import InputError


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Network:
    """Agent i's neighbours are `neighbours[offsets[i]:offsets[i + 1]]`, in rising order."""

    offsets: Any  # int32[agents + 1]
    neighbours: Any  # int32[2 × edges], then one spare 0 or more: an isolated agent's look-up is in bounds

    @property
    def agents(self) -> int:
        return self.offsets.shape[-1] - 1

    @property
    def edges(self) -> int:
        return int(self.offsets[-1]) // 2

    def padded(self, size: int) -> Self:
        """The same graph with `neighbours` of this size. Graphs of one size share a compiled program."""
        neighbours, used = np.zeros(size, np.int32), 2 * self.edges
        neighbours[:used] = self.neighbours[:used]
        return dataclasses.replace(self, neighbours=neighbours)

    def require_agents(self, agents: int) -> None:
        """Refuse a population of another size."""
        if self.agents != agents:
            raise InputError(f"network has {self.agents} nodes, but agents is {agents}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.offsets.shape)

    @classmethod
    def from_edges(cls, edges: Any, agents: int) -> Self:
        """Build from pairs of agents numbered from 0. Direction, repeats and self-loops are ignored."""
        pairs = np.asarray(edges)
        if pairs.size and (pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iuf"):
            raise InputError("network edges must be pairs of agent numbers")
        if (bad := (pairs < 0) | (pairs >= agents) | (pairs != np.floor(pairs))).any():
            raise InputError(f"network names agent {pairs[bad][0]}, but agents run from 0 to {agents - 1}")
        first, second = pairs.reshape(-1, 2).astype(np.int64).T
        links = np.concatenate([first * agents + second, second * agents + first])
        links = np.sort(links[np.tile(first != second, 2)])
        owners, neighbours = np.divmod(links[np.diff(links, prepend=-1) > 0], agents)
        if neighbours.size >= 2**31 - 1:
            raise InputError("network must have fewer than 2³⁰ edges")
        offsets = np.searchsorted(owners, np.arange(agents + 1))
        return cls(offsets.astype(np.int32), np.append(neighbours, 0).astype(np.int32))

    @classmethod
    def convert(cls, graph: Any) -> Self:
        """Accept a SciPy sparse adjacency matrix, a NetworkX graph, or the output of `to_json`."""
        if isinstance(graph, cls):
            return graph
        if isinstance(graph, dict) and graph.keys() == {"offsets", "neighbours"}:
            return cls(**{name: np.frombuffer(base64.b64decode(text), "<i4") for name, text in graph.items()})
        if hasattr(graph, "tocsr"):
            return cls._from_adjacency(graph.tocsr())
        if hasattr(graph, "is_directed"):
            return cls._from_networkx(graph)
        raise InputError(
            f"network must be a SciPy sparse matrix or a NetworkX graph; got {type(graph).__name__}"
        )

    def to_json(self) -> dict[str, str]:
        arrays = {
            name: np.asarray(array, "<i4") for name, array in vars(self.padded(2 * self.edges + 1)).items()
        }
        return {name: base64.b64encode(array.tobytes()).decode() for name, array in arrays.items()}

    @classmethod
    def _from_adjacency(cls, matrix: Any) -> Self:
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"network must be a square matrix; got shape {matrix.shape}")
        entries = matrix.tocoo()
        if not np.isin(entries.data[entries.row != entries.col], (0, 1)).all():
            raise InputError("network must be unweighted; pass `matrix != 0` to ignore the weights")
        if (matrix != matrix.T).nnz:
            raise InputError("network must be undirected; pass `(matrix + matrix.T) != 0` to link both ways")
        return cls.from_edges(np.column_stack(matrix.nonzero()), matrix.shape[0])

    @classmethod
    def _from_networkx(cls, graph: Any) -> Self:
        if graph.is_directed():
            raise InputError("network must be undirected; pass `graph.to_undirected()` to link both ways")
        if any(weight != 1 and one != other for one, other, weight in graph.edges(data="weight", default=1)):
            raise InputError("network must be unweighted; remove the `weight` attribute from its edges")
        # Nodes 0 … n − 1 are those agents, in whatever order they were added. Other labels go by that order.
        nodes = range(len(graph)) if set(graph) == set(range(len(graph))) else graph
        agent = {node: index for index, node in enumerate(nodes)}
        return cls.from_edges([(agent[one], agent[other]) for one, other in graph.edges()], len(graph))
