import json
import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose

import qjax

WORKER = str(Path(__file__).with_name("layout_worker.py"))

pytestmark = pytest.mark.filterwarnings("ignore::qjax.notices.QjaxWarning")


@pytest.fixture(scope="module")
def single():
    return {
        name: (model.fit(X, y), X)
        for name, (model, X, y) in runpy.run_path(WORKER)["tasks"]().items()
    }


@pytest.mark.parametrize(("processes", "devices"), [(1, 4), (2, 1)])
def test_other_layouts_follow_one_device_and_their_runs_load_on_it(
    single, processes, devices, tmp_path
):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    environment = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
    environment |= {
        "JAX_NUM_CPU_DEVICES": str(devices),
        "JAX_PLATFORMS": "cpu",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    commands = [
        [sys.executable, WORKER, tmp_path, *[port, str(k)] * (processes > 1)]
        for k in range(processes)
    ]
    workers = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for command in commands
    ]
    try:
        outputs = [
            json.loads(worker.communicate(timeout=300)[0].splitlines()[-1]) for worker in workers
        ]
    finally:
        for worker in workers:
            worker.kill()
    for name, (expected, X) in single.items():
        loaded = qjax.load(tmp_path / name)
        for key in ("loss", "validation_loss"):
            assert_allclose(
                *([record[key] for record in m.history_] for m in (loaded, expected)), atol=1e-4
            )
        for output in outputs:
            assert output["devices"] == processes * devices
            assert_allclose(output[name], loaded.predict_proba(X), atol=1e-5)
            assert_allclose(output[name], expected.predict_proba(X), atol=1e-3)


def test_a_batch_is_really_divided():
    script = """
import jax, numpy as np
from qjax.nn.devices import apply_network
run = jax.jit(lambda x, w: apply_network(lambda x, _: x @ w, x, None))
compiled = run.lower(np.ones((400, 64), "f4"), np.ones((64, 64), "f4")).compile()
print(compiled.cost_analysis()["flops"])
"""
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    flops = float(subprocess.check_output([sys.executable, "-c", script], env=environment))
    assert flops == pytest.approx(2 * 100 * 64 * 64, rel=0.05)


def test_accelerators_get_bfloat16_in_the_encoder_only(single, monkeypatch):
    fitted, texts = single["tuned"]
    network, (arrays, _) = fitted.model_.network, next(fitted.model_.featurize(texts).sweep())

    def run(module, x):
        jax.clear_caches()
        traced = jax.jit(lambda state: nnx.merge(nnx.graphdef(module), state)(x, None)).trace(
            nnx.state(module)
        )
        return np.asarray(traced.lower().compile()(nnx.state(module))), "bf16" in str(traced.jaxpr)

    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    full, on_cpu = run(network.encoder, arrays)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    (rough, on_gpu), (_, in_head) = run(network.encoder, arrays), run(network.head, full)
    jax.clear_caches()
    assert (on_cpu, on_gpu, in_head, rough.dtype) == (False, True, False, np.float32)
    assert 0 < np.abs(rough - full).max() < 0.05 * np.abs(full).max()
