"""A gallery's manifest.json: the one file that says what the gallery holds."""

from dataclasses import dataclass

FORMAT = 3


@dataclass(frozen=True)
class SegmentEntry:
    name: str
    rows: int
    deletions: str | None = None  # a file in the segment's folder


@dataclass(frozen=True)
class Manifest:
    format: int
    model: str  # a folder under models/, named for the model's digest
    segments: tuple[SegmentEntry, ...] = ()
    subjects: int = 0
    fingers: int = 0  # distinct (subject, position)
    prints: int = 0
    filler: int = 0  # of those prints: made-up templates with no image
