"""Finding a print's core, which the papers' methods are centred on. The papers set it by hand."""

from functools import cache

import cv2
import numpy as np

from ridgeline.extraction.field import CELL
from ridgeline.extraction.reader import Reading
from ridgeline.prints.geometry import cell_centres

SPREAD = 4  # cells


def find_core(reading: Reading) -> complex:
    """Where the flow is most like a loop that opens downwards: a whorl's upper core, or an arch's sharpest bend."""
    flow, loop = reading.field.flow, _loop()
    response = sum(
        cv2.filter2D(np.ascontiguousarray(part(flow)), -1, part(loop), borderType=cv2.BORDER_CONSTANT)
        for part in (np.real, np.imag)
    )
    inside = cv2.blur(reading.field.mask, (4 * SPREAD + 1,) * 2, borderType=cv2.BORDER_CONSTANT) ** 4
    return complex(cell_centres(flow.shape, CELL).flat[np.argmax(response * inside)])


def around_core(reading: Reading, side: int) -> np.ndarray:
    return square_about(reading.image, find_core(reading), side)


def square_about(image: np.ndarray, centre: complex, side: int) -> np.ndarray:
    """The raw grey square, float32. Past the image's edge its last pixels repeat."""
    return cv2.getRectSubPix(image, (side, side), (centre.real, centre.imag), patchType=cv2.CV_32F)


@cache
def _loop() -> np.ndarray:
    across = 6 * SPREAD + 1
    offsets = cell_centres((across, across), 1) - 3 * SPREAD * (1 + 1j)
    return (1j * offsets * np.exp(-0.5 * (np.abs(offsets) / SPREAD) ** 2)).astype(np.complex64)
