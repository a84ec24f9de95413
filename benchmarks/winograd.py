"""How many times as quick Winograd's convolution is as conv2d, in CPU time on one thread.

Usage: python benchmarks/winograd.py. To keep a newer CPU to AVX2, set ATEN_CPU_CAPABILITY=avx2,
ONEDNN_MAX_CPU_ISA=AVX2 and MKL_ENABLE_INSTRUCTIONS=AVX2.
"""

import time
import timeit

import torch

from pysenti.engines.torch.layers import winograd
from pysenti.engines.torch.placement import channels_last

# The batch, channels, side and kernel of layers from VGG, CaffeNet and ResNet-50.
LAYERS = [
    (2, 64, 112, 3),
    (2, 256, 56, 3),
    (4, 512, 14, 3),
    (16, 384, 13, 3),
    (8, 96, 27, 5),
    (8, 128, 28, 3),
]


def speed_up(batch, channels, side, kernel, backwards):
    images, weight = (
        channels_last(torch.randn(shape)).requires_grad_(backwards)
        for shape in ((batch, channels, side, side), (channels, channels, kernel, kernel))
    )
    pad = (kernel // 2,) * 2

    def seconds(convolve):
        run = (lambda: convolve().square().sum().backward()) if backwards else convolve
        return min(timeit.repeat(run, timer=time.process_time, number=1, repeat=4))

    plain = seconds(lambda: torch.conv2d(images, weight, padding=pad))
    return plain / seconds(lambda: winograd.convolve(images, weight, None, pad, 1))


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(torch.backends.cpu.get_cpu_capability())
    for sizes in LAYERS:
        print(sizes, f"forwards {speed_up(*sizes, False):.2f}, both ways {speed_up(*sizes, True):.2f}")
