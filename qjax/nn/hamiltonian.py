"""A layer that evolves states under a trained Hamiltonian."""

from typing import Any

from flax import nnx
from jax import Array, lax

from qjax.evolution import Method, evolve, evolve_density, get_method, propagator
from qjax.nn.layers import Named, host_rng, weight


class HamiltonianLayer(nnx.Module):
    """Steps of any method under H = (A + A†)/2, for a trained complex A. ‖H‖ starts near 1.

    Args:
        size: The dimension d of the states.
        method: A name or a `Method`.
        alpha: Fan et al.'s α. It is the size of a step, or of one stage for their quantum-like
            methods, so a step of "qrk4" lasts 4α. At 0 the layer is the identity.
        num_steps: How many steps the layer takes.
        normalize: Return states of unit length, and density matrices of unit trace.
        rngs: The source of the initial weights.
    """

    def __init__(
        self,
        size: int,
        *,
        method: str | Method = "exact",
        alpha: float = 1.0,
        num_steps: int = 1,
        normalize: bool = False,
        rngs: nnx.Rngs,
    ) -> None:
        # Real pairs let any optimiser descend, with no conjugation of the gradient.
        real, imag = host_rng(rngs).normal(scale=0.5 / size**0.5, size=(2, size, size))
        self.real, self.imag = weight(real), weight(imag)
        self.method = nnx.static(get_method(method))
        self.num_steps, self.normalize = num_steps, normalize
        self.duration = alpha * num_steps * getattr(self.method, "alphas_per_step", 1)

    def hamiltonian(self) -> Array:
        """Return H, `(d, d)`."""
        matrix = lax.complex(self.real[...], self.imag[...])
        return (matrix + matrix.conj().T) / 2

    def propagator(self) -> Array:
        """Return the matrix that the layer applies, before any normalising."""
        return propagator(
            self.hamiltonian(), self.duration, method=self.method, num_steps=self.num_steps
        )

    def __call__(self, state: Array) -> Array:
        """Evolve states `(..., d)`."""
        return evolve(self.hamiltonian(), state, self.duration, **self._options())

    def density(self, rho: Array) -> Array:
        """Evolve density matrices `(..., d, d)`."""
        return evolve_density(self.hamiltonian(), rho, self.duration, **self._options())

    def named(self) -> Named:
        """The weights, by their saved names."""
        return {"real": self.real, "imag": self.imag}

    def _options(self) -> dict[str, Any]:
        return {"method": self.method, "num_steps": self.num_steps, "normalize": self.normalize}
