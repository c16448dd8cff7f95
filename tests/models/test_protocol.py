"""What a user's subclass may do, and what is refused."""

import dataclasses
import typing
from typing import Annotated, Any, Optional

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from counting import Counter
from jax.typing import ArrayLike

import jaxsim
from jaxsim import Dictator, InputError, PublicGoods, engine


def test_a_subclass_needs_no_decorator():
    class Shaky(PublicGoods):
        tremble: float = 0.3
        prior: Any = (1, 2, 3, 4, 5, 6)
        extra: float = 2.0

    model = Shaky(extra=3)
    assert (model.tremble, model.extra, Shaky().extra) == (0.3, 3, 2)
    assert Shaky.parameters()["prior"].kind == "weights"
    with pytest.raises(InputError, match="tremble must be from 0 to 1"):
        Shaky(tremble=2)


def test_a_default_that_would_be_ignored_is_refused():
    with pytest.raises(InputError, match="sets tremble without an annotation"):

        class Bare(PublicGoods):
            tremble = 0.3

    class Plain(Dictator):
        pass

    class Small(Dictator):
        agents: int = 10

    class Both(Plain, Small):
        pass

    with pytest.raises(InputError, match="would lose Small's default of agents"):
        Both()


@pytest.mark.parametrize(
    ("annotation", "default", "kind"),
    [
        *((spelling, 0.5, "number") for spelling in (Optional[float], ArrayLike, Annotated[float, "x"], Any)),  # noqa: UP045
        *((spelling, 1, "number") for spelling in ("float | None", "ArrayLike", np.float32, int | float)),
        (Optional[float], None, "number"),  # noqa: UP045
        ("OnlyForTheTypeChecker", 0.5, "number"),
        (typing.Final[float], 1, "number"),
        (Optional[int], None, "count"),  # noqa: UP045
        (Annotated[bool, "x"], True, "flag"),
        ("jax.Array", None, "data"),
        (np.ndarray | None, None, "data"),
        (tuple[float, ...], (0.5,), "setting"),
        (str, "a", "setting"),
        (float | str, "auto", "setting"),
        (float | tuple, (1.0, 2.0), "setting"),
    ],
)
def test_a_fields_kind_does_not_depend_on_its_spelling(annotation, default, kind):
    model = type("Spelled", (Counter,), {"__annotations__": {"field": annotation}, "field": default})
    assert model.parameters()["field"].kind == kind


def test_an_unset_prior_follows_the_levels():
    assert dataclasses.replace(PublicGoods(), levels=(0, 1, 2)) == PublicGoods(levels=(0, 1, 2))
    with pytest.raises(InputError, match="one weight for each of the 3 levels"):
        dataclasses.replace(PublicGoods.preset("B"), levels=(0, 1, 2))


@pytest.mark.parametrize("convert", [lambda leaf: leaf, np.asarray, jnp.asarray])
def test_models_compare_and_hash_after_a_tree_map(convert):
    model = jaxsim.variants.SharedSample(tremble=0.25)
    mapped = jax.tree.map(convert, model)
    assert (mapped == model, hash(mapped) == hash(model)) == (True, True)
    assert mapped not in (dataclasses.replace(model, tremble=0.5), dataclasses.replace(model, agents=9), None)


def test_expected_counts_refuse_changed_rules():
    class Shaken(PublicGoods):
        def step(self, state, key):
            return PublicGoods.step(dataclasses.replace(self, tremble=0.5), state, key)

    class Measured(PublicGoods):
        @jaxsim.result()
        def belief(self, state):
            return state.belief[0]

    with pytest.raises(InputError, match="Shaken changes step"):
        Shaken().expected_counts()
    np.testing.assert_array_equal(Measured().expected_counts(), PublicGoods().expected_counts())


def test_group_sizes_share_a_program_unless_a_subclass_may_use_them_as_shapes():
    class ByAgent(PublicGoods):
        @jaxsim.result()
        def heads(self, state):
            return jnp.ones(self.agents).sum()

    assert engine.Program.of(PublicGoods(5), ("counts",)) == engine.Program.of(PublicGoods(9), ("counts",))
    runs = jaxsim.sweep(ByAgent(), {"agents": [5, 9]})
    assert runs.heads.values.ravel().tolist() == [5, 9]
    np.testing.assert_array_equal(jaxsim.sweep(PublicGoods(), {"agents": [5, 9]}).counts, runs.counts)


