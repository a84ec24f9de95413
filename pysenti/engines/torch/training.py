"""Caffe's training loop: the same order of tests, log lines, updates and snapshots."""

from __future__ import annotations

import time
from collections import deque
from pathlib import Path
from statistics import fmean
from typing import Sequence

import torch
from torch import Tensor, distributed

from pysenti.base.errors import PysentiError
from pysenti.base.workers import Workers, worker_group
from pysenti.engines import Engine
from pysenti.engines.torch.graph import Blobs, Params
from pysenti.engines.torch.nets import FedNet, Runnable, mean_of
from pysenti.engines.torch.placement import Placement, naming_lack_of_memory, to_array
from pysenti.engines.torch.tuning import tune_for_training
from pysenti.engines.torch.updates import Updater
from pysenti.engines.torch.weights import make_params
from pysenti.formats.blobs import write_weights
from pysenti.formats.params import learnables, owned
from pysenti.formats.schema import Message, enum_name
from pysenti.formats.shapes import infer_shapes
from pysenti.training.job import Job
from pysenti.training.monitor import Monitor
from pysenti.training.schedule import learning_rate, steps_passed
from pysenti.training.snapshots import Snapshot, write_state


@naming_lack_of_memory()
def train(engine: Engine, job: Job, monitor: Monitor) -> None:
    solver, placement = job.solver, Placement.of(engine)
    with worker_group("cpu:gloo,cuda:nccl" if placement.device.type == "cuda" else "gloo") as workers:
        if solver.random_seed >= 0:
            torch.manual_seed(solver.random_seed + workers.rank)
        else:
            torch.seed()
        shaped = infer_shapes(solver.train_net_param)
        blobs, params = learnables(shaped), make_params(shaped, job.weights, placement, learning=True)
        updater = Updater(solver, blobs, owned(blobs, params))
        net = FedNet(solver.train_net_param, params, placement, True, workers)
        tests = [_test_net(test, params, placement) for test in solver.test_net_param if workers.leads]
        trainer = Trainer(solver, net, tests, updater, monitor, workers)
        if job.snapshot:
            trainer.resume(job.snapshot)
        if workers.count > 1:
            trainer.join_workers()
        tune_for_training(net, placement, (solver.max_iter - trainer.iteration) * solver.iter_size)
        trainer.solve()


def _test_net(net: Message, trained: Params, placement: Placement) -> FedNet:
    unshared = [step for step in infer_shapes(net) if step.layer.name not in trained]
    params = {**make_params(unshared, {}, placement, learning=False), **trained}
    return FedNet(net, params, placement, False, Workers())


def _due(iteration: int, interval: int) -> bool:
    return bool(interval) and iteration % interval == 0


