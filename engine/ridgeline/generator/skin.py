"""A made-up finger's skin: ridges grown along a flow by repeated Gabor filtering (as in Cappelli's SFinGe)."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ridgeline.generator.flow import FingerFlow, random_flow
from ridgeline.generator.noise import noise, stroke
from ridgeline.prints.geometry import as_complex, as_planes, blur, cell_centres, positions, stretch
from ridgeline.runtime.kernels import kernel
from ridgeline_schemas.patterns import Pattern

STEP = 2  # Ridges grow on cells of two pixels.
SHAPE = (320, 272)
CENTRE = complex(SHAPE[1], SHAPE[0]) * STEP / 2
HALF_SIZE = complex(265, 315)
ANGLES = 48
PERIODS = np.linspace(6.4, 13.4, 15)
TAPS = 11
GROWTH_ROUNDS = 17
HEALING_ROUNDS = 6
CALMING_ROUNDS = 5  # more, for fewer seeds to fill the skin


@dataclass(frozen=True)
class Skin:
    """A made-up finger. Its maps are of STEP-pixel cells, with the pad's middle at CENTRE."""

    ridges: np.ndarray  # float32, 1 on a crest and -1 in a valley
    relief: np.ndarray  # the same with the finger's lasting pores, breaks and creases
    flow: np.ndarray
    minutiae: np.ndarray
    formula: FingerFlow  # of its flow


