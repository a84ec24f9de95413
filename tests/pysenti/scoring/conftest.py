import pytest

from pysenti.scoring import meteor


@pytest.fixture(scope="session")
def meteor_jar():
    if missing := meteor.missing_requirement():
        pytest.skip(f"METEOR needs {missing}")
    return meteor.find_jar()
