"""What the torch engine makes of GPUs, with PyTorch's answers about them replaced."""

import pytest

from pysenti.base.errors import PysentiError
from pysenti.engines import choose_engine
from tests.support import invoke
from tests.three_classes import training_command

pytestmark = pytest.mark.torch


@pytest.fixture
def cards(monkeypatch):
    import torch

    def install(capabilities, targets="sm_75 sm_80 sm_90", driver_fits=True):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: driver_fits)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_arch_list", targets.split)

    return install


@pytest.mark.parametrize(
    ("targets", "usable"),
    [("sm_75 sm_80 sm_90", (1,)), ("sm_80 compute_90", (1, 2)), ("sm_120", (2,)), ("gfx90a", (0, 1, 2))],
)
def test_only_cards_that_pytorch_has_code_for_count(cards, targets, usable):
    cards([(6, 1), (8, 6), (12, 0)], targets)
    assert choose_engine("torch", "all").gpus == usable


def test_a_card_that_cannot_be_used_is_refused(cards):
    cards([(6, 1), (8, 6)])
    with pytest.raises(PysentiError, match=r"usable ids \(1\)"):
        choose_engine("torch", 0)
    cards([(8, 6)], driver_fits=False)
    with pytest.raises(PysentiError, match="none that it can use"):
        choose_engine("torch", 0)


def test_apples_gpu_is_number_0(cards, monkeypatch):
    from pysenti.engines.torch.placement import Placement

    cards([], driver_fits=False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    engine = choose_engine("torch", "all")
    assert (engine.gpus, engine.precision, Placement.of(engine).device.type) == ((0,), "fp32", "mps")


def test_a_full_gpu_is_named(tmp_path, monkeypatch):
    import torch

    def fail(*arguments):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.nn.functional, "linear", fail)
    assert "the GPU has too little free memory" in invoke(*training_command(), status=1)


def test_a_gpus_decoders_give_the_same_batches_without_shared_memory(tmp_path, monkeypatch):
    """Docker gives 64 MB of it, on which PyTorch's own loader hangs."""
    monkeypatch.chdir(tmp_path)
    trained = []
    for decoders in (0, 3):
        monkeypatch.setattr("pysenti.engines.torch.feeding._decoder_count", lambda placement, n=decoders: n)
        monkeypatch.setattr("multiprocessing.process.BaseProcess.start", None)
        invoke(*training_command())
        trained.append((tmp_path / "out/net_iter_60.caffemodel").read_bytes())
    assert trained[0] == trained[1]
