"""One whole state of a partition, which later commits do not change."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ridgeline.gallery.partition_folder import PartitionFolder
from ridgeline.gallery.partitions import KEY_BITS
from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.segment import Segment
from ridgeline_schemas.catalogue import Catalogue
from ridgeline_schemas.gallery import DORMANT

KEYS_AT_ONCE = 256


class Snapshot:
    def __init__(self, name: str, folder: PartitionFolder, catalogue: Catalogue, earlier: Snapshot | None) -> None:
        """What has been read of the `earlier` one's segments is kept."""
        self.name, self.folder, self.catalogue = name, folder, catalogue
        known = {each.entry.name: each for each in earlier.segments if not each.has_changed()} if earlier else {}
        self.segments: list[Segment] = [
            known[entry.name].as_of(entry) if entry.name in known else Segment(folder.segments, entry)
            for entry in catalogue.segments
        ]
        # Rows are also numbered through the whole snapshot. The last of these is their count.
        self.first_rows = np.cumsum([0, *(entry.rows for entry in catalogue.segments)])

    @cached_property
    def has_bare_prints(self) -> bool:
        return any(len(each.bare_rows) and each.live[each.bare_rows].any() for each in self.segments)

    def prints_at(self, rows: np.ndarray) -> list[StoredPrint]:
        numbers = self.first_rows.searchsorted(rows, "right") - 1
        own = zip(numbers.tolist(), (rows - self.first_rows[numbers]).tolist(), strict=True)
        return [StoredPrint(self.segments[number], row) for number, row in own]

    def prints(self) -> Iterator[StoredPrint]:
        return (
            StoredPrint(segment, row) for segment in self.segments for row in np.flatnonzero(segment.searched).tolist()
        )

    def prints_by_key(self, keys: np.ndarray, dormant: bool = False) -> dict[str, list[StoredPrint]]:
        """The prints of the subjects with these distinct keys: those that are searched, or the `dormant` rows too."""
        found = defaultdict(list)
        for segment in self.segments if len(keys) else ():
            for row in segment.rows_of(keys):
                if dormant or segment.filed_under.item(row) < DORMANT:
                    found[segment.value("subject", row)].append(StoredPrint(segment, row))
        return found

    def subjects_from(self, first: int, dormant: bool) -> Iterator[list[StoredPrint]]:
        """Each subject's prints, in the order of the subjects' keys, from this key up."""
        while self.segments and first < 1 << KEY_BITS:
            keys = np.unique(np.concatenate([each.keys_from(first, KEYS_AT_ONCE) for each in self.segments]))
            if not len(keys := keys[:KEYS_AT_ONCE]):
                return
            yield from sorted(self.prints_by_key(keys, dormant).values(), key=lambda own: own[0].subject_key)
            first = int(keys[-1]) + 1

    def live_values(self, attribute: str) -> np.ndarray:
        """One of the segments' arrays of uint64, for every print that is searched."""
        return np.concatenate([np.empty(0, np.uint64), *(getattr(e, attribute)[e.searched] for e in self.segments)])
