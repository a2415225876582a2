import itertools

import numpy as np
import pennylane as qml
import pytest
from numpy.testing import assert_allclose

import qjax


def test_wire_zero_is_the_most_significant_bit():
    state = qjax.basic_entangler(qjax.amplitude_encode(np.eye(8)[1]), np.zeros((0, 3)))
    assert qjax.expect_z(state).tolist() == [1, 1, -1]


def test_every_pauli_word_matches_its_matrix(rng):
    states = qjax.amplitude_encode(rng.normal(size=(2, 8)) + 1j * rng.normal(size=(2, 8)))
    words = ["".join(letters) for letters in itertools.product("IXYZ", repeat=3)]
    matrices = [qml.pauli.string_to_pauli_word(w).matrix(wire_order=range(3)) for w in words]
    expected = np.einsum("bi,wij,bj->bw", states.conj(), np.array(matrices), states).real
    assert_allclose(qjax.expect_pauli(states, words), expected, atol=1e-6)
    assert_allclose(qjax.expect_pauli(states, "XYZ"), expected[:, words.index("XYZ")], atol=1e-6)


def test_bad_words_and_lengths_are_refused():
    with pytest.raises(ValueError, match="2 letters"):
        qjax.expect_pauli(np.ones(4), "XQ")
    with pytest.raises(ValueError, match="power of two"):
        qjax.expect_z(np.ones(6))
