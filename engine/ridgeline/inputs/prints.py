"""One print as a user gave it."""

import math
import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ridgeline.errors import RidgelineError, UnreadableError, UnusableError
from ridgeline_schemas.patterns import Pattern
from ridgeline_schemas.results import Rejection, Status

Image = str | PathLike[str] | bytes | np.ndarray

MOST_BYTES = 256 << 20
LEAST_DPI, MOST_DPI = 200, 4000

_DIGITS = {"thumb": 1, "index": 2, "fore": 2, "pointer": 2, "middle": 3, "ring": 4, "little": 5, "pinky": 5, "small": 5}
_HANDS = {"right": 0, "r": 0, "left": 5, "l": 5}
_NAMED = {"": 0, "unknown": 0} | {
    name: offset + number
    for hand, offset in _HANDS.items()
    for digit, number in _DIGITS.items()
    for name in (hand + digit, digit + hand)
}
_NUMBERED: dict[float, int] = {number: number for number in range(11)} | {11: 1, 12: 6}  # the last two: plain thumbs
_PATTERNS = dict(zip("atlrw", Pattern, strict=False)) | {
    pattern.value: pattern for pattern in Pattern
}  # NIST's letters


@dataclass(frozen=True)
class PrintInput:
    source: str  # where it came from, for messages
    image: Path | bytes
    subject: str
    finger: int = 0
    dpi: float | None = None  # as stated by the user
    pattern: Pattern | None = None
    impression: int | None = None
    named_from: str | None = None  # the file's folder, if the subject is just the file's name
    fault: str | None = None  # what is wrong with its row

    @property
    def finger_name(self) -> str:
        """The same for all impressions of one finger in a labelled set."""
        folder = f"{self.named_from}/" if self.named_from else ""
        return f"{folder}{self.subject or self.source}/{self.finger}"

    def read(self) -> bytes:
        if self.fault:
            raise UnreadableError(self.fault)
        if isinstance(self.image, bytes):
            return self.image
        try:
            if self.image.stat().st_size > MOST_BYTES:
                raise UnreadableError(f"the file is larger than {MOST_BYTES >> 20} MB")
            return self.image.read_bytes()
        except (OSError, ValueError) as error:
            raise UnreadableError(f"cannot read {self.image}: {getattr(error, 'strerror', error)}") from None


def rejection(given: PrintInput, error: UnreadableError | UnusableError) -> Rejection:
    status = Status.UNUSABLE if isinstance(error, UnusableError) else Status.UNREADABLE
    return Rejection(given.source, given.subject, status, str(error))


def from_file(path: Path, dpi: float | None) -> PrintInput:
    return PrintInput(printable(path), path, printable(path.stem), dpi=dpi, named_from=printable(path.parent.resolve()))


def from_row(source: str, image: Path | bytes, row: dict[str, Any], dpi: float | None) -> PrintInput:
    """A row of a manifest or shard. A bad value makes a print that is rejected, with the reason, when it is read."""
    subject, named_from = _text(row.get("subject")), row.get("named_from")
    if "subject" not in row and isinstance(image, Path):
        subject, named_from = image.stem, printable(image.parent.resolve())
    try:
        if not subject:
            raise RidgelineError("the subject is empty")
        impression = _number(row.get("impression"))
        return PrintInput(
            source,
            image,
            subject,
            parse_finger(row.get("finger")),
            parse_dpi(row.get("dpi")) or dpi,
            _parse_pattern(row.get("pattern")),
            int(impression) if 0 <= impression < 2**31 else None,
            named_from,
        )
    except RidgelineError as error:
        return PrintInput(source, b"", subject, fault=str(error))


def parse_finger(value: object) -> int:
    """0 for unknown, 1 to 10 as ANSI/NIST numbers them, or a name such as "Right Index"."""
    name = re.sub(r"finger|hand|[\s_.]+|(?<=[a-z])-", "", _text(value).lower())
    finger = _NUMBERED.get(_number(value), _NAMED.get(name))
    if finger is None:
        raise RidgelineError(f"finger {value!r} is not 0 to 10 or a name such as 'right index'")
    return finger


def parse_dpi(value: object) -> float | None:
    if not _text(value):
        return None
    dpi = _number(value)
    if not LEAST_DPI <= dpi <= MOST_DPI:
        raise RidgelineError(f"dpi {value!r} is not a number from {LEAST_DPI} to {MOST_DPI}")
    return dpi


def printable(path: Path | str) -> str:
    """File names need not be Unicode; what is stored and shown must be."""
    return str(path).encode(errors="backslashreplace").decode()


def _parse_pattern(value: object) -> Pattern | None:
    name = re.sub(r"[\s-]+", "_", _text(value).lower())
    if name and name not in _PATTERNS:
        raise RidgelineError(f"pattern {value!r} is not one of {', '.join(Pattern)}")
    return _PATTERNS.get(name)


def _number(value: object) -> float:
    """NaN if it is none."""
    try:
        return float(_text(value).replace(",", "."))
    except ValueError:
        return math.nan


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()
