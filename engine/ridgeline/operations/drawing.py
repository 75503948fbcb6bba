"""Pictures of what the extractor and the matcher saw."""

import cv2
import numpy as np

from ridgeline.extraction.field import CELL
from ridgeline.extraction.reader import Reading
from ridgeline.model.extractor import Examined
from ridgeline.model.scorer import Scored
from ridgeline.prints.features import Features
from ridgeline.prints.geometry import cell_centres, positions, stretch
from ridgeline.prints.positions import NAMES
from ridgeline_schemas.results import Inspection

ZOOM = 2
FLOW_EVERY = 4  # cells
# Colours are blue, green, red.
OUTSIDE, FLOW, MINUTIA, PAIRED, INK = (235, 215, 195), (200, 120, 0), (40, 40, 220), (40, 170, 0), (30, 30, 30)
CAPTION = 44


def draw_print(seen: Examined) -> Inspection:
    """The image with its mask and flow, beside the ridges as read with their minutiae."""
    reading, features = seen.readings[0], seen.features
    left = _tinted(reading.image, reading)
    centres = cell_centres(reading.field.flow.shape, CELL)[2::FLOW_EVERY, 2::FLOW_EVERY].ravel()
    for centre, flow in zip(centres, reading.field.flow[2::FLOW_EVERY, 2::FLOW_EVERY].ravel(), strict=True):
        if abs(flow) > 0.1:
            _line(left, centre - 6 * np.sqrt(flow), centre + 6 * np.sqrt(flow), FLOW, 2)
    right = _tinted(np.clip(190 - 65 * reading.field.ridges, 0, 255).astype(np.uint8), reading)
    _minutiae(right, features.template.anchors, MINUTIA)
    findings = {"pattern": features.pattern, "minutiae": len(features.template.anchors), "quality": features.quality}
    return Inspection(_png(np.hstack([left, right]), _describe(features)), findings | {"dpi": features.dpi})


def draw_slap(pixels: np.ndarray, prints: list[Features]) -> Inspection:
    """The capture with each print's box and name."""
    picture, size = cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR), max(pixels.shape) / 1600
    for each in prints:
        assert each.box
        colour, corner = PAIRED if each.finger else MINUTIA, (each.box.left, each.box.top + each.box.height)
        cv2.rectangle(picture, each.box, colour, round(4 * size + 0.5))
        cv2.rectangle(picture, corner, (corner[0] + round(250 * size), corner[1] - round(42 * size)), colour, -1)
        at = corner[0] + round(8 * size), corner[1] - round(12 * size)
        cv2.putText(picture, NAMES[each.finger], at, cv2.FONT_HERSHEY_SIMPLEX, 0.9 * size, (255,) * 3, 2, cv2.LINE_AA)
    found = [
        {"finger": each.finger, "box": each.box, "pattern": each.pattern, "quality": each.quality} for each in prints
    ]
    caption = "  |  ".join(f"{NAMES[each.finger]}: {each.pattern}, quality {each.quality}" for each in prints)
    return Inspection(_png(picture, caption), {"prints": found})


def draw_pair(first: Examined, second: Examined, scored: Scored) -> Inspection:
    """Two prints side by side, at the scales that gave the score. Paired minutiae are green, and a few are joined."""
    sides = list(zip((first, second), scored.scales, strict=True))
    readings = [seen.readings[scale] for seen, scale in sides]
    anchors = [seen.features.template.scales[scale].anchors for seen, scale in sides]
    height, panels = ZOOM * max(len(reading.image) for reading in readings), []
    for reading, minutiae, paired in zip(readings, anchors, scored.pairs.T, strict=True):
        panel = _tinted(reading.image, reading)
        _minutiae(panel, np.delete(minutiae, paired, 0), MINUTIA)
        _minutiae(panel, minutiae[paired], PAIRED)
        panels.append(cv2.copyMakeBorder(panel, 0, height - len(panel), 0, 0, cv2.BORDER_CONSTANT, value=OUTSIDE))
    picture, (starts, ends) = np.hstack(panels), map(positions, anchors)
    for i, j in scored.pairs[:12]:
        _line(picture, starts[i], ends[j] + readings[0].image.shape[1], PAIRED, 1)
    remarks = f"score {scored.score:.1f}, {len(scored.pairs)} pairs", *map(_describe, (first.features, second.features))
    return Inspection(_png(picture, "  |  ".join(remarks)), {"score": scored.score, "pairs": len(scored.pairs)})


def _describe(features: Features) -> str:
    sure = features.probabilities.max()
    return f"{features.pattern} ({sure:.0%}), {len(features.template.anchors)} minutiae, quality {features.quality}"


def _tinted(grey: np.ndarray, reading: Reading) -> np.ndarray:
    """Enlarged, and shaded outside the mask."""
    shape = (ZOOM * reading.image.shape[0], ZOOM * reading.image.shape[1])
    colour = np.repeat(stretch(grey, shape)[..., None], 3, 2)
    outside = stretch(reading.field.mask, shape) < 0.5
    colour[outside] = 0.35 * colour[outside] + 0.65 * np.array(OUTSIDE)
    return colour


def _minutiae(picture: np.ndarray, minutiae: np.ndarray, colour: tuple[int, int, int]) -> None:
    for at, direction in zip(positions(minutiae), np.exp(1j * minutiae[:, 2]), strict=True):
        cv2.circle(picture, _pixel(at), 4 * ZOOM, colour, 2, cv2.LINE_AA)
        _line(picture, at + 4 * direction, at + 13 * direction, colour, 2)


def _line(picture: np.ndarray, start: complex, end: complex, colour: tuple[int, int, int], width: int) -> None:
    cv2.line(picture, _pixel(start), _pixel(end), colour, width, cv2.LINE_AA)


def _pixel(at: complex) -> tuple[int, int]:
    return round((at.real + 0.5) * ZOOM), round((at.imag + 0.5) * ZOOM)


def _png(picture: np.ndarray, caption: str) -> bytes:
    picture = cv2.copyMakeBorder(picture, CAPTION, 0, 0, 0, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    width = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 1, 1)[0][0]
    size = min(0.8, (picture.shape[1] - 24) / width)
    cv2.putText(picture, caption, (12, CAPTION - 14), cv2.FONT_HERSHEY_SIMPLEX, size, INK, 1, cv2.LINE_AA)
    return cv2.imencode(".png", picture)[1].tobytes()
