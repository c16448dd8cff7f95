import jax
import networkx as nx
import numpy as np
import pytest
from checks import assert_frequencies, assert_mean
from scipy import stats

import jaxsim
from jaxsim import draws
from jaxsim.variants import LocalView, SharedSample

KEYS = jax.random.split(jax.random.key(1), 5)
FIELDS = {"agents": 30, "free_riders": 0.2, "cooperators": 0.1, "tremble": 0.2, "memory": 2, "sample": 7}


def learned(belief, seen, memory):
    return (belief + seen) / max(1, (belief + seen).sum() / memory)


def test_a_shared_sample_equals_a_plain_loop_on_the_same_draws():
    model = SharedSample(**FIELDS)
    state = model.init(KEYS[0])
    for key in KEYS:
        belief = np.array(state.belief, float)
        state, info = model.step(state, key)
        seen = np.asarray(draws.multinomial(key, "SharedSample.sample", 7, info.counts))
        assert (seen.sum(), info.counts.sum()) == (7, 30)
        np.testing.assert_allclose(state.belief, learned(belief, seen, 2), rtol=1e-6)


@pytest.mark.parametrize("graph", [None, nx.gnm_random_graph(30, 25, seed=2)], ids=["everyone", "network"])
def test_local_views_equal_a_plain_loop_on_the_same_draws(graph):
    model = LocalView(**FIELDS, network=graph)
    state = model.init(KEYS[0])
    types = state.type.tolist()
    assert np.bincount(types).tolist() == [21, 6, 3]
    for key in KEYS:
        beliefs, choices, by_type = np.array(state.belief, float).T, [], np.zeros((3, 6), int)
        for belief, kind, u in zip(
            beliefs, types, draws.uniform(key, "LocalView.choices", 30).tolist(), strict=True
        ):
            chances = 0.8 * [belief / belief.sum(), np.eye(6)[0], np.eye(6)[5]][kind] + 0.2 / 6
            choices.append(np.searchsorted(chances.cumsum(), u))
            by_type[kind, choices[-1]] += 1
        visible = np.zeros((30, 6), np.int32)
        for agent in range(30):
            for other in range(30) if graph is None else graph[agent]:
                visible[agent, choices[other]] += 1
        seen = np.asarray(draws.multinomial(key, "LocalView.samples", 7, visible.T)).T
        expected = [learned(beliefs[i], seen[i], 2) if visible[i].any() else beliefs[i] for i in range(30)]
        state, info = model.step(state, key)
        np.testing.assert_array_equal(info.counts_by_type, by_type)
        np.testing.assert_allclose(state.belief.T, expected, rtol=1e-6)
    assert graph is None or not visible.any(1).all()


def test_types_are_placed_at_random():
    types = np.asarray(jax.vmap(LocalView(**FIELDS).init)(jax.random.split(KEYS[0], 4000)).type)
    assert_frequencies((types == 1).sum(0), np.ones(30))
    assert_mean((types[:, 0] == 1) & (types[:, 1] == 1), stats.hypergeom.pmf(2, 30, 6, 2))


@pytest.mark.parametrize("kind", [SharedSample, LocalView])
def test_a_vast_sample_gives_the_base_models_expected_counts(kind):
    """Without memory, which weighs less against more observations."""
    fields = {"agents": 20, "rounds": 5, "free_riders": 0.2, "prior": (1e-9,) * 6, "memory": 1e-9}
    runs = jaxsim.sweep(kind(**fields, sample=draws.MAX_TRIALS), replications=4000)
    assert_mean(runs.counts, jaxsim.PublicGoods(**fields).expected_counts())
    with pytest.raises(jaxsim.InputError, match=f"{kind.__name__} changes .*observe"):
        kind().expected_counts()


# From a separate float64 implementation, with standard errors of up to 4% on drift and 0.004 on polarisation.
@pytest.mark.study
@pytest.mark.parametrize(
    ("kind", "fields", "drift", "polarisation"),
    [
        (jaxsim.PublicGoods, {"agents": 100}, 0.094, 0.837),
        (jaxsim.PublicGoods, {}, 0.0102, 0.846),
        (SharedSample, {}, 0.075, 0.841),
        (LocalView, {}, 0.0097, 0.845),
        (LocalView, {"sample": 5}, 0.0079, 0.798),
        (LocalView, {"sample": 5, "network": nx.watts_strogatz_graph(1000, 4, 0)}, 0.0047, 0.646),
    ],
)
def test_reference_figures(kind, fields, drift, polarisation):
    def last(preset):
        model = kind.preset(preset, **{"agents": 1000} | fields)
        return jaxsim.sweep(model, replications=1000, record=["drift", "polarisation"]).sel(round=14)

    assert_mean(last("B").drift, drift, 0.04 * drift)
    assert_mean(last("C").polarisation, polarisation, 0.004, rounding=5e-4)
