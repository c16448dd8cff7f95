"""The dictator's round and its variants as a loop over agents, in float64, written from the equations."""

import jax
import jax.numpy as jnp
import numpy as np

import jaxsim
from jaxsim import draws

# Every rule has an effect here, and both clips are reached.
LIVELY = {"agents": 56, "aspiration_min": 0, "noise_nor": 0.4, "noise_emp": 0.6} | dict(
    zip(jaxsim.PAPER_GRID, (0.9, 0.2, 0.7, 0.4), strict=True)
)


def plain_round(model, state, key):
    new = {name: np.array(values, float) for name, values in state._asdict().items()}
    a, nor, emp = new["aspiration"], new["susceptibility_nor"], new["susceptibility_emp"]
    susceptibility = {"nor": nor, "emp": emp}

    def learn(agent, stimulus, kind):
        name = f"w_{kind}_{'pos' if stimulus >= 0 else 'neg'}"
        susceptibility[kind][agent] *= (
            1 + (new[name][agent] if name in new else getattr(model, name)) * stimulus
        )
        if model.coupled:
            nor[agent] = emp[agent] = susceptibility[kind][agent]
        if (total := nor[agent] + emp[agent]) > 1:
            nor[agent] /= total
            emp[agent] /= total
        a[agent] += (1 - a[agent] if stimulus >= 0 else a[agent]) * susceptibility[kind][agent] * stimulus

    pairs = model.agents // 2
    dictators, recipients = np.split(np.asarray(draws.shuffle(key, "Dictator.pairs", model.agents)), 2)
    normal_nor, normal_emp = np.array(draws.normal_pair(key, "Dictator.noise", model.agents), float)
    speakers = dictators if model.network is None and "contacts" not in new else range(model.agents)
    stated = {
        who: np.clip(a[who] * (1 + model.noise_nor * normal_nor[i]), 0, 1) for i, who in enumerate(speakers)
    }
    if model.network is not None:
        neighbours = np.split(model.network.neighbours, model.network.offsets[1:])
        degrees = np.tile([len(neighbours[agent]) for agent in dictators], (model.peers, 1))
        picks = np.asarray(draws.below(key, "Dictator.peers", degrees))
    chances = np.asarray(draws.uniform(key, "Coevolving.rewires", pairs))
    strangers = draws.below(key, "Coevolving.strangers", jnp.full(pairs, model.agents - 1)).tolist()

    for i, (dictator, recipient) in enumerate(zip(dictators, recipients, strict=True)):
        if "contacts" in new:
            peers = new["contacts"][:, dictator].astype(int)
        elif model.network is None:
            peers = [dictators[(i + 1 + k) % pairs] for k in range(model.peers)]
        else:
            peers = neighbours[dictator][picks[:, i]] if len(neighbours[dictator]) else []
        heard = np.array([stated[agent] for agent in peers])
        distances = np.abs(heard - a[dictator])
        if chances[i] < getattr(model, "rewiring", 0):
            new["contacts"][distances.argmax(), dictator] = np.delete(range(model.agents), dictator)[
                strangers[i]
            ]
        heard = heard[distances <= getattr(model, "tolerance", 1)]
        opinion = heard.mean() if len(heard) else a[dictator]
        if "norm" in new:
            opinion = (1 - model.conviction) * opinion + model.conviction * new["norm"][dictator]
        learn(dictator, opinion - a[dictator], "nor")
        gift = np.clip((1 - a[dictator]) * (1 + model.noise_emp * normal_emp[i]), 0, 1)
        new["donation"][dictator] = gift
        if new["round"] < getattr(model, "subsidy_rounds", 0):
            gift = min(1, (1 + model.subsidy) * gift)
        learn(recipient, gift - a[recipient], "emp")
    new["round"] += 1
    return new, dictators, recipients


def assert_steps_equal_a_plain_loop(model):
    state = model.init(jax.random.key(0))
    for key in jax.random.split(jax.random.key(1), 8):
        expected, dictators, recipients = plain_round(model, state, key)
        state, info = model.step(state, key)
        for name, values in expected.items():
            np.testing.assert_allclose(getattr(state, name), values, atol=1e-6, err_msg=name)
        assert np.flatnonzero(info.is_dictator).tolist() == sorted(dictators)
        np.testing.assert_array_equal(
            np.asarray(info.partner)[[*dictators, *recipients]], [*recipients, *dictators]
        )
