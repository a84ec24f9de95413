"""The data layers that are part of the graph. feeding.py has those that read files."""

from __future__ import annotations

from itertools import repeat

from torch import Tensor

from pysenti.engines.torch.fillers import filled
from pysenti.engines.torch.operation import Mode, Operation, builds
from pysenti.engines.torch.placement import to_array
from pysenti.formats.layers.data import dummy_fillers
from pysenti.formats.shapes import ShapedLayer


@builds("DummyData")
def dummy_data(step: ShapedLayer, mode: Mode) -> Operation:
    tops = list(zip(dummy_fillers(step.layer) or repeat(0), step.tops))
    return lambda: [filled(filler, shape).to(mode.device) for filler, shape in tops]


@builds("HDF5Output")
def hdf5_output(step: ShapedLayer, mode: Mode) -> Operation:
    """Caffe aborts on a second batch. Here it is appended."""
    import h5py

    path, access = step.layer.hdf5_output_param.file_name, "w"

    def save(*bottoms: Tensor) -> list[Tensor]:
        nonlocal access
        with h5py.File(path, access) as file:
            for name, values in zip(("data", "label"), map(to_array, bottoms)):
                item = (*values.shape, 1, 1, 1)[1 : max(4, values.ndim)]
                rows = file.get(name) or file.create_dataset(name, (0, *item), "f", maxshape=(None, *item))
                rows.resize(len(rows) + len(values), 0)
                rows[len(rows) - len(values) :] = values.reshape(-1, *item)
        access = "a"
        return []

    return save
