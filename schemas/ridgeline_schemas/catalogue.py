"""A gallery's catalogue: the one file that says what the gallery holds."""

from dataclasses import dataclass

FORMAT, OLDEST_FORMAT = 3, 2
CATALOGUE_FILE, MODELS_FOLDER = "manifest.json", "models"  # A folder that has both is a gallery.


@dataclass(frozen=True)
class SegmentEntry:
    name: str
    rows: int
    deletions: str | None = None  # a file in the segment's folder
    by_digit: bool = False  # whether each list of its indexes is in parts: unknown fingers, thumbs, index fingers, ...


@dataclass(frozen=True)
class Catalogue:
    format: int
    model: str  # a folder under models/, named for the model's digest
    segments: tuple[SegmentEntry, ...] = ()
    subjects: int = 0
    fingers: int = 0  # distinct (subject, position)
    prints: int = 0
    filler: int = 0  # of those prints: made-up templates with no image

    @property
    def rows(self) -> int:
        """The prints on the disk, deleted ones included."""
        return sum(each.rows for each in self.segments)
