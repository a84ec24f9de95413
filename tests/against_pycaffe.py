"""Running one of pycaffe_scripts.py on real Caffe and on the torch engine."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests import pycaffe_scripts
from tests.support import CAFFE_ENV


def on_both(script, folder):
    """Caffe's arrays, and ours."""
    import pysenti.pycaffe

    command = [CAFFE_ENV / "bin" / "python", pycaffe_scripts.__file__, "caffe", script]
    done = subprocess.run(
        command, cwd=folder, env={**os.environ, "OMP_NUM_THREADS": "1"}, capture_output=True
    )
    assert done.returncode == 0, done.stderr[-500:].decode()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        ours = {name: np.array(array) for name, array in getattr(pycaffe_scripts, script)(pysenti.pycaffe)}
    return dict(np.load(Path(folder, "caffe.npz"))), ours


def disagreements(expected, found, tolerance=1e-4):
    """The names of the arrays that differ, relative to their largest value."""

    def agrees(theirs, ours):
        if theirs.dtype.kind == "U" or theirs.shape != ours.shape:
            return np.array_equal(theirs, ours)
        theirs = np.nan_to_num(theirs)  # Caffe 1.0 gives the accuracy of no labels as NaN, and later as 0
        return np.allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max(initial=0) + 1e-6)

    assert set(found) == set(expected), set(found) ^ set(expected)
    return [name for name in expected if not agrees(expected[name], found[name])]
