"""Install BVLC Caffe 1.0 from conda-forge into a folder, with no conda client and no root."""

import asyncio
import sys
from pathlib import Path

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
# pycaffe 1.0 predates this scikit-image, and in one line Python 3. Its imports of image libraries take
# a second, so they move to where they are used. Each entry is a file, a text in it and the new text.
MENDS = [
    ("io.py", "as_grey=", "as_gray="),
    ("classifier.py", "len(predictions) / 10", "len(predictions) // 10"),
    (
        "io.py",
        "\nimport skimage.io\nfrom scipy.ndimage import zoom\nfrom skimage.transform import resize",
        "",
    ),
    ("io.py", '"""\n    img = skimage', '"""\n    import skimage.io\n    img = skimage'),
    (
        "io.py",
        '"""\n    if im.shape[-1] == 1',
        '"""\n    from scipy.ndimage import zoom\n'
        "    from skimage.transform import resize\n    if im.shape[-1] == 1",
    ),
]


def mend_pycaffe(package: Path) -> None:
    for name, old, new in MENDS:
        text = (package / name).read_text()
        (package / name).unlink()  # it is a hard link into the installer's cache
        (package / name).write_text(text.replace(old, new))


async def install_caffe(prefix: str) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    gateway = Gateway()
    libraries = await solve(CHANNELS, LIBRARIES, gateway=gateway, virtual_packages=VirtualPackage.detect())
    (caffe,) = await gateway.query(CHANNELS, ["linux-64"], [CAFFE], recursive=False)
    await install([*libraries, caffe[0]], prefix, show_progress=sys.stderr.isatty())
    mend_pycaffe(Path(prefix, "lib", "python3.8", "site-packages", "caffe"))


if __name__ == "__main__":
    asyncio.run(install_caffe(sys.argv[1]))