def test_a_result_can_be_the_first_round_in_which_a_condition_holds():
    class Timed(Counter):
        @jaxsim.result(when="first_true")
        def arrival(self, state, info):
            return (state >= 6) & (state < 13)

    runs = jaxsim.sweep(Timed(), {"stride": [0, 1, 2.5, 6]})
    np.testing.assert_array_equal(runs.arrival[:, 0], [np.nan, 6, 3, 1])
    assert runs.attrs["non_finite_runs"] == 0


def test_a_state_that_changes_its_shape_is_named():
    class Growing(Counter):
        def step(self, state, key):
            return jnp.stack([state, state]), None

    with pytest.raises(
        InputError, match=r"init gives state as float32\[\], but step returns state as float32\[2\]"
    ):
        jaxsim.sweep(Growing())


def test_herding_results_equal_the_measures_of_kept_counts():
    from jaxsim.analysis import herding

    runs = jaxsim.sweep(PublicGoods.preset("C"), replications=5, record=list(herding.MEASURES))
    shares = runs.counts.values / 100
    plain = [shares[..., 0] + shares[..., -1], shares.max(-1), np.square(shares - shares[:, :1]).sum(-1)]
    for (name, measure), expected in zip(herding.MEASURES.items(), plain, strict=True):
        np.testing.assert_allclose(runs[name], expected, atol=1e-6)
        np.testing.assert_allclose(measure(runs[["counts"]]), expected, atol=1e-12)


def test_a_rule_that_is_edited_between_sweeps_takes_effect():
    class Edited(PublicGoods):
        def learn(self, belief, counts):
            return belief

    jaxsim.sweep(Edited())
    Edited.learn = lambda self, belief, counts: belief.at[1:].set(0)
    assert jaxsim.sweep(Edited()).counts.sel(round=2, level=0) == 100


def extra():
    return 1


SETTINGS = {"factor": 1}


def test_a_redefined_helper_or_global_takes_effect(monkeypatch):
    class Helped(Counter):
        def step(self, state, key):
            return state + extra() * SETTINGS["factor"], None

    assert jaxsim.sweep(Helped()).total == 7
    monkeypatch.setitem(globals(), "extra", lambda: 10)
    assert jaxsim.sweep(Helped()).total == 70
    monkeypatch.setitem(SETTINGS, "factor", 2)
    assert jaxsim.sweep(Helped()).total == 140
    assert engine.Program.of(Helped(), ("total",)) == engine.Program.of(Helped(), ("total",))


@pytest.mark.parametrize("field", ["stride", "half"])
@pytest.mark.parametrize("skip_invalid", [False, True])
def test_a_field_that_post_init_computes_from_a_swept_one_is_refused(field, skip_invalid):
    class Derived(Counter):
        half: float = 0.5

        def __post_init__(self):
            object.__setattr__(self, field, np.minimum(self.half, 1))
            super().__post_init__()

    with pytest.raises(InputError, match=f"__post_init__ changes {field} from point to point"):
        jaxsim.sweep(Derived(), {"half": [0, 1, 2]}, skip_invalid=skip_invalid)


def test_a_plain_mixins_default_is_not_dropped():
    class Fast:
        stride: float = 5.0

    class Mixed(Fast, Counter):
        pass

    with pytest.raises(InputError, match="would lose Fast's default of stride"):
        Mixed()


def test_a_traced_whole_number_stays_exact():
    class Counted(Counter, traced=["size"]):
        size: int = 1

    with pytest.raises(InputError, match="size must be a whole number from -16,777,216 to 16,777,216"):
        jaxsim.sweep(Counted(), {"size": [1, 2**24 + 1]})


@pytest.mark.parametrize(
    ("first", "message"),
    [
        (0.0, "both halves changed state.total"),
        (np.zeros(10, np.int32), "holds int32, but a rule gave it float32"),
    ],
)
def test_merging_loses_no_change(first, message):
    class Tallying(Dictator):
        def traits(self, agents, key):
            return {"total": first}

        def learn(self, agents, signal, kind):
            return agents._replace(total=signal if np.ndim(first) else signal.sum())

    with pytest.raises(InputError, match=message):
        jaxsim.sweep(Tallying(agents=10))
