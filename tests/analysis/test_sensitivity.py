import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from checks import ERRORS, assert_mean
from dice import Dice

import jaxsim
from jaxsim import InputError
from jaxsim.engine import ChunkShape
from jaxsim.sweeps import local
from jaxsim.sweeps.api import all_runs
from jaxsim.sweeps.plan import Plan


@dataclasses.dataclass(frozen=True)
class Ishigami(jaxsim.Model):
    """Ishigami's function, with noise of about its own size that depends on every input, even `idle`."""

    rounds: int = 1
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    idle: float = 0.0

    def init(self, key):
        common, scaled, phase = jax.random.normal(key, (3,))
        noise = 2 * common + scaled * self.idle + 3 * jnp.sin(50 * (self.x + self.y + self.z + phase))
        return 100 + jnp.sin(self.x) * (1 + 0.1 * self.z**4) + 7 * jnp.sin(self.y) ** 2 + noise

    def step(self, state, key):
        return state, None

    @jaxsim.result()
    def value(self, state):
        return state

    @jaxsim.result(default=False)
    def rough(self, state):
        return self.x + self.rounds + 0.01 * state


BOUNDS = dict.fromkeys(["x", "y", "z", "idle"], (-np.pi, np.pi))
PARTS = {"x": (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, "y": 49 / 8, "xz": 0.01 * np.pi**8 * 8 / 225}
VARIANCE = sum(PARTS.values())
EXACT = {
    "first_order": np.array([PARTS["x"], PARTS["y"], 0, 0]) / VARIANCE,
    "total": np.array([PARTS["x"] + PARTS["xz"], PARTS["y"], PARTS["xz"], 0]) / VARIANCE,
}


@pytest.mark.study
def test_indices_of_a_noisy_model_are_unbiased_and_their_intervals_cover():
    repeats = [jaxsim.sensitivity(Ishigami(), BOUNDS, "value", seed=seed) for seed in range(40)]
    for name, exact in EXACT.items():
        assert_mean([indices[name] for indices in repeats], exact)
        covered = np.array([(i[f"{name}_low"] <= exact) & (exact <= i[f"{name}_high"]) for i in repeats])
        assert covered.mean() > 0.95 - ERRORS * np.sqrt(0.95 * 0.05 / covered.size)
    noise = 4 + np.pi**2 / 3 + 4.5
    assert_mean([indices.noise_share for indices in repeats], noise / (noise + VARIANCE))


def test_a_result_on_request_and_an_input_of_whole_numbers():
    indices = jaxsim.sensitivity(Ishigami(), {"x": (0, 1e-6), "rounds": range(1, 3)}, "rough", samples=256)
    assert indices.total_low.sel(input="rounds") > 0.9 > 0.1 > indices.total_high.sel(input="x")


def test_only_the_points_of_a_batch_share_their_draws(monkeypatch):
    monkeypatch.setattr(local, "chunk_shape", lambda *_, **__: ChunkShape(8, 4))
    plan = Plan.checked(Dice(), {"idle": np.arange(18)}, 2, shared_draws=True)
    runs = all_runs(dataclasses.replace(plan, family=6), local.ThisMachine(), lambda runs: None)
    values = runs.value.values.reshape(3, 6, 2)
    assert (values == values[:, :1]).all()
    assert len(np.unique(values)) == 6


def test_the_command_saves_a_table_and_a_plot(cli, tmp_path):
    bounds = "--bounds free_riders=0:0.2 --bounds prior_3=0.4:0.5"
    outcome = cli(f"sensitivity public-goods {bounds} --output mean_contribution --at round=14 --out s.csv")
    assert "Noise" in outcome.out
    table = pd.read_csv(tmp_path / "s.csv", index_col="input")
    assert table.total_low["free_riders"] > 0.9 > 0.1 > table.total_high["prior_3"]
    assert (tmp_path / "s.png").stat().st_size > 5000


@pytest.mark.parametrize(
    ("bounds", "options", "message"),
    [
        ({"tremble": (0, 1.5)}, {}, "tremble must be from 0 to 1; got 1.5"),
        ({"tremble": (1, 0)}, {}, "bounds of tremble"),
        ({"agents": (10, 100)}, {}, "agents does not vary continuously"),
        ({"tremble": (0, 1)}, {"at": None}, "needs one round, from 1 to 14"),
        ({"tremble": (0, 1)}, {"samples": 1000}, "power of 2, such as 1024"),
        ({"memory": (1, 2)}, {"at": {"round": 1}}, "varies too little"),
    ],
)
def test_bad_requests_are_named(bounds, options, message):
    with pytest.raises(InputError, match=message):
        jaxsim.sensitivity(
            jaxsim.PublicGoods(), bounds, "mean_contribution", **{"at": {"round": 14}} | options
        )


@pytest.mark.parametrize("sampler", ["latin_hypercube", "sobol"])
def test_samples_are_seeded_and_fill_each_stratum(sampler):
    def sample(seed):
        return getattr(jaxsim, sampler)({"memory": (1, 65), "tremble": (0, 0.5)}, 64, seed=seed)

    assert sample(1).equals(sample(1))
    assert not sample(1).equals(sample(2))
    assert sorted(sample(1).memory.astype(int)) == list(range(1, 65))
    assert sorted((sample(1).tremble * 128).astype(int)) == list(range(64))
