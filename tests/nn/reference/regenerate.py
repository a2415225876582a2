"""Write the tiny checkpoints, and Transformers' outputs for them and for real encoders.

This needs PyTorch; the tests that read the results do not.
"""

import json
import shutil
from pathlib import Path

import tokenizers
import torch
import transformers as hf

HERE = Path(__file__).parent
WORDS = "the film was a very plot and good bad fine Roma roma è e . ##s"
TINY_TEXTS = ["the film was very good .", "Roma è", "", "a bad plots and unknown words", "e " * 40]
REAL_TEXTS = ["Quell'uomo è più alto di Maria.", "the battery life is great !", "", "东京 naïve 🙂"]
REAL = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-multilingual-cased",
    "distilbert/distilbert-base-uncased",
]
SIZES = {
    "vocab_size": 24,
    "hidden_size": 8,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 12,
    "max_position_embeddings": 24,
}
TINY = {
    "bert": hf.BertModel(hf.BertConfig(**SIZES)),
    "electra": hf.ElectraForPreTraining(hf.ElectraConfig(**SIZES, embedding_size=4)),
    "electra-wide": hf.ElectraModel(hf.ElectraConfig(**SIZES, embedding_size=8)),
    "roberta": hf.RobertaModel(hf.RobertaConfig(**SIZES | {"max_position_embeddings": 26})),
    "distilbert": hf.DistilBertModel(
        hf.DistilBertConfig(
            vocab_size=24, dim=8, n_layers=2, n_heads=2, hidden_dim=12, max_position_embeddings=24
        )
    ),
}


def save_tiny(name, model):
    folder = HERE / name
    shutil.rmtree(folder, ignore_errors=True)
    torch.manual_seed(0)
    for key, parameter in model.named_parameters():
        # Norms are random too, or skipping them would go unnoticed.
        is_scale = "norm.weight" in key.lower()
        parameter.data.normal_(float(is_scale), 1 if "word_embeddings" in key else 0.25)
    model.save_pretrained(folder)
    tokens = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *WORDS.split()]
    if name != "roberta":
        (folder / "vocab.txt").write_text("\n".join(tokens) + "\n", "utf-8")
        return hf.AutoTokenizer.from_pretrained(folder, do_lower_case=False)
    letters = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *"Ġthefilmwasvrygodb."]
    backend = tokenizers.models.BPE({token: k for k, token in enumerate(letters)}, [])
    backend.save(str(folder))
    return hf.AutoTokenizer.from_pretrained(folder)


@torch.no_grad()
def outputs(source, tokenizer, texts, max_length, stride=1):
    model = hf.AutoModel.from_pretrained(source).eval()
    batch = tokenizer(
        texts, padding=True, truncation=True, max_length=max_length, return_tensors="pt"
    )
    layers = model(**batch, output_hidden_states=True).hidden_states
    shares = batch["attention_mask"] / batch["attention_mask"].sum(1, keepdim=True)
    pooled = {
        "first last": layers[-1][:, 0],
        "mean last": torch.einsum("bt,btd->bd", shares, layers[-1]),
        "first 0-1": (layers[0][:, 0] + layers[1][:, 0]) / 2,
    }
    vectors = {k: v[:, ::stride].double().numpy().round(6).tolist() for k, v in pooled.items()}
    return {"texts": texts, "stride": stride, "vectors": vectors}


results = {n: outputs(HERE / n, save_tiny(n, m), TINY_TEXTS, 24) for n, m in TINY.items()}
results |= {n: outputs(n, hf.AutoTokenizer.from_pretrained(n), REAL_TEXTS, 512, 24) for n in REAL}
lines = [f"{json.dumps(name)}: {json.dumps(result)}" for name, result in results.items()]
(HERE / "outputs.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
