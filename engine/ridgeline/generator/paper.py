"""Made-up patterned surfaces: security lines, wood grain, cloth and the like, whose lines can pass for ridges.

A pattern is a float32 image from 0, where the surface is bare, to 1, where it is darkest.
"""

import cv2
import numpy as np

from ridgeline.generator.damage import FONTS, LETTERS
from ridgeline.generator.noise import Shape, log_uniform, noise, ramp, scatter
from ridgeline.prints.geometry import blur, cell_centres, sample

RIPPLE_ANGLES = 12


def random_pattern(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """One of KINDS, now and then with a second over it."""
    kinds = [kind for kind, times in KINDS.items() for _ in range(times)]
    layers = [kinds[i](rng, shape, _period(rng)) for i in rng.integers(len(kinds), size=1 + (rng.random() < 0.15))]
    return np.clip(sum(layers, np.zeros(shape)), 0, 1).astype(np.float32)


def scan_on_paper(rng: np.random.Generator, pattern: np.ndarray, image: np.ndarray, strength: float) -> np.ndarray:
    """A uint8 image, printed over a pattern of its own shape and scanned. `strength` is the pattern's darkness."""
    scanned = blur(image * (1 - strength * pattern), rng.uniform(0.3, 1))
    scanned += rng.standard_normal(image.shape, np.float32) * log_uniform(rng, 0.5, 10)
    return np.clip(scanned, 0, 255).astype(np.uint8)


def wavy_lines(rng: np.random.Generator, shape: Shape, period: float) -> np.ndarray:
    """One to three families of ruled, waving or zigzag lines, as on a banknote or a form."""
    at, pattern = _turned_grid(rng, shape), np.zeros(shape, np.float32)
    wavelength, families = log_uniform(rng, 40, 600), rng.choice((1, 1, 2, 2, 3))
    for _ in range(families):
        swing = np.sin(at.real * (2 * np.pi / wavelength) + rng.uniform(0, 7) + at.imag * rng.normal(0, 0.004))
        swing = np.arcsin(swing) if rng.random() < 0.15 else swing
        height = wavelength * rng.uniform(0, 0.16) * (rng.random() < 0.8)
        pattern += rng.uniform(0.5, 1) * _lines(rng, (at.imag + height * swing) / period)
        at = at * complex(np.exp(1j * rng.choice((0, 0, np.pi / 2, rng.normal(0, 0.2), rng.uniform(0, np.pi)))))
        period, wavelength = (each * rng.lognormal(0, 0.1) for each in (period, wavelength))
    return pattern


def rings(rng: np.random.Generator, shape: Shape, period: float) -> np.ndarray:
    """Circles, ovals, spirals, rays and rosettes about one or more centres."""
    pattern, across = np.zeros(shape, np.float32), _turned_grid(rng, shape)
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        at = across - scatter(rng, log_uniform(rng, 10, 350))
        angle, radius = np.angle(at), np.hypot(at.real, at.imag * rng.choice((1, rng.uniform(0.4, 1))))
        petals = np.sin(angle * rng.integers(3, 24)) * (rng.random() < 0.5)
        radius = radius + petals * (rng.uniform(2, 20) if rng.random() < 0.5 else radius * rng.uniform(0.01, 0.15))
        arms = rng.choice((0, 0, 0, 1, 3, int(rng.integers(5, 200))))
        pattern += _lines(rng, radius / period * (arms < 100) + arms * angle / (2 * np.pi))
    return pattern


def wood(rng: np.random.Generator, shape: Shape, period: float) -> np.ndarray:
    """Growth rings of uneven width, which wander and bend round knots."""
    at = _turned_grid(rng, shape)
    depth = at.imag if rng.random() < 0.6 else np.hypot(at.real * log_uniform(rng, 0.1, 1), at.imag - rng.normal(0, 99))
    for _ in range(rng.poisson(0.6)):
        depth = depth + rng.normal(0, 60) * np.exp(-((np.abs(at - scatter(rng, 150)) / rng.uniform(30, 110)) ** 2))
    for grain in (log_uniform(rng, 80, 350), log_uniform(rng, 15, 80)):
        depth = depth + noise(rng, shape, grain) * (grain * log_uniform(rng, 0.01, 0.3))
    uneven = np.interp(
        depth, np.arange(-2000, 2000, 3 * period), rng.normal(0, 1, len(np.arange(-2000, 2000, 3 * period)))
    )
    pattern = _lines(rng, depth / period + uneven * rng.uniform(0, 0.7))
    return pattern + (streaks(rng, shape, period) - 0.5) * rng.uniform(0, 0.6) * (rng.random() < 0.4)


def streaks(rng: np.random.Generator, shape: Shape, period: float) -> np.ndarray:
    """Filtered noise: fibres, brushed metal, ripples and mazes. Their lines fork and end as ridges do."""
    side = cv2.getOptimalDFTSize(max(shape))
    waves = _frequencies(side) * (period * _direction(rng))
    width, luck = log_uniform(rng, 0.03, 0.35), rng.random()
    if luck < 0.6:
        miss = ((np.abs(waves.real) - 1) / width) ** 2 + (waves.imag / (width * log_uniform(rng, 0.2, 2))) ** 2
    elif luck < 0.8:
        miss = (waves.real / rng.uniform(0.7, 1.6)) ** 2 + (waves.imag / log_uniform(rng, 0.02, 0.25)) ** 2
    else:
        miss = ((np.abs(waves) - 1) / width) ** 2
    values = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((side, side), np.float32)) * np.exp(-miss / 2), (side,) * 2)
    return _bent(rng, ramp(values / (values.std() + 1e-9) * log_uniform(rng, 0.2, 3)).astype(np.float32), shape, 0.25)


