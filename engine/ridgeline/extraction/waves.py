"""The wave map: a print's ridges as one plane wave in each 8-pixel cell, in 16 bits. The overlap check reads it.

From the low bit up, a cell holds the wave's normal (6 bits, over half a turn), its phase at the cell's centre (4 bits),
an index into FREQUENCIES (3 bits) and its strength (3 bits). A cell without ridges is 0.
"""

from functools import cache

import cv2
import numpy as np

from ridgeline.extraction.field import CELL, RIDGE_STEP, RidgeField
from ridgeline.geometry import as_complex, as_planes, cell_centres, shrink, stretch
from ridgeline.kernels import kernel

STEP = 8
NORMALS, PHASES, STRENGTHS = 64, 16, 8
PHASE_SHIFT, FREQUENCY_SHIFT, STRENGTH_SHIFT = 6, 10, 13
FREQUENCIES = 1 / np.geomspace(13.5, 6.5, 8)
_WINDOW = 8  # ridge-map cells across the window that a wave is measured in


def wave_map(field: RidgeField, frequencies: np.ndarray) -> np.ndarray:
    flow = as_complex(shrink(as_planes(field.flow), STEP // CELL))
    normal = np.rint(np.angle(-flow) * (NORMALS / 2 / np.pi)).astype(np.int32) % NORMALS
    frequency = np.searchsorted(np.sqrt(FREQUENCIES[1:] * FREQUENCIES[:-1]), stretch(frequencies, flow.shape))
    wave = _demodulate(
        cv2.copyMakeBorder(field.ridges, *[(_WINDOW - STEP // RIDGE_STEP) // 2] * 4, cv2.BORDER_CONSTANT),
        frequency * NORMALS + normal,
        _bank(),
    )
    phase = np.rint(np.angle(wave) * (PHASES / 2 / np.pi)).astype(np.int32) % PHASES
    strength = np.clip(np.abs(wave) * 8.5 - 0.5, 0, STRENGTHS - 1).astype(np.int32)
    cells = normal | phase << PHASE_SHIFT | frequency << FREQUENCY_SHIFT | strength << STRENGTH_SHIFT
    return np.where(strength > 0, cells, 0).astype(np.uint16)


def strengths(waves: np.ndarray) -> np.ndarray:
    """From 0 to 1."""
    return (waves >> STRENGTH_SHIFT) / np.float32(STRENGTHS - 1)


@cache
def decoded() -> np.ndarray:
    """For the low 13 bits of a cell: the normal's cosine and sine, the phase in turns, and the frequency."""
    cell = np.arange(1 << STRENGTH_SHIFT)
    normal = (cell % NORMALS) * np.pi / NORMALS
    phase = (cell >> PHASE_SHIFT) % PHASES / PHASES
    return np.c_[np.cos(normal), np.sin(normal), phase, FREQUENCIES[cell >> FREQUENCY_SHIFT]].astype(np.float32)


@cache
def _bank() -> np.ndarray:
    """(frequencies x normals, real and imaginary, window cells)."""
    offsets = (cell_centres((_WINDOW, _WINDOW), 1).ravel() - (_WINDOW - 1) / 2 * (1 + 1j)) * RIDGE_STEP
    envelope = np.exp(-0.5 * (np.abs(offsets) / 4) ** 2)
    along = (offsets * np.exp(-1j * np.pi * np.arange(NORMALS) / NORMALS)[:, None]).real
    waves = 2 * envelope / envelope.sum() * np.exp(-2j * np.pi * FREQUENCIES[:, None, None] * along)
    return np.stack([waves.real, waves.imag], 2).reshape(-1, 2, _WINDOW**2).astype(np.float32)


@kernel
def _demodulate(padded: np.ndarray, choice: np.ndarray, bank: np.ndarray) -> np.ndarray:
    wave = np.empty(choice.shape, np.complex64)
    hop = STEP // RIDGE_STEP
    for y in range(choice.shape[0]):
        for x in range(choice.shape[1]):
            filters = bank[choice[y, x]]
            real = imaginary = np.float32(0)
            for j in range(_WINDOW):
                for i in range(_WINDOW):
                    value = padded[np.uint64(hop * y + j), np.uint64(hop * x + i)]
                    real += value * filters[0, j * _WINDOW + i]
                    imaginary += value * filters[1, j * _WINDOW + i]
            wave[y, x] = complex(real, imaginary)
    return wave
