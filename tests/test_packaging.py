"""The wheel, built from the tracked files as in a fresh clone."""

import email
import subprocess
import sys
import zipfile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pysenti import __version__
from tests.support import ROOT
from tests.test_layout import source_imports

FOLDERS = {"pysenti": "", "data_tools": "", "prototxt": "pysenti/", "solvers": "pysenti/"}
NOTICES = ["LICENSE", "CREDITS.md", "CITATION.cff"]
DISTRIBUTIONS = {
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "google": "protobuf",
    "sklearn": "scikit-learn",
}


@pytest.fixture(scope="module")
def tracked():
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    return [name for name in names if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def wheel(tracked, tmp_path_factory):
    """Files in folders are left empty, which is quicker: only their names matter."""
    clone = tmp_path_factory.mktemp("a clone")
    for name in tracked:
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        (clone / name).write_bytes(b"" if "/" in name else (ROOT / name).read_bytes())
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    done = subprocess.run([sys.executable, "-c", build], cwd=clone, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(next((clone / "dist").iterdir())) as archive:
        yield archive


@pytest.fixture(scope="module")
def metadata(wheel):
    return email.message_from_bytes(wheel.read(f"pysenti-{__version__}.dist-info/METADATA"))


def installed_by_pip(metadata, python):
    machine = {"python_version": python, "extra": ""}
    requirements = map(Requirement, metadata.get_all("Requires-Dist"))
    return {
        canonicalize_name(one.name) for one in requirements if not one.marker or one.marker.evaluate(machine)
    }


def test_the_wheel_has_every_tracked_file_of_the_packages_and_no_other(wheel, tracked):
    expected = {FOLDERS[top] + name for name in tracked if (top := name.split("/")[0]) in FOLDERS}
    assert "pysenti/shipped/captioner/decoder.safetensors" in expected
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_licence_and_the_credits_are_in_the_metadata(wheel, metadata):
    assert metadata["License"] == "BSD-2-Clause"
    for notice in NOTICES:
        (name,) = [name for name in wheel.namelist() if name.endswith(f"/{notice}")]
        assert wheel.read(name) == (ROOT / notice).read_bytes()


def test_the_citation_has_this_version():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_python_38_gets_no_pytorch_and_later_ones_do(metadata):
    assert not {"torch", "onnx", "onnxscript", "openvino"} & installed_by_pip(metadata, "3.8")
    assert all("torch" in installed_by_pip(metadata, f"3.{minor}") for minor in range(9, 15))


@pytest.mark.skipif(sys.version_info < (3, 10), reason="this Python does not list its standard library")
def test_every_imported_library_comes_with_a_plain_install(metadata):
    imported = {name.split(".")[0] for _, name in source_imports()} - {*sys.stdlib_module_names, *FOLDERS}
    needed = {canonicalize_name(DISTRIBUTIONS.get(name, name)) for name in imported}
    assert "numpy" in needed
    assert needed - {"caffe"} <= installed_by_pip(metadata, "3.11")  # which is imported only if it is there
