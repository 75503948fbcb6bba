"""A template: all that matching knows of a print, and its stored form."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ridgeline.runtime.kernels import kernel

_HEADER = struct.Struct("<5H")  # anchors, values in a code, bits in a value, rows and columns of the wave map
_BARE = 1 << 8  # is added to those bits, for a print that had no image
_ANCHOR = np.dtype([("x", "<u2"), ("y", "<u2"), ("direction", "u1"), ("confidence", "u1")])
_ANCHOR_BYTES = _ANCHOR.itemsize
_UNITS = np.array((1 / 4, 1 / 4, 2 * np.pi / 256, 1 / 255), np.float32)
_NO_RIDGES = np.zeros((0, 0), np.uint16)


@dataclass(frozen=True)
class Template:
    """A print as read at one scale and, if that scale is in doubt, at `others`, whose bytes follow its own.

    It is always built from its stored form, so that a probe and the same print in a gallery score alike.
    """

    stored: bytes
    anchors: np.ndarray  # minutiae, (n, 4)
    codes: np.ndarray  # uint8 ranks, (n, values)
    waves: np.ndarray  # uint16, see extraction.waves
    others: tuple[Template, ...] = ()
    bare: bool = False  # whether it was made from minutiae alone, so that its wave map has only a fitted flow

    def __reduce__(self) -> tuple[object, ...]:
        return Template.load, (self.stored,)

    @property
    def scales(self) -> tuple[Template, ...]:
        """This reading and the others."""
        return self, *self.others

    @property
    def all_anchors(self) -> np.ndarray:
        """The anchors of every scale. The index holds them all."""
        return np.concatenate([each.anchors for each in self.scales])

    @property
    def all_codes(self) -> np.ndarray:
        return np.concatenate([each.codes for each in self.scales])

    def comes_before(self, other: Template) -> bool:
        """Whether it is the one to lay on the other: the bare one, or else the smaller."""
        return (not self.bare, len(self.stored), self.stored) < (not other.bare, len(other.stored), other.stored)

    @classmethod
    def join(cls, scales: Sequence[Template]) -> Template:
        """One template for several readings of a print, the likeliest first."""
        return scales[0] if len(scales) == 1 else cls.load(b"".join(each.stored for each in scales))

    @classmethod
    def build(
        cls, anchors: np.ndarray, codes: np.ndarray, bits: int, waves: np.ndarray, bare: bool = False
    ) -> Template:
        """Pack a template. `bits` is 2 or 8: how many each value of a code needs."""
        whole = np.rint(anchors / _UNITS).astype(np.int64)
        fields = np.empty(len(anchors), _ANCHOR)
        for name, column in zip(_ANCHOR.names or (), whole.T, strict=True):
            fields[name] = column  # A direction of 256 wraps to 0.
        per_byte = 8 // bits
        packed = sum(codes[:, i::per_byte] << (i * bits) for i in range(per_byte))
        parts = (fields, np.asarray(packed), np.packbits(waves > 0), waves[waves > 0].astype("<u2"))
        header = _HEADER.pack(*codes.shape, bits + _BARE * bare, *waves.shape)
        return cls.load(header + b"".join(part.tobytes() for part in parts))

    @classmethod
    def load(cls, stored: bytes, ridges: bool = True) -> Template:
        """Unpack a template. Without its `ridges`, which take half of the time, it is good only for a first look."""
        count, values, bits, rows, columns = _HEADER.unpack_from(stored)
        bare, bits = divmod(bits, _BARE)
        codes_at = _HEADER.size + count * _ANCHOR_BYTES
        present_at = codes_at + count * values * bits // 8
        cells_at, content = present_at + -(-rows * columns // 8), np.frombuffer(stored, np.uint8)
        end = cells_at + 2 * int.from_bytes(stored[present_at:cells_at]).bit_count()
        anchors, codes = _unpack(content[_HEADER.size : present_at], count, values, bits)
        waves = np.zeros((rows, columns), np.uint16) if ridges else _NO_RIDGES
        if ridges:
            ridged = np.unpackbits(content[present_at:cells_at], count=waves.size).view(bool)
            waves.ravel()[ridged] = content[cells_at:end].view("<u2")
        others = cls.load(stored[end:], ridges).scales if end < len(stored) else ()
        return cls(stored, anchors, codes, waves, others, bool(bare))


@kernel
def _unpack(content: np.ndarray, count: int, values: int, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """The anchors, which come first in the bytes, and their codes."""
    anchors, codes = np.empty((count, 4), np.float32), np.empty(count * values, np.uint8)
    for i in range(count):
        x_low, x_high, y_low, y_high, direction, confidence = content[_ANCHOR_BYTES * i : _ANCHOR_BYTES * (i + 1)]
        anchors[i, 0], anchors[i, 1] = (x_low + 256 * x_high) * _UNITS[0], (y_low + 256 * y_high) * _UNITS[1]
        anchors[i, 2], anchors[i, 3] = direction * _UNITS[2], confidence * _UNITS[3]
    packed = content[_ANCHOR_BYTES * count :]
    if bits == 8:
        codes[:] = packed
    else:
        fours = codes.view(np.uint32)
        for k in range(len(packed)):
            byte = np.uint32(packed[k])
            fours[k] = (byte | byte << 6 | byte << 12 | byte << 18) & 0x03030303
    return anchors, codes.reshape(count, values)
