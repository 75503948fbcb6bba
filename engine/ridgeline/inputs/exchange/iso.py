"""ISO/IEC 19794-4 finger image records, of 2005 and of 2011, and their forerunner INCITS 381."""

import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence

from ridgeline.errors import UnreadableError
from ridgeline.inputs.exchange.outgoing import UNKNOWN_IMPRESSION, Outgoing
from ridgeline.inputs.records import INCH, Record, require_few

SIGNATURE = re.compile(rb"FIR\0")

_UNCOMPRESSED = (0, 1)  # a pixel in whole bytes, or packed
_HEADER_2005 = struct.Struct(">8x6s4xBB4xHHBB2x")  # length, fingers, unit, dpi across and down, bits, compression
_HEADER_INCITS = struct.Struct(">8x6s8xBB4xHHBB2x")  # the same, with a product's id after the length
_FINGER_2005 = struct.Struct(">4xB3xBHHx")  # position, impression, width, height
_HEADER_2011 = struct.Struct(">8x4sH?x")  # length, representations, whether they have certification blocks
_QUALITY_BLOCKS_AT, _QUALITY_BYTES, _CERTIFICATION_BYTES = 18, 5, 3
# position, unit, dpi across and down, bits, compression, impression, width, height, length of the image
_FINGER_2011 = struct.Struct(">BxB4xHHBBBHHL")
_WRITTEN_START = struct.Struct(">LH5BH6x")  # length, and time to the millisecond; no device and no quality
_WRITTEN_FINGER = struct.Struct(">BBB4HBBBHHL")  # as _FINGER_2011, with its number and the scanner's dpi too
_CODECS = {"NONE": 0, "WSQ20": 2, "JPEGB": 3, "JPEGL": 3, "JP2": 4, "PNG": 6}


def read(data: bytes) -> list[Record]:
    version = {b"010\0": _read_2005, b"020\0": _read_2011}.get(data[4:8])
    if not version:
        raise UnreadableError(f"the ISO 19794-4 file has the version {data[4:7]!r}; only 010 and 020 are read")
    try:
        return list(version(data))
    except (ValueError, IndexError, struct.error) as error:
        raise UnreadableError(f"the ISO 19794-4 or INCITS 381 file is damaged: {error}") from None


def write(subject: str, images: Sequence[Outgoing]) -> bytes:
    """A record of the 2011 standard, which has no place for the subject."""
    blocks, taken = [], Counter[int]()
    for each in images:
        dpis, form = [each.dpi] * 4, (8, _CODECS[each.codec], UNKNOWN_IMPRESSION, each.width, each.height)
        finger = _WRITTEN_FINGER.pack(each.position, taken[each.position], 1, *dpis, *form, len(each.data)) + each.data
        blocks.append(_WRITTEN_START.pack(_WRITTEN_START.size + len(finger), *each.at.timetuple()[:6], 0xFFFF) + finger)
        taken[each.position] += 1
    length = _HEADER_2011.size + sum(map(len, blocks))
    return struct.pack(">8sLHxB", b"FIR\x00020\x00", length, len(blocks), len(taken)) + b"".join(blocks)


def _read_2005(data: bytes) -> Iterator[Record]:
    header = _HEADER_INCITS if _is_incits(data) else _HEADER_2005
    length, fingers, unit, across, down, bits, compression = header.unpack_from(data)
    inch = INCH.get(unit, 0)
    for name, block in _blocks(data, header.size, length, fingers):
        position, impression, width, height = _FINGER_2005.unpack_from(block)
        raw = (width, height, bits) if compression in _UNCOMPRESSED else None
        yield Record(name, None, position, impression, (inch * across, inch * down), block[_FINGER_2005.size :], raw)


def _is_incits(data: bytes) -> bool:
    """Tell INCITS 381 from ISO. Where ISO has its first record's length, it has the bits of a pixel, never 0."""
    return (
        data[_HEADER_2005.size] > (len(data) >> 24) and data[_HEADER_INCITS.size - 2 : _HEADER_INCITS.size] == b"\0\0"
    )


def _read_2011(data: bytes) -> Iterator[Record]:
    length, representations, certified = _HEADER_2011.unpack_from(data)
    for name, block in _blocks(data, _HEADER_2011.size, length, representations):
        start = _QUALITY_BLOCKS_AT + 1 + _QUALITY_BYTES * block[_QUALITY_BLOCKS_AT]
        if certified:
            start += 1 + _CERTIFICATION_BYTES * block[start]
        position, unit, across, down, bits, compression, impression, width, height, size = _FINGER_2011.unpack_from(
            block, start
        )
        inch, image = INCH.get(unit, 0), block[start + _FINGER_2011.size :][:size]
        raw = (width, height, bits) if compression in _UNCOMPRESSED else None
        yield Record(name, None, position, impression, (inch * across, inch * down), image, raw)


def _blocks(data: bytes, start: int, stated_length: bytes, least: int) -> Iterator[tuple[str, bytes]]:
    """Yield the finger records, each of which begins with its own length."""
    require_few(least)
    length, number = int.from_bytes(stated_length), 0
    if length > len(data) or data[length:].strip(b"\0\r\n"):
        raise ValueError(f"it has {len(data)} bytes, but its header says {length}")
    while start < length:
        end, number = start + int.from_bytes(data[start : start + 4]), number + 1
        require_few(number)
        if not start + 4 < end <= length:
            raise ValueError(f"the length of record {number} is wrong")
        yield f"record {number}", data[start:end]
        start = end
    if number < max(least, 1):
        raise ValueError(f"it has {number} records, but its header says {least}")
