"""Between image files and arrays."""

import signal
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from ridgeline.errors import BadPrintError, CrashError, UnreadableError, WorkerError
from ridgeline.inputs import decoders, minutiae
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.minutiae import MinutiaeView
from ridgeline.runtime.children import Children
from ridgeline_schemas.results import Box

DECODER_SECONDS, SECONDS_A_MEGABYTE = 20, 2  # of the processor's time
PATIENCE = 5  # times as long on the clock, after which the machine is at fault
PIXELS_TOGETHER = 5_000_000  # about 25 prints
_OWN_FAULTS = {signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL}

_decoders = Children("the decoder", quiet=True)  # WSQ's prints warnings about sound files.


@dataclass(frozen=True)
class Decoded:
    pixels: np.ndarray
    dpi: float | None  # what the header says
    outline: np.ndarray | None = None  # if only a part is the finger: a coarse map of the image, positive in that part


class Piece(NamedTuple):
    """One finger of a capture, ready to be read."""

    given: Capture  # without its bytes
    image: Decoded | MinutiaeView
    finger: int
    box: Box | None = None  # None if it is the whole image


def decode(data: bytes) -> Decoded:
    """Decode to grey. Raises UnreadableError if the image is at fault, and WorkerError if the machine is."""
    if not data:
        raise UnreadableError("the file is empty")
    seconds = DECODER_SECONDS + SECONDS_A_MEGABYTE * (len(data) >> 20)
    attempt = partial(_decoders.call, decoders.decode, data, seconds, seconds=PATIENCE * seconds)
    try:
        pixels, shape, dpi = attempt()
    except (
        WorkerError
    ):  # It may have been killed from outside, so the image is blamed only if it fails by itself again.
        try:
            pixels, shape, dpi = attempt()
        except CrashError as crash:
            if crash.signal == signal.SIGPROF:
                raise UnreadableError(f"the image is damaged: decoding it takes over {seconds:.0f} s") from None
            if crash.signal in _OWN_FAULTS:
                raise UnreadableError(f"the image is damaged: {crash}") from None
            raise
    return Decoded(np.frombuffer(pixels, np.uint8).reshape(shape), dpi)


def decode_some(
    prints: Iterable[Capture],
) -> Iterator[tuple[list[Capture], list[Decoded | MinutiaeView | BadPrintError]]]:
    """Yield prints with their images, minutiae or faults, in batches of about PIXELS_TOGETHER."""
    batch, images, pixels = list[Capture](), list[Decoded | MinutiaeView | BadPrintError](), 0
    for given in prints:
        batch.append(given)
        try:
            if minutiae.SIGNATURE.match(data := given.read()):
                images.append(minutiae.read_views(data)[0])
            else:
                images.append(image := decode(data))
                pixels += image.pixels.size
        except BadPrintError as error:
            images.append(error)
        if pixels >= PIXELS_TOGETHER:
            yield batch, images
            batch, images, pixels = [], [], 0
    if batch:
        yield batch, images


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
