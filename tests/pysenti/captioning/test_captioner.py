import json
from pathlib import Path

import numpy as np
import pytest

from pysenti import Captioner
from tests.small_models import COLOURS

# Version 0.2 wrote this folder, with the files of its shipped captioner but tiny random nets, and these results.
FORMAT_1 = Path(__file__).with_name("format1")


@pytest.mark.parametrize("method", ["fluent", "paper"])
def test_a_captioner_of_version_0_2_gives_what_it_gave(method):
    photos = [np.full((4, 4, 3), colour, np.uint8) for colour in COLOURS.values()]
    results = Captioner.load(FORMAT_1, precision="fp32").caption(photos, method)
    assert all(0 < result.pop("confidence") <= 1 for result in results)
    assert results == json.loads((FORMAT_1 / "results.json").read_text())[method]
