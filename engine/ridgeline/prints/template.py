"""A template: all that matching knows of a print, and its stored form."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_HEADER = struct.Struct("<5H")  # anchors, values in a code, bits in a value, rows and columns of the wave map
_BARE = 1 << 8  # is added to those bits, for a print that had no image
_ANCHOR = np.dtype([("x", "<u2"), ("y", "<u2"), ("direction", "u1"), ("confidence", "u1")])
_UNITS = np.array((1 / 4, 1 / 4, 2 * np.pi / 256, 1 / 255), np.float32)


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
        from ridgeline.prints.unpacking import unpack  # Commands that read no template start sooner without numba.

        count, values, bits, rows, columns = _HEADER.unpack_from(stored)
        bare, bits = divmod(bits, _BARE)
        codes_at = _HEADER.size + count * _ANCHOR.itemsize
        present_at = codes_at + count * values * bits // 8
        cells_at, content = present_at + -(-rows * columns // 8), np.frombuffer(stored, np.uint8)
        end = cells_at + 2 * int.from_bytes(stored[present_at:cells_at]).bit_count()
        anchors, codes = unpack(content[_HEADER.size : present_at], count, values, bits, _UNITS)
        waves = np.zeros((rows, columns) if ridges else (0, 0), np.uint16)
        if ridges:
            ridged = np.unpackbits(content[present_at:cells_at], count=waves.size).view(bool)
            waves.ravel()[ridged] = content[cells_at:end].view("<u2")
        others = cls.load(stored[end:], ridges).scales if end < len(stored) else ()
        return cls(stored, anchors, codes, waves, others, bool(bare))
