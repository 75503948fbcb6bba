"""A stored capture in a form that an exchange file can hold."""

import io
from dataclasses import dataclass
from datetime import UTC, datetime

from PIL import Image

from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import decode
from ridgeline.prints.hands import SlapHints

UNKNOWN_IMPRESSION = 29
_GREY_PNG = b"\x89PNG\r\n\x1a\n", b"\x08\x00"  # its signature; its depth and colour type


@dataclass(frozen=True)
class Outgoing:
    position: int
    width: int
    height: int
    dpi: int
    codec: str  # as ANSI/NIST-ITL names it
    data: bytes
    at: datetime
    hints: SlapHints


def outgoing(given: Capture, dpi: float) -> Outgoing:
    """The image keeps its bytes if the standards know its format. Any other becomes a PNG of the pixels as read."""
    image = decode(data := given.read())
    height, width = image.pixels.shape
    if data.startswith(raw := b"P5 %d %d 255\n" % (width, height)) and len(data) == len(raw) + width * height:
        codec, data = "NONE", data[len(raw) :]
    elif not (codec := _codec(data)):
        stated = {"dpi": (image.dpi, image.dpi)} if image.dpi else {}
        Image.fromarray(image.pixels).save(file := io.BytesIO(), "PNG", **stated)
        codec, data = "PNG", file.getvalue()
    at, hints = given.enrolled_at or datetime.now(UTC), given.hints or SlapHints()
    return Outgoing(given.finger, width, height, round(dpi), codec, data, at, hints)


def _codec(data: bytes) -> str:
    if data.startswith(b"\xff\xd8"):
        return "JPEGL" if b"\xff\xc3\x00\x0b" in data.partition(b"\xff\xda")[0] else "JPEGB"
    if data.startswith(b"\xff\xa0"):
        return "WSQ20"
    return "JP2" if data[4:8] == b"jP  " else "PNG" if (data[:8], data[24:26]) == _GREY_PNG else ""
