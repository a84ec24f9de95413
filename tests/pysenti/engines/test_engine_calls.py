import numpy as np
import pytest

from pysenti.base.errors import PysentiError
from pysenti.engines import choose_engine
from pysenti.formats.network import Network
from tests.random_jobs import layer
from tests.small_models import parse_net, random_weights


def test_an_lstm_continues_its_sequences_in_the_next_batch(engine):
    inputs = "input_param { shape { dim: [3, 2, 4] } shape { dim: [3, 2] } }"
    net = parse_net(
        layer("in", "Input", [], inputs, ["x", "cont"])
        + layer("h", "LSTM", ["x", "cont"], "recurrent_param { num_output: 5 }")
    )
    network = Network(net, random_weights(net))
    steps, continues = np.random.RandomState(0).normal(size=(3, 2, 4)), np.array([[0.0, 0], [1, 1], [1, 0]])
    whole = engine.load(network, {"x": (3, 2, 4), "cont": (3, 2)}, ["h"])({"x": steps, "cont": continues})[
        "h"
    ]
    step = engine.load(network, {"x": (1, 2, 4), "cont": (1, 2)}, ["h"])
    one_by_one = [step({"x": x[None], "cont": cont[None]})["h"][0] for x, cont in zip(steps, continues)]
    assert np.array(one_by_one) == pytest.approx(whole, abs=1e-6)


def test_a_gpu_that_is_not_there_is_refused():
    with pytest.raises(PysentiError, match=r"GPU|torch engine"):
        choose_engine(gpu="999")


def test_a_folder_called_caffe_is_not_taken_for_the_engine(tmp_path, monkeypatch, engine):
    (tmp_path / "caffe").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    assert choose_engine().name == engine.name
