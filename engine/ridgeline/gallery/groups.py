"""Listing the groups that a partition's encounters are in, and their members. Dormant rows count too."""

import numpy as np
import pyarrow as pa

from ridgeline.gallery.briefs import encounter_names
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.prints.attributes import GROUP, group_attributes


def names_in(snapshot: Snapshot) -> set[str]:
    import pyarrow.compute as pc

    names = set[str]()
    for segment in snapshot.segments:
        if len((held := segment.column("attributes")).keys):
            held = held.filter(segment.live)
            names.update(held.items.filter(pc.starts_with(held.keys, GROUP)).unique().to_pylist())
    return names


def encounters_in(snapshot: Snapshot, group: str | None) -> pa.Table:
    """The subject and name of each encounter in a group, or of all, in their order."""
    import pyarrow.compute as pc

    found = [pa.table({"subject": pa.array([], pa.string()), "encounter": pa.array([], pa.string())})]
    for segment in snapshot.segments:
        chosen = segment.live
        for key in group_attributes([] if group is None else [group]):
            chosen = chosen & pc.map_lookup(segment.column("attributes"), key, "first").is_valid().to_numpy(False)
        rows = np.flatnonzero(chosen)
        found.append(
            pa.table([segment.column("subject").take(rows), encounter_names(segment, rows)], found[0].column_names)
        )
    distinct = pa.concat_tables(found).group_by(found[0].column_names, use_threads=False).aggregate([])
    return distinct.sort_by([(each, "ascending") for each in distinct.column_names])
