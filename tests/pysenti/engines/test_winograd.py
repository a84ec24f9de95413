import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti.formats.shapes import infer_shapes
from tests.random_jobs import layer
from tests.small_models import distance, parse_net

pytestmark = pytest.mark.torch


@given(
    kernel=st.sampled_from([3, 5]),
    groups=st.integers(1, 3),
    batch=st.integers(1, 7),
    sides=st.tuples(st.integers(5, 60), st.integers(5, 60)),
    pad=st.tuples(st.integers(0, 5), st.integers(0, 5)),
    has_bias=st.booleans(),
)
def test_values_and_gradients_are_a_plain_convolutions(kernel, groups, batch, sides, pad, has_bias):
    import torch

    from pysenti.engines.torch.layers import winograd

    torch.manual_seed(0)
    shapes = [(batch, 4 * groups, *sides), (6 * groups, 4, kernel, kernel), *[(6 * groups,)] * has_bias]
    given = [torch.randn(shape, requires_grad=True) for shape in shapes]
    images, weight, bias = [*given, None][:3]
    found = winograd.convolve(images, weight, bias, pad, groups)
    expected = torch.nn.functional.conv2d(images, weight, bias, padding=pad, groups=groups)
    assert found.shape == expected.shape
    from_above = torch.rand_like(expected)
    gradients = (torch.autograd.grad(top, given, from_above) for top in (found, expected))
    for ours, plain in ((found, expected), *zip(*gradients)):
        assert distance(ours.detach(), plain.detach()) < 3e-5


@pytest.mark.parametrize(
    ("settings", "precision", "suits"),
    [
        ("kernel_size: 3", "float32", True),
        ("kernel_size: 5 group: 2", "float32", True),
        ("kernel_size: 3", "bfloat16", False),
        ("kernel_size: 3 stride: 2", "float32", False),
        ("kernel_size: 3 dilation: 2", "float32", False),
        ("kernel_h: 3 kernel_w: 5", "float32", False),
        ("kernel_size: 3 group: 4", "float32", False),
        ("kernel_size: 7", "float32", False),
    ],
)
def test_it_takes_only_the_convolutions_that_it_computes_quicker(monkeypatch, settings, precision, suits):
    import torch

    from pysenti.engines.torch.layers import winograd
    from pysenti.engines.torch.operation import Mode

    net = parse_net(
        'input: "x" input_dim: [8, 128, 30, 30]'
        + layer("c", "Convolution", ["x"], f"convolution_param {{ num_output: 128 {settings} }}")
    )
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    mode = Mode(True, torch.device("cpu"), getattr(torch, precision))
    assert winograd.suits(infer_shapes(net)[1], mode) == (suits and torch.backends.mkl.is_available())
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    assert not winograd.suits(infer_shapes(net)[1], Mode(False, mode.device, mode.dtype))
