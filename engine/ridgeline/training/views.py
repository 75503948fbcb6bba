"""Training views: a made-up or real print, warped and damaged, whose true ridges are known."""

from dataclasses import dataclass

import cv2
import numpy as np

from ridgeline.extraction.field import CELL, RIDGE_STEP, RidgeField
from ridgeline.generator import damage
from ridgeline.generator.impression import SHAPE, Impression, contact_patch, lay_ink
from ridgeline.generator.noise import Shape, log_uniform, noise, ramp, scatter
from ridgeline.generator.skin import CENTRE, Skin
from ridgeline.generator.warp import Warp, random_warp
from ridgeline.prints.geometry import blur, cell_centres, sample, stretch

CALM_SHARE = 0.3  # of made-up fingers have few minutiae, as some real ones do
TIP_HEIGHT = (70, 170)  # pixels from the middle of the pad to the middle of a fingertip's print


@dataclass(frozen=True)
class RealPrint:
    """A real image at 500 dpi, with the ridge field that a network read in it undamaged."""

    image: np.ndarray
    field: RidgeField


def view(
    rng: np.random.Generator,
    source: Skin | RealPrint,
    shape: Shape,
    wander: float,
    hardship: float,
    mirrored: bool,
    scale: float,
    any_angle: float,
    tip: bool = False,
) -> Impression:
    """Make a view of the finger's pad, or of its `tip`.

    `wander` is how far off centre it tends to lie, in pixels; `any_angle` is the chance of any turn.
    """
    middle = CENTRE if isinstance(source, Skin) else source.field.middle
    middle -= 1j * rng.uniform(*TIP_HEIGHT) if tip else 0
    angle = rng.uniform(-np.pi, np.pi) if rng.random() < any_angle else rng.normal(0, 0.25)
    distortion = rng.uniform(0.4, 1.4 + 2 * hardship)
    warp = random_warp(rng, shape, middle + scatter(rng, wander), angle, distortion, mirrored, scale)
    size = complex(rng.uniform(110, 220), rng.uniform(150, 280) * (0.65 if tip else 1))
    size *= 1 - 0.55 * hardship * rng.random()
    size *= max(shape[1] / SHAPE[1], 1)  # A wide image is of a rolled finger.
    depth = contact_patch(rng, warp, shape, middle + scatter(rng, 15 + 45 * hardship), size)
    if isinstance(source, Skin):
        return _captured(rng, *lay_ink(rng, source, warp, shape, depth, hardship), warp, hardship)

    white, black = np.percentile(source.image[::4, ::4], (97, 2))
    ink = np.clip((float(white) - source.image.astype(np.float32)) / float(max(white - black, 1)), 0, 1)
    ink = sample(ink, warp.skin_map(shape), interpolation=cv2.INTER_CUBIC)
    visible = stretch(sample(source.field.mask, warp.skin_map(shape, CELL), CELL), shape)
    if not tip and rng.random() < 0.15:
        return Impression(np.clip(255 - 255 * ink, 0, 255).astype(np.uint8), warp, visible)
    if tip or rng.random() < 0.5:
        contact = ramp(depth / rng.uniform(3, 25))
        ink, visible = ink * contact, visible * contact
    return _captured(rng, np.clip(ink, 0, 1) ** rng.lognormal(0, 0.45), visible, warp, hardship)


def _captured(
    rng: np.random.Generator, ink: np.ndarray, contact: np.ndarray, warp: Warp, hardship: float
) -> Impression:
    """The generator's damage, and now and then worse: worn skin, and ink that all but fails or floods."""
    if rng.random() < 0.3 * hardship:
        ink = _worn(rng, ink)
    ink = damage.wear(rng, ink, contact, hardship)
    if rng.random() < 0.3 * hardship:
        extent = ramp(0.5 * noise(rng, ink.shape, rng.uniform(80, 220)) + rng.uniform(-0.2, 0.7))
        towards = contact * float(rng.choice((0, 0, rng.random(), 1)))
        ink = ink + extent * rng.uniform(0.6, 0.92) * (towards - ink)
    image, hidden = damage.capture(rng, ink, hardship)
    return Impression(image, warp, contact * (1 - hidden))


