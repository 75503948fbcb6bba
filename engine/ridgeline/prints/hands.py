"""The shape of a hand on a sensor: where its fingertips lie, how that varies, and one fingertip's place in an image.

The generator draws hands from these shapes, and the segmenter names fingers by them. Lengths are pixels at 500 dpi,
rounded from adults' usual measures: fingers 17 mm apart, and the little one 28 mm short of the middle one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ridgeline.prints.positions import BOTH_THUMBS, LEFT_SLAP, RIGHT_SLAP
from ridgeline_schemas.results import Box

ROUNDNESS = 2.5  # A fingertip's outline is a superellipse of this power: between an oval and a box.
_SAMPLES = np.sqrt(np.linspace(0.01, 1, 50)) * np.exp(2.4j * np.arange(50))  # spread evenly over a disc


class Fingertip(NamedTuple):
    """The outline of a finger's last joint in an image."""

    centre: complex
    turn: complex  # of length 1: its rotation from upright, which is with the tip towards -y
    half_size: complex  # half its width, and half its length
    finger: int = 0

    def radius(self, at: np.ndarray) -> np.ndarray:
        """For complex positions: 0 at the centre, 1 on the outline, and more outside it."""
        local = (at - self.centre) / self.turn
        across, along = np.abs(local.real / self.half_size.real), np.abs(local.imag / self.half_size.imag)
        return (across**ROUNDNESS + along**ROUNDNESS) ** (1 / ROUNDNESS)

    def share_within(self, shape: tuple[int, ...]) -> float:
        """About how much of it lies in an image of this shape."""
        at = self.centre + self.turn * (_SAMPLES.real * self.half_size.real + 1j * _SAMPLES.imag * self.half_size.imag)
        return float(np.mean((at.real >= 0) & (at.real < shape[1]) & (at.imag >= 0) & (at.imag < shape[0])))

    def scaled(self, factor: float) -> Fingertip:
        return self._replace(centre=self.centre * factor, half_size=self.half_size * factor)

    def box(self, shape: tuple[int, ...]) -> Box:
        """The upright box round it, within an image of this shape."""
        width, length = self.half_size.real * self.turn, self.half_size.imag * self.turn
        reach = np.hypot((width.real, width.imag), (length.imag, length.real))
        centre = np.array((self.centre.real, self.centre.imag))
        (left, top), (right, bottom) = (
            np.rint((centre - reach, centre + reach)).clip(0, shape[::-1]).astype(int).tolist()
        )
        return Box(left, top, right - left, bottom - top)


Corrections = tuple[tuple[Box, int | None], ...]
"""For each print of a slap that a person has corrected, oldest first: its box, and its position or None if deleted."""


@dataclass(frozen=True)
class SlapHints:
    """What is said of a slap's fingers. Its record's boxes and missing fingers may be wrong; corrections hold."""

    boxes: tuple[tuple[int, Box], ...] = ()  # each with its finger
    missing: tuple[int, ...] = ()  # fingers that are declared amputated or bandaged
    corrections: Corrections = ()

    def has_corrected(self, box: Box) -> bool:
        return self.corrected(box, -1) != -1

    def corrected(self, box: Box, finger: int) -> int | None:
        """The position of the fingertip that is found in this box, or None if it has been deleted."""
        x, y = box.left + box.width / 2, box.top + box.height / 2
        near = (
            position
            for (left, top, width, height), position in reversed(self.corrections)
            if abs(x - left - width / 2) < width / 3 and abs(y - top - height / 2) < height / 3
        )
        return next(near, finger)


@dataclass(frozen=True)
class HandShape:
    """An upright slap, as a normal distribution. A finger's row is its x, y, rotation and log of its half-width."""

    fingers: tuple[int, ...]  # from left to right
    mean: np.ndarray  # (fingers, 4)
    variations: np.ndarray  # (n, fingers, 4): independent ways in which hands differ, each at one standard deviation

    def mirrored(self, fingers: tuple[int, ...]) -> HandShape:
        flip = (-1, 1, -1, 1)
        return HandShape(fingers, self.mean[::-1] * flip, self.variations[:, ::-1] * flip)


def _shape(fingers: tuple[int, ...], mean: list, own: list, spread: tuple[float, float], slant: float) -> HandShape:
    """`own` is each finger's own deviation, `spread` that of the gaps and the fan, and `slant` that of the wrist."""
    rows = np.array(mean, float)
    x, y, none, every = rows[:, 0], rows[:, 1], np.zeros(len(rows)), np.ones(len(rows))
    together = (
        (0.07 * x, 0.07 * y, none, 0.07 * every),  # the hand's size
        (none, none, none, 0.07 * every),  # how hard it presses
        (spread[0] * x, none, spread[1] * x / x[-1], none),  # fingers spread or closed
        (none, slant * x, none, none),  # the wrist bent sideways
        (none, 0.14 * y, none, none),  # fingers curled
    )
    alone = np.diag(np.ravel(own)).reshape(-1, *rows.shape)
    return HandShape(fingers, rows, np.concatenate((np.transpose(together, (0, 2, 1)), alone)))


_RIGHT = _shape(
    (2, 3, 4, 5),
    [(-510, 0, 0, np.log(140)), (-170, -220, 0, np.log(143)), (170, -100, 0, np.log(136)), (510, 330, 0, np.log(118))],
    [(24, 45, 0.07, 0.05), (20, 30, 0.05, 0.05), (20, 35, 0.05, 0.05), (34, 65, 0.09, 0.06)],
    (0.11, 0.07),
    0.11,
)
_THUMBS = _shape(
    (6, 1), [(-225, 0, 0, np.log(162)), (225, 0, 0, np.log(162))], [(25, 45, 0.13, 0.05)] * 2, (0.25, 0.1), 0
)
SHAPES = {RIGHT_SLAP: _RIGHT, LEFT_SLAP: _RIGHT.mirrored((10, 9, 8, 7)), BOTH_THUMBS: _THUMBS}
