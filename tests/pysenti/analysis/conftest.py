import pytest

from tests.pysenti.detection.released_files import write_mvso, write_scores
from tests.small_models import write_photos
from tests.support import invoke


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A working directory with three photos in photos/ and a thin bank in mvso/."""
    write_photos(tmp_path / "photos")
    write_mvso(tmp_path / "mvso", "english")
    write_scores(tmp_path / "mvso", "english")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def with_bank(home):
    def run(command, *arguments, status=0):
        return invoke(
            "pysenti", command, *arguments, "--model", home / "mvso", "--precision", "fp32", status=status
        )

    return run
