import os
import shutil
from importlib.util import find_spec

import pytest
from hypothesis import settings

from tests.support import CAFFE_ENV, SHARED_DATA

os.environ.setdefault("GLOG_minloglevel", "2")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reports to its maker by default
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

AVAILABLE = {
    "caffe": find_spec("caffe") is not None,
    "torch": find_spec("torch") is not None,
    "parity": find_spec("torch") is not None and (CAFFE_ENV / "bin" / "caffe").exists(),
    "browser": all([find_spec("selenium"), shutil.which("chromium"), shutil.which("chromedriver")]),
}


def pytest_addoption(parser):
    parser.addoption("--require", default="", help="markers whose tests fail, not skip, if they cannot run")


def pytest_runtest_setup(item):
    for marker, available in AVAILABLE.items():
        if item.get_closest_marker(marker) and not available:
            required = marker in item.config.getoption("--require").split(",")
            (pytest.fail if required else pytest.skip)(f"this environment cannot run {marker} tests")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The user's downloads are shared, and nothing that a test computes is left in the user's cache."""
    from pysenti.base.files import cache_folder

    folder = tmp_path_factory.mktemp("cache")
    for pattern in ("timm--*", "clip-text", "multilingual"):
        for path in cache_folder().glob(pattern):
            (folder / path.name).symlink_to(path)
    os.environ["PYSENTI_CACHE"] = str(folder)


@pytest.fixture(scope="session")
def clip():
    from pysenti.encoders.backbones import BACKBONES

    if not BACKBONES["clip"].cache_path().exists():
        pytest.skip("CLIP's weights are not cached; `make demo` fetches them")


@pytest.fixture(scope="session")
def clip_text(clip):
    from pysenti.base.files import cache_folder

    if not (cache_folder() / "clip-text").exists():
        pytest.skip("CLIP's text side is not cached; `pysenti search` fetches it")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public datasets in ../shared/data are absent")
    return SHARED_DATA


@pytest.fixture(scope="session")
def engine():
    """This environment's engine, in fp32. `make test` runs the suite in both environments."""
    from pysenti.engines import choose_engine

    return choose_engine(precision="fp32")


@pytest.fixture(scope="session")
def real_vgg16():
    from pysenti.encoders.backbones import BACKBONES

    if not BACKBONES["vgg16"].cache_path().exists():
        pytest.skip("VGG16's weights are not cached; a run with BACKBONE=vgg16 fetches them")


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """Experiments on a VGG a hundredth of the size, run once for all the tests that read them."""
    from tests.lab import Lab

    return Lab(tmp_path_factory.mktemp("a lab"))