def _worn(rng: np.random.Generator, ink: np.ndarray) -> np.ndarray:
    """Flattened ridges, under fine wrinkles that lie side by side and could pass for ridges themselves."""
    ink = ink + rng.uniform(0, 0.6) * (blur(ink, 3) - ink)
    at = cell_centres(ink.shape, 1) - complex(*ink.shape[::-1]) / 2
    for _ in range(rng.integers(1, 3)):
        along = at * complex(np.exp(1j * rng.uniform(0, np.pi)))
        stretched = along.real / rng.uniform(15, 60) + 1j * (along.imag / log_uniform(rng, 2.2, 6))
        grain = rng.standard_normal((int(max(ink.shape) * 0.7), 64), np.float32)
        lines = sample(grain, stretched + complex(*grain.shape[::-1]) / 2, interpolation=cv2.INTER_CUBIC)
        cover = 0.5 * noise(rng, ink.shape, rng.uniform(60, 150)) - rng.uniform(0.5, 1.5)
        ink = ink * (1 - rng.uniform(0.4, 1) * ramp(1.3 * (lines + cover)))
    return ink


def fragment(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """A part of a print: a fingertip, a side or a corner, with the rest blank."""
    at, kept = cell_centres(image.shape, 1) - complex(*image.shape[::-1]) / 2, np.ones(image.shape, bool)
    for _ in range(rng.integers(1, 3)):
        kept &= (at * complex(np.exp(2j * np.pi * rng.random()))).real > rng.uniform(-60, 40)
    return np.where(kept, image, np.uint8(np.percentile(image[::4, ::4], 90)))


def mishandle(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """Now and then, what later processing does to an image: thresholding, hard compression, or noisy pixels."""
    luck = rng.random()
    if luck < 0.05:
        smooth = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.7, 1.5))
        return cv2.adaptiveThreshold(smooth, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 15, rng.uniform(1, 5))
    if luck < 0.10:
        return cv2.imdecode(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(10, 50))))[1], 0)
    if luck < 0.15:
        hit = rng.random(image.shape) < rng.uniform(0.05, 0.7)
        noisy = image + hit * rng.normal(0, rng.uniform(0.5, 1.6) * image.std(), image.shape)
        return np.clip(noisy, 0, 255).astype(np.uint8)
    return image


def slipped(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """Patches of ridges in the wrong place, as when a finger slips or touches twice."""
    turn = cv2.getRotationMatrix2D(rng.uniform(0, image.shape[::-1]).tolist(), rng.normal(0, 30), 1)
    second = cv2.warpAffine(image, turn, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return np.where(noise(rng, image.shape, rng.uniform(40, 130)) > rng.uniform(0.3, 1.3), second, image)


def not_a_print(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    ink = 0.4 + noise(rng, shape, int(rng.choice((1, 1, 2, 3, 4, 6, 12)))) * rng.uniform(0, 0.5)
    for _ in range(rng.poisson(3) * rng.integers(2)):
        corners = rng.uniform(-20, max(shape), (2, 2)).astype(int).tolist()
        cv2.rectangle(ink, *corners, rng.random(), int(rng.choice((-1, 2, 5))))
    if rng.random() < 0.3:
        return np.clip(255 * ink, 0, 255).astype(np.uint8)
    return damage.capture(rng, ink, rng.random())[0]


def true_field(source: Skin | RealPrint, seen: Impression) -> RidgeField:
    """What a faultless network would read in a view."""
    shape, warp = seen.image.shape, seen.warp
    truth, flow_step = (source, RIDGE_STEP) if isinstance(source, Skin) else (source.field, CELL)
    flow = sample(truth.flow, warp.skin_map(shape, CELL), flow_step)
    direction = warp.image_directions(cell_centres(flow.shape, CELL), np.sqrt(flow))
    return RidgeField(
        ridges=sample(truth.ridges, warp.skin_map(shape, RIDGE_STEP), RIDGE_STEP, cv2.INTER_CUBIC),
        flow=direction**2 / (np.abs(direction) ** 2 + 1e-9) * np.abs(flow),
        mask=seen.visible[CELL // 2 :: CELL, CELL // 2 :: CELL],
        minutiae=warp.image_minutiae(truth.minutiae),
    )
