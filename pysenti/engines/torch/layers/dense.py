"""Layers with one matrix of weights."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from pysenti.engines.torch.operation import Mode, Operation, builds, cast
from pysenti.formats.layers.definition import axis_of
from pysenti.formats.shapes import ShapedLayer


@builds("InnerProduct")
def inner_product(step: ShapedLayer, mode: Mode) -> Operation:
    settings = step.layer.inner_product_param
    axis, transposed = axis_of(settings.axis, step.bottoms[0]), settings.transpose

    def multiply(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        weight = (weight.t() if transposed else weight).to(mode.dtype)
        return functional.linear(values.to(mode.dtype).flatten(axis), weight, cast(bias, mode.dtype))

    return multiply


@builds("Embed")
def embed(step: ShapedLayer, mode: Mode) -> Operation:
    def look_up(indices: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        vectors = functional.embedding(indices.long(), weight)
        return vectors if bias is None else vectors + bias

    return look_up


@builds("Parameter")
def parameter(step: ShapedLayer, mode: Mode) -> Operation:
    return torch.clone
