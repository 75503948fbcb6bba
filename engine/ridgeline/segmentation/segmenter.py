"""Splitting a capture into its fingers. An image of one finger is left whole, and most are told by their size alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction.frequency import TYPICAL_PERIOD
from ridgeline.extraction.resolution import HUMAN_PERIODS, USUAL_PERIODS, claimed_resolution, rough_period, to_500_dpi
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import Decoded, Piece
from ridgeline.prints.geometry import DPI, affine, cell_centres
from ridgeline.prints.hands import Fingertip, SlapHints
from ridgeline.prints.positions import NAMES, SLAPS, in_words
from ridgeline.segmentation.fingertips import FingertipFinder, Sighting
from ridgeline.segmentation.naming import MOST_FINGERS, MOST_STRAYS, name_fingertips
from ridgeline.segmentation.survey import survey
from ridgeline_schemas.results import Box

# Pixels at 500 dpi. Two fingers need the first, and a rolled print's box on a card has 800.
ROOM_FOR_TWO, LARGER_THAN_ROLLED = 560, 850
FLAT_HALF_WIDTHS = (95, 200)  # of fingertips that are pressed, and not rolled
CLAIMED_BONUS = 1.15  # Another resolution must make so much more sense of an image than the claimed one.
WHOLE, HALF = 0.6, 0.4  # shares of a fingertip that must show, for it to count in deciding whether an image is a slap
# Patterned paper can look a little like a fingertip. So a sighting needs the first confidence to be used, unless it is
# cut off, and the second to make an image a slap.
LIKELY, CONFIDENT = 0.8, 0.88
ROLLED_WIDER = 1.3  # times as wide as any fingertip beside it
OVERRULES_A_LABEL = 3  # fingertips, in an image that is said to be of one finger
MARGIN, SURROUNDINGS = 1.12, 1.2  # times its outline: what is taken for a finger, and what is read with it
WORTH_TURNING = 0.2  # radians


class _Look(NamedTuple):
    """What is seen in an image if it is taken to have one resolution. Lengths are pixels at 500 dpi."""

    dpi: float
    shape: tuple[int, ...]
    sightings: list[Sighting]

    def fingertips(self, share: float, confidence: float = CONFIDENT) -> list[Sighting]:
        """Those of which at least this share shows."""
        sure = (each for each in self.sightings if each.confidence >= confidence)
        return [each for each in sure if min(each.seen, each.tip.share_within(self.shape)) >= share]

    def shows(self, count: int) -> bool:
        """Whether it has so many fingertips, of which one may be cut off. What lies beside a rolled print is none."""
        whole, widths = self.fingertips(WHOLE), [each.tip.half_size.real for each in self.fingertips(HALF, LIKELY)]
        if len(whole) < count - 1 or len(widths) < count:
            return False
        rolled = widths[0] > max(FLAT_HALF_WIDTHS[1], ROLLED_WIDER * max(widths[1:]))
        return not rolled and (len(whole) >= count or len(self.fingertips(WHOLE, LIKELY)) == len(whole))

    @property
    def merit(self) -> float:
        """How much it looks like the fingers of one hand, at the right scale."""
        low, high = FLAT_HALF_WIDTHS
        return sum(
            each.seen * each.confidence
            for each in self.sightings[:MOST_FINGERS]
            if low <= each.tip.half_size.real <= high
        )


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
            raise UnusableError(f"it is given as {in_words(given.finger)}, but it is a slap of other fingers: {shown}")
        paper = float(np.median(image.pixels[::16, ::16]))
        hints, boxes = given.hints or SlapHints(), [tip.box(image.pixels.shape) for tip in chosen]
        return [
            Piece(given, _cut(image, tip, tips, paper), finger, box)
            for tip, box in zip(chosen, boxes, strict=True)
            if (finger := hints.corrected(box, tip.finger)) is not None
        ]

    def find(self, given: Capture, image: Decoded) -> list[Fingertip] | None:
        """A slap's named fingertips in its own pixels, or None for an image of one finger. Raises UnusableError."""
        is_slap, claimed = given.finger in SLAPS, claimed_resolution(image, given).dpi
        if not is_slap and not _may_hold_several(image.pixels, claimed):
            return None
        dpis = _possible_dpis(image.pixels, claimed)
        dpis = sorted({claimed, *dpis}) if is_slap else [dpi for dpi in dpis if _may_hold_several(image.pixels, dpi)]
        if not dpis:
            return None
        looks = [self._look(image.pixels, dpi) for dpi in dpis]
        dpi, shape, sightings = look = max(
            looks, key=lambda each: each.merit * (CLAIMED_BONUS if each.dpi == claimed else 1)
        )
        if not is_slap and not look.shows(OVERRULES_A_LABEL if given.finger else 2):
            return None
        if not sightings:
            raise UnusableError(f"it is given as {in_words(given.finger)}, but no fingertip can be made out")
        if (count := len(look.fingertips(WHOLE))) > MOST_FINGERS + 1:
            raise UnusableError(f"it shows {count} fingertips, where a slap has {MOST_FINGERS}; give each as an image")
        hints = _scaled(given.hints or SlapHints(), DPI / dpi)
        tips = name_fingertips(sightings[: MOST_FINGERS + MOST_STRAYS], shape, given.finger, hints)
        return [tip.scaled(dpi / DPI) for tip in tips] if is_slap or len(tips) > 1 else None

    def _look(self, pixels: np.ndarray, dpi: float) -> _Look:
        shape, found = tuple(round(side * DPI / dpi) for side in pixels.shape), self._finder(survey(pixels, dpi))
        return _Look(
            dpi, shape, [each for each in found if each.confidence >= LIKELY or each.tip.share_within(shape) < WHOLE]
        )

    @cached_property
    def _finder(self) -> FingertipFinder:
        return FingertipFinder(self._network)


