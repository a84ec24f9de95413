"""CLIP against what open_clip gave for the same photos and texts, in fp32."""

from pathlib import Path

import numpy as np
from skimage import data as samples

from pysenti.encoders.backbones import backbone_cnn
from pysenti.encoders.encoder import Encoder
from pysenti.encoders.text import embed_texts

RECORDED = dict(np.load(Path(__file__).with_name("recorded_from_open_clip.npz")))


def test_a_photos_embedding_is_open_clips(clip, engine):
    photos = [str(Path(samples.__file__).with_name(name)) for name in ("chelsea.png", "astronaut.png")]
    rows = np.stack(list(Encoder([backbone_cnn("clip")], "embedding", engine).encode(photos)))
    print(f"largest difference: {np.abs(rows - RECORDED['photos']).max():.1e}")
    assert np.abs(rows - RECORDED["photos"]).max() < 1e-4


def test_a_texts_embedding_is_open_clips(clip_text):
    rows = embed_texts(["a photo of a cat", "An astronaut, smiling: she's in an ORANGE suit!", "niño " * 60])
    assert np.abs(rows - RECORDED["texts"]).max() < 1e-5
