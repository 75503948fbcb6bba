"""The exact Minkowski distance between codes."""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int32, uintp
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from ridgeline.runtime.kernels import kernel

_BLOCK = 256


def minkowski(first: np.ndarray, second: np.ndarray, order: float) -> np.ndarray:
    """(mean |a - b|^order)^(1 / order) between all rows of uint8 (n, d) and (m, d), as float32 (n, m)."""
    if order == 1:
        return _mean_difference(np.ascontiguousarray(first, np.uint8), np.ascontiguousarray(second, np.uint8))
    return (_mean_cost(first, second, _powers(order)) ** (1 / order)).astype(np.float32)


@cache
def _powers(order: float) -> np.ndarray:
    return np.arange(256.0) ** order


@intrinsic
def _block_difference(_: Any, one: Any, other: Any) -> Any:
    """The sum of |a - b| over _BLOCK bytes at two addresses.

    As one vector, it compiles to a run of the processor's sum-of-differences instruction. A loop takes far longer.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), _BLOCK) for bits in (8, 32))
        first, second = (
            builder.zext(builder.load(builder.inttoptr(each, narrow.as_pointer()), align=1), wide) for each in arguments
        )
        difference = builder.sub(first, second)
        size = builder.select(builder.icmp_signed("<", difference, wide(None)), builder.sub(second, first), difference)
        adding = ir.FunctionType(wide.element, [wide])
        return builder.call(
            get_or_insert_function(builder.module, adding, f"llvm.vector.reduce.add.v{_BLOCK}i32"), [size]
        )

    return int32(uintp, uintp), build


@kernel
def _mean_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The distance of order 1. It reads rows by their addresses, so both arrays must be contiguous bytes."""
    totals, length = np.zeros((len(first), len(second)), np.int32), first.shape[1]
    whole = length - length % _BLOCK
    for i in range(len(first)):
        for k in range(0, whole, _BLOCK):
            for j in range(len(second)):
                totals[i, j] += _block_difference(
                    first.ctypes.data + i * length + k, second.ctypes.data + j * length + k
                )
        for k in range(whole, length):
            for j in range(len(second)):
                totals[i, j] += abs(np.int32(first[i, k]) - np.int32(second[j, k]))
    return totals.astype(np.float32) / np.float32(length)


@kernel
def _mean_cost(first: np.ndarray, second: np.ndarray, costs: np.ndarray) -> np.ndarray:
    means = np.empty((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            total = 0.0
            for k in range(first.shape[1]):
                total += costs[np.uint64(abs(np.int32(first[i, k]) - np.int32(second[j, k])))]
            means[i, j] = total / first.shape[1]
    return means
