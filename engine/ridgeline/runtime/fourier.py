"""Batched transforms through pyFFTW."""

import math
import threading

import numpy as np
import pyfftw

from ridgeline.runtime.kernels import kernel

CHUNK_VALUES = 1 << 13
_local = threading.local()  # A plan owns its buffers, so each thread needs its own.


def dct(blocks: np.ndarray) -> np.ndarray:
    """The orthonormal DCT-II of each of (n, 8, 8) blocks."""
    return _transform(blocks, cosine=True) * _ORTHONORMAL


def power_spectra(signals: np.ndarray) -> np.ndarray:
    """Squared magnitudes of the real FFT, over all axes but the first."""
    spectra = _transform(signals, cosine=False)
    return _squared_magnitudes(spectra.ravel().view(np.float32)).reshape(spectra.shape)


@kernel
def _squared_magnitudes(parts: np.ndarray) -> np.ndarray:
    squares = np.empty(len(parts) // 2, np.float32)
    for i in range(len(squares)):
        real, imaginary = parts[np.uint64(2 * i)], parts[np.uint64(2 * i + 1)]
        squares[i] = real * real + imaginary * imaginary
    return squares


_AXIS_SCALE = np.where(np.arange(8) == 0, 1 / 32, 1 / 16) ** 0.5
_ORTHONORMAL = np.outer(_AXIS_SCALE, _AXIS_SCALE).astype(np.float32)


def _transform(signals: np.ndarray, cosine: bool) -> np.ndarray:
    """Run FFTW over signals. Chunks of one size and an estimated plan give the same bits in every run and batch."""
    plans = vars(_local)
    key = f"{signals.shape[1:]} {cosine}"
    if key not in plans:
        plans[key] = _plan((max(CHUNK_VALUES // math.prod(signals.shape[1:]), 1), *signals.shape[1:]), cosine)
    plan = plans[key]
    size = plan.input_shape[0]
    result = np.empty((len(signals), *plan.output_shape[1:]), plan.output_dtype)
    for start in range(0, len(signals), size):
        chunk = signals[start : start + size]
        plan.input_array[: len(chunk)] = chunk
        plan.execute()
        result[start : start + size] = plan.output_array[: len(chunk)]
    return result


def _plan(shape: tuple[int, ...], cosine: bool) -> pyfftw.FFTW:
    axes = tuple(range(1, len(shape)))
    source = pyfftw.zeros_aligned(shape, np.float32)
    if cosine:
        return pyfftw.FFTW(
            source, pyfftw.zeros_aligned(shape, np.float32), axes, ["FFTW_REDFT10"] * 2, ["FFTW_ESTIMATE"]
        )
    spectrum = pyfftw.zeros_aligned((*shape[:-1], shape[-1] // 2 + 1), np.complex64)
    return pyfftw.FFTW(source, spectrum, axes, flags=["FFTW_ESTIMATE"])
