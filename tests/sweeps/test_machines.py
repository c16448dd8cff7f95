"""Several devices, and a real Dask scheduler with worker processes on loopback."""

import functools
import os
import socket
import subprocess
import sys
import time
import warnings
from pathlib import Path

import distributed
import pytest
import xarray as xr
from counting import Counter

import jaxsim
from jaxsim.sweeps.store.arrays import StoredArrays

MODEL, OVER = jaxsim.Dictator(agents=200, rounds=50), {"w_emp_neg": [0, 0.5, 1]}


@pytest.mark.study
def test_all_local_devices_are_used(tmp_path):
    program = f"""if True:
        import threading
        import jaxsim
        from jaxsim.sweeps import local
        used, compile_chunk, all_used = set(), local.compile_chunk, threading.Event()
        def watched(*arguments):
            compiled = compile_chunk(*arguments)
            def run(*inputs):
                outputs = compiled(*inputs)
                used.update(outputs["mean_donation"].devices())
                if len(used) == 3:
                    all_used.set()
                # Or the first devices could finish this short sweep while the last still compiles.
                assert all_used.wait(60), used
                return outputs
            return run
        local.compile_chunk = watched
        jaxsim.sweep(jaxsim.Dictator(agents=200, rounds=50), {OVER}, replications=2000, out="runs.nc")
        assert len(used) == 3, used
    """
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "3"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    xr.testing.assert_allclose(
        jaxsim.load(tmp_path / "runs.nc"), jaxsim.sweep(MODEL, OVER, replications=2000), atol=1e-6
    )


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        options = "--no-nanny --no-dashboard --nthreads 1 --host 127.0.0.1".split()
        workers = [subprocess.Popen(command + options, cwd=Path(__file__).parents[2]) for _ in range(2)]
        try:
            with distributed.Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.study
def test_dask_gives_the_same_result_when_a_worker_dies(cluster, cli, tmp_path, monkeypatch):
    address, workers = cluster
    expected = jaxsim.sweep(MODEL, OVER, replications=3000)
    xr.testing.assert_allclose(
        jaxsim.sweep(MODEL, OVER, replications=3000, scheduler=address), expected, atol=1e-6
    )

    for options in ({}, {"precision": {"mean_donation": 1e-3}}):
        summary = functools.partial(jaxsim.sweep, MODEL, OVER, replications=3000, summary=True, **options)
        with warnings.catch_warnings(action="ignore", category=jaxsim.JaxsimWarning):
            xr.testing.assert_allclose(summary(scheduler=address), summary(), atol=1e-6)

    write, written = StoredArrays.write, []
    monkeypatch.setattr("jaxsim.sweeps.blocks._LEAST_WORK", 2**22)
    monkeypatch.setattr(
        StoredArrays, "write", lambda *call: (workers[0].kill(), written.append(write(*call)))
    )
    options = "--set agents=200 --set rounds=50 --vary w_emp_neg=0,0.5,1 --replications 3000"
    assert cli(f"sweep dictator {options} --out runs.zarr --scheduler {address}").status == 0
    assert len(written) > 20
    xr.testing.assert_allclose(jaxsim.load(tmp_path / "runs.zarr"), expected, atol=1e-6)


def test_a_model_that_workers_cannot_import_is_named(cluster):
    with pytest.raises(jaxsim.InputError, match="a Dask worker cannot import the model"):
        jaxsim.sweep(Counter(), scheduler=cluster[0])


@pytest.mark.parametrize("listens", [False, True])
@pytest.mark.study
def test_a_scheduler_that_does_not_answer_is_an_error(refused, tmp_path, listens):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        started = time.monotonic()
        error = refused(f"sweep dictator --out runs.zarr --scheduler 127.0.0.1:{silent.getsockname()[1]}")
    assert "no Dask scheduler answers" in error
    assert time.monotonic() - started < 25  # Dask's own default is 30 s
    assert not any(tmp_path.iterdir())
