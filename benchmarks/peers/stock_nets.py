"""Our architectures as ordinary PyTorch modules, with nothing fused or rewritten."""

from __future__ import annotations

import torch
from torch import nn

from pysenti.formats.layers.vision import window_of
from pysenti.formats.nets import output_names
from pysenti.formats.shapes import infer_shapes


def quickest_dtype(device: str) -> torch.dtype:
    """Where a CPU only emulates bf16, it is tens of times slower than fp32."""
    return torch.bfloat16 if device != "cpu" or torch.cpu._is_avx512_bf16_supported() else torch.float32


class FloatLrn(nn.LocalResponseNorm):
    """PyTorch's has no bf16 on a CPU."""

    def forward(self, values):
        return super().forward(values.float()).to(values.dtype, memory_format=torch.channels_last)


def module_of(step) -> nn.Module:
    layer, kind = step.layer, step.layer.type
    if kind == "Convolution":
        window, groups = window_of(layer, step.bottoms[0]), layer.convolution_param.group
        channels = step.bottoms[0][1], step.tops[0][1]
        return nn.Conv2d(*channels, window.kernel, window.stride, window.pad, groups=groups)
    if kind == "Pooling":
        window, pool = (
            window_of(layer, step.bottoms[0]),
            nn.AvgPool2d if layer.pooling_param.pool else nn.MaxPool2d,
        )
        return pool(window.kernel, window.stride, window.pad, ceil_mode=True)
    if kind == "InnerProduct":
        return nn.Sequential(nn.Flatten(), nn.Linear(*step.params[0][::-1]))
    lrn = layer.lrn_param
    return {
        "LRN": FloatLrn(lrn.local_size, lrn.alpha, lrn.beta, lrn.k),
        "ReLU": nn.ReLU(inplace=True),
        "Dropout": nn.Dropout(layer.dropout_param.dropout_ratio),
        "Softmax": nn.Softmax(1),
        "Concat": nn.Identity(),
    }[kind]


class StockCnn(nn.Module):
    def __init__(self, net) -> None:
        super().__init__()
        steps = infer_shapes(net)[1:]
        self.wiring = [(list(step.layer.bottom), step.layer.top[0]) for step in steps]
        self.layers, self.outputs = nn.ModuleList(map(module_of, steps)), output_names(net)
        self.last_reader = {name: place for place, (bottoms, _) in enumerate(self.wiring) for name in bottoms}

    def forward(self, photos):
        blobs = {"data": photos}
        for place, (layer, (bottoms, top)) in enumerate(zip(self.layers, self.wiring)):
            parts = [blobs.pop(name) if self.last_reader[name] == place else blobs[name] for name in bottoms]
            blobs[top] = layer(torch.cat(parts, 1) if len(parts) > 1 else parts[0])
        return [blobs[name] for name in self.outputs]


class StockCaptioner(nn.Module):
    """The sizes of prototxt/captioner.prototxt."""

    def __init__(self, words: int) -> None:
        super().__init__()
        self.photo, self.topic, self.context = nn.Linear(4096, 512), nn.Linear(512, 256), nn.Linear(512, 256)
        self.words, self.predict = nn.Embedding(words, 256), nn.Linear(256, words)
        self.predict.weight = self.words.weight
        self.lstm, self.drop = nn.LSTM(256 + 512, 512), nn.Dropout(0.4)

    def forward(self, features, words):
        photos = self.photo(self.drop(nn.functional.layer_norm(features.sqrt(), [4096])))
        photos = photos.repeat_interleave(words.shape[1] // len(photos), 0)
        inputs = torch.cat([self.drop(self.words(words)), photos.expand(len(words), -1, -1)], 2)
        return self.predict(self.context(self.drop(self.lstm(inputs)[0])) + self.topic(photos))
