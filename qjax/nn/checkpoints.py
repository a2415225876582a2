"""Strict reading of Hugging Face checkpoints into the tensors of `Encoder`."""

import functools
import json
import pickle
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from qjax.nn.encoder import ACTIVATIONS
from qjax.nn.layers import Tensors

ARCHITECTURES = ("bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta")

_HUB_FILES = [
    "*config.json",
    "modules.json",
    "tokenizer.json",
    "*tokens*.json",
    "vocab.*",
    "merges.txt",
    "*.model",
    "model*.safetensors*",
]
_BIN = "pytorch_model.bin"
_BERT_LAYER = {
    "prefix": "encoder.layer",
    "qkv": "attention.self.query attention.self.key attention.self.value",
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "down_norm": "output.LayerNorm",
}
_DISTILBERT_LAYER = {
    "prefix": "transformer.layer",
    "qkv": "attention.q_lin attention.k_lin attention.v_lin",
    "mix": "attention.out_lin",
    "mix_norm": "sa_layer_norm",
    "up": "ffn.lin1",
    "down": "ffn.lin2",
    "down_norm": "output_layer_norm",
}


class Checkpoint(NamedTuple):
    """A checkpoint on disk, with its configuration under one set of names."""

    folder: Path
    family: str
    num_layers: int
    size: int
    inner_size: int
    embedding_size: int
    table_rows: int
    first_position: int
    max_length: int
    architecture: dict[str, Any]
    """The fields of `EncoderConfig` that do not concern pooling."""

    @property
    def embeds_sentences(self) -> bool:
        """Whether its last layer was trained to represent whole sentences."""
        return (self.folder / "modules.json").exists()


def open_checkpoint(name: str) -> Checkpoint:
    """Find a folder, or download a hub model, and read its configuration."""
    folder = Path(name).expanduser()
    folder = folder.resolve() if folder.is_dir() else _download(name)
    if not (folder / "config.json").exists():
        raise ValueError(f"Encoder {name} has no config.json; give a folder from save_pretrained.")
    stated = json.loads((folder / "config.json").read_bytes())
    family = stated.get("model_type")
    if family not in ARCHITECTURES:
        raise ValueError(
            f"Encoder {name} is of type {family}; use one of {', '.join(ARCHITECTURES)}."
        )

    from transformers import AutoConfig

    config = AutoConfig.for_model(**stated)
    distilled = family == "distilbert"
    activation = config.activation if distilled else config.hidden_act
    positions = stated.get("position_embedding_type", "absolute")
    if activation not in ACTIVATIONS or positions != "absolute" or stated.get("is_decoder"):
        raise ValueError(
            f"Encoder {name} is not supported: it must be bidirectional, with absolute positions "
            f"and one of the activations {', '.join(ACTIVATIONS)}."
        )
    first_position = config.pad_token_id + 1 if "roberta" in family or family == "camembert" else 0
    return Checkpoint(
        folder,
        family,
        config.num_hidden_layers,
        config.hidden_size,
        config.hidden_dim if distilled else config.intermediate_size,
        config.embedding_size if family == "electra" else config.hidden_size,
        config.vocab_size,
        first_position,
        config.max_position_embeddings - first_position,
        {
            "num_heads": config.num_attention_heads,
            "activation": activation,
            "epsilon": 1e-12 if distilled else config.layer_norm_eps,
            "hidden_dropout": config.dropout if distilled else config.hidden_dropout_prob,
            "attention_dropout": (
                config.attention_dropout if distilled else config.attention_probs_dropout_prob
            ),
        },
    )


def read_tensors(checkpoint: Checkpoint, depth: int) -> Tensors:
    """Return the embeddings and first `depth` layers. Missing or unknown weights are an error."""
    stored = {_modern_name(name): value for name, value in _read_weights(checkpoint.folder).items()}
    sources = _sources(checkpoint)
    shapes = {name: shape for parts in sources.values() for name, shape in parts.items()}
    faults = [f"{name} is missing" for name in shapes if name not in stored]
    for name, value in stored.items():
        if name in shapes:
            expected = tuple(value.shape[0] if size == -1 else size for size in shapes[name])
            if value.shape != expected:
                faults.append(f"{name} has shape {value.shape}, not {expected}")
        elif re.match(r"embeddings|encoder\.|transformer\.", name) and not name.endswith("_ids"):
            faults.append(f"{name} is not expected")
    if faults:
        more = f"; and {len(faults) - 5} more" if len(faults) > 5 else ""
        raise ValueError(
            f"The weights in {checkpoint.folder} do not fit: {'; '.join(faults[:5])}{more}."
        )

    tensors = {}
    for name, parts in sources.items():
        if (layer := re.match(r"layer(\d+)", name)) and int(layer[1]) > depth:
            continue
        values = [stored[part] for part in parts]
        value = np.concatenate(values) if len(values) > 1 else values[0]
        tensors[name] = value.T if name.endswith(".kernel") else value
    tensors["positions"] = tensors["positions"][checkpoint.first_position :]
    if "token_type" in tensors:
        tensors["token_type"] = tensors["token_type"][0]
    return tensors


