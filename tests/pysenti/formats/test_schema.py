import pytest

from pysenti.formats.schema import CLASSES, MESSAGES

AS_BYTES = {("BlobProto", "data"), ("BlobProto", "double_data"), ("Datum", "float_data")}
NOT_IN_THE_RELEASE = {"clip_param", "round_mode", "swish_param", "unknown_field", "weights"}  # Caffe 1.0


def repeats(field):
    return field.label == field.LABEL_REPEATED


@pytest.mark.caffe
def test_all_of_caffes_fields_are_known():
    from caffe.proto import caffe_pb2

    ours = {f"{name}.{field.name}" for name in MESSAGES for field in CLASSES[name].DESCRIPTOR.fields}
    messages = caffe_pb2.DESCRIPTOR.message_types_by_name
    theirs = {f"{name}.{field.name}" for name in messages for field in messages[name].fields}
    assert {name for name in theirs - ours if "python" not in name.lower()} == {
        "BlobProto.diff",
        "BlobProto.double_diff",
        "BlobProtoVector.blobs",
    }


@pytest.mark.caffe
@pytest.mark.parametrize(
    "name", [name for name in MESSAGES if not name.startswith(("Saved", "Clip", "Swish"))]
)
def test_every_field_agrees_with_caffes_descriptor(name):
    from caffe.proto import caffe_pb2

    theirs = getattr(caffe_pb2, name.replace("Unpacked", "")).DESCRIPTOR.fields_by_name
    for field in CLASSES[name].DESCRIPTOR.fields:
        if field.name in NOT_IN_THE_RELEASE:
            continue
        real = theirs[field.name]
        assert field.number == real.number
        if (name, field.name) in AS_BYTES:
            assert real.type in (real.TYPE_FLOAT, real.TYPE_DOUBLE) and repeats(real)
            continue
        assert (field.type, repeats(field), field.default_value) == (
            real.type,
            repeats(real),
            real.default_value,
        )
        if field.message_type:
            assert field.message_type.name == real.message_type.name
        if field.enum_type:
            assert all(
                real.enum_type.values_by_name[value.name].number == value.number
                for value in field.enum_type.values
            )
