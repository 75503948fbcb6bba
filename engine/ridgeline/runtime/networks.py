"""Running a model's fitted networks."""

from pathlib import Path

import numpy as np
import onnxruntime


class Network:
    """An ONNX graph with one output, run on one core. Safe to call from several threads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It keeps a plan for every image size it has seen.
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        return self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))[0]
