"""An image record. ANSI/NIST-ITL and ISO 19794-4 share its codes."""

from dataclasses import dataclass

import numpy as np

from ridgeline.errors import UnreadableError, UnusableError
from ridgeline.inputs.decoders import LEAST_DPI, MOST_DPI, require_few_pixels
from ridgeline.prints.hands import SlapHints
from ridgeline.prints.positions import POSITIONS, describe

MOST_RECORDS = 1000
INCH = {1: 1, 2: 2.54}  # by the code of the scale's unit: inches or centimetres
_IMPRESSIONS = dict.fromkeys((4, 5, 6, 7, *range(12, 16), *range(32, 40)), "a latent print") | {
    **dict.fromkeys((10, 11), "a palm print"),
    **dict.fromkeys((30, 31), "a footprint"),
}


@dataclass(frozen=True)
class Record:
    name: str
    holds: str | None = None  # if its type alone shows that it has no finger that can be used
    position: int = 0
    impression: int = 0
    resolution: tuple[float, float] = (0, 0)  # dpi across and down
    data: bytes = b""
    raw: tuple[int, int, int] | None = None  # width, height and bits a pixel, if the data is not an image file
    hints: SlapHints | None = None

    def finger(self) -> int:
        holds = self.holds or _IMPRESSIONS.get(self.impression)
        if holds or self.position not in POSITIONS:
            raise UnusableError(
                f"it holds {holds or describe(self.position)}; only single fingers and slaps can be used"
            )
        return POSITIONS[self.position]

    def dpi(self) -> float | None:
        across, down = self.resolution
        if not LEAST_DPI <= across <= MOST_DPI:
            return None
        if abs(down / across - 1) > 0.01:
            raise UnreadableError(f"its pixels are not square: {across:.0f} dpi across and {down:.0f} down")
        return round(across)

    def image(self) -> bytes:
        """The record's image as a file. Raw pixels become a PGM."""
        if not self.raw:
            return self.data
        width, height, bits = self.raw
        require_few_pixels(width, height)
        if not (width > 0 and height > 0 and 1 <= bits <= 16):
            raise UnreadableError(f"uncompressed images of {width} x {height} pixels of {bits} bits are not read")
        data, size = self.data, 1 if bits <= 8 else 2
        if len(data) == -(-width * height * bits // 8) and bits % 8:
            packed = np.unpackbits(np.frombuffer(data, np.uint8), count=width * height * bits).reshape(-1, bits)
            data = np.packbits(np.pad(packed, ((0, 0), (8 * size - bits, 0)))).tobytes()
        if len(data) != width * height * size:
            raise UnreadableError(f"it has {len(data)} bytes for {width} x {height} pixels of {bits} bits")
        return b"P5 %d %d %d\n" % (width, height, (1 << bits) - 1) + data


def require_few(records: int) -> None:
    if records > MOST_RECORDS:
        raise UnreadableError(f"the file has more than {MOST_RECORDS:,} records")
