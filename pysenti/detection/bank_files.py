"""Writing the model folder of a bank that is a head on CLIP's features."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any, Sequence

from pysenti.base.files import write_text
from pysenti.detection.bank import BANK
from pysenti.detection.feelings import FEELINGS
from pysenti.encoders.backbones import backbone_cnn
from pysenti.formats.network import Network
from pysenti.models.folder import SHIPPED_BANK, write_cnn, write_network, write_settings


def write_bank(
    folder: Path, head: Network, labels: Sequence[str], language: str, *, whole: bool = False, **settings: Any
) -> None:
    """A model folder for a head from `features` to `prob`. A `whole` one has a copy of CLIP's weights."""
    write_network(folder, BANK, head)
    write_text(folder / "labels.txt", "".join(f"{label}\n" for label in labels))
    encoder = write_cnn(folder, "encoder", backbone_cnn("clip"), public=None if whole else "clip")
    write_settings(folder, BANK, cnns=[encoder], language=language, **settings)


def add_shipped_feelings(folder: Path) -> None:
    for suffix in (".prototxt", ".caffemodel"):
        shutil.copyfile(SHIPPED_BANK / f"{FEELINGS}{suffix}", folder / f"{FEELINGS}{suffix}")
