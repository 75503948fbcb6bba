"""Minutiae templates in ISO/IEC 19794-2, of 2005 and 2011, and in INCITS 378, of 2004 and 2009."""

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ridgeline.errors import UnreadableError
from ridgeline.inputs.decoders import LEAST_DPI, MOST_DPI
from ridgeline.inputs.records import Record, require_few
from ridgeline.prints.geometry import warped

SIGNATURE = re.compile(rb"FMR\0")
MOST_MINUTIAE, LARGEST_COORDINATE = 255, 0x3FFF  # that the formats can hold

_ISO_STEPS, _INCITS_STEPS = 256, 180  # of an angle, in a whole turn
_FRAME = struct.Struct(">4H")  # width, height, and pixels a centimetre across and down
_VIEW = struct.Struct(">BBxB")  # position, view number and impression, count
_VIEW_2009 = struct.Struct(">BxB5x4HB")  # position, impression, the frame, count
_VIEW_2011 = struct.Struct(">BxHHBHHBB")  # position, resolutions, impression, width, height, bytes a minutia, count
_QUALITY_BLOCKS_AT, _QUALITY_BYTES, _CERTIFICATION_BYTES = 18, 5, 3


@dataclass(frozen=True)
class MinutiaeView:
    """One finger's minutiae, in its own pixels and in the conventions of ridgeline.prints.geometry."""

    minutiae: np.ndarray  # (n, 4)
    dpi: float | None
    size: tuple[int, int] = (0, 0)  # width and height
    position: int = 0
    impression: int = 0

    def as_record(self, name: str, data: bytes | None = None) -> Record:
        return Record(name, None, self.position, self.impression, data=data or write([self]))


def from_standard(x: np.ndarray, y: np.ndarray, turns: np.ndarray, across: float = 1, down: float = 1) -> np.ndarray:
    """Minutiae from the standards' values: y runs down, and angles anticlockwise as seen, here in whole turns.

    If the resolutions `across` and `down` differ, the pixels are made square at the first.
    """
    found = np.c_[x, y, -2 * np.pi * turns, np.ones(len(x))]
    return warped(found, np.diag((1, across / down if across and down else 1)))


def read(data: bytes) -> list[Record]:
    """A record for each finger. A file of one keeps its bytes, and each of several becomes a file of its own."""
    found = read_views(data)
    return [each.as_record(f"view {number}", None if found[1:] else data) for number, each in enumerate(found, 1)]


def read_views(data: bytes) -> list[MinutiaeView]:
    version = {b" 20\0": _read_first_editions, b"030\0": _read_later_editions}.get(data[4:8])
    if not version:
        raise UnreadableError(f"the minutiae template has the version {data[4:7]!r}; only 20 and 030 are read")
    try:
        if not (views := list(version(data))):
            raise ValueError("it has no finger")
    except (ValueError, IndexError, struct.error) as error:
        raise UnreadableError(f"the ISO 19794-2 or INCITS 378 template is damaged: {error}") from None
    return views


def write(views: Sequence[MinutiaeView]) -> bytes:
    """A file of ISO 19794-2:2005, in the first view's frame. The minutiae's kind is given as "other"."""
    body = b""
    for view in views:
        x, y, direction, confidence = view.minutiae[:MOST_MINUTIAE].T
        fields = np.zeros(len(x), ">u2,>u2,u1,u1")
        fields["f0"], fields["f1"] = np.rint((x, y)).clip(0, LARGEST_COORDINATE)
        fields["f2"] = np.rint(-direction / (2 * np.pi) * _ISO_STEPS) % _ISO_STEPS
        fields["f3"] = np.rint(100 * confidence).clip(1, 100)
        body += _VIEW.pack(view.position % 256, view.impression % 16, len(x)) + fields.tobytes() + bytes(2)
    frame = _FRAME.pack(
        *(min(max(each, 0), 0xFFFF) for each in views[0].size), *[round((views[0].dpi or 0) / 2.54)] * 2
    )
    return b"FMR\0 20\0" + struct.pack(">L2x8sBx", 24 + len(body), frame, len(views)) + body


