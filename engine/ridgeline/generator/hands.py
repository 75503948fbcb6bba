"""Made-up slaps: four fingers or two thumbs pressed down together, on a live scanner or an inked card."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from ridgeline.generator import damage, platen
from ridgeline.generator.impression import ROLLED_SHAPE, lay_ink
from ridgeline.generator.noise import Shape, log_uniform, noise, ramp, scatter, stroke
from ridgeline.generator.skin import CENTRE, Skin
from ridgeline.generator.warp import random_warp
from ridgeline.prints.geometry import affine, blur, cell_centres, stretch
from ridgeline.prints.hands import SHAPES, Fingertip
from ridgeline.prints.positions import BOTH_THUMBS, RIGHT_SLAP

PAD_SHAPE = (592, 448)
CARD_SHARE, MISSING_SHARE = 0.5, 0.08  # of slaps; the second lack a finger
MOST_TURN = np.pi / 4

Pad = Callable[[np.random.Generator, complex, float], np.ndarray]
"""Gives the ink of an upright fingertip, in the middle of its image, for a half-size and a hardship."""


@dataclass(frozen=True)
class Slap:
    image: np.ndarray  # uint8 at 500 dpi
    fingertips: list[Fingertip]  # Some may lie partly or wholly outside the image.


def pad_of(skin: Skin, shape: Shape = PAD_SHAPE) -> Pad:
    def pad(rng: np.random.Generator, half_size: complex, hardship: float) -> np.ndarray:
        middle = CENTRE + scatter(rng, 14)
        warp = random_warp(rng, shape, middle, 0, 0.7 + hardship * rng.random())
        ink, contact = lay_ink(rng, skin, warp, shape, _outline(rng, shape, half_size), hardship)
        return damage.wear(rng, ink, contact, hardship).clip(0, 1) * ramp(4 * contact - 1)

    return pad


def _outline(rng: np.random.Generator, shape: Shape, half_size: complex) -> np.ndarray:
    """Each pixel's depth in a fingertip: an egg, whose base may be as flat as the crease below it."""
    at = cell_centres((shape[0] // 4, shape[1] // 4), 4) - complex(shape[1], shape[0]) / 2
    down = at.imag / half_size.imag
    across = at.real / (half_size.real * (1 + rng.normal(0.04, 0.09) * down.clip(-1, 1)))
    power = np.where(down < 0, rng.uniform(1.9, 2.7), log_uniform(rng, 1.9, 4.5))
    depth = (1.03 - (np.abs(across) ** power + np.abs(down) ** power) ** (1 / power)) * half_size.real
    ragged = noise(rng, depth.shape, rng.uniform(4, 20)) * log_uniform(rng, 1, 14)
    return stretch((depth + ragged).astype(np.float32), shape)


def press_slap(
    rng: np.random.Generator, position: int, pads: Mapping[int, Pad], neighbour: Skin, hardship: float, whole: bool
) -> Slap:
    """Press a slap. Unless it must be `whole`, a finger may be missing. On a card, `neighbour` fills the next boxes."""
    on_card, thumbs = rng.random() < CARD_SHARE, position == BOTH_THUMBS
    height = int(rng.choice((1000, 1008, 1200) if on_card else (1000, 1504, 1504)))
    ink = np.zeros((height, int(rng.uniform(800, 900)) if on_card and thumbs else 1600), np.float32)
    tips = _place(rng, position, ink.shape, on_card)
    if not whole and rng.random() < MISSING_SHARE:
        del tips[rng.integers(len(tips))]
    joints = int(rng.choice((0, 1, 1, 2) if on_card else (0, 0, 1, 2)))
    for tip in tips:
        darkness = log_uniform(rng, 0.75 - 0.4 * hardship, 1)
        _lay(ink, pads[tip.finger](rng, tip.half_size, hardship) * darkness, tip.centre, tip.turn)
        _lay_joints(rng, ink, tip, joints - (rng.random() < 0.15), darkness, hardship)
    if on_card:
        _lay_neighbours(rng, ink, tips, position, neighbour, hardship)
    return Slap(platen.scan_card(rng, ink, hardship) if on_card else platen.scan_live(rng, ink, hardship), tips)


def _place(rng: np.random.Generator, position: int, shape: Shape, on_card: bool) -> list[Fingertip]:
    """Draw a hand's shape, and put it on the image: turned, and now and then over the edge."""
    hand = SHAPES[position]
    x, y, angles, sizes = (hand.mean + np.tensordot(rng.standard_normal(len(hand.variations)), hand.variations, 1)).T
    widths = np.exp(sizes).clip(85, 205)
    x[1:] = x[0] + np.cumsum(np.maximum(np.diff(x), 0.95 * (widths[1:] + widths[:-1])))  # They touch, at most.
    steep = position != BOTH_THUMBS and rng.random() < 0.3
    turn = np.exp(1j * (rng.uniform(-MOST_TURN, MOST_TURN) if steep else rng.normal(0, 0.1)))
    centres, lengths = (
        (x + 1j * y) * turn,
        (widths * rng.normal(1.52, 0.12) * rng.lognormal(0, 0.06, len(x))).clip(0, 280),
    )
    middle = complex(centres.real.min() + centres.real.max(), centres.imag.min() + centres.imag.max()) / 2
    room = np.maximum(np.subtract(shape[::-1], (np.ptp(centres.real), np.ptp(centres.imag))) / 2 - (150, 215), 0)
    shift = complex(*rng.uniform(-room, room)) + scatter(rng, 55 if on_card else 25) - 50j * on_card
    centres += complex(shape[1], shape[0]) / 2 + shift - middle
    return [
        Fingertip(complex(centre), complex(turn * np.exp(1j * angle)), complex(width, length), finger)
        for centre, angle, width, length, finger in zip(centres, angles, widths, lengths, hand.fingers, strict=True)
    ]


def _lay_joints(
    rng: np.random.Generator, ink: np.ndarray, tip: Fingertip, count: int, darkness: float, hardship: float
) -> None:
    """Add a finger's lower joints, each below a crease that may be thin or wide."""
    reach = tip.half_size.imag * rng.uniform(0.85, 1)
    for _ in range(count):
        half_size = complex(tip.half_size.real * rng.uniform(0.55, 1.1), rng.uniform(110, 260))
        reach += log_uniform(rng, 8, 170) + half_size.imag
        centre = tip.centre + tip.turn * complex(rng.normal(0, 14), reach)
        _lay(ink, _joint(rng, half_size, hardship) * darkness * log_uniform(rng, 0.4, 1.1), centre, tip.turn)
        reach += half_size.imag


def _joint(rng: np.random.Generator, half_size: complex, hardship: float) -> np.ndarray:
    """The ink of a lower joint: level, slanting or gently arched ridges, with creases along and across them."""
    shape = (int(2 * half_size.imag) + 32, int(2 * half_size.real) + 32)
    at = cell_centres(shape, 1) - complex(shape[1], shape[0]) / 2
    down = at.imag / half_size.imag
    slope = rng.normal(0, 0.35) * (1 + rng.uniform(0, 1) * down) + at.real * rng.normal(0, 0.0012) * (1 + down)
    depth = at.imag + slope * at.real + noise(rng, shape, 70) * rng.uniform(2, 7) + noise(rng, shape, 14)
    ridges = np.sin(depth * float(2 * np.pi / rng.uniform(9, 13))) + noise(rng, shape, 3) * rng.uniform(0.1, 0.7)
    power, width = log_uniform(rng, 2, 6), half_size.real * (1 + rng.normal(0, 0.12) * down)
    inside = 1 - (np.abs(at.real / width) ** power + np.abs(down) ** power) ** (1 / power)
    contact = ramp((inside + noise(rng, shape, 40) * rng.uniform(0.01, 0.12)) * rng.uniform(3, 15) - 0.3)
    creases = np.zeros(shape, np.uint8)
    for _ in range(rng.poisson(rng.uniform(0, 5))):
        angle = rng.choice((0, np.pi / 2)) + rng.normal(0, 0.15)
        stroke(rng, creases, angle, rng.uniform(100, 400), int(rng.integers(2, 9)), 0.05)
    ink = (ramp(ridges + rng.normal(0, 0.25)) * contact * (1 - creases / 255)).astype(np.float32)
    return damage.wear(rng, ink, contact, hardship).clip(0, 1) * contact


def _lay_neighbours(
    rng: np.random.Generator, ink: np.ndarray, tips: list[Fingertip], position: int, skin: Skin, hardship: float
) -> None:
    """Add what reaches in from a card's next boxes: the feet of rolled prints above, and a thumb's side."""
    strays = [
        Fingertip(complex(x, -rng.uniform(40, 240)), complex(np.exp(1j * rng.normal(0, 0.15))), 300 + 290j)
        for x in np.arange(rng.uniform(0, 600), ink.shape[1], 800)
        if rng.random() < 0.35
    ]
    if position != BOTH_THUMBS and rng.random() < 0.35:
        beyond = rng.uniform(40, 140)
        x = -beyond if position == RIGHT_SLAP else ink.shape[1] + beyond
        strays.append(Fingertip(complex(x, rng.uniform(300, len(ink))), 1, 175 + 270j))
    for stray in strays:
        if all(stray.radius(np.array(tip.centre)) > 1.35 for tip in tips):
            pad = pad_of(skin, ROLLED_SHAPE)(rng, stray.half_size / 1.2, hardship)
            _lay(ink, blur(stretch(pad, (616, 616)), 0.6) * rng.uniform(0.6, 1), stray.centre, stray.turn)


def _lay(ink: np.ndarray, patch: np.ndarray, centre: complex, turn: complex) -> None:
    """Add an upright patch to the ink, turned and with its middle at `centre`."""
    reach = int(np.hypot(*patch.shape) / 2)
    left, top = max(int(centre.real) - reach, 0), max(int(centre.imag) - reach, 0)
    under = ink[top : max(int(centre.imag) + reach, 0), left : max(int(centre.real) + reach, 0)]
    if under.size:
        shift = centre - complex(left, top) - turn * complex(patch.shape[1], len(patch)) / 2
        under += (1 - under) * cv2.warpAffine(patch.astype(np.float32), affine(turn, shift), under.shape[::-1]).clip(
            0, 1
        )
