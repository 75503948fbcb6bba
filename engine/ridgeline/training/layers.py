"""Convolution blocks that the networks share."""

from torch import nn


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    padding = (size - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def stack(inputs: int, width: int, depth: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(convolution(inputs, width, 3, stride), *(convolution(width, width) for _ in range(depth - 1)))