def _may_hold_several(pixels: np.ndarray, dpi: float) -> bool:
    """Whether the image is larger than a rolled print or, if not, has a gap between two things that may be fingers."""
    if pixels.shape[1] * DPI / dpi < ROOM_FOR_TWO:
        return False
    if max(pixels.shape) * DPI / dpi > LARGER_THAN_ROLLED:
        return True
    rows = pixels[:: len(pixels) // 32 + 1]
    busy = cv2.resize(cv2.absdiff(rows[:, 2:], rows[:, :-2]), (32, 1), interpolation=cv2.INTER_AREA)[0].astype(float)
    broad = np.minimum(np.minimum(busy[:-2], busy[1:-1]), busy[2:])  # A card's rule is narrower than this.
    sides = np.minimum(np.maximum.accumulate(broad), np.maximum.accumulate(broad[::-1])[::-1])
    return bool(((busy[1:-1] < 0.6 * sides) & (sides > 0.5 * broad.max())).any())


def _possible_dpis(pixels: np.ndarray, claimed: float) -> list[float]:
    """The claimed resolution, unless the ridges rule it out, and the one that they suggest, if they are unusual."""
    period = rough_period(to_500_dpi(pixels, claimed))
    fitted = [] if USUAL_PERIODS[0] <= period <= USUAL_PERIODS[1] else [claimed * period / TYPICAL_PERIOD]
    return [claimed, *fitted] if HUMAN_PERIODS[0] <= period <= HUMAN_PERIODS[1] else fitted


def _scaled(hints: SlapHints, factor: float) -> SlapHints:
    boxes = tuple((finger, Box(*(round(factor * each) for each in box))) for finger, box in hints.boxes)
    return replace(hints, boxes=boxes)


def _cut(image: Decoded, tip: Fingertip, tips: Sequence[Fingertip], paper: float) -> Decoded:
    """One fingertip, upright, with its outline. That leaves out what lies nearer to another fingertip."""
    step = max(round(tip.half_size.real / 18), 1)  # of the outline, which needs no finer one
    shape = tuple(2 * step * int(SURROUNDINGS * half / step + 1) for half in (tip.half_size.imag, tip.half_size.real))
    turn = tip.turn if abs(np.angle(tip.turn)) > WORTH_TURNING else 1
    corner = complex(np.round(tip.centre - turn * complex(shape[1], shape[0]) / 2))
    method = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if turn == 1 else cv2.INTER_CUBIC)
    crop = cv2.warpAffine(image.pixels, affine(turn, corner), shape[::-1], flags=method, borderValue=(paper,))
    at = corner + turn * cell_centres((shape[0] // step, shape[1] // step), step)
    reach = np.min([np.full(at.shape, MARGIN), *(each.radius(at) for each in tips if each is not tip)], 0)
    return Decoded(crop, image.dpi, (reach - tip.radius(at)).astype(np.float32))
