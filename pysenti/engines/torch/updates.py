"""Caffe's solvers' arithmetic, through PyTorch's fused kernels where they can be made to agree."""

from __future__ import annotations

from math import sqrt
from typing import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from pysenti.formats.params import Learnable, history_length
from pysenti.formats.schema import Message


class Updater:
    def __init__(self, solver: Message, blobs: Sequence[Learnable], tensors: Sequence[Tensor]) -> None:
        self.solver, self.tensors = solver, tensors
        # As in a .solverstate: a blob for each learnable one, frozen or not, and for some solvers two.
        self.history = [
            torch.zeros_like(tensor) for _ in range(history_length(solver.type)) for tensor in tensors
        ]
        self._groups: dict[tuple[float, float], list[int]] = {}
        for index, blob in enumerate(blobs):
            if blob.lr_mult:
                self._groups.setdefault((blob.lr_mult, blob.decay_mult), []).append(index)

    @torch.no_grad()
    def apply(self, iteration: int, rate: float) -> None:
        """One step, from gradients that are summed over iter_size. It clears them."""
        solver = self.solver
        gradients = {
            index: _take_gradient(self.tensors[index]) for group in self._groups.values() for index in group
        }
        self._clip_and_average(list(gradients.values()))
        for (lr_mult, decay_mult), group in self._groups.items():
            weights, changes = [self.tensors[index] for index in group], [gradients[index] for index in group]
            decay = solver.weight_decay * decay_mult
            if solver.regularization_type == "L1":
                torch._foreach_add_(changes, torch._foreach_sign(weights), alpha=decay)
                decay = 0
            first = [self.history[index] for index in group]
            second = [self.history[index - len(self.tensors)] for index in group]  # if there are two
            if solver.type in ("AdaGrad", "RMSProp", "AdaDelta"):
                torch._foreach_add_(changes, weights, alpha=decay)
                self._divide_by_root_mean_square(changes, first, second)
                torch._foreach_add_(weights, changes, alpha=-rate * lr_mult)
            elif solver.type == "Adam":
                self._adam(weights, changes, first, second, rate * lr_mult, decay, iteration)
            else:
                self._momentum(weights, changes, first, rate * lr_mult, decay)

    def _clip_and_average(self, gradients: list[Tensor]) -> None:
        limit, parts = self.solver.clip_gradients, self.solver.iter_size
        if limit >= 0 and gradients:
            norm = torch.stack(torch._foreach_norm(gradients)).norm()
            torch._foreach_mul_(gradients, torch.where(norm > limit, limit / norm, 1) / parts)
        elif parts > 1 and gradients:
            torch._foreach_div_(gradients, parts)

    def _momentum(
        self, weights: list[Tensor], gradients: list[Tensor], velocities: list, rate: float, decay: float
    ) -> None:
        """v = momentum * v + rate * (gradient + decay * w); w -= v. PyTorch keeps the rate out of v."""
        momentum = self.solver.momentum
        if self.solver.type == "SGD" and momentum:
            # A dampening of 1 - rate would spare this pass, but CUDA rounds it to fp32: small rates vanish.
            torch._foreach_mul_(gradients, rate)
            settings = {"weight_decay": decay * rate, "momentum": momentum, "lr": 1.0, "dampening": 0.0}
            sgd(weights, gradients, velocities, fused=True, nesterov=False, maximize=False, **settings)
            return
        torch._foreach_add_(gradients, weights, alpha=decay)
        torch._foreach_mul_(velocities, momentum)
        torch._foreach_add_(velocities, gradients, alpha=rate)
        torch._foreach_add_(weights, gradients, alpha=-rate)
        torch._foreach_add_(weights, velocities, alpha=-momentum)  # Nesterov's look ahead

    def _divide_by_root_mean_square(
        self, gradients: list[Tensor], squares: list[Tensor], squared_steps: list[Tensor]
    ) -> None:
        """Turn gradients into steps. AdaGrad sums their squares, where the other two keep a running mean."""
        solver = self.solver
        kept = {"AdaGrad": 1, "RMSProp": solver.rms_decay, "AdaDelta": solver.momentum}[solver.type]
        for gradient, square, squared_step in zip(gradients, squares, squared_steps):
            square.mul_(kept).addcmul_(gradient, gradient, value=1 if solver.type == "AdaGrad" else 1 - kept)
            if solver.type == "AdaDelta":
                gradient.mul_((squared_step + solver.delta).div_(square + solver.delta).sqrt_())
                squared_step.mul_(kept).addcmul_(gradient, gradient, value=1 - kept)
            else:
                gradient.div_(square.sqrt().add_(solver.delta))

    def _adam(
        self,
        weights: list[Tensor],
        gradients: list[Tensor],
        first: list[Tensor],
        second: list[Tensor],
        rate: float,
        decay: float,
        iteration: int,
    ) -> None:
        solver = self.solver
        steps = list(weights[0].new_full((len(weights),), iteration).unbind())
        adam(
            *(weights, gradients, first, second, [], steps),
            fused=True,
            amsgrad=False,
            maximize=False,
            beta1=solver.momentum,
            beta2=solver.momentum2,
            lr=rate,
            weight_decay=decay,
            # Caffe adds delta before it corrects the second moment's bias; PyTorch adds it after.
            eps=solver.delta / sqrt(1 - solver.momentum2 ** (iteration + 1)),
        )


def _take_gradient(tensor: Tensor) -> Tensor:
    gradient, tensor.grad = tensor.grad, None
    return torch.zeros_like(tensor) if gradient is None else gradient