def ripples(rng: np.random.Generator, shape: Shape, period: float) -> np.ndarray:
    """Filtered noise whose lines follow a wandering flow, as in sand, marbling or a zebra's coat."""
    side, angles = cv2.getOptimalDFTSize(max(shape)), np.arange(RIPPLE_ANGLES) * np.pi / RIPPLE_ANGLES
    waves, spectrum = _frequencies(side) * period, np.fft.rfft2(rng.standard_normal((side, side), np.float32))
    flow = noise(rng, shape, log_uniform(rng, 90, 600)) * log_uniform(rng, 0.15, 1.2) + rng.uniform(0, np.pi)
    width, values = log_uniform(rng, 0.08, 0.3), np.zeros(shape, np.float32)
    for angle in angles.tolist():
        weight = np.maximum(1 - np.abs((flow - angle + np.pi / 2) % np.pi - np.pi / 2) / angles[1], 0)
        if weight.any():
            turned = waves * complex(np.exp(1j * angle))
            passed = np.exp(-((np.abs(turned.real) - 1) ** 2 + turned.imag**2) / (2 * width**2))
            values += weight * np.fft.irfft2(spectrum * passed, (side, side))[: shape[0], : shape[1]]
    return ramp(values / (values.std() + 1e-9) * log_uniform(rng, 0.2, 3))


def forked_lines(rng: np.random.Generator, shape: Shape, period: float) -> np.ndarray:
    """Even lines that fork here and there, but have no finger's pattern."""
    at = _turned_grid(rng, shape)
    turns = (at.imag + noise(rng, shape, 250) * rng.uniform(0, 30)) / period
    for _ in range(int(at.size / log_uniform(rng, 4000, 40_000))):
        fork = at - at.flat[rng.integers(at.size)]
        turns += np.arctan2(fork.imag, fork.real) * float(rng.choice((-1, 1)) / (2 * np.pi))
    return _lines(rng, turns)


