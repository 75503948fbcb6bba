"""The ridge flow of a made-up finger of a given pattern class.

Cores and deltas are zeros and poles (Sherlock and Monro, 1993). Each has a mirror image under the joint's crease, which
makes ridges run level there, and a dome term wraps them round the fingertip (after Huckemann, Hotz and Munk, 2008).
The origin is the middle of the pad, with the tip towards -y.
"""

from dataclasses import dataclass

import numpy as np

from ridgeline.generator.noise import log_uniform, scatter
from ridgeline_schemas.patterns import Pattern


@dataclass(frozen=True)
class FingerFlow:
    cores: tuple[complex, ...]
    deltas: tuple[complex, ...]
    crease: float  # y of the level ridges above the joint
    dome_width: float
    dome_rise: float
    hump: tuple[complex, float, float, float]  # foot, half-width, steepness, lean
    twist: tuple[float, float]  # turn of the doubled angle between the cores, and its reach
    elongation: float  # the whole pattern is stretched this much along the finger
    ripples: tuple[tuple[complex, complex, float], ...]  # displacement, wave vector, phase

    def doubled_angle(self, at: np.ndarray) -> np.ndarray:
        """Twice the ridges' direction at complex positions."""
        z = at + sum(shift * np.sin((at * wave).real + phase) for shift, wave, phase in self.ripples)
        z = z.real + 1j * z.imag / self.elongation
        height = np.logaddexp(0, (self.crease - z.imag) / 25) * 25
        z = z.real + 1j * (self.crease - height)
        angle = 2 * np.angle(self.dome_width**2 - (z.real - 1j * self.dome_rise * height) ** 2)
        for sign, points in ((1, self.cores), (-1, self.deltas)):
            for point in points:
                angle += sign * np.angle((z - point) * (z - point.conjugate() - 2j * self.crease))
        foot, width, steepness, lean = self.hump
        above = foot.imag - z.imag
        across = (z.real - foot.real - lean * above) / (width + 0.3 * np.maximum(above, 0))
        growth = np.clip(above / 70, 0, 1) * np.exp(-np.maximum(above - 70, 0) / 220)
        angle += 2 * np.arctan(steepness * growth * across * np.exp(-(across**2) / 2))
        turn, reach = self.twist
        if turn:
            angle += turn * np.exp(-((np.abs(z - np.mean(self.cores)) / reach) ** 2))
        return 2 * np.arctan2(self.elongation * np.sin(angle / 2), np.cos(angle / 2))


def random_flow(rng: np.random.Generator, pattern: Pattern) -> FingerFlow:
    centre = complex(rng.normal(0, 14), rng.normal(-10, 18))
    cores, deltas, twist = _singular_points(rng, pattern, centre)
    lowest = max(point.imag for point in (centre, *cores, *deltas))
    if pattern is Pattern.ARCH:
        hump = (centre + 1j * rng.uniform(30, 90), rng.uniform(35, 110), rng.uniform(0.3, 1.5), rng.normal(0, 0.15))
    else:
        steepness = rng.uniform(0, 1.1 if lowest - centre.imag < 80 else 0.5)
        hump = (centre.real + 1j * (lowest + 20), rng.uniform(50, 130), steepness, rng.normal(0, 0.15))
    return FingerFlow(
        cores=cores,
        deltas=deltas,
        crease=max(lowest + rng.uniform(45, 110), rng.uniform(110, 185)),
        dome_width=rng.uniform(290, 460),
        dome_rise=rng.uniform(0.55, 1.15),
        hump=hump,
        twist=twist,
        elongation=rng.uniform(0.95, 1.15 if pattern is Pattern.ARCH else 1.45),
        ripples=tuple((scatter(rng, 4.5), scatter(rng, 0.012), rng.uniform(0, 2 * np.pi)) for _ in range(5)),
    )


def _singular_points(
    rng: np.random.Generator, pattern: Pattern, centre: complex
) -> tuple[tuple[complex, ...], tuple[complex, ...], tuple[float, float]]:
    """Cores, deltas and twist."""

    def below(distance: float, slant: float) -> complex:
        return complex(distance * np.sin(slant), distance * np.cos(slant))

    side = float(rng.choice((-1, 1)))
    if pattern is Pattern.ARCH:
        return (), (), (0, 1)
    if pattern is Pattern.TENTED_ARCH:
        return (centre,), (centre + below(log_uniform(rng, 12, 85), rng.normal(0, 0.1)),), (0, 1)
    if pattern in (Pattern.LEFT_LOOP, Pattern.RIGHT_LOOP):
        side = 1 if pattern is Pattern.LEFT_LOOP else -1  # A left loop opens to the left, so its delta lies right.
        distance = rng.uniform(28, 175)
        slant = rng.uniform(0.4, 1.05)
        return (centre,), (centre + below(distance, side * slant),), (-side * rng.uniform(-0.1, 0.6), distance)
    if pattern is Pattern.OTHER:
        cores = tuple(centre + scatter(rng, 75) for _ in range(3))
        return cores, tuple(centre + 40j + scatter(rng, 90) for _ in range(3)), (rng.normal(0, 1), 120)
    if pattern is Pattern.WHORL:
        half = below(log_uniform(rng, 3, 42), rng.normal(0, 0.45))
        twist = (rng.normal(0, 0.2), rng.uniform(50, 110))
    else:
        half = below(rng.uniform(24, 62), side * rng.uniform(0.1, 1.1))
        twist = (-side * rng.uniform(0.5, 1.5), abs(half) * rng.uniform(1.4, 2.4))
    reach = 0.7 * abs(half)
    deltas = tuple(centre + below(reach + rng.uniform(80, 175), sign * rng.uniform(0.55, 1.15)) for sign in (-1, 1))
    return (centre - half, centre + half), deltas, twist
