"""One whole state of a gallery, which later commits do not change."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.segment import Segment, subject_key
from ridgeline.inputs.captures import composed
from ridgeline.model.files import Model
from ridgeline_schemas.catalogue import Catalogue


class Snapshot:
    def __init__(self, folder: GalleryFolder, catalogue: Catalogue, earlier: "Snapshot | None") -> None:
        self.folder, self.catalogue = folder, catalogue
        known = {segment.entry.name: segment for segment in earlier.segments} if earlier else {}
        self.segments: list[Segment] = [
            known[entry.name].as_of(entry) if entry.name in known else Segment(folder.segments, entry)
            for entry in catalogue.segments
        ]
        # Rows are also numbered through the whole snapshot. The last of these is their count.
        self.first_rows = [0, *accumulate(entry.rows for entry in catalogue.segments)]
        self._model: Model | None = earlier._model if earlier and earlier.catalogue.model == catalogue.model else None

    @property
    def model(self) -> Model:
        """The gallery's own copy, which is verified when it is first asked for."""
        self._model = self._model or self.folder.model(self.catalogue)
        return self._model

    @cached_property
    def list_sizes(self) -> np.ndarray:
        return np.sum([segment.list_sizes for segment in self.segments], 0)

    def print_at(self, row: int) -> StoredPrint:
        number = bisect_right(self.first_rows, row) - 1
        return StoredPrint(self.segments[number], row - self.first_rows[number])

    def prints(self) -> Iterator[StoredPrint]:
        return (StoredPrint(segment, row) for segment in self.segments for row in np.flatnonzero(segment.live).tolist())

    def prints_of(self, subjects: Iterable[str]) -> dict[str, list[StoredPrint]]:
        return self.prints_by_key(np.fromiter(set(map(subject_key, subjects)), np.uint64))

    def stored_ids(self, subjects: Iterable[str]) -> dict[str, str]:
        """For each id as it was typed, the Unicode form that it is stored in, or would be.

        Release 0.1.0 stored ids as they came, so an id's own form is looked for first, and then the two usual ones.
        """
        forms = {each: (each, composed(each), normalize("NFD", each)) for each in subjects}
        held = self.prints_of(form for some in forms.values() if len(set(some)) > 1 for form in some)
        return {each: next((form for form in some if held[form]), composed(each)) for each, some in forms.items()}

    def prints_by_key(self, keys: np.ndarray) -> dict[str, list[StoredPrint]]:
        found = defaultdict(list)
        for segment in self.segments if len(keys) else ():
            rows = segment.rows_of(keys)
            for row, subject in zip(rows, segment.values("subject", rows), strict=True):
                found[subject].append(StoredPrint(segment, row))
        return found


class GalleryView:
    """A gallery as one process sees it. What has been read of a segment is kept from one snapshot to the next."""

    def __init__(self, folder: GalleryFolder) -> None:
        self.folder = folder
        self._last: Snapshot | None = None

    @contextmanager
    def latest(self) -> Iterator[Snapshot]:
        """The gallery as of its last commit. The snapshot's files stay on the disk until the block ends."""
        with self.folder.reading() as catalogue:
            snapshot = self._last
            if not snapshot or snapshot.catalogue != catalogue:
                snapshot = self._last = Snapshot(self.folder, catalogue, snapshot)
            yield snapshot

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to another process, it becomes that process's own view, which lasts from one task to the next."""
        return _own_view, (self.folder.path,)


@cache
def _own_view(path: Path) -> GalleryView:
    return GalleryView(GalleryFolder(path))
