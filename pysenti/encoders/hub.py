"""Downloading public models from Hugging Face."""

from __future__ import annotations

import os
from pathlib import Path

from pysenti.base.errors import PysentiError
from pysenti.base.files import file_sha256
from pysenti.base.progress import note


def download(source: str, name: str, sha256: str | None, advice: str = "Check the connection") -> Path:
    """One file of a model, in Hugging Face's own cache. `sha256` is None for a file that we have not seen."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # which is read as the library is imported
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_DISABLE_TELEMETRY = True  # the caller's program may have imported it first
    note(f"Fetching {name} of {source} from Hugging Face, once")
    try:
        path = Path(hf_hub_download(source, name))
    except Exception as error:  # the client's errors share no base class across its versions
        raise PysentiError(
            f"cannot download {source} from Hugging Face ({type(error).__name__}). {advice}"
        ) from None
    if sha256 and sha256 != file_sha256(path):
        raise PysentiError(f"{path.resolve()}: wrong checksum; delete it and run again")
    return path
