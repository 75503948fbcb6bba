"""What a slap's image shows besides the hand: a card's print, handwriting and holes, or a scanner's fog and dirt.

Each function takes ink, as generator.damage describes it, and gives a uint8 image with dark ridges.
"""

import cv2
import numpy as np

from ridgeline.generator.damage import FONTS, LETTERS
from ridgeline.generator.noise import Shape, log_uniform, noise, ramp, stroke
from ridgeline.prints.geometry import blur, shrink, stretch


def scan_card(rng: np.random.Generator, ink: np.ndarray, hardship: float) -> np.ndarray:
    marks = _printed_marks(rng, ink.shape)
    for _ in range(rng.poisson(1.5 + 1.5 * hardship)):
        np.maximum(marks, _handwriting(rng, ink.shape), out=marks)
    image = _scanned(rng, ink + (1 - ink) * (marks * np.float32(1 / 255)), rng.uniform(215, 262), hardship)
    for _ in range(rng.poisson(0.6)):
        centre = rng.uniform((0, len(ink) / 3), ink.shape[::-1]).astype(int).tolist()
        cv2.circle(image, centre, int(rng.uniform(52, 72)), int(rng.choice((0, 15, 255))), -1)
    for side in range(4):  # Past the card's edge, the scanner's lid shows.
        if rng.random() < 0.15:
            np.rot90(image, side)[: rng.integers(5, 50)] = rng.integers(60)
    return image


def scan_live(rng: np.random.Generator, ink: np.ndarray, hardship: float) -> np.ndarray:
    if rng.random() < 0.25:  # Warm fingers fog the glass round them.
        fog = stretch(blur(shrink(ink, 8), rng.uniform(2, 6)), ink.shape)
        ink = ink + (1 - ink) * np.minimum(6 * fog, 1) * rng.uniform(0.05, 0.3)
    if rng.random() < 0.15:  # the trace of the last hand
        ink = ink + (1 - ink) * np.roll(ink[:, ::-1], rng.integers(-200, 200, 2), (0, 1)) * rng.uniform(0.01, 0.06)
    return _scanned(rng, ink, rng.uniform(240, 285) if rng.random() < 0.7 else rng.uniform(130, 240), hardship)


def _scanned(rng: np.random.Generator, ink: np.ndarray, paper: float, hardship: float) -> np.ndarray:
    depth = paper * log_uniform(rng, 0.9 - 0.5 * hardship, 1)
    dirt = ramp(noise(rng, ink.shape, rng.uniform(3, 8)) - rng.uniform(2.3, 4)) * rng.uniform(0.1, 0.7)
    image = paper * (1 + rng.uniform(0, 0.04) * noise(rng, ink.shape, 300)) - depth * (ink + dirt)
    image += noise(rng, ink.shape, rng.uniform(1.5, 3)) * (depth * rng.uniform(0, 0.02 + 0.05 * hardship))
    return blur(image, rng.uniform(0.4, 0.9)).clip(0, 255).astype(np.uint8)


def _printed_marks(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """The boxes' rules and captions, and a stamp now and then."""
    marks, (height, width) = np.zeros(shape, np.uint8), shape
    for _ in range(rng.poisson(1.5)):
        stroke(rng, marks, rng.choice((0, np.pi / 2)), rng.uniform(300, 4000), int(rng.integers(3, 10)), 0)
    for _ in range(rng.poisson(1.6)):
        y = rng.choice((rng.uniform(30, 90), height - rng.uniform(20, 110), rng.uniform(0, height)))
        words, size = "".join(rng.choice(LETTERS, int(rng.integers(8, 45)))), log_uniform(rng, 0.9, 2.2)
        corner, font = (int(rng.uniform(-100, width / 2)), int(y)), FONTS[rng.integers(3)]
        cv2.putText(marks, words, corner, font, size, int(rng.uniform(170, 255)), int(rng.integers(2, 8)), cv2.LINE_AA)
    return marks


def _handwriting(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """A line of loops and strokes, at any slant."""
    marks, steps = np.zeros(shape, np.uint8), np.arange(int(rng.uniform(60, 400)))
    size, speeds = rng.uniform(15, 45), rng.uniform(0.1, 0.6, (4, 1))
    loops = (np.exp(1j * (speeds * steps * rng.choice((-1, 1), (4, 1)) + rng.uniform(0, 7, (4, 1))))).sum(0) * size / 2
    path = (steps * rng.uniform(1.5, 3.5) + loops.real + 1.7j * loops.imag) * np.exp(1j * rng.normal(-0.4, 0.9))
    path += complex(*rng.uniform(0, shape[::-1])) - path.mean()
    words = np.array_split(np.c_[path.real, path.imag].astype(np.int32), len(steps) // 25)
    lines = [word[3:] for word in words]
    cv2.polylines(marks, lines, False, int(rng.uniform(70, 255)), int(rng.integers(4, 14)), cv2.LINE_AA)
    return marks
