"""pycaffe's interface on the torch engine, in fp32: `import pysenti.pycaffe as caffe`."""

from pysenti.formats.schema import TEST, TRAIN
from pysenti.pycaffe import io, proto
from pysenti.pycaffe.blob import Blob
from pysenti.pycaffe.classifier import Classifier
from pysenti.pycaffe.mode import set_device, set_mode_cpu, set_mode_gpu, set_random_seed
from pysenti.pycaffe.net import Net, layer_type_list
from pysenti.pycaffe.solvers import (
    AdaDeltaSolver,
    AdaGradSolver,
    AdamSolver,
    NesterovSolver,
    RMSPropSolver,
    SGDSolver,
    get_solver,
)

__all__ = [
    "TEST",
    "TRAIN",
    "AdaDeltaSolver",
    "AdaGradSolver",
    "AdamSolver",
    "Blob",
    "Classifier",
    "NesterovSolver",
    "Net",
    "RMSPropSolver",
    "SGDSolver",
    "get_solver",
    "io",
    "layer_type_list",
    "proto",
    "set_device",
    "set_mode_cpu",
    "set_mode_gpu",
    "set_random_seed",
]
