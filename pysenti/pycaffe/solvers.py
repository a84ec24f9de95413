"""pycaffe's solvers: the loop of `pysenti train`, on nets whose blobs a script can read and write."""

from __future__ import annotations

import os
from pathlib import Path

import torch
from torch import Tensor

from pysenti.base.progress import note
from pysenti.engines.torch.graph import Blobs
from pysenti.engines.torch.nets import Runnable
from pysenti.engines.torch.training import Trainer
from pysenti.engines.torch.updates import Updater
from pysenti.formats.blobs import Weights
from pysenti.formats.params import learnables, owned
from pysenti.formats.schema import TEST, TRAIN
from pysenti.pycaffe.mode import current_placement
from pysenti.pycaffe.net import Net
from pysenti.training.checks import load_solver
from pysenti.training.monitor import Monitor
from pysenti.training.schedule import learning_rate, steps_passed
from pysenti.training.snapshots import read_snapshot


class Solver:
    """As in pycaffe, a class's name decides the type of update, whatever the solver file says."""

    def __init__(self, solver_file: str) -> None:
        self.param = load_solver(Path(solver_file), kind=type(self).__name__[: -len("Solver")])
        if self.param.random_seed >= 0:
            torch.manual_seed(self.param.random_seed)
        self.net = Net.of(self.param.train_net_param, TRAIN)
        self.test_nets = [Net.of(net, TEST) for net in self.param.test_net_param]
        for net in (self.net, *self.test_nets):
            for path in self.param.weights:
                net.copy_from(path)
        for net in self.test_nets:
            net.share_with(self.net)
        blobs, tests = learnables(self.net.shaped), [_Passes(net) for net in self.test_nets]
        updater = Updater(self.param, blobs, [torch.empty(blob.shape) for blob in blobs])
        self._trainer = _ScriptedTrainer(self.param, _Passes(self.net), tests, updater, _GlogMonitor())

    @property
    def iter(self) -> int:
        return self._trainer.iteration

    @property
    def lr(self) -> float:
        steps = steps_passed(self.param, self.iter, self._trainer.steps_passed)
        return learning_rate(self.param, self.iter, steps)

    def step(self, iters: int) -> None:
        self._trainer.step(self.iter + iters)

    def solve(self, resume_file: str | None = None) -> None:
        if resume_file:
            self.restore(resume_file)
        self._trainer.solve()

    def apply_update(self) -> None:
        """One step from the diffs as they are."""
        self._trainer.update()

    def snapshot(self) -> None:
        self._trainer.snapshot()

    def restore(self, state_file: str) -> None:
        snapshot = read_snapshot(Path(state_file), self.net.shaped, self.param.type)
        self.net.set_weights(snapshot.weights)
        self._trainer.resume(snapshot)


class SGDSolver(Solver): ...


class NesterovSolver(Solver): ...


class AdaGradSolver(Solver): ...


class RMSPropSolver(Solver): ...


class AdaDeltaSolver(Solver): ...


class AdamSolver(Solver): ...


def get_solver(solver_file: str) -> Solver:
    """Of the type that the file names."""
    return Solver(solver_file)


class _Passes(Runnable):
    def __init__(self, net: Net) -> None:
        self.net, self.loss_weights = net, net.blob_loss_weights

    def forward(self) -> tuple[Blobs, Tensor]:
        net, device = self.net, current_placement().device
        loss = net._forward(0, len(net.layers) - 1)
        outputs = {name: net.blobs[name].values.tensor(device).clone() for name in net.outputs}
        return outputs, torch.as_tensor(loss)

    def backward(self, loss: Tensor) -> None:
        self.net._backward(len(self.net.layers) - 1, 0)

    def weights(self) -> Weights:
        return self.net.weights()


class _ScriptedTrainer(Trainer):
    net: _Passes

    def accumulate_gradients(self) -> tuple[Blobs, bool]:
        self.net.net.clear_param_diffs()
        return super().accumulate_gradients()

    def update(self) -> None:
        """A script may have changed any blob, or the device. As in Caffe, the diffs end as the step taken."""
        net, updater, device = self.net.net, self.updater, current_placement().device
        blobs = owned(learnables(net.shaped), net.params)
        updater.tensors = [blob.values.tensor(device) for blob in blobs]
        updater.history = [tensor.to(device) for tensor in updater.history]
        for tensor, blob in zip(updater.tensors, blobs):
            tensor.grad = blob.gradient.tensor(device)
        is_sgd = self.solver.type == "SGD"  # whose history is its step
        before = [] if is_sgd else [tensor.clone() for tensor in updater.tensors]
        super().update()
        for blob, step in zip(blobs, updater.history if is_sgd else map(torch.sub, before, updater.tensors)):
            blob.gradient.store(step, device)


class _GlogMonitor(Monitor):
    def relay(self, line: str, show: bool = True) -> None:
        if os.environ.get("GLOG_minloglevel", "0") == "0":  # noqa: SIM112
            note(line)
