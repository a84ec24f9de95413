"""Embed a folder of photos with open_clip: channels-last, in bf16 where that is native, with a DataLoader.

Usage: open_clip_embed.py PHOTOS OUT.npy, or open_clip_embed.py OUT.xml to convert the net for OpenVINO.
"""

import os
import sys
from pathlib import Path

import numpy as np
import open_clip
import torch
from PIL import Image
from torch.utils.data import DataLoader

model, _, preprocess = open_clip.create_model_and_transforms("hf-hub:timm/resnet50_clip.openai")
model.eval()


def collate(paths):
    return torch.stack([preprocess(Image.open(path)) for path in paths])


if len(sys.argv) == 2:
    sys.modules["openvino_telemetry"] = None  # or it would report to Intel
    import openvino

    photo = torch.zeros(1, 3, 224, 224)
    openvino.save_model(
        openvino.convert_model(model.visual, example_input=photo, input=photo.shape), sys.argv[1]
    )
else:
    model.to(memory_format=torch.channels_last)
    paths = sorted(Path(sys.argv[1]).iterdir())
    batches = DataLoader(paths, 8, num_workers=os.cpu_count(), collate_fn=collate)
    with torch.inference_mode(), torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        rows = [model.encode_image(batch.to(memory_format=torch.channels_last)) for batch in batches]
    np.save(sys.argv[2], torch.cat(rows).float().numpy())
