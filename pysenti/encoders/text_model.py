"""CLIP's text transformer, as PyTorch's own encoder layers with the published weights and tokeniser."""

from __future__ import annotations

import shutil
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Iterator, Sequence

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from pysenti.base.batching import batches
from pysenti.base.files import cache_folder, make_once
from pysenti.base.progress import progress_bar
from pysenti.encoders.backbones import BACKBONES
from pysenti.encoders.hub import download
from pysenti.engines import choose_engine

WEIGHTS = "open_clip_model.safetensors", "da0baa37fb2211eee5729ab69ed587eb10d48f5b7076ceeed01552fc3d4cb4ee"
TOKENIZER = "tokenizer.json", "72ed5c96db5729294468543e4bc75fce14ca63f58e37300290189ba1c1e52b85"
LAYERS, WIDTH, HEADS, MAX_TOKENS = 12, 512, 8, 77
MAX_CHARACTERS = 2000  # more than MAX_TOKENS of any text
BATCH = 128
TORCH_NAMES = {
    "attn.": "self_attn.",
    "ln_1": "norm1",
    "ln_2": "norm2",
    "mlp.c_fc": "linear1",
    "mlp.c_proj": "linear2",
}


def embedded(texts: Sequence[str], precision: str) -> Iterator[tuple[list[str], np.ndarray]]:
    """Batches of texts with their rows."""
    dtype = torch.bfloat16 if choose_engine("torch", None, precision).precision == "bf16" else torch.float32
    tokenizer, layers, tensors = _load(dtype)
    with torch.inference_mode():
        for batch, tokens in token_batches(texts, tokenizer):
            size = tokens.shape[1]
            causal = torch.nn.Transformer.generate_square_subsequent_mask(size, dtype=dtype)
            hidden = (tensors["token_embedding.weight"][tokens] + tensors["positional_embedding"][:size]).to(
                dtype
            )
            for layer in layers:
                hidden = layer(hidden, causal, is_causal=True)
            last = torch.layer_norm(
                hidden[:, -1].float(), [WIDTH], tensors["ln_final.weight"], tensors["ln_final.bias"]
            )
            yield batch, torch.nn.functional.normalize(last @ tensors["text_projection"]).numpy()


def token_batches(texts: Sequence[str], tokenizer: Tokenizer) -> Iterator[tuple[list[str], torch.Tensor]]:
    """A batch holds texts of one length, so nothing is padded."""
    tokens = {
        text: tokenizer.encode(text[:MAX_CHARACTERS].encode("utf-8", "replace").decode()).ids
        for text in texts
    }

    def length(text: str) -> int:
        return len(tokens[text])

    with progress_bar("Reading words", len(tokens), "texts") as bar:
        for _, group in groupby(sorted(tokens, key=length), length):
            for batch in batches(group, BATCH):
                yield batch, torch.tensor([tokens[text] for text in batch])
                bar.update(len(batch))


def _quick_gelu(values: torch.Tensor) -> torch.Tensor:
    return values * torch.sigmoid(1.702 * values)


@lru_cache(maxsize=1)
def _load(dtype: torch.dtype) -> tuple[Tokenizer, Sequence[torch.nn.Module], dict[str, torch.Tensor]]:
    folder = cache_folder() / "clip-text"
    make_once(folder, _import_to)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(MAX_TOKENS)
    tensors, layers = load_file(folder / "text.safetensors"), []
    for number in range(LAYERS):
        layer = torch.nn.TransformerEncoderLayer(
            WIDTH, HEADS, activation=_quick_gelu, batch_first=True, norm_first=True, device="meta"
        )
        prefix = f"transformer.resblocks.{number}."
        own = {name[len(prefix) :]: tensor for name, tensor in tensors.items() if name.startswith(prefix)}
        layer.load_state_dict(own, assign=True)
        layers.append(layer.to(dtype).eval())
    return tokenizer, layers, tensors


def _import_to(folder: Path) -> None:
    source, tensors = BACKBONES["clip"].source, {}
    for name, tensor in load_file(download(source, *WEIGHTS)).items():
        if not name.startswith("visual."):
            for published, own in TORCH_NAMES.items():
                name = name.replace(published, own)
            tensors[name] = tensor
    folder.mkdir()
    save_file(tensors, folder / "text.safetensors")
    shutil.copyfile(download(source, *TOKENIZER), folder / "tokenizer.json")
