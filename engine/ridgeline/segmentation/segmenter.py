"""Splitting a capture into its fingers. An image of one finger is left whole, and most are told by their size alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction.frequency import TYPICAL_PERIOD
from ridgeline.extraction.resolution import claimed_resolution, rough_period, to_500_dpi
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import Decoded, Piece
from ridgeline.prints.geometry import DPI, cell_centres, stretch
from ridgeline.prints.hands import Fingertip, SlapHints
from ridgeline.prints.positions import NAMES, SLAPS
from ridgeline.segmentation.fingertips import FingertipFinder, Sighting
from ridgeline.segmentation.naming import MOST_FINGERS, MOST_STRAYS, name_fingertips
from ridgeline.segmentation.survey import survey
from ridgeline_schemas.results import Box

# Pixels at 500 dpi. Two fingers need the first, and a rolled print's box on a card has 800.
ROOM_FOR_TWO, LARGER_THAN_ROLLED = 560, 850
PLAUSIBLE_PERIODS = (7, 12.5)  # Outside these, the image is searched at the scale that its ridges suggest.
WHOLE = 0.6  # the share of a fingertip that must show, for it to count in deciding whether an image is a slap
OVERRULES_A_LABEL = 3  # whole fingertips, in an image that is said to be of one finger
MARGIN, FADE = 1.06, 0.1  # A finger is cut out at this multiple of its outline, and fades to paper over this much more.
WORTH_TURNING = 0.2  # radians


class Segmenter:
    def __init__(self, network: Path) -> None:
        self._network = network

    def __call__(self, given: Capture, image: Decoded) -> list[Piece]:
        """A capture's fingers, from left to right. A stated single finger picks that one out of a slap."""
        given, tips = replace(given, image=b""), self.find(given, image)
        if tips is None:
            return [Piece(given, image, given.finger)]
        chosen = [tip for tip in tips if given.finger in (0, tip.finger, *SLAPS)]
        if not chosen:
            shown = ", ".join(NAMES[tip.finger] for tip in tips)
            raise UnusableError(f"it is given as the {NAMES[given.finger]}, but it is a slap of other fingers: {shown}")
        paper = float(np.median(image.pixels[::16, ::16]))
        return [
            Piece(
                given, Decoded(_cut(image.pixels, tip, tips, paper), image.dpi), tip.finger, tip.box(image.pixels.shape)
            )
            for tip in chosen
        ]

    def find(self, given: Capture, image: Decoded) -> list[Fingertip] | None:
        """A slap's named fingertips in its own pixels, or None for an image of one finger. Raises UnusableError."""
        is_slap, dpi = given.finger in SLAPS, claimed_resolution(image, given).dpi
        if not is_slap and not _may_hold_several(image.pixels, dpi):
            return None
        period = rough_period(to_500_dpi(image.pixels, dpi))
        if not PLAUSIBLE_PERIODS[0] <= period <= PLAUSIBLE_PERIODS[1]:
            dpi *= period / TYPICAL_PERIOD
            if not is_slap and not _may_hold_several(image.pixels, dpi):
                return None
        shape = tuple(round(side * DPI / dpi) for side in image.pixels.shape)
        sightings = self._finder(survey(image.pixels, dpi))
        if not is_slap and len(_whole(sightings, shape)) < (OVERRULES_A_LABEL if given.finger else 2):
            return None
        if not sightings:
            raise UnusableError(f"it is given as the {NAMES[given.finger]}, but no fingertip can be made out")
        if (count := len(_whole(sightings, shape))) > MOST_FINGERS + 1:
            raise UnusableError(f"it shows {count} fingertips, where a slap has {MOST_FINGERS}; give each as an image")
        hints = _scaled(given.hints or SlapHints(), DPI / dpi)
        tips = name_fingertips(sightings[: MOST_FINGERS + MOST_STRAYS], shape, given.finger, hints)
        return [tip.scaled(dpi / DPI) for tip in tips]

    @cached_property
    def _finder(self) -> FingertipFinder:
        return FingertipFinder(self._network)


def _may_hold_several(pixels: np.ndarray, dpi: float) -> bool:
    """Whether the image is larger than a rolled print or, if not, has a gap between two things that may be fingers."""
    if max(pixels.shape) * DPI / dpi > LARGER_THAN_ROLLED:
        return True
    if pixels.shape[1] * DPI / dpi < ROOM_FOR_TWO:
        return False
    rows = pixels[:: len(pixels) // 32 + 1]
    busy = cv2.resize(cv2.absdiff(rows[:, 2:], rows[:, :-2]), (32, 1), interpolation=cv2.INTER_AREA)[0].astype(float)
    broad = np.minimum(np.minimum(busy[:-2], busy[1:-1]), busy[2:])  # A card's rule is narrower than this.
    sides = np.minimum(np.maximum.accumulate(broad), np.maximum.accumulate(broad[::-1])[::-1])
    return bool(((busy[1:-1] < 0.6 * sides) & (sides > 0.5 * broad.max())).any())


def _whole(sightings: Sequence[Sighting], shape: tuple[int, ...]) -> list[Sighting]:
    return [each for each in sightings if min(each.seen, each.tip.share_within(shape)) >= WHOLE]


def _scaled(hints: SlapHints, factor: float) -> SlapHints:
    boxes = tuple((finger, Box(*(round(factor * each) for each in box))) for finger, box in hints.boxes)
    return replace(hints, boxes=boxes)


def _cut(pixels: np.ndarray, tip: Fingertip, tips: Sequence[Fingertip], paper: float) -> np.ndarray:
    """One fingertip, upright, on plain paper. What lies nearer to another fingertip is left out."""
    step = max(round(tip.half_size.real / 18), 1)  # of the mask, which needs no finer one
    shape = tuple(
        2 * step * int((MARGIN + FADE) * half / step + 1) for half in (tip.half_size.imag, tip.half_size.real)
    )
    turn = tip.turn if abs(np.angle(tip.turn)) > WORTH_TURNING else 1
    corner = complex(np.round(tip.centre - turn * complex(shape[1], shape[0]) / 2))
    motion = np.array(((turn.real, -turn.imag, corner.real), (turn.imag, turn.real, corner.imag)))
    method = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if turn == 1 else cv2.INTER_CUBIC)
    crop = cv2.warpAffine(pixels, motion, shape[::-1], flags=method, borderValue=(paper,))
    at = corner + turn * cell_centres((shape[0] // step, shape[1] // step), step)
    reach = np.min([np.full(at.shape, MARGIN + FADE), *(each.radius(at) for each in tips if each is not tip)], 0)
    mask = stretch(((reach - tip.radius(at)) / FADE).clip(0, 1).astype(np.float32), shape)
    return cv2.blendLinear(crop, np.full_like(crop, round(paper)), mask, 1 - mask)
