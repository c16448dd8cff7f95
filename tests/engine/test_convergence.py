import dataclasses

import numpy as np
import pytest
from playing import play

import jaxsim
from jaxsim.engine import compiling
from jaxsim.sweeps import local

MODEL = jaxsim.Dictator(agents=100, rounds=12, max_rounds=59, convergence_tolerance=4e-4)


@pytest.fixture(scope="module", params=["one call", "stretches"])
def runs(request):
    over = {"w_emp_neg": np.linspace(0, 1, 6)}
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "stretches":
            patch.setattr(compiling, "_MOST_WORK_ON_CPU", 0)
            patch.setattr(local, "compile_chunk", compiling.compile_chunk.__wrapped__)
        return jaxsim.sweep(
            MODEL, over, replications=8, record=["aspiration", "mean_aspiration"], shared_draws=True
        )


def test_each_run_stops_at_its_first_converged_block_and_keeps_its_state(runs):
    for _, run in runs.stack(run=["w_emp_neg", "replication"]).groupby("run"):
        run = run.squeeze("run")
        model = dataclasses.replace(MODEL, rounds=59, max_rounds=None, w_emp_neg=run.w_emp_neg.item())
        history = np.asarray(play(model, jaxsim.run_key(0, run.replication.item()))[1][0].aspiration)
        mean = dict(enumerate(history.astype(float).mean(1), 1))
        settled = [t for t in range(12, 60, 10) if abs(mean[t] - mean[t - 1]) <= 4e-4 * mean[t - 1]]
        last = min(settled, default=52)
        assert (run.rounds_run.item(), run.converged.item()) == (last, bool(settled))
        np.testing.assert_array_equal(run.aspiration, history[last - 1])
        expected = [mean[t] if t <= last else np.nan for t in range(1, 60)]
        np.testing.assert_allclose(run.mean_aspiration[1:], expected, atol=1e-6)
    assert len(np.unique(runs.rounds_run)) > 2
    assert not runs.converged.all()


def test_rounds_not_played_are_no_sign_of_failure(runs):
    assert runs.attrs["non_finite_runs"] == 0
    assert runs["round"].values.tolist() == list(range(60))


def test_without_max_rounds_there_is_no_rounds_run():
    assert "rounds_run" not in jaxsim.sweep(dataclasses.replace(MODEL, max_rounds=None))