def _sources(checkpoint: Checkpoint) -> dict[str, dict[str, tuple[int, ...]]]:
    """For each of our tensors, the checkpoint's tensors that it stacks, with their shapes."""
    size, inner, narrow = checkpoint.size, checkpoint.inner_size, checkpoint.embedding_size
    num_positions = checkpoint.max_length + checkpoint.first_position
    sources: dict[str, dict[str, tuple[int, ...]]] = {
        "words": {"embeddings.word_embeddings.weight": (checkpoint.table_rows, narrow)},
        "positions": {"embeddings.position_embeddings.weight": (num_positions, narrow)},
    }

    def add(ours: str, theirs: list[str], *shape: int) -> None:
        kind = "kernel" if len(shape) == 2 else "scale"
        sources[f"{ours}.{kind}"] = {f"{name}.weight": shape for name in theirs}
        sources[f"{ours}.bias"] = {f"{name}.bias": shape[:1] for name in theirs}

    names = _DISTILBERT_LAYER if checkpoint.family == "distilbert" else _BERT_LAYER
    if names is _BERT_LAYER:
        sources["token_type"] = {"embeddings.token_type_embeddings.weight": (-1, narrow)}
    add("norm", ["embeddings.LayerNorm"], narrow)
    if narrow != size:
        add("widen", ["embeddings_project"], size, narrow)
    shapes = {
        "qkv": (size, size),
        "mix": (size, size),
        "mix_norm": (size,),
        "up": (inner, size),
        "down": (size, inner),
        "down_norm": (size,),
    }
    for index in range(checkpoint.num_layers):
        for part, shape in shapes.items():
            theirs = [f"{names['prefix']}.{index}.{name}" for name in names[part].split()]
            add(f"layer{index + 1}.{part}", theirs, *shape)
    return sources


def _modern_name(name: str) -> str:
    name = re.sub(r"^(bert|distilbert|electra|roberta)\.", "", name)
    return re.sub(r"\.beta$", ".bias", re.sub(r"\.gamma$", ".weight", name))


def _read_weights(folder: Path) -> Tensors:
    if files := _safetensors(folder):
        try:
            return {name: value for file in files for name, value in load_file(file).items()}
        except SafetensorError as error:
            raise ValueError(f"The weights in {folder} are damaged: {error}.") from error
    if not (folder / _BIN).exists():
        raise ValueError(f"{folder} has neither model.safetensors nor {_BIN}.")
    _require_torch(str(folder))
    import torch

    try:
        state = torch.load(folder / _BIN, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise ValueError(
            f"PyTorch cannot safely read {folder / _BIN}, which is damaged, holds code, or has "
            "the format from before PyTorch 1.6. Convert it to model.safetensors, for instance at "
            "huggingface.co/spaces/safetensors/convert, and give the folder that holds the result."
        ) from error
    return {name: value.detach().float().numpy() for name, value in state.items()}


def _safetensors(folder: Path) -> list[Path]:
    return [*folder.glob("model.safetensors")] or [*folder.glob("model-*-of-*.safetensors")]


def _require_torch(name: str) -> None:
    if find_spec("torch") is None:
        raise ValueError(
            f"Encoder {name} has no safetensors weights, and reading {_BIN} needs PyTorch: "
            'run pip install ".[torch]" in the qjax folder, or pip install torch.'
        )


@functools.lru_cache(maxsize=16)
def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError

    try:
        folder = Path(snapshot_download(name, allow_patterns=_HUB_FILES))
        if not _safetensors(folder):
            _require_torch(name)
            snapshot_download(name, revision=folder.name, allow_patterns=[_BIN])
    except (OSError, HFValidationError) as error:
        raise ValueError(
            f"Encoder {name!r} is not a folder, and could not be fetched from huggingface.co "
            f"({type(error).__name__}); check its spelling, your connection and your access."
        ) from error
    return folder
