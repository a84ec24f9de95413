import pytest

pytestmark = pytest.mark.parity


@pytest.mark.parametrize("name", ["vgg", "caffenet", "inception", "captioner", "captioner step"])
def test_blobs_and_gradients_match_caffes(tmp_path, name):
    from pysenti.engines import choose_engine
    from pysenti.engines.torch.placement import Placement
    from tests.layer_parity import compare_with_caffe

    gaps = compare_with_caffe(name, tmp_path, Placement.of(choose_engine("torch", precision="fp32")))
    print(name, gaps)
    assert gaps["blobs"] < 1e-4
    assert gaps["layer gradients"] < 1e-4
    assert gaps["end to end"] < 3e-2
