import json
import pickle
import shutil
from pathlib import Path

import jax
import ml_dtypes
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file, save_file

import qjax
from qjax.config.defaults import ENCODER
from qjax.models import PretrainedEncoder
from qjax.nn import encoder as encoder_module

REFERENCE = Path(__file__).parent / "reference"
OUTPUTS = json.loads((REFERENCE / "outputs.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:.*were cut")


def assert_matches_transformers(source, name, tolerance=1e-5):
    stored = OUTPUTS[name]
    for choice, expected in stored["vectors"].items():
        pooling, layers = choice.split()
        encoder = qjax.TextEncoder(source, pooling=pooling, pool_layers=layers)
        vectors = encoder.transform(stored["texts"])[:, :: stored["stride"]]
        assert_allclose(vectors, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", [name for name in OUTPUTS if "/" not in name])
def test_tiny_checkpoints_match_transformers(name):
    """Covers spare embedding rows, a bare cased vocabulary, RoBERTa's positions, and ELECTRA."""
    assert_matches_transformers(REFERENCE / name, name)


@pytest.mark.parametrize("name", [name for name in OUTPUTS if "/" in name])
def test_published_encoders_match_transformers(name, hub):
    assert_matches_transformers(name, name, 1e-4)


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(REFERENCE / "bert", tmp_path / "bert"))


def rewrite(folder, change):
    file = folder / "model.safetensors"
    save_file(change({k: v.copy() for k, v in load_file(file).items()}), file)


def with_old_names(weights):
    def old(name):
        return name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    extra = {"bert.embeddings.position_ids": np.arange(24), "cls.predictions.bias": np.ones(24)}
    return {f"bert.{old(name)}": value for name, value in weights.items()} | extra


def test_old_names_load(folder):
    rewrite(folder, with_old_names)
    assert_matches_transformers(folder, "bert")


def test_half_precision_weights_load(folder):
    rewrite(folder, lambda weights: {k: v.astype(ml_dtypes.bfloat16) for k, v in weights.items()})
    assert_matches_transformers(folder, "bert", 0.05)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda w: w.pop("encoder.layer.1.output.LayerNorm.bias"),
            "1.output.LayerNorm.bias is missing",
        ),
        (lambda w: w.update({"encoder.layer.2.bias": np.ones(1)}), "layer.2.bias is not expected"),
        (
            lambda w: w.update({"embeddings.LayerNorm.bias": np.ones(1)}),
            r"shape \(1,\), not \(8,\)",
        ),
    ],
)
def test_loading_is_strict(folder, change, message):
    rewrite(folder, lambda weights: (change(weights), weights)[1])
    with pytest.raises(ValueError, match=message):
        qjax.TextEncoder(folder).transform(["a"])


def test_a_vocabulary_larger_than_the_table_is_refused(folder):
    with (folder / "vocab.txt").open("a") as file:
        file.write("w\nx\ny\nz\n")
    with pytest.raises(ValueError, match="25 tokens, but the model embeds only 24"):
        qjax.TextEncoder(folder).transform(["a"])


@pytest.mark.parametrize("zipped", [True, False])
def test_bin_checkpoints_load_through_torch(folder, zipped):
    torch = pytest.importorskip("torch")
    weights = with_old_names(load_file(folder / "model.safetensors"))
    state = {name: torch.tensor(value) for name, value in weights.items()}
    torch.save(state, folder / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    (folder / "model.safetensors").unlink()
    try:
        torch.load(folder / "pytorch_model.bin", weights_only=True)
    except pickle.UnpicklingError:
        # Recent releases of PyTorch will not read the older format with their safe loader.
        assert not zipped
        with pytest.raises(ValueError, match=r"Convert it to model\.safetensors"):
            qjax.TextEncoder(folder).transform(["a"])
    else:
        assert_matches_transformers(folder, "bert")


def test_bin_checkpoints_without_torch_say_what_to_install(folder, monkeypatch):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    qjax.TextEncoder(REFERENCE / "bert").transform(["a"])
    monkeypatch.setattr("qjax.nn.checkpoints.find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r"pip install \"\.\[torch\]\""):
        qjax.TextEncoder(folder).transform(["a"])


def test_other_architectures_and_layers_are_refused(folder):
    with pytest.raises(ValueError, match="layers from 0 to 2"):
        qjax.TextEncoder(folder, pool_layers=3).transform(["a"])
    (folder / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(ValueError, match="type gpt2; use one of bert"):
        qjax.TextEncoder(folder).transform(["a"])


def load(name, **options):
    return PretrainedEncoder.frozen(ENCODER | {"encoder": str(REFERENCE / name)} | options)[0]


def test_case_is_inferred_from_a_bare_vocabulary_and_can_be_overridden():
    vocabulary = (REFERENCE / "bert" / "vocab.txt").read_text("utf-8").split()
    for lowercase, tokens in ((None, ["Roma", "è"]), (True, ["roma", "e"])):
        ids = load("bert", lowercase=lowercase).tokenizer(["Roma e\u0300"]).ids
        assert [vocabulary[index] for index in ids[1:-1]] == tokens


def test_long_texts_are_cut_to_the_usable_positions_and_counted():
    with pytest.warns(qjax.QjaxWarning, match="1 of 2 texts were cut to their first 24 tokens"):
        tokens = load("roberta").tokenizer(["the film " * 300, "a"])
    assert tokens.sizes.tolist() == [24, 3]


def test_a_vector_does_not_depend_on_its_neighbours(reviews):
    restored = PretrainedEncoder.restore(load("bert").export())
    together = restored.embed(reviews[0])
    assert_allclose(together[:5], [restored.embed([t])[0] for t in reviews[0][:5]], atol=1e-5)


def gradient(settings, trained_texts, texts):
    pretrained, _, _ = PretrainedEncoder.for_tuning(settings, trained_texts)
    batch = pretrained.tokenizer(texts).batch(np.arange(len(texts)), 4).arrays
    return nnx.grad(lambda net: (net(batch, jax.random.key(0)) ** 3).sum())(pretrained.network)


def test_recomputing_layers_gives_the_same_gradient(tiny_bert, monkeypatch):
    settings = ENCODER | {"encoder": tiny_bert, "encoder_learning_rate": 0}
    texts = ["a good film", "bad"]
    stored = gradient(settings, texts, texts)
    monkeypatch.setattr(encoder_module, "_RECOMPUTE_ABOVE", 0)
    for a, b in zip(*map(jax.tree.leaves, (stored, gradient(settings, texts, texts))), strict=True):
        assert_allclose(a, b, atol=1e-4)


def test_only_rows_in_the_training_text_move_and_all_are_saved(tiny_bert):
    classifier = qjax.TextClassifier(encoder=tiny_bert, epochs=3).fit(["good", "bad"], [1, 0])
    before = load_file(Path(tiny_bert, "model.safetensors"))["embeddings.word_embeddings.weight"]
    after = classifier.model_.export().tensors["encoder.words"]
    assert_array_equal(np.flatnonzero((before != after).any(axis=1)), [0, 2, 12, 13])
