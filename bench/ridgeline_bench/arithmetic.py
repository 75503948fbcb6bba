"""How much arithmetic the networks do to extract a print. Unlike a time, it is the same on every processor."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import onnx

from ridgeline.logs.writing import Row
from ridgeline.model.files import Model
from ridgeline.model.loaded import LoadedModel
from ridgeline.runtime.networks import Network
from ridgeline_bench import sets

Shapes = tuple[tuple[int, ...], ...]


def arithmetic(data: Path, model: Model) -> Iterator[Row]:
    """For each network: its mean calls and millions of multiply-adds for a minex print."""
    prints, calls, work, run = list(sets.open_set(data, "minex")), Counter[str](), Counter[str](), Network.__call__

    def counted(network: Network, *inputs: np.ndarray) -> np.ndarray:
        for name in (network.path.name, "all"):
            calls[name] += 1
            work[name] += multiply_adds(network.path, tuple(each.shape for each in inputs))
        return run(network, *inputs)

    with mock.patch.object(Network, "__call__", counted):
        list(LoadedModel(model).extractor.extract_all(prints))
    for name, total in work.most_common():
        yield {
            "network": name,
            "calls": round(calls[name] / len(prints), 2),
            "millions": round(total / len(prints) / 1e6),
        }


@cache
def multiply_adds(path: Path, inputs: Shapes) -> int:
    """Those of a network's convolutions and matrix products, for inputs of these shapes."""
    network = onnx.load(path)
    network.graph.ClearField("value_info")
    for given, shape in zip(network.graph.input, inputs, strict=True):
        for axis, size in zip(given.type.tensor_type.shape.dim, shape, strict=True):
            axis.dim_value = size
    network.graph.output[0].type.tensor_type.ClearField("shape")
    graph = onnx.shape_inference.infer_shapes(network, data_prop=True).graph
    shapes = {each.name: list(each.dims) for each in graph.initializer} | {
        each.name: [axis.dim_value for axis in each.type.tensor_type.shape.dim]
        for each in (*graph.input, *graph.value_info, *graph.output)
    }
    total = 0
    for node in graph.node:
        if node.op_type in ("Conv", "Gemm", "MatMul"):
            result, weights = shapes[node.output[0]], shapes[node.input[1]]
            total += math.prod(result) * math.prod(weights) // result[1 if node.op_type == "Conv" else -1]
    return total
