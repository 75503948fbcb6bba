import numpy as np
import pytest

pytest.importorskip("onnx", reason="needs the train extra: make install-all")

import torch

from ridgeline.training import loop
from ridgeline_bench.arithmetic import multiply_adds


def test_multiply_adds_are_counted_for_the_size_of_the_input(tmp_path):
    nn = torch.nn
    network = nn.Sequential(nn.Conv2d(2, 5, 3, 2, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(5, 7))
    loop.export(network, {"image": np.zeros((1, 2, 8, 8), np.float32)}, [2, 3], tmp_path / "network.onnx")
    assert multiply_adds(tmp_path / "network.onnx", ((1, 2, 20, 12),)) == 10 * 6 * 5 * 2 * 9 + 5 * 7
