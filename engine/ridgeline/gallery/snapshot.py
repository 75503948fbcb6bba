"""One whole state of a gallery, which later commits do not change."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq

from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.segment import Segment, subject_key
from ridgeline.pipeline import Pipeline, pipeline_for
from ridgeline.template import Template
from ridgeline_schemas.patterns import PATTERNS


class Stored(NamedTuple):
    """An enrolled print."""

    segment: Segment
    row: int

    def value(self, column: str) -> Any:
        return self.segment.value(column, self.row)

    def template(self) -> Template:
        return self.segment.template(self.row)


class Snapshot:
    def __init__(self, folder: GalleryFolder, earlier: "Snapshot | None" = None) -> None:
        """What an `earlier` snapshot has already read of unchanged segments is kept."""
        self.folder = folder
        self.manifest = folder.manifest()
        known = {segment.entry: segment for segment in earlier.segments} if earlier else {}
        self.segments: list[Segment] = [
            known.get(entry) or Segment(folder.segments, entry) for entry in self.manifest.segments
        ]
        same_model = earlier and earlier.manifest.model == self.manifest.model
        self.pipeline: Pipeline = (
            earlier.pipeline if earlier and same_model else pipeline_for(folder.model(self.manifest))
        )

    def latest(self) -> "Snapshot":
        return self if self.folder.manifest() == self.manifest else Snapshot(self.folder, self)

    @cached_property
    def class_counts(self) -> np.ndarray:
        return sum((segment.class_counts for segment in self.segments), np.zeros(len(PATTERNS), int))

    def prints(self) -> list[Stored]:
        return [Stored(segment, row) for segment in self.segments for row in np.flatnonzero(segment.live).tolist()]

    def prints_of(self, subjects: Iterable[str]) -> dict[str, list[Stored]]:
        keys = np.fromiter(set(map(subject_key, subjects)), np.uint64)
        found = defaultdict(list)
        for segment in self.segments:
            for row in segment.rows_of(keys):
                stored = Stored(segment, row)
                found[stored.value("subject")].append(stored)
        return found

    def image(self, stored: Stored) -> bytes:
        """The image as it was received."""
        row = stored.value("image_row")
        with pq.ParquetFile(self.folder.images / stored.value("image_file"), page_checksum_verification=True) as file:
            size = file.metadata.row_group(0).num_rows
            return file.read_row_group(row // size, ["image"])["image"][row % size].as_py()
