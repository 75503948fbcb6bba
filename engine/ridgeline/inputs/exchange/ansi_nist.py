"""ANSI/NIST-ITL transactions in the traditional encoding. The first record lists the types of the others."""

import re
import secrets
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from ridgeline.errors import UnreadableError, UnusableError
from ridgeline.inputs.exchange import type_9
from ridgeline.inputs.exchange.outgoing import UNKNOWN_IMPRESSION, Outgoing
from ridgeline.inputs.records import INCH, Record, require_few
from ridgeline.prints.hands import SlapHints
from ridgeline.prints.positions import POSITIONS
from ridgeline_schemas.results import Box

SIGNATURE = re.compile(rb"1\.0*1:\d+\x1d")

_FIELD = re.compile(rb"\d{1,2}\.(\d{1,9}):")
_LENGTH = re.compile(rb"\d{1,2}\.0*1:(\d{1,12})[\x1c\x1d]")
_TYPE_4 = struct.Struct(">5xB6sBHHB")  # impression, positions, native resolution?, width, height, compression
_AGENCY = "RIDGELINE"
_NO_POSITION = 255
_BINARY_TYPES = range(3, 9)
_MISSING_FIELD, _BOXES_FIELD, _IMAGE_FIELD = 18, 21, 999
_MISSING = re.compile(rb"(\d{1,2})\x1f(?:XX|UP)")  # amputated, or unable to print
_BOX = re.compile(rb"(\d{1,2})" + rb"\x1f(\d{1,5})" * 4)  # finger, left, right, top, bottom
_OTHER_RIDGES = {
    3: "a low-resolution image",
    5: "a low-resolution binary image",
    6: "a binary image",
    7: "a user-defined image, such as a latent print",
    13: "a latent print",
    15: "a palm print",
    19: "a footprint",
}
_NO_RIDGES = {2: "text", 8: "a signature", 9: "minutiae in a maker's own form", 10: "a photograph", 17: "an iris"}


def read(data: bytes) -> list[Record]:
    """The records that have images of ridges, and the minutiae of those fingers that have no image."""
    try:
        return _read(data)
    except (ValueError, LookupError, struct.error) as error:
        cause = f"field {error} is missing" if isinstance(error, KeyError) else error
        raise UnreadableError(f"the ANSI/NIST-ITL file is damaged: {cause}") from None


def write(subject: str, images: Sequence[Outgoing]) -> bytes:
    """A transaction of the 2007 standard, with the subject in field 2.003 and a type-14 record for each image."""
    listed = [(1, len(images) + 1), (2, "00"), *((14, f"{number:02d}") for number in range(1, len(images) + 1))]
    header = {2: "0400", 3: _table(listed), 4: "EXP", 5: f"{datetime.now(UTC):%Y%m%d}", 7: _AGENCY, 8: _AGENCY}
    header |= {9: secrets.token_hex(16), 11: "00.00", 12: "00.00", 15: _table([("003", "UTF-8")])}
    records = [_record(1, header), _record(2, {2: "00", 3: re.sub("[\x1c-\x1f]", " ", subject)})]
    for number, each in enumerate(images, 1):
        fields = {2: f"{number:02d}", 3: UNKNOWN_IMPRESSION, 4: _AGENCY, 5: f"{each.at:%Y%m%d}", 6: each.width}
        fields |= {7: each.height, 8: 1, 9: each.dpi, 10: each.dpi, 11: each.codec, 12: 8, 13: each.position}
        fields[_MISSING_FIELD] = _table((finger, "UP") for finger in each.hints.missing)
        sides = ((finger, x, x + width, y, y + height) for finger, (x, y, width, height) in each.hints.boxes)
        records.append(_record(14, fields | {_BOXES_FIELD: _table(sides)}, each.data))
    return b"".join(records)


def _table(rows: Iterable[Iterable[object]]) -> str:
    return "\x1e".join("\x1f".join(map(str, row)) for row in rows)


def _record(kind: int, fields: Mapping[int, object], image: bytes = b"") -> bytes:
    """A tagged record. Its first field is its length, with that field's own digits."""
    body = "".join(f"\x1d{kind}.{number:03d}:{value}" for number, value in fields.items() if value != "").encode()
    body += (b"\x1d%d.%d:" % (kind, _IMAGE_FIELD) + image if image else b"") + b"\x1c"
    known = len(tag := b"%d.001:" % kind) + len(body)
    return tag + b"%d" % (known + len(str(known + len(str(known))))) + body


