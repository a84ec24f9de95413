"""Rewriting layers of Caffe's two earlier syntaxes, V0 and V1, as Caffe does when it reads a net."""

from __future__ import annotations

from typing import Any

from pysenti.base.errors import PysentiError
from pysenti.formats.layers import LAYER_TYPES
from pysenti.formats.schema import Message, enum_name

# By their old names in lower case, without underscores.
TYPES = {name.lower(): name for name in (*LAYER_TYPES, "WindowData")}
TYPES.update(conv="Convolution", images="ImageData", pool="Pooling", softmaxloss="SoftmaxWithLoss")
PARAM_FIELDS = {
    "param": "name",
    "blobs_lr": "lr_mult",
    "weight_decay": "decay_mult",
    "blob_share_mode": "share_mode",
}
TRANSFORMS = ("scale", "mean_file", "crop_size", "mirror")
DATA_SETTINGS = {"Data": "data_param", "ImageData": "image_data_param", "WindowData": "window_data_param"}
# V0 has all settings in one message. These are where each type's go, and those that were renamed.
V0_SETTINGS = {
    **DATA_SETTINGS,
    "Concat": "concat_param",
    "Convolution": "convolution_param",
    "Dropout": "dropout_param",
    "HDF5Data": "hdf5_data_param",
    "InfogainLoss": "infogain_loss_param",
    "InnerProduct": "inner_product_param",
    "LRN": "lrn_param",
    "Pooling": "pooling_param",
}
V0_FIELDS = {
    "batchsize": "batch_size",
    "biasterm": "bias_term",
    "cropsize": "crop_size",
    "kernelsize": "kernel_size",
    "meanfile": "mean_file",
    "shuffle_images": "shuffle",
}


def upgrade_layers(net: Message) -> None:
    paddings: dict[str, tuple[str, int]] = {}  # V0 pads in a layer of its own, before a convolution or a pool
    for old in net.layers:
        if old.layer.type == "padding" and old.top and old.bottom:
            paddings[old.top[0]] = old.bottom[0], old.layer.pad
            continue
        if old.bottom and old.bottom[0] in paddings:
            old.bottom[0], old.layer.pad = paddings[old.bottom[0]]
        _upgrade_layer(old, net.layer.add())


def _upgrade_layer(old: Message, layer: Message) -> None:
    kind = (old.layer.type or enum_name(old, "type")).lower().replace("_", "")
    if kind not in TYPES:
        raise PysentiError(f"layer '{old.name or old.layer.name}' has no type that Caffe's old syntax knows")
    layer.type = TYPES[kind]
    for field, value in (*old.ListFields(), *old.layer.ListFields()):
        if field.name in PARAM_FIELDS:
            for index, item in enumerate(value):
                spec = layer.param[index] if index < len(layer.param) else layer.param.add()
                setattr(spec, PARAM_FIELDS[field.name], item)
        elif field.name in ("layer", "type"):
            continue
        elif field.name in layer.DESCRIPTOR.fields_by_name:
            _set(layer, field.name, value)
        elif layer.type in V0_SETTINGS:
            param = getattr(layer, V0_SETTINGS[layer.type])
            name = V0_FIELDS.get(field.name, field.name).replace("det_", "")
            if name in param.DESCRIPTOR.fields_by_name:  # Caffe ignores the others
                _set(param, name, value)
    if layer.type in DATA_SETTINGS:
        param = getattr(layer, DATA_SETTINGS[layer.type])
        for name in filter(param.HasField, TRANSFORMS):
            setattr(layer.transform_param, name, getattr(param, name))
            param.ClearField(name)


def _set(message: Message, name: str, value: Any) -> None:
    field = getattr(message, name)
    if not hasattr(field, "MergeFrom"):
        setattr(message, name, value)
    elif isinstance(value, int):  # a convolution's sizes have become lists
        field.append(value)
    else:
        field.MergeFrom(value)
