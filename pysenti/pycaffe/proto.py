"""`caffe.proto.caffe_pb2`: Caffe's messages, with floats as lists where our own have bytes."""

from types import SimpleNamespace

from pysenti.formats.schema import MESSAGES, TEST, TRAIN, build_classes

_WITH_FLOATS = {
    "BlobShape": "1:dim:int64**",
    "BlobProto": MESSAGES["BlobProto"].replace("5:data:bytes", "5:data:float** 6:diff:float**"),
    "BlobProtoVector": "1:blobs:BlobProto*",
    "Datum": MESSAGES["Datum"].replace("float_data:bytes", "float_data:float*"),
}

caffe_pb2 = SimpleNamespace(TRAIN=TRAIN, TEST=TEST, **build_classes({**MESSAGES, **_WITH_FLOATS}))
