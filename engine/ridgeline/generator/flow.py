"""The ridge flow of a made-up finger of a given pattern class.

Cores and deltas are zeros and poles (Sherlock and Monro, 1993). Each has a mirror image under the joint's crease, which
makes ridges run level there, and a dome term wraps them round the fingertip (after Huckemann, Hotz and Munk, 2008).
The origin is the middle of the pad, with the tip towards -y.
"""

from dataclasses import dataclass, replace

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
    twist: tuple[float, float]  # turn of the doubled angle about the cores, and its reach
    hairpin: tuple[float, float]  # how nearly parallel a core's legs run, and for how far
    elongation: float  # the whole pattern is stretched this much along the finger
    ripples: tuple[tuple[complex, complex, float], ...]  # displacement, wave vector, phase

    def doubled_angle(self, at: np.ndarray) -> np.ndarray:
        """Twice the ridges' direction at complex positions."""
        z = at + sum(shift * np.sin((at * wave).real + phase) for shift, wave, phase in self.ripples)
        height = np.logaddexp(0, (self.crease - z.imag / self.elongation) / 15) * 15
        z = z.real + 1j * (self.crease - height)
        angle = smooth = self.harmonic_angle(z)
        # A harmonic field fans out below a core, where real ridges keep their distance.
        strength, reach = self.hairpin
        weights = [1 / (np.abs(z - core) + 1) ** 3 for core in self.cores]
        for core, weight in zip(self.cores, weights, strict=True):
            nearness = weight / sum(weights) * np.exp(-((np.abs(z - core) / reach) ** 2))
            angle = angle - strength * nearness * np.sin(2 * np.angle(z - core) - smooth)
        return 2 * np.arctan2(self.elongation * np.sin(angle / 2), np.cos(angle / 2))

    def ridge_span(self) -> float:
        """The pixels across the ridges from its first core to its first delta: a ridge count, times their spacing."""
        line = self.deltas[0] - self.cores[0]
        along = self.doubled_angle(self.cores[0] + line * np.linspace(0.05, 0.95, 10)) / 2
        return abs(line) * float(np.abs(np.sin(along - np.angle(line))).mean())

    def harmonic_angle(self, z: np.ndarray) -> np.ndarray:
        angle = 2 * np.angle(self.dome_width**2 - (z.real - 1j * self.dome_rise * (self.crease - z.imag)) ** 2)
        for sign, points in ((1, self.cores), (-1, self.deltas)):
            for point in points:
                angle += sign * np.angle((z - point) * (z - point.conjugate() - 2j * self.crease))
        foot, width, steepness, lean = self.hump
        above = foot.imag - z.imag
        across = (z.real - foot.real - lean * above) / (width + 0.45 * np.maximum(above - 50, 0))
        growth = np.clip(above / 70, 0, 1) * np.exp(-np.maximum(above - 70, 0) / 220)
        angle += 2 * np.arctan(steepness * growth * 1.2 * across / (1 + across**2 / 2))
        turn, reach = self.twist
        if turn:
            angle += turn * np.exp(-((np.abs(z - np.mean(self.cores)) / reach) ** 2))
        return angle


def random_flow(rng: np.random.Generator, pattern: Pattern) -> FingerFlow:
    centre = complex(rng.normal(0, 14), rng.normal(-10, 18))
    cores, deltas, twist = _singular_points(rng, pattern, centre)
    lowest = max(point.imag for point in (centre, *cores, *deltas))
    size = max((abs(delta - centre) for delta in deltas), default=0)
    if pattern is Pattern.ARCH:
        width, steepness = log_uniform(rng, 18, 100), rng.uniform(0.3, 1.25)
    elif size < 70:
        width, steepness = log_uniform(rng, 14, 70), rng.uniform(0.45, 1.35)
    else:
        width, steepness = rng.uniform(50, 130), rng.uniform(0, 0.5)
    flow = FingerFlow(
        cores=cores,
        deltas=deltas,
        crease=max(lowest + rng.uniform(45, 110), rng.uniform(100, 185)),
        dome_width=rng.uniform(290, 460),
        dome_rise=rng.uniform(0.5, 1.1),
        hump=(centre.real + 1j * (lowest + rng.uniform(25, 75)), width, steepness, rng.normal(0, 0.15)),
        twist=(0, 1),
        hairpin=(rng.uniform(0.4, 0.95), (size + 10) * rng.uniform(0.7, 1.2)),
        elongation=rng.uniform(0.95, 1.15 if pattern is Pattern.ARCH else 1.35),
        ripples=tuple((scatter(rng, 4.5), scatter(rng, 0.012), rng.uniform(0, 2 * np.pi)) for _ in range(5)),
    )
    if len(cores) == 2:  # The twist wanted is that of the ridges between the cores, against the line that joins them.
        present = flow.harmonic_angle(np.array([centre]))[0] - 2 * np.angle(cores[1] - cores[0])
        twist = (twist[0] - float(np.angle(np.exp(1j * present))), twist[1])
    return replace(flow, twist=twist)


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
        distance = log_uniform(rng, 4, 90)  # Without a whole ridge between core and delta, a loop counts as tented.
        return (centre,), (centre + below(distance, rng.normal(0, min(0.06 + 6 / distance, 0.6))),), (0, 1)
    if pattern in (Pattern.LEFT_LOOP, Pattern.RIGHT_LOOP):
        side = 1 if pattern is Pattern.LEFT_LOOP else -1  # A left loop opens to the left, so its delta lies right.
        distance = rng.uniform(19, 175)
        delta = centre + below(distance, side * rng.uniform(0.35, 1.05))
        return (centre,), (delta,), (-side * rng.uniform(-0.2, 0.5), distance)
    if pattern is Pattern.OTHER:
        cores = tuple(centre + scatter(rng, 75) for _ in range(3))
        return cores, tuple(centre + 40j + scatter(rng, 90) for _ in range(3)), (rng.normal(0, 1), 120)
    # What makes a twin loop is that its cores' legs pass each other, some ridges apart.
    if pattern is Pattern.WHORL:
        half = below(log_uniform(rng, 3, 45), rng.normal(0, 0.4))
        turn = rng.normal(0, min(0.3, 4 / abs(half)))
    else:
        half = below(rng.uniform(17, 65), side * rng.uniform(-0.2, 1.1))
        turn = float(rng.choice((-side, side))) * log_uniform(rng, 10 / abs(half), 1.4)
    reach = 0.7 * abs(half)
    deltas = tuple(centre + below(reach + rng.uniform(65, 175), sign * rng.uniform(0.55, 1.15)) for sign in (-1, 1))
    return (centre - half, centre + half), deltas, (turn, abs(half) + rng.uniform(50, 100))
