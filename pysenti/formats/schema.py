"""The part of Caffe's protobuf schema that pysenti implements, in a descriptor pool of its own.

Each layer's own fields are in `layers/`. For fields that are listed in neither, see unknown.py.
"""

from __future__ import annotations

import re
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

from pysenti.formats.layers import SETTINGS
from pysenti.formats.layers.definition import Message
from pysenti.formats.layers.definition import enum_name as enum_name

UNKNOWN = "unknown_field"
ENUMS = {
    "Backend": "LEVELDB=0 LMDB=1",
    "EltwiseOp": "PROD=0 SUM=1 MAX=2",
    "HingeNorm": "L1=1 L2=2",
    "Kernels": "DEFAULT=0 CAFFE=1 CUDNN=2",
    "NormRegion": "ACROSS_CHANNELS=0 WITHIN_CHANNEL=1",
    "Normalization": "FULL=0 VALID=1 BATCH_SIZE=2 NONE=3",
    "Phase": "TRAIN=0 TEST=1",
    "PoolMethod": "MAX=0 AVE=1 STOCHASTIC=2",
    "ReductionOp": "SUM=1 ASUM=2 SUMSQ=3 MEAN=4",
    "RoundMode": "CEIL=0 FLOOR=1",
    "ShareMode": "STRICT=0 PERMISSIVE=1",
    "SnapshotFormat": "HDF5=0 BINARYPROTO=1",
    "SolverMode": "CPU=0 GPU=1",
    "SolverType": "SGD=0 NESTEROV=1 ADAGRAD=2 RMSPROP=3 ADADELTA=4 ADAM=5",
    "V1Type": """NONE=0 ACCURACY=1 BNLL=2 CONCAT=3 CONVOLUTION=4 DATA=5 DROPOUT=6 EUCLIDEAN_LOSS=7 FLATTEN=8
        HDF5_DATA=9 HDF5_OUTPUT=10 IM2COL=11 IMAGE_DATA=12 INFOGAIN_LOSS=13 INNER_PRODUCT=14 LRN=15
        MULTINOMIAL_LOGISTIC_LOSS=16 POOLING=17 RELU=18 SIGMOID=19 SOFTMAX=20 SOFTMAX_LOSS=21 SPLIT=22 TANH=23
        WINDOW_DATA=24 ELTWISE=25 POWER=26 SIGMOID_CROSS_ENTROPY_LOSS=27 HINGE_LOSS=28 MEMORY_DATA=29
        ARGMAX=30 THRESHOLD=31 DUMMY_DATA=32 SLICE=33 MVN=34 ABSVAL=35 SILENCE=36 CONTRASTIVE_LOSS=37 EXP=38
        DECONVOLUTION=39""",
    "VarianceNorm": "FAN_IN=0 FAN_OUT=1 AVERAGE=2",
}

# The numbers that layers' settings have in the V1 syntax.
V1_NUMBERS = {
    f"{name}_param": number
    for number, name in re.findall(
        r"(\d+):(\w+)",
        """9:concat 10:convolution 11:data 12:dropout 13:hdf5_data 14:hdf5_output 15:image_data
        16:infogain_loss 17:inner_product 18:lrn 19:pooling 20:window_data 21:power 22:memory_data 23:argmax
        24:eltwise 25:threshold 26:dummy_data 27:accuracy 29:hinge_loss 30:relu 31:slice 34:mvn 36:transform
        37:tanh 38:sigmoid 39:softmax 40:contrastive_loss 41:exp 42:loss""",
    )
}