class Trainer:
    def __init__(
        self,
        solver: Message,
        net: Runnable,
        test_nets: Sequence[Runnable],
        updater: Updater,
        monitor: Monitor,
        workers: Workers | None = None,
    ) -> None:
        self.solver, self.net, self.test_nets, self.updater = solver, net, test_nets, updater
        self.monitor, self.workers = monitor, workers or Workers()
        self.iteration = self.steps_passed = 0
        self.losses: deque[float] = deque(maxlen=solver.average_loss)
        self._shown = time.perf_counter(), 0  # when the loss was last logged, and at which iteration
        self._saved_at: int | None = None
        self._exchanges: list | None = None  # a list during the last backward pass of an iteration

    def resume(self, snapshot: Snapshot) -> None:
        """The net must already have the snapshot's weights."""
        self.iteration, self.steps_passed = snapshot.iteration, snapshot.steps_passed
        self._shown = time.perf_counter(), self.iteration
        for tensor, saved in zip(self.updater.history, snapshot.history):
            tensor.copy_(torch.tensor(saved))

    def solve(self) -> None:
        solver, log = self.solver, self.monitor.log
        log(f"Solving {solver.train_net_param.name}")
        log(f"Learning Rate Policy: {solver.lr_policy}")
        stopped = self.step(solver.max_iter)
        if solver.snapshot_after_train and self._saved_at != self.iteration:
            self.snapshot()
        if stopped:
            log("Optimization stopped early.")
            return
        if _due(self.iteration, solver.display):
            with torch.no_grad():
                self.losses.append(self.net.forward()[1].item())
            log(f"Iteration {self.iteration}, loss = {fmean(self.losses):g}")
        if _due(self.iteration, solver.test_interval):
            self._test()
        log("Optimization Done.")

    def step(self, last: int) -> bool:
        """Train up to this iteration. Returns whether a signal came first."""
        solver, stopping = self.solver, False
        self.losses.clear()
        while self.iteration < last and not stopping:
            if _due(self.iteration, solver.test_interval) and (self.iteration or solver.test_initialization):
                self._test()
            outputs, stopping = self.accumulate_gradients()
            if self.monitor.drop_wanted:
                self.monitor.lower_rate(self.iteration)
            if _due(self.iteration, solver.display):
                self._log_loss(outputs)
            self.update()
            if _due(self.iteration, solver.snapshot) or self.monitor.snapshot_wanted or stopping:
                self.snapshot()
        return stopping

    def update(self) -> None:
        self.steps_passed = steps_passed(self.solver, self.iteration, self.steps_passed)
        rate = learning_rate(self.solver, self.iteration, self.steps_passed)
        if _due(self.iteration, self.solver.display):
            self.monitor.log(f"Iteration {self.iteration}, lr = {rate:g}")
        self.updater.apply(self.iteration, rate)
        self.iteration += 1

    def _log_loss(self, outputs: Blobs) -> None:
        (shown_at, shown_iteration), self._shown = self._shown, (time.perf_counter(), self.iteration)
        seconds = self._shown[0] - shown_at
        pace = (self.iteration - shown_iteration) / seconds
        speed = f"{pace:g} iter/s, {seconds:g}s/{self.solver.display} iters"
        self.monitor.log(f"Iteration {self.iteration} ({speed}), loss = {fmean(self.losses):g}")
        self._log_outputs("Train", self.net, outputs)

    def accumulate_gradients(self) -> tuple[Blobs, bool]:
        """Returns the last batch's outputs, and whether any worker has been told to stop."""
        losses = []
        for part in range(self.solver.iter_size):
            outputs, loss = self.net.forward()
            self._exchanges = [] if part == self.solver.iter_size - 1 else None
            self.net.backward(loss / self.workers.count)
            losses.append(loss.detach())
        for exchange in self._exchanges or ():
            exchange.wait()
        status = torch.tensor(
            [torch.stack(losses).mean().item() / self.workers.count, self.monitor.stopped_by]
        )
        if self.workers.count > 1:
            distributed.all_reduce(status)
        self.losses.append(status[0].item())
        self.monitor.reached(self.iteration, fmean(self.losses))
        if status[1]:
            self.monitor.stopped_by = self.monitor.stopped_by or int(status[1])
        return outputs, bool(status[1])

    def join_workers(self) -> None:
        """Start from the first worker's weights, and sum each gradient while the backward pass goes on."""

        def exchange(tensor: Tensor) -> None:
            if self._exchanges is not None:
                self._exchanges.append(distributed.all_reduce(_memory_of(tensor.grad), async_op=True))

        for tensor in self.updater.tensors:
            distributed.broadcast(_memory_of(tensor.detach()), 0)
            if tensor.requires_grad:
                tensor.register_post_accumulate_grad_hook(exchange)
        iterations = torch.tensor([self.iteration, -self.iteration])
        distributed.all_reduce(iterations, distributed.ReduceOp.MAX)
        if iterations.sum():
            raise PysentiError("the workers found different snapshots; they need a shared file system")

    @torch.no_grad()
    def _test(self) -> None:
        for number, (net, batches) in enumerate(zip(self.test_nets, self.solver.test_iter)):
            self.monitor.log(f"Iteration {self.iteration}, Testing net (#{number})")
            passes = [net.forward() for _ in range(batches) if not self.monitor.stopped_by]
            if len(passes) < batches:
                self.monitor.log("Test interrupted.")
                return
            outputs, loss = mean_of(passes) if passes else ({}, 0)
            if self.solver.test_compute_loss:
                self.monitor.log(f"Test loss: {loss:g}")
            self._log_outputs("Test", net, outputs)

    def _log_outputs(self, kind: str, net: Runnable, outputs: Blobs) -> None:
        for number, text in enumerate(net.describe(outputs)):
            self.monitor.log(f"    {kind} net output #{number}: {text}")

    def snapshot(self) -> None:
        self.monitor.snapshot_wanted, self._saved_at = False, self.iteration
        if not self.workers.leads:
            return
        is_hdf5 = enum_name(self.solver, "snapshot_format") == "HDF5"
        weights_path, state_path = (
            Path(f"{self.solver.snapshot_prefix}_iter_{self.iteration}.{suffix}{'.h5' * is_hdf5}")
            for suffix in ("caffemodel", "solverstate")
        )
        history = [to_array(tensor) for tensor in self.updater.history]
        snapshot = Snapshot(self.iteration, self.steps_passed, history, self.net.weights())
        kind = "HDF5" if is_hdf5 else "binary proto"
        self.monitor.log(f"Snapshotting to {kind} file {weights_path}")
        write_weights(weights_path, snapshot.weights, self.solver.train_net_param.name)
        self.monitor.log(f"Snapshotting solver state to {kind} file {state_path}")
        write_state(state_path, snapshot, weights_path)


def _memory_of(tensor: Tensor | None) -> Tensor:
    """A flat view: collectives want contiguous tensors, and convolutions keep their channels last."""
    assert tensor is not None
    return tensor.as_strided((tensor.numel(),), (1,))
