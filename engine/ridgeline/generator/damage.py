"""What happens between a finger and its image: dry or wet skin, card print, dirt, and the sensor.

*Ink* is a float32 image, 0 where nothing touches and 1 on a full ridge. `hardship` runs from 0, a careful capture, to
1, a barely usable one. The same damage is done to made-up prints and, for training, to real ones.
"""

import string

import cv2
import numpy as np

from ridgeline.generator.noise import Shape, log_uniform, noise, ramp, scatter, stroke
from ridgeline.prints.geometry import blur, shrink, stretch

FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX, cv2.FONT_HERSHEY_SCRIPT_SIMPLEX)
LETTERS = list(string.ascii_uppercase + string.digits + "   -")


def wear(rng: np.random.Generator, ink: np.ndarray, contact: np.ndarray, hardship: float) -> np.ndarray:
    """Damage the ink as skin does: dryness breaks ridges into dots, wet floods valleys, and cracks cut across both."""
    shape = ink.shape

    def patches(cover: float) -> np.ndarray:
        return ramp(rng.uniform(0.3, 0.9) * noise(rng, shape, rng.uniform(35, 130)) + cover)

    if rng.random() < 0.6:
        dryness = patches(rng.uniform(-0.5, 0.6)) * (hardship * rng.uniform(0.8, 1.7))
        dots = noise(rng, shape, log_uniform(rng, 1.8, 6))
        ink = ink * ramp(rng.uniform(0.5, 1.4) * (dots + 2.2 - 2.5 * dryness))
    if rng.random() < 0.45:
        wetness = patches(rng.uniform(-0.6, 0.4)) * (hardship * rng.uniform(0.7, 1.5))
        flood = blur(ink, rng.uniform(1.2, 2.6)) + 0.17 * noise(rng, shape, log_uniform(rng, 2.5, 8))
        ink = ink + (1 - ink) * ramp(rng.uniform(1.5, 4) * (flood + wetness - 0.95)) * np.minimum(contact, 2 * wetness)
    if rng.random() < 0.4:
        cracks = np.zeros(shape, np.uint8)
        angle = rng.uniform(0, np.pi)
        for _ in range(int(rng.exponential(hardship * ink.size / 7000) + 1)):
            turned = angle + rng.choice((0, 0, np.pi / 2)) + rng.normal(0, 0.3)
            stroke(rng, cracks, turned, rng.uniform(30, 260), int(log_uniform(rng, 1, 7)), 0.06)
        ink = ink * (1 - blur(cracks.astype(np.float32), 0.9) * (rng.uniform(0.7, 1) / 255))
    if rng.random() < 0.4:
        smear = patches(rng.uniform(-0.7, 0.1)) * min(1.2 * hardship, 0.93)
        ink = ink + smear * (blur(ink, 4) * rng.uniform(0.2, 1.6) - ink)
    if rng.random() < 0.08:
        # A thermal sensor: valleys are lighter than the background, and ridges look lit from one side.
        slope = ink - np.roll(ink, 2, int(rng.integers(2)))
        ink = ink - contact * rng.uniform(0.1, 0.5) + slope * rng.normal(0, 0.3)
    return ink


