"""Install BVLC Caffe 1.0 from conda-forge into a folder, with no conda client and no root."""

import asyncio
import sys

from rattler import Gateway, VirtualPackage, install, solve

CHANNELS = ["conda-forge"]
CAFFE = "caffe ==1.0 py38h651ffd7_210"
# Caffe's own requirements leave its OpenCV unpinned and cap scikit-image too low to solve,
# so the libraries that this build links are named here and Caffe is added without its own list.
LIBRARIES = [
    "python 3.8.*",
    "pip",
    "boost 1.72.*",
    "gflags 2.2.2.*",
    "glog 0.4.*",
    "hdf5 1.10.6.*",
    "leveldb",
    "libblas * *openblas",
    "libopencv 4.3.*",
    "libprotobuf 3.12.*",
    "lmdb",
    "numpy",
    "scikit-image",
    "scipy",
    "six",
    "snappy 1.1.*",
]


async def install_caffe(prefix: str) -> None:
    gateway = Gateway()
    libraries = await solve(CHANNELS, LIBRARIES, gateway=gateway, virtual_packages=VirtualPackage.detect())
    (caffe,) = await gateway.query(CHANNELS, ["linux-64"], [CAFFE], recursive=False)
    await install([*libraries, caffe[0]], prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install_caffe(sys.argv[1]))
