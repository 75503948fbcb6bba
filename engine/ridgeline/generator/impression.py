"""One touch of a made-up finger."""

from dataclasses import dataclass

import cv2
import numpy as np

from ridgeline.generator import damage
from ridgeline.generator.noise import Shape, noise, ramp, scatter
from ridgeline.generator.skin import CENTRE, HALF_SIZE, STEP, Skin
from ridgeline.generator.warp import Warp, random_warp
from ridgeline.prints.geometry import sample, stretch

SHAPE = (448, 352)
ROLLED_SHAPE = (512, 512)


@dataclass(frozen=True)
class Impression:
    image: np.ndarray  # uint8 at 500 dpi
    warp: Warp
    visible: np.ndarray  # float32 per pixel, 1 where the skin shows


def touch(rng: np.random.Generator, skin: Skin, hardship: float, tilt: float = 0.2) -> Impression:
    """A whole capture, placed and damaged at random. `tilt` is the spread of its rotation."""
    pad = CENTRE + scatter(rng, 16 + 42 * hardship)
    warp = random_warp(rng, SHAPE, pad + scatter(rng, 14), rng.normal(0, tilt), 0.7 + 1.8 * hardship * rng.random())
    size = complex(rng.uniform(135, 185), rng.uniform(185, 250)) * (1 - 0.4 * hardship * rng.random())
    return press(rng, skin, warp, SHAPE, contact_patch(rng, warp, SHAPE, pad, size), hardship)


def contact_patch(rng: np.random.Generator, warp: Warp, shape: Shape, pad: complex, half_size: complex) -> np.ndarray:
    """Pixels inside the ragged oval round `pad` (a skin position) get their depth in it, the rest negative numbers."""
    on_skin = warp.skin_map(shape, 4)
    power = rng.uniform(2, 3)
    local = on_skin - pad
    radius = (np.abs(local.real / half_size.real) ** power + np.abs(local.imag / half_size.imag) ** power) ** (
        1 / power
    )
    depth = (1 - radius) * half_size.real + rng.uniform(1, 6) * noise(rng, radius.shape, rng.uniform(4, 20))
    return stretch(depth.astype(np.float32), shape)


def press(
    rng: np.random.Generator, skin: Skin, warp: Warp, shape: Shape, depth: np.ndarray, hardship: float
) -> Impression:
    """Press skin down over a contact patch, and capture it."""
    ink, contact = lay_ink(rng, skin, warp, shape, depth, hardship)
    image, hidden = damage.capture(rng, damage.wear(rng, ink, contact, hardship), hardship)
    return Impression(image, warp, contact * (1 - hidden))


def lay_ink(
    rng: np.random.Generator, skin: Skin, warp: Warp, shape: Shape, depth: np.ndarray, hardship: float
) -> tuple[np.ndarray, np.ndarray]:
    """The ink that skin leaves on a contact patch, and where it touches. Harder pressure widens the ridges."""
    on_skin = warp.skin_map(shape)
    local = warp.skin_map(shape, 8) - CENTRE
    to_rim = (0.96 - np.hypot(local.real / HALF_SIZE.real, local.imag / HALF_SIZE.imag)) * HALF_SIZE.real
    depth = np.minimum(depth, stretch(to_rim, shape))
    contact = ramp(depth / rng.uniform(3, 25))
    pressure = np.clip(rng.normal(0.1, 0.18 + 0.25 * hardship), -0.6, 0.75)
    pressure = float(pressure) + noise(rng, shape, 110) * rng.uniform(0.03, 0.12 + 0.2 * hardship)
    pressure -= np.clip(1 - depth / rng.uniform(10, 70), 0, 1) * rng.uniform(0.1, 0.8)
    grit = noise(rng, shape, rng.uniform(1.5, 3.5)) * rng.uniform(0.05, 0.2 + 0.3 * hardship)
    relief = sample(skin.relief, on_skin, STEP, cv2.INTER_CUBIC)
    ink = ramp((relief + pressure + grit) * rng.uniform(0.5, 1.8))
    if rng.random() < 0.4:
        ink += (1 - ink) * rng.uniform(0, 0.2 + 0.4 * hardship)  # Valleys take some ink too.
    ink *= contact
    if rng.random() < 0.12:
        ink += (1 - contact) * np.clip(relief[::-1, ::-1], 0, 1) * rng.uniform(0.02, 0.12)  # An earlier touch's trace.
    return ink, contact
