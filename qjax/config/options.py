"""Option groups. Estimators inherit them, and the command line makes its flags from them.

Every option defaults to None, which stands for the preset's value or else the model's default.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from qjax.config.defaults import DIALOGUE_MODELS, TEXT_MODELS


@dataclass(frozen=True)
class Option:
    """What an option means and which values it takes."""

    kind: type
    help: str
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    below: float | None = None
    flag: str | None = None
    takes_objects: bool = False


def option(kind: type, help: str, **rules: Any) -> Any:
    """Declare a dataclass field that carries an `Option`."""
    return field(default=None, metadata={"option": Option(kind, help, **rules)})


@dataclass(kw_only=True, eq=False, repr=False)
class ModelOptions:
    """Model."""

    model: Any = option(
        str,
        f"The model; {', '.join(DIALOGUE_MODELS)} read dialogues.",
        choices=(*TEXT_MODELS, *DIALOGUE_MODELS),
        takes_objects=True,
    )
    preset: str | None = option(
        str, "Use the published architecture and settings.", choices=("paper",)
    )


@dataclass(kw_only=True, eq=False, repr=False)
class EncoderOptions:
    """Encoder."""

    encoder: str | None = option(
        str,
        "Hugging Face name or folder. The default knows English only; "
        "FacebookAI/xlm-roberta-base knows 100 languages.",
    )
    pooling: str | None = option(
        str, "Average the tokens, or take the first.", choices=("mean", "first")
    )
    pool_layers: str | int | Sequence[int] | None = option(
        str,
        "Layers to average, such as 9, 8-12 or last; 0 is the embeddings. Higher ones are dropped.",
        takes_objects=True,
    )
    precision: str | None = option(
        str,
        "Of the encoder's products; by default bfloat16 on a GPU or TPU.",
        choices=("float32", "bfloat16"),
    )
    max_length: int | None = option(int, "Cut texts to this many tokens.", minimum=3)
    lowercase: bool | None = option(
        bool, "Lower-case the texts, for WordPiece encoders and models of whole words."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class TuningOptions:
    """Fine-tuning."""

    freeze: bool | None = option(bool, "Keep the encoder fixed, and train only what follows it.")
    encoder_learning_rate: float | None = option(float, "Peak rate for the encoder.", minimum=0)
    encoder_dropout: float | None = option(float, "Dropout in the encoder.", minimum=0, below=1)


@dataclass(kw_only=True, eq=False, repr=False)
class LayerOptions:
    """Classical layers."""

    standardize: bool | None = option(bool, "Give fixed features zero mean and unit variance.")
    dropout: float | None = option(float, "Dropout in the head.", minimum=0, below=1)
    hidden_size: int | None = option(int, "Width of the hidden layer.", minimum=1)
    scale_readout: bool | None = option(
        bool, "Bring the measurements to a standard scale before the last layers."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class HeadOptions:
    """Head of the transfer classifier."""

    head: Any = option(
        str,
        "What maps features to classes.",
        choices=("quantum", "linear", "mlp"),
        takes_objects=True,
    )
    random_hidden: bool | None = option(bool, "Leave the hidden layer of an mlp head random.")
    projection: bool | None = option(bool, "Map features to amplitudes by a trained matrix.")
    qubits: int | None = option(int, "Number of qubits.", minimum=1)
    ansatz: Any = option(
        str,
        "The circuit's layers; basic rotates about X.",
        choices=("basic", "basic-y", "basic-z", "strong"),
        takes_objects=True,
    )
    depth: int | None = option(int, "Number of circuit layers; 0 for no circuit.", minimum=0)
    entangle: bool | None = option(bool, "Keep the circuit's two-qubit gates.")
    train_angles: bool | None = option(bool, "Train the angles, or leave them random.")
    shots: int | None = option(
        int, "Train on this many shots, with parameter-shift gradients.", minimum=1, below=2**24
    )
    pad_with: float | None = option(float, "Value of the amplitudes that features do not fill.")
    pad_first: bool | None = option(
        bool, "Pad the raw features, as PennyLane does, not the normalised ones."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class StepperOptions:
    """Words, utterances and steppers."""

    method: Any = option(
        str,
        "A stepper such as qrk4, rk4, gauss4 or exact; or original, the model's own layer.",
        takes_objects=True,
    )
    alpha: float | None = option(float, "Size of a step, or of one stage of qrkN.", minimum=0)
    dimension: int | None = option(
        int, "Dimension of a word's or utterance's state or vector.", minimum=2, below=2049
    )
    input_dropout: float | None = option(
        float, "Dropout on words or input features.", minimum=0, below=1
    )


@dataclass(kw_only=True, eq=False, repr=False)
class WindowOptions:
    """QLM-EE."""

    ngrams: str | int | Sequence[int] | None = option(
        str, "Words in a window: one width or several, such as 2 or 1-3.", takes_objects=True
    )
    measurements: int | None = option(
        int, "Measurement vectors for each width.", minimum=1, below=100_001
    )
    window_pooling: str | None = option(
        str, "How to pool outcomes over a text.", choices=("mean", "max")
    )
    entangling_layers: int | None = option(
        int, "Layers of the original map: 1 or 2.", minimum=1, below=3
    )
    word_spread: float | None = option(
        float, "How far apart word states start: 0 identical, 1 independent.", minimum=0
    )


@dataclass(kw_only=True, eq=False, repr=False)
class WordOptions:
    """Sentence baselines."""

    vectors: str | None = option(
        str, "Initial word vectors: random, a GloVe or fastText text file, or an encoder."
    )
    train_vectors: bool | None = option(bool, "Train the word vectors, or keep them fixed.")
    density_features: str | None = option(
        str,
        "What NNQLM reads of its density matrix.",
        choices=("diagonal", "full", "convolution"),
    )
    phase_sharing: str | None = option(
        str, "What shares C-NNQLM's frequencies.", choices=("none", "words", "dimensions")
    )
    conjugate: bool | None = option(bool, "Give C-NNQLM a true density matrix, w·w†.")
    filters: int | None = option(int, "Filters of each size.", minimum=1, below=4097)
    filter_sizes: str | int | Sequence[int] | None = option(
        str, "One size or several, such as 40 or 3-5.", takes_objects=True
    )
    max_norm: float | None = option(
        float, "Largest norm of a class's weights in Text-CNN; 0 for no limit.", minimum=0
    )
    buckets: int | None = option(
        int, "Rows that fastText hashes word pairs to; 0 for no pairs.", minimum=0, below=2**24
    )


@dataclass(kw_only=True, eq=False, repr=False)
class DialogueOptions:
    """Dialogues."""

    modalities: Any = option(
        list,
        "NAME=COLUMN,... for one group of features, where * matches any text; repeatable.",
        takes_objects=True,
        flag="modality",
    )
    use_text: bool | None = option(bool, "Embed the text column as a modality.")
    context: int | None = option(
        int,
        "Have the encoder read passages of up to this many tokens, which join neighbouring "
        "utterances and name their speakers. By default it reads each utterance alone.",
        minimum=1,
    )
    speakers: bool | None = option(bool, "Give each speaker their own phases.")
    tanh_logits: bool | None = option(bool, "Pass the logits through tanh, as published.")
    unitary_learning_rate: float | None = option(
        float, "Peak rate for unitary matrices.", minimum=0
    )
    simple_attention: bool | None = option(bool, "DialogueRNN scores its past without the query.")
    active_listener: bool | None = option(bool, "DialogueRNN updates the listeners too.")
    layers: int | None = option(int, "Layers in each of MulT's encoders.", minimum=1, below=49)
    attention_heads: int | None = option(int, "MulT's attention heads.", minimum=1)
    inner_dropout: float | None = option(
        float, "Dropout within recurrent or attention layers.", minimum=0, below=1
    )
    embedding_dropout: float | None = option(
        float, "Dropout on the inputs of MulT's encoders.", minimum=0, below=1
    )


@dataclass(kw_only=True, eq=False, repr=False)
class TrainingOptions:
    """Training."""

    epochs: int | None = option(int, "Most passes over the training data.", minimum=1)
    batch_size: int | None = option(int, "Most examples in a step.", minimum=1)
    learning_rate: float | None = option(float, "Peak rate, except for the encoder.", minimum=0)
    schedule: str | None = option(
        str,
        "Warm up, then decay to zero; only decay; or hold the rate.",
        choices=("linear", "decay", "constant"),
    )
    weight_decay: float | None = option(float, "Decoupled decay of weight matrices.", minimum=0)
    l2: float | None = option(
        float, "Add this times each weight matrix to its gradient.", minimum=0
    )
    optimizer: str | None = option(
        str,
        "The rule for all but unitary matrices.",
        choices=("adam", "rmsprop", "adadelta", "sgd"),
    )
    clip_norm: float | None = option(float, "Largest gradient norm; 0 for no limit.", minimum=0)
    class_weight: Any = option(
        str,
        "Weigh classes by inverse frequency, by its square root, or equally.",
        choices=("balanced", "sqrt", "none"),
        takes_objects=True,
    )
    validation_fraction: float | None = option(
        float, "Share to hold out when no validation data is given.", minimum=0, below=1
    )
    select_by: str | None = option(
        str,
        "The validation score that picks the epoch to keep.",
        choices=("mcc", "macro_f1", "weighted_f1", "accuracy", "loss", "last"),
    )
    patience: int | None = option(
        int, "Stop after this many epochs with no better score; 0 never stops.", minimum=0
    )
    random_state: int | None = option(
        int, "Fixes the split, weights, order and dropout.", minimum=0, below=2**32, flag="seed"
    )


GROUPS = (
    ModelOptions,
    EncoderOptions,
    TuningOptions,
    LayerOptions,
    HeadOptions,
    StepperOptions,
    WindowOptions,
    WordOptions,
    DialogueOptions,
    TrainingOptions,
)
OPTIONS: dict[str, Option] = {
    name: declared.metadata["option"]
    for group in GROUPS
    for name, declared in group.__dataclass_fields__.items()
}
