"""Layers that supply a net with its data. `formats/data_sources.py` reads their files."""

from __future__ import annotations

from pysenti.formats.layers.definition import (
    Message,
    Outcome,
    Shapes,
    check_filler,
    layer_type,
    require,
    settings,
)

# Only the V0 and V1 syntaxes heed these. Later they moved to transform_param.
OLD_TRANSFORMS = "2:scale:float=1 3:mean_file:string 5:crop_size:uint32 6:mirror:bool "

settings(
    "100:transform_param:TransformationParameter",
    """1:scale:float=1 2:mirror:bool 3:crop_size:uint32 4:mean_file:string 5:mean_value:float*
    6:force_color:bool 7:force_gray:bool""",
)
settings(
    "107:data_param:DataParameter",
    OLD_TRANSFORMS
    + """1:source:string 4:batch_size:uint32 7:rand_skip:uint32 8:backend:Backend
    9:force_encoded_color:bool 10:prefetch:uint32=4""",
)
settings(
    "109:dummy_data_param:DummyDataParameter",
    """1:data_filler:FillerParameter* 2:num:uint32* 3:channels:uint32* 4:height:uint32* 5:width:uint32*
    6:shape:BlobShape*""",
)
settings("112:hdf5_data_param:HDF5DataParameter", "1:source:string 2:batch_size:uint32 3:shuffle:bool")
settings("113:hdf5_output_param:HDF5OutputParameter", "1:file_name:string")
settings(
    "115:image_data_param:ImageDataParameter",
    OLD_TRANSFORMS
    + """1:source:string 4:batch_size:uint32=1 7:rand_skip:uint32 8:shuffle:bool 9:new_height:uint32
    10:new_width:uint32 11:is_color:bool=true 12:root_folder:string""",
)
settings(
    "119:memory_data_param:MemoryDataParameter",
    "1:batch_size:uint32 2:channels:uint32 3:height:uint32 4:width:uint32",
)
settings(  # only Caffe runs this layer
    "129:window_data_param:WindowDataParameter",
    OLD_TRANSFORMS
    + """1:source:string 4:batch_size:uint32 7:fg_threshold:float=0.5 8:bg_threshold:float=0.5
    9:fg_fraction:float=0.25 10:context_pad:uint32 11:crop_mode:string=warp 12:cache_images:bool
    13:root_folder:string""",
)
settings("143:input_param:InputParameter", "1:shape:BlobShape*")

FILE_TYPES = ("Data", "HDF5Data", "ImageData")


def is_fed(layer: Message) -> bool:
    """Whether its tops come from outside the net: from files, or from the caller."""
    return layer.type in (*FILE_TYPES, "Input", "MemoryData")


def _for_each_top(layer: Message, values: list) -> list:
    return values * len(layer.top) if len(values) == 1 else values


@layer_type("Input", bottoms=0)
def _input(layer: Message, bottoms: Shapes) -> Outcome:
    return _for_each_top(layer, [tuple(shape.dim) for shape in layer.input_param.shape]), []


@layer_type(*FILE_TYPES, bottoms=0)
def _from_files(layer: Message, bottoms: Shapes) -> Outcome:
    from pysenti.formats.data_sources import open_source  # inference never pays for importing LMDB

    source = open_source(layer)
    count = 2 if layer.type == "ImageData" else max(1, len(layer.top))
    return [(source.batch_size, *shape) for shape in source.item_shapes[:count]], []


@layer_type("MemoryData", bottoms=0)
def _memory_data(layer: Message, bottoms: Shapes) -> Outcome:
    param = layer.memory_data_param
    return [(param.batch_size, param.channels, param.height, param.width), (param.batch_size,)], []


def dummy_fillers(layer: Message) -> list[Message]:
    """One for each top, or none for zeros."""
    return _for_each_top(layer, list(layer.dummy_data_param.data_filler))


@layer_type("DummyData", bottoms=0)
def _dummy_data(layer: Message, bottoms: Shapes) -> Outcome:
    param = layer.dummy_data_param
    axes = [
        _for_each_top(layer, list(sizes)) for sizes in (param.num, param.channels, param.height, param.width)
    ]
    require(not (any(axes) and param.shape), "it takes `shape`, or num, channels, height and width")
    tops = _for_each_top(layer, [tuple(shape.dim) for shape in param.shape]) or list(zip(*axes))
    require(len(dummy_fillers(layer)) in (0, len(layer.top)), "it needs one filler, one a top, or none")
    for filler, shape in zip(dummy_fillers(layer), tops):
        check_filler(filler, shape)
    return tops, []


@layer_type("HDF5Output", bottoms=2)
def _hdf5_output(layer: Message, bottoms: Shapes) -> Outcome:
    require(layer.hdf5_output_param.file_name, "it needs a file_name")
    require(bottoms[0][:1] == bottoms[1][:1] != (), f"{bottoms} differ in their first axis")
    return [], []
