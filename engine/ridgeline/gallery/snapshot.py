"""One whole state of a gallery, which later commits do not change."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import normalize

import numpy as np

from ridgeline.errors import UnreadableError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.segment import Segment, subject_key
from ridgeline.inputs.prints import PrintInput, composed
from ridgeline.template import Template
from ridgeline_schemas.manifest import Manifest
from ridgeline_schemas.patterns import PATTERNS

if TYPE_CHECKING:
    from ridgeline.pipeline import Pipeline


class Stored(NamedTuple):
    """An enrolled print."""

    segment: Segment
    row: int

    def value(self, column: str) -> Any:
        return self.segment.value(column, self.row)

    def template(self) -> Template:
        return Template.load(self.segment.template(self.row))

    def tie_breaker(self) -> int:
        return int(self.segment.tie_breakers[self.row])

    def image(self) -> bytes | None:
        return self.segment.image(self.row)

    def as_given(self) -> PrintInput:
        """The print as it was enrolled, to extract it again. Raises GalleryError if its image is damaged."""
        dpi = {self.value("dpi_from"): self.value("dpi")}
        labels = (self.value("subject"), self.value("finger"), dpi.get("stated"))
        given = PrintInput(self.value("source"), self.image() or b"", *labels, container_dpi=dpi.get("container"))
        return given if given.image else replace(given, fault=UnreadableError("filler has no image"))


def templates_of(prints: Collection[Stored]) -> Iterator[Template]:
    """Those that are not in memory are asked of the disk all at once."""
    rows = defaultdict(list)
    for stored in prints:
        rows[stored.segment].append(stored.row)
    for segment, own in rows.items():
        segment.fetch_templates(own)
    return (stored.template() for stored in prints)


class Snapshot:
    def __init__(self, folder: GalleryFolder, manifest: Manifest, earlier: "Snapshot | None") -> None:
        self.folder, self.manifest = folder, manifest
        known = {segment.entry.name: segment for segment in earlier.segments} if earlier else {}
        self.segments: list[Segment] = [
            known[entry.name].as_of(entry) if entry.name in known else Segment(folder.segments, entry)
            for entry in manifest.segments
        ]
        # Rows are also numbered through the whole snapshot. The last of these is their count.
        self.first_rows = [0, *accumulate(entry.rows for entry in manifest.segments)]
        same_model = earlier and earlier.manifest.model == manifest.model
        self._pipeline: Pipeline | None = earlier._pipeline if earlier and same_model else None

    @property
    def pipeline(self) -> "Pipeline":
        if not self._pipeline:
            from ridgeline.pipeline import pipeline_for  # Deleting and merging do not wait for the model's libraries.

            self._pipeline = pipeline_for(self.folder.model(self.manifest))
        return self._pipeline

    @cached_property
    def class_counts(self) -> np.ndarray:
        return sum((segment.class_counts for segment in self.segments), np.zeros(len(PATTERNS), int))

    @cached_property
    def list_sizes(self) -> np.ndarray:
        return np.sum([segment.list_sizes for segment in self.segments], 0)

    def print_at(self, row: int) -> Stored:
        number = bisect_right(self.first_rows, row) - 1
        return Stored(self.segments[number], row - self.first_rows[number])

    def prints(self) -> Iterator[Stored]:
        return (Stored(segment, row) for segment in self.segments for row in np.flatnonzero(segment.live).tolist())

    def prints_of(self, subjects: Iterable[str]) -> dict[str, list[Stored]]:
        return self.prints_by_key(np.fromiter(set(map(subject_key, subjects)), np.uint64))

    def stored_ids(self, subjects: Iterable[str]) -> dict[str, str]:
        """For each id as it was typed, the Unicode form that it is stored in, or would be.

        Release 0.1.0 stored ids as they came, so an id's own form is looked for first, and then the two usual ones.
        """
        forms = {each: (each, composed(each), normalize("NFD", each)) for each in subjects}
        held = self.prints_of(form for some in forms.values() if len(set(some)) > 1 for form in some)
        return {each: next((form for form in some if held[form]), composed(each)) for each, some in forms.items()}

    def prints_by_key(self, keys: np.ndarray) -> dict[str, list[Stored]]:
        found = defaultdict(list)
        for segment in self.segments if len(keys) else ():
            for row in segment.rows_of(keys):
                found[segment.value("subject", row)].append(Stored(segment, row))
        return found


class GalleryView:
    """A gallery as one process sees it. What has been read of a segment is kept from one snapshot to the next."""

    def __init__(self, folder: GalleryFolder) -> None:
        self.folder = folder
        self._last: Snapshot | None = None

    @contextmanager
    def latest(self) -> Iterator[Snapshot]:
        """The snapshot's files stay on disk until the block ends."""
        with self.folder.reading() as manifest:
            snapshot = self._last
            if not snapshot or snapshot.manifest != manifest:
                snapshot = self._last = Snapshot(self.folder, manifest, snapshot)
            yield snapshot

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to another process, it becomes that process's own view, which lasts from one task to the next."""
        return _own_view, (self.folder,)


_views: dict[GalleryFolder, GalleryView] = {}


def _own_view(folder: GalleryFolder) -> GalleryView:
    return _views.setdefault(folder, GalleryView(folder))
