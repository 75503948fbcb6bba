"""Muon (Jordan and others, 2024), for layers' weights. On networks this small, it needs fewer steps than Adam.

torch has one too, but not for convolutions, and it computes in 16 bits, which most processors do slowly.
"""

from collections.abc import Iterable

import torch

MOMENTUM = 0.95
ROUNDS, POLYNOMIAL = 5, (3.4445, -4.775, 2.0315)  # of the Newton-Schulz iteration
AS_ADAM = 0.2  # Steps have about this root mean square, as Adam's do, so that one rate serves both.


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[torch.Tensor], rate: float, decay: float) -> None:
        super().__init__([{"params": list(weights)}], {"lr": rate, "weight_decay": decay})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                mean = self.state[weight].setdefault("mean", torch.zeros_like(weight)).lerp_(weight.grad, 1 - MOMENTUM)
                change = _orthogonal(weight.grad.lerp(mean, MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(change.reshape(weight.shape), alpha=group["lr"] * AS_ADAM * max(change.shape) ** 0.5)


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with all its singular values brought near to 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix, (first, second, third) = matrix / (matrix.norm() + 1e-12), POLYNOMIAL
    for _ in range(ROUNDS):
        square = matrix @ matrix.T
        matrix = matrix.addmm(square.addmm(square, square, beta=second, alpha=third), matrix, beta=first)
    return matrix
