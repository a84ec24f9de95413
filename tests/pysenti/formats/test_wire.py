from contextlib import suppress

import numpy as np
from google.protobuf.message import DecodeError
from hypothesis import given
from hypothesis import strategies as st

from pysenti.base.errors import PysentiError
from pysenti.formats.blobs import read_weights, write_weights
from pysenti.formats.schema import BlobProto, SolverParameter
from pysenti.formats.wire import split_fields


@given(
    data=st.binary(max_size=300), dims=st.lists(st.integers(0, 2**40), max_size=4), width=st.integers(-5, 500)
)
def test_a_field_comes_apart_and_the_rest_is_parsed(data, dims, width):
    blob = BlobProto(data=data, shape={"dim": dims}, width=width)
    unknown = SolverParameter(momentum=0.9).SerializeToString()  # a field of fixed size
    rest, found = split_fields(memoryview(blob.SerializeToString() + unknown), BlobProto(), "data")
    assert [(name, bytes(value)) for name, value in found] == [("data", data)]
    assert (list(rest.shape.dim), rest.width, rest.HasField("data")) == (dims, width, False)


@given(content=st.binary(max_size=40))
def test_any_bytes_are_split_or_refused(content):
    with suppress(DecodeError):
        assert all(
            len(value) < len(content)
            for _, value in split_fields(memoryview(content), BlobProto(), "data")[1]
        )


def test_a_caffemodel_cut_anywhere_never_gives_part_of_a_layer(tmp_path):
    write_weights(tmp_path / "whole", {"a": [np.ones((2, 3))], "b": [np.ones(40)]})
    content, opened = (tmp_path / "whole").read_bytes(), []
    for length in range(len(content)):
        (tmp_path / f"cut{length}").write_bytes(content[:length])
        with suppress(PysentiError):
            opened.append(
                {name: blobs[0].shape for name, blobs in read_weights(tmp_path / f"cut{length}").items()}
            )
    assert opened == [{"a": (2, 3)}]
