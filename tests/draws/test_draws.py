import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from checks import LEAST_P, assert_frequencies, assert_mean
from jax.extend.random import threefry_2x32
from scipy import stats

import jaxsim
from jaxsim import draws
from jaxsim.draws import bits, permutations, sorting

KEY = jax.random.key(2027)


def test_with_20_rounds_the_generator_is_jaxs_own():
    index = np.arange(9, dtype=np.uint32)
    counters = np.concatenate([np.full(9, 5, np.uint32), index])
    expected = threefry_2x32(jax.random.key_data(KEY), counters)
    np.testing.assert_array_equal(np.concatenate(bits.jaxs_threefry(*bits.source(KEY, 5), index)), expected)


@pytest.mark.parametrize("make", [jax.random.PRNGKey, lambda seed: jax.random.key(seed, impl="rbg")])
def test_other_kinds_of_key_work(make):
    first, second = (draws.uniform(make(seed), 1, 10_000) for seed in (0, 1))
    assert stats.kstest(first, "uniform").pvalue > LEAST_P
    assert stats.pearsonr(first, second).pvalue > LEAST_P


def test_noise_is_gaussian_and_independent():
    first, second = map(np.asarray, draws.normal_pair(KEY, 1, 2_000_000))
    edges = np.concatenate([[-np.inf], np.linspace(-4.5, 4.5, 91), [np.inf]])
    for sample in (first, second):
        assert_frequencies(np.histogram(sample, edges)[0], np.diff(stats.norm.cdf(edges)))
    assert_mean(first * second, 0)
    assert_mean(first**2 * second**2, 1)


@pytest.mark.parametrize("bound", [1, 3, 1000, draws.MAX_TRIALS])
def test_below_is_the_exact_product_of_a_64_bit_fraction(bound):
    high, low = (word.tolist() for word in bits.words(KEY, 1, np.arange(5000)))
    expected = [(bound * (a << 32 | b)) >> 64 for a, b in zip(high, low, strict=True)]
    assert draws.below(KEY, 1, jnp.full(5000, bound)).tolist() == expected


def test_every_order_of_five_is_equally_likely():
    orders = jax.jit(jax.vmap(lambda key: draws.shuffle(key, 1, 5)))(jax.random.split(KEY, 120_000))
    found, counts = np.unique(np.asarray(orders), axis=0, return_counts=True)
    assert found.tolist() == [list(order) for order in itertools.permutations(range(5))]
    assert_frequencies(counts, np.ones(120))