def grow_skin(
    rng: np.random.Generator, pattern: Pattern, detail: np.random.Generator | None = None, calm: bool = False
) -> Skin:
    """Grow a finger. Two that differ only in `detail` are twins, with one flow. A `calm` one has few minutiae."""
    finger = random_flow(rng, pattern)
    coarse = cell_centres((SHAPE[0] // 2, SHAPE[1] // 2), 2 * STEP) - CENTRE
    wobble = rng.uniform(0.04, 0.13) * noise(rng, coarse.shape, 7)
    flow = as_complex(stretch(as_planes(np.exp(1j * (finger.doubled_angle(coarse) + wobble))), SHAPE))
    normal = np.rint(np.angle(-flow) * (ANGLES / 2 / np.pi)).astype(np.int32) % ANGLES
    period = np.rint(np.interp(_periods(rng, finger, coarse), PERIODS, np.arange(len(PERIODS)))).astype(np.int32)
    inside = stretch(np.hypot(coarse.real / HALF_SIZE.real, coarse.imag / HALF_SIZE.imag), SHAPE) < 1
    choice = np.where(inside, period * ANGLES + normal, -1).astype(np.int32)

    even, odd = _gabor_bank()
    # Minutiae form where the flow spreads, and where patches grown from different seeds meet out of step.
    rng = detail or rng
    seeded = rng.random(SHAPE, np.float32) < rng.uniform(0.0012, 0.005) * (0.25 if calm else 1)
    ridges = (seeded * rng.choice((-1, 1), SHAPE)).astype(np.float32)
    for done in range(-CALMING_ROUNDS * calm, GROWTH_ROUNDS):
        ridges = np.clip(_filter(ridges, choice, even) * 4, -1, 1)
        if done == GROWTH_ROUNDS - HEALING_ROUNDS:
            # Patches put out of step heal into islands, lakes and spurs.
            ridges *= 1 - 2 * (noise(rng, SHAPE, rng.uniform(6, 10)) > rng.uniform(1.35, 2.1) + 0.5 * calm)
    wave = _filter(ridges, choice, even) + 1j * _filter(ridges, choice, odd)
    ridges = (wave.real / (np.abs(wave) + 0.08) * 1.07).astype(np.float32)
    spirals = _spirals(wave, normal, cv2.erode(inside.view(np.uint8), np.ones((9, 9), np.uint8)))
    return Skin(ridges, _relief(rng, ridges, finger), flow * inside, _distinct(spirals), finger)


def _distinct(minutiae: np.ndarray) -> np.ndarray:
    """Spirals closer than a ridge is wide cancel if they are opposed, and otherwise count once."""
    close = np.abs(positions(minutiae)[:, None] - positions(minutiae)) < 7
    opposed = np.cos(minutiae[:, None, 2] - minutiae[:, 2]) < -0.8
    return minutiae[~((close & opposed) | np.tril(close, -1)).any(1)]


def _periods(rng: np.random.Generator, finger: FingerFlow, at: np.ndarray) -> np.ndarray:
    """The ridges' spacing over a finger: closer at the tip, and wider by the joint."""
    by_height = np.interp(at.imag, (-250, 0, finger.crease), (rng.uniform(0.86, 1), 1, rng.uniform(1.05, 1.28)))
    mean = np.clip(rng.normal(9.1, 0.75), 7.2, 11.2)
    return stretch((mean * by_height * (1 + 0.06 * noise(rng, at.shape, 13))).astype(np.float32), SHAPE)


def _relief(rng: np.random.Generator, ridges: np.ndarray, finger: FingerFlow) -> np.ndarray:
    pores = blur(((rng.random(SHAPE, np.float32) < 0.06) & (ridges > 0.75)).astype(np.float32), 0.5)
    creases = np.zeros(SHAPE, np.uint8)
    for _ in range(int(rng.exponential(14 if rng.random() < 0.25 else 2.5))):
        angle = rng.choice((0, 0, np.pi / 2)) + rng.normal(0, 0.35)
        stroke(rng, creases, angle, rng.uniform(20, 170), int(rng.choice((1, 1, 2))), 0.07, int(rng.uniform(110, 255)))
    joint = int((CENTRE.imag + finger.crease + rng.uniform(50, 110)) / STEP)
    cv2.line(creases, (0, joint), (SHAPE[1], joint + int(rng.normal(0, 8))), 255, int(rng.integers(3, 8)))
    rough = rng.uniform(0.08, 0.3) * noise(rng, SHAPE, 1.6) + rng.uniform(0.05, 0.2) * noise(rng, SHAPE, 4)
    if rng.random() < 0.15:  # incipient ridges: thin, broken ones along the valleys
        broken = np.clip(noise(rng, SHAPE, 3) + noise(rng, SHAPE, 40), 0, 1)
        rough += np.clip(-ridges - 0.65, 0, 1) * broken * rng.uniform(2.5, 4.5)
    return ridges + rough - rng.uniform(0, 1.8) * pores - blur(creases.astype(np.float32), 0.5) * (2.2 / 255)


@cache
def _gabor_bank() -> tuple[np.ndarray, np.ndarray]:
    """Even and odd filters, each (periods x angles, TAPS x TAPS), for waves along the angle."""
    offsets = cell_centres((TAPS, TAPS), 1).ravel() - (TAPS // 2) * (1 + 1j)
    local = STEP * offsets * np.exp(-1j * np.pi * np.arange(ANGLES) / ANGLES)[:, None]
    period = PERIODS[:, None, None]
    envelope = np.exp(-0.5 * ((local.real / (0.47 * period)) ** 2 + (local.imag / (0.44 * period)) ** 2))
    envelope /= envelope.sum(-1, keepdims=True)
    waves = 2 * envelope * np.exp(-2j * np.pi * local.real / period)
    waves = (waves - envelope * waves.sum(-1, keepdims=True)).reshape(-1, TAPS * TAPS)
    even, odd = (np.pad(part, ((0, 0), (0, 7))).astype(np.float32) for part in (waves.real, waves.imag))
    return even, odd


def _filter(values: np.ndarray, choice: np.ndarray, bank: np.ndarray) -> np.ndarray:
    return _filter_padded(cv2.copyMakeBorder(values, *[TAPS // 2] * 4, cv2.BORDER_CONSTANT), choice, bank)


@kernel
def _filter_padded(padded: np.ndarray, choice: np.ndarray, bank: np.ndarray) -> np.ndarray:
    height, width = choice.shape
    result = np.zeros((height, width), np.float32)
    # In a strip TAPS wide every window is contiguous, so that a filter is one dot product (padded to 128).
    strip = np.zeros((height + TAPS) * TAPS, np.float32)
    for x in range(width):
        for y in range(height + TAPS - 1):
            for i in range(TAPS):
                strip[np.uint64(y * TAPS + i)] = padded[y, np.uint64(x + i)]
        for y in range(height):
            if choice[y, x] >= 0:
                row = np.uint64(choice[y, x])
                total = np.float32(0)
                for i in range(128):
                    total += strip[np.uint64(y * TAPS + i)] * bank[row, i]
                result[y, x] = total
    return result


@kernel
def _spirals(wave: np.ndarray, normal: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Minutiae: the points that the wave's phase winds round."""
    found = np.empty((wave.size // 4, 4), np.float32)
    count = 0
    ring = np.empty(4, np.complex64)
    for y in range(wave.shape[0] - 1):
        for x in range(wave.shape[1] - 1):
            if not inside[y, x]:
                continue
            for k, (dy, dx) in enumerate(((0, 0), (0, 1), (1, 1), (1, 0))):
                wrapped = abs(normal[y + dy, x + dx] - normal[y, x]) > ANGLES // 2
                ring[k] = np.conj(wave[y + dy, x + dx]) if wrapped else wave[y + dy, x + dx]
            winding = 0
            for k in range(4):
                start, end = ring[k], ring[(k + 1) % 4]
                turn = start.real * end.imag - start.imag * end.real
                winding += int(start.imag <= 0 < end.imag and turn > 0) - int(end.imag <= 0 < start.imag and turn < 0)
            if winding:
                direction = np.pi * (normal[y, x] / ANGLES - winding / 2)
                found[count] = (STEP * (x + 1) - 0.5, STEP * (y + 1) - 0.5, direction % (2 * np.pi), 1.0)
                count += 1
    return found[:count].copy()
