"""Reading and writing nets and solvers as text."""

from __future__ import annotations

import re
from importlib import import_module
from pathlib import Path

from google.protobuf import text_format

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_text
from pysenti.base.text_files import read_text
from pysenti.formats.schema import Message, NetParameter, SolverParameter, enum_name

# The V1 types whose present name is not their own in CamelCase.
RENAMED_TYPES = {
    "IM2COL": "Im2col",
    "LRN": "LRN",
    "MVN": "MVN",
    "RELU": "ReLU",
    "SOFTMAX_LOSS": "SoftmaxWithLoss",
    "TANH": "TanH",
}
V1_PARAM_FIELDS = {"param": "name", "blobs_lr": "lr_mult", "weight_decay": "decay_mult"}
SOLVER_TYPES = {"SGD": "SGD", "NESTEROV": "Nesterov", "ADAM": "Adam"}


def read_net(path: Path) -> Message:
    return upgrade_net(_parse(path, NetParameter()))


def read_solver(path: Path) -> Message:
    solver = _parse(path, SolverParameter())
    if solver.HasField("solver_type"):
        solver.type = SOLVER_TYPES[enum_name(solver, "solver_type")]
        solver.ClearField("solver_type")
    return solver


def packaged_net(name: str) -> Message:
    return read_net(_packaged("prototxt", name))


def packaged_solver(name: str) -> Message:
    return read_solver(_packaged("solvers", name))


def to_text(message: Message) -> str:
    return text_format.MessageToString(message, as_utf8=True)


def write_prototxt(path: Path, message: Message) -> None:
    write_text(path, to_text(message))


def upgrade_net(net: Message) -> Message:
    """Rewrite V1 `layers` and the old net-level inputs in today's syntax, in place."""
    for old in net.layers:
        _upgrade_layer(old, net.layer.add())
    if net.input:
        shapes = [list(shape.dim) for shape in net.input_shape]
        shapes += [net.input_dim[start : start + 4] for start in range(0, len(net.input_dim), 4)]
        inputs = input_layer(dict(zip(net.input, shapes)))
        net.layer.insert(0, inputs)
    for field in ("layers", "input", "input_shape", "input_dim"):
        net.ClearField(field)
    return net


def input_layer(shapes: dict) -> Message:
    layer = NetParameter().layer.add(name="input", type="Input", top=list(shapes))
    for shape in shapes.values():
        layer.input_param.shape.add(dim=shape)
    return layer


def _upgrade_layer(old: Message, layer: Message) -> None:
    kind = enum_name(old, "type")
    layer.type = RENAMED_TYPES.get(kind, kind.title().replace("_", ""))
    for field, value in old.ListFields():
        if field.name in V1_PARAM_FIELDS:
            for index, item in enumerate(value):
                spec = layer.param[index] if index < len(layer.param) else layer.param.add()
                setattr(spec, V1_PARAM_FIELDS[field.name], item)
        elif field.name == "name":
            layer.name = value
        elif field.name != "type":
            getattr(layer, field.name).MergeFrom(value)


def _packaged(folder: str, name: str) -> Path:
    return Path(str(import_module(f"pysenti.{folder}").__file__)).with_name(f"{name}.prototxt")


def _parse(path: Path, message: Message) -> Message:
    try:
        return text_format.Parse(read_text(path), message)
    except text_format.ParseError as error:
        unknown = re.search(r'has no (field|value) named "?(\w+)', str(error))
        if unknown:
            kind = "solver" if isinstance(message, SolverParameter) else "net"
            cause = f"'{unknown[2]}' is not a {kind} {unknown[1]} that pysenti implements"
            raise PysentiError(f"{path}, line {error.GetLine()}: {cause}") from None
        raise PysentiError(f"{path}: not a valid prototxt: {str(error)[:200]}") from None
