import dataclasses
import os
import runpy
import subprocess
import sys

import jax.numpy as jnp
import networkx as nx
import pytest

import jaxsim
from jaxsim.engine.digest import digest

SOURCE = """
import dataclasses, jax, jax.numpy as jnp, numpy as np, jaxsim

TABLE = np.zeros(5000, np.float32)
TABLE[2500] = 1

@jax.jit
def helper(state):
    return jax.nn.relu(state) + jnp.asarray(TABLE)[state.astype(int)]

def outside(state):
    return state * np.float32(3)

@dataclasses.dataclass(frozen=True)
class Own(jaxsim.Model):
    rounds: int = 2
    weights: jax.Array = None

    def init(self, key):
        return jax.random.uniform(key) + jax.random.uniform(jax.random.key(5))

    def step(self, state, key):
        state = jax.pure_callback(outside, state, state, vmap_method="sequential")
        return jax.lax.cond(state > 0.25, helper, jnp.sin, state), None

    @jaxsim.result()
    def total(self, state):
        return state + self.weights.sum()
"""


def digest_of(source, path, weights=(1.0, 2.0)):
    path.write_text(source)
    return digest([runpy.run_path(path)["Own"](weights=jnp.array(weights))], ("total",))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return digest_of(SOURCE, tmp_path_factory.mktemp("model") / "original.py")


def test_comments_files_and_local_names_do_not_count(original, tmp_path):
    edited = "# A comment.\n" + SOURCE.replace("helper", "aide").replace("state", "value")
    assert digest_of(edited, tmp_path / "moved.py") == original


@pytest.mark.parametrize(
    "edit",
    [
        ("[2500]", "[2501]"),
        ("0.25", "0.2500001"),
        ("jnp.sin", "jnp.cos"),
        ("key(5)", "key(6)"),
        ("32(3)", "32(4)"),
    ],
)
def test_any_change_to_the_computation_counts(original, tmp_path, edit):
    assert digest_of(SOURCE.replace(*edit), tmp_path / "edited.py") != original


def test_data_and_every_static_value_count(original, tmp_path):
    assert digest_of(SOURCE, tmp_path / "same.py", weights=(2.0, 1.0)) != original
    ring = jaxsim.Dictator(6, 2, network=nx.cycle_graph(6))
    others = (
        ring,
        dataclasses.replace(ring, rounds=3),
        dataclasses.replace(ring, network=nx.cycle_graph([0, 2, 1, 3, 4, 5])),
    )
    assert len({digest([ring, other], ("mean_donation",)) for other in others}) == 3


def test_another_process_with_other_settings_agrees():
    models = "[jaxsim.Dictator(10, 2), jaxsim.PublicGoods(rounds=2)]"
    digests = f"[digest([model], tuple(model.results())[:1]) for model in {models}]"
    program = f"import jaxsim; from jaxsim.engine.digest import digest; print({digests})"
    settings = os.environ | {"PYTHONHASHSEED": "1", "JAX_ENABLE_X64": "1"}
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=settings, text=True)
        == f"{eval(digests)}\n"
    )
