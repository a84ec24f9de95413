"""The multilingual MiniLM, as PyTorch's own encoder layers with the published weights and tokeniser."""

from __future__ import annotations

import shutil
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Iterator, Sequence

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from pysenti.base.files import cache_folder, make_once
from pysenti.encoders.hub import download
from pysenti.encoders.text_model import token_batches

SOURCE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WEIGHTS = "model.safetensors", "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"
TOKENIZER = "tokenizer.json", "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"
LAYERS, WIDTH, HEADS, MAX_TOKENS, EPSILON = 12, 384, 12, 128, 1e-12
PUBLISHED_NAMES = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}


def embedded(texts: Sequence[str], precision: str) -> Iterator[tuple[list[str], np.ndarray]]:
    """Batches of texts with the mean over their tokens, at length 1. The precision is always fp32."""
    tokenizer, layers, tensors = _load()
    norm = [tensors[f"embeddings.LayerNorm.{kind}"] for kind in ("weight", "bias")]
    with torch.inference_mode():
        for batch, tokens in token_batches(texts, tokenizer):
            hidden = tensors["embeddings.word_embeddings.weight"][tokens]
            hidden += tensors["embeddings.position_embeddings.weight"][: tokens.shape[1]]
            hidden += tensors["embeddings.token_type_embeddings.weight"][0]
            hidden = layers(torch.layer_norm(hidden, [WIDTH], norm[0], norm[1], EPSILON))
            yield batch, torch.nn.functional.normalize(hidden.mean(1)).numpy()


@lru_cache(maxsize=1)
def _load() -> tuple[Tokenizer, torch.nn.Module, dict[str, torch.Tensor]]:
    folder = cache_folder() / "multilingual"
    make_once(folder, _import_to)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(MAX_TOKENS)
    layer = partial(torch.nn.TransformerEncoderLayer, activation="gelu", batch_first=True, device="meta")
    layers = torch.nn.Sequential(
        *(layer(WIDTH, HEADS, 4 * WIDTH, layer_norm_eps=EPSILON) for _ in range(LAYERS))
    )
    layers.load_state_dict(load_file(folder / "layers.safetensors"), assign=True)
    return tokenizer, layers.eval(), load_file(folder / "embeddings.safetensors")


def _import_to(folder: Path) -> None:
    tensors, layers = load_file(download(SOURCE, *WEIGHTS)), {}
    for number, kind in product(range(LAYERS), ("weight", "bias")):
        prefix = f"encoder.layer.{number}"
        for own, published in PUBLISHED_NAMES.items():
            layers[f"{number}.{own}.{kind}"] = tensors[f"{prefix}.{published}.{kind}"]
        parts = [tensors[f"{prefix}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
        layers[f"{number}.self_attn.in_proj_{kind}"] = torch.cat(parts)
    folder.mkdir()
    save_file(layers, folder / "layers.safetensors")
    embeddings = {name: tensor for name, tensor in tensors.items() if name.startswith("embeddings.")}
    save_file(embeddings, folder / "embeddings.safetensors")
    shutil.copyfile(download(SOURCE, *TOKENIZER), folder / "tokenizer.json")
