import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from qjax.data.packing import TokenInputs
from qjax.data.scaling import Standardizer
from qjax.training.batches import deal


def numbered(lengths):
    return TokenInputs(np.arange(1, sum(lengths) + 1, dtype=np.int32), np.array(lengths))


@given(st.lists(st.integers(2, 40) | st.integers(2, 512), min_size=1, max_size=80))
def test_packing_holds_every_token_once_in_its_place(lengths):
    inputs, offsets = numbered(lengths), np.cumsum([1, *lengths])
    for chunks in (list(inputs.sweep()), [inputs.batch(np.arange(len(lengths)), 80)]):
        units = np.concatenate([chunk.units for chunk in chunks])
        assert sorted(units[units >= 0]) == list(range(len(lengths)))
        for packed, units in chunks:
            for slot, text in enumerate(units[units >= 0]):
                mine = packed.segments == slot
                assert mine.any(axis=1).sum() == 1
                assert_array_equal(packed.ids[mine], np.arange(offsets[text], offsets[text + 1]))
                assert_array_equal(packed.positions[mine], np.arange(lengths[text]))
                assert packed.starts[slot] == mine.argmax()


def test_training_batches_share_one_tight_shape(rng):
    inputs = numbered(rng.integers(5, 30, 2000).tolist())
    hands = deal(inputs.sizes, 63, rng)
    assert sorted(np.concatenate(hands)) == list(range(2000))
    [(rows, width)] = {inputs.batch(hand, 32).arrays.ids.shape for hand in hands}
    assert inputs.sizes.sum() > 0.93 * 63 * rows * width


def test_dead_dimensions_carry_no_weight(rng):
    scales = [0.05] * 6 + [2e-7, 5e-32, 5e-32]
    features = (rng.normal(size=(200, 9)) * scales).astype(np.float32)
    standardizer = Standardizer.fit(features)
    assert_allclose(standardizer(features).std(axis=0), [1] * 6 + [0] * 3, atol=1e-5)
    assert_array_equal(standardizer(np.ones((1, 9)))[0, 6:], 0)


def test_small_units_and_large_offsets_are_still_features(rng):
    noise = rng.normal(size=(200, 3))
    for features in (noise * 1e-9, noise * [1e9, 1e9, 1], noise + 1e9):
        assert_allclose(Standardizer.fit(features)(features).std(axis=0), 1, atol=1e-5)
