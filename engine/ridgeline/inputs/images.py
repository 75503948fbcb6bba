"""Between image files and arrays."""

from dataclasses import dataclass

import cv2
import numpy as np

from ridgeline.children import Children
from ridgeline.errors import UnreadableError, WorkerError
from ridgeline.inputs import decoders

DECODER_SECONDS, SECONDS_A_MEGABYTE = 20, 2

_decoders = Children("the decoder", quiet=True)  # WSQ's prints warnings about sound files.


@dataclass(frozen=True)
class Decoded:
    pixels: np.ndarray
    dpi: float | None  # what the header says


def decode(data: bytes) -> Decoded:
    if not data:
        raise UnreadableError("the file is empty")
    seconds = DECODER_SECONDS + SECONDS_A_MEGABYTE * (len(data) >> 20)
    try:
        pixels, shape, dpi = _decoders.call(decoders.decode, data, seconds=seconds)
    except WorkerError as error:
        raise UnreadableError(f"the image is damaged: {error}") from None
    return Decoded(np.frombuffer(pixels, np.uint8).reshape(shape), dpi)


def encode(pixels: np.ndarray) -> bytes:
    """A grey, RGB or RGBA array as PNG. Anything but uint8 is brought to 8 bits."""
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if (
        not pixels.size
        or pixels.dtype.kind not in "buif"
        or pixels.ndim < 2
        or pixels.shape[2:] not in ((), (3,), (4,))
    ):
        raise UnreadableError(f"a {pixels.dtype} array of shape {pixels.shape} is not a grey, RGB or RGBA image")
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
        low, high = float(values.min()), float(values.max())
        lightest = decoders.gain_to_8_bits(low, high) * (high - low)
        pixels = cv2.normalize(values, None, 0, lightest, cv2.NORM_MINMAX, cv2.CV_8U)
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    return cv2.imencode(".png", pixels)[1].tobytes()
