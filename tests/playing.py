"""Running a model as a user's own program would."""

import jax


@jax.jit
def play(model, key):
    """Return the last state, and each round's state and info."""

    def step(state, key):
        state, info = model.step(state, key)
        return state, (state, info)

    start, rest = jax.random.split(key)
    return jax.lax.scan(step, model.init(start), jax.random.split(rest, model.rounds))
