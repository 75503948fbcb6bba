"""The wave map: a print's ridges as one plane wave in each 8-pixel cell, in 16 bits. The overlap check reads it.

From the low bit up, a cell holds the wave's normal (6 bits, over half a turn), its phase at the cell's centre (4 bits),
an index into FREQUENCIES (3 bits) and its strength (3 bits). A cell without ridges is 0.
"""

from functools import cache

import cv2
import numpy as np

from ridgeline.extraction.field import CELL, RIDGE_STEP, RidgeField
from ridgeline.extraction.frequency import TYPICAL_PERIOD
from ridgeline.prints.geometry import as_complex, as_planes, cell_centres, shrink, stretch
from ridgeline.runtime.kernels import kernel

STEP = 8
NORMALS, PHASES, STRENGTHS = 64, 16, 8
PHASE_SHIFT, FREQUENCY_SHIFT, STRENGTH_SHIFT = 6, 10, 13
FREQUENCIES = 1 / np.geomspace(13.5, 6.5, 8)
_FREQUENCY_EDGES = np.sqrt(FREQUENCIES[1:] * FREQUENCIES[:-1])
_WINDOW = 8  # ridge-map cells across the window that a wave is measured in


def wave_map(field: RidgeField, frequencies: np.ndarray) -> np.ndarray:
    flow, normal = _normals(field)
    frequency = np.searchsorted(_FREQUENCY_EDGES, stretch(frequencies, flow.shape))
    wave = _demodulate(
        cv2.copyMakeBorder(field.ridges, *[(_WINDOW - STEP // RIDGE_STEP) // 2] * 4, cv2.BORDER_CONSTANT),
        frequency * NORMALS + normal,
        _bank(),
    )
    phase = np.rint(np.angle(wave) * (PHASES / 2 / np.pi)).astype(np.int32) % PHASES
    strength = np.clip(np.abs(wave) * 8.5 - 0.5, 0, STRENGTHS - 1).astype(np.int32)
    cells = normal | phase << PHASE_SHIFT | frequency << FREQUENCY_SHIFT | strength << STRENGTH_SHIFT
    return np.where(strength > 0, cells, 0).astype(np.uint16)


def flow_map(field: RidgeField) -> np.ndarray:
    """A wave map of the flow alone, as strong as that is sure, with the typical frequency and no phase."""
    flow, normal = _normals(field)
    strength = np.minimum(np.abs(flow) * STRENGTHS, STRENGTHS - 1).astype(np.int32)
    cells = normal | _FREQUENCY_EDGES.searchsorted(1 / TYPICAL_PERIOD) << FREQUENCY_SHIFT | strength << STRENGTH_SHIFT
    return np.where(strength > 0, cells, 0).astype(np.uint16)


def _normals(field: RidgeField) -> tuple[np.ndarray, np.ndarray]:
    flow = as_complex(shrink(as_planes(field.flow), STEP // CELL))
    return flow, np.rint(np.angle(-flow) * (NORMALS / 2 / np.pi)).astype(np.int32) % NORMALS


def strengths(waves: np.ndarray) -> np.ndarray:
    """How clear the ridges of each cell are, from 0 to 1."""
    return (waves >> STRENGTH_SHIFT) / np.float32(STRENGTHS - 1)


@kernel
def mean_period(waves: np.ndarray) -> float:
    """Pixels from ridge to ridge, with the clearest cells counting most. Typical if there are no ridges."""
    total = weights = 0.0
    for cell in waves.ravel():
        weight = (cell >> STRENGTH_SHIFT) ** 2
        total += weight * FREQUENCIES[(cell >> FREQUENCY_SHIFT) % len(FREQUENCIES)]
        weights += weight
    return weights / total if weights else TYPICAL_PERIOD


def rescaled(waves: np.ndarray, factor: float) -> np.ndarray:
    """The wave map of the same ridges, enlarged by `factor`."""
    return _rescaled(waves, factor, decoded(), np.searchsorted(_FREQUENCY_EDGES, FREQUENCIES / factor))


@kernel
def _rescaled(waves: np.ndarray, factor: float, table: np.ndarray, new_frequencies: np.ndarray) -> np.ndarray:
    """Each new cell takes the wave of the old cell under its centre, with the phase that the wave has there."""
    out = np.zeros((int(waves.shape[0] * factor), int(waves.shape[1] * factor)), np.uint16)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            y, x = (row + 0.5) / factor, (column + 0.5) / factor
            cell = np.int64(waves[int(y), int(x)])
            if cell:
                cos, sin, phase, frequency = table[cell % (1 << STRENGTH_SHIFT)]
                turns = phase + frequency * STEP * (cos * (x - int(x) - 0.5) + sin * (y - int(y) - 0.5))
                out[row, column] = (
                    cell % NORMALS
                    | round(turns * PHASES) % PHASES << PHASE_SHIFT
                    | new_frequencies[(cell >> FREQUENCY_SHIFT) % len(FREQUENCIES)] << FREQUENCY_SHIFT
                    | cell >> STRENGTH_SHIFT << STRENGTH_SHIFT
                )
    return out


@cache
def decoded() -> np.ndarray:
    """For the low 13 bits of a cell: the normal's cosine and sine, the phase in turns, and the frequency."""
    cell = np.arange(1 << STRENGTH_SHIFT)
    normal = (cell % NORMALS) * np.pi / NORMALS
    phase = (cell >> PHASE_SHIFT) % PHASES / PHASES
    return np.c_[np.cos(normal), np.sin(normal), phase, FREQUENCIES[cell >> FREQUENCY_SHIFT]].astype(np.float32)


@cache
def _bank() -> np.ndarray:
    """The filters that measure a cell's wave: (frequencies x normals, real and imaginary, window cells)."""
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