def _read(data: bytes) -> list[Record]:
    start = _length(data, 0, 1)
    header = _fields(data[:start])
    require_few(header[3].count(b"\x1e"))
    types, records = [_first(each) for each in header[3].split(b"\x1e")[1:]], []
    imaged, bare = set[int](), list[tuple[str, bytes]]()  # `imaged` has the numbers that a finger's records share
    for number, kind in enumerate(types, 2):
        end = start + _length(data, start, kind)
        name, body, start = f"record {number} (type {kind})", data[start:end], end
        if kind == 9:
            bare.append((name, body))
        elif kind == 4:
            imaged.add(body[4])
            records.append(_type_4(name, body, 25.4 * float(header.get(12) or 0)))
        elif kind == 14:
            fields = _fields(body)
            imaged.update([int(fields.get(2) or -1)] if _IMAGE_FIELD in fields else ())
            if _IMAGE_FIELD in fields or _MISSING_FIELD not in fields:  # A finger that is declared missing is no fault.
                records.append(_type_14(name, fields))
        elif kind in _OTHER_RIDGES:
            records.append(Record(name, _OTHER_RIDGES[kind]))
    if data[start:].strip(b"\0\r\n\x1a\x1c "):
        raise ValueError(f"{len(data) - start} bytes follow the last record that it lists")
    records += filter(None, (_type_9(name, body, imaged) for name, body in bare))
    if not records:
        held = ", ".join(f"type {kind} ({_NO_RIDGES.get(kind, 'other data')})" for kind in sorted(set(types)))
        raise UnusableError(f"the ANSI/NIST-ITL file has no fingerprint image, only {held or 'its header'}")
    return records


def _length(data: bytes, start: int, kind: int) -> int:
    if kind in _BINARY_TYPES:
        length = int.from_bytes(data[start : start + 4])
    else:
        length = int(found[1]) if (found := _LENGTH.match(data, start)) else 0
    if not 4 < length <= len(data) - start:
        raise ValueError(f"the type-{kind} record at byte {start} is cut short, or its length is wrong")
    return length


def _fields(record: bytes) -> dict[int, bytes]:
    fields, start, last = {}, 0, len(record) - 1
    while found := _FIELD.match(record, start):
        number = int(found[1])
        end = -1 if number == _IMAGE_FIELD else record.find(b"\x1d", start)
        fields[number] = record[found.end() : last if end < 0 else end]
        if end < 0 or len(fields) > _IMAGE_FIELD:
            break
        start = end + 1
    return fields


def _first(field: bytes) -> int:
    return int(re.split(rb"[\x1e\x1f]", field, maxsplit=1)[0])


def _position(candidates: Sequence[int]) -> int:
    """A record lists every position that it may be of. If those are different fingers, its own is unknown."""
    others = [each for each in candidates if each not in POSITIONS]
    fingers = {POSITIONS.get(each) for each in candidates}
    return others[0] if others else candidates[0] if len(fingers) == 1 else 0


def _type_4(name: str, body: bytes, transmitted_dpi: float) -> Record:
    impression, positions, native, width, height, compression = _TYPE_4.unpack_from(body)
    dpi = transmitted_dpi or (0 if native else 500)
    raw = None if compression else (width, height, 8)
    return Record(
        name,
        None,
        _position(positions.rstrip(b"\0").replace(b"%c" % _NO_POSITION, b"")),
        impression,
        (dpi, dpi),
        body[_TYPE_4.size :],
        raw,
    )


def _type_9(name: str, body: bytes, imaged: set[int]) -> Record | None:
    """A damaged one costs only itself, and nothing if its finger has an image."""
    try:
        if int((fields := _fields(body))[2]) in imaged or not (view := type_9.read_minutiae(fields)):
            return None
        return replace(view.as_record(name), impression=int(fields.get(3) or 0))
    except ValueError, LookupError:
        return Record(name, "damaged minutiae")


def _type_14(name: str, fields: dict[int, bytes]) -> Record:
    if _IMAGE_FIELD not in fields:
        return Record(name, f"no image for position {_first(fields[13])}, as for a missing or bandaged finger")
    inch = INCH.get(int(fields[8]), 0)
    resolution = inch * float(fields[9]), inch * float(fields[10])
    raw = (int(fields[6]), int(fields[7]), int(fields[12])) if fields[11].upper() in (b"NONE", b"0") else None
    return Record(
        name,
        None,
        _position([int(each) for each in re.findall(rb"[^\x1e\x1f]+", fields[13])]),
        int(fields[3]),
        resolution,
        fields[_IMAGE_FIELD],
        raw,
        _hints(fields),
    )


def _hints(fields: dict[int, bytes]) -> SlapHints | None:
    """A slap's missing fingers and boxes. Real files have boxes that are empty, or have their sides reversed."""
    missing, boxes = tuple(map(int, _MISSING.findall(fields.get(_MISSING_FIELD, b"")))), []
    for found in _BOX.findall(fields.get(_BOXES_FIELD, b""))[:10]:
        finger, *sides = map(int, found)
        (left, right), (top, bottom) = sorted(sides[:2]), sorted(sides[2:])
        if left < right and top < bottom:
            boxes.append((finger, Box(left, top, right - left, bottom - top)))
    return SlapHints(tuple(boxes), missing[:10]) if boxes or missing else None