def capture(rng: np.random.Generator, ink: np.ndarray, hardship: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns the uint8 image, dark ridges on light, and a float32 map that is 1 where a hole or frame hides it."""
    shape = ink.shape
    card = rng.random() < 0.45
    paper = rng.uniform(215, 265) if card or rng.random() < 0.6 else rng.uniform(100, 220)
    depth = paper * log_uniform(rng, 0.72 - 0.62 * hardship, 1)
    ink = ink * np.exp(noise(rng, shape, rng.uniform(50, 150)) * rng.uniform(0.03, 0.1 + 0.35 * hardship))
    if rng.random() < 0.6:
        ink = ink * (1 + noise(rng, shape, log_uniform(rng, 1.3, 4)) * rng.uniform(0, 0.1 + 0.3 * hardship))
    if rng.random() < 0.5:
        ink = ink + noise(rng, shape, log_uniform(rng, 1.5, 9)) * rng.uniform(0, 0.02 + 0.12 * hardship)
    if rng.random() < 0.3:
        ink = ink + ramp(noise(rng, shape, rng.uniform(2, 7)) - rng.uniform(2, 3)) * rng.uniform(0.2, 1)
    if rng.random() < 0.15:  # streaks of paper grain or of a scanner
        streaks = stretch(noise(rng, (shape[0], shape[1] // int(rng.integers(2, 7))), rng.uniform(1.5, 4)), shape)
        ink = ink + streaks * rng.uniform(0, 0.03 + 0.12 * hardship)
    if not card and rng.random() < 0.3:
        stripes = (shape[0], 1) if rng.random() < 0.6 else (1, shape[1])
        ink = ink + rng.standard_normal(stripes, np.float32) * rng.uniform(0, 0.02 + 0.08 * hardship)
    image = paper * (1 + rng.uniform(0, 0.02 if card else 0.1) * noise(rng, shape, 160)) - depth * ink
    hidden = np.zeros(shape, np.float32)
    if card:
        image = image * (1 - _card_print(rng, shape, hardship) * rng.uniform(0.55, 0.95))
    if rng.random() < 0.08 + 0.14 * hardship:
        hidden = _hole_or_frame(rng, shape)
        image = image + hidden * (float(rng.choice((0, 255, paper))) - image)
    image = blur(image, rng.uniform(0.4, 0.8 + hardship))
    if rng.random() < 0.1:
        image = stretch(shrink(image, 2), shape)
    if rng.random() < 0.7:
        image = image + rng.standard_normal(shape, np.float32) * (depth * rng.uniform(0, 0.02 + 0.12 * hardship))
    return np.clip(image, 0, 255).astype(np.uint8), hidden


def _card_print(rng: np.random.Generator, shape: Shape, hardship: float) -> np.ndarray:
    """Rules, captions and handwriting, as a float32 map from 0 to 1."""
    marks = np.zeros(shape, np.uint8)
    for _ in range(rng.poisson(0.4 + 1.2 * hardship)):
        corner = (int(rng.uniform(-60, shape[1] / 2)), int(rng.uniform(0, shape[0])))
        words = "".join(rng.choice(LETTERS, int(rng.integers(4, 22))))
        font = FONTS[rng.integers(len(FONTS))]
        cv2.putText(marks, words, corner, font, rng.uniform(0.6, 1.6), 255, int(rng.integers(1, 5)), cv2.LINE_AA)
    for _ in range(rng.poisson(0.7)):
        stroke(rng, marks, rng.choice((0, np.pi / 2)), 1200, int(rng.integers(2, 9)), 0)
    for _ in range(rng.poisson(0.5 * hardship)):
        stroke(rng, marks, rng.uniform(0, np.pi), rng.uniform(80, 350), int(rng.integers(2, 7)), 0.6, 200)
    tilt = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), rng.normal(0, 20), 1)
    return cv2.warpAffine(marks, tilt, shape[::-1]).astype(np.float32) / 255


def _hole_or_frame(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    hidden = np.zeros(shape, np.uint8)
    if rng.random() < 0.5:
        cv2.circle(hidden, rng.uniform(0, shape[::-1]).astype(int).tolist(), int(rng.uniform(20, 70)), 1, -1)
    else:
        outwards = np.exp(1j * (rng.integers(4) * np.pi / 2 + rng.normal(0, 0.25)))
        edge = complex(shape[1], shape[0]) / 2 + outwards * min(shape) * rng.uniform(0.2, 0.55) + scatter(rng, 5)
        corners = edge + outwards * 900 * np.array((-1j, 1j, 1 + 1j, 1 - 1j))
        cv2.fillConvexPoly(hidden, np.c_[corners.real, corners.imag].astype(np.int32), 1)
    return hidden.astype(np.float32)
