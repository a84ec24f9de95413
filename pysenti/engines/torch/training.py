"""Caffe's training loop: the same order of tests, log lines, updates and snapshots."""

from __future__ import annotations

import time
from collections import deque
from statistics import fmean

import torch
from torch import Tensor, distributed

from pysenti.base.errors import PysentiError
from pysenti.base.workers import Workers, worker_group
from pysenti.engines import Engine
from pysenti.engines.torch.graph import Blobs
from pysenti.engines.torch.nets import FedNet, mean_of
from pysenti.engines.torch.placement import Placement, naming_lack_of_memory, to_array
from pysenti.engines.torch.tuning import tune_for_training
from pysenti.engines.torch.updates import Updater
from pysenti.engines.torch.weights import make_params, to_weights
from pysenti.formats.blobs import write_weights
from pysenti.formats.params import learnables
from pysenti.formats.schema import Message
from pysenti.formats.shapes import infer_shapes
from pysenti.training.job import Job
from pysenti.training.monitor import Monitor
from pysenti.training.schedule import learning_rate, steps_passed
from pysenti.training.snapshots import Snapshot, snapshot_path, write_state


@naming_lack_of_memory()
def train(engine: Engine, job: Job, monitor: Monitor) -> None:
    placement = Placement.of(engine)
    with worker_group("cpu:gloo,cuda:nccl" if placement.device.type == "cuda" else "gloo") as workers:
        _Trainer(job, placement, workers, monitor).solve()


def _due(iteration: int, interval: int) -> bool:
    return bool(interval) and iteration % interval == 0


class _Trainer:
    def __init__(self, job: Job, placement: Placement, workers: Workers, monitor: Monitor) -> None:
        solver = job.solver
        self.solver, self.placement, self.workers, self.monitor = solver, placement, workers, monitor
        if solver.random_seed >= 0:
            torch.manual_seed(solver.random_seed + workers.rank)
        else:
            torch.seed()
        shaped = infer_shapes(solver.train_net_param)
        blobs = learnables(shaped)
        self.params = make_params(shaped, job.weights, placement, learning=True)
        tensors = [self.params[name][index] for name, index in (blob.users[0] for blob in blobs)]
        self.updater = Updater(solver, blobs, tensors)
        self.iteration = job.first_iteration
        self.steps_passed = job.snapshot.steps_passed if job.snapshot else 0
        for tensor, saved in zip(self.updater.history, job.snapshot.history if job.snapshot else ()):
            tensor.copy_(placement.tensor(saved))
        self.net = FedNet(solver.train_net_param, self.params, placement, True, workers)
        self.test_nets = [self._test_net(net) for net in solver.test_net_param if workers.leads]
        self.losses: deque[float] = deque(maxlen=solver.average_loss)
        self._exchanges: list | None = None  # a list during the last backward pass of an iteration
        if workers.count > 1:
            self._join_workers()
        tune_for_training(self.net, placement, (solver.max_iter - self.iteration) * solver.iter_size)

    def solve(self) -> None:
        solver, log = self.solver, self.monitor.log
        log(f"Solving {solver.train_net_param.name}")
        log(f"Learning Rate Policy: {solver.lr_policy}")
        shown_at, shown_iteration = time.perf_counter(), self.iteration
        stopping = False
        while self.iteration < solver.max_iter and not stopping:
            if _due(self.iteration, solver.test_interval) and (self.iteration or solver.test_initialization):
                self._test()
            outputs, stopping = self._accumulate_gradients()
            if self.monitor.drop_wanted:
                self.monitor.lower_rate(self.iteration)
            self.steps_passed = steps_passed(solver, self.iteration, self.steps_passed)
            rate = learning_rate(solver, self.iteration, self.steps_passed)
            if _due(self.iteration, solver.display):
                seconds = time.perf_counter() - shown_at
                pace = (self.iteration - shown_iteration) / seconds
                speed = f"{pace:g} iter/s, {seconds:g}s/{solver.display} iters"
                shown_at, shown_iteration = shown_at + seconds, self.iteration
                log(f"Iteration {self.iteration} ({speed}), loss = {fmean(self.losses):g}")
                self._log_outputs("Train", self.net, outputs)
                log(f"Iteration {self.iteration}, lr = {rate:g}")
            self.updater.apply(self.iteration, rate)
            self.iteration += 1
            ends = self.iteration == solver.max_iter and solver.snapshot_after_train
            if _due(self.iteration, solver.snapshot) or self.monitor.snapshot_wanted or stopping or ends:
                self._snapshot()
        if stopping:
            log("Optimization stopped early.")
            return
        if _due(self.iteration, solver.display):
            with torch.no_grad():
                self.losses.append(self.net.forward()[1].item())
            log(f"Iteration {self.iteration}, loss = {fmean(self.losses):g}")
        if _due(self.iteration, solver.test_interval):
            self._test()
        log("Optimization Done.")

    def _accumulate_gradients(self) -> tuple[Blobs, bool]:
        """Returns the last batch's outputs, and whether any worker has been told to stop."""
        losses = []
        for part in range(self.solver.iter_size):
            outputs, loss = self.net.forward()
            self._exchanges = [] if part == self.solver.iter_size - 1 else None
            if loss.requires_grad:
                (loss / self.workers.count).backward()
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

    def _join_workers(self) -> None:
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

    def _test_net(self, net: Message) -> FedNet:
        unshared = [step for step in infer_shapes(net) if step.layer.name not in self.params]
        params = {**make_params(unshared, {}, self.placement, learning=False), **self.params}
        return FedNet(net, params, self.placement, False, Workers())

    @torch.no_grad()
    def _test(self) -> None:
        for number, (net, batches) in enumerate(zip(self.test_nets, self.solver.test_iter)):
            self.monitor.log(f"Iteration {self.iteration}, Testing net (#{number})")
            passes = [net.forward() for _ in range(batches) if not self.monitor.stopped_by]
            if len(passes) < batches:
                self.monitor.log("Test interrupted.")
                return
            outputs, loss = mean_of(passes)
            if self.solver.test_compute_loss:
                self.monitor.log(f"Test loss: {loss:g}")
            self._log_outputs("Test", net, outputs)

    def _log_outputs(self, kind: str, net: FedNet, outputs: Blobs) -> None:
        for number, text in enumerate(net.describe(outputs)):
            self.monitor.log(f"    {kind} net output #{number}: {text}")

    def _snapshot(self) -> None:
        self.monitor.snapshot_wanted = False
        if not self.workers.leads:
            return
        weights_path, state_path = (
            snapshot_path(self.solver.snapshot_prefix, self.iteration, suffix)
            for suffix in ("caffemodel", "solverstate")
        )
        history = [to_array(tensor) for tensor in self.updater.history]
        snapshot = Snapshot(self.iteration, self.steps_passed, history, to_weights(self.params))
        self.monitor.log(f"Snapshotting to binary proto file {weights_path}")
        write_weights(weights_path, snapshot.weights, self.solver.train_net_param.name)
        self.monitor.log(f"Snapshotting solver state to binary proto file {state_path}")
        write_state(state_path, snapshot, weights_path)


def _memory_of(tensor: Tensor | None) -> Tensor:
    """A flat view: collectives want contiguous tensors, and convolutions keep their channels last."""
    assert tensor is not None
    return tensor.as_strided((tensor.numel(),), (1,))