def _read_first_editions(data: bytes) -> Iterator[MinutiaeView]:
    """The two differ first in their length: ISO's has four bytes, and INCITS's two, or six if those are zero."""
    short, long, longer = (int.from_bytes(data[part]) for part in (slice(8, 10), slice(8, 12), slice(10, 14)))
    is_iso = 0 < long <= len(data) and not data[long:].strip(b"\0\r\n") if short or longer == len(data) else True
    length, start = (long, 14) if is_iso else (short, 16) if short else (longer, 20)
    _require_length(data, length)
    frame, count, start = _FRAME.unpack_from(data, start), data[start + 8], start + 10
    for _ in range(count):
        position, impression, minutiae = _VIEW.unpack_from(data, start)
        start += _VIEW.size
        steps = _ISO_STEPS if is_iso else _INCITS_STEPS
        yield _view(data[start:], minutiae, 6, steps, frame, position, impression % 16)
        start += 6 * minutiae
        start += 2 + int.from_bytes(data[start : start + 2])  # Extended data, such as ridge counts, is not used.


def _read_later_editions(data: bytes) -> Iterator[MinutiaeView]:
    """Both have the same first twelve bytes. In ISO's, the views' own lengths then add up to the file's."""
    _require_length(data, length := int.from_bytes(data[8:12]))
    starts = [15]
    while starts[-1] < length and len(starts) <= int.from_bytes(data[12:14]):
        require_few(len(starts))
        starts.append(starts[-1] + (int.from_bytes(data[starts[-1] : starts[-1] + 4]) or length))
    if starts[-1] == length:
        yield from (_view_of_2011(data[start:], bool(data[14])) for start in starts[:-1])
        return
    start = 20
    for _ in range(data[18]):
        position, impression, *frame, count = _VIEW_2009.unpack_from(data, start)
        start += _VIEW_2009.size
        yield _view(data[start:], count, 6, _INCITS_STEPS, frame, position, impression)
        start += 6 * count
        start += 2 + int.from_bytes(data[start : start + 2])


def _view_of_2011(block: bytes, certified: bool) -> MinutiaeView:
    start = _QUALITY_BLOCKS_AT + 1 + _QUALITY_BYTES * block[_QUALITY_BLOCKS_AT]
    if certified:
        start += 1 + _CERTIFICATION_BYTES * block[start]
    position, across, down, impression, width, height, form, count = _VIEW_2011.unpack_from(block, start)
    if form >> 4 not in (5, 6):
        raise ValueError(f"a minutia has {form >> 4} bytes, not 5 or 6")
    frame = width, height, across, down
    return _view(block[start + _VIEW_2011.size :], count, form >> 4, _ISO_STEPS, frame, position, impression)


def _view(
    data: bytes, count: int, size: int, steps: int, frame: Sequence[int], position: int, impression: int
) -> MinutiaeView:
    """`data` begins with `count` minutiae of `size` bytes."""
    if len(data) < count * size:
        raise ValueError("its minutiae are cut short")
    fields, (width, height, across, down) = np.frombuffer(data, np.uint8, count * size).reshape(count, size), frame
    x, y = ((fields[:, at].astype(int) << 8 | fields[:, at + 1]) & LARGEST_COORDINATE for at in (0, 2))
    found = from_standard(x, y, fields[:, 4] / steps, across, down)
    return MinutiaeView(found, dpi_of(across), (width, height), position, impression)


def dpi_of(per_centimetre: float) -> float | None:
    """197 pixels a centimetre stand for 500 dpi. Some writers put the dpi itself there, which is then too high."""
    dpi = 500 if per_centimetre == 500 else round(per_centimetre * 2.54)
    return dpi if LEAST_DPI <= dpi <= MOST_DPI else None


def _require_length(data: bytes, length: int) -> None:
    if length > len(data) or data[length:].strip(b"\0\r\n"):
        raise ValueError(f"it has {len(data)} bytes, but its header says {length}")
