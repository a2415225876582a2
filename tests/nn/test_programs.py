from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

from qjax.nn.programs import bounded_jit

MAPS = Path("/proc/self/maps")


def test_programs_are_reused_up_to_the_limit_and_then_compiled_again():
    traced = []
    double = bounded_jit(lambda x: (traced.append(len(x)), 2 * x)[1], most=2)
    for size in (1, 2, 1, 2, 3, 1):
        assert double(np.ones(size)).tolist() == [2] * size
    assert traced == [1, 2, 3, 1]


@pytest.mark.skipif(not MAPS.exists(), reason="only Linux lists a process's memory maps")
def test_dropped_programs_give_their_memory_maps_back():
    def growth(most):
        function = bounded_jit(lambda x: jnp.sort(jnp.sin(x)).cumsum() + most, most)
        function(np.ones(2, np.float32))
        before = len(MAPS.read_bytes().splitlines())
        for size in range(3, 15):
            function(np.ones(size, np.float32))
        return len(MAPS.read_bytes().splitlines()) - before

    assert growth(2) < growth(100) / 3
