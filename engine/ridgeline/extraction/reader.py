"""Reading the ridges of an image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction import field, frequency, residue
from ridgeline.extraction.cascade import Cascade
from ridgeline.extraction.contrast import BLOCK, blocks_over, normalise, pad_to_blocks
from ridgeline.extraction.texture import TextureFinder
from ridgeline.extraction.waves import wave_map
from ridgeline.prints.geometry import DPI, shrink, stretch

MOST_MINUTIAE = 120
LEAST_AREA = 12  # mm²
LEAST_CONTRAST = 0.12
CLEAR_RIDGES = 0.45  # A full wave is further from zero than this for 70% of its length.

_WIDER_THAN_A_LINE = np.ones((7, 7), np.uint8)  # in 8-pixel cells, so that a sensor's frame costs no time


@dataclass(frozen=True)
class Reading:
    """The ridges of an image at 500 dpi. All maps cover `image`, the part of the whole that has any contrast."""

    image: np.ndarray
    origin: tuple[int, int]  # x and y of that part in the whole
    field: field.RidgeField
    on_pattern: bool = False  # whether a patterned background was taken out of the field

    @cached_property
    def frequencies(self) -> np.ndarray:
        return frequency.ridge_frequency(self.field.ridges)

    @cached_property
    def waves(self) -> np.ndarray:
        return wave_map(self.field, self.frequencies)

    @cached_property
    def depths(self) -> np.ndarray:
        return residue.ridge_depths(self.image, self.field.ridges)

    @cached_property
    def clear_area(self) -> float:
        """Square millimetres in which ridges can be made out."""
        return np.count_nonzero(self._clear) / 0.7 * (field.RIDGE_STEP * 25.4 / DPI) ** 2

    @property
    def usable(self) -> bool:
        return self.clear_area >= LEAST_AREA

    def require_print(self) -> None:
        """Raises UnusableError, with the cause, unless these are the ridges of a finger that is there."""
        if not self.usable:
            raise UnusableError(
                "it shows a pattern, such as that of paper, wood or cloth, and no print can be made out on it"
                if self.on_pattern
                else f"only {int(self.clear_area)} mm² of ridges can be made out; a print needs {LEAST_AREA}"
            )
        if (depth := residue.print_depth(self.depths)) < residue.LEAST_DEPTH:
            raise UnusableError(
                f"the ridges are too faint, like the trace that a finger leaves on a sensor: {depth:.1%} of the range "
                f"from black to white, where a print needs {residue.LEAST_DEPTH:.1%}"
            )

    @cached_property
    def period(self) -> float:
        """The mean distance from ridge to ridge, in pixels."""
        weights = shrink(self._clear.astype(np.float32), frequency.STEP // field.RIDGE_STEP) + 1e-9
        return float(1 / np.average(self.frequencies, weights=weights))

    @cached_property
    def _clear(self) -> np.ndarray:
        return np.abs(self.field.ridges) > CLEAR_RIDGES


class RidgeReader:
    def __init__(self, networks: Sequence[Path], find_texture: TextureFinder | None = None) -> None:
        self._networks, self._find_texture = Cascade(*networks), find_texture

    def __call__(self, image: np.ndarray, outline: np.ndarray | None = None) -> Reading:
        """Read the ridges of a uint8 image at 500 dpi, leaving out a patterned background and a residue.

        What lies outside an `outline` is left out only after that, as a pattern cut to shape could pass for a finger.
        """
        shape, image = image.shape, pad_to_blocks(image)
        pixels, contrast = normalise(image)
        textured = cv2.morphologyEx(
            (contrast > LEAST_CONTRAST).view(np.uint8), cv2.MORPH_OPEN, _WIDER_THAN_A_LINE, borderValue=0
        )
        left, top, width, height = cv2.boundingRect(textured)
        if not width:
            raise UnusableError("the image is blank")
        rows, columns = blocks_over(top, height, 8), blocks_over(left, width, 8)
        greys = np.flatnonzero(np.bincount(image[::16].ravel()))
        read = self._networks(pixels[rows, columns], two_tone=len(greys) <= 2)
        reading = Reading(image[rows, columns], (columns.start, rows.start), _surest_minutiae(read))
        if self._find_texture and (background := self._find_texture(reading.waves)) is not None:
            read = field.without(read, background)
            reading = replace(reading, field=_surest_minutiae(read), on_pattern=True)
        if outline is not None:
            outside = np.pad(stretch(outline, shape) <= 0, [(0, -side % BLOCK) for side in shape], constant_values=True)
            read = field.without(read, outside[rows, columns][4::8, 4::8])
            reading = replace(reading, field=_surest_minutiae(read))
        if (trace := residue.find_trace(reading.depths)) is not None:
            reading = replace(reading, field=_surest_minutiae(field.without(read, trace)))
        # If a comparison would take all that is left for a pattern, the print could match nothing, not even itself.
        trimmed = trace is not None or outline is not None
        if (
            trimmed
            and self._find_texture
            and (left_over := self._find_texture(reading.waves)) is not None
            and left_over.all()
        ):
            reading = replace(reading, field=field.without(reading.field, left_over), on_pattern=True)
        return reading


def _surest_minutiae(read: field.RidgeField) -> field.RidgeField:
    return replace(read, minutiae=read.minutiae[:MOST_MINUTIAE])