def cloth(rng: np.random.Generator, shape: Shape, period: float) -> np.ndarray:
    """Plain weave, twill, herringbone and ribs, of threads that wander a little."""
    at = _turned_grid(rng, shape)
    grain = log_uniform(rng, 12, 150)
    at = at + (noise(rng, shape, grain) + 1j * noise(rng, shape, grain)) * (grain * log_uniform(rng, 0.005, 0.07))
    warp, weft = at.real / period, at.imag / (period * rng.lognormal(0, 0.25))
    luck = rng.random()
    if luck < 0.3:
        return rng.uniform(0.2, 0.8) * _lines(rng, warp) + rng.uniform(0.1, 0.6) * _lines(rng, weft)
    if luck < 0.5:
        return 0.5 + 0.5 * np.sin(2 * np.pi * warp) * (np.sin(2 * np.pi * weft) + rng.uniform(0, 1))
    band = rng.uniform(2, 14)
    slant = np.abs(weft % (2 * band) - band) if luck < 0.75 else weft
    twill = _lines(rng, (warp + slant) * 0.7 + np.floor(weft / band) * rng.choice((0, 0.5)) * (luck < 0.75))
    return twill + rng.uniform(0, 0.4) * np.sin(4 * np.pi * warp) + rng.uniform(0, 0.3) * noise(rng, shape, 3)


def motif(rng: np.random.Generator, shape: Shape, period: float) -> np.ndarray:
    """A tile that repeats: dots, scales, bricks or a patch of another pattern."""
    side = int(period * log_uniform(rng, 1, 14))
    tile = (wavy_lines, rings, streaks)[rng.integers(3)](rng, (side, int(side * rng.uniform(0.7, 1.6))), period)
    tile = np.block([[tile, tile[:, ::-1]], [tile[::-1], tile[::-1, ::-1]]]) if rng.random() < 0.4 else tile
    at = _turned_grid(rng, shape)
    return sample(tile.astype(np.float32), at.real % (tile.shape[1] - 1) + 1j * (at.imag % (len(tile) - 1)))


def small_print(rng: np.random.Generator, shape: Shape, period: float) -> np.ndarray:
    """Rows of tiny text."""
    page, font = np.zeros((2 * max(shape),) * 2, np.uint8), FONTS[rng.integers(len(FONTS))]
    words = "".join(rng.choice(LETTERS, 600))
    for y in np.arange(0, len(page), 2 * period):
        words = words[7:] + words[:7]
        cv2.putText(page, words, (0, int(y)), font, period / 20, 255, 2, cv2.LINE_AA)
    return _bent(
        rng, cv2.resize(page, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) / np.float32(255), shape, 0.1
    )


# By how often each is made. Those that look most like skin are made most.
KINDS = {wavy_lines: 4, rings: 4, wood: 5, streaks: 6, ripples: 4, forked_lines: 1, cloth: 3, motif: 2, small_print: 1}


def _period(rng: np.random.Generator) -> float:
    return float(np.clip(rng.lognormal(np.log(9.5), 0.27), 5, 22))


def _frequencies(side: int) -> np.ndarray:
    return (np.fft.rfftfreq(side) + 1j * np.fft.fftfreq(side)[:, None]).astype(np.complex64)


def _direction(rng: np.random.Generator) -> complex:
    square = rng.random() < 0.5
    return complex(np.exp(1j * (rng.integers(4) * np.pi / 2 + rng.normal(0, 0.02) if square else rng.uniform(0, 7))))


def _turned_grid(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    return (cell_centres(shape, 1) - complex(shape[1], shape[0]) / 2) * _direction(rng)


def _lines(rng: np.random.Generator, turns: np.ndarray) -> np.ndarray:
    """A line for each whole number of turns: soft, thin and sharp, or darkening to one side."""
    turns = turns.astype(np.float32)
    if rng.random() < 0.15:
        return (turns % 1) ** rng.uniform(1, 3)
    return ramp((np.cos(turns * np.float32(2 * np.pi)) - rng.uniform(-0.2, 0.75)) * log_uniform(rng, 0.5, 5))


def _bent(rng: np.random.Generator, pattern: np.ndarray, shape: Shape, most: float) -> np.ndarray:
    """Cut to shape, and half of the time bent by up to `most` of the bends' length."""
    grain = log_uniform(rng, 70, 350)
    bend = (noise(rng, shape, grain) + 1j * noise(rng, shape, grain)) * (grain * log_uniform(rng, 0.02, most))
    at = cell_centres(shape, 1) + bend * (rng.random() < 0.5) + 100 * (1 + 1j)
    return sample(np.pad(pattern, 100, "wrap"), at)
