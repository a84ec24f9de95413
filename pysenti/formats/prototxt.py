"""Reading and writing nets and solvers as text."""

from __future__ import annotations

import re
from functools import lru_cache
from importlib import import_module
from pathlib import Path

from google.protobuf import text_format

from pysenti.base.errors import PysentiError, about
from pysenti.base.files import write_text
from pysenti.base.text_files import read_text
from pysenti.formats import installed_caffe
from pysenti.formats.old_syntax import upgrade_layers
from pysenti.formats.schema import UNKNOWN, Message, NetParameter, SolverParameter, copied, enum_name
from pysenti.formats.unknown import STRING, unwrap_unknown, wrap_unknown

COMMENT = re.compile(rf"({STRING})|#[^\r\n]*".encode())
PLAIN = re.compile(rb"[ -~\t\n]*")
SOLVER_TYPES = {name.upper(): name for name in ("SGD", "Nesterov", "AdaGrad", "RMSProp", "AdaDelta", "Adam")}


def read_net(path: Path) -> Message:
    net = _parse(path, NetParameter)
    with about(path):
        if not upgrade_net(net).layer:
            raise PysentiError("not a net: it has no layers")
    return net


def read_solver(path: Path) -> Message:
    solver = _parse(path, SolverParameter)
    if solver.HasField("solver_type"):
        solver.type = SOLVER_TYPES[enum_name(solver, "solver_type")]
        solver.ClearField("solver_type")
    return solver


def packaged_net(name: str) -> Message:
    return read_net(_packaged("prototxt", name))


def packaged_solver(name: str) -> Message:
    return read_solver(_packaged("solvers", name))


def to_text(message: Message) -> str:
    return unwrap_unknown(text_format.MessageToString(message, as_utf8=True))


def write_prototxt(path: Path, message: Message) -> None:
    write_text(path, to_text(message))


def upgrade_net(net: Message) -> Message:
    """Rewrite V0 and V1 `layers` and the old net-level inputs in today's syntax, in place."""
    upgrade_layers(net)
    for layer in net.layer:
        if layer.type == "BatchNorm" and len(layer.param) == 3:  # Caffe overrules these multipliers
            for spec in (spec for spec in layer.param if spec.lr_mult):
                spec.lr_mult = spec.decay_mult = 0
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


def _packaged(folder: str, name: str) -> Path:
    return Path(str(import_module(f"pysenti.{folder}").__file__)).with_name(f"{name}.prototxt")


@lru_cache(maxsize=16)
def _parsed(text: str, kind: Message) -> Message:
    """The parser is slow, and the shipped models have one encoder."""
    return text_format.Parse(text, kind())


def _parse(path: Path, kind: Message) -> Message:
    """What our schema lacks is kept if the installed Caffe's has it."""
    # Caffe takes comments in any encoding.
    bare = COMMENT.sub(rb"\1", path.read_bytes().replace(b"\r\n", b"\n"))
    text = bare.decode() if PLAIN.fullmatch(bare) else read_text(path)
    try:
        if UNKNOWN not in text:  # only we may fill that field, because it is written out unquoted
            return copied(_parsed(text, kind))
        fault = f"'{UNKNOWN}' is a reserved word"
    except text_format.ParseError as error:
        fault = str(error)
        if installed_caffe.is_installed():
            try:
                fault = installed_caffe.parse_error(text, kind.DESCRIPTOR.name)
                if not fault:
                    return text_format.Parse(wrap_unknown(text, kind.DESCRIPTOR), kind())
            except (text_format.ParseError, ValueError) as later_error:
                fault = str(later_error)
    if unknown := re.match(r'(\d+):.*?has no (field|value) named "?(\w+)', fault):
        what = f"{'solver' if kind is SolverParameter else 'net'} {unknown[2]}"
        who = "pysenti or the installed Caffe" if installed_caffe.is_installed() else "pysenti"
        raise PysentiError(f"{path}, line {unknown[1]}: '{unknown[3]}' is not a {what} that {who} implements")
    raise PysentiError(f"{path}: not a valid prototxt: {fault[:200]}")