# Each field is NUMBER:name:type, then * if it repeats or =default. Float arrays are declared as bytes:
# packed floats have the same wire format, and NumPy reads them at once.
MESSAGES = {
    "BlobShape": "1:dim:int64*",
    "BlobProto": """1:num:int32 2:channels:int32 3:height:int32 4:width:int32 5:data:bytes 7:shape:BlobShape
        8:double_data:bytes""",
    "Datum": """1:channels:int32 2:height:int32 3:width:int32 4:data:bytes 5:label:int32 6:float_data:bytes
        7:encoded:bool""",
    "UnpackedDatum": "6:float_data:float*",
    "NetParameter": """1:name:string 2:layers:V1LayerParameter* 3:input:string* 4:input_dim:int32*
        5:force_backward:bool 6:state:NetState 7:debug_info:bool 8:input_shape:BlobShape*
        100:layer:LayerParameter*""",
    "NetState": "1:phase:Phase=TEST 2:level:int32 3:stage:string*",
    "NetStateRule": "1:phase:Phase 2:min_level:int32 3:max_level:int32 4:stage:string* 5:not_stage:string*",
    "ParamSpec": "1:name:string 2:share_mode:ShareMode 3:lr_mult:float=1 4:decay_mult:float=1",
    "SolverParameter": """1:train_net:string 2:test_net:string* 3:test_iter:int32* 4:test_interval:int32
        5:base_lr:float 6:display:int32 7:max_iter:int32 8:lr_policy:string 9:gamma:float 10:power:float
        11:momentum:float 12:weight_decay:float 13:stepsize:int32 14:snapshot:int32 15:snapshot_prefix:string
        17:solver_mode:SolverMode=GPU 18:device_id:int32 19:test_compute_loss:bool 20:random_seed:int64=-1
        21:train_net_param:NetParameter 22:test_net_param:NetParameter* 24:net:string
        25:net_param:NetParameter 26:train_state:NetState 27:test_state:NetState*
        28:snapshot_after_train:bool=true 29:regularization_type:string=L2 30:solver_type:SolverType
        31:delta:float=1e-8 32:test_initialization:bool=true 33:average_loss:int32=1 34:stepvalue:int32*
        35:clip_gradients:float=-1 36:iter_size:int32=1 37:snapshot_format:SnapshotFormat=BINARYPROTO
        39:momentum2:float=0.999 40:type:string=SGD 16:snapshot_diff:bool 23:debug_info:bool
        38:rms_decay:float=0.99 41:layer_wise_reduce:bool=true 42:weights:string*""",
    "SolverState": "1:iter:int32 2:learned_net:string 3:history:BlobProto* 4:current_step:int32",
    "LayerParameter": """1:name:string 2:type:string 3:bottom:string* 4:top:string* 5:loss_weight:float*
        6:param:ParamSpec* 7:blobs:BlobProto*
        8:include:NetStateRule* 9:exclude:NetStateRule* 10:phase:Phase
        11:propagate_down:bool* """
    + " ".join(SETTINGS),
    "V1LayerParameter": """1:layer:V0LayerParameter 2:bottom:string* 3:top:string* 4:name:string 5:type:V1Type
        6:blobs:BlobProto* 7:blobs_lr:float*
        8:weight_decay:float* 32:include:NetStateRule* 33:exclude:NetStateRule*
        35:loss_weight:float* 1001:param:string* 1002:blob_share_mode:ShareMode* """
    + " ".join(
        f"{V1_NUMBERS[name]}:{name}:{kind}"
        for _, name, kind in (field.split(":") for field in SETTINGS)
        if name in V1_NUMBERS
    ),
    "V0LayerParameter": """1:name:string 2:type:string 3:num_output:uint32 4:biasterm:bool=true
        5:weight_filler:FillerParameter 6:bias_filler:FillerParameter 7:pad:uint32 8:kernelsize:uint32
        9:group:uint32=1 10:stride:uint32=1 11:pool:PoolMethod 12:dropout_ratio:float=0.5
        13:local_size:uint32=5 14:alpha:float=1 15:beta:float=0.75 22:k:float=1 16:source:string
        17:scale:float=1 18:meanfile:string 19:batchsize:uint32 20:cropsize:uint32 21:mirror:bool
        50:blobs:BlobProto* 51:blobs_lr:float*
        52:weight_decay:float* 53:rand_skip:uint32 54:det_fg_threshold:float=0.5
        55:det_bg_threshold:float=0.5 56:det_fg_fraction:float=0.25 58:det_context_pad:uint32
        59:det_crop_mode:string=warp 60:new_num:int32 61:new_channels:int32
        62:new_height:int32 63:new_width:int32 64:shuffle_images:bool
        65:concat_dim:uint32=1 1001:hdf5_output_param:HDF5OutputParameter""",
    # All that is read of a caffemodel, since other builds give other meanings to the remaining numbers.
    "SavedNet": "1:name:string 2:layers:bytes* 100:layer:bytes*",
    "SavedLayer": "1:name:string 7:blobs:bytes*",
    "SavedV1Layer": "1:layer:bytes 4:name:string 6:blobs:bytes*",
    "SavedV0Layer": "1:name:string 50:blobs:bytes*",
    "FillerParameter": """1:type:string=constant 2:value:float 3:min:float 4:max:float=1 5:mean:float
        6:std:float=1 7:sparse:int32=-1 8:variance_norm:VarianceNorm""",
    **{field.split(":")[2]: fields for field, fields in SETTINGS.items()},
}


def _describe_field(spec: str) -> descriptor_pb2.FieldDescriptorProto:
    number, name, kind, repeated, default = re.findall(r"(\d+):(\w+):(\w+)(\**)=?(.*)", spec)[0]
    field = descriptor_pb2.FieldDescriptorProto(name=name, number=int(number), default_value=default or None)
    field.label = field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL
    if repeated == "**":  # packed. Our own `dim` is not, since run folders store checksums of its bytes
        field.options.packed = True
    if kind in MESSAGES:
        field.type, field.type_name = field.TYPE_MESSAGE, f".pysenti.{kind}"
    elif kind in ENUMS:
        field.type, field.type_name = field.TYPE_ENUM, f".pysenti.{kind}.Value"
    else:
        field.type = getattr(field, f"TYPE_{kind.upper()}")
    return field


def build_classes(messages: dict[str, str]) -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="pysenti.proto", package="pysenti", syntax="proto2")
    for name, values in ENUMS.items():
        # A message around each enum gives it a scope, so that two of them can both have a MAX.
        enum = file.message_type.add(name=name).enum_type.add(name="Value")
        for label, number in re.findall(r"(\w+)=(\d+)", values):
            enum.value.add(name=label, number=int(number))
    for name, fields in messages.items():
        specs = fields.split() + [f"100000:{UNKNOWN}:string*"] * name.endswith(("Parameter", "Spec"))
        file.message_type.add(name=name, field=list(map(_describe_field, specs)))
    return {name.split(".")[1]: cls for name, cls in message_factory.GetMessages([file]).items()}


CLASSES = build_classes(MESSAGES)
BlobProto = CLASSES["BlobProto"]
Datum = CLASSES["Datum"]
NetParameter = CLASSES["NetParameter"]
NetState = CLASSES["NetState"]
SolverParameter = CLASSES["SolverParameter"]
SolverState = CLASSES["SolverState"]
UnpackedDatum = CLASSES["UnpackedDatum"]
TRAIN, TEST = 0, 1


def copied(message: Message) -> Message:
    duplicate = type(message)()
    duplicate.CopyFrom(message)
    return duplicate
