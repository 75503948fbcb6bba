"""How skin lies on the sensor: shift, rotation and elastic distortion."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ridgeline.generator.noise import Shape, scatter
from ridgeline.prints.geometry import as_complex, as_planes, cell_centres, positions, stretch


@dataclass(frozen=True)
class Warp:
    """A smooth, invertible map from image positions to skin positions."""

    image_centre: complex
    skin_centre: complex
    turn: complex  # rotation and scale
    shear: complex
    mirrored: bool
    grip: tuple[complex, float]  # centre and radius of the patch that sticks while the rest slips
    slip: tuple[complex, float]  # shift and rotation of the rest
    ripples: tuple[tuple[complex, complex, float], ...]

    def to_skin(self, at: np.ndarray) -> np.ndarray:
        local = at - self.image_centre
        local = (local + self._displacement(local)) * self.turn
        return (-local.conj() if self.mirrored else local) + self.skin_centre

    def to_image(self, on_skin: np.ndarray) -> np.ndarray:
        target = on_skin - self.skin_centre
        local = target = (-target.conj() if self.mirrored else target) / self.turn
        for _ in range(10):
            local = target - self._displacement(local)
        return local + self.image_centre

    def skin_map(self, shape: Shape, step: int = 1) -> np.ndarray:
        """The skin position under each `step`-pixel cell of an image of this shape (in pixels, multiples of 8)."""
        coarse = _coarse_map(self, shape)
        rim = 8 // step
        fine = stretch(as_planes(coarse), (coarse.shape[0] * rim, coarse.shape[1] * rim))
        return as_complex(fine[rim:-rim, rim:-rim])

    def image_directions(self, at: np.ndarray, on_skin: np.ndarray) -> np.ndarray:
        """Complex directions on the skin as they appear at these image positions, up to length."""
        here = self.to_skin(at)
        along_x, along_y = self.to_skin(at + 1) - here, self.to_skin(at + 1j) - here
        seen = (on_skin.conj() * along_y).imag + 1j * (along_x.conj() * on_skin).imag
        return -seen if self.mirrored else seen

    def image_minutiae(self, on_skin: np.ndarray) -> np.ndarray:
        at = self.to_image(positions(on_skin))
        direction = np.angle(self.image_directions(at, np.exp(1j * on_skin[:, 2]))) % (2 * np.pi)
        return np.c_[at.real, at.imag, direction, on_skin[:, 3]].astype(np.float32)

    def _displacement(self, local: np.ndarray) -> np.ndarray:
        from_grip = local - self.grip[0]
        slipping = 0.5 + 0.5 * np.tanh((np.abs(from_grip) - self.grip[1]) / 65)
        rippling = sum(shift * np.sin((local * wave).real + phase) for shift, wave, phase in self.ripples)
        return self.shear * local.conj() + slipping * (self.slip[0] + 1j * self.slip[1] * from_grip) + rippling


@lru_cache(maxsize=1)
def _coarse_map(warp: Warp, shape: Shape) -> np.ndarray:
    """Skin positions in 8-pixel cells, with a rim of one cell round the image."""
    return warp.to_skin(cell_centres((shape[0] // 8 + 2, shape[1] // 8 + 2), 8) - (8 + 8j))


def random_warp(
    rng: np.random.Generator,
    shape: Shape,
    skin_centre: complex,
    angle: float,
    distortion: float,
    mirrored: bool = False,
    scale: float = 1,
) -> Warp:
    """`distortion` is 1 for an ordinary touch and 3 for a finger pushed hard sideways."""
    ripples = [(scatter(rng, 0.7 * distortion), scatter(rng, 0.017), rng.uniform(0, 2 * np.pi)) for _ in range(3)]
    if rng.random() < 0.1:  # A swipe sensor: the finger's speed and drift vary from row to row.
        for wave in (0.012, 0.035):
            ripples.append((complex(*rng.normal(0, (0.04, 0.09))) / wave, 1j * wave, rng.uniform(0, 2 * np.pi)))
    return Warp(
        image_centre=complex(shape[1], shape[0]) / 2,
        skin_centre=skin_centre,
        turn=complex(np.exp(complex(rng.normal(0, 0.015 * distortion), angle))) / scale,
        shear=scatter(rng, 0.012 * distortion),
        mirrored=mirrored,
        grip=(scatter(rng, 50), rng.uniform(60, 140)),
        slip=(scatter(rng, 4 * distortion), rng.normal(0, 0.025 * distortion)),
        ripples=tuple(ripples),
    )
