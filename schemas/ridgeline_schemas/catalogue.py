"""A catalogue: the one file that says what a gallery, or one of its partitions, holds."""

from dataclasses import dataclass, replace
from typing import ClassVar

FORMAT, OLDEST_FORMAT = 3, 2
CATALOGUE_FILE, MODELS_FOLDER = "manifest.json", "models"  # A folder that has both is a gallery.
COUNTS = "subjects", "fingers", "prints", "filler"
MOST_PARTITIONS = 512  # A process that reads them all holds a file open for each.


@dataclass(frozen=True)
class SegmentEntry:
    name: str
    rows: int
    deletions: str | None = None  # a file in the segment's folder
    format: int = OLDEST_FORMAT  # of its files

    __pydantic_config__: ClassVar = {"extra": "forbid"}


@dataclass(frozen=True)
class Catalogue:
    format: int
    model: str  # a folder under models/, named for the model's digest
    segments: tuple[SegmentEntry, ...] = ()
    subjects: int = 0
    fingers: int = 0  # distinct (subject, position)
    prints: int = 0
    filler: int = 0  # of those prints: made-up templates with no image
    # A divided gallery has no segments or counts of its own, but these folders, each with a catalogue. A name is
    # BITS-ID, for the subjects whose keys begin with those binary digits. They are in order, and cover all keys.
    partitions: tuple[str, ...] = ()
    change: str = ""  # the id of the last change that was committed here, which its entry in the audit has too
    # In a partition: what it holds if the gallery's own catalogue names this one's change.
    proposed: Catalogue | None = None

    def under(self, gallery: Catalogue) -> Catalogue:
        """What a partition holds, given the gallery's own catalogue."""
        if self.proposed and self.proposed.change == gallery.change:
            return replace(self.proposed, change=self.change)
        return self

    @property
    def partition_names(self) -> tuple[str, ...]:
        """A gallery that is not divided is its own only partition, whose name is empty."""
        return self.partitions or ("",)

    @property
    def rows(self) -> int:
        """The prints on the disk, deleted ones included."""
        return sum(each.rows for each in self.segments)
