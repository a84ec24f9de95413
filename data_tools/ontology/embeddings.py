"""Words and phrases of any language as vectors in one space."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Sequence

import numpy as np

from data_tools.ontology.extra import library
from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError
from pysenti.base.progress import progress_bar

TEXTS_A_BATCH = 128
MOST_TOKENS = 32


@lru_cache(maxsize=1)
def _load(model: str) -> tuple[Any, Any]:
    library("torch")
    transformers = library("transformers")
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        network = transformers.AutoModel.from_pretrained(model, use_safetensors=True, trust_remote_code=False)
        return transformers.AutoTokenizer.from_pretrained(model, trust_remote_code=False), network
    except (OSError, ValueError) as error:
        raise PysentiError(
            f"{model}: cannot load this embedding model; check the name and the network, or give its folder "
            f"to --embeddings ({str(error).splitlines()[0]})"
        ) from None


def embed(texts: Sequence[str], model: str) -> np.ndarray:
    """A row of length 1 for each text: the mean over its tokens, as sentence-transformers pools them."""
    tokeniser, network = _load(model)
    torch = library("torch")
    vectors = np.zeros((len(texts), network.config.hidden_size), np.float32)
    by_length = sorted(range(len(texts)), key=lambda place: len(texts[place].encode()))  # less padding
    with progress_bar("Embedding", len(texts), "texts") as bar, torch.inference_mode():
        for places in batches(by_length, TEXTS_A_BATCH):
            batch = [texts[place] for place in places]
            tokens = tokeniser(
                batch, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
            )
            total = (network(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
            vectors[places] = torch.nn.functional.normalize(total).numpy()
            bar.update(len(places))
    return vectors
