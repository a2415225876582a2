"""Fitting the published head on stored features, beside PennyLane's `TorchLayer`.

Both take 7 epochs over an array of the size of ItaCoLA's BERT features, from the same weights.
Our time is one cold `fit`, compilation included. Run `python benchmarks/head.py`.
"""

import numpy as np
import pennylane as qml
import torch
from harness import header, in_new_process, ratio, row, start, timed

import qjax

QUBITS, DEPTH, EPOCHS, BATCH, RATE = 10, 6, 7, 32, 1e-2


def data():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 7801)
    centres = rng.normal(size=(2, 768))
    return np.float32(centres[labels] + 2 * rng.normal(size=(len(labels), 768))), labels


def classifier(**options):
    return qjax.CircuitClassifier(preset="paper", validation_fraction=0, **options)


def fit_ours():
    model, (X, y) = classifier(learning_rate=RATE), data()
    return timed(lambda: model.fit(X, y).history_)[1]


def torch_head(tensors):
    wires = range(QUBITS)

    @qml.qnode(qml.device("default.qubit", wires=wires), interface="torch", diff_method="backprop")
    def node(inputs, weights):
        qml.AmplitudeEmbedding(inputs, wires, pad_with=0.01, normalize=True)
        qml.BasicEntanglerLayers(weights, wires)
        return [qml.expval(qml.Z(wire)) for wire in wires]

    head = torch.nn.Sequential(
        qml.qnn.TorchLayer(node, {"weights": (DEPTH, QUBITS)}), torch.nn.Linear(QUBITS, 2)
    )
    values = tensors["head.angles"], tensors["head.readout.kernel"].T, tensors["head.readout.bias"]
    for parameter, value in zip(head.parameters(), values, strict=True):
        parameter.data = torch.tensor(value)
    return head


def fit_theirs(head, X, y):
    """Return each epoch's mean loss."""
    X, y = torch.nn.functional.normalize(torch.tensor(X)), torch.tensor(y)
    optimizer, history = torch.optim.Adam(head.parameters(), lr=RATE), []
    for _ in range(EPOCHS):
        losses = []
        for rows in torch.randperm(len(y)).split(BATCH):
            loss = torch.nn.functional.cross_entropy(head(X[rows]), y[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        history.append(np.mean(losses))
    return history


def main():
    start("pennylane", "torch")
    torch.manual_seed(0)
    our_time = in_new_process(fit_ours)
    X, y = data()
    initial = classifier(learning_rate=0.0, epochs=1).fit(X, y).model_.export().tensors
    # On a single batch the order of examples cannot differ, so the losses must agree at each step.
    ours = classifier(learning_rate=RATE).fit(X[:BATCH], y[:BATCH]).history_
    theirs = fit_theirs(torch_head(initial), X[:BATCH], y[:BATCH])
    np.testing.assert_allclose([record["loss"] for record in ours], theirs, atol=1e-4)
    their_time = timed(lambda: fit_theirs(torch_head(initial), X, y))[1]
    print(header("work", "qjax, s", "TorchLayer, s", "ratio"))
    print(row("fit the head", our_time, their_time, ratio(their_time, our_time)))


if __name__ == "__main__":
    main()
