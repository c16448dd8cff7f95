import os
import signal
import threading

import pytest

import jaxsim
from jaxsim.engine import compiling


def test_ctrl_c_ends_a_run_that_would_take_minutes_and_frees_its_thread(monkeypatch):
    workers, ready = [], compiling.jax.block_until_ready

    def interrupt_after_a_stretch(progress):
        if not workers:
            workers.append(threading.current_thread())
            os.kill(os.getpid(), signal.SIGINT)
        return ready(progress)

    monkeypatch.setattr(compiling.jax, "block_until_ready", interrupt_after_a_stretch)
    # Tests that a shell runs in the background inherit an ignored Ctrl-C.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            jaxsim.sweep(jaxsim.Dictator(10**6, 10**4))
    finally:
        signal.signal(signal.SIGINT, earlier)
    workers[0].join(30)
    assert not workers[0].is_alive()


def test_a_steps_working_arrays_count_against_memory():
    agents = 400_000
    ring = jaxsim.Network.from_edges([(agent, (agent + 1) % agents) for agent in range(agents)], agents)
    with pytest.raises(jaxsim.InputError, match=r"one run would take 4\d\d\.\d GB"):
        jaxsim.sweep(jaxsim.Dictator(agents, peers=199_999, network=ring))
