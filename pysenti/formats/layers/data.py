"""Layers that supply a net with its data."""

from __future__ import annotations

from pysenti.formats.layers.definition import (
    Message,
    Outcome,
    Shapes,
    layer_type,
    settings,
)

settings("143:input_param:InputParameter", "1:shape:BlobShape*")
settings(
    "107:data_param:DataParameter",
    "1:source:string 4:batch_size:uint32 8:backend:Backend 10:prefetch:uint32=4",
)
settings(
    "115:image_data_param:ImageDataParameter",
    """1:source:string 2:scale:float=1 3:mean_file:string 4:batch_size:uint32=1 5:crop_size:uint32
    6:mirror:bool 8:shuffle:bool 9:new_height:uint32 10:new_width:uint32""",
)
settings(
    "100:transform_param:TransformationParameter",
    """1:scale:float=1 2:mirror:bool 3:crop_size:uint32 4:mean_file:string 5:mean_value:float*
    6:force_color:bool 7:force_gray:bool""",
)


@layer_type("Input", bottoms=0)
def _input(layer: Message, bottoms: Shapes) -> Outcome:
    shapes = [tuple(shape.dim) for shape in layer.input_param.shape]
    return shapes * len(layer.top) if len(shapes) == 1 else shapes, []


@layer_type("Data", bottoms=0)
def _data(layer: Message, bottoms: Shapes) -> Outcome:
    from pysenti.formats.data_layer import DataSource  # inference never pays for importing LMDB

    batch = layer.data_param.batch_size
    return [(batch, *DataSource.of(layer).item_shape), (batch,)][: max(1, len(layer.top))], []