def test_the_largest_shuffle_is_uniform():
    size = draws.MAX_TRIALS
    order = np.asarray(jax.jit(lambda key: draws.shuffle(key, 1, size))(KEY))
    np.testing.assert_array_equal(np.asarray(draws.invert(order))[order], np.arange(size))
    for first, second in [(np.arange(size), order), (order[:-1], order[1:])]:
        table = np.bincount(first * 50 // size * 50 + second * 50 // size).reshape(50, 50)
        assert stats.chi2_contingency(table).pvalue > LEAST_P


@pytest.mark.parametrize("size", [1, 2, 5, 1000, 2**16, 2**16 + 1])
def test_every_device_shuffles_as_fisher_and_yates(size):
    shuffles = min(500, 140_000 // size)
    words = np.random.default_rng(size).integers(2**32, size=(3, shuffles, 1), dtype=np.uint32)
    in_turn, in_parallel = (
        jax.jit(lambda words, swap=swap: swap(*jnp.tile(words, size))[0])(words)
        for swap in (permutations._in_turn, permutations._in_parallel)
    )
    np.testing.assert_array_equal(in_parallel, in_turn)

    high, low = (word.tolist() for word in bits.threefry(*words[:, -1], np.arange(size, dtype=np.uint32)))
    fractions, order = [a << 32 | b for a, b in zip(high, low, strict=True)], []
    for item in range(size):
        at = item % ((size + 1) // 2) if size <= 2**16 else item
        place, fractions[at] = divmod(fractions[at] * (item + 1), 2**64)
        order.append(item)
        order[item], order[place] = order[place], item
    assert in_turn[-1].tolist() == order


@pytest.mark.parametrize("size", [40, 2**16 + 1])
def test_the_parallel_shuffle_follows_the_longest_chain_that_it_allows_for(size, monkeypatch):
    chain = min(size, permutations.longest_chain(size) + 1)
    items = np.arange(size, dtype=np.uint32)
    places = np.stack([0 * items, items, np.where(items < chain, np.maximum(items, 1) - 1, items)])
    monkeypatch.setattr(
        permutations, "_drawn_places", lambda _, axis: jnp.asarray(places if axis else places.T)
    )
    in_turn, in_parallel = (swap(places)[0] for swap in (permutations._in_turn, permutations._in_parallel))
    np.testing.assert_array_equal(in_parallel, in_turn)


@pytest.mark.parametrize("shape", [(2,), (5000,), (3, 7, 40)])
@pytest.mark.parametrize("coarseness", [0, 22, 30], ids=["random", "with ties", "crowded"])
def test_sorting_words_by_buckets_is_a_stable_sort(shape, coarseness):
    keys = np.random.default_rng(0).integers(2**32, size=shape, dtype=np.uint32) >> coarseness << coarseness
    np.testing.assert_array_equal(sorting.order_of_words(keys)[0], np.argsort(keys, kind="stable"))


def test_a_choice_follows_its_weights():
    weights = np.float32([0, 2, 0, 1e-3, 5, 0])
    chosen = draws.choice(KEY, 1, jnp.tile(weights[:, None], 400_000))
    assert_frequencies(np.bincount(chosen, minlength=6), weights.astype(float))


def test_each_column_gets_its_own_multinomial():
    counts = np.asarray(draws.multinomial(KEY, 1, 30, jnp.ones((2, 50_000))))[0]
    assert_frequencies(np.bincount(counts, minlength=31), stats.binom.pmf(np.arange(31), 30, 0.5))
    assert_mean((counts[1:] - 15) * (counts[:-1] - 15), 0)


@pytest.mark.parametrize("trials", [3, 150, 10**6])
def test_an_option_without_weight_gets_nothing_whatever_the_other_columns_hold(trials):
    weights = np.random.default_rng(0).multinomial(4, np.ones(6) / 6, 5000).T.astype(np.float32)
    counts = np.asarray(jax.jit(draws.multinomial, static_argnums=1)(KEY, 1, trials, weights))
    assert not counts[weights == 0].any()
    assert_mean((counts - trials * weights / 4).T, 0)


def test_numbered_streams_never_meet_named_ones():
    assert int(bits.source(KEY, "any name")[2]) >= 2**31
    for stream in (0, -1, 2**31, 1.5):
        with pytest.raises(jaxsim.InputError, match="a stream's number must be a whole number from 1"):
            draws.uniform(KEY, stream, 3)
    state = jaxsim.Dictator().init(KEY)
    for stream in range(1, 9):
        for built_in in (state.aspiration - 0.75, state.susceptibility_emp - 0.25):
            assert_mean(built_in * (draws.uniform(KEY, stream, 1000) - 0.5), 0)


@jax.jit
def many_multinomials(key, trials, weights):
    return jax.vmap(lambda key: draws.multinomial(key, 1, trials, weights))(jax.random.split(key, 300_000))


MEANS = [1e-4, 0.7, 9.99, 10.01, 20, 350]
BINOMIALS = [(n, p) for n in (1, 2, 20, 21, 100, 10**6, draws.MAX_TRIALS) for p in (0.5, 0.3, 0.97)]
BINOMIALS += [(n, mean / n) for n in (1000, 10**6, draws.MAX_TRIALS) for mean in MEANS]
BINOMIALS += [(10**6, 1 - 2e-5), (draws.MAX_TRIALS, 1e-30), (0, 0.5)]


@pytest.mark.parametrize(("trials", "chance"), BINOMIALS)
def test_two_options_are_binomial(trials, chance):
    key = jax.random.fold_in(KEY, BINOMIALS.index((trials, chance)))
    counts = np.asarray(many_multinomials(key, trials, np.float32([chance, 1 - chance])))[:, 0]
    law = stats.binom(trials, chance)
    low, high = max(0, int(law.mean() - 9 * law.std() - 9)), min(trials, int(law.mean() + 9 * law.std() + 9))
    observed = np.bincount(counts - low, minlength=high - low + 1)
    assert_frequencies(observed, law.pmf(np.arange(low, high + 1)))


@pytest.mark.parametrize("trials", [4, 60])
def test_the_joint_counts_are_multinomial(trials):
    chances = np.array([0.2, 0, 0.45, 0, 0.35, 0])
    counts = np.asarray(many_multinomials(KEY, trials, np.float32(chances * 7)))
    first, second = np.divmod(np.arange((trials + 1) ** 2), trials + 1)
    outcomes = np.column_stack([first, second, trials - first - second])
    observed = np.bincount(counts[:, 0] * (trials + 1) + counts[:, 2], minlength=len(outcomes))
    assert_frequencies(observed, stats.multinomial(trials, chances[::2]).pmf(outcomes))
    assert not counts[:, 1::2].any()


@pytest.mark.parametrize("trials", [100, 10**6, draws.MAX_TRIALS])
@pytest.mark.parametrize(
    "weights", [(1e-7, 0, 1, -0.0, 1e-30, 2e-6), (0, 0, 0, 0, 0, 1), (1, 0, 0, 0, 0, 0), (1, 1, 1, 1, 1, 1)]
)
def test_tiny_and_zero_probabilities(trials, weights):
    counts = np.asarray(many_multinomials(KEY, trials, np.float32(weights)))
    assert (counts.sum(1) == trials).all()
    assert (counts >= 0).all()
    assert_frequencies(counts.sum(0), np.array(weights, float))


def test_a_count_does_not_depend_on_the_others_in_its_batch():
    keys, trials = jax.random.split(KEY, 64), np.arange(64, dtype=np.int32) ** 3
    draw = jax.jit(lambda key, trials: draws.multinomial(key, 1, trials, jnp.array([0.1, 0.6, 0.3])))
    np.testing.assert_array_equal(jax.vmap(draw)(keys, trials), list(map(draw, keys, trials)))
