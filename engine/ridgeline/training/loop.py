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

log = logging.getLogger(__name__)

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WORKERS = available_processors()
HALF_PRECISION = DEVICE.type == "cuda" or torch.backends.cpu.get_cpu_capability() == "AVX512"  # Elsewhere it is slow.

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


def optimise(
    network: torch.nn.Module,
    loss: Callable[..., torch.Tensor],
    batches: Iterable[Batch],
    steps: int,
    rate: float,
    decay: float = 0.02,
) -> None:
    """Run AdamW over one cycle of the learning rate. `loss` takes the members of a batch."""
    network.to(DEVICE).train()
    groups = [
        {"params": [each for each in network.parameters() if each.ndim > 1], "weight_decay": decay},
        {"params": [each for each in network.parameters() if each.ndim <= 1], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.03 * steps + 1), 1, 1.5 * (1 - step / steps) + 0.002)
    )
    started, recent = time.monotonic(), []
    for step, batch in enumerate(batches, 1):
        with torch.autocast(DEVICE.type, torch.bfloat16, HALF_PRECISION):
            value = loss(*(part.to(DEVICE, non_blocking=True) for part in batch))
        optimiser.zero_grad()
        value.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        recent.append(value.detach())
        if step % max(steps // 10, 1) == 0:
            mean, seconds = torch.stack(recent).mean().item(), time.monotonic() - started
            log.info("%s: step %d of %d, loss %.4f, %.0f s", type(network).__name__, step, steps, mean, seconds)
            recent.clear()
    network.eval()


def export(network: torch.nn.Module, example: dict[str, np.ndarray], free_axes: list[int], path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            tuple(map(torch.from_numpy, example.values())),
            path,
            input_names=list(example),
            dynamic_axes=dict.fromkeys(example, free_axes),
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
