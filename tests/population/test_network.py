import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
import xarray as xr
from checks import assert_frequencies, assert_mean
from scipy import sparse

import jaxsim
from jaxsim import Dictator, InputError, Network, population


def test_every_form_of_a_graph_gives_the_same_network():
    edges = [(3, 1), (0, 1), (2, 2), (1, 3)]
    graph = nx.Graph(edges)
    expected = Network.from_edges(edges, 4)
    assert (expected.offsets.tolist(), expected.neighbours[:-1].tolist()) == ([0, 1, 3, 3, 4], [1, 0, 3, 1])
    for form in (graph, nx.MultiGraph(edges), nx.to_scipy_sparse_array(graph, range(4)), expected.to_json()):
        assert Dictator(agents=4, peers=1, network=form).network == expected


def test_neighbours_are_heard_uniformly_and_the_isolated_hear_nobody():
    network = Network.from_edges([(0, 2), (0, 5), (0, 6), (2, 3)], 8)

    def hear(key):
        return population.hear_neighbours(jnp.arange(8.0), jnp.arange(8), 3, network, key, 1).all()

    heard = np.asarray(jax.jit(jax.vmap(hear))(jax.random.split(jax.random.key(0), 4000)))
    pairs = heard[:, :2, 0].astype(int) @ [8, 1]
    neighbours = np.isin(np.arange(8), [2, 5, 6]) * 1.0
    assert_frequencies(np.bincount(pairs, minlength=64), np.outer(neighbours, neighbours))
    assert np.isnan(heard[..., [1, 4, 7]]).all()


def test_padding_leaves_a_graph_as_it_is():
    network = Network.convert(nx.cycle_graph(5))
    padded = network.padded(40)
    assert (padded, hash(padded), padded.edges, padded.neighbours.size) == (network, hash(network), 5, 40)


@pytest.mark.study
def test_a_complete_graph_gives_the_default_mean_donation():
    plain, linked = (
        jaxsim.sweep(Dictator(agents=400, network=network), replications=300).mean_donation
        for network in (None, nx.complete_graph(400))
    )
    assert_mean(linked - plain, 0)


def test_a_grid_on_a_network_equals_its_cells_alone():
    model = Dictator(agents=60, rounds=20, network=nx.cycle_graph(60))
    options = {"replications": 2, "record": ["aspiration"], "shared_draws": True}
    grid = jaxsim.sweep(model, {"w_nor_pos": np.linspace(0, 1, 9)}, **options)
    alone = jaxsim.sweep(model, {"w_nor_pos": [0.5]}, **options)
    xr.testing.assert_allclose(grid.sel(w_nor_pos=[0.5]), alone, atol=1e-6)


def test_memory_grows_with_the_edges():
    ring = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(10**6, 10**6))
    assert sum(leaf.nbytes for leaf in jax.tree.leaves(Network.convert(ring))) < 13 * 10**6


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (nx.path_graph(8), "8 nodes, but agents is 6"),
        (nx.path_graph(6, nx.DiGraph), "undirected"),
        (sparse.eye_array(6, k=1), "undirected"),
        (sparse.csr_array(np.full((6, 6), 2)), "unweighted"),
        (sparse.csr_array((6, 5)), "square"),
        ([(0, 1)], "SciPy sparse matrix or a NetworkX graph"),
    ],
)
def test_unfit_networks_are_refused(network, message):
    with pytest.raises(InputError, match=message):
        Dictator(agents=6, network=network)
