"""Caption a folder of photos with SmolVLM-256M: one tile a photo, greedy, in bf16 where that is native.

Usage: smolvlm_caption.py PHOTOS. Its last line is the seconds that it took after loading.
"""

import sys
import time
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

NAME, BATCH = "HuggingFaceTB/SmolVLM-256M-Instruct", 8
dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
processor = AutoProcessor.from_pretrained(NAME, do_image_splitting=False)
model = AutoModelForImageTextToText.from_pretrained(NAME, dtype=dtype)
question = [{"type": "image"}, {"type": "text", "text": "Describe this photo in one short sentence."}]
prompt = processor.apply_chat_template([{"role": "user", "content": question}], add_generation_prompt=True)

paths, start = sorted(Path(sys.argv[1]).iterdir()), time.perf_counter()
for first in range(0, len(paths), BATCH):
    photos = [[Image.open(path).convert("RGB")] for path in paths[first : first + BATCH]]
    inputs = processor(text=[prompt] * len(photos), images=photos, return_tensors="pt").to(dtype)
    words = model.generate(**inputs, max_new_tokens=20, do_sample=False)[:, inputs.input_ids.shape[1] :]
    print(*processor.batch_decode(words, skip_special_tokens=True), sep="\n")
print(time.perf_counter() - start)
