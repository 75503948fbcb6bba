"""The part of a partition that a search is for: everyone, or the subjects with certain attributes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.segment import Segment
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.prints.attributes import Conditions, is_between
from ridgeline_schemas.requests import Between

SELECTIONS_KEPT = 16


@dataclass(frozen=True)
class Selection:
    prints: int
    fingers: int
    known_keys: frozenset[str] = frozenset()  # those of the conditions that anyone here has an attribute for
    rows: np.ndarray | None = None  # a bool for each of the snapshot's rows; None for everyone


_kept = WeakKeyDictionary[Snapshot, dict[Conditions, Selection]]()


def select(snapshot: Snapshot, conditions: Conditions) -> Selection:
    """All prints of the subjects who meet each condition, in any of their encounters."""
    if not conditions or not snapshot.segments:
        return Selection(snapshot.catalogue.prints, snapshot.catalogue.fingers)
    kept = _kept.get(snapshot, {})
    if conditions not in kept:
        kept = dict(list(kept.items())[1 - SELECTIONS_KEPT :]) | {conditions: _select(snapshot, conditions)}
        _kept[snapshot] = kept
    return kept[conditions]


def prints_in(snapshot: Snapshot, selection: Selection) -> Iterable[StoredPrint]:
    return snapshot.prints() if selection.rows is None else snapshot.prints_at(selection.rows.nonzero()[0])


def _select(snapshot: Snapshot, conditions: Conditions) -> Selection:
    import pyarrow.compute as pc  # Only those who search by attributes wait for it.

    found = [(key, *_subjects_with(snapshot.segments, key, values)) for key, values in conditions]
    chosen = reduce(np.intersect1d, (subjects for _, subjects, _ in found))
    keys = np.concatenate([each.subject_keys for each in snapshot.segments])
    rows = pc.is_in(pa.array(keys), pa.array(chosen)).to_numpy(zero_copy_only=False)
    rows &= np.concatenate([each.searched for each in snapshot.segments])
    positions = np.concatenate([each.fingers for each in snapshot.segments])[rows]
    fingers = pc.count_distinct(pa.array(keys[rows] + positions)).as_py()
    return Selection(len(positions), fingers, frozenset(key for key, _, known in found if known), rows)


def _subjects_with(segments: list[Segment], key: str, values: frozenset[str] | Between) -> tuple[np.ndarray, bool]:
    """Their keys, and whether anyone has such an attribute at all."""
    import pyarrow.compute as pc

    found, known = [], False
    for segment in segments:
        own = pc.map_lookup(segment.column("attributes"), key, "first")
        listed = (
            [e for e in own.drop_null().unique().to_pylist() if is_between(e, values)]
            if isinstance(values, Between)
            else values
        )
        wanted = pc.is_in(own, pa.array(sorted(listed), pa.string())).to_numpy(zero_copy_only=False)
        found.append(segment.subject_keys[wanted & segment.searched])
        known |= own.null_count < len(own)
    return np.concatenate(found), known
