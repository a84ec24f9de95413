import pytest

from pysenti.formats.schema import CLASSES, MESSAGES

AS_BYTES = {("BlobProto", "data"), ("Datum", "float_data")}


def repeats(field):
    return field.label == field.LABEL_REPEATED


@pytest.mark.caffe
@pytest.mark.parametrize("name", MESSAGES)
def test_every_field_agrees_with_caffes_descriptor(name):
    from caffe.proto import caffe_pb2

    theirs = getattr(caffe_pb2, name.replace("Unpacked", "")).DESCRIPTOR.fields_by_name
    for field in CLASSES[name].DESCRIPTOR.fields:
        real = theirs[field.name]
        assert field.number == real.number
        if (name, field.name) in AS_BYTES:
            assert (real.type, repeats(real)) == (real.TYPE_FLOAT, True)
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
