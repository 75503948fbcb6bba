"""The one optimisation loop, and export to ONNX."""

import logging
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxruntime import quantization

from ridgeline.runtime.processors import available_processors
from ridgeline.training.optimiser import Muon

log = logging.getLogger(__name__)

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# A GPU needs a processor to feed it. Without one, 16-bit arithmetic is quick only with AVX-512.
WORKERS = max(available_processors() - (DEVICE.type == "cuda"), 1)
HALF_PRECISION = DEVICE.type == "cuda" or torch.backends.cpu.get_cpu_capability() == "AVX512"

CHUNK = 250

Batch = Sequence[torch.Tensor]


class _Numbered(torch.utils.data.Dataset):
    def __init__(self, make: Callable[[int], Any], count: int) -> None:
        self._make, self._count = make, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> Any:
        return self._make(number)


def in_parallel(make: Callable[[int], Any], count: int, convert: Callable[[Any], Any] | None = None) -> Iterable[Any]:
    """make(0), make(1), ... in order, from forked workers. Arrays become tensors unless `convert` says otherwise."""
    return torch.utils.data.DataLoader(
        _Numbered(make, count), batch_size=None, num_workers=WORKERS, collate_fn=convert, multiprocessing_context="fork"
    )


def collect(make: Callable[[int], Any], count: int) -> list[Any]:
    return list(in_parallel(make, count, lambda made: made))


def mapped(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """The function of each item, from forked workers, who take them CHUNK at a time."""
    chunks = collect(lambda n: list(map(function, items[n * CHUNK : (n + 1) * CHUNK])), -(-len(items) // CHUNK))
    return [each for chunk in chunks for each in chunk]


def stacked(parts: Sequence[np.ndarray]) -> torch.Tensor:
    """The rows of all the parts, as one tensor on the device that trains."""
    return torch.from_numpy(np.concatenate(parts)).to(DEVICE)


def optimise(
    network: torch.nn.Module,
    loss: Callable[..., torch.Tensor],
    batches: Iterable[Batch],
    steps: int,
    rate: float,
    decay: float = 0.02,
    muon: bool = False,
) -> None:
    """Fit a network over one cycle of the learning rate. `loss` takes the members of a batch.

    With `muon`, the layers learn in fewer steps than by Adam, but also learn scarce examples by heart.
    """
    network.to(DEVICE).train()
    matrices = [each for each in network.parameters() if muon and _is_matrix(each)]
    others = [each for each in network.parameters() if not (muon and _is_matrix(each))]
    groups = [
        {"params": [each for each in others if each.ndim > 1], "weight_decay": decay},
        {"params": [each for each in others if each.ndim <= 1], "weight_decay": 0},
    ]
    optimisers = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True), Muon(matrices, rate, decay)

    def share(step: int) -> float:
        return min((step + 1) / (0.03 * steps + 1), 1, 1.5 * (1 - step / steps) + 0.002)

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, share) for each in optimisers]
    started, recent = time.monotonic(), []
    for step, batch in enumerate(batches, 1):
        with torch.autocast(DEVICE.type, torch.bfloat16, HALF_PRECISION):
            value = loss(*(part.to(DEVICE, non_blocking=True) for part in batch))
        network.zero_grad()
        value.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for each in (*optimisers, *schedules):
            each.step()
        recent.append(value.detach())
        if step % max(steps // 10, 1) == 0:
            mean, seconds = torch.stack(recent).mean().item(), time.monotonic() - started
            log.info("%s: step %d of %d, loss %.4f, %.0f s", type(network).__name__, step, steps, mean, seconds)
            recent.clear()
    network.eval()


def _is_matrix(weight: torch.Tensor) -> bool:
    """Whether it is of a layer with many outputs. Muon would treat a head's few as equally important."""
    return weight.ndim > 1 and len(weight) >= 16


def export(network: torch.nn.Module, example: dict[str, np.ndarray], free_axes: list[int], path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            tuple(map(torch.from_numpy, example.values())),
            path,
            input_names=list(example),
            dynamic_axes={name: [axis for axis in free_axes if axis < each.ndim] for name, each in example.items()},
            dynamo=False,
        )


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, examples: Iterable[dict[str, np.ndarray]]) -> None:
        self._examples = iter(examples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._examples, None)


def quantise(path: Path, examples: Iterable[dict[str, np.ndarray]], operators: list[str], skip: list[str]) -> None:
    """Turn an exported network's `operators`, but for the nodes in `skip`, into 8-bit arithmetic."""
    quantization.quantize_static(
        path,
        path,
        _Examples(examples),
        per_channel=True,
        reduce_range=True,  # With full 8-bit weights, processors without VNNI overflow and give other answers.
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        op_types_to_quantize=operators,
        nodes_to_exclude=skip,
        calibrate_method=quantization.CalibrationMethod.Percentile,
        extra_options={"CalibPercentile": 99.999},
    )
