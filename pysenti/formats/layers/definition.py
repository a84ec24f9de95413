"""How a type of layer is defined: its settings in the schema, and a rule for its shapes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, List, NamedTuple, Sequence, Tuple

Message = Any  # the classes are made at run time, so a type checker cannot know their fields
Shape = Tuple[int, ...]
Shapes = List[Shape]
MANY = 1000  # bottoms
FILLER_TYPES = ("constant", "gaussian", "uniform", "xavier", "msra", "positive_unitball", "bilinear")


class Unimplemented(ValueError):
    """A rule raises this for a layer that Caffe may well run, but that we can neither check nor compute."""


class Weight(NamedTuple):
    shape: Shape
    filler: Message | float  # a FillerParameter, or a constant


Outcome = Tuple[Shapes, List[Weight]]  # the tops and the weights
Rule = Callable[[Message, Shapes], Outcome]  # from the layer and its bottoms


@dataclass(frozen=True)
class LayerType:
    rule: Rule
    bottoms: range
    in_place: bool


LAYER_TYPES: dict[str, LayerType] = {}
SETTINGS: dict[str, str] = {}


def layer_type(
    *names: str, bottoms: int = 1, most: int = 0, in_place: bool = False
) -> Callable[[Rule], Rule]:
    """Make a function the rule of these types, which take `bottoms` bottoms, or up to `most`."""

    def define(rule: Rule) -> Rule:
        LAYER_TYPES.update(
            dict.fromkeys(names, LayerType(rule, range(bottoms, max(bottoms, most) + 1), in_place))
        )
        return rule

    return define


def settings(field: str, fields: str) -> None:
    """Add a field to LayerParameter, with the fields of its message, in the notation of schema.py."""
    SETTINGS[field] = fields


def enum_name(message: Message, field: str) -> str:
    """The label of an enum field's value, such as "MAX"."""
    return message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number[getattr(message, field)].name


def require(condition: object, cause: str) -> None:
    if not condition:
        raise ValueError(cause)


def axis_of(axis: int, shape: Sequence[int]) -> int:
    require(-len(shape) <= axis < len(shape), f"a blob of shape {tuple(shape)} has no axis {axis}")
    return axis % len(shape)


def weight_and_bias(shape: Shape, param: Message) -> list[Weight]:
    bias = [Weight((param.num_output,), param.bias_filler)] if param.bias_term else []
    return [Weight(shape, param.weight_filler), *bias]


def check_filler(filler: Message, shape: Shape) -> None:
    if filler.type not in FILLER_TYPES:
        raise Unimplemented(f"pysenti does not implement the filler '{filler.type}'")
    require(filler.type != "gaussian" or filler.std > 0, "a gaussian filler needs a std above 0")
    require(filler.type != "uniform" or filler.min <= filler.max, "a uniform filler's min is above its max")
    is_square = len(shape) == 4 and shape[2] == shape[3]
    require(filler.type != "bilinear" or is_square, "the filler 'bilinear' needs square filters")
    most = shape[0] if shape and filler.type == "gaussian" else -1
    require(
        -1 <= filler.sparse <= most, "`sparse` is for a gaussian filler, and at most the number of outputs"
    )
