"""`test` and `time`, with the log lines of the `caffe` program."""

from __future__ import annotations

import time
from collections import defaultdict

import torch

from pysenti.base.progress import note
from pysenti.base.workers import Workers
from pysenti.engines import Engine
from pysenti.engines.torch.nets import FedNet, mean_of
from pysenti.engines.torch.placement import Placement, naming_lack_of_memory
from pysenti.engines.torch.tuning import tune_for_training
from pysenti.engines.torch.weights import make_params
from pysenti.formats.network import Network
from pysenti.formats.schema import TRAIN
from pysenti.formats.shapes import infer_shapes
from pysenti.training.monitor import log_line


def _log(message: str) -> None:
    note(log_line(message))


@naming_lack_of_memory()
@torch.no_grad()
def test(engine: Engine, network: Network, iterations: int) -> None:
    placement = Placement.of(engine)
    params = make_params(infer_shapes(network.net), network.weights, placement, learning=False)
    net = FedNet(network.net, params, placement, False, Workers())
    _log(f"Running for {iterations} iterations.")
    passes = []
    for number in range(iterations):
        passes.append(net.forward())
        for name, blob in passes[-1][0].items():
            for value in blob.flatten().tolist():
                _log(f"Batch {number}, {name} = {value:g}")
    outputs, loss = mean_of(passes)
    _log(f"Loss: {loss:g}")
    for text in net.describe(outputs):
        _log(text)


@naming_lack_of_memory()
def benchmark(engine: Engine, network: Network, phase: int, iterations: int) -> None:
    """Whole passes, since fused layers have no time of their own. With no loss, it sums the outputs."""
    placement = Placement.of(engine)
    params = make_params(infer_shapes(network.net), network.weights, placement, learning=True)
    net = FedNet(network.net, params, placement, phase == TRAIN, Workers())
    tune_for_training(net, placement, iterations)
    learning = list(
        {id(tensor): tensor for blobs in params.values() for tensor in blobs if tensor.requires_grad}.values()
    )

    def now() -> float:
        if placement.on_gpu:
            torch.accelerator.synchronize()
        return time.perf_counter() * 1000

    def timed_pass() -> dict[str, float]:
        start = now()
        blobs, loss = net.run(next(net.batches))
        middle = now()
        target = loss if isinstance(loss, torch.Tensor) else sum(blobs[name].sum() for name in net.outputs)
        if isinstance(target, torch.Tensor) and target.requires_grad:
            torch.autograd.grad(target, learning, allow_unused=True)
        end = now()
        return {
            "Forward pass": middle - start,
            "Backward pass": end - middle,
            "Forward-Backward": end - start,
        }

    timed_pass()  # the first one also prepares the kernels
    _log("*** Benchmark begins ***")
    _log(f"Testing for {iterations} iterations.")
    totals: dict[str, float] = defaultdict(float)
    for number in range(1, iterations + 1):
        times = timed_pass()
        _log(f"Iteration: {number} forward-backward time: {times['Forward-Backward']:g} ms.")
        for name, milliseconds in times.items():
            totals[name] += milliseconds
    for name, total in totals.items():
        _log(f"Average {name}: {total / iterations:g} ms.")
    _log(f"Total Time: {totals['Forward-Backward']:g} ms.")
    _log("*** Benchmark ends ***")
