"""The first values of weights that no caffemodel supplies."""

from __future__ import annotations

from math import prod, sqrt

import torch

from pysenti.formats.schema import Message, enum_name
from pysenti.formats.shapes import Shape


def filled(filler: Message | float, shape: Shape) -> torch.Tensor:
    values = torch.empty(shape)
    if isinstance(filler, (int, float)):
        return values.fill_(filler)
    if filler.type == "constant":
        return values.fill_(filler.value)
    if filler.type == "gaussian":
        values.normal_(filler.mean, filler.std)
        return values if filler.sparse < 0 else values * (torch.rand(shape) < filler.sparse / shape[0])
    if filler.type == "positive_unitball":
        rows = values.uniform_().view(*shape[:1], -1)
        return (rows / rows.sum(-1, keepdim=True)).view(shape)
    if filler.type == "bilinear":
        factor = (shape[3] + 1) // 2
        ramp = 1 - (torch.arange(shape[3]) - (2 * factor - 1 - factor % 2) / 2).abs() / factor
        return values.copy_(ramp[:, None] * ramp)
    if filler.type == "uniform":
        return values.uniform_(filler.min, filler.max)
    fan_in, fan_out = prod(shape[1:]), prod(shape) / (*shape, 1, 1)[1]
    fans = {"FAN_IN": fan_in, "FAN_OUT": fan_out, "AVERAGE": (fan_in + fan_out) / 2}
    fan = fans[enum_name(filler, "variance_norm")]
    if filler.type == "xavier":
        return values.uniform_(-sqrt(3 / fan), sqrt(3 / fan))
    return values.normal_(0, sqrt(2 / fan))  # msra
