"""Evening out brightness and contrast, so that the ridge network sees all sensors alike."""

import cv2
import numpy as np

from ridgeline.prints.geometry import blur, shrink, stretch

BLOCK = 16
"""The ridge network takes images whose sides are multiples of this."""


def pad_to_blocks(image: np.ndarray) -> np.ndarray:
    return cv2.copyMakeBorder(image, 0, -image.shape[0] % BLOCK, 0, -image.shape[1] % BLOCK, cv2.BORDER_REPLICATE)


def blocks_over(start: int, length: int, cell: int) -> slice:
    """The pixels of the whole blocks that cover a run of `cell`-pixel cells."""
    return slice(start * cell // BLOCK * BLOCK, -(-(start + length) * cell // BLOCK) * BLOCK)


def normalise(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A padded uint8 image as float32 darkness of about unit spread, and its relative contrast in 8-pixel cells."""
    grey = image.astype(np.float32)
    detail = stretch(blur(shrink(grey, 4), 1.3), grey.shape)
    detail -= grey
    spread = np.sqrt(blur(shrink(shrink(detail * detail, 4), 2), 1.0))
    strong = float(np.sqrt((spread**4).sum() / ((spread**2).sum() + 1e-6)))
    # The floor keeps blank paper from being amplified into ridges.
    detail *= stretch(1 / (spread + (0.12 * strong + 0.7)), grey.shape)
    return np.clip(detail, -3, 3, out=detail), spread / (strong + 1)
