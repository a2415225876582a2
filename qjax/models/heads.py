"""From the head options to a head."""

from flax import nnx

from qjax.circuits import Ansatz, basic_ansatz, qubits_for, strong_ansatz
from qjax.circuits.states import check_memory
from qjax.config.defaults import Values
from qjax.nn import Circuit, DenseHead, QuantumHead

Head = QuantumHead | DenseHead

_PROJECTED_QUBITS = 7
_AXES = {"basic": "X", "basic-y": "Y", "basic-z": "Z"}


def head_settings(settings: Values, in_features: int, num_classes: int) -> Values:
    """Fill in the number of qubits, and turn an `Ansatz` into data that can be saved."""
    if settings["head"] != "quantum":
        return settings
    ansatz, qubits = settings["ansatz"], settings["qubits"]
    if isinstance(ansatz, Ansatz):
        ansatz = ansatz.to_dict()
    if isinstance(ansatz, dict):
        own = Ansatz.from_dict(ansatz).num_qubits
        if qubits not in (None, own):
            raise ValueError(f"qubits is {qubits}, but the ansatz has {own}; leave qubits out.")
        qubits = own
    elif not isinstance(ansatz, str):
        raise ValueError(f"ansatz is {ansatz!r}; give a name or a qjax.Ansatz.")
    elif qubits is None:
        qubits = _PROJECTED_QUBITS if settings["projection"] else qubits_for(in_features)
    check_memory(qubits, (settings["batch_size"],))
    return settings | {"ansatz": ansatz, "qubits": qubits}


def build_head(settings: Values, in_features: int, num_classes: int, rngs: nnx.Rngs) -> Head:
    """Build the head that the result of `head_settings` describes."""
    if not isinstance(head := settings["head"], str):
        if not callable(head) or isinstance(head, nnx.Module):
            raise ValueError(
                "head must be a name, or a class or function that builds an NNX module when "
                "called as head(in_features, num_classes, rngs=rngs)."
            )
        return head(in_features, num_classes, rngs=rngs)
    if head != "quantum":
        return DenseHead(
            in_features,
            num_classes,
            hidden_size=settings.get("hidden_size"),
            random_hidden=bool(settings.get("random_hidden")),
            dropout=settings["dropout"],
            rngs=rngs,
        )
    circuit = Circuit(
        build_ansatz(settings), settings["depth"], trained=settings["train_angles"], rngs=rngs
    )
    names = ("projection", "pad_with", "pad_first", "scale_readout", "shots", "dropout")
    options = {name: settings[name] for name in names if name in settings}
    return QuantumHead(in_features, num_classes, circuit, **options, rngs=rngs)


def build_ansatz(settings: Values) -> Ansatz:
    """Return the ansatz that the result of `head_settings` describes."""
    chosen, qubits = settings["ansatz"], settings["qubits"]
    if isinstance(chosen, dict):
        ansatz = Ansatz.from_dict(chosen)
    else:
        ansatz = (
            strong_ansatz(qubits) if chosen == "strong" else basic_ansatz(qubits, _AXES[chosen])
        )
    return ansatz if settings["entangle"] else ansatz.without_entanglers()
